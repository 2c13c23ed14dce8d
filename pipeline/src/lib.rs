//! The shader compiler and the generators of Swiftlet's routines.

pub mod blit;
mod compressed;
pub mod compute;
pub mod descriptor;
pub mod format;
pub mod lower;
pub mod pixel;
pub mod raster;
mod relay;
pub mod sampler;
pub mod state;
pub mod vertex;
