//! Ranges of addresses in which other pages can appear.

use std::io;
use std::ops::Range;

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

use super::os::{AliasablePages, claim_mappings};
use super::{BLOCK, check_blocks};
use crate::unix::memory::Mapping;

/// Addresses that can all be read and written. Each block of them holds zeros of its own, or is an alias.
pub struct AddressRange {
    mapping: Mapping,
    size: usize,
}

impl AddressRange {
    /// Whole blocks of zeros, which cost nothing but address space. One more readable block follows them.
    pub fn new(size: usize) -> io::Result<Self> {
        // The second spare block is room to align the first.
        let mapping = Mapping::new(size.saturating_add(2 * BLOCK))?;
        Ok(Self { mapping, size })
    }

    /// The first byte, which starts a block.
    pub fn address(&self) -> *mut u8 {
        (self.mapping.address()).map_addr(|address| address.next_multiple_of(BLOCK))
    }

    /// Makes some blocks an alias of as many at `offset` in `pages`. Other threads may go on using the rest.
    pub fn map(&self, blocks: Range<usize>, pages: &AliasablePages, offset: usize) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        // SAFETY: the blocks are ours, and a range lends out no reference to their bytes.
        unsafe { pages.alias_at(self.address().add(blocks.start), offset..offset + blocks.len()) }
    }

    /// Makes some blocks zeros again.
    pub fn unmap(&self, blocks: Range<usize>) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        claim_mappings()?;
        // SAFETY: as in `map`.
        unsafe { replace_with_zeros(self.address().add(blocks.start), blocks.len()) }
    }
}

/// Puts new private pages in the place of others, in one step.
///
/// # Safety
/// The pages must be the caller's, and no reference may lead into them.
pub unsafe fn replace_with_zeros(address: *mut u8, size: usize) -> io::Result<()> {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
    // SAFETY: the caller's promise.
    unsafe { mmap_anonymous(address.cast(), size, access, flags) }?;
    Ok(())
}
