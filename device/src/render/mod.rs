//! Drawing: a binning tile renderer.
//!
//! Each phase has a folder: [`link`] finds a draw's routines, a [`source`] makes its primitives, [`binning`] sorts them,
//! and [`tile`] turns them into pixels.
//!
//! A [`Pass`] only queues draws, cut into *pieces* of bounded size, which it gathers into *chunks* of about equal work.
//! Draining the queue alternates two parallel phases. In the first, workers claim chunks in order, shade their vertices
//! and sort their primitives into the bins of the tiles they touch, until [`BIN_MEMORY`] is used up. In the second,
//! workers claim tiles, and replay each one's bins in the order of submission.
//!
//! No chunk may take much more than [`load::CHUNK_BYTES`], so the memory of a pass has a ceiling. What a patch takes
//! depends on its levels, so if there are patches, their control shaders run beforehand and the queue is cut again.

mod attachments;
mod binning;
mod link;
mod load;
mod queue;
mod source;
mod tile;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use pipeline::context::Context;

use self::attachments::RenderTargets;
use self::binning::bins::Bins;
use self::binning::capture::Capture;
pub use self::binning::figures::{LINE_WIDTHS, POINT_SIZES};
use self::binning::{Front, Scene};
use self::link::Programs;
use self::queue::{Clear, Item, Queue, QueuedDraw};
use self::source::patches;
use self::tile::{Tile, Visit};
use crate::pool::{Stash, Stashed};
use crate::state::{CaptureBuffer, Counter, Counters, Draw, DrawRange, MAX_STREAMS, Rendering};
use crate::{Engine, Result};

/// The bytes of vertices, primitives and bins, over all workers, after which no more chunks are started.
const BIN_MEMORY: usize = 12 << 20;

/// Memory that passes reuse.
#[derive(Default)]
pub struct Workspaces {
    passes: Stash<Workspace>,
    tiles: Stash<Tile>,
}

#[derive(Default)]
struct Workspace {
    queue: Queue,
    fronts: Vec<Mutex<Front>>,
    /// The words that control shaders have left for the queued patches.
    patches: Vec<u32>,
    /// By tile: whether its attachments have had their load operations.
    started: Vec<bool>,
}

/// A rendering in progress. Draws take effect at the next [`Pass::flush`] or [`Pass::end`] at the latest.
pub struct Pass<'a> {
    engine: &'a Engine,
    tiles: &'a Stash<Tile>,
    targets: RenderTargets,
    programs: Programs<'a>,
    workspace: Stashed<'a, Workspace>,
    queries: Option<Arc<[Arc<Counters>]>>,
    capture: Option<Capture>,
}

/// Why the queue is drained.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Drain {
    /// Only the queued work must be done.
    Work,
    /// Tiles without work must be cleared too.
    Flush,
    /// Attachments must also be resolved, and need not all be kept.
    End,
}

impl<'a> Pass<'a> {
    /// Starts a rendering. To suspend one, end it with `STORE` and no resolves, and resume it with `LOAD`.
    pub fn begin(engine: &'a Engine, workspaces: &'a Workspaces, rendering: &Rendering) -> Result<Self> {
        let targets = RenderTargets::new(engine, rendering)?;
        let mut workspace = workspaces.passes.take(Workspace::default);
        workspace.queue.clear();
        workspace.started.clear();
        workspace.started.resize(targets.grid.len(), false);
        Ok(Self {
            engine,
            tiles: &workspaces.tiles,
            targets,
            programs: Programs::default(),
            workspace,
            queries: None,
            capture: None,
        })
    }

    /// Queues a draw.
    ///
    /// # Safety
    /// The draw's buffers and sets, and the resources in those, must stay alive until the pass is flushed or ended.
    #[inline]
    pub unsafe fn draw(&mut self, draw: &Draw<'a>, range: DrawRange) -> Result<()> {
        if range.count == 0 || range.instances == 0 {
            return Ok(());
        }
        let counted = self.queries.is_some();
        let captured = self.capture.is_some();
        let Some((program, window)) = self
            .programs
            .find(self.engine, &self.targets, (draw, range), counted, captured)
        else {
            return Ok(());
        };
        for view in self.targets.views() {
            let queued = QueuedDraw::new(
                draw,
                range,
                view,
                (program.clone(), window.clone()),
                self.queries.clone(),
            );
            let vertices = u64::from(queued.indices.vertices()) * u64::from(range.instances);
            queued.count(
                Counter::statistic(vk::QueryPipelineStatisticFlags::INPUT_ASSEMBLY_VERTICES),
                vertices,
            );
            let mut pieces = queued.pieces();
            self.workspace.queue.items.push(Item::Draw(queued));
            while !self.workspace.queue.take_pieces(&mut pieces) {
                self.drain(Drain::Work)?;
            }
        }
        Ok(())
    }

    /// Queues a clear of part of an attachment, in order with the draws.
    pub fn clear(&mut self, attachment: &vk::ClearAttachment, rect: &vk::ClearRect) -> Result<()> {
        for clear in Clear::of(&self.targets, attachment, rect) {
            if !self.workspace.queue.push_clear(clear) {
                self.drain(Drain::Work)?;
            }
        }
        Ok(())
    }

    /// Makes later draws count into these queries. Their totals are final after the next flush.
    pub fn count_into(&mut self, queries: &[Arc<Counters>]) {
        self.queries = (!queries.is_empty()).then(|| queries.into());
    }

    /// Starts transform feedback.
    pub fn begin_capture(&mut self, buffers: [CaptureBuffer; MAX_STREAMS]) -> Result<()> {
        self.capture = Some(Capture::new(buffers));
        Ok(())
    }

    /// Ends transform feedback, and returns each buffer's offset.
    pub fn end_capture(&mut self) -> Result<[u64; MAX_STREAMS]> {
        self.drain(Drain::Work)?;
        Ok(self
            .capture
            .take()
            .map_or([0; MAX_STREAMS], |capture| capture.offsets()))
    }

    /// Finishes all queued work and brings the attachments' memory up to date.
    pub fn flush(&mut self) -> Result<()> {
        // Descriptors may change before the next draw.
        self.programs.forget_bindings();
        self.drain(Drain::Flush)
    }

    /// Finishes all queued work, then resolves and stores.
    pub fn end(mut self) -> Result<()> {
        self.drain(Drain::End)
    }

    fn drain(&mut self, why: Drain) -> Result<()> {
        self.programs.backlog.finish(self.engine)?;
        if self.workspace.queue.has_patches() {
            self.control()?;
        }
        let mut done = 0;
        loop {
            done = self.bin(done)?;
            let last = done == self.workspace.queue.chunks();
            self.shade(if last { why } else { Drain::Work })?;
            self.engine.check_stop()?;
            if last {
                self.workspace.queue.restart();
                return Ok(());
            }
        }
    }

    /// Runs the control shaders of all queued patches, and cuts the queue by the levels that they choose.
    fn control(&mut self) -> Result<()> {
        let engine = self.engine;
        let Workspace {
            queue, fronts, patches, ..
        } = &mut *self.workspace;
        let jobs = patches::jobs(queue, patches);
        let next = AtomicUsize::new(0);
        add_fronts(fronts, engine.pool.width().min(jobs.len()))?;
        on_fronts(engine, fronts, jobs.len(), |front, context| {
            while !engine.is_stopping()
                && let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed))
            {
                job.lock().run(front, context, queue)?;
            }
            Ok(())
        })?;
        engine.check_stop()?;
        queue.forget_pieces();
        for (piece, load) in jobs.into_iter().flat_map(|job| job.into_inner().pieces) {
            queue.push(piece, load);
        }
        Ok(())
    }

    /// Bins chunks from `first` on, and returns the first that was left.
    fn bin(&mut self, first: usize) -> Result<usize> {
        let engine = self.engine;
        let targets = &self.targets;
        let Workspace {
            queue, fronts, patches, ..
        } = &mut *self.workspace;
        let left = queue.chunks() - first;
        add_fronts(fronts, engine.pool.width().min(left))?;
        fronts.iter_mut().for_each(|front| front.get_mut().reset(targets.grid));

        let scene = Scene {
            targets,
            queue,
            patches,
        };
        let next = AtomicUsize::new(first);
        let used = AtomicUsize::new(0);
        on_fronts(engine, fronts, left, |front, context| {
            while used.load(Ordering::Relaxed) < BIN_MEMORY
                && !engine.is_stopping()
                && let chunk = next.fetch_add(1, Ordering::Relaxed)
                && chunk < queue.chunks()
            {
                used.fetch_add(front.run(context, &scene, chunk)?, Ordering::Relaxed);
            }
            Ok(())
        })?;
        if let Some(capture) = &mut self.capture {
            capture.write(
                queue,
                fronts.iter_mut().flat_map(|front| &front.get_mut().captured).collect(),
            );
        }
        Ok(next.into_inner().min(queue.chunks()))
    }

    /// Runs the tiles that have work.
    fn shade(&mut self, why: Drain) -> Result<()> {
        let engine = self.engine;
        let targets = &self.targets;
        let Workspace {
            queue, fronts, started, ..
        } = &mut *self.workspace;
        let all_bins = fronts.iter_mut().map(|front| &front.get_mut().bins);
        let bins: Vec<&Bins> = all_bins.filter(|bins| bins.used() > 0).collect();
        let last = why == Drain::End;
        let wanted = |&index: &usize| {
            bins.iter().any(|bins| !bins.is_empty(index))
                || (why != Drain::Work && !started[index] && targets.clears())
                || (last && targets.resolves())
        };
        let tiles: Vec<usize> = (0..started.len()).filter(wanted).collect();

        let failure = OnceLock::new();
        let worker = || (self.tiles.take(Tile::default), engine.shader_context());
        engine
            .pool
            .for_each_apart(tiles.len(), worker, |(tile, context), claimed| {
                let index = tiles[claimed];
                let visit = Visit {
                    engine,
                    targets,
                    queue,
                    index,
                    first: !started[index],
                    last,
                };
                if !engine.is_stopping()
                    && let Err(error) = tile.run(&visit, &bins, context)
                {
                    failure.get_or_init(|| error);
                }
            });
        tiles.iter().for_each(|&index| started[index] = true);
        failure.into_inner().map_or(Ok(()), Err)
    }
}

fn add_fronts(fronts: &mut Vec<Mutex<Front>>, workers: usize) -> Result<()> {
    while fronts.len() < workers {
        fronts.push(Mutex::new(Front::new()?));
    }
    Ok(())
}

/// Calls `work` on up to `most` workers, each with a front of its own and a shader context.
fn on_fronts(
    engine: &Engine,
    fronts: &[Mutex<Front>],
    most: usize,
    work: impl Fn(&mut Front, &mut Context) -> Result<()> + Sync,
) -> Result<()> {
    let failure = OnceLock::new();
    engine
        .pool
        .for_each(engine.pool.width().min(fronts.len()).min(most), |_, worker| {
            if let Err(error) = work(&mut fronts[worker].lock(), &mut engine.shader_context()) {
                failure.get_or_init(|| error);
            }
        });
    failure.into_inner().map_or(Ok(()), Err)
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.workspace.queue.clear();
    }
}
