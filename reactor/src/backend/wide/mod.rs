//! The back end for x86-64 with AVX2 or AVX-512. It assumes the System V calling convention; see `windows`.
//!
//! [`select`] turns a scheduled program into instructions on virtual registers, [`allocate`] assigns real registers,
//! and [`encode`] writes the bytes with `iced-x86`.
//!
//! All vectors of a routine have one width. A mask is in a mask register with AVX-512, its unused bits clear, and
//! otherwise a vector of all ones or zeros. A scalar `Int` is kept zero-extended, and a scalar `Bool` as 0 or 1.

mod allocate;
mod assembler;
mod encode;
mod gathers;
mod inst;
mod long;
mod mask;
mod memory;
mod opcodes;
mod processor;
mod quotient;
mod scalar;
mod select;
mod sequences;
mod shuffle;
mod vector;
mod windows;

use self::inst::{Isa, Size};
pub(super) use self::processor::Processor;
use super::native::MachineCode;
use crate::Error;
use crate::opt::Program;

pub(super) fn compile(program: Program, evex: bool, processor: Processor) -> Result<MachineCode, Error> {
    let lanes = program.function.lanes;
    let isa = Isa {
        evex,
        processor,
        lanes,
        size: [Size::Xmm, Size::Ymm, Size::Zmm][lanes / 8],
    };
    let (mut listing, pool) = select::run(&program, isa);
    let slot_bytes = program.function.slot_bytes;
    // The later stages reuse its memory.
    drop(program);
    let allocation = allocate::run(&mut listing);
    encode::run(&listing, &allocation, &pool, slot_bytes).map_err(|error| Error::Codegen(format!("encoding: {error}")))
}
