//! The shader compiler and the generators of Swiftlet's routines.

pub mod descriptor;
pub mod layout;
pub mod state;

pub mod blit;
pub mod format;
pub mod sampler;
