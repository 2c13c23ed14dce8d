//! Programs that use something without asking whether the device has it.

use ash::prelude::VkResult;

use super::*;

/// `program` succeeds on the whole driver. With the profile it fails with `code`, and a message has `words`.
#[track_caller]
fn assert_caught(setting: Value, code: vk::Result, words: &str, program: impl FnOnce(&Gpu) -> VkResult<()>) {
    let outputs = run_with(&[json!(""), setting], || {
        let gpu = Gpu::new();
        (program(&gpu), gpu.messages())
    });
    assert_eq!(outputs[0].value, "(Ok(()), [])");
    let caught = &outputs[1].value;
    assert!(caught.starts_with(&format!("(Err({code:?})")), "{caught}");
    assert!(caught.contains(words), "{caught}");
}

fn try_device(gpu: &Gpu, family: u32, queues: usize, info: vk::DeviceCreateInfo) -> VkResult<()> {
    let priorities = vec![1.0; queues];
    let queues = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
    let queues = [queues.queue_priorities(&priorities)];
    let info = info.queue_create_infos(&queues);
    // SAFETY: the description outlives the call, and the device is unused.
    unsafe {
        gpu.instance
            .create_device(gpu.physical, &info, None)?
            .destroy_device(None)
    };
    Ok(())
}

fn try_image(gpu: &Gpu, info: vk::ImageCreateInfo, usage: vk::ImageUsageFlags) -> VkResult<()> {
    // SAFETY: the description outlives the call.
    let image = unsafe { gpu.device.create_image(&info.usage(usage), None) }?;
    gpu.own(image, ash::Device::destroy_image);
    Ok(())
}

fn try_layout(gpu: &Gpu, info: vk::PipelineLayoutCreateInfo) -> VkResult<()> {
    // SAFETY: the description outlives the call.
    let layout = unsafe { gpu.device.create_pipeline_layout(&info, None) }?;
    gpu.own(layout, ash::Device::destroy_pipeline_layout);
    Ok(())
}

fn try_memory(gpu: &Gpu, size: u64) -> VkResult<vk::DeviceMemory> {
    let info = vk::MemoryAllocateInfo::default().allocation_size(size);
    // SAFETY: every device has a type 0.
    let memory = unsafe { gpu.device.allocate_memory(&info, None) }?;
    Ok(gpu.own(memory, ash::Device::free_memory))
}

#[test]
fn a_command_of_a_later_version() {
    let cases = [("", true), ("vulkan13", true), ("vulkan12", false)];
    assert_gives(&cases.map(|(name, is_found)| (json!(name), is_found)), || {
        let gpu = Gpu::new();
        let name = c"vkCmdBeginRendering".as_ptr();
        // SAFETY: the device is alive.
        unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name) }.is_some()
    });
}

#[test]
fn an_extension() {
    let code = vk::Result::ERROR_EXTENSION_NOT_PRESENT;
    assert_caught(json!("phone"), code, "lacks VK_KHR_push_descriptor\"", |gpu| {
        let names = [c"VK_KHR_swapchain".as_ptr(), c"VK_KHR_push_descriptor".as_ptr()];
        try_device(
            gpu,
            0,
            1,
            vk::DeviceCreateInfo::default().enabled_extension_names(&names),
        )
    });
}

#[test]
fn features_of_any_structure() {
    let words = "lacks storageBuffer8BitAccess, geometryShader, textureCompressionBC\"";
    assert_caught(json!("phone"), vk::Result::ERROR_FEATURE_NOT_PRESENT, words, |gpu| {
        let base = vk::PhysicalDeviceFeatures::default().independent_blend(true);
        let base = base.geometry_shader(true).texture_compression_bc(true);
        let mut bytes = vk::PhysicalDevice8BitStorageFeatures::default().storage_buffer8_bit_access(true);
        let info = vk::DeviceCreateInfo::default().enabled_features(&base);
        try_device(gpu, 0, 1, info.push_next(&mut bytes))
    });
}

#[test]
fn a_family_for_transfers() {
    let code = vk::Result::ERROR_INITIALIZATION_FAILED;
    assert_caught(json!("phone"), code, "no queue family 2", |gpu| {
        try_device(gpu, 0, 2, Default::default()).unwrap();
        try_device(gpu, 2, 1, Default::default())
    });
}

#[test]
fn many_push_constants() {
    let words = "limits maxPushConstantsSize to 128, and the program needs 132";
    assert_caught(json!("phone"), vk::Result::ERROR_UNKNOWN, words, |gpu| {
        let range = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE);
        let info = vk::PipelineLayoutCreateInfo::default();
        try_layout(gpu, info.push_constant_ranges(&[range.size(128)])).unwrap();
        try_layout(gpu, info.push_constant_ranges(&[range.offset(4).size(128)]))
    });
}

#[test]
fn many_sets() {
    let words = "limits maxBoundDescriptorSets to 4, and the program needs 5";
    assert_caught(json!("webgpu"), vk::Result::ERROR_UNKNOWN, words, |gpu| {
        // SAFETY: a layout may be empty.
        let set = unsafe { gpu.device.create_descriptor_set_layout(&Default::default(), None) }?;
        let set = gpu.own(set, ash::Device::destroy_descriptor_set_layout);
        try_layout(gpu, vk::PipelineLayoutCreateInfo::default().set_layouts(&[set; 5]))
    });
}

#[test]
fn large_workgroups() {
    let words = "limits maxComputeWorkGroupInvocations to 256, and the program needs 1024";
    assert_caught(json!("vulkan14"), vk::Result::ERROR_UNKNOWN, words, |gpu| {
        let create = |side: u32| {
            let source = format!("layout(local_size_x = {side}, local_size_y = {side}) in; void main() {{}}");
            gpu.try_compute(&comp(&source), gpu.bindings(&[]), vk::PipelineCache::null())
        };
        create(16).unwrap();
        create(32).map(drop)
    });
}

#[test]
fn a_large_image() {
    let words = "limits maxImageDimension2D to 1000, and the program needs 1001";
    let setting = profile("1.3.0", limits(json!({ "maxImageDimension2D": 1000 })));
    assert_caught(setting, vk::Result::ERROR_FORMAT_NOT_SUPPORTED, words, |gpu| {
        let create = |height| {
            try_image(
                gpu,
                image_info(vk::Format::R8_UNORM, 1, height),
                vk::ImageUsageFlags::SAMPLED,
            )
        };
        create(1000).unwrap();
        create(1001)
    });
}

#[test]
fn a_depth_format() {
    let code = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;
    assert_caught(json!("webgpu"), code, "image of D24_UNORM_S8_UINT", |gpu| {
        let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        try_image(gpu, image_info(vk::Format::D32_SFLOAT_S8_UINT, 4, 4), usage).unwrap();
        try_image(gpu, image_info(vk::Format::D24_UNORM_S8_UINT, 4, 4), usage)
    });
}

#[test]
fn multisampled_integers() {
    let code = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;
    assert_caught(json!("phone"), code, "R8_UINT with usage [SAMPLED]", |gpu| {
        let create = |format| {
            let info = image_info(format, 4, 4).samples(vk::SampleCountFlags::TYPE_4);
            try_image(gpu, info, vk::ImageUsageFlags::SAMPLED)
        };
        create(vk::Format::R8_UNORM).unwrap();
        create(vk::Format::R8_UINT)
    });
}

#[test]
fn a_large_buffer() {
    let code = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    assert_caught(json!("vulkan13"), code, "maxBufferSize to 1073741824", |gpu| {
        let info = vk::BufferCreateInfo::default().usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: the description outlives the call.
        let buffer = unsafe { gpu.device.create_buffer(&info.size(2 << 30), None) }?;
        gpu.own(buffer, ash::Device::destroy_buffer);
        Ok(())
    });
}

#[test]
fn a_large_allocation() {
    let block = json!({
        "properties": { "VkPhysicalDeviceMaintenance3Properties": { "maxMemoryAllocationSize": 4096 } },
    });
    let code = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    assert_caught(profile("1.1", block), code, "maxMemoryAllocationSize to 4096", |gpu| {
        try_memory(gpu, 4097).map(drop)
    });
}

#[test]
fn that_any_memory_can_be_mapped() {
    let code = vk::Result::ERROR_MEMORY_MAP_FAILED;
    assert_caught(json!("webgpu"), code, "not HOST_VISIBLE", |gpu| {
        // The harness looks for a type that can be mapped.
        assert_eq!(gpu.buffer(&[7u32]).read::<u32>(), [7]);
        let memory = try_memory(gpu, 64)?;
        // SAFETY: the range lies in the memory.
        unsafe { gpu.device.map_memory(memory, 0, 64, Default::default()) }.map(drop)
    });
}
