import type { ModelFit, VariantFit } from "../bindings";
import { rate, small } from "../format";
import { device } from "../state/device.svelte";

interface Speed {
  text: string;
  isMeasured: boolean;
  /** The other device that measured it. */
  source?: string;
}

/** Its decode speed as last measured, or else as forecast. */
export function speedOf({ model, forecast, imported_speed }: VariantFit | ModelFit): Speed | undefined {
  const measured = device.handset ? imported_speed : device.measured.data?.find((known) => known.model === model);
  if (measured) return { text: rate(measured.tokens_per_second), isMeasured: true, source: imported_speed?.device };
  return forecast ? { text: small(forecast.tokens_per_second), isMeasured: false } : undefined;
}
