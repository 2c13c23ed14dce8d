//! `VkDevice` and `VkQueue`.

use std::sync::Arc;

use ash::vk;
use device::Device;
use device::command::CommandBuffer;
use device::queue::Submission;

use crate::abi::handle::dispatchable;

/// What a `VkDevice` stands for.
pub struct LogicalDevice {
    pub device: Arc<Device>,
}

/// What a `VkQueue` stands for.
pub struct Queue {
    pub device: Arc<Device>,
    index: usize,
}

impl Queue {
    /// Hands the queue a submission.
    pub fn submit(&self, submission: Submission) -> device::Result<()> {
        self.device.submit(self.index, submission)
    }
}

dispatchable!(vk::Device => LogicalDevice, &LogicalDevice, |logical| &*logical);
dispatchable!(vk::Device => LogicalDevice, &Arc<Device>, |logical| &(*logical).device);
dispatchable!(vk::Device => LogicalDevice, &Device, |logical| &(*logical).device);
dispatchable!(vk::Queue => Queue, &Queue, |queue| &*queue);
dispatchable!(vk::CommandBuffer => CommandBuffer, &mut CommandBuffer, |commands| &mut *commands);
