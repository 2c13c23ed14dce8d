//! The transfer commands. Both forms of a command describe each region to the same function of [`device::transfer`].

use std::ffi::c_void;

use std::sync::Arc;

use ash::vk;
use device::buffer::{Buffer, BufferRange};
use device::command::CommandBuffer;
use device::image::Image;
use device::transfer::{self, Direction, IndirectCopy, MemoryRegion, RegionList, Sink, Transfer};
use device::{Error, Result};
use vulkanalia_sys as registry;

use crate::abi::newer::RegistryHandle;
use crate::abi::{Chain, Object, entry_points, newer, slice};

entry_points! {
    PFN_vkCmdFillBuffer => fill_buffer [1.0];
    PFN_vkCmdUpdateBuffer => update_buffer [1.0];
    PFN_vkCmdCopyBuffer => copy_buffer [1.0];
    PFN_vkCmdCopyBuffer2 => copy_buffer2 [1.3, "VK_KHR_copy_commands2"];
    PFN_vkCmdCopyBufferToImage => copy_buffer_to_image [1.0];
    PFN_vkCmdCopyBufferToImage2 => copy_buffer_to_image2 [1.3, "VK_KHR_copy_commands2"];
    PFN_vkCmdCopyImageToBuffer => copy_image_to_buffer [1.0];
    PFN_vkCmdCopyImageToBuffer2 => copy_image_to_buffer2 [1.3, "VK_KHR_copy_commands2"];
    PFN_vkCmdCopyImage => copy_image [1.0];
    PFN_vkCmdCopyImage2 => copy_image2 [1.3, "VK_KHR_copy_commands2"];
    PFN_vkCmdCopyMemoryIndirectKHR => copy_indirect ["VK_KHR_copy_memory_indirect"];
    PFN_vkCmdCopyMemoryToImageIndirectKHR => copy_to_image_indirect ["VK_KHR_copy_memory_indirect"];
    PFN_vkCmdBlitImage => blit_image [1.0];
    PFN_vkCmdBlitImage2 => blit_image2 [1.3, "VK_KHR_copy_commands2"];
    PFN_vkCmdResolveImage => resolve_image [1.0];
    PFN_vkCmdResolveImage2 => resolve_image2 [1.3, "VK_KHR_copy_commands2"];
    PFN_vkCmdClearColorImage => clear_color [1.0];
    PFN_vkCmdClearDepthStencilImage => clear_depth_stencil [1.0];
}

/// A region in either of its forms, which differ only in that the second can be extended.
pub(super) trait Region: Copy {
    type Plain;

    fn plain(self) -> Self::Plain;
}

macro_rules! regions {
    ($($plain:ident, $extensible:ident { $($field:ident),* })*) => {$(
        impl Region for vk::$plain {
            type Plain = Self;

            fn plain(self) -> Self {
                self
            }
        }

        impl Region for vk::$extensible<'_> {
            type Plain = vk::$plain;

            fn plain(self) -> vk::$plain {
                vk::$plain { $($field: self.$field),* }
            }
        }
    )*};
}

regions! {
    BufferCopy, BufferCopy2 { src_offset, dst_offset, size }
    BufferImageCopy, BufferImageCopy2 {
        buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
    }
    ImageCopy, ImageCopy2 { src_subresource, src_offset, dst_subresource, dst_offset, extent }
    ImageBlit, ImageBlit2 { src_subresource, src_offsets, dst_subresource, dst_offsets }
    ImageResolve, ImageResolve2 { src_subresource, src_offset, dst_subresource, dst_offset, extent }
}

/// Records the transfers of each of the application's regions.
pub fn record<R>(commands: &mut CommandBuffer, regions: *const R, count: u32, make: impl Fn(&R, Sink) -> Result<()>) {
    // SAFETY: valid usage.
    for region in unsafe { slice(regions, count) } {
        // SAFETY: valid usage: a command's memory is alive while it executes.
        let steps = |commands: &mut CommandBuffer| make(region, &mut |transfer| unsafe { commands.transfer(transfer) });
        if let Err(error) = commands.group(steps) {
            return commands.fail(error);
        }
    }
}

/// Offers the layers that a command's first region writes as a frame. A linear image seldom has any others.
fn capture_if_linear<R>(
    commands: &mut CommandBuffer,
    image: &Image,
    regions: *const R,
    count: u32,
    layers: impl Fn(&R) -> vk::ImageSubresourceLayers,
) {
    // SAFETY: valid usage: the array has its count, and a command's memory is alive while it executes.
    unsafe {
        if let Some(region) = slice(regions, count).first() {
            commands.capture_if_linear(image, &layers(region));
        }
    }
}

/// Exactly `size` bytes of a buffer, or the rest of it for `VK_WHOLE_SIZE`.
fn bytes_of(buffer: &Buffer, offset: u64, size: u64) -> Result<BufferRange> {
    let range = buffer.range(offset, size);
    let outside = || {
        format!(
            "a transfer of {size} bytes at {offset} is outside a buffer with {} bound",
            buffer.rest(0).size
        )
    };
    if range.size == size || size == vk::WHOLE_SIZE {
        Ok(range)
    } else {
        Err(Error::invalid(outside()))
    }
}

fn fill_buffer(commands: &mut CommandBuffer, buffer: &Buffer, offset: u64, size: u64, value: u32) {
    match bytes_of(buffer, offset, size) {
        // SAFETY: valid usage: a command's memory is alive while it executes.
        Ok(to) => unsafe { commands.transfer(Transfer::fill(to, value)) },
        Err(error) => commands.fail(error),
    }
}

fn update_buffer(commands: &mut CommandBuffer, buffer: &Buffer, offset: u64, size: u64, data: *const c_void) {
    match bytes_of(buffer, offset, size) {
        // SAFETY: valid usage: `size` bytes, and memory that is alive while the command executes.
        Ok(to) => unsafe { update(commands, to, slice(data.cast(), size as u32)) },
        Err(error) => commands.fail(error),
    }
}

/// Records a copy of bytes as they are now.
///
/// # Safety
/// The destination must be alive whenever the commands execute.
pub unsafe fn update(commands: &mut CommandBuffer, to: BufferRange, data: &[u8]) {
    let from = commands.store(data) as u64;
    // SAFETY: the caller's promise, and the source is the recording's own.
    unsafe { commands.transfer(Transfer::update(from, to.range(0, data.len() as u64))) };
}

fn copy_buffer<R>(commands: &mut CommandBuffer, source: &Buffer, destination: &Buffer, count: u32, regions: *const R)
where
    R: Region<Plain = vk::BufferCopy>,
{
    record(commands, regions, count, |region, sink| {
        let vk::BufferCopy {
            src_offset,
            dst_offset,
            size,
        } = region.plain();
        sink(Transfer::copy(
            bytes_of(source, src_offset, size)?,
            bytes_of(destination, dst_offset, size)?,
        ));
        Ok(())
    });
    // SAFETY: valid usage: the array has its count, and a command's memory is alive while it executes.
    unsafe {
        for region in slice(regions, count).iter().map(|region| region.plain()) {
            commands.capture_if_staging(destination, region.dst_offset, region.size);
        }
    }
}

fn copy_buffer2(commands: &mut CommandBuffer, info: &vk::CopyBufferInfo2) {
    // SAFETY: valid usage.
    let (source, destination) = unsafe { (info.src_buffer.get(), info.dst_buffer.get()) };
    copy_buffer(commands, source, destination, info.region_count, info.p_regions);
}

fn memory_region(buffer: &Buffer, region: vk::BufferImageCopy) -> MemoryRegion {
    MemoryRegion {
        memory: buffer.rest(region.buffer_offset),
        row_length: region.buffer_row_length,
        image_height: region.buffer_image_height,
        subresource: region.image_subresource,
        offset: region.image_offset,
        extent: region.image_extent,
    }
}

fn copy_buffer_to_image<R: Region<Plain = vk::BufferImageCopy>>(
    commands: &mut CommandBuffer,
    buffer: &Buffer,
    image: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const R,
) {
    record(commands, regions, count, |region, sink| {
        transfer::copy_memory_and_image(image, &memory_region(buffer, region.plain()), Direction::ToImage, sink)
    });
}

fn copy_buffer_to_image2(commands: &mut CommandBuffer, info: &vk::CopyBufferToImageInfo2) {
    // SAFETY: valid usage.
    let (buffer, image) = unsafe { (info.src_buffer.get(), info.dst_image.get()) };
    copy_buffer_to_image(
        commands,
        buffer,
        image,
        info.dst_image_layout,
        info.region_count,
        info.p_regions,
    );
}

fn copy_image_to_buffer<R: Region<Plain = vk::BufferImageCopy>>(
    commands: &mut CommandBuffer,
    image: &Image,
    _: vk::ImageLayout,
    buffer: &Buffer,
    count: u32,
    regions: *const R,
) {
    record(commands, regions, count, |region, sink| {
        transfer::copy_memory_and_image(image, &memory_region(buffer, region.plain()), Direction::ToMemory, sink)
    });
    // SAFETY: valid usage: the array has its count, and a command's memory is alive while it executes.
    unsafe {
        for region in slice(regions, count) {
            commands.capture_readback(image, &memory_region(buffer, region.plain()));
        }
    }
}

fn copy_image_to_buffer2(commands: &mut CommandBuffer, info: &vk::CopyImageToBufferInfo2) {
    // SAFETY: valid usage.
    let (image, buffer) = unsafe { (info.src_image.get(), info.dst_buffer.get()) };
    copy_image_to_buffer(
        commands,
        image,
        info.src_image_layout,
        buffer,
        info.region_count,
        info.p_regions,
    );
}

fn copy_image<R: Region<Plain = vk::ImageCopy>>(
    commands: &mut CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    destination: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const R,
) {
    record(commands, regions, count, |region, sink| {
        transfer::copy_image(source, destination, &region.plain(), sink)
    });
    capture_if_linear(commands, destination, regions, count, |region| {
        region.plain().dst_subresource
    });
}

fn copy_image2(commands: &mut CommandBuffer, info: &vk::CopyImageInfo2) {
    // SAFETY: valid usage.
    let (from, to) = unsafe { (info.src_image.get(), info.dst_image.get()) };
    copy_image(
        commands,
        from,
        info.src_image_layout,
        to,
        info.dst_image_layout,
        info.region_count,
        info.p_regions,
    );
}

fn record_indirect(
    commands: &mut CommandBuffer,
    list: registry::StridedDeviceAddressRangeKHR,
    count: u32,
    image: Option<Arc<Image>>,
) {
    let range = BufferRange {
        address: list.address,
        size: list.size,
    };
    match IndirectCopy::new(
        RegionList {
            range,
            stride: list.stride,
            count,
        },
        image,
    ) {
        // SAFETY: valid usage: a command's memory is alive while it executes.
        Ok(copy) => unsafe { commands.copy_indirect(copy) },
        Err(error) => commands.fail(error),
    }
}

fn copy_indirect(commands: &mut CommandBuffer, info: &registry::CopyMemoryIndirectInfoKHR) {
    record_indirect(commands, info.copy_address_range, info.copy_count, None);
}

fn copy_to_image_indirect(commands: &mut CommandBuffer, info: &registry::CopyMemoryToImageIndirectInfoKHR) {
    // SAFETY: valid usage.
    let image = unsafe { info.dst_image.in_ash().arc() };
    record_indirect(commands, info.copy_address_range, info.copy_count, Some(image));
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn blit_image<R: Region<Plain = vk::ImageBlit>>(
    commands: &mut CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    destination: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const R,
    filter: vk::Filter,
) {
    record(commands, regions, count, |region, sink| {
        transfer::blit_image(source, destination, &region.plain(), filter, sink)
    });
    capture_if_linear(commands, destination, regions, count, |region| {
        region.plain().dst_subresource
    });
}

fn blit_image2(commands: &mut CommandBuffer, info: &vk::BlitImageInfo2) {
    // SAFETY: valid usage.
    let (from, to) = unsafe { (info.src_image.get(), info.dst_image.get()) };
    let count = info.region_count;
    let regions = info.p_regions;
    blit_image(
        commands,
        from,
        info.src_image_layout,
        to,
        info.dst_image_layout,
        count,
        regions,
        info.filter,
    );
}

const AVERAGE: transfer::ResolveModes = [vk::ResolveModeFlags::AVERAGE; 2];

fn resolve_image(
    commands: &mut CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    destination: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageResolve,
) {
    record(commands, regions, count, |region, sink| {
        transfer::resolve_image(source, destination, region, AVERAGE, sink)
    });
    capture_if_linear(commands, destination, regions, count, |region| {
        region.plain().dst_subresource
    });
}

fn resolve_image2(commands: &mut CommandBuffer, info: &vk::ResolveImageInfo2) {
    // SAFETY: valid usage.
    let (from, to) = unsafe { (info.src_image.get(), info.dst_image.get()) };
    // SAFETY: valid usage.
    let modes =
        unsafe { info.find::<newer::ResolveImageModeInfo>() }.map_or(AVERAGE, newer::ResolveImageModeInfo::modes);
    record(commands, info.p_regions, info.region_count, |region, sink| {
        transfer::resolve_image(from, to, &region.plain(), modes, sink)
    });
    capture_if_linear(commands, to, info.p_regions, info.region_count, |region| {
        region.plain().dst_subresource
    });
}

fn clear_color(
    commands: &mut CommandBuffer,
    image: &Image,
    _: vk::ImageLayout,
    color: &vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    // SAFETY: every member of the union is four plain words.
    let value = unsafe { color.uint32 };
    record(commands, ranges, count, |range, sink| {
        transfer::clear_image(image, range, value, sink)
    });
}

fn clear_depth_stencil(
    commands: &mut CommandBuffer,
    image: &Image,
    _: vk::ImageLayout,
    value: &vk::ClearDepthStencilValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    let value = [value.depth.to_bits(), value.stencil, 0, 0];
    record(commands, ranges, count, |range, sink| {
        transfer::clear_image(image, range, value, sink)
    });
}
