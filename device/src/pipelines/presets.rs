//! The table of dynamic states: the part of a pipeline that each belongs to, and the fields that it covers.

use std::ops::{BitOr, Sub};

use ash::vk::{self, DynamicState as D, GraphicsPipelineLibraryFlagsEXT as Parts};

use crate::state::{GraphicsState, MAX_VERTEX_INPUTS, MAX_VIEWPORTS, VertexBuffer};

/// All that `vkCmdSet*` commands set and pipelines preset.
#[derive(Clone, Default)]
pub struct DynamicState {
    /// The fixed-function state.
    pub fixed: GraphicsState,
    /// The viewports.
    pub viewports: [vk::Viewport; MAX_VIEWPORTS],
    /// How many of them are in use.
    pub viewport_count: usize,
    /// The scissors.
    pub scissors: [vk::Rect2D; MAX_VIEWPORTS],
    /// How many of them are in use.
    pub scissor_count: usize,
    /// The vertex buffers, of which pipelines preset the strides.
    pub vertex_buffers: [VertexBuffer; MAX_VERTEX_INPUTS],
    /// One more than the highest binding that the vertex input state describes.
    pub vertex_bindings: usize,
}

/// A set of dynamic states.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct States(u64);

struct Row {
    parts: Parts,
    state: D,
    copy: fn(&mut DynamicState, &DynamicState),
}

/// The one preset that Vulkan has no dynamic state for.
const SAMPLE_SHADING: D = D::from_raw(-1);

/// A row whose state is these fields of [`GraphicsState`], or `each` these of every attachment's blending.
macro_rules! row {
    ($parts:expr, $state:expr, each $($field:ident),+) => {
        row!($parts, $state, |to, from| {
            for (to, from) in to.fixed.blend.attachments.iter_mut().zip(&from.fixed.blend.attachments) {
                $(to.$field = from.$field;)+
            }
        })
    };
    ($parts:expr, $state:expr, $group:ident: $($($field:ident).+),+) => {
        row!($parts, $state, |to, from| { $(to.fixed.$group.$($field).+ = from.fixed.$group.$($field).+;)+ })
    };
    ($parts:expr, $state:expr, $copy:expr) => {
        Row { parts: $parts, state: $state, copy: $copy }
    };
}

const INPUT: Parts = Parts::VERTEX_INPUT_INTERFACE;
const RASTER: Parts = Parts::PRE_RASTERIZATION_SHADERS;
const FRAGMENT: Parts = Parts::FRAGMENT_SHADER;
const OUTPUT: Parts = Parts::FRAGMENT_OUTPUT_INTERFACE;
const SHADERS: Parts = Parts::from_raw(RASTER.as_raw() | FRAGMENT.as_raw());
const EITHER: Parts = Parts::from_raw(FRAGMENT.as_raw() | OUTPUT.as_raw());

const TABLE: &[Row] = &[
    row!(INPUT, D::VERTEX_INPUT_EXT, |to, from| {
        (to.fixed.vertex_input, to.vertex_bindings) = (from.fixed.vertex_input, from.vertex_bindings);
    }),
    row!(INPUT, D::VERTEX_INPUT_BINDING_STRIDE, |to, from| {
        let buffers = to
            .vertex_buffers
            .iter_mut()
            .zip(&from.vertex_buffers[..from.vertex_bindings]);
        buffers.for_each(|(to, from)| to.stride = from.stride);
    }),
    row!(INPUT, D::PRIMITIVE_TOPOLOGY, assembly: topology),
    row!(INPUT, D::PRIMITIVE_RESTART_ENABLE, assembly: primitive_restart),
    row!(RASTER, D::PATCH_CONTROL_POINTS_EXT, assembly: patch_control_points),
    row!(RASTER, D::TESSELLATION_DOMAIN_ORIGIN_EXT, assembly: domain_origin),
    row!(RASTER, D::PROVOKING_VERTEX_MODE_EXT, assembly: provoking_vertex),
    row!(RASTER, D::VIEWPORT, |to, from| to.viewports = from.viewports),
    row!(RASTER, D::VIEWPORT_WITH_COUNT, |to, from| to.viewport_count =
        from.viewport_count),
    row!(RASTER, D::SCISSOR, |to, from| to.scissors = from.scissors),
    row!(RASTER, D::SCISSOR_WITH_COUNT, |to, from| to.scissor_count =
        from.scissor_count),
    row!(RASTER, D::RASTERIZER_DISCARD_ENABLE, raster: discard),
    row!(RASTER, D::RASTERIZATION_STREAM_EXT, raster: stream),
    row!(RASTER, D::POLYGON_MODE_EXT, raster: polygon_mode),
    row!(RASTER, D::CULL_MODE, raster: cull_mode),
    row!(RASTER, D::FRONT_FACE, raster: front_face),
    row!(RASTER, D::DEPTH_CLAMP_ENABLE_EXT, raster: depth_clamp),
    row!(RASTER, D::DEPTH_CLIP_ENABLE_EXT, raster: depth_clip),
    row!(RASTER, D::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT, raster: depth_negative_one_to_one),
    row!(RASTER, D::DEPTH_BIAS_ENABLE, raster: depth_bias_enable),
    row!(RASTER, D::DEPTH_BIAS, raster: depth_bias),
    row!(RASTER, D::LINE_WIDTH, raster: line_width),
    row!(RASTER, D::LINE_RASTERIZATION_MODE_EXT, raster: line_mode),
    row!(RASTER, D::LINE_STIPPLE_ENABLE_EXT, raster: line_stipple_enable),
    row!(RASTER, D::LINE_STIPPLE_KHR, raster: line_stipple_factor, line_stipple_pattern),
    row!(SHADERS, D::FRAGMENT_SHADING_RATE_KHR, shading: rate, combiners),
    row!(FRAGMENT, D::DEPTH_TEST_ENABLE, depth_stencil: depth_test),
    row!(FRAGMENT, D::DEPTH_WRITE_ENABLE, depth_stencil: depth_write),
    row!(FRAGMENT, D::DEPTH_COMPARE_OP, depth_stencil: depth_compare),
    row!(FRAGMENT, D::DEPTH_BOUNDS_TEST_ENABLE, depth_stencil: bounds_test),
    row!(FRAGMENT, D::DEPTH_BOUNDS, depth_stencil: bounds),
    row!(FRAGMENT, D::STENCIL_TEST_ENABLE, depth_stencil: stencil_test),
    row!(FRAGMENT, D::STENCIL_OP, depth_stencil: front.fail_op, front.pass_op, front.depth_fail_op, front.compare_op,
        back.fail_op, back.pass_op, back.depth_fail_op, back.compare_op),
    row!(FRAGMENT, D::STENCIL_COMPARE_MASK, depth_stencil: front.compare_mask, back.compare_mask),
    row!(FRAGMENT, D::STENCIL_WRITE_MASK, depth_stencil: front.write_mask, back.write_mask),
    row!(FRAGMENT, D::STENCIL_REFERENCE, depth_stencil: front.reference, back.reference),
    row!(EITHER, SAMPLE_SHADING, multisample: sample_shading, sample_shading_enable),
    row!(OUTPUT, D::RASTERIZATION_SAMPLES_EXT, multisample: samples),
    row!(OUTPUT, D::SAMPLE_MASK_EXT, multisample: sample_mask),
    row!(OUTPUT, D::ALPHA_TO_COVERAGE_ENABLE_EXT, multisample: alpha_to_coverage),
    row!(OUTPUT, D::ALPHA_TO_ONE_ENABLE_EXT, multisample: alpha_to_one),
    row!(OUTPUT, D::SAMPLE_LOCATIONS_ENABLE_EXT, multisample: sample_locations_enable),
    row!(OUTPUT, D::SAMPLE_LOCATIONS_EXT, multisample: sample_locations),
    row!(OUTPUT, D::LOGIC_OP_ENABLE_EXT, blend: logic_op_enable),
    row!(OUTPUT, D::LOGIC_OP_EXT, blend: logic_op),
    row!(OUTPUT, D::BLEND_CONSTANTS, blend: constants),
    row!(OUTPUT, D::COLOR_WRITE_ENABLE_EXT, blend: write_enable),
    row!(OUTPUT, D::COLOR_BLEND_ENABLE_EXT, each enable),
    row!(OUTPUT, D::COLOR_BLEND_EQUATION_EXT, each color, alpha),
    row!(OUTPUT, D::COLOR_BLEND_ADVANCED_EXT, each straight_source, straight_destination, overlap),
    row!(OUTPUT, D::COLOR_WRITE_MASK_EXT, each write_mask),
];

const _: () = assert!(TABLE.len() <= u64::BITS as usize);

impl States {
    fn matching(filter: impl Fn(&Row) -> bool) -> Self {
        Self(
            TABLE
                .iter()
                .rev()
                .fold(0, |bits, row| bits << 1 | u64::from(filter(row))),
        )
    }

    /// The states that belong to these parts of a pipeline.
    pub fn of_parts(parts: Parts) -> Self {
        Self::matching(|row| row.parts.intersects(parts))
    }

    /// The states that a pipeline with this list of dynamic states leaves alone.
    pub fn dynamic(list: &[D]) -> Self {
        Self::matching(|row| {
            let implied_by = match row.state {
                D::VIEWPORT => D::VIEWPORT_WITH_COUNT,
                D::SCISSOR => D::SCISSOR_WITH_COUNT,
                D::VERTEX_INPUT_BINDING_STRIDE => D::VERTEX_INPUT_EXT,
                D::COLOR_BLEND_EQUATION_EXT => D::COLOR_BLEND_ADVANCED_EXT,
                state => state,
            };
            list.contains(&row.state) || list.contains(&implied_by)
        })
    }

    /// Whether a state is in the set.
    pub fn contains(self, state: D) -> bool {
        TABLE
            .iter()
            .position(|row| row.state == state)
            .is_some_and(|bit| self.0 >> bit & 1 != 0)
    }
}

impl BitOr for States {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for States {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl DynamicState {
    /// Takes the values of some states from another.
    pub fn copy(&mut self, from: &Self, states: States) {
        for (bit, row) in TABLE.iter().enumerate() {
            if states.0 >> bit & 1 != 0 {
                (row.copy)(self, from);
            }
        }
    }
}
