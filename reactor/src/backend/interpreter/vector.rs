//! Lane-wise operations, and the choice among their forms.

use interpreter::{Kind, Opcode, PART_LANES};

use super::listing::{Operand, Operands, Place};
use super::select::Selector;
use crate::ir::{Args, FloatCond, Id, LongOp, Op, Packed, PairOp, Rounding};

const SIGN: u32 = 1 << 31;

/// Which operand of an operation another one computes.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The first, or the second if they commute.
    First,
    /// The third of a multiply-add.
    Addend,
}

/// An operation, one that takes its result, how it does so, and the opcode that does both.
const FUSIONS: [(Op, Op, Role, Opcode); 21] = {
    use {self::Packed::*, Op::*, Role::*};
    [
        (FNeg, Fma, First, Opcode::NegateFma),
        (Fma, Fma, First, Opcode::Horner),
        (FMul, Fma, Addend, Opcode::Dot),
        (Fma, Fma, Addend, Opcode::DotAdd),
        (FMul, FMul, First, Opcode::FMulFMul),
        (FMax, MinS, First, Opcode::FMaxMinS),
        (FMax, FMin, First, Opcode::FMaxFMin),
        (MaxS, MinS, First, Opcode::MaxSMinS),
        (ShrU, And, First, Opcode::ShrUAnd),
        (Shl, Or, First, Opcode::ShlOr),
        (Shl, Add, First, Opcode::ShlAdd),
        (Mul, Add, First, Opcode::MulAdd),
        (Or, Or, First, Opcode::OrOr),
        (Op::Packed(Mul16), Op::Packed(Add16), First, Opcode::Mul16Add16),
        (
            Op::Packed(MulHighU16),
            Op::Packed(Add16),
            First,
            Opcode::MulHighU16Add16,
        ),
        (And, FromInt, First, Opcode::AndFromInt),
        (ShrU, FromInt, First, Opcode::ShrUFromInt),
        (FromInt, FMul, First, Opcode::FromIntFMul),
        (FMul, RoundToInt, First, Opcode::FMulRoundToInt),
        (FMin, RoundToInt, First, Opcode::FMinRoundToInt),
        (Fma, RoundToInt, First, Opcode::FmaRoundToInt),
    ]
};

/// An opcode with operands of the kinds that it takes.
pub(super) struct Form {
    pub opcode: Opcode,
    pub operands: Operands,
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
                if let Some(form) = self.fused(id) {
                    self.is_fused[id.index()] = true;
                    return self.compute_vector(form.opcode, form.operands);
                }
                let (opcode, number) = opcode(op);
                let form = self.best_form(opcode, &self.ordered_args(id));
                let Form { opcode, operands } = form.expect("each operation takes vectors");
                self.compute_vector(opcode, operands.into_iter().chain(number.map(Operand::Number)))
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

    /// A node's arguments. Of two that commute, one that is a word comes second.
    pub(super) fn ordered_args(&self, id: Id) -> Args {
        let node = &self.function[id];
        let mut args = node.args.clone();
        if commutes(node.op) && self.forms[args[0].index()].scalar.is_some() {
            args.swap(0, 1);
        }
        args
    }

    /// The instruction that computes both a node and one of its operands, if there is one.
    fn fused(&self, id: Id) -> Option<Form> {
        let outer = self.function[id].op;
        let args = self.ordered_args(id);
        args.iter().enumerate().find_map(|(index, &inner)| {
            let role = match index {
                0 => Role::First,
                1 if commutes(outer) => Role::First,
                2 => Role::Addend,
                _ => return None,
            };
            let pair = (self.function[inner].op, outer, role);
            let &(.., opcode) = FUSIONS.iter().find(|row| (row.0, row.1, row.2) == pair)?;
            // A negation costs nothing, however often it is done.
            let gains = opcode == Opcode::NegateFma || self.can_absorb(id, inner) && !self.is_fused[inner.index()];
            let mut all = self.ordered_args(inner);
            all.extend(args[..index].iter().chain(&args[index + 1..]).copied());
            gains.then(|| self.best_form(opcode, &all))?
        })
    }

    /// The form of an operation that takes the most of these operands as words.
    pub(super) fn best_form(&self, opcode: Opcode, args: &[Id]) -> Option<Form> {
        let mut kinds = Vec::new();
        let forms = opcode.forms().iter().filter_map(|&opcode| {
            kinds.clear();
            opcode.describe(self.lanes, &mut kinds);
            let operand = |(kind, arg): (&Kind, &Id)| match kind {
                Kind::Vector => self.forms[arg.index()].vector.map(Operand::from),
                _ => self.forms[arg.index()].scalar.map(Operand::from),
            };
            let operands = kinds[1..].iter().zip(args).map(operand).collect::<Option<_>>()?;
            let words = kinds.iter().filter(|&&kind| kind == Kind::Word).count();
            Some((words, Form { opcode, operands }))
        });
        forms.max_by_key(|&(words, _)| words).map(|(_, form)| form)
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
