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
    /// Where each child is.
    pub places: [u32; WIDTH],
    /// What each child is; see [`tag`].
    pub tags: [u32; WIDTH],
}

/// The tag of a child. A walk puts it in the low bits of the distance to the child, so one number orders and names it.
pub mod tag {
    use super::Kind;

    /// The bits of the child's position in its node.
    pub const SLOT: u32 = 7;
    /// The lowest bit of the child's kind.
    pub const KIND_SHIFT: u32 = 3;
    /// The bits of the child's kind.
    pub const KIND: u32 = 7 << KIND_SHIFT;
    /// Set in a bottom-level structure.
    pub const BOTTOM: u32 = 1 << 6;
    /// All the bits of a child's tag.
    pub const ALL: u32 = SLOT | KIND | BOTTOM;
    /// The tag of a slot without a child, which lies beyond any distance.
    pub const EMPTY: u32 = i32::MAX as u32;

    /// The tag of a child.
    pub fn of(slot: usize, kind: Kind, is_bottom: bool) -> u32 {
        slot as u32 | (kind as u32) << KIND_SHIFT | if is_bottom { BOTTOM } else { 0 }
    }

    /// Whether a tag is that of another node.
    pub fn is_node(tag: u32) -> bool {
        tag & KIND == (Kind::Node as u32) << KIND_SHIFT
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
