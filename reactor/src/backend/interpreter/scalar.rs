//! Nodes whose result is in a scalar register: scalars, and masks.

use interpreter::Opcode;
use smallvec::SmallVec;

use super::listing::{Class, Operand, Place, Test};
use super::select::Selector;
use crate::ir::{Cond, Conversion, FloatCond, Id, Op, Type};

/// The opcodes of an integer operation, for 32 and for 64 bits.
fn arithmetic(op: Op) -> [Opcode; 2] {
    use Opcode::*;
    match op {
        Op::Add => [Add32, Add64],
        Op::Sub => [Sub32, Sub64],
        Op::Mul => [Mul32, Mul64],
        Op::MulHighS => [MulHighS32, MulHighS64],
        Op::MulHighU => [MulHighU32, MulHighU64],
        Op::DivS => [DivS32, DivS64],
        Op::DivU => [DivU32, DivU64],
        Op::And => [And32, And64],
        Op::Or => [Or32, Or64],
        Op::Xor => [Xor32, Xor64],
        Op::Shl => [Shl32, Shl64],
        Op::ShrS => [ShrS32, ShrS64],
        Op::ShrU => [ShrU32, ShrU64],
        Op::MinS => [MinS32, MinS64],
        Op::MinU => [MinU32, MinU64],
        Op::MaxS => [MaxS32, MaxS64],
        Op::MaxU => [MaxU32, MaxU64],
        Op::Abs => [Abs32, Abs64],
        Op::LeadingZeros => [LeadingZeros32, LeadingZeros64],
        Op::TrailingZeros => [TrailingZeros32, TrailingZeros64],
        Op::CountOnes => [CountOnes32, CountOnes64],
        Op::Select => [Select32, Select64],
        Op::ExtendS => [Extend; 2],
        Op::Join => [Join; 2],
        Op::Convert(Conversion::LongToFloat) => [LongToFloat; 2],
        Op::Convert(Conversion::LongToDouble) => [LongToDouble; 2],
        Op::Convert(Conversion::FloatToLong) => [FloatToLong; 2],
        Op::Convert(Conversion::DoubleToLong) => [DoubleToLong; 2],
        _ => unreachable!("{op:?} is expanded before code generation"),
    }
}

/// How a comparison of vectors is made.
struct Comparison {
    opcode: Opcode,
    is_swapped: bool,
    is_negated: bool,
}

impl Comparison {
    fn of(op: Op) -> Option<Self> {
        use Opcode::*;
        let (opcode, is_swapped, is_negated) = match op {
            Op::Cmp(Cond::Eq) => (Equal, false, false),
            Op::Cmp(Cond::Ne) => (Equal, false, true),
            Op::Cmp(Cond::LtS) => (LessS, false, false),
            Op::Cmp(Cond::LeS) => (LessS, true, true),
            Op::Cmp(Cond::LtU) => (LessU, false, false),
            Op::Cmp(Cond::LeU) => (LessU, true, true),
            Op::FCmp(FloatCond::Eq) => (FEqual, false, false),
            Op::FCmp(FloatCond::NotEq) => (FEqual, false, true),
            Op::FCmp(FloatCond::Lt) => (FLess, false, false),
            Op::FCmp(FloatCond::NotLt) => (FLess, false, true),
            Op::FCmp(FloatCond::Le) => (FLessEqual, false, false),
            Op::FCmp(FloatCond::NotLe) => (FLessEqual, false, true),
            Op::FCmp(FloatCond::Unordered) => (FUnordered, false, false),
            Op::FCmp(FloatCond::Ordered) => (FUnordered, false, true),
            _ => return None,
        };
        Some(Self {
            opcode,
            is_swapped,
            is_negated,
        })
    }
}

impl Selector<'_> {
    pub(super) fn scalar_node(&mut self, id: Id) -> Place {
        let function = self.function;
        let node = &function[id];
        let args = &node.args;
        let is_long = node.ty == Type::Long;
        match node.op {
            Op::Const(bits) => self.constant(bits),
            Op::Param(index) => self.register(Class::Argument(index)).into(),
            Op::Slot(offset) => self.compute_scalar(Opcode::AddressOfSlot, [Operand::Slot(offset)]),
            Op::ToMask => self.scalar(args[0]),
            Op::Low => self.scalar(args[0]).at(0),
            Op::High => self.scalar(args[0]).at(1),
            Op::ExtendU => match self.scalar(args[0]) {
                whole @ Place { piece: None, .. } => whole,
                piece => self.compute_scalar(Opcode::Move32, [piece]),
            },
            Op::Extract => match function.as_constant(args[1]) {
                Some(lane) => self.lane(args[0], lane as usize % self.lanes),
                None => self.compute_scalar(Opcode::Extract, [self.vector(args[0]), self.scalar(args[1])]),
            },
            Op::Cmp(_) | Op::Any | Op::All => self.answer(id),
            Op::Not if node.ty == Type::Bool => self.answer(id),
            Op::Not => {
                let operands = [self.scalar(args[0]), self.constant(node.ty.ones())];
                self.compute_scalar(arithmetic(Op::Xor)[usize::from(is_long)], operands)
            }
            Op::Add if is_long && self.has_address_terms(id) => {
                let address = self.pointer(id);
                self.compute_scalar(Opcode::AddressOf, address.operands())
            }
            op => {
                let operands: SmallVec<[Place; 3]> = args.iter().map(|&arg| self.scalar(arg)).collect();
                self.compute_scalar(arithmetic(op)[usize::from(is_long)], operands)
            }
        }
    }

    fn answer(&mut self, id: Id) -> Place {
        let test = self.test(id);
        self.compute_scalar(test.opcodes()[0], test.sides)
    }

    /// The comparison that a scalar `Bool` amounts to.
    pub(super) fn test(&mut self, id: Id) -> Test {
        let function = self.function;
        let args = &function[id].args;
        let (cond, is_long, sides) = match function[id].op {
            Op::Not => return self.test(args[0]).negated(),
            Op::Cmp(cond) => {
                let is_long = function[args[0]].ty == Type::Long;
                (cond, is_long, [self.scalar(args[0]), self.scalar(args[1])])
            }
            Op::Any => (Cond::Ne, true, [self.scalar(args[0]), self.constant(0)]),
            Op::All => (Cond::Eq, true, [self.scalar(args[0]), self.full_mask()]),
            _ => (Cond::Ne, false, [self.scalar(id), self.constant(0)]),
        };
        Test { cond, is_long, sides }
    }

    pub(super) fn mask_node(&mut self, id: Id) -> Place {
        let function = self.function;
        let args = &function[id].args;
        let full = self.full_mask();
        match function[id].op {
            Op::Vector(table) => self.constant(function[table].iter().rev().fold(0, |bits, lane| bits << 1 | lane)),
            Op::Splat => {
                let none = self.constant(0);
                match function.as_constant(args[0]) {
                    Some(0) => none,
                    Some(_) => full,
                    None => self.compute_scalar(Opcode::Select64, [self.scalar(args[0]), full, none]),
                }
            }
            Op::FromMask => self.compute_scalar(Opcode::And64, [self.scalar(args[0]), full]),
            Op::Not => self.compute_scalar(Opcode::Xor64, [self.scalar(args[0]), full]),
            Op::And => self.both(id, [args[0], args[1]]),
            op @ (Op::Or | Op::Xor) => {
                self.compute_scalar(arithmetic(op)[1], [self.scalar(args[0]), self.scalar(args[1])])
            }
            _ => self.compare(id, full),
        }
    }

    /// The lanes that are in two masks.
    fn both(&mut self, id: Id, [a, b]: [Id; 2]) -> Place {
        for (inner, other) in [(b, a), (a, b)] {
            let node = &self.function[inner];
            if Comparison::of(node.op).is_some() && self.can_absorb(id, inner) {
                return self.compare(inner, self.scalar(other));
            }
            if node.op == Op::Not {
                return self.compute_scalar(Opcode::AndNot, [self.scalar(other), self.scalar(node.args[0])]);
            }
        }
        self.compute_scalar(Opcode::And64, [self.scalar(a), self.scalar(b)])
    }

    /// The lanes of a mask in which a comparison of vectors holds.
    fn compare(&mut self, id: Id, mask: Place) -> Place {
        let node = &self.function[id];
        let comparison = Comparison::of(node.op).expect("other nodes give no mask");
        let mut sides = self.ordered_args(id);
        sides.rotate_left(comparison.is_swapped.into());
        let form = self.best_form(comparison.opcode, &sides);
        let mut form = form.expect("a comparison takes vectors");
        let flip = if comparison.is_negated { u32::MAX } else { 0 };
        form.operands.extend([Operand::Number(flip), mask.into()]);
        self.compute_scalar(form.opcode, form.operands)
    }
}
