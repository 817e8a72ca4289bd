const SERIES = ["weights", "scratch", "cache", "series-4", "prefill", "text-soft"];

export const seriesColour = (index: number) => `var(--${SERIES[index % SERIES.length]})`;
