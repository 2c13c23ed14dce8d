//! Descriptor heaps as routines and the host read them.
//!
//! Binding a heap unbinds all sets, so the heaps take the places of the first two in [`Bindings`]. Images and samplers
//! have the same bytes as in a set. A heap does not say what lies at an offset, so a descriptor counts only if it is
//! aligned, ends within the heap, and [looks like](ImageDescriptor::is_plausible) one of its kind. Any other is null.
//! `lower::heap` generates code for what [`Bindings::image_in_heap`] does here.

use bytemuck::{Pod, Zeroable};
use compiler::heap::{self, Heap, Index, Location, Place, Slots};

use crate::descriptor::{Bindings, BufferDescriptor, PUSH_CONSTANT_SIZE};
use crate::sampler::{ImageDescriptor, SamplerDescriptor};

/// The most bytes of a heap.
pub const MAX_HEAP_SIZE: u32 = 1 << 30;

const _: () = assert!(
    size_of::<HeapBuffer>() == heap::BUFFER_SIZE as usize
        && size_of::<ImageDescriptor>() == heap::IMAGE_SIZE as usize
        && size_of::<SamplerDescriptor>() == heap::SAMPLER_SIZE as usize
);

/// A uniform or storage buffer in a heap, or with a size of 0 an acceleration structure.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct HeapBuffer {
    /// Zero. An image has its key here, so either is null to a shader that takes it for the other.
    pub(crate) zero: u32,
    pub(crate) size: u32,
    pub(crate) address: u64,
}

impl From<BufferDescriptor> for HeapBuffer {
    fn from(BufferDescriptor { address, size }: BufferDescriptor) -> Self {
        Self {
            zero: 0,
            size: size as u32,
            address,
        }
    }
}

/// The number of the set whose place a heap takes.
pub fn set_of(heap: Heap) -> usize {
    heap as usize
}

/// Where an index is in the push data, if it is there and within it.
pub(crate) fn push_offset(index: &Index) -> Option<u32> {
    match index.location {
        Location::Push(offset) if offset as usize <= PUSH_CONSTANT_SIZE - size_of::<u32>() => Some(offset),
        _ => None,
    }
}

impl Bindings {
    /// An element of an array of images.
    ///
    /// # Safety
    /// The memory of the push data and the bound heaps must be alive.
    pub(crate) unsafe fn image_in_heap(&self, place: &Place, element: u32) -> ImageDescriptor {
        let image = match place {
            // SAFETY: the caller's promise.
            Place::Descriptors(slots) => Some(unsafe { self.read_slot(slots, element) }),
            _ => None,
        };
        image.filter(ImageDescriptor::is_plausible).unwrap_or_default()
    }

    /// An element of an array of samplers.
    ///
    /// # Safety
    /// As for [`Self::image_in_heap`].
    pub(crate) unsafe fn sampler_in_heap(&self, place: &Place, element: u32) -> SamplerDescriptor {
        match *place {
            // SAFETY: the caller's promise.
            Place::Descriptors(slots) => unsafe { self.read_slot(&slots, element) },
            Place::Embedded(words) => bytemuck::cast(words),
            _ => SamplerDescriptor::default(),
        }
    }

    /// # Safety
    /// As for [`Self::image_in_heap`].
    unsafe fn read_slot<T: Pod>(&self, slots: &Slots, element: u32) -> T {
        let bytes = |count: u32, stride: u32| u64::from(count) * u64::from(stride);
        let mut offset = bytes(element, slots.array_stride) + u64::from(slots.base);
        if let Some(index) = &slots.index
            && let Some(at) = push_offset(index)
        {
            // SAFETY: the caller's promise, and the word is within the push data.
            let word = unsafe { self.push_constants.add(at as usize).cast::<u32>().read_unaligned() };
            let count = word.wrapping_shr(index.bits.shift) & index.bits.mask;
            offset = offset.wrapping_add(bytes(count, index.stride));
        }
        match u32::try_from(offset) {
            // SAFETY: the caller's promise.
            Ok(offset) if offset.is_multiple_of(size_of::<T>() as u32) => unsafe {
                self.read(set_of(slots.heap) as u32, offset)
            },
            _ => T::zeroed(),
        }
    }
}
