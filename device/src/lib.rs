//! Swiftlet's memory, images, queues, rasteriser and compute dispatch.

pub mod buffer;
mod cache;
pub mod command;
pub mod compute;
mod cpu_time;
pub mod descriptor;
mod device;
mod error;
pub mod guest;
pub mod image;
mod loss;
pub mod memory;
pub mod pipelines;
pub mod pool;
pub mod query;
pub mod queue;
pub mod render;
pub mod render_pass;
pub mod routines;
mod sanitizer;
pub mod settings;
mod shaders;
pub mod stages;
pub mod state;
pub mod sync;
pub mod transfer;
mod watchdog;

pub use device::Device;
pub use error::{Error, Result};
pub use settings::Settings;
pub use shaders::ShaderContext;
