//! The clock of a device's timestamps, in nanoseconds.
//!
//! It is the system's, unless `SWIFTLET_CLOCK=fixed`. A fixed clock moves only when the program makes a call, so its
//! readings follow from the order of those calls, however fast the queues are.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a fixed clock reads at first. Programs take 0 for no time at all.
const START: u64 = 1_000_000_000;
/// The time that a submission takes on a fixed clock.
const SUBMISSION: u64 = 1_000_000;
/// The time that reading a fixed clock takes.
pub const TICK: u64 = 1_000;

/// A clock that the program's calls move.
pub struct FixedClock(AtomicU64);

impl Default for FixedClock {
    fn default() -> Self {
        Self(AtomicU64::new(START))
    }
}

impl FixedClock {
    /// Moves the clock to the time that `later` makes of the present one, and returns that.
    pub fn advance(&self, later: impl Fn(u64) -> u64) -> u64 {
        later(self.0.update(Relaxed, Relaxed, &later))
    }

    /// Reads the clock from the host.
    pub fn read(&self) -> u64 {
        self.advance(|now| now + TICK)
    }

    /// Sets time aside for a submission.
    pub(crate) fn reserve(&self) -> Timestamps {
        let end = self.advance(|now| now + SUBMISSION);
        Timestamps::Fixed(end - SUBMISSION..end)
    }
}

/// Where one submission's timestamps come from.
#[derive(Default)]
pub(crate) enum Timestamps {
    #[default]
    Real,
    /// The time that it has left.
    Fixed(Range<u64>),
}

impl Timestamps {
    pub fn read(&mut self) -> u64 {
        match self {
            Self::Real => system::clock::monotonic(),
            Self::Fixed(left) => {
                left.start = left.end.min(left.start + TICK);
                left.start
            }
        }
    }
}
