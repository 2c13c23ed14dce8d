//! Finding what rays hit in an acceleration structure.
//!
//! [`structure`] is the tree in memory, which `device` builds. A [`Walk`] is one ray's way through it, and can pause
//! at a candidate. The routine of [`WalkKey`] advances many walks at once, and [`Walks`] is how a shader drives it.

mod lanes;
mod routine;
pub mod structure;
mod walk;

pub use lanes::{RayLanes, Walks};
pub use routine::{WalkJob, WalkKey};
pub use walk::{Hit, Ray, Walk, ray_flags};
