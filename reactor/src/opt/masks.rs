//! Moves negations out of masks, for targets that keep masks in vectors.
//!
//! Those compare for equal, less, and unsigned less or equal; the other three take a negation. Most users of a mask can
//! take one for free: a selection swaps its arms, `Any` becomes `All`, and there is an instruction for `a & !b`.

use crate::ir::{Cond, Function, Id, Op, Type};

impl Function {
    /// The mask that `id` negates, if it does.
    fn negation_of(&self, id: Id) -> Option<Id> {
        (self[id].op == Op::Not && self[id].ty == Type::Bool).then(|| self[id].args[0])
    }

    fn negate(&mut self, id: Id) -> Id {
        let varying = self[id].varying;
        self.negation_of(id)
            .unwrap_or_else(|| self.add(Op::Not, Type::Bool, varying, &[id]))
    }

    /// Adds a node on the parts of values, with any negation of a mask as far out as it goes.
    pub(super) fn add_with_negation_last(&mut self, op: Op, ty: Type, varying: bool, args: &[Id]) -> Id {
        let negated = [0, 1].map(|index| self.negation_of(*args.get(index)?));
        let opposite = match (op, negated) {
            (Op::Not, [Some(mask), _]) => return mask,
            (Op::Select, [Some(mask), _]) => return self.add(op, ty, varying, &[mask, args[2], args[1]]),
            (Op::Cmp(cond @ (Cond::Ne | Cond::LeS | Cond::LtU)), _) => {
                let operands = if cond == Cond::Ne {
                    [args[0], args[1]]
                } else {
                    [args[1], args[0]]
                };
                self.add(Op::Cmp(cond.negated_and_swapped()), ty, varying, &operands)
            }
            (Op::Any, [Some(mask), _]) => self.add(Op::All, ty, varying, &[mask]),
            (Op::All, [Some(mask), _]) => self.add(Op::Any, ty, varying, &[mask]),
            (Op::And, [Some(a), Some(b)]) => self.add(Op::Or, ty, varying, &[a, b]),
            (Op::Or, [Some(_), _] | [_, Some(_)]) => {
                let operands = [args[0], args[1]].map(|mask| self.negate(mask));
                self.add(Op::And, ty, varying, &operands)
            }
            _ => return self.add(op, ty, varying, args),
        };
        self.negate(opposite)
    }
}
