//! What Linux and macOS have in common.

pub mod address_range;
pub mod clock;
pub mod files;
pub mod memory;
pub mod thread;
