//! The shader compiler: from a SPIR-V module to optimised shader IR.
//!
//! [`shader`] is the way in. It has [`spirv`] read a module into the [`ir`], and the passes optimise that. The compiler
//! knows nothing of Vulkan's types or of lanes, and keeps no state between shaders.

#![forbid(unsafe_code)]

pub mod heap;
pub mod ir;
pub mod layout;
mod options;
mod passes;
pub mod shader;
pub mod spirv;
#[cfg(test)]
mod tests;

pub use shader::Shader;
