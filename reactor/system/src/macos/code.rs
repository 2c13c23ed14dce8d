//! Executable mappings.
//!
//! Each thread sees `MAP_JIT` pages as either writable or executable, and chooses which. So one thread can add code
//! to a mapping while others run what is there.

use std::ffi::c_void;
use std::io;
use std::sync::Arc;

unsafe extern "C" {
    fn sys_icache_invalidate(start: *const c_void, length: usize);
}

struct Region {
    address: *mut u8,
    size: usize,
}

// SAFETY: a region is only a range of addresses, which any thread may unmap.
unsafe impl Send for Region {}
// SAFETY: as for `Send`.
unsafe impl Sync for Region {}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and their last owner is gone.
        unsafe { libc::munmap(self.address.cast(), self.size) };
    }
}

/// Pages that can be read and run.
pub struct Executable(Arc<Region>);

impl Executable {
    /// Private pages that hold `bytes`.
    pub fn copy_of(bytes: &[u8]) -> io::Result<Self> {
        let (mut writer, pages) = CodeWriter::new(bytes.len())?;
        writer.write(0, bytes)?;
        Ok(pages)
    }

    #[inline]
    pub fn address(&self) -> *const u8 {
        self.0.address
    }
}

/// The means to fill an [`Executable`] while other parts of it run.
pub struct CodeWriter(Arc<Region>);

impl CodeWriter {
    /// `size` bytes of zeros, and their mapping.
    pub fn new(size: usize) -> io::Result<(Self, Executable)> {
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: the system chooses the address, so no other mapping is touched.
        let address = unsafe { libc::mmap(std::ptr::null_mut(), size, access, flags, -1, 0) };
        if address == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let address = address.cast();
        let region = Arc::new(Region { address, size });
        Ok((Self(region.clone()), Executable(region)))
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        assert!(offset + bytes.len() <= self.0.size, "the code is within the mapping");
        // SAFETY: the range is mapped, and this thread runs no generated code while it may write there.
        unsafe {
            libc::pthread_jit_write_protect_np(false.into());
            self.0.address.add(offset).copy_from(bytes.as_ptr(), bytes.len());
            libc::pthread_jit_write_protect_np(true.into());
        }
        Ok(())
    }
}

/// Makes every core fetch code that has just been written.
pub fn publish(code: &[u8]) -> io::Result<()> {
    // SAFETY: the function only invalidates the cache lines of a range, and this one is mapped.
    unsafe { sys_icache_invalidate(code.as_ptr().cast(), code.len()) };
    Ok(())
}
