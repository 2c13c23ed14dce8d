//! Clocks.

use std::time::Duration;

use crate::unix::clock::read;
pub use crate::unix::clock::{monotonic, resolution};

/// The processor time of one thread, which any thread may read.
#[derive(Clone, PartialEq, Eq)]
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
    pub fn read(&self) -> Duration {
        read(self.0)
    }
}
