//! How rays meet the boxes of a node, and in which order they visit them. Single rays and packets share this.

use std::mem::offset_of;

use reactor::{Bool, Float, Int, Long};

use crate::ray::structure::{Node, UNIT, WIDTH, tag};

/// Boxes end this much further along the ray, which covers the rounding of their distances and of the triangles in
/// them (after Ize, "Robust BVH Ray Traversal").
const SLACK: f32 = 1.0 + 8.0 * f32::EPSILON;
/// The bytes from the low sides of a node's boxes to the high ones.
pub(super) const SIDE_BYTES: u32 = 4 * WIDTH as u32;

/// Whether a ray that goes as far as `reach` gets to a box that it enters at `entry`.
pub(super) fn is_reached(entry: Float, reach: Float) -> Bool {
    entry.le(reach * SLACK)
}

/// A ray, or one in each lane, in the form that boxes are tested with.
#[derive(Clone, Copy)]
pub(super) struct Slabs {
    pub origin: [Float; 3],
    /// One over the direction.
    pub reciprocal: [Float; 3],
    /// For each axis, the uniform offset in a node of the sides that the ray meets first.
    pub near_sides: [Int; 3],
    /// The ray's `t_min`, but not below zero.
    pub near: Float,
}

impl Slabs {
    /// Where the ray enters a box, and whether it does. `side` loads the box's side at an offset in its node.
    ///
    /// A ray that meets a box also meets every box around that, whatever the rounding.
    pub fn meet(&self, side: impl Fn(Int) -> Float, reach: Float) -> (Float, Bool) {
        let mut entry = self.near;
        let mut exit = reach;
        for axis in 0..3 {
            let distance = |offset: Int| (side(offset) - self.origin[axis]) * self.reciprocal[axis];
            // A ray that runs within a side has a NaN for its distance, which this order of operands ignores.
            entry = distance(self.near_sides[axis]).max(entry);
            exit = distance(self.near_sides[axis] ^ SIDE_BYTES).min(exit);
        }
        (entry, is_reached(entry, exit))
    }
}

/// The offset in a node of the sides that a ray meets first along an axis. `is_backward` is 0 or 1.
pub(super) fn near_side(axis: Int, is_backward: Int) -> Int {
    (axis * 2 + is_backward) * SIDE_BYTES
}

/// The order in which the rays of one octant visit the children of any node.
#[derive(Clone, Copy)]
pub(super) struct Order {
    /// The lowest bit of that order in a node's tags.
    pub shift: Int,
}

/// One child of a node.
#[derive(Clone, Copy)]
pub(super) struct Child {
    /// The offset of its word in each row of the node.
    pub offset: Int,
    pub tag: Int,
    pub place: Int,
}

impl Order {
    /// The order for a direction that is negative along the axes whose bits `octant` has.
    pub fn new(octant: Int) -> Order {
        Order {
            shift: octant * tag::SLOT_BITS + tag::FIRST_ORDER,
        }
    }

    /// Puts a lane for each child of a node into this order.
    pub fn sort(self, node: Long, children: Float) -> Float {
        let tags: Int = node.at(offset_of!(Node, tags)).consecutive().load();
        children.permute(tags >> self.shift)
    }

    /// The first of those children of a node that have a bit in `turns`, which is in this order.
    pub fn first(self, node: Long, turns: Int) -> Child {
        const SLOT: u32 = WIDTH as u32 - 1;
        let word = |row: usize, offset: Int| node.at(row).at(offset).load::<Int>();
        let turn = turns.trailing_zeros() & SLOT;
        let offset = (word(offset_of!(Node, tags), turn * 4) >> self.shift & SLOT) * 4;
        Child {
            offset,
            tag: word(offset_of!(Node, tags), offset),
            place: word(offset_of!(Node, places), offset),
        }
    }
}

/// The address of a place in a structure.
pub(super) fn address_of(structure: Long, place: Int) -> Long {
    structure + (place.extend_u() << UNIT.ilog2())
}
