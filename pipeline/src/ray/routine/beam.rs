//! Takes the rays of a packet through one structure together.
//!
//! A *beam* contains rays of one octant. It is tested against the children of a node in their stead, and meets every
//! box that one of them meets. Only at a leaf is each ray tested by itself.

use std::array::from_fn;

use reactor::{Bool, Float, Int, Label, Long, Var, if_then, jump, jump_if, stack_slot};

use super::boxes::{Child, Order, SIDE_BYTES, Slabs, address_of, is_reached, near_side};
use super::instances::root_of;
use super::over_lanes;
use crate::ray::structure::{Kind, MAX_DEPTH, tag};

/// A node's address, and the turns of the children that are still to be visited.
const LEVEL_BYTES: usize = 16;

/// The least and the greatest of a value among some lanes, each in all lanes.
fn range(value: Float, lanes: Bool) -> [Float; 2] {
    let least = over_lanes(lanes.select(value, f32::INFINITY), Float::min);
    [least, greatest(value, lanes)]
}

fn greatest(value: Float, lanes: Bool) -> Float {
    over_lanes(lanes.select(value, f32::NEG_INFINITY), Float::max)
}

/// The rays of one octant, with a bound on them all.
pub(super) struct Beam {
    rays: Slabs,
    order: Order,
    /// For each axis, the origin that is furthest ahead and the one that is furthest behind.
    origins: [[Float; 2]; 3],
    /// For each axis, the reciprocal that is nearest to zero and the one that is furthest from it.
    reciprocals: [[Float; 2]; 3],
    near: Float,
}

/// What the way of a beam depends on, while it changes.
pub(super) trait Traveller {
    /// How far each ray still reaches.
    fn reach(&self) -> Float;
    /// The rays that have not ended.
    fn live(&self) -> Bool;
    /// Is told of each child that the beam visits. Says whether the packet is to be given up.
    fn pay_for_step(&self) -> Bool;
}

impl Beam {
    /// The beam of the rays in `lanes`, whose directions are negative along the axes that `octant` has bits for.
    pub fn new(origin: [Float; 3], direction: [Float; 3], near: Float, octant: Int, lanes: Bool) -> Beam {
        let reciprocal = direction.map(|component| 1.0 / component);
        let is_backward = |axis: usize| octant >> axis as u32 & 1;
        let rising = |[least, greatest]: [Float; 2], axis: usize| {
            let is_backward = is_backward(axis).ne(0);
            [is_backward.select(greatest, least), is_backward.select(least, greatest)]
        };
        Beam {
            rays: Slabs {
                origin,
                reciprocal,
                near_sides: from_fn(|axis| near_side((axis as u32).into(), is_backward(axis))),
                near,
            },
            order: Order::new(octant),
            origins: from_fn(|axis| {
                let [behind, ahead] = rising(range(origin[axis], lanes), axis);
                [ahead, behind]
            }),
            reciprocals: from_fn(|axis| rising(range(reciprocal[axis], lanes), axis)),
            near: range(near, lanes)[0],
        }
    }

    /// A bit for the turn of each child of a node that the beam meets.
    fn meet(&self, node: Long, reach: Float) -> Int {
        let mut entry = self.near;
        let mut exit = reach;
        for axis in 0..3 {
            let distances = |side: Int, origin: Float| {
                let offsets = node.at(side).consecutive().load::<Float>() - origin;
                self.reciprocals[axis].map(|reciprocal| offsets * reciprocal)
            };
            let near_side = self.rays.near_sides[axis];
            let [ahead, behind] = self.origins[axis];
            // If the second is a NaN, some ray runs within that side, and the axis must then bound nothing.
            let [first, second] = distances(near_side, ahead);
            entry = first.min(second).max(entry);
            let [first, second] = distances(near_side ^ SIDE_BYTES, behind);
            exit = first.max(second).min(exit);
        }
        let is_met = is_reached(entry, exit).select(Int::from(-1), 0).as_float();
        self.order.sort(node, is_met).to_bits().lt_s(0).to_mask().low()
    }

    /// Goes through a structure with the rays in `lanes`. Calls `visit` for each leaf, with those that meet its box.
    ///
    /// A ray visits the same leaves in the same order as it would alone. It goes to `given_up` if the traveller says so.
    pub fn travel(
        &self,
        structure: Long,
        lanes: Bool,
        traveller: &impl Traveller,
        given_up: Label,
        visit: impl FnOnce(Child, Bool),
    ) {
        let stack = stack_slot((MAX_DEPTH + 1) * LEVEL_BYTES);
        let [at_node, at_child, done] = [(); 3].map(|()| Label::new());
        let top = Var::uniform(stack);
        let node = Var::uniform(root_of(structure));
        let reach = Var::varying(greatest(traveller.reach(), lanes));

        at_node.bind();
        let turns = Var::uniform(self.meet(node.get(), reach.get()));

        at_child.bind();
        if_then(turns.get().eq(0), || {
            jump_if(top.get().eq(stack), done);
            top.update(|top| top - LEVEL_BYTES);
            node.set(top.get().at(0).load::<Long>());
            turns.set(top.get().at(8).load::<Int>());
        });
        jump_if(traveller.pay_for_step(), given_up);
        let child = self.order.first(node.get(), turns.get());
        turns.update(|turns| turns & (turns - 1));
        if_then((child.tag & tag::KIND).eq(Kind::Node as u32), || {
            top.get().at(0).store(node.get());
            top.get().at(8).store(turns.get());
            top.update(|top| turns.get().ne(0).select(top + LEVEL_BYTES, top));
            node.set(address_of(structure, child.place));
            jump(at_node);
        });
        let sides = node.get() + child.offset.extend_u();
        let (_, is_met) = self.rays.meet(|side| sides.at(side).load(), traveller.reach());
        let visitors = is_met & lanes & traveller.live();
        jump_if(visitors.none(), at_child);
        visit(child, visitors);
        let live = lanes & traveller.live();
        reach.set(greatest(traveller.reach(), live));
        jump_if(live.any(), at_child);
        done.bind();
    }
}
