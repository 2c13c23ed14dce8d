//! Fragments that cover several pixels, at the rates of pipelines, primitives and attachments.

use ash::khr::fragment_shading_rate;
use swiftlet_tests::*;
use vk::FragmentShadingRateCombinerOpKHR as Combiner;

const EXTENSION: &str = "#extension GL_EXT_fragment_shading_rate : require";
const SIZES: [[u32; 2]; 4] = [[1, 1], [1, 2], [2, 1], [2, 2]];
const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;

/// A size as shaders and attachments give it.
fn code([width, height]: [u32; 2]) -> u32 {
    width.ilog2() << 2 | height.ilog2()
}

/// The centre of the fragment that has a pixel.
fn centre(pixel: [u32; 2], size: [u32; 2]) -> [f32; 2] {
    [0, 1].map(|axis| (pixel[axis] / size[axis] * size[axis]) as f32 + size[axis] as f32 / 2.0)
}

fn fragment_shader(declarations: &str, body: &str) -> Shader {
    frag(&format!(
        "{EXTENSION}\n{declarations}\nlayout(location = 0) out vec4 color; void main() {{ {body} }}"
    ))
}

fn at_size(pass: &Pass<'_>, shaders: &[&Shader], size: [u32; 2]) -> FullState {
    FullState {
        fragment_size: Some(size),
        ..FullState::new(pass, shaders)
    }
}

fn draw(gpu: &Gpu, route: Route, pass: &Pass<'_>, state: &FullState, instances: u32) {
    let prepared = gpu.prepare(route, pass, state, gpu.bindings(&[]));
    gpu.submit(|cmd| cmd.render(pass, || cmd.apply(&prepared).draw(3, instances)));
}

/// Checks each pixel of the first attachment.
#[track_caller]
fn assert_pixels(pass: &Pass<'_>, expected: impl Fn([u32; 2]) -> [f32; 4]) {
    let width = pass.area().extent.width;
    for (index, found) in (0..).zip(pass.colors[0].image.read::<[f32; 4]>()) {
        let pixel = [index % width, index / width];
        let expected = expected(pixel);
        let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3);
        assert!(is_close, "{pixel:?} is {found:?}, not {expected:?}");
    }
}

#[test]
fn the_rates_are_listed_from_the_widest() {
    let gpu = Gpu::new();
    let list = fragment_shading_rate::Instance::new(&gpu.entry, &gpu.instance)
        .fp()
        .get_physical_device_fragment_shading_rates_khr;
    let mut rates = [vk::PhysicalDeviceFragmentShadingRateKHR::default(); 8];
    let mut count = 8;
    // SAFETY: there is room for `count`.
    unsafe { list(gpu.physical, &mut count, rates.as_mut_ptr()) }
        .result()
        .unwrap();
    let sizes = rates.map(|rate| [rate.fragment_size.width, rate.fragment_size.height]);
    assert_eq!(sizes[..count as usize], [[2, 2], [2, 1], [1, 2], [1, 1]]);
}

#[test]
fn a_fragment_has_one_centre_and_wider_derivatives_for_all_its_pixels() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(FLOATS, 77, 67)]);
        let body =
            "color = vec4(gl_FragCoord.x, uv.y * 67, dFdx(uv.x) * 77 + 10 * dFdy(uv.y) * 67, gl_ShadingRateEXT);";
        let fragment = fragment_shader("layout(location = 0) in vec2 uv;", body);
        let asked = SIZES.into_iter().chain([[4, 1], [4, 4]]);
        for (asked, route) in asked.zip(Route::ALL.into_iter().cycle()) {
            draw(
                &gpu,
                route,
                &pass,
                &at_size(&pass, &[&fullscreen(), &fragment], asked),
                1,
            );
            let size = asked.map(|length| length.min(2));
            assert_pixels(&pass, |pixel| {
                let [x, y] = centre(pixel, size);
                [x, y, (size[0] + 10 * size[1]) as f32, code(size) as f32]
            });
        }
    });
}

#[test]
fn the_shader_runs_once_for_each_fragment_while_edges_and_discards_stay_exact() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(FLOATS, 16, 16)]);
        let is_covered = |[x, y]: [u32; 2]| x + y <= 12;
        let vertex = vert(
            "void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex / 2) * 13.5 / 8 - 1, 0, 1); }",
        );
        let fragment = fragment_shader(
            "#extension GL_KHR_shader_subgroup_basic : require
            layout(binding = 0) buffer Counter { uint runs; };",
            "atomicAdd(runs, 1); if (gl_FragCoord.y < 2) discard; color = vec4(gl_FragCoord.xy, 0, gl_SubgroupInvocationID < 64);",
        );
        for size in SIZES {
            let runs = gpu.zeroed(4);
            let statistic = vk::QueryPipelineStatisticFlags::FRAGMENT_SHADER_INVOCATIONS;
            let invocations = gpu.query(vk::QueryType::PIPELINE_STATISTICS, statistic);
            let samples = gpu.query(vk::QueryType::OCCLUSION, Default::default());
            let state = at_size(&pass, &[&vertex, &fragment], size);
            let prepared = gpu.prepare(Route::Pipeline, &pass, &state, gpu.bindings(&[runs.storage()]));
            gpu.submit(|cmd| {
                let draw = || cmd.apply(&prepared).draw(3, 1);
                cmd.render(&pass, || invocations.count(cmd, 0, || samples.count(cmd, 0, draw)));
            });
            assert_pixels(&pass, |pixel| {
                let [x, y] = centre(pixel, size);
                if is_covered(pixel) && y > 2.0 {
                    [x, y, 0.0, 1.0]
                } else {
                    [0.0; 4]
                }
            });
            // A fragment has a covered pixel if its first one is.
            let firsts = (0..256).map(|index| [index % 16 * size[0], index / 16 * size[1]]);
            let fragments = firsts.filter(|&pixel| is_covered(pixel)).count();
            assert_eq!(runs.read::<u32>(), [fragments as u32], "{size:?}");
            assert_eq!(invocations.results(), Some([fragments as u64]));
            assert_eq!(samples.results(), Some([66]));
        }
    });
}

/// Instance `n` covers everything, with the rate that stands at `n` in a list.
fn layers_at_rates(sizes: &[[u32; 2]]) -> Shader {
    let codes = Vec::from_iter(sizes.iter().map(|&size| code(size).to_string())).join(", ");
    vert(&format!(
        "{EXTENSION}
        void main() {{
            gl_Position = vec4(vec2(gl_VertexIndex & 2, gl_VertexIndex << 1 & 2) * 2 - 1, 0, 1);
            gl_PrimitiveShadingRateEXT = gl_VertexIndex == 0 ? int[]({codes})[gl_InstanceIndex] : 0;
        }}"
    ))
}

/// 9 × 2 texels, which leave the last rows and columns of 80 × 20 pixels without a rate.
fn rate_image(gpu: &Gpu) -> Image<'_> {
    let usage = vk::ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR | vk::ImageUsageFlags::TRANSFER_DST;
    let codes = Vec::from_iter((0..18).map(|texel| code(SIZES[texel % 4]) as u8));
    gpu.image_with(image_info(vk::Format::R8_UINT, 9, 2).usage(usage))
        .write(&codes)
}

fn size_in_rate_image([x, y]: [u32; 2]) -> [u32; 2] {
    if x < 72 && y < 16 {
        SIZES[(y / 8 * 9 + x / 8) as usize % 4]
    } else {
        [1, 1]
    }
}

fn combine(op: Combiner, a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
    [0, 1].map(|axis| match op {
        Combiner::KEEP => a[axis],
        Combiner::REPLACE => b[axis],
        Combiner::MIN => a[axis].min(b[axis]),
        Combiner::MAX => a[axis].max(b[axis]),
        _ => (a[axis] * b[axis]).min(2),
    })
}

#[test]
fn the_three_rates_combine_and_blended_primitives_keep_their_order() {
    const PRIMITIVES: [[u32; 2]; 5] = [[2, 2], [1, 1], [1, 2], [2, 2], [2, 1]];
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let pass = Pass {
            rates: Some(rate_image(&gpu)),
            ..Pass::new(&[gpu.image(FLOATS, 80, 20)])
        };
        let fragment = fragment_shader("", "color = vec4(gl_FragCoord.xy, gl_ShadingRateEXT, 0.5);");
        let mut state = at_size(&pass, &[&layers_at_rates(&PRIMITIVES), &fragment], [2, 1]);
        state.core.blends.fill(ALPHA_BLEND);
        let ops = [
            Combiner::KEEP,
            Combiner::REPLACE,
            Combiner::MIN,
            Combiner::MAX,
            Combiner::MUL,
        ];
        for (first, second) in ops.into_iter().flat_map(|first| ops.map(|second| (first, second))) {
            state.rate_combiners = [first, second];
            draw(&gpu, Route::Pipeline, &pass, &state, PRIMITIVES.len() as u32);
            assert_pixels(&pass, |pixel| {
                PRIMITIVES.into_iter().fold([0.0; 4], |below, primitive| {
                    let size = combine(second, combine(first, [2, 1], primitive), size_in_rate_image(pixel));
                    let [x, y] = centre(pixel, size);
                    let color = [x, y, code(size) as f32, 1.0];
                    [0, 1, 2, 3].map(|channel| f32::midpoint(color[channel], below[channel]))
                })
            });
        }
    });
}

#[test]
fn a_subpass_takes_rates_from_its_attachment() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(FLOATS, 80, 20)]);
    let images = [pass.colors[0].image, rate_image(&gpu)];
    let general = vk::ImageLayout::GENERAL;
    let descriptions = images.map(|image| {
        let description = vk::AttachmentDescription2::default().format(image.info.format);
        description
            .samples(image.info.samples)
            .initial_layout(general)
            .final_layout(general)
    });
    let references = [0, 1].map(|index| vk::AttachmentReference2::default().attachment(index).layout(general));
    let mut rates = vk::FragmentShadingRateAttachmentInfoKHR::default()
        .fragment_shading_rate_attachment(&references[1])
        .shading_rate_attachment_texel_size(vk::Extent2D { width: 8, height: 8 });
    let subpasses = [vk::SubpassDescription2::default()
        .color_attachments(&references[..1])
        .push_next(&mut rates)];
    let info = vk::RenderPassCreateInfo2::default()
        .attachments(&descriptions)
        .subpasses(&subpasses);
    // SAFETY: the description outlives the call.
    let render_pass = unsafe { gpu.device.create_render_pass2(&info, None) }.unwrap();
    let views = images.map(|image| image.view);
    let info = vk::FramebufferCreateInfo::default().render_pass(gpu.own(render_pass, ash::Device::destroy_render_pass));
    let info = info.attachments(&views).width(80).height(20).layers(1);
    // SAFETY: as above.
    let framebuffer = unsafe { gpu.device.create_framebuffer(&info, None) }.unwrap();
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(render_pass)
        .framebuffer(gpu.own(framebuffer, ash::Device::destroy_framebuffer))
        .render_area(pass.area());

    let mut state = FullState::new(
        &pass,
        &[&fullscreen(), &fragment_shader("", "color = vec4(gl_ShadingRateEXT);")],
    );
    state.rate_combiners = [Combiner::KEEP, Combiner::REPLACE];
    state.core.subpass = Some((render_pass, 0));
    let prepared = gpu.prepare(Route::Pipeline, &pass, &state, gpu.bindings(&[]));
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_begin_render_pass(cmd.raw, &begin, vk::SubpassContents::INLINE);
        cmd.apply(&prepared).draw(3, 1);
        cmd.device.cmd_end_render_pass(cmd.raw);
    });
    assert_pixels(&pass, |pixel| [code(size_in_rate_image(pixel)) as f32; 4]);
}

#[test]
fn a_centroid_lies_in_the_primitive_and_samples_keep_their_coverage() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let target = gpu.image_with(image_info(FLOATS, 4, 4).samples(vk::SampleCountFlags::TYPE_4));
        let resolved = gpu.image(FLOATS, 4, 4);
        let pass = Pass::new(&[target]).resolve(resolved);
        // It covers what is right of 1.75, which of column 1 is the sample at (0.875, 0.375).
        let vertex = vert(
            "layout(location = 0) out vec2 place;
            void main() { place = vec2(1.75, 0) + vec2(gl_VertexIndex & 2, gl_VertexIndex << 1 & 2) * 8; gl_Position = vec4(place / 2 - 1, 0, 1); }",
        );
        let fragment = fragment_shader(
            "layout(location = 0) centroid in vec2 place;",
            "color = vec4(place, gl_FragCoord.x, 1);",
        );
        draw(
            &gpu,
            Route::Pipeline,
            &pass,
            &at_size(&pass, &[&vertex, &fragment], [2, 1]),
            1,
        );
        assert_pixels(&Pass::new(&[resolved]), |[x, y]| match x {
            0 => [0.0; 4],
            1 => [1.875, y as f32 + 0.375, 1.0, 1.0].map(|value| value / 4.0),
            _ => [3.0, y as f32 + 0.5, 3.0, 1.0],
        });
    });
}

#[test]
fn depth_is_tested_for_each_pixel_and_a_shader_that_writes_it_runs_for_each() {
    let gpu = Gpu::new();
    let depths = Vec::from_iter((0..64).map(|index| (index % 3) as f32 / 2.0));
    let depth = gpu.image(vk::Format::D32_SFLOAT, 8, 8);
    let mut pass = Pass::new(&[gpu.image(FLOATS, 8, 8)]).depth(depth);
    pass.depth.as_mut().unwrap().info.load_op = vk::AttachmentLoadOp::LOAD;
    for (statement, size) in [
        ("", [2, 2]),
        ("if (gl_FragCoord.x > 9) discard;", [2, 2]),
        ("gl_FragDepth = 0.5;", [1, 1]),
    ] {
        depth.write(&depths);
        let fragment = fragment_shader(
            "",
            &format!("{statement} color = vec4(gl_FragCoord.xy, gl_ShadingRateEXT, 1);"),
        );
        draw(
            &gpu,
            Route::Pipeline,
            &pass,
            &at_size(&pass, &[&fullscreen(), &fragment], [2, 2]),
            1,
        );
        assert_pixels(&pass, |pixel| {
            let [x, y] = centre(pixel, size);
            if (pixel[1] * 8 + pixel[0]) % 3 == 2 {
                [x, y, code(size) as f32, 1.0]
            } else {
                [0.0; 4]
            }
        });
    }
}

#[test]
fn a_fragment_reads_its_first_pixel_of_input_attachments_and_sees_earlier_fragments() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let numbers = Vec::from_iter((0..63).map(|pixel| [pixel as f32; 4]));
        let [target, other] = [(); 2].map(|()| gpu.image(FLOATS, 9, 7));
        let pass = Pass::new(&[target]).load();
        let fragment = fragment_shader(
            "layout(input_attachment_index = 0, binding = 0) uniform subpassInput own;
            layout(input_attachment_index = 1, binding = 1) uniform subpassInput other;",
            "color = vec4(subpassLoad(own).x + 100, subpassLoad(other).x, gl_ShadingRateEXT, 1);",
        );
        let bindings = gpu.bindings(&[target.input(), other.write(&numbers).input()]);
        for size in SIZES {
            target.write(&numbers);
            let mut state = at_size(&pass, &[&fullscreen(), &fragment], size);
            state.core.blend.flags = vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
            let prepared = gpu.prepare(Route::Pipeline, &pass, &state, bindings);
            gpu.submit(|cmd| cmd.render(&pass, || cmd.apply(&prepared).draw(3, 3)));
            assert_pixels(&pass, |[x, y]| {
                let first = (y / size[1] * size[1] * 9 + x / size[0] * size[0]) as f32;
                [first + 300.0, first, code(size) as f32, 1.0]
            });
        }
    });
}
