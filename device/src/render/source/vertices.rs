//! Vertex shading as a source of primitives.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::context::Context;
use pipeline::vertex::MAX_LANES;
use pipeline::vertex::fetch::VertexJob;

use super::assembly::Assembler;
use super::reuse::{VertexTable, number_range};
use super::{PrimitiveSource, SourceMemory, Stream, Work};
use crate::Result;
use crate::render::binning::Sink;
use crate::render::binning::bins::Arena;
use crate::render::link::VertexShading;
use crate::render::queue::{Piece, QueuedDraw};

impl PrimitiveSource for VertexShading {
    fn produce(&self, work: Work, memory: &mut SourceMemory, sink: &mut Sink) -> Result<()> {
        let primitives = memory.input.shade(sink.context, sink.draw, work.piece, sink.arena)?;
        memory.geometry.take(primitives, sink)
    }
}

/// One worker's memory for assembling primitives.
#[derive(Default)]
pub struct Input {
    assembler: Assembler,
    table: VertexTable,
    /// Whose vertices the table holds, if later pieces may use them.
    remembered: Option<Remembered>,
    /// The index of each vertex to shade, and its instance.
    indices: Vec<u32>,
    instances: Vec<u32>,
    ids: Vec<u32>,
}

/// One instance of one draw.
#[derive(Clone, Copy)]
struct Remembered {
    item: u32,
    instance: u32,
    /// The address that the table's offsets count from.
    first_vertex: u64,
}

impl Input {
    /// Takes note that the arena has been reset.
    pub fn forget_vertices(&mut self) {
        self.remembered = None;
    }

    /// Turns the assembled corners into byte offsets from the result, and lists the indices of the vertices that are
    /// to be shaded into `output`.
    fn number(&mut self, draw: &QueuedDraw, piece: &Piece, output: *const u8) -> *const u8 {
        let stage = draw.program.vertices();
        let corners = &mut self.assembler.corners[..];
        self.indices.clear();
        let needs_table = stage.exact && draw.indices.are_in_buffer();
        if !needs_table && number_range(corners, stage.stride, &mut self.indices) {
            return output;
        }
        // Which pieces a worker gets is a matter of chance, so reuse between them must not show.
        let may_reuse = !stage.is_observed && piece.instances == 1;
        let is_same = |known: &Remembered| (known.item, known.instance) == (piece.item, piece.first_instance);
        let known = self.remembered.filter(|known| may_reuse && is_same(known));
        let first_vertex = known.map_or(output as u64, |known| known.first_vertex);
        if known.is_none() {
            self.table.clear();
        }
        self.remembered = may_reuse.then_some(Remembered {
            item: piece.item,
            instance: piece.first_instance,
            first_vertex,
        });
        let next = (output as u64 - first_vertex) as u32;
        self.table.number(corners, next, stage.stride, &mut self.indices);
        first_vertex as *const u8
    }

    /// Runs the vertex routine on the listed indices, for each instance of a piece.
    fn run(&mut self, context: &mut Context, draw: &QueuedDraw, piece: &Piece, output: *mut u8) -> Result<()> {
        let Self { indices, instances, .. } = self;
        let stage = draw.program.vertices();
        let first_instance = draw.arguments.base_instance.wrapping_add(piece.first_instance);
        for index in indices.iter_mut() {
            *index = index.wrapping_add(draw.arguments.base_vertex);
        }
        instances.clear();
        let calls = if stage.mixes_instances {
            instances.resize(indices.len(), first_instance);
            repeat(instances, piece.instances, 1);
            repeat(indices, piece.instances, 0);
            pad(instances);
            1
        } else {
            instances.extend((0..piece.instances).map(|instance| first_instance.wrapping_add(instance)));
            piece.instances as usize
        };
        let count = indices.len();
        pad(indices);
        for call in 0..calls {
            let mut job = VertexJob {
                draw: &raw const draw.arguments,
                indices: indices.as_ptr(),
                instances: instances[call..].as_ptr(),
                count: count as u32,
                output: output.wrapping_add(call * count * stage.stride as usize),
            };
            // SAFETY: the lists and the output are padded as the routine expects.
            unsafe { stage.routine.run(&mut job, context) }?;
        }
        Ok(())
    }

    /// Assembles a piece, and shades its vertices into the arena.
    pub fn shade(
        &mut self,
        context: &mut Context,
        draw: &QueuedDraw,
        piece: &Piece,
        arena: &mut Arena,
    ) -> Result<Stream<'_>> {
        let program = &*draw.program;
        self.assembler.assemble(&draw.indices, program.topology, piece.span);
        let vertices = self.number(draw, piece, arena.end());
        let instance_bytes = self.indices.len() as u32 * program.vertices().stride;
        repeat(&mut self.assembler.corners, piece.instances, instance_bytes);
        let count = self.indices.len() * piece.instances as usize;
        let output = arena.allocate(count * program.vertices().stride as usize)?;
        self.run(context, draw, piece, output)?;

        let Self { assembler, ids, .. } = self;
        let amplified = program.tessellation.is_some() || program.geometry.is_some();
        ids.clear();
        if amplified
            || program
                .rasterizer
                .as_ref()
                .is_some_and(|rasterizer| rasterizer.needs_ids)
        {
            (0..piece.instances).for_each(|_| ids.extend(piece.span.id..piece.span.id + piece.span.count));
        }
        let per_primitive = program.topology.corners as usize;
        let stream = Stream {
            vertices,
            corners: &assembler.corners,
            per_primitive,
            ids,
            number: 0,
        };
        if draw.is_counted() {
            draw.count_statistic(Statistic::INPUT_ASSEMBLY_PRIMITIVES, stream.len());
            draw.count_statistic(Statistic::VERTEX_SHADER_INVOCATIONS, count);
        }
        Ok(stream)
    }
}

/// Makes a list `times` as long, with copies of itself that are each greater by `step` than the one before.
fn repeat(list: &mut Vec<u32>, times: u32, step: u32) {
    let length = list.len();
    let mut done = 1;
    while done < times {
        let copies = done.min(times - done);
        list.extend_from_within(..copies as usize * length);
        for entry in &mut list[done as usize * length..] {
            *entry = entry.wrapping_add(done * step);
        }
        done += copies;
    }
}

/// Repeats the last entry for the idle lanes of a last vector.
fn pad(list: &mut Vec<u32>) {
    list.extend_from_slice(&[list.last().copied().unwrap_or(0); MAX_LANES]);
}
