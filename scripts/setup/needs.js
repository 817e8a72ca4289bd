// What the commands need from the operating system, and how to tell that it is there.

import fs from "node:fs";

import { output, succeeds } from "../command.js";

/**
 * @typedef {object} Need
 * @property {string} name
 * @property {NodeJS.Platform} platform Elsewhere the need does not arise.
 * @property {() => boolean} isMet
 * @property {string[]} [debian] The Debian and Ubuntu packages that meet it.
 * @property {string} [advice] What to do where there is no package to install.
 * @property {boolean} [optional] The command can go on without it.
 */

/** @param {string} program */
const onPath = (program) => succeeds(["sh", "-c", 'command -v "$1"', "sh", program]);

export const systemPython = process.platform === "win32" ? "python" : "python3";

/** @returns {string | undefined} The manifest of the distribution's software Vulkan driver. */
export function systemLavapipe() {
  const machine = output(["uname", "-m"])?.trim() ?? "";
  return [`lvp_icd.${machine}.json`, "lvp_icd.json"]
    .map((name) => `/usr/share/vulkan/icd.d/${name}`)
    .find((manifest) => fs.existsSync(manifest));
}

/** @type {Need[]} Windows is absent, since rustup sets up its build tools. */
export const compiler = [
  { name: "a C compiler", platform: "linux", debian: ["build-essential"], isMet: () => onPath("cc") },
  {
    name: "Apple's command line tools",
    platform: "darwin",
    advice: "xcode-select --install",
    isMet: () => succeeds(["xcode-select", "--print-path"]),
  },
];

/** @type {Need} */
export const vulkanLoader = {
  name: "the Vulkan loader (without it no GPU is found)",
  platform: "linux",
  debian: ["libvulkan1"],
  isMet: () => output(["/sbin/ldconfig", "-p"])?.includes("libvulkan.so.1") ?? false,
};

/** @type {Need} Measuring works without the loader, on the CPU. */
export const gpuAccess = { ...vulkanLoader, optional: true };

/** @type {Need} macOS and Windows come with their webview. */
export const webview = {
  name: "WebKitGTK 4.1 and D-Bus with their development files",
  platform: "linux",
  debian: ["pkg-config", "libwebkit2gtk-4.1-dev", "libdbus-1-dev", "fonts-dejavu-core"],
  isMet: () => succeeds(["pkg-config", "--exists", "webkit2gtk-4.1", "dbus-1"]),
};

/** @type {Need} */
export const lavapipe = {
  name: "Mesa's software Vulkan driver",
  platform: "linux",
  debian: ["mesa-vulkan-drivers"],
  isMet: () => systemLavapipe() !== undefined,
};

/** @type {Need[]} */
export const windowDriver = [
  { name: "WebKitWebDriver", platform: "linux", debian: ["webkit2gtk-driver"], isMet: () => onPath("WebKitWebDriver") },
  { name: "Xvfb", platform: "linux", debian: ["xvfb", "xauth"], isMet: () => onPath("xvfb-run") && onPath("xauth") },
  { name: "xdotool", platform: "linux", debian: ["xdotool"], isMet: () => onPath("xdotool") },
];

/** @type {Need} */
export const python = {
  name: "Python 3.11 or later with venv",
  platform: process.platform,
  debian: ["python3", "python3-venv"],
  isMet: () => succeeds([systemPython, "-c", "import ensurepip, sys; assert sys.version_info >= (3, 11)"]),
};

/** @type {Need} */
export const mingw = {
  name: "MinGW-w64",
  platform: "linux",
  debian: ["gcc-mingw-w64-x86-64-win32"],
  isMet: () => onPath("x86_64-w64-mingw32-gcc"),
};

/** @type {Need} */
export const wine = { name: "Wine", platform: "linux", debian: ["wine", "wine64"], isMet: () => onPath("wine") };

/** @type {Need[]} */
export const emulatedArm = [
  {
    name: "GCC for aarch64",
    platform: "linux",
    debian: ["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
    isMet: () => onPath("aarch64-linux-gnu-gcc") && fs.existsSync("/usr/aarch64-linux-gnu/lib/libc.so"),
  },
  { name: "qemu-user", platform: "linux", debian: ["qemu-user"], isMet: () => onPath("qemu-aarch64") },
];
