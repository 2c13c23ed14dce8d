//! Render pass objects, and renderings that are split.

use swiftlet_tests::*;

const FORMAT: vk::Format = vk::Format::R32_UINT;

fn writes(value: &str) -> Shader {
    frag(&format!(
        "layout(input_attachment_index = 0, binding = 0) uniform usubpassInput earlier;
        layout(location = 0) out uint color;
        void main() {{ color = {value}; }}"
    ))
}

#[test]
fn an_attachment_is_cleared_once_and_kept_for_later_subpasses() {
    let gpu = Gpu::new();
    let [first, second] = [(); 2].map(|()| gpu.image(FORMAT, 2, 1));
    let description = vk::AttachmentDescription::default()
        .format(FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .final_layout(vk::ImageLayout::GENERAL);
    let attachments = [description.store_op(vk::AttachmentStoreOp::DONT_CARE), description];
    let [zero, one] = [0, 1].map(|attachment| {
        [vk::AttachmentReference {
            attachment,
            layout: vk::ImageLayout::GENERAL,
        }]
    });
    let subpass = vk::SubpassDescription::default();
    let subpasses = [
        subpass.color_attachments(&zero),
        subpass.color_attachments(&zero),
        subpass.input_attachments(&zero).color_attachments(&one),
    ];
    let views = [first.view, second.view];
    // SAFETY: the descriptions outlive the calls, and the objects the submission.
    unsafe {
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses);
        let pass = gpu.own(
            gpu.device.create_render_pass(&info, None).unwrap(),
            ash::Device::destroy_render_pass,
        );
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views)
            .width(2)
            .height(1)
            .layers(1);
        let framebuffer = gpu.own(
            gpu.device.create_framebuffer(&info, None).unwrap(),
            ash::Device::destroy_framebuffer,
        );
        let shape = Pass::new(&[first]);
        let bindings = gpu.bindings(&[first.input()]);
        let pipeline = |subpass, value, width| {
            let mut state = Graphics::new(&shape, &[&fullscreen(), &writes(value)]);
            (state.subpass, state.scissors[0].extent.width) = (Some((pass, subpass)), width);
            gpu.graphics(&state, bindings)
        };
        let left = pipeline(0, "7", 1);
        let sum = pipeline(2, "subpassLoad(earlier).x + 100", 2);
        let clears = [3, 0].map(|value| vk::ClearValue {
            color: vk::ClearColorValue { uint32: [value; 4] },
        });
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(framebuffer)
            .clear_values(&clears);
        gpu.submit(|cmd| {
            cmd.device
                .cmd_begin_render_pass(cmd.raw, &begin.render_area(shape.area()), vk::SubpassContents::INLINE);
            cmd.bind(left).draw(3, 1);
            (0..2).for_each(|_| cmd.device.cmd_next_subpass(cmd.raw, vk::SubpassContents::INLINE));
            cmd.bind(sum).draw(3, 1);
            cmd.device.cmd_end_render_pass(cmd.raw);
        });
    }
    assert_eq!(second.read::<u32>(), [107, 103]);
}

#[test]
fn a_resumed_rendering_does_not_clear_again() {
    let gpu = Gpu::new();
    let target = gpu.image(FORMAT, 1, 1);
    let pass = Pass::new(&[target]);
    let pipeline = gpu.graphics(
        &Graphics::new(&pass, &[&fullscreen(), &writes("9")]),
        gpu.bindings(&[target.input()]),
    );
    gpu.submit(|cmd| cmd.render_and_resume(&pass, || cmd.bind(pipeline).draw(3, 1)));
    assert_eq!(target.read::<u32>(), [9]);
}

#[test]
fn depth_and_stencil_can_share_an_input_attachment_index() {
    let gpu = Gpu::new();
    let target = gpu.image(FORMAT, 1, 1);
    let both = gpu.image(vk::Format::D32_SFLOAT_S8_UINT, 1, 1);
    let mut pass = Pass::new(&[target]).depth(both);
    pass.depth.as_mut().unwrap().info.clear_value.depth_stencil = vk::ClearDepthStencilValue {
        depth: 0.75,
        stencil: 6,
    };
    let shader = frag(
        "layout(input_attachment_index = 1, binding = 0) uniform subpassInput depth;
        layout(input_attachment_index = 1, binding = 1) uniform usubpassInput stencil;
        layout(location = 0) out uint color;
        void main() { color = uint(subpassLoad(depth).x * 1000) + subpassLoad(stencil).x; }",
    );
    let inputs = [vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL].map(|aspect| {
        both.viewed(|view| view.subresource_range(both.range().aspect_mask(aspect)))
            .input()
    });
    let indices = vk::RenderingInputAttachmentIndexInfoKHR::default().color_attachment_input_indices(&[0]);
    let indices = indices
        .depth_input_attachment_index(&1)
        .stencil_input_attachment_index(&1);
    let mut state = Graphics::new(&pass, &[&fullscreen(), &shader]);
    (state.next, state.depth_stencil.depth_test_enable) = (Some((&raw const indices).cast()), vk::FALSE);
    let pipeline = gpu.graphics(&state, gpu.bindings(&inputs));
    let local_read = ash::khr::dynamic_rendering_local_read::Device::new(&gpu.instance, &gpu.device);
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            // SAFETY: recording.
            unsafe { (local_read.fp().cmd_set_rendering_input_attachment_indices_khr)(cmd.raw, &indices) };
            cmd.bind(pipeline).draw(3, 1);
        });
    });
    assert_eq!(target.read::<u32>(), [756]);
}

#[test]
fn a_single_sampled_attachment_keeps_its_samples_while_suspended() {
    let gpu = Gpu::new();
    let flags = vk::ImageCreateFlags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT;
    let target = gpu
        .image_with(image_info(vk::Format::R32_SFLOAT, 2, 1).flags(flags))
        .write(&[8f32, 16.0]);
    let pass = Pass::new(&[target]).load();
    let four = vk::SampleCountFlags::TYPE_4;
    let first_sample = |value: f32| {
        let shader = frag(&format!(
            "layout(location = 0) out float c; void main() {{ c = {value}; gl_SampleMask[0] = 1; }}"
        ));
        let mut state = Graphics::new(&pass, &[&fullscreen(), &shader]);
        state.multisample.rasterization_samples = four;
        gpu.graphics(&state, gpu.bindings(&[]))
    };
    let steps = [
        (vk::RenderingFlags::SUSPENDING, first_sample(100.0)),
        (vk::RenderingFlags::RESUMING, first_sample(4.0)),
    ];
    // With no resolve mode, the samples are averaged.
    let colors = [pass.colors[0].info];
    let samples = vk::MultisampledRenderToSingleSampledInfoEXT::default().rasterization_samples(four);
    let mut samples = samples.multisampled_render_to_single_sampled_enable(true);
    let info = vk::RenderingInfo::default()
        .render_area(pass.area())
        .layer_count(1)
        .color_attachments(&colors);
    let info = info.push_next(&mut samples);
    // SAFETY: the command buffer is recording.
    gpu.submit(|cmd| unsafe {
        for (flags, pipeline) in steps {
            cmd.device.cmd_begin_rendering(cmd.raw, &info.flags(flags));
            cmd.bind(pipeline).draw(3, 1);
            cmd.device.cmd_end_rendering(cmd.raw);
        }
    });
    assert_eq!(target.read::<f32>(), [7.0, 13.0]);
}
