//! Linux.

pub mod clock;
pub mod code;
mod control_group;
pub mod limits;
pub mod shared;

pub use crate::unix::{files, memory, thread};
