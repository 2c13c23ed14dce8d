//! What triangles, lines and points have in common once their geometry is worked out.

use reactor::{Bool, Float, Int};

use super::corners::{Corner, State};
use super::edge::HalfPlane;
use crate::draw::SUBPIXELS;

/// The words of a [`crate::raster::Plane`].
pub(super) type Plane = [Float; 3];

/// A convex figure on the screen, with the values that vary across it.
pub(super) struct Outline {
    pub bounds: Bounds,
    /// Three for a triangle. Four for a parallelogram, of which the last two face the first two.
    pub edges: Vec<HalfPlane>,
    /// Whether it has no length, and so covers nothing.
    pub is_degenerate: Bool,
    pub anchor: Anchor,
    /// Depth, the two weights over `w`, and one over `w`.
    pub planes: [Plane; 4],
}

/// For each axis, the least position that may be covered and the first beyond that cannot, in subpixels.
#[derive(Clone, Copy)]
pub(super) struct Bounds(pub [[Int; 2]; 2]);

impl Bounds {
    /// Those of some corners, widened by a margin along each axis.
    pub fn around(corners: &[Corner], margins: [Int; 2]) -> Self {
        Self([0, 1].map(|axis| {
            let first = corners[0].position[axis];
            let others = || corners[1..].iter().map(|corner| corner.position[axis]);
            let least = others().fold(first, Int::min_s);
            let greatest = others().fold(first, Int::max_s);
            [least - margins[axis], greatest + margins[axis]]
        }))
    }

    /// The pixels within the scissor that have a sample within the bounds.
    pub fn pixels(self, state: State) -> PixelBox {
        let spans = [0, 1].map(|axis| {
            let [least, beyond] = self.0[axis];
            let [first_sample, last_sample] = state.samples(axis);
            let [first_allowed, last_allowed] = state.scissor(axis);
            let first = (least + (SUBPIXELS - 1 - last_sample)).shr_s(8);
            let last = (beyond - (first_sample + 1)).shr_s(8);
            [first.max_s(first_allowed), last.min_s(last_allowed)]
        });
        PixelBox {
            min: spans.map(|[first, _]| first),
            max: spans.map(|[_, last]| last),
        }
    }
}

/// The first and the last pixel of a rectangle.
#[derive(Clone, Copy)]
pub(super) struct PixelBox {
    pub min: [Int; 2],
    pub max: [Int; 2],
}

impl PixelBox {
    pub fn has_pixels(self) -> Bool {
        self.min[0].le_s(self.max[0]) & self.min[1].le_s(self.max[1])
    }
}

/// The position, in subpixels, at which the values of a figure are known. Planes start from its pixel.
#[derive(Clone, Copy)]
pub(super) struct Anchor(pub [Int; 2]);

impl Anchor {
    /// The origin of the planes.
    pub fn pixel(self) -> [Int; 2] {
        self.0.map(|subpixels| subpixels.shr_s(8))
    }

    /// The plane that has `value` here, and changes by `gradient` from pixel to pixel.
    pub fn plane(self, value: Float, [per_x, per_y]: [Float; 2]) -> Plane {
        let to_centre = |subpixels: Int| SUBPIXELS / 2 - (subpixels & (SUBPIXELS - 1));
        let [to_x, to_y] = self
            .0
            .map(|axis| to_centre(axis).to_float_s() * (1.0 / SUBPIXELS as f32));
        [per_x.mul_add(to_x, per_y.mul_add(to_y, value)), per_x, per_y]
    }
}
