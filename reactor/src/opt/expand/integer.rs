//! Division, bit counts and shifts.

use super::{Words, copy, double, long};
use crate::build::{edit, make};
use crate::ir::{Op, PairOp, Rounding, Type, eval};
use crate::opt::Capabilities;
use crate::{Int, Value};

pub(super) fn divide(op: Op, ty: Type, a: Words, b: Words, target: Capabilities) -> Words {
    let constant = match b {
        Words::One(id) => edit(|function| function.as_constant(id)),
        _ => None,
    };
    match constant {
        Some(divisor) if divisor > 1 => divide_by_constant(op, ty, a, divisor, target),
        _ if !a.is_varying() && !b.is_varying() => copy(op, ty, &[a, b]),
        _ if ty == Type::Long => long::divide_each(op, [a, b]),
        // A double holds the quotient of two 32-bit integers well enough to truncate it.
        _ if op == Op::DivS => {
            double::narrow(PairOp::ToInt, divide_doubles([a, b].map(|x| signed_double(x.get())))).into()
        }
        _ => {
            let bias = |sign: f64| double::constant(sign * 2147483648.0);
            let unsigned =
                |x: Words| double::apply(PairOp::Add, &[signed_double(x.get::<Int>() ^ i32::MIN), bias(1.0)]);
            let quotient = double::apply(PairOp::Round(Rounding::Zero), &[divide_doubles([a, b].map(unsigned))]);
            (double::narrow(PairOp::ToInt, double::apply(PairOp::Add, &[quotient, bias(-1.0)])) ^ i32::MIN).into()
        }
    }
}

fn signed_double(value: Int) -> Words {
    double::widen(PairOp::FromInt, value)
}

fn divide_doubles(operands: [Words; 2]) -> Words {
    double::apply(PairOp::Div, &operands)
}

/// Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
fn divide_by_constant(op: Op, ty: Type, x: Words, divisor: u64, target: Capabilities) -> Words {
    let width = ty.bits();
    let constant = |bits: u128| copy(Op::Const(bits as u64), ty, &[]);
    let binary = |op, a, b| match ty {
        Type::Long if x.is_varying() => long::expand(op, &[a, b], target),
        _ => copy(op, ty, &[a, b]),
    };
    let shift = |op, a, count: u32| binary(op, a, Int::from(count).into());
    let signed = eval::sign_extend(divisor, width);
    let magnitude = u128::from(if op == Op::DivS { signed.unsigned_abs() } else { divisor });
    let log = magnitude.next_power_of_two().ilog2();
    if op == Op::DivU {
        if magnitude.is_power_of_two() {
            return shift(Op::ShrU, x, log);
        }
        let short = (1u128 << (width + log - 1)).div_ceil(magnitude);
        if short * magnitude - (1 << (width + log - 1)) <= 1 << (log - 1) {
            return shift(Op::ShrU, binary(Op::MulHighU, x, constant(short)), log - 1);
        }
        let high = binary(
            Op::MulHighU,
            x,
            constant((((1 << log) - magnitude) << width) / magnitude + 1),
        );
        return shift(
            Op::ShrU,
            binary(Op::Add, shift(Op::ShrU, binary(Op::Sub, x, high), 1), high),
            log - 1,
        );
    }
    let sign = shift(Op::ShrS, x, width - 1);
    let quotient = if magnitude.is_power_of_two() {
        shift(
            Op::ShrS,
            binary(Op::Add, x, binary(Op::And, sign, constant(magnitude - 1))),
            log,
        )
    } else {
        let high = binary(Op::MulHighS, x, constant((1 << (width + log - 1)) / magnitude + 1));
        binary(Op::Sub, shift(Op::ShrS, binary(Op::Add, high, x), log - 1), sign)
    };
    if signed < 0 {
        binary(Op::Sub, constant(0), quotient)
    } else {
        quotient
    }
}

/// Counts leading zeros, trailing zeros or ones.
pub(super) fn count(op: Op, x: Int, target: Capabilities) -> Int {
    match op {
        _ if x.is_uniform() => make(op, &[x.id()]),
        Op::TrailingZeros => 32 - count(Op::LeadingZeros, !x & (x - 1), target),
        Op::LeadingZeros if target.leading_zeros => x.leading_zeros(),
        Op::LeadingZeros => {
            // With the bit below the highest cleared, conversion cannot round up to the next exponent.
            let exponent = (x & !(x >> 1)).to_float_s().to_bits() >> 23;
            (158 - exponent).clamp_s(0, 32)
        }
        _ => {
            let pairs = x - ((x >> 1) & 0x5555_5555);
            let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
            (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
        }
    }
}

/// Vector shifts do not take their count modulo the width by themselves.
pub(super) fn shift(op: Op, value: Int, count: Int) -> Int {
    let count = if value.is_uniform() && count.is_uniform() {
        count
    } else {
        count & 31
    };
    make(op, &[value.id(), count.id()])
}
