//! The first phase, for one worker: from the pieces of a chunk to binned primitives.

pub mod bins;
pub mod capture;
mod clip;
pub mod figures;
mod setup;

use ash::vk::QueryPipelineStatisticFlags as Statistic;
use compiler::ir::Word;
use pipeline::context::Context;
use pipeline::raster::tile::TILE;
use pipeline::raster::{Primitive, Shape};
use reactor::FloatMode;

use self::bins::{Arena, Bins, Label};
use self::capture::Captured;
use self::clip::Clipper;
use self::setup::SetupLists;
use super::attachments::{Grid, RenderTargets};
use super::link::Rasterizer;
use super::load::Part;
use super::profile::Stopwatch;
use super::queue::{Clear, Item, Piece, Queue, QueuedDraw};
use super::source::patches::{Amplification, Amplifier};
use super::source::{SourceMemory, Stream, Work};
use crate::Result;
use crate::state::Counter;

/// One worker's memory for the first phase.
pub struct Front {
    sources: SourceMemory,
    arena: Arena,
    pub bins: Bins,
    pub captured: Vec<Captured>,
    lists: SetupLists,
}

/// What a worker bins from.
pub struct Scene<'a> {
    pub targets: &'a RenderTargets,
    pub queue: &'a Queue,
    /// The words that control and task shaders have left.
    pub patches: &'a [u32],
}

/// Where the primitives of one piece go.
pub struct Sink<'a> {
    pub draw: &'a QueuedDraw,
    pub context: &'a mut Context,
    pub arena: &'a mut Arena,
    targets: &'a RenderTargets,
    label: Label,
    bins: &'a mut Bins,
    captured: &'a mut Vec<Captured>,
    lists: &'a mut SetupLists,
    /// The primitives that have gone on to the rasteriser.
    rasterised: usize,
}

impl Front {
    pub fn new() -> Result<Self> {
        Ok(Self {
            sources: SourceMemory::default(),
            arena: Arena::new()?,
            bins: Bins::default(),
            captured: Vec::new(),
            lists: SetupLists::default(),
        })
    }

    /// Forgets all that was binned.
    pub fn reset(&mut self, grid: Grid) {
        self.arena.reset();
        self.sources.input.forget_vertices();
        self.bins.reset(grid);
        self.captured.clear();
    }

    /// The bytes of its vertices, primitives and bins.
    pub fn used(&self) -> usize {
        self.arena.used() + self.bins.used()
    }

    /// Runs the shaders up to the amplifier for a piece of patches. Nothing may be binned at the time.
    pub fn control(
        &mut self,
        context: &mut Context,
        (draw, stage): (&QueuedDraw, &dyn Amplifier),
        piece: &Piece,
        output: &mut [u32],
    ) -> Result<()> {
        let _mode = draw.program.keeps_denormals.then(FloatMode::enter);
        self.arena.reset();
        self.sources.input.forget_vertices();
        let work = Amplification {
            draw,
            piece,
            context,
            memory: &mut self.sources,
            arena: &mut self.arena,
        };
        stage.run(work, output)
    }

    /// Bins a chunk, and returns the bytes that it took.
    pub fn run(&mut self, context: &mut Context, scene: &Scene, chunk: usize) -> Result<usize> {
        let before = self.used();
        let captured_before = self.captured.len();
        let (pieces, part) = scene.queue.chunk(chunk);
        self.bins.start_chunk();
        let stopwatch = scene.queue.meter.as_deref().map(Stopwatch::for_chunk);
        for piece in pieces {
            let label = Label {
                layer: 0,
                chunk: chunk as u32,
                item: piece.item,
            };
            let item = &scene.queue.items[piece.item as usize];
            if let Some(stopwatch) = &stopwatch {
                stopwatch.switch(item.entry());
            }
            match item {
                Item::Draw(draw) => {
                    let layer = draw.arguments.view;
                    let primitives = self.draw(context, scene, draw, (piece, part), Label { layer, ..label })?;
                    if let Some(stopwatch) = &stopwatch {
                        stopwatch.count_primitives(primitives);
                    }
                }
                Item::Clear(clear) => self.clear(clear, label),
            }
        }
        let captured: usize = self.captured[captured_before..].iter().map(Captured::bytes).sum();
        Ok(self.used() - before + captured)
    }

    fn clear(&mut self, clear: &Clear, label: Label) {
        let first = clear.rect.min.map(|pixel| pixel as u32 / TILE);
        let last = clear.rect.end.map(|pixel| (pixel as u32 - 1) / TILE);
        for layer in clear.layers.clone() {
            self.bins.insert_label([first, last], Label { layer, ..label });
        }
    }

    /// Bins a piece, and returns how many primitives it gave the rasteriser.
    fn draw(
        &mut self,
        context: &mut Context,
        scene: &Scene,
        draw: &QueuedDraw,
        (piece, part): (&Piece, Part),
        label: Label,
    ) -> Result<usize> {
        let Self {
            sources,
            arena,
            bins,
            captured,
            lists,
        } = self;
        let _mode = draw.program.keeps_denormals.then(FloatMode::enter);
        let mut sink = Sink {
            draw,
            context,
            arena,
            targets: scene.targets,
            label,
            bins,
            captured,
            lists,
            rasterised: 0,
        };
        draw.program.source().produce(
            Work {
                piece,
                part,
                patches: scene.patches,
            },
            sources,
            &mut sink,
        )?;
        Ok(sink.rasterised)
    }
}

impl Sink<'_> {
    /// Captures, counts and rasterises what the last vertex stage has made.
    pub fn take(&mut self, stream: Stream) -> Result<()> {
        let draw = self.draw;
        let program = &*self.draw.program;
        if draw.is_counted() {
            draw.count(Counter::Generated(stream.number), stream.len() as u64);
        }
        if program.captured {
            self.captured.push(Captured::new(self.label, &stream));
        }
        let Some(rasterizer) = program
            .rasterizer
            .as_ref()
            .filter(|_| stream.number == program.raster.stream)
        else {
            return Ok(());
        };
        if draw.is_counted() {
            draw.count_statistic(Statistic::CLIPPING_INVOCATIONS, stream.len());
            draw.count_statistic(Statistic::CLIPPING_PRIMITIVES, stream.len());
        }
        self.rasterised += stream.len();
        match &rasterizer.setup {
            Some(routines) => self.set_up(stream, rasterizer, routines),
            None => {
                let mut clipper = Clipper::new(draw, rasterizer);
                (0..stream.len()).try_for_each(|index| self.clip(&mut clipper, &stream, index, rasterizer))
            }
        }
    }

    /// Clips and sets up one primitive, without vectors.
    fn clip(&mut self, clipper: &mut Clipper, stream: &Stream, index: usize, rasterizer: &Rasterizer) -> Result<()> {
        for (primitive, vertices) in clipper.run(stream, index) {
            let record = self.arena.allocate(size_of::<Primitive>())?.cast::<Primitive>();
            let vertices = vertices.map(|vertex| vertex.address().wrapping_sub(record as u64) as i32);
            // SAFETY: the memory is fresh, aligned, and of the record's size.
            let record = unsafe {
                record.write(Primitive { vertices, ..*primitive });
                &mut *record
            };
            self.insert(record, rasterizer.plan.scan.shape, stream, index);
        }
        Ok(())
    }

    /// Where vertices hold their layer, if they choose one.
    fn layer_word(&self) -> Option<u32> {
        let program = &self.draw.program;
        let chosen = self.targets.view_mask == 0 && program.last.info().outputs.contains(Word::LAYER);
        chosen.then(|| program.layout.offset(Word::LAYER)).flatten()
    }

    fn insert(&mut self, record: &mut Primitive, shape: Shape, stream: &Stream, index: usize) {
        record.id = stream.ids.get(index).copied().unwrap_or(0);
        let provoking = if self.draw.program.provoking_last {
            stream.per_primitive - 1
        } else {
            0
        };
        // SAFETY: the offset comes from the vertex's layout, and its arena lasts until the tiles have run.
        let layer = self.layer_word().map_or(self.label.layer, |word| unsafe {
            stream.vertex(index, provoking).word(word)
        });
        if layer < self.targets.layers {
            self.bins.insert(record, shape, Label { layer, ..self.label });
        }
    }
}
