// Runs the programs that the scripts drive, and turns a failure into one line.

import { spawnSync } from "node:child_process";
import path from "node:path";

export const root = path.dirname(import.meta.dirname);

/** Where everything that the scripts install goes. Git ignores it, and deleting it is safe. */
export const tools = path.join(root, ".tools");

export const nodeTest = [process.execPath, "--test", "--test-reporter=spec"];

/**
 * @param {string} message
 * @param {number} status
 * @returns {never}
 */
export function fail(message, status = 1) {
  console.error(`\n${message}`);
  process.exit(status);
}

/** @param {string} title */
export function announce(title) {
  console.error(`\n== ${title}`);
}

/**
 * Runs a program with no shell, and ends the script with the program's status if it fails.
 * @param {string[]} command
 * @param {{ env?: NodeJS.ProcessEnv, cwd?: string, stdout?: "inherit" | "stderr" }} options
 */
export function run([program = "", ...args], { env, cwd = root, stdout = "inherit" } = {}) {
  const { error, status, signal } = spawnSync(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["inherit", stdout === "stderr" ? process.stderr : "inherit", "inherit"],
  });
  if (error) fail(`Could not start ${program}: ${error.message}`);
  if (signal) fail(`${path.basename(program)} was stopped by ${signal}.`);
  // The program has already said what went wrong.
  if (status !== 0) process.exit(status);
}

/**
 * What a program prints, or undefined if it is missing or fails.
 * @param {string[]} command
 * @returns {string | undefined}
 */
export function output([program = "", ...args]) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, encoding: "utf8" });
  return status === 0 ? stdout : undefined;
}

/** @param {string[]} command */
export function succeeds(command) {
  return output(command) !== undefined;
}

/** The flags after `npm run NAME --`. */
export const flags = process.argv.slice(2);

/** npm moves to the package's root; the paths in flags are relative to where the user typed them. */
export const userFolder = process.env.INIT_CWD ?? process.cwd();

/**
 * The entries that the flags name, in their own order, or all of them.
 * @template T
 * @param {Record<string, T>} all
 * @param {string} kind What an entry is called.
 */
export function chosen(all, kind) {
  const unknown = flags.find((name) => !Object.hasOwn(all, name));
  if (unknown) fail(`There is no ${kind} "${unknown}". The ${kind}s are: ${Object.keys(all).join(", ")}.`, 2);
  return Object.entries(all).filter(([name]) => flags.length === 0 || flags.includes(name));
}

export function requireLinux() {
  if (process.platform !== "linux" || process.arch !== "x64") fail("This command needs Linux on x86-64.");
}
