//! Conversions and dot products of bfloat16.

use swiftlet_tests::*;

/// The bits of the bfloat16 that `expression` gives for each `x` of type `ty`.
fn bits_of<T: bytemuck::Pod>(ty: &str, expression: &str, inputs: &[T]) -> Vec<u16> {
    let shader = matrix_shader(&format!(
        "layout(binding = 0) buffer Results {{ bfloat results[]; }};
        layout(binding = 1) buffer Inputs {{ {ty} inputs[]; }};
        spirv_instruction(id = 115) bfloat fromFloat(float x);
        spirv_instruction(id = 115) bfloat fromDouble(double x);
        spirv_instruction(id = 111) bfloat fromSigned(int64_t x);
        spirv_instruction(id = 112) bfloat fromUnsigned(uint x);
        spirv_instruction(id = 115) float toFloat(bfloat x);
        spirv_instruction(id = 110) int toInt(bfloat x);
        spirv_instruction(id = 148) bfloat dotProduct(i16vec4 x, i16vec4 y);
        void main() {{ {ty} x = inputs[gl_WorkGroupID.x]; results[gl_WorkGroupID.x] = {expression}; }}"
    ));
    let gpu = Gpu::new();
    let results = gpu.zeroed(2 * inputs.len());
    gpu.run_compute(
        &shader,
        &[results.storage(), gpu.buffer(inputs).storage()],
        [inputs.len() as u32, 1, 1],
    );
    results.read()
}

#[test]
fn floats_round_to_the_nearest_even_bfloat() {
    let ties = [0x3f80_8000u32, 0x3f81_8000, 0x3f80_8001, 0xbf80_7fff];
    assert_eq!(
        bits_of("float", "fromFloat(x)", &ties),
        [0x3f80, 0x3f82, 0x3f81, 0xbf80]
    );
    let extremes = [f32::MAX.to_bits(), 0xff80_0000, 0x8000_0000, 0x7fff_ffff];
    assert_eq!(
        bits_of("float", "fromFloat(x)", &extremes),
        [0x7f80, 0xff80, 0x8000, 0x7fff]
    );
}

#[test]
fn wider_numbers_are_rounded_only_once() {
    let tie = 1.0 + 1.0 / 256.0;
    assert_eq!(
        bits_of("double", "fromDouble(x)", &[tie, tie + f64::EPSILON]),
        [0x3f80, 0x3f81]
    );
    let tie = 1u32 << 31 | 1 << 23;
    assert_eq!(bits_of("uint", "fromUnsigned(x)", &[tie, tie + 1]), [0x4f00, 0x4f01]);
    let tie = 1i64 << 62 | 1 << 54;
    assert_eq!(
        bits_of("int64_t", "fromSigned(x)", &[tie, tie + 1, -tie - 1, -3]),
        [0x5e80, 0x5e81, 0xde81, 0xc040]
    );
}

#[test]
fn a_bfloat_converts_to_floats_and_integers() {
    let [two_and_a_half, minus_seven_and_a_half] = [0x4020u16, 0xc0f0];
    let inputs = [two_and_a_half, minus_seven_and_a_half];
    assert_eq!(
        bits_of("bfloat", "fromFloat(toFloat(x) * 2.0)", &inputs),
        [0x40a0, 0xc170]
    );
    assert_eq!(
        bits_of("bfloat", "fromFloat(float(toInt(x)))", &inputs),
        [0x4000, 0xc0e0]
    );
}

#[test]
fn a_dot_product_is_summed_in_32_bits() {
    // 256 + 1 + 1 + 0 is 258, which sums in bfloat16 would leave at 256.
    let [sixteen, one, two] = [0x4180u16, 0x3f80, 0x4000];
    let vectors = [[sixteen, one, one, 0], [two; 4]];
    assert_eq!(bits_of("i16vec4", "dotProduct(x, x)", &vectors), [0x4381, sixteen]);
}
