// npm run bundle [-- [android | ios] FLAGS]: the installer for this desktop, or the app for a phone. The flags are Tauri's.

import { binary, setUpApp } from "./build.js";
import { fail, flags, run } from "./command.js";
import { ensureNpmPackages, packaged } from "./setup/npm.js";
import { ensureRust, ensureRustTarget } from "./setup/rust.js";

/** @param {string[]} args */
const tauri = (args) => run(packaged(["tauri", ...args]));

/** @param {string} target */
function setUpPhone(target) {
  ensureRust();
  ensureRustTarget(target);
  ensureNpmPackages();
}

const [platform, ...rest] = flags;
if (platform === "android") {
  setUpPhone("aarch64-linux-android");
  // A 32-bit process has no room to map a model.
  tauri(["android", "build", "--target", "aarch64", "--apk", ...rest]);
} else if (platform === "ios") {
  if (process.platform !== "darwin") fail("The iOS app is built with Xcode, so it needs a Mac.");
  setUpPhone("aarch64-apple-ios");
  tauri(["ios", "init", "--ci", "--skip-targets-install"]);
  tauri(["ios", "build", ...rest]);
} else {
  setUpApp([]);
  const bundle = { linux: { deb: { files: { "/usr/bin/headroom": binary("release", "headroom") } } } };
  // With the whole workspace, one compilation makes the command line too.
  tauri(["build", "--config", JSON.stringify({ bundle }), ...flags, "--", "--locked", "--workspace"]);
}
