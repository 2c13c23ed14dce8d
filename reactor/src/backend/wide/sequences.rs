//! Operations that are one instruction to the register allocator and several to the processor.
//! [`super::gathers`] has the longest of them.

use iced_x86::{Code, OpKind};

use super::assembler::{Assembler, Real};
use super::inst::Size::{K, Xmm, Ymm, Zmm};
use super::inst::{Cc, Isa, RAX};
use super::opcodes::*;
use super::scalar::{conditional_move, sized};
use crate::ir::AtomicOp;

pub(super) fn unpack<const N: usize>(operands: &[Real]) -> [Real; N] {
    operands.try_into().expect("the selector gives these operands")
}

/// Stores 64 bytes as two halves. Intel's cores cannot forward the upper half of a whole store to a scalar load, which
/// then waits for every earlier instruction to finish.
pub(super) fn lay_out(asm: &mut Assembler, isa: Isa, operands: &[Real]) {
    let [to, vector] = unpack(operands);
    if isa.size == Zmm {
        asm.emit(Code::EVEX_Vmovups_ymmm256_k1z_ymm, &[to, vector.resized(Ymm)]);
        asm.emit(
            Code::EVEX_Vextractf32x8_ymmm256_k1z_zmm_imm8,
            &[to.plus(32), vector, Real::byte(1)],
        );
    } else {
        asm.emit(isa.code(STORE), &[to, vector]);
    }
}

/// The processor's gather, which clears its mask as it goes. With AVX-512 there may be no mask to copy.
pub(super) fn native_gather(asm: &mut Assembler, isa: Isa, family: Family, operands: &[Real]) {
    let [output, from, copy] = unpack(&operands[..3]);
    asm.emit(isa.narrow(PXOR), &[output.resized(Xmm); 3]);
    match copy {
        Real::Reg(number, _) if isa.evex => {
            match operands.get(3) {
                Some(&mask) => asm.emit(Code::VEX_Kmovw_kr_km16, &[copy, mask]),
                None => asm.emit(Code::VEX_Kxnorw_kr_kr_kr, &[copy, Real::Reg(0, K), Real::Reg(0, K)]),
            }
            asm.emit(isa.code(family), &[output, Real::Mask(number, false), from]);
        }
        _ => {
            asm.emit(isa.code(LOAD), &[copy, operands[3]]);
            asm.emit(isa.code(family), &[output, from, copy]);
        }
    }
}

/// Avoids `vmaskmovps`, which is slow on AMD's cores, when every lane is on.
pub(super) fn masked_store(asm: &mut Assembler, isa: Isa, operands: &[Real]) {
    let [to, mask, value, bits] = unpack(operands);
    let partial = asm.label();
    let done = asm.label();
    asm.emit(
        Code::Cmp_rm32_imm32,
        &[bits, Real::Imm(OpKind::Immediate32, isa.all_lanes().into())],
    );
    asm.jump(Some(Cc::NOT_EQUAL), partial);
    asm.emit(isa.code(STORE), &[to, value]);
    asm.jump(None, done);
    asm.bind(partial);
    asm.emit(isa.code(MASKED_STORE), &[to, mask, value]);
    asm.bind(done);
}

/// Retries a compare-and-exchange until it holds, leaving the old value in `rax`.
pub(super) fn atomic_loop(asm: &mut Assembler, op: AtomicOp, operands: &[Real]) {
    let [place, value, new @ Real::Reg(_, size)] = unpack(operands) else {
        unreachable!("the last is a register")
    };
    let old = Real::Reg(RAX, size);
    let retry = asm.label();
    asm.emit(sized(Code::Mov_r32_rm32, size), &[old, place]);
    asm.bind(retry);
    asm.emit(sized(Code::Mov_r32_rm32, size), &[new, old]);
    let (code, replace) = match op {
        AtomicOp::And => (Code::And_r32_rm32, None),
        AtomicOp::Or => (Code::Or_r32_rm32, None),
        AtomicOp::Xor => (Code::Xor_r32_rm32, None),
        AtomicOp::MinS => (Code::Cmp_r32_rm32, Some(Cc::GREATER)),
        AtomicOp::MinU => (Code::Cmp_r32_rm32, Some(Cc::ABOVE)),
        AtomicOp::MaxS => (Code::Cmp_r32_rm32, Some(Cc::LESS)),
        AtomicOp::MaxU => (Code::Cmp_r32_rm32, Some(Cc::BELOW)),
        AtomicOp::Add | AtomicOp::Sub | AtomicOp::Exchange => unreachable!("{op:?} has an instruction"),
    };
    asm.emit(sized(code, size), &[new, value]);
    if let Some(cc) = replace {
        asm.emit(conditional_move(cc, size), &[new, value]);
    }
    asm.emit_with_lock(sized(Code::Cmpxchg_rm32_r32, size), &[place, new], true);
    asm.jump(Some(Cc::NOT_EQUAL), retry);
}
