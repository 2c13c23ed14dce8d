//! What becomes of a ray in the space of a structure. Single rays and packets share this.

use std::mem::offset_of;

use ash::vk::GeometryInstanceFlagsKHR as InstanceFlags;
use reactor::{Bool, Float, Int, Long};

use super::boxes::address_of;
use crate::ray::ray_flags;
use crate::ray::structure::{ALIGNMENT, Header, Instance};

/// The start of the structure that a ray names.
pub(super) fn aligned(structure: Long) -> Long {
    (structure + (ALIGNMENT - 1)) & !(ALIGNMENT - 1)
}

pub(super) fn has_signature(structure: Long, signature: u32) -> Bool {
    structure.at(offset_of!(Header, signature)).load::<Int>().eq(signature)
}

/// The address of a structure's first node.
pub(super) fn root_of(structure: Long) -> Long {
    address_of(structure, structure.at(offset_of!(Header, root)).load())
}

/// Whether rays with this cull mask see an instance.
pub(super) fn is_visible(instance: Long, cull_mask: Int) -> Bool {
    (instance.at(offset_of!(Instance, mask)).load::<Int>() & cull_mask).ne(0)
}

/// Whether a ray is finite and goes somewhere, and no reciprocal is flushed to zero. Any other would meet every box.
pub(super) fn is_usable(origin: [Float; 3], direction: [Float; 3]) -> Bool {
    let [x, y, z] = direction.map(Float::abs);
    let is_finite = |axis: usize| origin[axis].abs().lt(f32::INFINITY) & [x, y, z][axis].lt(1.0 / f32::MIN_POSITIVE);
    is_finite(0) & is_finite(1) & is_finite(2) & x.max(y).max(z).ge(f32::MIN_POSITIVE)
}

/// The first of the axes along which a ray moves fastest.
pub(super) fn fastest_axis(direction: [Float; 3]) -> Int {
    let [x, y, z] = direction.map(Float::abs);
    z.gt(x.max(y)).select(Int::from(2), y.gt(x).to_int())
}

/// The axis that lies up to two steps after another.
pub(super) fn axis_after(axis: Int, steps: Int) -> Int {
    let sum = axis + steps;
    sum.min_u(sum - 3)
}

/// A word whose top bit is set if an instance's triangles of positive area face a ray. `forward` is the ray's
/// direction along its fastest axis.
pub(super) fn facing(instance: Long, forward: Float) -> Int {
    let flags: Int = instance.at(offset_of!(Instance, flags)).load();
    forward.to_bits() ^ flags << (31 - InstanceFlags::TRIANGLE_FLIP_FACING.as_raw().ilog2())
}

/// The flags of a ray within an instance. The ray's own choice of opacity comes first.
pub(super) fn flags_within(instance: Long, ray: Int) -> Int {
    const OPACITY: u32 = ray_flags::OPAQUE | ray_flags::NO_OPAQUE;
    let own: Int = instance.at(offset_of!(Instance, flags)).load();
    let forced = (own >> InstanceFlags::FORCE_OPAQUE.as_raw().ilog2()) & OPACITY;
    let flags = (ray & OPACITY).eq(0).select(ray | forced, ray);
    let is_two_sided = (own & InstanceFlags::TRIANGLE_FACING_CULL_DISABLE.as_raw()).ne(0);
    is_two_sided.select(flags & !(ray_flags::CULL_BACK | ray_flags::CULL_FRONT), flags)
}
