//! Drawing to several layers: all at once by multiview, or one by `gl_Layer`.

use swiftlet_tests::*;

/// One pixel in each of four layers, which start at 9.
fn layers(gpu: &Gpu) -> Image<'_> {
    gpu.image_with(image_info(vk::Format::R32_UINT, 1, 1).array_layers(4))
        .write(&[9u32; 4])
}

/// The stages append their view's index to `digits`.
fn with_view(source: &str) -> String {
    format!("#extension GL_EXT_multiview : require\n#define APPEND(digits) (10 * (digits) + gl_ViewIndex)\n{source}")
}

fn vertex_and_fragment() -> [Shader; 2] {
    let vertex = "layout(location = 0) out uint digits;
        void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
            digits = APPEND(7);
        }";
    let fragment = "layout(location = 0) flat in uint digits;
        layout(location = 0) out uint color;
        void main() { color = APPEND(digits); }";
    [vert(&with_view(vertex)), frag(&with_view(fragment))]
}

#[test]
fn every_stage_sees_its_view_and_other_layers_are_untouched() {
    let gpu = Gpu::new();
    let [vertex, fragment] = vertex_and_fragment();
    let control = tesc(&with_view(
        "layout(vertices = 3) out;
        layout(location = 0) in uint before[];
        layout(location = 0) out uint after[];
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            after[gl_InvocationID] = APPEND(before[0]);
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
        }",
    ));
    let evaluation = tese(&with_view(
        "layout(triangles) in;
        layout(location = 0) in uint before[];
        layout(location = 0) out uint after;
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            after = APPEND(before[0]);
        }",
    ));
    let geometry = geom(&with_view(
        "layout(triangles) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in uint before[];
        layout(location = 0) out uint after;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position;
                after = APPEND(before[0]);
                EmitVertex();
            }
        }",
    ));
    let target = layers(&gpu);
    let mut pass = Pass::new(&[target]);
    pass.view_mask = 0b1010;
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&vertex, &fragment]), &[], 3);
    assert_eq!(target.read::<u32>(), [9, 711, 9, 733]);

    let all = Graphics::new(&pass, &[&vertex, &control, &evaluation, &geometry, &fragment]);
    let mut all = all.topology(vk::PrimitiveTopology::PATCH_LIST);
    all.tessellation.patch_control_points = 3;
    gpu.run_draw(&pass, &all, &[], 3);
    assert_eq!(target.read::<u32>(), [9, 711111, 9, 733333]);
}

#[test]
fn each_subpass_has_its_own_views_of_an_imageless_framebuffer() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let target = layers(&gpu);
    let general = vk::ImageLayout::GENERAL;
    let attachment = vk::AttachmentDescription2::default()
        .format(target.info.format)
        .samples(target.info.samples);
    let attachments = [attachment
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .initial_layout(general)
        .final_layout(general)];
    let colors = [vk::AttachmentReference2::default().layout(general)];
    // The second subpass draws nothing, so its view is only cleared.
    let subpasses = [0b0001, 0b0010, 0b0100].map(|views| {
        vk::SubpassDescription2::default()
            .color_attachments(&colors)
            .view_mask(views)
    });
    let formats = [target.info.format];
    let shape = vk::FramebufferAttachmentImageInfo::default()
        .usage(target.info.usage)
        .view_formats(&formats);
    let shapes = [shape.width(1).height(1).layer_count(4)];
    let mut shapes = vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&shapes);
    let views = [target.view];
    let mut views = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
    let clears = [vk::ClearValue {
        color: vk::ClearColorValue { uint32: [5; 4] },
    }];
    let shaders = vertex_and_fragment();
    // SAFETY: the descriptions outlive the calls, and the objects the submission.
    unsafe {
        let info = vk::RenderPassCreateInfo2::default()
            .attachments(&attachments)
            .subpasses(&subpasses);
        let pass = gpu.own(
            device.create_render_pass2(&info, None).unwrap(),
            ash::Device::destroy_render_pass,
        );
        let info = vk::FramebufferCreateInfo::default()
            .flags(vk::FramebufferCreateFlags::IMAGELESS)
            .render_pass(pass);
        let info = info
            .attachment_count(1)
            .width(1)
            .height(1)
            .layers(1)
            .push_next(&mut shapes);
        let framebuffer = gpu.own(
            device.create_framebuffer(&info, None).unwrap(),
            ash::Device::destroy_framebuffer,
        );
        let [first, last] = [0, 2].map(|subpass| {
            let mut state = Graphics::new(&Pass::new(&[target]), &shaders.each_ref());
            state.subpass = Some((pass, subpass));
            gpu.graphics(&state, gpu.bindings(&[]))
        });
        let area = vk::Rect2D::from(device.get_render_area_granularity(pass));
        assert_eq!(area, Pass::new(&[target]).area(), "any area is as good as another");
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(framebuffer)
            .render_area(area);
        let begin = begin.clear_values(&clears).push_next(&mut views);
        gpu.submit(|cmd| {
            device.cmd_begin_render_pass2(cmd.raw, &begin, &Default::default());
            cmd.bind(first).draw(3, 1);
            (0..2).for_each(|_| device.cmd_next_subpass2(cmd.raw, &Default::default(), &Default::default()));
            cmd.bind(last).draw(3, 1);
            device.cmd_end_render_pass2(cmd.raw, &Default::default());
        });
    }
    assert_eq!(target.read::<u32>(), [700, 5, 722, 9]);
}

#[test]
fn a_vertex_shader_chooses_the_layer() {
    let gpu = Gpu::new();
    let vertex = vert(
        "#extension GL_ARB_shader_viewport_layer_array : require
        void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1; gl_Layer = 3 - 2 * gl_VertexIndex; }",
    );
    let fragment = frag("layout(location = 0) out uint color; void main() { color = 10 * gl_Layer + gl_PrimitiveID; }");
    let target = layers(&gpu);
    let pass = Pass::new(&[target]).load();
    gpu.run_draw(
        &pass,
        &Graphics::new(&pass, &[&vertex, &fragment]).topology(vk::PrimitiveTopology::POINT_LIST),
        &[],
        2,
    );
    assert_eq!(target.read::<u32>(), [9, 11, 9, 30]);
}
