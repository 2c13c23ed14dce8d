//! The IR's invariants, checked around each pass in debug builds. The scheduler checks dominance, in every build.

use super::{Block, Function, Id, Op, Type};

impl Function {
    /// Checks the shape of the graph, and with `typed`, the types of operands. Splitting drops casts between registers.
    pub(crate) fn verify(&self, typed: bool) -> Result<(), String> {
        for id in self.ids() {
            self.verify_node(id, typed)
                .map_err(|rule| format!("node {} ({:?}) {rule}", id.0, self[id].op))?;
        }
        for (block, data) in (0..).map(Block).zip(&self.blocks) {
            if data
                .exit
                .successors()
                .iter()
                .any(|&next| !self[next].predecessors.contains(&block))
                || data
                    .predecessors
                    .iter()
                    .any(|&before| !self[before].exit.successors().contains(&block))
            {
                return Err(format!("the edges of block {} disagree with its neighbours'", block.0));
            }
            if data.exit.operand().is_some_and(|value| self[value].varying) {
                return Err(format!("block {} ends on a varying value", block.0));
            }
        }
        Ok(())
    }

    fn verify_node(&self, id: Id, typed: bool) -> Result<(), &'static str> {
        use Op::*;
        let node = &self[id];
        let check = |holds, rule| if holds { Ok(()) } else { Err(rule) };
        match node.op {
            Phi(block) => check(
                node.args.len() == self[block].predecessors.len(),
                "lacks an argument per edge",
            )?,
            _ => check(node.operands().all(|arg| arg < id), "precedes an argument")?,
        }
        let reduces = matches!(node.op, Extract | Any | All | ToMask);
        check(
            node.varying || reduces || node.operands().all(|arg| !self[arg].varying),
            "hides a varying argument",
        )?;
        if !typed {
            return Ok(());
        }
        let all = |args: &[Id], ty| {
            check(
                args.iter().all(|&arg| self[arg].ty == ty),
                "has an argument of the wrong type",
            )
        };
        match node.op {
            Phi(_) | Add | Sub | Mul | MulHighS | MulHighU | DivS | DivU | And | Or | Xor | Not | MinS | MinU
            | MaxS | MaxU | Abs | LeadingZeros | TrailingZeros | CountOnes | Packed(_) | FAdd | FSub | FMul | FDiv
            | Quotient | FMin | FMax | Fma | Sqrt | FAbs | FNeg | Round(_) | Shuffle(_) | Pairs(_) => {
                all(&node.args, node.ty)
            }
            Shl | ShrS | ShrU | Permute | Extract => all(&node.args[..1], node.ty).and(all(&node.args[1..], Type::Int)),
            Cmp(_) | FCmp(_) => all(&node.args, self[node.args[0]].ty),
            Select => all(&node.args[..1], Type::Bool).and(all(&node.args[1..], node.ty)),
            Any | All | ToMask => all(&node.args, Type::Bool),
            ExtendS | ExtendU | Join | FromHalf | Pick | Longs(_) | Rotate(_) => all(&node.args, Type::Int),
            Low | High | FromMask | LoadQuads(_) | LoadHalfQuads(_) | Call => all(&node.args, Type::Long),
            Bitcast => check(self[node.args[0]].ty.bits() == node.ty.bits(), "changes the width"),
            _ => Ok(()),
        }
    }
}
