//! The device has all that Vulkan's Roadmap 2026 profile lists, with the profiles of 2022 and 2024 that it includes.

use std::ffi::CStr;

use swiftlet_tests::*;

const INSTANCE_EXTENSIONS: &str = "surface get_surface_capabilities2 surface_maintenance1";

const DEVICE_EXTENSIONS: &str = "global_priority load_store_op_none shader_quad_control shader_maximal_reconvergence
    shader_subgroup_uniform_control_flow map_memory2 dynamic_rendering shader_subgroup_rotate shader_float_controls2
    shader_expect_assume line_rasterization vertex_attribute_divisor index_type_uint8 maintenance5
    dynamic_rendering_local_read push_descriptor robustness2 pipeline_binary fragment_shading_rate shader_clock
    workgroup_memory_explicit_layout compute_shader_derivatives maintenance7 maintenance8 maintenance9
    depth_clamp_zero_one copy_memory_indirect shader_untyped_pointers swapchain present_mode_fifo_latest_ready present_id2
    present_wait2 swapchain_maintenance1 cooperative_matrix";

/// Asks for a structure of features or of properties.
macro_rules! query {
    ($gpu:ident, $command:ident, $head:ident, $structure:ident) => {{
        let mut structure = registry::$structure::default();
        let mut head = vk::$head {
            p_next: (&raw mut structure).cast(),
            ..Default::default()
        };
        // SAFETY: the chained structure outlives the call.
        unsafe { $gpu.instance.$command($gpu.physical, &mut head) };
        structure
    }};
}

macro_rules! properties {
    ($gpu:ident, $structure:ident) => {
        query!(
            $gpu,
            get_physical_device_properties2,
            PhysicalDeviceProperties2,
            $structure
        )
    };
}

/// Checks that each of these members is true.
macro_rules! assert_has {
    ($structure:expr, $($member:ident)+) => {{
        let structure = $structure;
        $(assert_eq!(structure.$member, vk::TRUE, stringify!($member));)+
    }};
}

macro_rules! assert_features {
    ($gpu:ident, $($structure:ident { $($member:ident)+ })+) => {
        $(assert_has!(query!($gpu, get_physical_device_features2, PhysicalDeviceFeatures2, $structure), $($member)+);)+
    };
}

macro_rules! assert_at_least {
    ($structure:expr, $($member:ident $([$index:literal])? $least:literal,)+) => {{
        let structure = $structure;
        $(assert!(structure.$member$([$index])? >= $least, stringify!($member));)+
    }};
}

#[test]
fn the_device_has_the_extensions_of_the_profile() {
    let gpu = Gpu::new();
    assert!(gpu.properties().api_version >= vk::make_api_version(0, 1, 4, 328));
    // SAFETY: the physical device belongs to the instance.
    let lists = unsafe {
        [
            (
                INSTANCE_EXTENSIONS,
                gpu.entry.enumerate_instance_extension_properties(None).unwrap(),
            ),
            (
                DEVICE_EXTENSIONS,
                gpu.instance
                    .enumerate_device_extension_properties(gpu.physical)
                    .unwrap(),
            ),
        ]
    };
    for (required, offered) in lists {
        let offered = offered.iter().flat_map(|extension| extension.extension_name_as_c_str());
        let offered = Vec::from_iter(offered.flat_map(CStr::to_str));
        let required = required.split_whitespace().map(|name| format!("VK_KHR_{name}"));
        let missing = Vec::from_iter(required.filter(|name| !offered.contains(&name.as_str())));
        assert!(missing.is_empty(), "{missing:?}");
    }
}

#[test]
fn the_device_has_the_core_features_of_the_profile() {
    let gpu = Gpu::new();
    // SAFETY: the physical device belongs to the instance.
    let base = unsafe { gpu.instance.get_physical_device_features(gpu.physical) };
    assert_has!(base,
        robust_buffer_access full_draw_index_uint32 image_cube_array independent_blend sample_rate_shading
        draw_indirect_first_instance depth_clamp depth_bias_clamp sampler_anisotropy occlusion_query_precise
        fragment_stores_and_atomics shader_storage_image_extended_formats shader_uniform_buffer_array_dynamic_indexing
        shader_sampled_image_array_dynamic_indexing shader_storage_buffer_array_dynamic_indexing
        shader_storage_image_array_dynamic_indexing multi_draw_indirect shader_int16 shader_image_gather_extended
    );
    assert_features!(gpu,
        PhysicalDeviceVulkan11Features {
            multiview sampler_ycbcr_conversion shader_draw_parameters storage_buffer_16bit_access
        }
        PhysicalDeviceVulkan12Features {
            uniform_buffer_standard_layout subgroup_broadcast_dynamic_id imageless_framebuffer
            separate_depth_stencil_layouts host_query_reset timeline_semaphore shader_subgroup_extended_types
            vulkan_memory_model vulkan_memory_model_device_scope buffer_device_address descriptor_indexing
            shader_uniform_texel_buffer_array_dynamic_indexing shader_storage_texel_buffer_array_dynamic_indexing
            shader_uniform_buffer_array_non_uniform_indexing shader_sampled_image_array_non_uniform_indexing
            shader_storage_buffer_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing
            shader_uniform_texel_buffer_array_non_uniform_indexing shader_storage_texel_buffer_array_non_uniform_indexing
            descriptor_binding_sampled_image_update_after_bind descriptor_binding_storage_image_update_after_bind
            descriptor_binding_storage_buffer_update_after_bind descriptor_binding_uniform_texel_buffer_update_after_bind
            descriptor_binding_storage_texel_buffer_update_after_bind descriptor_binding_update_unused_while_pending
            descriptor_binding_partially_bound descriptor_binding_variable_descriptor_count runtime_descriptor_array
            scalar_block_layout shader_int8 shader_float16 storage_buffer_8bit_access
        }
        PhysicalDeviceVulkan13Features {
            robust_image_access shader_terminate_invocation shader_zero_initialize_workgroup_memory synchronization2
            shader_integer_dot_product maintenance4 pipeline_creation_cache_control subgroup_size_control
            compute_full_subgroups shader_demote_to_helper_invocation inline_uniform_block dynamic_rendering private_data
            descriptor_binding_inline_uniform_block_update_after_bind
        }
        PhysicalDeviceVulkan14Features {
            global_priority_query shader_subgroup_rotate shader_expect_assume shader_float_controls2
            vertex_attribute_instance_rate_divisor index_type_uint8 dynamic_rendering_local_read maintenance5
            host_image_copy push_descriptor bresenham_lines
        }
    );
}

#[test]
fn the_device_has_the_profiles_features_of_extensions() {
    let gpu = Gpu::new();
    assert_features!(gpu,
        PhysicalDeviceShaderQuadControlFeaturesKHR { shader_quad_control }
        PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR { shader_maximal_reconvergence }
        PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR { shader_subgroup_uniform_control_flow }
        PhysicalDeviceRobustness2FeaturesKHR { robust_buffer_access2 robust_image_access2 null_descriptor }
        PhysicalDevicePipelineBinaryFeaturesKHR { pipeline_binaries }
        PhysicalDeviceFragmentShadingRateFeaturesKHR { pipeline_fragment_shading_rate }
        PhysicalDeviceShaderClockFeaturesKHR { shader_subgroup_clock }
        PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR { workgroup_memory_explicit_layout }
        PhysicalDeviceComputeShaderDerivativesFeaturesKHR { compute_derivative_group_linear }
        PhysicalDeviceMaintenance7FeaturesKHR { maintenance7 }
        PhysicalDeviceMaintenance8FeaturesKHR { maintenance8 }
        PhysicalDeviceMaintenance9FeaturesKHR { maintenance9 }
        PhysicalDeviceDepthClampZeroOneFeaturesKHR { depth_clamp_zero_one }
        PhysicalDeviceCopyMemoryIndirectFeaturesKHR { indirect_memory_copy }
        PhysicalDeviceShaderUntypedPointersFeaturesKHR { shader_untyped_pointers }
        PhysicalDevicePresentModeFifoLatestReadyFeaturesKHR { present_mode_fifo_latest_ready }
        PhysicalDevicePresentId2FeaturesKHR { present_id2 }
        PhysicalDevicePresentWait2FeaturesKHR { present_wait2 }
        PhysicalDeviceSwapchainMaintenance1FeaturesKHR { swapchain_maintenance1 }
        PhysicalDeviceCooperativeMatrixFeaturesKHR { cooperative_matrix }
    );
}

#[test]
fn the_device_has_the_profiles_limits_of_vulkan_1_0() {
    let limits = Gpu::new().properties().limits;
    assert!(limits.buffer_image_granularity <= 4096);
    assert_has!(limits, standard_sample_locations timestamp_compute_and_graphics);
    assert_at_least!(limits,
        max_image_dimension1_d 8192, max_image_dimension2_d 8192, max_image_dimension_cube 8192,
        max_image_array_layers 2048, max_uniform_buffer_range 65536, max_bound_descriptor_sets 7,
        max_per_stage_descriptor_samplers 64, max_per_stage_descriptor_uniform_buffers 200,
        max_per_stage_descriptor_storage_buffers 200, max_per_stage_descriptor_sampled_images 200,
        max_per_stage_descriptor_storage_images 16, max_per_stage_descriptor_input_attachments 8,
        max_per_stage_resources 200, max_descriptor_set_samplers 576, max_descriptor_set_uniform_buffers 1800,
        max_descriptor_set_storage_buffers 1800, max_descriptor_set_sampled_images 1800,
        max_descriptor_set_storage_images 144, max_descriptor_set_input_attachments 8,
        max_vertex_output_components 124, max_tessellation_control_per_vertex_input_components 128,
        max_tessellation_control_per_vertex_output_components 128, max_tessellation_control_total_output_components 4096,
        max_tessellation_evaluation_input_components 128, max_tessellation_evaluation_output_components 128,
        max_geometry_output_components 128, max_fragment_input_components 112, max_fragment_output_attachments 8,
        max_fragment_combined_output_resources 16, max_compute_shared_memory_size 32768,
        max_compute_work_group_invocations 256, max_compute_work_group_size[0] 256, max_compute_work_group_size[1] 256,
        max_compute_work_group_size[2] 64, sub_pixel_precision_bits 8, sub_texel_precision_bits 8,
        mipmap_precision_bits 6, max_sampler_lod_bias 14.0, max_viewport_dimensions[0] 8192,
        max_viewport_dimensions[1] 8192, max_framebuffer_width 8192, max_framebuffer_height 8192, max_color_attachments 8,
    );
}

#[test]
fn the_device_has_the_profiles_later_limits() {
    use registry::{ShaderStageFlags as Stages, SubgroupFeatureFlags as Subgroups};
    let gpu = Gpu::new();
    let v1_1 = properties!(gpu, PhysicalDeviceVulkan11Properties);
    assert_at_least!(v1_1, max_multiview_view_count 6, max_multiview_instance_index 134_217_727, subgroup_size 4,);
    assert!(
        v1_1.subgroup_supported_stages
            .contains(Stages::COMPUTE | Stages::FRAGMENT)
    );
    let shuffles = Subgroups::SHUFFLE | Subgroups::SHUFFLE_RELATIVE | Subgroups::QUAD;
    let operations = Subgroups::BASIC | Subgroups::VOTE | Subgroups::ARITHMETIC | Subgroups::BALLOT | shuffles;
    assert!(v1_1.subgroup_supported_operations.contains(operations));

    let v1_2 = properties!(gpu, PhysicalDeviceVulkan12Properties);
    assert_has!(v1_2,
        shader_signed_zero_inf_nan_preserve_float16 shader_signed_zero_inf_nan_preserve_float32
        shader_rounding_mode_rte_float16 shader_rounding_mode_rte_float32
    );
    assert_at_least!(v1_2,
        max_timeline_semaphore_value_difference 2_147_483_647,
        max_per_stage_descriptor_update_after_bind_samplers 500_000,
        max_per_stage_descriptor_update_after_bind_uniform_buffers 12,
        max_per_stage_descriptor_update_after_bind_storage_buffers 500_000,
        max_per_stage_descriptor_update_after_bind_sampled_images 500_000,
        max_per_stage_descriptor_update_after_bind_storage_images 500_000,
        max_per_stage_descriptor_update_after_bind_input_attachments 7,
        max_per_stage_update_after_bind_resources 500_000,
        max_descriptor_set_update_after_bind_samplers 500_000,
        max_descriptor_set_update_after_bind_uniform_buffers 72,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic 8,
        max_descriptor_set_update_after_bind_storage_buffers 500_000,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic 4,
        max_descriptor_set_update_after_bind_sampled_images 500_000,
        max_descriptor_set_update_after_bind_storage_images 500_000,
        max_descriptor_set_update_after_bind_input_attachments 7,
    );
    assert_at_least!(properties!(gpu, PhysicalDeviceVulkan13Properties),
        max_buffer_size 1_073_741_824, max_inline_uniform_block_size 256, max_inline_uniform_total_size 256,
        max_per_stage_descriptor_inline_uniform_blocks 4, max_per_stage_descriptor_update_after_bind_inline_uniform_blocks 4,
        max_descriptor_set_inline_uniform_blocks 4, max_descriptor_set_update_after_bind_inline_uniform_blocks 4,
    );
    assert_at_least!(properties!(gpu, PhysicalDeviceMaintenance7PropertiesKHR),
        max_descriptor_set_total_uniform_buffers_dynamic 8,
        max_descriptor_set_total_storage_buffers_dynamic 4,
        max_descriptor_set_total_buffers_dynamic 12,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic 8,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic 4,
        max_descriptor_set_update_after_bind_total_buffers_dynamic 12,
    );
}
