//! `vkQueuePresentKHR`: a submission that waits for rendering and then shows the frames.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use device::Submission;
use device::command::Cost;
use device::sync::{Fence, Point};
use device::{Device, Result};

use super::swapchain::{Request, Swapchain};
use crate::abi::{Chain, Object, entry_points, newer, slice, slice_mut};
use crate::logical_device::Queue;

entry_points! {
    PFN_vkQueuePresentKHR => present ["VK_KHR_swapchain"];
    PFN_vkSetHdrMetadataEXT => set_hdr_metadata ["VK_EXT_hdr_metadata"];
}

/// How often a presentation that waits looks whether the queues have stopped, which they do without a notification.
const STOP_POLL: Duration = Duration::from_millis(5);

/// The metadata is a hint for the display, and no surface here has a high dynamic range.
fn set_hdr_metadata(_: vk::Device, _: u32, _: *const vk::SwapchainKHR, _: *const vk::HdrMetadataEXT) {}

/// The rows that hold all of a region's rectangles. A region with none means the whole image.
fn changed_rows(rectangles: &[vk::RectLayerKHR], height: u32) -> Range<u32> {
    let top = |rectangle: &vk::RectLayerKHR| rectangle.offset.y.max(0) as u32;
    let bottom = |rectangle: &vk::RectLayerKHR| top(rectangle).saturating_add(rectangle.extent.height).min(height);
    let rows = rectangles.iter().map(top).min().unwrap_or(0)..rectangles.iter().map(bottom).max().unwrap_or(0);
    if rows.is_empty() { 0..height } else { rows }
}

/// Waits for as long as the device works towards these frames, and tells whether they can be shown now.
///
/// A queue may stop at a semaphore or an event that the program sets only after presenting. A frame whose semaphores
/// lie behind that, or that would overtake such a frame, is left to the queue.
fn wait_for_rendering(queue: &Queue, semaphores: &[Point], frames: &[(Arc<Swapchain>, Request)]) -> Result<bool> {
    let mut awaited = semaphores.to_vec();
    if awaited.is_empty() {
        // Programs that give no semaphore count on the order of their queue.
        awaited.push(Fence::new(false, false)?.point());
        queue.submit(Submission {
            signals: awaited.iter().cloned().collect(),
            ..Submission::default()
        })?;
    }
    let is_next = || frames.iter().all(|(swapchain, _)| swapchain.queued() == 1);
    let is_ready = || awaited.iter().all(Point::is_reached) && is_next();
    while queue.device.is_working() {
        if queue.device.wait_until(Some(Instant::now() + STOP_POLL), is_ready)? {
            return Ok(true);
        }
    }
    queue.device.check()?;
    Ok(semaphores.iter().all(Point::is_reached) && is_next())
}

fn present(queue: &Queue, info: &vk::PresentInfoKHR) -> Result<vk::Result> {
    let count = info.swapchain_count;
    let mut submission = Submission::default();
    let mut frames = Vec::new();
    // SAFETY: valid usage: every handle is alive, except that fences may be null, and every array has its count.
    let results = unsafe {
        let regions = info
            .find::<vk::PresentRegionsKHR>()
            .map_or(&[][..], |more| slice(more.p_regions, count));
        let older_ids = info.find::<vk::PresentIdKHR>().map(|more| more.p_present_ids);
        let newer_ids = info.find::<newer::PresentId2>().map(|more| more.present_ids);
        let ids = newer_ids.or(older_ids).map_or(&[][..], |ids| slice(ids, count));
        let times = info
            .find::<vk::PresentTimesInfoGOOGLE>()
            .map_or(&[][..], |more| slice(more.p_times, count));
        let modes = info
            .find::<vk::SwapchainPresentModeInfoEXT>()
            .map_or(&[][..], |more| slice(more.p_present_modes, count));
        let fences = info
            .find::<vk::SwapchainPresentFenceInfoEXT>()
            .map_or(&[][..], |more| slice(more.p_fences, count));
        let semaphores = slice(info.p_wait_semaphores, info.wait_semaphore_count);
        submission.waits = semaphores
            .iter()
            .map(|semaphore| semaphore.get().wait_point(0))
            .collect();
        submission.signals = fences
            .iter()
            .filter_map(|fence| fence.try_get())
            .map(Fence::point)
            .collect();
        for (n, (swapchain, &index)) in slice(info.p_swapchains, count)
            .iter()
            .zip(slice(info.p_image_indices, count))
            .enumerate()
        {
            let swapchain = swapchain.arc();
            let rectangles = regions
                .get(n)
                .map_or(&[][..], |region| slice(region.p_rectangles, region.rectangle_count));
            let changed = changed_rows(rectangles, swapchain.extent.height);
            frames.push((
                swapchain,
                Request {
                    index,
                    id: ids.get(n).copied().unwrap_or(0),
                    changed,
                    mode: modes.get(n).copied(),
                    time: times.get(n).copied(),
                },
            ));
        }
        slice_mut(info.p_results, count)
    };

    queue.device.mark_present(queue.index, &submission.waits)?;
    let mut statuses = Vec::new();
    frames.retain(|(swapchain, request)| {
        let queued = swapchain.enqueue(request.index);
        statuses.push(
            queued
                .clone()
                .and_then(|()| swapchain.status())
                .unwrap_or_else(|error| error.report()),
        );
        queued.is_ok()
    });
    if let Some(clock) = &queue.device.fixed_clock {
        for (swapchain, request) in &mut frames {
            swapchain.time_by(clock, request);
        }
    }
    let in_call = frames.iter().any(|(swapchain, _)| swapchain.presents_in_call)
        && wait_for_rendering(queue, &submission.waits, &frames)?;
    let show = move |device: &Device| {
        frames
            .into_iter()
            .for_each(|(swapchain, request)| swapchain.show(device, request));
        Ok(())
    };
    if in_call {
        show(&queue.device)?;
        submission.signals.iter().for_each(|point| queue.device.signal(point));
        queue.device.notify();
    } else {
        submission.call = Some((Cost::UNKNOWN, Box::new(show)));
        queue.submit(submission)?;
    }

    results
        .iter_mut()
        .zip(&statuses)
        .for_each(|(out, status)| *out = *status);
    let severity = |status: &vk::Result| (status.as_raw() < 0, *status != vk::Result::SUCCESS);
    Ok(statuses.into_iter().max_by_key(severity).unwrap_or_default())
}
