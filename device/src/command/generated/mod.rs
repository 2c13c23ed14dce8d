//! Device-generated commands: draws, dispatches and launches whose arguments, buffers and shaders are in device memory.
//!
//! That memory holds *sequences*, each with the data of the same list of [`Token`]s. When the queue reaches them, it
//! records the ordinary command that each token stands for, starting from what was bound, and runs that recording.
//! So there is nothing to preprocess.

mod execution_set;
mod token;

use std::ops::Range;
use std::sync::Arc;

pub use self::execution_set::{ExecutionSet, Member};
use self::token::Interpreter;
pub use self::token::{Action, IndexTypes, Token};
use super::recording::Command;
use super::{Bound, CommandBuffer, Cost, Recording};
use crate::Result;
use crate::buffer::BufferRange;
use crate::descriptor::BindingState;
use crate::pipelines::{DynamicState, Pipeline};
use crate::stages::{BindPoint, Shaders};
use crate::state::IndexBuffer;

/// The sequences that are recorded at a time.
const PART_LENGTH: u32 = 1024;

/// What each sequence consists of.
pub struct Layout {
    /// Each token, with the offset of its data in a sequence.
    pub tokens: Vec<(Token, u32)>,
    /// Bytes from one sequence to the next.
    pub stride: u32,
    /// Where its push constants go.
    pub point: BindPoint,
}

/// Sequences in device memory.
pub struct Sequences {
    /// What each consists of.
    pub layout: Arc<Layout>,
    /// The pipelines or shaders that they choose from.
    pub set: Option<Arc<ExecutionSet>>,
    /// Their data.
    pub data: BufferRange,
    /// How many there are, unless `count` says fewer.
    pub limit: u32,
    /// A word that holds how many there are.
    pub count: Option<BufferRange>,
    /// The most draws of one sequence.
    pub draw_limit: u32,
}

/// What was bound before the sequences. Its references lead into the recording that holds it.
struct Inherited {
    state: DynamicState,
    shaders: [Option<&'static Shaders>; BindPoint::COUNT],
    bindings: [BindingState; BindPoint::COUNT],
    tracing: Option<&'static Pipeline>,
    stack_size: u32,
    indices: IndexBuffer,
    vertex_buffer_count: usize,
}

impl Inherited {
    fn new(bound: &Bound) -> Self {
        Self {
            state: bound.state.clone(),
            shaders: bound.shaders,
            bindings: bound.bindings.clone(),
            tracing: bound.tracing,
            stack_size: bound.stack_size,
            indices: bound.indices,
            vertex_buffer_count: bound.vertex_buffer_count,
        }
    }

    /// An empty command buffer in which this is bound.
    fn command_buffer(&self) -> CommandBuffer {
        let bound = Bound {
            state: self.state.clone(),
            shaders: self.shaders,
            bindings: self.bindings.clone(),
            tracing: self.tracing,
            stack_size: self.stack_size,
            indices: self.indices,
            vertex_buffer_count: self.vertex_buffer_count,
            ..Bound::default()
        };
        CommandBuffer {
            bound,
            ..CommandBuffer::default()
        }
    }
}

/// A recorded command that runs sequences.
pub(super) struct Generated {
    pub(super) sequences: Sequences,
    inherited: Inherited,
}

impl CommandBuffer {
    /// Records sequences, which are read when they execute.
    ///
    /// # Safety
    /// Their memory, and all that they name, must be alive whenever the commands execute.
    pub unsafe fn execute_generated(&mut self, sequences: Sequences) {
        let inherited = Inherited::new(&self.bound);
        // SAFETY: it goes into a command or the bound state.
        let generated = unsafe { self.recording.keep(Arc::new(Generated { sequences, inherited })) };
        self.recording.push(Cost::UNKNOWN, Command::Generated(generated));
    }
}

impl Generated {
    /// The commands that the sequences stand for now, as recordings of bounded size.
    ///
    /// # Safety
    /// The memory of the sequences must be alive. The recordings must not be run once the one that holds `self` is gone.
    pub unsafe fn parts(&self) -> impl Iterator<Item = Result<Arc<Recording>>> {
        let Sequences { limit, count, .. } = self.sequences;
        // SAFETY: the caller's promise.
        let count = count.map_or(limit, |count| unsafe { count.read::<u32>() }.min(limit));
        (0..count).step_by(PART_LENGTH as usize).map(move |first| {
            let end = first.saturating_add(PART_LENGTH).min(count);
            // SAFETY: the caller's promise.
            unsafe { self.record(first..end) }
        })
    }

    /// # Safety
    /// As for [`Self::parts`].
    unsafe fn record(&self, numbers: Range<u32>) -> Result<Arc<Recording>> {
        let mut commands = self.inherited.command_buffer();
        // SAFETY: the caller's promise.
        let mut interpreter = unsafe { Interpreter::new(&self.sequences, &mut commands) };
        for number in numbers {
            interpreter.sequence(number)?;
        }
        drop(interpreter);
        commands.end()?;
        commands.finished()
    }
}
