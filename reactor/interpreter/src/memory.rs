//! The handlers that reach memory outside the registers.
//!
//! # Safety
//! Each function here needs the accesses that it describes to be valid, which the caller of the program has promised.
//! Only atomics need to be aligned.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

use bytemuck::cast;

use crate::address::{pointer, read, write};
use crate::isa::{Isa, PART_LANES, Part, Quad, lanes_of};
use crate::operand::{Address, PerQuad, Register};

/// Where each lane of a gather or scatter is.
pub trait Addresses: Copy {
    fn of(self, lane: usize) -> u64;
}

/// A start, and an unsigned offset for each lane.
#[derive(Clone, Copy)]
pub struct Offsets(pub u64, pub Register);

impl Addresses for Offsets {
    #[inline(always)]
    fn of(self, lane: usize) -> u64 {
        self.0.wrapping_add(self.1.lane(lane).into())
    }
}

/// The pointers of the first two lanes of each quad, those of the last two, and a displacement.
#[derive(Clone, Copy)]
pub struct Pointers(pub (Register, Register, u64));

impl Addresses for Pointers {
    #[inline(always)]
    fn of(self, lane: usize) -> u64 {
        let (first, last, displacement) = self.0;
        let pairs = if lane & 2 == 0 { first } else { last };
        let low = lane / 4 * 4 + lane % 2 * 2;
        (u64::from(pairs.lane(low)) | u64::from(pairs.lane(low + 1)) << 32).wrapping_add(displacement)
    }
}

/// A start, and the bytes from each lane to the next.
#[derive(Clone, Copy)]
pub struct Row(pub u64, pub u32);

impl Addresses for Row {
    #[inline(always)]
    fn of(self, lane: usize) -> u64 {
        self.0.wrapping_add(lane as u64 * u64::from(self.1))
    }
}

/// Fills a register from what `quad` gives for each quad. One store of a whole part lets the next load start at once.
#[inline(always)]
pub fn fill_quads(isa: impl Isa, to: Register, quad: impl Fn(usize) -> Quad) {
    for part in 0..to.parts() {
        let first = part * 4;
        let quads = [quad(first), quad(first + 1), quad(first + 2), quad(first + 3)];
        to.set_part(part, isa.join_quads(quads));
    }
}

/// Loads a word for every lane.
#[inline(always)]
pub unsafe fn gather_words(isa: impl Isa, to: Register, from: Offsets) {
    // SAFETY: the caller's promise. A lane beyond the last stands for an earlier one.
    let word = |lane| unsafe { read::<u32>(from.of(lane)) };
    fill_quads(
        isa,
        to,
        #[inline(always)]
        |quad| {
            [
                word(4 * quad),
                word(4 * quad + 1),
                word(4 * quad + 2),
                word(4 * quad + 3),
            ]
        },
    );
}

/// Gives each quad 8 bytes from its lane `first`, and 8 from the next.
#[inline(always)]
pub unsafe fn gather_pairs(isa: impl Isa, to: Register, from: impl Addresses, first: u32) {
    // SAFETY: the caller's promise. A lane beyond the last stands for an earlier one.
    let pair = |lane| unsafe { read::<u64>(from.of(lane)) };
    let first = first as usize & 2;
    fill_quads(
        isa,
        to,
        #[inline(always)]
        |quad| cast([pair(4 * quad + first), pair(4 * quad + first + 1)]),
    );
}

/// Loads 1, 2 or 4 bytes for the lanes of a mask. The others get zero.
#[inline(never)]
pub unsafe fn gather(to: Register, from: impl Addresses, mask: u64, bytes: u32) {
    to.fill(|_| [0; PART_LANES]);
    let lanes = lanes_of(mask);
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            1 => lanes.for_each(|lane| to.set_lane(lane, read::<u8>(from.of(lane)).into())),
            2 => lanes.for_each(|lane| to.set_lane(lane, read::<u16>(from.of(lane)).into())),
            _ => lanes.for_each(|lane| to.set_lane(lane, read(from.of(lane)))),
        }
    }
}

/// Stores 1, 2 or 4 bytes of the lanes of a mask, from the lowest.
#[inline(never)]
pub unsafe fn scatter(value: Register, to: impl Addresses, mask: u64, bytes: u32) {
    let lanes = lanes_of(mask);
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            1 => lanes.for_each(|lane| write(to.of(lane), value.lane(lane) as u8)),
            2 => lanes.for_each(|lane| write(to.of(lane), value.lane(lane) as u16)),
            _ => lanes.for_each(|lane| write(to.of(lane), value.lane(lane))),
        }
    }
}

/// Stores each quad at its own address, from the first.
#[inline(always)]
pub unsafe fn store_quads(value: Register, to: PerQuad<Address>) {
    for quad in 0..value.lanes() / 4 {
        let quads: [Quad; 4] = cast(value.part(quad / 4));
        // SAFETY: the caller's promise.
        unsafe { write(to.get(quad), quads[quad % 4]) };
    }
}

/// Reads 16 lanes, replaces those of a mask, and writes all back.
#[inline(always)]
pub unsafe fn merge_part(isa: impl Isa, value: Part, address: u64, mask: u16) {
    // SAFETY: the caller's promise.
    unsafe { write(address, isa.select(mask, value, read(address))) };
}

/// As [`merge_part`], for 4 lanes.
#[inline(always)]
pub unsafe fn merge_quad(isa: impl Isa, value: Quad, address: u64, mask: u16) {
    // SAFETY: the caller's promise.
    unsafe { write(address, isa.select_quad(mask, value, read(address))) };
}

macro_rules! atomics {
    ($($modify:ident, $exchange:ident: $word:ty, $unsigned:ty, $signed:ty;)*) => {$(
        /// Combines a value into memory, and gives what was there. The operations are numbered in the order of this
        /// list: add, subtract, and, or, xor, signed and unsigned minimum, signed and unsigned maximum, exchange.
        #[inline(never)]
        pub unsafe fn $modify(address: u64, value: $word, operation: u32) -> $word {
            // SAFETY: the caller's promise.
            let unsigned = unsafe { <$unsigned>::from_ptr(pointer(address)) };
            // SAFETY: the same word.
            let signed = unsafe { <$signed>::from_ptr(pointer(address)) };
            match operation {
                0 => unsigned.fetch_add(value, SeqCst),
                1 => unsigned.fetch_sub(value, SeqCst),
                2 => unsigned.fetch_and(value, SeqCst),
                3 => unsigned.fetch_or(value, SeqCst),
                4 => unsigned.fetch_xor(value, SeqCst),
                5 => signed.fetch_min(value.cast_signed(), SeqCst).cast_unsigned(),
                6 => unsigned.fetch_min(value, SeqCst),
                7 => signed.fetch_max(value.cast_signed(), SeqCst).cast_unsigned(),
                8 => unsigned.fetch_max(value, SeqCst),
                _ => unsigned.swap(value, SeqCst),
            }
        }

        /// Stores `new` if memory holds `expected`, and gives what was there.
        #[inline(always)]
        pub unsafe fn $exchange(address: u64, expected: $word, new: $word) -> $word {
            // SAFETY: the caller's promise.
            let word = unsafe { <$unsigned>::from_ptr(pointer(address)) };
            word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old)
        }
    )*};
}

atomics! {
    modify32, compare_exchange32: u32, AtomicU32, AtomicI32;
    modify64, compare_exchange64: u64, AtomicU64, AtomicI64;
}
