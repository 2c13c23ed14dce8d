//! The list of commands, and the memory that they refer to.

use std::any::Any;
use std::sync::Arc;

use ash::vk;
use bumpalo::Bump;
use compiler::Shader;
use pipeline::descriptor::Bindings;

use super::generated::Generated;
use super::{Cost, Indirect, LaunchArguments};
use crate::buffer::BufferRange;
use crate::descriptor::BindingState;
use crate::pipelines::Pipeline;
use crate::query::QueryPool;
use crate::stages::Shaders;
use crate::state::{CaptureBuffer, Draw, DrawRange, MAX_STREAMS, Rendering};
use crate::sync::{Point, Timeline};
use crate::tracing;
use crate::transfer::Transfer;
use crate::{Engine, Result};

type Call = Box<dyn Fn(&Engine) -> Result<()> + Send + Sync>;

/// One recorded command. Its `'static` references lead into its [`Recording`], and never leave this module's parent.
pub(super) enum Command {
    Call(Call),
    /// A call that builds this many acceleration structures.
    Build(Call, usize),
    Transfer(&'static Transfer),
    /// Only tells messages which pipeline was running.
    Pipeline(&'static Pipeline),
    Dispatch(&'static Dispatch),
    Launch(&'static (tracing::Bound<'static>, LaunchArguments)),
    BeginRendering(&'static Rendering),
    EndRendering,
    Draw(&'static Draw<'static>, DrawRange),
    DrawIndirect(&'static Draw<'static>, &'static Indirect),
    Clear(&'static (vk::ClearAttachment, vk::ClearRect)),
    /// The buffers, and the counter buffers that hold their offsets.
    BeginCapture(&'static ([CaptureBuffer; MAX_STREAMS], [BufferRange; MAX_STREAMS])),
    EndCapture(&'static [BufferRange; MAX_STREAMS]),
    /// Opens a debug label, or with `None` closes one.
    Label(Option<&'static String>),
    Barrier,
    /// Only a strict device records these two. It [reorders](super::reorder) what lies between them as a whole.
    BeginGroup,
    EndGroup,
    SetEvent(Arc<Timeline>, bool),
    WaitEvent(Point),
    BeginQuery(Query),
    EndQuery(Query),
    Condition(Option<(BufferRange, bool)>),
    Execute(Arc<Recording>),
    Generated(&'static Generated),
}

#[derive(Clone, Copy)]
pub(super) struct Dispatch {
    pub shader: &'static Shader,
    pub bindings: &'static Bindings,
    pub groups: Groups,
}

#[derive(Clone, Copy)]
pub(super) enum Groups {
    Direct { base: [u32; 3], count: [u32; 3] },
    Indirect(BufferRange),
}

#[derive(Clone, Copy)]
pub(super) struct Query {
    pub pool: &'static QueryPool,
    pub index: u32,
    pub stream: u32,
}

/// The commands of a command buffer.
#[derive(Default)]
pub struct Recording {
    commands: Vec<Command>,
    cost: Cost,
    arena: Bump,
    kept: Vec<Arc<dyn Any + Send + Sync>>,
}

// SAFETY: only the arena is not `Sync`, and nothing allocates from it without `&mut Recording`.
unsafe impl Sync for Recording {}

impl Recording {
    /// An estimate of the work.
    pub(crate) fn cost(&self) -> Cost {
        self.cost
    }

    /// The bytes that it takes, roughly.
    pub(super) fn size(&self) -> usize {
        let kept = self.kept.len() * size_of::<Shaders>();
        self.arena.allocated_bytes() + self.commands.capacity() * size_of::<Command>() + kept
    }

    pub(super) fn commands(&self) -> &[Command] {
        &self.commands
    }

    #[inline]
    pub(super) fn push(&mut self, cost: Cost, command: Command) {
        self.cost += cost;
        self.commands.push(command);
    }

    pub(super) fn clear(&mut self) {
        self.commands.clear();
        self.cost = Cost::default();
        self.arena.reset();
        self.kept.clear();
    }

    #[inline]
    pub(super) fn arena(&mut self) -> &Bump {
        &self.arena
    }

    /// Copies a value into the arena.
    ///
    /// # Safety
    /// The result must not be used once the recording is cleared or dropped. Its own commands may hold it, and so may
    /// the bound state of its command buffer, which is dropped first.
    #[inline]
    pub(super) unsafe fn store<T: Copy>(&mut self, value: T) -> &'static T {
        // SAFETY: the caller's promise; the arena does not move its data.
        unsafe { &*std::ptr::from_ref(self.arena.alloc(value)) }
    }

    /// # Safety
    /// As for [`Self::store`].
    #[inline]
    pub(super) unsafe fn store_slice<T: Copy>(&mut self, items: &[T]) -> &'static [T] {
        // SAFETY: the caller's promise; the arena does not move its data.
        unsafe { &*std::ptr::from_ref(self.arena.alloc_slice_copy(items)) }
    }

    /// A snapshot of what is bound.
    ///
    /// # Safety
    /// As for [`Self::store`], and `state` must be bound state of this recording.
    #[inline]
    pub(super) unsafe fn bindings(&mut self, state: &mut BindingState) -> &'static Bindings {
        // SAFETY: the caller's promise; the arena does not move its data.
        unsafe { &*std::ptr::from_ref(state.snapshot(&self.arena)) }
    }

    /// Keeps an object alive with the recording.
    ///
    /// # Safety
    /// As for [`Self::store`].
    pub(super) unsafe fn keep<T: Send + Sync + 'static>(&mut self, object: Arc<T>) -> &'static T {
        let address = Arc::as_ptr(&object);
        self.kept.push(object);
        // SAFETY: the caller's promise; an `Arc` does not move its data.
        unsafe { &*address }
    }
}
