import { expect, test, vi } from "vitest";

import { Action, Reading } from "./calls.svelte";

test("a flood of requests sends only the first and the last", async () => {
  const [reading, asked] = [new Reading(), []];
  for (let step = 0; step < 9; step++) reading.load(async () => (asked.push(step), { status: "ok", data: step }));
  await vi.waitFor(() => expect(reading.data).toBe(8));
  expect(asked).toEqual([0, 8]);
});

test("a failure of any shape keeps its cause, and a cancellation is none", async () => {
  const action = new Action();
  const failed = (error) => Promise.resolve({ status: "error", error });
  for (const command of [
    () => failed({ message: "broke" }),
    () => failed("broke"),
    () => Promise.reject(new Error("broke")),
  ]) {
    await action.run(command());
    expect(action.error.message).toContain("broke");
  }
  await action.run(failed({ code: "cancelled" }));
  expect(action.error).toBeUndefined();
});
