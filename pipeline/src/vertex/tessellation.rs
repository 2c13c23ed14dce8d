//! The routines of the two tessellation shaders.
//!
//! The control routine runs all invocations of a patch in one vector, so its barriers cost nothing. The evaluation
//! routine runs one patch a call, so that control points are scalar loads.

use compiler::Shader;
use compiler::ir::{SystemValue, Word, WordSet};
use reactor::{Bool, Float, Int, Long, for_range, lane_index, lanes};

use super::{Destination, VertexLayout, draw_value, environment, lanes_for, prefetch_output, word_offset};
use crate::draw::DrawArguments;
use crate::lower::{self, Environment, ShaderKey, Stage};
use crate::routine::{RoutineKey, field};

/// How the output of a control shader lies in memory: the patch's own words, then those of each control point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PatchLayout {
    patch: WordSet,
    vertex: WordSet,
    /// The number of control points.
    pub vertices: u32,
}

impl PatchLayout {
    /// Holds what `control` writes, what `evaluation` reads, and the levels.
    pub fn new(control: &Shader, evaluation: &Shader) -> Self {
        let control = control.info();
        let evaluation = evaluation.info();
        let levels = WordSet::range(Word::TESS_LEVEL_OUTER, Word::TESS_LEVEL_INNER.plus(2));
        let words = control.outputs.union(&evaluation.inputs).union(&levels);
        let vertex = words.intersection(&WordSet::range(Word(0), Word::PATCH));
        let vertices = control
            .tessellation
            .output_vertices
            .or(evaluation.tessellation.output_vertices);
        Self {
            patch: words.without(&vertex),
            vertex,
            vertices: vertices.unwrap_or(1).clamp(1, 32),
        }
    }

    /// The bytes of a patch.
    pub fn size(&self) -> u32 {
        (self.patch.len() as u32 + self.vertices * self.vertex.len() as u32) * 4
    }

    /// The byte offset of the four outer levels, which the two inner ones follow.
    pub fn levels(&self) -> u32 {
        self.patch.rank(Word::TESS_LEVEL_OUTER) as u32 * 4
    }

    fn offset(&self, vertex: Int, first: Word, index: Int) -> Option<Int> {
        let words = if first.is_patch() { &self.patch } else { &self.vertex };
        let word = word_offset(first, index, |word| {
            words.contains(word).then(|| words.rank(word) as u32 * 4)
        })?;
        let before = vertex.min_u(self.vertices - 1) * (self.vertex.len() as u32 * 4) + self.patch.len() as u32 * 4;
        Some(if first.is_patch() { word } else { word + before })
    }
}

/// The patches to run a control shader on.
#[repr(C)]
#[derive(Debug)]
pub struct ControlJob {
    pub draw: *const DrawArguments,
    pub vertices: *const u8,
    /// The byte offsets of each patch's vertices.
    pub corners: *const u32,
    pub patch_vertices: u32,
    pub primitive_ids: *const u32,
    pub count: u32,
    pub output: *mut u8,
}

/// All that the code of a control routine depends on.
#[derive(Hash)]
pub struct ControlKey<'a> {
    pub shader: ShaderKey<'a>,
    pub source: VertexLayout,
    pub patch: PatchLayout,
}

impl RoutineKey for ControlKey<'_> {
    type Job = ControlJob;
    const NAME: &'static str = "tessellation control";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        lanes_for(self.shader.shader).max(self.patch.vertices.next_power_of_two() as usize)
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let shader = self.shader.shader;
        let draw: Long = field!(job, ControlJob, draw).load();
        let count: Int = field!(job, ControlJob, count).load();
        let vertices = self.patch.vertices as usize;
        let patches = lanes() / self.patch.vertices as usize;
        for_range(0, count, patches as u32, |first| {
            let patch = if patches == 1 {
                first
            } else {
                Int::from_fn(|lane| (lane / vertices) as i32) + first
            };
            let active = lane_index().lt_s((patches * vertices) as u32) & patch.lt_s(count);
            let environment = Environment {
                active,
                ..environment(shader, context, draw, first, count)
            };
            let mut stage = Control {
                key: self,
                draw,
                job,
                patch: patch.min_s(count - 1),
            };
            lower::emit(&self.shader, environment, &mut stage);
        });
        self.shader.scratch()
    }
}

struct Control<'a> {
    key: &'a ControlKey<'a>,
    draw: Long,
    job: Long,
    patch: Int,
}

impl Control<'_> {
    fn output(&self, vertex: Int, first: Word, index: Int) -> Option<reactor::Address> {
        let offset = self.patch * self.key.patch.size() + self.key.patch.offset(vertex, first, index)?;
        Some(field!(self.job, ControlJob, output).load::<Long>().at(offset))
    }
}

impl Stage for Control<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::InvocationId => Int::from_fn(|lane| (lane as u32 % self.key.patch.vertices) as i32),
            SystemValue::PatchVertices => field!(self.job, ControlJob, patch_vertices).load(),
            SystemValue::PrimitiveId => field!(self.job, ControlJob, primitive_ids)
                .load::<Long>()
                .at(self.patch * 4)
                .invariant()
                .load(),
            _ => draw_value(self.draw, value),
        }
    }

    fn input_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        let Some(word) = word_offset(first, index, |word| self.key.source.offset(word)) else {
            return 0.into();
        };
        let count: Int = field!(self.job, ControlJob, patch_vertices).load();
        let corners: Long = field!(self.job, ControlJob, corners).load();
        let corner: Int = corners
            .at((self.patch * count + vertex.min_u(count - 1)) * 4)
            .invariant()
            .load();
        field!(self.job, ControlJob, vertices)
            .load::<Long>()
            .at(corner)
            .at(word)
            .invariant()
            .load()
    }

    fn load_output_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        self.output(vertex, first, index)
            .map_or(0.into(), |address| address.load())
    }

    fn store_output_at(&mut self, vertex: Int, first: Word, index: Int, value: Int, mask: Bool) {
        if let Some(address) = self.output(vertex, first, index) {
            address.masked(mask).store(value);
        }
    }
}

/// The points of one patch to run an evaluation shader on.
#[repr(C)]
#[derive(Debug)]
pub struct EvaluationJob {
    pub draw: *const DrawArguments,
    pub patch: *const u8,
    /// A list for each of the three coordinates.
    pub coordinates: [*const f32; 3],
    pub primitive_id: u32,
    pub count: u32,
    pub output: *mut u8,
}

/// All that the code of an evaluation routine depends on.
#[derive(Hash)]
pub struct EvaluationKey<'a> {
    pub shader: ShaderKey<'a>,
    pub patch: PatchLayout,
    pub destination: Destination,
}

impl RoutineKey for EvaluationKey<'_> {
    type Job = EvaluationJob;
    const NAME: &'static str = "tessellation evaluation";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        lanes_for(self.shader.shader)
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let shader = self.shader.shader;
        let draw: Long = field!(job, EvaluationJob, draw).load();
        let count: Int = field!(job, EvaluationJob, count).load();
        let Destination { layout, project } = self.destination;
        for_range(0, count, lanes() as u32, |first| {
            let mut stage = Evaluation {
                key: self,
                draw,
                job,
                first,
            };
            let environment = environment(shader, context, draw, first, count);
            let outputs = lower::emit(&self.shader, environment, &mut stage).outputs;
            let batch = field!(job, EvaluationJob, output)
                .load::<Long>()
                .at(first * layout.stride())
                .pointer();
            prefetch_output(batch, layout.stride() as usize);
            let address = |lane: usize| batch.at(lane * layout.stride() as usize);
            layout.store(|word| outputs.get(word), project.then_some(draw), address);
        });
        self.shader.scratch()
    }
}

struct Evaluation<'a> {
    key: &'a EvaluationKey<'a>,
    draw: Long,
    job: Long,
    first: Int,
}

impl Stage for Evaluation<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::TessCoord(axis) => {
                let list: Long = field!(self.job, EvaluationJob, coordinates)
                    .at(usize::from(axis % 3) * 8)
                    .load();
                list.at(self.first * 4)
                    .invariant()
                    .consecutive()
                    .load::<Float>()
                    .to_bits()
            }
            SystemValue::PatchVertices => self.key.patch.vertices.into(),
            SystemValue::PrimitiveId => field!(self.job, EvaluationJob, primitive_id).load(),
            _ => draw_value(self.draw, value),
        }
    }

    fn input(&mut self, word: Word) -> Int {
        self.input_at(0.into(), word, 0.into())
    }

    fn input_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        let patch: Long = field!(self.job, EvaluationJob, patch).load();
        self.key
            .patch
            .offset(vertex, first, index)
            .map_or(0.into(), |offset| patch.at(offset).invariant().load())
    }
}
