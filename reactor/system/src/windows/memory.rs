//! Private mappings.

use std::io;
use std::ops::Range;

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

use super::{check, check_pointer};

/// The bytes in a page, on every processor that Windows runs on.
pub fn page_size() -> usize {
    4096
}

/// Zeroed pages that take memory when first touched. They count against the system's commit limit at once.
pub struct Mapping {
    address: *mut u8,
    size: usize,
}

// SAFETY: a mapping is only a range of addresses, which any thread may free.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(size: usize) -> io::Result<Self> {
        // SAFETY: the system chooses the address, so no other mapping is touched.
        let address = unsafe { VirtualAlloc(std::ptr::null(), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
        let address = check_pointer(address.cast())?;
        Ok(Self { address, size })
    }

    pub fn address(&self) -> *mut u8 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Windows gives large pages only to privileged processes.
    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        assert!(range.end <= self.size, "the range is within the mapping");
    }

    /// Gives the memory back to the system. If this succeeds, the pages stay mapped, and read as zero again.
    pub fn discard(&mut self) -> io::Result<()> {
        // SAFETY: the pages are ours, and a mapping lends out no reference to their bytes.
        unsafe {
            check(VirtualFree(self.address.cast(), self.size, MEM_DECOMMIT))?;
            check_pointer(VirtualAlloc(self.address.cast(), self.size, MEM_COMMIT, PAGE_READWRITE))?;
        }
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and their owner is gone.
        unsafe { VirtualFree(self.address.cast(), 0, MEM_RELEASE) };
    }
}
