// The Windows command line under Wine, with the real model on the CPU.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0";

function headroom(...args) {
  const done = spawnSync("wine", [process.env.HEADROOM_EXE, ...args], { encoding: "utf8", timeout: 900_000 });
  assert.equal(done.status, 0, done.error ?? done.stderr);
  return done.stdout;
}

test("the model is pulled into the local data folder", () => {
  assert.match(headroom("pull", MODEL), /^C:\\users\\.*\\Local\\app\.headroom\.desktop\\.*\.gguf/);
});

test("it answers a question", () => {
  const question = ["-p", "What is the capital of France?", "--temp", "0", "-n", "16"];
  assert.match(headroom("run", "--device", "cpu", "-m", MODEL, ...question), /^The capital of France is Paris\./);
});

test("a study agrees with the reference, and is stored", () => {
  const sizes = ["-p", "32", "-n", "16", "-d", "0", "-r", "2"];
  const [run] = JSON.parse(headroom("study", "--quick", "--device", "cpu", ...sizes, "--json")).runs;
  assert.deepEqual([run.status, run.valid], ["done", true]);
  assert.match(run.device.os, /Windows/);
  assert.ok(headroom("results", "export", "--format", "json").includes(run.id));
});
