// Studies and chat with the real starter model.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { Key } from "selenium-webdriver";

import { scratchFolder } from "../scratch.js";
import { withApp } from "./app.js";
import { homeWithStarter, WITH_DOWNLOAD, writeTinyModel } from "./fixtures.js";

const number = (text) => Number(text.replaceAll(",", ""));

async function changeTests(app, tests) {
  await app.press("Change the tests");
  for (const [field, value] of Object.entries(tests)) await app.type(field, value);
}

test("a first launch leads to a result, which another device can import", async (t) => {
  const exported = path.join(await scratchFolder(t), "results.json");
  let decode;
  await withApp(t, { HEADROOM_HOME: await homeWithStarter(t) }, async (app) => {
    await app.press("Measure this device");
    await app.sees(/Quick .* 1 model · (nothing|\d+ MiB) to download · about 1 min/);
    await changeTests(app, { "Prompt tokens": "32", "Generated tokens": "16", Repetitions: "3", Depths: "0 64" });
    const stages = await app.record("[aria-label=Progress] [role=status]");
    await app.press("Start");
    await app.find("#ending, [role=alert]", WITH_DOWNLOAD);
    await app.sees(
      /Measured on this device .* Load time [\d.]+ m?s First token [\d.]+ m?s .* Agrees \d+% of \d+ tokens/,
    );
    await app.sees(/Planned \d+ MiB Measured peak \d+ MiB/);
    assert.match((await stages()).join(), /Loading|Warming|Timing/);

    [, decode] = await app.sees(/^([\d,.]+) ± [\d,.]+ tokens\/s 16 tokens in an empty/, "[aria-label=Decode] li");
    const label = await (await app.find("[aria-label=Decode] [role=img]")).getAttribute("aria-label");
    const rates = label.match(/\d[\d,.]*/g).map(number);
    const mean = rates.reduce((sum, rate) => sum + rate) / 3;
    assert.ok(Math.abs(number(decode) / mean - 1) < 0.02, `${decode} is not the mean of ${rates}`);
    await app.audit("study-done");

    await app.visit("Models");
    await app.sees(new RegExp(`Q8_0 .* measured ${decode} tokens/s`), "[aria-labelledby=stored]");
    await app.visit("Results");
    await app.press("Share");
    await app.press("JSON");
    await app.chooseFile(exported);
    await app.sees(/Saved 1 run/);
    await app.press("Copy as Markdown");
    await app.sees(/Copied 1 run/);
    await app.audit("share");
    await app.press("Close");
    await app.type("Only this model", Key.chord(Key.CONTROL, "v"));
    assert.match(await (await app.find("[type=search]")).getAttribute("value"), /^\| Date \|.*SmolLM2/);
  });
  assert.equal(JSON.parse(await readFile(exported)).runs[0].status, "done");

  const other = await scratchFolder(t);
  await writeFile(path.join(other, "notes.json"), "[1]");
  await withApp(t, { HEADROOM_HOME: other }, async (app) => {
    await app.visit("Results");
    await app.press("Import");
    await app.press("Choose a file");
    await app.chooseFile(path.join(other, "notes.json"));
    await app.sees(/That did not work/, "[role=alert]");
    await app.press("Choose a file");
    await app.chooseFile(exported);
    await app.sees(/Added 1 run/);
    await app.press("Close");
    await app.sees(new RegExp(`SmolLM2.* imported .* ${decode} ±`), "tbody tr");
    await app.press("SmolLM2-135M-Instruct");
    await app.press("Delete");
    await app.press("Delete");
    await app.sees(/No results yet/);
  });
});

test("a study can be paused and cancelled, and goes on after a kill", async (t) => {
  const home = await scratchFolder(t);
  for (const [seed, name] of ["first", "second"].entries()) await writeTinyModel(`${home}/mine/${name}.gguf`, seed);
  const isTiming = (app) => app.find("[aria-label^=Repetitions]");

  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    await app.visit("Models");
    await app.press("Add");
    await app.press("Choose a folder");
    await app.chooseFile(`${home}/mine`);
    await app.sees(/Imported first, second/);

    await app.visit("Study");
    for (const name of ["Your own", "first", "second"]) await app.press(name);
    await app.sees(/What will run first .* second .* Your own 2 models/);
    await changeTests(app, { Repetitions: "10000", Depths: "0" });
    await app.press("Start");
    await isTiming(app);
    await app.press("Pause");
    await app.sees(/Run 1 of 2 first .*Paused/);
    await app.audit("study-running");
    await app.press("Resume");
    await app.sees(/Timing/);
    await app.press("Cancel");
    await app.sees(/The study was stopped .* first .*Cancelled .*second Queued/);
    await app.press("Go on with the rest");
    await isTiming(app);
  });

  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    await app.press("Headroom closed during a study");
    await app.sees(/Headroom closed during this study It was running first.* Killed/);
    await app.audit("study-killed");
    await app.press("Go on with the rest");
    await app.sees(/Run 2 of 2 second/);
    await isTiming(app);
  });
});

// It needs the starter model, which the first test has downloaded.
test("chat streams, stops, obeys the budget, and keeps its conversations", async (t) => {
  const HEADROOM_HOME = await homeWithStarter(t);
  const question = "Write a <b>long</b> story about a lighthouse, in ten chapters.";
  let reply;
  await withApp(t, { HEADROOM_HOME }, async (app) => {
    const setHostBudget = async (mib) => {
      await app.visit("Settings");
      await app.type("Host, in MiB", mib);
      await app.press("Save the budgets");
      await app.sees(/Reset Saved/);
      await app.visit("Chat");
    };
    await setHostBudget("260");
    await app.press("Reply settings");
    await app.type("Temperature", "0");
    await app.type("Longest reply", "8", Key.ENTER);
    await app.type("Message", "Hello", Key.ENTER);
    await app.sees(/needs \d+ MiB of the host budget's 260/, "[role=alert]");
    await app.press("Run it anyway");
    await app.press("Run it anyway");
    await app.sees(/^[\d.]+ tokens\/s · first token in [\d.]+ m?s · 8 tokens · cut at/, "[role=log] p");

    await setHostBudget("4000");
    await app.press("Many prompts at once");
    await app.type("One prompt", "The capital of France?", Key.ENTER, "The capital of Italy?");
    await app.press("Answer all");
    await app.sees(/2 prompts at a time/, "dialog");
    for (const name of ["Close", "Many prompts at once"]) await app.press(name);
    await app.sees(/France\? .*Paris.* Italy\? .*Rome/, "dialog");
    await app.audit("batch");
    await app.press("Close");

    await app.press("Reply settings");
    await app.type("Longest reply", "2000", Key.ENTER);
    await app.type("Message", question, Key.ENTER);
    await app.driver.wait(async () => (await app.texts(".reply")).length === 2, 20_000, "", 20);
    await app.press("Stop");
    await app.sees(/tokens? · stopped$/, "[role=log]");
    [reply] = await app.texts("[role=log]");
    assert.ok(reply.includes(question));
    await app.audit("chat");
  });

  await withApp(t, { HEADROOM_HOME }, async (app) => {
    await app.visit("Chat");
    await app.press("Hello");
    await app.driver.wait(async () => (await app.texts("[role=log]"))[0] === reply, 20_000);
    await app.press("Delete Hello");
    await app.press("Delete");
    await app.sees(/Ask anything .* Each conversation is saved here/);
  });
});
