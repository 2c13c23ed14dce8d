//! Task and mesh shaders as sources of primitives.

use std::ops::Range;

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use pipeline::mesh::{CORNER_PADDING, Lengths, MeshJob, TaskJob, Workgroups};

use super::patches::{Amplification, Amplifier};
use super::{PrimitiveSource, SourceMemory, Stream, Work};
use crate::Result;
use crate::render::binning::Sink;
use crate::render::link::{Meshes, Tasks};
use crate::render::load::{CHUNK_BYTES, Load};
use crate::render::queue::Patches;
use crate::state::{Counter, workgroups_in};

/// The work after which primitives are passed on, while their vertices are still in the nearest caches.
const BATCH_WORK: u64 = 1024;
/// The work of one part of a task that starts many meshes, in primitives.
const PART_WORK: u64 = 8192;

impl PrimitiveSource for Meshes {
    fn produce(&self, Work { piece, .. }: Work, memory: &mut SourceMemory, sink: &mut Sink) -> Result<()> {
        let first = piece.span.id as usize;
        let mut batch = Batch::new(self, &mut memory.mesh_corners);
        batch.add(
            sink.draw.range.grid(),
            first..first + piece.span.count as usize,
            &[],
            sink,
        )?;
        batch.pass_on(sink)
    }
}

impl PrimitiveSource for Tasks {
    fn produce(&self, Work { piece, part, patches }: Work, memory: &mut SourceMemory, sink: &mut Sink) -> Result<()> {
        let Patches { count, word, .. } = piece.patches;
        let mut batch = Batch::new(&self.meshes, &mut memory.mesh_corners);
        for task in patches[word as usize..].chunks(self.words).take(count as usize) {
            let grid = grid_of(task);
            batch.add(grid, part.of(workgroups_in(grid) as usize), task, sink)?;
        }
        batch.pass_on(sink)
    }
}

impl Amplifier for Tasks {
    fn patch_words(&self) -> usize {
        self.words
    }

    fn run(&self, work: Amplification, output: &mut [u32]) -> Result<()> {
        let Amplification {
            draw, piece, context, ..
        } = work;
        let count = piece.span.count as usize;
        let mut job = TaskJob {
            workgroups: Workgroups {
                draw: &raw const draw.arguments,
                grid: draw.range.grid(),
                first: piece.span.id,
                count: piece.span.count,
            },
            output: output[..count * self.words].as_mut_ptr(),
        };
        // SAFETY: the output has room for the words of each task.
        unsafe { self.routine.run(&mut job, context) }?;
        draw.count_statistic(Statistic::TASK_SHADER_INVOCATIONS_EXT, count * self.invocations);
        Ok(())
    }

    fn load(&self, task: &[u32]) -> Load {
        self.meshes.load * workgroups_in(grid_of(task)).into()
    }

    fn parts(&self, task: &[u32]) -> u32 {
        let Load { work, bytes } = self.load(task);
        work.div_ceil(PART_WORK).max(bytes.div_ceil(CHUNK_BYTES)) as u32
    }
}

/// The mesh workgroups that a task starts, given its words.
fn grid_of(task: &[u32]) -> [u32; 3] {
    [task[0], task[1], task[2]]
}

/// Meshes that wait to go to the sink together. Their vertices are the last thing in its arena.
struct Batch<'a> {
    stage: &'a Meshes,
    corners: &'a mut Vec<u32>,
    vertices: Option<*mut u8>,
    lengths: Lengths,
    workgroups: usize,
    most_workgroups: usize,
}

impl<'a> Batch<'a> {
    fn new(stage: &'a Meshes, corners: &'a mut Vec<u32>) -> Self {
        let most_workgroups = BATCH_WORK.div_ceil(stage.load.work) as usize;
        let room = most_workgroups * stage.most_primitives * stage.corners + CORNER_PADDING;
        corners.resize(corners.len().max(room), 0);
        Self {
            stage,
            corners,
            vertices: None,
            lengths: Lengths::default(),
            workgroups: 0,
            most_workgroups,
        }
    }

    /// Runs some workgroups of a grid. `task` has the words of their task, if there is a task shader.
    fn add(&mut self, grid: [u32; 3], mut numbers: Range<usize>, task: &[u32], sink: &mut Sink) -> Result<()> {
        while !numbers.is_empty() {
            let count = numbers.len().min(self.most_workgroups - self.workgroups);
            let mut job = MeshJob {
                workgroups: Workgroups {
                    draw: &raw const sink.draw.arguments,
                    grid,
                    first: numbers.start as u32,
                    count: count as u32,
                },
                task: task.as_ptr(),
                vertices: self.vertices(sink)?,
                corners: self.corners.as_mut_ptr(),
                lengths: self.lengths,
            };
            // SAFETY: both lists have room for a whole batch, and the routine reads no more payload than its task has.
            self.lengths = unsafe { self.stage.routine.run(&mut job, sink.context) }?.into();
            numbers.start += count;
            self.workgroups += count;
            if self.workgroups == self.most_workgroups {
                self.pass_on(sink)?;
            }
        }
        Ok(())
    }

    /// The bytes that the vertices of a batch may take.
    fn vertex_room(&self) -> usize {
        self.most_workgroups * self.stage.most_vertex_bytes
    }

    fn vertices(&mut self, sink: &mut Sink) -> Result<*mut u8> {
        if let Some(vertices) = self.vertices {
            return Ok(vertices);
        }
        Ok(*self.vertices.insert(sink.arena.allocate(self.vertex_room())?))
    }

    /// Gives the primitives to the sink, and starts a new batch.
    fn pass_on(&mut self, sink: &mut Sink) -> Result<()> {
        let Some(vertices) = self.vertices.take() else {
            return Ok(());
        };
        let Lengths { vertex_bytes, corners } = std::mem::take(&mut self.lengths);
        sink.arena.shrink(self.vertex_room(), vertex_bytes as usize);
        let stream = Stream {
            vertices,
            corners: &self.corners[..corners as usize],
            per_primitive: self.stage.corners,
            ids: &[],
            number: 0,
        };
        let invocations = std::mem::take(&mut self.workgroups) * self.stage.invocations;
        sink.draw
            .count_statistic(Statistic::MESH_SHADER_INVOCATIONS_EXT, invocations);
        sink.draw.count(Counter::MeshPrimitives, stream.len() as u64);
        if corners == 0 { Ok(()) } else { sink.take(stream) }
    }
}
