//! The loops of a pixel routine over its bundles.

use std::mem::offset_of;

use reactor::{Int, Long, Var, do_while, for_range, lanes};

use super::Group;

/// The pixels of a bundle.
pub fn bundle_lanes() -> usize {
    lanes().max(16)
}

fn bundle_bytes() -> usize {
    bundle_lanes() / 16 * size_of::<Group>()
}

/// A loop, unless there is one round.
pub fn repeat(rounds: u32, body: impl FnOnce(Int)) {
    if rounds == 1 {
        body(0.into())
    } else {
        for_range(0, rounds, 1, body)
    }
}

/// One or more bundles.
#[derive(Clone, Copy)]
pub struct Batch {
    pub start: Long,
    pub end: Long,
}

impl Batch {
    /// Cuts the batch into batches of at most this many pixels.
    pub fn for_each_batch(self, pixels: usize, body: impl FnOnce(Batch)) {
        let start = Var::uniform(self.start);
        do_while(|| {
            let end = (start.get() + pixels / bundle_lanes() * bundle_bytes()).min_u(self.end);
            body(Batch {
                start: start.get(),
                end,
            });
            start.set(end);
            end.lt_u(self.end)
        });
    }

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
