//! Clocks.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::{
    GetCurrentThreadId, GetThreadTimes, OpenThread, THREAD_QUERY_LIMITED_INFORMATION,
};

/// In nanoseconds.
const SECOND: u64 = 1_000_000_000;
/// In nanoseconds.
const FILE_TIME_TICK: u64 = 100;

/// The ticks of `QueryPerformanceCounter`.
pub fn performance_counter() -> u64 {
    let mut ticks = 0;
    // SAFETY: the call writes only to `ticks`.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    ticks as u64
}

fn ticks_a_second() -> u64 {
    let mut ticks = 0;
    // SAFETY: the call writes only to `ticks`.
    unsafe { QueryPerformanceFrequency(&mut ticks) };
    ticks as u64
}

/// Nanoseconds on the clock that never goes back.
pub fn monotonic() -> u64 {
    (u128::from(performance_counter()) * u128::from(SECOND) / u128::from(ticks_a_second())) as u64
}

/// The nanoseconds in one step of [`monotonic`].
pub fn resolution() -> u64 {
    SECOND.div_ceil(ticks_a_second())
}

/// The processor time of one thread, which any thread may read.
pub struct CpuClock {
    id: u32,
    /// It keeps the system from giving the id to another thread. Absent if the process has run out of handles.
    thread: Option<OwnedHandle>,
}

impl PartialEq for CpuClock {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl CpuClock {
    /// The clock of the calling thread.
    pub fn of_this_thread() -> Self {
        // SAFETY: the calls take no pointer, and the handle is new, so it is ours to close.
        unsafe {
            let id = GetCurrentThreadId();
            let thread = HandleOrNull::from_raw_handle(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, false.into(), id));
            let thread = thread.try_into().ok();
            Self { id, thread }
        }
    }

    /// The time that the thread has run for. It advances with the scheduler's tick, of about 16 ms.
    pub fn read(&self) -> Duration {
        let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
        if let Some(thread) = &self.thread {
            // SAFETY: the handle is open, and the call writes only to the four times.
            unsafe { GetThreadTimes(thread.as_raw_handle(), &mut created, &mut ended, &mut kernel, &mut user) };
        }
        duration(kernel) + duration(user)
    }
}

fn duration(time: FILETIME) -> Duration {
    let ticks = u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(ticks * FILE_TIME_TICK)
}
