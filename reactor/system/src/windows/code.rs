//! Executable mappings.
//!
//! Code lies in a section of the paging file. One view of it is for running, and each write goes through another,
//! which exists only for that write.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP, FILE_MAP_EXECUTE, FILE_MAP_READ, FILE_MAP_WRITE, MEMORY_MAPPED_VIEW_ADDRESS,
    MapViewOfFile, PAGE_EXECUTE_READWRITE, UnmapViewOfFile,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::{check, check_pointer};

/// A mapping of a whole section, which it keeps alive.
struct View(*mut u8);

// SAFETY: a view is only a range of addresses, which any thread may unmap.
unsafe impl Send for View {}
// SAFETY: as for `Send`.
unsafe impl Sync for View {}

impl View {
    fn new(section: &OwnedHandle, access: FILE_MAP) -> io::Result<Self> {
        // SAFETY: the handle is open, and the system chooses the address, so no other mapping is touched.
        let view = unsafe { MapViewOfFile(section.as_raw_handle(), access, 0, 0, 0) };
        check_pointer(view.Value.cast()).map(Self)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the view is ours, and its owner is gone.
        unsafe { UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: self.0.cast() }) };
    }
}

/// Pages that can be read and run.
pub struct Executable(View);

impl Executable {
    /// Private pages that hold `bytes`.
    pub fn copy_of(bytes: &[u8]) -> io::Result<Self> {
        let (mut writer, pages) = CodeWriter::new(bytes.len())?;
        writer.write(0, bytes)?;
        Ok(pages)
    }

    #[inline]
    pub fn address(&self) -> *const u8 {
        self.0.0
    }
}

/// The means to fill an [`Executable`] while other parts of it run.
pub struct CodeWriter {
    section: OwnedHandle,
    size: usize,
}

impl CodeWriter {
    /// `size` bytes of zeros, and their mapping.
    pub fn new(size: usize) -> io::Result<(Self, Executable)> {
        let (high, low) = ((size >> 32) as u32, size as u32);
        let (security, name) = (std::ptr::null(), std::ptr::null());
        // SAFETY: both pointers may be null, and the handle is new, so it is ours to close.
        let section = unsafe {
            let section = CreateFileMappingW(INVALID_HANDLE_VALUE, security, PAGE_EXECUTE_READWRITE, high, low, name);
            OwnedHandle::from_raw_handle(check_pointer(section)?)
        };
        let view = View::new(&section, FILE_MAP_READ | FILE_MAP_EXECUTE)?;
        Ok((Self { section, size }, Executable(view)))
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        assert!(offset + bytes.len() <= self.size, "the code is within the section");
        let view = View::new(&self.section, FILE_MAP_WRITE)?;
        // SAFETY: the range is within the view, which is writable.
        unsafe { view.0.add(offset).copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}

/// Makes every core fetch code that has just been written.
pub fn publish(code: &[u8]) -> io::Result<()> {
    // SAFETY: the call changes no memory, and the range is mapped.
    check(unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr().cast(), code.len()) })
}
