//! Rotations, which shaders can only write as two shifts.

use super::long;
use super::words::{Words, on_pairs};
use crate::build::make;
use crate::ir::{Function, Id, LongOp, Node, Op, Type};
use crate::opt::Capabilities;
use crate::{Int, Value};

/// The value that a varying node rotates, and how far to the left.
pub(super) fn find(function: &Function, node: &Node) -> Option<(Id, u8)> {
    if !node.varying || !matches!(node.op, Op::Or | Op::Xor | Op::Add) {
        return None;
    }
    let shifted = |op: Op| {
        let shift = node.operands().map(|arg| &function[arg]).find(|arg| arg.op == op)?;
        Some((shift.args[0], function.as_constant(shift.args[1])?))
    };
    let (value, left) = shifted(Op::Shl)?;
    let (same, right) = shifted(Op::ShrU)?;
    (value == same && left + right == u64::from(node.ty.bits())).then_some((value, left as u8))
}

/// The rotated value, if the target has something shorter than the shifts.
pub(super) fn expand(ty: Type, value: Words, count: u8, target: Capabilities) -> Option<Words> {
    Some(match ty {
        Type::Int if target.rotations => make::<Int>(Op::Rotate(count), &[value.id()]).into(),
        Type::Int if count.is_multiple_of(8) => {
            let sources = [0, 1, 2, 3].map(|byte| (byte + 4 - count / 8) % 4);
            value.get::<Int>().shuffle_bytes(sources).into()
        }
        Type::Long if count == 32 => on_pairs(&[value], |pairs| Int::from_id(pairs[0]).shuffle_quads([1, 0, 3, 2])),
        Type::Long if target.rotations => long::apply(LongOp::Rotate(count), &[value]),
        _ => return None,
    })
}
