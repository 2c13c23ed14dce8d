//! The one memory heap: its size, and how much of it is in use.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use system::limits;

use super::MemoryError;

/// The account of a physical device's memory.
#[derive(Debug)]
pub struct Heap {
    size: u64,
    used: AtomicU64,
}

/// Bytes counted against a heap until this is dropped.
pub(super) struct Charge {
    heap: Arc<Heap>,
    size: u64,
}

impl Heap {
    /// A heap as large as the machine, the container and the address space allow, and no larger than `limit`.
    pub fn new(limit: Option<u64>) -> Arc<Self> {
        Arc::new(Self {
            size: limits::total_memory().min(limit.unwrap_or(u64::MAX)),
            used: AtomicU64::new(0),
        })
    }

    /// Bytes in the heap.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Bytes allocated.
    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// How much this process could have allocated in all, given what else uses the machine and the container. Never zero.
    pub fn budget(&self) -> u64 {
        self.used()
            .saturating_add(limits::available_memory())
            .min(self.size)
            .max(1)
    }

    pub(super) fn charge(self: &Arc<Self>, size: u64) -> Result<Charge, MemoryError> {
        self.used
            .fetch_update(Relaxed, Relaxed, |used| {
                used.checked_add(size).filter(|&total| total <= self.size)
            })
            .map(|_| Charge {
                heap: self.clone(),
                size,
            })
            .map_err(|used| MemoryError::HeapFull {
                requested: size,
                free: self.size - used,
                size: self.size,
            })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.heap.used.fetch_sub(self.size, Relaxed);
    }
}
