//! `OpReadClockKHR`.
//!
//! A fixed clock is a private variable that each reading moves on. So it depends on neither the lanes nor the workers,
//! and a loop that waits for some time to pass still ends.

use spirv::Op;

use super::Translator;
use crate::ir::{self, Flags, Space, Type};
use crate::spirv::error::Result;
use crate::spirv::reader::Instruction;

/// The nanoseconds between two readings of a fixed clock.
const TICK: i64 = 1000;

impl Translator<'_> {
    /// Sets a fixed clock to zero, if the shader needs one.
    pub(super) fn start_clock(&mut self) {
        let reads_clock = |instruction: &Instruction| instruction.op == Op::ReadClockKHR;
        if self.request.options.fixed_clock && self.module.instructions.iter().any(reads_clock) {
            let clock = Space::Private(self.emitter.builder().program.new_variable(8));
            let zero = self.emitter.constant(Type::I64, 0);
            self.store_scalar(clock, &[self.emitter.int(0)], (0, Type::I64, Flags::empty()), zero);
            self.fixed_clock = Some(clock);
        }
    }

    pub(super) fn read_clock(&mut self, instruction: &Instruction) -> Result<bool> {
        let time = match self.fixed_clock {
            Some(clock) => {
                let (address, place) = ([self.emitter.int(0)], (0, Type::I64, Flags::empty()));
                let time = self.load_scalar(clock, &address, place) + TICK;
                self.store_scalar(clock, &address, place, time);
                time
            }
            None => self.emitter.value(ir::Op::Clock, &[], Type::I64),
        };
        if self.result_component(instruction)? == Type::I64 {
            self.define(instruction, &[time])
        } else {
            self.define(instruction, &time.halves())
        }
    }
}
