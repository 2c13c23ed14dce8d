//! The structures, commands and constants that are newer than `ash`.

#![expect(non_camel_case_types, reason = "Vulkan's names")]

use std::ffi::c_void;

use ash::vk;

/// The types of all commands: those of `ash`, and the newer ones.
pub mod commands {
    pub use ash::vk::*;

    type Command<T> = unsafe extern "system" fn(CommandBuffer, T);

    pub type PFN_vkCmdEndRendering2KHR = Command<*const BaseInStructure<'static>>;
    pub type PFN_vkCmdCopyMemoryIndirectKHR = Command<*const super::CopyMemoryIndirectInfo>;
    pub type PFN_vkCmdCopyMemoryToImageIndirectKHR = Command<*const super::CopyMemoryToImageIndirectInfo>;
    pub type PFN_vkCmdSetPrimitiveRestartIndexEXT = Command<u32>;
}

/// Copies of depth on compute queues and on transfer queues.
pub const DEPTH_COPIES: vk::FormatFeatureFlags2 = vk::FormatFeatureFlags2::from_raw(0b11 << 52);
/// Copies of stencil on compute queues and on transfer queues.
pub const STENCIL_COPIES: vk::FormatFeatureFlags2 = vk::FormatFeatureFlags2::from_raw(0b11 << 54);
pub const COPY_IMAGE_INDIRECT_DST: vk::FormatFeatureFlags2 = vk::FormatFeatureFlags2::from_raw(1 << 59);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct StridedDeviceAddressRange {
    pub address: u64,
    pub size: u64,
    pub stride: u64,
}

macro_rules! structures {
    ($($name:ident = $ty:literal { $($field:ident: $field_type:ty,)* })*) => {$(
        #[repr(C)]
        pub struct $name {
            s_type: vk::StructureType,
            p_next: *mut c_void,
            $(pub $field: $field_type,)*
        }

        // SAFETY: the layout and the type number are those of the specification.
        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($ty);
        }
    )*};
}

structures! {
    Vulkan14Properties = 56 {
        line_sub_pixel_precision_bits: u32,
        max_vertex_attrib_divisor: u32,
        supports_non_zero_first_instance: vk::Bool32,
        max_push_descriptors: u32,
        dynamic_rendering_local_read_depth_stencil_attachments: vk::Bool32,
        dynamic_rendering_local_read_multisampled_attachments: vk::Bool32,
        early_fragment_multisample_coverage_after_sample_counting: vk::Bool32,
        early_fragment_sample_mask_test_before_sample_counting: vk::Bool32,
        depth_stencil_swizzle_one_support: vk::Bool32,
        polygon_mode_point_size: vk::Bool32,
        non_strict_single_pixel_wide_lines_use_parallelogram: vk::Bool32,
        non_strict_wide_lines_use_parallelogram: vk::Bool32,
        block_texel_view_compatible_multiple_layers: vk::Bool32,
        max_combined_image_sampler_descriptor_count: u32,
        fragment_shading_rate_clamp_combiner_inputs: vk::Bool32,
        default_robustness_storage_buffers: vk::PipelineRobustnessBufferBehaviorEXT,
        default_robustness_uniform_buffers: vk::PipelineRobustnessBufferBehaviorEXT,
        default_robustness_vertex_inputs: vk::PipelineRobustnessBufferBehaviorEXT,
        default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT,
        copy_src_layout_count: u32,
        p_copy_src_layouts: *mut vk::ImageLayout,
        copy_dst_layout_count: u32,
        p_copy_dst_layouts: *mut vk::ImageLayout,
        optimal_tiling_layout_uuid: [u8; vk::UUID_SIZE],
        identical_memory_type_requirements: vk::Bool32,
    }
    Maintenance7Properties = 1_000_562_001 {
        robust_fragment_shading_rate_attachment_access: vk::Bool32,
        separate_depth_stencil_attachment_access: vk::Bool32,
        max_descriptor_set_total_dynamic_buffers: [u32; 6],
    }
    LayeredApiPropertiesList = 1_000_562_002 {
        layered_api_count: u32,
        p_layered_apis: *mut c_void,
    }
    LegacyVertexAttributesProperties = 1_000_495_001 {
        native_unaligned_performance: vk::Bool32,
    }
    ComputeShaderDerivativesProperties = 1_000_511_000 {
        mesh_and_task_shader_derivatives: vk::Bool32,
    }
    Maintenance9Properties = 1_000_584_001 {
        image_2d_view_of_3d_sparse: vk::Bool32,
        default_vertex_attribute_value: u32,
    }
    QueueFamilyOwnershipTransferProperties = 1_000_584_002 {
        optimal_image_transfer_to_queue_families: u32,
    }
    Maintenance10Properties = 1_000_630_001 {
        rgba4_opaque_black_swizzled: vk::Bool32,
        resolve_srgb_format_applies_transfer_function: vk::Bool32,
        resolve_srgb_format_supports_transfer_function_control: vk::Bool32,
    }
    ResolveImageModeInfo = 1_000_630_004 {
        flags: u32,
        resolve_mode: vk::ResolveModeFlags,
        stencil_resolve_mode: vk::ResolveModeFlags,
    }
    CopyMemoryIndirectInfo = 1_000_549_002 {
        src_copy_flags: u32,
        dst_copy_flags: u32,
        copy_count: u32,
        copy_address_range: StridedDeviceAddressRange,
    }
    CopyMemoryToImageIndirectInfo = 1_000_549_003 {
        src_copy_flags: u32,
        copy_count: u32,
        copy_address_range: StridedDeviceAddressRange,
        dst_image: vk::Image,
        dst_image_layout: vk::ImageLayout,
        p_image_subresources: *const vk::ImageSubresourceLayers,
    }
}
