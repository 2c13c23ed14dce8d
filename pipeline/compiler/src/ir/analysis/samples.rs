//! Guesses how the lanes of a varying integer lie, by working it out for one made-up case.
//!
//! Addresses such as `(row * pitch + column) / 32 * 34` depend on numbers that only the run knows. Those are usually
//! large and round, and then the lanes lie at the same distances in every case. The code tests for that.

use std::rc::Rc;

use super::Analysis;
use crate::ir::fold::fold;
use crate::ir::{BinaryOp, Block, Inst, Node, OffsetOp, Op, Program, Type, Value};

/// What stands for a uniform number that is not known.
pub(super) const LARGE: u32 = 1 << 20;

/// A number for each lane, or one for all.
pub type Sample = Rc<[u32]>;

impl Analysis {
    /// What the lanes of an `I32` might hold; `None` if they depend on what each has loaded.
    pub fn sample(&self, value: Value) -> Option<Sample> {
        self.fact(value).sample().or_else(|| self.samples.get(&value).cloned())
    }

    /// `sources` has, for the results of constructs, the first value that an exit gives each.
    pub(super) fn take_samples(&mut self, program: &Program, block: &Block, sources: &[Option<Value>]) {
        for node in &block.nodes {
            if let Node::Loop(node) = node {
                for (&param, &initial) in node.params.iter().zip(&node.initial) {
                    self.note_sample(program, param, |this| this.sample(initial));
                }
            }
            node.blocks()
                .for_each(|inner| self.take_samples(program, inner, sources));
            for &result in node.results() {
                self.note_sample(program, result, |this| match node {
                    Node::Inst(inst) => this.sample_of_result(inst),
                    _ => this.sample(sources[result.index()]?),
                });
            }
        }
    }

    fn note_sample(&mut self, program: &Program, value: Value, sample: impl FnOnce(&Self) -> Option<Sample>) {
        let fact = self.fact(value);
        if fact.is_varying() && fact.is_regular() && program.ty(value) == Type::I32 {
            let sample = sample(self);
            self.samples.extend(sample.map(|sample| (value, sample)));
        }
    }

    fn sample_of_result(&self, inst: &Inst) -> Option<Sample> {
        use BinaryOp::*;
        let is_uniform = |value: Value| self.fact(value).is_uniform();
        let is_unknown = |value: Value| is_uniform(value) && self.fact(value).as_constant().is_none();
        match (&inst.op, &inst.args[..]) {
            // A limit is seldom reached, and a divisor or a mask is seldom small.
            (Op::Select, &[_, a, b]) | (Op::Binary(UMin | UMax | SMin | SMax), &[a, b]) => {
                self.sample(if is_uniform(a) { b } else { a })
            }
            (Op::Binary(And), &[a, b]) if is_unknown(a) => self.sample(b),
            (Op::Binary(And | URem | SRem), &[a, b]) if is_unknown(b) => self.sample(a),
            (Op::Binary(UDiv | SDiv | UShr | SShr), &[_, b]) if is_unknown(b) => Some([LARGE].into()),
            (Op::Binary(Shl), &[_, b]) if is_unknown(b) => None,
            (&Op::Binary(op), &[a, b]) => combine(op, &self.sample(a)?, &self.sample(b)?),
            (Op::Offset(OffsetOp::Sum), &[a, b]) => combine(IAdd, &self.sample(a)?, &self.sample(b)?),
            (Op::Offset(OffsetOp::Limit { .. } | OffsetOp::Index(_)), &[a]) => self.sample(a),
            _ => None,
        }
    }
}

fn combine(op: BinaryOp, a: &[u32], b: &[u32]) -> Option<Sample> {
    let lane = |lane: usize| {
        let args = [a[lane % a.len()].into(), b[lane % b.len()].into()];
        Some(fold(&Op::Binary(op), Type::I32, &args, Type::I32)? as u32)
    };
    (0..a.len().max(b.len())).map(lane).collect()
}
