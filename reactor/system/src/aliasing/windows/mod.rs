//! Pages that can be given a second address: a section of the paging file, and a view of it.

mod address_range;

use std::io;
use std::ops::Range;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_WRITE, MEM_REPLACE_PLACEHOLDER, MEM_RESET, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile,
    MapViewOfFile3, PAGE_READWRITE, UnmapViewOfFile, VirtualAlloc,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

pub use self::address_range::AddressRange;
use super::check_blocks;
use crate::windows::check_pointer;

/// Zeroed pages that take memory when first touched. Their blocks can have aliases.
pub struct AliasablePages {
    section: OwnedHandle,
    view: MEMORY_MAPPED_VIEW_ADDRESS,
    size: usize,
}

// SAFETY: a view is only a range of addresses, which any thread may free.
unsafe impl Send for AliasablePages {}
// SAFETY: as for `Send`.
unsafe impl Sync for AliasablePages {}

impl AliasablePages {
    /// At least `size` bytes.
    pub fn new(size: usize) -> io::Result<Self> {
        let (high, low) = ((size >> 32) as u32, size as u32);
        let (security, name) = (std::ptr::null(), std::ptr::null());
        // SAFETY: the handle is new, and the system chooses the address, so no other mapping is touched.
        unsafe {
            let section = CreateFileMappingW(INVALID_HANDLE_VALUE, security, PAGE_READWRITE, high, low, name);
            let section = OwnedHandle::from_raw_handle(check_pointer(section)?);
            let view = MapViewOfFile(section.as_raw_handle(), FILE_MAP_WRITE, 0, 0, size);
            check_pointer(view.Value)?;
            Ok(Self { section, view, size })
        }
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.view.Value.cast()
    }

    /// Windows gives large pages only to privileged processes.
    pub fn prefer_huge_pages(&self) {}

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
    /// A placeholder of the caller's must be there, of just their size.
    unsafe fn alias_at(&self, address: *mut u8, blocks: Range<usize>) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        // SAFETY: the caller's promise.
        let view = unsafe {
            MapViewOfFile3(
                self.section.as_raw_handle(),
                GetCurrentProcess(),
                address.cast(),
                blocks.start as u64,
                blocks.len(),
                MEM_REPLACE_PLACEHOLDER,
                PAGE_READWRITE,
                std::ptr::null_mut(),
                0,
            )
        };
        check_pointer(view.Value).map(drop)
    }

    /// Gives the memory back to the system. The pages and their aliases stay accessible, and may hold anything.
    pub fn forget_contents(&self) {
        // SAFETY: the pages are ours, and lend out no reference. If this fails, the memory is freed with the pages.
        unsafe { VirtualAlloc(self.view.Value, self.size, MEM_RESET, PAGE_READWRITE) };
    }
}

impl Drop for AliasablePages {
    fn drop(&mut self) {
        // SAFETY: the view is ours, and its owner is gone.
        unsafe { UnmapViewOfFile(self.view) };
    }
}
