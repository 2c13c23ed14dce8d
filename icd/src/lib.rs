//! A Vulkan driver that needs no GPU.

mod abi;
mod command;
mod cooperative_matrix;
mod debug;
mod dispatch;
mod instance;
mod listeners;
mod loader;
mod logging;
mod logical_device;
mod memory_types;
mod physical_device;
mod pipelines;
mod private_data;
mod query;
mod rays;
mod resource;
mod submit;
mod support;
mod sync;
#[cfg(target_os = "linux")]
mod sync_files;
mod wsi;

pub use loader::{entry, vkGetInstanceProcAddr};
