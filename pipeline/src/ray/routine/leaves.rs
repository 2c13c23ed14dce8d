//! The steps at a leaf of a bottom-level structure. A leaf of triangles has one in each lane.

use std::mem::offset_of;

use reactor::{Address, Bool, Float, Int, Long, if_else, if_else_cold, lane_index};

use super::triangles::{Leaf, Shear, TriangleHit, View, is_opaque, opacity_cull, with_opacity};
use super::{Walker, over_lanes};
use crate::ray::structure::{Kind, row, tag};
use crate::ray::walk::{Space, walk_field};
use crate::ray::{Hit, ray_flags};

impl Walker {
    pub(super) fn visit_leaf(self) {
        let kind = walk_field!(self.walk, tag).load::<Int>() & tag::KIND;
        if_else_cold(
            kind.eq(Kind::Box as u32),
            || self.visit_box(),
            || self.visit_triangles(),
        );
    }

    /// The ray's flags within the current instance.
    fn flags(self) -> Int {
        walk_field!(self.walk, object.flags).load()
    }

    /// Makes a box the candidate. The walk has come here because the ray meets its bounds.
    fn visit_box(self) {
        let walk = self.walk;
        let leaf = self.child();
        let geometry = with_opacity(leaf.at(4 * row::GEOMETRY).load(), self.flags());
        let is_culled = (self.flags() & (opacity_cull(geometry) | ray_flags::SKIP_BOXES)).ne(0);
        let offer = || {
            walk_field!(walk, candidate.kind).store(Int::from(Hit::BOX));
            walk_field!(walk, candidate.t).store(self.reach());
            walk_field!(walk, candidate.barycentrics).store(Long::from(0));
            walk_field!(walk, candidate.primitive).store(leaf.at(4 * row::PRIMITIVE).load::<Int>());
            walk_field!(walk, candidate.geometry).store(geometry);
            walk_field!(walk, candidate.is_front).store(Int::from(0));
            walk_field!(walk, candidate.instance).store(walk_field!(walk, object.instance).load::<Long>());
            self.pause(0.into());
        };
        if_else(is_culled, || self.advance(), offer);
    }

    /// Looks at the triangles of the current leaf. Lanes beyond them read what follows each row.
    fn view(self) -> (Leaf, View) {
        let walk = self.walk;
        let of_axes = |field: Address| [0, 4, 8].map(|offset| field.at(offset));
        let [first, second, forward] = of_axes(walk_field!(walk, object.shear)).map(Address::load);
        let shear = Shear {
            axes: of_axes(walk_field!(walk, object.axes)).map(Address::load),
            origin: of_axes(walk_field!(walk, object.origin)).map(Address::load),
            slopes: [first, second],
            forward,
            facing: walk_field!(walk, object.facing).load(),
            flags: self.flags(),
        };
        let leaf = Leaf::at(self.child());
        (leaf, shear.view(leaf, |row| row.consecutive().load()))
    }

    /// Leaves a leaf whose triangles all lie beside the ray. Any other goes on to [`Walker::find_hit`].
    fn visit_triangles(self) {
        let (leaf, view) = self.view();
        let crossed = (view.is_crossed() & lane_index().lt_s(leaf.count)).to_mask().low();
        walk_field!(self.walk, remaining).store(crossed);
        self.waiting.crossed.add_if(crossed.ne(0), self.bit);
        self.waiting.next.add_if(crossed.eq(0), self.bit);
    }

    /// Takes the nearest hit among the remaining triangles, of equal ones the first. It is committed if it is opaque,
    /// and otherwise the next candidate.
    pub(super) fn find_hit(self) {
        let walk = self.walk;
        let (leaf, view) = self.view();
        let geometries = with_opacity(leaf.row(row::GEOMETRY).consecutive().load(), self.flags());
        let near = self.space(tag::BOTTOM.into()).at(offset_of!(Space, near)).load();
        let remaining = Bool::from_mask(walk_field!(walk, remaining).load::<Int>().extend_u());
        let is_hit = view.is_hit(geometries, near, self.reach()) & remaining;
        // A shader would see both hits on a shared edge. Of two opaque ones it sees only the first.
        let is_hit = if_else_cold(
            (is_hit & !is_opaque(geometries)).any(),
            || is_hit & (is_opaque(geometries) | view.is_strictly_crossed()),
            || is_hit,
        );
        let take_nearest = || {
            let distances = is_hit.select(view.t(), f32::INFINITY);
            let nearest = over_lanes(distances, Float::min);
            let index = distances.eq(nearest).to_mask().trailing_zeros().low();
            let hit = TriangleHit {
                instance: walk_field!(walk, object.instance).load(),
                leaf,
                index,
                geometry: geometries.extract(index),
                t: nearest.extract(0),
                barycentrics: view.barycentrics().map(|weights| weights.extract(index)),
                side: view.side().extract(index),
            };
            if_else(
                is_opaque(hit.geometry),
                || self.commit(&hit),
                || {
                    hit.store(walk_field!(walk, candidate));
                    self.pause(is_hit.to_mask().low() & !(Int::from(1) << index));
                },
            );
        };
        if_else(is_hit.any(), take_nearest, || self.advance());
    }

    fn commit(self, hit: &TriangleHit) {
        hit.store(walk_field!(self.walk, committed));
        let goes_on = (self.flags() & ray_flags::TERMINATE_ON_FIRST_HIT).eq(0);
        self.waiting.next.add_if(goes_on, self.bit);
    }
}
