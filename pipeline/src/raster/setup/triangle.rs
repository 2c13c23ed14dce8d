//! The outline of a filled triangle.

use std::mem::offset_of;

use reactor::Float;

use super::corners::{Corners, State};
use super::edge::HalfPlane;
use super::outline::{Anchor, Bounds, Outline, Plane};
use crate::draw::{Bias, Constants, SUBPIXELS};
use crate::routine::field;

/// The triangles must have an area.
pub(super) fn outline(state: State, corners: &Corners) -> Outline {
    let clockwise = corners.area().gt(0.0);
    let edge = |(from, to): (usize, usize)| {
        let through = corners.all[from].position;
        let [x, y] = corners.all[to].position;
        HalfPlane {
            normal: [through[1] - y, x - through[0]].map(|part| clockwise.select(part, -part)),
            through,
            reach: None,
        }
    };
    let mut planes = planes(corners);
    planes[0][0] += bias(state, corners);
    Outline {
        bounds: Bounds::around(&corners.all, [0.into(); 2]),
        edges: [(0, 1), (1, 2), (2, 0)].map(edge).into(),
        is_degenerate: false.into(),
        anchor: Anchor(corners.all[0].position),
        planes,
    }
}

fn planes(corners: &Corners) -> [Plane; 4] {
    let [[x1, y1], [x2, y2]] = corners.sides();
    let scale = SUBPIXELS as f32 / corners.area();
    let anchor = Anchor(corners.all[0].position);
    let through = |value: Float, per_x: Float, per_y: Float| anchor.plane(value, [per_x * scale, per_y * scale]);
    let plane = |[v0, v1, v2]: [Float; 3]| {
        through(
            v0,
            (v1 - v0).mul_add(y2, -((v2 - v0) * y1)),
            (v2 - v0).mul_add(x1, -((v1 - v0) * x2)),
        )
    };
    let inverse_w @ [_, w1, w2] = corners.all.map(|corner| corner.inverse_w);
    [
        plane(corners.all.map(|corner| corner.depth)),
        through(0.0.into(), w1 * y2, -(w1 * x2)),
        through(0.0.into(), -(w2 * y1), w2 * x1),
        plane(inverse_w),
    ]
}

/// The depth bias. A triangle without an area has no slope.
pub(super) fn bias(state: State, corners: &Corners) -> Float {
    let factor = |offset: usize| field!(state.constants, Constants, bias).at(offset).load::<Float>();
    let [z0, z1, z2] = corners.all.map(|corner| corner.depth.abs());
    let power = (z0.max(z1).max(z2).to_bits() & 0x7f80_0000).as_float();
    let constant = power.mul_add(factor(offset_of!(Bias, relative)), factor(offset_of!(Bias, absolute)));
    let [_, per_x, per_y] = planes(corners)[0];
    let slope = corners.area().ne(0.0).select(per_x.abs().max(per_y.abs()), 0.0);
    let bias = slope.mul_add(factor(offset_of!(Bias, slope)), constant);
    bias.clamp(factor(offset_of!(Bias, range)), factor(offset_of!(Bias, range) + 4))
}
