//! Clocks.

use std::time::Duration;

/// The time on a clock, or zero if there is no such clock.
pub fn read(clock: libc::clockid_t) -> Duration {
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

/// The nanoseconds in one step of [`monotonic`].
pub fn resolution() -> u64 {
    let mut step = libc::timespec::default();
    // SAFETY: the call writes only to `step`.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC, &mut step) };
    step.tv_nsec as u64
}
