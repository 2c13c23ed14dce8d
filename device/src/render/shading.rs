//! Runs the second phase on the workers, for one pass or for several side by side.
//!
//! A task is a tile. Where those are too few to keep the workers busy, it is a *band* of a tile's rows.

use super::attachments::RenderTargets;
use super::binning::bins::{self, Bins};
use super::footprint::Footprint;
use super::fronts::{Fronts, bin_memory};
use super::profile::{Meter, Stopwatch};
use super::queue::Queue;
use super::tile::{Goal, Tile, Visit};
use crate::engine::ShaderContext;
use crate::pool::{Stash, Stashed};
use crate::profiling::Recorder;
use crate::{Engine, Result};

/// The work, in the units of `ShaderInfo::cost`, that is worth waking another worker for.
const SHARE_COST: u64 = 1 << 19;
/// What it costs to load and store one plane of a tile.
const PLANE_COST: u64 = 1 << 15;
/// What the stages around the shader cost for one fragment.
const FRAGMENT_COST: u64 = 32;
/// Passes whose bins take more bytes than this are taken to have work for every worker.
const FEW_ENTRIES: usize = 2048;
/// With this many tasks to a worker, little time is lost while the last ones end.
const TASKS_PER_WORKER: usize = 16;
/// Bands cost a little more than whole tiles, so they are cut only up to this many to a worker.
const BANDS_PER_WORKER: usize = 8;
/// The most bands of a tile.
const MOST_BANDS: usize = 4;
/// Each band looks at all entries of its tile. That is cheap beside shading the tile, if for each unit of a fragment's
/// cost the entries take no more bytes than this.
const ENTRY_BYTES_PER_COST: u64 = 4;
/// The most that a fragment is taken to cost there.
const DEAR_FRAGMENT: u64 = 2048;

/// The memory of a pass that later ones reuse.
#[derive(Default)]
pub struct Workspace {
    pub queue: Queue,
    /// The words that control shaders have left for the queued patches.
    pub patches: Vec<u32>,
    /// By tile: whether its attachments have had their load operations.
    pub started: Vec<bool>,
}

/// All that the tiles of a pass need.
pub struct Work<'a> {
    pub targets: RenderTargets,
    pub footprint: Footprint<'a>,
    pub workspace: Stashed<'a, Workspace>,
    /// Empty between the second phase and the next first one.
    pub fronts: Fronts<'a>,
    pub(super) recorder: Option<&'a Recorder>,
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        self.workspace.queue.clear();
    }
}

impl Work<'_> {
    /// Tells the pass's meter something, if the device is profiled.
    #[inline]
    pub(super) fn metered<T>(&mut self, tell: impl FnOnce(&mut Meter, &Recorder, &RenderTargets) -> T) -> Option<T> {
        let recorder = self.recorder?;
        Some(tell(self.workspace.queue.meter.as_mut()?, recorder, &self.targets))
    }

    /// Whether the two passes may run in any order, for all that their attachments and images tell.
    pub fn is_independent_of(&self, other: &Self) -> bool {
        let ignores = |reader: &Self, writer: &Self| {
            let images = writer.targets.images.as_ref();
            reader.footprint.is_known() && images.is_some_and(|images| !reader.footprint.reads(0, images))
        };
        ignores(self, other) && ignores(other, self) && !self.targets.overlap(&other.targets)
    }

    /// The tiles that have something to do.
    fn tiles(&self, goal: Goal) -> impl Iterator<Item = usize> {
        let occupied = Bins::occupied_in_any(self.fronts.iter().map(|front| &front.bins));
        let clears = goal >= Goal::Stored && self.targets.clears();
        let resolves = goal >= Goal::Resolved && self.targets.resolves();
        let started = &self.workspace.started;
        (0..started.len()).filter(move |&tile| match started[tile] {
            _ if occupied.contains(tile) => true,
            true => resolves,
            false => clears || (resolves && !self.targets.were_resolved),
        })
    }

    /// An estimate of a tile's work. It reads each primitive, so it is for bins with few entries.
    fn cost(&self, tile: usize) -> u64 {
        let targets = &self.targets;
        let rect = targets.grid.rect(tile);
        let runs = self.fronts.iter().flat_map(|front| front.bins.runs(tile));
        // SAFETY: the addresses come from bins, whose fronts this pass holds.
        let bounds = |&primitive: &u64| unsafe { bins::bounds(primitive) }.intersection(rect);
        let pixels: u64 = runs
            .flat_map(|run| run.1)
            .map(|primitive| bounds(primitive).pixels())
            .sum();
        // A triangle fills half of its box.
        let fragments = pixels * u64::from(targets.samples.unwrap_or(1)) / 2;
        let shading = fragments.saturating_mul(self.footprint.fragment_cost.saturating_add(FRAGMENT_COST));
        shading.saturating_add(PLANE_COST * u64::from(targets.plane_count) * u64::from(targets.layers))
    }
}

/// The bytes in the bins of some passes.
fn entry_bytes(passes: &[Work]) -> usize {
    let fronts = passes.iter().flat_map(|pass| &pass.fronts);
    fronts.map(|front| front.bins.used()).sum()
}

/// How many workers these tiles, each with the number of its pass, are worth.
fn workers_for(engine: &Engine, passes: &[Work], tiles: &[(usize, usize)]) -> usize {
    let most = engine.pool.width();
    if most == 1 || entry_bytes(passes) > FEW_ENTRIES {
        return most;
    }
    let mut cost = 0u64;
    for &(pass, tile) in tiles {
        cost = cost.saturating_add(passes[pass].cost(tile));
        if cost / SHARE_COST >= most as u64 {
            return most;
        }
    }
    (cost / SHARE_COST) as usize
}

/// Into how many bands each of this many tiles is cut.
fn bands_for(workers: usize, passes: &[Work], tiles: usize) -> usize {
    // Such a shader would make the result depend on the number of workers.
    let can_tell = passes.iter().any(|pass| pass.footprint.sees_subgroups);
    let dearest = passes.iter().map(|pass| pass.footprint.fragment_cost).max();
    let fragment_cost = dearest.unwrap_or(0).min(DEAR_FRAGMENT) + FRAGMENT_COST;
    let is_crowded = entry_bytes(passes) as u64 >= ENTRY_BYTES_PER_COST * fragment_cost * tiles as u64;
    if workers <= 1 || can_tell || is_crowded {
        return 1;
    }
    let wanted = BANDS_PER_WORKER * workers / tiles;
    1 << wanted.clamp(1, MOST_BANDS).ilog2()
}

/// Runs the tiles of passes that are independent of each other, and returns their fronts.
pub fn shade(engine: &Engine, stash: &Stash<Tile>, passes: &mut [Work], goal: Goal) -> Result<()> {
    let mut tiles = Vec::new();
    for (number, pass) in passes.iter().enumerate() {
        tiles.extend(pass.tiles(goal).map(|tile| (number, tile)));
    }
    let workers = workers_for(engine, passes, &tiles);
    let bands = bands_for(workers, passes, tiles.len());
    let mut tasks = Vec::with_capacity(bands * tiles.len());
    for &(number, tile) in &tiles {
        tasks.extend(
            passes[number]
                .targets
                .bands_of(tile, bands)
                .map(|band| (number, tile, band)),
        );
    }
    let bins_of_passes: Vec<Vec<&Bins>> = passes
        .iter()
        .map(|pass| pass.fronts.iter().map(|front| &front.bins).collect())
        .collect();

    let worker = || (stash.take(Tile::default), engine.shader_context());
    let run = |(tile, context): &mut (Stashed<Tile>, ShaderContext), task: usize| {
        engine.check_stop()?;
        let (number, index, band) = tasks[task];
        let pass = &passes[number];
        let stopwatch = pass
            .workspace
            .queue
            .meter
            .as_deref()
            .map(|meter| Stopwatch::for_tile(meter, band));
        let visit = Visit {
            stopwatch: stopwatch.as_ref(),
            engine,
            targets: &pass.targets,
            queue: &pass.workspace.queue,
            index,
            band,
            first: !pass.workspace.started[index],
            goal,
        };
        tile.run(&visit, &bins_of_passes[number], context)
    };
    let pool = &engine.pool;
    let outcome = pool.narrowed(workers, || pool.try_for_each_apart(tasks.len(), worker, run));
    for (number, tile) in tiles {
        passes[number].workspace.started[tile] = true;
    }
    passes.iter_mut().for_each(|pass| pass.fronts.clear());
    outcome.and_then(|()| engine.check_stop())
}

/// Passes that have ended and are wholly binned. They are independent, and wait for more to run side by side with.
pub struct Waiting<'a> {
    engine: &'a Engine,
    tiles: &'a Stash<Tile>,
    passes: Vec<Work<'a>>,
}

impl<'a> Waiting<'a> {
    pub fn new(engine: &'a Engine, tiles: &'a Stash<Tile>) -> Self {
        Self {
            engine,
            tiles,
            passes: Vec::new(),
        }
    }

    /// Whether a later pass may run before these, or with them.
    pub fn admit(&self, work: &Work<'a>) -> bool {
        self.passes.iter().all(|earlier| earlier.is_independent_of(work))
    }

    /// Adds a pass that they [admit](Self::admit). They all run if that makes enough work, or holds too much memory.
    pub fn add(&mut self, work: Work<'a>) -> Result<()> {
        self.passes.push(work);
        let workers = self.engine.pool.width();
        let fronts = || self.passes.iter().flat_map(|pass| &pass.fronts);
        let tiles: usize = self.passes.iter().map(|pass| pass.targets.grid.len()).sum();
        let bytes: usize = fronts().map(|front| front.used()).sum();
        if self.passes.len().max(fronts().count()) >= workers
            || tiles >= TASKS_PER_WORKER * workers
            || bytes >= bin_memory(workers) / 2
        {
            self.finish()?;
        }
        Ok(())
    }

    /// Runs them.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if self.passes.is_empty() {
            return Ok(());
        }
        let outcome = shade(self.engine, self.tiles, &mut self.passes, Goal::Ended);
        for mut pass in self.passes.drain(..) {
            if let Some((recorder, meter)) = pass.recorder.zip(pass.workspace.queue.meter.take()) {
                // SAFETY: the tiles have just run on these attachments, and no later command has.
                unsafe { meter.end(recorder, &pass.targets) };
            }
        }
        outcome
    }
}
