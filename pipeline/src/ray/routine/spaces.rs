//! The steps that enter a structure: that of the world when a walk starts, and that of an instance.
//!
//! Here the first three lanes of each quad are x, y and z.

use std::mem::offset_of;

use ash::vk::GeometryInstanceFlagsKHR as InstanceFlags;
use reactor::{Address, Bool, Element, Float, Int, Label, Long, if_then, jump, jump_if, store_some_quads};

use super::Walker;
use super::nodes::SIDE_BYTES;
use crate::ray::lanes::transform;
use crate::ray::ray_flags;
use crate::ray::structure::{ALIGNMENT, Header, Instance, Kind, UNIT, tag};
use crate::ray::walk::{Space, walk_field};

/// The bits of the lanes for x, y and z.
const AXES: u32 = 0b111;

impl Walker {
    /// Starts at the root of the ray's structure. A ray that can hit nothing is finished at once.
    pub(super) fn enter_world(self) {
        let walk = self.walk;
        let origin = walk_field!(walk, ray.origin).load_quad();
        let direction = walk_field!(walk, ray.direction).load_quad();
        let structure = (walk_field!(walk, ray.structure).load::<Long>() + (ALIGNMENT - 1)) & !(ALIGNMENT - 1);
        if_then(structure.ne(0) & is_usable(origin, direction), || {
            if_then(has_signature(structure, Header::TOP), || {
                self.clear_stack();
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
        let mask = instance.at(offset_of!(Instance, mask)).load::<Int>();
        jump_if((mask & walk_field!(walk, ray.cull_mask).load::<Int>()).eq(0), passed);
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
        jump_if(!is_usable(origin, direction), passed);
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
        let key = Int::from(tag::of(0, Kind::Node, is_bottom));
        let space = self.space(key);
        let low_sides = Int::from_fn(|lane| (lane % 4) as i32 * 2 * SIDE_BYTES as i32);
        let near_sides = low_sides | (direction.to_bits().shr_s(31) & SIDE_BYTES);
        store_quad(space.at(offset_of!(Space, origin)), origin);
        store_quad(space.at(offset_of!(Space, reciprocal)), 1.0 / direction);
        store_quad(space.at(offset_of!(Space, near_sides)), near_sides);
        space.at(offset_of!(Space, structure)).store(structure);
        let near = walk_field!(walk, ray.t_min).load::<Float>().max(0.0);
        space.at(offset_of!(Space, near)).store(near);
        let root: Int = structure.at(offset_of!(Header, root)).load();
        walk_field!(walk, key).store(key);
        walk_field!(walk, child).store(structure + (root.extend_u() << UNIT.ilog2()));
        self.waiting.nodes.add(self.bit);
    }

    /// Fills in the walk's `object`.
    fn prepare_triangles(self, instance: Long, origin: Float, direction: Float) {
        let walk = self.walk;
        let speeds = direction.abs();
        let fastest = speeds.eq(greatest_of_axes(speeds)).to_mask().trailing_zeros().low();
        let turned = fastest + Int::from_fn(|lane| [1, 2, 0, 0][lane % 4]);
        let axes = turned.min_u(turned - 3);
        let direction = direction.permute(axes);
        let forward = direction.shuffle_quads([2; 4]);
        let shear = Bool::from_fn(|lane| lane % 4 < 2).select(direction / forward, forward);
        store_quad(walk_field!(walk, object.axes), axes);
        store_quad(walk_field!(walk, object.origin), origin.permute(axes));
        store_quad(walk_field!(walk, object.shear), shear);
        walk_field!(walk, object.instance).store(instance);

        let own: Int = instance.at(offset_of!(Instance, flags)).load();
        let flipped = own << (31 - InstanceFlags::TRIANGLE_FLIP_FACING.as_raw().ilog2());
        walk_field!(walk, object.facing).store(forward.to_bits().extract(0) ^ flipped);
        walk_field!(walk, object.flags).store(combine_flags(walk_field!(walk, ray.flags).load(), own));
    }
}

/// The flags of a ray within an instance. The ray's own choice of opacity comes first.
fn combine_flags(ray: Int, instance: Int) -> Int {
    const OPACITY: u32 = ray_flags::OPAQUE | ray_flags::NO_OPAQUE;
    let forced = (instance >> InstanceFlags::FORCE_OPAQUE.as_raw().ilog2()) & OPACITY;
    let flags = (ray & OPACITY).eq(0).select(ray | forced, ray);
    let is_two_sided = (instance & InstanceFlags::TRIANGLE_FACING_CULL_DISABLE.as_raw()).ne(0);
    is_two_sided.select(flags & !(ray_flags::CULL_BACK | ray_flags::CULL_FRONT), flags)
}

fn has_signature(structure: Long, signature: u32) -> Bool {
    structure.at(offset_of!(Header, signature)).load::<Int>().eq(signature)
}

/// Whether a ray is finite and goes somewhere, and no reciprocal is flushed to zero. Any other would meet every box.
fn is_usable(origin: Float, direction: Float) -> Bool {
    let speeds = direction.abs();
    let is_finite = origin.abs().lt(f32::INFINITY) & speeds.lt(1.0 / f32::MIN_POSITIVE);
    let is_fine = is_finite & greatest_of_axes(speeds).ge(f32::MIN_POSITIVE);
    (is_fine.to_mask().low() & AXES).eq(AXES)
}

fn greatest_of_axes(value: Float) -> Float {
    let next = value.shuffle_quads([1, 2, 0, 0]);
    value.max(next).max(value.shuffle_quads([2, 0, 1, 1]))
}

fn store_quad<T: Element>(address: Address, value: T) {
    store_some_quads(&[address; 2], 0..1, value);
}
