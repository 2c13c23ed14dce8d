//! Runs SIMD routines without generating machine code.
//!
//! A [`Program`] is a list of instructions, each an [`Opcode`] and its operands in 32-bit words. Each works on
//! all lanes of its routine, up to 64, so the jump to its handler is paid for once for all of them. The handlers are
//! compiled with the driver, once for each instruction set, and a program runs on the widest that the processor has.
//!
//! The registers are in a *frame* that each call has for itself, and an operand names one by its offset there.
//!
//! | Register | Bytes | Holds |
//! |---|---|---|
//! | Scalar | 8 | An integer, or a mask with one bit for each lane |
//! | Vector | 64 for each *part* of 16 lanes | A word for each lane. With 4 or 8 lanes, the rest of the part is arbitrary |
//!
//! A frame starts with the six arguments and a copy of the program's constants. Nothing in it steers the machine.
//!
//! [`Program::load`] checks that every operand lies within the frame and that control reaches only instructions, so no
//! handler checks either. Loads, stores and calls go to whatever address the program computes, as in machine code.

#![warn(missing_docs)]

mod address;
mod frame;
mod isa;
mod machine;
mod memory;
mod operand;
mod operations;
mod program;
#[cfg(test)]
mod tests;

pub use isa::PART_LANES;
pub use operand::{Kind, vector_bytes};
pub use operations::Opcode;
pub use program::{ARGUMENTS, Invalid, Program};
