import type { Transfer } from "../bindings";
import { bytes, listed, roughly } from "../format";

export const transferText = ({ done_bytes, total_bytes, bytes_per_second, seconds_left }: Transfer) =>
  listed(
    `${bytes(done_bytes)} of ${bytes(total_bytes)}`,
    bytes_per_second !== null && `${bytes(bytes_per_second)}/s`,
    seconds_left !== null && `${roughly(seconds_left)} left`,
  );
