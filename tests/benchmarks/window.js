// How soon each screen answers, on a usual input and on one ten times the size, and whether the window slows a study.
// `npm run time:window` runs it.

import { copyFile, link, mkdir } from "node:fs/promises";
import { loadavg } from "node:os";
import { after, test } from "node:test";

import { Key } from "selenium-webdriver";

import { scratchFolder } from "../scratch.js";
import { withApp } from "../window/app.js";
import { cli, homeWithStarter, writeConversations, writeRuns } from "../window/fixtures.js";
import { longestStall, Table, timeUse, untilShown } from "./stopwatch.js";

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const USUAL = { models: 20, runs: 500, chats: 20, turns: 20, characters: 2000, tokens: 300, prompts: 20 };
const TENFOLD = Object.fromEntries(Object.entries(USUAL).map(([name, size]) => [name, 10 * size]));

async function repeat(round) {
  for (let index = 0; index < ROUNDS; index++) await round(index);
}

/** Every model of its library is the starter under another name, so that each has a real header to read. */
async function homeOf(t, { models, runs, chats, turns }) {
  const home = await scratchFolder(t);
  const starter = cli(process.env.HEADROOM_HOME, "pull", "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0").trim();
  await mkdir(`${home}/mine`);
  const file = (index) => `${home}/mine/model-${index}.gguf`;
  await copyFile(starter, file(0));
  for (let index = 1; index < models; index++) await link(file(0), file(index));
  cli(home, "import", "--in-place", `${home}/mine`);
  await writeRuns(`${home}/runs.json`, runs);
  cli(home, "results", "import", `${home}/runs.json`);
  await writeConversations(home, "local:model-0", [turns, ...Array(chats - 1).fill(USUAL.turns)]);
  return home;
}

const visit = async (app, screen, shown) => timeUse(app, await app.control(screen, "nav button"), shown);

const launch = (t, HEADROOM_HOME, note, use = async () => {}) =>
  withApp(t, { HEADROOM_HOME }, async (app) => {
    await app.driver.manage().setTimeouts({ script: 600_000 });
    await app.settle();
    const paint = "return performance.timeOrigin + performance.getEntriesByType('paint').at(-1).startTime";
    note("Launch, to a usable screen", (await app.driver.executeScript(paint)) - app.launchedAt);
    await app.sees(/% headroom|No model leaves room/);
    note("Launch, to the recommendation", Date.now() - app.launchedAt);
    await use(app);
  });

async function timeScreens(app, note, { characters }) {
  const use = async (name, selector, shown, value) => {
    await app.settle();
    return timeUse(app, await app.control(name, selector), shown, value);
  };
  note("Models: open", await use("Models", "nav button", "#stored"));
  note("Models: search", await use("Search the models", "input", "[aria-labelledby=stored] ul", "model-1"));
  note("Models: open a variant", await use("model-1", "li button", "dialog dl"));
  await app.press("Close");
  await use("Search the models", "input", "[aria-labelledby=stored] ul", "");
  note("Models: move the context slider", await use("Context", "input", "[role=img]", "9"));
  await use("Context", "input", "[role=img]", "0");

  note("Study: open, with its plan", await use("Study", "nav button", "main ol"));
  note("Study: list your own", await use("Your own", "input", "[aria-labelledby=picks]"));
  await app.press("Quick");

  note("Results: open, with its plots", await use("Results", "nav button", "figure svg"));
  note("Results: sort", await use("Decode", "th button", "tbody"));
  note("Results: search", await use("Only this model", "input", "#runs", "3"));
  await use("Only this model", "input", "#runs", "");
  note("Results: open a run", await timeUse(app, await app.find("tbody button"), "dialog summary"));
  await app.press("Close");

  note("Chat: open", await use("Chat", "nav button", "[aria-labelledby=saved] li"));
  note("Chat: open a conversation", await use("Question 0", "li button", "[role=log] li"));
  const prompt = "A few words. ".repeat(characters).slice(0, characters);
  note("Chat: paste a prompt", await use("Message", "textarea", "textarea", prompt));
  note("Chat: type after it", await use("Message", "textarea", "textarea", `${prompt}a`));
  await app.type("Message", Key.BACK_SPACE);
  await app.press("New conversation");

  note("Settings: open", await use("Settings", "nav button", "[aria-labelledby=storage] li"));
  note("Device: open", await use("Device", "nav button", "[aria-labelledby=budgets] dl"));
}

async function timeReplies(app, note, { tokens, prompts }) {
  const send = async (message) => {
    await app.type("Message", message);
    return longestStall(app, await app.control("Send", "button"));
  };
  const limitTo = async (limit) => {
    await app.press("Reply settings");
    await app.type("Longest reply", String(limit), Key.ENTER);
  };
  await app.visit("Chat");
  await app.press("Question 0");
  await app.find("[role=log] li");
  await repeat(async () => note("Chat: longest stall as it is answered", await send("Go on.")));

  await app.press("New conversation");
  await limitTo(tokens);
  // With no temperature, the starter never ends this list.
  const endless = "Write a long numbered list of every animal you know, with a sentence about each.";
  note("Chat: longest stall during a long reply", await send(endless));
  await app.sees(/cut at the reply's limit/, "[role=log]");

  await limitTo(8);
  await app.press("Many prompts at once");
  const list = Array.from({ length: prompts }, (_, index) => `What follows ${index}?`).join("\n");
  await timeUse(app, await app.control("One prompt", "textarea"), "dialog textarea", list);
  const start = Date.now();
  note("Chat: longest stall during a batch", await longestStall(app, await app.control("Answer all", "button")));
  note("Chat: the whole batch", Date.now() - start);
  await app.sees(/at a time/, "dialog");
}

const screens = new Table();
const study = new Table();
after(() => {
  screens.print("Milliseconds");
  study.print("Tokens a second");
  console.log(`Load average: ${loadavg()[0].toFixed(1)}`);
});

for (const [column, sizes] of Object.entries({ Usual: USUAL, "Ten times": TENFOLD })) {
  test(`every screen: ${column}`, async (t) => {
    const note = (row, value) => screens.note(row, column, value);
    const home = await homeOf(t, sizes);
    await repeat((round) =>
      launch(t, home, note, async (app) => {
        await timeScreens(app, note, sizes);
        if (round === ROUNDS - 1) await timeReplies(app, note, sizes);
      }),
    );
  });
}

/** The two take turns, so that both meet the same machine. */
test("a study, from the window and from the command line", async (t) => {
  const home = await homeWithStarter(t);
  const noteNewest = (side) => {
    const [run] = JSON.parse(cli(home, "results", "--json")).runs;
    for (const { prompt, tokens_per_second } of run.tests)
      study.note(prompt ? "Prefill" : "Decode", side, tokens_per_second);
  };
  const inWindow = (during) =>
    launch(
      t,
      home,
      () => {},
      async (app) => {
        await app.visit("Study");
        await app.sees(/What will run/);
        await app.press("Change the tests");
        await app.type("Depths", "0");
        await app.press("Start");
        await during(app);
      },
    );

  await repeat(async () => {
    cli(home, "study", "--quick", "-d", "0");
    noteNewest("Command line");
    await inWindow((app) => untilShown(app, "#ending"));
    noteNewest("Window");
  });
  await inWindow(async (app) => {
    await app.find("[aria-label^=Repetitions]");
    for (const screen of ["Models", "Results", "Chat", "Device", "Study"])
      screens.note("Change screen during a study", "Usual", await visit(app, screen, "h1"));
  });
});
