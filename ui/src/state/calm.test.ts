import { expect, test, vi } from "vitest";

import { calmly, DRAW_EVERY_MS } from "./calm";

test("repetitions wait their turn to be drawn, and a pause does not", () => {
  vi.useFakeTimers();
  const shown = [];
  const hear = calmly((state) => shown.push(state.progress.label));
  const send = (label, phase = "running") => hear({ phase, progress: { stage: "repetition", label } });
  ["1", "2", "3"].forEach((label) => send(label));
  expect(shown).toEqual(["1"]);
  vi.advanceTimersByTime(DRAW_EVERY_MS);
  send("4");
  send("paused", "paused");
  vi.runAllTimers();
  expect(shown).toEqual(["1", "3", "paused"]);
});
