//! Identities that hold because an `I32` is known to be small; see [`super::bounds`].

use super::bounds::{POSITIVE, all_bits};
use super::builder::Builder;
use crate::ir::BinaryOp::{self, *};
use crate::ir::{CompareOp, Op, Type, Value};

impl Builder {
    /// A simpler value that equals `op` on `args`.
    pub(super) fn rewrite_bounded(&mut self, op: &Op, args: &[Value]) -> Option<Value> {
        let &[a, b] = args else { return None };
        match *op {
            _ if self.program.ty(a) != Type::I32 => None,
            Op::Compare(op) => {
                let holds = self.decide(op, a, b)?;
                Some(self.program.constant(Type::Bool, holds.into()))
            }
            Op::Binary(_) if self.bound_of_result(op, args, Type::I32) == Some(0) => Some(self.program.int(0)),
            Op::Binary(op @ (UMin | SMin | UMax | SMax)) => self.decided_extreme(op, a, b),
            Op::Binary(op) => self.rewrite_small(op, a, self.program.as_constant(b)? as u32),
            _ => None,
        }
    }

    fn decide(&self, op: CompareOp, a: Value, b: Value) -> Option<bool> {
        self.span(a)?.compare(op, self.span(b)?)
    }

    fn decided_extreme(&self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let order = match op {
            UMin | UMax => CompareOp::ULe,
            _ => CompareOp::SLe,
        };
        let is_sorted = |&(first, second): &(Value, Value)| self.decide(order, first, second) == Some(true);
        let (lesser, greater) = [(a, b), (b, a)].into_iter().find(is_sorted)?;
        Some(if matches!(op, UMin | SMin) { lesser } else { greater })
    }

    fn rewrite_small(&mut self, op: BinaryOp, a: Value, c: u32) -> Option<Value> {
        let bound = self.bound(a);
        let is_positive = bound <= POSITIVE;
        let c_wide = u64::from(c);
        Some(match op {
            SShr if is_positive => self.with_constant(UShr, a, c_wide),
            SDiv if is_positive && c <= POSITIVE => self.with_constant(UDiv, a, c_wide),
            SRem if is_positive && c <= POSITIVE => self.with_constant(URem, a, c_wide),
            And if all_bits(bound) & !c == 0 => a,
            URem if bound < c => a,
            // These let the unrolled steps of `i / 32` and `i % 32` share their first part.
            And => {
                let (x, addend) = self.split(IAdd, a)?;
                (addend as u32 & all_bits(c) == 0).then(|| self.with_constant(And, x, c_wide))?
            }
            UShr if is_positive && c < 32 => {
                let (x, addend) = self.split(IAdd, a).filter(|(_, addend)| addend.trailing_zeros() >= c)?;
                let shifted = self.with_constant(UShr, x, c_wide);
                self.with_constant(IAdd, shifted, addend >> c)
            }
            _ => return None,
        })
    }
}
