//! Varying 64-bit integers as two halves.

use super::{Words, copy, integer};
use crate::build::make;
use crate::ir::{Cond, Conversion, Op, Type};
use crate::opt::Capabilities;
use crate::{Bool, Float, Int, Value, lanes};

/// Selects or moves 64-bit lanes.
pub(super) fn moved(op: Op, args: &[Words]) -> Words {
    if args.iter().all(|arg| !arg.is_varying()) && !matches!(op, Op::Shuffle(_)) {
        return copy(op, Type::Long, args);
    }
    let half = |arg: usize, half: usize| args[arg].halves()[half].id();
    [0, 1]
        .map(|h| match op {
            Op::Select => make::<Int>(op, &[args[0].id(), half(1, h), half(2, h)]),
            Op::Shuffle(_) => make(op, &[half(0, h), half(1, h)]),
            _ => make(op, &[half(0, h), args[1].id()]),
        })
        .into()
}

/// Applies a scalar operation to one lane after another; 32-bit values are in the low halves.
fn lane_by_lane(args: &[Words], scalar: impl Fn(&[Words]) -> Words) -> Words {
    if args.iter().all(|arg| !arg.is_varying()) {
        return scalar(args);
    }
    let lane = |halves: [Int; 2], lane: u32| {
        let args: Vec<Words> = args
            .iter()
            .map(|arg| arg.halves().map(|half| half.extract(lane)).into())
            .collect();
        let result = scalar(&args).halves();
        [0, 1].map(|half| halves[half].insert(lane, result[half]))
    };
    (0..lanes() as u32).fold([Int::from(0); 2], lane).into()
}

/// Converts between a `Long` and a `Float` or `Double`.
pub(super) fn convert(to: Type, from: Type, value: Words) -> Words {
    let each = |conversion, value| lane_by_lane(&[value], |args| copy(Op::Convert(conversion), Type::Long, args));
    match (from, to) {
        (Type::Float, _) => each(
            Conversion::FloatToLong,
            [value.get::<Float>().to_bits(), Int::from(0)].into(),
        ),
        (Type::Double, _) => each(Conversion::DoubleToLong, value),
        (_, Type::Float) => each(Conversion::LongToFloat, value).halves()[0].as_float().into(),
        _ => each(Conversion::LongToDouble, value),
    }
}

fn compare(cond: Cond, [a_low, a_high]: [Int; 2], [b_low, b_high]: [Int; 2]) -> Bool {
    let high = if matches!(cond, Cond::LtS | Cond::LeS) {
        a_high.lt_s(b_high)
    } else {
        a_high.lt_u(b_high)
    };
    match cond {
        Cond::Eq => a_low.eq(b_low) & a_high.eq(b_high),
        Cond::Ne => a_low.ne(b_low) | a_high.ne(b_high),
        Cond::LtS | Cond::LtU => high | (a_high.eq(b_high) & a_low.lt_u(b_low)),
        Cond::LeS | Cond::LeU => high | (a_high.eq(b_high) & a_low.le_u(b_low)),
    }
}

fn subtract([a_low, a_high]: [Int; 2], [b_low, b_high]: [Int; 2]) -> [Int; 2] {
    [a_low - b_low, a_high - b_high - a_low.lt_u(b_low).to_int()]
}

fn select(condition: Bool, a: [Int; 2], b: [Int; 2]) -> [Int; 2] {
    [0, 1].map(|half| condition.select(a[half], b[half]))
}

fn shift(op: Op, [low, high]: [Int; 2], count: Int) -> [Int; 2] {
    let by = |op, value| integer::shift(op, value, count);
    // The bits that cross move by `32 - count`, in two steps since that can be 32.
    let crossing = |op, value| integer::shift(op, integer::shift(op, value, Int::from(1)), !count);
    let far = (count & 32).ne(0);
    let zero = Int::from(0);
    if op == Op::Shl {
        return select(
            far,
            [zero, by(op, low)],
            [by(op, low), by(op, high) | crossing(Op::ShrU, low)],
        );
    }
    let fill = if op == Op::ShrS { high.shr_s(31) } else { zero };
    select(
        far,
        [by(op, high), fill],
        [by(Op::ShrU, low) | crossing(Op::Shl, high), by(op, high)],
    )
}

pub(super) fn expand(op: Op, args: &[Words], target: Capabilities) -> Words {
    let zero = Int::from(0);
    let int = |index: usize| args[index].get::<Int>();
    let a = || args[0].halves();
    let b = || args[1].halves();
    let counts = || a().map(|half| integer::count(op, half, target));
    let halves = match op {
        Op::Low => return a()[0].into(),
        Op::High => return a()[1].into(),
        Op::Cmp(cond) => return compare(cond, a(), b()).into(),
        Op::DivS | Op::DivU => return lane_by_lane(args, |args| integer::divide(op, Type::Long, args[0], args[1])),
        Op::MulHighS | Op::MulHighU => return lane_by_lane(args, |args| copy(op, Type::Long, args)),
        Op::ExtendS => [int(0), int(0).shr_s(31)],
        Op::ExtendU => [int(0), zero],
        Op::Join => [int(0), int(1)],
        Op::Add => {
            let [a_low, a_high] = a();
            let [b_low, b_high] = b();
            let low = a_low + b_low;
            let high = a_high + b_high;
            [low, low.lt_u(b_low).select(high + 1, high)]
        }
        Op::Sub => subtract(a(), b()),
        Op::Mul => {
            let [a_low, a_high] = a();
            let [b_low, b_high] = b();
            [a_low * b_low, a_low.mul_high_u(b_low) + a_low * b_high + a_high * b_low]
        }
        Op::And | Op::Or | Op::Xor => [0, 1].map(|half| make(op, &[a()[half].id(), b()[half].id()])),
        Op::Not => a().map(|half| !half),
        Op::Shl | Op::ShrS | Op::ShrU => shift(op, a(), int(1)),
        Op::MinS => select(compare(Cond::LtS, a(), b()), a(), b()),
        Op::MinU => select(compare(Cond::LtU, a(), b()), a(), b()),
        Op::MaxS => select(compare(Cond::LtS, a(), b()), b(), a()),
        Op::MaxU => select(compare(Cond::LtU, a(), b()), b(), a()),
        Op::Abs => select(a()[1].lt_s(0), subtract([zero; 2], a()), a()),
        Op::LeadingZeros => [a()[1].eq(0).select(counts()[0] + 32, counts()[1]), zero],
        Op::TrailingZeros => [a()[0].eq(0).select(counts()[1] + 32, counts()[0]), zero],
        Op::CountOnes => [counts()[0] + counts()[1], zero],
        _ => unreachable!("{op:?} takes no Long"),
    };
    halves.into()
}
