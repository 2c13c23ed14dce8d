//! 64-bit integers in pairs of lanes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32X4, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;
use crate::ir::{LongOp, Node, Op};

impl Translator<'_> {
    pub(super) fn longs(&mut self, op: LongOp, node: &Node) -> Value {
        let a = self.vector(node.args[0], I64X2);
        let b = self.vector(node.args[node.args.len() - 1], I64X2);
        match op {
            LongOp::Add => self.ins().iadd(a, b),
            LongOp::Sub => self.ins().isub(a, b),
            LongOp::Mul => self.ins().imul(a, b),
            LongOp::MulWords => {
                let [a, b] = [a, b].map(|value| self.widened_low_halves(value));
                self.ins().imul(a, b)
            }
            LongOp::Shl => self.shift_each(Op::Shl, a, b),
            LongOp::ShrU => self.shift_each(Op::ShrU, a, b),
            LongOp::ShlBy(count) => self.ins().ishl_imm_u(a, i64::from(count)),
            LongOp::ShrUBy(count) => self.ins().ushr_imm_u(a, i64::from(count)),
            LongOp::LessS => self.ins().icmp(IntCC::SignedLessThan, a, b),
            LongOp::Rotate(_) => unreachable!("this back end claims no rotations"),
        }
    }

    /// The low halves, in the shape that Cranelift multiplies with one instruction.
    fn widened_low_halves(&mut self, value: Value) -> Value {
        let packed = self.shuffle(value, value, 4, |lane| lane % 2 * 2);
        let packed = self.cast(packed, I32X4);
        self.ins().uwiden_low(packed)
    }

    fn shift_each(&mut self, op: Op, value: Value, counts: Value) -> Value {
        let [first, second] = [0, 1].map(|lane| {
            let count = self.ins().extractlane(counts, lane);
            self.integer(op, value, count)
        });
        self.shuffle(first, second, 8, |lane| 3 * lane)
    }
}
