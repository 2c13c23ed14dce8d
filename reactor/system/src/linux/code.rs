//! Executable mappings.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use memmap2::{MmapMut, MmapOptions, MmapRaw};

/// Pages that can be read and run.
pub struct Executable(MmapRaw);

impl Executable {
    /// Private pages that hold `bytes`.
    pub fn copy_of(bytes: &[u8]) -> io::Result<Self> {
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(bytes);
        Ok(Self(pages.make_exec()?.into()))
    }

    #[inline]
    pub fn address(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// The means to fill an [`Executable`] while other parts of it run.
pub struct CodeWriter(File);

impl CodeWriter {
    /// `size` bytes of zeros, and their mapping.
    pub fn new(size: usize) -> io::Result<(Self, Executable)> {
        let file = File::from(super::shared::memory_file("swiftlet-code", size as u64)?);
        // SAFETY: the file cannot shrink, and the mapping becomes a raw one, so no reference to changing bytes is made.
        let pages = unsafe { MmapOptions::new().len(size).map_exec(&file) }?;
        Ok((Self(file), Executable(pages.into())))
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.0.seek(SeekFrom::Start(offset as u64))?;
        self.0.write_all(bytes)
    }
}

/// Makes every core fetch code that has just been written, which an x86 core does by itself.
#[cfg(target_arch = "x86_64")]
pub fn publish(_: &[u8]) -> io::Result<()> {
    Ok(())
}

/// Makes every core fetch code that has just been written.
#[cfg(not(target_arch = "x86_64"))]
pub fn publish(code: &[u8]) -> io::Result<()> {
    use rustix::thread::{MembarrierCommand, membarrier};
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the C runtime's function only cleans the cache lines of a range, and this one is mapped.
    unsafe { __clear_cache(range.start, range.end) };
    membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore)
        .and_then(|()| membarrier(MembarrierCommand::PrivateExpeditedSyncCore))
        .or_else(|_| membarrier(MembarrierCommand::Global))
        .map_err(io::Error::from)
}
