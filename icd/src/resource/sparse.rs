//! What is particular to sparse resources: the shapes of their blocks, their requirements, and their binds.

use ash::vk;
use device::image::{Image, block_properties};
use device::sparse::{Binds, Source};
use device::{Device, Result};
use pipeline::format::Format;
use pipeline::sparse::BLOCK_SIZE;

use super::format::image_limits;
use super::image::describe;
use crate::abi::{Object, entry_points, enumerate, enumerate_with, slice};
use crate::physical_device::PhysicalDevice;

entry_points! {
    PFN_vkGetPhysicalDeviceSparseImageFormatProperties => properties [1.0];
    PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 => properties2 [1.1, "VK_KHR_get_physical_device_properties2"];
    PFN_vkGetImageSparseMemoryRequirements => requirements [1.0];
    PFN_vkGetImageSparseMemoryRequirements2 => requirements2 [1.1, "VK_KHR_get_memory_requirements2"];
    PFN_vkGetDeviceImageSparseMemoryRequirements => requirements_of_info [1.3, "VK_KHR_maintenance4"];
}

/// Makes the requirements of a resource those of whole blocks, if it is sparse.
pub(super) fn round_to_blocks(is_sparse: bool, out: &mut vk::MemoryRequirements) {
    if is_sparse {
        out.size = out.size.checked_next_multiple_of(BLOCK_SIZE).unwrap_or(out.size);
        out.alignment = BLOCK_SIZE;
    }
}

/// The shape of the blocks of each aspect. There are none if such an image cannot be partly resident.
fn shapes(
    physical: &PhysicalDevice,
    info: &vk::PhysicalDeviceSparseImageFormatInfo2,
) -> Vec<vk::SparseImageFormatProperties> {
    let kind = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(info.format)
        .ty(info.ty)
        .tiling(info.tiling)
        .usage(info.usage)
        .flags(vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::SPARSE_RESIDENCY);
    let samples = info.samples.as_raw();
    let has_samples = |limits: vk::ImageFormatProperties| limits.sample_counts.contains(info.samples);
    let limits = image_limits(physical.profile.as_deref(), &kind);
    match Format::of(info.format) {
        Some(format) if samples.is_power_of_two() && limits.is_some_and(has_samples) => {
            block_properties(format, info.ty == vk::ImageType::TYPE_3D, samples)
        }
        _ => Vec::new(),
    }
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn properties(
    physical: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    samples: vk::SampleCountFlags,
    usage: vk::ImageUsageFlags,
    tiling: vk::ImageTiling,
    count: &mut u32,
    out: *mut vk::SparseImageFormatProperties,
) {
    let info = vk::PhysicalDeviceSparseImageFormatInfo2::default()
        .format(format)
        .ty(ty)
        .samples(samples)
        .usage(usage)
        .tiling(tiling);
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate(shapes(physical, &info), count, out) };
}

fn properties2(
    physical: &PhysicalDevice,
    info: &vk::PhysicalDeviceSparseImageFormatInfo2,
    count: &mut u32,
    out: *mut vk::SparseImageFormatProperties2,
) {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate_with(shapes(physical, info), count, out, |out, shape| out.properties = shape) };
}

fn requirements(_: vk::Device, image: &Image, count: &mut u32, out: *mut vk::SparseImageMemoryRequirements) {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate(image.sparse_requirements(), count, out) };
}

fn write_requirements(image: &Image, count: &mut u32, out: *mut vk::SparseImageMemoryRequirements2) {
    let write = |out: &mut vk::SparseImageMemoryRequirements2, aspect| out.memory_requirements = aspect;
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate_with(image.sparse_requirements(), count, out, write) };
}

fn requirements2(
    _: vk::Device,
    info: &vk::ImageSparseMemoryRequirementsInfo2,
    count: &mut u32,
    out: *mut vk::SparseImageMemoryRequirements2,
) {
    // SAFETY: valid usage.
    write_requirements(unsafe { info.image.get() }, count, out);
}

fn requirements_of_info(
    _: vk::Device,
    info: &vk::DeviceImageMemoryRequirements,
    count: &mut u32,
    out: *mut vk::SparseImageMemoryRequirements2,
) -> Result<()> {
    // SAFETY: valid usage.
    let image = describe(unsafe { &*info.p_create_info }).inspect_err(|_| *count = 0)?;
    write_requirements(&image, count, out);
    Ok(())
}

/// # Safety
/// The handle must be null or alive.
unsafe fn source<'a>(memory: vk::DeviceMemory, offset: u64) -> Source<'a> {
    // SAFETY: the caller's promise.
    unsafe { memory.try_get() }.map(|memory| (memory, offset))
}

/// Checks and gathers the binds of a batch.
///
/// # Safety
/// `info` must follow valid usage, and the condition of [`device::memory::Memory::aliasable_blocks`] must hold.
pub unsafe fn binds<'a>(device: &'a Device, info: &vk::BindSparseInfo) -> Result<Binds<'a>> {
    let mut binds = Binds::new(device);
    // SAFETY: the caller's promise: each array has its count of items, whose handles are alive.
    unsafe {
        for list in slice(info.p_buffer_binds, info.buffer_bind_count) {
            for bind in slice(list.p_binds, list.bind_count) {
                binds.buffer(list.buffer.get(), bind, source(bind.memory, bind.memory_offset))?;
            }
        }
        for list in slice(info.p_image_opaque_binds, info.image_opaque_bind_count) {
            for bind in slice(list.p_binds, list.bind_count) {
                binds.opaque(list.image.get(), bind, source(bind.memory, bind.memory_offset))?;
            }
        }
        for list in slice(info.p_image_binds, info.image_bind_count) {
            for bind in slice(list.p_binds, list.bind_count) {
                binds.region(list.image.get(), bind, source(bind.memory, bind.memory_offset))?;
            }
        }
    }
    Ok(binds)
}
