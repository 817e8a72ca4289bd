import type { StoredEntry } from "../bindings";
import { bytes } from "../format";

export const removalQuestion = ({ kind, bytes: size }: StoredEntry) =>
  kind === "in_place" || kind === "missing"
    ? "Take it off the list? Your own file is not touched."
    : `Delete it, and free ${bytes(size)}?`;
