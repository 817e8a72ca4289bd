// npm run check:wine: the Windows command line, run under Wine on the starter model.

import path from "node:path";

import { targetFolder } from "./build.js";
import { requireLinux, run, tools } from "./command.js";
import { compiler, mingw, wine } from "./setup/needs.js";
import { ensureRust, ensureRustTarget } from "./setup/rust.js";
import { ensureSystem } from "./setup/system.js";

const target = "x86_64-pc-windows-gnu";

requireLinux();
ensureRust();
ensureSystem([...compiler, mingw, wine]);
ensureRustTarget(target);

run(["cargo", "build", "--locked", "--package", "headroom-cli", "--target", target]);
const built = path.join(targetFolder(), target, "debug");
run(["x86_64-w64-mingw32-gcc", "-shared", "-o", path.join(built, "bcryptprimitives.dll"), "tests/wine/process_prng.c"]);

run([process.execPath, "--test", "--test-reporter=spec", "tests/wine/cli.test.js"], {
  env: {
    HEADROOM_EXE: path.join(built, "headroom.exe"),
    // The data folder is the default one inside this Windows, so the model is downloaded once.
    HEADROOM_HOME: "",
    WINEPREFIX: path.join(tools, "wine"),
    WINEDEBUG: "-all",
    // Wine would offer to download its .NET and its browser.
    WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=",
  },
});
