import fs from "node:fs";

import { fail, output, run, succeeds } from "../command.js";

/** Cargo itself refuses a toolchain older than the workspace's `rust-version`. */
export function ensureRust() {
  if (!succeeds(["cargo", "--version"])) {
    fail(
      "Headroom needs Rust, and `cargo` was not found. Install it with rustup (rustup.rs), open a new terminal and try again.",
    );
  }
}

export function ensureRustLinters() {
  if (succeeds(["cargo", "fmt", "--version"]) && succeeds(["cargo", "clippy", "--version"])) return;
  if (!succeeds(["rustup", "--version"])) {
    fail("The tests need rustfmt and clippy. Install them from where your Rust came from.");
  }
  run(["rustup", "component", "add", "rustfmt", "clippy"]);
}

/** @param {string} target A triple whose standard library is needed. */
export function ensureRustTarget(target) {
  const library = output(["rustc", "--print", "target-libdir", "--target", target])?.trim();
  if (library && fs.existsSync(library)) return;
  if (!succeeds(["rustup", "--version"])) {
    fail(`This needs Rust's standard library for ${target}. Install it from where your Rust came from.`);
  }
  run(["rustup", "target", "add", target]);
}
