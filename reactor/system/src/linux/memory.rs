//! Private mappings.

use std::io;
use std::ops::Range;

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

/// The bytes in a page.
pub fn page_size() -> usize {
    // Not from `rustix`, which reads the kernel's auxiliary vector in a way that crashes under Valgrind.
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Zeroed pages that are committed when first touched.
pub struct Mapping(MmapRaw);

impl Mapping {
    pub fn new(size: usize) -> io::Result<Self> {
        Ok(Self(MmapOptions::new().len(size).no_reserve_swap().map_anon()?.into()))
    }

    pub fn address(&self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        assert!(range.end <= self.size(), "the range is within the mapping");
        // Only a hint, which a kernel without huge pages refuses.
        let _ = self.0.advise_range(Advice::HugePage, range.start, range.len());
    }

    /// Gives the memory back to the system. The pages stay mapped, and read as zero again.
    pub fn discard(&mut self) -> io::Result<()> {
        // SAFETY: a raw mapping lends out no reference whose bytes this could change.
        unsafe { self.0.unchecked_advise(UncheckedAdvice::DontNeed) }
    }
}
