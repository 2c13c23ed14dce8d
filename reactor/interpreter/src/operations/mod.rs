//! The instruction set.
//!
//! `V` is a vector, and `W` a word, which a lane-wise operation takes in every lane. A form's name ends in a letter for
//! each operand, unless all are vectors. Some operations are two that often follow each other, which saves a trip
//! through a register as well as a dispatch.

mod table;

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

use bytemuck::cast;

use self::table::operations;
use crate::address::{element, pointer, prefetch, read, write};
use crate::isa::{Isa, PART_LANES, Part, Quad};
use crate::memory::*;
use crate::operand::{Vector as V, Word as W, *};

/// Calls a target with some arguments.
pub(crate) type Caller = unsafe fn(u64, [u64; 6]) -> u64;

const SIGN: u32 = 1 << 31;

/// `|part| expression`, which is sure to be compiled for the instruction set of its caller.
macro_rules! inlined {
    (|$index:ident| $body:expr) => {
        std::convert::identity(
            #[inline(always)]
            |$index: usize| $body,
        )
    };
}

operations! {
    |isa, call|
    lanewise {
        Move(V) | Splat(W) => |a| a;
        Select(Mask, V, V) | SelectVW(Mask, V, W) | SelectWV(Mask, W, V) | SelectWW(Mask, W, W)
            => |(mask, a, b)| isa.select(mask, a, b);

        Add(V, V) | AddVW(V, W) => |(a, b)| isa.add(a, b);
        Sub(V, V) | SubVW(V, W) | SubWV(W, V) => |(a, b)| isa.sub(a, b);
        Mul(V, V) | MulVW(V, W) => |(a, b)| isa.mul(a, b);
        MulHighS(V, V) => |(a, b)| isa.mul_high_s(a, b);
        MulHighU(V, V) => |(a, b)| isa.mul_high_u(a, b);
        And(V, V) | AndVW(V, W) => |(a, b)| isa.and(a, b);
        Or(V, V) | OrVW(V, W) => |(a, b)| isa.or(a, b);
        Xor(V, V) | XorVW(V, W) => |(a, b)| isa.xor(a, b);
        Shl(V, V) | ShlVW(V, W) => |(a, count)| isa.shl(a, count);
        ShrS(V, V) | ShrSVW(V, W) => |(a, count)| isa.shr_s(a, count);
        ShrU(V, V) | ShrUVW(V, W) => |(a, count)| isa.shr_u(a, count);
        MinS(V, V) | MinSVW(V, W) => |(a, b)| isa.min_s(a, b);
        MinU(V, V) | MinUVW(V, W) => |(a, b)| isa.min_u(a, b);
        MaxS(V, V) | MaxSVW(V, W) => |(a, b)| isa.max_s(a, b);
        MaxU(V, V) | MaxUVW(V, W) => |(a, b)| isa.max_u(a, b);
        Abs(V) => |a| isa.abs(a);

        FAdd(V, V) | FAddVW(V, W) => |(a, b)| isa.fadd(a, b);
        FSub(V, V) | FSubVW(V, W) | FSubWV(W, V) => |(a, b)| isa.fsub(a, b);
        FMul(V, V) | FMulVW(V, W) => |(a, b)| isa.fmul(a, b);
        FDiv(V, V) | FDivVW(V, W) | FDivWV(W, V) => |(a, b)| isa.fdiv(a, b);
        FMin(V, V) | FMinVW(V, W) => |(a, b)| isa.flushed(isa.fmin(a, b));
        FMax(V, V) | FMaxVW(V, W) => |(a, b)| isa.flushed(isa.fmax(a, b));
        Fma(V, V, V) | FmaVVW(V, V, W) | FmaVWV(V, W, V) | FmaVWW(V, W, W) => |(a, b, c)| isa.fma(a, b, c);
        Sqrt(V) => |a| isa.sqrt(a);
        Round(V) => |a| isa.round(a);
        Floor(V) => |a| isa.floor(isa.flushed(a));
        Ceil(V) => |a| isa.ceil(isa.flushed(a));
        Trunc(V) => |a| isa.trunc(a);
        ToInt(V) => |a| isa.truncated_int(a);
        RoundToInt(V) => |a| isa.nearest_int(a);
        FromInt(V) => |a| isa.int_as_float(a);
        FromHalf(V) => |a| isa.half_as_float(a);
        RoundToHalf(V) => |a| isa.nearest_half(a);
        TruncateToHalf(V) => |a| isa.truncated_half(a);

        Add16(V, V) | Add16VW(V, W) => |(a, b)| isa.add16(a, b);
        Sub16(V, V) => |(a, b)| isa.sub16(a, b);
        AddSatU16(V, V) => |(a, b)| isa.add_sat_u16(a, b);
        SubSatU16(V, V) => |(a, b)| isa.sub_sat_u16(a, b);
        Mul16(V, V) | Mul16VW(V, W) => |(a, b)| isa.mul16(a, b);
        MulHighU16(V, V) | MulHighU16VW(V, W) => |(a, b)| isa.mul_high_u16(a, b);
        MulHighS16(V, V) => |(a, b)| isa.mul_high_s16(a, b);
        MulRound16(V, V) | MulRound16VW(V, W) => |(a, b)| isa.mul_round16(a, b);
        MinS16(V, V) => |(a, b)| isa.min_s16(a, b);
        MinU16(V, V) => |(a, b)| isa.min_u16(a, b);
        MaxS16(V, V) => |(a, b)| isa.max_s16(a, b);
        MaxU16(V, V) => |(a, b)| isa.max_u16(a, b);
        MulAdd16(V, V) | MulAdd16VW(V, W) => |(a, b)| isa.mul_add16(a, b);
        MulAdd8(V, V) => |(a, b)| isa.mul_add8(a, b);
        AddSatU8(V, V) => |(a, b)| isa.add_sat_u8(a, b);
        SubSatU8(V, V) => |(a, b)| isa.sub_sat_u8(a, b);
        AverageU8(V, V) => |(a, b)| isa.average_u8(a, b);
        Shl16(V, Number) => |(a, count)| isa.shl16(a, count);
        ShrS16(V, Number) => |(a, count)| isa.shr_s16(a, count);
        ShrU16(V, Number) => |(a, count)| isa.shr_u16(a, count);
        ShuffleBytes(V, Number) => |(a, sources)| isa.shuffle_bytes(a, sources);

        // These take a 64-bit value in each pair of lanes. A narrower one is in the even lane.
        LongAdd(V, V) => |(a, b)| isa.add64(a, b);
        LongSub(V, V) => |(a, b)| isa.sub64(a, b);
        LongMul(V, V) => |(a, b)| isa.mul64(a, b);
        LongMulWords(V, V) => |(a, b)| isa.mul_words(a, b);
        LongShl(V, V) => |(a, count)| isa.shl64(a, count);
        LongShr(V, V) => |(a, count)| isa.shr64(a, count);
        LongShlBy(V, Number) => |(a, count)| isa.shl64(a, cast([u64::from(count); 8]));
        LongShrBy(V, Number) => |(a, count)| isa.shr64(a, cast([u64::from(count); 8]));
        LongLess(V, V) => |(a, b)| isa.less64(a, b);
        DoubleAdd(V, V) => |(a, b)| isa.dadd(a, b);
        DoubleSub(V, V) => |(a, b)| isa.dsub(a, b);
        DoubleMul(V, V) => |(a, b)| isa.dmul(a, b);
        DoubleDiv(V, V) => |(a, b)| isa.ddiv(a, b);
        DoubleMin(V, V) => |(a, b)| isa.flushed_doubles(isa.dmin(a, b));
        DoubleMax(V, V) => |(a, b)| isa.flushed_doubles(isa.dmax(a, b));
        DoubleFma(V, V, V) => |(a, b, c)| isa.dfma(a, b, c);
        DoubleSqrt(V) => |a| isa.dsqrt(a);
        DoubleRound(V) => |a| isa.dround(a);
        DoubleFloor(V) => |a| isa.dfloor(isa.flushed_doubles(a));
        DoubleCeil(V) => |a| isa.dceil(isa.flushed_doubles(a));
        DoubleTrunc(V) => |a| isa.dtrunc(a);
        DoubleEqual(V, V) => |(a, b)| isa.dequal(a, b);
        DoubleLess(V, V) => |(a, b)| isa.dless(a, b);
        DoubleLessEqual(V, V) => |(a, b)| isa.dless_equal(a, b);
        DoubleUnordered(V, V) => |(a, b)| isa.dunordered(a, b);
        DoubleFromFloat(V) => |a| isa.float_as_double(a);
        DoubleFromInt(V) => |a| isa.int_as_double(a);
        DoubleToFloat(V) => |a| isa.double_as_float(a);
        DoubleToInt(V) => |a| isa.double_as_int(a);

        Pick(V, V, V) => |(a, b, indices)| isa.pick(a, b, indices);
        // The numbers hold a byte for each lane of a part.
        ShuffleInParts(V, V, Numbers<4>) => |(a, b, indices)| isa.pick(a, b, indices);
        ShuffleInQuads(V, V, Numbers<4>) => |(a, b, indices)| isa.pick_in_quads(a, b, indices);

        // Two operations in one. The operands of the first come first.
        NegateFma(V, V, V) | NegateFmaVWV(V, W, V) | NegateFmaVVW(V, V, W)
            => |(a, b, c)| isa.fma(isa.xor(a, isa.splat(SIGN)), b, c);
        FMaxMinS(V, W, W) => |(a, low, high)| isa.min_s(isa.flushed(isa.fmax(a, low)), high);
        FMaxFMin(V, W, W) => |(a, low, high)| isa.flushed(isa.fmin(isa.fmax(a, low), high));
        MaxSMinS(V, W, W) => |(a, low, high)| isa.min_s(isa.max_s(a, low), high);
        ShrUAnd(V, W, W) => |(a, count, b)| isa.and(isa.shr_u(a, count), b);
        ShlOr(V, W, V) => |(a, count, b)| isa.or(isa.shl(a, count), b);
        ShlAdd(V, W, V) => |(a, count, b)| isa.add(isa.shl(a, count), b);
        MulAdd(V, V, V) | MulAddVWV(V, W, V) => |(a, b, c)| isa.add(isa.mul(a, b), c);
        OrOr(V, V, V) => |(a, b, c)| isa.or(isa.or(a, b), c);
        FromIntFMul(V, V) | FromIntFMulVW(V, W) => |(a, b)| isa.fmul(isa.int_as_float(a), b);
        FMulRoundToInt(V, V) | FMulRoundToIntVW(V, W) => |(a, b)| isa.nearest_int(isa.fmul(a, b));
        FMinRoundToInt(V, V) | FMinRoundToIntVW(V, W) => |(a, b)| isa.nearest_int(isa.fmin(a, b));
        FmaRoundToInt(V, V, V) | FmaRoundToIntVWV(V, W, V) => |(a, b, c)| isa.nearest_int(isa.fma(a, b, c));
        FMulFMul(V, V, V) | FMulFMulVWV(V, W, V) | FMulFMulVVW(V, V, W) => |(a, b, c)| isa.fmul(isa.fmul(a, b), c);
        Horner(V, V, W, V, W) | HornerVWWVW(V, W, W, V, W) => |(a, b, c, d, e)| isa.fma(isa.fma(a, b, c), d, e);
        Dot(V, V, V, V) | DotVWVW(V, W, V, W) => |(a, b, c, d)| isa.fma(c, d, isa.fmul(a, b));
        DotAdd(V, V, V, V, V) | DotAddVWVVW(V, W, V, V, W) | DotAddVWWVW(V, W, W, V, W)
            => |(a, b, c, d, e)| isa.fma(d, e, isa.fma(a, b, c));
        Mul16Add16(V, V, V) => |(a, b, c)| isa.add16(isa.mul16(a, b), c);
        MulHighU16Add16(V, V, V) => |(a, b, c)| isa.add16(isa.mul_high_u16(a, b), c);
        AndFromInt(V, W) => |(a, b)| isa.int_as_float(isa.and(a, b));
        ShrUFromInt(V, W) => |(a, count)| isa.int_as_float(isa.shr_u(a, count));
    }

    comparisons {
        Equal(V, V) | EqualVW(V, W) => |(a, b)| isa.equal(a, b);
        LessS(V, V) | LessSVW(V, W) | LessSWV(W, V) => |(a, b)| isa.less_s(a, b);
        LessU(V, V) | LessUVW(V, W) | LessUWV(W, V) => |(a, b)| isa.less_u(a, b);
        FEqual(V, V) | FEqualVW(V, W) => |(a, b)| isa.fequal(a, b);
        FLess(V, V) | FLessVW(V, W) | FLessWV(W, V) => |(a, b)| isa.fless(a, b);
        FLessEqual(V, V) | FLessEqualVW(V, W) | FLessEqualWV(W, V) => |(a, b)| isa.fless_equal(a, b);
        FUnordered(V, V) => |(a, b)| isa.funordered(a, b);
    }

    scalar {
        Move32(W) => |a| a;
        Add32(W, W) => |(a, b)| a.wrapping_add(b);
        Sub32(W, W) => |(a, b)| a.wrapping_sub(b);
        Mul32(W, W) => |(a, b)| a.wrapping_mul(b);
        MulHighS32(Signed, Signed) => |(a, b)| ((i64::from(a) * i64::from(b)) >> 32) as u32;
        MulHighU32(W, W) => |(a, b)| (u64::from(a) * u64::from(b)) >> 32;
        DivS32(Signed, Signed) => |(a, b)| a.checked_div(b).unwrap_or(a) as u32;
        DivU32(W, W) => |(a, b)| a.checked_div(b).unwrap_or(a);
        And32(W, W) => |(a, b)| a & b;
        Or32(W, W) => |(a, b)| a | b;
        Xor32(W, W) => |(a, b)| a ^ b;
        Shl32(W, W) => |(a, count)| a.wrapping_shl(count);
        ShrS32(Signed, W) => |(a, count)| a.wrapping_shr(count) as u32;
        ShrU32(W, W) => |(a, count)| a.wrapping_shr(count);
        MinS32(Signed, Signed) => |(a, b)| a.min(b) as u32;
        MinU32(W, W) => |(a, b)| a.min(b);
        MaxS32(Signed, Signed) => |(a, b)| a.max(b) as u32;
        MaxU32(W, W) => |(a, b)| a.max(b);
        Abs32(Signed) => |a| a.unsigned_abs();
        LeadingZeros32(W) => |a| a.leading_zeros();
        TrailingZeros32(W) => |a| a.trailing_zeros();
        CountOnes32(W) => |a| a.count_ones();
        Equal32(W, W) => |(a, b)| a == b;
        NotEqual32(W, W) => |(a, b)| a != b;
        LessS32(Signed, Signed) => |(a, b)| a < b;
        LessEqualS32(Signed, Signed) => |(a, b)| a <= b;
        LessU32(W, W) => |(a, b)| a < b;
        LessEqualU32(W, W) => |(a, b)| a <= b;
        Select32(W, W, W) => |(condition, a, b)| select_unpredictable(condition != 0, a, b);

        Move64(Long) => |a| a;
        Add64(Long, Long) => |(a, b)| a.wrapping_add(b);
        Sub64(Long, Long) => |(a, b)| a.wrapping_sub(b);
        Mul64(Long, Long) => |(a, b)| a.wrapping_mul(b);
        MulHighS64(SignedLong, SignedLong) => |(a, b)| ((i128::from(a) * i128::from(b)) >> 64) as u64;
        MulHighU64(Long, Long) => |(a, b)| ((u128::from(a) * u128::from(b)) >> 64) as u64;
        DivS64(SignedLong, SignedLong) => |(a, b)| a.checked_div(b).unwrap_or(a) as u64;
        DivU64(Long, Long) => |(a, b)| a.checked_div(b).unwrap_or(a);
        And64(Long, Long) => |(a, b)| a & b;
        Or64(Long, Long) => |(a, b)| a | b;
        Xor64(Long, Long) => |(a, b)| a ^ b;
        Shl64(Long, W) => |(a, count)| a.wrapping_shl(count);
        ShrS64(SignedLong, W) => |(a, count)| a.wrapping_shr(count) as u64;
        ShrU64(Long, W) => |(a, count)| a.wrapping_shr(count);
        MinS64(SignedLong, SignedLong) => |(a, b)| a.min(b) as u64;
        MinU64(Long, Long) => |(a, b)| a.min(b);
        MaxS64(SignedLong, SignedLong) => |(a, b)| a.max(b) as u64;
        MaxU64(Long, Long) => |(a, b)| a.max(b);
        Abs64(SignedLong) => |a| a.unsigned_abs();
        LeadingZeros64(Long) => |a| a.leading_zeros();
        TrailingZeros64(Long) => |a| a.trailing_zeros();
        CountOnes64(Long) => |a| a.count_ones();
        Equal64(Long, Long) => |(a, b)| a == b;
        NotEqual64(Long, Long) => |(a, b)| a != b;
        LessS64(SignedLong, SignedLong) => |(a, b)| a < b;
        LessEqualS64(SignedLong, SignedLong) => |(a, b)| a <= b;
        LessU64(Long, Long) => |(a, b)| a < b;
        LessEqualU64(Long, Long) => |(a, b)| a <= b;
        Select64(W, Long, Long) => |(condition, a, b)| select_unpredictable(condition != 0, a, b);

        AndNot(Long, Long) => |(a, b)| a & !b;
        Extend(Signed) => |a| i64::from(a) as u64;
        Join(W, W) => |(low, high)| u64::from(low) | u64::from(high) << 32;
        LongToFloat(SignedLong) => |a| (a as f32).to_bits();
        LongToDouble(SignedLong) => |a| (a as f64).to_bits();
        FloatToLong(W) => |a| truncated_long(f32::from_bits(a).into());
        DoubleToLong(Long) => |a| truncated_long(f64::from_bits(a));
        Extract(V, W) => |(a, lane)| a.lane(lane as usize);
        AddressOf(Address) => |address| address;
        AddressOfSlot(Slot) => |address| address;
    }

    branches {
        IfEqual32(W, W) => |(a, b)| a == b;
        IfNotEqual32(W, W) => |(a, b)| a != b;
        IfLessS32(Signed, Signed) => |(a, b)| a < b;
        IfLessEqualS32(Signed, Signed) => |(a, b)| a <= b;
        IfLessU32(W, W) => |(a, b)| a < b;
        IfLessEqualU32(W, W) => |(a, b)| a <= b;
        IfEqual64(Long, Long) => |(a, b)| a == b;
        IfNotEqual64(Long, Long) => |(a, b)| a != b;
        IfLessS64(SignedLong, SignedLong) => |(a, b)| a < b;
        IfLessEqualS64(SignedLong, SignedLong) => |(a, b)| a <= b;
        IfLessU64(Long, Long) => |(a, b)| a < b;
        IfLessEqualU64(Long, Long) => |(a, b)| a <= b;
    }

    shuffles {
        Constant(V, PerPart<Numbers<16>>) => |(to, parts)| to.fill(inlined!(|part| parts.get(part)));
        SplatParts(V, PerPart<W>) => |(to, words)| to.fill(inlined!(|part| isa.splat(words.get(part))));
        ShuffleParts(V, PerPart<(PartOf, PartOf, Numbers<4>)>) => |(to, parts)| to.fill(inlined!(|part| {
            let (a, b, indices) = parts.get(part);
            isa.pick(a, b, isa.widen_bytes(cast(indices)))
        }));
        Collect(V, PerLane<W>) => |(to, words)| collect(to, words);
        Permute(V, V, V) => |(to, a, indices)| to.fill(inlined!(|part| permute(isa, a, indices.part(part))));
    }

    memory {
        Load8(Out, Address) => |(to, at)| to.set(read::<u8>(at));
        Load16(Out, Address) => |(to, at)| to.set(read::<u16>(at));
        Load32(Out, Address) => |(to, at)| to.set(read::<u32>(at));
        Load64(Out, Address) => |(to, at)| to.set(read::<u64>(at));
        Store8(W, Address) => |(value, at)| write(at, value as u8);
        Store16(W, Address) => |(value, at)| write(at, value as u16);
        Store32(W, Address) => |(value, at)| write(at, value);
        Store64(Long, Address) => |(value, at)| write(at, value);

        // These take whole parts, so they are not for 4 or 8 lanes.
        LoadWords(V, Address) => |(to, at)| to.fill(inlined!(|part| read(element::<Part>(at, part))));
        LoadHalves(V, Address)
            => |(to, at)| to.fill(inlined!(|part| isa.widen_halves(read(element::<[u16; 16]>(at, part)))));
        LoadBytes(V, Address)
            => |(to, at)| to.fill(inlined!(|part| isa.widen_bytes(read(element::<[u8; 16]>(at, part)))));
        StoreWords(V, Address) => |(value, at)| for part in 0..value.parts() {
            write(element::<Part>(at, part), value.part(part));
        };
        StoreHalves(V, Address) => |(value, at)| for part in 0..value.parts() {
            write(element::<[u16; 16]>(at, part), value.part(part).map(|word| word as u16));
        };
        StoreBytes(V, Address) => |(value, at)| for part in 0..value.parts() {
            write(element::<[u8; 16]>(at, part), value.part(part).map(|word| word as u8));
        };
        LoadParts(V, PerPart<Address>) => |(to, at)| to.fill(inlined!(|part| read(at.get(part))));
        // The number is that of the mask's first lane.
        MergePart(PartOf, Address, Mask, Number)
            => |(value, at, mask, first)| merge_part(isa, value, at, mask.wrapping_shr(first) as u16);

        LoadMasked(V, Address, Mask) => |(to, at, mask)| to.fill(inlined!(|part| {
            isa.load_masked(element::<Part>(at, part), Mask::share(&mask, isa, part))
        }));
        StoreMasked(V, Address, Mask) => |(value, at, mask)| for part in 0..value.parts() {
            isa.store_masked(element::<Part>(at, part), Mask::share(&mask, isa, part), value.part(part));
        };

        LoadQuads(V, PerQuad<Address>) => |(to, at)| fill_quads(isa, to, inlined!(|quad| read(at.get(quad))));
        LoadHalfQuads(V, PerQuad<Address>) => |(to, at)| to.fill(inlined!(|part| {
            let quad = inlined!(|quad| read::<u64>(at.get(4 * part + quad)));
            isa.widen_halves(cast([quad(0), quad(1), quad(2), quad(3)]))
        }));
        RepeatQuads(V, PerPart<Address>)
            => |(to, at)| to.fill(inlined!(|part| isa.join_quads([read::<Quad>(at.get(part)); 4])));
        StoreQuads(V, PerQuad<Address>) => |(value, at)| store_quads(value, at);
        MergeQuad(QuadOf, Address, Mask, Number)
            => |(value, at, mask, first)| merge_quad(isa, value, at, mask.wrapping_shr(first) as u16);

        // The number is that of the lane of each quad that has its offset.
        GatherQuads(V, Address, V, Number) => |(to, at, offsets, lane)| {
            fill_quads(isa, to, inlined!(|quad| read(Offsets(at, offsets).of(4 * quad + lane as usize % 4))))
        };
        GatherPairs(V, Address, V, Number)
            => |(to, at, offsets, lane)| gather_pairs(isa, to, Offsets(at, offsets), lane);
        GatherPairsAt(V, (V, V, Displacement), Number) => |(to, at, lane)| gather_pairs(isa, to, Pointers(at), lane);
        GatherWords(V, Address, V) => |(to, at, offsets)| gather_words(isa, to, Offsets(at, offsets));

        // The number is the size of an element.
        LoadRow(V, Address, Mask, Number) => |(to, at, mask, bytes)| gather(to, Row(at, bytes), mask, bytes);
        StoreRow(V, Address, Mask, Number) => |(value, at, mask, bytes)| scatter(value, Row(at, bytes), mask, bytes);
        Gather(V, Address, V, Mask, Number)
            => |(to, at, offsets, mask, bytes)| gather(to, Offsets(at, offsets), mask, bytes);
        Scatter(V, Address, V, Mask, Number)
            => |(value, at, offsets, mask, bytes)| scatter(value, Offsets(at, offsets), mask, bytes);
        GatherAt(V, (V, V, Displacement), Mask, Number)
            => |(to, at, mask, bytes)| gather(to, Pointers(at), mask, bytes);
        ScatterAt(V, (V, V, Displacement), Mask, Number)
            => |(value, at, mask, bytes)| scatter(value, Pointers(at), mask, bytes);

        Atomic32(Out, Address, W, Number) => |(to, at, value, operation)| to.set(modify32(at, value, operation));
        Atomic64(Out, Address, Long, Number) => |(to, at, value, operation)| to.set(modify64(at, value, operation));
        CompareExchange32(Out, Address, W, W) => |(to, at, old, new)| to.set(compare_exchange32(at, old, new));
        CompareExchange64(Out, Address, Long, Long) => |(to, at, old, new)| to.set(compare_exchange64(at, old, new));
        AtomicLoad32(Out, Address) => |(to, at)| to.set(AtomicU32::from_ptr(pointer(at)).load(SeqCst));
        AtomicLoad64(Out, Address) => |(to, at)| to.set(AtomicU64::from_ptr(pointer(at)).load(SeqCst));
        Fence(Numbers<0>) => |[]| fence(SeqCst);
        Prefetch(Address) => |at| prefetch(at);
        Call(Out, Long, (Long, Long, Long, Long, Long, Long))
            => |(to, target, arguments)| to.set(call(target, arguments.into()));
    }
}

/// Converts toward zero; out of range, to the most negative integer.
fn truncated_long(value: f64) -> u64 {
    const LOWEST: u64 = 1 << 63;
    if value.abs() < LOWEST as f64 {
        value as i64 as u64
    } else {
        LOWEST
    }
}

#[inline(never)]
fn collect(to: Register, words: PerLane<W>) {
    (0..to.lanes()).for_each(|lane| to.set_lane(lane, words.get(lane)));
}

/// Takes any lanes of a register, by indices modulo their number.
#[inline(always)]
fn permute(isa: impl Isa, a: Register, indices: Part) -> Part {
    let indices = isa.and(indices, isa.splat(a.lanes() as u32 - 1));
    let low = isa.pick(a.part(0), a.part(1 % a.parts()), indices);
    if a.parts() < 4 {
        return low;
    }
    let high = isa.pick(a.part(2), a.part(3), indices);
    isa.select(isa.less_s(indices, isa.splat(32)), low, high)
}
