//! Device memory that is passed around as a file descriptor.

use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};

use ash::vk::{self, ExternalMemoryHandleTypeFlags as HandleType};
use device::Result;
use device::memory::Memory;

use super::memory::{bad_handle, expect_type};
use crate::abi::{Chain, Object, entry_points};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkGetMemoryFdKHR => export ["VK_KHR_external_memory_fd"];
    PFN_vkGetMemoryFdPropertiesKHR => fd_properties ["VK_KHR_external_memory_fd"];
}

/// The memory that an allocation imports, if any. The file descriptor becomes the driver's only if that succeeds.
pub(super) fn import(device: &LogicalDevice, info: &vk::MemoryAllocateInfo) -> Result<Option<Memory>> {
    // SAFETY: valid usage.
    let import = unsafe { info.find::<vk::ImportMemoryFdInfoKHR>() };
    let Some(import) = import.filter(|import| !import.handle_type.is_empty()) else {
        return Ok(None);
    };
    let size = info.allocation_size;
    expect_type(import.handle_type, HandleType::OPAQUE_FD)?;
    if import.fd < 0 {
        return Err(bad_handle(format!("{} is not a file descriptor", import.fd)));
    }
    // SAFETY: valid usage: the file descriptor is open.
    let memory = Memory::import_file(&device.heap, unsafe { BorrowedFd::borrow_raw(import.fd) }, size)?;
    // SAFETY: valid usage: the application has given it up, and the memory holds a duplicate.
    drop(unsafe { OwnedFd::from_raw_fd(import.fd) });
    Ok(Some(memory))
}

fn export(_: vk::Device, info: &vk::MemoryGetFdInfoKHR, out: &mut i32) -> Result<()> {
    expect_type(info.handle_type, HandleType::OPAQUE_FD)?;
    // SAFETY: valid usage.
    *out = unsafe { info.memory.get() }.export()?.into_raw_fd();
    Ok(())
}

/// Opaque file descriptors, the only kind there is, cannot be asked about.
fn fd_properties(_: vk::Device, ty: HandleType, _: i32, _: *mut vk::MemoryFdPropertiesKHR) -> Result<()> {
    Err(bad_handle(format!("a memory handle of type {ty:?} has no properties")))
}
