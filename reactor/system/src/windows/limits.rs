//! The limits of the machine and of the process's job.

use std::sync::Mutex;

use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

fn memory_status() -> MEMORYSTATUSEX {
    // Wine caches the answer, and gives zeros to a thread that asks while the first is still filling that cache.
    static ASKING: Mutex<()> = Mutex::new(());
    let _turn = ASKING.lock();
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the call writes only to `status`, whose length it is told.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status
}

/// The bytes of memory that this process could have if nothing else used any.
pub fn total_memory() -> u64 {
    let status = memory_status();
    status.ullTotalPhys.min(status.ullTotalPageFile)
}

/// The bytes of memory that this process could still take without swapping, reclaimable caches included.
pub fn available_memory() -> u64 {
    let status = memory_status();
    status.ullAvailPhys.min(status.ullAvailPageFile)
}

/// The bytes that this process may still map. Windows promises no more memory than it has, so there is always a limit.
pub fn address_space_left() -> Option<u64> {
    Some(memory_status().ullAvailPageFile)
}

/// Only memory limits the number of threads.
pub fn threads() -> Option<u64> {
    None
}
