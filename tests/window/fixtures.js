// Data folders, models and a hub for the window's tests.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import path from "node:path";

import { root } from "../../scripts/command.js";
import { ensurePython } from "../../scripts/setup/python.js";
import { scratchFolder } from "../scratch.js";

/** Allows for a first download of the starter model on a slow line. */
export const WITH_DOWNLOAD = 900_000;

/** Runs the command line. In a session of its own, like the app, since Linux shares the cores out by session. */
export const cli = (HEADROOM_HOME, ...words) =>
  execFileSync("setsid", ["--wait", process.env.HEADROOM_CLI, ...words], {
    env: { ...process.env, HEADROOM_HOME },
    stdio: "pipe",
    encoding: "utf8",
  });

/** A new data folder that shares the tests' models, so that the starter is downloaded only once. */
export async function homeWithStarter(t) {
  const [home, models] = [await scratchFolder(t), path.join(process.env.HEADROOM_HOME, "models")];
  await mkdir(models, { recursive: true });
  await symlink(models, path.join(home, "models"));
  return home;
}

/** Writes a llama of two layers with random weights, and gives its bytes. */
export async function writeTinyModel(file, seed = 1) {
  await mkdir(path.dirname(file), { recursive: true });
  const script = path.join(root, "tests/conformance/standin_model.py");
  execFileSync(ensurePython(), [script, "llama,2,256,4,2,64,512,512", file, "--seed", String(seed)]);
  return readFile(file);
}

/** A server on loopback that notes its requests, and has nothing unless `answer` says so. */
export async function serve(t, answer = () => false) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    if (!answer(request, response)) response.writeHead(404, { connection: "close" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** Has `file` as owner/tiny:F16. A download from its start stalls halfway, so only a resumed one ends. */
export function stallingHub(t, file) {
  const oid = createHash("sha256").update(file).digest("hex");
  return serve(t, ({ url, headers }, response) => {
    const send = (json) => response.end(JSON.stringify(json));
    if (url.startsWith("/api/models?")) return send([{ id: "owner/tiny", downloads: 7 }]);
    if (!url.includes("owner/tiny")) return false;
    if (url.includes("/revision/")) return send({ sha: "a".repeat(40) });
    if (url.includes("/tree/"))
      return send([{ type: "file", path: "t-F16.gguf", size: file.length, oid, lfs: { oid } }]);
    if (!headers.range) return response.write(file.subarray(0, file.length / 2)) || true;
    const [first, last] = headers.range.match(/\d+/g).map(Number);
    const part = file.subarray(first, last + 1);
    return response
      .writeHead(206, { "content-range": `bytes ${first}-${first + part.length - 1}/${file.length}` })
      .end(part);
  });
}

export const MARKUP = '<img src="x">';

/** Runs of 7 models on a CPU and a GPU. Every tenth failed, and the last is the fastest. */
export async function writeRuns(file, count) {
  const { runs, ...head } = JSON.parse(await readFile(path.join(root, "tests/cli/results/v1.json")));
  const [sample] = runs;
  const run = (_, index) => ({
    ...sample,
    ...(index % 10 === 0 ? { failure: "out_of_memory" } : { status: "done", failure: null, reason: null, valid: true }),
    id: `run ${index}`,
    model: { ...sample.model, name: `${MARKUP} ${index % 7}`, weight_bytes: 2 ** (27 + (index % 7)) },
    settings: { ...sample.settings, sequences: 1 },
    device: { ...sample.device, gpu: index % 2 ? "A GPU" : null },
    tests: [0, 2048].flatMap((depth) => [
      { ...sample.tests[0], prompt: 512, generated: 0, depth, tokens_per_second: 900 + index, deviation: 9 },
      { ...sample.tests[0], prompt: 0, generated: 128, depth, tokens_per_second: 100 + index, deviation: 1 },
    ]),
  });
  await writeFile(file, JSON.stringify({ ...head, runs: Array.from({ length: count }, run) }));
}

const REPLY = `It depends on **three** things, which the sections below take in turn and then weigh against each other.

1. The size of the weights, which are all read for every token.
2. The memory's bandwidth, which sets how quickly they can be read.
3. The \`context\`, whose cache grows with the conversation.

${"A smaller type reads less, and so decodes faster, at some cost in accuracy. ".repeat(6)}`;

/** Saves conversations named "Question 0" and on, the first the newest, each with as many turns as `lengths` gives. */
export async function writeConversations(home, model, lengths) {
  const sampling = { temperature: 0, top_k: 40, top_p: 1, min_p: 0, repetition_penalty: 1, seed: 1 };
  const settings = { system: "", sampling, limit: 8, context: null };
  const figures = { prompt_tokens: 9, generated_tokens: 160, first_token_seconds: 0.1, tokens_per_second: 99 };
  await mkdir(path.join(home, "conversations"));
  for (const [index, length] of lengths.entries()) {
    const id = Date.UTC(2026, 0) - index * 3_600_000;
    const turns = Array(length).fill({ ...figures, prompt: `Question ${index}`, text: REPLY, finish: "stop" });
    const conversation = { id, model, settings, turns, forgotten: length - 1 };
    await writeFile(path.join(home, "conversations", `${id}.json`), JSON.stringify({ version: 1, conversation }));
  }
}
