//! Operations that are one instruction to the register allocator and several to the processor.
//!
//! Gathers and scatters read their offsets from a spill slot and make scalar accesses. On Zen 4 that is within a
//! fifth of the processor's own gather, halves the loads for pairs, and has none of the cliffs that the instructions have
//! on other cores. Their first operands are the base (or the low halves of pointers), the offsets (or the high halves)
//! and a spare scalar.

use iced_x86::{Code, OpKind, Register};

use super::assembler::{Assembler, MemoryOperand, Real, register};
use super::inst::Size::{Dword, Qword, Xmm, Ymm, Zmm};
use super::inst::{Cc, Isa, RAX, Scratch};
use super::memory::{scalar_load, scalar_store};
use super::opcodes::*;
use super::scalar::{conditional_move, sized};
use crate::ir::{Access, Addressing, AtomicOp};

fn unpack<const N: usize>(operands: &[Real]) -> [Real; N] {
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

/// Loads every lane, a quad at a time. Loads are what limits it, so offsets are read in pairs.
pub(super) fn gather(asm: &mut Assembler, isa: Isa, access: Access, operands: &[Real]) {
    let [base, offsets, odd, even, output, spare] = unpack(operands);
    let (lanes, first, insert, stride) = match (access.layout, access.bytes) {
        (Addressing::Pairs(first), _) => (usize::from(first)..usize::from(first) + 2, Some(MOVQ_IN), PINSRQ, 1),
        (_, 1) => (0..4, None, PINSRB, 4),
        (_, 2) => (0..4, None, PINSRW, 2),
        _ => (0..4, Some(MOVD_IN), INSERTPS, 16),
    };
    for quad in 0..isa.lanes / 4 {
        let target = if quad == 0 { output.resized(Xmm) } else { spare };
        if first.is_none() {
            asm.emit(isa.narrow(PXOR), &[target; 3]);
        }
        for (element, lane) in lanes.clone().enumerate() {
            if lane % 2 == 0 {
                asm.emit(Code::Mov_r64_rm64, &[odd, offsets.plus(16 * quad + 4 * lane)]);
                asm.emit(Code::Mov_r32_rm32, &[even.resized(Dword), odd.resized(Dword)]);
                asm.emit(Code::Shr_rm64_imm8, &[odd, Real::byte(32)]);
            }
            let offset = [even, odd][lane % 2];
            match first.filter(|_| element == 0) {
                Some(first) => asm.emit(isa.narrow(first), &[target, base.indexed(offset, 1)]),
                None => asm.emit(
                    isa.narrow(insert),
                    &[target, target, base.indexed(offset, 1), Real::byte(element * stride)],
                ),
            }
        }
        if quad > 0 {
            asm.emit(isa.insert_quad(), &[output, output, spare, Real::byte(quad)]);
        }
    }
}

/// The processor's gather, which clears its mask as it goes.
pub(super) fn masked_gather(asm: &mut Assembler, isa: Isa, operands: &[Real]) {
    let [output, from, mask, copy] = unpack(operands);
    asm.emit(isa.narrow(PXOR), &[output.resized(Xmm); 3]);
    match copy {
        Real::Reg(number, _) if isa.evex => {
            asm.emit(Code::VEX_Kmovw_kr_km16, &[copy, mask]);
            asm.emit(isa.code(PGATHERDD), &[output, Real::Mask(number, false), from]);
        }
        _ => {
            asm.emit(isa.code(LOAD), &[copy, mask]);
            asm.emit(isa.code(PGATHERDD), &[output, from, copy]);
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

/// Runs `access_lane(where, lane, scratch)` for each set bit, in ascending order.
fn for_each_lane(
    asm: &mut Assembler,
    access: Access,
    operands: &[Real],
    access_lane: impl Fn(&mut Assembler, Real, Real, Real),
) {
    let [base, offsets, pointer, _, bits, remaining, lane, word] = unpack(operands);
    let top = asm.label();
    let done = asm.label();
    asm.emit(Code::Mov_r32_rm32, &[remaining, bits]);
    asm.emit(Code::Test_rm32_r32, &[bits, bits]);
    asm.jump(Some(Cc::EQUAL), done);
    asm.bind(top);
    asm.emit(Code::Tzcnt_r32_rm32, &[lane, remaining]);
    asm.emit(Code::Mov_r32_rm32, &[pointer.resized(Dword), offsets.indexed(lane, 4)]);
    let place = match pointer {
        Real::Reg(number, _) if access.layout == Addressing::Pointers => {
            asm.emit(Code::Mov_r32_rm32, &[word, base.indexed(lane, 4)]);
            asm.emit(Code::Shl_rm64_imm8, &[pointer, Real::byte(32)]);
            asm.emit(Code::Or_r64_rm64, &[pointer, word.resized(Qword)]);
            Real::Mem(MemoryOperand::new(register(number, Qword), access.displacement))
        }
        _ => base.indexed(pointer, 1),
    };
    access_lane(asm, place, lane, word);
    asm.emit(Code::VEX_Blsr_r32_rm32, &[remaining, remaining]);
    asm.jump(Some(Cc::NOT_EQUAL), top);
    asm.bind(done);
}

/// Loads the lanes that are on into the frame's scratch space, and from there into the fourth operand.
pub(super) fn gather_loop(asm: &mut Assembler, isa: Isa, access: Access, operands: &[Real]) {
    let output = operands[3];
    let scratch = Real::Mem(MemoryOperand::new(Register::RSP, Scratch::Gathered.offset()));
    asm.emit(isa.narrow(PXOR), &[output.resized(Xmm); 3]);
    asm.emit(isa.code(STORE), &[scratch, output]);
    for_each_lane(asm, access, operands, |asm, place, lane, word| {
        asm.emit(scalar_load(access.bytes).0, &[word, place]);
        asm.emit(Code::Mov_rm32_r32, &[scratch.indexed(lane, 4), word]);
    });
    asm.emit(isa.code(LOAD), &[output, scratch]);
}

/// Stores the lanes of the fourth operand that are on.
pub(super) fn scatter_loop(asm: &mut Assembler, access: Access, operands: &[Real]) {
    let (code, size) = scalar_store(access.bytes);
    for_each_lane(asm, access, operands, |asm, place, lane, word| {
        asm.emit(Code::Mov_r32_rm32, &[word, operands[3].indexed(lane, 4)]);
        asm.emit(code, &[place, word.resized(size)]);
    });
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
