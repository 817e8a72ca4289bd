// The builds that the commands share.

import path from "node:path";

import { fail, output, run, tools } from "./command.js";
import * as needs from "./setup/needs.js";
import { ensureNpmPackages, packaged } from "./setup/npm.js";
import { ensureRust } from "./setup/rust.js";
import { ensureSystem } from "./setup/system.js";
import { ensureSoftwareVulkan, softwareVulkanNeeds } from "./setup/vulkan.js";

/** @import { Need } from "./setup/needs.js" */

/** The tests share this data folder, so the starter model is downloaded once. It is never the user's own. */
export const testHome = path.join(tools, "home");

export function targetFolder() {
  const metadata = output(["cargo", "metadata", "--no-deps", "--format-version", "1"]);
  if (!metadata) fail("Cargo could not read the workspace. Run `cargo metadata` to see why.");
  /** @type {{ target_directory: string }} */
  const { target_directory } = JSON.parse(metadata);
  return target_directory;
}

/**
 * @param {"debug" | "release"} profile
 * @param {string} name
 */
export function binary(profile, name) {
  return path.join(targetFolder(), profile, process.platform === "win32" ? `${name}.exe` : name);
}

/** @param {Need[]} more */
export function setUpApp(more) {
  ensureRust();
  ensureSystem([...needs.compiler, needs.webview, ...more]);
  ensureNpmPackages();
}

/**
 * Sets up the app and a GPU to test it on.
 * @param {Need[]} more
 * @returns {NodeJS.ProcessEnv} The tests' variables.
 */
export function setUpTests(more) {
  setUpApp([...softwareVulkanNeeds(), ...more]);
  return { ...ensureSoftwareVulkan(), HEADROOM_HOME: testHome };
}

/** The shell embeds ui/dist, so this comes before anything that compiles the shell. */
export function buildUi() {
  run(packaged(["vite", "build", "--logLevel", "warn"]));
}

/** Builds what `cargo test --workspace` builds, so that all tests share one compilation. */
export function buildForTests() {
  run(["cargo", "build", "--locked", "--workspace", "--all-targets"]);
  return { app: binary("debug", "headroom-app"), cli: binary("debug", "headroom") };
}

/** @param {string[]} others Packages to build in the same compilation. */
export function buildReleaseApp(...others) {
  const packages = ["headroom-app", ...others].flatMap((name) => ["--package", name]);
  run(["cargo", "build", "--locked", "--release", ...packages, "--features", "tauri/custom-protocol"]);
  return binary("release", "headroom-app");
}

/**
 * Sets up and builds the command line, which needs neither a webview nor npm packages.
 * @param {Need[]} more
 */
export function buildReleaseCli(more = []) {
  ensureRust();
  ensureSystem([...needs.compiler, needs.gpuAccess, ...more]);
  run(["cargo", "build", "--locked", "--release", "--package", "headroom-cli"]);
  return binary("release", "headroom");
}
