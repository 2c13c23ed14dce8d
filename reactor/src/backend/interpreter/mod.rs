//! The back end that needs no executable memory: it makes bytecode for the crate `interpreter`.
//!
//! [`select`] turns a scheduled program into instructions on virtual registers, [`allocate`] gives those their places
//! in the frame, and [`encode`] lays the blocks out.
//!
//! Values are not split, since an instruction takes all lanes. A mask is a scalar with a bit for each lane, the others
//! clear. A scalar `Bool` is 0 or 1. Any 32 bits of a register can be an operand, so taking a lane or a half costs
//! nothing, and most operations take a uniform operand from its scalar register.

mod allocate;
mod encode;
mod listing;
mod memory;
mod moves;
mod scalar;
mod select;
mod shuffle;
mod vector;

use super::Compiled;
use crate::debug;
use crate::opt::Program;

pub(super) fn compile(program: &Program) -> Compiled {
    let listing = select::run(program);
    let frame = allocate::run(&listing);
    let code = encode::run(&listing, &frame);
    let frame_bytes = frame.slots + program.function.slot_bytes as usize;
    let bytes = interpreter::Program::assemble(listing.lanes, frame_bytes as u32, &frame.constants, &code);
    debug::dump("asm", || match interpreter::Program::load(&bytes) {
        Ok(loaded) => format!("routine {}\n{loaded}", program.function.name),
        Err(reason) => reason.to_string(),
    });
    Compiled { bytes, frame_bytes }
}
