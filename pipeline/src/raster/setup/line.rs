//! The outline of a line: a parallelogram with two sides along the line, and one across each end.

use reactor::{Bool, Float, Int};

use super::corners::{Corner, Corners, State, difference};
use super::edge::{HalfPlane, Wide};
use super::outline::{Anchor, Bounds, Outline};
use super::{LineRule, triangle};
use crate::draw::{Constants, SUBPIXELS};
use crate::routine::field;

const HALF_PIXEL: i32 = SUBPIXELS / 2;

/// One end of a line.
#[derive(Clone, Copy)]
struct End {
    corner: Corner,
    /// Those of the primitive's vertices 1 and 2, over `w`.
    weights: [Float; 2],
}

impl End {
    /// What the four planes are here.
    fn values(&self) -> [Float; 4] {
        let [first, second] = self.weights;
        [self.corner.depth, first, second, self.corner.inverse_w]
    }
}

/// The line from corner 0 to corner 1.
pub(super) fn outline(state: State, rule: LineRule, corners: &Corners) -> Outline {
    let zero = Float::from(0.0);
    let [from, to, _] = corners.all;
    let ends = [(from, [zero; 2]), (to, [to.inverse_w, zero])];
    between(state, rule, ends.map(|(corner, weights)| End { corner, weights }))
}

/// The side of a triangle that runs from the corner with this number to the next.
pub(super) fn side_outline(state: State, rule: LineRule, corners: &Corners, side: Int) -> Outline {
    let is_side = [0, 1, 2].map(|number| side.eq(number));
    let from = choose_end(corners, [is_side[1], is_side[2]]);
    let to = choose_end(corners, [is_side[0], is_side[1]]);
    let mut outline = between(state, rule, [from, to]);
    outline.planes[0][0] += triangle::bias(state, corners);
    outline
}

/// Corner 1 or corner 2 where they are chosen, and otherwise corner 0.
fn choose_end(corners: &Corners, chosen: [Bool; 2]) -> End {
    let choose = |word: &dyn Fn(Corner) -> Int| {
        let [first, second, third] = corners.all.map(word);
        chosen[0].select(second, chosen[1].select(third, first))
    };
    let corner = Corner {
        position: [0, 1].map(|axis| choose(&|corner| corner.position[axis])),
        flags: [0, 1].map(|axis| choose(&|corner| corner.flags[axis])),
        depth: choose(&|corner| corner.depth.to_bits()).as_float(),
        inverse_w: choose(&|corner| corner.inverse_w.to_bits()).as_float(),
    };
    End {
        corner,
        weights: chosen.map(|is_chosen| is_chosen.select(corner.inverse_w, 0.0)),
    }
}

/// A distance in subpixels from its corners, along either axis, beyond which no line of the draw covers anything.
pub(super) fn margin(state: State) -> Int {
    (width(state) * HALF_PIXEL as f32).to_int_s() + SUBPIXELS
}

fn width(state: State) -> Float {
    field!(state.constants, Constants, line_width).load()
}

fn between(state: State, rule: LineRule, [from, to]: [End; 2]) -> Outline {
    let positions = [from, to].map(|end| end.corner.position);
    let delta = difference(positions[1], positions[0]);
    let course = match rule {
        LineRule::Rectangular => Course::rectangular(positions, width(state)),
        LineRule::Bresenham => Course::bresenham(positions, (width(state) + 0.5).to_int_s()),
    };
    let side = |normal| HalfPlane {
        normal,
        through: positions[0],
        reach: Some(course.reach),
    };
    let end = |normal, through| HalfPlane {
        normal,
        through,
        reach: None,
    };
    let edges = vec![
        side([-delta[1], delta[0]]),
        end(course.direction, course.ends[0]),
        side([delta[1], -delta[0]]),
        end(course.direction.map(|part| -part), course.ends[1]),
    ];

    let blend = course.blend.map(Int::to_float_s);
    let whole_way = blend[0].mul_add(delta[0].to_float_s(), blend[1] * delta[1].to_float_s());
    let progress = blend.map(|part| part * (SUBPIXELS as f32 / whole_way));
    let anchor = Anchor(positions[0]);
    let plane = |index: usize| {
        let [first, last] = [from, to].map(|end| end.values()[index]);
        anchor.plane(first, progress.map(|part| part * (last - first)))
    };
    Outline {
        bounds: Bounds::around(&[from.corner, to.corner], course.margins),
        edges,
        is_degenerate: (delta[0] | delta[1]).eq(0),
        anchor,
        planes: std::array::from_fn(plane),
    }
}

/// How a line proceeds.
struct Course {
    /// The normal of the edge at its start.
    direction: [Int; 2],
    /// A position on the edge at its start, and one on that at its end.
    ends: [[Int; 2]; 2],
    /// How far its sides are from its axis, times its length.
    reach: Wide,
    /// How far it covers beyond its corners along each axis.
    margins: [Int; 2],
    /// The direction in which attributes change.
    blend: [Int; 2],
}

impl Course {
    fn rectangular(ends @ [from, to]: [[Int; 2]; 2], width: Float) -> Self {
        /// Subpixels that make up for rounding.
        const SLACK: i32 = 2;
        let delta = difference(to, from);
        let [x, y] = delta.map(Int::to_double_s);
        let length = (x * x + y * y).sqrt();
        let half_width = width * HALF_PIXEL as f32;
        let scale = half_width / length.to_float();
        let margin = |along_other_axis: Int| (along_other_axis.to_float_s().abs() * scale).to_int_s() + SLACK;
        Self {
            direction: delta,
            ends,
            reach: Wide::whole_part(half_width.to_double() * length),
            margins: [margin(delta[1]), margin(delta[0])],
            blend: delta,
        }
    }

    /// The diamond-exit rule: a column of `width` fragments for each diamond that the line leaves.
    fn bresenham(ends @ [from, to]: [[Int; 2]; 2], width: Int) -> Self {
        let delta = difference(to, from);
        let is_steep = delta[1].abs().gt_s(delta[0].abs());
        // Turns x and y into the major and the minor axis, and back.
        let turn = |[x, y]: [Int; 2]| [is_steep.select(y, x), is_steep.select(x, y)];
        let [major, _] = turn(delta);
        let is_backward = major.lt_s(0);
        let forward = |value: Int| is_backward.select(-value, value);
        // The start of the first column, in the line's direction, whose diamond has not been left at this point.
        let column = |point: [Int; 2]| {
            let [on_major, on_minor] = turn(point);
            let along = forward(on_major);
            let aside = on_minor - (width - 1) * HALF_PIXEL;
            let [past_centre, off_centre] = [along, aside].map(|value| (value & (SUBPIXELS - 1)) - HALF_PIXEL);
            // On a diamond's border, the point counts as a little to the left.
            let is_right_half = is_steep.select(off_centre, forward(past_centre)).gt_s(0);
            let is_inside = (past_centre.abs() + off_centre.abs()).lt_s(is_right_half.to_int() + HALF_PIXEL);
            let has_left = !is_inside & past_centre.gt_s(0);
            let start = (along & -SUBPIXELS) + has_left.select(Int::from(SUBPIXELS), 0);
            turn([forward(start), 0.into()])
        };
        let direction = turn([forward(1.into()), 0.into()]);
        let half_width = width * HALF_PIXEL;
        // The centre of the first column may lie before the start.
        let overhang = Int::from(HALF_PIXEL + 1);
        Self {
            direction,
            ends: ends.map(column),
            reach: Wide::product(half_width, major.abs()),
            margins: turn([overhang, half_width + overhang]),
            blend: [0, 1].map(|axis| width.eq(1).select(delta[axis], direction[axis])),
        }
    }
}
