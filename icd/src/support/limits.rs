//! The limits of Vulkan 1.0.

use ash::vk;
use compiler::ir::{DISTANCES, LOCATIONS};
use compiler::spirv::Limit;
use device::image::{MAX_DEPTH, MAX_LAYERS, MAX_SIZE, SAMPLE_COUNTS};
use device::memory::ALIGNMENT;
use device::render::{LINE_WIDTHS, POINT_SIZES};
use pipeline::descriptor::{MAX_SETS, PUSH_CONSTANT_SIZE};
use pipeline::sampler::{MAX_ANISOTROPY, MAX_LOD_BIAS};
use pipeline::state::{MAX_COLOR_ATTACHMENTS, MAX_VERTEX_INPUTS, MAX_VIEWPORTS};

/// Descriptors of one kind. They are plain bytes, so this only keeps sets of a sensible size.
pub const DESCRIPTORS: u32 = 1 << 20;
/// Dynamic buffers of one kind.
pub const DYNAMIC_BUFFERS: u32 = 1 << 10;
/// Invocations in a workgroup.
pub const WORKGROUP_SIZE: u32 = Limit::WorkgroupSize.maximum() as u32;
/// Components that a vertex shader can pass to a fragment shader.
const VARYING_COMPONENTS: u32 = 4 * LOCATIONS;
/// Components on either side of a tessellation or geometry shader.
const COMPONENTS: u32 = 128;

pub const LIMITS: vk::PhysicalDeviceLimits = vk::PhysicalDeviceLimits {
    max_image_dimension1_d: MAX_SIZE,
    max_image_dimension2_d: MAX_SIZE,
    max_image_dimension3_d: MAX_DEPTH,
    max_image_dimension_cube: MAX_SIZE,
    max_image_array_layers: MAX_LAYERS,
    max_texel_buffer_elements: 1 << 27,
    max_uniform_buffer_range: 1 << 20,
    max_storage_buffer_range: 1 << 31,
    max_push_constants_size: PUSH_CONSTANT_SIZE as u32,
    max_memory_allocation_count: u32::MAX,
    max_sampler_allocation_count: DESCRIPTORS,
    buffer_image_granularity: 1,
    sparse_address_space_size: device::buffer::MAX_SIZE,
    max_bound_descriptor_sets: MAX_SETS as u32,
    max_per_stage_descriptor_samplers: DESCRIPTORS,
    max_per_stage_descriptor_uniform_buffers: DESCRIPTORS,
    max_per_stage_descriptor_storage_buffers: DESCRIPTORS,
    max_per_stage_descriptor_sampled_images: DESCRIPTORS,
    max_per_stage_descriptor_storage_images: DESCRIPTORS,
    max_per_stage_descriptor_input_attachments: DESCRIPTORS,
    max_per_stage_resources: DESCRIPTORS,
    max_descriptor_set_samplers: DESCRIPTORS,
    max_descriptor_set_uniform_buffers: DESCRIPTORS,
    max_descriptor_set_uniform_buffers_dynamic: DYNAMIC_BUFFERS,
    max_descriptor_set_storage_buffers: DESCRIPTORS,
    max_descriptor_set_storage_buffers_dynamic: DYNAMIC_BUFFERS,
    max_descriptor_set_sampled_images: DESCRIPTORS,
    max_descriptor_set_storage_images: DESCRIPTORS,
    max_descriptor_set_input_attachments: DESCRIPTORS,
    max_vertex_input_attributes: MAX_VERTEX_INPUTS as u32,
    max_vertex_input_bindings: MAX_VERTEX_INPUTS as u32,
    max_vertex_input_attribute_offset: 65535,
    max_vertex_input_binding_stride: 65535,
    max_vertex_output_components: VARYING_COMPONENTS,
    max_tessellation_generation_level: 64,
    max_tessellation_patch_size: 32,
    max_tessellation_control_per_vertex_input_components: COMPONENTS,
    max_tessellation_control_per_vertex_output_components: COMPONENTS,
    max_tessellation_control_per_patch_output_components: COMPONENTS,
    max_tessellation_control_total_output_components: 4096,
    max_tessellation_evaluation_input_components: COMPONENTS,
    max_tessellation_evaluation_output_components: COMPONENTS,
    max_geometry_shader_invocations: 32,
    max_geometry_input_components: COMPONENTS,
    max_geometry_output_components: COMPONENTS,
    max_geometry_output_vertices: 1024,
    max_geometry_total_output_components: 1024,
    max_fragment_input_components: VARYING_COMPONENTS,
    max_fragment_output_attachments: MAX_COLOR_ATTACHMENTS as u32,
    max_fragment_dual_src_attachments: 1,
    max_fragment_combined_output_resources: DESCRIPTORS,
    max_compute_shared_memory_size: 65536,
    max_compute_work_group_count: [65535; 3],
    max_compute_work_group_invocations: WORKGROUP_SIZE,
    max_compute_work_group_size: [WORKGROUP_SIZE; 3],
    sub_pixel_precision_bits: 8,
    sub_texel_precision_bits: 8,
    mipmap_precision_bits: 6,
    max_draw_indexed_index_value: u32::MAX,
    max_draw_indirect_count: u32::MAX,
    max_sampler_lod_bias: MAX_LOD_BIAS,
    max_sampler_anisotropy: MAX_ANISOTROPY,
    max_viewports: MAX_VIEWPORTS as u32,
    max_viewport_dimensions: [MAX_SIZE; 2],
    viewport_bounds_range: [-32768.0, 32767.0],
    viewport_sub_pixel_bits: 8,
    min_memory_map_alignment: ALIGNMENT as usize,
    min_texel_buffer_offset_alignment: 16,
    min_uniform_buffer_offset_alignment: 16,
    min_storage_buffer_offset_alignment: 16,
    min_texel_offset: -32,
    max_texel_offset: 31,
    min_texel_gather_offset: -32,
    max_texel_gather_offset: 31,
    min_interpolation_offset: -2.0,
    max_interpolation_offset: 2.0,
    sub_pixel_interpolation_offset_bits: 8,
    max_framebuffer_width: MAX_SIZE,
    max_framebuffer_height: MAX_SIZE,
    max_framebuffer_layers: MAX_LAYERS,
    framebuffer_color_sample_counts: SAMPLE_COUNTS,
    framebuffer_depth_sample_counts: SAMPLE_COUNTS,
    framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
    framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
    max_color_attachments: MAX_COLOR_ATTACHMENTS as u32,
    sampled_image_color_sample_counts: SAMPLE_COUNTS,
    sampled_image_integer_sample_counts: SAMPLE_COUNTS,
    sampled_image_depth_sample_counts: SAMPLE_COUNTS,
    sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
    storage_image_sample_counts: SAMPLE_COUNTS,
    max_sample_mask_words: 1,
    timestamp_compute_and_graphics: vk::TRUE,
    timestamp_period: 1.0,
    max_clip_distances: DISTANCES,
    max_cull_distances: DISTANCES,
    max_combined_clip_and_cull_distances: DISTANCES,
    discrete_queue_priorities: 2,
    point_size_range: POINT_SIZES,
    line_width_range: LINE_WIDTHS,
    point_size_granularity: 0.125,
    line_width_granularity: 0.125,
    strict_lines: vk::TRUE,
    standard_sample_locations: vk::TRUE,
    optimal_buffer_copy_offset_alignment: ALIGNMENT,
    optimal_buffer_copy_row_pitch_alignment: ALIGNMENT,
    non_coherent_atom_size: ALIGNMENT,
};

/// All that holds for the driver's memory: it is local to the device, and visible, coherent and cached for the host.
pub const MEMORY_FLAGS: vk::MemoryPropertyFlags = {
    use vk::MemoryPropertyFlags as Flags;
    let for_host = Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw() | Flags::HOST_CACHED.as_raw();
    Flags::from_raw(Flags::DEVICE_LOCAL.as_raw() | for_host)
};

/// Any queue can do any work; the families are there for programs that look for dedicated ones.
pub const QUEUE_FAMILIES: [vk::QueueFamilyProperties; 3] = {
    const fn family(flags: u32) -> vk::QueueFamilyProperties {
        let of_all = vk::QueueFlags::TRANSFER.as_raw() | vk::QueueFlags::SPARSE_BINDING.as_raw();
        vk::QueueFamilyProperties {
            queue_flags: vk::QueueFlags::from_raw(flags | of_all),
            queue_count: 2,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D {
                width: 1,
                height: 1,
                depth: 1,
            },
        }
    }
    let compute = vk::QueueFlags::COMPUTE.as_raw();
    [
        family(vk::QueueFlags::GRAPHICS.as_raw() | compute),
        family(compute),
        family(0),
    ]
};
