//! Runs the commands that trace rays with a pipeline.
//!
//! A launch is cut into *batches* of neighbouring invocations, and one worker runs each to its end. Whenever a shader
//! traces a ray or calls another, it returns to the worker's scheduler; see [`compiler::ir::tracing`]. That gathers the
//! calls of the batch by the code that they need next, so a shader's lanes are full however the rays scatter.
//!
//! Batches and the order within them follow from the command alone. So neither the number of workers nor the width
//! of vectors changes which invocations form a subgroup.

mod batches;
mod faults;
mod frames;
mod queues;
mod scheduler;
mod shaders;
mod tables;

use std::ops::ControlFlow;
use std::sync::OnceLock;

use pipeline::descriptor::Bindings;
use pipeline::ray::{WalkJob, WalkKey};
use pipeline::routine::Routine;

use self::batches::Batches;
use self::faults::Faults;
use self::scheduler::Scheduler;
use self::shaders::Shaders;
use self::tables::Tables;
pub use self::tables::{Launch, Table};
use crate::pipelines::{Kind, Pipeline};
use crate::{Engine, Error, Result};

/// What is bound for a launch.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    /// A ray tracing pipeline.
    pub pipeline: &'a Pipeline,
    /// The sets and push constants of its bind point.
    pub bindings: &'a Bindings,
    /// What `vkCmdSetRayTracingPipelineStackSizeKHR` last said.
    pub stack_size: u32,
}

/// What the workers of one launch share.
struct Command<'a> {
    engine: &'a Engine,
    shaders: Shaders<'a>,
    tables: Tables<'a>,
    faults: Faults<'a>,
    batches: Batches,
    walk: Routine<WalkJob>,
    ray_flags: u32,
    recursion_depth: u32,
}

/// Runs a launch to its end.
///
/// # Safety
/// The tables, the bound sets and all that the shaders use must be alive.
pub unsafe fn launch(engine: &Engine, bound: Bound, launch: &Launch) -> Result<()> {
    let Kind::Tracing(tracing) = &bound.pipeline.kind else {
        return Err(Error::invalid("rays are traced with another kind of pipeline"));
    };
    if launch.size.contains(&0) {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    let (shaders, tables) = unsafe { (Shaders::new(engine, tracing, bound), Tables::new(tracing, launch)) };
    let command = Command {
        engine,
        batches: Batches::new(launch.size, shaders.most_invocations()),
        shaders,
        tables,
        faults: Faults::new(engine, bound.pipeline, tracing),
        walk: engine.routine(&WalkKey)?,
        ray_flags: tracing.options.ray_flags,
        recursion_depth: tracing.options.recursion_depth,
    };
    let failure = OnceLock::new();
    engine.pool.for_each_while(
        command.batches.count(),
        |_| Scheduler::new(&command),
        |scheduler, batch| match scheduler.run(command.batches.invocations(batch)) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(_ = failure.set(error)),
        },
    );
    failure.into_inner().map_or(Ok(()), Err)
}
