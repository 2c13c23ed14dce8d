//! Culling and set-up of triangles, lines and points, one to a lane.
//!
//! Two routines share the work, so that the dearer one runs with full lanes. The *cull* routine lists the
//! [`Survivor`]s that may cover a sample, and the *set-up* routine makes a [`Primitive`] of each. Apart from the
//! [`Style`], both take all state at run time.

mod append;
mod corners;
mod cull;
mod edge;
mod line;
mod outline;
mod point;
mod record;
mod tiny;
mod triangle;

use bytemuck::{Pod, Zeroable};
use reactor::{Backend, Long};

pub use self::point::POINT_SIZES;
use super::Primitive;
use crate::draw::DrawArguments;
use crate::routine::RoutineKey;

/// The most lanes that these routines may have.
pub const MAX_LANES: usize = 16;
/// The entries after the last one of a list that these routines may read or write.
pub const PADDING: usize = MAX_LANES + 1;
/// In the `id` of a record: the primitive must be clipped, and the rest of the record is meaningless.
pub const NEEDS_CLIPPING: u32 = 1 << 31;

/// What the primitives of a draw are, and what is drawn for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    Points,
    Lines(LineRule),
    /// A line for each side of a triangle.
    Wireframe(LineRule),
    Triangles,
}

/// Which samples a line covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LineRule {
    Rectangular,
    Bresenham,
}

impl Style {
    /// The corners of a primitive.
    fn corners(self) -> usize {
        match self {
            Self::Points => 1,
            Self::Lines(_) => 2,
            Self::Wireframe(_) | Self::Triangles => 3,
        }
    }

    /// The survivors of a primitive that is not culled.
    pub fn parts(self) -> usize {
        if matches!(self, Self::Wireframe(_)) { 3 } else { 1 }
    }
}

/// A primitive that culling has left, or one side of it in a wireframe.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Survivor {
    /// The byte offsets of its vertices. A line or point repeats its last.
    corners: [u32; 3],
    /// The number of the primitive, then the side from [`Survivor::SIDE_SHIFT`] on, then [`NEEDS_CLIPPING`].
    number: u32,
}

impl Survivor {
    const SIDE_SHIFT: u32 = 29;
    const SIDE: u32 = 3 << Self::SIDE_SHIFT;
}

/// The primitives of one call.
#[repr(C)]
#[derive(Debug)]
pub struct SetupJob {
    pub draw: *const DrawArguments,
    pub vertices: *const u8,
    /// For culling, the byte offset from `vertices` of each corner of each primitive, padded with valid ones.
    pub corners: *const u32,
    /// What culling leaves for set-up. It has room for all parts of all primitives, and for padding.
    pub survivors: *mut Survivor,
    /// For set-up, room for a record of each survivor and for padding, within 2 GiB of the vertices.
    pub records: *mut Primitive,
    /// For culling, the number of primitives. For set-up, that of the survivors.
    pub count: u32,
}

/// The two routines.
#[derive(Clone, Copy, Hash)]
pub enum SetupKey {
    /// Lists the survivors, and returns how many there are.
    Cull(Style),
    /// Makes the records, in order, and returns how many there are. The `id` of each is the number of its primitive.
    Setup(Style),
}

impl RoutineKey for SetupKey {
    type Job = SetupJob;
    const NAME: &str = "set-up";

    fn lanes(&self) -> usize {
        Backend::current().preferred_lanes().min(MAX_LANES)
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        match *self {
            Self::Cull(style) => cull::emit(style, job),
            Self::Setup(style) => record::emit(style, job),
        }
        0
    }
}
