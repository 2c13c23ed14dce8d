//! Fills in the built-in inputs of a shader for a ray and a hit.

use std::array::from_fn;
use std::mem::offset_of;

use compiler::ir::tracing::{Control, Inputs};
use pipeline::ray::structure::Instance;
use pipeline::ray::{Hit, Ray};

/// Tells a ray with the flags that its shader gave, to a shader that reads the first `extent` bytes of its [`Control`].
#[inline(always)]
pub(super) fn describe_ray(inputs: &mut Inputs, ray: &Ray, flags: u32, extent: usize) {
    if extent > offset_of!(Control, inputs.flags) {
        inputs.flags = flags;
        inputs.cull_mask = ray.cull_mask;
        inputs.origin = ray.origin;
        inputs.t_min = ray.t_min;
        inputs.direction = ray.direction;
        inputs.t_max = ray.t_max;
    }
}

/// The instance that a hit is in.
///
/// # Safety
/// A walk must have found the hit, in a structure that is alive while the result is used.
#[inline]
pub(super) unsafe fn instance_of(hit: &Hit) -> &Instance {
    // SAFETY: the caller's promise.
    unsafe { &*(hit.instance as *const Instance) }
}

/// Tells where a hit is, to a shader that reads the first `extent` bytes of its [`Control`].
///
/// # Safety
/// As for [`instance_of`].
#[inline(always)]
pub(super) unsafe fn describe_hit(inputs: &mut Inputs, hit: &Hit, extent: usize) {
    // SAFETY: the caller's promise.
    let instance = unsafe { instance_of(hit) };
    inputs.primitive = hit.primitive;
    inputs.geometry = hit.geometry & Hit::GEOMETRY_MASK;
    inputs.instance_index = instance.index;
    inputs.custom_index = instance.custom_index;
    if extent > offset_of!(Control, inputs.world_to_object) {
        inputs.world_to_object = instance.world_to_object.map(|[x, y, z, _]| [x, y, z]);
    }
    if extent > offset_of!(Control, inputs.object_to_world) {
        inputs.object_to_world = from_fn(|column| from_fn(|row| instance.object_to_world[row][column]));
    }
    if extent > offset_of!(Control, inputs.vertices) && hit.kind == Hit::TRIANGLE {
        let address =
            |corner: usize, axis: usize| hit.vertices as usize + (3 * corner + axis) * hit.vertex_stride as usize;
        // SAFETY: the hit on a triangle leads to its nine coordinates, in the structure that the caller keeps alive.
        inputs.vertices = from_fn(|corner| from_fn(|axis| unsafe { (address(corner, axis) as *const f32).read() }));
    }
}
