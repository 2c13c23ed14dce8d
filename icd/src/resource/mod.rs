//! Memory, what lives in it, the descriptors that refer to it, and the commands that move it.

pub mod binding;
pub mod buffer;
pub mod descriptor_buffer;
pub mod descriptor_heap;
pub mod descriptor_set;
pub mod descriptor_update;
pub mod format;
pub mod host_copy;
pub mod image;
pub mod lifetimes;
pub mod memory;
#[cfg(target_os = "linux")]
pub mod memory_files;
pub mod sampler;
pub mod sparse;
pub mod transfer;
