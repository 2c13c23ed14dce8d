//! `VK_EXT_descriptor_heap`: writing descriptors, binding heaps, and push data. Mappings are in `pipelines::mappings`.

use std::collections::BTreeSet;

use ash::vk::{self, DescriptorType as Type};
use bytemuck::bytes_of;
use compiler::heap::{self, Heap};
use device::buffer::BufferRange;
use device::command::CommandBuffer;
use device::stages::BindPoint;
use device::{Device, Error, Result};
use pipeline::descriptor::PUSH_CONSTANT_SIZE;
use pipeline::heap::HeapBuffer;
use pipeline::sampler::ImageDescriptor;
use vulkanalia_sys::{self as registry, BindHeapInfoEXT as BindInfo, HostAddressRangeEXT as HostRange};

use super::buffer::texel_descriptor;
use super::{image, sampler};
use crate::abi::{Chain, entry_points, newer, slice, slice_mut};
use crate::logical_device::LogicalDevice;
use crate::support::DESCRIPTORS;

entry_points! {
    PFN_vkGetPhysicalDeviceDescriptorSizeEXT => descriptor_size ["VK_EXT_descriptor_heap"];
    PFN_vkWriteSamplerDescriptorsEXT => write_samplers ["VK_EXT_descriptor_heap"];
    PFN_vkWriteResourceDescriptorsEXT => write_resources ["VK_EXT_descriptor_heap"];
    PFN_vkCmdBindSamplerHeapEXT => bind_sampler_heap ["VK_EXT_descriptor_heap"];
    PFN_vkCmdBindResourceHeapEXT => bind_resource_heap ["VK_EXT_descriptor_heap"];
    PFN_vkCmdPushDataEXT => push_data ["VK_EXT_descriptor_heap"];
    PFN_vkRegisterCustomBorderColorEXT => register_border_color ["VK_EXT_descriptor_heap"];
    PFN_vkUnregisterCustomBorderColorEXT => unregister_border_color ["VK_EXT_descriptor_heap"];
    PFN_vkGetImageOpaqueCaptureDataEXT => capture_data ["VK_EXT_descriptor_heap"];
}

/// 0 for a type that no heap holds.
fn descriptor_size(_: vk::PhysicalDevice, ty: Type) -> u64 {
    u64::from(match ty {
        Type::SAMPLER => heap::SAMPLER_SIZE,
        Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => heap::IMAGE_SIZE,
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => heap::IMAGE_SIZE,
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::ACCELERATION_STRUCTURE_KHR => heap::BUFFER_SIZE,
        _ => 0,
    })
}

/// # Safety
/// The range must be writable.
unsafe fn store(descriptor: &[u8], range: &HostRange) -> Result<()> {
    let (needed, size) = (descriptor.len(), range.size);
    if size < needed {
        let reason = format!("a descriptor of {needed} bytes does not fit a range of {size}");
        return Err(Error::invalid(reason));
    }
    // SAFETY: the caller's promise, and the range is large enough.
    unsafe { slice_mut(range.address.cast::<u8>(), needed as u32) }.copy_from_slice(descriptor);
    Ok(())
}

fn write_samplers(_: vk::Device, count: u32, infos: *const vk::SamplerCreateInfo, out: *const HostRange) -> Result<()> {
    // SAFETY: valid usage: `count` descriptions, and as many writable ranges.
    unsafe {
        let mut pairs = slice(infos, count).iter().zip(slice(out, count));
        pairs.try_for_each(|(info, range)| store(bytes_of(&sampler::describe(info)), range))
    }
}

fn write_resources(
    device: &Device,
    count: u32,
    infos: *const registry::ResourceDescriptorInfoEXT,
    out: *const HostRange,
) -> Result<()> {
    // SAFETY: valid usage: `count` descriptions, and as many writable ranges.
    unsafe {
        let mut pairs = slice(infos, count).iter().zip(slice(out, count));
        pairs.try_for_each(|(info, range)| write_resource(device, info, range))
    }
}

/// # Safety
/// The member of the union that the type names must be null or valid, and the range writable.
unsafe fn write_resource(device: &Device, info: &registry::ResourceDescriptorInfoEXT, out: &HostRange) -> Result<()> {
    let ty = Type::from_raw(info.type_.as_raw());
    // SAFETY: the caller's promise. The registry's structure for a view has the layout of `ash`'s.
    unsafe {
        match ty {
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => {
                let view = info.data.image.as_ref().and_then(|image| image.view.as_ref());
                let descriptor = match view {
                    Some(view) => image::view(&*std::ptr::from_ref(view).cast())?.into_descriptor(ty),
                    None => ImageDescriptor::default(),
                };
                store(bytes_of(&descriptor), out)
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                let texels = info.data.texel_buffer.as_ref();
                let descriptor = match texels.filter(|texels| texels.address_range.address != 0) {
                    Some(texels) => {
                        let format = vk::Format::from_raw(texels.format.as_raw());
                        texel_descriptor(device, range_of(&texels.address_range), format)?
                    }
                    None => ImageDescriptor::default(),
                };
                store(bytes_of(&descriptor), out)
            }
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::ACCELERATION_STRUCTURE_KHR => {
                let mut range = info.data.address_range.as_ref().map(range_of).unwrap_or_default();
                if ty == Type::ACCELERATION_STRUCTURE_KHR {
                    range.size = 0;
                }
                store(bytes_of(&HeapBuffer::from(range.descriptor())), out)
            }
            other => Err(Error::invalid(format!("a resource heap cannot hold {other:?}"))),
        }
    }
}

fn range_of(range: &registry::DeviceAddressRangeEXT) -> BufferRange {
    BufferRange::at(range.address, range.size)
}

/// The driver keeps nothing in a heap, so the reserved range does not matter.
fn bind(commands: &mut CommandBuffer, heap: Heap, info: &BindInfo) {
    for point in BindPoint::all() {
        let (bindings, _) = commands.bindings(point);
        bindings.bind_heap(heap, range_of(&info.heap_range));
    }
}

fn bind_sampler_heap(commands: &mut CommandBuffer, info: &BindInfo) {
    bind(commands, Heap::Sampler, info);
}

fn bind_resource_heap(commands: &mut CommandBuffer, info: &BindInfo) {
    bind(commands, Heap::Resource, info);
}

/// Binds the heaps that a secondary command buffer takes over from its primary.
pub fn inherit_heaps(commands: &mut CommandBuffer, inheritance: &vk::CommandBufferInheritanceInfo) {
    // SAFETY: valid usage.
    let Some(heaps) = (unsafe { inheritance.find::<newer::InheritanceDescriptorHeapInfo>() }) else {
        return;
    };
    let infos = [
        (Heap::Resource, heaps.resource_heap_bind_info),
        (Heap::Sampler, heaps.sampler_heap_bind_info),
    ];
    for (heap, info) in infos {
        // SAFETY: valid usage: it is null or valid.
        if let Some(info) = unsafe { info.as_ref() } {
            bind(commands, heap, info);
        }
    }
}

fn push_data(commands: &mut CommandBuffer, info: &registry::PushDataInfoEXT) {
    let (offset, size) = (info.offset, info.data.size);
    if size.saturating_add(offset as usize) > PUSH_CONSTANT_SIZE {
        let reason = format!("{size} bytes are pushed at {offset}, past the {PUSH_CONSTANT_SIZE} of push data");
        return commands.fail(Error::invalid(reason));
    }
    // SAFETY: valid usage: as many bytes as the size says.
    let data = unsafe { slice(info.data.address.cast::<u8>(), size as u32) };
    for point in BindPoint::all() {
        let (bindings, _) = commands.bindings(point);
        bindings.push_constants(PUSH_CONSTANT_SIZE as u32, offset, data);
    }
}

/// A sampler's descriptor holds its border colour, so an index is only a name that no other colour has.
fn register_border_color(
    device: &LogicalDevice,
    _: *const vk::SamplerCustomBorderColorCreateInfoEXT,
    is_requested: bool,
    index: &mut u32,
) -> vk::Result {
    let mut taken = device.border_indices.lock();
    if !is_requested {
        let Some(free) = free_index(&taken) else {
            return vk::Result::ERROR_TOO_MANY_OBJECTS;
        };
        *index = free;
    }
    match taken.insert(*index) {
        true => vk::Result::SUCCESS,
        false => vk::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS,
    }
}

fn free_index(taken: &BTreeSet<u32>) -> Option<u32> {
    let after_last = taken.last().map_or(0, |last| last.saturating_add(1));
    let mut candidates = (after_last..DESCRIPTORS).chain(0..DESCRIPTORS);
    candidates.find(|index| !taken.contains(index))
}

fn unregister_border_color(device: &LogicalDevice, index: u32) {
    device.border_indices.lock().remove(&index);
}

fn capture_data(_: vk::Device, _: u32, _: *const vk::Image, _: *mut HostRange) -> Result<()> {
    Err(Error::new(
        vk::Result::ERROR_FEATURE_NOT_PRESENT,
        "the device lacks descriptorHeapCaptureReplay",
    ))
}
