//! The geometry routine: one invocation of one primitive to a lane.
//!
//! Each invocation has room for its most vertices, and leaves a [`Mark`] for each that it emits. The device joins
//! them into primitives.

use compiler::Shader;
use compiler::ir::{SystemValue, Word};
use reactor::{Address, Bool, Int, Long, Var, for_range, lane_index, lanes};

use super::{Destination, VertexLayout, draw_value, environment, lanes_for, word_offset};
use crate::draw::DrawArguments;
use crate::lower::{self, Outputs, ShaderKey, Stage};
use crate::routine::{RoutineKey, field};

/// What is known of an emitted vertex.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Mark(u32);

impl Mark {
    /// The stream that the vertex went to.
    #[inline]
    pub fn stream(self) -> usize {
        (self.0 >> 4 & 3) as usize
    }

    /// Whether a strip starts with the vertex.
    #[inline]
    pub fn starts_strip(self) -> bool {
        self.0 >> self.stream() & 1 != 0
    }
}

/// The invocations to run: those of the first primitive, then those of the next.
#[repr(C)]
#[derive(Debug)]
pub struct GeometryJob {
    pub draw: *const DrawArguments,
    pub vertices: *const u8,
    /// The byte offsets of each primitive's vertices.
    pub corners: *const u32,
    pub primitive_ids: *const u32,
    pub count: u32,
    /// [`GeometryKey::room`] vertices for each invocation.
    pub output: *mut u8,
    /// As many marks.
    pub marks: *mut Mark,
    /// The number of vertices of each invocation.
    pub emitted: *mut u32,
}

/// All that the code of a geometry routine depends on.
#[derive(Hash)]
pub struct GeometryKey<'a> {
    pub shader: ShaderKey<'a>,
    pub source: VertexLayout,
    pub destination: Destination,
}

impl GeometryKey<'_> {
    /// The vertices that an invocation has room for. The last takes the stores of lanes that emit nothing.
    pub fn room(shader: &Shader) -> u32 {
        shader.info().geometry.max_vertices + 1
    }
}

impl RoutineKey for GeometryKey<'_> {
    type Job = GeometryJob;
    const NAME: &'static str = "geometry";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        lanes_for(self.shader.shader)
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let shader = self.shader.shader;
        let draw: Long = field!(job, GeometryJob, draw).load();
        let count: Int = field!(job, GeometryJob, count).load();
        for_range(0, count, lanes() as u32, |first| {
            let mut stage = Invocations {
                key: self,
                shader,
                draw,
                job,
                first,
                number: (lane_index() + first).min_s(count - 1),
                emitted: Var::varying(0.into()),
                restarts: Var::varying(0xf.into()),
            };
            let environment = environment(shader, context, draw, first, count);
            lower::emit(&self.shader, environment, &mut stage);
            let emitted: Long = field!(job, GeometryJob, emitted).load();
            emitted.at(first * 4).consecutive().store(stage.emitted.get());
        });
        self.shader.scratch()
    }
}

struct Invocations<'a> {
    key: &'a GeometryKey<'a>,
    shader: &'a Shader,
    draw: Long,
    job: Long,
    first: Int,
    /// Each lane's invocation within the job; idle lanes repeat the last.
    number: Int,
    emitted: Var<Int>,
    /// A bit for each stream whose next vertex starts a strip.
    restarts: Var<Int>,
}

impl Invocations<'_> {
    fn primitive(&self) -> Int {
        self.number.div_u(self.shader.info().geometry.invocations)
    }

    fn list(address: Address, index: Int) -> Int {
        address.load::<Long>().at(index * 4).invariant().load()
    }
}

impl Stage for Invocations<'_> {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::InvocationId => self.number.rem_u(self.shader.info().geometry.invocations),
            SystemValue::PrimitiveId => Self::list(field!(self.job, GeometryJob, primitive_ids), self.primitive()),
            _ => draw_value(self.draw, value),
        }
    }

    fn input_at(&mut self, vertex: Int, first: Word, index: Int) -> Int {
        let Some(word) = word_offset(first, index, |word| self.key.source.offset(word)) else {
            return 0.into();
        };
        let count = self.shader.info().geometry.input.vertices();
        let corner = Self::list(
            field!(self.job, GeometryJob, corners),
            self.primitive() * count + vertex.min_u(count - 1),
        );
        field!(self.job, GeometryJob, vertices)
            .load::<Long>()
            .at(corner)
            .at(word)
            .invariant()
            .load()
    }

    fn emit_vertex(&mut self, stream: u32, outputs: &Outputs, mask: Bool) {
        let room = GeometryKey::room(self.shader);
        let stream = stream & 3;
        let emitted = self.emitted.get();
        let mask = mask & emitted.lt_u(room - 1);
        let slot = (lane_index() + self.first) * room + mask.select(emitted, room - 1);
        let slots: Vec<Int> = (0..lanes() as u32).map(|lane| slot.extract(lane)).collect();

        let Destination { layout, project } = self.key.destination;
        let output: Long = field!(self.job, GeometryJob, output).load();
        layout.store(
            |word| outputs.get(word),
            project.then_some(self.draw),
            |lane| output.at(slots[lane] * layout.stride()),
        );
        let marks: Long = field!(self.job, GeometryJob, marks).load();
        marks.at(slot * 4).store(self.restarts.get() | stream << 4);
        self.restarts
            .update(|restarts| mask.select(restarts & !(1u32 << stream), restarts));
        self.emitted.set(mask.select(emitted + 1, emitted));
    }

    fn end_primitive(&mut self, stream: u32, mask: Bool) {
        self.restarts
            .update(|restarts| mask.select(restarts | 1u32 << (stream & 3), restarts));
    }
}
