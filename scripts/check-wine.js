// npm run check:wine: the Windows command line, run under Wine on the starter model.

import path from "node:path";

import { buildReleaseCli, targetFolder, testHome } from "./build.js";
import { nodeTest, requireLinux, run, tools } from "./command.js";
import { mingw, wine } from "./setup/needs.js";
import { ensureRustTarget } from "./setup/rust.js";

const target = "x86_64-pc-windows-gnu";

requireLinux();
const native = buildReleaseCli([mingw, wine]);
ensureRustTarget(target);

run(["cargo", "build", "--locked", "--package", "headroom-cli", "--target", target]);
const built = path.join(targetFolder(), target, "debug");
run(["x86_64-w64-mingw32-gcc", "-shared", "-o", path.join(built, "bcryptprimitives.dll"), "tests/wine/process_prng.c"]);

run([...nodeTest, "tests/wine/cli.test.js"], {
  env: {
    HEADROOM_EXE: path.join(built, "headroom.exe"),
    HEADROOM_CLI: native,
    HEADROOM_HOME: testHome,
    WINEPREFIX: path.join(tools, "wine"),
    // Wine reads file names by the locale.
    LC_ALL: "C.UTF-8",
    WINEDEBUG: "-all",
    // Wine would offer to download its .NET and its browser.
    WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=",
  },
});
