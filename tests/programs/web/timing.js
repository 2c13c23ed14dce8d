/**
 * The median milliseconds of `step`, which runs for two seconds and at least five times.
 * @param {(index: number) => Promise<void>} step
 * @returns {Promise<number>}
 */
export async function medianTime(step) {
  const times = [];
  const end = performance.now() + 2000;
  while (times.length < 5 || performance.now() < end) {
    const start = performance.now();
    await step(times.length);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}
