//! The pixel routine: interpolates, runs the fragment shader and the late tests, and blends into the tile.
//!
//! Its unit of work is a [`Group`] of four quads. They may come from four primitives, so that small triangles fill the
//! lanes, or be one block of one primitive, which is cheaper to load. Both ways compute the same bits.
//!
//! A shader is mostly one long chain of dependent instructions, which leaves a wide core idle. So the routine runs two
//! registers of lanes side by side, and where those hold more than a group, it takes a *bundle* of two.
//! And it interpolates, shades and blends in separate passes over a few bundles, since a processor overlaps the rounds
//! of a short loop better than those of a long one.

mod advanced;
mod batch;
mod blend;
mod inputs;
mod output;
pub mod plan;

use compiler::Shader;
use compiler::ir::{Usage, Word};
use reactor::{Backend, Bool, Float, Int, Long, Var, if_then, lanes, ret};

use self::batch::{Batch, bundle_lanes, coverage_bits, repeat};
use self::inputs::{Inputs, Quads};
use self::plan::{Figure, PixelKey, PixelState, Timing};
use crate::draw::DrawArguments;
use crate::lower::{Outcome, Outputs, Prologue, Sections, ShaderKey, Stage};
use crate::raster::depth_stencil::Fragments;
use crate::relay::{Record, Relay};
use crate::routine::{RoutineKey, field};
use crate::state::MAX_SAMPLES;
use crate::vertex::{is_observable, lanes_for};

/// The most input words that are interpolated in a pass of their own. Others are when the shader reads them.
const MOST_RELAYED: usize = 32;

/// Four quads to shade. Spare ones repeat another, without coverage.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Group {
    /// The address of each quad's `Primitive`.
    pub primitives: [u64; 4],
    /// The first pixel of each: x in the low half, y in the high one.
    pub positions: [u32; 4],
    /// 16 bits for each sample, four for each quad.
    pub coverage: [u64; MAX_SAMPLES / 4],
    /// Bytes from the start of a tile's plane.
    pub offsets: [u16; 4],
    /// Not zero if each group of the bundle is one block of one primitive. Where two are the same block, the last wins.
    pub whole: u32,
}

/// The groups to shade: at least one bundle, and only whole bundles. No pixel is covered twice within a bundle.
///
/// If the routine runs the tests and a query wants to know, it returns the number of samples that pass.
#[repr(C)]
#[derive(Debug)]
pub struct PixelJob {
    pub draw: *const DrawArguments,
    pub planes: *mut u8,
    pub groups: *const Group,
    pub end: *const Group,
    pub layer: u32,
}

impl PixelKey<'_> {
    /// The lane count of the routine.
    fn lanes_for(shader: Option<&Shader>) -> usize {
        match (shader, Backend::current()) {
            (Some(shader), _) if shader.info().usage.contains(Usage::SUBGROUPS) => lanes_for(shader),
            (None, _) => 16,
            (_, Backend::Cranelift) => 4,
            (_, backend) => 2 * backend.preferred_lanes(),
        }
    }

    /// The number of groups in a bundle.
    pub fn bundle(shader: Option<&Shader>) -> usize {
        Self::lanes_for(shader).div_ceil(16)
    }
}

impl RoutineKey for PixelKey<'_> {
    type Job = PixelJob;
    const NAME: &'static str = "pixel";

    fn shader(&self) -> Option<&Shader> {
        self.shader.as_ref().map(|key| key.shader)
    }

    fn lanes(&self) -> usize {
        Self::lanes_for(self.shader())
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let passed = Var::uniform(Long::from(0));
        let draw: Long = field!(job, PixelJob, draw).load();
        let bindings = field!(draw, DrawArguments, bindings).load();
        let prologue = self.shader.as_ref().map(|key| Prologue::new(key, context, bindings));
        Shading {
            key: self,
            shader: self.shader(),
            prologue,
            draw,
            job,
            passed,
        }
        .run();
        ret(passed.get());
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
    shader: Option<&'a Shader>,
    prologue: Option<Prologue<'a>>,
    draw: Long,
    job: Long,
    passed: Var<Long>,
}

impl Shading<'_> {
    fn run(&self) {
        let state = &self.key.state;
        let info = self.shader.map(Shader::info);
        let all = Batch {
            start: field!(self.job, PixelJob, groups).load(),
            end: field!(self.job, PixelJob, end).load(),
        };
        // A shader that reads the tile must see all earlier fragments there.
        let is_relayed = state.inputs.is_empty() && !state.per_sample;
        let Some((info, prologue)) = info.zip(self.prologue.as_ref()).filter(|_| is_relayed) else {
            return self.for_each_step(all, |inputs| {
                let mut coverage = inputs.coverage.clone();
                self.test_early(inputs, &mut coverage);
                let shade = |prologue| self.shade(&mut Sections::whole(prologue), 0, 0.into(), inputs, &mut coverage);
                let outputs = self.prologue.as_ref().map(shade).unwrap_or_default();
                self.finish(inputs, &outputs, coverage);
            });
        };
        let words: Vec<Word> = info.inputs.iter().take(MOST_RELAYED).collect();
        let mut sections = Sections::new(prologue);
        let first_mask = words.len().max(info.outputs.len());
        let relay = Relay::new(first_mask + state.samples.count as usize, &sections, bundle_lanes());
        let relayed_coverage = |inputs: &Inputs, record: Record| {
            let lanes = |slot| Bool::from_mask(record.scalar(slot).load::<Long>());
            Vec::from_iter((first_mask..).zip(&inputs.coverage).map(|(slot, it)| Covered {
                lanes: lanes(slot),
                ..*it
            }))
        };
        all.for_each_batch(relay.capacity, |batch| {
            let pass = |body: &mut dyn FnMut(&mut Inputs, Record)| {
                let next = relay.records();
                self.for_each_step(batch, |inputs| body(inputs, next()));
            };
            if !words.is_empty() {
                pass(&mut |inputs, record| {
                    let values: Vec<Int> = words.iter().map(|&word| inputs.input(word)).collect();
                    values
                        .into_iter()
                        .enumerate()
                        .for_each(|(slot, value)| record.vector(slot).store(value));
                });
            }
            let mut outputs = Outputs::default();
            for section in 0..sections.count() {
                pass(&mut |inputs, record| {
                    inputs.relayed = words
                        .iter()
                        .zip(0..)
                        .map(|(&word, slot)| (word, record.vector(slot)))
                        .collect();
                    let mut coverage = inputs.coverage.clone();
                    match section {
                        0 => self.test_early(inputs, &mut coverage),
                        _ => coverage = relayed_coverage(inputs, record),
                    }
                    outputs = self.shade(&mut sections, section, record.for_shader, inputs, &mut coverage);
                    for (slot, (_, value)) in outputs
                        .iter()
                        .enumerate()
                        .filter(|(_, it)| it.1.as_constant().is_none())
                    {
                        record.vector(slot).store(value);
                    }
                    (first_mask..)
                        .zip(coverage)
                        .for_each(|(slot, it)| record.scalar(slot).store(it.lanes.to_mask()));
                });
            }
            pass(&mut |inputs, record| {
                let coverage = relayed_coverage(inputs, record);
                let reload = |slot: usize, value: Int| {
                    if value.as_constant().is_some() {
                        value
                    } else {
                        record.vector(slot).load::<Int>()
                    }
                };
                self.finish(inputs, &outputs.map(reload), coverage);
            });
        });
    }

    /// Visits as many quads at a time as there are lanes for, and with sample shading one sample at a time.
    fn for_each_step(&self, batch: Batch, body: impl FnOnce(&mut Inputs)) {
        let state = &self.key.state;
        batch.for_each_part(|group, part| {
            let step = |samples: Vec<Int>, always: bool| {
                let bits = |sample| coverage_bits(group, part, sample);
                let any = samples.iter().fold(Int::from(0), |any, &sample| any | bits(sample));
                if_then(any.ne(0) | always, || {
                    let covered = |sample| Covered {
                        sample,
                        lanes: Bool::from_mask(bits(sample).extend_u()),
                    };
                    let quads = Quads::load(self.job, group, part, state, self.shader);
                    let coverage = samples.into_iter().map(covered).collect();
                    body(&mut Inputs::new(
                        &quads,
                        state,
                        self.shader,
                        self.draw,
                        self.job,
                        coverage,
                    ));
                });
            };
            if state.per_sample {
                repeat(state.samples.count, |sample| step(vec![sample], false));
            } else {
                step((0..state.samples.count).map(Int::from).collect(), lanes() >= 16);
            }
        });
    }

    /// Takes from `coverage` what the tests before the shader reject.
    fn test_early(&self, inputs: &Inputs, coverage: &mut [Covered]) {
        if self.key.state.timing == Timing::BeforeShader {
            self.test(inputs, &Outputs::default(), coverage);
        }
    }

    /// Runs a section of the shader. The last gives the outputs, and takes from `coverage` what was discarded.
    fn shade(
        &self,
        sections: &mut Sections,
        section: usize,
        record: Long,
        inputs: &mut Inputs,
        coverage: &mut [Covered],
    ) -> Outputs {
        let shader = sections.shader();
        let covered = any_sample(coverage);
        let info = shader.info();
        // Uncovered lanes compute harmless values, unless they can be seen or could keep a loop going.
        let active = if info.usage.contains(Usage::QUADS) || info.fragment.full_quads {
            let in_row = covered | covered.shuffle_quads([1, 0, 3, 2]);
            in_row | in_row.shuffle_quads([2, 3, 0, 1])
        } else {
            covered
        };
        let active = if is_observable(shader) || info.cost.is_none() {
            active
        } else {
            true.into()
        };
        let Outcome { outputs, discarded } = sections.emit(section, record, active, active & !covered, inputs);
        if section + 1 < sections.count() {
            return Outputs::default();
        }
        coverage.iter_mut().for_each(|covered| covered.lanes &= !discarded);
        outputs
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
        if state.timing == Timing::AfterShader {
            self.test(inputs, outputs, &mut coverage);
        }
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
            target.write(&inputs.quads.pixels, &coverage, sources, constants);
        }
    }

    fn test(&self, inputs: &Inputs, outputs: &Outputs, coverage: &mut [Covered]) {
        let PixelState { tests, counted, .. } = &self.key.state;
        for Covered { sample, lanes } in coverage {
            let fragments = Fragments {
                pixels: &inputs.quads.pixels,
                sample: *sample,
                depth: outputs
                    .get(Word::FRAG_DEPTH)
                    .map_or_else(|| inputs.depth_at(*sample), Int::as_float),
                flags: inputs.quads.flags(),
                reference: outputs.get(Word::STENCIL_REF),
            };
            *lanes = tests.run(self.draw, &fragments, *lanes);
            if *counted {
                self.passed.update(|passed| passed + lanes.to_mask().count_ones());
            }
        }
    }
}
