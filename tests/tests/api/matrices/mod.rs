//! Cooperative matrices and bfloat16.

mod bfloat;
mod elements;
mod memory;
mod products;

use swiftlet_tests::*;

const SUBGROUP_SIZES: [u32; 5] = [4, 8, 16, 32, 64];

/// A shader with three buffers of inputs and one of results, all of `ty`. One subgroup runs `body`.
fn shader(ty: &str, declarations: &str, body: &str) -> Shader {
    matrix_shader(&format!(
        "layout(local_size_x = 64) in;
        layout(binding = 0) buffer Results {{ {ty} results[]; }};
        layout(binding = 1) buffer First {{ {ty} a[]; }};
        layout(binding = 2) buffer Second {{ {ty} b[]; }};
        layout(binding = 3) buffer Third {{ {ty} c[]; }};
        {declarations}
        void main() {{ if (gl_SubgroupID == 0) {{ {body} }} }}"
    ))
}

/// The first `count` results of a [`shader`] in subgroups of this size.
fn run<T: bytemuck::Pod>(gpu: &Gpu, shader: &Shader, subgroup_size: u32, inputs: [&[T]; 3], count: usize) -> Vec<T> {
    let shader = Shader {
        subgroup_size: Some(subgroup_size),
        ..shader.clone()
    };
    let results = gpu.zeroed(count * size_of::<T>());
    let [a, b, c] = inputs.map(|input| gpu.buffer(input).storage());
    gpu.run_compute(&shader, &[results.storage(), a, b, c], [1; 3]);
    results.read()
}

/// The elements of a matrix, by rows.
fn by_rows<T>(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> T) -> Vec<T> {
    (0..rows * columns)
        .map(|at| element(at / columns, at % columns))
        .collect()
}

/// Small whole numbers, whose sums and products are exact.
fn small_numbers(seed: u64, count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.i8(-3..=3).into()).collect()
}

/// The product of two matrices of 16 by 16, plus a third.
fn square_product(a: &[f32], b: &[f32], c: &[f32]) -> Vec<f32> {
    by_rows(16, 16, |row, column| {
        (0..16).fold(c[16 * row + column], |sum, k| {
            sum + a[16 * row + k] * b[16 * k + column]
        })
    })
}

/// The three uses of a matrix of 16 by 16 floats, and their instructions.
const SQUARES: &str = "
    #define A MATRIX(F32, 16, 16, USE_A)
    #define B MATRIX(F32, 16, 16, USE_B)
    #define Sum MATRIX(F32, 16, 16, USE_SUM)
    LOAD(loadA, A, float);
    LOAD(loadB, B, float);
    LOAD(load, Sum, float);
    STORE(store, Sum, float);
    MUL_ADD(mulAdd, A, B, Sum);
    FILL(fill, Sum, float);
    CONVERT_USE A asA(Sum sum);
    CONVERT_USE B asB(Sum sum);
    TRANSPOSE B transposed(Sum sum);
";
