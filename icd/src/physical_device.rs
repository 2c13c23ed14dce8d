//! `VkPhysicalDevice`: its identity, its queue families, and the queries of what it supports.

use std::ffi::c_char;
use std::sync::Arc;

use ash::vk::{self, QueueFlags};
use device::image::SAMPLE_COUNTS;
use device::memory::Heap;
use device::settings::variable;
use device::{Result, Settings};

use crate::abi::handle::dispatchable;
use crate::abi::{Chain, entry_points, enumerate, enumerate_with, newer};
use crate::instance::Enabled;
use crate::support::{self, table::DEVICE_EXTENSIONS};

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

/// Any queue can do any work; the families are there for programs that look for dedicated ones.
pub const QUEUE_FAMILIES: [vk::QueueFamilyProperties; 3] = {
    const fn family(flags: u32) -> vk::QueueFamilyProperties {
        vk::QueueFamilyProperties {
            queue_flags: QueueFlags::from_raw(flags | QueueFlags::TRANSFER.as_raw()),
            queue_count: 2,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
        }
    }
    let compute = QueueFlags::COMPUTE.as_raw();
    [family(QueueFlags::GRAPHICS.as_raw() | compute), family(compute), family(0)]
};

/// What a `VkPhysicalDevice` stands for.
pub struct PhysicalDevice {
    pub heap: Arc<Heap>,
    pub identity: Identity,
    /// What its instance has enabled.
    pub enabled: Enabled,
}

/// The numbers that Khronos assigns. We have none, so they are 0 unless the user chooses others.
#[derive(Clone, Copy)]
pub struct Identity {
    pub vendor: u32,
    pub device: u32,
    pub conformance: vk::ConformanceVersion,
}

dispatchable!(vk::PhysicalDevice => PhysicalDevice, &PhysicalDevice, |physical| &*physical);

impl PhysicalDevice {
    /// Reads the settings that come before there is a device.
    pub fn new(enabled: Enabled) -> Result<Self> {
        let ids = variable("SWIFTLET_IDENTITY", "swiftlet or swiftshader", |text| match text {
            "swiftlet" => Some((0, 0)),
            "swiftshader" => Some((0x1AE0, 0xC0DE)),
            _ => None,
        })?;
        let conformance = variable("SWIFTLET_CONFORMANCE_VERSION", "four numbers such as 1.4.5.5", |text| {
            let numbers: Option<Vec<u8>> = text.split('.').map(|number| number.parse().ok()).collect();
            let [major, minor, subminor, patch] = numbers?.try_into().ok()?;
            Some(vk::ConformanceVersion { major, minor, subminor, patch })
        })?;
        let (vendor, device) = ids.unwrap_or_default();
        let identity = Identity { vendor, device, conformance: conformance.unwrap_or_default() };
        Ok(Self { heap: Heap::new(Settings::memory_from_env()?), identity, enabled })
    }
}

fn extensions(
    _: vk::PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { support::enumerate(DEVICE_EXTENSIONS, layer, count, out) }
}

fn none<T>(_: vk::PhysicalDevice, count: &mut u32, _: *mut T) {
    *count = 0;
}

fn features(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
    let mut all = vk::PhysicalDeviceFeatures2::default();
    // SAFETY: nothing is chained to it.
    unsafe { support::write_features(&mut all) };
    *out = all.features;
}

fn features2(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
    // SAFETY: valid usage.
    unsafe { support::write_features(out) };
}

fn properties(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    let mut all = vk::PhysicalDeviceProperties2::default();
    properties2(physical, &mut all);
    *out = all.properties;
}

fn properties2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
    support::properties::write(&physical.identity, out);
}

fn families(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties) {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate(QUEUE_FAMILIES, count, out) };
}

fn families2(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties2) {
    use vk::QueueGlobalPriorityKHR as Priority;
    let write = |out: &mut vk::QueueFamilyProperties2, family| {
        out.queue_family_properties = family;
        if let Some(out) = out.find_mut::<vk::QueueFamilyGlobalPriorityPropertiesKHR>() {
            *out = out.priorities(&[Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME]);
        }
        if let Some(out) = out.find_mut::<newer::QueueFamilyOwnershipTransferProperties>() {
            out.optimal_image_transfer_to_queue_families = (1 << QUEUE_FAMILIES.len()) - 1;
        }
    };
    // SAFETY: valid usage: `out` is null or has room for `count`.
    let _ = unsafe { enumerate_with(QUEUE_FAMILIES, count, out, write) };
}

fn multisample_properties(
    _: vk::PhysicalDevice,
    samples: vk::SampleCountFlags,
    out: &mut vk::MultisamplePropertiesEXT,
) {
    let size = SAMPLE_COUNTS.contains(samples).into();
    out.max_sample_location_grid_size = vk::Extent2D { width: size, height: size };
}
