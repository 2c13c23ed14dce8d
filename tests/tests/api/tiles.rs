//! What the kernels of neural networks do: accesses in regular patterns, tiles in shared memory, and sums of halves.

use bytemuck::Pod;
use swiftlet_tests::*;

const TYPES: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require";
/// The invocations of one workgroup, in the tests of patterns.
const COUNT: u32 = 64;
/// A number that a shader only learns as it runs.
const PITCH: u32 = 96;

/// An index, from the invocation `i` and the pitch `p`. Different invocations get different ones.
type Pattern = (&'static str, fn(u32) -> u32);

const PATTERNS: [Pattern; 7] = [
    ("i", |i| i),
    ("63u - i", |i| 63 - i),
    ("i * 5u", |i| i * 5),
    ("i / 4u * 9u + i % 4u", |i| i / 4 * 9 + i % 4),
    ("i / 4u * p + i % 4u", |i| i / 4 * PITCH + i % 4),
    ("(i + p) / 8u * 11u + (i + p) % 8u", |i| {
        (i + PITCH) / 8 * 11 + (i + PITCH) % 8
    }),
    // The lanes do not lie as they would with a round pitch.
    ("(i + p / 48u) / 4u * 7u + (i + p / 48u) % 4u", |i| {
        (i + 2) / 4 * 7 + (i + 2) % 4
    }),
];

/// Copies `run` elements for each invocation, in each pattern, from and to buffers that end within the last run.
fn copy_in_patterns<T: Pod + From<u8> + PartialEq + std::fmt::Debug>(gpu: &Gpu, ty: &str, run: u32, skipped: u32) {
    for (index, of) in PATTERNS {
        let shader = comp(&format!(
            "{TYPES}
            layout(local_size_x = {COUNT}) in;
            layout(binding = 0) buffer Source {{ {ty} source[]; }};
            layout(binding = 1) buffer Target {{ {ty} target[]; }};
            layout(binding = 2) buffer Pitch {{ uint p; }};
            void main() {{
                uint i = gl_LocalInvocationID.x, at = ({index}) * {run}u;
                if (i == {skipped}u) return;
                {ty} held[{run}];
                for (uint k = 0u; k < {run}u; k++) held[k] = source[at + k];
                for (uint k = 0u; k < {run}u; k++) target[at + k] = held[{run}u - 1u - k];
            }}"
        ));
        let length = ((0..COUNT).map(of).max().unwrap() * run + run.div_ceil(2)) as usize;
        let source: Vec<T> = (0..length).map(|at| T::from((at % 251 + 1) as u8)).collect();
        let mut expected = vec![T::from(255); length];
        let buffers = [gpu.buffer(&source), gpu.buffer(&expected), gpu.buffer(&[PITCH])];
        gpu.run_compute(&shader, &buffers.each_ref().map(|buffer| buffer.storage()), [1; 3]);
        for (i, k) in (0..COUNT).flat_map(|i| (0..run).map(move |k| (i, k))) {
            let [from, to] = [run - 1 - k, k].map(|k| (of(i) * run + k) as usize);
            if i != skipped && to < length {
                expected[to] = source.get(from).copied().unwrap_or(T::from(0));
            }
        }
        assert_eq!(buffers[1].read::<T>(), expected, "{run} of {ty} at {index}");
    }
}

#[test]
fn runs_of_elements_are_copied_in_any_pattern() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        copy_in_patterns::<u32>(&gpu, "uint", 1, COUNT);
        copy_in_patterns::<u32>(&gpu, "uint", 2, 8);
        copy_in_patterns::<u32>(&gpu, "uint", 4, COUNT);
        copy_in_patterns::<u16>(&gpu, "uint16_t", 3, 21);
    });
}

/// Multiplies two matrices of 32 by 32 whole numbers in one workgroup. `body` has `A`, `B` and `C` by row and column.
fn check_product(gpu: &Gpu, [width, height]: [u32; 2], shared: &str, body: &str) {
    let shader = comp(&format!(
        "{TYPES}
        layout(local_size_x = {width}, local_size_y = {height}) in;
        layout(binding = 0) buffer Factors {{ float A[32][32], B[32][32]; }};
        layout(binding = 1) buffer Product {{ float C[32][32]; }};
        {shared}
        void main() {{
            int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y), id = int(gl_LocalInvocationIndex);
            {body}
        }}"
    ));
    let factors: Vec<f32> = (0..2048u32).map(|at| (at * at / 7 % 9) as f32 - 4.0).collect();
    let (a, b) = factors.split_at(1024);
    let element = |at: usize| (0..32).map(|k| a[at / 32 * 32 + k] * b[k * 32 + at % 32]).sum();
    let expected: Vec<f32> = (0..1024).map(element).collect();
    let (factors, product) = (gpu.buffer(&factors), gpu.buffer(&[0f32; 1024]));
    gpu.run_compute(&shader, &[factors.storage(), product.storage()], [1; 3]);
    assert_eq!(product.read::<f32>(), expected, "{shared}");
}

#[test]
fn products_of_tiles_are_right_in_each_layout() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let one_each = "a[y][x] = A[y][x]; b[y][x] = B[y][x];
            barrier();
            float sum = 0.0;
            for (int k = 0; k < 32; k++) sum += a[y][k] * b[k][x];
            barrier();
            C[y][x] = sum;";
        check_product(&gpu, [32, 32], "shared float a[32][32], b[32][32];", one_each);
        for vector in ["vec4", "f16vec4"] {
            let four_each = format!(
                "b[y][x] = {vector}(B[y][4 * x], B[y][4 * x + 1], B[y][4 * x + 2], B[y][4 * x + 3]);
                barrier();
                {vector} sum = {vector}(0);
                [[dont_unroll]] for (int k = 0; k < 32; k++) sum += {vector}(A[y][k]) * b[k][x];
                for (int c = 0; c < 4; c++) C[y][4 * x + c] = sum[c];"
            );
            let shared = format!("#extension GL_EXT_control_flow_attributes : require\nshared {vector} b[32][8];");
            check_product(&gpu, [8, 32], &shared, &four_each);
        }
        // The tile is written along its rows, and read across them.
        let across = "for (int i = id; i < 1024; i += 96) b[i % 32][i / 32] = int16_t(B[i / 32][i % 32]);
            barrier();
            for (int row = y; row < 32; row += 3) {
                float sum = 0.0;
                for (int k = 0; k < 32; k++) sum += A[row][k] * float(b[x][k]);
                C[row][x] = sum;
            }";
        check_product(&gpu, [32, 3], "shared int16_t b[32][33];", across);
    });
}

/// The half that `statements` leave in `result`. Halves are 2 apart from 2,048 on.
fn half_after(gpu: &Gpu, statements: &str) -> f32 {
    let shader = comp(&format!(
        "{TYPES}
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Numbers {{ float n[]; }};
        void main() {{
            float16_t large = float16_t(n[0]), one = float16_t(n[1]);
            int seven = int(n[2]);
            {statements}
            n[0] = float(result);
        }}"
    ));
    let numbers = gpu.buffer(&[2048f32, 1.0, 7.0]);
    gpu.run_compute(&shader, &[numbers.storage()], [1; 3]);
    numbers.read::<f32>()[0]
}

#[test]
fn halves_are_rounded_where_anything_but_a_sum_or_product_can_tell() {
    let sum = "float16_t result = large; for (int i = 0; i < seven; i++) result += one;";
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for (statements, expected) in [
            (sum, 2056.0),
            (&format!("precise {sum}"), 2048.0),
            ("float16_t result = (large + one) + one;", 2050.0),
            ("float16_t tie = large + one, result = tie - floor(tie);", 0.0),
            ("float16_t result = float16_t(n[0] + n[1]) - one;", 2047.0),
        ] {
            assert_eq!(half_after(&gpu, statements), expected, "{statements}");
        }
    });
}
