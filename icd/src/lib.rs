//! A Vulkan driver that needs no GPU.

mod abi;
mod dispatch;
mod logical_device;
mod private_data;
mod resource;
mod sync;
mod wsi;
