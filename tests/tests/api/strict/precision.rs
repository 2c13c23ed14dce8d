//! `RelaxedPrecision`.

use swiftlet_tests::*;

use super::{Bug, DEFAULT, STRICT, assert_catches, assert_spares};

/// The word that a statement leaves in `result`, given `words`.
fn run(gpu: &Gpu, statement: &str, words: [u32; 2]) -> u32 {
    let buffer = gpu.buffer(&[0, words[0], words[1]]);
    let shader = comp(&format!(
        "#version 310 es
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer B {{ highp uint result, x, y; }};
        void main() {{ {statement}; }}"
    ));
    gpu.run_compute(&shader, &[buffer.storage()], [1; 3]);
    buffer.read()[0]
}

fn precision(bug: Bug) -> &'static str {
    if bug == Bug::Planted { "mediump" } else { "highp" }
}

fn sum(gpu: &Gpu, precision: &str, terms: [f32; 2]) -> f32 {
    let statement = format!(
        "{precision} float a = uintBitsToFloat(x), b = uintBitsToFloat(y);
        highp float sum = a + b;
        result = floatBitsToUint(sum)"
    );
    f32::from_bits(run(gpu, &statement, terms.map(f32::to_bits)))
}

#[test]
fn a_float_that_needs_more_than_11_bits() {
    assert_catches(|gpu, bug| sum(gpu, precision(bug), [4096.0, 1.0]) == 4097.0);
}

#[test]
fn an_integer_that_needs_more_than_16_bits() {
    assert_catches(|gpu, bug| {
        let product = format!("{} uint a = x, b = y; result = a * b", precision(bug));
        run(gpu, &product, [300, 300]) == 90_000
    });
}

#[test]
fn what_fits_in_16_bits_is_exact() {
    assert_spares(|gpu| {
        assert_eq!(sum(gpu, "mediump", [1024.0, -0.5]), 1023.5);
        assert_eq!(run(gpu, "mediump uint a = x, b = y; result = a * b", [255, 257]), 65535);
        let signed = "mediump int a = int(x), b = int(y); highp int c = a - b; result = uint(c)";
        assert_eq!(run(gpu, signed, [3, 32_000]).cast_signed(), -31_997);
        let packed = "mediump float a = float(x); result = packHalf2x16(vec2(a))";
        assert_eq!(run(gpu, packed, [1, 0]), 0x3C00_3C00);
    });
}

#[test]
fn a_cache_keeps_the_code_of_both_modes_apart() {
    let folder = tempfile::tempdir().unwrap();
    let cache = ("SWIFTLET_CACHE", folder.path().to_str().unwrap());
    let [default, strict] = [[DEFAULT[0], cache], [STRICT[0], cache]];
    let outputs = children(&[&default, &strict, &default, &strict], || {
        sum(&Gpu::new(), "mediump", [4096.0, 1.0])
    });
    let sums = Vec::from_iter(outputs.iter().map(|output| &output.value));
    assert_eq!(sums, ["4097.0", "4096.0", "4097.0", "4096.0"]);
}
