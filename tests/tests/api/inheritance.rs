//! What a secondary command buffer takes over from the one that executes it.

use swiftlet_tests::*;

#[test]
fn a_secondary_buffer_draws_in_the_rendering_the_query_and_the_condition_of_its_caller() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let target = gpu.image(vk::Format::R32_SFLOAT, 3, 1);
    let pass = Pass::new(&[target]);
    let adder = frag("layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
    let mut state = Graphics::new(&pass, &[&fullscreen(), &adder]);
    state.blends[0] = ALPHA_BLEND.dst_color_blend_factor(vk::BlendFactor::ONE);
    let pipeline = gpu.graphics(&state, gpu.bindings(&[]));

    let formats = [target.info.format];
    let rendering = vk::CommandBufferInheritanceRenderingInfo::default().color_attachment_formats(&formats);
    let mut rendering = rendering.rasterization_samples(target.info.samples);
    let mut conditional =
        vk::CommandBufferInheritanceConditionalRenderingInfoEXT::default().conditional_rendering_enable(true);
    let precise = vk::QueryControlFlags::PRECISE;
    let inherited = vk::CommandBufferInheritanceInfo::default()
        .occlusion_query_enable(true)
        .query_flags(precise);
    let inherited = inherited.push_next(&mut rendering).push_next(&mut conditional);
    let usage = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE | vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .level(vk::CommandBufferLevel::SECONDARY);
    // SAFETY: the command buffer is begun, recorded and ended in turn.
    let secondary = unsafe {
        let raw = device.allocate_command_buffers(&info.command_buffer_count(1)).unwrap()[0];
        device
            .begin_command_buffer(
                raw,
                &vk::CommandBufferBeginInfo::default()
                    .flags(usage)
                    .inheritance_info(&inherited),
            )
            .unwrap();
        Cmd::new(&gpu, raw).bind(pipeline).draw(3, 1);
        device.end_command_buffer(raw).unwrap();
        raw
    };

    let conditions = gpu.extension(ash::ext::conditional_rendering::Device::new);
    let condition = gpu.buffer_with(4, vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
    let colors = [pass.colors[0].info];
    let info = vk::RenderingInfo::default()
        .render_area(pass.area())
        .layer_count(1)
        .color_attachments(&colors);
    for (value, draws) in [(1u32, 2u8), (0, 0)] {
        condition.write(&[value]);
        let query = gpu.query(vk::QueryType::OCCLUSION, Default::default());
        let condition = vk::ConditionalRenderingBeginInfoEXT::default().buffer(condition.handle);
        // SAFETY: recording, and each scope is ended within the one around it.
        gpu.submit(|cmd| unsafe {
            device.cmd_begin_query(cmd.raw, query.pool, 0, precise);
            (conditions.fp().cmd_begin_conditional_rendering_ext)(cmd.raw, &condition);
            device.cmd_begin_rendering(
                cmd.raw,
                &info.flags(vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS),
            );
            device.cmd_execute_commands(cmd.raw, &[secondary; 2]);
            device.cmd_end_rendering(cmd.raw);
            (conditions.fp().cmd_end_conditional_rendering_ext)(cmd.raw);
            device.cmd_end_query(cmd.raw, query.pool, 0);
        });
        assert_eq!(target.read::<f32>(), [f32::from(draws); 3]);
        assert_eq!(query.results(), Some([3 * u64::from(draws)]));
    }
}
