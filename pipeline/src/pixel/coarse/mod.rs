//! The pixel routine for fragments that cover two or four pixels.
//!
//! One loop shades quads of fragments, one fragment to a lane. A second spreads their outputs over the pixels of whole
//! blocks, and then tests and blends those as the usual routine does. The rate is read at run time.

mod inputs;
mod shape;

use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::Usage;
use reactor::{Address, Int, Long, Var, for_range, if_then, lane_index, lanes, load_quads, ret, stack_slot};

use self::inputs::CoarseInputs;
pub use self::shape::FragmentShape;
use super::batch::Batch;
use super::plan::{PixelKey, PixelState};
use super::{Packing, PixelJob, Shading, Unit, any_sample, shade};
use crate::draw::DrawArguments;
use crate::lower::{Outputs, Prologue, Sections, ShaderKey};
use crate::raster::fragments::{Fragments, Places, primitives_at};
use crate::raster::tile::Pixels;
use crate::raster::{BlockList, PixelBlock};
use crate::routine::{RoutineKey, field};

/// The most quads of fragments in one job.
pub const MOST_QUADS: usize = 64;
/// The bytes of one word for all lanes of a quad.
const QUAD_BYTES: usize = 16;

/// Blocks to shade at one rate. The routine returns what the usual one does.
#[repr(C)]
#[derive(Debug)]
pub struct CoarseJob {
    /// Whole blocks. If the shader [reads the tile](CoarseKey::reads_tile), no two may cover the same pixel.
    pub pixels: PixelJob,
    /// For each block, its [parts](PixelBlock::part) in the regions of the shape. Uncovered ones then fill the lanes.
    pub quads: BlockList,
    pub quad_count: u32,
    pub quads_per_block: u32,
    pub shape: *const FragmentShape,
}

/// All that the code of a coarse pixel routine depends on. The shader runs once for each fragment, and has no
/// [`compiler::ir::FragmentModes::pixel_rate`]. No test runs just before it.
#[derive(Hash)]
pub struct CoarseKey<'a> {
    pub shader: ShaderKey<'a>,
    pub state: PixelState,
}

impl<'a> CoarseKey<'a> {
    fn pixel_key(&self) -> PixelKey<'a> {
        PixelKey {
            shader: Some(self.shader.clone()),
            state: self.state.clone(),
        }
    }

    /// Whether the shader reads an input attachment that is drawn to.
    pub fn reads_tile(&self) -> bool {
        !self.state.inputs.is_empty()
    }

    /// What the routine wants its list of blocks to be like.
    pub fn packing(&self) -> Packing {
        self.pixel_key().packing().of_whole_blocks()
    }
}

impl RoutineKey for CoarseKey<'_> {
    type Job = CoarseJob;
    const NAME: &'static str = "coarse pixel";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        self.packing().lanes
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let draw: Long = field!(job, CoarseJob, pixels.draw).load();
        let prologue = Prologue::new(&self.shader, context, field!(draw, DrawArguments, bindings).load());
        let info = self.shader.shader.info();
        let loops = Loops {
            shading: Shading {
                key: &self.pixel_key(),
                packing: self.packing(),
                draw,
                job: job + offset_of!(CoarseJob, pixels),
                passed: Var::uniform(Long::from(0)),
            },
            job,
            shape: field!(job, CoarseJob, shape).load(),
            rows: stack_slot((info.outputs.len() + 1) * MOST_QUADS * QUAD_BYTES),
            kept_row: info.usage.contains(Usage::DISCARD).then_some(info.outputs.len()),
        };
        let outputs = loops.shade(&prologue);
        loops.finish(&outputs);
        ret(loops.shading.passed.get());
        self.shader.scratch()
    }
}

struct Loops<'a> {
    shading: Shading<'a>,
    job: Long,
    shape: Long,
    /// What the first loop leaves for the second: a row for each output, with a word for each fragment.
    rows: Long,
    /// If the shader may discard, the row whose words are all ones for the fragments that it keeps.
    kept_row: Option<usize>,
}

impl Loops<'_> {
    fn row(&self, row: usize, quad: Int) -> Address {
        self.rows.at(quad * QUAD_BYTES as u32).at(row * MOST_QUADS * QUAD_BYTES)
    }

    /// The fragments of the quads from `first` on.
    fn fragments(&self, first: Int) -> Fragments {
        let list = self.job + offset_of!(CoarseJob, quads);
        let entries: Long = field!(list, BlockList, blocks).load();
        let entry = entries + first.extend_u() * size_of::<PixelBlock>();
        let centres = [0, QUAD_BYTES].map(|axis| field!(self.shape, FragmentShape, centres).at(axis).load_quad());
        let own_pixels: Int = field!(self.shape, FragmentShape, pixels).load_quad();
        let places = Places::of_fragments(centres, own_pixels);
        let mut fragments = Fragments::load(list, entry, primitives_at(entry, Unit::Quad), places);

        // Input attachments are read at the first covered pixel, or else the first. All lie in one quad of pixels.
        let covered = fragments.covered_bits;
        let within_quad = covered.ne(0).select(covered, own_pixels).trailing_zeros() & 3;
        let pixel = (own_pixels.trailing_zeros() & !3) | within_quad;
        let planes: Long = field!(list, BlockList, planes).load();
        fragments.pixels = Pixels::scattered(planes.at(fragments.entry_offset + pixel * 4));
        fragments
    }

    /// Fills the rows. Of the outputs that it gives, only the constants may be used.
    fn shade(&self, prologue: &Prologue) -> Outputs {
        let mut outputs = Outputs::default();
        let count: Int = field!(self.job, CoarseJob, quad_count).load();
        for_range(0, count, lanes() as u32 / 4, |first| {
            let fragments = self.fragments(first);
            let inputs = self.shading.inputs_of_pixels(&fragments);
            let covered = any_sample(&inputs.coverage);
            let mut stage = CoarseInputs {
                inputs,
                shape: self.shape,
                samples: self.shading.key.state.samples.count,
            };
            if_then(covered.any(), || {
                let outcome = shade(&mut Sections::whole(prologue), 0, 0.into(), &mut stage, covered);
                for (row, (_, value)) in outcome.outputs.iter().enumerate() {
                    self.row(row, first).consecutive().store(value);
                }
                if let Some(row) = self.kept_row {
                    self.row(row, first)
                        .consecutive()
                        .store(outcome.discarded.select(Int::from(0), -1));
                }
                outputs = outcome.outputs;
            });
        });
        outputs
    }

    fn finish(&self, outputs: &Outputs) {
        let list = self.job + offset_of!(CoarseJob, pixels.list);
        let blocks = Batch::new(list, field!(self.job, CoarseJob, pixels.pixels).load());
        let next_pixel = Var::uniform(Int::from(0));
        blocks.for_each(Unit::Block, |mut fragments| {
            let first_pixel = next_pixel.get();
            next_pixel.set(first_pixel + lanes() as u32);
            if let Some(row) = self.kept_row {
                fragments.covered_bits &= self.spread(row, first_pixel);
            }
            let outputs = outputs.map(|row, value| match value.as_constant() {
                Some(_) => value,
                None => self.spread(row, first_pixel),
            });
            let inputs = self.shading.inputs_of_pixels(&fragments);
            self.shading.finish(&inputs, &outputs, inputs.coverage.clone());
        });
    }

    /// For each pixel of the list from `first_pixel` on, the word of its fragment in a row.
    fn spread(&self, row: usize, first_pixel: Int) -> Int {
        let block_pixels = Unit::Block.pixels() as u32;
        let quads_per_block: Int = field!(self.job, CoarseJob, quads_per_block).load();
        let start = if lanes() < Unit::Block.pixels() {
            first_pixel & (block_pixels - 1)
        } else {
            0.into()
        };
        let (words, choices): (Vec<Address>, Vec<Address>) = (0..lanes() as u32)
            .step_by(4)
            .map(|lane| {
                let block = first_pixel.div_u(block_pixels) + lane / block_pixels;
                let pixel = start + lane % block_pixels;
                // The table has a word for every fourth pixel.
                let quad: Int = field!(self.shape, FragmentShape, quads).at(pixel).load();
                let choice = field!(self.shape, FragmentShape, lanes).at(pixel * 4);
                (self.row(row, block * quads_per_block + quad), choice)
            })
            .unzip();
        load_quads::<Int>(&words).permute(load_quads::<Int>(&choices) + (lane_index() & !3))
    }
}
