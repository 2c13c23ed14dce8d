//! Coverage, the places of samples, shading by sample, and the resolving of depth and stencil.

use swiftlet_tests::*;
use vk::{ImageAspectFlags as Aspect, ResolveModeFlags as Resolve, SampleCountFlags as Samples};

fn pixels(gpu: &Gpu, format: vk::Format, width: u32, samples: Samples) -> Image<'_> {
    gpu.image_with(image_info(format, width, 1).samples(samples))
}

fn shade(declarations: &str, body: &str) -> Shader {
    frag(&format!(
        "{declarations}\nlayout(location = 0) out vec4 color; void main() {{ {body} }}"
    ))
}

/// The samples of the colour attachment after a draw over all of it.
fn draw(gpu: &Gpu, route: Route, pass: &Pass<'_>, state: &FullState) -> Vec<[f32; 4]> {
    let prepared = gpu.prepare(route, pass, state, gpu.bindings(&[]));
    gpu.submit(|cmd| cmd.render(pass, || cmd.apply(&prepared).draw(3, 1)));
    gpu.samples(pass.colors[0].image, Aspect::COLOR)
}

const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

#[test]
fn alpha_covers_its_share_of_the_samples_and_then_becomes_one() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[pixels(&gpu, FLOATS, 5, Samples::TYPE_4)]);
    let mut state = FullState::new(
        &pass,
        &[&fullscreen(), &shade("", "color = vec4(floor(gl_FragCoord.x) / 4);")],
    );
    state.core.multisample = state
        .core
        .multisample
        .alpha_to_coverage_enable(true)
        .alpha_to_one_enable(true);
    for route in Route::ALL {
        let samples = draw(&gpu, route, &pass, &state);
        let alphas: Vec<f32> = samples
            .chunks(4)
            .map(|pixel| pixel.iter().map(|sample| sample[3]).sum())
            .collect();
        assert_eq!(alphas, [0.0, 1.0, 2.0, 3.0, 4.0], "{route:?}");
    }
}

#[test]
fn each_sample_is_shaded_at_its_standard_or_chosen_place() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[pixels(&gpu, FLOATS, 1, Samples::TYPE_4)]);
    let shader = shade(
        "layout(location = 0) sample in vec2 uv;",
        "color = vec4(16 * uv, gl_SampleID, gl_SampleMaskIn[0]);",
    );
    let mut state = FullState::new(&pass, &[&fullscreen(), &shader]);
    let standard = [[6.0, 2.0], [14.0, 6.0], [2.0, 10.0], [10.0, 14.0]];
    let chosen = [[1.0, 15.0], [8.0, 8.0], [3.0, 0.0], [12.0, 5.0]];
    for places in [standard, chosen] {
        if places == chosen {
            state.sample_locations = places
                .map(|[x, y]| vk::SampleLocationEXT {
                    x: x / 16.0,
                    y: y / 16.0,
                })
                .into();
        }
        let expected =
            [0, 1, 2, 3].map(|index| [places[index][0], places[index][1], index as f32, (1 << index) as f32]);
        for route in Route::ALL {
            assert_eq!(draw(&gpu, route, &pass, &state), expected, "{route:?}");
        }
    }
}

#[test]
fn a_minimum_of_sample_shading_runs_the_shader_for_each_sample() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[pixels(&gpu, FLOATS, 1, Samples::TYPE_4)]);
    let mut state = FullState::new(&pass, &[&fullscreen(), &shade("", "color = vec4(gl_SampleMaskIn[0]);")]);
    assert_eq!(draw(&gpu, Route::Pipeline, &pass, &state), [[15.0; 4]; 4]);
    state.core.multisample = state
        .core
        .multisample
        .sample_shading_enable(true)
        .min_sample_shading(1.0);
    assert_eq!(
        draw(&gpu, Route::Pipeline, &pass, &state),
        [1.0, 2.0, 4.0, 8.0].map(|mask| [mask; 4])
    );
}

/// A pass whose four samples have the depths 3/8, 1/8, 7/8 and 5/8, and the stencil values 3, 1, 7 and 5.
fn uneven_depths(gpu: &Gpu) -> Pass<'_> {
    let depth = pixels(gpu, vk::Format::D32_SFLOAT_S8_UINT, 1, Samples::TYPE_4);
    let pass = Pass::new(&[pixels(gpu, FLOATS, 1, Samples::TYPE_4)]).depth(depth);
    let exporter = shade(
        "#extension GL_ARB_shader_stencil_export : require",
        "gl_FragStencilRefARB = int[](3, 1, 7, 5)[gl_SampleID]; gl_FragDepth = int[](3, 1, 7, 5)[gl_SampleID] / 8.0;",
    );
    let mut state = Graphics::new(&pass, &[&fullscreen(), &exporter]);
    let face = vk::StencilOpState::default()
        .compare_op(vk::CompareOp::ALWAYS)
        .pass_op(vk::StencilOp::REPLACE)
        .write_mask(!0);
    state.depth_stencil = state.depth_stencil.stencil_test_enable(true).front(face).back(face);
    gpu.run_draw(&pass, &state, &[], 3);
    pass.load()
}

#[test]
fn post_depth_coverage_leaves_out_the_samples_that_failed() {
    let gpu = Gpu::new();
    let pass = uneven_depths(&gpu);
    let shader = shade(
        "#extension GL_ARB_post_depth_coverage : require\nlayout(early_fragment_tests, post_depth_coverage) in;",
        "color = vec4(gl_SampleMaskIn[0]);",
    );
    let samples = draw(
        &gpu,
        Route::Pipeline,
        &pass,
        &FullState::new(&pass, &[&fullscreen(), &shader]),
    );
    assert_eq!(samples[2..], [[0b1100 as f32; 4]; 2]);
}

#[test]
fn depth_and_stencil_are_resolved_each_by_its_own_mode() {
    let gpu = Gpu::new();
    let pass = uneven_depths(&gpu);
    let resolved = gpu.image(vk::Format::D32_SFLOAT_S8_UINT, 1, 1);
    let attachment = pass
        .depth
        .unwrap()
        .info
        .resolve_image_view(resolved.view)
        .resolve_image_layout(vk::ImageLayout::GENERAL);
    for (depth_mode, depth, stencil_mode, stencil) in [
        (Resolve::SAMPLE_ZERO, 0.375, Resolve::MAX, 7),
        (Resolve::MIN, 0.125, Resolve::SAMPLE_ZERO, 3),
        (Resolve::MAX, 0.875, Resolve::MIN, 1),
        (Resolve::AVERAGE, 0.5, Resolve::NONE, 1),
    ] {
        let [depths, stencils] = [depth_mode, stencil_mode].map(|mode| attachment.resolve_mode(mode));
        let info = vk::RenderingInfo::default().render_area(pass.area()).layer_count(1);
        // SAFETY: recording.
        gpu.submit(|cmd| unsafe {
            cmd.device
                .cmd_begin_rendering(cmd.raw, &info.depth_attachment(&depths).stencil_attachment(&stencils));
            cmd.device.cmd_end_rendering(cmd.raw);
        });
        assert_eq!(resolved.read::<f32>(), [depth], "{depth_mode:?}");
        assert_eq!(
            resolved.read_level::<u8>(Aspect::STENCIL, 0),
            [stencil],
            "{stencil_mode:?}"
        );
    }
}

#[test]
fn a_shader_stores_single_samples() {
    let gpu = Gpu::new();
    let image = pixels(&gpu, vk::Format::R32_SFLOAT, 1, Samples::TYPE_4);
    let shader = comp(
        "layout(binding = 0, r32f) uniform image2DMS image;
        void main() { imageStore(image, ivec2(0), int(gl_WorkGroupID.x), vec4(10 * imageSamples(image) + gl_WorkGroupID.x)); }",
    );
    gpu.run_compute(&shader, &[image.storage()], [4, 1, 1]);
    assert_eq!(
        gpu.samples(image, Aspect::COLOR),
        [40.0, 41.0, 42.0, 43.0].map(|red| [red, 0.0, 0.0, 1.0])
    );
}

#[test]
fn without_attachments_each_pipeline_has_its_own_number_of_samples() {
    let gpu = Gpu::new();
    let shape = Pass::new(&[pixels(&gpu, FLOATS, 1, Samples::TYPE_1)]);
    let counter =
        frag("layout(binding = 0) buffer B { uint masks; }; void main() { atomicAdd(masks, gl_SampleMaskIn[0]); }");
    let masks = [(); 2].map(|()| gpu.zeroed(4));
    let pipelines = [(Samples::TYPE_1, masks[0]), (Samples::TYPE_4, masks[1])].map(|(samples, mask)| {
        let mut state = Graphics::new(&shape, &[&fullscreen(), &counter]);
        state.multisample.rasterization_samples = samples;
        gpu.graphics(&state, gpu.bindings(&[mask.storage()]))
    });
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_begin_rendering(
            cmd.raw,
            &vk::RenderingInfo::default().render_area(shape.area()).layer_count(1),
        );
        pipelines.iter().for_each(|&pipeline| cmd.bind(pipeline).draw(3, 1));
        cmd.device.cmd_end_rendering(cmd.raw);
    });
    assert_eq!(masks.map(|mask| mask.read::<u32>()[0]), [0b1, 0b1111]);
}
