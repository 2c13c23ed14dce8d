// Launch options for Playwright and Puppeteer. `types.d.ts` describes them.
"use strict";

const path = require("node:path");
const { withoutSwiftShader } = require("./mirror.js");

const manifest = path.join(__dirname, "driver", "vk_swiftshader_icd.json");

const WEBGL = ["--enable-gpu", "--use-gl=angle", "--use-angle=vulkan", "--ignore-gpu-blocklist"];
const WEBGPU = ["--use-vulkan=native", "--enable-unsafe-webgpu"];

/** Flags whose value is a list. Chromium heeds only the last flag of a name, so the user's items join ours. */
const LISTS = {
  "--enable-features=": "Vulkan",
  // With this feature an antialiased WebGL canvas stays blank, once the compositor is on Vulkan as WebGPU needs.
  "--disable-angle-features=": "supportsMultisampledRenderToSingleSampled",
};

/** @type {typeof import("./types.d.ts").launchOptions} */
function launchOptions(executablePath, { args = [], env = process.env } = {}) {
  if (process.platform !== "linux") {
    throw new Error("swiftlet: launchOptions works only on Linux");
  }
  if (typeof executablePath !== "string") {
    throw new TypeError("swiftlet: launchOptions needs the path of the browser's executable");
  }
  const lists = Object.entries(LISTS).map(([start, ours]) => {
    const theirs = args.filter((flag) => flag.startsWith(start)).map((flag) => flag.slice(start.length));
    return start + [ours, ...theirs].join(",");
  });
  const others = args.filter((flag) => !Object.keys(LISTS).some((start) => flag.startsWith(start)));
  return {
    executablePath: withoutSwiftShader(executablePath),
    args: [...WEBGL, ...WEBGPU, ...lists, ...others],
    env: { ...env, VK_DRIVER_FILES: manifest, VK_ICD_FILENAMES: manifest },
  };
}

module.exports = { launchOptions, manifest };
