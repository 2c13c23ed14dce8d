//! The *holes* of sparse buffers: the blocks that have no memory.
//!
//! A hole can be read, and holds zeros. It stays so because all that writes to a buffer asks here first. The question
//! is about an address, since device addresses and descriptor buffers tell nothing of their buffer.
//!
//! The answer is in a table of two levels. The *directory* has an entry for each 4 GiB of addresses, which leads to a
//! *leaf* with two bits for each block. It starts with a leaf of zeros, and entries count from there.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use reactor::{Bool, Int, Long};
use system::memory::Pages;

use super::{BLOCK_BITS, BLOCK_SIZE, Segment};

/// Enough for addresses of 48 bits.
const DIRECTORY_ENTRIES: usize = 1 << 16;
const STATE_BITS: u32 = 2;
const STATE_MASK: u32 = (1 << STATE_BITS) - 1;
const BLOCKS_PER_WORD: u32 = u32::BITS / STATE_BITS;
/// The addresses that one leaf stands for.
const LEAF_SPAN: u64 = 1 << u32::BITS;
/// The addresses that one word of a leaf stands for.
const WORD_SPAN: u32 = BLOCKS_PER_WORD << BLOCK_BITS;

type Leaf = [AtomicU32; (LEAF_SPAN / WORD_SPAN as u64) as usize];

/// What a block of addresses is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockState {
    /// No part of a buffer that may have holes.
    Ordinary = 0,
    Resident = 1,
    Hole = 2,
}

#[repr(C)]
struct Directory {
    zeros: Leaf,
    /// The distance from `zeros` to each leaf.
    entries: [AtomicU64; DIRECTORY_ENTRIES],
}

/// The holes in all buffers of a device.
pub struct Holes {
    /// A [`Directory`], little of which is ever touched. An allocator might write all of its zeros.
    directory: Pages,
    /// The leaves that the directory leads to. Whoever changes one holds the lock.
    leaves: Mutex<Vec<Box<Leaf>>>,
    buffers: AtomicUsize,
}

/// The word of its leaf that has the state of an address's block.
fn word_of(address: u64) -> usize {
    (address as u32 / WORD_SPAN) as usize
}

/// Where the state of an address's block starts in its word.
fn shift_of(address: u64) -> u32 {
    (address as u32 >> BLOCK_BITS) % BLOCKS_PER_WORD * STATE_BITS
}

/// Gives a state to the blocks from that of one address up to and including that of another.
fn set_in_leaf(leaf: &Leaf, first: u64, last: u64, state: BlockState) {
    let states = u32::MAX / STATE_MASK * state as u32;
    let update = |word: &AtomicU32, mask: u32| word.store(word.load(Relaxed) & !mask | states & mask, Relaxed);
    let from_first = u32::MAX << shift_of(first);
    let up_to_last = u32::MAX >> (u32::BITS - STATE_BITS - shift_of(last));
    match &leaf[word_of(first)..=word_of(last)] {
        [] => {}
        [only] => update(only, from_first & up_to_last),
        [first, between @ .., last] => {
            update(first, from_first);
            between.iter().for_each(|word| word.store(states, Relaxed));
            update(last, up_to_last);
        }
    }
}

impl Holes {
    /// A table without buffers.
    pub fn new() -> io::Result<Holes> {
        Ok(Holes {
            directory: Pages::new(size_of::<Directory>())?,
            leaves: Mutex::default(),
            buffers: AtomicUsize::new(0),
        })
    }

    /// What generated code needs to look for holes.
    pub fn address(&self) -> u64 {
        self.directory.address() as u64
    }

    /// Whether there is any buffer that may have holes.
    #[inline]
    pub fn are_possible(&self) -> bool {
        self.buffers.load(Relaxed) > 0
    }

    /// Adds the blocks of a new buffer, which are all holes.
    pub fn add_buffer(&self, addresses: Range<u64>) {
        self.buffers.fetch_add(1, Relaxed);
        self.set(addresses, BlockState::Hole);
    }

    /// Undoes [`Holes::add_buffer`].
    pub fn remove_buffer(&self, addresses: Range<u64>) {
        self.set(addresses, BlockState::Ordinary);
        self.buffers.fetch_sub(1, Relaxed);
    }

    /// Gives a state to whole blocks.
    pub fn set(&self, addresses: Range<u64>, state: BlockState) {
        let mut leaves = self.leaves.lock().unwrap_or_else(PoisonError::into_inner);
        let mut start = addresses.start;
        while start < addresses.end {
            let end = (start + 1).next_multiple_of(LEAF_SPAN).min(addresses.end);
            if self.entry(start).load(Relaxed) == 0 {
                // SAFETY: it is nothing but integers.
                leaves.push(unsafe { Box::new_zeroed().assume_init() });
                let address = leaves[leaves.len() - 1].as_ptr() as u64;
                self.entry(start).store(address.wrapping_sub(self.address()), Release);
            }
            set_in_leaf(self.leaf(start), start, end - BLOCK_SIZE, state);
            start = end;
        }
    }

    fn entry(&self, address: u64) -> &AtomicU64 {
        // SAFETY: the pages hold a directory, which is nothing but atomic integers.
        let directory = unsafe { &*self.directory.address().cast::<Directory>() };
        &directory.entries[(address / LEAF_SPAN) as usize % DIRECTORY_ENTRIES]
    }

    fn leaf(&self, address: u64) -> &Leaf {
        let leaf = self.address().wrapping_add(self.entry(address).load(Acquire)) as *const Leaf;
        // SAFETY: an entry leads to the zeros or to one of `leaves`, and none of those is freed before `self`.
        unsafe { &*leaf }
    }

    fn state(&self, address: u64) -> u32 {
        self.leaf(address)[word_of(address)].load(Relaxed) >> shift_of(address) & STATE_MASK
    }

    /// Whether an address is in a buffer that may have holes.
    #[inline]
    pub fn is_sparse(&self, address: u64) -> bool {
        self.are_possible() && self.state(address) != BlockState::Ordinary as u32
    }

    /// Whether a write to an address must be dropped.
    #[inline]
    pub fn contains(&self, address: u64) -> bool {
        self.are_possible() && self.state(address) == BlockState::Hole as u32
    }

    /// The bytes from an address to the end of its block.
    pub fn segment(&self, address: u64) -> Segment {
        Segment {
            memory: (!self.contains(address)).then_some(address),
            size: BLOCK_SIZE - address % BLOCK_SIZE,
        }
    }
}

/// [`Holes`] in generated code, from their uniform [address](Holes::address). Any address may be asked about.
#[derive(Clone, Copy)]
pub(crate) struct HoleLookup(pub Long);

impl HoleLookup {
    fn state(self, address: Long) -> Int {
        let entry = (address.high() & (DIRECTORY_ENTRIES as u32 - 1)) * size_of::<AtomicU64>() as u32;
        let distance: Long = (self.0.at(size_of::<Leaf>()).at(entry)).invariant().load();
        let word = (address.low() >> WORD_SPAN.ilog2()) * size_of::<AtomicU32>() as u32;
        let states: Int = (self.0 + distance).at(word).invariant().load();
        let shift = (address.low() >> BLOCK_BITS & (BLOCKS_PER_WORD - 1)) * STATE_BITS;
        states >> shift & STATE_MASK
    }

    /// See [`Holes::is_sparse`].
    pub fn is_sparse(self, address: Long) -> Bool {
        self.state(address).ne(BlockState::Ordinary as u32)
    }

    /// See [`Holes::contains`].
    pub fn contains(self, address: Long) -> Bool {
        self.state(address).eq(BlockState::Hole as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_are_kept_across_words_and_leaves() {
        let block = |number: u64| 5 * LEAF_SPAN - 40 * BLOCK_SIZE + number * BLOCK_SIZE;
        let holes = Holes::new().unwrap();
        holes.add_buffer(block(1)..block(50));
        holes.set(block(3)..block(45), BlockState::Resident);
        for number in 0..52 {
            let is_sparse = (1..50).contains(&number);
            let is_hole = is_sparse && !(3..45).contains(&number);
            for address in [block(number), block(number + 1) - 1] {
                assert_eq!(
                    (holes.is_sparse(address), holes.contains(address)),
                    (is_sparse, is_hole)
                );
            }
        }
        holes.remove_buffer(block(1)..block(50));
        assert!(!holes.are_possible() && (0..52).all(|number| holes.state(block(number)) == 0));
    }
}
