//! A rasteriser that takes one sample at a time through the specification's fragment operations, in their order.

use swiftlet_tests::*;
use vk::{BlendFactor as Factor, BlendOp, CompareOp, StencilOp};

use super::{Color, Draw, Effect, HEIGHT, SUBPIXELS, Triangle, WIDTH};

const ALPHA: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub color: Color,
    pub depth: f32,
    pub stencil: u8,
}

pub struct Canvas {
    /// Pixel after pixel.
    pub samples: Vec<Sample>,
    /// The standard places of a pixel's samples, in subpixels.
    locations: &'static [[i32; 2]],
    /// Whether a channel is an 8-bit fraction, or else a float.
    normalised: bool,
}

impl Canvas {
    pub fn new(target: &vk::ImageCreateInfo<'_>, cleared: Sample) -> Self {
        let locations: &[[i32; 2]] = match target.samples.as_raw() {
            1 => &[[8, 8]],
            2 => &[[12, 12], [4, 4]],
            4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
            _ => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        };
        let samples = vec![cleared; (WIDTH * HEIGHT) as usize * locations.len()];
        Self {
            samples,
            locations,
            normalised: target.format != vk::Format::R32G32B32A32_SFLOAT,
        }
    }

    /// The column, the row and the index within its pixel of a sample.
    pub fn place(&self, at: usize) -> (i32, i32, usize) {
        let pixel = (at / self.locations.len()) as i32;
        (pixel % WIDTH as i32, pixel / WIDTH as i32, at % self.locations.len())
    }

    pub fn draw(&mut self, draw: &Draw) {
        let raster = &draw.state.core.raster;
        for triangle in &draw.triangles {
            let [a, b, c] = triangle.corners;
            let clockwise = side(a, b, c) > 0;
            let front = clockwise == (raster.front_face == vk::FrontFace::CLOCKWISE);
            if raster.cull_mode.contains(if front {
                vk::CullModeFlags::FRONT
            } else {
                vk::CullModeFlags::BACK
            }) {
                continue;
            }
            let [b, c] = if clockwise { [b, c] } else { [c, b] };
            for at in 0..self.samples.len() {
                let (x, y, index) = self.place(at);
                let point = [
                    x * SUBPIXELS + self.locations[index][0],
                    y * SUBPIXELS + self.locations[index][1],
                ];
                if is_inside(a, b, point) && is_inside(b, c, point) && is_inside(c, a, point) {
                    self.shade(at, draw, triangle, front);
                }
            }
        }
    }

    fn shade(&mut self, at: usize, draw: &Draw, triangle: &Triangle, front: bool) {
        let (x, y, index) = self.place(at);
        let core = &draw.state.core;
        if draw.state.masked_samples >> index & 1 == 1 {
            return;
        }
        let kept_by_shader = match draw.effect {
            Effect::Discard | Effect::DiscardAfterTests => (x + y) % 3 != 0,
            Effect::MaskSamples => index % 2 == 0,
            Effect::Nothing | Effect::MirrorDepth => true,
        };
        let kept_by_alpha = core.multisample.alpha_to_coverage_enable == 0 || triangle.colors[0][ALPHA] == 1.0;
        let kept = kept_by_shader && kept_by_alpha;
        if !kept && draw.effect != Effect::DiscardAfterTests {
            return;
        }
        let depth = if draw.effect == Effect::MirrorDepth {
            1.0 - triangle.depth
        } else {
            triangle.depth
        };
        let passed = test(&mut self.samples[at], &core.depth_stencil, depth, front);
        if passed && kept && draw.state.disabled_attachments == 0 {
            self.write_color(at, core, triangle.colors);
        }
    }

    fn write_color(&mut self, at: usize, state: &Graphics<'_>, mut sources: [Color; 2]) {
        if state.multisample.alpha_to_one_enable != 0 {
            sources.iter_mut().for_each(|source| source[ALPHA] = 1.0);
        }
        let blend = &state.blends[0];
        let stored = &mut self.samples[at].color;
        let operands = Operands {
            sources,
            destination: *stored,
            constant: state.blend.blend_constants,
        };
        for channel in (0..4).filter(|channel| blend.color_write_mask.as_raw() >> channel & 1 == 1) {
            let source = sources[0][channel];
            // A logic operation switches blending off, even for floats, to which it does not apply.
            let result = match (state.blend.logic_op_enable != 0, blend.blend_enable != 0) {
                (true, _) if self.normalised => {
                    from_byte(logic(state.blend.logic_op, to_byte(source), to_byte(stored[channel])))
                }
                (false, true) => operands.blend(blend, channel),
                _ => source,
            };
            stored[channel] = if self.normalised {
                from_byte(to_byte(result))
            } else {
                result
            };
        }
    }
}

fn to_byte(fraction: f32) -> u8 {
    (fraction.clamp(0.0, 1.0) * 255.0).round() as u8
}

fn from_byte(byte: u8) -> f32 {
    f32::from(byte) / 255.0
}

/// Positive if `point` is on the right, as seen on the screen on the way along the edge.
fn side(from: [i32; 2], to: [i32; 2], point: [i32; 2]) -> i32 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

/// Whether `point` is inside this edge of a clockwise triangle. Top and left edges own the points on them.
fn is_inside(from: [i32; 2], to: [i32; 2], point: [i32; 2]) -> bool {
    let is_top = to[1] == from[1] && to[0] > from[0];
    let is_left = to[1] < from[1];
    let side = side(from, to, point);
    side > 0 || side == 0 && (is_top || is_left)
}

/// The depth bounds, stencil and depth tests, with their writes.
fn test(stored: &mut Sample, state: &vk::PipelineDepthStencilStateCreateInfo<'_>, depth: f32, front: bool) -> bool {
    let bounds = state.min_depth_bounds..=state.max_depth_bounds;
    if state.depth_bounds_test_enable != 0 && !bounds.contains(&stored.depth) {
        return false;
    }
    let face = if front { state.front } else { state.back };
    let [reference, compared, written] = [face.reference, face.compare_mask, face.write_mask].map(|word| word as u8);
    let stencil_passes =
        state.stencil_test_enable == 0 || compare(face.compare_op, reference & compared, stored.stencil & compared);
    let depth_passes = state.depth_test_enable == 0 || compare(state.depth_compare_op, depth, stored.depth);
    if state.stencil_test_enable != 0 {
        let operation = match (stencil_passes, depth_passes) {
            (false, _) => face.fail_op,
            (true, false) => face.depth_fail_op,
            (true, true) => face.pass_op,
        };
        stored.stencil = stencil(operation, stored.stencil, reference) & written | stored.stencil & !written;
    }
    let passes = stencil_passes && depth_passes;
    if passes && state.depth_test_enable != 0 && state.depth_write_enable != 0 {
        stored.depth = depth;
    }
    passes
}

fn compare<T: PartialOrd>(operation: CompareOp, new: T, stored: T) -> bool {
    match operation {
        CompareOp::NEVER => false,
        CompareOp::LESS => new < stored,
        CompareOp::EQUAL => new == stored,
        CompareOp::LESS_OR_EQUAL => new <= stored,
        CompareOp::GREATER => new > stored,
        CompareOp::NOT_EQUAL => new != stored,
        CompareOp::GREATER_OR_EQUAL => new >= stored,
        _ => true,
    }
}

fn stencil(operation: StencilOp, stored: u8, reference: u8) -> u8 {
    match operation {
        StencilOp::ZERO => 0,
        StencilOp::REPLACE => reference,
        StencilOp::INCREMENT_AND_CLAMP => stored.saturating_add(1),
        StencilOp::DECREMENT_AND_CLAMP => stored.saturating_sub(1),
        StencilOp::INVERT => !stored,
        StencilOp::INCREMENT_AND_WRAP => stored.wrapping_add(1),
        StencilOp::DECREMENT_AND_WRAP => stored.wrapping_sub(1),
        _ => stored,
    }
}

/// The number of a logic operation is its truth table: each bit admits one combination of the operands' bits.
fn logic(operation: vk::LogicOp, source: u8, stored: u8) -> u8 {
    let combinations = [source & stored, source & !stored, !source & stored, !source & !stored];
    (0..4)
        .filter(|bit| operation.as_raw() >> bit & 1 == 1)
        .fold(0, |result, bit| result | combinations[bit])
}

struct Operands {
    sources: [Color; 2],
    destination: Color,
    constant: Color,
}

impl Operands {
    fn blend(&self, state: &vk::PipelineColorBlendAttachmentState, channel: usize) -> f32 {
        let (source_factor, destination_factor, operation) = match channel {
            ALPHA => (
                state.src_alpha_blend_factor,
                state.dst_alpha_blend_factor,
                state.alpha_blend_op,
            ),
            _ => (
                state.src_color_blend_factor,
                state.dst_color_blend_factor,
                state.color_blend_op,
            ),
        };
        let source = self.sources[0][channel];
        let destination = self.destination[channel];
        let weighted_source = source * self.factor(source_factor, channel);
        let weighted_destination = destination * self.factor(destination_factor, channel);
        match operation {
            BlendOp::ADD => weighted_source + weighted_destination,
            BlendOp::SUBTRACT => weighted_source - weighted_destination,
            BlendOp::REVERSE_SUBTRACT => weighted_destination - weighted_source,
            BlendOp::MIN => source.min(destination),
            _ => source.max(destination),
        }
    }

    fn factor(&self, factor: Factor, channel: usize) -> f32 {
        let Self {
            sources: [source, second],
            destination,
            constant,
        } = self;
        match factor {
            Factor::ZERO => 0.0,
            Factor::ONE => 1.0,
            Factor::SRC_COLOR => source[channel],
            Factor::ONE_MINUS_SRC_COLOR => 1.0 - source[channel],
            Factor::DST_COLOR => destination[channel],
            Factor::ONE_MINUS_DST_COLOR => 1.0 - destination[channel],
            Factor::SRC_ALPHA => source[ALPHA],
            Factor::ONE_MINUS_SRC_ALPHA => 1.0 - source[ALPHA],
            Factor::DST_ALPHA => destination[ALPHA],
            Factor::ONE_MINUS_DST_ALPHA => 1.0 - destination[ALPHA],
            Factor::CONSTANT_COLOR => constant[channel],
            Factor::ONE_MINUS_CONSTANT_COLOR => 1.0 - constant[channel],
            Factor::CONSTANT_ALPHA => constant[ALPHA],
            Factor::ONE_MINUS_CONSTANT_ALPHA => 1.0 - constant[ALPHA],
            Factor::SRC_ALPHA_SATURATE if channel == ALPHA => 1.0,
            Factor::SRC_ALPHA_SATURATE => source[ALPHA].min(1.0 - destination[ALPHA]),
            Factor::SRC1_COLOR => second[channel],
            Factor::ONE_MINUS_SRC1_COLOR => 1.0 - second[channel],
            Factor::SRC1_ALPHA => second[ALPHA],
            _ => 1.0 - second[ALPHA],
        }
    }
}
