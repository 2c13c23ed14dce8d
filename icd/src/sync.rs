//! Fences, semaphores and events, as the host uses them.

use std::sync::Arc;
use std::time::Duration;

use ash::vk::{self, ExternalFenceHandleTypeFlags as FenceType, ExternalSemaphoreHandleTypeFlags as SemaphoreType};
use device::sync::{Event, Fence, Point, Semaphore};
use device::{Device, Result};
use smallvec::SmallVec;

use crate::abi::{Allocator, Chain, Object, entry_points, handle, object, slice};
use crate::support::HAS_FILE_DESCRIPTORS;

entry_points! {
    PFN_vkCreateFence => create_fence [1.0];
    PFN_vkDestroyFence => handle::destroy::<vk::Fence> [1.0];
    PFN_vkResetFences => reset_fences [1.0];
    PFN_vkGetFenceStatus => get_fence_status [1.0];
    PFN_vkWaitForFences => wait_for_fences [1.0];
    PFN_vkGetPhysicalDeviceExternalFenceProperties => fence_properties [1.1, "VK_KHR_external_fence_capabilities"];
    PFN_vkCreateSemaphore => create_semaphore [1.0];
    PFN_vkDestroySemaphore => handle::destroy::<vk::Semaphore> [1.0];
    PFN_vkGetSemaphoreCounterValue => get_semaphore_value [1.2, "VK_KHR_timeline_semaphore"];
    PFN_vkWaitSemaphores => wait_semaphores [1.2, "VK_KHR_timeline_semaphore"];
    PFN_vkSignalSemaphore => signal_semaphore [1.2, "VK_KHR_timeline_semaphore"];
    PFN_vkGetPhysicalDeviceExternalSemaphoreProperties => semaphore_properties
        [1.1, "VK_KHR_external_semaphore_capabilities"];
    PFN_vkCreateEvent => create_event [1.0];
    PFN_vkDestroyEvent => handle::destroy::<vk::Event> [1.0];
    PFN_vkGetEventStatus => get_event_status [1.0];
    PFN_vkSetEvent => set_event [1.0];
    PFN_vkResetEvent => reset_event [1.0];
}

object!(vk::Fence => Fence);
object!(vk::Semaphore => Semaphore);
object!(vk::Event => Event);

fn wait(device: &Device, points: impl Iterator<Item = Point>, all: bool, timeout: u64) -> Result<vk::Result> {
    let timeout = if timeout == u64::MAX {
        Duration::MAX
    } else {
        Duration::from_nanos(timeout)
    };
    let reached = device.wait(&points.collect::<SmallVec<[_; 4]>>(), all, timeout)?;
    Ok(if reached {
        vk::Result::SUCCESS
    } else {
        vk::Result::TIMEOUT
    })
}

fn create_fence(_: vk::Device, info: &vk::FenceCreateInfo, _: Allocator, out: &mut vk::Fence) -> Result<()> {
    // SAFETY: valid usage.
    let export = unsafe { info.find::<vk::ExportFenceCreateInfo>() }
        .is_some_and(|export| export.handle_types.contains(FenceType::OPAQUE_FD));
    *out = Object::create(Fence::new(info.flags.contains(vk::FenceCreateFlags::SIGNALED), export)?);
    Ok(())
}

fn reset_fences(_: vk::Device, count: u32, fences: *const vk::Fence) {
    // SAFETY: valid usage: `count` live fences.
    unsafe { slice(fences, count).iter().for_each(|fence| fence.get().reset()) }
}

fn get_fence_status(device: &Device, fence: &Fence) -> Result<vk::Result> {
    device.check()?;
    Ok(if fence.point().is_reached() {
        vk::Result::SUCCESS
    } else {
        vk::Result::NOT_READY
    })
}

fn wait_for_fences(
    device: &Device,
    count: u32,
    fences: *const vk::Fence,
    all: bool,
    timeout: u64,
) -> Result<vk::Result> {
    // SAFETY: valid usage: `count` live fences.
    wait(
        device,
        unsafe { slice(fences, count).iter().map(|fence| fence.get().point()) },
        all,
        timeout,
    )
}

fn fence_properties(
    _: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceExternalFenceInfo,
    out: &mut vk::ExternalFenceProperties,
) {
    use vk::ExternalFenceFeatureFlags as F;
    let ours = FenceType::OPAQUE_FD | FenceType::SYNC_FD;
    let is_ours = HAS_FILE_DESCRIPTORS && ours.intersects(info.handle_type);
    let types = if is_ours { ours } else { Default::default() };
    (out.export_from_imported_handle_types, out.compatible_handle_types) = (types, types);
    out.external_fence_features = if types.is_empty() {
        F::empty()
    } else {
        F::EXPORTABLE | F::IMPORTABLE
    };
}

fn create_semaphore(
    _: vk::Device,
    info: &vk::SemaphoreCreateInfo,
    _: Allocator,
    out: &mut vk::Semaphore,
) -> Result<()> {
    // SAFETY: valid usage.
    let export = unsafe { info.find::<vk::ExportSemaphoreCreateInfo>() }
        .is_some_and(|export| export.handle_types.contains(SemaphoreType::OPAQUE_FD));
    *out = Object::create(Semaphore::new(initial_value(info), export)?);
    Ok(())
}

/// That of a timeline semaphore. A binary one has none.
fn initial_value(info: &impl Chain) -> Option<u64> {
    // SAFETY: valid usage.
    let kind = unsafe { info.find::<vk::SemaphoreTypeCreateInfo>() }?;
    (kind.semaphore_type == vk::SemaphoreType::TIMELINE).then_some(kind.initial_value)
}

fn get_semaphore_value(device: &Device, semaphore: &Semaphore, out: &mut u64) -> Result<()> {
    *out = semaphore.payload.timeline().value();
    device.check()
}

fn wait_semaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result<vk::Result> {
    // SAFETY: valid usage: as many live semaphores, and values, as the count says.
    let points = unsafe {
        let values = slice(info.p_values, info.semaphore_count);
        slice(info.p_semaphores, info.semaphore_count)
            .iter()
            .zip(values)
            .map(|(s, &value)| s.get().wait_point(value))
    };
    wait(
        device,
        points,
        !info.flags.contains(vk::SemaphoreWaitFlags::ANY),
        timeout,
    )
}

fn signal_semaphore(device: &Arc<Device>, info: &vk::SemaphoreSignalInfo) {
    // SAFETY: valid usage: the semaphore is alive.
    device.signal(&unsafe { info.semaphore.get() }.signal_point(info.value));
}

fn semaphore_properties(
    _: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceExternalSemaphoreInfo,
    out: &mut vk::ExternalSemaphoreProperties,
) {
    use vk::ExternalSemaphoreFeatureFlags as F;
    let ours = match initial_value(info) {
        Some(_) => SemaphoreType::OPAQUE_FD,
        None => SemaphoreType::OPAQUE_FD | SemaphoreType::SYNC_FD,
    };
    let is_ours = HAS_FILE_DESCRIPTORS && ours.intersects(info.handle_type);
    let types = if is_ours { ours } else { Default::default() };
    (out.export_from_imported_handle_types, out.compatible_handle_types) = (types, types);
    out.external_semaphore_features = if types.is_empty() {
        F::empty()
    } else {
        F::EXPORTABLE | F::IMPORTABLE
    };
}

fn create_event(_: vk::Device, _: &vk::EventCreateInfo, _: Allocator, out: &mut vk::Event) -> Result<()> {
    *out = Object::create(Event::new()?);
    Ok(())
}

fn get_event_status(device: &Device, event: &Event) -> Result<vk::Result> {
    device.check()?;
    Ok(if event.0.is_reached() {
        vk::Result::EVENT_SET
    } else {
        vk::Result::EVENT_RESET
    })
}

fn set_event(device: &Arc<Device>, event: &Event) {
    device.signal(&event.0);
}

fn reset_event(_: vk::Device, event: &Event) {
    event.0.timeline.set(0);
}
