//! The properties that are core. The structure of an extension that became core shares its block with the core one.

use std::ops::DerefMut;

use ash::vk;
use device::descriptor::MAX_INLINE_BLOCK_SIZE;
use device::image::SAMPLE_COUNTS;
use vulkanalia_sys as registry;

use super::{
    MAX_ALLOCATION_SIZE, MAX_VIEWS, NO, SUBGROUP_OPERATIONS, SUBGROUP_SIZE, SUBGROUP_STAGES, WORKGROUP_STAGES, YES,
    build_uuid, fill, text,
};
use crate::abi::{Chain, enumerate, newer};
use crate::support::Identity;
use crate::support::identity::driver_info;
use crate::support::limits::{DESCRIPTORS, DYNAMIC_BUFFERS, LIMITS, WORKGROUP_SIZE};

/// Images are laid out the same whatever their layout.
const COPY_LAYOUTS: [vk::ImageLayout; 20] = {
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
        L::FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR,
    ]
};

pub(super) fn write(identity: &Identity, out: &mut vk::PhysicalDeviceProperties2) {
    version_1_1(out);
    version_1_2(identity, out);
    version_1_3(out);
    version_1_4(out);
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
        required_subgroup_size_stages: WORKGROUP_STAGES | vk::ShaderStageFlags::FRAGMENT,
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
