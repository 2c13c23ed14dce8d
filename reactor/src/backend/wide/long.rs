//! Selects instructions for 64-bit integers in pairs of lanes.

use super::inst::*;
use super::opcodes::*;
use super::select::Selector;
use crate::ir::{LongOp, Node};

impl Selector<'_> {
    pub fn longs(&mut self, output: VReg, node: &Node, op: LongOp) {
        let a = node.args[0];
        let b = node.args[node.args.len() - 1];
        let (family, args) = match op {
            LongOp::Add => (PADDQ, self.two_operands(PADDQ, a, b, true)),
            LongOp::Sub => (PSUBQ, self.two_operands(PSUBQ, a, b, false)),
            LongOp::Mul => (PMULLQ, self.two_operands(PMULLQ, a, b, true)),
            LongOp::MulWords => (PMULUDQ, self.two_operands(PMULUDQ, a, b, true)),
            LongOp::Shl => (PSLLVQ, self.two_operands(PSLLVQ, a, b, false)),
            LongOp::ShrU => (PSRLVQ, self.two_operands(PSRLVQ, a, b, false)),
            LongOp::ShlBy(count) => (PSLLQ, [self.input(a), Arg::byte(count)]),
            LongOp::ShrUBy(count) => (PSRLQ, [self.input(a), Arg::byte(count)]),
            LongOp::Rotate(count) => (PROLQ, [self.input(a), Arg::byte(count)]),
            LongOp::LessS => {
                let args = self.two_operands(PCMPGTQ, b, a, false);
                return self.compare_pairs(output, PCMPGTQ, &args);
            }
        };
        self.emit_vector(family, output, &args);
    }

    /// Emits a comparison of 64-bit values, and gives all ones or all zeros for each.
    pub fn compare_pairs(&mut self, output: VReg, family: Family, inputs: &[Arg]) {
        if !self.isa.evex {
            return self.emit_vector(family, output, inputs);
        }
        let mask = self.temporary(MASK);
        self.emit(self.isa.code(family), &[&[Arg::Def(mask, Size::K)], inputs].concat());
        self.emit_vector(PMOVM2Q, output, &[Arg::Use(mask, Size::K)]);
    }
}
