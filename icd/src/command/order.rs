//! Barriers, events and conditional rendering. Every barrier orders all commands, so stages and access masks say
//! nothing that matters. Layouts matter only to [a strict device](super::discard).

use ash::vk;
use device::command::CommandBuffer;
use device::sync::Event;

use super::discard;
use crate::abi::{Object, entry_points, slice};

entry_points! {
    PFN_vkCmdPipelineBarrier => barrier [1.0];
    PFN_vkCmdPipelineBarrier2 => barrier2 [1.3, "VK_KHR_synchronization2"];
    PFN_vkCmdSetEvent => set_event::<Stages, true> [1.0];
    PFN_vkCmdSetEvent2 => set_event2 [1.3, "VK_KHR_synchronization2"];
    PFN_vkCmdResetEvent => set_event::<Stages, false> [1.0];
    PFN_vkCmdResetEvent2 => set_event::<vk::PipelineStageFlags2, false> [1.3, "VK_KHR_synchronization2"];
    PFN_vkCmdWaitEvents => wait_events [1.0];
    PFN_vkCmdWaitEvents2 => wait_events2 [1.3, "VK_KHR_synchronization2"];
    PFN_vkCmdBeginConditionalRenderingEXT => begin_condition ["VK_EXT_conditional_rendering"];
    PFN_vkCmdEndConditionalRenderingEXT => end_condition ["VK_EXT_conditional_rendering"];
}

type Stages = vk::PipelineStageFlags;

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn barrier(
    commands: &mut CommandBuffer,
    _: Stages,
    _: Stages,
    _: vk::DependencyFlags,
    _: u32,
    _: *const vk::MemoryBarrier,
    _: u32,
    _: *const vk::BufferMemoryBarrier,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier,
) {
    commands.barrier();
    discard::of_barriers(commands, image_count, images);
}

fn barrier2(commands: &mut CommandBuffer, info: &vk::DependencyInfo) {
    commands.barrier();
    discard::of_dependency(commands, info);
}

fn set_event<Scope, const SET: bool>(commands: &mut CommandBuffer, event: &Event, _: Scope) {
    commands.set_event(event, SET);
}

fn set_event2(commands: &mut CommandBuffer, event: &Event, info: &vk::DependencyInfo) {
    discard::of_dependency(commands, info);
    commands.set_event(event, true);
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn wait_events(
    commands: &mut CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: Stages,
    _: Stages,
    _: u32,
    _: *const vk::MemoryBarrier,
    _: u32,
    _: *const vk::BufferMemoryBarrier,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier,
) {
    wait_events2(commands, count, events, std::ptr::null());
    discard::of_barriers(commands, image_count, images);
}

fn wait_events2(commands: &mut CommandBuffer, count: u32, events: *const vk::Event, infos: *const vk::DependencyInfo) {
    // SAFETY: valid usage: `count` live events.
    unsafe {
        slice(events, count)
            .iter()
            .for_each(|event| commands.wait_event(event.get()))
    };
    // SAFETY: valid usage: a dependency for each event, unless the older command gives none.
    for info in unsafe { slice(infos, count) } {
        discard::of_wait(commands, info);
    }
}

fn begin_condition(commands: &mut CommandBuffer, info: &vk::ConditionalRenderingBeginInfoEXT) {
    // SAFETY: valid usage: the buffer is alive.
    let word = unsafe { info.buffer.get() }.rest(info.offset);
    commands.set_condition(Some((
        word,
        info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED),
    )));
}

fn end_condition(commands: &mut CommandBuffer) {
    commands.set_condition(None);
}
