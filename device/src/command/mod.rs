//! Command buffers.
//!
//! State is resolved while recording. A draw or dispatch refers to snapshots in the recording's arena, which are
//! copied only after something has changed, so executing is a walk down a list with no state of its own beyond the
//! current rendering, the active queries and the condition of conditional rendering.

mod attribution;
mod bind;
mod capture;
mod checks;
mod cost;
mod discard;
mod draw;
mod execute;
pub mod generated;
mod recording;
mod rendering;
mod reorder;
mod stand_ins;
mod tracing;

use std::sync::Arc;

use bumpalo::Bump;
use compiler::ir::ShaderStage;

pub use self::cost::Cost;
use self::discard::Epilogue;
pub use self::draw::Indirect;
use self::draw::{RecentStates, Snapshots};
pub(crate) use self::execute::Cursor;
pub use self::recording::Recording;
use self::recording::{Command, Dispatch, Groups, Query};
pub use self::tracing::LaunchArguments;
use crate::buffer::BufferRange;
use crate::descriptor::BindingState;
use crate::pipelines::{DynamicState, Pipeline};
use crate::query::QueryPool;
use crate::render_pass::PassInstance;
use crate::settings::Sources;
use crate::stages::{BindPoint, Shaders};
use crate::state::{CaptureBuffer, IndexBuffer, MAX_STREAMS, Rendering};
use crate::strict::Seed;
use crate::sync::Event;
use crate::transfer::{IndirectCopy, Transfer};
use crate::{Engine, Error, Result};

/// A command buffer.
#[derive(Default)]
pub struct CommandBuffer {
    /// The addresses of the bound descriptor buffers.
    pub descriptor_buffers: Vec<u64>,
    /// Whether it is a secondary command buffer.
    pub secondary: bool,
    /// What its device has for [`crate::state::GraphicsState::clamps_depth_to_unit`].
    pub clamps_depth_to_unit: bool,
    /// What its device counts as frames.
    pub frame_sources: Sources,
    /// Whether its device is profiled, which is all that labels are for.
    pub keeps_labels: bool,
    /// What its device has for [`crate::Settings::strict`].
    pub strict: Option<Seed>,
    bound: Bound,
    recording: Recording,
    finished: Option<Arc<Recording>>,
    error: Option<Error>,
}

/// What is bound while recording. Its `'static` references lead into the recording.
#[derive(Default)]
struct Bound {
    state: DynamicState,
    snapshots: Snapshots,
    recent_states: RecentStates,
    shaders: [Option<&'static Shaders>; BindPoint::COUNT],
    bindings: [BindingState; BindPoint::COUNT],
    /// The ray tracing pipeline, and the size of the stack that was set for it.
    tracing: Option<&'static Pipeline>,
    stack_size: u32,
    indices: IndexBuffer,
    /// One more than the highest vertex buffer binding.
    vertex_buffer_count: usize,
    capture_buffers: [CaptureBuffer; MAX_STREAMS],
    /// The samples of one layer of the render area, times its views; `None` where a secondary buffer cannot know.
    area: Option<u64>,
    pass: Option<PassInstance>,
    /// The rendering in progress, if its targets will count as frames.
    captured_rendering: Option<&'static Rendering>,
    epilogue: Option<Epilogue>,
}

impl CommandBuffer {
    /// Forgets all commands and state. The memory is kept for the next recording unless `release` is set.
    pub fn reset(&mut self, release: bool) {
        self.bound = Bound::default();
        self.bound.state.fixed.clamps_depth_to_unit = self.clamps_depth_to_unit;
        self.descriptor_buffers.clear();
        self.error = None;
        if let Some(recording) = self.finished.take().and_then(Arc::into_inner) {
            self.recording = recording;
        }
        if release {
            self.recording = Recording::default()
        } else {
            self.recording.clear()
        }
    }

    /// Ends the recording, or returns the first failure.
    pub fn end(&mut self) -> Result<()> {
        self.bound = Bound::default();
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        self.finished = Some(Arc::new(std::mem::take(&mut self.recording)));
        Ok(())
    }

    /// The commands, for a submission or a primary command buffer.
    pub fn finished(&self) -> Result<Arc<Recording>> {
        self.finished
            .clone()
            .ok_or_else(|| Error::invalid("the command buffer has not been recorded and ended"))
    }

    /// Records a command that runs outside rendering, once all earlier ones have finished. An error from it loses the device.
    pub fn record(&mut self, cost: Cost, command: impl Fn(&Engine) -> Result<()> + Send + Sync + 'static) {
        self.recording.push(cost, Command::Call(Box::new(command)));
    }

    /// As [`Self::record`], for a command that builds `count` acceleration structures.
    pub fn record_builds(&mut self, count: usize, command: impl Fn(&Engine) -> Result<()> + Send + Sync + 'static) {
        self.recording
            .push(Cost::UNKNOWN, Command::Build(Box::new(command), count));
    }

    /// Records the steps of one piece of work, such as a build. A strict device keeps them together, and in order.
    #[inline]
    pub fn group<T>(&mut self, record: impl FnOnce(&mut Self) -> T) -> T {
        if self.strict.is_some() {
            self.push(Command::BeginGroup);
        }
        let outcome = record(self);
        if self.strict.is_some() {
            self.push(Command::EndGroup);
        }
        outcome
    }

    /// Records a transfer.
    ///
    /// # Safety
    /// The memory that the transfer was made from must be alive whenever the commands execute.
    pub unsafe fn transfer(&mut self, transfer: Transfer) {
        let cost = Cost::BOOKKEEPING + Cost::bytes(transfer.cost());
        // SAFETY: it goes into a command or the bound state.
        let transfer = unsafe { self.recording.store(transfer) };
        self.recording.push(cost, Command::Transfer(transfer));
    }

    /// Records a copy whose regions are read when it executes.
    ///
    /// # Safety
    /// The regions, and all that they name, must be alive whenever the commands execute.
    pub unsafe fn copy_indirect(&mut self, copy: IndirectCopy) {
        // SAFETY: the caller's promise.
        self.group(|this| this.record(Cost::UNKNOWN, move |engine| unsafe { copy.execute(engine) }));
    }

    fn push(&mut self, command: Command) {
        self.recording.push(Cost::BOOKKEEPING, command);
    }

    /// Notes that a command could not be recorded, which makes `vkEndCommandBuffer` fail.
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// The sets and push constants of a bind point, and the arena that its methods take.
    #[inline]
    pub fn bindings(&mut self, point: BindPoint) -> (&mut BindingState, &Bump) {
        (&mut self.bound.bindings[point as usize], self.recording.arena())
    }

    /// A copy of the items that stays where it is until the recording is reset and has finished.
    pub fn store<T: Copy>(&mut self, items: &[T]) -> *mut T {
        self.recording.arena().alloc_slice_copy(items).as_mut_ptr()
    }

    /// Records a dispatch of `count` workgroups, from `base`.
    pub fn dispatch(&mut self, base: [u32; 3], count: [u32; 3]) {
        self.record_dispatch(Groups::Direct { base, count });
    }

    /// Records a dispatch whose counts are read when it executes.
    pub fn dispatch_indirect(&mut self, counts: BufferRange) {
        self.record_dispatch(Groups::Indirect(counts));
    }

    fn record_dispatch(&mut self, groups: Groups) {
        let shaders = self.bound.shaders[BindPoint::Compute as usize];
        let Some(shader) = shaders.and_then(|shaders| shaders.get(ShaderStage::Compute)) else {
            return self.fail(Error::invalid("a dispatch was recorded with no compute shader bound"));
        };
        let cost = match groups {
            Groups::Direct { count, .. } if self.recording.cost().is_short() => count
                .iter()
                .chain(&shader.info().local_size)
                .fold(Cost::of(shader), |cost, &n| cost * n.into()),
            _ => Cost::UNKNOWN,
        };
        // SAFETY: the state is this recording's, and the snapshot goes into a command.
        let bindings = unsafe {
            self.recording
                .bindings(&mut self.bound.bindings[BindPoint::Compute as usize])
        };
        // SAFETY: it goes into a command or the bound state.
        let dispatch = unsafe {
            self.recording.store(Dispatch {
                shader,
                bindings,
                groups,
            })
        };
        self.recording.push(cost + Cost::COMMAND, Command::Dispatch(dispatch));
    }

    /// Records a barrier, which orders all earlier commands before all later ones.
    pub fn barrier(&mut self) {
        self.push(Command::Barrier);
    }

    /// Opens a debug label, whose name is asked for only if it is needed.
    pub fn begin_label(&mut self, name: impl FnOnce() -> String) {
        if self.keeps_labels {
            // SAFETY: it goes into a command or the bound state.
            let name = unsafe { self.recording.keep(Arc::new(name())) };
            self.recording.push(Cost::default(), Command::Label(Some(name)));
        }
    }

    /// Closes the innermost debug label, which an earlier command buffer may have opened.
    pub fn end_label(&mut self) {
        if self.keeps_labels {
            self.recording.push(Cost::default(), Command::Label(None));
        }
    }

    /// Sets or resets an event.
    pub fn set_event(&mut self, event: &Event, set: bool) {
        self.push(Command::SetEvent(event.0.timeline.clone(), set));
    }

    /// Holds the queue until an event is set.
    pub fn wait_event(&mut self, event: &Event) {
        self.push(Command::WaitEvent(event.0.clone()));
    }

    /// Runs a secondary command buffer.
    pub fn execute(&mut self, secondary: Arc<Recording>) {
        self.recording.push(secondary.cost(), Command::Execute(secondary));
    }

    fn query(&mut self, pool: Arc<QueryPool>, index: u32, stream: u32) -> Query {
        Query {
            // SAFETY: it goes into a command or the bound state.
            pool: unsafe { self.recording.keep(pool) },
            index,
            stream,
        }
    }

    /// Starts a query.
    pub fn begin_query(&mut self, pool: Arc<QueryPool>, index: u32, stream: u32) {
        let query = self.query(pool, index, stream);
        self.push(Command::BeginQuery(query));
    }

    /// Ends a query. A query that was not begun is a timestamp.
    pub fn end_query(&mut self, pool: Arc<QueryPool>, index: u32) {
        let query = self.query(pool, index, 0);
        self.push(Command::EndQuery(query));
    }

    /// Makes draws, dispatches and attachment clears depend on a word being non-zero, or zero if inverted; or ends that.
    pub fn set_condition(&mut self, condition: Option<(BufferRange, bool)>) {
        self.push(Command::Condition(condition));
    }
}
