//! `swiftlet info`: opens the library as a program would, and says what it finds.

use anyhow::{Context, Result};
use ash::vk;
use libloading::Library;
use reactor::Backend;

use crate::installation::Installation;
use crate::platform;

pub fn show(layout: &Installation) -> Result<()> {
    println!("version   {}", env!("CARGO_PKG_VERSION"));
    println!("manifest  {}", layout.manifest.display());
    println!("library   {}", layout.library.display());
    println!("back end  {}", Backend::chosen()?);
    println!("threads   {}", device::Settings::from_env()?.threads);
    let Description { name, vulkan, driver } = describe(layout)?;
    println!("device    {name}, Vulkan {vulkan}");
    println!("driver    {driver}");
    let (loader, source) = platform::LOADER;
    if has_loader() {
        println!("loader    {loader}");
    } else {
        println!("loader    missing; most programs need {loader} ({source})");
    }
    #[cfg(windows)]
    platform::show_registration();
    Ok(())
}

/// Prints one object, or nothing if the set-up is broken.
pub fn show_json(layout: &Installation) -> Result<()> {
    let Description { name, vulkan, driver } = describe(layout)?;
    let results_version: Option<u32> = driver.rsplit(' ').next().and_then(|word| word.parse().ok());
    let info = serde_json::json!({
        "version": env!("CARGO_PKG_VERSION"),
        "results_version": results_version,
        "manifest": layout.manifest.to_string_lossy(),
        "library": layout.library.to_string_lossy(),
        "back_end": Backend::chosen()?.to_string(),
        "threads": device::Settings::from_env()?.threads,
        "device": name,
        "vulkan": vulkan,
        "driver": driver,
        "loader": has_loader().then_some(platform::LOADER.0),
    });
    println!("{info:#}");
    Ok(())
}

fn has_loader() -> bool {
    // SAFETY: the loader does nothing until it is called.
    unsafe { Library::new(platform::LOADER.0) }.is_ok()
}

/// What the device says of itself.
struct Description {
    name: String,
    vulkan: String,
    /// It ends with the results version.
    driver: String,
}

fn describe(layout: &Installation) -> Result<Description> {
    let (properties, driver) =
        open_device(layout).with_context(|| format!("cannot use {}", layout.library.display()))?;
    let version = properties.api_version;
    Ok(Description {
        name: properties.device_name_as_c_str()?.to_string_lossy().into(),
        vulkan: format!("{}.{}", vk::api_version_major(version), vk::api_version_minor(version)),
        driver: driver.driver_info_as_c_str()?.to_string_lossy().into(),
    })
}

/// Creates and destroys a device. The driver itself explains a failure on stderr.
fn open_device(
    layout: &Installation,
) -> Result<(
    vk::PhysicalDeviceProperties,
    vk::PhysicalDeviceDriverProperties<'static>,
)> {
    // SAFETY: the library is our driver; it outlives the instance, and the instance the device.
    unsafe {
        let library = Library::new(&layout.library)?;
        let get_instance_proc_addr = *library.get(b"vkGetInstanceProcAddr")?;
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let instance = entry
            .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)
            .context("vkCreateInstance")?;
        let physical = *instance
            .enumerate_physical_devices()?
            .first()
            .context("it has no device")?;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        instance
            .create_device(physical, &info, None)
            .context("vkCreateDevice")?
            .destroy_device(None);
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        instance.get_physical_device_properties2(physical, &mut all);
        let properties = all.properties;
        instance.destroy_instance(None);
        Ok((properties, driver))
    }
}
