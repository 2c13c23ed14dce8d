//! Images and image views.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect};
use device::image::{Image, ImageInfo, ImageView, ViewOptions};
use device::memory::Memory;
use device::{Device, Result};

use super::memory;
use super::sparse::round_to_blocks;
use crate::abi::{Allocator, Chain, Object, entry_points, object, slice};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkCreateImage => create [1.0];
    PFN_vkDestroyImage => super::lifetimes::destroy::<vk::Image> [1.0];
    PFN_vkGetImageMemoryRequirements => requirements [1.0];
    PFN_vkGetImageMemoryRequirements2 => requirements2 [1.1, "VK_KHR_get_memory_requirements2"];
    PFN_vkGetDeviceImageMemoryRequirements => requirements_of_info [1.3, "VK_KHR_maintenance4"];
    PFN_vkBindImageMemory => bind [1.0];
    PFN_vkBindImageMemory2 => bind2 [1.1, "VK_KHR_bind_memory2"];
    PFN_vkGetImageSubresourceLayout => layout [1.0];
    PFN_vkGetImageSubresourceLayout2KHR => layout2 [1.4, "VK_KHR_maintenance5", "VK_EXT_host_image_copy"];
    PFN_vkGetDeviceImageSubresourceLayoutKHR => layout_of_info [1.4, "VK_KHR_maintenance5"];
    PFN_vkCreateImageView => create_view [1.0];
    PFN_vkDestroyImageView => super::lifetimes::destroy::<vk::ImageView> [1.0];
}

object!(vk::Image => Image);
object!(vk::ImageView => ImageView);

pub(super) fn describe(info: &vk::ImageCreateInfo) -> Result<Image> {
    // SAFETY: valid usage.
    let external = unsafe { info.find::<vk::ExternalMemoryImageCreateInfo>() };
    let is_external = external.is_some_and(|external| !external.handle_types.is_empty());
    Ok(Image::new(ImageInfo {
        is_external,
        ..ImageInfo::new(info)?
    }))
}

fn create(device: &LogicalDevice, info: &vk::ImageCreateInfo, _: Allocator, out: &mut vk::Image) -> Result<()> {
    if let Some(profile) = &device.profile {
        super::format::check_image(profile, info)?;
    }
    let mut image = describe(info)?;
    image.reserve_addresses()?;
    let image = Arc::new(image);
    *out = Object::create(image.clone());
    if let Some(registry) = device.device.registry().filter(|_| image.info().is_sparse()) {
        registry.add_image(&image, Aspect::NONE, None);
    }
    Ok(())
}

fn requirements(device: &LogicalDevice, image: &Image, out: &mut vk::MemoryRequirements) {
    *out = memory::requirements(device, image.memory_size(Aspect::NONE));
    round_to_blocks(image.info().is_sparse(), out);
}

fn requirements2(device: &LogicalDevice, info: &vk::ImageMemoryRequirementsInfo2, out: &mut vk::MemoryRequirements2) {
    // SAFETY: valid usage.
    let aspect =
        unsafe { info.find::<vk::ImagePlaneMemoryRequirementsInfo>() }.map_or(Aspect::NONE, |plane| plane.plane_aspect);
    // SAFETY: valid usage.
    write_requirements(device, unsafe { info.image.get() }, aspect, out);
}

fn write_requirements(device: &LogicalDevice, image: &Image, aspect: Aspect, out: &mut vk::MemoryRequirements2) {
    memory::write_requirements(device, image.memory_size(aspect), out);
    round_to_blocks(image.info().is_sparse(), &mut out.memory_requirements);
}

fn requirements_of_info(
    device: &LogicalDevice,
    info: &vk::DeviceImageMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) -> Result<()> {
    // SAFETY: valid usage.
    let image = describe(unsafe { &*info.p_create_info })?;
    write_requirements(device, &image, info.plane_aspect, out);
    Ok(())
}

fn bind_plane(device: &Device, image: &Image, aspect: Aspect, memory: &Memory, offset: u64) -> Result<()> {
    if image.info().is_sparse() {
        return Err(device::Error::invalid(
            "only vkQueueBindSparse can give a sparse image memory",
        ));
    }
    if !offset.is_multiple_of(device::memory::ALIGNMENT) {
        return Err(device::Error::invalid(format!(
            "an image cannot be bound at the misaligned offset {offset}"
        )));
    }
    image.bind(aspect, memory::place(memory, offset, image.memory_size(aspect))?);
    if let Some(registry) = device.registry() {
        registry.add_image(image, aspect, Some(memory));
    }
    Ok(())
}

fn bind(device: &Device, image: &Image, memory: &Memory, offset: u64) -> Result<()> {
    bind_plane(device, image, Aspect::NONE, memory, offset)
}

fn bind2(device: &Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> vk::Result {
    // SAFETY: valid usage.
    memory::bind_all(unsafe { slice(infos, count) }, |info| {
        // SAFETY: valid usage.
        let aspect =
            unsafe { info.find::<vk::BindImagePlaneMemoryInfo>() }.map_or(Aspect::NONE, |plane| plane.plane_aspect);
        // SAFETY: valid usage.
        let presentable = unsafe { info.find::<vk::BindImageMemorySwapchainInfoKHR>() };
        // SAFETY: valid usage.
        unsafe {
            match presentable.and_then(|bind| Some((bind.swapchain.try_get()?, bind.image_index))) {
                Some((swapchain, index)) => bind_plane(device, info.image.get(), aspect, swapchain.memory(index)?, 0),
                None => bind_plane(device, info.image.get(), aspect, info.memory.get(), info.memory_offset),
            }
        }
    })
}

fn layout(_: vk::Device, image: &Image, subresource: &vk::ImageSubresource, out: &mut vk::SubresourceLayout) {
    *out = image.subresource_layout(*subresource);
}

fn layout2(_: vk::Device, image: &Image, subresource: &vk::ImageSubresource2KHR, out: &mut vk::SubresourceLayout2KHR) {
    out.subresource_layout = image.subresource_layout(subresource.image_subresource);
    let size = out.subresource_layout.size;
    // A copy with the `MEMCPY` flag is tightly packed, so this is enough for it.
    // SAFETY: valid usage.
    if let Some(copy) = unsafe { out.find_mut::<vk::SubresourceHostMemcpySizeEXT>() } {
        copy.size = size;
    }
}

fn layout_of_info(
    device: vk::Device,
    info: &vk::DeviceImageSubresourceInfoKHR,
    out: &mut vk::SubresourceLayout2KHR,
) -> Result<()> {
    // SAFETY: valid usage.
    let (create_info, subresource) = unsafe { (&*info.p_create_info, &*info.p_subresource) };
    describe(create_info).map(|image| layout2(device, &image, subresource, out))
}

fn create_view(_: vk::Device, info: &vk::ImageViewCreateInfo, _: Allocator, out: &mut vk::ImageView) -> Result<()> {
    *out = Object::create(view(info)?);
    Ok(())
}

pub(super) fn view(info: &vk::ImageViewCreateInfo) -> Result<ImageView> {
    let options = ViewOptions {
        // SAFETY: valid usage.
        min_lod: unsafe { info.find::<vk::ImageViewMinLodCreateInfoEXT>() }.map_or(0.0, |limit| limit.min_lod),
        // SAFETY: valid usage.
        slices: unsafe { info.find::<vk::ImageViewSlicedCreateInfoEXT>() }
            .map(|slices| (slices.slice_offset, slices.slice_count)),
    };
    // SAFETY: valid usage.
    ImageView::new(unsafe { info.image.arc() }, info, options)
}
