//! Pipelines, shader modules, shader objects, pipeline caches and pipeline binaries.

pub mod binary;
mod builder;
pub mod cache;
pub mod create;
mod mappings;
pub mod shader_object;
pub mod stage;
pub mod state;
pub mod tracing;
