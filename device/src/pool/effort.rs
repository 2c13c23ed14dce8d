//! A clock for each thread that measures *effort*: its own time on a core, and that of the workers who help it.
//!
//! It runs with the monotonic clock, which is quick to read. Now and then it asks the system how long the thread has
//! really run, and falls back by the time that it slept or was interrupted. In a pool that
//! [counts effort](super::Pool::counting_effort), a parallel loop moves it on by the effort of all who took part.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use profiler::Span;
use system::clock::{CpuClock, monotonic};

use super::team::Work;

/// The least nanoseconds between two looks at the processor time, each of which is a system call.
const CHECK_PERIOD: u64 = 250_000;

thread_local! {
    static CLOCK: Cell<Clock> = const { Cell::new(Clock::NEW) };
}

#[derive(Clone, Copy)]
struct Clock {
    /// The latest reading.
    latest: Moment,
    /// The monotonic and the processor time at the latest check.
    checked: [u64; 2],
}

impl Clock {
    const NEW: Self = Self {
        latest: Moment { time: 0, effort: 0 },
        checked: [0; 2],
    };

    /// Moves on to a monotonic time.
    #[inline]
    fn advance(&mut self, time: u64, processor_time: impl FnOnce() -> u64) {
        let mut step = time.saturating_sub(self.latest.time);
        let elapsed = time.saturating_sub(self.checked[0]);
        if elapsed >= CHECK_PERIOD {
            let processor_time = processor_time();
            let ran = processor_time.saturating_sub(self.checked[1]);
            // Where processor time moves in the scheduler's ticks, it has either stood still or leapt ahead.
            if ran > 0 {
                step = step.saturating_sub(elapsed.saturating_sub(ran));
            }
            self.checked = [time, processor_time];
        }
        let effort = self.latest.effort + step;
        self.latest = Moment { time, effort };
    }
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
        let mut clock = CLOCK.get();
        clock.advance(monotonic(), || CpuClock::of_this_thread().read().as_nanos() as u64);
        CLOCK.set(clock);
        clock.latest
    }

    /// The effort since an earlier moment of the same thread.
    #[inline]
    pub fn effort_since(self, earlier: Self) -> u64 {
        self.effort.saturating_sub(earlier.effort)
    }

    /// The time on the wall since an earlier moment.
    pub fn span_since(self, earlier: Self) -> Span {
        Span {
            start: earlier.time,
            end: self.time,
        }
    }

    /// Sets this thread's clock as if all that it did since this moment had taken `effort`.
    pub fn count_since_as(self, effort: u64) {
        let latest = Self {
            effort: self.effort + effort,
            ..Self::now()
        };
        CLOCK.set(Clock { latest, ..CLOCK.get() });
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The effort at each of some monotonic and processor times, all in microseconds.
    fn efforts<const N: usize>(readings: [[u64; 2]; N]) -> [u64; N] {
        let mut clock = Clock::NEW;
        readings.map(|[time, processor_time]| {
            clock.advance(1000 * time, || 1000 * processor_time);
            clock.latest.effort / 1000
        })
    }

    #[test]
    fn an_interruption_is_no_effort() {
        assert_eq!(efforts([[100, 100], [5200, 200], [5600, 600]]), [100, 200, 600]);
    }

    #[test]
    fn a_processor_clock_that_moves_in_ticks_is_ignored() {
        assert_eq!(efforts([[300, 0], [900, 15_625], [2000, 15_625]]), [300, 900, 2000]);
    }
}
