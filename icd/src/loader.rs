//! The four exported functions: version 7 of the loader's interface to drivers, and the entry for direct use.

use std::ffi::c_char;

use ash::vk::{self, Handle};

use crate::abi::entry::{Level, guard};
use crate::abi::handle::Dispatchable;
use crate::abi::string;
use crate::dispatch;
use crate::instance::Instance;

const INTERFACE_VERSION: u32 = 7;
/// From this version on, the loader lets a driver own its surfaces.
const OLDEST_INTERFACE_VERSION: u32 = 3;

/// Agrees on the version of the loader's interface.
///
/// # Safety
/// `version` must point to the newest version that the loader has.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: *mut u32) -> vk::Result {
    // SAFETY: the caller's promise.
    match unsafe { version.as_mut() } {
        Some(version) if *version >= OLDEST_INTERFACE_VERSION => *version = INTERFACE_VERSION.min(*version),
        _ => return vk::Result::ERROR_INCOMPATIBLE_DRIVER,
    }
    vk::Result::SUCCESS
}

/// [`vkGetInstanceProcAddr`], which for the loader also finds the functions of its interface.
///
/// # Safety
/// As for [`vkGetInstanceProcAddr`].
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's promise.
    unsafe { look_up(instance, name, |_| true) }
}

/// Looks up a command that is dispatched on a physical device.
///
/// # Safety
/// As for [`vkGetInstanceProcAddr`].
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's promise.
    unsafe { look_up(instance, name, |level| level == Level::PhysicalDevice) }
}

/// Looks up a command.
///
/// # Safety
/// `instance` must be null or alive, and `name` must be a terminated string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's promise.
    unsafe { look_up(instance, name, |_| true) }
}

/// The driver as linked into this program, for use with `ash` and no Vulkan loader.
pub fn entry() -> ash::Entry {
    // SAFETY: the function follows Vulkan's rules for `vkGetInstanceProcAddr`, and is never unloaded.
    unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) }
}

/// [`vkGetInstanceProcAddr`] under a private name: the address of the exported one may be that of a loader in the
/// same process.
unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's promise.
    unsafe { look_up(instance, name, |_| true) }
}

/// # Safety
/// As for [`vkGetInstanceProcAddr`].
unsafe fn look_up(instance: vk::Instance, name: *const c_char, wanted: fn(Level) -> bool) -> vk::PFN_vkVoidFunction {
    guard(|| {
        crate::logging::install();
        // SAFETY: the caller's promise.
        let (instance, name) = unsafe {
            (
                (!instance.is_null()).then(|| &*Dispatchable::<Instance>::address(instance)),
                string(name),
            )
        };
        let (level, address) = match &*name {
            "vkGetInstanceProcAddr" => (Level::Instance, get_instance_proc_addr as *const ()),
            "vk_icdNegotiateLoaderICDInterfaceVersion" => {
                (Level::Global, vk_icdNegotiateLoaderICDInterfaceVersion as *const ())
            }
            "vk_icdGetPhysicalDeviceProcAddr" => (Level::Global, vk_icdGetPhysicalDeviceProcAddr as *const ()),
            name => dispatch::for_instance(instance, name)?,
        };
        dispatch::function(address).filter(|_| wanted(level))
    })
}
