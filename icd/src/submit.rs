//! Queue submission.

use ash::vk;
use device::command::CommandBuffer;
use device::sync::{Fence, Point, Semaphore};
use device::{Result, Submission};
use smallvec::SmallVec;

use crate::abi::handle::Dispatchable;
use crate::abi::{Chain, Object, entry_points, slice};
use crate::logical_device::Queue;
use crate::resource::sparse;

entry_points! {
    PFN_vkQueueSubmit => submit [1.0];
    PFN_vkQueueSubmit2 => submit2 [1.3, "VK_KHR_synchronization2"];
    PFN_vkQueueBindSparse => bind_sparse [1.0];
}

/// Submits each batch, the last with the fence.
fn submit_all<T>(
    queue: &Queue,
    batches: &[T],
    fence: Option<&Fence>,
    convert: impl Fn(&T) -> Result<Submission>,
) -> Result<()> {
    system::race_detector::release();
    let mut last = None;
    for batch in batches {
        last.replace(convert(batch)?)
            .map_or(Ok(()), |previous| queue.submit(previous))?;
    }
    let mut last = last.unwrap_or_default();
    last.signals.extend(fence.map(Fence::point));
    queue.submit(last)
}

/// A submission, from semaphores with their values and from command buffers.
///
/// # Safety
/// The handles must be alive.
unsafe fn submission(
    waits: impl Iterator<Item = (vk::Semaphore, u64)>,
    commands: impl Iterator<Item = vk::CommandBuffer>,
    signals: impl Iterator<Item = (vk::Semaphore, u64)>,
) -> Result<Submission> {
    // SAFETY: the caller's promise.
    unsafe {
        let point =
            |make: fn(&Semaphore, u64) -> Point| move |(handle, value): (vk::Semaphore, u64)| make(handle.get(), value);
        let commands = commands.map(|commands| (*Dispatchable::<CommandBuffer>::address(commands)).finished());
        Ok(Submission {
            commands: commands.collect::<Result<SmallVec<_>>>()?,
            waits: waits.map(point(Semaphore::wait_point)).collect(),
            signals: signals.map(point(Semaphore::signal_point)).collect(),
            call: None,
        })
    }
}

fn with_values(semaphores: &[vk::Semaphore], values: &[u64]) -> impl Iterator<Item = (vk::Semaphore, u64)> {
    semaphores
        .iter()
        .copied()
        .zip(values.iter().copied().chain(std::iter::repeat(0)))
}

/// The values that a batch waits for, and those that it signals.
///
/// # Safety
/// The batch must follow valid usage.
unsafe fn timeline_values(info: &impl Chain) -> (&[u64], &[u64]) {
    // SAFETY: the caller's promise.
    unsafe {
        let values = info
            .find::<vk::TimelineSemaphoreSubmitInfo>()
            .copied()
            .unwrap_or_default();
        (
            slice(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
            slice(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
        )
    }
}

fn submit(queue: &Queue, count: u32, infos: *const vk::SubmitInfo, fence: Option<&Fence>) -> Result<()> {
    // SAFETY: valid usage: each array has its count of live handles or values.
    unsafe {
        submit_all(queue, slice(infos, count), fence, |info| {
            let (wait_values, signal_values) = timeline_values(info);
            submission(
                with_values(slice(info.p_wait_semaphores, info.wait_semaphore_count), wait_values),
                slice(info.p_command_buffers, info.command_buffer_count).iter().copied(),
                with_values(
                    slice(info.p_signal_semaphores, info.signal_semaphore_count),
                    signal_values,
                ),
            )
        })
    }
}

fn submit2(queue: &Queue, count: u32, infos: *const vk::SubmitInfo2, fence: Option<&Fence>) -> Result<()> {
    let pair = |info: &vk::SemaphoreSubmitInfo| (info.semaphore, info.value);
    // SAFETY: valid usage: each array has its count of live handles.
    unsafe {
        submit_all(queue, slice(infos, count), fence, |info| {
            submission(
                slice(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)
                    .iter()
                    .map(pair),
                slice(info.p_command_buffer_infos, info.command_buffer_info_count)
                    .iter()
                    .map(|it| it.command_buffer),
                slice(info.p_signal_semaphore_infos, info.signal_semaphore_info_count)
                    .iter()
                    .map(pair),
            )
        })
    }
}

fn bind_sparse(queue: &Queue, count: u32, infos: *const vk::BindSparseInfo, fence: Option<&Fence>) -> Result<()> {
    // SAFETY: valid usage: each array has its count of live handles or values. That no other thread of the host writes
    // to blocks while they are first bound is a documented limit of this driver.
    unsafe {
        submit_all(queue, slice(infos, count), fence, |info| {
            let (wait_values, signal_values) = timeline_values(info);
            let mut submission = submission(
                with_values(slice(info.p_wait_semaphores, info.wait_semaphore_count), wait_values),
                std::iter::empty(),
                with_values(
                    slice(info.p_signal_semaphores, info.signal_semaphore_count),
                    signal_values,
                ),
            )?;
            submission.call = Some(sparse::binds(&queue.device, info)?.into_call());
            Ok(submission)
        })
    }
}
