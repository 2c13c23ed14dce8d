//! Mapped buffers that can be used for anything.

use ash::vk;
use bytemuck::Pod;

use super::{Binding, Gpu};

/// A buffer in mapped, coherent memory of its own.
#[derive(Clone, Copy)]
pub struct Buffer<'g> {
    gpu: &'g Gpu,
    mapped: *mut u8,
    /// The buffer.
    pub handle: vk::Buffer,
    /// The memory bound to it, at offset 0.
    pub memory: vk::DeviceMemory,
    /// Its size in bytes.
    pub size: usize,
}

impl Gpu {
    /// A buffer that holds `data`.
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer<'_> {
        let buffer = self.buffer_with(size_of_val(data), vk::BufferUsageFlags::empty());
        buffer.write(data);
        buffer
    }

    /// A buffer of `size` zero bytes.
    pub fn zeroed(&self, size: usize) -> Buffer<'_> {
        self.buffer(&vec![0u8; size])
    }

    /// An unwritten buffer with every usage of core Vulkan, and `extra`.
    pub fn buffer_with(&self, size: usize, extra: vk::BufferUsageFlags) -> Buffer<'_> {
        let vulkan_1_0 = vk::BufferUsageFlags::from_raw(0x1ff);
        let usage = vulkan_1_0 | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS | extra;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        // SAFETY: the new buffer is bound once, to new host-visible memory that meets its requirements.
        unsafe {
            let handle = self.own(
                self.device.create_buffer(&info, None).unwrap(),
                ash::Device::destroy_buffer,
            );
            let memory = self.allocate(self.device.get_buffer_memory_requirements(handle));
            self.device.bind_buffer_memory(handle, memory, 0).unwrap();
            let mapped = self
                .device
                .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
                .unwrap();
            Buffer {
                gpu: self,
                mapped: mapped.cast(),
                handle,
                memory,
                size,
            }
        }
    }
}

impl Buffer<'_> {
    /// Copies the whole buffer out.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        // SAFETY: the mapping has `size` bytes and lasts as long as the `Gpu`, whose `submit` waits for the device.
        bytemuck::pod_collect_to_vec(unsafe { std::slice::from_raw_parts(self.mapped, self.size) })
    }

    /// Overwrites the start of the buffer.
    pub fn write<T: Pod>(&self, data: &[T]) {
        // SAFETY: as in `read`; no other reference to the mapping outlives a call.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.mapped, self.size) };
        bytes[..size_of_val(data)].copy_from_slice(bytemuck::cast_slice(data));
    }

    /// The buffer's device address.
    pub fn address(&self) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle);
        // SAFETY: the buffer and its memory were made with device addresses enabled.
        unsafe { self.gpu.device.get_buffer_device_address(&info) }
    }

    /// The whole buffer as a storage buffer.
    pub fn storage(&self) -> Binding {
        self.range(vk::DescriptorType::STORAGE_BUFFER, 0, vk::WHOLE_SIZE)
    }

    /// The whole buffer as a uniform buffer.
    pub fn uniform(&self) -> Binding {
        self.range(vk::DescriptorType::UNIFORM_BUFFER, 0, vk::WHOLE_SIZE)
    }

    /// Part of the buffer as a descriptor of any buffer type.
    pub fn range(&self, kind: vk::DescriptorType, offset: u64, range: u64) -> Binding {
        Binding {
            buffers: vec![vk::DescriptorBufferInfo {
                buffer: self.handle,
                offset,
                range,
            }],
            ..Binding::new(kind)
        }
    }

    /// The whole buffer as a uniform or storage texel buffer.
    pub fn texels(&self, kind: vk::DescriptorType, format: vk::Format) -> Binding {
        let info = vk::BufferViewCreateInfo::default()
            .buffer(self.handle)
            .format(format)
            .range(vk::WHOLE_SIZE);
        // SAFETY: the buffer is bound and has both texel usages.
        let view = unsafe { self.gpu.device.create_buffer_view(&info, None) }.unwrap();
        Binding {
            texels: vec![self.gpu.own(view, ash::Device::destroy_buffer_view)],
            ..Binding::new(kind)
        }
    }
}
