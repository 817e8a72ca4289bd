// Downloads, imports and settings, against a hub on loopback.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { Key } from "selenium-webdriver";

import { scratchFolder } from "../scratch.js";
import { withApp } from "./app.js";
import { serve, stallingHub, writeTinyModel } from "./fixtures.js";

const TOKEN = "a-private-token";

test("a model is found on the hub with a saved token, and downloaded with a pause", async (t) => {
  const home = await scratchFolder(t);
  const hub = await stallingHub(t, await writeTinyModel(path.join(home, "served.gguf")));
  await withApp(t, { HEADROOM_HOME: home, HF_ENDPOINT: hub.url, HF_TOKEN: "" }, async (app) => {
    await app.visit("Settings");
    await app.type("Access token,", TOKEN, Key.ENTER);
    await app.sees(/Remove the token/);

    await app.visit("Models");
    await app.type("Search the models", "tiny");
    await app.press("Search the hub");
    await app.press("owner/tiny");
    await app.press("tiny · F16");
    await app.sees(/Fits .* Judged by the file's header/, "dialog");
    await app.press("Download");
    await app.sees(/Downloading · 1 MiB of \d MiB/, "dialog");
    await app.press("Pause");
    await app.press("Close");
    await app.sees(/tiny · F16 Paused · 1 MiB of/, "[aria-label=Downloads]");
    await app.audit("download");
    await app.press("Resume");
    await app.sees(/tiny · F16 .*Fits/, "[aria-labelledby=stored]");
    assert.match(hub.requests.at(-1).headers.range, /^bytes=[1-9]/);
    assert.ok(hub.requests.every(({ headers }) => headers.authorization === `Bearer ${TOKEN}`));

    await app.visit("Study");
    await app.press("Start");
    await app.sees(/Nothing could be measured .* Download failed .* has no repository/);

    await app.visit("Settings");
    await app.press("Export diagnostics");
    await app.chooseFile(path.join(home, "report.json"));
    await app.sees(/Export diagnostics Saved/);
    const report = await readFile(path.join(home, "report.json"), "utf8");
    assert.equal(JSON.parse(report).headroom.failures[0].failure, "download_failed");
    for (const secret of [TOKEN, home]) assert.ok(!report.includes(secret), secret);
  });
});

test("files are imported by the picker and from other apps, and removal spares the user's own", async (t) => {
  const home = await scratchFolder(t);
  const [theirs, mine] = [".lmstudio/models/theirs.gguf", "mine.gguf"].map((name) => path.join(home, name));
  const bytes = await writeTinyModel(theirs);
  await writeFile(mine, bytes);
  await writeFile(path.join(home, "cut.gguf"), bytes.subarray(0, 100));
  await withApp(t, { HEADROOM_HOME: home, HOME: home, HF_HUB_CACHE: `${home}/none` }, async (app) => {
    await app.visit("Models");
    for (const [file, outcome] of [
      [`${home}/cut.gguf`, /Imported nothing .*cut\.gguf/],
      [mine, /Imported mine/],
    ]) {
      await app.press("Add");
      await app.press("Choose files");
      await app.chooseFile(file);
      await app.sees(outcome);
    }
    await app.press("Add");
    await app.sees(/LM Studio/, "dialog");
    await app.audit("add");
    await app.press("Use theirs.gguf");
    await app.sees(/mine .*theirs/, "[aria-labelledby=stored]");

    await app.visit("Settings");
    for (const name of ["mine", "theirs"]) {
      await app.press(`Remove ${name}`);
      await app.press("Remove");
    }
    await app.sees(/0 MiB used.* No model is stored/);
  });
  for (const file of [theirs, mine]) assert.deepEqual(await readFile(file), bytes);
});

test("a model that does not fit is refused with its reason, and the slider changes verdicts", async (t) => {
  const hub = await serve(t);
  await withApp(t, { HEADROOM_HOME: await scratchFolder(t), HF_ENDPOINT: hub.url }, async (app) => {
    await app.sees(/(% headroom|No model leaves room) .* Tier .* Models run on/);
    await app.press("iPhone");
    await app.press("4 GB");
    await app.sees(/It has 700 MiB for a model/);
    await app.visit("Models");
    await app.type("Search the models", "SmolLM2 Q8_0");
    await app.sees(/^Q8_0 .*Fits/, "li");
    await (await app.find("[type=range]")).sendKeys(Key.END);
    await app.type("Search the models", "Qwen3-0.6B Q4_K_M");
    await app.sees(/^Q4_K_M .*Too large/, "li");
    await app.press("Q4_K_M");
    await app.sees(
      /Too large With a context of \d{5,}, it needs \d+ MiB of the GPU budget's 700.* over budget/,
      "dialog",
    );
    await app.audit("refused");

    // What Android's back button does.
    await app.driver.navigate().back();
    await app.driver.wait(async () => (await app.texts("dialog[open]")).length === 0, 20_000);
    await app.press("Only what fits");
    await app.sees(/No model matches/);
    await app.driver.navigate().back();
    await app.sees(/^Device$/, "h1");
  });
});
