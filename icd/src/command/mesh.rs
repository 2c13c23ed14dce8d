//! The draws of `VK_EXT_mesh_shader`.

use device::buffer::{Buffer, BufferRange};
use device::command::{CommandBuffer, Indirect};

use crate::abi::entry_points;

entry_points! {
    PFN_vkCmdDrawMeshTasksEXT => draw ["VK_EXT_mesh_shader"];
    PFN_vkCmdDrawMeshTasksIndirectEXT => draw_indirect ["VK_EXT_mesh_shader"];
    PFN_vkCmdDrawMeshTasksIndirectCountEXT => draw_indirect_count ["VK_EXT_mesh_shader"];
}

fn draw(commands: &mut CommandBuffer, x: u32, y: u32, z: u32) {
    commands.draw_meshes([x, y, z]);
}

fn draw_indirect(commands: &mut CommandBuffer, buffer: &Buffer, offset: u64, limit: u32, stride: u32) {
    record_indirect(commands, buffer.rest(offset), None, limit, stride);
}

fn draw_indirect_count(
    commands: &mut CommandBuffer,
    buffer: &Buffer,
    offset: u64,
    count_buffer: &Buffer,
    count_offset: u64,
    limit: u32,
    stride: u32,
) {
    let count = Some(count_buffer.rest(count_offset));
    record_indirect(commands, buffer.rest(offset), count, limit, stride);
}

fn record_indirect(
    commands: &mut CommandBuffer,
    grids: BufferRange,
    count: Option<BufferRange>,
    limit: u32,
    stride: u32,
) {
    commands.draw_meshes_indirect(Indirect::Commands {
        commands: grids,
        stride,
        limit,
        count,
    });
}
