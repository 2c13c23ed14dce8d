//! Which parts of some memory, or of an image, have ever been written.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::memory::Allocation;

const WORD_BITS: u64 = u64::BITS as u64;

/// A bit for each granule of a range of addresses. A bit that is set stays so.
pub(super) struct Written {
    range: Range<u64>,
    granule: u64,
    /// Stands for all bits, so that mapping a large allocation touches none.
    is_full: AtomicBool,
    bits: Allocation,
    word_count: usize,
}

impl Written {
    /// Nothing so far. `None` if there is no memory for the bits.
    pub fn new(range: Range<u64>, granule: u64) -> Option<Self> {
        let word_count = (range.end - range.start).div_ceil(granule).div_ceil(WORD_BITS);
        Some(Self {
            range,
            granule,
            is_full: AtomicBool::new(false),
            bits: Allocation::new(word_count * size_of::<u64>() as u64).ok()?,
            word_count: word_count as usize,
        })
    }

    /// Whether every byte is known to have been written.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    /// Notes that some bytes are written. Those outside the range are ignored.
    #[inline]
    pub fn mark(&self, bytes: &Range<u64>) {
        if self.is_full() {
            return;
        }
        if bytes.start <= self.range.start && self.range.end <= bytes.end {
            return self.is_full.store(true, Relaxed);
        }
        for (word, mask) in self.words_of(bytes) {
            if word.load(Relaxed) & mask != mask {
                word.fetch_or(mask, Relaxed);
            }
        }
    }

    /// Whether any of some bytes has been written.
    #[inline]
    pub fn any(&self, bytes: &Range<u64>) -> bool {
        self.is_full() || self.words_of(bytes).any(|(word, mask)| word.load(Relaxed) & mask != 0)
    }

    /// Each word that has bits for some bytes, and those bits.
    #[inline]
    fn words_of(&self, bytes: &Range<u64>) -> impl Iterator<Item = (&AtomicU64, u64)> {
        // SAFETY: the allocation is aligned, holds this many words that started as zeros, and is used in no other way.
        let words = unsafe { std::slice::from_raw_parts(self.bits.address().cast::<AtomicU64>(), self.word_count) };
        let offset = |address: u64| address.clamp(self.range.start, self.range.end) - self.range.start;
        let (start, end) = (offset(bytes.start), offset(bytes.end));
        let bits = start / self.granule..end.div_ceil(self.granule);
        let indices = match start < end {
            true => bits.start / WORD_BITS..bits.end.div_ceil(WORD_BITS),
            false => 0..0,
        };
        indices.map(move |index| {
            let first = index * WORD_BITS;
            let from_start = u64::MAX << bits.start.saturating_sub(first);
            let to_end = u64::MAX >> (first + WORD_BITS).saturating_sub(bits.end);
            (&words[index as usize], from_start & to_end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_marked_bytes_count() {
        for marked in [1000..1001, 1063..1065, 1010..1200, 900..1064, 1299..2000] {
            let written = Written::new(1000..1300, 1).unwrap();
            written.mark(&marked);
            written.mark(&(1250..1250));
            for address in 1000..1300 {
                assert_eq!(written.any(&(address..address + 1)), marked.contains(&address));
            }
        }
    }
}
