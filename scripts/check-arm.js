// npm run check:arm: the CPU kernels' tests, compiled for aarch64 and run under qemu-user.

import { flags, requireLinux, run } from "./command.js";
import { compiler, emulatedArm } from "./setup/needs.js";
import { ensureRust, ensureRustTarget } from "./setup/rust.js";
import { ensureSystem } from "./setup/system.js";

const target = "aarch64-unknown-linux-gnu";

requireLinux();
ensureRust();
ensureSystem([...compiler, ...emulatedArm]);
ensureRustTarget(target);

// The first has every extension that QEMU knows, and the second has plain NEON, like older phones.
for (const processor of ["max", "cortex-a53"]) {
  run(["cargo", "test", "--locked", "--package", "headroom-simd", "--lib", "--target", target, "--", ...flags], {
    env: {
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER: "aarch64-linux-gnu-gcc",
      CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER: `qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu ${processor}`,
    },
  });
}
