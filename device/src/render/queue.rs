//! The work that a pass has queued, and how it is cut up.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use pipeline::draw::DrawArguments;
use pipeline::pixel::plan::{DEPTH, STENCIL};

use super::attachments::{Rect, RenderTargets};
use super::link::Program;
use super::link::window::Window;
use super::load::{CHUNK_BYTES, Load, Part};
use super::profile::{EntryNumber, Meter};
use super::source::assembly::{Indices, Span};
use super::source::patches::Amplifier;
use crate::state::{Counter, Counters, Draw, DrawRange};

/// The pieces that may be queued.
const MAX_PIECES: usize = 1 << 15;
/// The bytes that control and task shaders may leave for the queued patches.
const PATCH_MEMORY: usize = 8 << 20;
/// What a patch counts for at least. It may become a piece and a chunk of its own.
const LEAST_PATCH_BYTES: usize = 128;
/// The lines of a piece of a stippled strip. The pattern runs on along a strip, so only a very long one is cut.
const STIPPLED_PIECE: u32 = 1 << 16;
/// The work of a chunk, in primitives. Tiles pay for each chunk that touches them, so chunks grow with the scene, up to
/// [`MOST_GROWTH`] times this.
const CHUNK_WORK: u64 = 512;
const MOST_GROWTH: u64 = 16;
/// The chunks after which they grow by one step. No chunk then has more than a small share of the work.
const GROWTH_STEP: u64 = 8;
/// The same for each worker, where that makes more.
const GROWTH_STEP_PER_WORKER: u64 = 2;
/// What it costs to start a piece, in primitives.
const PIECE_WORK: u64 = 16;

/// A draw, for one view.
pub struct QueuedDraw {
    pub program: Arc<Program>,
    pub window: Arc<Window>,
    pub arguments: DrawArguments,
    pub indices: Indices,
    pub range: DrawRange,
    /// What its work is charged to, if the pass has a meter.
    pub entry: EntryNumber,
    queries: Option<Arc<[Arc<Counters>]>>,
}

impl QueuedDraw {
    pub fn new(
        draw: &Draw,
        range: DrawRange,
        view: u32,
        (program, window): (Arc<Program>, Arc<Window>),
        queries: Option<Arc<[Arc<Counters>]>>,
        entry: EntryNumber,
    ) -> Self {
        let arguments = DrawArguments {
            constants: &raw const program.constants,
            viewports: window.viewports.as_ptr(),
            bindings: draw.bindings,
            vertex_buffers: draw.vertex_buffers.as_ptr(),
            vertex_buffer_count: draw.vertex_buffers.len() as u32,
            base_vertex: if draw.indices.is_some() {
                range.vertex_offset as u32
            } else {
                range.first
            },
            base_instance: range.first_instance,
            draw_index: range.draw_index,
            view,
        };
        let indices = Indices::new(draw.indices.copied(), range, draw.state.assembly.primitive_restart);
        Self {
            program,
            window,
            arguments,
            indices,
            range,
            entry,
            queries,
        }
    }

    /// Whether a query is active.
    pub fn is_counted(&self) -> bool {
        self.queries.is_some()
    }

    /// Adds to the active queries.
    pub fn count(&self, counter: Counter, amount: u64) {
        self.queries
            .iter()
            .flat_map(|queries| queries.iter())
            .for_each(|query| query.add(counter, amount));
    }

    /// Adds to a statistic of the active queries.
    pub fn count_statistic(&self, statistic: vk::QueryPipelineStatisticFlags, amount: usize) {
        self.count(Counter::statistic(statistic), amount as u64);
    }

    /// The start of the draw's pieces.
    pub fn pieces(&self) -> Pieces {
        let primitives = self.indices.primitives(self.program.topology);
        Pieces {
            primitives,
            instance: if primitives == 0 { self.range.instances } else { 0 },
            span: Span::default(),
        }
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
    pub fn of(targets: &RenderTargets, attachment: &vk::ClearAttachment, rect: &vk::ClearRect) -> Vec<Self> {
        let aspects = [
            (
                vk::ImageAspectFlags::COLOR,
                Some(attachment.color_attachment as usize).filter(|&index| index < DEPTH),
            ),
            (vk::ImageAspectFlags::DEPTH, Some(DEPTH)),
            (vk::ImageAspectFlags::STENCIL, Some(STENCIL)),
        ];
        let named = aspects
            .into_iter()
            .filter_map(|(aspect, index)| index.filter(|_| attachment.aspect_mask.contains(aspect)));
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
            layers.map(move |layers| Self {
                attachment,
                words,
                rect,
                layers,
            })
        });
        clears.collect()
    }
}

/// What a piece is part of.
pub enum Item {
    Draw(QueuedDraw),
    Clear(Clear),
}

impl Item {
    /// What its work is charged to.
    pub fn entry(&self) -> EntryNumber {
        match self {
            Self::Draw(draw) => draw.entry,
            Self::Clear(_) => EntryNumber::ATTACHMENTS,
        }
    }
}

/// The same primitives of some instances of a draw, or a whole clear.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub item: u32,
    /// Counted from the draw's first.
    pub first_instance: u32,
    pub instances: u32,
    pub span: Span,
    /// Once a control or task shader has run: those of the span's patches that the piece stands for.
    pub patches: Patches,
}

impl Piece {
    /// The input primitives of all its instances.
    pub fn primitives(&self) -> u32 {
        self.span.count * self.instances
    }
}

/// Consecutive patches. The workgroups of a task shader count as patches.
#[derive(Clone, Copy, Default)]
pub struct Patches {
    /// Counted through all instances of a piece.
    pub first: u32,
    pub count: u32,
    /// Where the first starts among the words that control shaders have left.
    pub word: u32,
    /// The chunks that a lone patch is spread over, if more than one.
    pub parts: u32,
}

/// Where a chunk starts. A patch that is too large for one chunk has a single entry for all the chunks of its parts.
#[derive(Clone, Copy)]
struct Start {
    chunk: usize,
    piece: u32,
}

/// Items, their pieces, and the chunks that those form.
#[derive(Default)]
pub struct Queue {
    pub items: Vec<Item>,
    /// Measures the work of the items, if the device is profiled.
    pub meter: Option<Box<Meter>>,
    pieces: Vec<Piece>,
    starts: Vec<Start>,
    chunks: usize,
    /// What the last chunk has room for.
    room: Load,
    /// What the queued patches count for, until their control shaders have run.
    patch_bytes: usize,
    workers: u64,
}

impl Queue {
    /// Has chunks cut for this many workers. Only pieces matter to the result, and those stay the same.
    pub fn spread_over(&mut self, workers: usize) {
        self.workers = workers as u64;
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.restart();
        self.items.clear();
    }

    /// Forgets all but the last item, which may not be wholly cut yet.
    pub fn restart(&mut self) {
        self.items.drain(..self.items.len().saturating_sub(1));
        self.forget_pieces();
    }

    /// Keeps the items, whose pieces can then be pushed anew.
    pub fn forget_pieces(&mut self) {
        self.pieces.clear();
        self.starts.clear();
        (self.chunks, self.room, self.patch_bytes) = (0, Load::default(), 0);
    }

    /// The number of chunks.
    pub fn chunks(&self) -> usize {
        self.chunks
    }

    /// The pieces of a chunk, and the part of them that it takes. Only a lone patch has more than one.
    pub fn chunk(&self, chunk: usize) -> (&[Piece], Part) {
        let next = self.starts.partition_point(|start| start.chunk <= chunk);
        let start = self.starts[next - 1];
        let end = self.starts.get(next).copied().unwrap_or(Start {
            chunk: self.chunks,
            piece: self.pieces.len() as u32,
        });
        let part = Part {
            index: (chunk - start.chunk) as u32,
            count: (end.chunk - start.chunk) as u32,
        };
        (&self.pieces[start.piece as usize..end.piece as usize], part)
    }

    /// Whether there are patches whose control shaders are still to run.
    pub fn has_patches(&self) -> bool {
        self.patch_bytes > 0
    }

    /// The draw of a piece and its control or task stage, if it has one.
    pub fn amplifier(&self, piece: &Piece) -> Option<(&QueuedDraw, &dyn Amplifier)> {
        let Item::Draw(draw) = &self.items[piece.item as usize] else {
            return None;
        };
        Some((draw, draw.program.amplifier()?))
    }

    /// What a piece comes to, short of what an amplifier makes of it.
    pub fn load(&self, piece: &Piece) -> Load {
        match &self.items[piece.item as usize] {
            Item::Draw(draw) => draw.program.load * u64::from(piece.primitives()),
            Item::Clear(clear) => Load::work(clear.layers.len() as u64),
        }
    }

    /// Adds a piece to the last chunk, or starts one.
    pub fn push(&mut self, piece: Piece, load: Load) {
        if self.room.work == 0 || self.room.bytes < load.bytes || piece.patches.parts > 1 {
            self.starts.push(Start {
                chunk: self.chunks,
                piece: self.pieces.len() as u32,
            });
            self.chunks += 1;
            let step = GROWTH_STEP.max(GROWTH_STEP_PER_WORKER * self.workers);
            let growth = (self.chunks as u64).div_ceil(step).min(MOST_GROWTH);
            self.room = Load {
                work: CHUNK_WORK * growth,
                bytes: CHUNK_BYTES,
            };
        }
        self.room = self.room.saturating_sub(load + Load::work(PIECE_WORK));
        self.pieces.push(piece);
        if piece.patches.parts > 1 {
            self.chunks += piece.patches.parts as usize - 1;
            self.room = Load::default();
        }
    }

    /// Adds a piece of the last item.
    fn push_last(&mut self, piece: Piece) {
        let piece = Piece {
            item: self.items.len() as u32 - 1,
            ..piece
        };
        if let Some((_, stage)) = self.amplifier(&piece) {
            self.patch_bytes += piece.primitives() as usize * LEAST_PATCH_BYTES.max(4 * stage.patch_words());
        }
        self.push(piece, self.load(&piece));
    }

    fn has_room(&self) -> bool {
        self.pieces.len().max(self.items.len()) < MAX_PIECES && self.patch_bytes < PATCH_MEMORY
    }

    /// Queues a clear. `false` if the queue is now full.
    pub fn push_clear(&mut self, clear: Clear) -> bool {
        self.items.push(Item::Clear(clear));
        self.push_last(Piece::default());
        self.has_room()
    }

    /// Cuts pieces off the last item. `false` if the queue is full, and some may be left.
    pub fn take_pieces(&mut self, rest: &mut Pieces) -> bool {
        while let Some(Item::Draw(draw)) = self.items.last()
            && rest.instance < draw.range.instances
        {
            if !self.has_room() {
                return false;
            }
            let most = draw.program.piece_size(rest.primitives);
            let instances = if draw.range.instances == 1 {
                1
            } else {
                (most / rest.primitives).clamp(1, draw.range.instances - rest.instance)
            };
            let mut span = rest.span;
            let longest = if draw.program.is_stippled_strip() {
                STIPPLED_PIECE
            } else {
                most
            };
            span.count = longest.min(rest.primitives - span.id);
            let piece = Piece {
                first_instance: rest.instance,
                instances,
                span,
                ..Piece::default()
            };
            if span.id + span.count == rest.primitives {
                (rest.instance, rest.span) = (rest.instance + instances, Span::default());
            } else {
                rest.span = draw.indices.after(draw.program.topology, span);
            }
            self.push_last(piece);
        }
        self.has_room()
    }
}
