// Names and values that Android matches only at run time, so that no build would notice one of them change.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { root } from "../../scripts/command.js";

const read = (file) => fs.readFileSync(path.join(root, file), "utf8");
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
const { identifier, bundle } = JSON.parse(read("tauri.conf.json"));
const main = "gen/android/app/src/main";

test("the Android project has the identifier and the oldest version of tauri.conf.json", () => {
  const settings = found(read("gen/android/app/build.gradle.kts"), /(?:namespace|applicationId|minSdk) = "?([\w.]+)/g);
  assert.deepEqual(settings, [identifier, identifier, String(bundle.android.minSdkVersion)]);
});

test("Rust exports each native function of the activity", () => {
  const activity = read(`${main}/java/${identifier.replaceAll(".", "/")}/MainActivity.kt`);
  const symbol = (name) => `Java_${identifier.replaceAll(".", "_")}_MainActivity_${name}`;
  const exported = found(read("src-tauri/src/lifecycle/android.rs"), /fn (Java_\w+)/g);
  assert.deepEqual(exported, found(activity, /external fun (\w+)/g).map(symbol));
});

test("a backup holds the results and nothing else", () => {
  const [database] = found(read("src-tauri/crates/core/src/results/database.rs"), /"(\w+\.sqlite)"/g);
  for (const rules of found(read(`${main}/AndroidManifest.xml`), /"@xml\/(\w+)"/g)) {
    const included = found(read(`${main}/res/xml/${rules}.xml`), /<include [^>]*path="([^"]+)"/g);
    assert.deepEqual([...new Set(included)], [database, `${database}-wal`]);
  }
});

test("the colour behind the system bars is the page's, in both themes", () => {
  const behind = (theme) => found(read(`${main}/res/${theme}/colors.xml`), /name="page">(#\w+)/g);
  const [light, dark] = found(read("ui/src/styles/tokens.css"), /--page: (#\w+)/g);
  assert.deepEqual([behind("values"), behind("values-night")], [[light], [dark]]);
});
