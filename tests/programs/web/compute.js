// Three kinds of WebGPU compute that pages use: a network's layer, a cellular automaton and a flock.
import { medianTime } from "./timing.js";

/**
 * @typedef {object} Kernel
 * @property {string} code A shader that reads `input` and writes as many numbers to `output`.
 * @property {Float32Array<ArrayBuffer>} input
 * @property {[number, number]} groups
 * @property {(index: number) => number} expected One number of the output.
 */

/**
 * @param {number} length
 * @returns {Float32Array<ArrayBuffer>} Seeded numbers from 0 to 1.
 */
function noise(length) {
  let state = 1;
  return Float32Array.from({ length }, () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  });
}

/** @param {string} type */
const buffers = (type) => `
  @group(0) @binding(0) var<storage> input: array<${type}>;
  @group(0) @binding(1) var<storage, read_write> output: array<${type}>;`;

/** @returns {Kernel} A matrix squared through workgroup memory, 4 by 4 results to an invocation, then rectified. */
function layer() {
  const size = 512;
  const input = noise(size * size).map((value) => value - 0.5);
  const code = `${buffers("vec4f")}
    const COLUMNS = ${size / 4}u;
    var<workgroup> left: array<array<vec4f, 8>, 32>;
    var<workgroup> right: array<array<vec4f, 8>, 32>;
    @compute @workgroup_size(8, 8)
    fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
      var sums: array<vec4f, 4>;
      for (var tile = 0u; tile < COLUMNS / 8; tile++) {
        for (var row = 0u; row < 4; row++) {
          left[local.y * 4 + row][local.x] = input[(id.y * 4 + row) * COLUMNS + tile * 8 + local.x];
          right[local.y * 4 + row][local.x] = input[(tile * 32 + local.y * 4 + row) * COLUMNS + id.x];
        }
        workgroupBarrier();
        for (var k = 0u; k < 8; k++) {
          let block = mat4x4f(
            right[k * 4][local.x], right[k * 4 + 1][local.x], right[k * 4 + 2][local.x], right[k * 4 + 3][local.x]);
          for (var row = 0u; row < 4; row++) { sums[row] += block * left[local.y * 4 + row][k]; }
        }
        workgroupBarrier();
      }
      for (var row = 0u; row < 4; row++) { output[(id.y * 4 + row) * COLUMNS + id.x] = max(sums[row], vec4f()); }
    }`;
  /** @param {number} index */
  const expected = (index) => {
    const column = index % size;
    let sum = 0;
    for (let k = 0; k < size; k++) sum += input[index - column + k] * input[k * size + column];
    return Math.max(sum, 0);
  };
  return { code, input, groups: [size / 32, size / 32], expected };
}

/** @returns {Kernel} One generation of Conway's Life on a torus. */
function life() {
  const size = 1024;
  const input = noise(size * size).map(Math.round);
  const code = `${buffers("f32")}
    fn place(cell: vec2u) -> u32 { return (cell.y % ${size}) * ${size} + cell.x % ${size}; }
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
      var around = 0.0;
      for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) { around += input[place(vec2u(vec2i(id.xy) + vec2i(x, y)))]; }
      }
      output[place(id.xy)] = select(f32(around == 3), input[place(id.xy)], around == 4);
    }`;
  /** @param {number} index */
  const expected = (index) => {
    let around = 0;
    for (const y of [-size, 0, size]) {
      for (const x of [-1, 0, 1]) around += input[((index + y) & (size * size - size)) + ((index + x) & (size - 1))];
    }
    return around === 4 ? input[index] : Number(around === 3);
  };
  return { code, input, groups: [size / 8, size / 8], expected };
}

/** @returns {Kernel} Birds that steer by the places and speeds of their neighbours. */
function flock() {
  const count = 2048;
  const input = noise(count * 4);
  const code = `struct Bird { place: vec2f, speed: vec2f } ${buffers("Bird")}
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      var bird = input[id.x];
      var pull = vec2f();
      for (var other = 0u; other < arrayLength(&input); other++) {
        if (other == id.x) { continue; }
        let apart = distance(input[other].place, bird.place);
        if (apart < 0.1) { pull += (input[other].speed - bird.speed) * (0.1 - apart); }
      }
      bird.speed += pull;
      bird.place += bird.speed * 0.01;
      output[id.x] = bird;
    }`;
  /** @param {number} index */
  const expected = (index) => {
    const [bird, axis] = [index & ~3, index & 1];
    let speed = input[bird + 2 + axis];
    for (let other = 0; other < input.length; other += 4) {
      const apart = Math.hypot(input[other] - input[bird], input[other + 1] - input[bird + 1]);
      speed += (input[other + 2 + axis] - input[bird + 2 + axis]) * Math.max(0.1 - apart, 0);
    }
    return index & 2 ? speed : input[index] + speed * 0.01;
  };
  return { code, input, groups: [count / 64, 1], expected };
}

/**
 * @param {GPUDevice} device
 * @param {Kernel} kernel
 */
function prepare(device, { code, input, groups, expected }) {
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const [source, result, copy] = [STORAGE | COPY_DST, STORAGE | COPY_SRC, MAP_READ | COPY_DST].map((usage) =>
    device.createBuffer({ size: input.byteLength, usage }),
  );
  device.queue.writeBuffer(source, 0, input);
  const module = device.createShaderModule({ code });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const entries = [source, result].map((buffer, binding) => ({ binding, resource: { buffer } }));
  const bindings = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  return {
    /** @param {GPUComputePassEncoder} pass */
    dispatch(pass) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, bindings);
      pass.dispatchWorkgroups(...groups);
    },
    async check() {
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(result, copy);
      device.queue.submit([encoder.finish()]);
      await copy.mapAsync(GPUMapMode.READ);
      const output = new Float32Array(copy.getMappedRange());
      for (let index = 0; index < output.length; index += 37) {
        const [got, wanted] = [output[index], expected(index)];
        if (!(Math.abs(got - wanted) < 1e-3)) throw Error(`number ${index} is ${got}, not ${wanted}`);
      }
    },
  };
}

/** @returns {Promise<[string, number]>} The adapter, and the milliseconds of a submission with each kernel 4 times. */
export async function measure() {
  const adapter = await navigator.gpu.requestAdapter();
  if (!adapter) throw Error("there is no WebGPU adapter");
  const device = await adapter.requestDevice();
  const kernels = [layer(), life(), flock()].map((kernel) => prepare(device, kernel));
  const time = await medianTime(async () => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (let index = 0; index < 4 * kernels.length; index++) kernels[index % kernels.length].dispatch(pass);
    pass.end();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
  });
  for (const kernel of kernels) await kernel.check();
  return [adapter.info.description, time];
}
