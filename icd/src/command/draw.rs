//! Draws and dispatches, and the buffers that draws read and write.

use ash::vk;
use device::buffer::{Buffer, BufferRange};
use device::command::{CommandBuffer, Indirect};
use device::state::{DrawRange, MAX_STREAMS};

use crate::abi::{Object, entry_points, slice};

entry_points! {
    PFN_vkCmdBindIndexBuffer => bind_index_buffer [1.0];
    PFN_vkCmdBindIndexBuffer2KHR => bind_index_buffer2 [1.4, "VK_KHR_maintenance5"];
    PFN_vkCmdSetPrimitiveRestartIndexEXT => CommandBuffer::set_restart_index ["VK_EXT_primitive_restart_index"];
    PFN_vkCmdBindVertexBuffers => bind_vertex_buffers [1.0];
    PFN_vkCmdBindVertexBuffers2 => bind_vertex_buffers2 [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdDraw => draw [1.0];
    PFN_vkCmdDrawIndexed => draw_indexed [1.0];
    PFN_vkCmdDrawMultiEXT => draw_multi ["VK_EXT_multi_draw"];
    PFN_vkCmdDrawMultiIndexedEXT => draw_multi_indexed ["VK_EXT_multi_draw"];
    PFN_vkCmdDrawIndirect => draw_indirect::<false> [1.0];
    PFN_vkCmdDrawIndexedIndirect => draw_indirect::<true> [1.0];
    PFN_vkCmdDrawIndirectCount => draw_indirect_count::<false> [1.2, "VK_KHR_draw_indirect_count"];
    PFN_vkCmdDrawIndexedIndirectCount => draw_indirect_count::<true> [1.2, "VK_KHR_draw_indirect_count"];
    PFN_vkCmdDrawIndirectByteCountEXT => draw_captured ["VK_EXT_transform_feedback"];
    PFN_vkCmdBindTransformFeedbackBuffersEXT => bind_capture_buffers ["VK_EXT_transform_feedback"];
    PFN_vkCmdBeginTransformFeedbackEXT => capture::<true> ["VK_EXT_transform_feedback"];
    PFN_vkCmdEndTransformFeedbackEXT => capture::<false> ["VK_EXT_transform_feedback"];
    PFN_vkCmdDispatch => dispatch [1.0];
    PFN_vkCmdDispatchBase => dispatch_base [1.1, "VK_KHR_device_group"];
    PFN_vkCmdDispatchIndirect => dispatch_indirect [1.0];
}

/// The ranges that parallel arrays describe. Null buffers are empty, and null offsets or sizes mean all of a buffer.
///
/// # Safety
/// Each array must be null or have `count` items, and each buffer must be null or alive.
unsafe fn ranges(
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) -> impl Iterator<Item = BufferRange> {
    // SAFETY: the caller's promise.
    let (buffers, offsets, sizes) = unsafe { (slice(buffers, count), slice(offsets, count), slice(sizes, count)) };
    buffers.iter().enumerate().map(|(index, buffer)| {
        let offset = offsets.get(index).unwrap_or(&0);
        let size = sizes.get(index).unwrap_or(&vk::WHOLE_SIZE);
        // SAFETY: the caller's promise.
        unsafe { buffer.try_get() }.map_or_else(BufferRange::default, |buffer| buffer.range(*offset, *size))
    })
}

fn bind_index_buffer(commands: &mut CommandBuffer, buffer: Option<&Buffer>, offset: u64, ty: vk::IndexType) {
    bind_index_buffer2(commands, buffer, offset, vk::WHOLE_SIZE, ty);
}

fn bind_index_buffer2(
    commands: &mut CommandBuffer,
    buffer: Option<&Buffer>,
    offset: u64,
    size: u64,
    ty: vk::IndexType,
) {
    commands.bind_index_buffer(buffer.map(|buffer| buffer.range(offset, size)).unwrap_or_default(), ty);
}

fn bind_vertex_buffers(
    commands: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    bind_vertex_buffers2(
        commands,
        first,
        count,
        buffers,
        offsets,
        std::ptr::null(),
        std::ptr::null(),
    );
}

fn bind_vertex_buffers2(
    commands: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
    strides: *const u64,
) {
    // SAFETY: valid usage: each array is null or has `count` items.
    let (ranges, strides) = unsafe { (ranges(count, buffers, offsets, sizes), slice(strides, count)) };
    for (index, range) in ranges.enumerate() {
        commands.bind_vertex_buffer(first as usize + index, range, strides.get(index).copied());
    }
}

fn draw(commands: &mut CommandBuffer, count: u32, instances: u32, first: u32, first_instance: u32) {
    commands.draw(
        false,
        DrawRange {
            first,
            count,
            first_instance,
            instances,
            ..DrawRange::default()
        },
    );
}

fn draw_indexed(
    commands: &mut CommandBuffer,
    count: u32,
    instances: u32,
    first: u32,
    vertex_offset: i32,
    first_instance: u32,
) {
    commands.draw(
        true,
        DrawRange {
            first,
            count,
            vertex_offset,
            first_instance,
            instances,
            draw_index: 0,
        },
    );
}

fn draw_multi(
    commands: &mut CommandBuffer,
    draws: u32,
    infos: *const vk::MultiDrawInfoEXT,
    instances: u32,
    first_instance: u32,
    stride: u32,
) {
    for draw_index in 0..draws {
        // SAFETY: valid usage: `draws` items, `stride` bytes apart.
        let info = unsafe { infos.byte_add(draw_index as usize * stride as usize).read_unaligned() };
        let first = info.first_vertex;
        let count = info.vertex_count;
        commands.draw(
            false,
            DrawRange {
                first,
                count,
                vertex_offset: 0,
                first_instance,
                instances,
                draw_index,
            },
        );
    }
}

fn draw_multi_indexed(
    commands: &mut CommandBuffer,
    draws: u32,
    infos: *const vk::MultiDrawIndexedInfoEXT,
    instances: u32,
    first_instance: u32,
    stride: u32,
    common_offset: Option<&i32>,
) {
    for draw_index in 0..draws {
        // SAFETY: valid usage: `draws` items, `stride` bytes apart.
        let info = unsafe { infos.byte_add(draw_index as usize * stride as usize).read_unaligned() };
        let first = info.first_index;
        let count = info.index_count;
        let vertex_offset = *common_offset.unwrap_or(&info.vertex_offset);
        commands.draw(
            true,
            DrawRange {
                first,
                count,
                vertex_offset,
                first_instance,
                instances,
                draw_index,
            },
        );
    }
}

fn draw_indirect<const INDEXED: bool>(
    commands: &mut CommandBuffer,
    buffer: &Buffer,
    offset: u64,
    limit: u32,
    stride: u32,
) {
    commands.draw_indirect(
        INDEXED,
        Indirect::Commands {
            commands: buffer.rest(offset),
            stride,
            limit,
            count: None,
        },
    );
}

fn draw_indirect_count<const INDEXED: bool>(
    commands: &mut CommandBuffer,
    buffer: &Buffer,
    offset: u64,
    count_buffer: &Buffer,
    count_offset: u64,
    limit: u32,
    stride: u32,
) {
    let count = Some(count_buffer.rest(count_offset));
    commands.draw_indirect(
        INDEXED,
        Indirect::Commands {
            commands: buffer.rest(offset),
            stride,
            limit,
            count,
        },
    );
}

fn draw_captured(
    commands: &mut CommandBuffer,
    instances: u32,
    first_instance: u32,
    buffer: &Buffer,
    at: u64,
    offset: u32,
    stride: u32,
) {
    commands.draw_indirect(
        false,
        Indirect::Captured {
            counter: buffer.rest(at),
            offset,
            stride,
            first_instance,
            instances,
        },
    );
}

fn bind_capture_buffers(
    commands: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) {
    // SAFETY: valid usage: each array is null or has `count` items.
    for (index, range) in unsafe { ranges(count, buffers, offsets, sizes) }.enumerate() {
        commands.bind_capture_buffer(first as usize + index, range);
    }
}

fn capture<const BEGIN: bool>(
    commands: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let mut counters = [BufferRange::default(); MAX_STREAMS];
    // SAFETY: valid usage: each array is null or has `count` items.
    let ranges = unsafe { ranges(count, buffers, offsets, std::ptr::null()) };
    counters
        .iter_mut()
        .skip(first as usize)
        .zip(ranges)
        .for_each(|(counter, range)| *counter = range);
    if BEGIN {
        commands.begin_capture(counters)
    } else {
        commands.end_capture(counters)
    }
}

fn dispatch(commands: &mut CommandBuffer, x: u32, y: u32, z: u32) {
    commands.dispatch([0; 3], [x, y, z]);
}

fn dispatch_base(commands: &mut CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
    commands.dispatch([base_x, base_y, base_z], [x, y, z]);
}

fn dispatch_indirect(commands: &mut CommandBuffer, buffer: &Buffer, offset: u64) {
    commands.dispatch_indirect(buffer.rest(offset));
}
