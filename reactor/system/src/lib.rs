//! All that Swiftlet asks of the operating system, beyond Rust's standard library.
//!
//! The modules below are the portable interface. Each system has a folder that implements the items they name, and
//! this crate knows it as `os`. What Linux and macOS have in common is in `unix`. Policy that is the same everywhere is
//! in `code`, `file` and `pages`.

#![warn(missing_docs)]

pub mod aliasing;
mod code;
pub mod file;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod pages;
pub mod race_detector;
#[cfg(unix)]
mod unix;
#[cfg(not(target_os = "linux"))]
mod unshared;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;
#[cfg(windows)]
use windows as os;

/// Memory that only this process uses.
pub mod memory {
    pub use crate::code::Code;
    pub use crate::os::memory::page_size;
    pub use crate::pages::Pages;
}

/// Memory that other processes can map, waits on words in it, and sync files. Only Linux has them.
pub mod shared {
    pub use crate::os::shared::{BorrowedHandle, Handle, SharedMemory, poll_sync_file};
}

/// Threads.
pub mod thread {
    pub use crate::os::thread::spawn;
}

/// Clocks.
pub mod clock {
    #[cfg(windows)]
    pub use crate::os::clock::performance_counter;
    pub use crate::os::clock::{CpuClock, monotonic, resolution};
    #[cfg(unix)]
    pub use crate::unix::clock::monotonic_raw;
}

/// What the machine, the container and the process's own limits allow.
pub mod limits {
    pub use crate::os::limits::{address_space_left, available_memory, threads, total_memory};
}

/// Files.
pub mod files {
    pub use crate::os::files::create_private_directory;
}
