//! Turns Vulkan's viewports and numeric state into the forms that routines read.

use ash::vk;
use pipeline::draw::{Bias, Constants, SUBPIXELS, StencilValues, Viewport};
use pipeline::format::Numeric;
use pipeline::pixel::plan::{DEPTH, Figure};
use pipeline::raster::scan::Samples;
use pipeline::vertex::Outcode;
use smallvec::SmallVec;

use crate::render::attachments::{Rect, RenderTargets};
use crate::state::GraphicsState;

/// The least and greatest width of a line, in pixels.
pub const LINE_WIDTHS: [f32; 2] = [1.0, 255.0];

/// The nearest size in a range; the least for a NaN.
pub fn supported_size(size: f32, [least, greatest]: [f32; 2]) -> f32 {
    if size > least { size.min(greatest) } else { least }
}

/// The viewports of a draw, of which there is at least one.
pub struct Window {
    pub viewports: SmallVec<[Viewport; 1]>,
}

impl Window {
    /// `confined` is for triangles and lines, which rely on the scissor to keep them within the viewport.
    pub fn new(
        area: Rect,
        viewports: &[vk::Viewport],
        scissors: &[vk::Rect2D],
        minus_one_to_one: bool,
        confined: bool,
    ) -> Self {
        let convert = |index: usize| {
            let vk::Viewport {
                x,
                y,
                width,
                height,
                min_depth,
                max_depth,
            } = viewports.get(index).copied().unwrap_or_default();
            let scissor = area.intersection(scissors.get(index).copied().unwrap_or_default().into());
            let [x_scale, y_scale] = [width, height].map(|size| size * 0.5 * SUBPIXELS as f32);
            let depth_scale = (max_depth - min_depth) * if minus_one_to_one { 0.5 } else { 1.0 };
            let depth_offset = if minus_one_to_one {
                (max_depth + min_depth) * 0.5
            } else {
                min_depth
            };
            let viewport = Viewport {
                scale: [x_scale, y_scale, depth_scale],
                offset: [
                    x * SUBPIXELS as f32 + x_scale,
                    y * SUBPIXELS as f32 + y_scale,
                    depth_offset,
                ],
                depth_range: [min_depth.min(max_depth), min_depth.max(max_depth)],
                scissor: [scissor.min[0], scissor.min[1], scissor.end[0] - 1, scissor.end[1] - 1],
            };
            if confined {
                Viewport {
                    scissor: confined_scissor(&viewport),
                    ..viewport
                }
            } else {
                viewport
            }
        };
        Self {
            viewports: (0..viewports.len().max(1)).map(convert).collect(),
        }
    }
}

/// The part of a viewport's scissor whose pixels have their centres in the viewport.
pub fn confined_scissor(viewport: &Viewport) -> [i32; 4] {
    let first_pixel_past = |axis: usize, side: f32| {
        let edge = viewport.offset[axis] + side * viewport.scale[axis].abs();
        (edge / SUBPIXELS as f32 - 0.5).ceil() as i32
    };
    let [left, top] = [0, 1].map(|axis| viewport.scissor[axis].max(first_pixel_past(axis, -1.0)));
    let [right, bottom] =
        [0, 1].map(|axis| viewport.scissor[axis + 2].min(first_pixel_past(axis, 1.0).saturating_sub(1)));
    [left, top, right, bottom]
}

/// The state that is no part of any key. `point_size` is the byte offset of that word in a vertex, if it is written.
pub fn constants(
    state: &GraphicsState,
    targets: &RenderTargets,
    samples: &Samples,
    figure: Figure,
    point_size: Option<u32>,
) -> Constants {
    let raster = &state.raster;
    let clips_depth = raster.depth_clip.unwrap_or(!raster.depth_clamp);
    let outcodes = if clips_depth {
        Outcode::all()
    } else {
        !(Outcode::NEAR | Outcode::FAR)
    };
    let offsets = |axis: usize| {
        samples
            .locations
            .iter()
            .map(move |location| i32::from(location[axis]) * 16)
    };
    let stencil = |face: &vk::StencilOpState| StencilValues {
        reference: face.reference & 0xff,
        compare_mask: face.compare_mask & 0xff,
        write_mask: face.write_mask & 0xff,
    };
    Constants {
        near: if raster.depth_negative_one_to_one { -1.0 } else { 0.0 },
        outcode_mask: outcodes.bits(),
        hiding_outcodes: hiding_outcodes(figure, raster.line_width).bits(),
        point_size_offset: point_size.unwrap_or(0),
        line_width: supported_size(raster.line_width, LINE_WIDTHS),
        front_sign: if raster.front_face == vk::FrontFace::CLOCKWISE {
            1.0
        } else {
            -1.0
        },
        cull: raster.cull_mode,
        sample_box: [offsets(0).min(), offsets(1).min(), offsets(0).max(), offsets(1).max()]
            .map(|end| end.unwrap_or(0)),
        bias: bias(state, targets),
        stencil: [&state.depth_stencil.front, &state.depth_stencil.back].map(stencil),
        depth_bounds: state.depth_stencil.bounds,
        blend: state.blend.constants,
        line_reach: raster.line_width * 0.5 + 0.5,
    }
}

fn hiding_outcodes(figure: Figure, line_width: f32) -> Outcode {
    let reaches_into_view = match figure {
        Figure::Triangle => false,
        Figure::Line => line_width > 1.0,
        Figure::Point | Figure::SmoothLine => true,
    };
    if reaches_into_view {
        !(Outcode::CLIP | Outcode::SIDES)
    } else {
        !Outcode::CLIP
    }
}

fn bias(state: &GraphicsState, targets: &RenderTargets) -> Bias {
    use vk::DepthBiasRepresentationEXT as R;
    if !state.raster.depth_bias_enable {
        return Bias::default();
    }
    let bias = &state.raster.depth_bias;
    let step = |bits: u8| bias.constant / (1u32 << bits) as f32;
    let (absolute, relative) = match (bias.representation, targets.planes[DEPTH].map(|planes| planes.format)) {
        (R::FLOAT, _) => (bias.constant, 0.0),
        (_, Some(format)) if format.numeric == Numeric::Unorm => {
            // One unit must separate two depths even after each has been rounded as a float. Vulkan allows two steps.
            let steps = if bias.exact { 1.0 } else { 2.0 };
            (steps * step(format.channels[0].bits), 0.0)
        }
        (R::LEAST_REPRESENTABLE_VALUE_FORCE_UNORM, _) => (step(24), 0.0),
        _ => (0.0, step(23)),
    };
    let low = if bias.clamp < 0.0 { bias.clamp } else { f32::MIN };
    let high = if bias.clamp > 0.0 { bias.clamp } else { f32::MAX };
    Bias {
        slope: bias.slope,
        absolute,
        relative,
        range: [low, high],
    }
}
