//! Nodes with a scalar result.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8X16, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, Value};

use super::Translator;
use crate::ir::{Cond, Conversion, Node, Op, Type};

pub(super) fn condition(cond: Cond) -> IntCC {
    match cond {
        Cond::Eq => IntCC::Equal,
        Cond::Ne => IntCC::NotEqual,
        Cond::LtS => IntCC::SignedLessThan,
        Cond::LeS => IntCC::SignedLessThanOrEqual,
        Cond::LtU => IntCC::UnsignedLessThan,
        Cond::LeU => IntCC::UnsignedLessThanOrEqual,
    }
}

impl Translator<'_> {
    /// The integer operations that are the same instruction on scalars and vectors.
    pub(super) fn integer(&mut self, op: Op, a: Value, b: Value) -> Value {
        let ins = self.ins();
        match op {
            Op::Add => ins.iadd(a, b),
            Op::Sub => ins.isub(a, b),
            Op::Mul => ins.imul(a, b),
            Op::And => ins.band(a, b),
            Op::Or => ins.bor(a, b),
            Op::Xor => ins.bxor(a, b),
            Op::Not => ins.bnot(a),
            Op::Shl => ins.ishl(a, b),
            Op::ShrS => ins.sshr(a, b),
            Op::ShrU => ins.ushr(a, b),
            Op::MinS => ins.smin(a, b),
            Op::MinU => ins.umin(a, b),
            Op::MaxS => ins.smax(a, b),
            Op::MaxU => ins.umax(a, b),
            Op::Abs => ins.iabs(a),
            Op::Cmp(cond) => ins.icmp(condition(cond), a, b),
            _ => unreachable!("{op:?} is expanded before code generation"),
        }
    }

    pub(super) fn scalar_node(&mut self, node: &Node) -> Value {
        match node.op {
            Op::Param(index) => return self.cursor.func.dfg.block_params(self.blocks[0])[usize::from(index)],
            Op::Slot(offset) => {
                let slots = self.slots;
                let end = self.ins().stack_addr(I64, slots, 48);
                let start = self.ins().band_imm_s(end, -64);
                return self.ins().iadd_imm_s(start, i64::from(offset));
            }
            Op::Extract => return self.extract(node),
            Op::Any | Op::All | Op::ToMask => {
                let mask = self.vector(node.args[0], I32X4);
                let bits = self.ins().vhigh_bits(I32, mask);
                return match node.op {
                    // Only x86 gathers the lanes' bits in one instruction.
                    Op::Any if !self.x86 => self.ins().vany_true(mask),
                    Op::All if !self.x86 => self.ins().vall_true(mask),
                    Op::Any => self.ins().icmp_imm_s(IntCC::NotEqual, bits, 0),
                    Op::All => self.ins().icmp_imm_s(IntCC::Equal, bits, 15),
                    _ => self.ins().uextend(I64, bits),
                };
            }
            _ => {}
        }
        let a = self.value(node.args[0]);
        let b = node.args.get(1).map_or(a, |&arg| self.value(arg));
        match node.op {
            Op::Not if node.ty == Type::Bool => self.ins().icmp_imm_s(IntCC::Equal, a, 0),
            Op::MulHighS => self.ins().smulhi(a, b),
            Op::MulHighU => self.ins().umulhi(a, b),
            Op::DivS => self.ins().sdiv(a, b),
            Op::DivU => self.ins().udiv(a, b),
            Op::LeadingZeros => self.ins().clz(a),
            Op::TrailingZeros => self.ins().ctz(a),
            Op::CountOnes => self.ins().popcnt(a),
            Op::Select => {
                let (condition, is_negated) = self.condition(node.args[0]);
                let mut arms = [b, self.value(node.args[2])];
                arms.rotate_left(is_negated.into());
                self.ins().select(condition, arms[0], arms[1])
            }
            Op::ExtendS => self.ins().sextend(I64, a),
            Op::ExtendU => self.ins().uextend(I64, a),
            Op::Low => self.ins().ireduce(I32, a),
            Op::High => {
                let high = self.ins().ushr_imm_u(a, 32);
                self.ins().ireduce(I32, high)
            }
            Op::Join => self.join(a, b),
            Op::Convert(conversion) => self.convert(conversion, a),
            op => self.integer(op, a, b),
        }
    }

    fn join(&mut self, low: Value, high: Value) -> Value {
        let [low, high] = [low, high].map(|half| self.ins().uextend(I64, half));
        let high = self.ins().ishl_imm_u(high, 32);
        self.ins().bor(low, high)
    }

    fn extract(&mut self, node: &Node) -> Value {
        if let Some(lane) = self.function.as_constant(node.args[1]) {
            let vector = self.vector(node.args[0], I32X4);
            return self.ins().extractlane(vector, lane as u8);
        }
        let bytes = self.vector(node.args[0], I8X16);
        let lane = self.value(node.args[1]);
        let lanes = self.ins().splat(I32X4, lane);
        let moved = self.permute(bytes, lanes);
        let moved = self.cast(moved, I32X4);
        self.ins().extractlane(moved, 0)
    }

    fn convert(&mut self, conversion: Conversion, value: Value) -> Value {
        match conversion {
            Conversion::LongToFloat => {
                let float = self.ins().fcvt_from_sint(F32, value);
                let bits = self.cast(float, I32);
                self.ins().uextend(I64, bits)
            }
            Conversion::LongToDouble => {
                let double = self.ins().fcvt_from_sint(F64, value);
                self.cast(double, I64)
            }
            Conversion::FloatToLong => {
                let bits = self.ins().ireduce(I32, value);
                let float = self.cast(bits, F32);
                let double = self.ins().fpromote(F64, float);
                self.truncate(double, I64)
            }
            Conversion::DoubleToLong => {
                let double = self.cast(value, F64);
                self.truncate(double, I64)
            }
        }
    }

    /// Converts a double toward zero; out of range, to the most negative integer.
    pub(super) fn truncate(&mut self, double: Value, to: clif::Type) -> Value {
        let lowest = 1u64 << (to.bits() - 1);
        let limit = self.ins().f64const(lowest as f64);
        let lowest = self.ins().iconst(to, lowest as i64);
        let fits = self.ins().fcmp(FloatCC::LessThan, double, limit);
        let saturated = self.ins().fcvt_to_sint_sat(to, double);
        self.ins().select(fits, saturated, lowest)
    }
}
