//! The second phase, for one tile: load or clear, replay the bins, resolve and store.

mod coarse;
mod contents;
mod memory;
mod packer;
mod replay;
mod sparse;

use std::ops::Range;

use pipeline::context::Context;
use pipeline::pixel::plan::DEPTH;
use pipeline::raster::scan;

use self::contents::Contents;
pub use self::contents::Goal;
use self::memory::{Region, TileMemory};
use self::replay::Replay;
use super::attachments::{Rect, RenderTargets};
use super::binning::bins::{self, Bins, Label};
use super::link::Rasterizer;
use super::profile::{EntryNumber, Stopwatch};
use super::queue::{Clear, Item, Queue, QueuedDraw};
use crate::{Engine, Result};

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
    /// Only if the device is profiled.
    pub stopwatch: Option<&'a Stopwatch<'a>>,
}

impl Visit<'_> {
    /// Tells the profiler whose work follows.
    #[inline]
    fn charge(&self, entry: EntryNumber) {
        if let Some(stopwatch) = self.stopwatch {
            stopwatch.switch(entry);
        }
    }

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
    replay: Replay,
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
        self.replay.forget();
        let runs = self.merge(bins, visit);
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
        visit.charge(EntryNumber::ATTACHMENTS);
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
        canvas.visit.charge(EntryNumber::ATTACHMENTS);
        let part = Some(clear.rect.intersection(canvas.region.rect)).filter(|&part| part != canvas.region.rect);
        self.memory.fill(planes, canvas.samples, part, clear.words);
        Ok(())
    }

    fn scan(&mut self, canvas: &Canvas, item: u32, primitives: Range<usize>, context: &mut Context) -> Result<()> {
        let primitives = self.primitives[primitives].as_ptr_range();
        // SAFETY: the padded list has primitives of this item, and the tile has all planes of the pass.
        unsafe {
            self.replay
                .scan(canvas, self.memory.reserve(0), item, primitives, context)
        }
    }

    fn shade(&mut self, canvas: &Canvas, context: &mut Context) -> Result<()> {
        // SAFETY: the tile has all planes of the pass, and what waits was scanned for this canvas.
        unsafe { self.replay.shade(canvas, self.memory.reserve(0), context) }
    }
}
