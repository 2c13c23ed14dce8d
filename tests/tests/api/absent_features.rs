//! Commands that exist although the device lacks their feature. Each gives an empty answer or names what is missing.

use swiftlet_tests::ash::{ext, khr};
use swiftlet_tests::*;

#[track_caller]
fn assert_names(gpu: &Gpu, missing: &str) {
    let messages = gpu.messages();
    assert!(
        !messages.is_empty() && messages.iter().all(|message| message.contains(missing)),
        "{missing}: {messages:?}"
    );
}

#[test]
fn neither_addresses_nor_descriptors_can_be_captured_for_replay() {
    let gpu = Gpu::new();
    let buffer = gpu.zeroed(4);
    let image = gpu.image(vk::Format::R8_UNORM, 1, 1);
    let sampler = gpu.sampler(Default::default());
    let descriptors = gpu.extension(ext::descriptor_buffer::Device::new);
    let of_buffer = vk::BufferCaptureDescriptorDataInfoEXT::default().buffer(buffer.handle);
    let of_image = vk::ImageCaptureDescriptorDataInfoEXT::default().image(image.handle);
    let of_view = vk::ImageViewCaptureDescriptorDataInfoEXT::default().image_view(image.view);
    let of_sampler = vk::SamplerCaptureDescriptorDataInfoEXT::default().sampler(sampler);
    // SAFETY: the handles are alive, and the device says that captured data has no bytes.
    unsafe {
        let outcomes = [
            descriptors.get_buffer_opaque_capture_descriptor_data(&of_buffer, &mut []),
            descriptors.get_image_opaque_capture_descriptor_data(&of_image, &mut []),
            descriptors.get_image_view_opaque_capture_descriptor_data(&of_view, &mut []),
            descriptors.get_sampler_opaque_capture_descriptor_data(&of_sampler, &mut []),
        ];
        assert_eq!(outcomes, [Err(vk::Result::ERROR_FEATURE_NOT_PRESENT); 4]);
        let of_buffer = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        let of_memory = vk::DeviceMemoryOpaqueCaptureAddressInfo::default().memory(buffer.memory);
        assert_eq!(gpu.device.get_buffer_opaque_capture_address(&of_buffer), 0);
        assert_eq!(gpu.device.get_device_memory_opaque_capture_address(&of_memory), 0);
    }
    assert_names(&gpu, "descriptorBufferCaptureReplay");
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_is_no_memory_of_another_driver() {
    let gpu = Gpu::new();
    let file = tempfile::tempfile().unwrap();
    let kind = vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT;
    let files = gpu.extension(khr::external_memory_fd::Device::new);
    // SAFETY: the file is open.
    let outcome = unsafe {
        files.get_memory_fd_properties(kind, std::os::fd::AsRawFd::as_raw_fd(&file), &mut Default::default())
    };
    assert_eq!(outcome, Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
    assert_names(&gpu, "DMA_BUF");
}

type Switch = unsafe fn(&ext::shader_object::Device, vk::CommandBuffer, bool);

/// The commands that switch on state of an extension that the device lacks. Each is safe to call while recording.
const SWITCHES: [(&str, Switch); 7] = [
    (
        "VK_NV_clip_space_w_scaling",
        ext::shader_object::Device::cmd_set_viewport_w_scaling_enable_nv,
    ),
    (
        "VK_NV_fragment_coverage_to_color",
        ext::shader_object::Device::cmd_set_coverage_to_color_enable_nv,
    ),
    (
        "VK_NV_shading_rate_image",
        ext::shader_object::Device::cmd_set_shading_rate_image_enable_nv,
    ),
    (
        "VK_NV_representative_fragment_test",
        ext::shader_object::Device::cmd_set_representative_fragment_test_enable_nv,
    ),
    // SAFETY: the caller is recording.
    ("VK_EXT_conservative_rasterization", |commands, raw, on| unsafe {
        commands
            .cmd_set_conservative_rasterization_mode(raw, vk::ConservativeRasterizationModeEXT::from_raw(on.into()));
    }),
    // SAFETY: the caller is recording.
    ("VK_NV_framebuffer_mixed_samples", |commands, raw, on| unsafe {
        commands.cmd_set_coverage_modulation_mode_nv(raw, vk::CoverageModulationModeNV::from_raw(on.into()));
    }),
    // SAFETY: the caller is recording.
    ("VK_NV_viewport_swizzle", |commands, raw, on| unsafe {
        commands.cmd_set_viewport_swizzle_nv(raw, 0, &vec![Default::default(); on.into()]);
    }),
];

#[test]
fn absent_state_that_is_off_leaves_a_draw_as_it_is() {
    let gpu = Gpu::new();
    let commands = gpu.extension(ext::shader_object::Device::new);
    let sketch = Sketch::new(&gpu, &[[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]]);
    // SAFETY: recording.
    sketch.run(Route::ShaderObjects, |cmd| unsafe {
        SWITCHES
            .iter()
            .for_each(|(_, switch)| switch(&commands, cmd.raw, false));
        commands.cmd_set_extra_primitive_overestimation_size(cmd.raw, 2.0);
        commands.cmd_set_coverage_to_color_location_nv(cmd.raw, 0);
        commands.cmd_set_coverage_modulation_table_enable_nv(cmd.raw, true);
        commands.cmd_set_coverage_modulation_table_nv(cmd.raw, &[0.0]);
        commands.cmd_set_coverage_reduction_mode_nv(cmd.raw, vk::CoverageReductionModeNV::MERGE);
        sketch.draw(cmd);
    });
    assert_eq!(sketch.picture(), "111. 11.. 1... ....");
}

#[test]
fn absent_state_that_is_on_fails_the_recording() {
    let gpu = Gpu::new();
    let commands = gpu.extension(ext::shader_object::Device::new);
    for (extension, switch) in SWITCHES {
        assert!(
            // SAFETY: recording.
            gpu.try_submit(|cmd| unsafe { switch(&commands, cmd.raw, true) })
                .is_err(),
            "{extension}"
        );
        assert_names(&gpu, extension);
    }
}
