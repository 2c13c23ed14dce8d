"""wgpu_suite.py DEVICE: small tests, each with its own device and pipelines. Prints the milliseconds that all took.

Each test runs for several values of `n`, which changes its shaders.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wgpu_harness import SIZE, Gpu, find_adapter

TESTS: list[Callable[[Gpu, int], None]] = []
test = TESTS.append

NUMBERS = (np.arange(1024, dtype=np.uint32) ** 2 % 1009).astype(np.uint32)
#: The rows and columns of a target, and the coordinates of its pixels' centres from 0 to 1.
Y, X = np.mgrid[:SIZE, :SIZE]
U, V = (X + 0.5) / SIZE, (Y + 0.5) / SIZE


def near(got: NDArray[Any], expected: ArrayLike, slack: float = 0) -> None:
    error = np.abs(got.astype(float) - np.asarray(expected)).max()
    assert error <= slack, f"off by {error}"


def kernel(body: str, read: str = "u32", written: str = "", head: str = "", size: str = "64") -> str:
    return f"""{head}
        @group(0) @binding(0) var<storage> input: array<{read}>;
        @group(0) @binding(1) var<storage, read_write> output: array<{written or read}>;
        @compute @workgroup_size({size})
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {{ {body} }}"""


def fragment(colour: str, *bindings: str, kind: str = "vec4f") -> str:
    head = "".join(f"@group(0) @binding({index}) {binding};" for index, binding in enumerate(bindings))
    return f"{head} @fragment fn paint(corner: Corner) -> @location(0) {kind} {{ return {colour}; }}"


def plain(colour: str) -> str:
    return f"""@vertex fn place(@location(0) at: vec2f) -> @builtin(position) vec4f {{ return vec4f(at, 0, 1); }}
        @fragment fn paint() -> @location(0) vec4f {{ return {colour}; }}"""


def texels(layers: int, side: int) -> NDArray[np.uint8]:
    return np.random.default_rng(1).integers(0, 256, (layers, side, side, 4), np.uint8)


@test
def integer_arithmetic(gpu: Gpu, n: int) -> None:
    code = kernel(f"output[id.x] = countOneBits(input[id.x]) + input[id.x] / (id.x % 7 + {n});")
    near(gpu.compute(code, NUMBERS, 16), np.bitwise_count(NUMBERS) + NUMBERS // (np.arange(1024) % 7 + n))


@test
def float_functions(gpu: Gpu, n: int) -> None:
    x = (NUMBERS / 500 + 0.1).astype(np.float32)
    code = kernel(f"let x = input[id.x]; output[id.x] = sin(x) + pow(x, {n}.5) * exp(-x);", "f32")
    near(gpu.compute(code, x, 16), np.sin(x) + x ** (n + 0.5) * np.exp(-x), 0.01)


@test
def divergent_loop(gpu: Gpu, n: int) -> None:
    code = kernel(
        f"var pair = vec2u(input[id.x], {n * 360}); while (pair.y != 0) {{ pair = vec2u(pair.y, pair.x % pair.y); }}"
        "output[id.x] = pair.x;"
    )
    near(gpu.compute(code, NUMBERS, 16), np.gcd(NUMBERS, n * 360))


@test
def atomic_histogram(gpu: Gpu, n: int) -> None:
    code = kernel(f"atomicAdd(&output[input[id.x] % {n * 10}], 1u);", written="atomic<u32>")
    near(gpu.compute(code, NUMBERS, 16), np.bincount(NUMBERS % (n * 10), minlength=1024))


@test
def prefix_sums(gpu: Gpu, n: int) -> None:
    body = f"""sums[local.x] = input[id.x] * {n};
        for (var step = 1u; step < 64; step *= 2) {{
            workgroupBarrier();
            let earlier = select(0, sums[local.x - step], local.x >= step);
            workgroupBarrier();
            sums[local.x] += earlier;
        }}
        output[id.x] = sums[local.x];"""
    code = kernel(body, head="var<workgroup> sums: array<u32, 64>;")
    near(gpu.compute(code, NUMBERS, 16), (NUMBERS * n).reshape(16, 64).cumsum(axis=1).ravel())


@test
def matrix_product(gpu: Gpu, n: int) -> None:
    matrix = (NUMBERS / 1000).astype(np.float32).reshape(32, 32)
    body = f"""var sum = {n}.0;
        for (var k = 0u; k < 32; k++) {{ sum += input[id.y * 32 + k] * input[k * 32 + id.x]; }}
        output[id.y * 32 + id.x] = sum;"""
    near(gpu.compute(kernel(body, "f32", size="8, 8"), matrix, 4, 4), matrix @ matrix + n, 1e-4)


@test
def storage_texture(gpu: Gpu, n: int) -> None:
    target = gpu.target("rgba8unorm", usage="STORAGE_BINDING|COPY_SRC")
    code = f"""@group(0) @binding(0) var image: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
            textureStore(image, id.xy, vec4f(id.xyxy * {n}) / 255);
        }}"""
    gpu.dispatch(code, [target.create_view()], 8, 8)
    near(gpu.read(target, np.uint8), np.dstack([X, Y, X, Y]) * n)


@test
def interpolation(gpu: Gpu, n: int) -> None:
    target = gpu.draw(fragment(f"vec4f(corner.uv, dpdx(corner.uv.x), {n})"), form="rgba32float")
    near(gpu.read(target, np.float32), np.dstack(np.broadcast_arrays(U, V, 1 / SIZE, n)), 1e-4)


@test
def integer_target(gpu: Gpu, n: int) -> None:
    target = gpu.draw(fragment(f"vec4u(corner.place.xyxy) << vec4u({n * 6})", kind="vec4u"), form="rgba32uint")
    near(gpu.read(target, np.uint32), np.dstack([X, Y, X, Y]) << n * 6)


@test
def srgb_target(gpu: Gpu, n: int) -> None:
    target = gpu.draw(fragment(f"vec4f(0.01 + corner.uv.x / {n + 1})"), form="rgba8unorm-srgb")
    near(gpu.read(target, np.uint8)[..., 0], 255 * (1.055 * (0.01 + U / (n + 1)) ** (1 / 2.4) - 0.055), 1)


@test
def uniform_buffer(gpu: Gpu, n: int) -> None:
    matrix = np.arange(16, dtype=np.float32).reshape(4, 4)
    code = fragment(f"matrix * vec4f(1, 2, 3, {n})", "var<uniform> matrix: mat4x4f")
    near(gpu.read(gpu.draw(code, [gpu.buffer(matrix)], form="rgba16float"), np.float16), [1, 2, 3, n] @ matrix)


@test
def additive_blending(gpu: Gpu, n: int) -> None:
    add = {"src_factor": "one", "dst_factor": "one", "operation": "add"}
    near(gpu.read(gpu.draw(fragment(f"vec4f({n}) / 51"), instances=3, blend=add), np.uint8), 15 * n)


@test
def depth_test_then_comparison(gpu: Gpu, n: int) -> None:
    depth = gpu.target("depth32float")
    code = f"""@fragment fn paint(corner: Corner) -> @location(0) vec4f {{
        if (corner.instance == 0 && corner.place.x > {n * 10}) {{ discard; }}
        return vec4f(f32(corner.instance));
    }}"""
    near(gpu.read(gpu.draw(code, instances=3, depth=depth), np.uint8)[..., 0], (X >= n * 10) * 255)
    bindings = "var depth: texture_depth_2d", "var less: sampler_comparison"
    code = fragment("vec4f(textureSampleCompare(depth, less, corner.uv, 0.1))", *bindings)
    target = gpu.draw(code, [depth.create_view(), gpu.device.create_sampler(compare="less")])
    near(gpu.read(target, np.uint8)[..., 0], (X >= n * 10) * 255)


@test
def multisampled_edge(gpu: Gpu, n: int) -> None:
    half = np.array([[-1, 1], [1, 1], [-1, -1]], np.float32)
    target = gpu.draw(plain(f"vec4f({n * 60}) / 255"), vertices=half, samples=4)
    near(gpu.read(target, np.uint8)[..., 0], (np.sign(SIZE - 1 - X - Y) + 1) * n * 30, 1)


@test
def points(gpu: Gpu, n: int) -> None:
    diagonal = np.stack([U[0] * 2 - 1, 1 - U[0] * 2], axis=1).astype(np.float32)
    target = gpu.draw(plain(f"vec4f({n}) / 255"), vertices=diagonal, topology="point-list")
    near(gpu.read(target, np.uint8)[..., 0], np.eye(SIZE) * n)


@test
def bilinear_filter(gpu: Gpu, n: int) -> None:
    image = texels(1, SIZE)
    bindings = "var image: texture_2d<f32>", "var smoothly: sampler"
    code = fragment(f"textureSample(image, smoothly, corner.uv + vec2f({n}.5 / {SIZE}, 0))", *bindings)
    sampler = gpu.device.create_sampler(mag_filter="linear", min_filter="linear", address_mode_u="repeat")
    expected = np.roll(image[0], -n, 1) / 2 + np.roll(image[0], -n - 1, 1) / 2
    near(gpu.read(gpu.draw(code, [gpu.texture(image), sampler]), np.uint8), expected, 2)


@test
def cube_map(gpu: Gpu, n: int) -> None:
    faces = texels(6, 1)
    direction = ["1, 0, 0", "-1, 0, 0", "0, 1, 0", "0, -1, 0", "0, 0, 1"][n]
    bindings = "var image: texture_cube<f32>", "var nearest: sampler"
    code = fragment(f"textureSample(image, nearest, vec3f({direction}) + corner.uv.xyx / 4)", *bindings)
    near(gpu.read(gpu.draw(code, [gpu.texture(faces, view="cube"), gpu.device.create_sampler()]), np.uint8), faces[n])


@test
def volume_texels(gpu: Gpu, n: int) -> None:
    volume = texels(5, SIZE)
    code = fragment(f"textureLoad(image, vec3i(vec2i(corner.place.xy), {n}), 0)", "var image: texture_3d<f32>")
    near(gpu.read(gpu.draw(code, [gpu.texture(volume, "3d")]), np.uint8), volume[n])


def main() -> None:
    adapter = find_adapter(sys.argv[1])
    start = time.perf_counter()
    for n in range(1, 5):
        for each in TESTS:
            gpu = Gpu(adapter)
            each(gpu, n)
            gpu.device.destroy()
    print((time.perf_counter() - start) * 1000)


if __name__ == "__main__":
    main()
