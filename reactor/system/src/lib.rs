//! All that Swiftlet asks of the operating system, beyond Rust's standard library.
//!
//! The modules below are the portable interface. Each system has a folder that implements the items they name, and
//! this crate knows it as `os`. Policy that is the same everywhere is in `code` and `pages`.

#![warn(missing_docs)]

mod code;
#[cfg(target_os = "linux")]
mod linux;
mod pages;

#[cfg(target_os = "linux")]
use linux as os;

/// Memory that only this process uses.
pub mod memory {
    pub use crate::code::Code;
    pub use crate::os::memory::page_size;
    pub use crate::pages::Pages;
}

/// Memory that other processes can map, and waits on words in it.
pub mod shared {
    pub use crate::os::shared::{BorrowedHandle, Handle, SharedMemory, sleep_while, wake_all};
}

/// Threads.
pub mod thread {
    pub use crate::os::thread::spawn;
}

/// Clocks.
pub mod clock {
    pub use crate::os::clock::{CpuClock, monotonic, monotonic_raw};
}

/// What the machine, the container and the process's own limits allow.
pub mod limits {
    pub use crate::os::limits::{address_space_left, available_memory, threads, total_memory};
}

/// Files.
pub mod files {
    pub use crate::os::files::create_private_directory;
}
