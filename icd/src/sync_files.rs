//! Fences and semaphores that are passed around as file descriptors.

use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};

use ash::vk;
use device::sync::{Payload, Timeline};
use device::{Error, Result};

use crate::abi::{Object, entry_points};

entry_points! {
    PFN_vkGetFenceFdKHR => get_fence_fd ["VK_KHR_external_fence_fd"];
    PFN_vkImportFenceFdKHR => import_fence_fd ["VK_KHR_external_fence_fd"];
    PFN_vkGetSemaphoreFdKHR => get_semaphore_fd ["VK_KHR_external_semaphore_fd"];
    PFN_vkImportSemaphoreFdKHR => import_semaphore_fd ["VK_KHR_external_semaphore_fd"];
}

/// Gives a payload the timeline behind `fd`, which is closed only on success.
fn import(payload: &Payload, is_opaque: bool, fd: i32, temporary: bool) -> Result<()> {
    if !is_opaque || fd < 0 {
        let reason = "only opaque file descriptors can be imported";
        return Err(Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, reason));
    }
    // SAFETY: valid usage: the descriptor is open, and it is dropped only once the import has made it ours.
    let file = std::mem::ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(fd) });
    payload.import(Timeline::import(file.as_fd())?, temporary);
    drop(std::mem::ManuallyDrop::into_inner(file));
    Ok(())
}

fn get_fence_fd(_: vk::Device, info: &vk::FenceGetFdInfoKHR, out: &mut i32) -> Result<()> {
    // SAFETY: valid usage: the fence is alive.
    *out = unsafe { info.fence.get() }.payload.timeline().export()?.into_raw_fd();
    Ok(())
}

fn import_fence_fd(_: vk::Device, info: &vk::ImportFenceFdInfoKHR) -> Result<()> {
    let is_opaque = info.handle_type == vk::ExternalFenceHandleTypeFlags::OPAQUE_FD;
    // SAFETY: valid usage: the fence is alive.
    import(
        &unsafe { info.fence.get() }.payload,
        is_opaque,
        info.fd,
        info.flags.contains(vk::FenceImportFlags::TEMPORARY),
    )
}

fn get_semaphore_fd(_: vk::Device, info: &vk::SemaphoreGetFdInfoKHR, out: &mut i32) -> Result<()> {
    // SAFETY: valid usage: the semaphore is alive.
    *out = unsafe { info.semaphore.get() }
        .payload
        .timeline()
        .export()?
        .into_raw_fd();
    Ok(())
}

fn import_semaphore_fd(_: vk::Device, info: &vk::ImportSemaphoreFdInfoKHR) -> Result<()> {
    let is_opaque = info.handle_type == vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    let temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    // SAFETY: valid usage: the semaphore is alive.
    import(&unsafe { info.semaphore.get() }.payload, is_opaque, info.fd, temporary)
}
