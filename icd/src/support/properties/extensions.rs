//! The properties of extensions that are not core.

use ash::vk;
use compiler::heap;
use compiler::layout::DESCRIPTOR_ALIGNMENT;
use device::image::SAMPLE_COUNTS;
use device::pipelines::{Handle, MAX_RECURSION_DEPTH};
use device::state::{MAX_COLOR_ATTACHMENTS, MAX_SAMPLES, MAX_STREAMS};
use device::structure::{MAX_GEOMETRIES, MAX_PRIMITIVES};
use pipeline::descriptor::{BUFFER_SIZE, IMAGE_SIZE, MAX_DESCRIPTOR_SIZE, MAX_SETS, PUSH_CONSTANT_SIZE};
use pipeline::heap::MAX_HEAP_SIZE;
use system::memory::page_size;
use vulkanalia_sys as registry;

use super::{MAX_VIEWS, NO, TRACING_STAGES, WORKGROUP_STAGES, YES, build_uuid, fill};
use crate::abi::{Chain, newer};
use crate::support::QUEUE_FAMILIES;
use crate::support::limits::{DESCRIPTORS, DYNAMIC_BUFFERS, LIMITS, WORKGROUP_SIZE};

/// The stages that generated commands can run. Those of ray tracing have no shader objects.
const GENERATED_TRACING_STAGES: registry::ShaderStageFlags =
    registry::ShaderStageFlags::from_bits_truncate(TRACING_STAGES);
const GENERATED_STAGES: registry::ShaderStageFlags = registry::ShaderStageFlags::ALL_GRAPHICS.union(
    registry::ShaderStageFlags::from_bits_truncate(WORKGROUP_STAGES.as_raw()),
);

pub(super) fn write(out: &mut vk::PhysicalDeviceProperties2) {
    others(out);
    descriptor_heaps(out);
    mesh_shaders(out);
    shading_rates(out);
}

fn descriptor_heaps(out: &mut vk::PhysicalDeviceProperties2) {
    fill!(out, newer::DescriptorHeapProperties; {
        sampler_heap_alignment: heap::SAMPLER_SIZE.into(),
        resource_heap_alignment: heap::IMAGE_SIZE.into(),
        max_sampler_heap_size: MAX_HEAP_SIZE.into(),
        max_resource_heap_size: MAX_HEAP_SIZE.into(),
        min_sampler_heap_reserved_range: 0,
        min_sampler_heap_reserved_range_with_embedded: 0,
        min_resource_heap_reserved_range: 0,
        sampler_descriptor_size: heap::SAMPLER_SIZE.into(),
        image_descriptor_size: heap::IMAGE_SIZE.into(),
        buffer_descriptor_size: heap::BUFFER_SIZE.into(),
        sampler_descriptor_alignment: heap::SAMPLER_SIZE.into(),
        image_descriptor_alignment: heap::IMAGE_SIZE.into(),
        buffer_descriptor_alignment: heap::BUFFER_SIZE.into(),
        max_push_data_size: PUSH_CONSTANT_SIZE as u64,
        image_capture_replay_opaque_data_size: 0,
        max_descriptor_heap_embedded_samplers: DESCRIPTORS,
        sampler_ycbcr_conversion_count: 1,
        sparse_descriptor_heaps: YES,
        protected_descriptor_heaps: NO,
    });
}

fn mesh_shaders(out: &mut vk::PhysicalDeviceProperties2) {
    const WORKGROUPS: u32 = 1 << 22;
    const PAYLOAD_SIZE: u32 = 16384;
    const OUTPUTS: u32 = 256;
    const OUTPUT_COMPONENTS: u32 = 128;
    const OUTPUT_SIZE: u32 = 2 * OUTPUTS * OUTPUT_COMPONENTS * 4;
    let shared_size = LIMITS.max_compute_shared_memory_size;
    fill!(out, vk::PhysicalDeviceMeshShaderPropertiesEXT; {
        max_task_work_group_total_count: WORKGROUPS,
        max_task_work_group_count: LIMITS.max_compute_work_group_count,
        max_task_work_group_invocations: WORKGROUP_SIZE,
        max_task_work_group_size: LIMITS.max_compute_work_group_size,
        max_task_payload_size: PAYLOAD_SIZE,
        max_task_shared_memory_size: shared_size,
        max_task_payload_and_shared_memory_size: PAYLOAD_SIZE + shared_size,
        max_mesh_work_group_total_count: WORKGROUPS,
        max_mesh_work_group_count: LIMITS.max_compute_work_group_count,
        max_mesh_work_group_invocations: WORKGROUP_SIZE,
        max_mesh_work_group_size: LIMITS.max_compute_work_group_size,
        max_mesh_shared_memory_size: shared_size,
        max_mesh_payload_and_shared_memory_size: PAYLOAD_SIZE + shared_size,
        max_mesh_output_memory_size: OUTPUT_SIZE,
        max_mesh_payload_and_output_memory_size: PAYLOAD_SIZE + OUTPUT_SIZE,
        max_mesh_output_components: OUTPUT_COMPONENTS,
        max_mesh_output_vertices: OUTPUTS,
        max_mesh_output_primitives: OUTPUTS,
        max_mesh_output_layers: LIMITS.max_framebuffer_layers,
        max_mesh_multiview_view_count: MAX_VIEWS,
        mesh_output_per_vertex_granularity: 16,
        mesh_output_per_primitive_granularity: 16,
        max_preferred_task_work_group_invocations: 64,
        max_preferred_mesh_work_group_invocations: 64,
        prefers_local_invocation_vertex_output: YES,
        prefers_local_invocation_primitive_output: YES,
        prefers_compact_vertex_output: YES,
        prefers_compact_primitive_output: YES,
    });
}

fn shading_rates(out: &mut vk::PhysicalDeviceProperties2) {
    let square = |size| vk::Extent2D {
        width: size,
        height: size,
    };
    fill!(out, vk::PhysicalDeviceFragmentShadingRatePropertiesKHR; {
        min_fragment_shading_rate_attachment_texel_size: square(8),
        max_fragment_shading_rate_attachment_texel_size: square(32),
        max_fragment_shading_rate_attachment_texel_size_aspect_ratio: 4,
        primitive_fragment_shading_rate_with_multiple_viewports: YES,
        layered_shading_rate_attachments: YES,
        fragment_shading_rate_non_trivial_combiner_ops: YES,
        max_fragment_size: square(2),
        max_fragment_size_aspect_ratio: 2,
        max_fragment_shading_rate_coverage_samples: 4 * MAX_SAMPLES as u32,
        max_fragment_shading_rate_rasterization_samples: vk::SampleCountFlags::from_raw(MAX_SAMPLES as u32),
        fragment_shading_rate_with_shader_depth_stencil_writes: NO,
        fragment_shading_rate_with_sample_mask: NO,
        fragment_shading_rate_with_shader_sample_mask: NO,
        fragment_shading_rate_with_conservative_rasterization: NO,
        fragment_shading_rate_with_fragment_shader_interlock: NO,
        fragment_shading_rate_with_custom_sample_locations: NO,
        fragment_shading_rate_strict_multiply_combiner: YES,
    });
}

fn others(out: &mut vk::PhysicalDeviceProperties2) {
    fill!(out, vk::PhysicalDeviceBlendOperationAdvancedPropertiesEXT; {
        advanced_blend_max_color_attachments: MAX_COLOR_ATTACHMENTS as u32,
        advanced_blend_independent_blend: YES,
        advanced_blend_non_premultiplied_src_color: YES,
        advanced_blend_non_premultiplied_dst_color: YES,
        advanced_blend_correlated_overlap: YES,
        advanced_blend_all_operations: YES,
    });
    fill!(out, newer::ComputeShaderDerivativesProperties; {
        mesh_and_task_shader_derivatives: YES,
    });
    fill!(out, vk::PhysicalDeviceCooperativeMatrixPropertiesKHR; {
        cooperative_matrix_supported_stages: vk::ShaderStageFlags::COMPUTE,
    });
    fill!(out, newer::CooperativeMatrix2Properties; {
        cooperative_matrix_workgroup_scope_max_workgroup_size: 0,
        cooperative_matrix_flexible_dimensions_max_dimension: compiler::ir::matrix::MAX_DIMENSION,
        cooperative_matrix_workgroup_scope_reserved_shared_memory: 0,
    });
    fill!(out, vk::PhysicalDeviceCopyMemoryIndirectPropertiesNV; {
        supported_queues: QUEUE_FAMILIES[0].queue_flags,
    });
    fill!(out, vk::PhysicalDeviceCustomBorderColorPropertiesEXT; {
        max_custom_border_color_samplers: DESCRIPTORS,
    });
    fill!(out, vk::PhysicalDeviceDescriptorBufferPropertiesEXT; {
        combined_image_sampler_descriptor_single_array: YES,
        bufferless_push_descriptors: YES,
        allow_sampler_image_view_post_submit_creation: NO,
        descriptor_buffer_offset_alignment: DESCRIPTOR_ALIGNMENT.into(),
        max_descriptor_buffer_bindings: MAX_SETS as u32,
        max_resource_descriptor_buffer_bindings: MAX_SETS as u32,
        max_sampler_descriptor_buffer_bindings: MAX_SETS as u32,
        max_embedded_immutable_sampler_bindings: MAX_SETS as u32,
        max_embedded_immutable_samplers: DESCRIPTORS,
        buffer_capture_replay_descriptor_data_size: 0,
        image_capture_replay_descriptor_data_size: 0,
        image_view_capture_replay_descriptor_data_size: 0,
        sampler_capture_replay_descriptor_data_size: 0,
        acceleration_structure_capture_replay_descriptor_data_size: 0,
        sampler_descriptor_size: MAX_DESCRIPTOR_SIZE as usize,
        combined_image_sampler_descriptor_size: MAX_DESCRIPTOR_SIZE as usize,
        sampled_image_descriptor_size: IMAGE_SIZE as usize,
        storage_image_descriptor_size: IMAGE_SIZE as usize,
        uniform_texel_buffer_descriptor_size: IMAGE_SIZE as usize,
        robust_uniform_texel_buffer_descriptor_size: IMAGE_SIZE as usize,
        storage_texel_buffer_descriptor_size: IMAGE_SIZE as usize,
        robust_storage_texel_buffer_descriptor_size: IMAGE_SIZE as usize,
        uniform_buffer_descriptor_size: BUFFER_SIZE as usize,
        robust_uniform_buffer_descriptor_size: BUFFER_SIZE as usize,
        storage_buffer_descriptor_size: BUFFER_SIZE as usize,
        robust_storage_buffer_descriptor_size: BUFFER_SIZE as usize,
        input_attachment_descriptor_size: IMAGE_SIZE as usize,
        acceleration_structure_descriptor_size: BUFFER_SIZE as usize,
        max_sampler_descriptor_buffer_range: u32::MAX.into(),
        max_resource_descriptor_buffer_range: u32::MAX.into(),
        sampler_descriptor_buffer_address_space_size: u32::MAX.into(),
        resource_descriptor_buffer_address_space_size: u32::MAX.into(),
        descriptor_buffer_address_space_size: u32::MAX.into(),
    });
    fill!(out, vk::PhysicalDeviceAccelerationStructurePropertiesKHR; {
        max_geometry_count: MAX_GEOMETRIES,
        max_instance_count: MAX_GEOMETRIES,
        max_primitive_count: MAX_PRIMITIVES,
        max_per_stage_descriptor_acceleration_structures: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_acceleration_structures: DESCRIPTORS,
        max_descriptor_set_acceleration_structures: DESCRIPTORS,
        max_descriptor_set_update_after_bind_acceleration_structures: DESCRIPTORS,
        min_acceleration_structure_scratch_offset_alignment: 16,
    });
    fill!(out, vk::PhysicalDeviceDescriptorBufferDensityMapPropertiesEXT; {
        combined_image_sampler_density_map_descriptor_size: 0,
    });
    // Sequences are interpreted one by one, so these limits are merely more than programs use.
    fill!(out, newer::GeneratedCommandsProperties; {
        max_indirect_pipeline_count: 1 << 20,
        max_indirect_shader_object_count: 1 << 20,
        max_indirect_sequence_count: 1 << 24,
        max_indirect_commands_token_count: 128,
        max_indirect_commands_token_offset: 65535,
        max_indirect_commands_indirect_stride: 65536,
        supported_indirect_commands_input_modes: registry::IndirectCommandsInputModeFlagsEXT::all(),
        supported_indirect_commands_shader_stages: GENERATED_STAGES | GENERATED_TRACING_STAGES,
        supported_indirect_commands_shader_stages_pipeline_binding: GENERATED_STAGES | GENERATED_TRACING_STAGES,
        supported_indirect_commands_shader_stages_shader_binding: GENERATED_STAGES,
        device_generated_commands_transform_feedback: YES,
        device_generated_commands_multi_draw_indirect_count: YES,
    });
    fill!(out, vk::PhysicalDeviceExtendedDynamicState3PropertiesEXT; {
        dynamic_primitive_topology_unrestricted: YES,
    });
    fill!(out, vk::PhysicalDeviceExternalMemoryHostPropertiesEXT; {
        min_imported_host_pointer_alignment: page_size() as u64,
    });
    fill!(out, vk::PhysicalDeviceFragmentShaderBarycentricPropertiesKHR; {
        tri_strip_vertex_order_independent_of_provoking_vertex: NO,
    });
    fill!(out, vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT; {
        graphics_pipeline_library_fast_linking: YES,
        graphics_pipeline_library_independent_interpolation_decoration: YES,
    });
    fill!(out, newer::LayeredApiPropertiesList; {
        layered_api_count: 0,
    });
    fill!(out, newer::LegacyVertexAttributesProperties; {
        native_unaligned_performance: YES,
    });
    fill!(out, newer::Maintenance7Properties; {
        robust_fragment_shading_rate_attachment_access: YES,
        separate_depth_stencil_attachment_access: YES,
        max_descriptor_set_total_uniform_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_total_storage_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_total_buffers_dynamic: 2 * DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: 2 * DYNAMIC_BUFFERS,
    });
    fill!(out, newer::Maintenance9Properties; {
        image_2d_view_of_3d_sparse: YES,
        default_vertex_attribute_value: registry::DefaultVertexAttributeValueKHR::ZERO_ZERO_ZERO_ZERO,
    });
    fill!(out, newer::Maintenance10Properties; {
        rgba4_opaque_black_swizzled: YES,
        resolve_srgb_format_applies_transfer_function: YES,
        resolve_srgb_format_supports_transfer_function_control: NO,
    });
    fill!(out, vk::PhysicalDeviceMultiDrawPropertiesEXT; {
        max_multi_draw_count: 2048,
    });
    fill!(out, vk::PhysicalDeviceNestedCommandBufferPropertiesEXT; {
        max_command_buffer_nesting_level: 64,
    });
    fill!(out, newer::PipelineBinaryProperties; {
        pipeline_binary_internal_cache: NO,
        pipeline_binary_internal_cache_control: NO,
        pipeline_binary_prefers_internal_cache: NO,
        pipeline_binary_precompiled_internal_cache: NO,
        pipeline_binary_compressed_data: NO,
    });
    fill!(out, vk::PhysicalDeviceProvokingVertexPropertiesEXT; {
        provoking_vertex_mode_per_pipeline: YES,
        transform_feedback_preserves_triangle_fan_provoking_vertex: YES,
    });
    fill!(out, vk::PhysicalDeviceRayTracingPipelinePropertiesKHR; {
        shader_group_handle_size: size_of::<Handle>() as u32,
        shader_group_handle_capture_replay_size: size_of::<Handle>() as u32,
        shader_group_handle_alignment: 32,
        shader_group_base_alignment: 32,
        max_shader_group_stride: 1 << 16,
        max_ray_recursion_depth: MAX_RECURSION_DEPTH,
        max_ray_dispatch_invocation_count: 1 << 30,
        max_ray_hit_attribute_size: 32,
    });
    fill!(out, vk::PhysicalDeviceRobustness2PropertiesEXT; {
        robust_storage_buffer_access_size_alignment: 4,
        robust_uniform_buffer_access_size_alignment: 4,
    });
    fill!(out, vk::PhysicalDeviceSampleLocationsPropertiesEXT; {
        sample_location_sample_counts: SAMPLE_COUNTS,
        max_sample_location_grid_size: vk::Extent2D { width: 1, height: 1 },
        sample_location_coordinate_range: [0.0, 15.0 / 16.0],
        sample_location_sub_pixel_bits: 4,
        variable_sample_locations: YES,
    });
    fill!(out, vk::PhysicalDeviceShaderObjectPropertiesEXT; {
        shader_binary_uuid: build_uuid(),
        shader_binary_version: 1,
    });
    fill!(out, vk::PhysicalDeviceTransformFeedbackPropertiesEXT; {
        max_transform_feedback_streams: MAX_STREAMS as u32,
        max_transform_feedback_buffers: MAX_STREAMS as u32,
        max_transform_feedback_buffer_size: u32::MAX.into(),
        max_transform_feedback_stream_data_size: 512,
        max_transform_feedback_buffer_data_size: 512,
        max_transform_feedback_buffer_data_stride: 2048,
        transform_feedback_queries: YES,
        transform_feedback_streams_lines_triangles: NO,
        transform_feedback_rasterization_stream_select: YES,
        transform_feedback_draw: YES,
    });
}
