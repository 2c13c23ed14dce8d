//! Descriptor pools and the sets they own.
//!
//! Each set has its own allocation, so a pool costs nothing until it is used and never fragments. The one limit it
//! enforces is the number of sets, which is what programs that grow by whole pools rely on.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use pipeline::descriptor::BoundSet;

use super::{SetLayout, SetWriter};

/// A descriptor set. Its descriptors start out null, apart from immutable samplers.
pub struct DescriptorSet {
    data: *mut u8,
    size: u32,
    dynamic_count: u32,
    /// Its entry in the pool.
    index: usize,
    layout: Arc<SetLayout>,
    _storage: Vec<u128>,
}

// SAFETY: `data` points into `_storage`, and Vulkan makes the application order writes to a descriptor with its uses.
unsafe impl Send for DescriptorSet {}
// SAFETY: as for `Send`.
unsafe impl Sync for DescriptorSet {}

impl DescriptorSet {
    /// Access to the descriptors.
    ///
    /// # Safety
    /// No other thread may be using a descriptor that is written through the result, or writing one that is read.
    #[inline]
    pub unsafe fn writer(&self) -> SetWriter<'_> {
        // SAFETY: the set owns these bytes, and the caller orders the accesses to them.
        unsafe { SetWriter::new(&self.layout, self.data, self.size) }
    }

    /// How many dynamic offsets binding the set takes.
    #[inline]
    pub fn dynamic_count(&self) -> u32 {
        self.dynamic_count
    }

    #[inline]
    pub(super) fn bound(&self) -> BoundSet {
        match self.size {
            0 => BoundSet::EMPTY,
            size => BoundSet {
                data: self.data,
                size,
                ..BoundSet::EMPTY
            },
        }
    }
}

/// A descriptor pool. Its sets keep their addresses until they are freed, or the pool is reset or dropped.
pub struct DescriptorPool {
    max_sets: usize,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    sets: Vec<Option<Box<DescriptorSet>>>,
    vacant: Vec<usize>,
}

impl DescriptorPool {
    /// An empty pool.
    pub fn new(max_sets: u32) -> Self {
        Self {
            max_sets: max_sets as usize,
            entries: Mutex::default(),
        }
    }

    /// A new set. `variable_count` matters only if the layout has a variable binding.
    pub fn allocate(&self, layout: Arc<SetLayout>, variable_count: u32) -> Result<NonNull<DescriptorSet>, vk::Result> {
        let mut entries = self.entries.lock();
        if entries.sets.len() - entries.vacant.len() >= self.max_sets {
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY);
        }
        let size = layout.size(variable_count);
        let mut storage = bytemuck::try_zeroed_vec::<u128>((size as usize).div_ceil(size_of::<u128>()))
            .map_err(|()| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        let index = entries.vacant.pop().unwrap_or_else(|| {
            entries.sets.push(None);
            entries.sets.len() - 1
        });
        let set = entries.sets[index].insert(Box::new(DescriptorSet {
            data: storage.as_mut_ptr().cast(),
            size,
            dynamic_count: layout.placement().dynamic_count(),
            index,
            layout,
            _storage: storage,
        }));
        // SAFETY: nothing else has the set yet.
        unsafe { set.writer() }.write_immutable_samplers();
        Ok(NonNull::from(&**set))
    }

    /// Frees one set.
    ///
    /// # Safety
    /// The set must be one of this pool's, and must not be used again.
    pub unsafe fn free(&self, set: NonNull<DescriptorSet>) {
        // SAFETY: the caller vouches that the set is alive.
        let index = unsafe { set.as_ref() }.index;
        let mut entries = self.entries.lock();
        if entries.sets.get_mut(index).and_then(Option::take).is_some() {
            entries.vacant.push(index);
        }
    }

    /// Frees every set, after showing it to `freed`.
    pub fn reset(&self, freed: impl Fn(&DescriptorSet)) {
        let mut entries = self.entries.lock();
        entries.sets.drain(..).flatten().for_each(|set| freed(&set));
        entries.vacant.clear();
    }
}
