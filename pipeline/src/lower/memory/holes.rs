//! Writes that leave out the [holes](crate::sparse::Holes) of sparse buffers.
//!
//! Routines have this code only while their device has such a buffer.

use std::mem::offset_of;

use compiler::ir::Space;
use reactor::{Bool, Int, if_else_cold};

use super::access::{Access, Bounds};
use crate::context::Context;
use crate::lower::emitter::Emitter;
use crate::sparse::HoleLookup;

impl Emitter<'_> {
    /// The holes that a write to a space must look for, if there can be any.
    pub(in crate::lower) fn holes(&self, space: Space) -> Option<HoleLookup> {
        let prologue = self.prologue;
        let load = || HoleLookup(prologue.context.at(offset_of!(Context, holes)).constant().load());
        (prologue.specialization.expects_holes && matches!(space, Space::Buffer | Space::Physical)).then(load)
    }
}

impl Access {
    /// The lanes whose first byte is in a hole.
    pub(super) fn lanes_in_holes(&self, holes: HoleLookup) -> Bool {
        holes.contains(self.base + self.offsets.lanes.extend_u())
    }

    /// Stores a word for each piece that is not in a hole. Where no lane is in a sparse buffer, `store` does that.
    pub(super) fn store_around(&self, holes: HoleLookup, words: &[Int], store: impl FnOnce()) {
        let is_sparse = match self.bounds {
            Bounds::Trusted => (holes.is_sparse(self.base) & self.mask).any(),
            _ => holes.is_sparse(self.base),
        };
        // A piece is aligned to its size, so it lies in one block.
        let store_each = || {
            for (piece, &word) in self.pieces.iter().zip(words) {
                let (fits, base, offsets) = self.admit(self.offsets.lanes, piece.offset..piece.end(), u32::MAX);
                let address = base.at(offsets).at(piece.offset);
                let mask = self.mask & fits & !holes.contains(address.pointer());
                address.masked(mask).store_bytes(piece.bytes, word);
            }
        };
        if_else_cold(is_sparse, store_each, store);
    }
}
