//! Tessellation as a source of primitives.

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::vertex::tessellation::{ControlJob, EvaluationJob};

use super::patches::{Amplification, Amplifier};
use super::tessellator::Tessellator;
use super::{PrimitiveSource, SourceMemory, Stream, Work};
use crate::Result;
use crate::render::binning::Sink;
use crate::render::link::Tessellation;
use crate::render::load::{CHUNK_BYTES, Load};
use crate::render::queue::Patches;

/// The corners after which tessellated patches are passed on.
const TESSELLATED_CORNERS: usize = 3 * 512;
/// The parts that a patch may be cut into: one for each of its most primitives.
const MOST_PARTS: u64 = 2 * 64 * 64;

/// One worker's memory for tessellated patches.
#[derive(Default)]
pub struct Tessellated {
    tessellator: Tessellator,
    corners: Vec<u32>,
    ids: Vec<u32>,
}

impl Amplifier for Tessellation {
    fn patch_words(&self) -> usize {
        self.patch.size() as usize / 4
    }

    fn run(&self, work: Amplification, output: &mut [u32]) -> Result<()> {
        let Amplification {
            draw,
            piece,
            context,
            memory,
            arena,
        } = work;
        let input = memory.input.shade(context, draw, piece, arena)?;
        output[..input.len() * self.patch_words()].fill(0);
        let mut job = ControlJob {
            draw: &raw const draw.arguments,
            vertices: input.vertices,
            corners: input.corners.as_ptr(),
            patch_vertices: input.per_primitive as u32,
            primitive_ids: input.ids.as_ptr(),
            count: input.len() as u32,
            output: output.as_mut_ptr().cast(),
        };
        // SAFETY: the lists and the output have an entry for each patch, and the routine stays within `count`.
        unsafe { self.control.run(&mut job, context) }?;
        draw.count_statistic(Statistic::TESSELLATION_CONTROL_SHADER_PATCHES, input.len());
        Ok(())
    }

    fn load(&self, patch: &[u32]) -> Load {
        self.load * u64::from(self.modes.most_primitives(self.levels(patch)))
    }

    fn parts(&self, patch: &[u32]) -> u32 {
        self.load(patch).bytes.div_ceil(CHUNK_BYTES).min(MOST_PARTS) as u32
    }
}

impl PrimitiveSource for Tessellation {
    fn produce(&self, Work { piece, part, patches }: Work, memory: &mut SourceMemory, sink: &mut Sink) -> Result<()> {
        let Tessellated {
            tessellator,
            corners,
            ids,
        } = &mut memory.tessellation;
        let draw = sink.draw;
        let per_primitive = self.modes.corners() as usize;
        let Patches { first, count, word, .. } = piece.patches;
        let mut vertices: Option<*const u8> = None;
        corners.clear();
        ids.clear();
        for (index, patch) in (first..first + count).zip(patches[word as usize..].chunks(self.patch_words())) {
            let id = piece.span.id + index % piece.span.count;
            if let Some(whole) = tessellator.subdivide(self.modes, self.levels(patch)) {
                let cut = (part.count > 1).then(|| whole.part(part, per_primitive));
                let mesh = cut.as_ref().unwrap_or(whole);
                if mesh.points == 0 {
                    continue;
                }
                let output = sink.arena.allocate(mesh.points * self.stride as usize)?;
                let coordinates = mesh.coordinates.each_ref().map(|list| list.as_ptr());
                let mut job = EvaluationJob {
                    draw: &raw const draw.arguments,
                    patch: patch.as_ptr().cast(),
                    coordinates,
                    primitive_id: id,
                    count: mesh.points as u32,
                    output,
                };
                // SAFETY: the coordinates and the output are padded as the routine expects.
                unsafe { self.evaluation.run(&mut job, sink.context) }?;
                draw.count_statistic(Statistic::TESSELLATION_EVALUATION_SHADER_INVOCATIONS, mesh.points);
                let first = (output as usize - *vertices.get_or_insert(output) as usize) as u32;
                corners.extend(mesh.corners.iter().map(|&point| first + point * self.stride));
                ids.resize(corners.len() / per_primitive, id);
            }
            if (corners.len() >= TESSELLATED_CORNERS || index + 1 == first + count)
                && let Some(vertices) = vertices.take()
            {
                memory.geometry.take(
                    Stream {
                        vertices,
                        corners,
                        per_primitive,
                        ids,
                        number: 0,
                    },
                    sink,
                )?;
                corners.clear();
                ids.clear();
            }
        }
        Ok(())
    }
}
