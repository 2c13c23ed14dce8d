//! The options of samplers and views, as a shader sees them.

use std::sync::LazyLock;

use swiftlet_tests::*;
use vk::{Filter, SamplerAddressMode as Address};

const FLOAT: vk::Format = vk::Format::R32_SFLOAT;

/// A kernel that stores `expression`, which may use `image` and `vec4 at`.
fn kernel(image_type: &str, expression: &str) -> Shader {
    comp(&format!(
        "#extension GL_ARB_sparse_texture_clamp : require
        layout(binding = 0) buffer B {{ vec4 at; }};
        layout(binding = 1) uniform {image_type} image;
        void main() {{ at = vec4({expression}); }}"
    ))
}

static SAMPLE_2D: LazyLock<Shader> = LazyLock::new(|| kernel("sampler2D", "textureLod(image, at.xy, at.w)"));

fn evaluate(gpu: &Gpu, kernel: &Shader, image: Binding, at: [f32; 4]) -> [f32; 4] {
    let value = gpu.buffer(&at);
    gpu.run_compute(kernel, &[value.storage(), image], [1; 3]);
    value.read()[0]
}

/// Samples the top row of a 2D image.
fn sample(gpu: &Gpu, image: Image<'_>, sampler: vk::SamplerCreateInfo<'_>, u: f32, level: f32) -> [f32; 4] {
    evaluate(
        gpu,
        &SAMPLE_2D,
        image.sampled(gpu.sampler(sampler)),
        [u, 0.5, 0.0, level],
    )
}

fn row_of_four(gpu: &Gpu) -> Image<'_> {
    gpu.image(FLOAT, 4, 1).write(&[2f32, 4.0, 8.0, 16.0])
}

#[test]
fn each_address_mode_finds_its_texel_beyond_both_edges() {
    let gpu = Gpu::new();
    let image = row_of_four(&gpu);
    for (mode, expected) in [
        (Address::REPEAT, [8.0, 4.0]),
        (Address::MIRRORED_REPEAT, [4.0, 8.0]),
        (Address::CLAMP_TO_EDGE, [2.0, 16.0]),
        (Address::CLAMP_TO_BORDER, [0.0, 0.0]),
        (Address::MIRROR_CLAMP_TO_EDGE, [4.0, 16.0]),
    ] {
        let texels = [-1.5, 5.5].map(|x| sample(&gpu, image, sampler_info(Filter::NEAREST, mode), x / 4.0, 0.0)[0]);
        assert_eq!(texels, expected, "{mode:?}");
    }
}

#[test]
fn a_custom_border_colour_is_swizzled_like_a_texel() {
    use vk::ComponentSwizzle as From;
    let gpu = Gpu::new();
    let components = vk::ComponentMapping {
        r: From::A,
        g: From::R,
        b: From::ONE,
        a: From::B,
    };
    let image = gpu
        .image(vk::Format::R32G32B32A32_SFLOAT, 1, 1)
        .write(&[10f32, 20.0, 30.0, 40.0]);
    let image = image.viewed(|view| view.components(components));
    let color = vk::ClearColorValue {
        float32: [2.0, 3.0, 4.0, 5.0],
    };
    for (u, expected) in [(0.5, [40.0, 10.0, 1.0, 30.0]), (2.0, [5.0, 2.0, 1.0, 4.0])] {
        let mut border = vk::SamplerCustomBorderColorCreateInfoEXT::default().custom_border_color(color);
        let sampler =
            sampler_info(Filter::NEAREST, Address::CLAMP_TO_BORDER).border_color(vk::BorderColor::FLOAT_CUSTOM_EXT);
        assert_eq!(sample(&gpu, image, sampler.push_next(&mut border), u, 0.0), expected);
    }
}

#[test]
fn a_filter_takes_the_average_the_least_or_the_greatest() {
    use vk::SamplerReductionMode as Mode;
    let gpu = Gpu::new();
    let image = row_of_four(&gpu);
    for (mode, expected) in [(Mode::WEIGHTED_AVERAGE, 5.0), (Mode::MIN, 4.0), (Mode::MAX, 8.0)] {
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
        let sampler = sampler_info(Filter::LINEAR, Address::REPEAT).push_next(&mut reduction);
        assert_eq!(sample(&gpu, image, sampler, 1.75 / 4.0, 0.0)[0], expected, "{mode:?}");
    }
}

#[test]
fn the_sampler_the_view_and_the_shader_each_limit_the_level() {
    let gpu = Gpu::new();
    let image = gpu.image_with(image_info(FLOAT, 8, 1).mip_levels(4));
    for level in 0..4 {
        image.write_level(vk::ImageAspectFlags::COLOR, level, &vec![level as f32; 8 >> level]);
    }
    let sampler = sampler_info(Filter::LINEAR, Address::REPEAT);
    let level = |image, sampler| sample(&gpu, image, sampler, 0.5, 1.0)[0];
    assert_eq!(level(image, sampler.mip_lod_bias(0.5)), 1.5);
    assert_eq!(level(image, sampler.min_lod(2.25)), 2.25);
    assert_eq!(level(image, sampler.max_lod(0.25)), 0.25);
    assert_eq!(
        level(
            image.viewed(|view| view.subresource_range(image.range().base_mip_level(1).level_count(3))),
            sampler
        ),
        2.0
    );
    let mut limit = vk::ImageViewMinLodCreateInfoEXT::default().min_lod(2.5);
    assert_eq!(level(image.viewed(|view| view.push_next(&mut limit)), sampler), 2.5);
    let clamped = kernel("sampler2D", "textureGradClampARB(image, at.xy, vec2(0), vec2(0), at.w)");
    assert_eq!(
        evaluate(
            &gpu,
            &clamped,
            image.sampled(gpu.sampler(sampler)),
            [0.5, 0.5, 0.0, 1.75]
        )[0],
        1.75
    );
}

#[test]
fn a_gather_takes_four_texels_at_an_offset_from_the_shader() {
    let gpu = Gpu::new();
    let image = gpu.image(FLOAT, 3, 2).write(&[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let image = image.sampled(gpu.sampler(sampler_info(Filter::NEAREST, Address::REPEAT)));
    let gather = kernel("sampler2D", "textureGatherOffset(image, at.xy, ivec2(at.zw))");
    assert_eq!(
        evaluate(&gpu, &gather, image, [1.0 / 3.0, 0.5, 1.0, 0.0]),
        [5.0, 6.0, 3.0, 2.0]
    );
}

#[test]
fn depths_are_compared_before_they_are_filtered() {
    let gpu = Gpu::new();
    let shadow = kernel("sampler2DShadow", "textureLod(image, at.xyz, 0)");
    let images = [
        gpu.image(vk::Format::D16_UNORM, 2, 1).write(&[0x4000u16, 0xc000]),
        gpu.image(vk::Format::X8_D24_UNORM_PACK32, 2, 1)
            .write(&[0x40_0000u32, 0xc0_0000]),
        gpu.image(vk::Format::D32_SFLOAT, 2, 1).write(&[0.25f32, 0.75]),
    ];
    for image in images {
        for (operation, expected) in [(vk::CompareOp::LESS, 0.25), (vk::CompareOp::GREATER, 0.75)] {
            let sampler = gpu.sampler(
                sampler_info(Filter::LINEAR, Address::REPEAT)
                    .compare_enable(true)
                    .compare_op(operation),
            );
            let share = evaluate(&gpu, &shadow, image.sampled(sampler), [0.375, 0.5, 0.5, 0.0])[0];
            assert_eq!(share, expected, "{:?}, {operation:?}", image.info.format);
        }
    }
}

#[test]
fn a_filter_crosses_the_edge_of_a_cube_in_an_array_unless_it_is_told_not_to() {
    let gpu = Gpu::new();
    let info = image_info(FLOAT, 1, 1)
        .array_layers(12)
        .flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
    let faces = gpu.image_with(info).write(&Vec::from_iter((0..12u8).map(f32::from)));
    let cubes = faces.viewed(|view| view.view_type(vk::ImageViewType::CUBE_ARRAY));
    let kernel = kernel("samplerCubeArray", "textureLod(image, at, 0)");
    // The second cube has 6 at +X and 10 at +Z, which gets a quarter of the weight.
    for (flags, expected) in [
        (Default::default(), 7.0),
        (vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT, 6.0),
    ] {
        let sampler = gpu.sampler(sampler_info(Filter::LINEAR, Address::CLAMP_TO_EDGE).flags(flags));
        assert_eq!(
            evaluate(&gpu, &kernel, cubes.sampled(sampler), [1.0, 0.0, 0.5, 1.0])[0],
            expected,
            "{flags:?}"
        );
    }
}

#[test]
fn a_view_takes_one_slice_of_a_volume_or_several() {
    let gpu = Gpu::new();
    let info = image_info(FLOAT, 1, 1)
        .image_type(vk::ImageType::TYPE_3D)
        .extent(vk::Extent3D {
            width: 1,
            height: 1,
            depth: 4,
        });
    let volume = gpu
        .image_with(info.flags(vk::ImageCreateFlags::TYPE_2D_VIEW_COMPATIBLE_EXT))
        .write(&[10f32, 11.0, 12.0, 13.0]);
    let slice = volume.viewed(|view| {
        view.view_type(vk::ImageViewType::TYPE_2D)
            .subresource_range(volume.range().base_array_layer(2))
    });
    assert_eq!(
        sample(&gpu, slice, sampler_info(Filter::LINEAR, Address::REPEAT), 0.5, 0.0)[0],
        12.0
    );

    let mut slices = vk::ImageViewSlicedCreateInfoEXT::default()
        .slice_offset(1)
        .slice_count(2);
    let slices = volume.viewed(|view| view.push_next(&mut slices)).storage();
    let load = kernel(
        "layout(r32f) image3D",
        "imageLoad(image, ivec3(at)).x, imageSize(image)",
    );
    assert_eq!(
        evaluate(&gpu, &load, slices, [0.0, 0.0, 1.0, 0.0]),
        [12.0, 1.0, 1.0, 2.0]
    );
}
