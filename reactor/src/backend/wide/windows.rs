//! The calling convention of Windows, around code that is written for that of System V.
//!
//! Windows passes four arguments in other registers, and the rest on the stack, above 32 bytes that belong to the
//! callee. The callee must also keep `rsi`, `rdi` and the low halves of ten vector registers.

use iced_x86::{Code, OpKind, Register};

use super::assembler::{Assembler, MemoryOperand, Real};
use super::inst::ARGUMENTS;
use super::inst::Size::{Qword, Xmm};

const RAX: Real = scalar(0);
const RSP: Real = scalar(4);
/// `rcx`, `rdx`, `r8` and `r9`.
const WINDOWS_ARGUMENTS: [u8; 4] = [1, 2, 8, 9];
/// `rsi` and `rdi`.
const KEPT_SCALARS: [u8; 2] = [6, 7];
const KEPT_VECTORS: std::ops::Range<u8> = 6..16;
const KEPT_VECTOR_BYTES: i32 = 16 * (KEPT_VECTORS.end - KEPT_VECTORS.start) as i32;
/// The bytes below the arguments on the stack.
const SHADOW: i32 = 32;

const fn scalar(number: u8) -> Real {
    Real::Reg(number, Qword)
}

fn stack(offset: i32) -> Real {
    Real::Mem(MemoryOperand::new(Register::RSP, offset))
}

fn grow_stack(asm: &mut Assembler, bytes: i32) {
    asm.emit(
        Code::Sub_rm64_imm32,
        &[RSP, Real::Imm(OpKind::Immediate32to64, bytes.into())],
    );
}

/// The registers that [`enter`] saves, with their places.
fn kept_vectors() -> impl Iterator<Item = (Real, Real)> {
    let places = (0..).step_by(16).map(stack);
    KEPT_VECTORS.map(|number| Real::Reg(number, Xmm)).zip(places)
}

/// Comes before a routine's prologue.
pub(super) fn enter(asm: &mut Assembler) {
    for number in KEPT_SCALARS {
        asm.emit(Code::Push_r64, &[scalar(number)]);
    }
    grow_stack(asm, KEPT_VECTOR_BYTES);
    for (vector, place) in kept_vectors() {
        asm.emit(Code::VEX_Vmovups_xmmm128_xmm, &[place, vector]);
    }
    let return_address = KEPT_VECTOR_BYTES + 8 * KEPT_SCALARS.len() as i32;
    let on_stack = (return_address + 8 + SHADOW..).step_by(8).map(stack);
    let sources = WINDOWS_ARGUMENTS.map(scalar).into_iter().chain(on_stack);
    // In this order, no register is overwritten before it is read.
    for (number, source) in ARGUMENTS.into_iter().zip(sources) {
        asm.emit(Code::Mov_r64_rm64, &[scalar(number), source]);
    }
}

/// Comes just before a routine returns.
pub(super) fn leave(asm: &mut Assembler) {
    for (vector, place) in kept_vectors() {
        asm.emit(Code::VEX_Vmovups_xmm_xmmm128, &[vector, place]);
    }
    grow_stack(asm, -KEPT_VECTOR_BYTES);
    for number in KEPT_SCALARS.into_iter().rev() {
        asm.emit(Code::Pop_r64, &[scalar(number)]);
    }
}

/// Calls `target` with the arguments that are in System V's registers.
pub(super) fn call(asm: &mut Assembler, target: Real) {
    asm.emit(Code::Mov_r64_rm64, &[RAX, target]);
    let (in_registers, on_stack) = ARGUMENTS.split_at(WINDOWS_ARGUMENTS.len());
    // From the last, so that no register is overwritten before it is read.
    for &number in on_stack.iter().rev() {
        asm.emit(Code::Push_r64, &[scalar(number)]);
    }
    for (&to, &from) in WINDOWS_ARGUMENTS.iter().zip(in_registers).rev() {
        asm.emit(Code::Mov_r64_rm64, &[scalar(to), scalar(from)]);
    }
    grow_stack(asm, SHADOW);
    asm.emit(Code::Call_rm64, &[RAX]);
    grow_stack(asm, -(SHADOW + 8 * on_stack.len() as i32));
}
