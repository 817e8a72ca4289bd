// npm run check:targets [-- PLATFORM...]: Clippy on the whole app for the platforms that Linux can't build for.

import fs from "node:fs";
import path from "node:path";

import { buildUi, setUpApp } from "./build.js";
import { announce, chosen, requireLinux, run, tools } from "./command.js";
import { mingw } from "./setup/needs.js";
import { ensureRustLinters, ensureRustTarget } from "./setup/rust.js";

const targets = {
  android: "aarch64-linux-android",
  ios: "aarch64-apple-ios",
  macos: "aarch64-apple-darwin",
  windows: "x86_64-pc-windows-gnu",
};

const platforms = chosen(targets, "platform");
requireLinux();
// Tauri's build script compiles the Windows icon and manifest with MinGW's windres.
setUpApp([mingw]);
ensureRustLinters();
buildUi();

// Nothing is linked, so C code is "compiled" by `true`, against an empty SDK.
const sdk = path.join(tools, "empty-sdk");
fs.mkdirSync(sdk, { recursive: true });

for (const [platform, target] of platforms) {
  announce(platform);
  ensureRustTarget(target);
  const suffix = target.replaceAll("-", "_");
  const env = { [`CC_${suffix}`]: "true", [`AR_${suffix}`]: "true", SDKROOT: sdk };
  run(["cargo", "clippy", "--locked", "--workspace", "--target", target, "--", "--deny", "warnings"], { env });
}
