//! Vertex shading as a source of primitives.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::context::Context;
use pipeline::vertex::fetch::VertexJob;

use super::assembly::{Assembler, Batch};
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
    ids: Vec<u32>,
}

impl Input {
    /// Assembles a piece, and shades its vertices into the arena.
    pub fn shade(
        &mut self,
        context: &mut Context,
        draw: &QueuedDraw,
        piece: &Piece,
        arena: &mut Arena,
    ) -> Result<Stream<'_>> {
        let Self { assembler, ids } = self;
        let program = &*draw.program;
        let batch = Batch {
            topology: program.topology,
            span: piece.span,
            base_vertex: draw.arguments.base_vertex,
            first_instance: draw.arguments.base_instance.wrapping_add(piece.first_instance),
            instances: piece.instances,
            stride: program.vertices.stride,
            exact: program.vertices.exact,
        };
        let count = assembler.assemble(&draw.indices, &batch);
        let output = arena.allocate(count * program.vertices.stride as usize)?;
        let indices = assembler.vertices.as_ptr();
        let instances = assembler.instances.as_ptr();
        let mut job = VertexJob {
            draw: &raw const draw.arguments,
            indices,
            instances,
            count: count as u32,
            output,
        };
        // SAFETY: the lists and the output are padded as the routine expects.
        unsafe { program.vertices.routine.run(&mut job, context) }?;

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
            vertices: output,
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
