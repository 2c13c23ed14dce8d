//! Whole pages of memory, in any number.
//!
//! A process may have about 65,000 mappings. The system counts neighbours as one, so it is the holes between them that
//! use the number up. While many [`Pages`] are alive, a freed one therefore leaves no hole: it gives up its memory,
//! keeps its addresses, and serves a later request.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::os::memory::{Mapping, page_size};

/// With more live [`Pages`] than this, freed ones are kept as spares.
const MANY: usize = 4096;

static LIVE: AtomicUsize = AtomicUsize::new(0);
/// By size and address. The lock is taken only while there are [`MANY`] pages, or when the system refuses more.
static SPARES: Mutex<BTreeMap<(usize, usize), Mapping>> = Mutex::new(BTreeMap::new());

fn spares() -> MutexGuard<'static, BTreeMap<(usize, usize), Mapping>> {
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The smallest spare that holds `size` bytes, unless it is over twice as large.
fn take_spare(size: usize) -> Option<Mapping> {
    let fitting = (size, 0)..=(size.saturating_mul(2), usize::MAX);
    spares().extract_if(fitting, |_, _| true).next().map(|(_, spare)| spare)
}

/// Unmaps the spares. In the order of their addresses, each widens the hole that its neighbour left.
fn release_spares() {
    let mut spares: Vec<Mapping> = std::mem::take(&mut *spares()).into_values().collect();
    spares.sort_by_key(Mapping::address);
    drop(spares);
}

/// Memory that reads as zero, and costs nothing but address space until it is touched.
pub struct Pages {
    /// Present until the drop.
    mapping: Option<Mapping>,
}

impl Pages {
    /// At least `size` bytes.
    pub fn new(size: usize) -> io::Result<Self> {
        let size = size
            .checked_next_multiple_of(page_size())
            .ok_or(io::ErrorKind::OutOfMemory)?;
        let spare = if LIVE.load(Relaxed) > MANY {
            take_spare(size)
        } else {
            None
        };
        let mapping = match spare {
            Some(spare) => spare,
            None => Mapping::new(size).or_else(|_| {
                release_spares();
                Mapping::new(size)
            })?,
        };
        LIVE.fetch_add(1, Relaxed);
        Ok(Self { mapping: Some(mapping) })
    }

    fn mapping(&self) -> &Mapping {
        self.mapping.as_ref().expect("present until the drop")
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.mapping().address()
    }

    /// Asks for huge pages in a range of the bytes. The system may decline.
    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        self.mapping().prefer_huge_pages(range);
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let Some(mut mapping) = self.mapping.take() else { return };
        let live = LIVE.fetch_sub(1, Relaxed) - 1;
        if live == MANY {
            release_spares();
        } else if live > MANY && mapping.discard().is_ok() {
            spares().insert((mapping.size(), mapping.address().addr()), mapping);
        }
    }
}
