//! The projected corners of a vector of primitives.

use reactor::{Address, Bool, Float, Int, Long, load_slots};

use super::{SetupJob, Style};
use crate::draw::{Constants, DrawArguments, Viewport};
use crate::routine::field;

/// The state of the draw that a job belongs to.
#[derive(Clone, Copy)]
pub(super) struct State {
    /// The address of its [`Constants`].
    pub constants: Long,
    viewport: Long,
}

impl State {
    pub fn of(job: Long) -> Self {
        let draw: Long = field!(job, SetupJob, draw).load();
        Self {
            constants: field!(draw, DrawArguments, constants).load(),
            viewport: field!(draw, DrawArguments, viewports).load(),
        }
    }

    /// The first and the last pixel along an axis that may be drawn.
    pub fn scissor(self, axis: usize) -> [Int; 2] {
        [axis, axis + 2].map(|index| field!(self.viewport, Viewport, scissor).at(index * 4).load())
    }

    /// The least and the greatest offset of a sample in its pixel along an axis, in subpixels.
    pub fn samples(self, axis: usize) -> [Int; 2] {
        [axis, axis + 2].map(|index| field!(self.constants, Constants, sample_box).at(index * 4).load())
    }
}

/// One vertex of each primitive.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    /// In subpixels.
    pub position: [Int; 2],
    /// The words of x and y as vertices store them, with their flags in the low byte.
    pub flags: [Int; 2],
    pub depth: Float,
    pub inverse_w: Float,
}

/// The corners of a vector of primitives. A line or point repeats its last.
pub(super) struct Corners {
    pub all: [Corner; 3],
    /// The address of each lane's first vertex.
    first: Vec<Address>,
}

impl Corners {
    /// `offsets(lane)` is the address of the byte offsets of a primitive's vertices.
    pub fn load(job: Long, style: Style, offsets: impl Fn(usize) -> Address) -> Self {
        let vertices: Long = field!(job, SetupJob, vertices).load();
        let vertex = |corner: usize, lane: usize| {
            let offset: Int = offsets(lane).at(corner * 4).invariant().load();
            vertices.at(offset).invariant()
        };
        let load = |corner: usize| {
            let [x, y, depth, inverse_w] = load_slots(|lane| vertex(corner, lane));
            Corner {
                position: [x, y].map(|word| word.shr_s(8)),
                flags: [x, y],
                depth: depth.as_float(),
                inverse_w: inverse_w.as_float(),
            }
        };
        let own: Vec<Corner> = (0..style.corners()).map(load).collect();
        Self {
            all: [0, 1, 2].map(|corner| own[corner.min(own.len() - 1)]),
            first: (0..reactor::lanes()).map(|lane| vertex(0, lane)).collect(),
        }
    }

    /// The word of the first vertex at a uniform byte offset.
    pub fn word(&self, offset: Int) -> Int {
        load_slots(|lane| self.first[lane].at(offset))[0]
    }

    /// The vectors from corner 0 to corners 1 and 2, in subpixels.
    pub fn sides(&self) -> [[Float; 2]; 2] {
        let [first, others @ ..] = self.all;
        others.map(|other| difference(other.position, first.position).map(Int::to_float_s))
    }

    /// Twice the area, positive if the triangle winds clockwise on the screen. Kahan's form keeps the sign exact.
    pub fn area(&self) -> Float {
        let [[x1, y1], [x2, y2]] = self.sides();
        let product = x2 * y1;
        x1.mul_add(y2, -product) + (-x2).mul_add(y1, product)
    }

    /// Whether a triangle faces back, as one without an area does.
    pub fn back_facing(&self, state: State) -> Bool {
        let front_sign: Float = field!(state.constants, Constants, front_sign).load();
        (self.area() * front_sign).le(0.0)
    }
}

pub(super) fn difference(to: [Int; 2], from: [Int; 2]) -> [Int; 2] {
    [to[0] - from[0], to[1] - from[1]]
}
