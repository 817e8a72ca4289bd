// The Windows command line under Wine, with the real model on the CPU, beside the Linux one.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";

import { scratchFolder } from "../scratch.js";

function output([program, ...args], env) {
  const done = spawnSync(program, args, { env: { ...process.env, ...env }, encoding: "utf8", timeout: 900_000 });
  assert.equal(done.status, 0, done.error ?? done.stderr);
  return done.stdout;
}

const linux = (...args) => output([process.env.HEADROOM_CLI, ...args]);
const onDriveZ = (file) => `Z:${file.replaceAll("/", "\\")}`;

// Wine 8 fails a certificate whose revocation it can't check, which Windows accepts, so Linux downloads.
const starter = linux("pull", "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0").trim();

test("the Windows command line", async (t) => {
  const home = `${await scratchFolder(t)}/Zoë's data`;
  const windows = (...args) => output(["wine", process.env.HEADROOM_EXE, ...args], { HEADROOM_HOME: onDriveZ(home) });
  const model = windows("import", onDriveZ(starter)).trim();

  await t.test("replies as the Linux one does", () => {
    const question = ["run", "--device", "cpu", "-p", "What is the capital of France?", "--temp", "0", "-n", "32"];
    const reply = windows(...question, "-m", model);
    assert.match(reply, /Paris/);
    assert.equal(reply, linux(...question, "-m", starter));
  });

  await t.test("makes a study that agrees with the reference, and stores it", () => {
    const sizes = ["-p", "32", "-n", "16", "-d", "0", "-r", "2"];
    const [run] = JSON.parse(windows("study", model, "--device", "cpu", ...sizes, "--json")).runs;
    assert.deepEqual([run.status, run.valid], ["done", true]);
    assert.match(run.device.os, /Windows/);
    assert.ok(windows("results", "export").includes(run.id));
  });

  await t.test("removes the model that it has used", () => {
    const models = () => fs.readdirSync(home, { recursive: true }).filter((file) => file.endsWith(".gguf"));
    assert.equal(models().length, 1);
    windows("rm", model);
    assert.deepEqual(models(), []);
  });
});
