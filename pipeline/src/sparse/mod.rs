//! Which parts of sparse resources have memory, as the host and generated code both see it.
//!
//! A sparse buffer is a range of addresses, in which the system makes its memory appear. [`Holes`] lists the rest.
//! The texels of a partly resident image have made-up addresses, which its [`BlockTable`] translates.

mod block_table;
mod holes;

pub use block_table::{BlockTable, Cells, ROW_PITCH, SAMPLE_PITCH};
pub(crate) use block_table::{LevelLookup, Translated};
pub(crate) use holes::HoleLookup;
pub use holes::{BlockState, Holes};

/// The bytes in a block, which is the unit of binding.
pub const BLOCK_SIZE: u64 = 1 << BLOCK_BITS;
/// The bits of an offset within a block.
pub const BLOCK_BITS: u32 = 16;

/// The bytes from some address on that lie together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Where they are in memory, if they are resident.
    pub memory: Option<u64>,
    pub size: u64,
}
