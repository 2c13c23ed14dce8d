//! A clock for each thread that measures *effort*: its own time, and that of the workers who help it.
//!
//! It runs with the monotonic clock. In a pool that [counts effort](super::Pool::counting_effort), a parallel loop moves
//! it on by the time of all who took part, and not by the time that its leader waited for them.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use system::clock::monotonic;

use super::team::Work;

thread_local! {
    /// How far this thread's effort is ahead of the monotonic clock, modulo 2⁶⁴.
    static AHEAD: Cell<u64> = const { Cell::new(0) };
}

/// A reading of both clocks, in nanoseconds.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    /// On the monotonic clock.
    pub time: u64,
    effort: u64,
}

impl Moment {
    #[inline]
    pub fn now() -> Self {
        let time = monotonic();
        Self {
            time,
            effort: time.wrapping_add(AHEAD.get()),
        }
    }

    /// The effort since an earlier moment of the same thread.
    #[inline]
    pub fn effort_since(self, earlier: Self) -> u64 {
        self.effort.wrapping_sub(earlier.effort)
    }

    /// Sets this thread's clock as if all that it did since this moment had taken `effort`.
    pub fn count_since_as(self, effort: u64) {
        AHEAD.set(self.effort.wrapping_add(effort).wrapping_sub(monotonic()));
    }
}

/// Has `share` run `work` on several threads, and counts the effort of all as this one's.
pub(super) fn gather(work: &Work<'_>, share: impl FnOnce(&Work<'_>)) {
    let start = Moment::now();
    let total = AtomicU64::new(0);
    share(&|seat| {
        let arrival = Moment::now();
        work(seat);
        total.fetch_add(Moment::now().effort_since(arrival), Relaxed);
    });
    start.count_since_as(total.into_inner());
}
