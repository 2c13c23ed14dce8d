//! Linux.

pub mod clock;
pub mod code;
mod control_group;
pub mod files;
pub mod limits;
pub mod memory;
pub mod shared;
pub mod thread;
