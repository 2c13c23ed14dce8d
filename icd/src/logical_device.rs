//! `VkDevice` and its queues.

use std::collections::BTreeSet;
use std::sync::Arc;

use ash::vk;
use device::Submission;
use device::command::CommandBuffer;
use device::memory::Heap;
use device::{Device, Error, Result, Settings};
use parking_lot::Mutex;

use crate::abi::handle::{Dispatchable, dispatchable};
use crate::abi::{Allocator, Chain, entry_points, slice};
use crate::memory_types::MemoryTypes;
use crate::physical_device::PhysicalDevice;
use crate::support::{self, Enabled, Identity, Profile, table::DEVICE_EXTENSIONS};

entry_points! {
    PFN_vkCreateDevice => create [1.0];
    PFN_vkDestroyDevice => destroy [1.0];
    PFN_vkGetDeviceQueue => get_queue [1.0];
    PFN_vkGetDeviceQueue2 => get_queue2 [1.1];
    PFN_vkGetDeviceGroupPeerMemoryFeatures => peer_memory [1.1, "VK_KHR_device_group"];
    PFN_vkDeviceWaitIdle => wait_idle [1.0];
    PFN_vkQueueWaitIdle => queue_wait_idle [1.0];
}

/// What a `VkDevice` stands for.
pub struct LogicalDevice {
    pub device: Arc<Device>,
    pub heap: Arc<Heap>,
    pub memory_types: MemoryTypes,
    pub identity: Identity,
    pub profile: Option<Arc<Profile>>,
    /// The extensions of both the instance and the device.
    pub enabled: Enabled,
    /// Whether depths are clamped to [0, 1] also in float attachments.
    pub clamps_depth_to_unit: bool,
    /// The indices of the custom border colours that are registered.
    pub border_indices: Mutex<BTreeSet<u32>>,
    queues: Vec<(QueueName, vk::Queue)>,
}

/// A queue's flags, family and index.
type QueueName = (vk::DeviceQueueCreateFlags, u32, u32);

/// What a `VkQueue` stands for.
pub struct Queue {
    pub device: Arc<Device>,
    /// Its number among all queues of the device.
    pub index: usize,
}

impl Queue {
    /// Hands the queue a submission.
    pub fn submit(&self, submission: Submission) -> Result<()> {
        self.device.submit(self.index, submission)
    }
}

dispatchable!(vk::Device => LogicalDevice, &LogicalDevice, |logical| &*logical);
dispatchable!(vk::Device => LogicalDevice, &Arc<Device>, |logical| &(*logical).device);
dispatchable!(vk::Device => LogicalDevice, &Device, |logical| &(*logical).device);
dispatchable!(vk::Queue => Queue, &Queue, |queue| &*queue);
dispatchable!(vk::CommandBuffer => CommandBuffer, &mut CommandBuffer, |commands| &mut *commands);

fn create(physical: &PhysicalDevice, info: &vk::DeviceCreateInfo, _: Allocator, out: &mut vk::Device) -> Result<()> {
    let mut enabled = physical.enabled.clone();
    let profile = physical.profile.as_deref();
    // SAFETY: valid usage: as many names as the count says.
    let extensions = unsafe {
        support::enable(
            DEVICE_EXTENSIONS,
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
        )
    }?;
    if let Some(profile) = profile {
        profile.check_extensions(&extensions)?;
        enabled.minor_version = enabled.minor_version.min(vk::api_version_minor(profile.api_version));
    }
    enabled.extensions.extend(extensions);
    // SAFETY: valid usage.
    unsafe { support::check_features(profile, info) }?;

    let mut names = Vec::new();
    // SAFETY: valid usage: as many descriptions as the count says.
    for wanted in unsafe { slice(info.p_queue_create_infos, info.queue_create_info_count) } {
        let family = wanted.queue_family_index;
        let count = wanted.queue_count;
        if physical
            .queue_families()
            .get(family as usize)
            .is_none_or(|family| count > family.queue_count)
        {
            let reason = format!("there is no queue family {family} with {count} queues");
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, reason));
        }
        names.extend((0..count).map(|index| (wanted.flags, family, index)));
    }

    // Finding out now gives a clear refusal in place of a device that is lost at its first draw.
    reactor::Backend::current().check_memory().map_err(|error| {
        Error::new(
            vk::Result::ERROR_INITIALIZATION_FAILED,
            format!("shaders need executable memory, or SWIFTLET_BACKEND=interpreter: {error}"),
        )
    })?;

    let settings = Settings {
        subgroup_size: profile.map(Profile::subgroup_size),
        ..Settings::from_env()?
    };
    let device = Device::new(settings, names.len())?;
    let mut logical = LogicalDevice {
        device,
        heap: physical.heap.clone(),
        memory_types: physical.memory_types.clone(),
        identity: physical.identity,
        profile: physical.profile.clone(),
        clamps_depth_to_unit: clamps_depth_to_unit(info, &enabled),
        enabled,
        border_indices: Mutex::default(),
        queues: Vec::new(),
    };
    for (index, name) in names.into_iter().enumerate() {
        let device = logical.device.clone();
        logical
            .queues
            .push((name, Dispatchable::create(Queue { device, index })?));
    }
    *out = Dispatchable::create(logical)?;
    Ok(())
}

fn clamps_depth_to_unit(info: &vk::DeviceCreateInfo, enabled: &Enabled) -> bool {
    // SAFETY: valid usage.
    let features = unsafe { info.find::<vk::PhysicalDeviceDepthClampZeroOneFeaturesEXT>() };
    features.is_some_and(|features| features.depth_clamp_zero_one != vk::FALSE)
        && !enabled.extensions.contains(&"VK_EXT_depth_range_unrestricted")
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        self.device.shut_down();
        for &(_, queue) in &self.queues {
            // SAFETY: the handle was made for this device, and the application gives it up with that.
            unsafe { Dispatchable::<Queue>::destroy(queue) };
        }
    }
}

fn destroy(device: vk::Device, _: Allocator) {
    // SAFETY: valid usage: the application gives the device up.
    unsafe { Dispatchable::<LogicalDevice>::destroy(device) };
}

fn get_queue(device: &LogicalDevice, family: u32, index: u32, out: &mut vk::Queue) {
    get_queue2(
        device,
        &vk::DeviceQueueInfo2::default()
            .queue_family_index(family)
            .queue_index(index),
        out,
    );
}

fn get_queue2(device: &LogicalDevice, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
    let wanted = (info.flags, info.queue_family_index, info.queue_index);
    *out = device
        .queues
        .iter()
        .find(|(name, _)| *name == wanted)
        .map_or(vk::Queue::null(), |&(_, queue)| queue);
}

fn peer_memory(_: vk::Device, _: u32, _: u32, _: u32, out: &mut vk::PeerMemoryFeatureFlags) {
    use vk::PeerMemoryFeatureFlags as F;
    *out = F::COPY_SRC | F::COPY_DST | F::GENERIC_SRC | F::GENERIC_DST;
}

fn wait_idle(logical: &LogicalDevice) -> Result<()> {
    (0..logical.queues.len()).try_for_each(|queue| logical.device.wait_idle(queue))
}

fn queue_wait_idle(queue: &Queue) -> Result<()> {
    queue.device.wait_idle(queue.index)
}
