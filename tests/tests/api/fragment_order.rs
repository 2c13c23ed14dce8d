//! Fragments that read what earlier fragments of their pixel wrote: interlock, ordered access and feedback loops.

use swiftlet_tests::*;

/// Larger than a tile.
const SIZE: u32 = 70;
const LAYERS: u32 = 40;

/// What a pixel holds after each layer has multiplied it by 3 and added its own number, in order.
fn folded() -> Vec<u32> {
    let pixel = (0..LAYERS).fold(0u32, |value, layer| value.wrapping_mul(3).wrapping_add(layer));
    vec![pixel; (SIZE * SIZE) as usize]
}

/// Each triangle covers the whole target.
fn layers() -> Shader {
    vert(
        "layout(location = 0) out uint layer;
        void main() {
            int corner = gl_VertexIndex % 3;
            gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4 - 1, 0, 1);
            layer = gl_VertexIndex / 3;
        }",
    )
}

#[test]
fn an_interlock_orders_the_fragments_of_a_pixel_or_sample() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, SIZE, SIZE)]);
    let layers = layers();
    for scope in ["pixel", "sample"] {
        let shader = frag(&format!(
            "#extension GL_ARB_fragment_shader_interlock : require
            layout({scope}_interlock_ordered) in;
            layout(location = 0) flat in uint layer;
            layout(binding = 0) coherent buffer Pixels {{ uint pixels[{SIZE}][{SIZE}]; }};
            void main() {{
                ivec2 at = ivec2(gl_FragCoord.xy);
                beginInvocationInterlockARB();
                pixels[at.y][at.x] = 3 * pixels[at.y][at.x] + layer;
                endInvocationInterlockARB();
            }}"
        ));
        let pixels = gpu.zeroed((4 * SIZE * SIZE) as usize);
        gpu.run_draw(
            &pass,
            &Graphics::new(&pass, &[&layers, &shader]),
            &[pixels.storage()],
            3 * LAYERS,
        );
        assert!(pixels.read::<u32>() == folded(), "{scope}");
    }
}

#[test]
fn an_input_attachment_is_read_in_the_order_of_rasterisation() {
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32_UINT, SIZE, SIZE);
    let pass = Pass::new(&[target]);
    let shader = frag(
        "layout(location = 0) flat in uint layer;
        layout(input_attachment_index = 0, binding = 0) uniform usubpassInput earlier;
        layout(location = 0) out uint color;
        void main() { color = 3 * subpassLoad(earlier).x + layer; }",
    );
    let mut state = Graphics::new(&pass, &[&layers(), &shader]);
    state.blend.flags = vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
    gpu.run_draw(&pass, &state, &[target.input()], 3 * LAYERS);
    assert!(target.read::<u32>() == folded());
}

#[test]
fn depth_and_stencil_are_read_in_the_order_of_rasterisation() {
    use vk::{ImageAspectFlags as Aspect, PipelineDepthStencilStateCreateFlags as Access};
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::D32_SFLOAT_S8_UINT, SIZE, SIZE);
    let [depth, stencil] = [Aspect::DEPTH, Aspect::STENCIL].map(|aspect| {
        let range = target.range().aspect_mask(aspect);
        target.viewed(|view| view.subresource_range(range)).input()
    });
    let pass = Pass::new(&[]).depth(target);
    let shader = frag(
        "#extension GL_ARB_shader_stencil_export : require
        layout(input_attachment_index = 0, binding = 0) uniform subpassInput depth;
        layout(input_attachment_index = 0, binding = 1) uniform usubpassInput stencil;
        void main() {
            gl_FragDepth = subpassLoad(depth).x / 2;
            gl_FragStencilRefARB = 2 * int(subpassLoad(stencil).x) + 1;
        }",
    );
    let mut state = Graphics::new(&pass, &[&fullscreen(), &shader]);
    let replace = vk::StencilOpState::default()
        .pass_op(vk::StencilOp::REPLACE)
        .compare_op(vk::CompareOp::ALWAYS)
        .write_mask(0xff);
    let ordered = Access::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT
        | Access::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT;
    state.depth_stencil = state
        .depth_stencil
        .flags(ordered)
        .stencil_test_enable(true)
        .front(replace)
        .back(replace);
    let indices = vk::RenderingInputAttachmentIndexInfoKHR::default()
        .depth_input_attachment_index(&0)
        .stencil_input_attachment_index(&0);
    state.next = Some((&raw const indices).cast());
    let pipeline = gpu.graphics(&state, gpu.bindings(&[depth, stencil]));
    let local_read = gpu.extension(ash::khr::dynamic_rendering_local_read::Device::new);
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            // SAFETY: recording, within a rendering.
            unsafe { (local_read.fp().cmd_set_rendering_input_attachment_indices_khr)(cmd.raw, &indices) };
            cmd.bind(pipeline).draw(3, 5);
        });
    });
    assert!(
        target
            .read_level::<f32>(Aspect::DEPTH, 0)
            .iter()
            .all(|&depth| depth == 1.0 / 32.0)
    );
    assert!(
        target
            .read_level::<u8>(Aspect::STENCIL, 0)
            .iter()
            .all(|&stencil| stencil == 31)
    );
}

#[test]
fn a_feedback_loop_samples_the_attachment_after_each_barrier() {
    let gpu = Gpu::new();
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT
        | vk::ImageUsageFlags::SAMPLED
        | vk::ImageUsageFlags::TRANSFER_SRC
        | vk::ImageUsageFlags::ATTACHMENT_FEEDBACK_LOOP_EXT;
    let target = gpu.image_with(image_info(vk::Format::R32_UINT, SIZE, SIZE).usage(usage));
    let pass = Pass::new(&[target]);
    let shader = frag(
        "layout(location = 0) flat in uint layer;
        layout(binding = 0) uniform usampler2D earlier;
        layout(location = 0) out uint color;
        void main() { color = 3 * texelFetch(earlier, ivec2(gl_FragCoord.xy), 0).x + layer; }",
    );
    let mut state = Graphics::new(&pass, &[&layers(), &shader]);
    state.dynamic = vec![vk::DynamicState::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT];
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    let pipeline = gpu.graphics(&state, gpu.bindings(&[target.sampled(sampler)]));
    let loops = gpu.extension(ash::ext::attachment_feedback_loop_dynamic_state::Device::new);
    let barriers = [vk::MemoryBarrier2::default()
        .src_stage_mask(vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT)
        .src_access_mask(vk::AccessFlags2::COLOR_ATTACHMENT_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags2::FRAGMENT_SHADER)
        .dst_access_mask(vk::AccessFlags2::SHADER_SAMPLED_READ)];
    let flags = vk::DependencyFlags::BY_REGION | vk::DependencyFlags::FEEDBACK_LOOP_EXT;
    let dependency = vk::DependencyInfo::default()
        .dependency_flags(flags)
        .memory_barriers(&barriers);
    gpu.submit(|cmd| {
        // SAFETY: recording.
        cmd.render(&pass, || unsafe {
            cmd.bind(pipeline);
            (loops.fp().cmd_set_attachment_feedback_loop_enable_ext)(cmd.raw, vk::ImageAspectFlags::COLOR);
            for layer in 0..LAYERS {
                cmd.device.cmd_pipeline_barrier2(cmd.raw, &dependency);
                cmd.device.cmd_draw(cmd.raw, 3, 1, 3 * layer, 0);
            }
        });
    });
    assert!(target.read::<u32>() == folded());
}
