//! The steps at a leaf of triangles, which has one in each lane.
//!
//! The corners are sheared so that the ray runs along the third axis, through zero. It hits a triangle if it is on the
//! same side of all three edges. Triangles that share an edge compute the same two products for it, so no ray slips
//! between them (after Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection").

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, if_else, if_else_cold, lane_index};

use super::{Walker, is_opaque, least, opacity_cull};
use crate::ray::structure::{WIDTH, row, tag};
use crate::ray::walk::{Space, walk_field};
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

/// The triangles of a leaf as the ray sees them.
struct View {
    leaf: Leaf,
    /// The sheared corners.
    corners: [[Float; 3]; 3],
    /// For each corner, twice the signed area between the ray and the opposite edge.
    areas: [Float; 3],
}

impl View {
    /// Whether the ray's line goes through each triangle. An edge counts for both of its triangles.
    fn is_crossed(&self) -> Bool {
        let [u, v, w] = self.areas;
        (u.min(v).min(w).ge(0.0) | u.max(v).max(w).le(0.0)) & lane_index().lt_s(self.leaf.count)
    }

    /// The same, when every point of a shared edge or corner belongs to only one triangle.
    fn is_strictly_crossed(&self) -> Bool {
        let [u, v, w] = edges(self.corners).map(|(from, to)| exact_side(from, to));
        u.min(v).min(w).gt(0.0) | u.max(v).max(w).lt(0.0)
    }

    /// Twice the signed area of each triangle.
    fn area(&self) -> Float {
        let [u, v, w] = self.areas;
        u + v + w
    }

    /// The weights of the second and the third corner. They are NaN without an area, and for an inactive triangle.
    fn barycentrics(&self) -> [Float; 2] {
        [1, 2].map(|corner| self.areas[corner] / self.area())
    }

    /// How far along the third axis the ray meets each triangle's plane.
    fn depth(&self) -> Float {
        let [a, b, c] = self.corners.map(|corner| corner[2]);
        let [second, third] = self.barycentrics();
        third.mul_add(c - a, second.mul_add(b - a, a))
    }
}

impl Walker {
    /// Leaves a leaf whose triangles all lie beside the ray. Any other goes on to [`Walker::find_hit`].
    pub(super) fn visit_triangles(self) {
        let is_crossed = self.view().is_crossed().any();
        walk_field!(self.walk, remaining).store(Int::from((1 << WIDTH) - 1));
        self.waiting.crossed.add_if(is_crossed, self.bit);
        self.waiting.next.add_if(!is_crossed, self.bit);
    }

    /// Takes the nearest hit among the remaining triangles, of equal ones the first. It is committed if it is opaque,
    /// and otherwise the next candidate.
    pub(super) fn find_hit(self) {
        let walk = self.walk;
        let view = self.view();
        let geometries = self.with_opacity(view.leaf.row(row::GEOMETRY).consecutive().load());
        let t = view.depth() / walk_field!(walk, object.shear).at(8).load::<Float>();
        let near: Float = self.space(tag::BOTTOM.into()).at(offset_of!(Space, near)).load();
        let is_in_reach = t.gt(near) & t.lt(self.reach());
        let is_hit = self.cull(&view, geometries, view.is_crossed()) & is_in_reach;
        let is_hit = is_hit & Bool::from_mask(walk_field!(walk, remaining).load::<Int>().extend_u());
        // A shader would see both hits on a shared edge. Of two opaque ones it sees only the first.
        let is_hit = if_else_cold(
            (is_hit & !is_opaque(geometries)).any(),
            || is_hit & (is_opaque(geometries) | view.is_strictly_crossed()),
            || is_hit,
        );
        let take_nearest = || {
            let distances = is_hit.select(t, f32::INFINITY);
            let nearest = least(distances, Float::min);
            let lane = distances.eq(nearest).to_mask().trailing_zeros().low();
            let geometry = geometries.extract(lane);
            let record = |hit: Address| self.record(hit, &view, lane, nearest.extract(0), geometry);
            let commit = || {
                record(walk_field!(walk, committed));
                let goes_on = (self.flags() & ray_flags::TERMINATE_ON_FIRST_HIT).eq(0);
                self.waiting.next.add_if(goes_on, self.bit);
            };
            if_else(is_opaque(geometry), commit, || {
                record(walk_field!(walk, candidate));
                self.pause(is_hit.to_mask().low() & !(Int::from(1) << lane));
            });
        };
        if_else(is_hit.any(), take_nearest, || self.advance());
    }

    fn view(self) -> View {
        let walk = self.walk;
        let address = self.child();
        let count = address.at(4 * row::COUNT).load();
        let leaf = Leaf { address, count };
        let shear = [0, 4].map(|offset| walk_field!(walk, object.shear).at(offset).load::<Float>());
        let axes = [0, 4, 8].map(|offset| {
            let axis: Int = walk_field!(walk, object.axes).at(offset).load();
            let origin: Float = walk_field!(walk, object.origin).at(offset).load();
            (address + (axis * leaf.stride()).extend_u(), origin)
        });
        let corners = std::array::from_fn(|corner| {
            let offset = leaf.stride() * (row::CORNERS + 3 * corner) as u32;
            let [x, y, z] = axes.map(|(rows, origin)| rows.at(offset).consecutive().load::<Float>() - origin);
            [(-z).mul_add(shear[0], x), (-z).mul_add(shear[1], y), z]
        });
        let areas = edges(corners).map(|(from, to)| from[0] * to[1] - from[1] * to[0]);
        View { leaf, corners, areas }
    }

    /// Removes the triangles that the ray's flags cull from those of `is_hit`.
    fn cull(self, view: &View, geometries: Int, is_hit: Bool) -> Bool {
        let flags = self.flags();
        let after_culling = || {
            let is_front = self.is_front(view.area());
            let face_cull = is_front.select(Int::from(ray_flags::CULL_FRONT), ray_flags::CULL_BACK);
            is_hit & (flags & (face_cull | opacity_cull(geometries) | ray_flags::SKIP_TRIANGLES)).eq(0)
        };
        if_else((flags & CULLS).ne(0), after_culling, || is_hit)
    }

    fn is_front(self, area: Float) -> Bool {
        (area.to_bits() ^ walk_field!(self.walk, object.facing).load::<Int>()).lt_s(0)
    }

    /// Fills in a [`Hit`].
    fn record(self, hit: Address, view: &View, lane: Int, t: Float, geometry: Int) {
        let leaf = view.leaf;
        let own = |row: usize| leaf.row(row).at(lane * 4);
        hit.at(offset_of!(Hit, kind)).store(Int::from(Hit::TRIANGLE));
        hit.at(offset_of!(Hit, t)).store(t);
        for (index, weights) in view.barycentrics().into_iter().enumerate() {
            // A weight of zero may have either sign.
            let weight = weights.abs().extract(lane);
            hit.at(offset_of!(Hit, barycentrics) + 4 * index).store(weight);
        }
        hit.at(offset_of!(Hit, primitive))
            .store(own(row::PRIMITIVE).load::<Int>());
        hit.at(offset_of!(Hit, geometry)).store(geometry);
        let is_front = self.is_front(view.area().extract(lane));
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
