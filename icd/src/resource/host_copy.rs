//! Image copies that the host does at once.
//!
//! The layout of data copied with the `MEMCPY` flag is the driver's to choose, and it is packed rows: what the same
//! region means without the flag.

use ash::vk;
use device::buffer::BufferRange;
use device::settings::Sources;
use device::transfer::{self, Direction, MemoryRegion, Sink};
use device::{Device, Result, capture};

use super::transfer::Region;
use crate::abi::{Object, entry_points, slice};

entry_points! {
    PFN_vkCopyMemoryToImageEXT => memory_to_image [1.4, "VK_EXT_host_image_copy"];
    PFN_vkCopyImageToMemoryEXT => image_to_memory [1.4, "VK_EXT_host_image_copy"];
    PFN_vkCopyImageToImageEXT => image_to_image [1.4, "VK_EXT_host_image_copy"];
    PFN_vkTransitionImageLayoutEXT => transition [1.4, "VK_EXT_host_image_copy"];
}

/// Checks all of the application's regions, then copies them.
fn run<R>(device: &Device, regions: *const R, count: u32, make: impl Fn(&R, Sink) -> Result<()>) -> Result<()> {
    let mut transfers = Vec::new();
    // SAFETY: valid usage.
    unsafe { slice(regions, count) }
        .iter()
        .try_for_each(|region| make(region, &mut |step| transfers.push(step)))?;
    transfers.iter().for_each(|transfer| transfer.note_host_write(device));
    // SAFETY: valid usage: the images and the host memory are alive during the call.
    transfers
        .iter()
        .try_for_each(|transfer| unsafe { transfer.execute_on_host(device) })
}

/// The two directions have a structure each, with the same members.
macro_rules! memory_region {
    ($region:expr) => {
        MemoryRegion {
            memory: BufferRange {
                address: $region.p_host_pointer as u64,
                size: isize::MAX as u64,
            },
            row_length: $region.memory_row_length,
            image_height: $region.memory_image_height,
            subresource: $region.image_subresource,
            offset: $region.image_offset,
            extent: $region.image_extent,
        }
    };
}

fn memory_to_image(device: &Device, info: &vk::CopyMemoryToImageInfoEXT) -> Result<()> {
    // SAFETY: valid usage.
    let image = unsafe { info.dst_image.get() };
    run(device, info.p_regions, info.region_count, |region, sink| {
        transfer::copy_memory_and_image(image, &memory_region!(region), Direction::ToImage, sink)
    })
}

fn image_to_memory(device: &Device, info: &vk::CopyImageToMemoryInfoEXT) -> Result<()> {
    // SAFETY: valid usage.
    let image = unsafe { info.src_image.get() };
    run(device, info.p_regions, info.region_count, |region, sink| {
        transfer::copy_memory_and_image(image, &memory_region!(region), Direction::ToMemory, sink)
    })?;
    // SAFETY: valid usage: the array has its count, and the image is alive and not being written.
    unsafe {
        for region in slice(info.p_regions, info.region_count) {
            let region = memory_region!(region).in_image(image)?;
            capture::image(&device.settings.capture, Sources::READBACK, &region);
        }
    }
    Ok(())
}

fn image_to_image(device: &Device, info: &vk::CopyImageToImageInfoEXT) -> Result<()> {
    // SAFETY: valid usage.
    let (from, to) = unsafe { (info.src_image.get(), info.dst_image.get()) };
    run(device, info.p_regions, info.region_count, |region, sink| {
        transfer::copy_image(from, to, &region.plain(), sink)
    })
}

/// Every layout is the same, but a strict device leaves garbage in an image that had none.
fn transition(device: &Device, count: u32, infos: *const vk::HostImageLayoutTransitionInfoEXT) -> Result<()> {
    let Some(seed) = device.settings.strict else {
        return Ok(());
    };
    run(device, infos, count, |info, sink| {
        if transfer::discards(info.old_layout, info.new_layout) {
            // SAFETY: valid usage.
            transfer::discard_range(unsafe { info.image.get() }, &info.subresource_range, seed, sink);
        }
        Ok(())
    })
}
