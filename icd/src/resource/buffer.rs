//! Buffers and buffer views.

use std::sync::Arc;

use ash::vk;
use device::buffer::{Buffer, BufferRange, MAX_SIZE};
use device::memory::Memory;
use device::{Device, Error, Result};
use pipeline::format::Format;
use pipeline::sampler::ImageDescriptor;

use super::memory;
use crate::abi::{Allocator, Object, entry_points, handle, object, slice};

entry_points! {
    PFN_vkCreateBuffer => create [1.0];
    PFN_vkDestroyBuffer => handle::destroy::<vk::Buffer> [1.0];
    PFN_vkGetBufferMemoryRequirements => requirements [1.0];
    PFN_vkGetBufferMemoryRequirements2 => requirements2 [1.1, "VK_KHR_get_memory_requirements2"];
    PFN_vkGetDeviceBufferMemoryRequirements => requirements_of_info [1.3, "VK_KHR_maintenance4"];
    PFN_vkBindBufferMemory => bind [1.0];
    PFN_vkBindBufferMemory2 => bind2 [1.1, "VK_KHR_bind_memory2"];
    PFN_vkGetBufferDeviceAddress => address [1.2, "VK_KHR_buffer_device_address"];
    PFN_vkGetBufferOpaqueCaptureAddress => capture_address [1.2, "VK_KHR_buffer_device_address"];
    PFN_vkGetPhysicalDeviceExternalBufferProperties => external_properties [1.1, "VK_KHR_external_memory_capabilities"];
    PFN_vkCreateBufferView => create_view [1.0];
    PFN_vkDestroyBufferView => handle::destroy::<vk::BufferView> [1.0];
}

object!(vk::Buffer => Buffer);
object!(vk::BufferView => BufferView);

/// What a `VkBufferView` stands for.
pub struct BufferView(pub ImageDescriptor);

fn create(_: vk::Device, info: &vk::BufferCreateInfo, _: Allocator, out: &mut vk::Buffer) -> Result<()> {
    if info.size > MAX_SIZE {
        let reason = format!("a buffer of {} bytes exceeds the limit of {MAX_SIZE}", info.size);
        return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, reason));
    }
    *out = Object::create(Buffer::new(info.size));
    Ok(())
}

fn requirements(_: vk::Device, buffer: &Buffer, out: &mut vk::MemoryRequirements) {
    *out = memory::requirements(buffer.size());
}

fn requirements2(_: vk::Device, info: &vk::BufferMemoryRequirementsInfo2, out: &mut vk::MemoryRequirements2) {
    // SAFETY: valid usage.
    memory::write_requirements(unsafe { info.buffer.get() }.size(), out);
}

fn requirements_of_info(_: vk::Device, info: &vk::DeviceBufferMemoryRequirements, out: &mut vk::MemoryRequirements2) {
    // SAFETY: valid usage.
    memory::write_requirements(unsafe { (*info.p_create_info).size }, out);
}

fn bind(device: &Device, buffer: Arc<Buffer>, memory: Arc<Memory>, offset: u64) -> Result<()> {
    buffer.bind(memory::place(&memory, offset, buffer.size())?);
    device.admit_addresses(&buffer, &memory);
    Ok(())
}

fn bind2(device: &Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        memory::bind_all(slice(infos, count), |info| {
            bind(device, info.buffer.arc(), info.memory.arc(), info.memory_offset)
        })
    }
}

fn address(_: vk::Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
    // SAFETY: valid usage.
    unsafe { info.buffer.get() }.address()
}

/// Zero is the answer of a device that cannot replay addresses.
fn capture_address(_: vk::Device, _: *const vk::BufferDeviceAddressInfo) -> u64 {
    0
}

fn external_properties(
    _: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceExternalBufferInfo,
    out: &mut vk::ExternalBufferProperties,
) {
    out.external_memory_properties = memory::external_properties(info.handle_type);
}

fn create_view(_: vk::Device, info: &vk::BufferViewCreateInfo, _: Allocator, out: &mut vk::BufferView) -> Result<()> {
    // SAFETY: valid usage.
    let range = unsafe { info.buffer.get() }.range(info.offset, info.range);
    *out = Object::create(BufferView(texel_descriptor(range, info.format)?));
    Ok(())
}

/// The whole texels of a range.
pub(super) fn texel_descriptor(range: BufferRange, format: vk::Format) -> Result<ImageDescriptor> {
    let row = Format::of(format).filter(|row| {
        row.buffer_features()
            .contains(vk::FormatFeatureFlags2::UNIFORM_TEXEL_BUFFER)
    });
    let row = row.ok_or_else(|| Error::invalid(format!("no texel buffer has {format:?}")))?;
    let elements = (range.size / u64::from(row.bytes)).min(i32::MAX as u64);
    Ok(ImageDescriptor::texel_buffer(row, range.address, elements as u32))
}
