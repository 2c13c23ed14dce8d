//! Varying 64-bit integers.

use super::words::{Words, on_pairs};
use super::{copy, integer};
use crate::build::{edit, make};
use crate::ir::{Args, Cond, Id, LongOp, Op, Type};
use crate::opt::Capabilities;
use crate::{Bool, Int, Value, lanes};

const SIGN: u64 = 1 << 63;

pub(super) fn apply(op: LongOp, args: &[Words]) -> Words {
    on_pairs(args, |pairs| make(Op::Longs(op), pairs))
}

fn add(a: Words, b: Words) -> Words {
    apply(LongOp::Add, &[a, b])
}

fn subtract(a: Words, b: Words) -> Words {
    apply(LongOp::Sub, &[a, b])
}

/// An operation on each bit alone, which works on either form.
pub(super) fn bitwise(op: Op, args: &[Words]) -> Words {
    if args.iter().any(|arg| arg.is_paired()) {
        return on_pairs(args, |pairs| make(op, pairs));
    }
    let half = |half: usize| make::<Int>(op, &args.iter().map(|arg| arg.halves()[half].id()).collect::<Args>());
    [half(0), half(1)].into()
}

/// A value whose sign bit is set in the lanes of `condition`.
fn as_signs(condition: Bool) -> Int {
    let compared = edit(|function| {
        let node = &function[condition.id()];
        let is_sign_test = node.op == Op::Cmp(Cond::LtS) && function.as_constant(node.args[1]) == Some(0);
        (is_sign_test && function[node.args[0]].ty == Type::Int).then(|| node.args[0])
    });
    compared.map_or_else(|| condition.select(Int::from(-1), 0), Int::from_id)
}

fn select(condition: Bool, a: Words, b: Words) -> Words {
    if !a.is_paired() && !b.is_paired() {
        return [0, 1]
            .map(|half| condition.select(a.halves()[half], b.halves()[half]))
            .into();
    }
    on_pairs(&[[as_signs(condition); 2].into(), a, b], |pairs| {
        let [signs, a, b] = [pairs[0], pairs[1], pairs[2]].map(Int::from_id);
        signs.lt_s(0).select(a, b)
    })
}

/// Selects or moves 64-bit lanes.
pub(super) fn moved(op: Op, args: &[Words]) -> Words {
    if args.iter().all(|arg| !arg.is_varying()) && !matches!(op, Op::Shuffle(_)) {
        return copy(op, Type::Long, args);
    }
    let half = |arg: usize, half: usize| args[arg].halves()[half].id();
    match op {
        Op::Select => select(args[0].get(), args[1], args[2]),
        Op::Shuffle(_) => [0, 1].map(|at| make::<Int>(op, &[half(0, at), half(1, at)])).into(),
        _ => [0, 1].map(|at| make::<Int>(op, &[half(0, at), args[1].id()])).into(),
    }
}

/// Divides one lane after another.
pub(super) fn divide_each(op: Op, operands: [Words; 2]) -> Words {
    let lane = |halves: [Int; 2], lane: u32| {
        let scalars = operands.map(|operand| operand.halves().map(|half| half.extract(lane)).into());
        let quotient = copy(op, Type::Long, &scalars).halves();
        [0, 1].map(|half| halves[half].insert(lane, quotient[half]))
    };
    (0..lanes() as u32).fold([Int::from(0); 2], lane).into()
}

/// All ones where `a < b`, and zero elsewhere.
fn less(a: Words, b: Words, is_signed: bool) -> Words {
    let as_signed = |value| {
        if is_signed {
            value
        } else {
            bitwise(Op::Xor, &[value, Words::long(SIGN)])
        }
    };
    apply(LongOp::LessS, &[as_signed(a), as_signed(b)])
}

fn compare(cond: Cond, a: Words, b: Words) -> Bool {
    let difference = || {
        let [low, high] = bitwise(Op::Xor, &[a, b]).halves();
        low | high
    };
    match cond {
        Cond::Eq => difference().eq(0),
        Cond::Ne => difference().ne(0),
        Cond::LtS | Cond::LtU => less(a, b, cond == Cond::LtS).halves()[0].lt_s(0),
        Cond::LeS | Cond::LeU => (!less(b, a, cond == Cond::LeS).halves()[0]).lt_s(0),
    }
}

/// All ones where the value is negative, and zero elsewhere.
fn signs(value: Words) -> Words {
    less(value, Words::long(0), true)
}

fn shift(op: Op, value: Words, count: Int) -> Words {
    let count = count & 63;
    if op == Op::ShrS {
        // Flipping the shifted sign bit and taking it away again extends it.
        let sign = shift(Op::ShrU, Words::long(SIGN), count);
        return subtract(bitwise(Op::Xor, &[shift(Op::ShrU, value, count), sign]), sign);
    }
    if !value.is_varying() && !value.is_paired() && count.is_uniform() {
        return copy(op, Type::Long, &[value, count.into()]);
    }
    let zero = Int::from(0);
    match (op, count.as_constant()) {
        (Op::Shl, Some(count @ 32..)) if !value.is_paired() => [zero, value.halves()[0] << (count - 32)].into(),
        (_, Some(count @ 32..)) if !value.is_paired() => [value.halves()[1] >> (count - 32), zero].into(),
        (Op::Shl, Some(count)) => apply(LongOp::ShlBy(count as u8), &[value]),
        (_, Some(count)) => apply(LongOp::ShrUBy(count as u8), &[value]),
        (Op::Shl, None) => apply(LongOp::Shl, &[value, [count, zero].into()]),
        (_, None) => apply(LongOp::ShrU, &[value, [count, zero].into()]),
    }
}

fn high_half(value: Words) -> Words {
    shift(Op::ShrU, value, 32.into())
}

/// Whether the high half is plainly zero.
fn is_narrow(value: Words) -> bool {
    !value.is_paired() && value.halves()[1].as_constant() == Some(0)
}

/// The whole product of the low halves.
fn multiply_words(a: Words, b: Words) -> Words {
    apply(LongOp::MulWords, &[a, b])
}

fn multiply(a: Words, b: Words, target: Capabilities) -> Words {
    if target.long_products && !(is_narrow(a) && is_narrow(b)) {
        return apply(LongOp::Mul, &[a, b]);
    }
    // Only 32 bits of a low half times a high half count, and they belong in the lane of the high half.
    let mut product = multiply_words(a, b);
    for (low, high) in [(b, a), (a, b)] {
        if !is_narrow(high) {
            let raised = shift(Op::Shl, low, 32.into());
            let term = on_pairs(&[raised, high], |pairs: &[Id]| make(Op::Mul, pairs));
            product = add(product, term);
        }
    }
    product
}

/// Long multiplication, with digits of 32 bits.
fn multiply_high_unsigned(a: Words, b: Words) -> Words {
    let low = multiply_words(a, b);
    let first_middle = add(multiply_words(high_half(a), b), high_half(low));
    let carried = bitwise(Op::And, &[first_middle, Words::long(u32::MAX.into())]);
    let second_middle = add(multiply_words(a, high_half(b)), carried);
    let high = multiply_words(high_half(a), high_half(b));
    add(add(high, high_half(first_middle)), high_half(second_middle))
}

fn multiply_high_signed(a: Words, b: Words) -> Words {
    let excess = add(bitwise(Op::And, &[signs(a), b]), bitwise(Op::And, &[signs(b), a]));
    subtract(multiply_high_unsigned(a, b), excess)
}

fn count(op: Op, [low, high]: [Int; 2], target: Capabilities) -> Int {
    let [in_low, in_high] = [low, high].map(|half| integer::count(op, half, target));
    match op {
        Op::LeadingZeros => high.eq(0).select(in_low + 32, in_high),
        Op::TrailingZeros => low.eq(0).select(in_high + 32, in_low),
        _ => in_low + in_high,
    }
}

pub(super) fn expand(op: Op, args: &[Words], target: Capabilities) -> Words {
    let zero = Int::from(0);
    let a = args[0];
    let b = args[args.len() - 1];
    match op {
        Op::Low => a.halves()[0].into(),
        Op::High => a.halves()[1].into(),
        Op::ExtendS => [a.get(), a.get::<Int>().shr_s(31)].into(),
        Op::ExtendU => [a.get(), zero].into(),
        Op::Join => [a.get::<Int>(), b.get()].into(),
        Op::Cmp(cond) => compare(cond, a, b).into(),
        Op::Add => add(a, b),
        Op::Sub => subtract(a, b),
        Op::Mul => multiply(a, b, target),
        Op::MulHighU => multiply_high_unsigned(a, b),
        Op::MulHighS => multiply_high_signed(a, b),
        Op::And | Op::Or | Op::Xor | Op::Not => bitwise(op, args),
        Op::Shl | Op::ShrS | Op::ShrU => shift(op, a, b.get()),
        Op::MinS => select(compare(Cond::LtS, a, b), a, b),
        Op::MinU => select(compare(Cond::LtU, a, b), a, b),
        Op::MaxS => select(compare(Cond::LtS, a, b), b, a),
        Op::MaxU => select(compare(Cond::LtU, a, b), b, a),
        Op::Abs => subtract(bitwise(Op::Xor, &[a, signs(a)]), signs(a)),
        Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes => [count(op, a.halves(), target), zero].into(),
        _ => unreachable!("{op:?} takes no Long"),
    }
}
