//! Descriptor heaps, and the mappings that lead a shader's bindings to them.

use std::ffi::{CStr, c_void};

use ash::vk::{self, DescriptorType as Type};
use bytemuck::Pod;

use super::{Buffer, Cmd, Gpu, Image, Shader, in_registry, registry};

/// Where the variables of some bindings are.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Mapping(pub registry::DescriptorSetAndBindingMappingEXT);

// SAFETY: its only pointer is to the description of an embedded sampler, which is only read.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

macro_rules! sources {
    ($($name:ident($data:ty) = $source:ident;)*) => {
        impl Mapping {$(
            #[doc = concat!("Maps a binding of set 0 to the source `", stringify!($source), "`.")]
            pub fn $name(binding: u32, $name: $data) -> Self {
                Self(registry::DescriptorSetAndBindingMappingEXT {
                    first_binding: binding,
                    binding_count: 1,
                    resource_mask: registry::SpirvResourceTypeFlagsEXT::ALL,
                    source: registry::DescriptorMappingSourceEXT::$source,
                    source_data: registry::DescriptorMappingSourceDataEXT { $name },
                    ..Default::default()
                })
            }
        )*}
    };
}

sources! {
    constant_offset(registry::DescriptorMappingSourceConstantOffsetEXT) = HEAP_WITH_CONSTANT_OFFSET;
    push_index(registry::DescriptorMappingSourcePushIndexEXT) = HEAP_WITH_PUSH_INDEX;
    indirect_index(registry::DescriptorMappingSourceIndirectIndexEXT) = HEAP_WITH_INDIRECT_INDEX;
    indirect_index_array(registry::DescriptorMappingSourceIndirectIndexArrayEXT) = HEAP_WITH_INDIRECT_INDEX_ARRAY;
    heap_data(registry::DescriptorMappingSourceHeapDataEXT) = RESOURCE_HEAP_DATA;
    push_data_offset(u32) = PUSH_DATA;
    push_address_offset(u32) = PUSH_ADDRESS;
    indirect_address(registry::DescriptorMappingSourceIndirectAddressEXT) = INDIRECT_ADDRESS;
    shader_record_index(registry::DescriptorMappingSourceShaderRecordIndexEXT) = HEAP_WITH_SHADER_RECORD_INDEX;
    shader_record_data_offset(u32) = SHADER_RECORD_DATA;
    shader_record_address_offset(u32) = SHADER_RECORD_ADDRESS;
}

impl Mapping {
    /// Maps a binding to the [slots](Heaps::SLOT) from one on. A combined image sampler has that slot of both heaps.
    pub fn slots(binding: u32, first: u32) -> Self {
        let offsets = registry::DescriptorMappingSourceConstantOffsetEXT {
            heap_offset: first * Heaps::SLOT,
            heap_array_stride: Heaps::SLOT,
            sampler_heap_offset: first * Heaps::SLOT,
            sampler_heap_array_stride: Heaps::SLOT,
            ..Default::default()
        };
        Self::constant_offset(binding, offsets)
    }

    /// The structure that gives mappings to a stage or a shader object.
    pub fn info(mappings: &[Self]) -> registry::ShaderDescriptorSetAndBindingMappingInfoEXT {
        registry::ShaderDescriptorSetAndBindingMappingInfoEXT {
            mapping_count: mappings.len() as u32,
            mappings: mappings.as_ptr().cast(),
            ..Default::default()
        }
    }
}

impl Shader {
    /// Makes the shader use descriptor heaps. Its pipeline takes [`Bindings::NONE`](super::Bindings::NONE).
    pub fn mapped(self, mappings: &[Mapping]) -> Self {
        Self {
            mappings: Some(mappings.to_vec()),
            ..self
        }
    }
}

/// The flags of a pipeline, if its shaders use descriptor heaps.
pub(super) fn heap_flags(
    shaders: &[Shader],
    others: vk::PipelineCreateFlags,
) -> Option<vk::PipelineCreateFlags2CreateInfoKHR<'static>> {
    let flags = registry::PipelineCreateFlags2::DESCRIPTOR_HEAP_EXT.bits() | u64::from(others.as_raw());
    let info = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(vk::PipelineCreateFlags2KHR::from_raw(flags));
    shaders.iter().any(|shader| shader.mappings.is_some()).then_some(info)
}

/// A resource heap and a sampler heap, which start as zeros.
#[derive(Clone, Copy)]
pub struct Heaps<'g> {
    gpu: &'g Gpu,
    /// The resource heap.
    pub resources: Buffer<'g>,
    /// The sampler heap.
    pub samplers: Buffer<'g>,
    /// The bytes of each that are bound. All at first.
    pub size: u32,
}

impl Gpu {
    /// Heaps of 16 slots.
    pub fn heaps(&self) -> Heaps<'_> {
        let size = 16 * Heaps::SLOT;
        let usage = vk::BufferUsageFlags::from_raw(registry::BufferUsageFlags::DESCRIPTOR_HEAP_EXT.bits());
        let [resources, samplers] = [(); 2].map(|()| {
            let heap = self.buffer_with(size as usize, usage);
            heap.write(&vec![0u8; size as usize]);
            heap
        });
        Heaps {
            gpu: self,
            resources,
            samplers,
            size,
        }
    }
}

impl Heaps<'_> {
    /// The bytes of a slot, which any descriptor fits.
    pub const SLOT: u32 = 64;

    /// Lets `write` fill in a slot of a heap.
    fn fill(heap: Buffer<'_>, slot: u32, write: impl FnOnce(&registry::HostAddressRangeEXT) -> registry::Result) {
        let mut bytes = heap.read::<u8>();
        let range = &mut bytes[(slot * Self::SLOT) as usize..][..Self::SLOT as usize];
        let outcome = write(&registry::HostAddressRangeEXT {
            address: range.as_mut_ptr().cast(),
            size: range.len(),
        });
        assert_eq!(outcome, registry::Result::SUCCESS);
        heap.write(&bytes);
    }

    /// Writes a sampler.
    pub fn sampler(&self, slot: u32, info: vk::SamplerCreateInfo<'_>) -> &Self {
        // SAFETY: the type is the command's, and the registry's structure has the layout of `ash`'s.
        Self::fill(self.samplers, slot, |range| unsafe {
            let write: registry::PFN_vkWriteSamplerDescriptorsEXT = self.gpu.command(c"vkWriteSamplerDescriptorsEXT");
            write(
                in_registry(self.gpu.device.handle()),
                1,
                (&raw const info).cast(),
                range,
            )
        });
        self
    }

    /// Writes any resource.
    pub fn resource(&self, slot: u32, ty: Type, data: registry::ResourceDescriptorDataEXT) -> &Self {
        let info = registry::ResourceDescriptorInfoEXT {
            type_: registry::DescriptorType::from_raw(ty.as_raw()),
            data,
            ..Default::default()
        };
        // SAFETY: the type is the command's, and the description outlives the call.
        Self::fill(self.resources, slot, |range| unsafe {
            let write: registry::PFN_vkWriteResourceDescriptorsEXT = self.gpu.command(c"vkWriteResourceDescriptorsEXT");
            write(in_registry(self.gpu.device.handle()), 1, &info, range)
        });
        self
    }

    /// Writes a uniform buffer, a storage buffer or an acceleration structure.
    pub fn range(&self, slot: u32, ty: Type, address: u64, size: u64) -> &Self {
        let address_range = &registry::DeviceAddressRangeEXT { address, size };
        self.resource(slot, ty, registry::ResourceDescriptorDataEXT { address_range })
    }

    /// Writes all of a buffer as a storage buffer.
    pub fn storage(&self, slot: u32, buffer: Buffer<'_>) -> &Self {
        self.range(slot, Type::STORAGE_BUFFER, buffer.address(), buffer.size as u64)
    }

    /// Writes a view of an image.
    pub fn view(&self, slot: u32, ty: Type, view: vk::ImageViewCreateInfo<'_>) -> &Self {
        let image = &registry::ImageDescriptorInfoEXT {
            view: (&raw const view).cast(),
            layout: registry::ImageLayout::GENERAL,
            ..Default::default()
        };
        self.resource(slot, ty, registry::ResourceDescriptorDataEXT { image })
    }

    /// Writes all of a 2D image.
    pub fn image(&self, slot: u32, ty: Type, image: Image<'_>) -> &Self {
        let view = vk::ImageViewCreateInfo::default()
            .image(image.handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(image.info.format);
        self.view(slot, ty, view.subresource_range(image.range()))
    }

    /// What binds the resource heap, and what binds the sampler heap.
    pub fn bind_infos(&self) -> [registry::BindHeapInfoEXT; 2] {
        [self.resources, self.samplers].map(|heap| registry::BindHeapInfoEXT {
            heap_range: registry::DeviceAddressRangeEXT {
                address: heap.address(),
                size: self.size.into(),
            },
            ..Default::default()
        })
    }

    /// Binds both heaps.
    pub fn bind(&self, cmd: &Cmd<'_>) -> &Self {
        let [resources, samplers] = self.bind_infos();
        // SAFETY: the structures are the commands'.
        unsafe {
            self.record(cmd, c"vkCmdBindResourceHeapEXT", &resources);
            self.record(cmd, c"vkCmdBindSamplerHeapEXT", &samplers);
        }
        self
    }

    /// Sets push data, from a byte on.
    pub fn push<T: Pod>(&self, cmd: &Cmd<'_>, offset: u32, data: &[T]) -> &Self {
        let info = registry::PushDataInfoEXT {
            offset,
            data: registry::HostAddressRangeConstEXT {
                address: data.as_ptr().cast::<c_void>(),
                size: size_of_val(data),
            },
            ..Default::default()
        };
        // SAFETY: the structure is the command's.
        unsafe { self.record(cmd, c"vkCmdPushDataEXT", &info) };
        self
    }

    /// # Safety
    /// The command must take a command buffer and a pointer to a `T`.
    unsafe fn record<T>(&self, cmd: &Cmd<'_>, name: &CStr, info: &T) {
        // SAFETY: the caller's promise, and the command buffer is recording.
        unsafe {
            let command: unsafe extern "system" fn(vk::CommandBuffer, *const T) = self.gpu.command(name);
            command(cmd.raw, info);
        }
    }
}
