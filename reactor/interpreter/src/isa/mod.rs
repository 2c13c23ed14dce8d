//! What the handlers do to 16 lanes.
//!
//! [`Isa`] defines each operation in plain Rust, which the compiler turns into SSE2 or NEON. The wider instruction sets
//! replace those that they have an instruction for, and give the same bits.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
pub mod avx512;

use std::array::from_fn;
use std::hint::black_box;

use bytemuck::cast;
use half::f16;

use crate::address::{element, read, write};

/// The lanes that a handler takes at a time.
pub const PART_LANES: usize = 16;

pub type Part = [u32; PART_LANES];
pub type Quad = [u32; 4];

/// Defines operations on each element of some parts, given the type of the elements.
macro_rules! elementwise {
    ($($name:ident($($operand:ident),*): $element:ty => $result:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($operand: Part),*) -> Part {
            const COUNT: usize = size_of::<Part>() / size_of::<$element>();
            $(let $operand: [$element; COUNT] = cast($operand);)*
            let mut results = [Default::default(); COUNT];
            for index in 0..COUNT {
                $(let $operand = $operand[index];)*
                results[index] = $result;
            }
            cast(results)
        }
    )*};
}

/// Defines comparisons, which give a bit for each lane.
macro_rules! comparisons {
    ($($name:ident($a:ident, $b:ident): $element:ty => $holds:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, a: Part, b: Part) -> u16 {
            let [a, b]: [[$element; PART_LANES]; 2] = cast([a, b]);
            let mut bits = 0;
            for lane in 0..PART_LANES {
                let ($a, $b) = (a[lane], b[lane]);
                bits |= if $holds { 1u32 << lane } else { 0 };
            }
            bits as u16
        }
    )*};
}

/// An instruction set. A value of the type shows that the processor has it.
pub trait Isa: Copy {
    /// # Safety
    /// The processor must have the instruction set.
    unsafe fn assume() -> Self;

    elementwise! {
        add(a, b): u32 => a.wrapping_add(b);
        sub(a, b): u32 => a.wrapping_sub(b);
        mul(a, b): u32 => a.wrapping_mul(b);
        mul_high_s(a, b): i32 => ((i64::from(a) * i64::from(b)) >> 32) as i32;
        mul_high_u(a, b): u32 => ((u64::from(a) * u64::from(b)) >> 32) as u32;
        and(a, b): u32 => a & b;
        or(a, b): u32 => a | b;
        xor(a, b): u32 => a ^ b;
        shl(a, count): u32 => a.unbounded_shl(count);
        shr_s(a, count): u32 => (a as i32) >> count.min(31);
        shr_u(a, count): u32 => a.unbounded_shr(count);
        min_s(a, b): i32 => a.min(b);
        min_u(a, b): u32 => a.min(b);
        max_s(a, b): i32 => a.max(b);
        max_u(a, b): u32 => a.max(b);
        abs(a): i32 => a.wrapping_abs();

        fadd(a, b): f32 => a + b;
        fsub(a, b): f32 => a - b;
        fmul(a, b): f32 => a * b;
        fdiv(a, b): f32 => a / b;
        fmin(a, b): f32 => if a < b { a } else { b };
        fmax(a, b): f32 => if a > b { a } else { b };
        fma(a, b, c): f32 => fused(a, b, c);
        sqrt(a): f32 => a.sqrt();
        round(a): f32 => a.round_ties_even();
        floor(a): f32 => a.floor();
        ceil(a): f32 => a.ceil();
        trunc(a): f32 => a.trunc();
        truncated_int(a): f32 => if a.abs() < INT_LIMIT { a as i32 } else { i32::MIN };
        nearest_int(a): f32 => if a.abs() < INT_LIMIT { a.round_ties_even() as i32 } else { i32::MIN };
        int_as_float(a): i32 => a as f32;
        half_as_float(a): u32 => f16::from_bits(a as u16).to_f32_const();
        nearest_half(a): f32 => u32::from(f16::from_f32_const(a).to_bits());
        truncated_half(a): f32 => u32::from(truncated_half(a));

        add16(a, b): u16 => a.wrapping_add(b);
        sub16(a, b): u16 => a.wrapping_sub(b);
        add_sat_u16(a, b): u16 => a.saturating_add(b);
        sub_sat_u16(a, b): u16 => a.saturating_sub(b);
        mul16(a, b): u16 => a.wrapping_mul(b);
        mul_high_u16(a, b): u16 => ((u32::from(a) * u32::from(b)) >> 16) as u16;
        mul_high_s16(a, b): i16 => (product(a, b) >> 16) as i16;
        mul_round16(a, b): i16 => ((product(a, b) + 0x4000) >> 15) as i16;
        min_s16(a, b): i16 => a.min(b);
        min_u16(a, b): u16 => a.min(b);
        max_s16(a, b): i16 => a.max(b);
        max_u16(a, b): u16 => a.max(b);
        mul_add16(a, b): i32 => product(a as i16, b as i16).wrapping_add((a >> 16) * (b >> 16));
        mul_add8(a, b): u16 => byte_product(a, b).saturating_add(byte_product(a >> 8, b >> 8));
        add_sat_u8(a, b): u8 => a.saturating_add(b);
        sub_sat_u8(a, b): u8 => a.saturating_sub(b);
        average_u8(a, b): u8 => (a | b) - ((a ^ b) >> 1);

        add64(a, b): u64 => a.wrapping_add(b);
        sub64(a, b): u64 => a.wrapping_sub(b);
        mul64(a, b): u64 => a.wrapping_mul(b);
        mul_words(a, b): u64 => u64::from(a as u32) * u64::from(b as u32);
        shl64(a, count): u64 => if count < 64 { a << count } else { 0 };
        shr64(a, count): u64 => if count < 64 { a >> count } else { 0 };
        less64(a, b): i64 => -i64::from(a < b);

        dadd(a, b): f64 => a + b;
        dsub(a, b): f64 => a - b;
        dmul(a, b): f64 => a * b;
        ddiv(a, b): f64 => a / b;
        dmin(a, b): f64 => if a < b { a } else { b };
        dmax(a, b): f64 => if a > b { a } else { b };
        dfma(a, b, c): f64 => libm::fma(a, b, c);
        dsqrt(a): f64 => a.sqrt();
        dround(a): f64 => a.round_ties_even();
        dfloor(a): f64 => a.floor();
        dceil(a): f64 => a.ceil();
        dtrunc(a): f64 => a.trunc();
        dequal(a, b): f64 => -i64::from(a == b);
        dless(a, b): f64 => -i64::from(a < b);
        dless_equal(a, b): f64 => -i64::from(a <= b);
        dunordered(a, b): f64 => -i64::from(a.is_nan() | b.is_nan());
        float_as_double(a): u64 => f64::from(f32::from_bits(a as u32));
        int_as_double(a): u64 => f64::from(a as i32);
        double_as_float(a): f64 => u64::from((a as f32).to_bits());
        double_as_int(a): f64 => u64::from(if a.abs() < f64::from(INT_LIMIT) { a as i32 as u32 } else { 1 << 31 });
    }

    comparisons! {
        equal(a, b): u32 => a == b;
        less_s(a, b): i32 => a < b;
        less_u(a, b): u32 => a < b;
        fequal(a, b): f32 => a == b;
        fless(a, b): f32 => a < b;
        fless_equal(a, b): f32 => a <= b;
        funordered(a, b): f32 => a.is_nan() | b.is_nan();
    }

    /// Makes denormals zero if the thread flushes those, as x86's vector minimum, maximum and rounding do themselves.
    #[inline(always)]
    fn flushed(self, floats: Part) -> Part {
        self.fmul(floats, self.splat(black_box(1f32).to_bits()))
    }

    #[inline(always)]
    fn flushed_doubles(self, doubles: Part) -> Part {
        self.dmul(doubles, cast([black_box(1f64); 8]))
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Part {
        [word; PART_LANES]
    }

    #[inline(always)]
    fn select(self, mask: u16, a: Part, b: Part) -> Part {
        select(mask, a, b)
    }

    #[inline(always)]
    fn select_quad(self, mask: u16, a: Quad, b: Quad) -> Quad {
        select(mask, a, b)
    }

    #[inline(always)]
    fn shl16(self, a: Part, count: u32) -> Part {
        cast(cast::<_, [u16; 32]>(a).map(|half| half << (count % 16)))
    }

    #[inline(always)]
    fn shr_s16(self, a: Part, count: u32) -> Part {
        cast(cast::<_, [i16; 32]>(a).map(|half| half >> (count % 16)))
    }

    #[inline(always)]
    fn shr_u16(self, a: Part, count: u32) -> Part {
        cast(cast::<_, [u16; 32]>(a).map(|half| half >> (count % 16)))
    }

    /// Moves bytes within each lane. The low bits of each byte of `sources` name one, and its top bit asks for zero.
    #[inline(always)]
    fn shuffle_bytes(self, a: Part, sources: u32) -> Part {
        let mut result = [0; PART_LANES];
        for (byte, source) in sources.to_le_bytes().into_iter().enumerate() {
            let kept = if source < 0x80 { 0xff } else { 0 };
            for lane in 0..PART_LANES {
                result[lane] |= (a[lane] >> (source % 4 * 8) & kept) << (byte * 8);
            }
        }
        result
    }

    /// Takes lanes of `a` and `b` laid end to end, by indices modulo 32.
    #[inline(always)]
    fn pick(self, a: Part, b: Part, indices: Part) -> Part {
        let both: [u32; 32] = cast([a, b]);
        indices.map(|index| both[index as usize % 32])
    }

    /// As [`Isa::pick`], but each lane stays within its quad: bits 2 and 3 of an index do not count.
    #[inline(always)]
    fn pick_in_quads(self, a: Part, b: Part, indices: Part) -> Part {
        const QUAD_STARTS: Part = [0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12];
        self.pick(a, b, self.or(self.and(indices, self.splat(!12)), QUAD_STARTS))
    }

    #[inline(always)]
    fn join_quads(self, quads: [Quad; 4]) -> Part {
        cast(quads)
    }

    #[inline(always)]
    fn widen_bytes(self, bytes: [u8; PART_LANES]) -> Part {
        bytes.map(u32::from)
    }

    #[inline(always)]
    fn widen_halves(self, halves: [u16; PART_LANES]) -> Part {
        halves.map(u32::from)
    }

    /// Loads the lanes of a mask from a row of words. The others get zero.
    ///
    /// # Safety
    /// The words of those lanes must be readable.
    #[inline(always)]
    unsafe fn load_masked(self, start: u64, mask: u16) -> Part {
        let mut words = [0; PART_LANES];
        // SAFETY: the caller's promise.
        unsafe {
            match mask {
                u16::MAX => words = read(start),
                _ => lanes_of(mask.into()).for_each(|lane| words[lane] = read(element::<u32>(start, lane))),
            }
        }
        words
    }

    /// Stores the lanes of a mask in a row of words.
    ///
    /// # Safety
    /// The words of those lanes must be writable.
    #[inline(always)]
    unsafe fn store_masked(self, start: u64, mask: u16, words: Part) {
        // SAFETY: the caller's promise.
        unsafe {
            match mask {
                u16::MAX => write(start, words),
                _ => lanes_of(mask.into()).for_each(|lane| write(element::<u32>(start, lane), words[lane])),
            }
        }
    }
}

/// The least magnitude that a conversion to an integer takes to the most negative one.
const INT_LIMIT: f32 = 2_147_483_648.0;

#[inline(always)]
#[allow(clippy::disallowed_methods, reason = "on Arm it is an instruction, which vectorises")]
fn fused(a: f32, b: f32, c: f32) -> f32 {
    match cfg!(target_arch = "aarch64") {
        true => a.mul_add(b, c),
        false => libm::fmaf(a, b, c),
    }
}

#[inline(always)]
fn product(a: i16, b: i16) -> i32 {
    i32::from(a) * i32::from(b)
}

/// The product of the low bytes, of which the first is unsigned and the second signed.
#[inline(always)]
fn byte_product(a: u16, b: u16) -> i16 {
    i16::from(a as u8) * i16::from(b as i8)
}

fn truncated_half(value: f32) -> u16 {
    let nearest = f16::from_f32_const(value);
    nearest.to_bits() - u16::from(nearest.to_f32_const().abs() > value.abs())
}

#[inline(always)]
fn select<const LANES: usize>(mask: u16, a: [u32; LANES], b: [u32; LANES]) -> [u32; LANES] {
    from_fn(|lane| {
        let is_on = 0u32.wrapping_sub(u32::from(u32::from(mask) & 1 << lane != 0));
        a[lane] & is_on | b[lane] & !is_on
    })
}

/// The numbers of the bits that are set, from the lowest.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// What every processor of the architecture has.
#[derive(Clone, Copy)]
pub struct Portable;

impl Isa for Portable {
    unsafe fn assume() -> Self {
        Portable
    }
}

/// Defines methods of [`Isa`] whose bodies use the instruction set, and reinterpret plain words as its vectors.
#[cfg(target_arch = "x86_64")]
macro_rules! with_intrinsics {
    ($(fn $name:ident($this:ident $(, $operand:ident: $ty:ty)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
        fn $name($this $(, $operand: $ty)*) -> $result {
            // SAFETY: `self` shows that the processor has the instructions, none of which touches memory. Any bits are
            // valid in a vector and in an array of numbers.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
use with_intrinsics;
