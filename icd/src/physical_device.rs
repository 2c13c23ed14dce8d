//! `VkPhysicalDevice`: the queries of what it supports.

use std::ffi::c_char;
use std::sync::Arc;

use ash::vk;
use device::image::SAMPLE_COUNTS;
use device::memory::Heap;
use device::{Result, Settings};

use crate::abi::handle::dispatchable;
use crate::abi::{Chain, entry_points, enumerate, enumerate_with, newer, newest};
use crate::memory_types::MemoryTypes;
use crate::support::table::DEVICE_EXTENSIONS;
use crate::support::{self, Enabled, Identity, Profile, QUEUE_FAMILIES};

entry_points! {
    PFN_vkEnumerateDeviceExtensionProperties => extensions [1.0];
    PFN_vkEnumerateDeviceLayerProperties => none::<vk::LayerProperties> [1.0];
    PFN_vkGetPhysicalDeviceToolProperties => none::<vk::PhysicalDeviceToolProperties> [1.3, "VK_EXT_tooling_info"];
    PFN_vkGetPhysicalDeviceFeatures => features [1.0];
    PFN_vkGetPhysicalDeviceFeatures2 => features2 [1.1, "VK_KHR_get_physical_device_properties2"];
    PFN_vkGetPhysicalDeviceProperties => properties [1.0];
    PFN_vkGetPhysicalDeviceProperties2 => properties2 [1.1, "VK_KHR_get_physical_device_properties2"];
    PFN_vkGetPhysicalDeviceQueueFamilyProperties => families [1.0];
    PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => families2 [1.1, "VK_KHR_get_physical_device_properties2"];
    PFN_vkGetPhysicalDeviceMultisamplePropertiesEXT => multisample_properties ["VK_EXT_sample_locations"];
}

/// What a `VkPhysicalDevice` stands for.
pub struct PhysicalDevice {
    pub heap: Arc<Heap>,
    pub memory_types: MemoryTypes,
    pub identity: Identity,
    pub profile: Option<Arc<Profile>>,
    /// What its instance has enabled.
    pub enabled: Enabled,
}

dispatchable!(vk::PhysicalDevice => PhysicalDevice, &PhysicalDevice, |physical| &*physical);

impl PhysicalDevice {
    /// Reads the settings that come before there is a device.
    pub fn new(enabled: Enabled) -> Result<Self> {
        let profile = Profile::from_env()?;
        let listed_types = profile.as_deref().and_then(MemoryTypes::of_profile);
        Ok(Self {
            heap: Heap::new(Settings::memory_from_env()?),
            memory_types: listed_types.unwrap_or(MemoryTypes::new(Settings::strict_from_env()?.is_some())),
            identity: Identity::from_env()?,
            profile,
            enabled,
        })
    }

    /// The driver's queue families, or the profile's.
    pub fn queue_families(&self) -> &[vk::QueueFamilyProperties] {
        self.profile
            .as_ref()
            .map_or(&QUEUE_FAMILIES, |profile| &profile.queue_families)
    }
}

fn extensions(
    physical: &PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let is_offered = |name| physical.profile.as_ref().is_none_or(|profile| profile.has(name));
    let offered = DEVICE_EXTENSIONS.iter().filter(|extension| is_offered(extension.name));
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { support::enumerate(offered, layer, count, out) }
}

fn none<T>(_: vk::PhysicalDevice, count: &mut u32, _: *mut T) {
    *count = 0;
}

fn features(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
    let mut all = vk::PhysicalDeviceFeatures2::default();
    // SAFETY: nothing is chained to it.
    unsafe { support::write_features(physical.profile.as_deref(), &mut all) };
    *out = all.features;
}

fn features2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
    // SAFETY: valid usage.
    unsafe { support::write_features(physical.profile.as_deref(), out) };
}

fn properties(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    let mut all = vk::PhysicalDeviceProperties2::default();
    properties2(physical, &mut all);
    *out = all.properties;
}

fn properties2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
    support::properties::write(&physical.identity, out);
    if let Some(profile) = &physical.profile {
        // SAFETY: valid usage, and the chain has just been filled in.
        unsafe { profile.lower_properties(out) };
    }
}

fn families(physical: &PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties) {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate(physical.queue_families().iter().copied(), count, out) };
}

fn families2(physical: &PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties2) {
    use vk::QueueGlobalPriorityKHR as Priority;
    let families = physical.queue_families();
    let write = |out: &mut vk::QueueFamilyProperties2, &family: &vk::QueueFamilyProperties| {
        out.queue_family_properties = family;
        // SAFETY: valid usage.
        if let Some(out) = unsafe { out.find_mut::<vk::QueueFamilyGlobalPriorityPropertiesKHR>() } {
            *out = out.priorities(&[Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME]);
        }
        // SAFETY: valid usage.
        if let Some(out) = unsafe { out.find_mut::<newer::QueueFamilyOwnershipTransferProperties>() } {
            out.optimal_image_transfer_to_queue_families = (1 << families.len()) - 1;
        }
        // SAFETY: valid usage.
        if let Some(out) = unsafe { out.find_mut::<newest::OptimalImageTransferGranularity>() } {
            out.optimal_image_transfer_granularity = family.min_image_transfer_granularity;
        }
    };
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate_with(families, count, out, write) };
}

fn multisample_properties(
    _: vk::PhysicalDevice,
    samples: vk::SampleCountFlags,
    out: &mut vk::MultisamplePropertiesEXT,
) {
    let size = SAMPLE_COUNTS.contains(samples).into();
    out.max_sample_location_grid_size = vk::Extent2D {
        width: size,
        height: size,
    };
}
