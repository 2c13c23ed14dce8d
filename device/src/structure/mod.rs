//! Acceleration structures: building, updating, copying and storing them. `pipeline::ray::structure` has their layout.
//!
//! A build reads the bounds of every primitive (`input`), and sorts those into a tree (`tree`, `split`). It then *fits*
//! the tree: it writes the leaves and nodes, and works out their bounds from the bottom up (`fit`). An update only
//! fits the tree that is there. No step depends on which worker takes it, so the bytes are always the same.

mod bounds;
mod build;
mod fit;
mod input;
mod instance;
mod layout;
mod parallel;
mod properties;
mod split;
mod stored;
mod tree;

use std::sync::Arc;

pub use self::build::{Build, Ranges, Sizes, build_all};
pub use self::input::{Geometry, Shape};
pub use self::layout::Place;
pub use self::properties::Property;
pub use self::split::Quality;
pub use self::stored::{STORED_VERSION, deserialize, serialize};
use crate::buffer::Buffer;

/// The most triangles or boxes in a structure.
pub const MAX_PRIMITIVES: u64 = (1 << 29) - 1;
/// The most geometries, and the most instances, in a structure.
pub const MAX_GEOMETRIES: u64 = (1 << 24) - 1;

/// An acceleration structure: a part of a buffer, which may get its memory later.
#[repr(C)]
pub struct Structure {
    /// [`Structure::MARK`].
    mark: u64,
    buffer: Arc<Buffer>,
    offset: u64,
    size: u64,
}

impl Structure {
    /// Tells this object from the memory of a structure.
    const MARK: u64 = u64::from_le_bytes(*b"AShandle");

    /// A structure that has not been built.
    pub fn new(buffer: Arc<Buffer>, offset: u64, size: u64) -> Self {
        Self {
            mark: Self::MARK,
            buffer,
            offset,
            size,
        }
    }

    /// Its memory.
    pub fn place(&self) -> Place {
        Place::new(self.buffer.range(self.offset, self.size))
    }

    /// The address of the structure that a command on the host names, by its handle or by its address.
    ///
    /// # Safety
    /// The reference must be 0, or lead to a live [`Structure`] or to the live memory of one.
    unsafe fn resolve(reference: u64) -> u64 {
        // SAFETY: both start with eight readable bytes, and only the object starts with the mark.
        unsafe {
            if reference != 0 && (reference as *const u64).read_unaligned() == Self::MARK {
                return (*(reference as *const Structure)).place().address();
            }
        }
        reference
    }
}
