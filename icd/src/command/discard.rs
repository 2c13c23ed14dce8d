//! The image barriers that leave the undefined layout, after which a strict device has garbage in the image.

use ash::vk;
use device::command::CommandBuffer;
use device::transfer::discards;

use crate::abi::{Object, slice};

/// `VK_DEPENDENCY_ASYMMETRIC_EVENT_BIT_KHR`: only the wait for the event has the image barriers.
const ASYMMETRIC_EVENT: vk::DependencyFlags =
    vk::DependencyFlags::from_raw(vulkanalia_sys::DependencyFlags::ASYMMETRIC_EVENT_KHR.bits());

/// Records the discards of a list of barriers. Both versions have these members.
macro_rules! record {
    ($commands:ident, $barriers:expr) => {
        for barrier in $barriers {
            // The layout in which another API has left an image has no name in Vulkan, so programs give the undefined one.
            let outside = [vk::QUEUE_FAMILY_EXTERNAL, vk::QUEUE_FAMILY_FOREIGN_EXT];
            if discards(barrier.old_layout, barrier.new_layout) && !outside.contains(&barrier.src_queue_family_index) {
                $commands.discard(barrier.image.get(), &barrier.subresource_range);
            }
        }
    };
}

/// Records the discards of Vulkan 1.0's barriers.
pub(super) fn of_barriers(commands: &mut CommandBuffer, count: u32, barriers: *const vk::ImageMemoryBarrier) {
    if commands.strict.is_some() {
        // SAFETY: valid usage: `count` barriers, whose images are alive while the commands execute.
        unsafe { record!(commands, slice(barriers, count)) };
    }
}

/// Records the discards of a dependency.
pub(super) fn of_dependency(commands: &mut CommandBuffer, info: &vk::DependencyInfo) {
    if commands.strict.is_some() {
        // SAFETY: valid usage: the array has its count, and its images are alive while the commands execute.
        unsafe {
            record!(
                commands,
                slice(info.p_image_memory_barriers, info.image_memory_barrier_count)
            )
        };
    }
}

/// Records the discards of a wait for an event, unless setting the event has done them.
pub(super) fn of_wait(commands: &mut CommandBuffer, info: &vk::DependencyInfo) {
    if info.dependency_flags.contains(ASYMMETRIC_EVENT) {
        of_dependency(commands, info);
    }
}
