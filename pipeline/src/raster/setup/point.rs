//! The outline of a point.

use reactor::{Float, Int};

use super::corners::{Corners, State};
use super::edge::HalfPlane;
use super::outline::{Anchor, Bounds, Outline};
use crate::draw::{Constants, SUBPIXELS};
use crate::routine::field;

/// The least and greatest size of a point, in pixels.
pub const POINT_SIZES: [f32; 2] = [1.0, 1023.0];

/// A square around the corner. Its weights are the point coordinates.
pub(super) fn outline(state: State, corners: &Corners) -> Outline {
    let corner = corners.all[0];
    let half = half_size(state, corners);
    let bounds = Bounds::around(&[corner], [half; 2]);
    let edge = |(normal, side): ([i32; 2], usize)| HalfPlane {
        normal: normal.map(Int::from),
        through: bounds.0.map(|limits| limits[side]),
        reach: None,
    };
    let anchor = Anchor(corner.position);
    let zero = Float::from(0.0);
    let step = (SUBPIXELS / 2) as f32 / half.to_float_s();
    Outline {
        bounds,
        edges: [([1, 0], 0), ([0, 1], 0), ([-1, 0], 1), ([0, -1], 1)].map(edge).into(),
        is_degenerate: false.into(),
        anchor,
        planes: [
            [corner.depth, zero, zero],
            anchor.plane(0.5.into(), [step, zero]),
            anchor.plane(0.5.into(), [zero, step]),
            [corner.inverse_w, zero, zero],
        ],
    }
}

/// In subpixels.
fn half_size(state: State, corners: &Corners) -> Int {
    let offset: Int = field!(state.constants, Constants, point_size_offset).load();
    let size = offset.ne(0).select(corners.word(offset).as_float(), 1.0);
    let [least, greatest] = POINT_SIZES;
    (size.clamp(least, greatest) * (SUBPIXELS / 2) as f32 + 0.5).to_int_s()
}
