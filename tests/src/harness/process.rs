//! What this process has used, as each system tells it.

use std::time::Duration;

/// The processor time of all its threads.
#[cfg(unix)]
pub fn processor_time() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The processor time of all its threads.
#[cfg(windows)]
pub fn processor_time() -> Duration {
    use windows_sys::Win32::Foundation::FILETIME;
    use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes only to the four times.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user) };
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

/// The most memory that it has had so far, in bytes.
#[cfg(target_os = "linux")]
pub fn peak_memory() -> u64 {
    // `getrusage` would count what the parent had when it forked.
    process_status("VmHWM") << 10
}

/// The most memory that it has had so far, in bytes.
#[cfg(target_os = "macos")]
pub fn peak_memory() -> u64 {
    // SAFETY: zeros are a valid structure, and the call writes only to that.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
        usage.ru_maxrss as u64
    }
}

/// The most memory that it has had so far, in bytes.
#[cfg(windows)]
pub fn peak_memory() -> u64 {
    use windows_sys::Win32::System::ProcessStatus::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
    use windows_sys::Win32::System::Threading::GetCurrentProcess;
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: the call writes only to the counters, whose size it is told.
    let succeeded = unsafe { GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) };
    assert_ne!(succeeded, 0);
    counters.PeakWorkingSetSize as u64
}

/// A field of `/proc/self/status`, without its unit.
#[cfg(target_os = "linux")]
pub fn process_status(field: &str) -> u64 {
    let text = std::fs::read_to_string("/proc/self/status").unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap()
}
