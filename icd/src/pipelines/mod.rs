//! Pipelines, shader modules, shader objects and pipeline caches.

pub mod cache;
pub mod create;
pub mod shader_object;
pub mod stage;
pub mod state;
