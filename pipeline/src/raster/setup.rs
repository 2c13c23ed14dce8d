//! Culling and set-up of filled triangles, one triangle to a lane.
//!
//! Two routines share the work, so that the dearer one runs with full lanes: one lists the triangles that
//! may cover a sample, and the other makes a [`Primitive`] of each. Both take all state at run time.

use std::mem::offset_of;

use ash::vk;
use reactor::{
    Address, Backend, Bool, Float, Int, Long, Var, for_each_lane, for_range, lane_index, lanes, load_slots, ret,
    store_slots,
};

use super::Primitive;
use crate::draw::{Bias, Constants, DrawArguments, SUBPIXELS, Viewport};
use crate::routine::{RoutineKey, field};
use crate::vertex::Outcode;

/// The most lanes that these routines may have. Lists and records are padded by this many entries.
pub const MAX_LANES: usize = 16;
/// Marks an entry of the list whose triangle must be clipped. Its record is meaningless.
pub const NEEDS_CLIPPING: u32 = 1 << 31;

/// The triangles of one call.
#[repr(C)]
#[derive(Debug)]
pub struct TriangleJob {
    pub draw: *const DrawArguments,
    pub vertices: *const u8,
    /// Three byte offsets from `vertices` for each triangle, padded with valid ones.
    pub corners: *const u32,
    /// The numbers of the triangles that are left, with [`NEEDS_CLIPPING`].
    pub list: *mut u32,
    /// For culling, the number of triangles. For set-up, the length of the list, which is padded with zeros.
    pub count: u64,
    /// For set-up, the records to fill. They are within 2 GiB of the vertices.
    pub records: *mut Primitive,
}

/// The two routines. They depend on no state.
#[derive(Clone, Copy, Hash)]
pub enum TriangleKey {
    /// Fills the list, and returns its length.
    Cull,
    /// Fills a record for each entry of the list.
    Setup,
}

impl RoutineKey for TriangleKey {
    type Job = TriangleJob;
    const NAME: &str = "triangles";

    fn lanes(&self) -> usize {
        Backend::current().preferred_lanes().min(MAX_LANES)
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        let draw: Long = field!(job, TriangleJob, draw).load();
        let count: Long = field!(job, TriangleJob, count).load();
        match self {
            Self::Cull => emit_cull(draw, job, count),
            Self::Setup => emit_setup(draw, job, count, field!(job, TriangleJob, records).load()),
        }
        0
    }
}

/// The projected corners of a vector of triangles.
struct Corners {
    /// Position and outcodes, as vertices store them.
    packed: [[Int; 2]; 3],
    depth: [Float; 3],
    inverse_w: [Float; 3],
}

impl Corners {
    /// `triple(lane)` is the address of a triangle's three offsets.
    fn load(triangles: Long, triple: impl Fn(usize) -> Address) -> Self {
        let vertices: Long = field!(triangles, TriangleJob, vertices).load();
        let corner = |corner: usize| {
            load_slots(|lane| {
                vertices
                    .at(triple(lane).at(corner * 4).invariant().load::<Int>())
                    .invariant()
            })
        };
        let corners = [0, 1, 2].map(corner);
        Self {
            packed: corners.map(|[x, y, ..]| [x, y]),
            depth: corners.map(|slot| slot[2].as_float()),
            inverse_w: corners.map(|slot| slot[3].as_float()),
        }
    }

    /// One coordinate of each corner, in subpixels.
    fn axis(&self, axis: usize) -> [Int; 3] {
        self.packed.map(|position| position[axis].shr_s(8))
    }

    /// The vectors from corner 0 to corners 1 and 2, in subpixels.
    fn sides(&self) -> [[Float; 2]; 2] {
        [1, 2].map(|corner| [0, 1].map(|axis| (self.axis(axis)[corner] - self.axis(axis)[0]).to_float_s()))
    }

    /// Twice the area, positive if the triangle winds clockwise on the screen. Kahan's form keeps the sign exact.
    fn area(&self) -> Float {
        let [[x1, y1], [x2, y2]] = self.sides();
        let product = x2 * y1;
        x1.mul_add(y2, -product) + (-x2).mul_add(y1, product)
    }

    /// The first and last pixel along an axis with a sample that the triangle may cover.
    fn span(&self, draw: Long, axis: usize) -> [Int; 2] {
        let viewport: Long = field!(draw, DrawArguments, viewports).load();
        let scissor = |end: usize| {
            field!(viewport, Viewport, scissor)
                .at((end * 2 + axis) * 4)
                .load::<Int>()
        };
        let sample = |end: usize| {
            field!(constants(draw), Constants, sample_box)
                .at((end * 2 + axis) * 4)
                .load::<Int>()
        };
        let [a, b, c] = self.axis(axis);
        [
            (a.min_s(b).min_s(c) + (SUBPIXELS - 1 - sample(1)))
                .shr_s(8)
                .max_s(scissor(0)),
            (a.max_s(b).max_s(c) - (sample(0) + 1)).shr_s(8).min_s(scissor(1)),
        ]
    }

    fn back_facing(&self, draw: Long) -> Bool {
        (self.area() * field!(constants(draw), Constants, front_sign).load::<Float>()).lt(0.0)
    }
}

fn constants(draw: Long) -> Long {
    field!(draw, DrawArguments, constants).load()
}

fn emit_cull(draw: Long, triangles: Long, count: Long) {
    let [corners, list] = [offset_of!(TriangleJob, corners), offset_of!(TriangleJob, list)]
        .map(|offset| triangles.at(offset).constant().load::<Long>());
    let length = Var::uniform(Int::from(0));
    for_range(0, count.low(), lanes() as u32, |first| {
        let batch = corners.at(first * 12).pointer();
        let triangle = Corners::load(triangles, |lane| batch.at(lane * 12));
        let [[x0, y0], [x1, y1], [x2, y2]] = triangle.packed;
        let outside = ((x0 & x1 & x2 & !Outcode::CLIP.bits() | y0 & y1 & y2) & 0xff).ne(0);
        let clip = ((x0 | x1 | x2) & Outcode::CLIP.bits()).ne(0);
        let back = vk::CullModeFlags::BACK.as_raw();
        let front = vk::CullModeFlags::FRONT.as_raw();
        let face = triangle.back_facing(draw).select(Int::from(back), front);
        let faces = (face & field!(constants(draw), Constants, cull).load::<Int>()).eq(0) & triangle.area().ne(0.0);
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| triangle.span(draw, axis));
        let visible = faces & left.le_s(right) & top.le_s(bottom);
        let clip_bits = clip.to_mask().low();
        for_each_lane(
            (visible | clip) & !outside & (lane_index() + first).lt_s(count.low()),
            |lane| {
                list.at(length.get() * 4)
                    .store((first + lane) | (clip_bits >> lane) << NEEDS_CLIPPING.ilog2());
                length.update(|length| length + 1);
            },
        );
    });
    ret(length.get().extend_u());
}

fn emit_setup(draw: Long, triangles: Long, count: Long, records: Long) {
    let [vertices, corners, list] = [
        offset_of!(TriangleJob, vertices),
        offset_of!(TriangleJob, corners),
        offset_of!(TriangleJob, list),
    ]
    .map(|offset| triangles.at(offset).constant().load::<Long>());
    for_range(0, count.low(), lanes() as u32, |first| {
        let entries = list.at(first * 4).pointer();
        // The product drops the mark in the top bit.
        let triple = |lane: usize| {
            corners
                .at(entries.at(lane * 4).invariant().load::<Int>() * 12)
                .invariant()
        };
        let triangle = Corners::load(triangles, triple);
        let batch = records.at(first * size_of::<Primitive>() as u32).pointer();
        let store = |offset: usize, words| store_slots(words, |lane| batch.at(lane * size_of::<Primitive>() + offset));

        for (index, edge) in edges(&triangle).into_iter().enumerate() {
            store(offset_of!(Primitive, edges) + index * 16, edge);
        }
        let [depth, weight1, weight2, inverse_w] = planes(draw, &triangle);
        let [x, y] = [0, 1].map(|axis| triangle.axis(axis)[0].shr_s(8));
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| triangle.span(draw, axis));
        let row =
            |[at_origin, per_x, per_y]: [Float; 3], last| [at_origin.to_bits(), per_x.to_bits(), per_y.to_bits(), last];
        store(offset_of!(Primitive, depth), row(depth, x & 0xffff | y << 16));
        store(offset_of!(Primitive, weight1), row(weight1, left | top << 16));
        store(offset_of!(Primitive, weight2), row(weight2, right | bottom << 16));
        store(
            offset_of!(Primitive, inverse_w),
            row(inverse_w, triangle.back_facing(draw).to_int()),
        );

        let to_vertices = (vertices - batch).low() - lane_index() * size_of::<Primitive>() as u32;
        let [a, b, c, _] = load_slots(triple).map(|corner| corner + to_vertices);
        store(offset_of!(Primitive, vertices), [a, b, c, 0.into()]);
    });
}

/// The words of each `Edge`, turned to face inward. Of two triangles, the one below or right of an edge owns it.
fn edges(triangle: &Corners) -> [[Int; 4]; 3] {
    let x = triangle.axis(0);
    let y = triangle.axis(1);
    let clockwise = triangle.area().gt(0.0);
    [(0, 1), (1, 2), (2, 0)].map(|(from, to)| {
        let [a, b] = [y[from] - y[to], x[to] - x[from]].map(|step| clockwise.select(step, -step));
        let unowned = a.eq(0).select(b, a) >> 31;
        let c = -(a.extend_s() * x[from].extend_s() + b.extend_s() * y[from].extend_s() + unowned.extend_u());
        [a, b, c.shr_s(4).low(), c.shr_s(4).high()]
    })
}

/// Depth, the two weights over `w`, and one over `w`.
fn planes(draw: Long, triangle: &Corners) -> [[Float; 3]; 4] {
    let [[x1, y1], [x2, y2]] = triangle.sides();
    let scale = SUBPIXELS as f32 / triangle.area();
    let [to_x, to_y] =
        [0, 1].map(|axis| (128 - (triangle.axis(axis)[0] & 0xff)).to_float_s() * (1.0 / SUBPIXELS as f32));
    let through = |at_corner: Float, per_x: Float, per_y: Float| {
        let per_x = per_x * scale;
        let per_y = per_y * scale;
        [per_x.mul_add(to_x, per_y.mul_add(to_y, at_corner)), per_x, per_y]
    };
    let plane = |[v0, v1, v2]: [Float; 3]| {
        through(
            v0,
            (v1 - v0).mul_add(y2, -((v2 - v0) * y1)),
            (v2 - v0).mul_add(x1, -((v1 - v0) * x2)),
        )
    };
    let [_, w1, w2] = triangle.inverse_w;
    let mut depth = plane(triangle.depth);
    depth[0] += bias(draw, depth, triangle.depth);
    [
        depth,
        through(0.0.into(), w1 * y2, -(w1 * x2)),
        through(0.0.into(), -(w2 * y1), w2 * x1),
        plane(triangle.inverse_w),
    ]
}

fn bias(draw: Long, plane: [Float; 3], [z0, z1, z2]: [Float; 3]) -> Float {
    let factor = |offset: usize| field!(constants(draw), Constants, bias).at(offset).load::<Float>();
    let power = (z0.abs().max(z1.abs()).max(z2.abs()).to_bits() & 0x7f80_0000).as_float();
    let constant = power.mul_add(factor(offset_of!(Bias, relative)), factor(offset_of!(Bias, absolute)));
    let bias = plane[1]
        .abs()
        .max(plane[2].abs())
        .mul_add(factor(offset_of!(Bias, slope)), constant);
    bias.clamp(factor(offset_of!(Bias, range)), factor(offset_of!(Bias, range) + 4))
}
