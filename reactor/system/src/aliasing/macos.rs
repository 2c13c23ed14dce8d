//! Pages that can be given a second address. Mach lets any be.

use std::io;
use std::ops::Range;

use super::check_blocks;
pub use super::unix::AddressRange;
use crate::pages::Pages;

/// Takes the place of whatever is mapped at the address.
const VM_FLAGS_OVERWRITE: i32 = 0x4000;
/// A child of `fork` gets a copy, as of all other memory.
const VM_INHERIT_COPY: u32 = 1;

unsafe extern "C" {
    static mach_task_self_: u32;

    fn mach_vm_remap(
        task: u32,
        address: *mut u64,
        size: u64,
        alignment_mask: u64,
        flags: i32,
        source_task: u32,
        source_address: u64,
        copy: u32,
        protection: *mut i32,
        most_protection: *mut i32,
        inheritance: u32,
    ) -> i32;
}

/// There is no limit on mappings.
pub fn claim_mappings() -> io::Result<()> {
    Ok(())
}

/// Memory that reads as zero, and costs nothing but address space until it is touched. Its blocks can have aliases.
pub struct AliasablePages {
    pages: Pages,
    size: usize,
}

impl AliasablePages {
    /// At least `size` bytes.
    pub fn new(size: usize) -> io::Result<Self> {
        let pages = Pages::new(size)?;
        Ok(Self { pages, size })
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.pages.address()
    }

    /// Asks for huge pages. The system may decline.
    pub fn prefer_huge_pages(&self) {
        self.pages.prefer_huge_pages(0..self.size);
    }

    /// Whether some blocks are ready to have aliases, which they always are.
    pub fn is_prepared(&self, _blocks: Range<usize>) -> bool {
        true
    }

    /// Does nothing.
    ///
    /// # Safety
    /// Only Linux asks anything of the caller.
    pub unsafe fn prepare(&self, blocks: Range<usize>, _has_contents: bool) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        Ok(())
    }

    /// Makes some blocks appear at `address` too.
    ///
    /// # Safety
    /// The pages that they replace must be the caller's, and no reference may lead into those.
    pub(crate) unsafe fn alias_at(&self, address: *mut u8, blocks: Range<usize>) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        let mut address = address as u64;
        let (mut protection, mut most_protection) = (0, 0);
        // SAFETY: the caller's promise; the source is ours, and the pointers lead to the variables above.
        let outcome = unsafe {
            mach_vm_remap(
                mach_task_self_,
                &raw mut address,
                blocks.len() as u64,
                0,
                VM_FLAGS_OVERWRITE,
                mach_task_self_,
                self.address() as u64 + blocks.start as u64,
                false.into(),
                &raw mut protection,
                &raw mut most_protection,
                VM_INHERIT_COPY,
            )
        };
        match outcome {
            0 => Ok(()),
            code => Err(io::Error::other(format!("mach_vm_remap gave error {code}"))),
        }
    }

    /// Gives the memory back to the system. The pages and their aliases stay accessible, and may hold anything.
    pub fn forget_contents(&self) {
        // SAFETY: the pages are ours, and lend out no reference. If this fails, the memory is freed with the pages.
        unsafe { libc::madvise(self.address().cast(), self.size, libc::MADV_FREE) };
    }
}
