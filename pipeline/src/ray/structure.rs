//! An acceleration structure in memory: a [`Header`], then the leaves, then the [`Node`]s level by level.
//!
//! Its parts name each other by *places*, which count [`UNIT`]s from the header. So it can be copied anywhere.
//! Programs store these bytes, so a change here needs a new [`VERSION`].
//!
//! A leaf has up to [`WIDTH`] triangles, or one box, or one [`Instance`]. It is made of *rows*, each with a word for
//! every primitive of the leaf. [`row`] lists them.

use bytemuck::{Pod, Zeroable};

/// The version of this layout.
pub const VERSION: u32 = 1;
/// The children of a node, and the most triangles of a leaf.
pub const WIDTH: usize = 8;
/// The most levels of nodes in a structure.
pub const MAX_DEPTH: usize = 16;
/// The bytes that places count in.
pub const UNIT: usize = 16;
/// A structure starts at the first multiple of this in its memory.
pub const ALIGNMENT: u64 = 256;
/// In the word of a primitive's geometry: the geometry is opaque. The low bits are its index.
pub const OPAQUE: u32 = 1 << 31;

/// The rows of a leaf.
pub mod row {
    /// The number of primitives, in each word.
    pub const COUNT: usize = 0;
    /// Each primitive's index in its geometry.
    pub const PRIMITIVE: usize = 1;
    /// Each primitive's geometry; see [`super::OPAQUE`].
    pub const GEOMETRY: usize = 2;
    /// The first of a triangle's nine coordinates, which follow corner by corner.
    pub const CORNERS: usize = 3;
}

/// What a child of a node is. The two low bits of its number choose the step that a walk takes there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Node = 0,
    Triangles = 1,
    Instance = 2,
    Box = 5,
}

impl Kind {
    /// The bytes that each node or primitive takes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Kind::Node => size_of::<Node>(),
            Kind::Triangles => 4 * (row::CORNERS + 9),
            Kind::Box => UNIT,
            Kind::Instance => size_of::<Instance>(),
        }
    }
}

/// The start of a structure.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Header {
    /// [`Header::TOP`] or [`Header::BOTTOM`]. Rays pass through memory that has anything else.
    pub signature: u32,
    /// The place of the first node. Even an empty structure has one.
    pub root: u32,
    /// The [`Kind`] of the leaves.
    pub leaves: u32,
    /// The primitives in the leaves, inactive ones too.
    pub primitives: u32,
    /// For each level, the nodes of it and of all levels above.
    pub level_ends: [u32; MAX_DEPTH],
    pub unused: [u32; 12],
}

impl Header {
    /// The signature of a structure of instances.
    pub const TOP: u32 = u32::from_le_bytes(*b"TLAS");
    /// The signature of a structure of triangles or boxes.
    pub const BOTTOM: u32 = u32::from_le_bytes(*b"BLAS");
}

/// The boxes around up to [`WIDTH`] children.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Node {
    /// By axis, then the low and the high side, then the child. An empty box runs from infinity to minus infinity.
    pub bounds: [[[f32; WIDTH]; 2]; 3],
    /// Where each child is, or 0 in a slot without one.
    pub places: [u32; WIDTH],
    /// What each child is, and the orders in which rays visit them; see [`tag`].
    pub tags: [u32; WIDTH],
}

/// The words of a node's `tags`. The low bits of word `n` describe the child in slot `n`.
///
/// The other bits give, for each *octant* of directions, the slot that its rays visit in their turn `n`. Since the order
/// depends on nothing else, rays of one octant can go through a tree together or alone, and find the same.
pub mod tag {
    use super::{Kind, WIDTH};

    /// The bits of the child's [`Kind`].
    pub const KIND: u32 = 7;
    /// Set in a bottom-level structure.
    pub const BOTTOM: u32 = 1 << 6;
    /// All the bits that describe the child.
    pub const CHILD: u32 = KIND | BOTTOM;
    /// The lowest bit of the first octant's slot, and the bits of each.
    pub const FIRST_ORDER: u32 = 8;
    pub const SLOT_BITS: u32 = WIDTH.ilog2();

    /// The bits that describe a child.
    #[inline]
    pub fn of(kind: Kind, is_bottom: bool) -> u32 {
        kind as u32 | if is_bottom { BOTTOM } else { 0 }
    }

    /// The lowest bit of an octant's slot. An octant has a bit for each axis along which its rays go backward.
    #[inline]
    pub fn order_shift(octant: usize) -> u32 {
        FIRST_ORDER + SLOT_BITS * octant as u32
    }
}

/// A leaf of a top-level structure. Its first three words are the rows that every leaf has.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Instance {
    /// Always 1.
    pub count: u32,
    /// Its position among the instances of the build.
    pub index: u32,
    pub geometry: u32,
    /// 0 if the instance is inactive.
    pub mask: u32,
    /// By column, then row. The fourth row is unused.
    pub world_to_object: [[f32; 4]; 4],
    /// The address of the bottom-level structure.
    pub structure: u64,
    /// `VkGeometryInstanceFlagsKHR`.
    pub flags: u32,
    pub custom_index: u32,
    /// By row, then column.
    pub object_to_world: [[f32; 4]; 3],
    /// Its offset in the shader binding table.
    pub table_offset: u32,
    pub unused: [u32; 3],
}

const _: () = assert!(size_of::<Instance>().is_multiple_of(UNIT));
