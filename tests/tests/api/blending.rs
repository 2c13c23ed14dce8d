//! The advanced blend operations, and blending in a format of three words.

use swiftlet_tests::*;
use vk::BlendOp as Op;

/// Blends premultiplied colours whose straight forms are (1, 1/2, 1/4) at alpha 1/2, over (1/4, 1/2, 1) at alpha 1/4.
fn blend(gpu: &Gpu, source: &Shader, op: Op) -> [f32; 4] {
    let target = gpu.image(vk::Format::R32G32B32A32_SFLOAT, 1, 1);
    let pass = Pass::new(&[target]).clear([0.0625, 0.125, 0.25, 0.25]);
    let mut state = Graphics::new(&pass, &[&fullscreen(), source]);
    state.blends = vec![ALPHA_BLEND.color_blend_op(op).alpha_blend_op(op)];
    gpu.run_draw(&pass, &state, &[], 3);
    target.read()[0]
}

#[test]
fn advanced_operations_follow_their_formulas() {
    let gpu = Gpu::new();
    let source = frag("layout(location = 0) out vec4 c; void main() { c = vec4(0.5, 0.25, 0.125, 0.5); }");
    // Both cover 1/8 of the pixel, the source alone 3/8, and the destination alone 1/8. Results are in 32nds.
    for (op, expected) in [
        (Op::ZERO_EXT, [0, 0, 0, 0]),
        (Op::SRC_EXT, [16, 8, 4, 16]),
        (Op::DST_EXT, [2, 4, 8, 8]),
        (Op::SRC_OVER_EXT, [17, 10, 8, 20]),
        (Op::DST_IN_EXT, [1, 2, 4, 4]),
        (Op::SRC_OUT_EXT, [12, 6, 3, 12]),
        (Op::DST_ATOP_EXT, [13, 8, 7, 16]),
        (Op::XOR_EXT, [13, 8, 7, 16]),
        (Op::MULTIPLY_EXT, [14, 9, 8, 20]),
        (Op::INVERT_EXT, [4, 4, 4, 8]),
        (Op::LINEARBURN_EXT, [14, 8, 8, 20]),
        (Op::VIVIDLIGHT_EXT, [17, 10, 11, 20]),
        (Op::PINLIGHT_EXT, [17, 10, 9, 20]),
        (Op::HARDMIX_EXT, [17, 12, 11, 20]),
        (Op::PLUS_EXT, [18, 12, 12, 24]),
        (Op::PLUS_DARKER_EXT, [18, 12, 12, 24]),
        (Op::MINUS_EXT, [-14, -4, 4, -8]),
        (Op::CONTRAST_EXT, [3, 4, 3, 8]),
        (Op::INVERT_OVG_EXT, [16, 16, 16, 20]),
        (Op::GREEN_EXT, [2, 8, 8, 8]),
    ] {
        assert_eq!(
            blend(&gpu, &source, op),
            expected.map(|part| part as f32 / 32.0),
            "{op:?}"
        );
    }
}

#[test]
fn a_target_may_have_three_words_a_texel() {
    let gpu = Gpu::new();
    let source = frag("layout(location = 0) out vec4 c; void main() { c = vec4(1.0, 0.5, 0.25, 0.5); }");
    let target = gpu.image(vk::Format::R32G32B32_SFLOAT, 7, 3);
    let pass = Pass::new(&[target]).clear([0.25; 4]);
    let mut state = Graphics::new(&pass, &[&fullscreen(), &source]);
    state.blends = vec![ALPHA_BLEND];
    gpu.run_draw(&pass, &state, &[], 3);
    assert_eq!(target.read::<[f32; 3]>(), [[0.625, 0.375, 0.25]; 21]);
}
