//! Clocks.

use std::time::Duration;

/// The time on a clock, or zero if there is no such clock.
fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Nanoseconds on the clock that never goes back.
pub fn monotonic() -> u64 {
    read(libc::CLOCK_MONOTONIC).as_nanos() as u64
}

/// As [`monotonic`], without the corrections of its rate.
pub fn monotonic_raw() -> u64 {
    read(libc::CLOCK_MONOTONIC_RAW).as_nanos() as u64
}

/// The processor time of one thread, which any thread may read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CpuClock(libc::clockid_t);

impl CpuClock {
    /// The clock of the calling thread.
    pub fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is alive, so the call cannot fail, and it writes only to `clock`.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Self(clock)
    }

    /// The time that the thread has run for, or zero once it has ended.
    pub fn read(self) -> Duration {
        read(self.0)
    }
}
