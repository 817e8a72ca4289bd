// Opens the real app under WebKitWebDriver. Needs a display, and the app's path in HEADROOM_APP.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";

import axe from "axe-core";
import { By, Key, until, WebDriver } from "selenium-webdriver";
import { Executor, HttpClient } from "selenium-webdriver/http/index.js";
import { waitForServer } from "selenium-webdriver/http/util.js";
import { findFreePort } from "selenium-webdriver/net/portprober.js";

import { tools } from "../../scripts/command.js";
import { scratchFolder } from "../scratch.js";

/** Only a bound on a hang. */
const SOON = 30_000;
const SCREENSHOTS = path.join(tools, "screenshots");
const SIZES = [
  [360, 740],
  [820, 1180],
  [1280, 800],
];

const FIND_OVERFLOWS = `[...document.querySelectorAll("html, nav, .scroller, .card, .choice, dialog, [role=log]")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1 || (box.matches(".choice") && box.scrollHeight > box.clientHeight + 1))
  .map((box) => "larger than its box: " + box.outerHTML.slice(0, 200))`;

const FIND_FAULTS = `return axe.run().then(({ violations }) => [
  ...violations.flatMap(({ id, nodes }) => nodes.map((node) => id + ": " + node.html)),
  ...[...document.querySelectorAll("button, a, input, select, summary, textarea")]
    .filter((target) => target.getClientRects().length > 0 && !target.closest("details:not([open]) > :not(summary)"))
    .filter((target) => Math.min(target.offsetWidth, target.offsetHeight) < 44)
    .map((target) => "too small to touch: " + target.outerHTML),
  ...${FIND_OVERFLOWS},
])`;

/** Starts the app with `env` added to its variables, calls `use` with it, and then kills it. */
export async function withApp(test, env, use) {
  assert.ok(process.env.HEADROOM_APP, "HEADROOM_APP is not set: use `npm test -- window`");
  const scratch = await scratchFolder(test);
  const port = await findFreePort("127.0.0.1");
  const url = `http://127.0.0.1:${port}`;
  // On Linux all that tauri-driver would add is TAURI_WEBVIEW_AUTOMATION and the binary's name.
  const server = spawn("WebKitWebDriver", [`--port=${port}`], {
    env: {
      ...process.env,
      TAURI_WEBVIEW_AUTOMATION: "true",
      // Stay on Xvfb, and keep the webview's files and the file dialog's settings apart from the user's own.
      GDK_BACKEND: "x11",
      GSETTINGS_BACKEND: "memory",
      NO_AT_BRIDGE: "1",
      XDG_DATA_HOME: scratch,
      XDG_RUNTIME_DIR: scratch,
      ...env,
    },
    stdio: ["ignore", "ignore", "inherit"],
    // Its own process group, so that the app ends with it.
    detached: true,
  });
  await once(server, "spawn");
  const stop = () => process.kill(-server.pid, "SIGKILL");
  const interrupt = () => {
    stop();
    process.exit(1);
  };
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);

  try {
    await waitForServer(url, SOON);
    const launchedAt = Date.now();
    const driver = WebDriver.createSession(new Executor(new HttpClient(url)), {
      "webkitgtk:browserOptions": { binary: process.env.HEADROOM_APP, args: [] },
    });
    const app = new App(driver, launchedAt);
    await app.find("nav");
    await use(app).catch(async (error) => {
      test.diagnostic(`The window showed: ${await app.texts("body")}`);
      throw error;
    });
  } finally {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    stop();
  }
}

const xdotool = (...words) => promisify(execFile)("xdotool", words, { timeout: SOON });

/** The window as a user meets it: by the names on things. */
class App {
  constructor(driver, launchedAt) {
    this.driver = driver;
    this.launchedAt = launchedAt;
  }

  find(selector, timeout = SOON) {
    return this.driver.wait(until.elementLocated(By.css(selector)), timeout);
  }

  /** The text of each element that matches, with its white space collapsed. */
  texts(selector) {
    return this.driver.executeScript(
      "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText.replace(/\\s+/g, ' ').trim())",
      selector,
    );
  }

  /** Waits for an element whose text matches, and gives the match. */
  sees(pattern, selector = "main", timeout = SOON) {
    const match = async () => (await this.texts(selector)).map((text) => text.match(pattern)).find(Boolean);
    return this.driver.wait(match, timeout, `${selector} never showed ${pattern}`, 100);
  }

  /** The control of that name, or else the first whose name starts so, in the open sheet if there is one. */
  control(name, selector) {
    const script = `const [name, selector] = arguments;
      const nameOf = (e) => (e.ariaLabel ?? (e.labels?.[0] ?? e).innerText).replace(/\\s+/g, " ").trim();
      const all = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)]
        .filter((e) => e.getClientRects().length > 0 && e.ariaDisabled !== "true");
      const found = all.find((e) => nameOf(e) === name) ?? all.find((e) => nameOf(e).startsWith(name + " "));
      found?.scrollIntoView({ block: "center" });
      return found;`;
    const look = () => this.driver.executeScript(script, name, selector);
    return this.driver.wait(look, SOON, `nothing is named ${name}`, 100);
  }

  async press(name) {
    await this.settle();
    await (await this.control(name, "main :is(button, summary, [type=radio], [type=checkbox])")).click();
  }

  /** Replaces a field's text. */
  async type(name, ...keys) {
    const field = await this.control(name, "input, textarea");
    await field.sendKeys(Key.chord(Key.CONTROL, "a"), Key.BACK_SPACE);
    await field.sendKeys(...keys);
  }

  async visit(screen) {
    await (await this.control(screen, "nav button")).click();
    await this.sees(new RegExp(`^${screen}$`), "h1");
  }

  /** Answers the system's file dialog, which WebDriver can't reach. */
  async chooseFile(file) {
    const search = ["--onlyvisible", "--name", "^(Open|Save|Select) "];
    const dialog = (await xdotool("search", "--sync", ...search)).stdout.trim();
    // Among the recent files, where it opens, it accepts no folder.
    await xdotool("windowfocus", "--sync", dialog, "key", "alt+Home", "sleep", "0.3");
    await xdotool("key", "ctrl+l", "ctrl+a", "type", "--delay", "0", file);
    const isClosed = () =>
      xdotool("search", ...search).then(
        () => false,
        () => true,
      );
    // The dialog ignores Return until it has looked the name up.
    const accept = async () => {
      await xdotool("sleep", "0.3", "windowfocus", "--sync", dialog, "key", "Return").catch(() => {});
      return this.driver.wait(isClosed, 1500, "", 50).catch(() => false);
    };
    await this.driver.wait(accept, SOON, "the dialog stayed open");
  }

  /** Keeps every name that `selector` has from now on, which polling would miss. */
  async record(selector) {
    await this.driver.executeScript(
      `const [selector] = arguments;
       const seen = ((window.recorded ??= {})[selector] = new Set());
       const look = () => document.querySelectorAll(selector).forEach((e) => seen.add(e.ariaLabel ?? e.textContent));
       new MutationObserver(look).observe(document.body, { subtree: true, childList: true, characterData: true, attributes: true });`,
      selector,
    );
    return () => this.driver.executeScript("return [...window.recorded[arguments[0]]]", selector);
  }

  async resize(width, height) {
    await this.driver.manage().window().setRect({ width, height });
    await this.driver.wait(() => this.driver.executeScript("return innerWidth === arguments[0]", width), SOON, "", 20);
    await this.settle();
  }

  /** Waits for the layout, and for the animations that end. */
  settle() {
    return this.driver
      .executeScript(`return new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))
      .then(() => document.getAnimations().filter((it) => it.effect.getTiming().iterations === 1))
      .then((ending) => Promise.allSettled(ending.map((it) => it.finished))).then(() => null)`);
  }

  /** Checks the screen on a phone, a tablet and a desktop, saving a picture of each, and then in large text. */
  async audit(name) {
    if (!(await this.driver.executeScript("return 'axe' in window"))) await this.driver.executeScript(axe.source);
    await mkdir(SCREENSHOTS, { recursive: true });
    const setTextSize = (size) =>
      this.driver.executeScript("document.documentElement.style.fontSize = arguments[0]", size);
    await this.driver.executeScript(
      "document.querySelectorAll('.scroller, dialog').forEach((box) => box.scrollTo(0, 0))",
    );
    for (const [width, height] of SIZES) {
      await this.resize(width, height);
      const picture = path.join(SCREENSHOTS, `${name}-${await this.theme()}-${width}.png`);
      await writeFile(picture, await this.driver.takeScreenshot(), "base64");
      assert.deepEqual(await this.driver.executeScript(FIND_FAULTS), [], `${name} at ${width} px`);
      if (width !== SIZES[0][0]) continue;
      await setTextSize("200%");
      await this.settle();
      assert.deepEqual(await this.driver.executeScript(`return ${FIND_OVERFLOWS}`), [], `${name} in large text`);
      await setTextSize("");
    }
  }

  theme() {
    return this.driver.executeScript("return matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'");
  }
}
