// npm run time:window [-- FLAGS]: times every screen of the release app. The flags are those of `node --test`.

import { binary, buildReleaseApp, buildUi, setUpTests } from "./build.js";
import { flags, requireLinux } from "./command.js";
import { driveWindow, windowNeeds } from "./window.js";

requireLinux();
const env = setUpTests(windowNeeds);
buildUi();
const app = buildReleaseApp("headroom-cli");
driveWindow([...flags, "tests/benchmarks/window.js"], { app, cli: binary("release", "headroom") }, env);
