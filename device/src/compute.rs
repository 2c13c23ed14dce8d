//! Runs a dispatch: its workgroups are numbered, and the workers claim ranges of them.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use pipeline::compute::{self, Grid};
use pipeline::descriptor::Bindings;
use pipeline::shader::Shader;

use crate::{Device, Result};

/// The work, in the units of `ShaderInfo::cost`, that is worth waking another worker for.
const SHARE_COST: u64 = 1 << 19;
/// The most work that one range holds, so that a stop is noticed and the workers end together.
const RANGE_COST: u64 = 1 << 24;
/// What an invocation is taken to cost when its loops have no known bound.
const UNKNOWN_COST: u64 = 1 << 12;
/// Ranges for each worker, if the dispatch is large enough.
const RANGES_PER_WORKER: u64 = 16;

/// Runs `count` workgroups from `base`, and returns when they are done.
///
/// # Safety
/// The bound sets, and the resources in them that the shader uses, must be alive.
pub unsafe fn dispatch(
    device: &Device,
    shader: &Shader,
    bindings: &Bindings,
    base: [u32; 3],
    count: [u32; 3],
) -> Result<()> {
    let groups = count.iter().fold(1u64, |product, &count| product.saturating_mul(count.into()));
    if groups == 0 {
        return Ok(());
    }
    // SAFETY: the caller's duty.
    let specialization = unsafe { device.specialize(shader, bindings) };
    let routine =
        device.routine(&compute::Key::new(shader, &specialization), || compute::generate(shader, &specialization))?;
    let (grid, scratch) = (Grid { base, count }, compute::scratch_size(shader));

    let info = shader.info();
    let invocations: u64 = info.local_size.iter().map(|&size| u64::from(size)).product();
    let group_cost = info.cost.unwrap_or(UNKNOWN_COST).saturating_mul(invocations).max(1);
    let least = if info.cost.is_some() { SHARE_COST.div_ceil(group_cost) } else { 1 };
    let even = groups.div_ceil(device.pool.width() as u64 * RANGES_PER_WORKER);
    let length = even.min(RANGE_COST / group_cost).max(least).next_multiple_of(compute::groups_at_once(shader).into());

    let failure = OnceLock::new();
    let ranges = groups.div_ceil(length);
    // Batches keep the indices of a huge dispatch in range, and let a stopped one end.
    for batch in (0..ranges).step_by(1 << 16).take_while(|_| device.stop.load(Ordering::Relaxed) == 0) {
        let context = |_| device.shader_context(scratch).map_err(|error| failure.set(error)).ok();
        device.pool.for_each_with((ranges - batch).min(1 << 16) as usize, context, |context, index| {
            let Some(context) = context.as_ref().filter(|_| device.stop.load(Ordering::Relaxed) == 0) else { return };
            let first = (batch + index as u64) * length;
            let (bindings, grid) = (std::ptr::from_ref(bindings) as u64, &raw const grid as u64);
            // SAFETY: the routine was generated for this shader and these descriptors, the context has the scratch
            // memory that it asks for, and the caller keeps the resources alive.
            unsafe { routine.call([context.address, bindings, grid, first, length.min(groups - first)]) };
        });
    }
    failure.into_inner().map_or(Ok(()), Err)
}
