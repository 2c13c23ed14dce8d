//! Linux.

pub mod aliasable;
pub mod clock;
pub mod code;
mod control_group;
pub mod limits;
mod mapping_count;
pub mod shared;

pub use crate::unix::{address_range, files, memory, thread};
