//! Private mappings.

use std::io;
use std::ops::Range;

use memmap2::{MmapOptions, MmapRaw};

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
        #[cfg(target_os = "linux")]
        let _ = self.0.advise_range(memmap2::Advice::HugePage, range.start, range.len());
    }

    /// Gives the memory back to the system. The pages stay mapped, and read as zero again.
    #[cfg(target_os = "linux")]
    pub fn discard(&mut self) -> io::Result<()> {
        // SAFETY: a raw mapping lends out no reference whose bytes this could change.
        unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }
    }

    /// Gives the memory back to the system. No advice makes macOS zero pages, so new ones take their place.
    #[cfg(target_os = "macos")]
    pub fn discard(&mut self) -> io::Result<()> {
        use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::FIXED;
        // SAFETY: the new pages replace exactly ours, and a raw mapping lends out no reference to their bytes.
        unsafe { mmap_anonymous(self.address().cast(), self.size(), access, flags) }?;
        Ok(())
    }
}
