//! Runs dispatches: their workgroups are numbered, and the workers claim ranges of them.
//!
//! Dispatches with no barrier between them share one parallel loop, so many small ones fill the workers as a large one does.
//! A strict device instead runs one workgroup after another, in the order that its seed gives.

use std::sync::Arc;
use std::time::{Duration, Instant};

use compiler::Shader;
use compiler::ir::Usage;
use pipeline::compute::{ComputeJob, ComputeKey, Grid, WorkgroupLayout};
use pipeline::context::Context;
use pipeline::descriptor::Bindings;
use pipeline::lower::Specialization;
use pipeline::routine::Routine;
use profiler::Counts;
use reactor::FloatMode;

use crate::profiling::{Recorder, Ticket, product};
use crate::sanitizer::Races;
use crate::strict::Seed;
use crate::{Engine, Result};

/// The work, in the units of `ShaderInfo::cost`, that is worth waking another worker for.
const SHARE_COST: u64 = 1 << 19;
/// The most work that one range holds, so that a stop is noticed and the workers end together.
const RANGE_COST: u64 = 1 << 24;
/// What an invocation is taken to cost when its loops have no known bound.
const UNKNOWN_COST: u64 = 1 << 12;
/// Ranges for each worker, if the dispatch is large enough.
const RANGES_PER_WORKER: u64 = 16;
/// The most ranges of one dispatch, so that those of all that wait can be counted.
const MOST_RANGES: u64 = 1 << 48;
/// The dispatches that may wait.
const MOST_WAITING: usize = 1024;
/// Work that is done in this time gains nothing from other workers.
const BRIEF: Duration = Duration::from_micros(15);
/// The workgroups along x of a typical large dispatch.
const WIDE_DISPATCH: u32 = 1 << 15;

/// Generates the routines of a shader for narrow and for wide dispatches, unless they depend on its images.
pub(crate) fn prepare(engine: &Engine, shader: &Shader) -> Result<()> {
    if !shader.info().image_uses.is_empty() {
        return Ok(());
    }
    for columns in [1, WIDE_DISPATCH] {
        engine.routine(&ComputeKey {
            shader: engine.specialize(shader, Specialization::general()),
            layout: WorkgroupLayout::new(shader.info(), columns, reactor::Backend::current()),
        })?;
    }
    Ok(())
}

/// What a dispatch counts for in a profile.
fn counts(shader: &Shader, grid: &Grid) -> Counts {
    let workgroups = product(grid.count);
    Counts {
        dispatches: 1,
        workgroups,
        invocations: workgroups.saturating_mul(product(shader.info().local_size)),
        ..Counts::default()
    }
}

/// Dispatches that may run side by side. They take effect at the next [`Dispatches::finish`] at the latest.
pub struct Dispatches<'a> {
    engine: &'a Engine,
    recorder: Option<&'a Recorder>,
    waiting: Vec<Dispatch<'a>>,
    /// The ranges of those that wait.
    ranges: u64,
    /// Their work. A range of unknown length counts as [`SHARE_COST`].
    cost: u64,
    latest: Option<Latest<'a>>,
}

struct Dispatch<'a> {
    routine: Arc<Routine<ComputeJob>>,
    keeps_denormals: bool,
    bindings: &'a Bindings,
    /// What the sanitizer keeps of its accesses.
    races: Option<Arc<Races>>,
    grid: Grid,
    items: u64,
    /// The items of one range.
    range_length: u64,
    /// The ranges of the dispatches before it.
    first_range: u64,
    ticket: Option<Box<Ticket>>,
}

/// The routine of the latest dispatch, and what it was chosen for.
struct Latest<'a> {
    shader: &'a Shader,
    layout: WorkgroupLayout,
    wanted: Specialization,
    routine: Arc<Routine<ComputeJob>>,
    /// Whether its last loop turned out to be [`BRIEF`]. The next is then begun on one thread.
    was_brief: bool,
}

impl<'a> Dispatches<'a> {
    /// None so far.
    pub(crate) fn new(engine: &'a Engine, recorder: Option<&'a Recorder>) -> Self {
        Self {
            engine,
            recorder,
            waiting: Vec::new(),
            ranges: 0,
            cost: 0,
            latest: None,
        }
    }

    /// Adds a dispatch.
    ///
    /// # Safety
    /// The bound sets, and the resources in them that the shader uses, must be alive until it has finished.
    pub unsafe fn add(&mut self, shader: &'a Shader, bindings: &'a Bindings, grid: Grid) -> Result<()> {
        let info = shader.info();
        // Workgroups that wait for each other may count on the order in which they start.
        let seed = (self.engine.settings.strict).filter(|_| !info.usage.contains(Usage::WAITS));
        // In the layout for one column, no two workgroups run together.
        let columns = if seed.is_some() { 1 } else { grid.count[0] };
        let layout = WorkgroupLayout::new(info, columns, reactor::Backend::current());
        let items = layout.items(grid.count);
        if items == 0 {
            return Ok(());
        }
        // Workgroups that wait for each other may need every worker.
        let runs_alone = info.usage.contains(Usage::WAITS);
        if runs_alone {
            self.finish()?;
            self.latest.iter_mut().for_each(|latest| latest.was_brief = false);
        }
        // SAFETY: the caller's duty.
        let wanted = unsafe { Specialization::read(shader, bindings) };
        let routine = self.routine(shader, layout, wanted)?;

        let invocation_cost = info.cost.unwrap_or(UNKNOWN_COST);
        let item_cost = invocation_cost.saturating_mul(layout.invocations()).max(1);
        let shortest = info.cost.map_or(1, |_| SHARE_COST.div_ceil(item_cost));
        let even = items.div_ceil(self.engine.pool.width() as u64 * RANGES_PER_WORKER);
        let range_length = even.min(RANGE_COST / item_cost).max(shortest);
        let range_length = range_length.max(items.div_ceil(MOST_RANGES));
        let ranges = items.div_ceil(range_length);
        let dispatch = Dispatch {
            routine,
            keeps_denormals: info.keeps_denormals,
            bindings,
            races: self.engine.sanitizer().and_then(|_| Races::new(shader, grid)),
            grid,
            items,
            range_length,
            first_range: self.ranges,
            ticket: self.recorder.map(|recorder| recorder.ticket(counts(shader, &grid))),
        };
        if let Some(seed) = seed {
            return self.run_reordered(&dispatch, seed);
        }
        self.waiting.push(dispatch);
        self.ranges += ranges;
        self.cost = self.cost.saturating_add(match info.cost {
            Some(_) => items.saturating_mul(item_cost),
            None => ranges.saturating_mul(SHARE_COST),
        });
        // What the sanitizer keeps for a dispatch is large, so it does that for one at a time.
        if runs_alone || self.waiting.len() == MOST_WAITING || self.engine.settings.check {
            self.finish()?;
        }
        Ok(())
    }

    fn routine(
        &mut self,
        shader: &'a Shader,
        layout: WorkgroupLayout,
        wanted: Specialization,
    ) -> Result<Arc<Routine<ComputeJob>>> {
        if let Some(latest) = &self.latest
            && std::ptr::eq(latest.shader, shader)
            && latest.layout == layout
            && latest.wanted == wanted
        {
            return Ok(latest.routine.clone());
        }
        let routine = Arc::new(self.engine.routine(&ComputeKey {
            shader: self.engine.specialize(shader, wanted.clone()),
            layout,
        })?);
        self.latest = Some(Latest {
            shader,
            layout,
            wanted,
            routine: routine.clone(),
            was_brief: false,
        });
        Ok(routine)
    }

    /// Runs the dispatches that wait.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let outcome = self.run();
        if let Some(recorder) = self.recorder {
            recorder.settle(self.waiting.iter().filter_map(|dispatch| dispatch.ticket.as_deref()));
        }
        self.waiting.clear();
        self.ranges = 0;
        self.cost = 0;
        outcome.and_then(|()| self.engine.check_stop())
    }

    fn run(&mut self) -> Result<()> {
        let pool = &self.engine.pool;
        let workers = self.cost.div_ceil(SHARE_COST).min(self.ranges);
        let workers = pool.width().min(workers as usize);
        if workers == 1 {
            return self.run_alone(|| true).map(drop);
        }
        // The cost is only a bound, and with a loop of unknown length not even that.
        let start = Instant::now();
        let is_brief = || start.elapsed() < BRIEF;
        let done = match &self.latest {
            Some(latest) if latest.was_brief => self.run_alone(is_brief)?,
            _ => 0,
        };
        pool.narrowed(workers, || self.run_shared(done))?;
        self.latest.iter_mut().for_each(|latest| latest.was_brief = is_brief());
        Ok(())
    }

    /// Runs ranges on this thread for as long as `goes_on`. Returns how many.
    fn run_alone(&self, goes_on: impl Fn() -> bool) -> Result<u64> {
        let mut context = self.engine.shader_context();
        let mut done = 0;
        while done < self.ranges && goes_on() {
            self.run_range(&mut context, done)?;
            done += 1;
        }
        Ok(done)
    }

    /// Runs the ranges from `first` on, in a parallel loop.
    fn run_shared(&self, first: u64) -> Result<()> {
        self.engine.pool.try_for_each(
            (self.ranges - first) as usize,
            |_| self.engine.shader_context(),
            |context, index| self.run_range(context, first + index as u64),
        )
    }

    /// Runs a dispatch on this thread, so that even the outcome of a race depends on nothing but the seed.
    #[cold]
    fn run_reordered(&self, dispatch: &Dispatch, seed: Seed) -> Result<()> {
        let _shift = dispatch.ticket.as_deref().map(Ticket::punch);
        let mut context = self.engine.shader_context();
        seed.order(dispatch.items)
            .try_for_each(|item| self.run_items(&mut context, dispatch, item, 1))?;
        self.engine.check_stop()
    }

    fn run_range(&self, context: &mut Context, range: u64) -> Result<()> {
        let after = self.waiting.partition_point(|dispatch| dispatch.first_range <= range);
        let dispatch = &self.waiting[after - 1];
        let _shift = dispatch.ticket.as_deref().map(Ticket::punch);
        let first = (range - dispatch.first_range) * dispatch.range_length;
        let items = dispatch.range_length.min(dispatch.items - first);
        self.run_items(context, dispatch, first, items)
    }

    fn run_items(&self, context: &mut Context, dispatch: &Dispatch, first: u64, items: u64) -> Result<()> {
        self.engine.check_stop()?;
        let mut job = ComputeJob {
            bindings: dispatch.bindings,
            grid: dispatch.grid,
            first,
            items,
        };
        let _mode = dispatch.keeps_denormals.then(FloatMode::enter);
        if let Some((inspector, races)) = context.inspector().zip(dispatch.races.clone()) {
            inspector.set_dispatch(Some(races));
        }
        // SAFETY: the routine was generated for these descriptors, and the caller of `add` keeps the resources alive.
        let outcome = unsafe { dispatch.routine.run(&mut job, context) };
        if let Some(inspector) = context.inspector() {
            inspector.set_dispatch(None);
        }
        outcome?;
        Ok(())
    }
}
