//! Queries and timestamps.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, TimeDomainKHR as Domain};
use device::buffer::{Buffer, BufferRange};
use device::command::{CommandBuffer, Cost};
use device::query::QueryPool;
use device::sanitizer::{Effect, Sanitizer, Use};
use device::{Device, Result};
use system::clock;

use crate::abi::{Allocator, Object, entry_points, enumerate, handle, object, slice, slice_mut};

entry_points! {
    PFN_vkCreateQueryPool => create [1.0];
    PFN_vkDestroyQueryPool => handle::destroy::<vk::QueryPool> [1.0];
    PFN_vkResetQueryPool => reset [1.2, "VK_EXT_host_query_reset"];
    PFN_vkGetQueryPoolResults => get_results [1.0];
    PFN_vkCmdResetQueryPool => cmd_reset [1.0];
    PFN_vkCmdBeginQuery => begin [1.0];
    PFN_vkCmdEndQuery => end [1.0];
    PFN_vkCmdBeginQueryIndexedEXT => begin_indexed ["VK_EXT_transform_feedback"];
    PFN_vkCmdEndQueryIndexedEXT => end_indexed ["VK_EXT_transform_feedback"];
    PFN_vkCmdWriteTimestamp => timestamp::<vk::PipelineStageFlags> [1.0];
    PFN_vkCmdWriteTimestamp2 => timestamp::<vk::PipelineStageFlags2> [1.3, "VK_KHR_synchronization2"];
    PFN_vkCmdCopyQueryPoolResults => copy_results [1.0];
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR => time_domains
        ["VK_KHR_calibrated_timestamps", "VK_EXT_calibrated_timestamps"];
    PFN_vkGetCalibratedTimestampsKHR => calibrate ["VK_KHR_calibrated_timestamps", "VK_EXT_calibrated_timestamps"];
}

object!(vk::QueryPool => QueryPool);

fn create(_: vk::Device, info: &vk::QueryPoolCreateInfo, _: Allocator, out: &mut vk::QueryPool) -> Result<()> {
    *out = Object::create(QueryPool::new(
        info.query_type,
        info.query_count,
        info.pipeline_statistics,
    )?);
    Ok(())
}

fn reset(_: vk::Device, pool: &QueryPool, first: u32, count: u32) {
    pool.reset(pool.range(first, count));
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn get_results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> Result<vk::Result> {
    device.check()?;
    if flags.contains(vk::QueryResultFlags::WAIT) {
        device.wait_until(None, || pool.are_available(pool.range(first, count)))?;
    }
    // SAFETY: valid usage: `size` writable bytes.
    let out = unsafe { slice_mut(data.cast(), size.try_into().unwrap_or(u32::MAX)) };
    let ready = pool.read(pool.range(first, count), out, stride as usize, flags, device.holes());
    Ok(if ready {
        vk::Result::SUCCESS
    } else {
        vk::Result::NOT_READY
    })
}

fn cmd_reset(commands: &mut CommandBuffer, pool: Arc<QueryPool>, first: u32, count: u32) {
    commands.record(Cost::bytes(16) * count.into(), move |_| {
        pool.reset(pool.range(first, count));
        Ok(())
    });
}

fn begin(commands: &mut CommandBuffer, pool: Arc<QueryPool>, query: u32, flags: vk::QueryControlFlags) {
    begin_indexed(commands, pool, query, flags, 0);
}

fn begin_indexed(
    commands: &mut CommandBuffer,
    pool: Arc<QueryPool>,
    query: u32,
    _: vk::QueryControlFlags,
    stream: u32,
) {
    commands.begin_query(pool, query, stream);
}

fn end(commands: &mut CommandBuffer, pool: Arc<QueryPool>, query: u32) {
    commands.end_query(pool, query);
}

fn end_indexed(commands: &mut CommandBuffer, pool: Arc<QueryPool>, query: u32, _: u32) {
    commands.end_query(pool, query);
}

fn timestamp<Stage>(commands: &mut CommandBuffer, _: Stage, pool: Arc<QueryPool>, query: u32) {
    commands.end_query(pool, query);
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn copy_results(
    commands: &mut CommandBuffer,
    pool: Arc<QueryPool>,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    // SAFETY: valid usage: a command's memory is alive while it executes.
    unsafe { record_copy(commands, pool, first, count, (buffer.rest(offset), stride), flags) };
}

/// Records a copy of results to a range, with a stride. Earlier commands have finished by the time it runs, so
/// `VK_QUERY_RESULT_WAIT_BIT` has nothing to wait for.
///
/// # Safety
/// The range must be alive whenever the commands execute, and the results' part of it not in other use.
pub unsafe fn record_copy(
    commands: &mut CommandBuffer,
    pool: Arc<QueryPool>,
    first: u32,
    count: u32,
    (range, stride): (BufferRange, u64),
    flags: vk::QueryResultFlags,
) {
    commands.record(Cost::bytes(64) * count.into(), move |engine| {
        let how = Use::new("a copy of query results writes to");
        let is_refused = |sanitizer: &Sanitizer| !sanitizer.command_checks().buffer(how, Effect::Writes, range);
        if engine.sanitizer().is_some_and(is_refused) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let out = unsafe { slice_mut(range.pointer(), range.size.try_into().unwrap_or(u32::MAX)) };
        pool.read(pool.range(first, count), out, stride as usize, flags, engine.holes());
        Ok(())
    });
}

/// A time domain, and the function that reads it.
type Clock = (Domain, fn() -> u64);

const CLOCKS: &[Clock] = &[
    (Domain::DEVICE, clock::monotonic),
    #[cfg(unix)]
    (Domain::CLOCK_MONOTONIC, clock::monotonic),
    #[cfg(unix)]
    (Domain::CLOCK_MONOTONIC_RAW, clock::monotonic_raw),
    #[cfg(windows)]
    (Domain::QUERY_PERFORMANCE_COUNTER, clock::performance_counter),
];

fn time_domains(_: vk::PhysicalDevice, count: &mut u32, out: *mut Domain) -> vk::Result {
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { enumerate(CLOCKS.iter().map(|&(domain, _)| domain), count, out) }
}

fn calibrate(
    device: &Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    out: *mut u64,
    deviation: &mut u64,
) {
    if let Some(fixed) = &device.fixed_clock {
        // SAFETY: valid usage: room for `count` answers.
        unsafe { slice_mut(out, count) }.fill(fixed.read());
        *deviation = 1;
        return;
    }
    let start = clock::monotonic();
    // SAFETY: valid usage: `count` requests, and room for as many answers.
    for (info, out) in unsafe { slice(infos, count).iter().zip(slice_mut(out, count)) } {
        let clock = CLOCKS.iter().find(|&&(domain, _)| domain == info.time_domain);
        *out = clock.map_or(start, |(_, read)| read());
    }
    *deviation = clock::monotonic() - start + clock::resolution();
}
