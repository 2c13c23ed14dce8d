//! macOS on Arm.

pub mod aliasable;
pub mod clock;
pub mod code;
pub mod limits;

pub use crate::unix::{address_range, files, memory, thread};
pub use crate::unshared as shared;
