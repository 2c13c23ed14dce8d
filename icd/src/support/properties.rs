//! The properties of the physical device. A structure that became core shares its block with the core structure.

use std::ops::DerefMut;

use ash::vk;
use compiler::layout::DESCRIPTOR_ALIGNMENT;
use device::descriptor::MAX_INLINE_BLOCK_SIZE;
use device::image::SAMPLE_COUNTS;
use device::pipelines::{Handle, MAX_RECURSION_DEPTH};
use device::routines::build_id;
use device::state::{MAX_COLOR_ATTACHMENTS, MAX_SAMPLES, MAX_STREAMS};
use device::structure::{MAX_GEOMETRIES, MAX_PRIMITIVES};
use pipeline::descriptor::{BUFFER_SIZE, IMAGE_SIZE, MAX_DESCRIPTOR_SIZE, MAX_SETS};
use system::memory::page_size;

use vulkanalia_sys as registry;

use super::identity::driver_info;
use super::limits::{DESCRIPTORS, DYNAMIC_BUFFERS, LIMITS, WORKGROUP_SIZE};
use super::{API_VERSION, Identity, QUEUE_FAMILIES};
use crate::abi::{Chain, enumerate, newer, write_string};

const YES: vk::Bool32 = vk::TRUE;
const NO: vk::Bool32 = vk::FALSE;
const SUBGROUP_SIZE: u32 = 16;
/// From ray generation to callable shaders.
const TRACING_STAGES: u32 = 0x3f00;
const WORKGROUP_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::COMPUTE.as_raw()
        | vk::ShaderStageFlags::TASK_EXT.as_raw()
        | vk::ShaderStageFlags::MESH_EXT.as_raw(),
);
const SUBGROUP_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::ALL_GRAPHICS.as_raw() | WORKGROUP_STAGES.as_raw() | TRACING_STAGES,
);
const MAX_VIEWS: u32 = 16;
/// Basic, vote, arithmetic, ballot, shuffle, relative shuffle, clustered and quad, then both kinds of rotation.
const SUBGROUP_OPERATIONS: vk::SubgroupFeatureFlags = vk::SubgroupFeatureFlags::from_raw(0xff | 0x600);
const MAX_ALLOCATION_SIZE: u64 = 1 << 40;
/// The stages that generated commands can run. Those of ray tracing have no shader objects.
const GENERATED_TRACING_STAGES: registry::ShaderStageFlags =
    registry::ShaderStageFlags::from_bits_truncate(TRACING_STAGES);
const GENERATED_STAGES: registry::ShaderStageFlags = registry::ShaderStageFlags::ALL_GRAPHICS.union(
    registry::ShaderStageFlags::from_bits_truncate(WORKGROUP_STAGES.as_raw()),
);

/// Images are laid out the same whatever their layout.
const COPY_LAYOUTS: [vk::ImageLayout; 19] = {
    use vk::ImageLayout as L;
    [
        L::GENERAL,
        L::COLOR_ATTACHMENT_OPTIMAL,
        L::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        L::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        L::SHADER_READ_ONLY_OPTIMAL,
        L::TRANSFER_SRC_OPTIMAL,
        L::TRANSFER_DST_OPTIMAL,
        L::PREINITIALIZED,
        L::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
        L::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
        L::DEPTH_ATTACHMENT_OPTIMAL,
        L::DEPTH_READ_ONLY_OPTIMAL,
        L::STENCIL_ATTACHMENT_OPTIMAL,
        L::STENCIL_READ_ONLY_OPTIMAL,
        L::READ_ONLY_OPTIMAL,
        L::ATTACHMENT_OPTIMAL,
        L::PRESENT_SRC_KHR,
        L::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
        L::RENDERING_LOCAL_READ_KHR,
    ]
};

/// Sets the same fields in each of the structures that the chain has.
macro_rules! fill {
    ($chain:ident, $($structure:ty),+; $fields:tt) => {
        // SAFETY: valid usage.
        $(if let Some(structure) = unsafe { $chain.find_mut::<$structure>() } {
            fill!(@set structure $fields);
        })+
    };
    (@set $structure:ident { $($field:ident: $value:expr,)* }) => {
        $($structure.$field = $value;)*
    };
}

fn text<const N: usize>(text: &str) -> [std::ffi::c_char; N] {
    let mut out = [0; N];
    write_string(&mut out, text);
    out
}

/// Identifies the build and its back end: what saved code, and the layout of shared images, depend on.
pub fn build_uuid() -> [u8; vk::UUID_SIZE] {
    std::array::from_fn(|index| build_id()[index])
}

/// Fills in the properties, and every chained structure that the driver knows.
pub fn write(identity: &Identity, out: &mut vk::PhysicalDeviceProperties2) {
    let version = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    let [major, minor, patch] = version.map(|number| number.parse().unwrap_or(0));
    out.properties = vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: identity.vendor,
        device_id: identity.device,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: text("Swiftlet"),
        pipeline_cache_uuid: build_uuid(),
        limits: LIMITS,
        sparse_properties: vk::PhysicalDeviceSparseProperties {
            residency_standard2_d_block_shape: YES,
            residency_standard2_d_multisample_block_shape: YES,
            residency_standard3_d_block_shape: YES,
            residency_aligned_mip_size: NO,
            residency_non_resident_strict: YES,
        },
    };
    version_1_1(out);
    version_1_2(identity, out);
    version_1_3(out);
    version_1_4(out);
    extensions(out);
    mesh_shaders(out);
    shading_rates(out);
}

fn version_1_1(out: &mut vk::PhysicalDeviceProperties2) {
    fill!(out, vk::PhysicalDeviceVulkan11Properties, vk::PhysicalDeviceIDProperties; {
        device_uuid: *b"Swiftlet on CPU\0",
        driver_uuid: build_uuid(),
        device_luid: Default::default(),
        device_node_mask: 0,
        device_luid_valid: NO,
    });
    fill!(out, vk::PhysicalDeviceVulkan11Properties; {
        subgroup_size: SUBGROUP_SIZE,
        subgroup_supported_stages: SUBGROUP_STAGES,
        subgroup_supported_operations: SUBGROUP_OPERATIONS,
        subgroup_quad_operations_in_all_stages: YES,
    });
    fill!(out, vk::PhysicalDeviceSubgroupProperties; {
        subgroup_size: SUBGROUP_SIZE,
        supported_stages: SUBGROUP_STAGES,
        supported_operations: SUBGROUP_OPERATIONS,
        quad_operations_in_all_stages: YES,
    });
    fill!(out, vk::PhysicalDeviceVulkan11Properties, vk::PhysicalDevicePointClippingProperties; {
        point_clipping_behavior: vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY,
    });
    fill!(out, vk::PhysicalDeviceVulkan11Properties, vk::PhysicalDeviceMultiviewProperties; {
        max_multiview_view_count: MAX_VIEWS,
        max_multiview_instance_index: i32::MAX as u32,
    });
    fill!(out, vk::PhysicalDeviceVulkan11Properties, vk::PhysicalDeviceProtectedMemoryProperties; {
        protected_no_fault: NO,
    });
    fill!(out, vk::PhysicalDeviceVulkan11Properties, vk::PhysicalDeviceMaintenance3Properties; {
        max_per_set_descriptors: DESCRIPTORS,
        max_memory_allocation_size: MAX_ALLOCATION_SIZE,
    });
}

fn version_1_2(identity: &Identity, out: &mut vk::PhysicalDeviceProperties2) {
    use vk::ResolveModeFlags as Resolve;
    fill!(out, vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceDriverProperties; {
        driver_id: vk::DriverId::from_raw(0),
        driver_name: text("Swiftlet"),
        driver_info: text(&driver_info()),
        conformance_version: identity.conformance,
    });
    fill!(out, vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceFloatControlsProperties; {
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
        shader_signed_zero_inf_nan_preserve_float16: YES,
        shader_signed_zero_inf_nan_preserve_float32: YES,
        shader_signed_zero_inf_nan_preserve_float64: YES,
        shader_denorm_preserve_float16: YES,
        shader_denorm_preserve_float32: YES,
        shader_denorm_preserve_float64: YES,
        shader_denorm_flush_to_zero_float16: YES,
        shader_denorm_flush_to_zero_float32: YES,
        shader_denorm_flush_to_zero_float64: YES,
        shader_rounding_mode_rte_float16: YES,
        shader_rounding_mode_rte_float32: YES,
        shader_rounding_mode_rte_float64: YES,
        shader_rounding_mode_rtz_float16: YES,
        shader_rounding_mode_rtz_float32: YES,
        shader_rounding_mode_rtz_float64: YES,
    });
    fill!(out, vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceDescriptorIndexingProperties; {
        max_update_after_bind_descriptors_in_all_pools: u32::MAX,
        shader_uniform_buffer_array_non_uniform_indexing_native: YES,
        shader_sampled_image_array_non_uniform_indexing_native: YES,
        shader_storage_buffer_array_non_uniform_indexing_native: YES,
        shader_storage_image_array_non_uniform_indexing_native: YES,
        shader_input_attachment_array_non_uniform_indexing_native: YES,
        robust_buffer_access_update_after_bind: YES,
        quad_divergent_implicit_lod: NO,
        max_per_stage_descriptor_update_after_bind_samplers: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: DESCRIPTORS,
        max_per_stage_update_after_bind_resources: DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_storage_buffers: DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_sampled_images: DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: DESCRIPTORS,
    });
    fill!(out, vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceDepthStencilResolveProperties; {
        supported_depth_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::AVERAGE | Resolve::MIN | Resolve::MAX,
        supported_stencil_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::MIN | Resolve::MAX,
        independent_resolve_none: YES,
        independent_resolve: YES,
    });
    fill!(out, vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceSamplerFilterMinmaxProperties; {
        filter_minmax_single_component_formats: YES,
        filter_minmax_image_component_mapping: YES,
    });
    fill!(out, vk::PhysicalDeviceVulkan12Properties, vk::PhysicalDeviceTimelineSemaphoreProperties; {
        max_timeline_semaphore_value_difference: u64::MAX,
    });
    fill!(out, vk::PhysicalDeviceVulkan12Properties; {
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
    });
}

fn version_1_3(out: &mut vk::PhysicalDeviceProperties2) {
    fill!(out, vk::PhysicalDeviceVulkan13Properties, vk::PhysicalDeviceSubgroupSizeControlProperties; {
        min_subgroup_size: 4,
        max_subgroup_size: 64,
        max_compute_workgroup_subgroups: WORKGROUP_SIZE / 4,
        required_subgroup_size_stages: WORKGROUP_STAGES,
    });
    fill!(out, vk::PhysicalDeviceVulkan13Properties, vk::PhysicalDeviceInlineUniformBlockProperties; {
        max_inline_uniform_block_size: MAX_INLINE_BLOCK_SIZE,
        max_per_stage_descriptor_inline_uniform_blocks: 32,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: 32,
        max_descriptor_set_inline_uniform_blocks: 32,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: 32,
    });
    fill!(out, vk::PhysicalDeviceVulkan13Properties; {
        max_inline_uniform_total_size: 32 * MAX_INLINE_BLOCK_SIZE,
    });
    fill!(out, vk::PhysicalDeviceVulkan13Properties, vk::PhysicalDeviceShaderIntegerDotProductProperties; {
        integer_dot_product8_bit_unsigned_accelerated: NO,
        integer_dot_product8_bit_signed_accelerated: NO,
        integer_dot_product8_bit_mixed_signedness_accelerated: NO,
        integer_dot_product4x8_bit_packed_unsigned_accelerated: YES,
        integer_dot_product4x8_bit_packed_signed_accelerated: YES,
        integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: YES,
        integer_dot_product16_bit_unsigned_accelerated: NO,
        integer_dot_product16_bit_signed_accelerated: NO,
        integer_dot_product16_bit_mixed_signedness_accelerated: NO,
        integer_dot_product32_bit_unsigned_accelerated: NO,
        integer_dot_product32_bit_signed_accelerated: NO,
        integer_dot_product32_bit_mixed_signedness_accelerated: NO,
        integer_dot_product64_bit_unsigned_accelerated: NO,
        integer_dot_product64_bit_signed_accelerated: NO,
        integer_dot_product64_bit_mixed_signedness_accelerated: NO,
        integer_dot_product_accumulating_saturating8_bit_unsigned_accelerated: NO,
        integer_dot_product_accumulating_saturating8_bit_signed_accelerated: NO,
        integer_dot_product_accumulating_saturating8_bit_mixed_signedness_accelerated: NO,
        integer_dot_product_accumulating_saturating4x8_bit_packed_unsigned_accelerated: NO,
        integer_dot_product_accumulating_saturating4x8_bit_packed_signed_accelerated: NO,
        integer_dot_product_accumulating_saturating4x8_bit_packed_mixed_signedness_accelerated: NO,
        integer_dot_product_accumulating_saturating16_bit_unsigned_accelerated: NO,
        integer_dot_product_accumulating_saturating16_bit_signed_accelerated: NO,
        integer_dot_product_accumulating_saturating16_bit_mixed_signedness_accelerated: NO,
        integer_dot_product_accumulating_saturating32_bit_unsigned_accelerated: NO,
        integer_dot_product_accumulating_saturating32_bit_signed_accelerated: NO,
        integer_dot_product_accumulating_saturating32_bit_mixed_signedness_accelerated: NO,
        integer_dot_product_accumulating_saturating64_bit_unsigned_accelerated: NO,
        integer_dot_product_accumulating_saturating64_bit_signed_accelerated: NO,
        integer_dot_product_accumulating_saturating64_bit_mixed_signedness_accelerated: NO,
    });
    fill!(out, vk::PhysicalDeviceVulkan13Properties, vk::PhysicalDeviceTexelBufferAlignmentProperties; {
        storage_texel_buffer_offset_alignment_bytes: 16,
        storage_texel_buffer_offset_single_texel_alignment: YES,
        uniform_texel_buffer_offset_alignment_bytes: 16,
        uniform_texel_buffer_offset_single_texel_alignment: YES,
    });
    fill!(out, vk::PhysicalDeviceVulkan13Properties, vk::PhysicalDeviceMaintenance4Properties; {
        max_buffer_size: device::buffer::MAX_SIZE,
    });
}

fn version_1_4(out: &mut vk::PhysicalDeviceProperties2) {
    fill!(out, newer::Vulkan14Properties, vk::PhysicalDeviceLineRasterizationPropertiesKHR; {
        line_sub_pixel_precision_bits: LIMITS.sub_pixel_precision_bits,
    });
    fill!(out, newer::Vulkan14Properties,
        vk::PhysicalDeviceVertexAttributeDivisorPropertiesKHR, vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT; {
        max_vertex_attrib_divisor: u32::MAX,
    });
    fill!(out, newer::Vulkan14Properties, vk::PhysicalDeviceVertexAttributeDivisorPropertiesKHR; {
        supports_non_zero_first_instance: YES,
    });
    fill!(out, newer::Vulkan14Properties, vk::PhysicalDevicePushDescriptorPropertiesKHR; {
        max_push_descriptors: 32,
    });
    fill!(out, newer::Vulkan14Properties; {
        dynamic_rendering_local_read_depth_stencil_attachments: YES,
        dynamic_rendering_local_read_multisampled_attachments: YES,
    });
    fill!(out, newer::Vulkan14Properties, vk::PhysicalDeviceMaintenance5PropertiesKHR; {
        early_fragment_multisample_coverage_after_sample_counting: NO,
        early_fragment_sample_mask_test_before_sample_counting: YES,
        depth_stencil_swizzle_one_support: YES,
        polygon_mode_point_size: YES,
        non_strict_single_pixel_wide_lines_use_parallelogram: NO,
        non_strict_wide_lines_use_parallelogram: NO,
    });
    fill!(out, newer::Vulkan14Properties, vk::PhysicalDeviceMaintenance6PropertiesKHR; {
        block_texel_view_compatible_multiple_layers: YES,
        max_combined_image_sampler_descriptor_count: 1,
        fragment_shading_rate_clamp_combiner_inputs: YES,
    });
    // Every access is bounded, whatever the pipeline asks for.
    fill!(out, newer::Vulkan14Properties, newer::PipelineRobustnessProperties; {
        default_robustness_storage_buffers: registry::PipelineRobustnessBufferBehavior::ROBUST_BUFFER_ACCESS_2,
        default_robustness_uniform_buffers: registry::PipelineRobustnessBufferBehavior::ROBUST_BUFFER_ACCESS_2,
        default_robustness_vertex_inputs: registry::PipelineRobustnessBufferBehavior::ROBUST_BUFFER_ACCESS_2,
        default_robustness_images: registry::PipelineRobustnessImageBehavior::ROBUST_IMAGE_ACCESS_2,
    });
    fill!(out, newer::Vulkan14Properties, newer::HostImageCopyProperties; {
        optimal_tiling_layout_uuid: build_uuid().into(),
        identical_memory_type_requirements: YES,
    });
    let copy_layouts = COPY_LAYOUTS.map(|layout| registry::ImageLayout::from_raw(layout.as_raw()));
    // SAFETY: valid usage: each list is null or has room for its count.
    let layouts = |count: &mut u32, list| _ = unsafe { enumerate(copy_layouts, count, list) };
    // SAFETY: valid usage.
    if let Some(out) = unsafe { out.find_mut::<newer::Vulkan14Properties>() }.map(DerefMut::deref_mut) {
        layouts(&mut out.copy_src_layout_count, out.copy_src_layouts);
        layouts(&mut out.copy_dst_layout_count, out.copy_dst_layouts);
    }
    // SAFETY: valid usage.
    if let Some(out) = unsafe { out.find_mut::<newer::HostImageCopyProperties>() }.map(DerefMut::deref_mut) {
        layouts(&mut out.copy_src_layout_count, out.copy_src_layouts);
        layouts(&mut out.copy_dst_layout_count, out.copy_dst_layouts);
    }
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

fn extensions(out: &mut vk::PhysicalDeviceProperties2) {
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
