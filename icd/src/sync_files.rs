//! Fences and semaphores that are passed around as file descriptors.
//!
//! An opaque descriptor shares a timeline. Only the kernel's drivers can make a sync file, so exporting one waits for
//! the signal, and gives the descriptor that stands for a signalled one.

use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use device::sync::Timeline;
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

/// The timeline behind an opaque descriptor.
///
/// # Safety
/// As for [`borrow`].
unsafe fn import_opaque(fd: i32) -> Result<Arc<Timeline>> {
    // SAFETY: the caller's promise.
    let file = unsafe { borrow(fd) }?;
    let timeline = Timeline::import(file.as_fd())?;
    drop(ManuallyDrop::into_inner(file));
    Ok(timeline)
}

/// A timeline that follows a sync file, which signals only once.
///
/// # Safety
/// As for [`borrow`].
unsafe fn import_sync_file(fd: i32, temporary: bool) -> Result<Arc<Timeline>> {
    if !temporary {
        return Err(invalid_handle("importing a sync file needs the TEMPORARY flag".into()));
    }
    // SAFETY: the caller's promise.
    let file = (fd != SIGNALLED).then(|| unsafe { borrow(fd) }).transpose()?;
    Ok(Timeline::of_sync_file(file.map(ManuallyDrop::into_inner)))
}

/// A descriptor that the program passed for an import. It stays the program's until the import succeeds.
///
/// # Safety
/// Unless `fd` is negative, it must be open, and the program must give it up if the import succeeds.
unsafe fn borrow(fd: i32) -> Result<ManuallyDrop<OwnedFd>> {
    if fd < 0 {
        return Err(invalid_handle(format!("{fd} is no file descriptor")));
    }
    // SAFETY: the caller's promise. It is dropped only once the import has made it ours.
    Ok(ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(fd) }))
}

fn invalid_handle(reason: String) -> Error {
    Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, reason)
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
    let temporary = info.flags.contains(vk::FenceImportFlags::TEMPORARY);
    // SAFETY: valid usage: the descriptor is open, and the import takes it.
    let timeline = unsafe {
        match info.handle_type {
            vk::ExternalFenceHandleTypeFlags::OPAQUE_FD => import_opaque(info.fd),
            vk::ExternalFenceHandleTypeFlags::SYNC_FD => import_sync_file(info.fd, temporary),
            other => Err(invalid_handle(format!("a fence cannot import {other:?}"))),
        }
    }?;
    // SAFETY: valid usage: the fence is alive.
    unsafe { info.fence.get() }.payload.import(timeline, temporary);
    Ok(())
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
    let temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    // SAFETY: valid usage: the descriptor is open, and the import takes it.
    let timeline = unsafe {
        match info.handle_type {
            vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD => import_opaque(info.fd),
            vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD => import_sync_file(info.fd, temporary),
            other => Err(invalid_handle(format!("a semaphore cannot import {other:?}"))),
        }
    }?;
    // SAFETY: valid usage: the semaphore is alive.
    unsafe { info.semaphore.get() }.payload.import(timeline, temporary);
    Ok(())
}
