//! The step at a node, and the stack from which every step takes the next child. Neither has a branch.
//!
//! A child's *key* is its distance along the ray with its tag in the low bits. Distances are not negative, so keys
//! compare as integers. A level of the stack holds the keys of one node, and the least of the top level is next.

use std::mem::offset_of;

use reactor::{Address, Float, Int, lane_index};

use super::queues::Step;
use super::{Walker, least};
use crate::ray::structure::{Node, WIDTH, tag};
use crate::ray::walk::{Level, Space, Walk, walk_field};

/// Boxes end this much further along the ray, which covers the rounding of their distances and of the triangles in
/// them (after Ize, "Robust BVH Ray Traversal").
const SLACK: f32 = 1.0 + 8.0 * f32::EPSILON;
/// The bytes from the low sides of a node's boxes to the high ones.
pub(super) const SIDE_BYTES: u32 = 4 * WIDTH as u32;
const LEVEL_BYTES: u32 = size_of::<Level>() as u32;

impl Walker {
    fn level(self, offset: Int) -> Address {
        (self.walk + offset.extend_u()).at(offset_of!(Walk, stack))
    }

    /// Leaves nothing on the stack but the end of the walk.
    pub(super) fn clear_stack(self) {
        let end = Int::from((Step::Nothing as u32) << tag::KIND_SHIFT);
        let keys = lane_index().eq(0).select(end, tag::EMPTY);
        let bottom = self.level(0.into());
        bottom.at(offset_of!(Level, keys)).consecutive().store(keys);
        walk_field!(self.walk, top).store(Int::from(0));
    }

    /// The greatest key of a child that the ray still reaches.
    pub(super) fn greatest_key(self) -> Int {
        (self.reach() * SLACK).to_bits() | tag::ALL
    }

    /// Pushes the children whose boxes the ray meets, and goes on.
    pub(super) fn visit_node(self) {
        let walk = self.walk;
        let space = self.space(walk_field!(walk, key).load());
        let node = self.child(space);
        let mut entry: Float = walk_field!(walk, near).load();
        let mut exit = self.reach();
        for axis in 0..3usize {
            let of_axis = |field: usize| space.at(field + 4 * axis);
            let origin: Float = of_axis(offset_of!(Space, origin)).load();
            let reciprocal: Float = of_axis(offset_of!(Space, reciprocal)).load();
            let near_side: Int = of_axis(offset_of!(Space, near_sides)).load();
            let distance = |side: Int| (node.at(side).consecutive().load::<Float>() - origin) * reciprocal;
            // A ray that runs within a side has a NaN for its distance, which this order of operands ignores.
            entry = distance(near_side).max(entry);
            exit = distance(near_side ^ SIDE_BYTES).min(exit);
        }
        let is_met = entry.le(exit * SLACK);
        let tags: Int = node.at(offset_of!(Node, tags)).consecutive().load();
        let places: Int = node.at(offset_of!(Node, places)).consecutive().load();
        let keys = is_met.select(entry.to_bits() & !tag::ALL | tags, tag::EMPTY);

        let top: Int = walk_field!(walk, top).load();
        let above = self.level(top).at(LEVEL_BYTES);
        above.at(offset_of!(Level, keys)).consecutive().store(keys);
        above.at(offset_of!(Level, places)).consecutive().store(places);
        self.take_from(is_met.any().select(top + LEVEL_BYTES, top));
    }

    /// Goes on to the next child on the stack.
    pub(super) fn advance(self) {
        self.take_from(walk_field!(self.walk, top).load());
    }

    /// Takes the nearest child of the top level, and drops that level unless the ray reaches another.
    fn take_from(self, top: Int) {
        let walk = self.walk;
        let level = self.level(top);
        let row = level.at(offset_of!(Level, keys)).consecutive();
        let keys: Int = row.load();
        let nearest = least(keys, Int::min_s);
        let others = keys.eq(nearest).select(Int::from(tag::EMPTY), keys);
        row.store(others);
        let has_more = others.le_s(self.greatest_key().min_s(tag::EMPTY - 1)).any();
        walk_field!(walk, top).store(has_more.select(top, top - LEVEL_BYTES));

        let key = nearest.extract(0);
        let place: Int = level.at(offset_of!(Level, places)).at((key & tag::SLOT) * 4).load();
        walk_field!(walk, key).store(key);
        walk_field!(walk, place).store(place);
        self.queues.push_for(key, walk);
    }
}
