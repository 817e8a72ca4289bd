import type { StudyState } from "../bindings";

/** One redraw can take tens of milliseconds of a core, which a CPU's timed repetition would lose. */
export const DRAW_EVERY_MS = 3000;

const isTiming = (state: StudyState | null) =>
  state?.phase === "running" && (state.progress?.stage === "warm_up" || state.progress?.stage === "repetition");

/** Passes each state on at once, but while tests are timed only the latest every few seconds. */
export function calmly(show: (state: StudyState | null) => void): (state: StudyState | null) => void {
  let latest: StudyState | null = null;
  let shown: StudyState | null = null;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function draw(): void {
    clearTimeout(timer);
    timer = undefined;
    if (latest === shown) return;
    shown = latest;
    if (isTiming(shown)) timer = setTimeout(draw, DRAW_EVERY_MS);
    show(shown);
  }

  return (state) => {
    latest = state;
    if (timer === undefined || !isTiming(state)) draw();
  };
}
