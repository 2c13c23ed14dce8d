//! The second phase, for one tile: load or clear, replay the bins, resolve and store.

mod packer;
mod replay;

use std::ops::Range;

use pipeline::context::Context;
use pipeline::pixel::plan::DEPTH;
use pipeline::raster::scan;
use pipeline::raster::tile::TileResolveJob;

use self::replay::Replay;
use super::attachments::{Rect, Region, RenderTargets, TileMemory};
use super::binning::bins::{Bins, Label};
use super::link::Rasterizer;
use super::queue::{Clear, Item, Queue, QueuedDraw};
use crate::{Engine, Result};

/// One run of one tile.
pub struct Visit<'a> {
    pub engine: &'a Engine,
    pub targets: &'a RenderTargets,
    pub queue: &'a Queue,
    pub index: usize,
    /// Whether the load operations are still to do.
    pub first: bool,
    /// Whether the pass ends with this.
    pub last: bool,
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
    replay: Replay,
}

/// The layer of a tile that is being drawn.
struct Canvas<'a> {
    visit: &'a Visit<'a>,
    /// The whole tile, and the part that is in the render area.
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
        let runs = self.merge(bins, visit.index);
        self.memory.reserve(targets.plane_count);

        let tile = targets.grid.rect(visit.index);
        let samples = targets.samples.unwrap_or(1);
        let canvas = |layer| Canvas {
            visit,
            tile,
            region: Region {
                rect: tile.intersection(targets.area),
                layer,
            },
            samples,
        };
        let mut layers = runs.chunk_by(|a, b| a.0.layer == b.0.layer).peekable();
        if (visit.first && targets.clears()) || (visit.last && targets.resolves()) {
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
    fn merge(&mut self, bins: &[&Bins], tile: usize) -> Vec<(Label, Range<usize>)> {
        let mut runs: Vec<(Label, &[u64])> = bins.iter().flat_map(|bins| bins.runs(tile)).collect();
        runs.sort_by_key(|run| run.0);
        self.primitives.clear();
        let items = runs
            .chunk_by(|(a, _), (b, _)| (a.layer, a.item) == (b.layer, b.item))
            .map(|runs| {
                let start = self.primitives.len();
                runs.iter().for_each(|run| self.primitives.extend(run.1));
                (runs[0].0, start..self.primitives.len())
            });
        let items = items.collect();
        self.primitives.extend([0; scan::AHEAD]);
        items
    }

    fn layer(&mut self, canvas: &Canvas, runs: &[(Label, Range<usize>)], context: &mut Context) -> Result<()> {
        let &Canvas {
            visit, region, samples, ..
        } = canvas;
        if visit.engine.is_stopping() {
            return Ok(());
        }
        let items = runs
            .iter()
            .map(|(label, _)| match &visit.queue.items[label.item as usize] {
                Item::Draw(draw) => draw
                    .program
                    .rasterizer
                    .as_ref()
                    .map_or((0, 0), |stage| (stage.plan.uses, stage.plan.writes)),
                Item::Clear(clear) => (1 << clear.attachment, 1 << clear.attachment),
            });
        let (uses, writes) = items.fold((0, 0), |all, item| (all.0 | item.0, all.1 | item.1));

        for target in &visit.targets.list {
            let used = uses & target.bit != 0;
            let resolved = visit.last && target.resolve.is_some();
            match target.clear.filter(|_| visit.first) {
                Some(words) if used => self.memory.fill(target.planes, samples, None, words),
                // Undefined contents are loaded too, so that they don't depend on which worker has the tile.
                None if used || resolved => self.memory.load(target.planes, &target.surface, region),
                _ => {}
            }
        }
        for (label, primitives) in runs.iter().take_while(|_| !visit.engine.is_stopping()) {
            match &visit.queue.items[label.item as usize] {
                Item::Draw(_) => self.scan(canvas, label.item, primitives.clone(), context)?,
                Item::Clear(clear) => self.clear(canvas, clear, context)?,
            }
        }
        self.shade(canvas, context)?;

        for target in &visit.targets.list {
            let clear = target.clear.filter(|_| visit.first);
            let keep = target.keep || !visit.last;
            let resolve = target.resolve.as_ref().filter(|_| visit.last);
            if let Some(words) = clear.filter(|_| uses & target.bit == 0) {
                let surfaces = keep
                    .then_some(&target.surface)
                    .into_iter()
                    .chain(resolve.map(|resolve| &resolve.0));
                surfaces.for_each(|surface| region.fill(surface, words));
                continue;
            }
            if keep && (clear.is_some() || writes & target.bit != 0) {
                self.memory.store(target.planes, samples, &target.surface, region);
            }
            if let Some((surface, routine)) = resolve {
                if let Some(routine) = routine {
                    // SAFETY: the routine touches only this attachment's planes, which the tile has.
                    unsafe {
                        routine.run(
                            &mut TileResolveJob {
                                planes: self.memory.reserve(0),
                            },
                            context,
                        )
                    }?;
                }
                self.memory.store(target.planes, 1, surface, region);
            }
        }
        Ok(())
    }

    fn clear(&mut self, canvas: &Canvas, clear: &Clear, context: &mut Context) -> Result<()> {
        let Some(planes) = canvas.visit.targets.planes[clear.attachment] else {
            return Ok(());
        };
        // Waiting blocks are done with depth and stencil.
        if clear.attachment < DEPTH {
            self.shade(canvas, context)?;
        }
        let part = Some(clear.rect.intersection(canvas.tile)).filter(|&part| part != canvas.region.rect);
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
