//! From a piece of a draw to primitives with shaded vertices.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::vertex::fetch::VertexJob;

use super::assembly::{Assembler, Batch};
use super::bins::Arena;
use super::front::Stream;
use super::queue::{Piece, QueuedDraw};
use crate::Result;

/// One worker's memory for assembling primitives.
#[derive(Default)]
pub struct Input {
    assembler: Assembler,
    ids: Vec<u32>,
}

impl Input {
    /// Assembles a piece, and shades its vertices into the arena.
    pub fn shade(&mut self, context: u64, draw: &QueuedDraw, piece: &Piece, arena: &mut Arena) -> Result<Stream<'_>> {
        let Self { assembler, ids } = self;
        let program = &*draw.program;
        let batch = Batch {
            topology: program.topology,
            span: piece.span,
            base_vertex: draw.arguments.base_vertex,
            first_instance: draw.arguments.base_instance.wrapping_add(piece.first_instance),
            instances: piece.instances,
            stride: program.vertex_stride,
            exact: program.exact_vertices,
        };
        let count = assembler.assemble(&draw.indices, &batch);
        let output = arena.allocate(count * program.vertex_stride as usize)?;
        let (indices, instances) = (assembler.vertices.as_ptr(), assembler.instances.as_ptr());
        let job = VertexJob { indices, instances, count: count as u32, output };
        // SAFETY: the lists and the output are padded as the routine expects, and the context has its scratch memory.
        unsafe { program.vertex.call([context, draw.address(), &raw const job as u64]) };

        let amplified = program.tessellation.is_some() || program.geometry.is_some();
        ids.clear();
        if amplified || program.rasterizer.as_ref().is_some_and(|rasterizer| rasterizer.needs_ids) {
            (0..piece.instances).for_each(|_| ids.extend(piece.span.id..piece.span.id + piece.span.count));
        }
        let per_primitive = program.topology.corners as usize;
        let stream = Stream { vertices: output, corners: &assembler.corners, per_primitive, ids, number: 0 };
        if draw.is_counted() {
            draw.count_statistic(Statistic::INPUT_ASSEMBLY_PRIMITIVES, stream.len());
            draw.count_statistic(Statistic::VERTEX_SHADER_INVOCATIONS, count);
        }
        Ok(stream)
    }
}
