//! Memory that is not coherent: the host maps a copy, which only flushes and invalidations bring into step.
//!
//! A flush may write back only what the host has written, since the device may have changed the rest. No portable way
//! tells of the host's writes, so each word of the copy is compared with its *clean* value: the one that the driver
//! last saw there.
//!
//! That would miss a host that writes the clean value again, after the device has changed the word. So before the host
//! can learn that work is done, each word that the device has changed *expires*: it becomes garbage in the copy, and
//! clean as such. A host that reads it without an invalidation gets that garbage.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Allocation, Memory, MemoryError};
use crate::strict::{GARBAGE_WORDS, Garbage, Seed};

const WORD: u64 = 4;
/// The words that are tracked together.
const PAGE: usize = GARBAGE_WORDS;

/// What the host sees of one allocation that is not coherent.
pub(super) struct HostCache {
    memory: Arc<Allocation>,
    words: usize,
    seed: Seed,
    starts_zeroed: bool,
    /// Made when the memory is first mapped.
    copy: Mutex<Option<HostCopy>>,
}

struct HostCopy {
    mapped: Allocation,
    garbage: Box<Garbage>,
    /// The clean values of each page. `None` if they are all garbage.
    clean: Vec<Option<Box<[u32; PAGE]>>>,
}

/// One word, in all its places.
struct Word<'a> {
    device: &'a AtomicU32,
    host: &'a AtomicU32,
    clean: &'a mut u32,
    garbage: u32,
}

impl Word<'_> {
    fn flush(&mut self) {
        let written = self.host.load(Relaxed);
        if written != *self.clean {
            self.device.store(written, Relaxed);
            *self.clean = written;
        }
    }

    fn invalidate(&mut self) {
        let current = self.device.load(Relaxed);
        if current != *self.clean {
            self.show(current);
        }
    }

    fn expire(&mut self) {
        if *self.clean != self.garbage && self.device.load(Relaxed) != *self.clean {
            self.show(self.garbage);
        }
    }

    fn show(&mut self, value: u32) {
        self.host.store(value, Relaxed);
        *self.clean = value;
    }
}

impl HostCache {
    /// The first byte of the host's copy.
    pub fn map(&self) -> Result<*mut u8, MemoryError> {
        let mut copy = self.copy.lock();
        if let Some(copy) = &*copy {
            return Ok(copy.mapped.address());
        }
        let size = self.words as u64 * WORD;
        let mapped = Allocation::new(size)?;
        let garbage = Box::new(self.seed.garbage());
        if !self.starts_zeroed {
            // SAFETY: the allocation is new, and has this size.
            unsafe { mapped.fill(size, &garbage) };
        }
        let zeros = self.starts_zeroed.then(|| Box::new([0; PAGE]));
        let copy = copy.insert(HostCopy {
            mapped,
            garbage,
            clean: vec![zeros; self.words.div_ceil(PAGE)],
        });
        self.expire_in(copy);
        Ok(copy.mapped.address())
    }

    /// Gives the device what the host has written to some bytes.
    pub fn flush(&self, bytes: Range<u64>) {
        self.update(bytes, |mut word| word.flush());
    }

    /// Gives the host what the device has written to some bytes.
    pub fn invalidate(&self, bytes: Range<u64>) {
        self.update(bytes, |mut word| word.invalidate());
    }

    fn update(&self, bytes: Range<u64>, change: impl Fn(Word)) {
        let Some(copy) = &mut *self.copy.lock() else {
            return;
        };
        let first = (bytes.start / WORD) as usize;
        let end = (bytes.end.div_ceil(WORD) as usize).min(self.words);
        for page in first / PAGE..end.div_ceil(PAGE) {
            self.update_page(copy, page, first..end, &change);
        }
    }

    fn expire_in(&self, copy: &mut HostCopy) {
        for page in 0..copy.clean.len() {
            if copy.clean[page].is_some() {
                self.update_page(copy, page, 0..self.words, |mut word| word.expire());
            }
        }
    }

    /// Changes those of some words that lie in a page.
    fn update_page(&self, copy: &mut HostCopy, page: usize, words: Range<usize>, change: impl Fn(Word)) {
        let [device, host] = [&*self.memory, &copy.mapped].map(|allocation| {
            // SAFETY: both allocations are aligned, and hold these words with their slack. Others reach them only
            // through raw pointers.
            unsafe { std::slice::from_raw_parts(allocation.address().cast::<AtomicU32>(), self.words) }
        });
        let clean = copy.clean[page].get_or_insert_with(|| copy.garbage.clone());
        let start = page * PAGE;
        for index in words.start.max(start)..words.end.min(start + PAGE) {
            change(Word {
                device: &device[index],
                host: &host[index],
                clean: &mut clean[index % PAGE],
                garbage: copy.garbage[index % PAGE],
            });
        }
        copy.clean[page].take_if(|clean| *clean == copy.garbage);
    }
}

/// The host's caches of all the memory of a device that is not coherent.
#[derive(Default)]
pub struct HostCaches(Mutex<Vec<Weak<HostCache>>>);

impl HostCaches {
    /// Makes new memory need flushes and invalidations. Unless it `starts_zeroed`, the host first sees garbage.
    pub fn add(&self, memory: &mut Memory, seed: Seed, starts_zeroed: bool) {
        let cache = memory.host_cache.insert(Arc::new(HostCache {
            memory: memory.block.clone(),
            words: memory.size.div_ceil(WORD) as usize,
            seed,
            starts_zeroed,
            copy: Mutex::new(None),
        }));
        let mut caches = self.0.lock();
        caches.retain(|cache| cache.strong_count() > 0);
        caches.push(Arc::downgrade(cache));
    }

    /// Turns all that the device has changed into garbage for the host. This must precede any signal that the host sees.
    pub(crate) fn expire(&self) {
        for cache in self.0.lock().iter().filter_map(Weak::upgrade) {
            if let Some(copy) = &mut *cache.copy.lock() {
                cache.expire_in(copy);
            }
        }
    }

    /// Flushes and invalidates whatever lies at some device addresses.
    pub(crate) fn make_coherent(&self, addresses: &Range<u64>) {
        for cache in self.0.lock().iter().filter_map(Weak::upgrade) {
            let base = cache.memory.address() as u64;
            let bytes = addresses.start.saturating_sub(base)..addresses.end.saturating_sub(base);
            cache.flush(bytes.clone());
            cache.invalidate(bytes);
        }
    }
}
