//! Fences and semaphores that are passed around as file descriptors.
//!
//! An opaque descriptor shares a timeline. Only the kernel's drivers can make a sync file, so exporting one waits for
//! the signal, and gives the descriptor that stands for a signalled one.

use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
use std::time::Duration;

use ash::vk;
use device::sync::{Payload, Timeline};
use device::{Device, Error, Result};

use crate::abi::{Object, entry_points};

entry_points! {
    PFN_vkGetFenceFdKHR => get_fence_fd ["VK_KHR_external_fence_fd"];
    PFN_vkImportFenceFdKHR => import_fence_fd ["VK_KHR_external_fence_fd"];
    PFN_vkGetSemaphoreFdKHR => get_semaphore_fd ["VK_KHR_external_semaphore_fd"];
    PFN_vkImportSemaphoreFdKHR => import_semaphore_fd ["VK_KHR_external_semaphore_fd"];
}

/// Stands for a sync file that is signalled.
const SIGNALLED: i32 = -1;

/// Gives a payload the timeline behind `fd`, which is closed only on success.
fn import(payload: &Payload, is_sync_file: bool, fd: i32, temporary: bool) -> Result<()> {
    let timeline = if is_sync_file && fd == SIGNALLED {
        Timeline::of_sync_file(None)
    } else if fd < 0 {
        let reason = format!("{fd} is no file descriptor");
        return Err(Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, reason));
    } else {
        // SAFETY: valid usage: the descriptor is open, and it is dropped only once the import has made it ours.
        let file = ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(fd) });
        if is_sync_file {
            Timeline::of_sync_file(Some(ManuallyDrop::into_inner(file)))
        } else {
            let timeline = Timeline::import(file.as_fd())?;
            drop(ManuallyDrop::into_inner(file));
            timeline
        }
    };
    payload.import(timeline, temporary || is_sync_file);
    Ok(())
}

fn get_fence_fd(device: &Device, info: &vk::FenceGetFdInfoKHR, out: &mut i32) -> Result<()> {
    // SAFETY: valid usage: the fence is alive.
    let fence = unsafe { info.fence.get() };
    *out = if info.handle_type == vk::ExternalFenceHandleTypeFlags::SYNC_FD {
        device.wait(&[fence.point()], true, Duration::MAX)?;
        fence.reset();
        SIGNALLED
    } else {
        fence.payload.timeline().export()?.into_raw_fd()
    };
    Ok(())
}

fn import_fence_fd(_: vk::Device, info: &vk::ImportFenceFdInfoKHR) -> Result<()> {
    let is_sync_file = info.handle_type == vk::ExternalFenceHandleTypeFlags::SYNC_FD;
    let temporary = info.flags.contains(vk::FenceImportFlags::TEMPORARY);
    // SAFETY: valid usage: the fence is alive.
    import(&unsafe { info.fence.get() }.payload, is_sync_file, info.fd, temporary)
}

fn get_semaphore_fd(device: &Device, info: &vk::SemaphoreGetFdInfoKHR, out: &mut i32) -> Result<()> {
    // SAFETY: valid usage: the semaphore is alive.
    let semaphore = unsafe { info.semaphore.get() };
    *out = if info.handle_type == vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD {
        device.wait(&[semaphore.wait_point(0)], true, Duration::MAX)?;
        SIGNALLED
    } else {
        semaphore.payload.timeline().export()?.into_raw_fd()
    };
    Ok(())
}

fn import_semaphore_fd(_: vk::Device, info: &vk::ImportSemaphoreFdInfoKHR) -> Result<()> {
    let is_sync_file = info.handle_type == vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD;
    let temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    // SAFETY: valid usage: the semaphore is alive.
    import(
        &unsafe { info.semaphore.get() }.payload,
        is_sync_file,
        info.fd,
        temporary,
    )
}
