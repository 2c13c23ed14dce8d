//! The step at a node, and the step that takes the next child from the stack. Neither has a branch.
//!
//! A child's *key* is its distance along the ray with its tag in the low bits. Distances are not negative, so keys
//! compare as integers. A level of the stack holds the keys of one node, and the least of the top level is next.

use std::mem::offset_of;

use reactor::{Address, Float, Int, Long, lane_index};

use super::waiting::{Waiting, WalkSet, for_each_walk};
use super::{Walker, least};
use crate::ray::structure::{Kind, Node, UNIT, WIDTH, tag};
use crate::ray::walk::{Level, Space, Walk, walk_field};

/// Boxes end this much further along the ray, which covers the rounding of their distances and of the triangles in
/// them (after Ize, "Robust BVH Ray Traversal").
const SLACK: f32 = 1.0 + 8.0 * f32::EPSILON;
/// The same for a key, whose tag may have made it greater.
const KEY_SLACK: f32 = SLACK + (tag::ALL + 1) as f32 * f32::EPSILON;
/// The bytes from the low sides of a node's boxes to the high ones.
pub(super) const SIDE_BYTES: u32 = 4 * WIDTH as u32;
const LEVEL_BYTES: u32 = size_of::<Level>() as u32;

/// The bit of a tag that triangles and boxes have, and the one that instances have. A node has neither.
const LEAF: u32 = (Kind::Triangles as u32) << tag::KIND_SHIFT;
const INSTANCE: u32 = (Kind::Instance as u32) << tag::KIND_SHIFT;
/// The key at the bottom of the stack, which ends the walk.
const END: u32 = LEAF | INSTANCE;

/// Lets each walk that waits for its next child take one, and puts it in the set for that kind of child.
pub(super) fn take_children(walks: Long, waiting: Waiting) {
    let all = waiting.next.take();
    let [leaves, instances] = [(); 2].map(|()| WalkSet::new(0));
    for_each_walk(walks, all, |bit, walk| {
        let key = Walker { walk, bit, waiting }.take_child();
        leaves.add_if((key & LEAF).ne(0), bit);
        instances.add_if((key & INSTANCE).ne(0), bit);
    });
    let taken = all & !waiting.next.bits();
    waiting.nodes.add(taken & !leaves.bits() & !instances.bits());
    waiting.leaves.add(taken & leaves.bits() & !instances.bits());
    waiting.instances.add(taken & instances.bits() & !leaves.bits());
}

impl Walker {
    fn level(self, offset: Int) -> Address {
        (self.walk + offset.extend_u()).at(offset_of!(Walk, stack))
    }

    /// Leaves nothing on the stack but the end of the walk.
    pub(super) fn clear_stack(self) {
        let keys = lane_index().eq(0).select(Int::from(END), tag::EMPTY);
        let bottom = self.level(0.into());
        bottom.at(offset_of!(Level, keys)).consecutive().store(keys);
        walk_field!(self.walk, top).store(Int::from(0));
    }

    /// Pushes the children whose boxes the ray meets.
    pub(super) fn visit_node(self) {
        let walk = self.walk;
        let space = self.space(walk_field!(walk, key).load());
        let node = self.child();
        let mut entry: Float = space.at(offset_of!(Space, near)).load();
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
        walk_field!(walk, top).store(is_met.any().select(top + LEVEL_BYTES, top));
    }

    /// Takes the nearest child of the top level, and drops that level unless the ray reaches another. Gives its key.
    ///
    /// If the ray no longer reaches even that child, the walk goes on waiting for its next.
    fn take_child(self) -> Int {
        let walk = self.walk;
        let top: Int = walk_field!(walk, top).load();
        let level = self.level(top);
        let row = level.at(offset_of!(Level, keys)).consecutive();
        let keys: Int = row.load();
        let nearest = least(keys, Int::min_s);
        row.store(keys.eq(nearest).select(Int::from(tag::EMPTY), keys));

        // The key of an empty slot is a NaN, and those at no distance are denormal.
        let limit = self.reach().mul_add(KEY_SLACK, f32::MIN_POSITIVE);
        let reached = keys.as_float().le(limit).to_mask().low();
        let has_more = (reached & (reached - 1)).ne(0);
        walk_field!(walk, top).store(has_more.select(top, top - LEVEL_BYTES));
        self.waiting.next.add_if(reached.eq(0), self.bit);

        let key = nearest.extract(0);
        let place: Int = level.at(offset_of!(Level, places)).at((key & tag::SLOT) * 4).load();
        let structure: Long = self.space(key).at(offset_of!(Space, structure)).load();
        let child = structure + (place.extend_u() << UNIT.ilog2());
        walk_field!(walk, key).store(key);
        walk_field!(walk, child).store(child);
        key
    }
}
