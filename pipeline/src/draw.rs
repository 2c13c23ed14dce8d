//! What every routine of a draw reads at run time.

use ash::vk;

use crate::descriptor::Bindings;

/// Steps of a window coordinate in one pixel.
pub const SUBPIXELS: i32 = 256;
/// The window coordinates, in pixels, that need no clipping.
pub const GUARD_BAND: [f32; 2] = [8192.0 - 15800.0, 8192.0 + 15800.0];

/// A bound vertex buffer, as vertex routines read it. All zeros is a null binding.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct VertexBuffer {
    pub address: u64,
    pub size: u64,
    pub stride: u64,
}

/// A viewport with its scissor.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Viewport {
    /// From normalised device coordinates to subpixels and depth.
    pub scale: [f32; 3],
    pub offset: [f32; 3],
    /// The lower and the upper limit of clamped depth.
    pub depth_range: [f32; 2],
    /// The first and last pixel that may be drawn: x, y, x, y.
    pub scissor: [i32; 4],
}

/// The state that routines read at run time rather than have in their keys.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Constants {
    /// The near plane is `z = near * w`.
    pub near: f32,
    /// The outcodes that apply.
    pub outcode_mask: u32,
    /// The outcodes that make a primitive invisible if all its vertices have them.
    pub hiding_outcodes: u32,
    /// The byte offset of the point size in a vertex, or 0 if the shader writes none.
    pub point_size_offset: u32,
    /// In pixels, and within the supported range.
    pub line_width: f32,
    /// 1 if a triangle that winds clockwise on the screen faces front, else -1.
    pub front_sign: f32,
    pub cull: vk::CullModeFlags,
    /// The least and the greatest sample offset in subpixels: x, y, x, y.
    pub sample_box: [i32; 4],
    pub bias: Bias,
    /// Front, then back.
    pub stencil: [StencilValues; 2],
    pub depth_bounds: [f32; 2],
    pub blend: [f32; 4],
    /// Half the width of a smooth line, plus half a pixel.
    pub line_reach: f32,
}

/// The depth bias: `slope * gradient + absolute + relative * (the power of two below the greatest depth)`, clamped.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Bias {
    pub slope: f32,
    pub absolute: f32,
    pub relative: f32,
    pub range: [f32; 2],
}

/// The numbers of one face's stencil test, each of 8 bits.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct StencilValues {
    pub reference: u32,
    pub compare_mask: u32,
    pub write_mask: u32,
}

/// What every routine of a draw is given.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DrawArguments {
    pub constants: *const Constants,
    pub viewports: *const Viewport,
    pub bindings: *const Bindings,
    pub vertex_buffers: *const VertexBuffer,
    pub vertex_buffer_count: u32,
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view: u32,
}

// SAFETY: the pointers lead to snapshots that nothing writes while the draw is queued.
unsafe impl Send for DrawArguments {}
// SAFETY: as for `Send`.
unsafe impl Sync for DrawArguments {}
