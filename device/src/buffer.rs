//! Buffers: a size, and once bound an address.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use bytemuck::Pod;
use pipeline::descriptor::BufferDescriptor;
use pipeline::sparse::Holes;

use crate::Result;
use crate::memory::SparseRange;

/// The most bytes in a buffer.
pub const MAX_SIZE: u64 = 1 << 40;

/// A buffer. Commands and descriptors take [`Buffer::range`]s of it and do not refer to it again.
#[derive(Debug)]
pub struct Buffer {
    /// Whether the device can only copy it, so that what is copied into it is meant for the host.
    pub is_staging: bool,
    size: u64,
    address: AtomicU64,
    sparse: Option<Arc<SparseRange>>,
}

/// Bytes of device memory. The default is the empty range at address 0, which stands for no buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferRange {
    /// The first byte.
    pub address: u64,
    /// How many bytes.
    pub size: u64,
}

impl Buffer {
    /// A buffer that has no memory yet.
    pub fn new(size: u64) -> Self {
        Self {
            is_staging: false,
            size,
            address: AtomicU64::new(0),
            sparse: None,
        }
    }

    /// A sparse buffer, which has its address at once. Given `holes`, it may be used while it is only partly resident.
    pub fn sparse(size: u64, holes: Option<Arc<Holes>>) -> Result<Self> {
        let range = SparseRange::new(size, holes)?;
        Ok(Self {
            is_staging: false,
            size,
            address: AtomicU64::new(range.address()),
            sparse: Some(Arc::new(range)),
        })
    }

    /// What its memory is bound to, if it is sparse.
    pub fn sparse_range(&self) -> Option<&Arc<SparseRange>> {
        self.sparse.as_ref()
    }

    /// Gives the buffer its memory.
    pub fn bind(&self, address: u64) {
        self.address.store(address, Relaxed);
    }

    /// Bytes in the buffer.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The host and device address of the first byte; 0 before binding.
    pub fn address(&self) -> u64 {
        self.address.load(Relaxed)
    }

    /// `size` bytes from `offset`, cut off at the end of the buffer; so `VK_WHOLE_SIZE` means the rest.
    pub fn range(&self, offset: u64, size: u64) -> BufferRange {
        match self.address() {
            0 => BufferRange::default(),
            address => BufferRange {
                address,
                size: self.size,
            }
            .range(offset, size),
        }
    }

    /// Everything from `offset` on.
    pub fn rest(&self, offset: u64) -> BufferRange {
        self.range(offset, vk::WHOLE_SIZE)
    }
}

impl BufferRange {
    /// The bytes that a program names by their device address. Address 0 stands for no buffer.
    pub fn at(address: u64, size: u64) -> Self {
        let size = if address == 0 { 0 } else { size.min(MAX_SIZE) };
        Self { address, size }
    }

    /// `size` bytes from `offset`, cut off at the end of this range.
    pub fn range(self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size);
        Self {
            address: self.address + offset,
            size: size.min(self.size - offset),
        }
    }

    /// The first byte.
    pub fn pointer(self) -> *mut u8 {
        self.address as *mut u8
    }

    /// The value at the start of the range; zero if it does not fit.
    ///
    /// # Safety
    /// The range's memory must be alive.
    pub(crate) unsafe fn read<T: Pod>(self) -> T {
        if self.size < size_of::<T>() as u64 {
            return T::zeroed();
        }
        // SAFETY: the caller's promise, and the value fits.
        unsafe { self.pointer().cast::<T>().read_unaligned() }
    }

    /// The range as a uniform or storage buffer.
    pub fn descriptor(self) -> BufferDescriptor {
        BufferDescriptor {
            address: self.address,
            size: self.size.min(u32::MAX.into()),
        }
    }
}
