// How soon the window is usable, how it answers under load, and whether it slows a study.
// Needs a display, the release builds in HEADROOM_APP and HEADROOM_CLI, and the starter model in HEADROOM_HOME.

import { execFileSync } from "node:child_process";
import { loadavg } from "node:os";
import { test } from "node:test";

import { scratchFolder } from "../scratch.js";
import { withApp } from "../window/app.js";
import { homeWithStarter, writeRuns } from "../window/fixtures.js";

const ROUNDS = Number(process.env.ROUNDS ?? 7);

/** In a session of its own, like the app, since Linux shares the cores out by session. */
const cli = (HEADROOM_HOME, ...words) =>
  execFileSync("setsid", ["--wait", process.env.HEADROOM_CLI, ...words], {
    env: { ...process.env, HEADROOM_HOME },
    stdio: "pipe",
  });

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

function report(t, figures) {
  for (const [name, values] of Object.entries(figures)) {
    const [least, most] = [Math.min(...values), Math.max(...values)].map((value) => value.toFixed(1));
    t.diagnostic(`${name}: median ${median(values).toFixed(1)}, from ${least} to ${most}`);
  }
  t.diagnostic(`load average ${loadavg()[0].toFixed(1)}`);
}

const note = (figures, name, value) => (figures[name] ??= []).push(value);

/** Milliseconds from a click to the first frame in which `shown` has other text than before. */
const timeClick = (app, control, shown) =>
  app.driver.executeScript(
    `const [control, shown] = arguments;
     const text = () => document.querySelector(shown)?.textContent;
     const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
     const [before, start] = [text(), performance.now()];
     control.click();
     return (async () => {
       do await frame(); while (!text() || text() === before);
       return performance.now() - start;
     })();`,
    control,
    shown,
  );

const timeVisit = async (app, screen, shown) => timeClick(app, await app.control(screen, "nav button"), shown);

test("a first launch", async (t) => {
  const figures = {};
  for (let round = 0; round < ROUNDS; round++) {
    await withApp(t, { HEADROOM_HOME: await scratchFolder(t) }, async (app) => {
      await app.settle();
      const paint = "return performance.timeOrigin + performance.getEntriesByType('paint').at(-1).startTime";
      note(figures, "ms to the first screen", (await app.driver.executeScript(paint)) - app.launchedAt);
      await app.sees(/% headroom|No model leaves room/);
      note(figures, "ms to the end of the probes", Date.now() - app.launchedAt);
    });
  }
  report(t, figures);
});

test("5,000 results", async (t) => {
  const [home, figures] = [await scratchFolder(t), {}];
  await writeRuns(`${home}/runs.json`, 5000);
  cli(home, "results", "import", `${home}/runs.json`);
  await withApp(t, { HEADROOM_HOME: home }, async (app) => {
    await app.sees(/% headroom|No model leaves room/);
    for (let round = 0; round < ROUNDS; round++) {
      note(figures, "ms to the table and the plots", await timeVisit(app, "Results", "figure svg"));
      note(figures, "ms to sort", await timeClick(app, await app.control("Decode", "th button"), "tbody"));
      await app.visit("Device");
    }
  });
  report(t, figures);
});

/** The two take turns, so that both meet the same machine. */
test("a study, from the window and from the command line", async (t) => {
  const [home, figures] = [await homeWithStarter(t), {}];
  const noteNewest = (side) => {
    const [run] = JSON.parse(cli(home, "results", "--json")).runs;
    for (const { prompt, tokens_per_second } of run.tests)
      note(figures, `${prompt ? "prefill" : "decode"}, ${side}`, tokens_per_second);
  };
  const study = (during) =>
    withApp(t, { HEADROOM_HOME: home }, async (app) => {
      await app.sees(/% headroom|No model leaves room/);
      await app.visit("Study");
      await app.sees(/What will run/);
      await app.press("Change the tests");
      await app.type("Depths", "0");
      await app.press("Start");
      await during(app);
    });
  // Polling would take time from the study.
  const untilTheEnd = (app) =>
    app.driver
      .manage()
      .setTimeouts({ script: 600_000 })
      .then(() =>
        app.driver.executeScript(`return new Promise((ended) =>
        new MutationObserver(() => document.querySelector("#ending") && ended()).observe(document.body, { subtree: true, childList: true }))`),
      );

  for (let round = 0; round < ROUNDS; round++) {
    cli(home, "study", "--quick", "-d", "0");
    noteNewest("command line");
    await study(untilTheEnd);
    noteNewest("window");
  }
  await study(async (app) => {
    await app.find("[aria-label^=Repetitions]");
    for (const screen of ["Models", "Results", "Chat", "Device", "Study"]) {
      note(figures, "ms to change screen during it", await timeVisit(app, screen, "h1"));
    }
  });
  report(t, figures);
});
