//! `SubpassData` of each type: one subpass writes an attachment, and the next reads it.

use super::*;

/// A render pass whose second subpass has the first's colour as its input and `attachments[1]` as its colour.
fn two_subpasses(gpu: &Gpu, attachments: [Image<'_>; 2]) -> (vk::RenderPass, vk::Framebuffer) {
    let layout = vk::ImageLayout::GENERAL;
    let described = attachments.map(|Image { info, .. }| {
        vk::AttachmentDescription::default()
            .format(info.format)
            .samples(info.samples)
            .initial_layout(layout)
            .final_layout(layout)
    });
    let [first, second] = [0, 1].map(|attachment| [vk::AttachmentReference { attachment, layout }]);
    let subpasses = [
        vk::SubpassDescription::default().color_attachments(&first),
        vk::SubpassDescription::default()
            .input_attachments(&first)
            .color_attachments(&second),
    ];
    let dependencies = [vk::SubpassDependency::default()
        .dst_subpass(1)
        .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)
        .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)];
    let views = attachments.map(|image| image.view);
    // SAFETY: the descriptions outlive the calls, and the views fit the render pass.
    unsafe {
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&described)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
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
        (
            pass,
            gpu.own(
                gpu.device.create_framebuffer(&info, None).unwrap(),
                ash::Device::destroy_framebuffer,
            ),
        )
    }
}

/// Writes `base` + 10 × column + sample in GLSL type `prefix`vec4, then checks what each pixel's last sample reads.
fn check(format: vk::Format, prefix: &str, base: f32) {
    for samples in [1, 4] {
        let gpu = Gpu::new();
        let written = gpu.image_with(image_info(format, 2, 1).samples(vk::SampleCountFlags::from_raw(samples)));
        let result = gpu.image(vk::Format::R32_SFLOAT, 2, 1);
        let (render_pass, framebuffer) = two_subpasses(&gpu, [written, result]);
        let write = frag(&format!(
            "layout(location = 0) out {prefix}vec4 c;
            void main() {{ c = {prefix}vec4(0, {base} + 10 * int(gl_FragCoord.x) + gl_SampleID, 0, 0); }}"
        ));
        let (kind, sample) = if samples == 1 { ("", "") } else { ("MS", ", 3") };
        let read = frag(&format!(
            "layout(input_attachment_index = 0, binding = 0) uniform {prefix}subpassInput{kind} t;
            layout(location = 0) out float c;
            void main() {{ c = subpassLoad(t{sample}).g; }}"
        ));
        let pipeline = |subpass, target, shader, bindings| {
            let mut state = Graphics::new(&Pass::new(&[target]), &[&fullscreen(), shader]);
            state.subpass = Some((render_pass, subpass));
            gpu.graphics(&state, gpu.bindings(bindings))
        };
        let input = [written.input()];
        let first = pipeline(0, written, &write, &[]);
        let second = pipeline(1, result, &read, &input);
        let area = Pass::new(&[result]).area();
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(render_pass)
            .framebuffer(framebuffer)
            .render_area(area);
        // SAFETY: the command buffer is recording, and goes through both subpasses.
        gpu.submit(|cmd| unsafe {
            cmd.device
                .cmd_begin_render_pass(cmd.raw, &begin, vk::SubpassContents::INLINE);
            cmd.bind(first).draw(3, 1);
            cmd.device.cmd_next_subpass(cmd.raw, vk::SubpassContents::INLINE);
            cmd.bind(second).draw(3, 1);
            cmd.device.cmd_end_render_pass(cmd.raw);
        });
        let last = base + (samples - 1) as f32;
        assert_eq!(result.read::<f32>(), [last, last + 10.0], "{samples} samples");
    }
}

#[test]
fn float() {
    check(vk::Format::R16G16B16A16_SFLOAT, "", 0.5);
}

#[test]
fn signed() {
    check(vk::Format::R8G8B8A8_SINT, "i", -100.0);
}

#[test]
fn unsigned() {
    check(vk::Format::R16G16_UINT, "u", 60000.0);
}
