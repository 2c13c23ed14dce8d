//! `VK_KHR_device_address_commands`: the commands that take buffers, with ranges of device addresses in their place.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use device::buffer::BufferRange;
use device::command::{CommandBuffer, Indirect};
use device::query::QueryPool;
use device::transfer::{Direction, MemoryRegion, Transfer, copy_memory_and_image};
use vulkanalia_sys::{DeviceAddressRangeEXT as AddressRange, StridedDeviceAddressRangeKHR as StridedRange};

use super::draw;
use crate::abi::newest::{self, AddressFlags, BindTransformFeedbackBuffer2Info as CaptureInfo};
use crate::abi::{Object, entry_points, slice};
use crate::query;
use crate::resource::transfer;

entry_points! {
    PFN_vkCmdBindIndexBuffer3KHR => bind_indices ["VK_KHR_device_address_commands"];
    PFN_vkCmdBindVertexBuffers3KHR => bind_vertices ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawIndirect2KHR => draw_indirect::<false, newest::DrawIndirect2Info> ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawIndexedIndirect2KHR => draw_indirect::<true, newest::DrawIndirect2Info>
        ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawIndirectCount2KHR => draw_indirect::<false, newest::DrawIndirectCount2Info>
        ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawIndexedIndirectCount2KHR => draw_indirect::<true, newest::DrawIndirectCount2Info>
        ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawMeshTasksIndirect2EXT => draw_meshes::<newest::DrawIndirect2Info> ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawMeshTasksIndirectCount2EXT => draw_meshes::<newest::DrawIndirectCount2Info>
        ["VK_KHR_device_address_commands"];
    PFN_vkCmdDispatchIndirect2KHR => dispatch ["VK_KHR_device_address_commands"];
    PFN_vkCmdBeginConditionalRendering2EXT => begin_condition ["VK_KHR_device_address_commands"];
    PFN_vkCmdBindTransformFeedbackBuffers2EXT => bind_capture_buffers ["VK_KHR_device_address_commands"];
    PFN_vkCmdBeginTransformFeedback2EXT => capture::<true> ["VK_KHR_device_address_commands"];
    PFN_vkCmdEndTransformFeedback2EXT => capture::<false> ["VK_KHR_device_address_commands"];
    PFN_vkCmdDrawIndirectByteCount2EXT => draw_captured ["VK_KHR_device_address_commands"];
    PFN_vkCmdCopyMemoryKHR => copy ["VK_KHR_device_address_commands"];
    PFN_vkCmdCopyMemoryToImageKHR => copy_to_image ["VK_KHR_device_address_commands"];
    PFN_vkCmdCopyImageToMemoryKHR => copy_from_image ["VK_KHR_device_address_commands"];
    PFN_vkCmdUpdateMemoryKHR => update ["VK_KHR_device_address_commands"];
    PFN_vkCmdFillMemoryKHR => fill ["VK_KHR_device_address_commands"];
    PFN_vkCmdCopyQueryPoolResultsToMemoryKHR => copy_results ["VK_KHR_device_address_commands"];
}

fn range(given: AddressRange) -> BufferRange {
    BufferRange::at(given.address, given.size)
}

fn without_stride(given: StridedRange) -> BufferRange {
    BufferRange::at(given.address, given.size)
}

fn bind_indices(commands: &mut CommandBuffer, info: &newest::BindIndexBuffer3Info) {
    commands.bind_index_buffer(range(info.address_range), info.index_type);
}

fn bind_vertices(commands: &mut CommandBuffer, first: u32, count: u32, infos: *const newest::BindVertexBuffer3Info) {
    // SAFETY: valid usage: `count` descriptions.
    for (binding, info) in (first as usize..).zip(unsafe { slice(infos, count) }) {
        let stride = (info.set_stride != vk::FALSE).then_some(info.address_range.stride);
        commands.bind_vertex_buffer(binding, without_stride(info.address_range), stride);
    }
}

/// A description of indirect draws, with or without a count in memory.
trait Draws {
    fn indirect(&self) -> Indirect;
}

fn listed(list: StridedRange, limit: u32, count: Option<BufferRange>) -> Indirect {
    Indirect::Commands {
        commands: without_stride(list),
        stride: list.stride as u32,
        limit,
        count,
    }
}

impl Draws for newest::DrawIndirect2Info {
    fn indirect(&self) -> Indirect {
        listed(self.address_range, self.draw_count, None)
    }
}

impl Draws for newest::DrawIndirectCount2Info {
    fn indirect(&self) -> Indirect {
        listed(
            self.address_range,
            self.max_draw_count,
            Some(range(self.count_address_range)),
        )
    }
}

fn draw_indirect<const INDEXED: bool, Info: Draws>(commands: &mut CommandBuffer, info: &Info) {
    commands.draw_indirect(INDEXED, info.indirect());
}

fn draw_meshes<Info: Draws>(commands: &mut CommandBuffer, info: &Info) {
    commands.draw_meshes_indirect(info.indirect());
}

fn dispatch(commands: &mut CommandBuffer, info: &newest::DispatchIndirect2Info) {
    commands.dispatch_indirect(range(info.address_range));
}

fn begin_condition(commands: &mut CommandBuffer, info: &newest::ConditionalRenderingBeginInfo2) {
    let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    commands.set_condition(Some((range(info.address_range), inverted)));
}

fn bind_capture_buffers(commands: &mut CommandBuffer, first: u32, count: u32, infos: *const CaptureInfo) {
    // SAFETY: valid usage: `count` descriptions.
    for (binding, info) in (first as usize..).zip(unsafe { slice(infos, count) }) {
        commands.bind_capture_buffer(binding, range(info.address_range));
    }
}

fn capture<const BEGIN: bool>(commands: &mut CommandBuffer, first: u32, count: u32, infos: *const CaptureInfo) {
    // SAFETY: valid usage: no descriptions, or `count`.
    let counters = unsafe { slice(infos, count) }
        .iter()
        .map(|info| range(info.address_range));
    draw::switch_capture::<BEGIN>(commands, first, counters);
}

fn draw_captured(
    commands: &mut CommandBuffer,
    instances: u32,
    first_instance: u32,
    counter: &CaptureInfo,
    offset: u32,
    stride: u32,
) {
    let captured = Indirect::Captured {
        counter: range(counter.address_range),
        offset,
        stride,
        first_instance,
        instances,
    };
    commands.draw_indirect(false, captured);
}

fn copy(commands: &mut CommandBuffer, info: &newest::CopyDeviceMemoryInfo) {
    transfer::record(commands, info.regions, info.region_count, |region, sink| {
        sink(Transfer::copy(range(region.src_range), range(region.dst_range)));
        Ok(())
    });
}

fn copy_to_image(commands: &mut CommandBuffer, info: &newest::CopyDeviceMemoryImageInfo) {
    copy_with_image(commands, info, Direction::ToImage);
}

fn copy_from_image(commands: &mut CommandBuffer, info: &newest::CopyDeviceMemoryImageInfo) {
    copy_with_image(commands, info, Direction::ToMemory);
}

fn copy_with_image(commands: &mut CommandBuffer, info: &newest::CopyDeviceMemoryImageInfo, direction: Direction) {
    // SAFETY: valid usage.
    let image = unsafe { info.image.get() };
    let convert = |region: &newest::DeviceMemoryImageCopy| MemoryRegion {
        memory: range(region.address_range),
        row_length: region.address_row_length,
        image_height: region.address_image_height,
        subresource: region.image_subresource,
        offset: region.image_offset,
        extent: region.image_extent,
    };
    transfer::record(commands, info.regions, info.region_count, |region, sink| {
        copy_memory_and_image(image, &convert(region), direction, sink)
    });
    if direction == Direction::ToMemory {
        // SAFETY: valid usage: the array has its count, and a command's memory is alive while it executes.
        unsafe {
            for region in slice(info.regions, info.region_count) {
                commands.capture_readback(image, &convert(region));
            }
        }
    }
}

fn update(commands: &mut CommandBuffer, to: &AddressRange, _: AddressFlags, size: u64, data: *const c_void) {
    // SAFETY: valid usage: `size` bytes, and memory that is alive while the command executes.
    unsafe { transfer::update(commands, range(*to), slice(data.cast(), size as u32)) };
}

fn fill(commands: &mut CommandBuffer, to: &AddressRange, _: AddressFlags, value: u32) {
    // SAFETY: valid usage: a command's memory is alive while it executes.
    unsafe { commands.transfer(Transfer::fill(range(*to), value)) };
}

fn copy_results(
    commands: &mut CommandBuffer,
    pool: Arc<QueryPool>,
    first: u32,
    count: u32,
    to: &StridedRange,
    _: AddressFlags,
    flags: vk::QueryResultFlags,
) {
    // SAFETY: valid usage: a command's memory is alive while it executes.
    unsafe { query::record_copy(commands, pool, first, count, (without_stride(*to), to.stride), flags) };
}
