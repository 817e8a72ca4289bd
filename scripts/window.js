// Runs tests that drive the real app, on a display of their own.

import { nodeTest, run } from "./command.js";
import * as needs from "./setup/needs.js";

export const windowNeeds = [needs.lavapipe, ...needs.windowDriver];

/**
 * @param {string[]} args The test files, after any flags.
 * @param {{ app: string, cli: string }} builds
 * @param {NodeJS.ProcessEnv} env
 */
export function driveWindow(args, { app, cli }, env) {
  const display = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1200x24"];
  // One at a time, since they share the display's keyboard.
  run([...display, ...nodeTest, "--test-concurrency=1", ...args], {
    // conda-forge's driver can't load beside the older X11 libraries that WebKit brings in.
    env: { ...env, VK_DRIVER_FILES: needs.systemLavapipe(), HEADROOM_APP: app, HEADROOM_CLI: cli },
  });
}
