//! Reads the mappings of `VK_EXT_descriptor_heap`, which say where the set and binding of a shader's variable lead.

use ash::vk;
use compiler::heap::{Bits, Heap, Index, Kinds, Location, Mapped, Mapping, Place, Slots};
use compiler::spirv::map_variables;
use device::{Error, Result};
use vulkanalia_sys::{self as registry, DescriptorMappingSourceEXT as Source};

use crate::abi::{Chain, newer, slice};
use crate::resource::sampler;

/// The places of a module's variables, by the mappings in the chain of a stage or a shader object.
pub fn read(info: &impl Chain, words: &[u32]) -> Result<Vec<Mapped>> {
    // SAFETY: valid usage: as many valid mappings as the count says.
    let mappings: Result<Vec<_>> = unsafe {
        let list = info.find::<newer::ShaderMappingInfo>();
        let infos = list.map_or(&[][..], |list| slice(list.mappings, list.mapping_count));
        infos.iter().map(|info| read_mapping(info)).collect()
    };
    Ok(map_variables(words, &mappings?))
}

/// What all the sources that lead to descriptors say.
struct Descriptors {
    /// For all but the sampler of a combined image sampler.
    own: Slots,
    /// For that sampler.
    sampler: Slots,
    embedded: *const registry::SamplerCreateInfo,
    /// Whether one word has the indices of both parts of a combined image sampler.
    is_packed: vk::Bool32,
}

/// # Safety
/// The member of the union that the source names must be valid.
unsafe fn read_mapping(info: &registry::DescriptorSetAndBindingMappingEXT) -> Result<Mapping> {
    // SAFETY: the caller's promise.
    let [resource, sampler, combined @ ..] = unsafe {
        match read_descriptors(info.source, &info.source_data) {
            Some(descriptors) => descriptors.places(),
            None => [read_place(info.source, &info.source_data)?; 4],
        }
    };
    Ok(Mapping {
        set: info.descriptor_set,
        first_binding: info.first_binding,
        binding_count: info.binding_count,
        kinds: Kinds::from_bits_truncate(info.resource_mask.bits()),
        resource,
        sampler,
        combined,
    })
}

fn index(location: Location, stride: u32) -> Option<Index> {
    Some(Index {
        location,
        is_listed: false,
        bits: Bits::WHOLE,
        stride,
    })
}

fn indirect(push_offset: u32, offset: u32) -> Location {
    Location::Indirect { push_offset, offset }
}

fn slots(base: u32, index: Option<Index>, array_stride: u32) -> Slots {
    Slots {
        heap: Heap::Resource,
        base,
        index,
        array_stride,
    }
}

/// A source that leads to no descriptor.
///
/// # Safety
/// As for [`read_mapping`].
unsafe fn read_place(source: Source, data: &registry::DescriptorMappingSourceDataEXT) -> Result<Place> {
    // SAFETY: the caller's promise.
    Ok(unsafe {
        match source {
            Source::RESOURCE_HEAP_DATA => {
                let bytes = index(Location::Push(data.heap_data.push_offset), 1);
                Place::HeapData(slots(data.heap_data.heap_offset, bytes, 0))
            }
            Source::PUSH_DATA => Place::Data(Location::Push(data.push_data_offset)),
            Source::SHADER_RECORD_DATA => Place::Data(Location::Record(data.shader_record_data_offset)),
            Source::PUSH_ADDRESS => Place::Address(Location::Push(data.push_address_offset)),
            Source::SHADER_RECORD_ADDRESS => Place::Address(Location::Record(data.shader_record_address_offset)),
            Source::INDIRECT_ADDRESS => {
                let it = data.indirect_address;
                Place::Address(indirect(it.push_offset, it.address_offset))
            }
            other => return Err(Error::invalid(format!("the mapping source {other:?} is not supported"))),
        }
    })
}

/// A source that leads to descriptors.
///
/// # Safety
/// As for [`read_mapping`].
unsafe fn read_descriptors(source: Source, data: &registry::DescriptorMappingSourceDataEXT) -> Option<Descriptors> {
    /// The sources with an index and an array stride differ only in where the two indices are.
    macro_rules! indexed {
        ($it:ident, $own:expr, $sampler:expr) => {
            Descriptors {
                own: slots(
                    $it.heap_offset,
                    index($own, $it.heap_index_stride),
                    $it.heap_array_stride,
                ),
                sampler: slots(
                    $it.sampler_heap_offset,
                    index($sampler, $it.sampler_heap_index_stride),
                    $it.sampler_heap_array_stride,
                ),
                embedded: $it.embedded_sampler,
                is_packed: $it.use_combined_image_sampler_index,
            }
        };
    }
    // SAFETY: the caller's promise.
    Some(unsafe {
        match source {
            Source::HEAP_WITH_CONSTANT_OFFSET => {
                let it = data.constant_offset;
                Descriptors {
                    own: slots(it.heap_offset, None, it.heap_array_stride),
                    sampler: slots(it.sampler_heap_offset, None, it.sampler_heap_array_stride),
                    embedded: it.embedded_sampler,
                    is_packed: vk::FALSE,
                }
            }
            Source::HEAP_WITH_PUSH_INDEX => {
                let it = data.push_index;
                let [own, sampler] = [it.push_offset, it.sampler_push_offset].map(Location::Push);
                indexed!(it, own, sampler)
            }
            Source::HEAP_WITH_SHADER_RECORD_INDEX => {
                let it = data.shader_record_index;
                let [own, sampler] = [it.shader_record_offset, it.sampler_shader_record_offset].map(Location::Record);
                indexed!(it, own, sampler)
            }
            Source::HEAP_WITH_INDIRECT_INDEX => {
                let it = data.indirect_index;
                let own = indirect(it.push_offset, it.address_offset);
                let sampler = indirect(it.sampler_push_offset, it.sampler_address_offset);
                indexed!(it, own, sampler)
            }
            Source::HEAP_WITH_INDIRECT_INDEX_ARRAY => {
                let it = data.indirect_index_array;
                let listed = |base, location, stride| {
                    let list = index(location, stride).map(|index| Index {
                        is_listed: true,
                        ..index
                    });
                    slots(base, list, 0)
                };
                let own = indirect(it.push_offset, it.address_offset);
                let sampler = indirect(it.sampler_push_offset, it.sampler_address_offset);
                Descriptors {
                    own: listed(it.heap_offset, own, it.heap_index_stride),
                    sampler: listed(it.sampler_heap_offset, sampler, it.sampler_heap_index_stride),
                    embedded: it.embedded_sampler,
                    is_packed: it.use_combined_image_sampler_index,
                }
            }
            _ => return None,
        }
    })
}

impl Descriptors {
    /// The places of a resource, of a sampler, and of the two parts of a combined image sampler.
    ///
    /// # Safety
    /// The embedded sampler must be null or valid.
    unsafe fn places(self) -> [Place; 4] {
        let (mut image, mut paired) = (self.own, self.sampler);
        if self.is_packed != vk::FALSE
            && let (Some(image), Some(paired)) = (&mut image.index, &mut paired.index)
        {
            image.bits = Bits::IMAGE;
            paired.bits = Bits::SAMPLER;
            paired.location = image.location;
        }
        // SAFETY: the caller's promise. The registry's structure has the layout of `ash`'s.
        let embedded = unsafe { self.embedded.cast::<vk::SamplerCreateInfo>().as_ref() };
        let embedded = embedded.map(|info| Place::Embedded(bytemuck::cast(sampler::describe(info))));
        let sampler = |slots| {
            embedded.unwrap_or(Place::Descriptors(Slots {
                heap: Heap::Sampler,
                ..slots
            }))
        };
        [
            Place::Descriptors(self.own),
            sampler(self.own),
            Place::Descriptors(image),
            sampler(paired),
        ]
    }
}
