//! The shader compiler and the generators of Swiftlet's routines.

pub mod blit;
pub mod descriptor;
pub mod format;
pub mod layout;
pub mod sampler;
pub mod shader;
pub mod spirv;
pub mod state;
pub mod ir;
