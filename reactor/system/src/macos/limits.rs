//! The limits of the machine and the process.

use std::ffi::CStr;

/// An integer that the kernel publishes, of up to 64 bits.
fn kernel_value(name: &CStr) -> Option<u64> {
    let mut value = 0u64;
    let mut size = size_of_val(&value);
    let no_new_value = std::ptr::null_mut();
    // SAFETY: the call writes at most `size` bytes, and a shorter integer fills the low ones.
    let status = unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, no_new_value, 0) };
    (status == 0).then_some(value)
}

/// The bytes of memory that this process could have if nothing else used any.
pub fn total_memory() -> u64 {
    kernel_value(c"hw.memsize").unwrap_or(u64::MAX)
}

/// The bytes of memory that this process could still take without swapping, reclaimable caches included.
pub fn available_memory() -> u64 {
    let free_percent = kernel_value(c"kern.memorystatus_level").unwrap_or(100);
    total_memory() / 100 * free_percent
}

/// The bytes that this process may still map, if there is a limit. macOS does not enforce `ulimit -v`.
pub fn address_space_left() -> Option<u64> {
    None
}

/// The threads that this process may have in all, if there is a limit.
pub fn threads() -> Option<u64> {
    kernel_value(c"kern.num_taskthreads")
}
