//! macOS on Arm.

pub mod clock;
pub mod code;
pub mod limits;

pub use crate::unix::{files, memory, thread};
pub use crate::unshared as shared;
