//! What a rendering and its draws consist of, as recording hands them to [`crate::render::Pass`].

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use pipeline::descriptor::Bindings;
pub use pipeline::draw::VertexBuffer;
pub use pipeline::state::*;

use crate::image::ImageView;
use crate::stages::Shaders;
use crate::{Error, Result};

/// The number of transform feedback buffers, and of vertex streams.
pub const MAX_STREAMS: usize = 4;

/// One instance of dynamic rendering.
#[derive(Clone, Default)]
pub struct Rendering {
    pub area: vk::Rect2D,
    pub layers: u32,
    pub view_mask: u32,
    pub colors: [Option<Attachment>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
    /// The samples that single-sampled attachments are drawn with, if more than one. Each is its own resolve target.
    pub samples: Option<u32>,
    /// Whether it continues a suspended rendering.
    pub resumed: bool,
}

impl Rendering {
    /// Whether both draw to the same part of the same views, and resolve them alike.
    pub fn has_targets_of(&self, other: &Self) -> bool {
        let shape = |of: &Self| (of.area, of.layers, of.view_mask, of.samples);
        let mut attachments = self.attachments().zip(other.attachments());
        shape(self) == shape(other)
            && attachments.all(|(one, other)| one.map(Attachment::views) == other.map(Attachment::views))
    }

    fn attachments(&self) -> impl Iterator<Item = Option<&Attachment>> {
        let all = self.colors.iter().chain([&self.depth, &self.stencil]);
        all.map(Option::as_ref)
    }
}

/// One aspect of an image view that is rendered to.
#[derive(Clone)]
pub struct Attachment {
    pub view: Arc<ImageView>,
    pub load: vk::AttachmentLoadOp,
    pub store: vk::AttachmentStoreOp,
    pub clear: vk::ClearValue,
    pub resolve: Option<(Arc<ImageView>, vk::ResolveModeFlags)>,
}

impl Attachment {
    /// Tells what is drawn to, and where and how that is resolved.
    fn views(&self) -> impl PartialEq {
        let resolve = self.resolve.as_ref().map(|(view, mode)| (Arc::as_ptr(view), *mode));
        (Arc::as_ptr(&self.view), resolve)
    }
}

/// A bound index buffer. A size of zero is a null binding.
#[derive(Clone, Copy, Debug, Default)]
pub struct IndexBuffer {
    pub address: u64,
    pub size: u64,
    /// Bytes per index: 1, 2 or 4.
    pub width: u32,
    /// The index that restarts a primitive, if not the highest.
    pub restart: Option<u32>,
}

impl IndexBuffer {
    /// The bytes of an index of this type.
    #[inline]
    pub(crate) fn width_of(ty: vk::IndexType) -> Result<u32> {
        match ty {
            vk::IndexType::UINT8_KHR => Ok(1),
            vk::IndexType::UINT16 => Ok(2),
            vk::IndexType::UINT32 => Ok(4),
            _ => Err(Error::invalid(format!("the index type {ty:?} is not supported"))),
        }
    }
}

/// A bound transform feedback buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaptureBuffer {
    pub address: u64,
    pub size: u64,
    /// Where the next vertex goes.
    pub offset: u64,
}

/// The state that a draw uses. Each part is a snapshot, which draws share while it doesn't change: the renderer
/// compares their addresses to see what it can keep.
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    pub shaders: &'a Shaders,
    pub state: &'a GraphicsState,
    pub viewports: &'a [vk::Viewport],
    pub scissors: &'a [vk::Rect2D],
    /// By binding; those past the end are null.
    pub vertex_buffers: &'a [VertexBuffer],
    /// `None` for a draw without indices.
    pub indices: Option<&'a IndexBuffer>,
    pub bindings: &'a Bindings,
}

/// The vertices and instances of a draw.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawRange {
    /// The first vertex, or the first index.
    pub first: u32,
    pub count: u32,
    pub vertex_offset: i32,
    pub first_instance: u32,
    pub instances: u32,
    pub draw_index: u32,
}

/// Something that queries count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// The pipeline statistic with this bit number in `VkQueryPipelineStatisticFlags`.
    Statistic(u32),
    SamplesPassed,
    /// Primitives that reached this vertex stream.
    Generated(u32),
    /// Primitives of this stream that transform feedback wrote.
    Captured(u32),
    /// Primitives of this stream that transform feedback wrote or lacked the room for.
    CaptureNeeded(u32),
}

impl Counter {
    const STATISTICS: usize = 11;
    const COUNT: usize = Self::STATISTICS + 1 + 3 * MAX_STREAMS;

    /// The counter of one pipeline statistic.
    pub const fn statistic(flag: vk::QueryPipelineStatisticFlags) -> Self {
        Self::Statistic(flag.as_raw().trailing_zeros())
    }

    fn index(self) -> usize {
        let stream =
            |kind: usize, stream: u32| Self::STATISTICS + 1 + kind * MAX_STREAMS + stream as usize % MAX_STREAMS;
        match self {
            Self::Statistic(bit) => bit as usize % Self::STATISTICS,
            Self::SamplesPassed => Self::STATISTICS,
            Self::Generated(index) => stream(0, index),
            Self::Captured(index) => stream(1, index),
            Self::CaptureNeeded(index) => stream(2, index),
        }
    }
}

/// The running totals of one active query.
#[derive(Debug, Default)]
pub struct Counters([AtomicU64; Counter::COUNT]);

impl Counters {
    /// Adds to one total.
    pub fn add(&self, counter: Counter, amount: u64) {
        self.0[counter.index()].fetch_add(amount, Ordering::Relaxed);
    }

    /// Reads one total.
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter.index()].load(Ordering::Relaxed)
    }
}
