//! The record of one ray's way through a structure.

use bytemuck::{Pod, Zeroable};

use super::structure::{self, MAX_DEPTH, WIDTH, tag};

/// The address of a field of the [`Walk`] at a pointer.
macro_rules! walk_field {
    ($pointer:expr, $($field:tt)+) => {
        $pointer.at(std::mem::offset_of!($crate::ray::Walk, $($field)+))
    };
}
pub(super) use walk_field;

/// SPIR-V's ray flags.
pub mod ray_flags {
    pub const OPAQUE: u32 = 1;
    pub const NO_OPAQUE: u32 = 1 << 1;
    pub const TERMINATE_ON_FIRST_HIT: u32 = 1 << 2;
    pub const SKIP_CLOSEST_HIT: u32 = 1 << 3;
    pub const CULL_BACK: u32 = 1 << 4;
    pub const CULL_FRONT: u32 = 1 << 5;
    pub const CULL_OPAQUE: u32 = 1 << 6;
    pub const CULL_NO_OPAQUE: u32 = 1 << 7;
    pub const SKIP_TRIANGLES: u32 = 1 << 8;
    pub const SKIP_BOXES: u32 = 1 << 9;
}

/// A ray in world space, as a shader gives it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Ray {
    pub origin: [f32; 3],
    pub t_min: f32,
    pub direction: [f32; 3],
    pub t_max: f32,
    /// The address of the top-level structure, or 0.
    pub structure: u64,
    /// See [`ray_flags`].
    pub flags: u32,
    pub cull_mask: u32,
}

/// Where a ray meets a primitive.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Hit {
    /// [`Hit::NONE`], [`Hit::TRIANGLE`] or [`Hit::BOX`]. Without a hit, only the `t` of the committed one has a meaning.
    pub kind: u32,
    pub t: f32,
    /// The weights of a triangle's second and third corner.
    pub barycentrics: [f32; 2],
    pub primitive: u32,
    /// The geometry's index, and [`Hit::OPAQUE`].
    pub geometry: u32,
    /// 1 on the front of a triangle.
    pub is_front: u32,
    /// The bytes between a triangle's coordinates.
    pub vertex_stride: u32,
    /// The address of the [`structure::Instance`].
    pub instance: u64,
    /// The address of the first of a triangle's nine coordinates.
    pub vertices: u64,
}

impl Hit {
    pub const NONE: u32 = 0;
    pub const TRIANGLE: u32 = 1;
    pub const BOX: u32 = compiler::ir::ray::BOX_HIT;
    /// The bits of `geometry` that are the index.
    pub const GEOMETRY_MASK: u32 = (1 << 24) - 1;
    /// The bit of `geometry` that says that the hit is opaque, with the flags of the instance and the ray applied.
    pub const OPAQUE: u32 = structure::OPAQUE;
}

/// The ray in the space of one structure, in the form that boxes are tested with. Each fourth element is unused.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Space {
    pub origin: [f32; 4],
    /// One over the direction.
    pub reciprocal: [f32; 4],
    /// For each axis, the offset in a node of the sides that the ray meets first.
    pub near_sides: [u32; 4],
    /// The address that places count from.
    pub structure: u64,
    /// The ray's `t_min`, but not below zero.
    pub near: f32,
    pub unused: u32,
}

// A child's tag gives the offset of its space.
const _: () = assert!(size_of::<Space>() == tag::BOTTOM as usize);

/// The ray in the current instance, in the form that triangles are tested with. Each fourth element is unused.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Object {
    /// The axes in turn, so that the last is that along which the ray moves fastest. The next two fields follow it.
    pub axes: [u32; 4],
    pub origin: [f32; 4],
    /// The first two components of the direction divided by the third, and the third itself.
    pub shear: [f32; 4],
    /// The address of the [`structure::Instance`].
    pub instance: u64,
    /// The ray's flags, as the instance's change them.
    pub flags: u32,
    /// The top bit is set if triangles of positive area face the ray.
    pub facing: u32,
}

/// The children of a node that are still to be visited.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Level {
    /// For each child, the bits of its distance and its tag, or else [`tag::EMPTY`].
    pub keys: [u32; WIDTH],
    pub places: [u32; WIDTH],
}

/// A level that ends the walk, those of two structures, and one that is written before it is known to be needed.
const LEVELS: usize = 2 * MAX_DEPTH + 2;

/// One ray's way through a structure. All zeros are a finished walk.
///
/// To start it, set `ray` and `state`, give both hits the kind [`Hit::NONE`], and the committed one the ray's `t_max`.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Walk {
    pub ray: Ray,
    /// [`Walk::FINISHED`], [`Walk::NEW`] or [`Walk::PAUSED`].
    pub state: u32,
    /// A bit for each triangle of the current leaf that may still become a candidate.
    pub(super) remaining: u32,
    gap: u64,

    /// The closest hit so far. Its `t` is how far the ray still reaches.
    pub committed: Hit,
    /// The offset of the top level in `stack`.
    pub(super) top: u32,
    /// The key and the address of the child that is visited next.
    pub(super) key: u32,
    pub(super) child: u64,

    /// The spaces of the world and of the current instance.
    pub(super) spaces: [Space; 2],
    pub(super) object: Object,
    pub(super) stack: [Level; LEVELS],
    /// What the walk has paused at.
    pub candidate: Hit,
    /// With an odd number of cache lines, the same line of different walks falls into different sets of the cache.
    unused: [u32; 20],
}

const _: () = assert!(size_of::<Walk>() == compiler::ir::ray::QUERY_SIZE as usize);

impl Walk {
    pub const FINISHED: u32 = 0;
    pub const NEW: u32 = 1;
    /// At a candidate.
    pub const PAUSED: u32 = 2;
}
