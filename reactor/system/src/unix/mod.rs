//! What Linux and macOS have in common.

pub mod clock;
pub mod files;
pub mod memory;
pub mod thread;
