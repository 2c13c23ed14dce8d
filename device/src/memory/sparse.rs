//! Memory as sparse resources take it, and the address ranges of those that are not addressed through a table.

use std::ops::Range;
use std::sync::Arc;

use pipeline::sparse::{BLOCK_SIZE, BlockState, Holes};
use system::aliasing::{AddressRange, AliasablePages, BLOCK};

use super::{Allocation, Memory, MemoryError, Owner, Use};
use crate::{Error, Result};

const _: () = assert!(BLOCK as u64 == BLOCK_SIZE);

/// Blocks of memory from some offset on. Their addresses stay accessible even when the memory is freed.
#[derive(Clone)]
pub struct Backing {
    allocation: Arc<Allocation>,
    offset: u64,
}

impl Backing {
    /// The first byte.
    pub fn address(&self) -> u64 {
        self.allocation.address as u64 + self.offset
    }

    /// The blocks from `bytes` further on.
    pub fn skip(&self, bytes: u64) -> Self {
        Self {
            allocation: self.allocation.clone(),
            offset: self.offset + bytes,
        }
    }
}

impl Allocation {
    fn aliasable_pages(&self) -> Result<&AliasablePages> {
        match &self.owner {
            Owner::Aliasable(pages) => Ok(pages),
            _ => Err(Error::invalid("imported and exported memory cannot be bound sparsely")),
        }
    }
}

impl Memory {
    /// Whole blocks of this memory, for an image with a block table.
    pub fn blocks(&self, offset: u64, size: u64) -> Result<Backing> {
        let backing = self.backing(offset, size)?;
        *self.use_so_far.lock() = Use::Sparse;
        Ok(backing)
    }

    /// Whole blocks of this memory, ready to be bound to a [`SparseRange`].
    ///
    /// The system may need them copied the first time. `pause` must then keep the device from writing to memory until
    /// its result is dropped.
    ///
    /// # Safety
    /// The host may not write to them during the call, unless they have been asked for before.
    pub unsafe fn aliasable_blocks<P>(&self, offset: u64, size: u64, pause: impl FnOnce() -> P) -> Result<Backing> {
        let backing = self.backing(offset, size)?;
        let pages = self.block.aliasable_pages()?;
        let refused = |error| MemoryError::System(size, error);
        let mut use_so_far = self.use_so_far.lock();
        if std::mem::replace(&mut *use_so_far, Use::Sparse) == Use::None {
            // SAFETY: nothing has the address, and the lock keeps it so. All of it is thus made ready without a copy.
            unsafe { pages.prepare(0..self.size as usize / BLOCK * BLOCK, false) }.map_err(refused)?;
        }
        drop(use_so_far);

        let blocks = offset as usize..(offset + size) as usize;
        if !pages.is_prepared(blocks.clone()) {
            let _paused = pause();
            // SAFETY: the device is paused, and the caller answers for the host.
            unsafe { pages.prepare(blocks, true) }.map_err(refused)?;
        }
        Ok(backing)
    }

    fn backing(&self, offset: u64, size: u64) -> Result<Backing> {
        check_blocks("memory", offset, size, self.size)?;
        self.block.aliasable_pages()?;
        Ok(Backing {
            allocation: self.block.clone(),
            offset,
        })
    }
}

impl Drop for Memory {
    /// Sparse resources may still lead to the pages, and keep them from being unmapped.
    fn drop(&mut self) {
        if *self.use_so_far.get_mut() == Use::Sparse
            && let Ok(pages) = self.block.aliasable_pages()
        {
            pages.forget_contents();
        }
    }
}

/// Refuses a range that is not whole blocks within the first `limit` bytes of something.
pub(crate) fn check_blocks(what: &str, offset: u64, size: u64, limit: u64) -> Result<()> {
    let is_aligned = (offset | size).is_multiple_of(BLOCK_SIZE);
    if is_aligned && size > 0 && offset.saturating_add(size) <= limit {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{size} bytes at offset {offset} are not whole sparse blocks within {limit} bytes of {what}"
    )))
}

/// The addresses of a sparse buffer, or of a sparse image that is fully resident.
pub struct SparseRange {
    addresses: AddressRange,
    size: u64,
    /// Where the blocks without memory are listed, if they may be accessed.
    holes: Option<Arc<Holes>>,
}

impl std::fmt::Debug for SparseRange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "SparseRange({:#x?})", self.at(0..self.size))
    }
}

impl SparseRange {
    /// At least `size` bytes without memory.
    pub fn new(size: u64, holes: Option<Arc<Holes>>) -> Result<Self, MemoryError> {
        let size = size.next_multiple_of(BLOCK_SIZE);
        let addresses = AddressRange::new(size as usize).map_err(|error| MemoryError::System(size, error))?;
        let range = Self { addresses, size, holes };
        if let Some(holes) = &range.holes {
            holes.add_buffer(range.at(0..size));
        }
        Ok(range)
    }

    /// The first byte.
    pub fn address(&self) -> u64 {
        self.addresses.address() as u64
    }

    /// The bytes in all its blocks.
    pub fn size(&self) -> u64 {
        self.size
    }

    fn at(&self, offsets: Range<u64>) -> Range<u64> {
        self.address() + offsets.start..self.address() + offsets.end
    }

    /// Gives whole blocks some of [`Memory::aliasable_blocks`], or takes their memory away.
    pub(crate) fn bind(&self, offsets: Range<u64>, backing: Option<&Backing>) -> Result<()> {
        let blocks = offsets.start as usize..offsets.end as usize;
        let (outcome, state) = match backing {
            Some(Backing { allocation, offset }) => (
                self.addresses
                    .map(blocks, allocation.aliasable_pages()?, *offset as usize),
                BlockState::Resident,
            ),
            None => (self.addresses.unmap(blocks), BlockState::Hole),
        };
        outcome.map_err(|error| MemoryError::System(offsets.end - offsets.start, error))?;
        if let Some(holes) = &self.holes {
            holes.set(self.at(offsets), state);
        }
        Ok(())
    }
}

impl Drop for SparseRange {
    fn drop(&mut self) {
        if let Some(holes) = &self.holes {
            holes.remove_buffer(self.at(0..self.size));
        }
    }
}
