//! Doubles. Arithmetic interleaves their halves into two values, one with the first two lanes of each quad and one
//! with the last two; between two operations the shuffles cancel.

use super::Words;
use crate::build::make;
use crate::ir::{Args, Op, PairOp, Type};
use crate::{Float, Int, Value, shuffle2_quads};

const INTERLEAVE: [[usize; 4]; 2] = [[0, 4, 1, 5], [2, 6, 3, 7]];

/// Applies `op` to values given as halves, and gives the halves of the result.
fn on_halves(op: PairOp, args: &[[Int; 2]]) -> [Int; 2] {
    let [first, second] = INTERLEAVE.map(|sources| {
        let pairs: Args = args
            .iter()
            .map(|&[low, high]| shuffle2_quads(low, high, sources).id())
            .collect();
        make::<Int>(Op::Pairs(op), &pairs)
    });
    if args.as_flattened().iter().all(|half| half.is_uniform()) {
        return [first.extract(0), first.extract(1)];
    }
    [[0, 2, 4, 6], [1, 3, 5, 7]].map(|sources| shuffle2_quads(first, second, sources))
}

pub(super) fn apply(op: PairOp, args: &[Words]) -> Words {
    on_halves(op, &args.iter().map(|arg| arg.halves()).collect::<Vec<_>>()).into()
}

pub(super) fn widen(op: PairOp, value: Int) -> Words {
    on_halves(op, &[[value; 2]]).into()
}

pub(super) fn narrow(op: PairOp, value: Words) -> Int {
    on_halves(op, &[value.halves()])[0]
}

pub(super) fn expand(op: Op, ty: Type, from: Type, args: &[Words]) -> Words {
    let with_high = |change: fn(Int) -> Int| [args[0].halves()[0], change(args[0].halves()[1])].into();
    let op = match op {
        Op::FAbs => return with_high(|high| high & i32::MAX),
        Op::FNeg => return with_high(|high| high ^ i32::MIN),
        Op::FCmp(cond) => {
            return on_halves(PairOp::Cmp(cond), &[args[0].halves(), args[1].halves()])[0]
                .lt_s(0)
                .into();
        }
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
