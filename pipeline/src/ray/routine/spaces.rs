//! The steps that enter a structure: that of the world when a walk starts, and that of an instance.
//!
//! Here the first three lanes of each quad are x, y and z.

use std::mem::offset_of;

use reactor::{Address, Bool, Element, Float, Int, Label, Long, if_then, jump, jump_if, store_some_quads};

use super::Walker;
use super::boxes::{Order, near_side};
use super::instances::{
    aligned, axis_after, facing, fastest_axis, flags_within, has_signature, is_usable, is_visible, root_of,
};
use crate::ray::lanes::transform;
use crate::ray::structure::{Header, Instance, Kind, tag};
use crate::ray::walk::{Space, walk_field};

/// The bits of the lanes for x, y and z.
const AXES: u32 = 0b111;

impl Walker {
    /// Starts at the root of the ray's structure. A ray that can hit nothing is finished at once.
    pub(super) fn enter_world(self) {
        let walk = self.walk;
        let origin = walk_field!(walk, ray.origin).load_quad();
        let direction = walk_field!(walk, ray.direction).load_quad();
        let structure = aligned(walk_field!(walk, ray.structure).load());
        if_then(structure.ne(0) & is_usable_quad(origin, direction), || {
            if_then(has_signature(structure, Header::TOP), || {
                self.clear_stack(root_of(structure));
                self.enter(structure, origin, direction, false);
            });
        });
    }

    /// Moves the ray into the space of an instance, unless it passes that by.
    pub(super) fn enter_instance(self) {
        let walk = self.walk;
        let instance = self.child();
        let passed = Label::new();
        let done = Label::new();
        jump_if(!is_visible(instance, walk_field!(walk, ray.cull_mask).load()), passed);
        let structure: Long = instance.at(offset_of!(Instance, structure)).load();
        jump_if(!has_signature(structure, Header::BOTTOM), passed);

        let matrix = instance.at(offset_of!(Instance, world_to_object));
        let columns = [0, 16, 32, 48].map(|offset| matrix.at(offset).load_quad::<Float>());
        let to_object = |vector: Address, is_point: bool| {
            let component = |axis: u8| vector.at(4 * usize::from(axis)).load();
            transform(|column| columns[usize::from(column)], component, is_point)
        };
        let origin = to_object(walk_field!(walk, ray.origin), true);
        let direction = to_object(walk_field!(walk, ray.direction), false);
        jump_if(!is_usable_quad(origin, direction), passed);
        self.prepare_triangles(instance, origin, direction);
        self.enter(structure, origin, direction, true);
        jump(done);

        passed.bind();
        self.advance();
        done.bind();
    }

    /// Fills in a [`Space`], and makes the root of its structure the next child.
    fn enter(self, structure: Long, origin: Float, direction: Float, is_bottom: bool) {
        let walk = self.walk;
        let tag = Int::from(tag::of(Kind::Node, is_bottom));
        let space = self.space(tag);
        let near_sides = near_side(Int::from_fn(|lane| lane as i32 % 4), direction.to_bits() >> 31);
        let octant = direction.to_bits().lt_s(0).to_mask().low() & AXES;
        let near = walk_field!(walk, ray.t_min).load::<Float>().max(0.0);
        store_quad(space.at(offset_of!(Space, origin)), origin);
        store_quad(space.at(offset_of!(Space, reciprocal)), 1.0 / direction);
        store_quad(space.at(offset_of!(Space, near_sides)), near_sides);
        space.at(offset_of!(Space, structure)).store(structure);
        space.at(offset_of!(Space, near)).store(near);
        space.at(offset_of!(Space, order)).store(Order::new(octant).shift);
        walk_field!(walk, tag).store(tag);
        walk_field!(walk, child).store(root_of(structure));
        self.waiting.nodes.add(self.bit);
    }

    /// Fills in the walk's `object`.
    fn prepare_triangles(self, instance: Long, origin: Float, direction: Float) {
        let walk = self.walk;
        let steps = Int::from_fn(|lane| [1, 2, 0, 0][lane % 4]);
        let axes = axis_after(fastest_axis(components(direction)), steps);
        let direction = direction.permute(axes);
        let forward = direction.shuffle_quads([2; 4]);
        let shear = Bool::from_fn(|lane| lane % 4 < 2).select(direction / forward, forward);
        store_quad(walk_field!(walk, object.axes), axes);
        store_quad(walk_field!(walk, object.origin), origin.permute(axes));
        store_quad(walk_field!(walk, object.shear), shear);
        walk_field!(walk, object.instance).store(instance);
        walk_field!(walk, object.facing).store(facing(instance, forward.extract(0)));
        walk_field!(walk, object.flags).store(flags_within(instance, walk_field!(walk, ray.flags).load()));
    }
}

/// x, y and z, each in all lanes.
fn components(vector: Float) -> [Float; 3] {
    [0, 1, 2].map(|axis| vector.shuffle_quads([axis; 4]))
}

fn is_usable_quad(origin: Float, direction: Float) -> Bool {
    // Each lane looks at its own component of the origin.
    let is_fine = is_usable([origin; 3], components(direction));
    (is_fine.to_mask().low() & AXES).eq(AXES)
}

fn store_quad<T: Element>(address: Address, value: T) {
    store_some_quads(&[address; 2], 0..1, value);
}
