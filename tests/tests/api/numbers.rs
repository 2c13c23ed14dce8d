//! Arithmetic for which Vulkan allows many results, and programs count on one.

use std::f32::consts::{FRAC_PI_2, PI};

use bytemuck::Pod;
use swiftlet_tests::*;

const TYPES: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require";

/// An expression over `x` and `y` for each pair, with one invocation to a pair. `types` are those of operands and result.
fn evaluate<T: Pod, R: Pod>(gpu: &Gpu, types: [&str; 2], expression: &str, pairs: &[[T; 2]]) -> Vec<R> {
    let [operand, result] = types;
    let shader = comp(&format!(
        "{TYPES}
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Operands {{ {operand} operands[]; }};
        layout(binding = 1) buffer Results {{ {result} results[]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x;
            if (i >= results.length()) return;
            {operand} x = operands[2 * i], y = operands[2 * i + 1];
            results[i] = {result}({expression});
        }}"
    ));
    let (operands, results) = (gpu.buffer(pairs), gpu.buffer(&vec![R::zeroed(); pairs.len()]));
    gpu.run_compute(
        &shader,
        &[operands.storage(), results.storage()],
        [pairs.len().div_ceil(16) as u32, 1, 1],
    );
    results.read()
}

/// Checks an expression on floats. A case is `x`, `y` and the result.
fn check(gpu: &Gpu, expression: &str, cases: impl IntoIterator<Item = [f32; 3]>) {
    let (pairs, expected): (Vec<_>, Vec<_>) = cases.into_iter().map(|[x, y, result]| ([x, y], result)).unzip();
    let found: Vec<f32> = evaluate(gpu, ["float"; 2], expression, &pairs);
    for (index, pair) in pairs.iter().enumerate() {
        assert_eq!(found[index], expected[index], "{expression} of {pair:?}");
    }
}

fn whole_numbers() -> impl Iterator<Item = f32> {
    (1..=1000u16).map(f32::from)
}

#[test]
fn quotients_are_correctly_rounded() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        check(&gpu, "floor(x / 41.0)", whole_numbers().map(|n| [41.0 * n, 0.0, n]));
        check(&gpu, "ceil(x / 7.0)", whole_numbers().map(|n| [7.0 * n, 0.0, n]));
        check(&gpu, "x / 0.3", whole_numbers().map(|n| [n, 0.0, n / 0.3]));
        check(
            &gpu,
            "dot(vec2(x, y) / y, vec2(1))",
            whole_numbers().chain([1e37]).map(|n| [3.0 * n, n, 4.0]),
        );
        check(&gpu, "dot(vec2(x, 1) / y, vec2(1))", [[1e38, 1e38, 1.0]]);

        let pairs: Vec<_> = whole_numbers().map(|n| [f64::from(n) * 49.0, 0.0]).collect();
        let quotients: Vec<f64> = evaluate(&gpu, ["double"; 2], "x / 49.0lf", &pairs);
        assert_eq!(quotients, Vec::from_iter(whole_numbers().map(f64::from)));
        check(
            &gpu,
            "float16_t(x) / 41.0hf",
            whole_numbers().take(49).map(|n| [41.0 * n, 0.0, n]),
        );
    });
}

#[test]
fn formulas_that_divide_are_exact_at_their_ends() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        check(
            &gpu,
            "normalize(vec3(x, y, y)).x",
            whole_numbers().map(|n| [n, 0.0, 1.0]),
        );
        check(
            &gpu,
            "inverse(mat2(x, 0, 0, y))[1][1]",
            whole_numbers().map(|n| [n, 1.0, 1.0]),
        );
        check(&gpu, "smoothstep(0.0, 41.0, x)", [[41.0, 0.0, 1.0], [20.5, 0.0, 0.5]]);
        check(
            &gpu,
            "mod(x, 41.0) + fract(x / 41.0)",
            whole_numbers().map(|n| [41.0 * n, 0.0, 0.0]),
        );
    });
}

#[test]
fn a_mix_is_exact_at_its_ends_and_between_equal_values() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        check(
            &gpu,
            "mix(x, x, y)",
            whole_numbers().map(|n| [n / 7.0, n / 1000.0, n / 7.0]),
        );
        check(
            &gpu,
            "mix(x, 0.1, y)",
            whole_numbers().flat_map(|n| [[n, 0.0, n], [n, 1.0, 0.1]]),
        );
        check(&gpu, "mix(x, y, 1.0)", [[f32::INFINITY, 0.1, 0.1]]);
    });
}

#[test]
fn functions_are_exact_where_a_float_can_hold_the_result() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let powers = [
            [3.0, 2.0, 9.0],
            [10.0, 3.0, 1000.0],
            [9.0, 0.5, 3.0],
            [7.0, 5.0, 16807.0],
            [-2.0, 3.0, -8.0],
        ];
        check(
            &gpu,
            "pow(x, y)",
            powers
                .into_iter()
                .chain(whole_numbers().map(|n| [n / 7.0, 1.0, n / 7.0])),
        );
        check(&gpu, "pow(x, 15.0)", [[3.0, 0.0, 14_348_907.0]]);
        check(
            &gpu,
            "pow(x, 1.5)",
            whole_numbers().take(255).map(|n| [n * n, 0.0, n * n * n]),
        );
        check(
            &gpu,
            "pow(10.0, x)",
            [[0.0, 0.0, 1.0], [2.0, 0.0, 100.0], [10.0, 0.0, 1e10]],
        );
        check(&gpu, "log2(exp2(x))", (-126..=127i8).map(|n| [n.into(), 0.0, n.into()]));
        check(
            &gpu,
            "sqrt(x) * inversesqrt(y)",
            whole_numbers().map(|n| [n * n, 16.0, n / 4.0]),
        );
        check(&gpu, "exp(x) + log(y)", [[0.0, 1.0, 1.0]]);
        check(&gpu, "sin(x) - cos(y)", [[FRAC_PI_2, PI, 2.0], [-FRAC_PI_2, 0.0, -2.0]]);
        check(&gpu, "tanh(x)", [[100.0, 0.0, 1.0], [f32::MIN, 0.0, -1.0]]);
    });
}

#[test]
fn sines_of_large_angles_are_precise() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let pairs: Vec<_> = whole_numbers().map(|n| [n * 9999.7, n * 3.3e35]).collect();
        let found: Vec<[f32; 4]> = evaluate(&gpu, ["float", "vec4"], "sin(x), cos(x), sin(y), cos(y)", &pairs);
        for ([x, y], [sine, cosine, far_sine, far_cosine]) in pairs.into_iter().zip(found) {
            let exact = f64::from(x).sin_cos();
            assert!(
                (f64::from(sine) - exact.0).abs() < 2e-7 && (f64::from(cosine) - exact.1).abs() < 2e-7,
                "{x}"
            );
            assert!(far_sine.abs() <= 1.0 && far_cosine.abs() <= 1.0, "{y}");
        }
    });
}

#[test]
fn constants_give_the_bits_of_values_that_are_known_late() {
    let functions = [
        "inversesqrt",
        "exp",
        "exp2",
        "log",
        "log2",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "tanh",
    ];
    let calls = functions.map(|name| format!("{name}(x)")).join(", ");
    let shader = comp(&format!(
        "layout(constant_id = 0) const float early = 0.0;
        layout(binding = 0) buffer B {{ float late; float results[2][15]; }};
        float[15] all_of(float x) {{ return float[]({calls}, pow(x, 2.2), atan(x, 3.0), x / 7.0); }}
        void main() {{ results[0] = all_of(early); results[1] = all_of(late); }}"
    ));
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for x in [0.1f32, 0.37, 0.59, 0.93] {
            let data = gpu.buffer(&[x; 31]);
            gpu.run_compute(&shader.clone().constant(0, x.to_bits()), &[data.storage()], [1; 3]);
            let results = data.read::<f32>();
            assert_eq!(results[1..16], results[16..]);
            assert_eq!(results[30], x / 7.0);
        }
    });
}

/// GLSL that converts `x` to each integer type, and widens the results.
const CONVERSIONS: &str = "int64_t[](int64_t(int8_t(x)), int64_t(int16_t(x)), int64_t(int(x)), int64_t(x), \
    int64_t(uint8_t(x)), int64_t(uint16_t(x)), int64_t(uint(x)), int64_t(uint64_t(x)))";

/// What [`CONVERSIONS`] must give: Rust's casts saturate, and take a NaN to 0.
fn saturated(x: f32) -> [i64; 8] {
    let signed = [(x as i8).into(), (x as i16).into(), (x as i32).into(), x as i64];
    let unsigned = [
        (x as u8).into(),
        (x as u16).into(),
        (x as u32).into(),
        (x as u64).cast_signed(),
    ];
    bytemuck::cast([signed, unsigned])
}

#[test]
fn conversions_to_integers_saturate() {
    let small = [
        0.0,
        1.5,
        127.5,
        128.0,
        129.0,
        256.0,
        32768.0,
        65504.0,
        f32::INFINITY,
        f32::NAN,
    ];
    let large = [31, 32, 63, 64]
        .map(|bits| 2f32.powi(bits))
        .into_iter()
        .flat_map(|limit| [limit.next_down(), limit]);
    let all = Vec::from_iter(small.into_iter().chain(large));
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for (float, magnitudes) in [("float16_t", &small[..]), ("float", &all), ("double", &all)] {
            let values = Vec::from_iter(magnitudes.iter().flat_map(|&x| [x, -x]));
            let constants = Vec::from_iter(values.iter().map(|x| format!("convert({}u)", x.to_bits())));
            // Each value is converted in a lane, as a uniform value, and as a constant.
            let shader = comp(&format!(
                "{TYPES}
                const uint COUNT = {};
                layout(local_size_x = COUNT) in;
                layout(binding = 0) buffer Values {{ uint values[]; }};
                layout(binding = 1) buffer Results {{ int64_t results[3][COUNT][8]; }};
                int64_t[8] convert(uint bits) {{ {float} x = {float}(uintBitsToFloat(bits)); return {CONVERSIONS}; }}
                void main() {{
                    results[0][gl_LocalInvocationIndex] = convert(values[gl_LocalInvocationIndex]);
                    if (gl_LocalInvocationIndex != 0) return;
                    for (uint i = 0; i < values.length(); i++) results[1][i] = convert(values[i]);
                    results[2] = int64_t[][8]({});
                }}",
                values.len(),
                constants.join(", "),
            ));
            let (operands, results) = (gpu.buffer(&values), gpu.buffer(&vec![[7i64; 8]; 3 * values.len()]));
            gpu.run_compute(&shader, &[operands.storage(), results.storage()], [1; 3]);
            for (index, (found, &x)) in results
                .read::<[i64; 8]>()
                .into_iter()
                .zip(values.iter().cycle())
                .enumerate()
            {
                assert_eq!(found, saturated(x), "{float} {x}, result {index}");
            }
        }
    });
}

#[test]
fn anisotropic_filtering_reads_the_same_level_at_every_angle() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let mut image = gpu.image_with(image_info(vk::Format::R32_SFLOAT, 64, 64).mip_levels(6));
        for level in 0..6 {
            let texels = vec![level as f32; (64 * 64) >> (2 * level)];
            image = image.write_level(vk::ImageAspectFlags::COLOR, level, &texels);
        }
        let linear = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT);
        let trilinear = linear
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE);
        let sampler = gpu.sampler(trilinear.anisotropy_enable(true).max_anisotropy(16.0));
        let shader = comp(
            "layout(local_size_x = 24) in;
            layout(binding = 0) buffer B { float found[]; };
            layout(binding = 1) uniform sampler2D levels;
            void main() {
                float angle = radians(15.0 * gl_LocalInvocationIndex), c = cos(angle), s = sin(angle);
                // A footprint of 32 by 2 texels.
                vec2 along_x = vec2(32 * c, -2 * s) / 64, along_y = vec2(32 * s, 2 * c) / 64;
                found[gl_LocalInvocationIndex] = textureGrad(levels, vec2(0.5), along_x, along_y).r;
            }",
        );
        let found = gpu.buffer(&[0f32; 24]);
        gpu.run_compute(&shader, &[found.storage(), image.sampled(sampler)], [1; 3]);
        assert_eq!(found.read::<f32>(), [1.0; 24]);
    });
}
