//! The kinds of operand. All access to registers and to the instructions themselves is in this file.
//!
//! One type describes an operand to the verifier and decodes it for the handler, so the two cannot disagree.

use std::marker::PhantomData;

use crate::isa::{Isa, PART_LANES, Part, Quad};

/// The size of a vector register.
pub const fn vector_bytes(lanes: usize) -> usize {
    lanes.div_ceil(PART_LANES) * size_of::<Part>()
}

/// What one word of an instruction is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// The offset of a vector register.
    Vector,
    /// The offset of 16 lanes.
    Part,
    /// The offset of 4 lanes.
    Quad,
    /// The offset of a scalar register.
    Long,
    /// The offset of 32 bits: half of a scalar register, or a lane of a vector.
    Word,
    /// Any number.
    Number,
    /// The index of an instruction's first word.
    Target,
}

impl Kind {
    /// How many bytes of the frame the operand reaches, if it is an offset.
    pub(crate) fn reach(self, lanes: usize) -> Option<usize> {
        match self {
            Kind::Vector => Some(vector_bytes(lanes)),
            Kind::Part => Some(size_of::<Part>()),
            Kind::Quad => Some(size_of::<Quad>()),
            Kind::Long => Some(size_of::<u64>()),
            Kind::Word => Some(size_of::<u32>()),
            Kind::Number | Kind::Target => None,
        }
    }
}

/// A place in a running program.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub next: *const u32,
    pub frame: *mut u8,
    /// A power of two.
    pub lanes: usize,
}

impl Cursor {
    /// Takes the next words as they are.
    ///
    /// # Safety
    /// They must be in the program, and be a valid `T`.
    #[inline(always)]
    pub unsafe fn take<T>(&mut self) -> T {
        let words = self.next.cast::<T>();
        self.next = words.wrapping_add(1).cast();
        // SAFETY: the caller's promise.
        unsafe { words.read_unaligned() }
    }

    /// Keeps the compiler from merging the ends of handlers, which would cost each instruction more jumps.
    #[inline(always)]
    pub fn end_handler(&mut self) {
        // SAFETY: this does nothing.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) self.next, options(nostack, preserves_flags)) };
    }
}

/// A way to read some words of an instruction.
pub(crate) trait Operand {
    /// What the handler gets.
    type Value;

    /// Adds the kind of each word.
    fn describe(lanes: usize, kinds: &mut Vec<Kind>);

    /// How many words that adds.
    fn words(lanes: usize) -> usize;

    /// Reads the operand and moves past it.
    ///
    /// # Safety
    /// The next words must have passed the verifier as what `describe` gives, for the cursor's frame and lanes. The
    /// frame must outlive the value.
    unsafe fn decode(cursor: &mut Cursor) -> Self::Value;
}

/// Defines operands of one word. Each row gets that word as a number, and as a pointer into the frame.
macro_rules! words {
    (
        |$word:ident, $place:ident, $lanes:ident|
        $($(#[$doc:meta])* $name:ident: $kind:ident -> $value:ty = $decoded:expr;)*
    ) => {$(
        $(#[$doc])*
        pub(crate) struct $name;

        impl Operand for $name {
            type Value = $value;

            fn describe(_: usize, kinds: &mut Vec<Kind>) {
                kinds.push(Kind::$kind);
            }

            #[inline(always)]
            fn words(_: usize) -> usize {
                1
            }

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn decode(cursor: &mut Cursor) -> $value {
                // SAFETY: the verifier has seen that the word is there, and that the frame holds the bytes that its
                // kind reaches. No row reads more.
                unsafe {
                    let $word: u32 = cursor.take();
                    let $place = cursor.frame.wrapping_add($word as usize);
                    let $lanes = cursor.lanes;
                    $decoded
                }
            }
        }
    )*};
}

words! {
    |word, place, lanes|
    Vector: Vector -> Register = Register { start: place, lanes };
    /// The scalar register that takes a result.
    Out: Long -> ScalarRegister = ScalarRegister(place);
    PartOf: Part -> Part = place.cast::<Part>().read_unaligned();
    QuadOf: Quad -> Quad = place.cast::<Quad>().read_unaligned();
    Long: Long -> u64 = place.cast::<u64>().read_unaligned();
    SignedLong: Long -> i64 = place.cast::<i64>().read_unaligned();
    Mask: Long -> u64 = place.cast::<u64>().read_unaligned();
    Word: Word -> u32 = place.cast::<u32>().read_unaligned();
    Signed: Word -> i32 = place.cast::<i32>().read_unaligned();
    Number: Number -> u32 = word;
    /// A number that is extended by its sign.
    Displacement: Number -> u64 = word as i32 as u64;
    /// The address of a place in the frame.
    Slot: Number -> u64 = place.expose_provenance() as u64;
    Target: Target -> usize = word as usize;
}

/// A vector register of a running program.
#[derive(Clone, Copy)]
pub(crate) struct Register {
    start: *mut u8,
    lanes: usize,
}

impl Register {
    #[inline(always)]
    pub fn lanes(self) -> usize {
        self.lanes
    }

    #[inline(always)]
    pub fn parts(self) -> usize {
        self.lanes.div_ceil(PART_LANES)
    }

    #[inline(always)]
    fn part_place(self, index: usize) -> *mut Part {
        assert!(index < self.parts());
        self.start.cast::<Part>().wrapping_add(index)
    }

    #[inline(always)]
    fn lane_place(self, index: usize) -> *mut u32 {
        self.start.cast::<u32>().wrapping_add(index & (self.lanes - 1))
    }

    #[inline(always)]
    pub fn part(self, index: usize) -> Part {
        // SAFETY: the place is within the register, which is within the frame.
        unsafe { self.part_place(index).read_unaligned() }
    }

    #[inline(always)]
    pub fn set_part(self, index: usize, value: Part) {
        // SAFETY: the place is within the register, which is within the frame.
        unsafe { self.part_place(index).write_unaligned(value) }
    }

    /// A lane, modulo their number.
    #[inline(always)]
    pub fn lane(self, index: usize) -> u32 {
        // SAFETY: the place is within the register, which is within the frame.
        unsafe { self.lane_place(index).read_unaligned() }
    }

    #[inline(always)]
    pub fn set_lane(self, index: usize, value: u32) {
        // SAFETY: the place is within the register, which is within the frame.
        unsafe { self.lane_place(index).write_unaligned(value) }
    }

    /// Sets each part to what `part` gives for its index.
    #[inline(always)]
    pub fn fill(self, part: impl Fn(usize) -> Part) {
        for index in 0..self.parts() {
            self.set_part(index, part(index));
        }
    }
}

/// A scalar register of a running program.
pub(crate) struct ScalarRegister(*mut u8);

impl ScalarRegister {
    #[inline(always)]
    pub fn set(self, value: impl Into<u64>) {
        // SAFETY: the register is within the frame.
        unsafe { self.0.cast::<u64>().write_unaligned(value.into()) }
    }
}

/// Several numbers in a row.
pub(crate) struct Numbers<const COUNT: usize>;

impl<const COUNT: usize> Operand for Numbers<COUNT> {
    type Value = [u32; COUNT];

    fn describe(_: usize, kinds: &mut Vec<Kind>) {
        kinds.extend([Kind::Number; COUNT]);
    }

    #[inline(always)]
    fn words(_: usize) -> usize {
        COUNT
    }

    #[inline(always)]
    unsafe fn decode(cursor: &mut Cursor) -> [u32; COUNT] {
        // SAFETY: the verifier has seen that the words are there.
        unsafe { cursor.take() }
    }
}

/// One `T` for every `LANES` lanes, a power of two.
pub(crate) struct List<T, const LANES: usize>(Cursor, PhantomData<T>);

pub(crate) type PerLane<T> = List<T, 1>;
pub(crate) type PerQuad<T> = List<T, 4>;
pub(crate) type PerPart<T> = List<T, PART_LANES>;

impl<T: Operand, const LANES: usize> Operand for List<T, LANES> {
    type Value = Self;

    fn describe(lanes: usize, kinds: &mut Vec<Kind>) {
        (0..lanes.div_ceil(LANES)).for_each(|_| T::describe(lanes, kinds));
    }

    #[inline(always)]
    fn words(lanes: usize) -> usize {
        lanes.div_ceil(LANES) * T::words(lanes)
    }

    #[inline(always)]
    unsafe fn decode(cursor: &mut Cursor) -> Self {
        let list = List(*cursor, PhantomData);
        cursor.next = cursor.next.wrapping_add(Self::words(cursor.lanes));
        list
    }
}

impl<T: Operand, const LANES: usize> List<T, LANES> {
    /// An element, modulo their number.
    #[inline(always)]
    pub fn get(&self, index: usize) -> T::Value {
        let mut cursor = self.0;
        let index = index & (cursor.lanes.div_ceil(LANES) - 1);
        cursor.next = cursor.next.wrapping_add(index * T::words(cursor.lanes));
        // SAFETY: the cursor is at an element of a list that was verified.
        unsafe { T::decode(&mut cursor) }
    }
}

/// A base, an unsigned offset and a displacement, which give their sum.
pub(crate) struct Address;

type Terms = (Long, Word, Displacement);

impl Operand for Address {
    type Value = u64;

    fn describe(lanes: usize, kinds: &mut Vec<Kind>) {
        Terms::describe(lanes, kinds);
    }

    #[inline(always)]
    fn words(lanes: usize) -> usize {
        Terms::words(lanes)
    }

    #[inline(always)]
    unsafe fn decode(cursor: &mut Cursor) -> u64 {
        // SAFETY: the words were verified as these terms.
        let (base, offset, displacement) = unsafe { Terms::decode(cursor) };
        base.wrapping_add(offset.into()).wrapping_add(displacement)
    }
}

/// An operand of a lane-wise operation, which takes it part by part.
pub(crate) trait Source: Operand {
    type Share;

    fn share(value: &Self::Value, isa: impl Isa, part: usize) -> Self::Share;
}

macro_rules! sources {
    (|$value:ident, $isa:ident, $part:ident| $($name:ty => $share:ty = $taken:expr;)*) => {$(
        impl Source for $name {
            type Share = $share;

            #[inline(always)]
            #[allow(unused_variables)]
            fn share($value: &Self::Value, $isa: impl Isa, $part: usize) -> $share {
                $taken
            }
        }
    )*};
}

sources! {
    |value, isa, part|
    Vector => Part = value.part(part);
    Word => Part = isa.splat(*value);
    Mask => u16 = (*value >> (part * PART_LANES)) as u16;
    Number => u32 = *value;
    Numbers<4> => Part = isa.widen_bytes(bytemuck::cast(*value));
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Operand),*> Operand for ($($member,)*) {
            type Value = ($($member::Value,)*);

            fn describe(lanes: usize, kinds: &mut Vec<Kind>) {
                $($member::describe(lanes, kinds);)*
            }

            #[inline(always)]
            fn words(lanes: usize) -> usize {
                0 $(+ $member::words(lanes))*
            }

            #[inline(always)]
            unsafe fn decode(cursor: &mut Cursor) -> Self::Value {
                // SAFETY: the members were verified in this order.
                unsafe { ($($member::decode(cursor),)*) }
            }
        }

        impl<$($member: Source),*> Source for ($($member,)*) {
            type Share = ($($member::Share,)*);

            #[inline(always)]
            fn share(value: &Self::Value, isa: impl Isa, part: usize) -> Self::Share {
                ($($member::share(&value.$index, isa, part),)*)
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
