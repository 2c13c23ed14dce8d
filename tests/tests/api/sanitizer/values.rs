//! The first NaN or infinity that a shader makes and writes is reported at its line.

use swiftlet_tests::*;
use vk::ShaderStageFlags as Stage;

use super::{Planted, assert_reported, checked, off_and_on};

/// `x` is 0 in invocation 5 and positive in the others.
fn writing(statements: &str) -> Planted {
    let body = format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 1) buffer Numbers {{ float given[2], singles[8]; double doubles[8]; float16_t halves[8]; }};
        layout(binding = 2, r32f) uniform image2D picture;
        void main() {{
            float x = abs(float(ID) - 5);
            {statements}
        }}"
    );
    Planted::compute("8", &body)
}

fn run(gpu: &Gpu, planted: &Planted) -> Vec<String> {
    let numbers = gpu.zeroed(128);
    numbers.write(&[f32::NAN, f32::NEG_INFINITY]);
    planted.run(
        gpu,
        &[numbers.storage(), gpu.image(vk::Format::R32_SFLOAT, 8, 1).storage()],
    )
}

#[test]
fn the_first_nan_or_infinity_of_a_shader_is_reported() {
    off_and_on(|gpu| {
        let cases = [
            ("singles[ID] = log(x - 0.5); // bug\n doubles[ID] = 1 / x;", "a NaN"),
            ("doubles[ID] = -1 / double(x); // bug", "an infinity"),
            ("halves[ID] = float16_t(70000 - 10000 * x); // bug", "an infinity"),
            ("imageStore(picture, ivec2(ID, 0), vec4(x * (1 / x))); // bug", "a NaN"),
        ];
        for (statements, value) in cases {
            let planted = writing(statements);
            let expected = format!(
                "non-finite value in pipeline \"planted\", compute shader at {}: \
                 invocation (5, 0, 0) of workgroup (0, 0, 0) writes {value}",
                planted.place("// bug")
            );
            assert_reported(run(gpu, &planted), &expected);
        }
    });
}

#[test]
fn values_that_are_meant_or_only_copied_or_never_written_are_not_reported() {
    checked(|gpu| {
        let cases = [
            "singles[ID] = min(1 / x, 100);",
            "singles[ID] = x == 0 ? uintBitsToFloat(0x7F800000u) : x;",
            "singles[ID] = intBitsToFloat(int(ID) - 1);",
            "float copy = given[ID % 2]; singles[ID] = copy;",
        ];
        for statements in cases {
            assert_eq!(run(gpu, &writing(statements)), [""; 0], "{statements}");
        }
    });
}

#[test]
fn a_nan_in_an_output_is_reported_unless_a_helper_invocation_has_it() {
    off_and_on(|gpu| {
        let draw = |center: &str| {
            let body = format!(
                "layout(location = 0) out vec2 direction;
                void main() {{
                    direction = normalize(gl_FragCoord.xy - {center}) * dFdx(gl_FragCoord.x); // bug
                }}"
            );
            let planted = Planted::new(Stage::FRAGMENT, &body);
            let pass = Pass::new(&[gpu.image(vk::Format::R8G8_UNORM, 3, 3)]);
            let pipeline = gpu.graphics(
                &Graphics::new(&pass, &[&fullscreen(), &planted.shader]),
                gpu.bindings(&[]),
            );
            gpu.name(pipeline, c"planted");
            gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
            planted.place("// bug")
        };
        draw("vec2(3.5, 1.5)");
        assert_eq!(gpu.messages(), [""; 0]);
        let place = draw("vec2(2.5, 1.5)");
        let start = "non-finite value in pipeline \"planted\", fragment shader";
        assert_reported(
            gpu.messages(),
            &format!("{start} at {place}: fragment (2, 1) writes a NaN"),
        );
    });
}
