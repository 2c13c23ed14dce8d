//! What a device with a profile says of itself.

use super::*;

#[test]
fn limits_move_only_towards_less() {
    let lower = json!({
        "maxViewports": 3,
        "maxComputeWorkGroupSize": [512, 8, 1],
        "minUniformBufferOffsetAlignment": "128",
        "minTexelOffset": -9,
        "viewportBoundsRange": [-100.5, 200],
        "framebufferColorSampleCounts": ["VK_SAMPLE_COUNT_1_BIT", "VK_SAMPLE_COUNT_64_BIT"],
        "standardSampleLocations": false,
    });
    let higher = json!({
        "maxViewports": 1000,
        "maxComputeWorkGroupSize": [4096, 4096, 4096],
        "minUniformBufferOffsetAlignment": 1,
        "minTexelOffset": -1000,
        "viewportBoundsRange": [-1e9, 1e9],
        "framebufferColorSampleCounts": ["VK_SAMPLE_COUNT_1_BIT", "VK_SAMPLE_COUNT_4_BIT", "VK_SAMPLE_COUNT_64_BIT"],
        "standardSampleLocations": true,
    });
    let cases = [
        (
            profile("1.2.7", limits(lower)),
            ([2, 7], 3, [512, 8, 1], 128, -9, [-100.5, 200.0], 1, 0),
        ),
        (
            profile("1.9.0", limits(higher)),
            ([4, 335], 16, [1024; 3], 16, -32, [-32768.0, 32767.0], 5, 1),
        ),
        (
            json!("vulkan10"),
            ([0, 0], 1, [128, 128, 64], 256, -8, [-8192.0, 8191.0], 5, 0),
        ),
        (
            json!("vulkan14"),
            ([4, 0], 1, [256, 256, 64], 256, -8, [-15360.0, 15359.0], 5, 1),
        ),
    ];
    assert_gives(&cases, || {
        let vk::PhysicalDeviceProperties {
            api_version, limits, ..
        } = Gpu::new().properties();
        (
            [vk::api_version_minor(api_version), vk::api_version_patch(api_version)],
            limits.max_viewports,
            limits.max_compute_work_group_size,
            limits.min_uniform_buffer_offset_alignment,
            limits.min_texel_offset,
            limits.viewport_bounds_range,
            limits.framebuffer_color_sample_counts.as_raw(),
            limits.standard_sample_locations,
        )
    });
}

#[test]
fn core_and_extension_structures_stand_for_each_other() {
    let stages = json!(["VK_SHADER_STAGE_ALL_GRAPHICS", "VK_SHADER_STAGE_MESH_BIT_EXT"]);
    let in_core = json!({
        "features": { "VkPhysicalDeviceVulkan12Features": { "shaderFloat16": true } },
        "properties": { "VkPhysicalDeviceVulkan11Properties": {
            "maxMultiviewViewCount": 9, "subgroupSize": 32, "subgroupSupportedStages": stages,
        } },
    });
    let in_extensions = json!({
        "features": { "VkPhysicalDeviceFloat16Int8FeaturesKHR": { "shaderFloat16": true } },
        "properties": {
            "VkPhysicalDeviceMultiviewPropertiesKHR": { "maxMultiviewViewCount": 9 },
            "VkPhysicalDeviceSubgroupProperties": { "subgroupSize": 32, "supportedStages": stages },
        },
    });
    let expected = [[1, 0, 9, 0x9f]; 2];
    assert_gives(
        &[in_core, in_extensions].map(|block| (profile("1.2", block), expected)),
        || {
            let gpu = Gpu::new();
            let version_1_1: vk::PhysicalDeviceVulkan11Properties = properties(&gpu);
            let version_1_2: vk::PhysicalDeviceVulkan12Features = features(&gpu);
            let narrow: vk::PhysicalDeviceShaderFloat16Int8Features = features(&gpu);
            [
                [
                    version_1_2.shader_float16,
                    version_1_2.shader_int8,
                    version_1_1.max_multiview_view_count,
                    version_1_1.subgroup_supported_stages.as_raw(),
                ],
                [
                    narrow.shader_float16,
                    narrow.shader_int8,
                    properties::<vk::PhysicalDeviceMultiviewProperties>(&gpu).max_multiview_view_count,
                    properties::<vk::PhysicalDeviceSubgroupProperties>(&gpu)
                        .supported_stages
                        .as_raw(),
                ],
            ]
        },
    );
}

#[test]
fn extensions_bring_their_features_and_those_their_limits() {
    let block = json!({
        "extensions": { "VK_KHR_index_type_uint8": 1, "VK_KHR_line_rasterization": 1, "VK_KHR_video_queue": 8 },
        "features": {
            "VkPhysicalDeviceFeatures": { "samplerAnisotropy": true },
            "VkPhysicalDeviceLineRasterizationFeaturesKHR": { "smoothLines": true },
            "VkPhysicalDeviceMeshShaderFeaturesNV": { "meshShader": true },
            "VkPhysicalDeviceProtectedMemoryFeatures": { "protectedMemory": true },
        },
    });
    let names = |names: &[&str]| Vec::from_iter(names.iter().map(|name| format!("VK_KHR_{name}")));
    let listed = names(&["index_type_uint8", "line_rasterization"]);
    let cases = [
        (profile("1.1", block), (listed, [1, 1, 0, 0, 0, 0], 16.0)),
        (json!("vulkan12"), (names(&["swapchain"]), [0, 0, 0, 0, 0, 1], 1.0)),
    ];
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        let lines: vk::PhysicalDeviceLineRasterizationFeaturesKHR = features(&gpu);
        let found = [
            features::<vk::PhysicalDeviceIndexTypeUint8FeaturesKHR>(&gpu).index_type_uint8,
            lines.smooth_lines,
            lines.rectangular_lines,
            features::<vk::PhysicalDeviceMeshShaderFeaturesEXT>(&gpu).mesh_shader,
            features::<vk::PhysicalDeviceProtectedMemoryFeatures>(&gpu).protected_memory,
            features::<vk::PhysicalDeviceTimelineSemaphoreFeatures>(&gpu).timeline_semaphore,
        ];
        (extensions(&gpu), found, gpu.properties().limits.max_sampler_anisotropy)
    });
}

#[test]
fn formats_have_what_is_listed_or_else_what_is_required() {
    use vk::FormatFeatureFlags as F;
    let optimal = |flags: &[&str]| json!({ "VkFormatProperties3": { "optimalTilingFeatures": flags } });
    let block = json!({
        "features": { "VkPhysicalDeviceFeatures": { "textureCompressionASTC_LDR": true } },
        "formats": {
            "VK_FORMAT_R8G8B8_UNORM": optimal(&[
                "VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_BIT_KHR", "VK_FORMAT_FEATURE_2_SAMPLED_IMAGE_FILTER_CUBIC_BIT",
            ]),
            "VK_FORMAT_D24_UNORM_S8_UINT": optimal(&["VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT"]),
        },
    });
    let sampled = F::SAMPLED_IMAGE | F::BLIT_SRC | F::TRANSFER_SRC | F::TRANSFER_DST;
    let filtered = sampled | F::SAMPLED_IMAGE_FILTER_LINEAR;
    let floats = sampled | F::STORAGE_IMAGE | F::COLOR_ATTACHMENT | F::BLIT_DST;
    let [none, depth] = [F::empty(), F::DEPTH_STENCIL_ATTACHMENT];
    let cases = [
        (
            profile("1.3", block),
            [F::SAMPLED_IMAGE, depth, none, filtered, none, floats],
        ),
        (json!("vulkan13"), [none, none, depth, none, filtered, floats]),
    ];
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        // SAFETY: the physical device belongs to the instance.
        let query = |format| unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) };
        let positions = query(vk::Format::R32G32B32_SFLOAT);
        assert_eq!(
            [positions.buffer_features, positions.linear_tiling_features],
            [F::VERTEX_BUFFER, none]
        );
        let formats = [
            vk::Format::R8G8B8_UNORM,
            vk::Format::D24_UNORM_S8_UINT,
            vk::Format::D32_SFLOAT_S8_UINT,
            vk::Format::ASTC_4X4_SRGB_BLOCK,
            vk::Format::ETC2_R8G8B8_UNORM_BLOCK,
            vk::Format::R32G32B32A32_SFLOAT,
        ];
        formats.map(|format| query(format).optimal_tiling_features)
    });
}

#[test]
fn an_image_has_the_sizes_of_the_limits() {
    let cases = [("vulkan10", [256, 9]), ("webgpu", [2048, 12])];
    assert_gives(&cases.map(|(name, sizes)| (json!(name), sizes)), || {
        let gpu = Gpu::new();
        // SAFETY: the physical device belongs to the instance.
        let limits = unsafe {
            gpu.instance.get_physical_device_image_format_properties(
                gpu.physical,
                vk::Format::R8_UNORM,
                vk::ImageType::TYPE_3D,
                vk::ImageTiling::OPTIMAL,
                vk::ImageUsageFlags::SAMPLED,
                Default::default(),
            )
        };
        limits.map(|it| [it.max_extent.depth, it.max_mip_levels]).unwrap()
    });
}

#[test]
fn queue_families_keep_their_order() {
    let family = |flags: &[&str], count: u32, bits: u32| {
        let flags = Vec::from_iter(flags.iter().map(|flag| format!("VK_QUEUE_{flag}_BIT")));
        json!({ "VkQueueFamilyProperties": { "queueFlags": flags, "queueCount": count, "timestampValidBits": bits } })
    };
    let block = json!({ "queueFamiliesProperties": [
        family(&["GRAPHICS", "COMPUTE", "TRANSFER", "PROTECTED"], 16, 64),
        family(&["TRANSFER"], 1, 0),
        family(&["VIDEO_DECODE"], 1, 0),
        family(&["COMPUTE"], 1, 64),
        family(&["TRANSFER"], 2, 64),
    ] });
    let cases = [
        (profile("1.3", block), vec![[7, 2, 64], [4, 1, 0], [2, 1, 64]]),
        (json!("vulkan13"), vec![[7, 1, 0]]),
        (json!("vulkan14"), vec![[7, 1, 64]]),
    ];
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        // SAFETY: the physical device belongs to the instance.
        let families = unsafe { gpu.instance.get_physical_device_queue_family_properties(gpu.physical) };
        Vec::from_iter(
            families
                .iter()
                .map(|it| [it.queue_flags.as_raw(), it.queue_count, it.timestamp_valid_bits]),
        )
    });
}

#[test]
fn memory_that_is_not_local_has_a_heap_of_its_own() {
    // The flags and the heap of each type, the flags of each heap, and the types that a buffer can be in.
    let cases = [
        (json!("vulkan13"), (vec![[15, 0]], vec![1], 0b1)),
        (json!("phone"), (vec![[1, 0], [7, 0], [11, 0]], vec![1], 0b111)),
        (json!("webgpu"), (vec![[1, 0], [6, 1], [14, 1]], vec![1, 0], 0b111)),
    ];
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        // SAFETY: the physical device belongs to the instance, and the buffer is alive.
        let (memory, needs) = unsafe {
            (
                gpu.instance.get_physical_device_memory_properties(gpu.physical),
                gpu.device.get_buffer_memory_requirements(gpu.zeroed(4).handle),
            )
        };
        let types = memory.memory_types_as_slice().iter();
        (
            Vec::from_iter(types.map(|it| [it.property_flags.as_raw(), it.heap_index])),
            Vec::from_iter(memory.memory_heaps_as_slice().iter().map(|it| it.flags.as_raw())),
            needs.memory_type_bits,
        )
    });
}
