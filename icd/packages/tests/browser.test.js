// A user's tests in Chromium. Run them with `node --test` where the package, Playwright and Puppeteer are installed.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const puppeteer = require("puppeteer-core");
const { launchOptions } = require("swiftlet");

const CHROMIUM = process.env.CHROMIUM ?? "/usr/lib/chromium/chromium";
const PAGE = pathToFileURL(path.join(__dirname, "page.html")).href;
const args = [
  "--disable-background-networking",
  "--disable-gpu-watchdog",
  "--enable-webgpu-developer-features",
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--no-proxy-server",
];

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "swiftlet-"));
process.env.XDG_CACHE_HOME = path.join(scratch, "cache");
after(() => fs.rmSync(scratch, { recursive: true }));

/** @param {any} drawn What the page's `draw` returns. */
function assertDrawnOnSwiftlet(drawn) {
  assert.match(drawn.webgl.device, /Swiftlet/);
  assert.deepEqual(drawn.webgl.pixel, [51, 102, 153, 255]);
  assert.match(drawn.webgpu.device, /Swiftlet/);
  assert.deepEqual(drawn.webgpu.pixel, [204, 153, 102, 255]);
}

test("Playwright draws WebGL and WebGPU", async (context) => {
  const browser = await chromium.launch({ ...launchOptions(CHROMIUM, { args }), timeout: 0 });
  context.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(PAGE, { timeout: 0 });
  assertDrawnOnSwiftlet(await page.evaluate("draw()"));
});

test("Puppeteer draws WebGL and WebGPU", async (context) => {
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  const browser = await puppeteer.launch({ ...launchOptions(CHROMIUM, { args: [...args, ...asRoot] }), timeout: 0 });
  context.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(PAGE, { timeout: 0 });
  assertDrawnOnSwiftlet(await page.evaluate("draw()"));
});

test("the mirror leaves the browser alone, and follows its upgrades", () => {
  const home = fs.mkdtempSync(path.join(scratch, "browser-"));
  const files = ["chrome", "libvk_swiftshader.so", "resources.pak"];
  files.forEach((name) => fs.writeFileSync(path.join(home, name), name));
  const original = path.join(home, "chrome");
  const old = launchOptions(original).executablePath;
  assert.deepEqual(fs.readdirSync(path.dirname(old)).sort(), [".original", "chrome", "resources.pak"]);
  assert.equal(launchOptions(original).executablePath, old);

  fs.writeFileSync(original, "a newer chrome");
  assert.equal(fs.readFileSync(launchOptions(original).executablePath, "utf8"), "a newer chrome");
  assert.equal(fs.existsSync(old), false);
  assert.deepEqual(fs.readdirSync(home).sort(), files);

  fs.writeFileSync(original, "#!/bin/sh");
  assert.throws(() => launchOptions(original), /chrome is a script/);
});

test("the user's features and variables are kept", () => {
  const options = launchOptions(CHROMIUM, { args: ["--enable-features=A,B", "--mute-audio"], env: { TZ: "UTC" } });
  const features = options.args.filter((flag) => flag.startsWith("--enable-features="));
  assert.deepEqual(features, ["--enable-features=Vulkan,A,B"]);
  assert.equal(options.args.at(-1), "--mute-audio");
  assert.deepEqual(Object.keys(options.env), ["TZ", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"]);
});
