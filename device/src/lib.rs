//! Swiftlet's memory, images, queues, rasteriser and compute dispatch.

pub mod command;
pub mod compute;
mod device;
mod error;
pub mod guest;
pub mod pool;
pub mod queue;
pub mod render;
pub mod routines;
pub mod settings;
mod shaders;
pub mod state;
pub mod sync;
mod watchdog;

pub use device::Device;
pub use error::{Error, Result};
pub use settings::Settings;
pub use shaders::ShaderContext;
