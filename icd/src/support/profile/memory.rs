//! The memory types of a profile. Khronos's format has none, so listing `VkPhysicalDeviceMemoryProperties` among the
//! properties is our addition to it.

use anyhow::{Context, Result, ensure};
use ash::vk::MemoryPropertyFlags as Flags;

use super::document::Listing;
use super::names;
use crate::support::MEMORY_FLAGS;

/// The flags of each type, without repeats.
pub fn read(listing: &Listing) -> Result<Vec<Flags>> {
    let mut lists = listing.blocks.iter();
    let Some(listed) = lists.find_map(|block| block.properties.member("memoryTypes")) else {
        return Ok(Vec::new());
    };
    let malformed = || format!("\"memoryTypes\" is {listed}, not a list");
    let mut types = Vec::new();
    for ty in listed.as_array().with_context(malformed)? {
        let flags = Flags::from_raw(names::flags("propertyFlags", &ty["propertyFlags"])? as u32) & MEMORY_FLAGS;
        if !types.contains(&flags) {
            types.push(flags);
        }
    }
    for required in [Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE | Flags::HOST_COHERENT] {
        let is_met = types.iter().any(|flags| flags.contains(required));
        ensure!(is_met, "Vulkan requires a memory type that is {required:?}");
    }
    Ok(types)
}
