//! A Vulkan driver that needs no GPU.
