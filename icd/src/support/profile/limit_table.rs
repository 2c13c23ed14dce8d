//! The table of the properties that a profile can lower, with what Vulkan requires of each.
//!
//! A row is `member: Rule [least], "condition" => [raised];`. A device with the version or the feature that a condition
//! names must have the raised value, and the last such condition counts. A Boolean is 0 or 1.
//!
//! There is no row for a Boolean that the driver answers with false, nor for what describes how the driver behaves,
//! such as `strictLines`, `timestampPeriod` and the sizes of descriptors.

use std::mem::offset_of;

use vulkanalia_sys::*;

use super::limit_row::{Group, Limit, Rule, Structure, group, member};

const ONE_SAMPLE: u32 = SampleCountFlags::_1.bits();
const FOUR_SAMPLES: u32 = SampleCountFlags::_4.bits();
const ONE_OR_FOUR: u32 = ONE_SAMPLE | FOUR_SAMPLES;
const COMPUTE: u32 = ShaderStageFlags::COMPUTE.bits();
const COMMON_STAGES: u32 = COMPUTE | ShaderStageFlags::VERTEX.bits() | ShaderStageFlags::FRAGMENT.bits();
const BASIC: u32 = SubgroupFeatureFlags::BASIC.bits();
const ROTATE: u32 = BASIC | SubgroupFeatureFlags::ROTATE.bits();
const ROTATE_CLUSTERED: u32 = ROTATE | SubgroupFeatureFlags::ROTATE_CLUSTERED.bits();
const SAMPLE_ZERO: u32 = ResolveModeFlags::SAMPLE_ZERO.bits();
const BINDLESS: u32 = 500_000;

/// Limits that Vulkan requires to be at least the sum of others. A row follows those of its parts.
#[rustfmt::skip]
pub const AT_LEAST: &[(&str, &[&str])] = &[
    ("maxPerStageDescriptorUpdateAfterBindUniformBuffers", &["maxPerStageDescriptorUniformBuffers"]),
    ("maxPerStageDescriptorUpdateAfterBindInputAttachments", &["maxPerStageDescriptorInputAttachments"]),
    ("maxDescriptorSetUpdateAfterBindUniformBuffers", &["maxDescriptorSetUniformBuffers"]),
    ("maxDescriptorSetUpdateAfterBindInputAttachments", &["maxDescriptorSetInputAttachments"]),
    ("maxDescriptorSetTotalUniformBuffersDynamic", &["maxDescriptorSetUniformBuffersDynamic"]),
    ("maxDescriptorSetTotalStorageBuffersDynamic", &["maxDescriptorSetStorageBuffersDynamic"]),
    (
        "maxDescriptorSetTotalBuffersDynamic",
        &["maxDescriptorSetUniformBuffersDynamic", "maxDescriptorSetStorageBuffersDynamic"],
    ),
];

pub static GROUPS: &[Group] = &[
    group! { PhysicalDeviceLimits in properties.limits {
        max_image_dimension_1d: Max [4096], "1.4" => [8192];
        max_image_dimension_2d: Max [4096], "1.4" => [8192];
        max_image_dimension_3d: Max [256], "1.4" => [512];
        max_image_dimension_cube: Max [4096], "1.4" => [8192];
        max_image_array_layers: Max [256], "1.4" => [2048];
        max_texel_buffer_elements: Max [65536];
        max_uniform_buffer_range: Max [16384], "1.4" => [65536];
        max_storage_buffer_range: Max [1 << 27];
        max_push_constants_size: Max [128], "1.4" => [256];
        max_memory_allocation_count: Max [4096];
        max_sampler_allocation_count: Max [4000];
        buffer_image_granularity: Min [131072], "1.4" => [4096];
        sparse_address_space_size: Max [0], "sparseBinding" => [1u64 << 31];
        max_bound_descriptor_sets: Max [4], "1.4" => [7];
        max_per_stage_descriptor_samplers: Max [16];
        max_per_stage_descriptor_uniform_buffers: Max [12], "1.4" => [15];
        max_per_stage_descriptor_storage_buffers: Max [4];
        max_per_stage_descriptor_sampled_images: Max [16];
        max_per_stage_descriptor_storage_images: Max [4];
        max_per_stage_descriptor_input_attachments: Max [4];
        max_per_stage_resources: Max [128], "1.4" => [200];
        max_descriptor_set_samplers: Max [96];
        max_descriptor_set_uniform_buffers: Max [72], "1.4" => [90];
        max_descriptor_set_uniform_buffers_dynamic: Max [8];
        max_descriptor_set_storage_buffers: Max [24], "1.4" => [96];
        max_descriptor_set_storage_buffers_dynamic: Max [4];
        max_descriptor_set_sampled_images: Max [96];
        max_descriptor_set_storage_images: Max [24], "1.4" => [144];
        max_descriptor_set_input_attachments: Max [4];
        max_vertex_input_attributes: Max [16];
        max_vertex_input_bindings: Max [16];
        max_vertex_input_attribute_offset: Max [2047];
        max_vertex_input_binding_stride: Max [2048];
        max_vertex_output_components: Max [64];
        max_tessellation_generation_level: Max [0], "tessellationShader" => [64];
        max_tessellation_patch_size: Max [0], "tessellationShader" => [32];
        max_tessellation_control_per_vertex_input_components: Max [0], "tessellationShader" => [64];
        max_tessellation_control_per_vertex_output_components: Max [0], "tessellationShader" => [64];
        max_tessellation_control_per_patch_output_components: Max [0], "tessellationShader" => [120];
        max_tessellation_control_total_output_components: Max [0], "tessellationShader" => [2048];
        max_tessellation_evaluation_input_components: Max [0], "tessellationShader" => [64];
        max_tessellation_evaluation_output_components: Max [0], "tessellationShader" => [64];
        max_geometry_shader_invocations: Max [0], "geometryShader" => [32];
        max_geometry_input_components: Max [0], "geometryShader" => [64];
        max_geometry_output_components: Max [0], "geometryShader" => [64];
        max_geometry_output_vertices: Max [0], "geometryShader" => [256];
        max_geometry_total_output_components: Max [0], "geometryShader" => [1024];
        max_fragment_input_components: Max [64];
        max_fragment_output_attachments: Max [4];
        max_fragment_dual_src_attachments: Max [0], "dualSrcBlend" => [1];
        max_fragment_combined_output_resources: Max [4], "1.4" => [16];
        max_compute_shared_memory_size: Max [16384];
        max_compute_work_group_count: Max [65535, 65535, 65535];
        max_compute_work_group_invocations: Max [128], "1.4" => [256];
        max_compute_work_group_size: Max [128, 128, 64], "1.4" => [256, 256, 64];
        sub_pixel_precision_bits: Max [4];
        sub_texel_precision_bits: Max [4], "1.4" => [8];
        mipmap_precision_bits: Max [4], "1.4" => [6];
        max_draw_indexed_index_value: Max [(1 << 24) - 1], "fullDrawIndexUint32" => [u32::MAX];
        max_draw_indirect_count: Max [1], "multiDrawIndirect" => [65535];
        max_sampler_lod_bias: Max [2], "1.4" => [14];
        max_sampler_anisotropy: Max [1], "samplerAnisotropy" => [16];
        max_viewports: Max [1], "multiViewport" => [16];
        max_viewport_dimensions: Max [4096, 4096], "1.4" => [7680, 7680];
        viewport_bounds_range: Range [-8192, 8191], "1.4" => [-15360, 15359];
        viewport_sub_pixel_bits: Max [0];
        min_texel_buffer_offset_alignment: Alignment [256];
        min_uniform_buffer_offset_alignment: Alignment [256];
        min_storage_buffer_offset_alignment: Alignment [256];
        min_texel_offset: Min [-8];
        max_texel_offset: Max [7];
        min_texel_gather_offset: Min [0], "shaderImageGatherExtended" => [-8];
        max_texel_gather_offset: Max [0], "shaderImageGatherExtended" => [7];
        min_interpolation_offset: Min [0], "sampleRateShading" => [-0.5f32];
        max_interpolation_offset: Max [0], "sampleRateShading" => [0.4375f32];
        sub_pixel_interpolation_offset_bits: Max [0], "sampleRateShading" => [4];
        max_framebuffer_width: Max [4096], "1.4" => [7680];
        max_framebuffer_height: Max [4096], "1.4" => [7680];
        max_framebuffer_layers: Max [256];
        framebuffer_color_sample_counts: Flags [ONE_OR_FOUR];
        framebuffer_depth_sample_counts: Flags [ONE_OR_FOUR];
        framebuffer_stencil_sample_counts: Flags [ONE_OR_FOUR];
        framebuffer_no_attachments_sample_counts: Flags [ONE_OR_FOUR];
        max_color_attachments: Max [4], "1.4" => [8];
        sampled_image_color_sample_counts: Flags [ONE_OR_FOUR];
        sampled_image_integer_sample_counts: Flags [ONE_SAMPLE];
        sampled_image_depth_sample_counts: Flags [ONE_OR_FOUR];
        sampled_image_stencil_sample_counts: Flags [ONE_OR_FOUR];
        storage_image_sample_counts: Flags [ONE_SAMPLE], "shaderStorageImageMultisample" => [ONE_OR_FOUR];
        timestamp_compute_and_graphics: Max [0], "1.4" => [1];
        max_clip_distances: Max [0], "shaderClipDistance" => [8];
        max_cull_distances: Max [0], "shaderCullDistance" => [8];
        max_combined_clip_and_cull_distances: Max [0], "shaderClipDistance" => [8], "shaderCullDistance" => [8];
        point_size_range: Range [1, 1], "largePoints" => [1, 63], "1.4" => [1, 255.875f32];
        line_width_range: Range [1, 1], "wideLines" => [1, 7.5f32];
        point_size_granularity: Min [1], "1.4" => [0.125f32];
        line_width_granularity: Min [1], "1.4" => [0.5f32];
        standard_sample_locations: Max [0], "1.4" => [1];
        optimal_buffer_copy_offset_alignment: Alignment [1];
        optimal_buffer_copy_row_pitch_alignment: Alignment [1];
        non_coherent_atom_size: Alignment [256];
    }},
    group! { PhysicalDeviceSparseProperties in properties.sparse_properties {
        residency_standard_2d_block_shape: Max [0];
        residency_standard_2d_multisample_block_shape: Max [0];
        residency_standard_3d_block_shape: Max [0];
        residency_non_resident_strict: Max [0];
    }},
    group! { PhysicalDeviceVulkan11Properties {
        subgroup_size: Chosen [1];
        subgroup_supported_stages: Flags [COMPUTE];
        subgroup_supported_operations: Flags [BASIC],
            "shaderSubgroupRotate" => [ROTATE], "shaderSubgroupRotateClustered" => [ROTATE_CLUSTERED];
        subgroup_quad_operations_in_all_stages: Max [0];
    }},
    group! { PhysicalDeviceSubgroupProperties {
        subgroup_size: Chosen [1];
        supported_stages: Flags [COMPUTE];
        supported_operations: Flags [BASIC],
            "shaderSubgroupRotate" => [ROTATE], "shaderSubgroupRotateClustered" => [ROTATE_CLUSTERED];
        quad_operations_in_all_stages: Max [0];
    }},
    group! { PhysicalDeviceVulkan11Properties, PhysicalDeviceMultiviewProperties {
        max_multiview_view_count: Max [6];
        max_multiview_instance_index: Max [(1 << 27) - 1];
    }},
    group! { PhysicalDeviceVulkan11Properties, PhysicalDeviceMaintenance3Properties {
        max_per_set_descriptors: Max [1024];
        max_memory_allocation_size: Max [1 << 30];
    }},
    group! { PhysicalDeviceVulkan12Properties, PhysicalDeviceFloatControlsProperties {
        shader_signed_zero_inf_nan_preserve_float16: Max [0], "1.4" => [1];
        shader_signed_zero_inf_nan_preserve_float32: Max [0], "1.4" => [1];
        shader_signed_zero_inf_nan_preserve_float64: Max [0];
        shader_denorm_preserve_float16: Max [0];
        shader_denorm_preserve_float32: Max [0];
        shader_denorm_preserve_float64: Max [0];
        shader_denorm_flush_to_zero_float16: Max [0];
        shader_denorm_flush_to_zero_float32: Max [0];
        shader_denorm_flush_to_zero_float64: Max [0];
        shader_rounding_mode_rte_float16: Max [0];
        shader_rounding_mode_rte_float32: Max [0];
        shader_rounding_mode_rte_float64: Max [0];
        shader_rounding_mode_rtz_float16: Max [0];
        shader_rounding_mode_rtz_float32: Max [0];
        shader_rounding_mode_rtz_float64: Max [0];
    }},
    group! { PhysicalDeviceVulkan12Properties, PhysicalDeviceDescriptorIndexingProperties {
        max_update_after_bind_descriptors_in_all_pools: Max [BINDLESS];
        shader_uniform_buffer_array_non_uniform_indexing_native: Max [0];
        shader_sampled_image_array_non_uniform_indexing_native: Max [0];
        shader_storage_buffer_array_non_uniform_indexing_native: Max [0];
        shader_storage_image_array_non_uniform_indexing_native: Max [0];
        shader_input_attachment_array_non_uniform_indexing_native: Max [0];
        robust_buffer_access_update_after_bind: Max [0];
        max_per_stage_descriptor_update_after_bind_samplers: Max [BINDLESS];
        max_per_stage_descriptor_update_after_bind_uniform_buffers: Max [12];
        max_per_stage_descriptor_update_after_bind_storage_buffers: Max [BINDLESS];
        max_per_stage_descriptor_update_after_bind_sampled_images: Max [BINDLESS];
        max_per_stage_descriptor_update_after_bind_storage_images: Max [BINDLESS];
        max_per_stage_descriptor_update_after_bind_input_attachments: Max [4];
        max_per_stage_update_after_bind_resources: Max [BINDLESS];
        max_descriptor_set_update_after_bind_samplers: Max [BINDLESS];
        max_descriptor_set_update_after_bind_uniform_buffers: Max [72];
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: Max [8];
        max_descriptor_set_update_after_bind_storage_buffers: Max [BINDLESS];
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: Max [4];
        max_descriptor_set_update_after_bind_sampled_images: Max [BINDLESS];
        max_descriptor_set_update_after_bind_storage_images: Max [BINDLESS];
        max_descriptor_set_update_after_bind_input_attachments: Max [4];
    }},
    group! { PhysicalDeviceVulkan12Properties, PhysicalDeviceDepthStencilResolveProperties {
        supported_depth_resolve_modes: Flags [SAMPLE_ZERO];
        supported_stencil_resolve_modes: Flags [SAMPLE_ZERO];
        independent_resolve_none: Max [0];
        independent_resolve: Max [0];
    }},
    group! { PhysicalDeviceVulkan12Properties, PhysicalDeviceSamplerFilterMinmaxProperties {
        filter_minmax_single_component_formats: Max [0];
        filter_minmax_image_component_mapping: Max [0];
    }},
    group! { PhysicalDeviceVulkan12Properties, PhysicalDeviceTimelineSemaphoreProperties {
        max_timeline_semaphore_value_difference: Max [i32::MAX];
    }},
    group! { PhysicalDeviceVulkan12Properties {
        framebuffer_integer_color_sample_counts: Flags [ONE_SAMPLE];
    }},
    // Vulkan requires no sizes. Where a profile lists none, these close in on its `subgroupSize`.
    group! { PhysicalDeviceVulkan13Properties, PhysicalDeviceSubgroupSizeControlProperties {
        min_subgroup_size: Alignment [u32::MAX];
        max_subgroup_size: Max [1];
        max_compute_workgroup_subgroups: Max [u32::MAX];
        required_subgroup_size_stages: Flags [0];
    }},
    group! { PhysicalDeviceVulkan13Properties, PhysicalDeviceInlineUniformBlockProperties {
        max_inline_uniform_block_size: Max [256];
        max_per_stage_descriptor_inline_uniform_blocks: Max [4];
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: Max [4];
        max_descriptor_set_inline_uniform_blocks: Max [4];
        max_descriptor_set_update_after_bind_inline_uniform_blocks: Max [4];
    }},
    group! { PhysicalDeviceVulkan13Properties {
        max_inline_uniform_total_size: Max [256];
    }},
    group! { PhysicalDeviceVulkan13Properties, PhysicalDeviceShaderIntegerDotProductProperties {
        integer_dot_product4x_8bit_packed_unsigned_accelerated: Max [0];
        integer_dot_product4x_8bit_packed_signed_accelerated: Max [0];
        integer_dot_product4x_8bit_packed_mixed_signedness_accelerated: Max [0];
    }},
    group! { PhysicalDeviceVulkan13Properties, PhysicalDeviceTexelBufferAlignmentProperties {
        storage_texel_buffer_offset_alignment_bytes: Alignment [256];
        storage_texel_buffer_offset_single_texel_alignment: Max [0];
        uniform_texel_buffer_offset_alignment_bytes: Alignment [256];
        uniform_texel_buffer_offset_single_texel_alignment: Max [0];
    }},
    group! { PhysicalDeviceVulkan13Properties, PhysicalDeviceMaintenance4Properties {
        max_buffer_size: Max [1 << 30];
    }},
    group! { PhysicalDeviceVulkan14Properties, PhysicalDeviceLineRasterizationProperties {
        line_sub_pixel_precision_bits: Max [4];
    }},
    group! {
        PhysicalDeviceVulkan14Properties, PhysicalDeviceVertexAttributeDivisorProperties,
        PhysicalDeviceVertexAttributeDivisorPropertiesEXT {
        max_vertex_attrib_divisor: Max [65535];
    }},
    group! { PhysicalDeviceVulkan14Properties, PhysicalDeviceVertexAttributeDivisorProperties {
        supports_non_zero_first_instance: Max [0];
    }},
    group! { PhysicalDeviceVulkan14Properties, PhysicalDevicePushDescriptorProperties {
        max_push_descriptors: Max [32];
    }},
    group! { PhysicalDeviceVulkan14Properties {
        dynamic_rendering_local_read_depth_stencil_attachments: Max [0];
        dynamic_rendering_local_read_multisampled_attachments: Max [0];
    }},
    group! { PhysicalDeviceVulkan14Properties, PhysicalDeviceMaintenance5Properties {
        depth_stencil_swizzle_one_support: Max [0];
    }},
    group! { PhysicalDeviceVulkan14Properties, PhysicalDeviceMaintenance6Properties {
        block_texel_view_compatible_multiple_layers: Max [0];
    }},
    group! { PhysicalDeviceVulkan14Properties, PhysicalDeviceHostImageCopyProperties {
        identical_memory_type_requirements: Max [0];
    }},
    group! { PhysicalDeviceAccelerationStructurePropertiesKHR {
        max_geometry_count: Max [(1 << 24) - 1];
        max_instance_count: Max [(1 << 24) - 1];
        max_primitive_count: Max [(1 << 29) - 1];
        max_per_stage_descriptor_acceleration_structures: Max [16];
        max_per_stage_descriptor_update_after_bind_acceleration_structures: Max [BINDLESS];
        max_descriptor_set_acceleration_structures: Max [16];
        max_descriptor_set_update_after_bind_acceleration_structures: Max [BINDLESS];
        min_acceleration_structure_scratch_offset_alignment: Alignment [256];
    }},
    group! { PhysicalDeviceBlendOperationAdvancedPropertiesEXT {
        advanced_blend_max_color_attachments: Max [1];
        advanced_blend_independent_blend: Max [0];
        advanced_blend_non_premultiplied_src_color: Max [0];
        advanced_blend_non_premultiplied_dst_color: Max [0];
        advanced_blend_correlated_overlap: Max [0];
        advanced_blend_all_operations: Max [0];
    }},
    group! { PhysicalDeviceComputeShaderDerivativesPropertiesKHR {
        mesh_and_task_shader_derivatives: Max [0];
    }},
    group! { PhysicalDeviceCooperativeMatrix2PropertiesNV {
        cooperative_matrix_flexible_dimensions_max_dimension: Max [256];
    }},
    group! { PhysicalDeviceCustomBorderColorPropertiesEXT {
        max_custom_border_color_samplers: Max [32];
    }},
    // The ranges are for 2,048 samplers and 2^20 - 2^15 resources, with descriptors of the largest size allowed.
    group! { PhysicalDeviceDescriptorBufferPropertiesEXT {
        descriptor_buffer_offset_alignment: Alignment [256];
        max_descriptor_buffer_bindings: Max [3];
        max_resource_descriptor_buffer_bindings: Max [1];
        max_sampler_descriptor_buffer_bindings: Max [1];
        max_embedded_immutable_sampler_bindings: Max [1];
        max_embedded_immutable_samplers: Max [2032];
        max_sampler_descriptor_buffer_range: Max [2048 * 256];
        max_resource_descriptor_buffer_range: Max [((1 << 20) - (1 << 15)) * 256];
        sampler_descriptor_buffer_address_space_size: Max [1 << 27];
        resource_descriptor_buffer_address_space_size: Max [1 << 27];
        descriptor_buffer_address_space_size: Max [1 << 27];
    }},
    group! { PhysicalDeviceDeviceGeneratedCommandsPropertiesEXT {
        max_indirect_pipeline_count: Max [4096];
        max_indirect_shader_object_count: Max [0], "shaderObject" => [4096];
        max_indirect_sequence_count: Max [1 << 20];
        max_indirect_commands_token_count: Max [16];
        max_indirect_commands_token_offset: Max [2047];
        max_indirect_commands_indirect_stride: Max [2048];
        supported_indirect_commands_input_modes: Flags [IndirectCommandsInputModeFlagsEXT::VULKAN_INDEX_BUFFER.bits()];
        supported_indirect_commands_shader_stages: Flags [COMMON_STAGES];
        supported_indirect_commands_shader_stages_pipeline_binding: Flags [0];
        supported_indirect_commands_shader_stages_shader_binding: Flags [0];
        device_generated_commands_transform_feedback: Max [0];
        device_generated_commands_multi_draw_indirect_count: Max [0];
    }},
    group! { PhysicalDeviceExtendedDynamicState3PropertiesEXT {
        dynamic_primitive_topology_unrestricted: Max [0];
    }},
    group! { PhysicalDeviceExternalMemoryHostPropertiesEXT {
        min_imported_host_pointer_alignment: Alignment [65536];
    }},
    group! { PhysicalDeviceFragmentShadingRatePropertiesKHR {
        min_fragment_shading_rate_attachment_texel_size: Min [8, 8];
        max_fragment_shading_rate_attachment_texel_size: Max [8, 8];
        max_fragment_shading_rate_attachment_texel_size_aspect_ratio: Max [1];
        primitive_fragment_shading_rate_with_multiple_viewports: Max [0];
        layered_shading_rate_attachments: Max [0];
        fragment_shading_rate_non_trivial_combiner_ops: Max [0];
        max_fragment_shading_rate_coverage_samples: Max [16];
    }},
    group! { PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT {
        graphics_pipeline_library_fast_linking: Max [0];
        graphics_pipeline_library_independent_interpolation_decoration: Max [0];
    }},
    group! { PhysicalDeviceLegacyVertexAttributesPropertiesEXT {
        native_unaligned_performance: Max [0];
    }},
    group! { PhysicalDeviceMaintenance7PropertiesKHR {
        robust_fragment_shading_rate_attachment_access: Max [0];
        separate_depth_stencil_attachment_access: Max [0];
        max_descriptor_set_total_uniform_buffers_dynamic: Max [8];
        max_descriptor_set_total_storage_buffers_dynamic: Max [4];
        max_descriptor_set_total_buffers_dynamic: Max [12];
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: Max [8];
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: Max [4];
        max_descriptor_set_update_after_bind_total_buffers_dynamic: Max [12];
    }},
    group! { PhysicalDeviceMaintenance9PropertiesKHR {
        image_2d_view_of_3d_sparse: Max [0];
    }},
    group! { PhysicalDeviceMeshShaderPropertiesEXT {
        max_task_work_group_total_count: Max [1 << 22];
        max_task_work_group_count: Max [65535, 65535, 65535];
        max_task_work_group_invocations: Max [128];
        max_task_work_group_size: Max [128, 128, 128];
        max_task_payload_size: Max [16384];
        max_task_shared_memory_size: Max [32768];
        max_task_payload_and_shared_memory_size: Max [32768];
        max_mesh_work_group_total_count: Max [1 << 22];
        max_mesh_work_group_count: Max [65535, 65535, 65535];
        max_mesh_work_group_invocations: Max [128];
        max_mesh_work_group_size: Max [128, 128, 128];
        max_mesh_shared_memory_size: Max [28672];
        max_mesh_payload_and_shared_memory_size: Max [28672];
        max_mesh_output_memory_size: Max [32768];
        max_mesh_payload_and_output_memory_size: Max [48128];
        max_mesh_output_components: Max [128];
        max_mesh_output_vertices: Max [256];
        max_mesh_output_primitives: Max [256];
        max_mesh_output_layers: Max [8];
        max_mesh_multiview_view_count: Max [1];
        mesh_output_per_vertex_granularity: Min [32];
        mesh_output_per_primitive_granularity: Min [32];
    }},
    group! { PhysicalDeviceMultiDrawPropertiesEXT {
        max_multi_draw_count: Max [1024];
    }},
    group! { PhysicalDeviceNestedCommandBufferPropertiesEXT {
        max_command_buffer_nesting_level: Max [1];
    }},
    group! { PhysicalDeviceProvokingVertexPropertiesEXT {
        provoking_vertex_mode_per_pipeline: Max [0];
        transform_feedback_preserves_triangle_fan_provoking_vertex: Max [0];
    }},
    group! { PhysicalDeviceRayTracingPipelinePropertiesKHR {
        max_ray_recursion_depth: Max [1];
        max_shader_group_stride: Max [4096];
        shader_group_base_alignment: Alignment [64];
        shader_group_handle_alignment: Alignment [32];
        max_ray_dispatch_invocation_count: Max [1 << 30];
        max_ray_hit_attribute_size: Max [32];
    }},
    group! { PhysicalDeviceRobustness2PropertiesKHR {
        robust_uniform_buffer_access_size_alignment: Alignment [256];
    }},
    group! { PhysicalDeviceSampleLocationsPropertiesEXT {
        sample_location_sample_counts: Flags [FOUR_SAMPLES];
        variable_sample_locations: Max [0];
    }},
    group! { PhysicalDeviceTransformFeedbackPropertiesEXT {
        max_transform_feedback_streams: Max [1];
        max_transform_feedback_buffers: Max [1];
        max_transform_feedback_buffer_size: Max [1 << 27];
        max_transform_feedback_stream_data_size: Max [512];
        max_transform_feedback_buffer_data_size: Max [512];
        max_transform_feedback_buffer_data_stride: Max [512];
        transform_feedback_queries: Max [0];
        transform_feedback_rasterization_stream_select: Max [0];
        transform_feedback_draw: Max [0];
    }},
];
