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
pub use self::input::{Geometry, Resolve, Shape};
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

    /// Whether an address is that of such an object, and not that of a structure's memory.
    ///
    /// # Safety
    /// It must be one of the two, and alive.
    pub unsafe fn is_at(address: u64) -> bool {
        // SAFETY: both start with eight aligned bytes, and only the object starts with the mark.
        unsafe { (address as *const u64).read() == Self::MARK }
    }
}
