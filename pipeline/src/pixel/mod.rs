//! The pixel routine: interpolates, runs the fragment shader and the late tests, and blends into the tile.
//!
//! It takes a list of whole blocks, each of one primitive, or one of loose quads, which lets small primitives fill the
//! lanes but is dearer to load and store. Both ways compute the same bits.
//!
//! A shader is mostly one long chain of dependent instructions, which leaves a wide core idle. So the routine runs two
//! registers of lanes side by side. And it interpolates, shades and blends in separate passes over a batch of
//! fragments, since a processor overlaps the rounds of a short loop better than those of a long one. The pass that
//! shades then serves both kinds of list.

mod advanced;
mod batch;
mod blend;
pub mod coarse;
mod inputs;
mod output;
mod packing;
mod passes;
pub mod plan;
mod relayed;

use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::{Usage, Word};
use reactor::{Bool, Float, Int, Long, Var, if_else, if_then, lanes, ret};

use self::batch::{Batch, repeat};
use self::inputs::Inputs;
pub use self::packing::Packing;
use self::packing::needs_mask;
use self::plan::{Figure, PixelKey, PixelState, Timing};
use crate::draw::DrawArguments;
use crate::lower::{Outcome, Outputs, Prologue, Sections, ShaderKey, Stage};
use crate::raster::BlockList;
use crate::raster::depth_stencil::Tested;
use crate::raster::fragments::Fragments;
pub use crate::raster::fragments::Unit;
use crate::routine::{RoutineKey, field};

/// The fragments to shade, as [`Packing`] describes them. No pixel is covered twice within one set of lanes.
///
/// If the routine runs the tests and a query wants to know, it returns the number of samples that pass.
#[repr(C)]
#[derive(Debug)]
pub struct PixelJob {
    pub list: BlockList,
    pub draw: *const DrawArguments,
    /// The pixels of all entries, covered or not.
    pub pixels: u32,
    pub layer: u32,
    /// Whether the entries are quads, rather than blocks.
    pub has_quads: bool,
}

impl RoutineKey for PixelKey<'_> {
    type Job = PixelJob;
    const NAME: &'static str = "pixel";

    fn shader(&self) -> Option<&Shader> {
        self.shader.as_ref().map(|key| key.shader)
    }

    fn lanes(&self) -> usize {
        self.packing().lanes
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let draw: Long = field!(job, PixelJob, draw).load();
        let bindings = field!(draw, DrawArguments, bindings).load();
        let prologue = self.shader.as_ref().map(|key| Prologue::new(key, context, bindings));
        let shading = Shading {
            key: self,
            packing: self.packing(),
            draw,
            job,
            passed: Var::uniform(Long::from(0)),
        };
        let all = Batch::new(job + offset_of!(PixelJob, list), field!(job, PixelJob, pixels).load());
        match &prologue {
            Some(prologue) if self.has_passes() => passes::run(&shading, all, prologue),
            prologue => shading.run_in_one_pass(all, prologue.as_ref()),
        }
        ret(shading.passed.get());
        self.shader.as_ref().map_or(0, ShaderKey::scratch)
    }
}

/// The lanes that a sample is covered in.
#[derive(Clone, Copy)]
struct Covered {
    sample: Int,
    lanes: Bool,
}

fn any_sample(coverage: &[Covered]) -> Bool {
    coverage
        .iter()
        .fold(Bool::from(false), |any, covered| any | covered.lanes)
}

struct Shading<'a> {
    key: &'a PixelKey<'a>,
    packing: Packing,
    draw: Long,
    job: Long,
    passed: Var<Long>,
}

impl Shading<'_> {
    /// Generates `body` for each kind of list that the routine takes.
    fn for_each_unit(&self, body: impl Fn(Unit)) {
        let has_quads = match (self.packing.has_quads(), self.packing.has_blocks()) {
            (true, true) => field!(self.job, PixelJob, has_quads).load_bytes(1).ne(0),
            (has_quads, _) => has_quads.into(),
        };
        if_else(has_quads, || body(Unit::Quad), || body(Unit::Block));
    }

    /// The view of invocations that stand for some samples of the fragments.
    fn inputs<'b>(&'b self, fragments: &'b Fragments, samples: impl Iterator<Item = Int>) -> Inputs<'b> {
        let state = &self.key.state;
        let covered = |sample| Covered {
            sample,
            lanes: fragments.covered(sample, state.samples.count),
        };
        let coverage = samples.map(covered).collect();
        Inputs::new(fragments, state, self.key.shader(), self.draw, self.job, coverage)
    }

    fn inputs_of_pixels<'b>(&'b self, fragments: &'b Fragments) -> Inputs<'b> {
        self.inputs(fragments, (0..self.key.state.samples.count).map(Int::from))
    }

    /// Runs `body`, which needs a covered lane, if there is one.
    fn if_covered(&self, covered: Bool, body: impl FnOnce()) {
        let may_be_empty = self.key.state.per_sample || (self.packing.unmixed && lanes() < Unit::Block.pixels());
        if_then(covered.any() | !may_be_empty, body);
    }

    fn run_in_one_pass(&self, all: Batch, prologue: Option<&Prologue>) {
        let state = &self.key.state;
        let run = |mut inputs: Inputs| {
            let mut coverage = inputs.coverage.clone();
            self.if_covered(any_sample(&coverage), || {
                if state.timing == Timing::BeforeShader {
                    self.test(&inputs, &Outputs::default(), &mut coverage);
                }
                let mut outputs = Outputs::default();
                if let Some(mut sections) = prologue.map(Sections::whole) {
                    let outcome = shade(&mut sections, 0, 0.into(), &mut inputs, any_sample(&coverage));
                    coverage.iter_mut().for_each(|it| it.lanes &= !outcome.discarded);
                    outputs = outcome.outputs;
                }
                self.finish(&inputs, &outputs, coverage);
            });
        };
        self.for_each_unit(|unit| {
            all.for_each(unit, |fragments| {
                if state.per_sample {
                    repeat(state.samples.count, |sample| {
                        run(self.inputs(&fragments, [sample].into_iter()))
                    });
                } else {
                    run(self.inputs_of_pixels(&fragments));
                }
            });
        });
    }

    /// Runs the late tests, and writes the colours.
    fn finish(&self, inputs: &Inputs, outputs: &Outputs, mut coverage: Vec<Covered>) {
        let state = &self.key.state;
        let color = |word: Word| outputs.get(word).unwrap_or(0.into());
        let fade = (state.figure == Figure::SmoothLine).then(|| inputs.line_coverage());
        let faded = |alpha: Float| fade.map_or(alpha, |fade| alpha * fade);

        for Covered { sample, lanes } in &mut coverage {
            if let Some(mask) = outputs.get(Word::SAMPLE_MASK) {
                *lanes &= (mask >> *sample & 1).ne(0);
            }
            if state.alpha_to_coverage {
                let threshold = (sample.to_float_s() + 0.5) * (1.0 / state.samples.count as f32);
                *lanes &= faded(color(Word::location(0, 3)).as_float()).gt(threshold);
            }
        }
        let is_tested = state.timing == Timing::AfterShader;
        if is_tested {
            self.test(inputs, outputs, &mut coverage);
        }
        // What fails the tests mostly does so in large areas.
        if_then(any_sample(&coverage).any() | !is_tested, || {
            self.write(inputs, outputs, &coverage, &faded)
        });
    }

    /// Writes the colours. `faded` gives what a smooth line leaves of an alpha.
    fn write(&self, inputs: &Inputs, outputs: &Outputs, coverage: &[Covered], faded: &dyn Fn(Float) -> Float) {
        let state = &self.key.state;
        let color = |word: Word| outputs.get(word).unwrap_or(0.into());
        let constants: Long = field!(self.draw, DrawArguments, constants).load();
        for target in &state.targets {
            let texel = |first: Word| {
                let mut texel = [0, 1, 2, 3].map(|channel| color(first.plus(channel)));
                if !target.planes.format.is_integer() {
                    texel[3] = faded(if state.alpha_to_one {
                        1.0.into()
                    } else {
                        texel[3].as_float()
                    })
                    .to_bits();
                }
                texel
            };
            let sources = [texel(Word::location(target.location, 0)), texel(Word::SECOND_COLOR)];
            target.write(&inputs.fragments.pixels, coverage, sources, constants);
        }
    }

    fn test(&self, inputs: &Inputs, outputs: &Outputs, coverage: &mut [Covered]) {
        let PixelState { tests, counted, .. } = &self.key.state;
        for Covered { sample, lanes } in coverage {
            let tested = Tested {
                fragments: inputs.fragments,
                sample: *sample,
                depth: outputs
                    .get(Word::FRAG_DEPTH)
                    .map_or_else(|| inputs.depth_at(*sample), Int::as_float),
                reference: outputs.get(Word::STENCIL_REF),
            };
            *lanes = tests.run(self.draw, &tested, *lanes);
            if *counted {
                self.passed.update(|passed| passed + lanes.to_mask().count_ones());
            }
        }
    }
}

/// Runs a section of the shader for the covered lanes and their helpers.
fn shade(sections: &mut Sections, section: usize, record: Long, stage: &mut dyn Stage, covered: Bool) -> Outcome {
    let shader = sections.shader();
    let info = shader.info();
    let active = if info.usage.contains(Usage::QUADS) || info.fragment.full_quads {
        let in_row = covered | covered.shuffle_quads([1, 0, 3, 2]);
        in_row | in_row.shuffle_quads([2, 3, 0, 1])
    } else {
        covered
    };
    let active = active | !needs_mask(shader);
    sections.emit(section, record, active, active & !covered, stage)
}
