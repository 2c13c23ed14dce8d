//! The types of device memory. All draw on the same memory, and each buffer and image can be in any.

use ash::vk::{self, MemoryPropertyFlags as Flags};
use device::{Error, Result};

use crate::support::{MEMORY_FLAGS, Profile};

/// The properties of each type.
#[derive(Clone)]
pub struct MemoryTypes(Vec<Flags>);

impl MemoryTypes {
    /// One type that has every property. A strict device has two lesser ones before it, as many GPUs do.
    ///
    /// Programs take the first type that has what they ask for, so only those that ask for coherence then get it.
    pub fn new(is_strict: bool) -> Self {
        let lesser = [Flags::HOST_COHERENT, Flags::HOST_CACHED].map(|lacking| MEMORY_FLAGS & !lacking);
        Self(lesser.into_iter().filter(|_| is_strict).chain([MEMORY_FLAGS]).collect())
    }

    /// The types of a profile, if it lists any.
    pub fn of_profile(profile: &Profile) -> Option<Self> {
        (!profile.memory_types.is_empty()).then(|| Self(profile.memory_types.clone()))
    }

    /// The types as Vulkan lists them.
    pub fn list(&self) -> Vec<vk::MemoryType> {
        let describe = |&property_flags: &Flags| vk::MemoryType {
            property_flags,
            heap_index: u32::from(!property_flags.contains(Flags::DEVICE_LOCAL)),
        };
        self.0.iter().map(describe).collect()
    }

    /// The heaps as Vulkan lists them. Types that are not local to the device need a second one.
    pub fn heaps(&self, size: u64) -> Vec<vk::MemoryHeap> {
        let is_all_local = self.0.iter().all(|flags| flags.contains(Flags::DEVICE_LOCAL));
        let heap = vk::MemoryHeap::default().size(size);
        let mut heaps = vec![heap.flags(vk::MemoryHeapFlags::DEVICE_LOCAL)];
        heaps.extend((!is_all_local).then_some(heap));
        heaps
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
