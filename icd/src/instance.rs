//! `VkInstance`, and the commands that come before there is one.

use std::ffi::c_char;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use device::guest::AUDIENCE;
use device::{Error, Result};

use crate::abi::handle::{Dispatchable, dispatchable};
use crate::abi::{Allocator, entry_points, enumerate, enumerate_with};
use crate::physical_device::PhysicalDevice;
use crate::support::{self, API_VERSION, Enabled, table::INSTANCE_EXTENSIONS};

entry_points! {
    PFN_vkEnumerateInstanceVersion => version [1.1];
    PFN_vkEnumerateInstanceExtensionProperties => extensions [1.0];
    PFN_vkEnumerateInstanceLayerProperties => layers [1.0];
    PFN_vkCreateInstance => create [1.0];
    PFN_vkDestroyInstance => destroy [1.0];
    PFN_vkEnumeratePhysicalDevices => physical_devices [1.0];
    PFN_vkEnumeratePhysicalDeviceGroups => groups [1.1, "VK_KHR_device_group_creation"];
}

/// What a `VkInstance` stands for.
pub struct Instance {
    pub enabled: Enabled,
    physical: vk::PhysicalDevice,
}

dispatchable!(vk::Instance => Instance, &Instance, |instance| &*instance);

fn version(out: &mut u32) {
    *out = API_VERSION;
}

fn extensions(layer: *const c_char, count: &mut u32, out: *mut vk::ExtensionProperties) -> vk::Result {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { support::enumerate(INSTANCE_EXTENSIONS, layer, count, out) }
}

fn layers(count: &mut u32, _: *mut vk::LayerProperties) {
    *count = 0;
}

fn create(info: &vk::InstanceCreateInfo, _: Allocator, out: &mut vk::Instance) -> vk::Result {
    static INSTANCES: AtomicU64 = AtomicU64::new(0);
    static NAMES_CHECKED: Once = Once::new();
    AUDIENCE.set(INSTANCES.fetch_add(1, Ordering::Relaxed) + 1);
    let _listeners = crate::debug::during_creation(info);
    NAMES_CHECKED.call_once(device::settings::warn_of_unknown_names);
    match Instance::new(info).and_then(Dispatchable::create) {
        Ok(instance) => *out = instance,
        Err(error) => return error.report(),
    }
    vk::Result::SUCCESS
}

impl Instance {
    fn new(info: &vk::InstanceCreateInfo) -> Result<Self> {
        crate::logging::open_journal()?;
        // SAFETY: valid usage: the application's description is null or valid, and so is the list of names.
        let (application, extensions) = unsafe {
            let extensions = support::enable(
                INSTANCE_EXTENSIONS,
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            );
            (info.p_application_info.as_ref(), extensions?)
        };
        let version = application.map_or(0, |application| application.api_version);
        reactor::Backend::chosen().map_err(|error| Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, error))?;
        let minor_version = vk::api_version_minor(version.clamp(vk::API_VERSION_1_0, API_VERSION));
        let enabled = Enabled {
            minor_version,
            extensions,
        };
        Ok(Self {
            physical: Dispatchable::create(PhysicalDevice::new(enabled.clone())?)?,
            enabled,
        })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the handle was made for this instance, and the application gives it up with that.
        unsafe { Dispatchable::<PhysicalDevice>::destroy(self.physical) };
    }
}

fn destroy(instance: vk::Instance, _: Allocator) {
    // SAFETY: valid usage: the application gives the instance up.
    unsafe { Dispatchable::<Instance>::destroy(instance) };
}

fn physical_devices(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDevice) -> vk::Result {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { enumerate([instance.physical], count, out) }
}

fn groups(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDeviceGroupProperties) -> vk::Result {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe {
        enumerate_with([instance.physical], count, out, |group, physical| {
            group.physical_devices = Default::default();
            (
                group.physical_device_count,
                group.physical_devices[0],
                group.subset_allocation,
            ) = (1, physical, vk::FALSE);
        })
    }
}
