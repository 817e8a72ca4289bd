// Every screen in both themes, and what the page is kept from.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { scratchFolder } from "../scratch.js";
import { withApp } from "./app.js";
import { MARKUP, serve, writeRuns } from "./fixtures.js";

for (const [theme, GTK_THEME] of Object.entries({ light: "Adwaita", dark: "Adwaita:dark" })) {
  test(`every screen is accessible at every size (${theme})`, async (t) => {
    const home = await scratchFolder(t);
    await writeRuns(`${home}/runs.json`, 60);
    await withApp(t, { GTK_THEME, HEADROOM_HOME: home }, async (app) => {
      assert.equal(await app.theme(), theme);
      for (const [screen, ready] of Object.entries({
        Device: /(% headroom|No model leaves room) .* Host [\d.]+ [GM]iB .* llvmpipe .* Software GPU/,
        Models: /SmolLM2.* Fits/,
        Study: /All that fit .* \d+ models · .* Your own/,
        Chat: /No model here yet/,
        Settings: /No model is stored/,
      })) {
        await app.visit(screen);
        await app.sees(ready);
        await app.audit(`first-${screen.toLowerCase()}`);
      }

      await app.visit("Results");
      await app.press("Import");
      await app.press("Choose a file");
      await app.chooseFile(`${home}/runs.json`);
      await app.sees(/Added 60 runs/);
      await app.press("Close");
      await app.find("figure svg");
      await app.audit("results");
      await app.press("Decode");
      await app.sees(/159\.0 ± 1\.0/, "tbody tr:first-child");
      await app.press("Out of memory (6)");
      await app.sees(/^(.*?Out of memory){6}(?!.*Checked)/, "tbody");
      for (const [plot, axis] of [
        ["Size", "Size of the weights"],
        ["Depth", "Tokens already in the context"],
        ["CPU, GPU", MARKUP],
        ["Devices", "A GPU"],
      ]) {
        await app.press(plot);
        const drawn = () => app.driver.executeScript("return document.querySelector('figure svg')?.textContent");
        await app.driver.wait(async () => (await drawn())?.includes(axis), 20_000, plot);
      }
      assert.deepEqual(await app.texts("main img"), []);
    });
  });
}

test("the page can neither read a file nor reach the network", async (t) => {
  const server = await serve(t);
  const home = await scratchFolder(t);
  const file = path.join(home, "private.txt");
  await writeFile(file, "private");
  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    const [read, fetched] = await app.driver.executeScript(
      `const [path, url] = arguments;
       const image = Object.assign(new Image(), { src: url });
       return Promise.allSettled([
         __TAURI_INTERNALS__.invoke("plugin:fs|read_text_file", { path }),
         fetch(url, { mode: "no-cors" }),
         image.decode(),
       ]).then((all) => all.map(({ status, reason }) => status + " " + reason));`,
      file,
      server.url,
    );
    assert.match(read, /^rejected .*not allowed/);
    assert.match(fetched, /^rejected/);
    assert.deepEqual(server.requests, []);
  });
});
