// npm test [-- STEP...]: every check, the quickest first, or only the named ones.

import { buildForTests, buildUi, setUpTests } from "./build.js";
import { announce, chosen, nodeTest, run } from "./command.js";
import * as needs from "./setup/needs.js";
import { packaged } from "./setup/npm.js";
import { ensurePython } from "./setup/python.js";
import { ensureRustLinters } from "./setup/rust.js";
import { driveWindow, windowNeeds } from "./window.js";

/** @type {Record<string, (env: NodeJS.ProcessEnv) => void>} */
const steps = {
  lint() {
    const python = ensurePython();
    run(["cargo", "fmt", "--all", "--check"]);
    run([python, "-m", "ruff", "check"]);
    run([python, "-m", "ruff", "format", "--check"]);
    run(packaged(["prettier", "--check", "--log-level", "warn", "*.js", "scripts", "tests/**/*.js", "ui"]));
    run(packaged(["eslint", "--max-warnings", "0"]));
  },
  types() {
    run(packaged(["svelte-check", "--tsconfig", "ui/tsconfig.json", "--fail-on-warnings"]));
    run(packaged(["tsc", "--project", "scripts"]));
    run([ensurePython(), "-m", "mypy"]);
  },
  ui() {
    run(packaged(["vitest", "run"]));
  },
  setup() {
    run([...nodeTest, "tests/setup/setup.test.js", "tests/setup/android.test.js"]);
  },
  clippy() {
    run(["cargo", "clippy", "--locked", "--workspace", "--all-targets", "--all-features", "--", "--deny", "warnings"]);
  },
  rust(env) {
    run(["cargo", "test", "--locked", "--workspace"], { env });
  },
  window(env) {
    if (process.platform !== "linux") {
      console.error("Not run: the window test drives WebKitGTK, so it needs Linux.");
      return;
    }
    const files = ["study", "library", "screens", "faults"].map((name) => `tests/window/${name}.test.js`);
    driveWindow(files, buildForTests(), env);
  },
};

const wanted = chosen(steps, "step");
const env = setUpTests([needs.python, ...windowNeeds]);
ensureRustLinters();
buildUi();

for (const [name, step] of wanted) {
  announce(name);
  const start = performance.now();
  step(env);
  console.error(`${name} took ${((performance.now() - start) / 1000).toFixed(0)} s`);
}
