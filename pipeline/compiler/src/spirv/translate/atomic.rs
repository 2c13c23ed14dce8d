//! Atomic instructions. One that is not relaxed is sequentially consistent, so scopes do not matter.

use spirv::{MemorySemantics, Op};

use super::Translator;
use super::pointer::Root;
use super::scalar::Scalars;
use crate::ir::{self, AtomicOp, Flags};
use crate::spirv::error::{Error, Result};
use crate::spirv::reader::Instruction;

fn operation(op: Op) -> Option<AtomicOp> {
    Some(match op {
        Op::AtomicLoad => AtomicOp::Load,
        Op::AtomicStore => AtomicOp::Store,
        Op::AtomicExchange => AtomicOp::Exchange,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Op::AtomicIAdd | Op::AtomicIIncrement => AtomicOp::Add,
        Op::AtomicISub | Op::AtomicIDecrement => AtomicOp::Sub,
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::FAdd,
        Op::AtomicFMinEXT => AtomicOp::FMin,
        Op::AtomicFMaxEXT => AtomicOp::FMax,
        _ => return None,
    })
}

impl Translator<'_> {
    /// Whether an atomic is neither volatile nor orders other accesses.
    fn is_relaxed(&mut self, instruction: &Instruction) -> bool {
        let ordering = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT
            | MemorySemantics::VOLATILE;
        self.constant(instruction.operands[2])
            .is_ok_and(|semantics| semantics as u32 & ordering.bits() == 0)
    }

    pub(super) fn atomic(&mut self, instruction: &Instruction) -> Result<bool> {
        let Some(op) = operation(instruction.op) else {
            return Ok(false);
        };
        let pointer = self.pointer(instruction.operands[0])?;
        let ty = (op != AtomicOp::Store)
            .then(|| self.result_component(instruction))
            .transpose()?;
        let ids = &instruction.operands[if op == AtomicOp::CompareExchange { 4 } else { 3 }..];
        let mut operands: Scalars = ids.iter().map(|&id| self.scalar(id)).collect::<Result<_>>()?;
        if matches!(instruction.op, Op::AtomicIIncrement | Op::AtomicIDecrement) {
            operands.extend(ty.map(|ty| self.emitter.constant(ty, 1)));
        }
        let mut flags = self.emitter.atomic_flags(ty);
        flags.set(Flags::VOLATILE, !self.is_relaxed(instruction));
        let old = match pointer.root {
            Root::Memory(space) if op == AtomicOp::Load || !pointer.flags.contains(Flags::READ_ONLY) => {
                let mut address = pointer.address.clone();
                if let Some(ty) = ty.or(operands.first().map(|operand| operand.ty)) {
                    self.emitter.builder().program.packs_shared |= space == ir::Space::Shared && ty.bytes() < 4;
                    self.check_access(&pointer, &[(0, ty, pointer.flags)], op.into());
                    self.check_address(space, &mut address, ty, op.into());
                }
                let args = [&address[..], &operands].concat();
                self.emitter
                    .emit(ir::Op::Atomic(space, op), &args, ty.as_slice(), flags)
            }
            Root::Texel(image) => self.texel_atomic(image, &pointer.address, op, &operands, ty, flags),
            _ => {
                return Err(Error::wrong_type(
                    instruction.operands[0],
                    "a pointer to writable memory or a texel",
                ));
            }
        };
        if ty.is_some() {
            self.define(instruction, &old)
        } else {
            Ok(true)
        }
    }
}
