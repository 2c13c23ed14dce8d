//! The loops of a pixel routine over its bundles, and the memory through which one pass hands values to the next.

use std::mem::offset_of;

use reactor::{Address, Int, Long, Var, do_while, for_range, lanes, stack_slot};

use super::Group;

/// The bytes of a [`Relay`], unless one bundle needs more. They share the first-level cache with the tile.
const RELAY_BYTES: usize = 8 << 10;

/// The pixels of a bundle.
fn bundle_lanes() -> usize {
    lanes().max(16)
}

fn bundle_bytes() -> usize {
    bundle_lanes() / 16 * size_of::<Group>()
}

/// A loop, unless there is one round.
pub fn repeat(rounds: u32, body: impl FnOnce(Int)) {
    if rounds == 1 { body(0.into()) } else { for_range(0, rounds, 1, body) }
}

/// One or more bundles.
#[derive(Clone, Copy)]
pub struct Batch {
    pub start: Long,
    pub end: Long,
}

impl Batch {
    /// Gives `body` each bundle's address, with the number of each part that fills the lanes.
    pub fn for_each_part(self, body: impl FnOnce(Long, Int)) {
        let bundle = Var::uniform(self.start);
        do_while(|| {
            repeat((bundle_lanes() / lanes()) as u32, |part| body(bundle.get(), part));
            bundle.update(|bundle| bundle + bundle_bytes());
            bundle.get().lt_u(self.end)
        });
    }
}

/// A bit for each lane of a part in which a sample is covered.
pub fn coverage_bits(bundle: Long, part: Int, sample: Int) -> Int {
    let first = bundle.at(offset_of!(Group, coverage)).at(sample * 2).invariant();
    match (lanes(), first.load_bytes(2)) {
        (32, own) => own | first.at(size_of::<Group>()).load_bytes(2) << 16,
        (16, own) => own,
        (lanes, own) => own >> (part * lanes as u32) & ((1u32 << lanes) - 1),
    }
}

/// A [`Record`] for each part of a batch.
pub struct Relay {
    memory: Long,
    slots: usize,
    bundles: usize,
}

/// Slots that each hold a vector or a scalar.
#[derive(Clone, Copy)]
pub struct Record(Long);

impl Relay {
    /// Reserves records of this many slots.
    pub fn new(slots: usize) -> Self {
        let each = slots * bundle_lanes() * 4;
        let bundles = (RELAY_BYTES / each).max(1);
        Self { memory: stack_slot(bundles * each), slots, bundles }
    }

    /// Cuts `all` into batches that there are records for.
    pub fn for_each_batch(&self, all: Batch, body: impl FnOnce(Batch)) {
        let start = Var::uniform(all.start);
        do_while(|| {
            let end = (start.get() + self.bundles * bundle_bytes()).min_u(all.end);
            body(Batch { start: start.get(), end });
            start.set(end);
            end.lt_u(all.end)
        });
    }

    /// Starts a pass. The result gives the next record each time that the place of its call runs.
    pub fn records(&self) -> impl Fn() -> Record {
        let next = Var::uniform(self.memory);
        move || {
            let record = next.get();
            next.set(record + self.slots * lanes() * 4);
            Record(record)
        }
    }
}

impl Record {
    pub fn scalar(self, slot: usize) -> Address {
        self.0.at(slot * lanes() * 4)
    }

    pub fn vector(self, slot: usize) -> Address {
        self.scalar(slot).consecutive()
    }
}
