//! The level of detail: from derivatives to a scale factor, and from that to levels and their weights.

use reactor::{Backend, Float, Int, lanes};

use super::cube::Face;
use super::descriptor::MAX_LOD_BIAS;
use super::footprint::Ellipse;
use super::operation::{Lod, Operands, Operation};
use super::state::Sampler;
use super::view::View;

/// A footprint may be this much longer than a whole number of samples covers, so that a nearly round one takes one.
const SLACK: f32 = 0.125;

/// The line along which anisotropic filtering spreads its samples.
#[derive(Clone, Copy)]
pub struct Line {
    /// The whole length, in normalised coordinates.
    pub extent: [Float; 2],
    /// A whole number from 1 up.
    pub samples: Float,
}

/// How large a pixel is in the image.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The level of detail with its biases, not yet clamped.
    pub lod: Float,
    pub line: Option<Line>,
    /// Whether the level of detail is known to be the same in the lanes of a quad.
    pub is_per_quad: bool,
}

/// Makes an infinite length, or NaN, the largest number.
fn finite(length: Float) -> Float {
    length.min(f32::MAX)
}

/// Half the base 2 logarithm, within 0.004 and exact at powers of two: the exponent and mantissa read as a number,
/// and a parabola for the rest. The value is [`finite`].
fn half_log2(value: Float) -> Float {
    let rough = value.to_bits().to_float_s().mul_add(1.0 / (1 << 23) as f32, -127.0);
    let mantissa = rough - rough.floor();
    (-mantissa)
        .mul_add(mantissa, mantissa)
        .mul_add(0.3466 * 0.5, rough * 0.5)
}

fn length_squared(vector: &[Float], size: [Int; 3]) -> Float {
    let mut texels = vector
        .iter()
        .zip(size)
        .map(|(&component, size)| component * size.to_float_s());
    let first = texels.next().unwrap_or(0.0.into());
    texels.fold(first * first, |sum, component| component.mul_add(component, sum))
}

/// Where the work for each quad is done. It needs only two lanes.
#[derive(Clone, Copy)]
enum Quads {
    /// In the quad's own lanes.
    Apart,
    /// Two quads from the two halves of the lanes share four. Both halves then hold the same, so where each is a
    /// register, only one is computed.
    Paired,
}

impl Quads {
    /// For work that depends on nothing else that differs between quads.
    fn paired_if_quicker() -> Quads {
        if lanes() == 2 * Backend::current().preferred_lanes() {
            Quads::Paired
        } else {
            Quads::Apart
        }
    }

    /// Two lanes of each quad, in turn.
    fn pick(self, value: Float, [even, odd]: [usize; 2]) -> Float {
        let half = lanes() / 2;
        match self {
            Quads::Apart => value.shuffle_quads([even, odd, even, odd]),
            Quads::Paired => value.shuffle(|lane| lane % half / 4 * 4 + [even, odd, half + even, half + odd][lane % 4]),
        }
    }

    /// The change from a quad's first lane to the lanes named.
    fn difference(self, value: Float, to: [usize; 2]) -> Float {
        self.pick(value, to) - self.pick(value, [0; 2])
    }

    /// Takes a result that is equal in both of a quad's lanes to all of its own.
    fn spread(self, result: Float) -> Float {
        let half = lanes() / 2;
        match self {
            Quads::Apart => result,
            Quads::Paired => result.shuffle(|lane| lane / 4 * 4 + lane / half * 2),
        }
    }
}

/// The level of detail that suits the width of the footprint, and the samples that cover its length.
fn spread_along_major_axis(gradients: [[Float; 3]; 2], size: [Int; 3], max_anisotropy: Float) -> (Float, Line) {
    let size = [size[0], size[1]].map(Int::to_float_s);
    let ellipse = Ellipse::new(gradients.map(|[u, v, _]| [u * size[0], v * size[1]]));
    let ratio = ellipse.elongation.clamp(1.0, max_anisotropy);
    // Samples closer than a texel add nothing.
    let samples = (ratio.min(ellipse.major_squared.sqrt()) - SLACK)
        .ceil()
        .clamp(1.0, max_anisotropy.ceil());
    let extent = [0, 1].map(|axis| samples.gt(1.0).select(ellipse.major_axis[axis] / size[axis], 0.0));
    (
        half_log2(finite(ellipse.major_squared / (ratio * ratio))),
        Line { extent, samples },
    )
}

impl Scale {
    pub(super) fn new(
        operation: &Operation,
        source: Lod,
        operands: &Operands,
        face: Option<Face>,
        view: &View,
        sampler: &Sampler,
    ) -> Scale {
        let (lod, line) = match source {
            Lod::Zero => (0.0.into(), None),
            Lod::Explicit => (operands.lod.as_float(), None),
            _ => Scale::measure(operation, source, operands, face, view, sampler),
        };
        let lod = match (source, sampler.bias()) {
            (Lod::Bias, bias) => {
                let shader = operands.lod.as_float();
                lod + bias
                    .map_or(shader, |bias| bias + shader)
                    .clamp(-MAX_LOD_BIAS, MAX_LOD_BIAS)
            }
            (_, bias) => bias.map_or(lod, |bias| lod + bias),
        };
        let is_per_quad = matches!(source, Lod::Implicit | Lod::Bias)
            && face.is_none()
            && operands.lod.is_uniform()
            && operands.min_lod.is_uniform();
        Scale { lod, line, is_per_quad }
    }

    fn measure(
        operation: &Operation,
        source: Lod,
        operands: &Operands,
        face: Option<Face>,
        view: &View,
        sampler: &Sampler,
    ) -> (Float, Option<Line>) {
        let size = view.base.size;
        let axes = operation.axes();
        let coordinates: [Float; 3] = std::array::from_fn(|axis| operands.coordinates[axis].as_float());
        let can_spread = (sampler.state.min_linear || sampler.state.mag_linear) && axes == 2;
        let anisotropy = sampler.state.anisotropy.degree().filter(|_| can_spread);
        let is_per_quad = source != Lod::Gradients && face.is_none() && !view.base.is_mixed;
        let quads = if is_per_quad {
            Quads::paired_if_quicker()
        } else {
            Quads::Apart
        };
        if is_per_quad && anisotropy.is_none() {
            // Even lanes measure along x while odd lanes measure along y.
            let length = length_squared(&coordinates.map(|value| quads.difference(value, [1, 2]))[..axes], size);
            let length = finite(length);
            let longer = length.max(length.shuffle_quads([1, 0, 3, 2]));
            return (quads.spread(half_log2(longer)), None);
        }
        let gradients = match source {
            Lod::Gradients => operands.gradients,
            _ => [1, 2].map(|lane| coordinates.map(|value| quads.difference(value, [lane; 2]))),
        };
        if let Some(degree) = anisotropy {
            let (lod, line) = spread_along_major_axis(gradients, size, degree.into());
            let line = Line {
                extent: line.extent.map(|extent| quads.spread(extent)),
                samples: quads.spread(line.samples),
            };
            return (quads.spread(lod), Some(line));
        }
        let [x, y] = gradients.map(|gradient| match face {
            Some(face) => length_squared(&face.derivative(gradient), size),
            None => length_squared(&gradient[..axes], size),
        });
        (half_log2(finite(x).max(finite(y))), None)
    }

    /// The level of detail within the sampler's range. The image is minified where this is positive.
    pub(super) fn clamped(&self, sampler: &Sampler, least: Option<Float>) -> Float {
        least
            .map_or(self.lod, |least| self.lod.max(least))
            .clamp(sampler.min_lod(), sampler.max_lod())
    }

    /// The level to read, with a fraction, among those that the view has.
    pub(super) fn level(&self, view: &View, sampler: &Sampler, least: Option<Float>) -> Float {
        let last = (view.level_count() - 1).to_float_s();
        let [low, high] = [sampler.min_lod(), sampler.max_lod()].map(|limit| limit.clamp(view.min_lod(), last));
        least.map_or(self.lod, |least| self.lod.max(least)).clamp(low, high)
    }
}

/// The level that a nearest mip filter picks. Halves round down.
pub fn nearest_level(level: Float) -> Float {
    (level - 0.5).ceil()
}
