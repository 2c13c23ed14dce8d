/** The launch options that Playwright and Puppeteer have in common, as far as Swiftlet sets them. */
export interface LaunchOptions {
  executablePath: string;
  args: string[];
  env: Record<string, string>;
}

/** The path of the driver's manifest, for the Vulkan loader. */
export const manifest: string;

/**
 * Options for Playwright's or Puppeteer's `launch`, with which Chromium runs WebGL and WebGPU on Swiftlet. Linux only.
 *
 * @param executablePath The browser's executable, such as `chromium.executablePath()`. Its folder is not changed.
 * @param own More flags, and the environment to use in place of `process.env`.
 */
export function launchOptions(
  executablePath: string,
  own?: { args?: readonly string[]; env?: Record<string, string | undefined> },
): LaunchOptions;
