// What the window says when the data folder, the database or the GPU's driver is not as it should be.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile, rm, writeFile } from "node:fs/promises";
import { test } from "node:test";

import { ensurePython } from "../../scripts/setup/python.js";
import { scratchFolder } from "../scratch.js";
import { withApp } from "./app.js";
import { cli, serve, writeTinyModel } from "./fixtures.js";

const JUDGED = /% headroom|No model leaves room/;

test("with no GPU driver and no data folder yet, the CPU is chosen", async (t) => {
  const folder = await scratchFolder(t);
  await withApp(t, { HEADROOM_HOME: `${folder}/not/made`, VK_DRIVER_FILES: `${folder}/none.json` }, async (app) => {
    await app.sees(JUDGED);
    await app.sees(/GPU None .* No GPU was found.* driver/);
    assert.deepEqual(await app.texts("[role=alert]"), []);
  });
});

// Under a file, since root may write to a folder that is only marked read-only.
test("a data folder that can't be written still gives verdicts, and each change says why it failed", async (t) => {
  const [folder, hub] = [await scratchFolder(t), await serve(t)];
  await writeFile(`${folder}/file`, "");
  await withApp(t, { HEADROOM_HOME: `${folder}/file/home`, HF_ENDPOINT: hub.url }, async (app) => {
    await app.sees(JUDGED);
    await app.visit("Study");
    await app.press("Start");
    await app.sees(/could not go on .*file\/home/, "[role=alert]");
    await app.visit("Settings");
    await app.press("Save the budgets");
    await app.sees(/The budgets are not set .*file\/home/, "[role=alert]");
  });
});

test("the lists follow models that come and go behind the window's back", async (t) => {
  const home = await scratchFolder(t);
  const [first, second] = ["first", "second"].map((name) => `${home}/${name}.gguf`);
  await writeFile(second, await writeTinyModel(first));
  cli(home, "import", "--in-place", first);
  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    await app.visit("Chat");
    await app.sees(/^first$/, "option");
    await rm(first);
    await app.type("Message", "Hello");
    await app.press("Send");
    await app.sees(/There is no reply .*first/, "[role=alert]");
    await app.visit("Settings");
    await app.sees(/first .*your file has moved/);

    await app.visit("Models");
    cli(home, "import", "--in-place", second);
    // Xvfb has no window manager to move the focus.
    await app.driver.executeScript("dispatchEvent(new Event('focus'))");
    await app.sees(/^On this device second/, "[aria-labelledby=stored]");
  });
});

test("a damaged database is kept and named", async (t) => {
  const home = await scratchFolder(t);
  const damage = "no database ".repeat(1000);
  await writeFile(`${home}/results.sqlite`, damage);
  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    await app.visit("Results");
    const [, kept] = await app.sees(/The results were damaged .* (\/\S+\.sqlite).* No results yet/);
    assert.equal(await readFile(kept, "utf8"), damage);
    await app.audit("damaged");
  });
});

test("a newer version's database is left alone, and the verdicts still come", async (t) => {
  const home = await scratchFolder(t);
  const database = `${home}/results.sqlite`;
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA user_version = 99')";
  execFileSync(ensurePython(), ["-c", script, database]);
  const before = await readFile(database);
  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    await app.sees(JUDGED);
    for (const screen of ["Study", "Results"]) {
      await app.visit(screen);
      await app.sees(/a newer Headroom wrote these results/i, "[role=alert]");
    }
  });
  assert.deepEqual(await readFile(database), before);
});
