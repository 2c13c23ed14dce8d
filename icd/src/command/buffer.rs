//! Command pools, and the life of command buffers.

use ash::vk;
use device::Result;
use device::command::CommandBuffer;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::rendering;
use crate::abi::handle::{self, Dispatchable};
use crate::abi::{Allocator, Chain, Object, entry_points, object, slice, slice_mut};
use crate::logical_device::LogicalDevice;
use crate::resource::descriptor_heap::inherit_heaps;

entry_points! {
    PFN_vkCreateCommandPool => create_pool [1.0];
    PFN_vkDestroyCommandPool => handle::destroy::<vk::CommandPool> [1.0];
    PFN_vkResetCommandPool => reset_pool [1.0];
    PFN_vkTrimCommandPool => trim_pool [1.1, "VK_KHR_maintenance1"];
    PFN_vkAllocateCommandBuffers => allocate [1.0];
    PFN_vkFreeCommandBuffers => free [1.0];
    PFN_vkBeginCommandBuffer => begin [1.0];
    PFN_vkEndCommandBuffer => CommandBuffer::end [1.0];
    PFN_vkResetCommandBuffer => reset [1.0];
    PFN_vkCmdExecuteCommands => execute [1.0];
    PFN_vkCmdSetDeviceMask => set_device_mask [1.1, "VK_KHR_device_group"];
}

/// A pool only lists its command buffers; each has its own memory.
pub struct CommandPool {
    buffers: Mutex<FxHashSet<vk::CommandBuffer>>,
    allocator: Allocator,
}

object!(vk::CommandPool => CommandPool);

impl Drop for CommandPool {
    fn drop(&mut self) {
        // SAFETY: the pool lists live command buffers, which end with it.
        self.buffers
            .get_mut()
            .drain()
            .for_each(|handle| drop(unsafe { Dispatchable::<CommandBuffer>::destroy(handle) }));
    }
}

fn create_pool(_: vk::Device, _: &vk::CommandPoolCreateInfo, allocator: Allocator, out: &mut vk::CommandPool) {
    *out = Object::create(CommandPool {
        buffers: Mutex::default(),
        allocator,
    });
}

fn reset_pool(_: vk::Device, pool: &CommandPool, flags: vk::CommandPoolResetFlags) {
    for &handle in pool.buffers.lock().iter() {
        // SAFETY: the pool lists live command buffers, and by valid usage no other thread is using them.
        let commands = unsafe { &mut *Dispatchable::<CommandBuffer>::address(handle) };
        commands.reset(flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES));
    }
}

fn trim_pool(_: vk::Device, pool: &CommandPool, _: vk::CommandPoolTrimFlags) {
    pool.buffers.lock().shrink_to_fit();
}

fn allocate(device: &LogicalDevice, info: &vk::CommandBufferAllocateInfo, out: *mut vk::CommandBuffer) -> Result<()> {
    // SAFETY: valid usage: the pool is alive, and there is room for the count.
    let (pool, out) = unsafe { (info.command_pool.get(), slice_mut(out, info.command_buffer_count)) };
    pool.allocator.make_current();
    out.fill(vk::CommandBuffer::null());
    let outcome = out.iter_mut().try_for_each(|out| {
        let mut commands = CommandBuffer::default();
        commands.keeps_labels = device.device.is_profiled();
        commands.secondary = info.level == vk::CommandBufferLevel::SECONDARY;
        commands.clamps_depth_to_unit = device.clamps_depth_to_unit;
        commands.frame_sources = device.device.settings.capture.sources;
        commands.strict = device.device.settings.strict;
        *out = Dispatchable::create(commands)?;
        pool.buffers.lock().insert(*out);
        Ok(())
    });
    if outcome.is_err() {
        free(vk::Device::null(), pool, info.command_buffer_count, out.as_ptr());
        out.fill(vk::CommandBuffer::null());
    }
    outcome
}

fn free(_: vk::Device, pool: &CommandPool, count: u32, handles: *const vk::CommandBuffer) {
    // SAFETY: valid usage: `count` handles, which the application gives up; those that the pool lists are alive.
    unsafe {
        for &handle in slice(handles, count)
            .iter()
            .filter(|handle| pool.buffers.lock().remove(handle))
        {
            Dispatchable::<CommandBuffer>::destroy(handle);
        }
    }
}

fn begin(commands: &mut CommandBuffer, info: &vk::CommandBufferBeginInfo) -> Result<()> {
    commands.reset(false);
    if commands.secondary
        // SAFETY: valid usage: the inheritance of a secondary command buffer is valid.
        && let Some(inheritance) = unsafe { info.p_inheritance_info.as_ref() }
    {
        inherit_heaps(commands, inheritance);
    }
    if commands.secondary && info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE) {
        // SAFETY: valid usage: such a command buffer has its inheritance, whose render pass is null or alive.
        let (inheritance, pass) = unsafe {
            (
                &*info.p_inheritance_info,
                (*info.p_inheritance_info).render_pass.try_get(),
            )
        };
        commands.state_mut().attachment_map = match pass {
            Some(pass) => pass.subpass(inheritance.subpass as usize)?.attachment_map(),
            None => rendering::default_map(),
        };
        if pass.is_none() {
            // SAFETY: valid usage.
            unsafe { inheritance.find() }
                .into_iter()
                .for_each(|info| rendering::set_locations(commands, info));
            // SAFETY: valid usage.
            unsafe { inheritance.find() }
                .into_iter()
                .for_each(|info| rendering::set_input_indices(commands, info));
        }
    }
    Ok(())
}

fn reset(commands: &mut CommandBuffer, flags: vk::CommandBufferResetFlags) {
    commands.reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
}

fn execute(commands: &mut CommandBuffer, count: u32, handles: *const vk::CommandBuffer) {
    // SAFETY: valid usage: `count` live command buffers other than this one.
    for secondary in unsafe {
        slice(handles, count)
            .iter()
            .map(|&it| &*Dispatchable::<CommandBuffer>::address(it))
    } {
        match secondary.finished() {
            Ok(recording) => commands.execute(recording),
            Err(error) => commands.fail(error),
        }
    }
}

/// A group has one device, so the only valid mask is the one in effect.
fn set_device_mask(_: vk::CommandBuffer, _: u32) {}
