//! Pages that can be given a second address.
//!
//! Only the pages of a file can have two, and those are slower to touch and never huge. So pages start private, and
//! move into a file in memory when an alias is first wanted. There they lie at the offset that equals their address.
//! One file thus serves the whole process, and the system counts neighbours in it as one mapping.

mod mapping_count;

use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustix::fs::FallocateFlags;
use rustix::mm::{Advice, MapFlags, ProtFlags};

pub use self::mapping_count::claim_mappings;
pub use super::unix::AddressRange;
use super::unix::replace_with_zeros;
use super::{BLOCK, check_blocks};
use crate::linux::shared::memory_file;
use crate::pages::Pages;

/// The system hands out no address beyond this unless it is asked to.
const ADDRESS_SPACE: u64 = 1 << 48;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The file that holds the pages with aliases. It takes memory only where it has been touched.
struct PageFile {
    file: OwnedFd,
    /// A child of `fork` must leave its parent's file alone.
    process: u32,
}

impl PageFile {
    /// The file of this process, which lasts while any pages are in it.
    fn get() -> io::Result<Arc<Self>> {
        static CURRENT: Mutex<Weak<PageFile>> = Mutex::new(Weak::new());
        let mut current = lock(&CURRENT);
        if let Some(file) = current.upgrade().filter(|file| file.is_ours()) {
            return Ok(file);
        }
        let file = Arc::new(Self {
            file: memory_file("swiftlet-sparse", ADDRESS_SPACE)?,
            process: std::process::id(),
        });
        *current = Arc::downgrade(&file);
        Ok(file)
    }

    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    /// Frees the file's pages for some addresses. They read as zero again.
    fn discard(&self, address: *mut u8, size: usize) -> io::Result<()> {
        let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(rustix::fs::fallocate(&self.file, mode, address as u64, size as u64)?)
    }

    /// Copies a block into the file, unless it is all zeros.
    fn save(&self, block: &[u8]) -> io::Result<()> {
        // Each byte equals the next exactly if all are alike.
        let is_zero = block[0] == 0 && block[1..] == block[..block.len() - 1];
        if is_zero || rustix::io::pwrite(&self.file, block, block.as_ptr() as u64)? == block.len() {
            return Ok(());
        }
        Err(io::ErrorKind::OutOfMemory.into())
    }

    /// Makes the file's pages for the addresses from `home` on appear at `address`.
    ///
    /// # Safety
    /// The pages that they replace must be the caller's, and no reference may lead into those.
    unsafe fn map(&self, address: *mut u8, home: *mut u8, size: usize) -> io::Result<()> {
        claim_mappings()?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::SHARED | MapFlags::FIXED;
        // SAFETY: the caller's promise.
        unsafe { rustix::mm::mmap(address.cast(), size, access, flags, &self.file, home as u64) }?;
        Ok(())
    }
}

/// The blocks that have moved into the file.
struct Moved {
    file: Arc<PageFile>,
    /// Whether each has.
    blocks: Vec<bool>,
}

/// Memory that reads as zero, and costs nothing but address space until it is touched. Its blocks can have aliases.
pub struct AliasablePages {
    pages: Pages,
    size: usize,
    moved: Mutex<Option<Moved>>,
}

impl AliasablePages {
    /// At least `size` bytes.
    pub fn new(size: usize) -> io::Result<Self> {
        Ok(Self {
            pages: Pages::new(size)?,
            size,
            moved: Mutex::new(None),
        })
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.pages.address()
    }

    /// Asks for huge pages. The system may decline.
    pub fn prefer_huge_pages(&self) {
        self.pages.prefer_huge_pages(0..self.size);
    }

    /// Whether [`Self::prepare`] has nothing to do for some blocks.
    pub fn is_prepared(&self, blocks: Range<usize>) -> bool {
        check_blocks(&blocks, self.size);
        let has_all = |moved: &Moved| !moved.blocks[blocks.start / BLOCK..blocks.end / BLOCK].contains(&false);
        lock(&self.moved).as_ref().is_some_and(has_all)
    }

    /// Makes some blocks ready to have aliases. Without `has_contents` they must be all zeros.
    ///
    /// # Safety
    /// Those that are not ready yet are copied, so nothing may write to them during the call.
    pub unsafe fn prepare(&self, blocks: Range<usize>, has_contents: bool) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        let mut moved = lock(&self.moved);
        let moved = match &mut *moved {
            Some(moved) => moved,
            None => moved.insert(Moved {
                file: PageFile::get()?,
                blocks: vec![false; self.size / BLOCK],
            }),
        };
        let mut start = blocks.start;
        for run in moved.blocks[blocks.start / BLOCK..blocks.end / BLOCK].chunk_by_mut(|a, b| a == b) {
            let size = run.len() * BLOCK;
            if !run[0] {
                // SAFETY: the caller's promise.
                unsafe { self.move_into(&moved.file, start..start + size, has_contents) }?;
                run.fill(true);
            }
            start += size;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Self::prepare`], with blocks of these pages.
    unsafe fn move_into(&self, file: &PageFile, blocks: Range<usize>, has_contents: bool) -> io::Result<()> {
        let address = self.address().wrapping_add(blocks.start);
        // An alias of earlier pages at this address may have outlived them, and been written to.
        file.discard(address, blocks.len())?;
        if has_contents {
            // SAFETY: the caller's promise.
            let contents = unsafe { std::slice::from_raw_parts(address, blocks.len()) };
            contents.chunks(BLOCK).try_for_each(|block| file.save(block))?;
        }
        // SAFETY: the pages are ours, and lend out no reference.
        unsafe { file.map(address, address, blocks.len()) }
    }

    /// Makes some prepared blocks appear at `address` too.
    ///
    /// # Safety
    /// The pages that they replace must be the caller's, and no reference may lead into those.
    pub(crate) unsafe fn alias_at(&self, address: *mut u8, blocks: Range<usize>) -> io::Result<()> {
        check_blocks(&blocks, self.size);
        let moved = lock(&self.moved);
        let moved = moved.as_ref().expect("the blocks were prepared");
        // SAFETY: the caller's promise.
        unsafe { (moved.file).map(address, self.address().add(blocks.start), blocks.len()) }
    }

    /// Gives the memory back to the system. The pages and their aliases stay accessible, and may hold anything.
    pub fn forget_contents(&self) {
        // SAFETY: the pages are ours, and lend out no reference. If this fails, the memory is freed with the pages.
        let _ = unsafe { rustix::mm::madvise(self.address().cast(), self.size, Advice::LinuxDontNeed) };
        if let Some(moved) = lock(&self.moved).as_ref().filter(|moved| moved.file.is_ours()) {
            let _ = moved.file.discard(self.address(), self.size - self.size % BLOCK);
        }
    }
}

impl Drop for AliasablePages {
    fn drop(&mut self) {
        if lock(&self.moved).is_some() {
            self.forget_contents();
            // They may be kept for a later request, which expects private pages.
            // SAFETY: the pages are ours, and their owner is gone. If this fails, they are zeros all the same.
            let _ = unsafe { replace_with_zeros(self.address(), self.size) };
        }
    }
}
