//! Runs a dispatch: its workgroups are numbered, and the workers claim ranges of them.

use std::sync::OnceLock;

use compiler::Shader;
use pipeline::compute::{ComputeJob, ComputeKey, Grid, WorkgroupLayout};
use pipeline::context::Context;
use pipeline::descriptor::Bindings;
use pipeline::lower::Specialization;
use reactor::FloatMode;

use crate::{Engine, Result};

/// The work, in the units of `ShaderInfo::cost`, that is worth waking another worker for.
const SHARE_COST: u64 = 1 << 19;
/// The most work that one range holds, so that a stop is noticed and the workers end together.
const RANGE_COST: u64 = 1 << 24;
/// What an invocation is taken to cost when its loops have no known bound.
const UNKNOWN_COST: u64 = 1 << 12;
/// Ranges for each worker, if the dispatch is large enough.
const RANGES_PER_WORKER: u64 = 16;
/// Ranges in one parallel loop, so that a huge dispatch that is stopped ends soon.
const BATCH: usize = 1 << 16;

/// Runs `count` workgroups from `base`, and returns when they are done.
///
/// # Safety
/// The bound sets, and the resources in them that the shader uses, must be alive.
pub unsafe fn dispatch(
    engine: &Engine,
    shader: &Shader,
    bindings: &Bindings,
    base: [u32; 3],
    count: [u32; 3],
) -> Result<()> {
    let layout = WorkgroupLayout::new(shader.info(), count[0], reactor::Backend::current());
    let items = layout.items(count);
    let grid = Grid { base, count };
    if items == 0 {
        return Ok(());
    }
    // SAFETY: the caller's duty.
    let wanted = unsafe { Specialization::read(shader, bindings) };
    let routine = engine.routine(&ComputeKey {
        shader: engine.specialize(shader, wanted),
        layout,
    })?;
    let run = |context: &mut Context, first: u64, items: u64| {
        let _mode = shader.info().keeps_denormals.then(FloatMode::enter);
        // SAFETY: the routine was generated for these descriptors, and the caller keeps the resources alive.
        unsafe {
            routine.run(
                &mut ComputeJob {
                    bindings,
                    grid,
                    first,
                    items,
                },
                context,
            )
        }
    };

    let cost = shader.info().cost;
    let item_cost = cost.unwrap_or(UNKNOWN_COST).saturating_mul(layout.invocations()).max(1);
    let least = if cost.is_some() {
        SHARE_COST.div_ceil(item_cost)
    } else {
        1
    };
    let even = items.div_ceil(engine.pool.width() as u64 * RANGES_PER_WORKER);
    let length = even.min(RANGE_COST / item_cost).max(least);
    let ranges = items.div_ceil(length);
    let failure = OnceLock::new();
    let goes_on = || !engine.is_stopping() && failure.get().is_none();
    for batch in (0..ranges).step_by(BATCH).take_while(|_| goes_on()) {
        let context = |_| engine.shader_context();
        engine.pool.for_each_with(
            (ranges - batch).min(BATCH as u64) as usize,
            context,
            |context, index| {
                let first = (batch + index as u64) * length;
                if goes_on()
                    && let Err(error) = run(context, first, length.min(items - first))
                {
                    failure.get_or_init(|| error.into());
                }
            },
        );
    }
    failure.into_inner().map_or(Ok(()), Err)
}
