//! Finds descriptors in [heaps](crate::heap).

use std::mem::offset_of;

use compiler::Shader;
use compiler::heap::{self, Place, SamplerWords, Slots};
use compiler::ir::{Resource, ResourceKind};
use reactor::{Int, Long, stack_slot};

use super::descriptor::Sets;
use crate::descriptor::BoundSet;
use crate::heap::{HeapBuffer, push_offset, set_of};
use crate::sampler::ImageDescriptor;

/// The embedded samplers of a shader, in the order of its resources.
fn embedded_samplers(shader: &Shader) -> impl Iterator<Item = &SamplerWords> {
    let resources = shader.program().resources.iter();
    resources.filter_map(|resource| match &resource.place {
        Some(Place::Embedded(words)) => Some(words),
        _ => None,
    })
}

/// Generates code that writes a shader's embedded samplers to the stack. Gives their address, if there are any.
pub(super) fn embed_samplers(shader: &Shader) -> Option<Long> {
    let words: Vec<u32> = embedded_samplers(shader).flatten().copied().collect();
    if words.is_empty() {
        return None;
    }
    let bytes = size_of_val(&words[..]);
    let samplers = stack_slot(bytes + size_of::<u64>());
    for (index, &word) in words.iter().enumerate() {
        samplers.at(index * size_of::<u32>()).store(Int::from(word));
    }
    // Loads from a descriptor move freely. An address that is loaded after the stores keeps them behind those.
    samplers.at(bytes).store(samplers);
    Some(samplers.at(bytes).load())
}

impl Sets<'_> {
    /// The address and the size of a buffer.
    pub(super) fn buffer_in_heap(self, place: &Place, element: Int) -> Option<(Long, Int)> {
        match place {
            Place::Descriptors(slots) => {
                let descriptor = self.slot(slots, element, heap::BUFFER_SIZE);
                let zero: Int = descriptor.at(offset_of!(HeapBuffer, zero)).constant().load();
                let descriptor = zero.eq(0).select(descriptor, self.zeros);
                Some((
                    descriptor.at(offset_of!(HeapBuffer, address)).constant().load(),
                    descriptor.at(offset_of!(HeapBuffer, size)).constant().load(),
                ))
            }
            Place::HeapData(slots) => {
                let (data, size) = self.heap(slots);
                let offset = self.slot_offset(slots, Int::from(0));
                let start = offset.lt_u(size.extend_u()).select(offset.low(), size);
                Some((data + start.extend_u(), size - start))
            }
            _ => None,
        }
    }

    /// The address of an image or sampler descriptor.
    pub(super) fn image_or_sampler_in_heap(self, resource: &Resource, element: Int, is_sampler: bool) -> Option<Long> {
        match (resource.place.as_ref()?, resource.kind, is_sampler) {
            (Place::Descriptors(slots), ResourceKind::Image, false) => {
                let image = self.slot(slots, element, heap::IMAGE_SIZE);
                Some(ImageDescriptor::is_plausible_at(image).select(image, self.zeros))
            }
            (Place::Descriptors(slots), ResourceKind::Sampler, true) => {
                Some(self.slot(slots, element, heap::SAMPLER_SIZE))
            }
            (Place::Embedded(words), ResourceKind::Sampler, true) => {
                let position = embedded_samplers(self.shader).position(|embedded| embedded == words)?;
                Some(self.embedded_samplers? + position * size_of::<SamplerWords>())
            }
            _ => None,
        }
    }

    /// The address of an acceleration structure, or 0.
    pub(super) fn structure_in_heap(self, place: &Place, element: Int) -> Option<Long> {
        let (address, size) = self.buffer_in_heap(place, element)?;
        Some(size.eq(0).select(address, Long::from(0)))
    }

    /// The address and the size of the heap that slots are in.
    fn heap(self, slots: &Slots) -> (Long, Int) {
        let field = |field| self.field(set_of(slots.heap) as u32, field);
        (
            field(offset_of!(BoundSet, data)).load(),
            field(offset_of!(BoundSet, size)).load(),
        )
    }

    /// The address of a descriptor of so many bytes, or of zeros.
    fn slot(self, slots: &Slots, element: Int, bytes: u32) -> Long {
        let (data, size) = self.heap(slots);
        let offset = self.slot_offset(slots, element);
        let is_aligned = (offset.low() & (bytes - 1)).eq(0);
        let is_inside = offset.lt_u((size & !(bytes - 1)).extend_u());
        (is_aligned & is_inside).select(data + offset, self.zeros)
    }

    fn slot_offset(self, slots: &Slots, element: Int) -> Long {
        let bytes = |count: Int, stride: u32| count.extend_u() * u64::from(stride);
        let mut offset = bytes(element, slots.array_stride) + u64::from(slots.base);
        if let Some(index) = &slots.index
            && let Some(at) = push_offset(index)
        {
            let word: Int = self.push_constants().at(at).constant().load();
            offset += bytes(word >> (index.bits.shift % 32) & index.bits.mask, index.stride);
        }
        offset
    }
}
