//! The geometry shader, which stands between a source of primitives and its sink.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::vertex::MAX_LANES;
use pipeline::vertex::geometry::{GeometryJob, GeometryKey, Mark};

use super::Stream;
use super::assembly::turned;
use crate::Result;
use crate::render::binning::Sink;
use crate::render::link::{Geometry, Program, corners_of};
use crate::state::MAX_STREAMS;

/// The bytes of the room that one call of a geometry routine writes into.
const GEOMETRY_ROOM: usize = 128 << 10;

/// One worker's memory for running geometry shaders.
#[derive(Default)]
pub struct Emitter {
    room: Vec<u8>,
    marks: Vec<Mark>,
    emitted: Vec<u32>,
    corners: Vec<u32>,
    ids: Vec<u32>,
}

impl Emitter {
    /// Passes primitives on, through the geometry shader if there is one.
    pub fn take(&mut self, input: Stream, sink: &mut Sink) -> Result<()> {
        let Some(stage) = &sink.draw.program.geometry else {
            return sink.take(input);
        };
        let invocation = GeometryKey::room(&stage.shader) * sink.draw.program.layout.stride();
        let batch = (GEOMETRY_ROOM / invocation as usize).next_multiple_of(16).max(16);
        let batch = batch.div_ceil(stage.shader.info().geometry.invocations as usize);
        for (corners, ids) in input
            .corners
            .chunks(batch * input.per_primitive)
            .zip(input.ids.chunks(batch))
        {
            self.shade(stage, Stream { corners, ids, ..input }, sink)?;
        }
        Ok(())
    }

    fn shade(&mut self, stage: &Geometry, input: Stream, sink: &mut Sink) -> Result<()> {
        let draw = sink.draw;
        let modes = stage.shader.info().geometry;
        let room = GeometryKey::room(&stage.shader) as usize;
        let stride = draw.program.layout.stride() as usize;
        let count = input.len() * modes.invocations as usize;
        grow(&mut self.emitted, count + MAX_LANES);
        grow(&mut self.marks, (count + MAX_LANES) * room);
        grow(&mut self.room, (count + MAX_LANES) * room * stride);
        let mut job = GeometryJob {
            draw: &raw const draw.arguments,
            vertices: input.vertices,
            corners: input.corners.as_ptr(),
            primitive_ids: input.ids.as_ptr(),
            count: count as u32,
            output: self.room.as_mut_ptr(),
            marks: self.marks.as_mut_ptr(),
            emitted: self.emitted.as_mut_ptr(),
        };
        // SAFETY: the inputs have an entry for each primitive, and the outputs have room for a last whole vector.
        unsafe { stage.routine.run(&mut job, sink.context) }?;
        draw.count_statistic(Statistic::GEOMETRY_SHADER_INVOCATIONS, count);

        let total = self.emitted[..count].iter().sum::<u32>() as usize;
        // SAFETY: the arena has just given these bytes, which are mapped and so initialised.
        let vertices = unsafe { std::slice::from_raw_parts_mut(sink.arena.allocate(total * stride)?, total * stride) };
        let mut offset = 0;
        for (room, &emitted) in self.room.chunks(room * stride).zip(&self.emitted[..count]) {
            let bytes = emitted as usize * stride;
            vertices[offset..][..bytes].copy_from_slice(&room[..bytes]);
            offset += bytes;
        }
        let per_primitive = corners_of(modes.output) as usize;
        grow(&mut self.corners, total * per_primitive);
        grow(&mut self.ids, total);
        for number in (0..MAX_STREAMS as u32).filter(|number| stage.shader.info().streams >> number & 1 != 0) {
            let join = [Self::join::<1>, Self::join::<2>, Self::join::<3>][per_primitive - 1];
            let made = join(self, stage, &draw.program, input.ids, number as usize);
            if made > 0 {
                draw.count_statistic(Statistic::GEOMETRY_SHADER_PRIMITIVES, made);
                let corners = &self.corners[..made * per_primitive];
                let ids = &self.ids[..made];
                sink.take(Stream {
                    vertices: vertices.as_ptr(),
                    corners,
                    per_primitive,
                    ids,
                    number,
                })?;
            }
        }
        Ok(())
    }

    /// Joins the strips of one stream into primitives of `N` corners, and returns how many there are.
    fn join<const N: usize>(&mut self, stage: &Geometry, program: &Program, inputs: &[u32], stream: usize) -> usize {
        let room = GeometryKey::room(&stage.shader) as usize;
        let stride = program.layout.stride();
        let invocations = stage.shader.info().geometry.invocations as usize;
        let corners = self.corners.as_chunks_mut::<N>().0;
        let ids = &mut self.ids[..];
        let mut made = 0;
        let mut offset = 0;
        let inputs = inputs.iter().flat_map(|&id| std::iter::repeat_n(id, invocations));
        for (id, (marks, &emitted)) in inputs.zip(self.marks.chunks(room).zip(&self.emitted)) {
            let (mut length, mut recent) = (0, [0; 3]);
            for mark in &marks[..emitted as usize] {
                if mark.stream() == stream {
                    length = if mark.starts_strip() { 1 } else { length + 1 };
                    recent = [recent[1], recent[2], offset];
                    if length >= N {
                        let wound = if N == 3 && length % 2 == 0 {
                            turned(recent, program.provoking_last)
                        } else {
                            recent
                        };
                        (corners[made], ids[made]) = (std::array::from_fn(|corner| wound[3 - N + corner]), id);
                        made += 1;
                    }
                }
                offset += stride;
            }
        }
        made
    }
}

fn grow<T: Clone + Default>(list: &mut Vec<T>, length: usize) {
    list.resize(list.len().max(length), T::default());
}
