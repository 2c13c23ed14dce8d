//! The step at a node, and the step that takes the next child from the stack. Neither has a branch.

use std::mem::offset_of;

use reactor::{Address, Float, Int, Long};

use super::Walker;
use super::boxes::{Order, Slabs, address_of, is_reached};
use super::waiting::{Waiting, WalkSet, for_each_walk};
use crate::ray::structure::{Kind, WIDTH};
use crate::ray::walk::{Level, Space, Walk, walk_field};

const LEVEL_BYTES: u32 = size_of::<Level>() as u32;

/// The bit of a tag that triangles and boxes have, and the one that instances have. A node has neither.
const LEAF: u32 = Kind::Triangles as u32;
const INSTANCE: u32 = Kind::Instance as u32;

/// Lets each walk that waits for its next child take one, and puts it in the set for that kind of child.
pub(super) fn take_children(walks: Long, waiting: Waiting) {
    let all = waiting.next.take();
    let [leaves, instances] = [(); 2].map(|()| WalkSet::new(0));
    for_each_walk(walks, all, |bit, walk| {
        let tag = Walker { walk, bit, waiting }.take_child();
        leaves.add_if((tag & LEAF).ne(0), bit);
        instances.add_if((tag & INSTANCE).ne(0), bit);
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

    /// Leaves nothing on the stack but a level whose only child ends the walk.
    pub(super) fn clear_stack(self, root: Long) {
        let bottom = self.level(0.into());
        bottom
            .at(offset_of!(Level, entries))
            .store(Float::from(f32::NEG_INFINITY));
        bottom.at(offset_of!(Level, remaining)).store(Int::from(1));
        // The child is looked up like any other, so there has to be a node.
        bottom.at(offset_of!(Level, node)).store(root);
        bottom.at(offset_of!(Level, marks)).store(Int::from(LEAF | INSTANCE));
        walk_field!(self.walk, top).store(Int::from(0));
    }

    /// Pushes the children whose boxes the ray meets.
    pub(super) fn visit_node(self) {
        let walk = self.walk;
        let space = self.space(walk_field!(walk, tag).load());
        let of_axes = |field: usize| [0, 4, 8].map(|offset| space.at(field + offset));
        let slabs = Slabs {
            origin: of_axes(offset_of!(Space, origin)).map(Address::load),
            reciprocal: of_axes(offset_of!(Space, reciprocal)).map(Address::load),
            near_sides: of_axes(offset_of!(Space, near_sides)).map(Address::load),
            near: space.at(offset_of!(Space, near)).load(),
        };
        let order = Order {
            shift: space.at(offset_of!(Space, order)).load(),
        };
        let node = self.child();
        let (entries, is_met) = slabs.meet(|side| node.at(side).consecutive().load(), self.reach());
        let entries = order.sort(node, is_met.select(entries, f32::NAN));

        let top: Int = walk_field!(walk, top).load();
        let above = self.level(top).at(LEVEL_BYTES);
        let structure: Long = space.at(offset_of!(Space, structure)).load();
        above.at(offset_of!(Level, entries)).consecutive().store(entries);
        above.at(offset_of!(Level, node)).store(node);
        above.at(offset_of!(Level, structure)).store(structure);
        above.at(offset_of!(Level, order)).store(order.shift);
        above
            .at(offset_of!(Level, remaining))
            .store(Int::from((1 << WIDTH) - 1));
        above.at(offset_of!(Level, marks)).store(Int::from(0));
        walk_field!(walk, top).store(is_met.any().select(top + LEVEL_BYTES, top));
    }

    /// Takes the next child of the top level, and drops that level unless the ray reaches another. Gives its tag.
    ///
    /// If the ray no longer reaches any child there, the walk goes on waiting for its next.
    fn take_child(self) -> Int {
        let walk = self.walk;
        let top: Int = walk_field!(walk, top).load();
        let level = self.level(top);
        let entries = level.at(offset_of!(Level, entries)).consecutive().load();
        let remaining = level.at(offset_of!(Level, remaining));
        let reached = is_reached(entries, self.reach()).to_mask().low() & remaining.load::<Int>();
        let later = reached & (reached - 1);
        remaining.store(later);
        walk_field!(walk, top).store(later.ne(0).select(top, top - LEVEL_BYTES));
        self.waiting.next.add_if(reached.eq(0), self.bit);

        let order = Order {
            shift: level.at(offset_of!(Level, order)).load(),
        };
        let child = order.first(level.at(offset_of!(Level, node)).load(), reached);
        let structure = level.at(offset_of!(Level, structure)).load();
        walk_field!(walk, tag).store(child.tag);
        walk_field!(walk, child).store(address_of(structure, child.place));
        child.tag | level.at(offset_of!(Level, marks)).load::<Int>()
    }
}
