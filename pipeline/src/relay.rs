//! The stack memory through which one loop of a routine hands values to the next.

use reactor::{Address, Long, Var, lanes, stack_slot};

use crate::lower::Sections;

/// The bytes of a [`Relay`], unless one step needs more. They share the first-level cache with the tile.
const RELAY_BYTES: usize = 8 << 10;
/// A shader in sections gets more, since the first round of each loop is slow: this much for each instruction, which
/// keeps it small for the shaders that may run on the submitting thread's stack, and up to a limit.
const BYTES_PER_INSTRUCTION: usize = 32;
const MAX_BYTES: usize = 256 << 10;
/// The invocations of the longest job, about.
const MAX_CAPACITY: usize = 4096;

/// A [`Record`] for each set of lanes in a batch.
pub struct Relay {
    memory: Long,
    /// The slots of the routine, which those of the shader follow.
    own: usize,
    slots: usize,
    /// The invocations in a batch.
    pub capacity: usize,
}

/// Slots that each hold a vector or a scalar.
#[derive(Clone, Copy)]
pub struct Record {
    start: Long,
    /// What the shader's sections take.
    pub for_shader: Long,
}

impl Relay {
    /// Reserves records for a multiple of `step` invocations, with `own` slots besides those of the shader.
    pub fn new(own: usize, sections: &Sections, step: usize) -> Self {
        let length = if sections.count() > 1 {
            sections.shader().info().length as usize
        } else {
            0
        };
        let slots = own + sections.slots();
        let bytes = (length * BYTES_PER_INSTRUCTION).clamp(RELAY_BYTES, MAX_BYTES);
        let capacity = (bytes / (slots.max(1) * 4 * step)).clamp(1, MAX_CAPACITY / step) * step;
        Self {
            memory: stack_slot(capacity * slots * 4),
            own,
            slots,
            capacity,
        }
    }

    /// Starts a loop. The result gives the next record each time that the place of its call runs.
    pub fn records(&self) -> impl Fn() -> Record {
        let next = Var::uniform(self.memory);
        move || {
            let start = next.get();
            next.set(start + self.slots * lanes() * 4);
            Record {
                start,
                for_shader: start + self.own * lanes() * 4,
            }
        }
    }
}

impl Record {
    pub fn scalar(self, slot: usize) -> Address {
        self.start.at(slot * lanes() * 4)
    }

    pub fn vector(self, slot: usize) -> Address {
        self.scalar(slot).consecutive()
    }
}
