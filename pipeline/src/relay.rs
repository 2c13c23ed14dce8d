//! The stack memory through which one loop of a routine hands values to the next.

use reactor::{Address, Long, Var, lanes, stack_slot};

use crate::lower::Sections;

/// The bytes of a [`Relay`], unless one step needs more. They share the first-level cache with the tile.
const RELAY_BYTES: usize = 8 << 10;
/// The same for a shader in sections, whose first round of each loop is slow.
const LONG_RELAY_BYTES: usize = 32 << 10;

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
    pub fn new(own: usize, shader: &Sections, step: usize) -> Self {
        let (slots, bytes) = (own + shader.slots(), if shader.count() > 1 { LONG_RELAY_BYTES } else { RELAY_BYTES });
        let capacity = (bytes / (slots.max(1) * 4 * step)).max(1) * step;
        Self { memory: stack_slot(capacity * slots * 4), own, slots, capacity }
    }

    /// Starts a loop. The result gives the next record each time that the place of its call runs.
    pub fn records(&self) -> impl Fn() -> Record {
        let next = Var::uniform(self.memory);
        move || {
            let start = next.get();
            next.set(start + self.slots * lanes() * 4);
            Record { start, for_shader: start + self.own * lanes() * 4 }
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
