//! The device addresses that shaders may use: those of buffers that are alive and whose memory is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use crate::buffer::Buffer;
use crate::memory::Memory;

#[derive(Default)]
pub(crate) struct Addresses(RwLock<Buffers>);

#[derive(Default)]
struct Buffers {
    /// By their first address, and then their identity, since buffers may overlap.
    all: BTreeMap<(u64, usize), Entry>,
    /// No buffer is larger, which ends a search.
    largest: u64,
    /// The number that were alive when the dead were last removed.
    survivors: usize,
}

struct Entry {
    range: Range<u64>,
    buffer: Weak<Buffer>,
    /// `None` for a sparse buffer.
    memory: Option<Weak<Memory>>,
}

impl Entry {
    fn is_alive(&self) -> bool {
        self.buffer.strong_count() > 0 && self.memory.as_ref().is_none_or(|memory| memory.strong_count() > 0)
    }
}

impl Buffers {
    /// The live buffers that start at or shortly before an address, nearest first.
    fn up_to(&self, address: u64, distance: u64) -> impl Iterator<Item = Range<u64>> {
        let near = self
            .all
            .range((address.saturating_sub(distance), 0)..=(address, usize::MAX));
        near.rev()
            .filter(|(_, entry)| entry.is_alive())
            .map(|(_, entry)| entry.range.clone())
    }
}

impl Addresses {
    /// Adds a buffer that has just been given its address.
    pub fn add(&self, buffer: &Arc<Buffer>, memory: Option<&Arc<Memory>>) {
        let mut buffers = self.0.write();
        if buffers.all.len() > 2 * buffers.survivors {
            buffers.all.retain(|_, entry| entry.is_alive());
            buffers.survivors = buffers.all.len();
        }
        buffers.largest = buffers.largest.max(buffer.size());
        let range = buffer.address()..buffer.address() + buffer.size();
        let entry = Entry {
            range,
            buffer: Arc::downgrade(buffer),
            memory: memory.map(Arc::downgrade),
        };
        buffers
            .all
            .insert((buffer.address(), Arc::as_ptr(buffer).addr()), entry);
    }

    /// A buffer that holds all of `bytes`.
    pub fn containing(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        let buffers = self.0.read();
        buffers
            .up_to(bytes.start, buffers.largest)
            .find(|buffer| bytes.end <= buffer.end)
    }

    /// The buffer that an address has most likely run off the end of.
    pub fn before(&self, address: u64) -> Option<Range<u64>> {
        let buffers = self.0.read();
        buffers.up_to(address, 2 * buffers.largest).next()
    }
}
