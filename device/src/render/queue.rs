//! The work that a pass has queued, and how it is cut up.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use pipeline::pixel::plan::{DEPTH, STENCIL};
use pipeline::raster::DrawArguments;

use super::assembly::{Indices, Span};
use super::attachments::{Rect, Targets};
use super::program::Program;
use super::window::Window;
use crate::state::{Counter, Counters, Draw, DrawRange};

/// The pieces that may be queued.
const MAX_PIECES: usize = 1 << 15;
/// The work of a chunk, in primitives. Tiles pay for each chunk that touches them, so chunks grow with the scene, up to
/// [`MOST_GROWTH`] times this.
const CHUNK_WORK: u64 = 1024;
const MOST_GROWTH: u64 = 8;
/// The chunks after which they grow by one step. No chunk then has more than a small share of the work.
const GROWTH_STEP: u64 = 16;
/// What it costs to start a piece, in primitives.
const PIECE_WORK: u64 = 16;

/// A draw, for one view.
pub struct QueuedDraw {
    pub program: Arc<Program>,
    pub window: Arc<Window>,
    pub arguments: DrawArguments,
    pub indices: Indices,
    instances: u32,
    queries: Option<Arc<[Arc<Counters>]>>,
}

impl QueuedDraw {
    pub fn new(
        draw: &Draw,
        range: DrawRange,
        view: u32,
        (program, window): (Arc<Program>, Arc<Window>),
        queries: Option<Arc<[Arc<Counters>]>>,
    ) -> Self {
        let arguments = DrawArguments {
            constants: &raw const program.constants,
            viewports: window.viewports.as_ptr(),
            bindings: draw.bindings,
            vertex_buffers: draw.vertex_buffers.as_ptr().cast(),
            vertex_buffer_count: draw.vertex_buffers.len() as u32,
            base_vertex: if draw.indices.is_some() { range.vertex_offset as u32 } else { range.first },
            base_instance: range.first_instance,
            draw_index: range.draw_index,
            view,
        };
        let indices = Indices::new(draw.indices.copied(), range, draw.state.assembly.primitive_restart);
        Self { program, window, arguments, indices, instances: range.instances, queries }
    }

    /// Whether a query is active.
    pub fn is_counted(&self) -> bool {
        self.queries.is_some()
    }

    /// Adds to the active queries.
    pub fn count(&self, counter: Counter, amount: u64) {
        self.queries.iter().flat_map(|queries| queries.iter()).for_each(|query| query.add(counter, amount));
    }

    /// Adds to a statistic of the active queries.
    pub fn count_statistic(&self, statistic: vk::QueryPipelineStatisticFlags, amount: usize) {
        self.count(Counter::statistic(statistic), amount as u64);
    }

    /// The address of the arguments, as routines take it.
    pub fn address(&self) -> u64 {
        &raw const self.arguments as u64
    }

    /// The start of the draw's pieces.
    pub fn pieces(&self) -> Pieces {
        let primitives = self.indices.primitives(self.program.topology);
        Pieces { primitives, instance: if primitives == 0 { self.instances } else { 0 }, span: Span::default() }
    }
}

/// How far a draw has been cut.
pub struct Pieces {
    /// Of one instance.
    primitives: u32,
    instance: u32,
    span: Span,
}

/// A clear of one attachment.
pub struct Clear {
    pub attachment: usize,
    pub words: [u32; 4],
    pub rect: Rect,
    pub layers: Range<u32>,
}

impl Clear {
    /// The clears that a `vkCmdClearAttachments` entry stands for.
    pub fn of(targets: &Targets, attachment: &vk::ClearAttachment, rect: &vk::ClearRect) -> Vec<Self> {
        let aspects = [
            (vk::ImageAspectFlags::COLOR, Some(attachment.color_attachment as usize).filter(|&index| index < DEPTH)),
            (vk::ImageAspectFlags::DEPTH, Some(DEPTH)),
            (vk::ImageAspectFlags::STENCIL, Some(STENCIL)),
        ];
        let named =
            aspects.into_iter().filter_map(|(aspect, index)| index.filter(|_| attachment.aspect_mask.contains(aspect)));
        let layers: Vec<Range<u32>> = match targets.view_mask {
            0 => {
                std::iter::once(rect.base_array_layer..rect.base_array_layer.saturating_add(rect.layer_count)).collect()
            }
            _ => targets.views().map(|view| view..view + 1).collect(),
        };
        let rect = Rect::from(rect.rect).intersection(targets.area);
        let present = named.filter_map(|index| Some((index, targets.clear_words(index, attachment.clear_value)?)));
        let clears = present.filter(|_| !rect.is_empty()).flat_map(|(attachment, words)| {
            let layers = layers.iter().map(|layers| layers.start..layers.end.min(targets.layers));
            layers.map(move |layers| Self { attachment, words, rect, layers })
        });
        clears.collect()
    }
}

/// What a piece is part of.
pub enum Item {
    Draw(QueuedDraw),
    Clear(Clear),
}

/// The same primitives of some instances of a draw, or a whole clear.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub item: u32,
    /// Counted from the draw's first.
    pub first_instance: u32,
    pub instances: u32,
    pub span: Span,
}

/// Items, their pieces, and the chunks that those form.
#[derive(Default)]
pub struct Queue {
    pub items: Vec<Item>,
    pieces: Vec<Piece>,
    /// The first piece of each chunk.
    chunks: Vec<u32>,
    /// The work that the last chunk has room for.
    room: u64,
}

impl Queue {
    /// Forgets everything.
    pub fn clear(&mut self) {
        self.restart();
        self.items.clear();
    }

    /// Forgets all but the last item, which may not be wholly cut yet.
    pub fn restart(&mut self) {
        self.items.drain(..self.items.len().saturating_sub(1));
        self.pieces.clear();
        self.chunks.clear();
        self.room = 0;
    }

    /// The number of chunks.
    pub fn chunks(&self) -> usize {
        self.chunks.len()
    }

    /// The pieces of a chunk.
    pub fn chunk(&self, chunk: usize) -> &[Piece] {
        let end = self.chunks.get(chunk + 1).map_or(self.pieces.len(), |&end| end as usize);
        &self.pieces[self.chunks[chunk] as usize..end]
    }

    fn push(&mut self, piece: Piece, work: u64) {
        if self.room == 0 {
            self.chunks.push(self.pieces.len() as u32);
            self.room = CHUNK_WORK * (self.chunks.len() as u64).div_ceil(GROWTH_STEP).min(MOST_GROWTH);
        }
        self.room = self.room.saturating_sub(work + PIECE_WORK);
        self.pieces.push(Piece { item: self.items.len() as u32 - 1, ..piece });
    }

    /// Queues a clear. `false` if the queue is now full.
    pub fn push_clear(&mut self, clear: Clear) -> bool {
        self.items.push(Item::Clear(clear));
        self.push(Piece::default(), 0);
        self.pieces.len() < MAX_PIECES
    }

    /// Cuts pieces off the last item. `false` if the queue filled up first.
    pub fn take_pieces(&mut self, rest: &mut Pieces) -> bool {
        while let Some(Item::Draw(draw)) = self.items.last()
            && rest.instance < draw.instances
        {
            if self.pieces.len() >= MAX_PIECES {
                return false;
            }
            let (most, work) = (draw.program.piece_size(rest.primitives), draw.program.primitive_work);
            let instances =
                if draw.instances == 1 { 1 } else { (most / rest.primitives).clamp(1, draw.instances - rest.instance) };
            let mut span = rest.span;
            span.count = most.min(rest.primitives - span.id);
            let piece = Piece { item: 0, first_instance: rest.instance, instances, span };
            if span.id + span.count == rest.primitives {
                (rest.instance, rest.span) = (rest.instance + instances, Span::default());
            } else {
                rest.span = draw.indices.after(draw.program.topology, span);
            }
            self.push(piece, u64::from(span.count * instances) * u64::from(work));
        }
        true
    }
}
