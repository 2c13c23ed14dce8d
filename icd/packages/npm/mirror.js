// For WebGPU, Chromium prefers the SwiftShader beside its executable to any other CPU driver.
// So it is started from a mirror: a folder in the user's cache with links to all of its files but those.
"use strict";

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

/** In each mirror, a link to the executable that it was made from. */
const ORIGINAL = ".original";

/**
 * Returns the path of the executable in the browser's mirror, which is made if need be.
 * @param {string} executablePath
 * @returns {string}
 */
function withoutSwiftShader(executablePath) {
  const original = fs.realpathSync(executablePath);
  if (isScript(original)) {
    const remedy = "name the browser itself, such as /usr/lib/chromium/chromium";
    throw new Error(`swiftlet: ${executablePath} is a script; ${remedy}`);
  }
  const cache = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");
  const mirrors = path.resolve(cache, "swiftlet", "browsers-1");
  const mirror = path.join(mirrors, fingerprint(original));
  if (!fs.existsSync(mirror)) {
    fs.mkdirSync(mirrors, { recursive: true });
    removeOutdated(mirrors);
    make(mirror, original);
  }
  return path.join(mirror, path.basename(original));
}

/**
 * @param {string} file
 * @returns {boolean}
 */
function isScript(file) {
  const start = Buffer.alloc(2);
  const descriptor = fs.openSync(file, "r");
  try {
    fs.readSync(descriptor, start);
  } finally {
    fs.closeSync(descriptor);
  }
  return start.toString() === "#!";
}

/**
 * A name that changes when the browser is upgraded.
 * @param {string} executable
 * @returns {string}
 */
function fingerprint(executable) {
  const { size, mtimeMs } = fs.statSync(executable);
  return createHash("sha256").update(`${executable} ${size} ${mtimeMs}`).digest("hex").slice(0, 16);
}

/**
 * Deletes the mirrors of browsers that have been upgraded or removed.
 * @param {string} mirrors
 * @returns {void}
 */
function removeOutdated(mirrors) {
  // A name with a dot is a mirror that another process is making.
  for (const name of fs.readdirSync(mirrors).filter((name) => !name.includes("."))) {
    const link = path.join(mirrors, name, ORIGINAL);
    if (!fs.existsSync(link) || fingerprint(fs.realpathSync(link)) !== name) {
      fs.rmSync(path.join(mirrors, name), { recursive: true, force: true });
    }
  }
}

/**
 * Makes the mirror appear whole, since a test runner's workers all ask for it at once.
 * @param {string} mirror
 * @param {string} original
 * @returns {void}
 */
function make(mirror, original) {
  const partial = fs.mkdtempSync(`${mirror}.`);
  try {
    fill(partial, original);
    fs.renameSync(partial, mirror);
  } catch (error) {
    fs.rmSync(partial, { recursive: true, force: true });
    if (!fs.existsSync(mirror)) {
      throw error;
    }
  }
}

/**
 * @param {string} folder
 * @param {string} original
 * @returns {void}
 */
function fill(folder, original) {
  const { dir: home, base: executable } = path.parse(original);
  for (const name of fs.readdirSync(home)) {
    if (name !== executable && !name.includes("swiftshader")) {
      fs.symlinkSync(path.join(home, name), path.join(folder, name));
    }
  }
  fs.symlinkSync(original, path.join(folder, ORIGINAL));
  // Chromium would follow a link back to its own folder.
  fs.copyFileSync(original, path.join(folder, executable), fs.constants.COPYFILE_FICLONE);
}

module.exports = { withoutSwiftShader };
