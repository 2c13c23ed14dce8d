//! The steps at a leaf of triangles, which has one in each lane.
//!
//! The corners are sheared so that the ray runs along the third axis, through zero. It hits a triangle if it is on the
//! same side of all three edges. Triangles that share an edge compute the same two products for it, so no ray slips
//! between them (after Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection").

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Label, Long, if_else, if_then, jump, jump_if, lane_index};

use super::queues::Step;
use super::{Walker, is_opaque, least, opacity_cull};
use crate::ray::structure::{WIDTH, row};
use crate::ray::walk::walk_field;
use crate::ray::{Hit, ray_flags};

const CULLS: u32 = ray_flags::CULL_BACK
    | ray_flags::CULL_FRONT
    | ray_flags::CULL_OPAQUE
    | ray_flags::CULL_NO_OPAQUE
    | ray_flags::SKIP_TRIANGLES;

/// The rows of a leaf. Lanes beyond its triangles read what follows each row.
#[derive(Clone, Copy)]
struct Leaf {
    address: Long,
    count: Int,
}

impl Leaf {
    fn stride(self) -> Int {
        self.count * 4
    }

    fn row(self, row: usize) -> Address {
        self.address.at(self.stride() * row as u32)
    }
}

/// Where the ray meets the triangles of a leaf.
struct Crossings {
    leaf: Leaf,
    /// The sheared corners.
    corners: [[Float; 3]; 3],
    is_hit: Bool,
    t: Float,
    barycentrics: [Float; 2],
    /// Twice the signed area.
    area: Float,
}

impl Crossings {
    /// The lane of the nearest hit. Of equal ones it is the first.
    fn nearest(&self) -> Int {
        let t = self.is_hit.select(self.t, f32::INFINITY);
        t.eq(least(t, Float::min)).to_mask().trailing_zeros().low()
    }

    /// Whether the ray is within each triangle when every point of a shared edge or corner belongs to only one.
    fn is_strictly_inside(&self) -> Bool {
        let [u, v, w] = edges(self.corners).map(|(from, to)| exact_side(from, to));
        u.min(v).min(w).gt(0.0) | u.max(v).max(w).lt(0.0)
    }
}

impl Walker {
    /// Commits the nearest hit if it is opaque, and otherwise leaves the leaf to [`Walker::find_candidate`].
    pub(super) fn visit_triangles(self) {
        let crossings = self.cross();
        self.take_nearest(&crossings, |_, _| {
            walk_field!(self.walk, remaining).store(Int::from((1 << WIDTH) - 1));
            self.queues.push(Step::Candidates, self.walk);
        });
    }

    /// Takes the nearest hit among the remaining triangles. Unless it is opaque, it is the next candidate.
    pub(super) fn find_candidate(self) {
        let mut crossings = self.cross();
        let remaining = Bool::from_mask(walk_field!(self.walk, remaining).load::<Int>().extend_u());
        // A shader would see both hits on a shared edge. Of two opaque ones it sees only the first.
        let geometries = self.with_opacity(crossings.leaf.row(row::GEOMETRY).consecutive().load());
        crossings.is_hit &= remaining & (is_opaque(geometries) | crossings.is_strictly_inside());
        self.take_nearest(&crossings, |lane, geometry| {
            self.record(walk_field!(self.walk, candidate), &crossings, lane, geometry);
            self.pause(crossings.is_hit.to_mask().low() & !(Int::from(1) << lane));
        });
    }

    /// Goes on after committing any nearest hit. One that is not opaque goes to `transparent` instead, with its lane and
    /// its geometry.
    fn take_nearest(self, crossings: &Crossings, transparent: impl FnOnce(Int, Int)) {
        let done = Label::new();
        if_then(crossings.is_hit.any(), || {
            let lane = crossings.nearest();
            let geometry = self.with_opacity(crossings.leaf.row(row::GEOMETRY).at(lane * 4).load());
            if_then(!is_opaque(geometry), || {
                transparent(lane, geometry);
                jump(done);
            });
            self.record(walk_field!(self.walk, committed), crossings, lane, geometry);
            jump_if((self.flags() & ray_flags::TERMINATE_ON_FIRST_HIT).ne(0), done);
        });
        self.advance();
        done.bind();
    }

    /// Tests the triangles of the current leaf. A hit on an edge counts for both of its triangles.
    fn cross(self) -> Crossings {
        let walk = self.walk;
        let address = self.leaf();
        let count = address.at(4 * row::COUNT).load();
        let leaf = Leaf { address, count };
        let shear = [0, 4, 8].map(|offset| walk_field!(walk, object.shear).at(offset).load::<Float>());
        let corners = self.sheared_corners(leaf, shear);
        let [u, v, w] = edges(corners).map(|(from, to)| from[0] * to[1] - from[1] * to[0]);
        let is_inside = u.min(v).min(w).ge(0.0) | u.max(v).max(w).le(0.0);

        // No area gives a NaN from here on, and so does an inactive triangle.
        let area = u + v + w;
        let barycentrics = [v / area, w / area];
        let [a, b, c] = corners.map(|corner| corner[2]);
        let t = barycentrics[1].mul_add(c - a, barycentrics[0].mul_add(b - a, a)) / shear[2];
        let is_in_reach = t.gt(walk_field!(walk, near).load::<Float>()) & t.lt(self.reach());
        let is_hit = is_inside & is_in_reach & lane_index().lt_s(count);

        let flags = self.flags();
        let after_culling = || {
            let geometries = self.with_opacity(leaf.row(row::GEOMETRY).consecutive().load());
            let is_front = self.is_front(area);
            let face_cull = is_front.select(Int::from(ray_flags::CULL_FRONT), ray_flags::CULL_BACK);
            is_hit & (flags & (face_cull | opacity_cull(geometries) | ray_flags::SKIP_TRIANGLES)).eq(0)
        };
        Crossings {
            leaf,
            corners,
            is_hit: if_else((flags & CULLS).ne(0), after_culling, || is_hit),
            t,
            barycentrics,
            area,
        }
    }

    fn sheared_corners(self, leaf: Leaf, shear: [Float; 3]) -> [[Float; 3]; 3] {
        let walk = self.walk;
        let axes = [0, 4, 8].map(|offset| {
            let axis: Int = walk_field!(walk, object.axes).at(offset).load();
            let origin: Float = walk_field!(walk, object.origin).at(offset).load();
            (leaf.address + (axis * leaf.stride()).extend_u(), origin)
        });
        std::array::from_fn(|corner| {
            let offset = leaf.stride() * (row::CORNERS + 3 * corner) as u32;
            let [x, y, z] = axes.map(|(rows, origin)| rows.at(offset).consecutive().load::<Float>() - origin);
            [(-z).mul_add(shear[0], x), (-z).mul_add(shear[1], y), z]
        })
    }

    fn is_front(self, area: Float) -> Bool {
        (area.to_bits() ^ walk_field!(self.walk, object.facing).load::<Int>()).lt_s(0)
    }

    /// Fills in a [`Hit`].
    fn record(self, hit: Address, crossings: &Crossings, lane: Int, geometry: Int) {
        let leaf = crossings.leaf;
        let own = |row: usize| leaf.row(row).at(lane * 4);
        hit.at(offset_of!(Hit, kind)).store(Int::from(Hit::TRIANGLE));
        hit.at(offset_of!(Hit, t)).store(crossings.t.extract(lane));
        for (index, weights) in crossings.barycentrics.into_iter().enumerate() {
            // A weight of zero may have either sign.
            let weight = weights.abs().extract(lane);
            hit.at(offset_of!(Hit, barycentrics) + 4 * index).store(weight);
        }
        hit.at(offset_of!(Hit, primitive))
            .store(own(row::PRIMITIVE).load::<Int>());
        hit.at(offset_of!(Hit, geometry)).store(geometry);
        let is_front = self.is_front(crossings.area.extract(lane));
        hit.at(offset_of!(Hit, is_front)).store(is_front.to_int());
        hit.at(offset_of!(Hit, vertex_stride)).store(leaf.stride());
        hit.at(offset_of!(Hit, vertices)).store(own(row::CORNERS).pointer());
        let instance: Long = walk_field!(self.walk, object.instance).load();
        hit.at(offset_of!(Hit, instance)).store(instance);
    }
}

/// The edge opposite each corner.
fn edges([a, b, c]: [[Float; 3]; 3]) -> [([Float; 3], [Float; 3]); 3] {
    [(b, c), (c, a), (a, b)]
}

/// A number whose sign tells the ray's side of an edge. A ray that is right on it counts as moved a little along the
/// first axis, and far less along the second.
fn exact_side(from: [Float; 3], to: [Float; 3]) -> Float {
    let left = from[0] * to[1];
    let right = from[1] * to[0];
    let rounding = from[0].mul_add(to[1], -left) - from[1].mul_add(to[0], -right);
    let first_that_tells = |earlier: Float, later: Float| earlier.ne(0.0).select(earlier, later);
    [rounding, from[1] - to[1], to[0] - from[0]]
        .into_iter()
        .fold(left - right, first_that_tells)
}
