//! `swiftlet info`: opens the library as a program would, and says what it finds.

use anyhow::{Context, Result};
use ash::vk;
use libloading::Library;
use reactor::Backend;

use crate::installation::Installation;

pub fn show(layout: &Installation) -> Result<()> {
    println!("version   {}", env!("CARGO_PKG_VERSION"));
    println!("manifest  {}", layout.manifest.display());
    println!("library   {}", layout.library.display());
    println!("back end  {}", Backend::chosen()?);
    println!("threads   {}", device::Settings::from_env()?.threads);
    let properties = open_device(layout).with_context(|| format!("cannot use {}", layout.library.display()))?;
    let name = properties.device_name_as_c_str()?.to_string_lossy();
    let version = properties.api_version;
    println!(
        "device    {name}, Vulkan {}.{}",
        vk::api_version_major(version),
        vk::api_version_minor(version)
    );
    // SAFETY: the loader does nothing until it is called.
    match unsafe { Library::new("libvulkan.so.1") } {
        Ok(_) => println!("loader    libvulkan.so.1"),
        Err(_) => println!("loader    missing; most programs need libvulkan.so.1 (Debian: apt install libvulkan1)"),
    }
    Ok(())
}

/// Creates and destroys a device. The driver itself explains a failure on stderr.
fn open_device(layout: &Installation) -> Result<vk::PhysicalDeviceProperties> {
    // SAFETY: the library is our driver; it outlives the instance, and the instance the device.
    unsafe {
        let library = Library::new(&layout.library)?;
        let get_instance_proc_addr = *library.get(b"vkGetInstanceProcAddr")?;
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let instance = entry
            .create_instance(&vk::InstanceCreateInfo::default(), None)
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
        let properties = instance.get_physical_device_properties(physical);
        instance.destroy_instance(None);
        Ok(properties)
    }
}
