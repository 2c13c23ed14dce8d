//! Threads.

use std::io;
use std::thread::{Builder, JoinHandle};

use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};

/// Keeps this library loaded until the process ends, since a thread runs its code until its last moment.
pub fn pin_library() -> io::Result<()> {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut library = std::ptr::null_mut();
    // SAFETY: the address is only compared with those of the loaded libraries.
    super::check(unsafe { GetModuleHandleExW(flags, pin_library as *const u16, &mut library) })
}

/// Starts a thread. Windows has no asynchronous signals to keep from it.
pub fn spawn(builder: Builder, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    pin_library()?;
    builder.spawn(body)
}
