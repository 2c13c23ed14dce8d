//! Runs the first phase on the workers, each with a [`Front`] that it borrows until the tiles have run.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use pipeline::context::Context;

use super::binning::{Front, Scene};
use super::queue::Queue;
use super::source::patches;
use crate::engine::ShaderContext;
use crate::pool::{Stash, Stashed};
use crate::{Engine, Result};

/// The part of [`bin_memory`] that does not depend on the workers.
const BASE_MEMORY: usize = 8 << 20;
/// What each worker adds: room for a few chunks, so that little time is lost while the last ones end.
const WORKER_MEMORY: usize = 2 << 20;

/// The bytes of vertices, primitives and bins, over all workers, after which no more chunks are started.
pub fn bin_memory(workers: usize) -> usize {
    BASE_MEMORY + WORKER_MEMORY * workers
}

/// The fronts that hold what has been binned.
pub type Fronts<'a> = Vec<Stashed<'a, Front>>;

/// Runs the amplifiers of all queued patches into `words`, and cuts the queue by how much they ask for.
pub fn control(engine: &Engine, stash: &Stash<Front>, queue: &mut Queue, words: &mut Vec<u32>) -> Result<()> {
    let jobs = patches::jobs(queue, words);
    let run = |context: &mut ShaderContext, index: usize| {
        engine.check_stop()?;
        let mut front = stash.try_take(Front::new)?;
        jobs[index].lock().run(&mut front, context, queue)
    };
    engine.pool.try_for_each(jobs.len(), |_| engine.shader_context(), run)?;
    queue.forget_pieces();
    for (piece, load) in jobs.into_iter().flat_map(|job| job.into_inner().pieces) {
        queue.push(piece, load);
    }
    Ok(())
}

/// Bins chunks from `first` on, until [`bin_memory`] is used up. Returns the first that was left.
pub fn bin<'a>(engine: &Engine, stash: &'a Stash<Front>, scene: &Scene, first: usize) -> Result<(Fronts<'a>, usize)> {
    let left = scene.queue.chunks() - first;
    let workers = engine.pool.width();
    let budget = bin_memory(workers);
    // A front keeps its pages for later passes, so none may take much more than its share.
    let share = 2 * budget / workers;
    let by_worker: Vec<Mutex<Fronts>> = (0..workers.min(left)).map(|_| Mutex::default()).collect();
    let used = AtomicUsize::new(0);

    // Gives the bytes that are in use afterwards.
    let run = |worker: usize, context: &mut Context, chunk: usize| -> Result<usize> {
        engine.check_stop()?;
        let mut fronts = by_worker[worker].lock();
        if fronts.last().is_none_or(|front| front.used() >= share) {
            let mut front = stash.try_take(Front::new)?;
            front.reset(scene.targets.grid);
            fronts.push(front);
        }
        let front = fronts.last_mut().expect("there is one by now");
        let bytes = front.run(context, scene, chunk)?;
        Ok(used.fetch_add(bytes, Ordering::Relaxed) + bytes)
    };
    let done = engine.pool.try_for_each_while(
        left,
        |worker| (worker, engine.shader_context()),
        |(worker, context), index| match run(*worker, context, first + index)? {
            used if used < budget => Ok(ControlFlow::Continue(())),
            _ => Ok(ControlFlow::Break(())),
        },
    )?;
    let fronts = by_worker.into_iter().flat_map(Mutex::into_inner).collect();
    Ok((fronts, first + done))
}
