//! Doubles, and conversions between floating point and 64-bit integers.

use super::words::{Words, on_pairs};
use super::{copy, long};
use crate::build::make;
use crate::ir::{Conversion, FloatCond, Op, PairOp, Rounding, Type};
use crate::{Bool, Float, Int};

const SIGN: u64 = 1 << 63;

pub(super) fn constant(value: f64) -> Words {
    Words::long(value.to_bits())
}

pub(super) fn apply(op: PairOp, args: &[Words]) -> Words {
    on_pairs(args, |pairs| make(Op::Pairs(op), pairs))
}

pub(super) fn widen(op: PairOp, value: Int) -> Words {
    apply(op, &[[value; 2].into()])
}

pub(super) fn narrow(op: PairOp, value: Words) -> Int {
    apply(op, &[value]).halves()[0]
}

fn compare(cond: FloatCond, a: Words, b: Words) -> Bool {
    apply(PairOp::Cmp(cond), &[a, b]).halves()[0].lt_s(0)
}

fn magnitude(value: Words) -> Words {
    long::bitwise(Op::And, &[value, Words::long(!SIGN)])
}

/// The high half of the double `2^exponent`, whose low half is zero.
fn power_of_two(exponent: u32) -> Int {
    Int::from((1023 + exponent) << 20)
}

/// Puts each half into the last digits of a power of two, and takes those powers away. Only the last sum rounds.
fn from_long([low, high]: [Int; 2]) -> Words {
    let lower = [low, power_of_two(52)].into();
    let upper = [high ^ i32::MIN, power_of_two(84)].into();
    let added = constant(((1u128 << 84) + (1 << 63) + (1 << 52)) as f64);
    apply(PairOp::Add, &[apply(PairOp::Sub, &[upper, added]), lower])
}

/// The nearest `Float`. Digits that a double would lose become one sticky bit, so that there is only one rounding.
fn float_from_long([low, high]: [Int; 2]) -> Float {
    const LOST: u32 = (1 << 11) - 1;
    let is_exact = (high + (1 << 21)).lt_u(1 << 22);
    let sticky = (low | ((low & LOST) + LOST)) & !LOST;
    narrow(PairOp::ToFloat, from_long([is_exact.select(low, sticky), high])).as_float()
}

fn to_long(value: Words) -> Words {
    const HALF: f64 = (1u64 << 32) as f64;
    // Adding this to a whole number leaves it in the last digits of the sum.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let whole = apply(PairOp::Round(Rounding::Zero), &[value]);
    let scaled = apply(PairOp::Mul, &[whole, constant(1.0 / HALF)]);
    let upper = apply(PairOp::Round(Rounding::Down), &[scaled]);
    let lower = apply(PairOp::Sub, &[whole, apply(PairOp::Mul, &[upper, constant(HALF)])]);
    let [low, high] = [lower, upper].map(|half| apply(PairOp::Add, &[half, constant(ROUNDER)]).halves()[0]);
    let fits = compare(FloatCond::Lt, magnitude(value), constant(SIGN as f64));
    [fits.select(low, 0), fits.select(high, i32::MIN)].into()
}

/// Converts between a `Long` and a `Float` or `Double`.
pub(super) fn convert_long(to: Type, from: Type, value: Words) -> Words {
    let scalar = |conversion, value: Words| copy(Op::Convert(conversion), Type::Long, &[value]);
    let float_bits = || value.get::<Float>().to_bits();
    match (from, to, value.is_varying()) {
        (Type::Float, _, true) => to_long(widen(PairOp::FromFloat, float_bits())),
        (Type::Float, _, false) => scalar(Conversion::FloatToLong, float_bits().extend_u().into()),
        (Type::Double, _, true) => to_long(value),
        (Type::Double, _, false) => scalar(Conversion::DoubleToLong, value),
        (_, Type::Float, true) => float_from_long(value.halves()).into(),
        (_, Type::Float, false) => scalar(Conversion::LongToFloat, value).halves()[0].as_float().into(),
        (_, _, true) => from_long(value.halves()),
        (_, _, false) => scalar(Conversion::LongToDouble, value),
    }
}

pub(super) fn expand(op: Op, ty: Type, from: Type, args: &[Words]) -> Words {
    let op = match op {
        Op::FAbs => return magnitude(args[0]),
        Op::FNeg => return long::bitwise(Op::Xor, &[args[0], Words::long(SIGN)]),
        Op::FCmp(cond) => return compare(cond, args[0], args[1]).into(),
        Op::FromInt => return widen(PairOp::FromInt, args[0].get()),
        Op::ToInt => return narrow(PairOp::ToInt, args[0]).into(),
        Op::FloatCast if from == Type::Float => return widen(PairOp::FromFloat, args[0].get::<Float>().to_bits()),
        Op::FloatCast => return narrow(PairOp::ToFloat, args[0]).as_float().into(),
        Op::FAdd => PairOp::Add,
        Op::FSub => PairOp::Sub,
        Op::FMul => PairOp::Mul,
        Op::FDiv => PairOp::Div,
        Op::FMin => PairOp::Min,
        Op::FMax => PairOp::Max,
        Op::Fma => PairOp::Fma,
        Op::Sqrt => PairOp::Sqrt,
        Op::Round(rounding) => PairOp::Round(rounding),
        _ => unreachable!("{op:?} from {from:?} to {ty:?} is not an operation on doubles"),
    };
    apply(op, args)
}
