//! Sorts the blocks of a draw by their shading rate, and shades those whose fragments cover several pixels.
//!
//! A block has one primitive and lies in one texel of any attachment with rates, so it has one rate.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::context::Context;
use pipeline::pixel::coarse::{CoarseJob, FragmentShape, MOST_QUADS};
use pipeline::pixel::{PixelJob, Unit};
use pipeline::raster::{BlockList, PixelBlock, Primitive};
use pipeline::routine::NoScratch;

use super::Canvas;
use crate::render::link::Coarse;
use crate::render::queue::QueuedDraw;
use crate::state::ShadingRate;

/// One worker's list of blocks for each rate.
#[derive(Default)]
pub struct RateSorter([Vec<PixelBlock>; ShadingRate::ALL.len()]);

impl RateSorter {
    /// Gives `shade` all blocks, in lists of one rate. If `is_ordered`, those in one place keep their order.
    ///
    /// # Safety
    /// The blocks must have been scanned for this canvas, from primitives of the draw that `coarse` belongs to.
    pub unsafe fn sort(
        &mut self,
        canvas: &Canvas,
        (draw, coarse): (&QueuedDraw, &Coarse),
        (blocks, is_ordered): (&[PixelBlock], bool),
        mut shade: impl FnMut(&[PixelBlock], ShadingRate),
    ) {
        let mut shade = |blocks: &[PixelBlock], rate: ShadingRate| {
            count_invocations(draw, blocks, rate);
            shade(blocks, rate);
        };
        let map = canvas.visit.targets.rates.filter(|_| coarse.reads_attachment);
        if map.is_none() && coarse.primitive_rate.is_none() {
            return shade(blocks, coarse.shading.combined(ShadingRate::FULL, ShadingRate::FULL));
        }
        // SAFETY: the caller's promise.
        let of_primitive = |block: &PixelBlock| unsafe { primitive_rate(coarse, block) };
        let of_attachment = |block: &PixelBlock| {
            let pixel = [0, 1].map(|axis| canvas.tile.min[axis] as u32 + u32::from(block.position()[axis]));
            // SAFETY: the application keeps the attachments of a rendering alive.
            map.as_ref().map_or(ShadingRate::FULL, |map| unsafe {
                map.rate_at(pixel, canvas.region.layer)
            })
        };
        // While the primitives have one rate, blocks in the same place have the same rate too.
        for run in blocks.chunk_by(|a, b| !is_ordered || of_primitive(a) == of_primitive(b)) {
            for block in run.iter().filter(|block| block.pixels() != 0) {
                let rate = coarse.shading.combined(of_primitive(block), of_attachment(block));
                self.0[rate.index()].push(*block);
            }
            for (list, rate) in self.0.iter_mut().zip(ShadingRate::ALL) {
                shade(list, rate);
                list.clear();
            }
        }
    }
}

/// # Safety
/// The block's primitive must be alive, and one of the draw that `coarse` belongs to.
unsafe fn primitive_rate(coarse: &Coarse, block: &PixelBlock) -> ShadingRate {
    let Some((corner, offset)) = coarse.primitive_rate else {
        return ShadingRate::FULL;
    };
    // SAFETY: the caller's promise. The vertices last as long as their primitive, and the offset is of their layout.
    let code = unsafe {
        let distance = (*(block.primitive as *const Primitive)).vertices[corner];
        let vertex = block.primitive.wrapping_add_signed(distance.into());
        ((vertex + u64::from(offset)) as *const u32).read()
    };
    ShadingRate::of_code(code)
}

fn count_invocations(draw: &QueuedDraw, blocks: &[PixelBlock], rate: ShadingRate) {
    if draw.is_counted() {
        let shape = FragmentShape::of(rate);
        let fragments = blocks.iter().map(|block| shape.fragments(block.pixels())).sum();
        draw.count_statistic(Statistic::FRAGMENT_SHADER_INVOCATIONS, fragments);
    }
}

impl Coarse {
    /// Shades the blocks of a job at a rate other than the full one, and returns what the pixel routine would.
    ///
    /// # Safety
    /// The job must have `blocks` as its list, packed as [`Coarse::packing`] asks, and be right for a pixel routine.
    pub unsafe fn shade(
        &self,
        job: &PixelJob,
        blocks: &[PixelBlock],
        rate: ShadingRate,
        context: &mut Context,
    ) -> Result<u64, NoScratch> {
        let shape = FragmentShape::of(rate);
        // A shader that can tell which quads run together gets one block at a time.
        let regions = shape.regions(self.packing.unmixed);
        let mut passed = 0;
        let together = match self.reads_tile {
            true => self.packing.lanes.div_ceil(Unit::Block.pixels()),
            false => MOST_QUADS / regions.len(),
        };
        for blocks in blocks.chunks(together) {
            let mut quads = [blocks[0].without(!0); MOST_QUADS];
            for (parts, block) in quads.chunks_exact_mut(regions.len()).zip(blocks) {
                parts
                    .iter_mut()
                    .zip(regions)
                    .for_each(|(part, &region)| *part = block.part(region));
            }
            let list_of = |entries: &[PixelBlock]| BlockList {
                blocks: entries.as_ptr(),
                ..job.list
            };
            let mut job = CoarseJob {
                pixels: PixelJob {
                    list: list_of(blocks),
                    pixels: (blocks.len() * Unit::Block.pixels()) as u32,
                    ..*job
                },
                quads: list_of(&quads),
                quad_count: (blocks.len() * regions.len()) as u32,
                quads_per_block: regions.len() as u32,
                shape,
            };
            // SAFETY: both lists fill the lanes, and the caller vouches for the rest.
            passed += unsafe { self.routine.run(&mut job, context) }?;
        }
        Ok(passed)
    }
}
