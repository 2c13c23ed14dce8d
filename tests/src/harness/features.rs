//! Finds every feature that a device offers, so that all can be enabled at once.

use std::ffi::CStr;

use ash::vk::{self, StructureType as S};
use vulkanalia_sys::StructureType as Newer;

/// A structure type that `ash` lacks.
const fn newer(kind: Newer) -> S {
    S::from_raw(kind.as_raw())
}

/// The feature structures beyond Vulkan 1.3, each with an extension that brings it.
const EXTENSION_FEATURES: &[(&CStr, S)] = &[
    (
        c"VK_ARM_rasterization_order_attachment_access",
        S::PHYSICAL_DEVICE_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_FEATURES_EXT,
    ),
    (
        c"VK_EXT_attachment_feedback_loop_dynamic_state",
        S::PHYSICAL_DEVICE_ATTACHMENT_FEEDBACK_LOOP_DYNAMIC_STATE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_attachment_feedback_loop_layout",
        S::PHYSICAL_DEVICE_ATTACHMENT_FEEDBACK_LOOP_LAYOUT_FEATURES_EXT,
    ),
    (
        c"VK_EXT_blend_operation_advanced",
        S::PHYSICAL_DEVICE_BLEND_OPERATION_ADVANCED_FEATURES_EXT,
    ),
    (
        c"VK_EXT_border_color_swizzle",
        S::PHYSICAL_DEVICE_BORDER_COLOR_SWIZZLE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_color_write_enable",
        S::PHYSICAL_DEVICE_COLOR_WRITE_ENABLE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_conditional_rendering",
        S::PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT,
    ),
    (
        c"VK_EXT_custom_border_color",
        S::PHYSICAL_DEVICE_CUSTOM_BORDER_COLOR_FEATURES_EXT,
    ),
    (
        c"VK_EXT_depth_bias_control",
        S::PHYSICAL_DEVICE_DEPTH_BIAS_CONTROL_FEATURES_EXT,
    ),
    (
        c"VK_EXT_depth_clamp_zero_one",
        S::PHYSICAL_DEVICE_DEPTH_CLAMP_ZERO_ONE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_depth_clip_control",
        S::PHYSICAL_DEVICE_DEPTH_CLIP_CONTROL_FEATURES_EXT,
    ),
    (
        c"VK_EXT_depth_clip_enable",
        S::PHYSICAL_DEVICE_DEPTH_CLIP_ENABLE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_descriptor_buffer",
        S::PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT,
    ),
    (
        c"VK_EXT_descriptor_heap",
        newer(Newer::PHYSICAL_DEVICE_DESCRIPTOR_HEAP_FEATURES_EXT),
    ),
    (
        c"VK_EXT_device_generated_commands",
        newer(Newer::PHYSICAL_DEVICE_DEVICE_GENERATED_COMMANDS_FEATURES_EXT),
    ),
    (
        c"VK_EXT_dynamic_rendering_unused_attachments",
        S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_UNUSED_ATTACHMENTS_FEATURES_EXT,
    ),
    (
        c"VK_EXT_extended_dynamic_state2",
        S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_2_FEATURES_EXT,
    ),
    (
        c"VK_EXT_extended_dynamic_state3",
        S::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT,
    ),
    (
        c"VK_EXT_fragment_shader_interlock",
        S::PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT,
    ),
    (
        c"VK_EXT_global_priority_query",
        S::PHYSICAL_DEVICE_GLOBAL_PRIORITY_QUERY_FEATURES_KHR,
    ),
    (
        c"VK_EXT_graphics_pipeline_library",
        S::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT,
    ),
    (
        c"VK_EXT_host_image_copy",
        S::PHYSICAL_DEVICE_HOST_IMAGE_COPY_FEATURES_EXT,
    ),
    (
        c"VK_EXT_image_2d_view_of_3d",
        S::PHYSICAL_DEVICE_IMAGE_2D_VIEW_OF_3D_FEATURES_EXT,
    ),
    (
        c"VK_EXT_image_sliced_view_of_3d",
        S::PHYSICAL_DEVICE_IMAGE_SLICED_VIEW_OF_3D_FEATURES_EXT,
    ),
    (
        c"VK_EXT_image_view_min_lod",
        S::PHYSICAL_DEVICE_IMAGE_VIEW_MIN_LOD_FEATURES_EXT,
    ),
    (
        c"VK_EXT_index_type_uint8",
        S::PHYSICAL_DEVICE_INDEX_TYPE_UINT8_FEATURES_KHR,
    ),
    (
        c"VK_EXT_line_rasterization",
        S::PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_KHR,
    ),
    (
        c"VK_EXT_memory_priority",
        S::PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT,
    ),
    (c"VK_EXT_mesh_shader", S::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT),
    (c"VK_EXT_multi_draw", S::PHYSICAL_DEVICE_MULTI_DRAW_FEATURES_EXT),
    (
        c"VK_EXT_pipeline_library_group_handles",
        S::PHYSICAL_DEVICE_PIPELINE_LIBRARY_GROUP_HANDLES_FEATURES_EXT,
    ),
    (
        c"VK_EXT_multisampled_render_to_single_sampled",
        S::PHYSICAL_DEVICE_MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_FEATURES_EXT,
    ),
    (
        c"VK_EXT_mutable_descriptor_type",
        S::PHYSICAL_DEVICE_MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_nested_command_buffer",
        S::PHYSICAL_DEVICE_NESTED_COMMAND_BUFFER_FEATURES_EXT,
    ),
    (
        c"VK_EXT_non_seamless_cube_map",
        S::PHYSICAL_DEVICE_NON_SEAMLESS_CUBE_MAP_FEATURES_EXT,
    ),
    (
        c"VK_EXT_pageable_device_local_memory",
        S::PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT,
    ),
    (
        c"VK_EXT_pipeline_library_group_handles",
        S::PHYSICAL_DEVICE_PIPELINE_LIBRARY_GROUP_HANDLES_FEATURES_EXT,
    ),
    (
        c"VK_EXT_pipeline_protected_access",
        S::PHYSICAL_DEVICE_PIPELINE_PROTECTED_ACCESS_FEATURES_EXT,
    ),
    (
        c"VK_EXT_pipeline_robustness",
        S::PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT,
    ),
    (
        c"VK_EXT_primitive_topology_list_restart",
        S::PHYSICAL_DEVICE_PRIMITIVE_TOPOLOGY_LIST_RESTART_FEATURES_EXT,
    ),
    (
        c"VK_EXT_primitives_generated_query",
        S::PHYSICAL_DEVICE_PRIMITIVES_GENERATED_QUERY_FEATURES_EXT,
    ),
    (
        c"VK_EXT_provoking_vertex",
        S::PHYSICAL_DEVICE_PROVOKING_VERTEX_FEATURES_EXT,
    ),
    (
        c"VK_EXT_rasterization_order_attachment_access",
        S::PHYSICAL_DEVICE_RASTERIZATION_ORDER_ATTACHMENT_ACCESS_FEATURES_EXT,
    ),
    (c"VK_EXT_robustness2", S::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT),
    (
        c"VK_EXT_shader_atomic_float",
        S::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
    ),
    (
        c"VK_EXT_shader_atomic_float2",
        S::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT,
    ),
    (
        c"VK_EXT_shader_image_atomic_int64",
        S::PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT,
    ),
    (c"VK_EXT_shader_object", S::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT),
    (
        c"VK_EXT_swapchain_maintenance1",
        S::PHYSICAL_DEVICE_SWAPCHAIN_MAINTENANCE_1_FEATURES_EXT,
    ),
    (
        c"VK_EXT_transform_feedback",
        S::PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT,
    ),
    (
        c"VK_EXT_vertex_attribute_divisor",
        S::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_KHR,
    ),
    (
        c"VK_EXT_vertex_input_dynamic_state",
        S::PHYSICAL_DEVICE_VERTEX_INPUT_DYNAMIC_STATE_FEATURES_EXT,
    ),
    (
        c"VK_EXT_ycbcr_image_arrays",
        S::PHYSICAL_DEVICE_YCBCR_IMAGE_ARRAYS_FEATURES_EXT,
    ),
    (
        c"VK_KHR_acceleration_structure",
        S::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
    ),
    (
        c"VK_KHR_dynamic_rendering_local_read",
        S::PHYSICAL_DEVICE_DYNAMIC_RENDERING_LOCAL_READ_FEATURES_KHR,
    ),
    (
        c"VK_KHR_fragment_shader_barycentric",
        S::PHYSICAL_DEVICE_FRAGMENT_SHADER_BARYCENTRIC_FEATURES_KHR,
    ),
    (
        c"VK_KHR_fragment_shading_rate",
        S::PHYSICAL_DEVICE_FRAGMENT_SHADING_RATE_FEATURES_KHR,
    ),
    (
        c"VK_KHR_global_priority",
        S::PHYSICAL_DEVICE_GLOBAL_PRIORITY_QUERY_FEATURES_KHR,
    ),
    (
        c"VK_KHR_index_type_uint8",
        S::PHYSICAL_DEVICE_INDEX_TYPE_UINT8_FEATURES_KHR,
    ),
    (
        c"VK_KHR_line_rasterization",
        S::PHYSICAL_DEVICE_LINE_RASTERIZATION_FEATURES_KHR,
    ),
    (c"VK_KHR_maintenance5", S::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR),
    (c"VK_KHR_maintenance6", S::PHYSICAL_DEVICE_MAINTENANCE_6_FEATURES_KHR),
    (
        c"VK_KHR_pipeline_binary",
        newer(Newer::PHYSICAL_DEVICE_PIPELINE_BINARY_FEATURES_KHR),
    ),
    (
        c"VK_KHR_present_id2",
        newer(Newer::PHYSICAL_DEVICE_PRESENT_ID_2_FEATURES_KHR),
    ),
    (
        c"VK_KHR_present_mode_fifo_latest_ready",
        newer(Newer::PHYSICAL_DEVICE_PRESENT_MODE_FIFO_LATEST_READY_FEATURES_KHR),
    ),
    (
        c"VK_KHR_present_wait2",
        newer(Newer::PHYSICAL_DEVICE_PRESENT_WAIT_2_FEATURES_KHR),
    ),
    (c"VK_KHR_ray_query", S::PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR),
    (
        c"VK_KHR_ray_tracing_maintenance1",
        S::PHYSICAL_DEVICE_RAY_TRACING_MAINTENANCE_1_FEATURES_KHR,
    ),
    (
        c"VK_KHR_ray_tracing_position_fetch",
        S::PHYSICAL_DEVICE_RAY_TRACING_POSITION_FETCH_FEATURES_KHR,
    ),
    (
        c"VK_KHR_ray_tracing_pipeline",
        S::PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR,
    ),
    (c"VK_KHR_robustness2", S::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT),
    (c"VK_KHR_shader_clock", S::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR),
    (
        c"VK_KHR_cooperative_matrix",
        S::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
    ),
    (c"VK_NV_cooperative_matrix2", S::from_raw(1_000_593_000)),
    (c"VK_KHR_shader_bfloat16", S::from_raw(1_000_141_000)),
    (
        c"VK_KHR_shader_expect_assume",
        S::PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES_KHR,
    ),
    (
        c"VK_KHR_shader_float_controls2",
        S::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR,
    ),
    (
        c"VK_KHR_shader_maximal_reconvergence",
        S::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR,
    ),
    (
        c"VK_KHR_shader_quad_control",
        S::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR,
    ),
    (
        c"VK_KHR_shader_subgroup_rotate",
        S::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR,
    ),
    (
        c"VK_KHR_swapchain_maintenance1",
        S::PHYSICAL_DEVICE_SWAPCHAIN_MAINTENANCE_1_FEATURES_EXT,
    ),
    (
        c"VK_KHR_vertex_attribute_divisor",
        S::PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_KHR,
    ),
    (
        c"VK_KHR_workgroup_memory_explicit_layout",
        S::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR,
    ),
];

/// Any feature structure: the common header, then more flags than the largest has.
#[repr(C)]
struct Flags {
    kind: S,
    next: *mut Flags,
    flags: [vk::Bool32; 64],
}

/// A `pNext` chain of feature structures, filled in by the device.
pub(super) struct FeatureChain(Vec<Flags>);

impl FeatureChain {
    /// Asks for the features of Vulkan 1.1 to 1.3 and of `extensions`. Without `robust`, robustness stays off.
    pub fn query(instance: &ash::Instance, physical: vk::PhysicalDevice, extensions: &[&CStr], robust: bool) -> Self {
        let mut kinds = vec![
            S::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
            S::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
            S::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        ];
        for (extension, kind) in EXTENSION_FEATURES {
            if extensions.contains(extension) && !kinds.contains(kind) {
                kinds.push(*kind);
            }
        }
        let blank = |kind| Flags {
            kind,
            next: std::ptr::null_mut(),
            flags: [0; 64],
        };
        let mut chain: Vec<_> = kinds.into_iter().map(blank).collect();
        let first = chain.as_mut_ptr();
        for index in 1..chain.len() {
            chain[index - 1].next = first.wrapping_add(index);
        }
        let mut head = vk::PhysicalDeviceFeatures2 {
            p_next: first.cast(),
            ..Default::default()
        };
        // SAFETY: each link has the header of its structure type and room for all of that type's flags.
        unsafe { instance.get_physical_device_features2(physical, &mut head) };
        for link in chain.iter_mut().filter(|_| !robust) {
            match link.kind {
                // `robustImageAccess`.
                S::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES => link.flags[0] = vk::FALSE,
                // `robustBufferAccess2` and `robustImageAccess2`.
                S::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT => link.flags[..2].fill(vk::FALSE),
                _ => {}
            }
        }
        Self(chain)
    }

    /// The first link, for a `VkDeviceCreateInfo`.
    pub fn head(&self) -> *const std::ffi::c_void {
        self.0.as_ptr().cast()
    }
}
