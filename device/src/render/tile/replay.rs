//! Takes the primitives of a tile through the scan, the early tests and the pixel routine.
//!
//! Scanning runs ahead of shading. Blocks wait in a list until it is full or the tile is done, and by then later
//! opaque blocks have told which of them are hidden.

use std::ops::Range;

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::context::Context;
use pipeline::pixel::plan::{Order, Timing};
use pipeline::pixel::{PixelJob, Unit};
use pipeline::raster::early::EarlyJob;
use pipeline::raster::scan::{MOST_BLOCKS, ScanJob};
use pipeline::raster::tile::BLOCKS;
use pipeline::raster::{BlockList, Coverage, PixelBlock};
use reactor::FloatMode;

use super::Canvas;
use super::coarse::RateSorter;
use super::packer::Packer;
use crate::Result;
use crate::render::link::{Coarse, Rasterizer};
use crate::render::profile::Stopwatch;
use crate::render::queue::QueuedDraw;
use crate::state::{Counter, ShadingRate};

/// The blocks that may wait.
const WAITING: usize = 8192;

/// One worker's memory for the fragments of a tile.
#[derive(Default)]
pub struct Replay {
    /// The blocks that the scan routine leaves for the early tests.
    candidates: Vec<PixelBlock>,
    /// With several samples: that of a block that is wholly covered, then that of each candidate.
    candidate_coverage: Vec<Coverage>,
    blocks: Vec<PixelBlock>,
    /// With several samples, that of each of `blocks`.
    coverage: Vec<Coverage>,
    /// The item of each run of waiting blocks, and their places.
    runs: Vec<(u32, Range<usize>)>,
    packer: Box<Packer>,
    rates: RateSorter,
}

impl Canvas<'_> {
    fn origin(&self) -> [u16; 2] {
        self.tile.min.map(|pixel| pixel as u16)
    }
}

impl Replay {
    /// Drops the waiting blocks.
    pub fn forget(&mut self) {
        self.runs.clear();
    }

    fn waiting(&self) -> usize {
        self.runs.last().map_or(0, |(_, places)| places.end)
    }

    fn reserve(&mut self, is_multisampled: bool) {
        const ROOM: usize = WAITING + MOST_BLOCKS + 1;
        if self.blocks.is_empty() {
            self.blocks = bytemuck::zeroed_vec(ROOM);
            self.candidates = bytemuck::zeroed_vec(MOST_BLOCKS);
        }
        if is_multisampled && self.coverage.is_empty() {
            self.coverage = vec![0; ROOM];
            self.candidate_coverage = vec![0; MOST_BLOCKS + 2];
        }
    }

    /// Finds the fragments of some primitives of a draw, and shades them if they cannot wait.
    ///
    /// # Safety
    /// `primitives` is a list of this item's primitives as [`ScanJob`] wants it, and the rest is as for
    /// [`Replay::shade`].
    pub unsafe fn scan(
        &mut self,
        canvas: &Canvas,
        planes: *mut u8,
        item: u32,
        mut primitives: Range<*const u64>,
        context: &mut Context,
    ) -> Result<()> {
        let Some((draw, stage)) = canvas.visit.draw(item) else {
            return Ok(());
        };
        let plan = &stage.plan;
        if plan.scan.sample_mask == 0 {
            return Ok(());
        }
        self.reserve(is_multisampled(stage));
        while !primitives.is_empty() && !canvas.visit.engine.is_stopping() {
            canvas.visit.charge(draw.entry);
            // SAFETY: the caller vouches for the primitives.
            let covered = unsafe { self.cover(canvas, stage, &mut primitives, context) }?;
            let before = self.waiting();
            // SAFETY: the candidates are of this draw, and the caller vouches for the planes.
            let after = unsafe { self.admit(canvas, planes, (draw, stage), covered, context) }?;
            if draw.is_counted() {
                self.count(draw, stage, before..after);
            }
            if let Some(stopwatch) = canvas.visit.stopwatch {
                self.count_for_profile(stopwatch, stage, covered, before..after);
            }
            if stage.pixel.is_some() && after > before {
                let earlier = self.runs.pop_if(|run| run.0 == item);
                self.runs.push((item, earlier.map_or(before, |run| run.1.start)..after));
            }
            if after > WAITING || (plan.order == Order::Immediate && primitives.is_empty()) {
                // SAFETY: the caller's promise.
                unsafe { self.shade(canvas, planes, context) }?;
            }
        }
        Ok(())
    }

    /// Takes a batch of primitives from the list, and counts the blocks that they cover. Those become the candidates,
    /// or with no early tests follow the waiting blocks.
    ///
    /// # Safety
    /// `primitives` is a list of primitives for this stage, as [`ScanJob`] wants it.
    unsafe fn cover(
        &mut self,
        canvas: &Canvas,
        stage: &Rasterizer,
        primitives: &mut Range<*const u64>,
        context: &mut Context,
    ) -> Result<usize> {
        if is_multisampled(stage) {
            self.candidate_coverage[0] = stage.plan.scan.full_coverage();
        }
        let waiting = self.waiting();
        let room = match stage.early {
            Some(_) => &mut self.candidates,
            None => &mut self.blocks[waiting..][..MOST_BLOCKS],
        };
        let mut job = ScanJob {
            list: primitives.start,
            list_end: primitives.end,
            origin: canvas.origin(),
            rows: [canvas.visit.band.min[1], canvas.visit.band.end[1] - 1].map(|row| row as u16),
            is_shaded: stage.pixel.is_some(),
            blocks: room.as_mut_ptr(),
            coverage: self.candidate_coverage.as_mut_ptr(),
            count: 0,
            may_be_empty: 0,
        };
        // SAFETY: there is room for the blocks and their coverage, and the caller vouches for the list.
        unsafe { stage.scan.run(&mut job, context) }?;
        primitives.start = job.list;
        let blocks = &mut room[..job.count as usize];
        Ok(if job.may_be_empty != 0 {
            drop_empty(blocks)
        } else {
            blocks.len()
        })
    }

    /// Adds those of the scanned blocks that pass the early tests to the waiting blocks, and tells where those now end.
    ///
    /// # Safety
    /// [`Replay::cover`] has just left `count` blocks of this draw, and `planes` is as for [`Replay::shade`].
    unsafe fn admit(
        &mut self,
        canvas: &Canvas,
        planes: *mut u8,
        (draw, stage): (&QueuedDraw, &Rasterizer),
        count: usize,
        context: &mut Context,
    ) -> Result<usize> {
        let before = self.waiting();
        let candidates = &self.candidates[..count];
        let room = &mut self.blocks[before..][..count];
        let Some(routine) = stage.early.as_ref().filter(|_| count > 0) else {
            for (place, block) in (before..).zip(room).take_while(|_| is_multisampled(stage)) {
                self.coverage[place] = self.candidate_coverage[block.coverage()];
                *block = block.with_coverage(place);
            }
            return Ok(before + count);
        };
        let mut job = EarlyJob {
            list: BlockList {
                blocks: candidates.as_ptr(),
                coverage: self.candidate_coverage.as_ptr(),
                planes,
                origin: canvas.origin(),
            },
            end: candidates.as_ptr_range().end,
            draw: &raw const draw.arguments,
            passed: self.blocks.as_mut_ptr(),
            passed_coverage: self.coverage.as_mut_ptr(),
            passed_count: before as u64,
        };
        // SAFETY: there is room for all candidates, and the caller vouches for the rest.
        Ok(unsafe { routine.run(&mut job, context) }? as usize)
    }

    fn count(&self, draw: &QueuedDraw, stage: &Rasterizer, places: Range<usize>) {
        let blocks = self.blocks[places.clone()].iter();
        let pixels: u32 = blocks.map(|block| block.pixels().count_ones()).sum();
        if stage.plan.timing == Timing::InScan {
            let samples = match is_multisampled(stage) {
                true => self.coverage[places].iter().map(|samples| samples.count_ones()).sum(),
                false => pixels,
            };
            draw.count(Counter::SamplesPassed, samples.into());
        }
        // Coarse fragments are counted once their rates are known.
        if stage.coarse.is_none() {
            let invocations = pixels as usize * stage.invocations as usize;
            draw.count_statistic(Statistic::FRAGMENT_SHADER_INVOCATIONS, invocations);
        }
    }

    /// Counts a batch of `covered` blocks, of which those at `places` have passed any early tests.
    fn count_for_profile(&self, stopwatch: &Stopwatch, stage: &Rasterizer, covered: usize, places: Range<usize>) {
        let passed = &self.blocks[places];
        let is_tested = stage.early.is_some();
        // Early tests that only preview late ones see depths as far as shading has got, which depends on the batches.
        let shaded = match stage.pixel {
            Some(_) if stage.invocations > 0 => (is_tested && stage.plan.timing == Timing::InScan).then_some(passed),
            _ => Some(&[][..]),
        };
        stopwatch.count_fragments(if is_tested { &self.candidates[..covered] } else { passed }, shaded);
    }

    /// Shades what is visible of the waiting blocks.
    ///
    /// # Safety
    /// `planes` is a tile with all planes of the pass, and the waiting blocks were scanned for this canvas.
    pub unsafe fn shade(&mut self, canvas: &Canvas, planes: *mut u8, context: &mut Context) -> Result<()> {
        self.hide(canvas);
        for (item, places) in self.runs.drain(..) {
            let Some((draw, stage)) = canvas.visit.draw(item) else {
                continue;
            };
            let Some((routine, packing)) = &stage.pixel else {
                continue;
            };
            canvas.visit.charge(draw.entry);
            let _mode = stage.keeps_denormals.then(FloatMode::enter);
            let mut outcome = Ok(());
            let mut shade = |entries: &[PixelBlock], unit: Unit, coarse: Option<(&Coarse, ShadingRate)>| {
                if outcome.is_err() || canvas.visit.engine.is_stopping() {
                    return;
                }
                let mut job = PixelJob {
                    list: BlockList {
                        blocks: entries.as_ptr(),
                        coverage: self.coverage.as_ptr(),
                        planes,
                        origin: canvas.origin(),
                    },
                    draw: &raw const draw.arguments,
                    pixels: (entries.len() * unit.pixels()) as u32,
                    layer: canvas.region.layer,
                    has_quads: unit == Unit::Quad,
                };
                // SAFETY: the entries are packed for this routine, and refer to this tile and to primitives of this draw.
                let passed = unsafe {
                    match coarse {
                        Some((coarse, rate)) => coarse.shade(&job, entries, rate, context),
                        None => routine.run(&mut job, context),
                    }
                };
                outcome = passed.map(|passed| draw.count(Counter::SamplesPassed, passed));
            };
            // Of opaque blocks only the visible samples are left, and those don't overlap.
            let is_ordered = stage.plan.order != Order::Opaque;
            let mut pack = |blocks: &[PixelBlock], rate: ShadingRate| {
                let coarse = stage.coarse.as_ref().filter(|_| rate != ShadingRate::FULL);
                let packing = coarse.map_or(packing, |coarse| &coarse.packing);
                let mut shade = |entries: &[PixelBlock], unit| shade(entries, unit, coarse.zip(Some(rate)));
                match is_ordered {
                    true => self.packer.pack::<true>(blocks, packing, &mut shade),
                    false => self.packer.pack::<false>(blocks, packing, &mut shade),
                }
            };
            let blocks = &self.blocks[places];
            match &stage.coarse {
                // SAFETY: the blocks are of this draw, and the caller vouches for the rest.
                Some(coarse) => unsafe { self.rates.sort(canvas, (draw, coarse), (blocks, is_ordered), pack) },
                None => pack(blocks, ShadingRate::FULL),
            }
            outcome?;
        }
        Ok(())
    }

    /// Takes from the waiting blocks the samples that later opaque ones hide.
    fn hide(&mut self, canvas: &Canvas) {
        let runs = self.runs.iter().rev().filter_map(|(item, places)| {
            let (_, stage) = canvas.visit.draw(*item)?;
            Some((stage.plan.order == Order::Opaque, places.clone()))
        });
        let mut runs = runs.skip_while(|&(is_opaque, _)| !is_opaque).peekable();
        if runs.peek().is_none() {
            return;
        }
        if canvas.samples == 1 {
            let mut hidden = [0; BLOCKS];
            runs.for_each(|(is_opaque, places)| hide_pixels(&mut self.blocks[places], is_opaque, &mut hidden));
        } else {
            let mut hidden = [0; BLOCKS];
            for (is_opaque, places) in runs {
                hide_samples(
                    &mut self.blocks[places.clone()],
                    &mut self.coverage[places],
                    is_opaque,
                    &mut hidden,
                );
            }
        }
    }
}

fn is_multisampled(stage: &Rasterizer) -> bool {
    stage.plan.scan.samples.count > 1
}

/// Moves the blocks that have a pixel to the front, and counts them.
fn drop_empty(blocks: &mut [PixelBlock]) -> usize {
    let mut count = 0;
    for place in 0..blocks.len() {
        let block = blocks[place];
        blocks[count] = block;
        count += usize::from(block.pixels() != 0);
    }
    count
}

/// Takes from blocks the pixels that later ones hide. Opaque blocks then hide their own.
fn hide_pixels(blocks: &mut [PixelBlock], is_opaque: bool, hidden: &mut [u16; BLOCKS]) {
    for block in blocks.iter_mut().rev() {
        let hidden = &mut hidden[block.number()];
        let pixels = block.pixels();
        *block = block.without(*hidden);
        if is_opaque {
            *hidden |= pixels;
        }
    }
}

/// As [`hide_pixels`], for blocks with several samples.
fn hide_samples(
    blocks: &mut [PixelBlock],
    coverage: &mut [Coverage],
    is_opaque: bool,
    hidden: &mut [Coverage; BLOCKS],
) {
    for (block, samples) in blocks.iter_mut().zip(coverage).rev() {
        let hidden = &mut hidden[block.number()];
        *samples &= !*hidden;
        *block = block.without(!any_sample(*samples));
        if is_opaque {
            *hidden |= *samples;
        }
    }
}

/// The pixels with a covered sample.
fn any_sample(coverage: Coverage) -> u16 {
    let half = coverage as u64 | (coverage >> 64) as u64;
    let quarter = half | half >> 32;
    (quarter | quarter >> 16) as u16
}
