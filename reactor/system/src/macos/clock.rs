//! Clocks.

use std::mem::MaybeUninit;
use std::time::Duration;

pub use crate::unix::clock::{monotonic, resolution};

/// The processor time of one thread, which any thread may read.
#[derive(Clone, PartialEq, Eq)]
pub struct CpuClock(libc::mach_port_t);

impl CpuClock {
    /// The clock of the calling thread.
    pub fn of_this_thread() -> Self {
        // SAFETY: the thread is alive. The call takes no new reference to the port, so there is none to give back.
        Self(unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) })
    }

    /// The time that the thread has run for, or zero once it has ended.
    pub fn read(&self) -> Duration {
        let mut info = MaybeUninit::<libc::thread_basic_info>::zeroed();
        let mut words = libc::THREAD_BASIC_INFO_COUNT;
        // SAFETY: the call writes at most `words` words. If it fails, the zeros stay, which are valid.
        let info = unsafe {
            libc::thread_info(
                self.0,
                libc::THREAD_BASIC_INFO as u32,
                info.as_mut_ptr().cast(),
                &mut words,
            );
            info.assume_init()
        };
        duration(info.user_time) + duration(info.system_time)
    }
}

fn duration(time: libc::time_value_t) -> Duration {
    Duration::from_secs(time.seconds as u64) + Duration::from_micros(time.microseconds as u64)
}
