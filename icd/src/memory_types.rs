//! The types of device memory. All are in the one heap, and each buffer and image can be in any.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use device::{Error, Result};

/// The properties of each type.
#[derive(Clone)]
pub struct MemoryTypes(Vec<Flags>);

impl MemoryTypes {
    /// One type that has every property. A strict device has two lesser ones before it, as many GPUs do.
    ///
    /// Programs take the first type that has what they ask for, so only those that ask for coherence then get it.
    pub fn new(is_strict: bool) -> Self {
        let visible = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE;
        let best = visible | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        Self(match is_strict {
            true => vec![visible | Flags::HOST_CACHED, visible | Flags::HOST_COHERENT, best],
            false => vec![best],
        })
    }

    /// The types as Vulkan lists them.
    pub fn list(&self) -> Vec<vk::MemoryType> {
        let describe = |&flags| vk::MemoryType::default().property_flags(flags);
        self.0.iter().map(describe).collect()
    }

    /// A bit for each type.
    pub fn all(&self) -> u32 {
        u32::MAX >> (u32::BITS as usize - self.0.len())
    }

    /// The properties of one type.
    pub fn flags(&self, index: u32) -> Result<Flags> {
        let missing = || Error::invalid(format!("there is no memory type {index}"));
        self.0.get(index as usize).copied().ok_or_else(missing)
    }
}
