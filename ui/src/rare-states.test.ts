// The states that a healthy desktop never shows in the window tests, on a mocked shell.

import { clearMocks, mockIPC } from "@tauri-apps/api/mocks";
import { fireEvent, render, screen } from "@testing-library/svelte";
import { afterEach, expect, test, vi } from "vitest";

import stored from "../../tests/cli/results/v1.json";
import Confirm from "./components/Confirm.svelte";
import RunRecord from "./results/RunRecord.svelte";
import { study } from "./state/study.svelte";
import Study from "./study/Study.svelte";

afterEach(clearMocks);

const press = async (name, detail = 1) => fireEvent.click(await screen.findByRole("button", { name }), { detail });

test("a metered download waits for a yes", async () => {
  const calls = [];
  mockIPC((command) => {
    if (command === "plan_study") return new Promise(() => {});
    calls.push(command);
    return calls.length === 1 ? Promise.reject({ code: "metered", message: "this connection is metered" }) : null;
  });
  render(Study);
  await study.start();
  expect(calls).toEqual(["start_study"]);
  await press("Download over it");
  await vi.waitFor(() => expect(calls).toEqual(["start_study", "allow_metered", "start_study"]));
});

test("wrong output, skipped depths and summed speeds are said", () => {
  render(RunRecord, { run: stored.runs[0] });
  expect(screen.getByRole("alert").textContent).toContain("These speeds do not count");
  expect(document.body.textContent).toContain("Not timed after 66 tokens. Reason 67.");
  expect(document.body.textContent).toContain("the total of 39 sequences");
  expect(screen.queryByText("Agrees")).toBeNull();
});

test("a double click confirms nothing", async () => {
  const onconfirm = vi.fn();
  render(Confirm, { verb: "Delete", question: "Sure?", onconfirm });
  await press("Delete");
  await press("Delete", 2);
  expect(onconfirm).not.toHaveBeenCalled();
  await press("Delete");
  expect(onconfirm).toHaveBeenCalledOnce();
});
