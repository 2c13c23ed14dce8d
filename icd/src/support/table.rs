//! The table of extensions and features.
//!
//! A row names a feature structure of the registry, and lists the members that we lack. We have all the others.
//! Extensions that share a structure have it in the first of their rows.

use vulkanalia_sys::*;

use super::features::{Features, features};
use super::{Extension, extension};
use crate::abi::newest;

/// The instance extensions.
pub const INSTANCE_EXTENSIONS: &[Extension] = &[
    extension("VK_EXT_debug_report", 10),
    extension("VK_EXT_debug_utils", 2),
    extension("VK_EXT_headless_surface", 1),
    #[cfg(target_os = "macos")]
    extension("VK_EXT_metal_surface", 1),
    extension("VK_EXT_surface_maintenance1", 1),
    extension("VK_EXT_swapchain_colorspace", 5),
    extension("VK_KHR_device_group_creation", 1),
    extension("VK_KHR_external_fence_capabilities", 1),
    extension("VK_KHR_external_memory_capabilities", 1),
    extension("VK_KHR_external_semaphore_capabilities", 1),
    extension("VK_KHR_get_physical_device_properties2", 2),
    extension("VK_KHR_get_surface_capabilities2", 1),
    extension("VK_KHR_surface", 25),
    extension("VK_KHR_surface_maintenance1", 1),
    extension("VK_KHR_surface_protected_capabilities", 1),
    #[cfg(target_os = "linux")]
    extension("VK_KHR_wayland_surface", 6),
    #[cfg(windows)]
    extension("VK_KHR_win32_surface", 6),
    #[cfg(target_os = "linux")]
    extension("VK_KHR_xcb_surface", 6),
    #[cfg(target_os = "linux")]
    extension("VK_KHR_xlib_surface", 6),
];

/// The features of Vulkan 1.0.
pub const BASE_FEATURES: Features = features!(
    PhysicalDeviceFeatures2,
    within = features,
    lacking = [sparse_residency16_samples]
);

/// The feature structures of core versions that none of our extensions brings.
pub const CORE_FEATURES: &[Features] = &[
    features!(PhysicalDeviceProtectedMemoryFeatures, lacking = [protected_memory]),
    features!(PhysicalDeviceShaderDrawParametersFeatures),
    features!(PhysicalDeviceVulkan11Features, lacking = [protected_memory]),
    features!(
        PhysicalDeviceVulkan12Features,
        lacking = [buffer_device_address_capture_replay, buffer_device_address_multi_device]
    ),
    features!(PhysicalDeviceVulkan13Features, lacking = [texture_compression_astc_hdr]),
    features!(
        PhysicalDeviceTextureCompressionASTCHDRFeatures,
        lacking = [texture_compression_astc_hdr]
    ),
    features!(PhysicalDeviceVulkan14Features),
];

/// The device extensions.
pub const DEVICE_EXTENSIONS: &[Extension] = &[
    extension("VK_ARM_rasterization_order_attachment_access", 1)
        .with(features!(PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT)),
    extension("VK_EXT_4444_formats", 1).with(features!(PhysicalDevice4444FormatsFeaturesEXT)),
    extension("VK_EXT_attachment_feedback_loop_dynamic_state", 1)
        .with(features!(PhysicalDeviceAttachmentFeedbackLoopDynamicStateFeaturesEXT)),
    extension("VK_EXT_attachment_feedback_loop_layout", 2)
        .with(features!(PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT)),
    extension("VK_EXT_blend_operation_advanced", 2).with(features!(PhysicalDeviceBlendOperationAdvancedFeaturesEXT)),
    extension("VK_EXT_border_color_swizzle", 1).with(features!(PhysicalDeviceBorderColorSwizzleFeaturesEXT)),
    extension("VK_EXT_calibrated_timestamps", 2),
    extension("VK_EXT_color_write_enable", 1).with(features!(PhysicalDeviceColorWriteEnableFeaturesEXT)),
    extension("VK_EXT_conditional_rendering", 2).with(features!(PhysicalDeviceConditionalRenderingFeaturesEXT)),
    extension("VK_EXT_custom_border_color", 12).with(features!(PhysicalDeviceCustomBorderColorFeaturesEXT)),
    extension("VK_EXT_debug_marker", 4),
    extension("VK_EXT_depth_bias_control", 1).with(features!(PhysicalDeviceDepthBiasControlFeaturesEXT)),
    extension("VK_EXT_depth_clamp_zero_one", 1).with(features!(PhysicalDeviceDepthClampZeroOneFeaturesKHR)),
    extension("VK_EXT_depth_clip_control", 1).with(features!(PhysicalDeviceDepthClipControlFeaturesEXT)),
    extension("VK_EXT_depth_clip_enable", 1).with(features!(PhysicalDeviceDepthClipEnableFeaturesEXT)),
    extension("VK_EXT_depth_range_unrestricted", 1),
    extension("VK_EXT_descriptor_buffer", 1).with(features!(
        PhysicalDeviceDescriptorBufferFeaturesEXT,
        lacking = [descriptor_buffer_capture_replay]
    )),
    extension("VK_EXT_descriptor_heap", 1).with(features!(
        PhysicalDeviceDescriptorHeapFeaturesEXT,
        lacking = [descriptor_heap_capture_replay]
    )),
    extension("VK_EXT_descriptor_indexing", 2).with(features!(PhysicalDeviceDescriptorIndexingFeatures)),
    extension("VK_EXT_device_generated_commands", 1).with(features!(PhysicalDeviceDeviceGeneratedCommandsFeaturesEXT)),
    extension("VK_EXT_dynamic_rendering_unused_attachments", 1)
        .with(features!(PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT)),
    extension("VK_EXT_extended_dynamic_state", 1).with(features!(PhysicalDeviceExtendedDynamicStateFeaturesEXT)),
    extension("VK_EXT_extended_dynamic_state2", 1).with(features!(PhysicalDeviceExtendedDynamicState2FeaturesEXT)),
    extension("VK_EXT_extended_dynamic_state3", 2).with(features!(
        PhysicalDeviceExtendedDynamicState3FeaturesEXT,
        lacking = [
            extended_dynamic_state3_conservative_rasterization_mode,
            extended_dynamic_state3_extra_primitive_overestimation_size,
            extended_dynamic_state3_viewport_w_scaling_enable,
            extended_dynamic_state3_viewport_swizzle,
            extended_dynamic_state3_coverage_to_color_enable,
            extended_dynamic_state3_coverage_to_color_location,
            extended_dynamic_state3_coverage_modulation_mode,
            extended_dynamic_state3_coverage_modulation_table_enable,
            extended_dynamic_state3_coverage_modulation_table,
            extended_dynamic_state3_coverage_reduction_mode,
            extended_dynamic_state3_representative_fragment_test_enable,
            extended_dynamic_state3_shading_rate_image_enable
        ]
    )),
    extension("VK_EXT_external_memory_host", 1),
    extension("VK_EXT_fragment_shader_interlock", 1).with(features!(
        PhysicalDeviceFragmentShaderInterlockFeaturesEXT,
        lacking = [fragment_shader_shading_rate_interlock]
    )),
    extension("VK_EXT_global_priority", 2),
    extension("VK_EXT_global_priority_query", 1).with(features!(PhysicalDeviceGlobalPriorityQueryFeatures)),
    extension("VK_EXT_graphics_pipeline_library", 1).with(features!(PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT)),
    extension("VK_EXT_hdr_metadata", 3),
    extension("VK_EXT_host_image_copy", 1).with(features!(PhysicalDeviceHostImageCopyFeatures)),
    extension("VK_EXT_host_query_reset", 1).with(features!(PhysicalDeviceHostQueryResetFeatures)),
    extension("VK_EXT_image_2d_view_of_3d", 1).with(features!(PhysicalDeviceImage2DViewOf3DFeaturesEXT)),
    extension("VK_EXT_image_robustness", 1).with(features!(PhysicalDeviceImageRobustnessFeatures)),
    extension("VK_EXT_image_sliced_view_of_3d", 1).with(features!(PhysicalDeviceImageSlicedViewOf3DFeaturesEXT)),
    extension("VK_EXT_image_view_min_lod", 1).with(features!(PhysicalDeviceImageViewMinLodFeaturesEXT)),
    extension("VK_EXT_index_type_uint8", 1).with(features!(PhysicalDeviceIndexTypeUint8Features)),
    extension("VK_EXT_inline_uniform_block", 1).with(features!(PhysicalDeviceInlineUniformBlockFeatures)),
    extension("VK_EXT_legacy_vertex_attributes", 1).with(features!(PhysicalDeviceLegacyVertexAttributesFeaturesEXT)),
    extension("VK_EXT_line_rasterization", 1).with(features!(PhysicalDeviceLineRasterizationFeatures)),
    extension("VK_EXT_load_store_op_none", 1),
    extension("VK_EXT_memory_budget", 1),
    extension("VK_EXT_memory_priority", 1).with(features!(PhysicalDeviceMemoryPriorityFeaturesEXT)),
    extension("VK_EXT_mesh_shader", 1).with(features!(PhysicalDeviceMeshShaderFeaturesEXT)),
    extension("VK_EXT_multi_draw", 1).with(features!(PhysicalDeviceMultiDrawFeaturesEXT)),
    extension("VK_EXT_multisampled_render_to_single_sampled", 1)
        .with(features!(PhysicalDeviceMultisampledRenderToSingleSampledFeaturesEXT)),
    extension("VK_EXT_multisampled_render_to_swapchain", 1)
        .with(features!(newest::MultisampledRenderToSwapchainFeatures)),
    extension("VK_EXT_mutable_descriptor_type", 1).with(features!(PhysicalDeviceMutableDescriptorTypeFeaturesEXT)),
    extension("VK_EXT_nested_command_buffer", 1).with(features!(PhysicalDeviceNestedCommandBufferFeaturesEXT)),
    extension("VK_EXT_non_seamless_cube_map", 1).with(features!(PhysicalDeviceNonSeamlessCubeMapFeaturesEXT)),
    extension("VK_EXT_pageable_device_local_memory", 1)
        .with(features!(PhysicalDevicePageableDeviceLocalMemoryFeaturesEXT)),
    extension("VK_EXT_pipeline_creation_cache_control", 3)
        .with(features!(PhysicalDevicePipelineCreationCacheControlFeatures)),
    extension("VK_EXT_pipeline_creation_feedback", 1),
    extension("VK_EXT_pipeline_library_group_handles", 1)
        .with(features!(PhysicalDevicePipelineLibraryGroupHandlesFeaturesEXT)),
    extension("VK_EXT_pipeline_protected_access", 1).with(features!(PhysicalDevicePipelineProtectedAccessFeatures)),
    extension("VK_EXT_pipeline_robustness", 1).with(features!(PhysicalDevicePipelineRobustnessFeatures)),
    extension("VK_EXT_post_depth_coverage", 1),
    extension("VK_EXT_present_mode_fifo_latest_ready", 1)
        .with(features!(PhysicalDevicePresentModeFifoLatestReadyFeaturesKHR)),
    extension("VK_EXT_primitive_restart_index", 1).with(features!(newest::PrimitiveRestartIndexFeatures)),
    extension("VK_EXT_primitive_topology_list_restart", 1)
        .with(features!(PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT)),
    extension("VK_EXT_primitives_generated_query", 1)
        .with(features!(PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT)),
    extension("VK_EXT_private_data", 1).with(features!(PhysicalDevicePrivateDataFeatures)),
    extension("VK_EXT_provoking_vertex", 1).with(features!(PhysicalDeviceProvokingVertexFeaturesEXT)),
    extension("VK_EXT_queue_family_foreign", 1),
    extension("VK_EXT_rasterization_order_attachment_access", 1),
    extension("VK_EXT_robustness2", 1).with(features!(PhysicalDeviceRobustness2FeaturesKHR)),
    extension("VK_EXT_sample_locations", 1),
    extension("VK_EXT_sampler_filter_minmax", 2),
    extension("VK_EXT_scalar_block_layout", 1).with(features!(PhysicalDeviceScalarBlockLayoutFeatures)),
    extension("VK_EXT_separate_stencil_usage", 1),
    extension("VK_EXT_shader_atomic_float", 1).with(features!(PhysicalDeviceShaderAtomicFloatFeaturesEXT)),
    extension("VK_EXT_shader_atomic_float2", 1).with(features!(PhysicalDeviceShaderAtomicFloat2FeaturesEXT)),
    extension("VK_EXT_shader_demote_to_helper_invocation", 1)
        .with(features!(PhysicalDeviceShaderDemoteToHelperInvocationFeatures)),
    extension("VK_EXT_shader_image_atomic_int64", 1).with(features!(PhysicalDeviceShaderImageAtomicInt64FeaturesEXT)),
    extension("VK_EXT_shader_object", 1).with(features!(PhysicalDeviceShaderObjectFeaturesEXT)),
    extension("VK_EXT_shader_replicated_composites", 1)
        .with(features!(PhysicalDeviceShaderReplicatedCompositesFeaturesEXT)),
    extension("VK_EXT_shader_stencil_export", 1),
    extension("VK_EXT_shader_subgroup_ballot", 1),
    extension("VK_EXT_shader_subgroup_vote", 1),
    extension("VK_EXT_shader_viewport_index_layer", 1),
    extension("VK_EXT_subgroup_size_control", 2).with(features!(PhysicalDeviceSubgroupSizeControlFeatures)),
    extension("VK_EXT_swapchain_maintenance1", 1).with(features!(PhysicalDeviceSwapchainMaintenance1FeaturesKHR)),
    extension("VK_EXT_texel_buffer_alignment", 1).with(features!(PhysicalDeviceTexelBufferAlignmentFeaturesEXT)),
    extension("VK_EXT_tooling_info", 1),
    extension("VK_EXT_transform_feedback", 1).with(features!(PhysicalDeviceTransformFeedbackFeaturesEXT)),
    extension("VK_EXT_vertex_attribute_divisor", 3).with(features!(PhysicalDeviceVertexAttributeDivisorFeatures)),
    extension("VK_EXT_vertex_input_dynamic_state", 2).with(features!(PhysicalDeviceVertexInputDynamicStateFeaturesEXT)),
    extension("VK_EXT_ycbcr_2plane_444_formats", 1).with(features!(PhysicalDeviceYcbcr2Plane444FormatsFeaturesEXT)),
    extension("VK_EXT_ycbcr_image_arrays", 1).with(features!(PhysicalDeviceYcbcrImageArraysFeaturesEXT)),
    extension("VK_EXT_zero_initialize_device_memory", 1)
        .with(features!(PhysicalDeviceZeroInitializeDeviceMemoryFeaturesEXT)),
    extension("VK_GOOGLE_decorate_string", 1),
    extension("VK_GOOGLE_display_timing", 1),
    extension("VK_GOOGLE_hlsl_functionality1", 1),
    extension("VK_GOOGLE_user_type", 1),
    extension("VK_KHR_16bit_storage", 1).with(features!(PhysicalDevice16BitStorageFeatures)),
    extension("VK_KHR_8bit_storage", 1).with(features!(PhysicalDevice8BitStorageFeatures)),
    extension("VK_KHR_acceleration_structure", 13).with(features!(
        PhysicalDeviceAccelerationStructureFeaturesKHR,
        lacking = [acceleration_structure_capture_replay]
    )),
    extension("VK_KHR_bind_memory2", 1),
    extension("VK_KHR_buffer_device_address", 1).with(features!(
        PhysicalDeviceBufferDeviceAddressFeatures,
        lacking = [buffer_device_address_capture_replay, buffer_device_address_multi_device]
    )),
    extension("VK_KHR_calibrated_timestamps", 1),
    extension("VK_KHR_compute_shader_derivatives", 1)
        .with(features!(PhysicalDeviceComputeShaderDerivativesFeaturesKHR)),
    extension("VK_KHR_cooperative_matrix", 2).with(features!(PhysicalDeviceCooperativeMatrixFeaturesKHR)),
    extension("VK_KHR_copy_commands2", 1),
    extension("VK_KHR_copy_memory_indirect", 1).with(features!(PhysicalDeviceCopyMemoryIndirectFeaturesKHR)),
    extension("VK_KHR_create_renderpass2", 1),
    extension("VK_KHR_dedicated_allocation", 3),
    extension("VK_KHR_deferred_host_operations", 4),
    extension("VK_KHR_depth_clamp_zero_one", 1),
    extension("VK_KHR_depth_stencil_resolve", 1),
    extension("VK_KHR_descriptor_update_template", 1),
    extension("VK_KHR_device_address_commands", 1).with(features!(newest::DeviceAddressCommandsFeatures)),
    extension("VK_KHR_device_group", 4),
    extension("VK_KHR_draw_indirect_count", 1),
    extension("VK_KHR_driver_properties", 1),
    extension("VK_KHR_dynamic_rendering", 1).with(features!(PhysicalDeviceDynamicRenderingFeatures)),
    extension("VK_KHR_dynamic_rendering_local_read", 1)
        .with(features!(PhysicalDeviceDynamicRenderingLocalReadFeatures)),
    extension("VK_KHR_external_fence", 1),
    #[cfg(target_os = "linux")]
    extension("VK_KHR_external_fence_fd", 1),
    extension("VK_KHR_external_memory", 1),
    #[cfg(target_os = "linux")]
    extension("VK_KHR_external_memory_fd", 1),
    extension("VK_KHR_external_semaphore", 1),
    #[cfg(target_os = "linux")]
    extension("VK_KHR_external_semaphore_fd", 1),
    extension("VK_KHR_format_feature_flags2", 2),
    extension("VK_KHR_fragment_shader_barycentric", 1)
        .with(features!(PhysicalDeviceFragmentShaderBarycentricFeaturesKHR)),
    extension("VK_KHR_fragment_shading_rate", 2).with(features!(PhysicalDeviceFragmentShadingRateFeaturesKHR)),
    extension("VK_KHR_get_memory_requirements2", 1),
    extension("VK_KHR_global_priority", 1),
    extension("VK_KHR_image_format_list", 1),
    extension("VK_KHR_imageless_framebuffer", 1).with(features!(PhysicalDeviceImagelessFramebufferFeatures)),
    extension("VK_KHR_incremental_present", 2),
    extension("VK_KHR_index_type_uint8", 1),
    extension("VK_KHR_internally_synchronized_queues", 1)
        .with(features!(PhysicalDeviceInternallySynchronizedQueuesFeaturesKHR)),
    extension("VK_KHR_line_rasterization", 1),
    extension("VK_KHR_load_store_op_none", 1),
    extension("VK_KHR_maintenance1", 2),
    extension("VK_KHR_maintenance10", 1).with(features!(PhysicalDeviceMaintenance10FeaturesKHR)),
    extension("VK_KHR_maintenance11", 1).with(features!(newest::Maintenance11Features)),
    extension("VK_KHR_maintenance2", 1),
    extension("VK_KHR_maintenance3", 1),
    extension("VK_KHR_maintenance4", 2).with(features!(PhysicalDeviceMaintenance4Features)),
    extension("VK_KHR_maintenance5", 1).with(features!(PhysicalDeviceMaintenance5Features)),
    extension("VK_KHR_maintenance6", 1).with(features!(PhysicalDeviceMaintenance6Features)),
    extension("VK_KHR_maintenance7", 1).with(features!(PhysicalDeviceMaintenance7FeaturesKHR)),
    extension("VK_KHR_maintenance8", 1).with(features!(PhysicalDeviceMaintenance8FeaturesKHR)),
    extension("VK_KHR_maintenance9", 1).with(features!(PhysicalDeviceMaintenance9FeaturesKHR)),
    extension("VK_KHR_map_memory2", 1),
    extension("VK_KHR_multiview", 1).with(features!(PhysicalDeviceMultiviewFeatures)),
    extension("VK_KHR_pipeline_binary", 1).with(features!(PhysicalDevicePipelineBinaryFeaturesKHR)),
    extension("VK_KHR_pipeline_library", 1),
    extension("VK_KHR_present_id", 1).with(features!(PhysicalDevicePresentIdFeaturesKHR)),
    extension("VK_KHR_present_id2", 1).with(features!(PhysicalDevicePresentId2FeaturesKHR)),
    extension("VK_KHR_present_mode_fifo_latest_ready", 1),
    extension("VK_KHR_present_wait", 1).with(features!(PhysicalDevicePresentWaitFeaturesKHR)),
    extension("VK_KHR_present_wait2", 1).with(features!(PhysicalDevicePresentWait2FeaturesKHR)),
    extension("VK_KHR_push_descriptor", 2),
    extension("VK_KHR_ray_query", 1).with(features!(PhysicalDeviceRayQueryFeaturesKHR)),
    extension("VK_KHR_ray_tracing_maintenance1", 1).with(features!(PhysicalDeviceRayTracingMaintenance1FeaturesKHR)),
    extension("VK_KHR_ray_tracing_pipeline", 1).with(features!(PhysicalDeviceRayTracingPipelineFeaturesKHR)),
    extension("VK_KHR_ray_tracing_position_fetch", 1).with(features!(PhysicalDeviceRayTracingPositionFetchFeaturesKHR)),
    extension("VK_KHR_relaxed_block_layout", 1),
    extension("VK_KHR_robustness2", 1),
    extension("VK_KHR_sampler_mirror_clamp_to_edge", 3),
    extension("VK_KHR_sampler_ycbcr_conversion", 14).with(features!(PhysicalDeviceSamplerYcbcrConversionFeatures)),
    extension("VK_KHR_separate_depth_stencil_layouts", 1)
        .with(features!(PhysicalDeviceSeparateDepthStencilLayoutsFeatures)),
    extension("VK_KHR_shader_atomic_int64", 1).with(features!(PhysicalDeviceShaderAtomicInt64Features)),
    extension("VK_KHR_shader_bfloat16", 1).with(features!(PhysicalDeviceShaderBfloat16FeaturesKHR)),
    extension("VK_KHR_shader_clock", 1).with(features!(PhysicalDeviceShaderClockFeaturesKHR)),
    extension("VK_KHR_shader_draw_parameters", 1),
    extension("VK_KHR_shader_expect_assume", 1).with(features!(PhysicalDeviceShaderExpectAssumeFeatures)),
    extension("VK_KHR_shader_float16_int8", 1).with(features!(PhysicalDeviceShaderFloat16Int8Features)),
    extension("VK_KHR_shader_float_controls", 4),
    extension("VK_KHR_shader_float_controls2", 1).with(features!(PhysicalDeviceShaderFloatControls2Features)),
    extension("VK_KHR_shader_integer_dot_product", 1).with(features!(PhysicalDeviceShaderIntegerDotProductFeatures)),
    extension("VK_KHR_shader_maximal_reconvergence", 1)
        .with(features!(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR)),
    extension("VK_KHR_shader_non_semantic_info", 1),
    extension("VK_KHR_shader_quad_control", 1).with(features!(PhysicalDeviceShaderQuadControlFeaturesKHR)),
    extension("VK_KHR_shader_relaxed_extended_instruction", 1)
        .with(features!(PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR)),
    extension("VK_KHR_shader_subgroup_extended_types", 1)
        .with(features!(PhysicalDeviceShaderSubgroupExtendedTypesFeatures)),
    extension("VK_KHR_shader_subgroup_rotate", 2).with(features!(PhysicalDeviceShaderSubgroupRotateFeatures)),
    extension("VK_KHR_shader_subgroup_uniform_control_flow", 1)
        .with(features!(PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR)),
    extension("VK_KHR_shader_terminate_invocation", 1).with(features!(PhysicalDeviceShaderTerminateInvocationFeatures)),
    extension("VK_KHR_shader_untyped_pointers", 1).with(features!(PhysicalDeviceShaderUntypedPointersFeaturesKHR)),
    extension("VK_KHR_spirv_1_4", 1),
    extension("VK_KHR_storage_buffer_storage_class", 1),
    extension("VK_KHR_swapchain", 70),
    extension("VK_KHR_swapchain_maintenance1", 1),
    extension("VK_KHR_swapchain_mutable_format", 1),
    extension("VK_KHR_synchronization2", 1).with(features!(PhysicalDeviceSynchronization2Features)),
    extension("VK_KHR_timeline_semaphore", 2).with(features!(PhysicalDeviceTimelineSemaphoreFeatures)),
    extension("VK_KHR_unified_image_layouts", 1).with(features!(
        PhysicalDeviceUnifiedImageLayoutsFeaturesKHR,
        lacking = [unified_image_layouts_video]
    )),
    extension("VK_KHR_uniform_buffer_standard_layout", 1)
        .with(features!(PhysicalDeviceUniformBufferStandardLayoutFeatures)),
    extension("VK_KHR_variable_pointers", 1).with(features!(PhysicalDeviceVariablePointersFeatures)),
    extension("VK_KHR_vertex_attribute_divisor", 1),
    extension("VK_KHR_vulkan_memory_model", 3).with(features!(PhysicalDeviceVulkanMemoryModelFeatures)),
    extension("VK_KHR_workgroup_memory_explicit_layout", 1)
        .with(features!(PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR)),
    extension("VK_KHR_zero_initialize_workgroup_memory", 1)
        .with(features!(PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures)),
    extension("VK_NV_cooperative_matrix2", 1).with(features!(
        PhysicalDeviceCooperativeMatrix2FeaturesNV,
        lacking = [
            cooperative_matrix_workgroup_scope,
            cooperative_matrix_tensor_addressing,
            cooperative_matrix_block_loads
        ]
    )),
];
