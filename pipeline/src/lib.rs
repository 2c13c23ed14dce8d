//! The shader compiler and the generators of Swiftlet's routines.

pub mod blit;
mod compressed;
pub mod compute;
pub mod descriptor;
pub mod format;
pub mod ir;
pub mod layout;
pub mod lower;
mod passes;
pub mod pixel;
pub mod raster;
mod relay;
pub mod sampler;
pub mod shader;
pub mod spirv;
pub mod state;
pub mod vertex;

pub use shader::Shader;
