//! Extensions that add one rule or a few commands: clamping depth to [0, 1], debug markers and `VK_KHR_maintenance11`.

use ash::ext;
use swiftlet_tests::*;
use vk::Handle;

#[test]
fn float_depths_are_clamped_to_zero_and_one_unless_their_range_is_unrestricted() {
    let exporter = frag(
        "layout(location = 0) out uint color;
        void main() { color = 1; gl_FragDepth = gl_FragCoord.x - 1.25; }",
    );
    let unrestricted = c"VK_EXT_depth_range_unrestricted";
    for (without, depths) in [
        (Some(unrestricted), [0.0, 0.25, 1.0, 1.0]),
        (None, [-0.75, 0.25, 1.25, 2.25]),
    ] {
        let options = Options {
            without,
            ..Options::default()
        };
        let gpu = Gpu::open(Driver::under_test(), options);
        let sketch = Sketch::new(&gpu, &Sketch::WHOLE).shader(exporter.clone());
        sketch.assert_depths(depths);
        // The test sees the clamped depth too.
        let equal = sketch.with(|state| state.core.depth_stencil.depth_compare_op = vk::CompareOp::EQUAL);
        let row = if without.is_some() { "..11" } else { "...." };
        equal.assert_shows(&[row; 4].join(" "));
    }
}

#[test]
fn a_debug_marker_names_a_pipeline_in_messages() {
    child(&[("SWIFTLET_TIMEOUT", "0.1")], || {
        let gpu = Gpu::new();
        let spin = comp("layout(binding = 0) coherent buffer B { uint n; }; void main() { while (n == 0) {} }");
        let pipeline = gpu.compute(&spin, gpu.bindings(&[gpu.zeroed(4).storage()]));
        let markers = gpu.extension(ext::debug_marker::Device::new);
        let commands = markers.fp();
        let kind = vk::DebugReportObjectTypeEXT::PIPELINE;
        let name = vk::DebugMarkerObjectNameInfoEXT::default()
            .object_type(kind)
            .object_name(c"marked");
        let tag = vk::DebugMarkerObjectTagInfoEXT::default().object_type(kind).tag(&[1]);
        let marker = vk::DebugMarkerMarkerInfoEXT::default().marker_name(c"region");
        let (device, object) = (gpu.device.handle(), pipeline.handle.as_raw());
        // SAFETY: the pipeline is alive, and the command buffer is recording.
        let outcome = gpu.try_submit(|cmd| unsafe {
            let named = (commands.debug_marker_set_object_name_ext)(device, &name.object(object));
            let tagged = (commands.debug_marker_set_object_tag_ext)(device, &tag.object(object));
            assert_eq!([named, tagged], [vk::Result::SUCCESS; 2]);
            (commands.cmd_debug_marker_begin_ext)(cmd.raw, &marker);
            (commands.cmd_debug_marker_insert_ext)(cmd.raw, &marker);
            cmd.bind(pipeline).dispatch([1; 3]);
            (commands.cmd_debug_marker_end_ext)(cmd.raw);
        });
        assert_eq!(outcome, Err(vk::Result::ERROR_DEVICE_LOST));
        let messages = gpu.messages();
        assert!(messages[0].contains("pipeline \"marked\""), "{messages:?}");
    });
}

#[test]
fn a_view_of_one_layer_serves_shaders_with_and_without_layers() {
    const ALIAS_SINGLE_LAYER_DESCRIPTOR: vk::ImageCreateFlags = vk::ImageCreateFlags::from_raw(1 << 22);
    use vk::ImageViewType as View;
    let gpu = Gpu::new();
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    // The shader's type, a point in it that is clamped to the second texel, that texel, and the view of the other kind.
    for (name, point, texel, view) in [
        ("1D", "0.75", "1", View::TYPE_1D_ARRAY),
        ("1DArray", "vec2(0.75, 5)", "ivec2(1, 0)", View::TYPE_1D),
        ("2D", "vec2(0.75)", "ivec2(1, 0)", View::TYPE_2D_ARRAY),
        ("2DArray", "vec3(0.75, 0.75, 5)", "ivec3(1, 0, 0)", View::TYPE_2D),
    ] {
        let ty = if name.starts_with('1') {
            vk::ImageType::TYPE_1D
        } else {
            vk::ImageType::TYPE_2D
        };
        let info = image_info(vk::Format::R32_UINT, 2, 1).image_type(ty).array_layers(2);
        let image = gpu
            .image_with(info.flags(ALIAS_SINGLE_LAYER_DESCRIPTOR))
            .write(&[1u32, 2, 3, 4]);
        let second_layer = image.range().base_array_layer(1).layer_count(1);
        let layer = image.viewed(|info| info.view_type(view).subresource_range(second_layer));
        let shader = comp(&format!(
            "layout(binding = 0) uniform usampler{name} sampled;
            layout(binding = 1, r32ui) uniform uimage{name} stored;
            layout(binding = 2) buffer B {{ uvec3 seen; }};
            void main() {{
                seen = uvec3(textureLod(sampled, {point}, 0).x, texelFetch(sampled, {texel}, 0).x, imageLoad(stored, {texel}).x);
                imageStore(stored, {texel} * 0, uvec4(9));
            }}"
        ));
        let seen = gpu.zeroed(12);
        gpu.run_compute(
            &shader,
            &[layer.sampled(sampler), layer.storage(), seen.storage()],
            [1; 3],
        );
        assert_eq!(
            (seen.read::<u32>(), image.read::<u32>()),
            (vec![4; 3], vec![1, 2, 9, 4]),
            "{name}"
        );
    }
}

#[test]
fn copies_of_single_texels_are_optimal_on_every_queue() {
    /// `VkQueueFamilyOptimalImageTransferGranularityPropertiesKHR`.
    #[repr(C)]
    struct Granularity(vk::StructureType, *mut std::ffi::c_void, vk::Extent3D);
    let gpu = Gpu::new();
    let tag = vk::StructureType::from_raw(1_000_657_001);
    let mut answers = [(); 3].map(|()| Granularity(tag, std::ptr::null_mut(), vk::Extent3D::default()));
    let mut families = answers.each_mut().map(|answer| vk::QueueFamilyProperties2 {
        p_next: std::ptr::from_mut(answer).cast(),
        ..Default::default()
    });
    // SAFETY: the chained structures outlive the call.
    unsafe {
        gpu.instance
            .get_physical_device_queue_family_properties2(gpu.physical, &mut families)
    };
    assert_eq!(
        answers.map(|Granularity(.., size)| [size.width, size.height, size.depth]),
        [[1; 3]; 3]
    );
}
