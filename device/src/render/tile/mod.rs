//! The second phase, for one tile: load or clear, replay the bins, resolve and store.
//!
//! Scanning runs ahead of shading. Blocks wait in a list until it is full or the tile is done, and by then later
//! opaque blocks have told which of them are hidden.

mod contents;
mod groups;
mod memory;

use std::ops::Range;

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::context::Context;
use pipeline::pixel::plan::{DEPTH, Order, Timing};
use pipeline::pixel::{Group, PixelJob};
use pipeline::raster::PixelBlock;
use pipeline::raster::scan::{self, ScanJob};
use pipeline::raster::tile::BLOCKS;
use reactor::FloatMode;

use self::contents::Contents;
pub use self::contents::Goal;
use self::groups::{Coverage, Packer, any_sample, coverage};
use self::memory::{Region, TileMemory};
use super::attachments::{Rect, RenderTargets};
use super::binning::bins::{self, Bins, Label};
use super::link::Rasterizer;
use super::queue::{Clear, Item, Queue, QueuedDraw};
use crate::state::Counter;
use crate::{Engine, Result};

/// The blocks that may wait.
const WAITING: usize = 8192;

/// One run of one tile.
pub struct Visit<'a> {
    pub engine: &'a Engine,
    pub targets: &'a RenderTargets,
    pub queue: &'a Queue,
    pub index: usize,
    /// The pixels to do: those of the tile that are in the render area, or a band of whole rows of blocks of them.
    pub band: Rect,
    /// Whether the load operations are still to do.
    pub first: bool,
    pub goal: Goal,
}

impl Visit<'_> {
    fn draw(&self, item: u32) -> Option<(&QueuedDraw, &Rasterizer)> {
        match &self.queue.items[item as usize] {
            Item::Draw(draw) => Some((draw, draw.program.rasterizer.as_ref()?)),
            Item::Clear(_) => None,
        }
    }
}

/// One worker's memory for the second phase.
#[derive(Default)]
pub struct Tile {
    memory: TileMemory,
    /// The primitives of all workers' bins, in order.
    primitives: Vec<u64>,
    blocks: Vec<PixelBlock>,
    waiting: usize,
    /// The item of each run of waiting blocks, and where it ends.
    waiting_runs: Vec<(u32, usize)>,
    packer: Packer,
}

/// The layer of a tile that is being drawn.
struct Canvas<'a> {
    visit: &'a Visit<'a>,
    /// The whole tile, and the part that this visit does.
    tile: Rect,
    region: Region,
    samples: u32,
}

impl Tile {
    /// Runs all layers of a tile.
    pub fn run(&mut self, visit: &Visit, bins: &[&Bins], context: &mut Context) -> Result<()> {
        let targets = visit.targets;
        // A run that failed may have left blocks behind.
        self.waiting_runs.clear();
        self.waiting = 0;
        let runs = self.merge(bins, visit);
        self.blocks.resize(WAITING + BLOCKS + 1, PixelBlock::default());
        self.memory.reserve(targets.plane_count);

        let tile = targets.grid.rect(visit.index);
        let samples = targets.samples.unwrap_or(1);
        let canvas = |layer| Canvas {
            visit,
            tile,
            region: Region {
                rect: visit.band,
                layer,
            },
            samples,
        };
        let mut layers = runs.chunk_by(|a, b| a.0.layer == b.0.layer).peekable();
        if (visit.first && targets.clears()) || (visit.goal >= Goal::Resolved && targets.resolves()) {
            for layer in (0..targets.layers).filter(|&layer| targets.has_layer(layer)) {
                let runs = layers.next_if(|runs| runs[0].0.layer == layer).unwrap_or_default();
                self.layer(&canvas(layer), runs, context)?;
            }
            Ok(())
        } else {
            layers.try_for_each(|runs| self.layer(&canvas(runs[0].0.layer), runs, context))
        }
    }

    /// Lists the primitives of a tile, and gives the range of those of each item.
    fn merge(&mut self, bins: &[&Bins], visit: &Visit) -> Vec<(Label, Range<usize>)> {
        let tile = visit.index;
        let is_whole = visit.band == visit.targets.part_of(tile);
        // SAFETY: the addresses come from the bins.
        let is_in_band = |&&primitive: &&u64| !unsafe { bins::bounds(primitive) }.intersection(visit.band).is_empty();
        let occupied = bins.iter().filter(|bins| !bins.is_empty(tile));
        let mut runs: Vec<(Label, &[u64])> = occupied.flat_map(|bins| bins.runs(tile)).collect();
        runs.sort_by_key(|run| run.0);
        self.primitives.clear();
        let items = runs
            .chunk_by(|(a, _), (b, _)| (a.layer, a.item) == (b.layer, b.item))
            .map(|runs| {
                let start = self.primitives.len();
                for &(_, primitives) in runs {
                    if is_whole {
                        self.primitives.extend(primitives);
                    } else {
                        self.primitives.extend(primitives.iter().filter(is_in_band));
                    }
                }
                (runs[0].0, start..self.primitives.len())
            });
        let items = items.collect();
        self.primitives.extend([0; scan::AHEAD]);
        items
    }

    fn layer(&mut self, canvas: &Canvas, runs: &[(Label, Range<usize>)], context: &mut Context) -> Result<()> {
        let visit = canvas.visit;
        if visit.engine.is_stopping() {
            return Ok(());
        }
        let contents = self.contents(canvas, runs);
        contents.load(&mut self.memory);
        for (label, primitives) in runs.iter().take_while(|_| !visit.engine.is_stopping()) {
            match &visit.queue.items[label.item as usize] {
                Item::Draw(_) => self.scan(canvas, label.item, primitives.clone(), context)?,
                Item::Clear(clear) => self.clear(canvas, clear, context)?,
            }
        }
        self.shade(canvas, context)?;
        contents.store(&mut self.memory, context)
    }

    /// What the runs of a layer need of the attachments.
    fn contents<'a>(&self, canvas: &Canvas<'a>, runs: &[(Label, Range<usize>)]) -> Contents<'a> {
        let visit = canvas.visit;
        let start = runs.first().map_or(0, |run| run.1.start);
        let end = runs.last().map_or(0, |run| run.1.end);
        let mut contents = Contents {
            targets: visit.targets,
            first: visit.first,
            goal: visit.goal,
            region: canvas.region,
            // SAFETY: the addresses come from the bins that are being replayed.
            reach: unsafe { contents::reach(&self.primitives[start..end]) },
            uses: 0,
            writes: 0,
        };
        for (label, _) in runs {
            match &visit.queue.items[label.item as usize] {
                Item::Draw(draw) => {
                    if let Some(stage) = &draw.program.rasterizer {
                        contents.uses |= stage.plan.uses;
                        contents.writes |= stage.plan.writes;
                    }
                }
                Item::Clear(clear) => {
                    contents.uses |= 1 << clear.attachment;
                    contents.writes |= 1 << clear.attachment;
                    contents.reach = None;
                }
            }
        }
        contents
    }

    fn clear(&mut self, canvas: &Canvas, clear: &Clear, context: &mut Context) -> Result<()> {
        let Some(planes) = canvas.visit.targets.planes[clear.attachment] else {
            return Ok(());
        };
        // Waiting blocks are done with depth and stencil.
        if clear.attachment < DEPTH {
            self.shade(canvas, context)?;
        }
        let part = Some(clear.rect.intersection(canvas.region.rect)).filter(|&part| part != canvas.region.rect);
        self.memory.fill(planes, canvas.samples, part, clear.words);
        Ok(())
    }

    fn scan(&mut self, canvas: &Canvas, item: u32, primitives: Range<usize>, context: &mut Context) -> Result<()> {
        let Some((draw, stage)) = canvas.visit.draw(item) else {
            return Ok(());
        };
        let mut list = self.primitives[primitives].as_ptr_range();
        while !list.is_empty() && !canvas.visit.engine.is_stopping() {
            let blocks = self.blocks.as_mut_ptr();
            let before = self.waiting;
            let mut job = ScanJob {
                draw: &raw const draw.arguments,
                list: list.start,
                list_end: list.end,
                planes: self.memory.reserve(0),
                origin: canvas.tile.min.map(|pixel| pixel as u32),
                rows: [canvas.visit.band.min[1], canvas.visit.band.end[1] - 1].map(|row| row as u32),
                next: blocks.wrapping_add(before),
                limit: blocks.wrapping_add(WAITING),
                open: Default::default(),
            };
            // SAFETY: the padded list has primitives that touch this tile, the tile has the planes of the routine's key, and
            // there is room for a tile's blocks past the limit.
            unsafe { stage.scan.run(&mut job, context) }?;
            list.start = job.list;
            let after = (job.next as usize - blocks as usize) / size_of::<PixelBlock>();
            if draw.is_counted() {
                count(draw, stage, &self.blocks[before..after]);
            }
            if stage.pixel.is_some() && after > before {
                self.waiting_runs.pop_if(|run| run.0 == item);
                self.waiting_runs.push((item, after));
                self.waiting = after;
                if stage.plan.order == Order::Immediate || after > WAITING {
                    self.shade(canvas, context)?;
                }
            }
        }
        Ok(())
    }

    /// Shades what is visible of the waiting blocks.
    fn shade(&mut self, canvas: &Canvas, context: &mut Context) -> Result<()> {
        let Self {
            memory,
            blocks,
            waiting_runs,
            packer,
            ..
        } = self;
        let run = |index: usize| {
            let start = index.checked_sub(1).map_or(0, |before| waiting_runs[before].1);
            let (item, end) = waiting_runs[index];
            canvas.visit.draw(item).map(|(draw, stage)| (draw, stage, start..end))
        };
        let mut hidden: Option<[Coverage; BLOCKS]> = None;
        for (_, stage, range) in (0..waiting_runs.len()).rev().filter_map(run) {
            match (stage.plan.order, &mut hidden) {
                (Order::Opaque, hidden) => hide::<true>(&mut blocks[range], hidden.get_or_insert([0; BLOCKS])),
                (_, Some(hidden)) => hide::<false>(&mut blocks[range], hidden),
                _ => {}
            }
        }
        for (draw, stage, range) in (0..waiting_runs.len()).filter_map(run) {
            let Some(routine) = &stage.pixel else { continue };
            let _mode = stage.keeps_denormals.then(FloatMode::enter);
            let mut outcome = Ok(());
            packer.pack(&blocks[range], &stage.plan, stage.bundle, |groups: &[Group]| {
                if outcome.is_err() || canvas.visit.engine.is_stopping() {
                    return;
                }
                let list = groups.as_ptr_range();
                let mut job = PixelJob {
                    draw: &raw const draw.arguments,
                    planes: memory.reserve(0),
                    groups: list.start,
                    end: list.end,
                    layer: canvas.region.layer,
                };
                // SAFETY: the groups refer to this tile and to primitives of this draw.
                let passed = unsafe { routine.run(&mut job, context) };
                outcome = passed.map(|passed| draw.count(Counter::SamplesPassed, passed));
            });
            outcome?;
        }
        self.waiting_runs.clear();
        self.waiting = 0;
        Ok(())
    }
}

/// Takes from blocks the samples that later ones hide. `OPAQUE` blocks then hide their own.
fn hide<const OPAQUE: bool>(blocks: &mut [PixelBlock], hidden: &mut [Coverage; BLOCKS]) {
    for block in blocks.iter_mut().rev() {
        let hidden = &mut hidden[block.number() % BLOCKS];
        let covered = coverage(block);
        block.coverage = bytemuck::cast(covered & !*hidden);
        if OPAQUE {
            *hidden |= covered;
        }
    }
}

fn count(draw: &QueuedDraw, stage: &Rasterizer, blocks: &[PixelBlock]) {
    let total = |bits: fn(Coverage) -> u32| blocks.iter().map(|block| bits(coverage(block)) as usize).sum::<usize>();
    if stage.plan.timing == Timing::InScan {
        draw.count(Counter::SamplesPassed, total(Coverage::count_ones) as u64);
    }
    let pixels = total(|coverage| any_sample(coverage).count_ones());
    draw.count_statistic(
        Statistic::FRAGMENT_SHADER_INVOCATIONS,
        pixels * stage.invocations as usize,
    );
}
