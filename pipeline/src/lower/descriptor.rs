//! Finds descriptors. Whatever a shader asks for, it gets one that fits its use, or else the null descriptor.

use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::offset::MAX_RANGE;
use compiler::ir::{Resource, ResourceKind};
use compiler::layout::{Binding, DescriptorType};
use reactor::{Address, Bool, Int, Long, Var, do_while};

use super::emitter::Emitter;
use super::value::first_lane;
use crate::descriptor::{BUFFER_SIZE, Bindings, BoundSet, BufferDescriptor, IMAGE_SIZE, MAX_SETS, SAMPLER_SIZE};
use crate::sampler::ImageDescriptor;

/// The binding of a resource, if the layout has one of a type that the shader can take it for.
pub(super) fn binding_of<'a>(shader: &'a Shader, resource: &Resource) -> Option<&'a Binding> {
    use DescriptorType as T;
    let binding = shader.layout().binding(resource.set, resource.binding)?;
    let is_buffer = matches!(resource.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
    let fits = match binding.ty {
        T::Mutable => true,
        T::InlineUniformBlock => resource.kind == ResourceKind::UniformBuffer,
        T::UniformBuffer | T::UniformBufferDynamic | T::StorageBuffer | T::StorageBufferDynamic => is_buffer,
        T::Structure => resource.kind == ResourceKind::Structure,
        _ => !is_buffer && resource.kind != ResourceKind::Structure,
    };
    (fits && (resource.set as usize) < MAX_SETS).then_some(binding)
}

/// Where the image or the sampler is within an element of a binding, if it has one.
pub(super) fn image_part(resource: &Resource, binding: &Binding, is_sampler: bool) -> Option<u32> {
    let (offset, size) = match (resource.kind, is_sampler) {
        (ResourceKind::Image | ResourceKind::CombinedImageSampler, false) => (0, IMAGE_SIZE),
        (ResourceKind::Sampler | ResourceKind::CombinedImageSampler, true) => (IMAGE_SIZE, SAMPLER_SIZE),
        _ => return None,
    };
    (offset + size <= binding.stride).then_some(offset)
}

/// For each image that a shader names by constants, the address of the view's first texel.
///
/// # Safety
/// The memory of the bound sets or heaps must be alive while the result is used.
pub unsafe fn bound_images<'a>(shader: &'a Shader, bindings: &'a Bindings) -> impl Iterator<Item = u64> + 'a {
    shader.info().image_uses.iter().filter_map(move |image_use| {
        let (resource, element) = image_use.image;
        let resource = shader.resources().get(resource as usize)?;
        if let Some(place) = &resource.place {
            // SAFETY: the caller keeps the heaps alive.
            return Some(unsafe { bindings.image_in_heap(place, element) }.address());
        }
        let binding = binding_of(shader, resource).filter(|binding| element < binding.count)?;
        let offset = binding.offset + element * binding.stride + image_part(resource, binding, false)?;
        // SAFETY: the caller keeps the sets alive.
        let image: ImageDescriptor = unsafe { bindings.read(resource.set, offset) };
        Some(image.address())
    })
}

/// The bound sets or heaps, as generated code sees them. Resources and array elements are uniform, and may be anything.
#[derive(Clone, Copy)]
pub(super) struct Sets<'a> {
    pub shader: &'a Shader,
    pub bindings: Long,
    /// The address of the context's zeros.
    pub zeros: Long,
    /// The address of the shader's embedded samplers, if it has any.
    pub embedded_samplers: Option<Long>,
}

impl<'a> Sets<'a> {
    /// The resources that `resource` may name, each with the condition under which it does.
    fn candidates(self, resource: Int) -> impl Iterator<Item = (Bool, &'a Resource)> {
        let resources = &self.shader.program().resources;
        let indices = resource.as_constant().map_or(0..resources.len(), |index| {
            index as u32 as usize..index as u32 as usize + 1
        });
        indices.filter_map(move |index| Some((resource.eq(index as u32), resources.get(index)?)))
    }

    pub(super) fn field(self, set: u32, field: usize) -> Address {
        self.bindings
            .at(offset_of!(Bindings, sets) + set as usize * size_of::<BoundSet>() + field)
            .constant()
    }

    /// The address of an array element, or of zeros.
    fn element(self, resource: &Resource, binding: &Binding, element: Int) -> Long {
        let data: Long = self.field(resource.set, offset_of!(BoundSet, data)).load();
        let size: Int = self.field(resource.set, offset_of!(BoundSet, size)).load();
        let start = element * binding.stride + binding.offset;
        (element.lt_u(binding.count) & (start + binding.stride).le_u(size)).select(data + start.extend_u(), self.zeros)
    }

    /// The address and the size of a buffer. What may not be written is empty to a write.
    pub fn buffer(self, resource: Int, element: Int, writes: bool) -> (Long, Int) {
        let fits = |kind| kind == ResourceKind::StorageBuffer || kind == ResourceKind::UniformBuffer && !writes;
        let candidates = self.candidates(resource).filter(|(_, resource)| fits(resource.kind));
        candidates.fold((self.zeros, Int::from(0)), |other, (chosen, resource)| {
            let range = match &resource.place {
                Some(place) => self.buffer_in_heap(place, element),
                None => self.buffer_in_set(resource, element),
            };
            let Some((address, size)) = range else { return other };
            let size = size.min_u(MAX_RANGE);
            let skipped = if resource.start > 0 {
                size.min_u(resource.start)
            } else {
                Int::from(0)
            };
            (
                chosen.select(address + skipped.extend_u(), other.0),
                chosen.select(size - skipped, other.1),
            )
        })
    }

    fn buffer_in_set(self, resource: &Resource, element: Int) -> Option<(Long, Int)> {
        let binding = binding_of(self.shader, resource)?;
        (binding.is_inline_block() || binding.stride >= BUFFER_SIZE).then(|| self.range(resource, binding, element))
    }

    fn range(self, resource: &Resource, binding: &Binding, element: Int) -> (Long, Int) {
        if binding.is_inline_block() {
            let data: Long = self.field(resource.set, offset_of!(BoundSet, data)).load();
            let size: Int = self.field(resource.set, offset_of!(BoundSet, size)).load();
            return (
                data + binding.offset,
                (size.max_u(binding.offset) - binding.offset).min_u(binding.count),
            );
        }
        let descriptor = self.element(resource, binding, element);
        let mut address: Long = descriptor.at(offset_of!(BufferDescriptor, address)).constant().load();
        if let Some(first) = binding.dynamic_index {
            let offsets: Long = self.field(resource.set, offset_of!(BoundSet, dynamic_offsets)).load();
            let count = self
                .field(resource.set, offset_of!(BoundSet, dynamic_count))
                .load::<Int>();
            let index = element + first;
            let offset = index.lt_u(count).select(offsets + (index * 4).extend_u(), self.zeros);
            address += offset.at(0).constant().load::<Int>().extend_u();
        }
        (
            address,
            descriptor.at(offset_of!(BufferDescriptor, size)).constant().load(),
        )
    }

    /// The address of an image or sampler descriptor.
    pub fn image_or_sampler(self, resource: Int, element: Int, is_sampler: bool) -> Long {
        let in_set = |resource| {
            let binding = binding_of(self.shader, resource)?;
            let offset = image_part(resource, binding, is_sampler)?;
            Some(self.element(resource, binding, element) + offset)
        };
        self.candidates(resource).fold(self.zeros, |other, (chosen, resource)| {
            let address = match resource.place {
                Some(_) => self.image_or_sampler_in_heap(resource, element, is_sampler),
                None => in_set(resource),
            };
            address.map_or(other, |address| chosen.select(address, other))
        })
    }

    /// The address of an acceleration structure, or 0.
    pub fn structure(self, resource: Int, element: Int) -> Long {
        self.candidates(resource)
            .filter(|(_, resource)| resource.kind == ResourceKind::Structure)
            .fold(Long::from(0), |other, (chosen, resource)| {
                let address = match &resource.place {
                    Some(place) => self.structure_in_heap(place, element),
                    None => self.buffer_in_set(resource, element).map(|(address, _)| address),
                };
                address.map_or(other, |address| chosen.select(address, other))
            })
    }

    /// The address of the push constants.
    pub fn push_constants(self) -> Long {
        self.bindings.at(offset_of!(Bindings, push_constants)).constant().load()
    }
}

/// The lanes that name the same descriptors.
pub(super) struct KeyGroup<'a> {
    /// What every lane names.
    pub all_keys: &'a [Int],
    /// What this group names, as uniform values.
    pub keys: Vec<Int>,
    pub lanes: Bool,
    /// The lanes that are left for later groups.
    pub others: Bool,
}

impl<'a> KeyGroup<'a> {
    /// The group of the first lane of `mask`.
    pub fn first(all_keys: &'a [Int], mask: Bool) -> KeyGroup<'a> {
        let lane = first_lane(mask);
        let keys: Vec<Int> = all_keys.iter().map(|key| key.extract(lane)).collect();
        let alike = (all_keys.iter().zip(&keys)).fold(Bool::from(true), |alike, (&key, &own)| alike & key.eq(own));
        KeyGroup {
            all_keys,
            keys,
            lanes: mask & alike,
            others: mask & !alike,
        }
    }
}

impl Emitter<'_> {
    /// Runs `body` for each combination of `keys` among the lanes of `mask`, with the keys as uniform values and the
    /// lanes that have them. Each lane gets its own run's results, of which there are `results`.
    pub(super) fn for_each_key(
        &mut self,
        keys: &[Int],
        mask: Bool,
        results: usize,
        body: impl FnOnce(&mut Self, &[Int], Bool) -> Vec<Int>,
    ) -> Vec<Int> {
        self.for_each_group(keys, mask, results, |this, group| {
            (body(this, &group.keys, group.lanes), group.lanes)
        })
    }

    /// As [`Emitter::for_each_key`], but `body` may serve other lanes beside its group's, and gives all that it served.
    pub(super) fn for_each_group(
        &mut self,
        keys: &[Int],
        mask: Bool,
        results: usize,
        body: impl FnOnce(&mut Self, KeyGroup) -> (Vec<Int>, Bool),
    ) -> Vec<Int> {
        if keys.iter().all(|key| key.is_uniform()) {
            let everyone = KeyGroup {
                all_keys: keys,
                keys: keys.to_vec(),
                lanes: mask,
                others: false.into(),
            };
            return body(self, everyone).0;
        }
        let remaining = Var::varying(mask);
        let results: Vec<_> = (0..results).map(|_| Var::varying(Int::from(0))).collect();
        do_while(|| {
            let lanes = remaining.get();
            let (words, served) = body(self, KeyGroup::first(keys, lanes));
            for (result, word) in results.iter().zip(words) {
                result.update(|old| served.select(word, old));
            }
            remaining.set(lanes & !served);
            remaining.get().any()
        });
        results.into_iter().map(Var::get).collect()
    }
}
