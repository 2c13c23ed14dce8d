//! Gathers and scatters, as one scalar access for each lane.
//!
//! They read their offsets or pointers from spill slots. On Zen 4 that is within a fifth of the processor's own
//! gather, halves the loads for pairs, and has none of the cliffs that the instructions have on other cores. A lane that
//! is off goes to the scratch space, which is cheaper than a branch that cannot be predicted.
//! [`super::processor`] says where the processor's own gather is taken instead.

use iced_x86::{Code, OpKind, Register};

use super::assembler::{Assembler, MemoryOperand, Real, register};
use super::inst::Size::{Dword, Qword, Xmm};
use super::inst::{Cc, Isa, Scratch};
use super::memory::scalar_store;
use super::opcodes::*;
use crate::ir::{Access, Addressing};

/// Finds the address of each lane.
struct Lanes {
    access: Access,
    /// The base and the offsets, or the two vectors of pointers.
    places: [Real; 2],
    /// The registers for the offset or pointer of an even lane, and of an odd one.
    indices: [Real; 2],
    /// A bit for each lane that is on, and the offset or pointer that the others take.
    mask: Option<[Real; 2]>,
}

fn sink(displacement: i32) -> Real {
    Real::Mem(MemoryOperand::new(Register::RSP, Scratch::Sink.offset() + displacement))
}

impl Lanes {
    /// Takes the operands that gathers and scatters share, and gives the two that are their own.
    fn new(asm: &mut Assembler, access: Access, operands: &[Real]) -> (Lanes, [Real; 2]) {
        let &[base, offsets, even, odd, data, spare, ref mask @ ..] = operands else {
            unreachable!("the selector gives these operands")
        };
        let mask: Option<[Real; 2]> = mask.try_into().ok();
        match mask {
            Some([_, idle]) if access.has_pointers => asm.emit(Code::Lea_r64_m, &[idle, sink(-access.displacement)]),
            Some([_, idle]) => {
                asm.emit(Code::Lea_r64_m, &[idle, sink(0)]);
                asm.emit(Code::Lea_r64_m, &[even, base]);
                asm.emit(Code::Sub_r64_rm64, &[idle, even]);
            }
            None => {}
        }
        let lanes = Lanes {
            access,
            places: [base, offsets],
            indices: [even, odd],
            mask,
        };
        (lanes, [data, spare])
    }

    /// Loads are what limits a gather, so offsets are read two at a time: an odd lane must follow the one before it.
    fn address(&self, asm: &mut Assembler, lane: usize) -> Real {
        let [even, odd] = self.indices;
        let index = self.indices[lane % 2];
        if self.access.has_pointers {
            let pointer = self.places[lane / 2 % 2].plus(lane / 4 * 16 + lane % 2 * 8);
            asm.emit(Code::Mov_r64_rm64, &[index, pointer]);
        } else if lane.is_multiple_of(2) {
            asm.emit(Code::Mov_r64_rm64, &[odd, self.places[1].plus(4 * lane)]);
            asm.emit(Code::Mov_r32_rm32, &[even.resized(Dword), odd.resized(Dword)]);
            asm.emit(Code::Shr_rm64_imm8, &[odd, Real::byte(32)]);
        }
        if let Some([bits, idle]) = self.mask {
            asm.emit(
                Code::Test_rm32_imm32,
                &[bits, Real::Imm(OpKind::Immediate32, 1 << lane)],
            );
            asm.emit(Code::Cmove_r64_rm64, &[index, idle]);
        }
        match index {
            Real::Reg(number, _) if self.access.has_pointers => {
                Real::Mem(MemoryOperand::new(register(number, Qword), self.access.displacement))
            }
            _ => self.places[0].indexed(index, 1),
        }
    }
}

/// Loads every lane, a quad at a time. Its own operands are the result and a spare vector.
pub(super) fn gather(asm: &mut Assembler, isa: Isa, access: Access, operands: &[Real]) {
    let (addresses, [output, spare]) = Lanes::new(asm, access, operands);
    if addresses.mask.is_some() {
        asm.emit(Code::Mov_rm64_imm32, &[sink(0), Real::Imm(OpKind::Immediate32to64, 0)]);
    }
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
            let from = addresses.address(asm, 4 * quad + lane);
            match first.filter(|_| element == 0) {
                Some(first) => asm.emit(isa.narrow(first), &[target, from]),
                None => asm.emit(
                    isa.narrow(insert),
                    &[target, target, from, Real::byte(element * stride)],
                ),
            }
        }
        if quad > 0 {
            asm.emit(isa.insert_quad(), &[output, output, spare, Real::byte(quad)]);
        }
    }
}

/// Stores the lanes in ascending order. Its own operands are the values, in a spill slot, and a spare scalar.
pub(super) fn scatter(asm: &mut Assembler, isa: Isa, access: Access, operands: &[Real]) {
    let (addresses, [values, word]) = Lanes::new(asm, access, operands);
    let (code, size) = scalar_store(access.bytes);
    let done = asm.label();
    if let Some([bits, _]) = addresses.mask {
        asm.emit(Code::Test_rm32_r32, &[bits, bits]);
        asm.jump(Some(Cc::EQUAL), done);
    }
    for lane in 0..isa.lanes {
        let to = addresses.address(asm, lane);
        asm.emit(Code::Mov_r32_rm32, &[word, values.plus(4 * lane)]);
        asm.emit(code, &[to, word.resized(size)]);
    }
    asm.bind(done);
}
