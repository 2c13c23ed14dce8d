//! Buffers and buffer views.

use std::sync::Arc;

use ash::vk;
use device::buffer::{Buffer, BufferRange, MAX_SIZE};
use device::memory::Memory;
use device::{Device, Error, Result};
use pipeline::format::Format;
use pipeline::sampler::ImageDescriptor;

use super::memory;
use super::sparse::round_to_blocks;
use crate::abi::{Allocator, Object, entry_points, handle, object, slice};
use crate::logical_device::LogicalDevice;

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

fn create(device: &Device, info: &vk::BufferCreateInfo, _: Allocator, out: &mut vk::Buffer) -> Result<()> {
    if info.size > MAX_SIZE {
        let reason = format!("a buffer of {} bytes exceeds the limit of {MAX_SIZE}", info.size);
        return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, reason));
    }
    if !is_sparse(info) {
        *out = Object::create(Buffer::new(info.size));
        return Ok(());
    }
    let has_holes = info.flags.contains(vk::BufferCreateFlags::SPARSE_RESIDENCY);
    let buffer = Arc::new(Buffer::sparse(info.size, has_holes.then(|| device.holes().clone()))?);
    device.admit_addresses(&buffer, None);
    *out = Object::create(buffer);
    Ok(())
}

fn is_sparse(info: &vk::BufferCreateInfo) -> bool {
    info.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING)
}

fn requirements(device: &LogicalDevice, buffer: &Buffer, out: &mut vk::MemoryRequirements) {
    *out = memory::requirements(device, buffer.size());
    round_to_blocks(buffer.sparse_range().is_some(), out);
}

fn requirements2(device: &LogicalDevice, info: &vk::BufferMemoryRequirementsInfo2, out: &mut vk::MemoryRequirements2) {
    // SAFETY: valid usage.
    let buffer = unsafe { info.buffer.get() };
    memory::write_requirements(device, buffer.size(), out);
    round_to_blocks(buffer.sparse_range().is_some(), &mut out.memory_requirements);
}

fn requirements_of_info(
    device: &LogicalDevice,
    info: &vk::DeviceBufferMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage.
    let info = unsafe { &*info.p_create_info };
    memory::write_requirements(device, info.size, out);
    round_to_blocks(is_sparse(info), &mut out.memory_requirements);
}

fn bind(device: &Device, buffer: Arc<Buffer>, memory: Arc<Memory>, offset: u64) -> Result<()> {
    if buffer.sparse_range().is_some() {
        return Err(Error::invalid("only vkQueueBindSparse can give a sparse buffer memory"));
    }
    buffer.bind(memory::place(&memory, offset, buffer.size())?);
    device.admit_addresses(&buffer, Some(&memory));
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
    if info.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING) {
        out.external_memory_properties =
            vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
    }
}

fn create_view(device: &Device, info: &vk::BufferViewCreateInfo, _: Allocator, out: &mut vk::BufferView) -> Result<()> {
    // SAFETY: valid usage.
    let range = unsafe { info.buffer.get() }.range(info.offset, info.range);
    *out = Object::create(BufferView(texel_descriptor(device, range, info.format)?));
    Ok(())
}

/// The whole texels of a range.
pub(super) fn texel_descriptor(device: &Device, range: BufferRange, format: vk::Format) -> Result<ImageDescriptor> {
    let row = Format::of(format).filter(|row| {
        row.buffer_features()
            .contains(vk::FormatFeatureFlags2::UNIFORM_TEXEL_BUFFER)
    });
    let row = row.ok_or_else(|| Error::invalid(format!("no texel buffer has {format:?}")))?;
    let elements = (range.size / u64::from(row.bytes)).min(i32::MAX as u64);
    Ok(ImageDescriptor::texel_buffer(row, range.address, elements as u32).among(device.holes()))
}
