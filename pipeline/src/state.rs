//! The fixed-function state of a draw.
//!
//! Everything here is dynamic: a pipeline only presets fields. The routine generators copy the fields that they use
//! into their keys, and read the rest (references, constants, strides) at run time.

use ash::vk;

/// The number of vertex attribute locations, and of vertex buffer bindings.
pub const MAX_VERTEX_INPUTS: usize = 32;
/// The number of colour attachments.
pub const MAX_COLOR_ATTACHMENTS: usize = 8;
/// The number of viewports.
pub const MAX_VIEWPORTS: usize = 16;
/// The highest sample count.
pub const MAX_SAMPLES: usize = 8;

/// All fixed-function state but the viewports and scissors.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GraphicsState {
    pub vertex_input: VertexInput,
    pub assembly: Assembly,
    pub raster: Raster,
    pub multisample: Multisample,
    pub depth_stencil: DepthStencil,
    pub blend: Blend,
    pub attachment_map: AttachmentMap,
    /// Whether a fragment's depth is clamped to [0, 1] also in a float attachment. A device has this or not.
    pub clamps_depth_to_unit: bool,
}

/// Where vertex attributes come from. Strides are in each bound vertex buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VertexInput {
    /// By location.
    pub attributes: [Attribute; MAX_VERTEX_INPUTS],
    /// By binding: the divisor of a binding that advances per instance.
    pub divisors: [Option<u32>; MAX_VERTEX_INPUTS],
}

/// One vertex attribute; its format is `UNDEFINED` if the location has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub format: vk::Format,
    pub binding: u32,
    pub offset: u32,
}

/// How vertices form primitives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Assembly {
    pub topology: vk::PrimitiveTopology,
    pub primitive_restart: bool,
    pub patch_control_points: u32,
    pub domain_origin: vk::TessellationDomainOrigin,
    pub provoking_vertex: vk::ProvokingVertexModeEXT,
}

/// How primitives become fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Raster {
    pub discard: bool,
    pub stream: u32,
    pub polygon_mode: vk::PolygonMode,
    pub cull_mode: vk::CullModeFlags,
    pub front_face: vk::FrontFace,
    pub depth_clamp: bool,
    /// `None` clips unless depth is clamped.
    pub depth_clip: Option<bool>,
    pub depth_negative_one_to_one: bool,
    pub depth_bias_enable: bool,
    pub depth_bias: DepthBias,
    pub line_width: f32,
    pub line_mode: vk::LineRasterizationModeKHR,
    pub line_stipple_enable: bool,
    pub line_stipple_factor: u32,
    pub line_stipple_pattern: u16,
}

/// The factors of the depth bias.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
    pub representation: vk::DepthBiasRepresentationEXT,
    /// Whether a unit of `constant` is exactly one step of a normalised format.
    pub exact: bool,
}

/// Samples and coverage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multisample {
    pub samples: u32,
    pub sample_mask: u32,
    /// Whether sample shading is on with a fraction that asks for more than one invocation per pixel.
    pub sample_shading: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub sample_locations_enable: bool,
    /// X and Y of each sample in sixteenths of a pixel, for a grid of one pixel.
    pub sample_locations: [[u8; 2]; MAX_SAMPLES],
}

impl Default for Multisample {
    fn default() -> Self {
        Self {
            samples: 1,
            sample_mask: !0,
            sample_shading: false,
            alpha_to_coverage: false,
            alpha_to_one: false,
            sample_locations_enable: false,
            sample_locations: [[8; 2]; MAX_SAMPLES],
        }
    }
}

impl Multisample {
    /// X and Y of each sample in sixteenths of a pixel.
    pub fn locations(&self) -> [[u8; 2]; MAX_SAMPLES] {
        let standard: &[[u8; 2]] = match self.samples {
            _ if self.sample_locations_enable => &self.sample_locations[..self.samples as usize],
            2 => &[[12, 12], [4, 4]],
            4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
            8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
            _ => &[[8, 8]],
        };
        std::array::from_fn(|sample| standard[sample % standard.len()])
    }
}

/// The depth, depth bounds and stencil tests.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthStencil {
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: vk::CompareOp,
    pub bounds_test: bool,
    pub bounds: [f32; 2],
    pub stencil_test: bool,
    pub front: vk::StencilOpState,
    pub back: vk::StencilOpState,
}

impl PartialEq for DepthStencil {
    fn eq(&self, other: &Self) -> bool {
        // `ash` cannot compare the faces.
        let face = |face: vk::StencilOpState| {
            let vk::StencilOpState {
                fail_op,
                pass_op,
                depth_fail_op,
                compare_op,
                compare_mask,
                write_mask,
                reference,
            } = face;
            (
                [fail_op, pass_op, depth_fail_op],
                compare_op,
                [compare_mask, write_mask, reference],
            )
        };
        let parts = |&Self {
                         depth_test,
                         depth_write,
                         depth_compare,
                         bounds_test,
                         bounds,
                         stencil_test,
                         front,
                         back,
                     }| {
            (
                [depth_test, depth_write, bounds_test, stencil_test],
                depth_compare,
                bounds,
                [front, back].map(face),
            )
        };
        parts(self) == parts(other)
    }
}

/// Blending and logic operations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    pub logic_op_enable: bool,
    pub logic_op: vk::LogicOp,
    pub constants: [f32; 4],
    /// Bit `n` clear switches off all writes to colour attachment `n`.
    pub write_enable: u8,
    pub attachments: [AttachmentBlend; MAX_COLOR_ATTACHMENTS],
}

impl Default for Blend {
    fn default() -> Self {
        Self {
            logic_op_enable: false,
            logic_op: vk::LogicOp::COPY,
            constants: [0.0; 4],
            write_enable: !0,
            attachments: Default::default(),
        }
    }
}

/// How one colour attachment is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttachmentBlend {
    pub enable: bool,
    /// An advanced operation is given here, and applies to alpha too.
    pub color: Equation,
    pub alpha: Equation,
    pub write_mask: vk::ColorComponentFlags,
    /// For advanced operations: the source is not premultiplied.
    pub straight_source: bool,
    /// For advanced operations: the destination is not premultiplied.
    pub straight_destination: bool,
    pub overlap: vk::BlendOverlapEXT,
}

/// One blend equation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Equation {
    pub source: vk::BlendFactor,
    pub destination: vk::BlendFactor,
    pub op: vk::BlendOp,
}

/// Which shader output and which input attachment index belong to each attachment of the rendering.
///
/// An input attachment whose index stands here is read from the tile, and sees earlier fragments of the same pass.
/// Any other is read through its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttachmentMap {
    /// By colour attachment: the output location that writes it.
    pub locations: [Option<u8>; MAX_COLOR_ATTACHMENTS],
    /// By colour attachment: the input attachment index that reads it.
    pub color_inputs: [Option<u8>; MAX_COLOR_ATTACHMENTS],
    pub depth_input: Option<u8>,
    pub stencil_input: Option<u8>,
}

impl AttachmentMap {
    /// The index of input attachments that are declared without one.
    pub const NO_INDEX: u8 = u8::MAX;
}

impl Default for AttachmentMap {
    fn default() -> Self {
        Self {
            locations: std::array::from_fn(|attachment| Some(attachment as u8)),
            color_inputs: [None; MAX_COLOR_ATTACHMENTS],
            depth_input: None,
            stencil_input: None,
        }
    }
}
