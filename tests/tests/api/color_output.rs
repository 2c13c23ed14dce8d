//! How a fragment's outputs reach the attachments: logic operations, a second source, masks and locations.

use swiftlet_tests::*;

/// Checks the one pixel of each attachment after a draw over it, by every route.
#[track_caller]
fn assert_draws<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(
    gpu: &Gpu,
    pass: &Pass<'_>,
    state: &FullState,
    expected: &[T],
) {
    for route in Route::ALL {
        let prepared = gpu.prepare(route, pass, state, gpu.bindings(&[]));
        gpu.submit(|cmd| cmd.render(pass, || cmd.apply(&prepared).draw(3, 1)));
        let pixels: Vec<T> = pass.colors.iter().map(|color| color.image.read()[0]).collect();
        assert_eq!(
            pixels, expected,
            "{route:?}, {:?}, {:?}",
            state.core.blend, state.core.blends
        );
    }
}

#[test]
fn logic_operations_follow_their_truth_tables() {
    use vk::LogicOp as Op;
    let gpu = Gpu::new();
    let mut pass = Pass::new(&[gpu.image(vk::Format::R8_UINT, 1, 1)]);
    pass.colors[0].info.clear_value.color = vk::ClearColorValue {
        uint32: [0b1010_1010; 4],
    };
    let source = frag("layout(location = 0) out uint color; void main() { color = 0xcc; }");
    let mut state = FullState::new(&pass, &[&fullscreen(), &source]);
    // The source is 1100 and the destination 1010, twice over.
    for (operation, bits) in [
        (Op::CLEAR, 0b0000u8),
        (Op::AND, 0b1000),
        (Op::AND_REVERSE, 0b0100),
        (Op::COPY, 0b1100),
        (Op::AND_INVERTED, 0b0010),
        (Op::NO_OP, 0b1010),
        (Op::XOR, 0b0110),
        (Op::OR, 0b1110),
        (Op::NOR, 0b0001),
        (Op::EQUIVALENT, 0b1001),
        (Op::INVERT, 0b0101),
        (Op::OR_REVERSE, 0b1101),
        (Op::COPY_INVERTED, 0b0011),
        (Op::OR_INVERTED, 0b1011),
        (Op::NAND, 0b0111),
        (Op::SET, 0b1111),
    ] {
        state.core.blend = state.core.blend.logic_op_enable(true).logic_op(operation);
        assert_draws(&gpu, &pass, &state, &[bits << 4 | bits]);
    }
}

fn floats(gpu: &Gpu) -> Image<'_> {
    gpu.image(vk::Format::R32G32B32A32_SFLOAT, 1, 1)
}

#[test]
fn a_second_source_gives_blend_factors() {
    use vk::BlendFactor as Factor;
    let gpu = Gpu::new();
    let pass = Pass::new(&[floats(&gpu)]).clear([80.0; 4]);
    let sources = frag(
        "layout(location = 0, index = 0) out vec4 first;
        layout(location = 0, index = 1) out vec4 second;
        void main() { first = vec4(8); second = vec4(0, 0.5, 1, 0.25); }",
    );
    let mut state = FullState::new(&pass, &[&fullscreen(), &sources]);
    state.core.blends[0] = ALPHA_BLEND
        .src_color_blend_factor(Factor::SRC1_COLOR)
        .dst_color_blend_factor(Factor::ONE_MINUS_SRC1_COLOR)
        .src_alpha_blend_factor(Factor::SRC1_ALPHA)
        .dst_alpha_blend_factor(Factor::ONE_MINUS_SRC1_ALPHA);
    assert_draws(&gpu, &pass, &state, &[[80f32, 44.0, 8.0, 62.0]]);
}

#[test]
fn advanced_blending_weighs_by_the_overlap_and_takes_straight_colours() {
    use vk::BlendOverlapEXT as Overlap;
    let gpu = Gpu::new();
    let pass = Pass::new(&[floats(&gpu)]).clear([0.0, 0.25, 0.25, 0.25]);
    let source = frag("layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 1, 0.5); }");
    let mut state = FullState::new(&pass, &[&fullscreen(), &source]);
    state.core.blends[0] = ALPHA_BLEND
        .color_blend_op(vk::BlendOp::MULTIPLY_EXT)
        .alpha_blend_op(vk::BlendOp::MULTIPLY_EXT);
    // Red is the area of the source alone, green that of the destination alone, and blue and alpha that of either.
    for (overlap, expected) in [
        (Overlap::UNCORRELATED, [0.375f32, 0.125, 0.625, 0.625]),
        (Overlap::CONJOINT, [0.25, 0.0, 0.5, 0.5]),
        (Overlap::DISJOINT, [0.5, 0.25, 0.75, 0.75]),
    ] {
        let parameters = vk::PipelineColorBlendAdvancedStateCreateInfoEXT::default().blend_overlap(overlap);
        state.advanced_blend = Some(parameters.src_premultiplied(false).dst_premultiplied(true));
        assert_draws(&gpu, &pass, &state, &[expected]);
    }
}

/// Writes 1, 2 and 3 to all channels of locations 0, 1 and 2.
fn three_outputs() -> Shader {
    frag("layout(location = 0) out vec4 colors[3]; void main() { colors = vec4[](vec4(1), vec4(2), vec4(3)); }")
}

#[test]
fn each_attachment_has_its_own_mask_switch_and_equation() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[(); 3].map(|()| floats(&gpu))).clear([10.0; 4]);
    let mut state = FullState::new(&pass, &[&fullscreen(), &three_outputs()]);
    state.core.blends[0].color_write_mask = vk::ColorComponentFlags::G | vk::ColorComponentFlags::A;
    state.disabled_attachments = 0b010;
    state.core.blends[2] = ALPHA_BLEND;
    let blended = [3.0 * 3.0 - 2.0 * 10.0, -11.0, -11.0, 3.0 - 2.0 * 10.0];
    assert_draws(&gpu, &pass, &state, &[[10f32, 1.0, 10.0, 1.0], [10.0; 4], blended]);
}

#[test]
fn locations_are_mapped_to_other_attachments() {
    let gpu = Gpu::new();
    let targets = [(); 3].map(|()| floats(&gpu));
    let pass = Pass::new(&targets);
    let locations = vk::RenderingAttachmentLocationInfoKHR::default();
    let locations = locations.color_attachment_locations(&[2, vk::ATTACHMENT_UNUSED, 0]);
    let mut state = Graphics::new(&pass, &[&fullscreen(), &three_outputs()]);
    state.next = Some((&raw const locations).cast());
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
    let local_read = gpu.extension(ash::khr::dynamic_rendering_local_read::Device::new);
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            // SAFETY: recording.
            unsafe { (local_read.fp().cmd_set_rendering_attachment_locations_khr)(cmd.raw, &locations) };
            cmd.bind(pipeline).draw(3, 1);
        });
    });
    assert_eq!(targets.map(|target| target.read::<[f32; 4]>()[0][0]), [3.0, 0.0, 1.0]);
}

#[test]
fn a_pipeline_may_have_attachments_that_the_rendering_lacks() {
    let gpu = Gpu::new();
    let targets = [(); 3].map(|()| floats(&gpu));
    let pass = Pass::new(&targets);
    let pipeline = gpu.graphics(
        &Graphics::new(&pass, &[&fullscreen(), &three_outputs()]),
        gpu.bindings(&[]),
    );
    let colors = [
        pass.colors[0].info.image_view(vk::ImageView::null()),
        pass.colors[1].info,
    ];
    let info = vk::RenderingInfo::default()
        .render_area(pass.area())
        .layer_count(1)
        .color_attachments(&colors);
    // SAFETY: this is the command's type, and the command buffer is recording.
    unsafe {
        let end: unsafe extern "system" fn(vk::CommandBuffer, *const ()) = gpu.command(c"vkCmdEndRendering2KHR");
        gpu.submit(|cmd| {
            cmd.device.cmd_begin_rendering(cmd.raw, &info);
            cmd.bind(pipeline).draw(3, 1);
            end(cmd.raw, std::ptr::null());
        });
    }
    assert_eq!(targets[1].read::<[f32; 4]>(), [[2.0; 4]]);
}
