//! Lane-wise operations, and the choice among their forms.

use interpreter::{Kind, Opcode, PART_LANES};
use smallvec::SmallVec;

use super::listing::{Operand, Operands, Place};
use super::select::{Forms, Selector};
use crate::ir::{Args, FloatCond, Id, LongOp, Op, Packed, PairOp, Rounding};

const SIGN: u32 = 1 << 31;

/// An operation, one that takes its result as the first operand, and the opcode that does both.
const FUSIONS: [(Op, Op, Opcode); 13] = [
    (Op::FNeg, Op::Fma, Opcode::NegateFma),
    (Op::Fma, Op::Fma, Opcode::FmaFma),
    (Op::FMax, Op::MinS, Opcode::FMaxMinS),
    (Op::FMax, Op::FMin, Opcode::FMaxFMin),
    (Op::MaxS, Op::MinS, Opcode::MaxSMinS),
    (Op::ShrU, Op::And, Opcode::ShrUAnd),
    (Op::Shl, Op::Or, Opcode::ShlOr),
    (Op::Shl, Op::Add, Opcode::ShlAdd),
    (Op::Mul, Op::Add, Opcode::MulAdd),
    (Op::Or, Op::Or, Opcode::OrOr),
    (Op::FromInt, Op::FMul, Opcode::FromIntFMul),
    (Op::FMul, Op::RoundToInt, Opcode::FMulRoundToInt),
    (Op::FMul, Op::FMul, Opcode::FMulFMul),
];

/// An opcode with operands of the kinds that it takes.
pub(super) struct Form {
    pub opcode: Opcode,
    pub operands: Operands,
    /// How many of those are words.
    words: usize,
}

/// Whether the first two operands may change places.
fn commutes(op: Op) -> bool {
    op.is_commutative() || op == Op::Fma
}

impl Selector<'_> {
    pub(super) fn vector_node(&mut self, id: Id) -> Place {
        let function = self.function;
        let node = &function[id];
        let args = &node.args;
        match node.op {
            Op::Vector(table) => {
                let words = function[table].iter().cycle().take(self.lanes.max(PART_LANES));
                self.compute_vector(Opcode::Constant, words.map(|&word| Operand::Number(word as u32)))
            }
            Op::Shuffle(_) => self.shuffle(id),
            Op::Permute => self.compute_vector(Opcode::Permute, [self.vector(args[0]), self.vector(args[1])]),
            Op::Not => self.with_word(Opcode::XorVW, self.vector(args[0]), u32::MAX),
            Op::FNeg => self.with_word(Opcode::XorVW, self.vector(args[0]), SIGN),
            Op::FAbs => self.with_word(Opcode::AndVW, self.vector(args[0]), !SIGN),
            Op::Pairs(PairOp::Cmp(cond)) => self.compare_doubles(cond, [self.vector(args[0]), self.vector(args[1])]),
            op => {
                let plain = || {
                    let (opcode, number) = opcode(op);
                    let mut form = self.best_form(opcode, args, commutes(op))?;
                    form.operands.extend(number.map(Operand::Number));
                    Some(form)
                };
                let form = self.fused(id).or_else(plain).expect("each operation takes vectors");
                self.compute_vector(form.opcode, form.operands)
            }
        }
    }

    fn with_word(&mut self, opcode: Opcode, vector: Place, word: u32) -> Place {
        let word = self.constant(word.into());
        self.compute_vector(opcode, [vector, word])
    }

    fn compare_doubles(&mut self, cond: FloatCond, sides: [Place; 2]) -> Place {
        let opcode = match cond {
            FloatCond::Eq => Opcode::DoubleEqual,
            FloatCond::Lt => Opcode::DoubleLess,
            FloatCond::Le => Opcode::DoubleLessEqual,
            FloatCond::Unordered => Opcode::DoubleUnordered,
            _ => {
                let opposite = self.compare_doubles(cond.negated(), sides);
                return self.with_word(Opcode::XorVW, opposite, u32::MAX);
            }
        };
        self.compute_vector(opcode, sides)
    }

    /// The instruction that computes both a node and one of its operands, if there is one.
    fn fused(&self, id: Id) -> Option<Form> {
        let outer = &self.function[id];
        (0..=usize::from(commutes(outer.op))).find_map(|side| {
            let inner = &self.function[outer.args[side]];
            let &(.., opcode) = FUSIONS.iter().find(|row| (row.0, row.1) == (inner.op, outer.op))?;
            let others = (0..).zip(&outer.args).filter(|&(index, _)| index != side);
            let args: Args = inner.operands().chain(others.map(|(_, &arg)| arg)).collect();
            // The factor that is negated may be either.
            let may_swap = commutes(inner.op) || opcode == Opcode::NegateFma;
            let is_free = self.can_absorb(id, outer.args[side]) || opcode == Opcode::NegateFma;
            self.best_form(opcode, &args, may_swap).filter(|_| is_free)
        })
    }

    /// The form of an operation that takes the most of these operands as words. If `may_swap`, the first two may change
    /// places.
    pub(super) fn best_form(&self, opcode: Opcode, args: &[Id], may_swap: bool) -> Option<Form> {
        let mut kinds = Vec::new();
        let mut args: SmallVec<[Forms; 5]> = args.iter().map(|arg| self.forms[arg.index()]).collect();
        let mut best: Option<Form> = None;
        for is_swapped in [false, true].into_iter().take(1 + usize::from(may_swap)) {
            if is_swapped {
                args.swap(0, 1);
            }
            for &opcode in opcode.forms() {
                kinds.clear();
                opcode.describe(self.lanes, &mut kinds);
                let kinds = &kinds[1..=args.len()];
                let words = kinds.iter().filter(|&&kind| kind == Kind::Word).count();
                let operand = |(kind, arg): (&Kind, &Forms)| match kind {
                    Kind::Vector => arg.vector.map(Operand::from),
                    _ => arg.scalar.map(Operand::from),
                };
                if best.as_ref().is_none_or(|best| words > best.words)
                    && let Some(operands) = kinds.iter().zip(&args).map(operand).collect()
                {
                    best = Some(Form {
                        opcode,
                        operands,
                        words,
                    });
                }
            }
        }
        best
    }
}

/// The opcode of an operation on vectors, and the number that follows its operands.
fn opcode(op: Op) -> (Opcode, Option<u32>) {
    use Opcode::*;
    let opcode = match op {
        Op::Packed(op) => return packed(op),
        Op::Longs(op) => return long(op),
        Op::Pairs(op) => double(op),
        Op::Select => Select,
        Op::Pick => Pick,
        Op::Add => Add,
        Op::Sub => Sub,
        Op::Mul => Mul,
        Op::MulHighS => MulHighS,
        Op::MulHighU => MulHighU,
        Op::And => And,
        Op::Or => Or,
        Op::Xor => Xor,
        Op::Shl => Shl,
        Op::ShrS => ShrS,
        Op::ShrU => ShrU,
        Op::MinS => MinS,
        Op::MinU => MinU,
        Op::MaxS => MaxS,
        Op::MaxU => MaxU,
        Op::Abs => Abs,
        Op::FAdd => FAdd,
        Op::FSub => FSub,
        Op::FMul => FMul,
        Op::FDiv => FDiv,
        Op::FMin => FMin,
        Op::FMax => FMax,
        Op::Fma => Fma,
        Op::Sqrt => Sqrt,
        Op::Round(Rounding::Nearest) => Round,
        Op::Round(Rounding::Down) => Floor,
        Op::Round(Rounding::Up) => Ceil,
        Op::Round(Rounding::Zero) => Trunc,
        Op::ToInt => ToInt,
        Op::RoundToInt => RoundToInt,
        Op::FromInt => FromInt,
        Op::FromHalf => FromHalf,
        Op::ToHalf(Rounding::Zero) => TruncateToHalf,
        Op::ToHalf(_) => RoundToHalf,
        _ => unreachable!("{op:?} is expanded before code generation"),
    };
    (opcode, None)
}

fn packed(op: Packed) -> (Opcode, Option<u32>) {
    use Opcode::*;
    let opcode = match op {
        Packed::Shl16(count) => return (Shl16, Some(count.into())),
        Packed::ShrS16(count) => return (ShrS16, Some(count.into())),
        Packed::ShrU16(count) => return (ShrU16, Some(count.into())),
        Packed::Bytes(sources) => return (ShuffleBytes, Some(Packed::byte_indices(sources, 0))),
        Packed::Add16 => Add16,
        Packed::Sub16 => Sub16,
        Packed::AddSatU16 => AddSatU16,
        Packed::SubSatU16 => SubSatU16,
        Packed::Mul16 => Mul16,
        Packed::MulHighU16 => MulHighU16,
        Packed::MulHighS16 => MulHighS16,
        Packed::MulRound16 => MulRound16,
        Packed::MinS16 => MinS16,
        Packed::MinU16 => MinU16,
        Packed::MaxS16 => MaxS16,
        Packed::MaxU16 => MaxU16,
        Packed::MulAdd16 => MulAdd16,
        Packed::MulAdd8 => MulAdd8,
        Packed::AddSatU8 => AddSatU8,
        Packed::SubSatU8 => SubSatU8,
        Packed::AverageU8 => AverageU8,
    };
    (opcode, None)
}

fn long(op: LongOp) -> (Opcode, Option<u32>) {
    use Opcode::*;
    match op {
        LongOp::Add => (LongAdd, None),
        LongOp::Sub => (LongSub, None),
        LongOp::Mul => (LongMul, None),
        LongOp::MulWords => (LongMulWords, None),
        LongOp::Shl => (LongShl, None),
        LongOp::ShrU => (LongShr, None),
        LongOp::ShlBy(count) => (LongShlBy, Some(count.into())),
        LongOp::ShrUBy(count) => (LongShrBy, Some(count.into())),
        LongOp::LessS => (LongLess, None),
        LongOp::Rotate(_) => unreachable!("this back end claims no rotations"),
    }
}

fn double(op: PairOp) -> Opcode {
    use Opcode::*;
    match op {
        PairOp::Add => DoubleAdd,
        PairOp::Sub => DoubleSub,
        PairOp::Mul => DoubleMul,
        PairOp::Div => DoubleDiv,
        PairOp::Min => DoubleMin,
        PairOp::Max => DoubleMax,
        PairOp::Fma => DoubleFma,
        PairOp::Sqrt => DoubleSqrt,
        PairOp::Round(Rounding::Nearest) => DoubleRound,
        PairOp::Round(Rounding::Down) => DoubleFloor,
        PairOp::Round(Rounding::Up) => DoubleCeil,
        PairOp::Round(Rounding::Zero) => DoubleTrunc,
        PairOp::FromFloat => DoubleFromFloat,
        PairOp::FromInt => DoubleFromInt,
        PairOp::ToFloat => DoubleToFloat,
        PairOp::ToInt => DoubleToInt,
        PairOp::Cmp(_) => unreachable!("a comparison may take two instructions"),
    }
}
