//! Device memory, which is host memory.
//!
//! A device address is the host pointer, and mapping does nothing. New memory reads as zero. Small allocations come
//! from the allocator; the others are mappings, which cost nothing until they are touched. Every allocation that the
//! driver makes or imports by file descriptor is followed by [`SLACK`] readable bytes, so that a routine may load a
//! whole vector where only its first bytes matter. An imported host pointer has no slack.
//!
//! A strict device fills new memory with garbage, and the host maps [a copy](host_cache) of memory that is not coherent.

mod heap;
mod host_cache;
mod source;
mod sparse;

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use system::aliasing::AliasablePages;
use system::memory::Pages;
use system::shared::{BorrowedHandle, Handle, SharedMemory};

use crate::strict::{Garbage, Seed};
pub use heap::Heap;
use host_cache::HostCache;
pub use host_cache::HostCaches;
pub(crate) use source::Source;
pub(crate) use sparse::check_blocks;
pub use sparse::{Backing, SparseRange};

/// The alignment of every allocation, and the most that a buffer or image asks for.
pub const ALIGNMENT: u64 = 64;
/// Readable bytes after the end of an allocation.
pub const SLACK: u64 = 256;

/// Below this size, zeroing bytes from the allocator is cheaper than two system calls and the page faults.
const SMALLEST_MAPPING: u64 = 64 << 10;
/// From this size on, huge pages save more in faults and TLB misses than they waste in untouched bytes.
const SMALLEST_HUGE_MAPPING: u64 = 4 << 20;

/// Stands for memory that may be anywhere.
pub(crate) const ALL_ADDRESSES: Range<u64> = 0..u64::MAX;

/// Whether two ranges have an address in common.
pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Why memory could not be had.
#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    /// The heap has too little left.
    #[error("{requested} bytes were asked of a heap that has {free} of {size} left")]
    HeapFull {
        /// Bytes asked for.
        requested: u64,
        /// Bytes not in use.
        free: u64,
        /// Bytes in the heap.
        size: u64,
    },
    /// The operating system refused.
    #[error("the system refused {0} bytes of memory: {1}")]
    System(u64, std::io::Error),
    /// A file descriptor or pointer cannot be imported.
    #[error("cannot import memory: {0}")]
    BadHandle(String),
    /// No file descriptor could be made.
    #[error("cannot export memory: {0}")]
    Export(std::io::Error),
}

impl From<MemoryError> for crate::Error {
    fn from(error: MemoryError) -> Self {
        let code = match error {
            MemoryError::HeapFull { .. } | MemoryError::System(..) => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            MemoryError::BadHandle(_) => vk::Result::ERROR_INVALID_EXTERNAL_HANDLE,
            MemoryError::Export(_) => vk::Result::ERROR_TOO_MANY_OBJECTS,
        };
        Self::new(code, error)
    }
}

/// A cache line: the unit of small allocations.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Line([u8; ALIGNMENT as usize]);

/// Zeroed, aligned bytes with slack, reached only through their address. They count against no heap.
pub struct Allocation {
    address: *mut u8,
    owner: Owner,
}

#[expect(dead_code, reason = "the fields are held for their destructors")]
enum Owner {
    Allocator(Vec<Line>),
    Pages(Pages),
    Aliasable(AliasablePages),
    Shared(SharedMemory),
    Application,
}

// SAFETY: an allocation hands out only its address; Vulkan makes the application order all access to the bytes.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Allocates `size` bytes.
    pub fn new(size: u64) -> Result<Self, MemoryError> {
        let refused = |error| MemoryError::System(size, error);
        let padded = size.saturating_add(SLACK);
        if size >= SMALLEST_MAPPING {
            let pages = Pages::new(padded as usize).map_err(refused)?;
            if padded >= SMALLEST_HUGE_MAPPING {
                pages.prefer_huge_pages(0..padded as usize);
            }
            return Ok(Self {
                address: pages.address(),
                owner: Owner::Pages(pages),
            });
        }
        let mut lines = bytemuck::try_zeroed_vec::<Line>(padded.div_ceil(ALIGNMENT) as usize)
            .map_err(|()| refused(std::io::ErrorKind::OutOfMemory.into()))?;
        Ok(Self {
            address: lines.as_mut_ptr().cast(),
            owner: Owner::Allocator(lines),
        })
    }

    /// As [`Allocation::new`], but any whole blocks of it can be bound to sparse resources.
    fn aliasable(size: u64) -> Result<Self, MemoryError> {
        if size < pipeline::sparse::BLOCK_SIZE {
            return Self::new(size);
        }
        let padded = size.saturating_add(SLACK);
        let pages = AliasablePages::new(padded as usize).map_err(|error| MemoryError::System(size, error))?;
        if padded >= SMALLEST_HUGE_MAPPING {
            pages.prefer_huge_pages();
        }
        Ok(Self {
            address: pages.address(),
            owner: Owner::Aliasable(pages),
        })
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.address
    }

    /// Repeats garbage over the first `size` bytes.
    ///
    /// # Safety
    /// It must have that many, and nothing else may be using them.
    unsafe fn fill(&self, size: u64, garbage: &Garbage) {
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.address, size as usize) };
        let garbage = bytemuck::bytes_of(garbage);
        for chunk in bytes.chunks_mut(garbage.len()) {
            chunk.copy_from_slice(&garbage[..chunk.len()]);
        }
    }
}

impl From<SharedMemory> for Allocation {
    fn from(memory: SharedMemory) -> Self {
        Self {
            address: memory.address(),
            owner: Owner::Shared(memory),
        }
    }
}

/// One allocation of device memory.
pub struct Memory {
    /// Whether its type lets the host map it.
    pub is_host_visible: bool,
    block: Arc<Allocation>,
    size: u64,
    use_so_far: Mutex<Use>,
    /// `None` if it is coherent.
    host_cache: Option<Arc<HostCache>>,
    _charge: Option<heap::Charge>,
}

/// What has been given the address of some memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    None,
    /// The host, or resources that are not sparse.
    Ordinary,
    /// Sparse resources, and perhaps others too.
    Sparse,
}

impl Memory {
    fn new(block: Allocation, size: u64, charge: Option<heap::Charge>) -> Self {
        Self {
            is_host_visible: true,
            block: Arc::new(block),
            size,
            use_so_far: Mutex::new(Use::None),
            host_cache: None,
            _charge: charge,
        }
    }

    /// Allocates memory that only this process sees.
    pub fn allocate(heap: &Arc<Heap>, size: u64) -> Result<Self, MemoryError> {
        let charge = heap.charge(size)?;
        Ok(Self::new(Allocation::aliasable(size)?, size, Some(charge)))
    }

    /// Allocates memory that [`Self::export`] can share with another device or process.
    pub fn allocate_shared(heap: &Arc<Heap>, size: u64) -> Result<Self, MemoryError> {
        let charge = heap.charge(size)?;
        let refused = |error| MemoryError::System(size, error);
        let block = SharedMemory::new("swiftlet", size + SLACK).map_err(refused)?.into();
        Ok(Self::new(block, size, Some(charge)))
    }

    /// Maps memory that [`Self::export`] gave out. The caller keeps its file descriptor.
    pub fn import_file(heap: &Arc<Heap>, file: BorrowedHandle<'_>, size: u64) -> Result<Self, MemoryError> {
        let memory = SharedMemory::import(file).map_err(|error| MemoryError::BadHandle(error.to_string()))?;
        let held = memory.size().saturating_sub(SLACK);
        if held < size {
            return Err(MemoryError::BadHandle(format!(
                "the file holds {held} bytes, not {size}"
            )));
        }
        let charge = heap.charge(size)?;
        Ok(Self::new(memory.into(), size, Some(charge)))
    }

    /// Wraps memory that the application owns and keeps alive.
    pub fn import_host(address: *mut u8, size: u64) -> Result<Self, MemoryError> {
        if address.is_null() || !(address as u64).is_multiple_of(ALIGNMENT) {
            return Err(MemoryError::BadHandle(format!(
                "the host pointer {address:p} is null or misaligned"
            )));
        }
        let owner = Owner::Application;
        Ok(Self::new(Allocation { address, owner }, size, None))
    }

    /// A new file descriptor for shared memory.
    pub fn export(&self) -> Result<Handle, MemoryError> {
        let Owner::Shared(memory) = &self.block.owner else {
            return Err(MemoryError::Export(std::io::Error::other(
                "it was not allocated for export",
            )));
        };
        memory.export().map_err(MemoryError::Export)
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        let mut use_so_far = self.use_so_far.lock();
        if *use_so_far == Use::None {
            *use_so_far = Use::Ordinary;
        }
        self.block.address
    }

    /// The address of `size` bytes at `offset`, if they are inside the allocation.
    pub fn range(&self, offset: u64, size: u64) -> Option<u64> {
        (offset.checked_add(size)? <= self.size).then(|| self.address() as u64 + offset)
    }

    /// Fills new memory with garbage.
    ///
    /// # Safety
    /// Nothing may be using it, so it must not be imported.
    pub unsafe fn fill_with_garbage(&mut self, seed: Seed) {
        // A sparse bind takes unused memory for zeros.
        *self.use_so_far.get_mut() = Use::Ordinary;
        // SAFETY: the block has this size, and the rest is the caller's promise.
        unsafe { self.block.fill(self.size, &seed.garbage()) };
    }

    /// The first byte as the host sees it.
    pub fn map(&self) -> Result<*mut u8, MemoryError> {
        let address = self.address();
        self.host_cache.as_ref().map_or(Ok(address), |cache| cache.map())
    }

    /// Gives the device what the host has written to some bytes.
    pub fn flush(&self, bytes: Range<u64>) {
        if let Some(cache) = &self.host_cache {
            cache.flush(bytes);
        }
    }

    /// Gives the host what the device has written to some bytes.
    pub fn invalidate(&self, bytes: Range<u64>) {
        if let Some(cache) = &self.host_cache {
            cache.invalidate(bytes);
        }
    }

    /// Bytes allocated, without the slack.
    pub fn size(&self) -> u64 {
        self.size
    }
}
