//! One pass: it queues draws, and drains the queue through both phases.

use std::sync::Arc;

use ash::vk;
use pipeline::pixel::plan::aspect_of;

use super::attachments::RenderTargets;
use super::binning::capture::Capture;
use super::binning::{Front, Scene};
use super::footprint::Footprint;
use super::link::Programs;
use super::profile::Meter;
use super::queue::{Clear, Item, QueuedDraw};
use super::shading::{self, Waiting, Work, Workspace};
use super::tile::{Goal, Tile};
use super::{attachments, fronts};
use crate::pool::Stash;
use crate::profiling::Recorder;
use crate::state::{CaptureBuffer, Counter, Counters, Draw, DrawRange, MAX_STREAMS, Rendering};
use crate::{Engine, Result};

/// Memory that passes reuse.
#[derive(Default)]
pub struct Workspaces {
    passes: Stash<Workspace>,
    fronts: Stash<Front>,
    pub(super) tiles: Stash<Tile>,
}

/// A rendering, or several that follow each other on the same attachments.
///
/// The methods that may run tiles take the earlier passes that are still `waiting`, and run those first.
pub struct Pass<'a> {
    engine: &'a Engine,
    workspaces: &'a Workspaces,
    /// The first rendering.
    rendering: Rendering,
    pub work: Work<'a>,
    programs: Programs<'a>,
    queries: Option<Arc<[Arc<Counters>]>>,
    capture: Option<Capture>,
    /// Whether a shader may read an image that the pass writes.
    reads_itself: bool,
    /// Whether the results of a rendering that has ended are not in the images yet.
    is_joined: bool,
}

impl<'a> Pass<'a> {
    pub(crate) fn begin(
        engine: &'a Engine,
        workspaces: &'a Workspaces,
        recorder: Option<&'a Recorder>,
        rendering: &Rendering,
    ) -> Result<Self> {
        let targets = RenderTargets::new(engine, rendering)?;
        let mut workspace = workspaces.passes.take(Workspace::default);
        workspace.queue.spread_over(engine.pool.width());
        workspace.queue.meter = recorder.map(|recorder| Meter::new(recorder, &targets));
        workspace.started.clear();
        workspace.started.resize(targets.grid.len(), false);
        Ok(Self {
            engine,
            workspaces,
            rendering: rendering.clone(),
            work: Work {
                footprint: Footprint::new(&targets),
                targets,
                workspace,
                fronts: Vec::new(),
                recorder,
            },
            programs: Programs::default(),
            queries: None,
            capture: None,
            reads_itself: false,
            is_joined: false,
        })
    }

    /// Whether the pass changes nothing but images that only shaders and transfers can read.
    pub fn may_wait(&self) -> bool {
        self.work.footprint.is_known() && self.work.targets.images.is_some()
    }

    /// Whether each pixel depends only on the earlier draws to that pixel. Tiles keep that order without a barrier.
    fn is_local(&self) -> bool {
        self.may_wait() && !self.reads_itself
    }

    /// Whether a rendering can be [joined](Self::join) to this pass.
    pub fn is_continued_by(&self, next: &Rendering) -> bool {
        self.is_local() && self.rendering.has_targets_of(next)
    }

    /// Goes on with another rendering. Its clears take their place among the draws.
    pub fn join(&mut self, next: &Rendering, waiting: &mut Waiting<'a>) -> Result<()> {
        self.is_joined = true;
        self.work.metered(Meter::count_rendering);
        for (index, attachment) in attachments::numbered(next) {
            if attachment.store != vk::AttachmentStoreOp::DONT_CARE {
                self.work.targets.keep(index);
            }
            if attachment.load == vk::AttachmentLoadOp::CLEAR {
                let clear = vk::ClearAttachment {
                    aspect_mask: aspect_of(index),
                    color_attachment: index as u32,
                    clear_value: attachment.clear,
                };
                let rect = vk::ClearRect::default().rect(next.area).layer_count(next.layers);
                self.clear(&clear, &rect, waiting)?;
            }
        }
        Ok(())
    }

    /// Finishes the renderings that have ended, if the draws to come can tell that they were joined.
    fn part_if_needed(&mut self, waiting: &mut Waiting<'a>) -> Result<()> {
        if self.is_joined && !self.is_local() {
            self.is_joined = false;
            self.drain(Goal::Resolved, waiting)?;
        }
        Ok(())
    }

    /// Queues a draw.
    ///
    /// # Safety
    /// The draw's buffers and sets, and the resources in those, must stay alive until its tiles have run.
    #[inline]
    pub unsafe fn draw(&mut self, draw: &Draw<'a>, range: DrawRange, waiting: &mut Waiting<'a>) -> Result<()> {
        if range.count == 0 || range.instances == 0 {
            return Ok(());
        }
        let Work { footprint, targets, .. } = &mut self.work;
        let known_images = footprint.image_count();
        // SAFETY: the caller's promise.
        if unsafe { footprint.add(draw) } {
            self.reads_itself |= targets.images.iter().any(|own| footprint.reads(known_images, own));
            self.part_if_needed(waiting)?;
        }

        let entry = self.work.metered(Meter::count_draw).unwrap_or_default();
        let counted = self.queries.is_some();
        let captured = self.capture.is_some();
        let targets = &self.work.targets;
        let Some(found) = self
            .programs
            .find(self.engine, targets, (draw, range), counted, captured)
        else {
            return Ok(());
        };
        // The last view takes the references that were found: counting more takes locked instructions.
        for (view, found) in targets.views().zip(std::iter::repeat_n(found, targets.views().count())) {
            let queued = QueuedDraw::new(draw, range, view, found, self.queries.clone(), entry);
            let vertices = u64::from(queued.indices.vertices()) * u64::from(range.instances);
            queued.count(
                Counter::statistic(vk::QueryPipelineStatisticFlags::INPUT_ASSEMBLY_VERTICES),
                vertices,
            );
            if let Some(meter) = &mut self.work.workspace.queue.meter {
                meter.count_input(entry, draw.shaders, vertices);
            }
            let mut pieces = queued.pieces();
            self.work.workspace.queue.items.push(Item::Draw(queued));
            while !self.work.workspace.queue.take_pieces(&mut pieces) {
                self.drain(Goal::Drawn, waiting)?;
            }
        }
        Ok(())
    }

    /// Queues a clear of part of an attachment, in order with the draws.
    pub fn clear(
        &mut self,
        attachment: &vk::ClearAttachment,
        rect: &vk::ClearRect,
        waiting: &mut Waiting<'a>,
    ) -> Result<()> {
        for clear in Clear::of(&self.work.targets, attachment, rect) {
            if !self.work.workspace.queue.push_clear(clear) {
                self.drain(Goal::Drawn, waiting)?;
            }
        }
        Ok(())
    }

    /// Makes later draws count into these queries.
    pub fn count_into(&mut self, queries: &[Arc<Counters>]) {
        self.queries = (!queries.is_empty()).then(|| queries.into());
    }

    /// Starts transform feedback.
    pub fn begin_capture(&mut self, buffers: [CaptureBuffer; MAX_STREAMS], waiting: &mut Waiting<'a>) -> Result<()> {
        self.work.footprint.has_side_effects = true;
        self.part_if_needed(waiting)?;
        self.capture = Some(Capture::new(buffers));
        Ok(())
    }

    /// Ends transform feedback, and returns each buffer's offset.
    pub fn end_capture(&mut self, waiting: &mut Waiting<'a>) -> Result<[u64; MAX_STREAMS]> {
        self.drain(Goal::Drawn, waiting)?;
        Ok(self
            .capture
            .take()
            .map_or([0; MAX_STREAMS], |capture| capture.offsets()))
    }

    /// Finishes all queued work and brings the attachments' memory up to date.
    pub fn flush(&mut self, waiting: &mut Waiting<'a>) -> Result<()> {
        // Descriptors may change before the next draw.
        self.programs.forget_bindings();
        self.drain(Goal::Stored, waiting)
    }

    /// Finishes all queued work, and keeps nothing that refers to the snapshots of its draws.
    pub fn forget_draws(&mut self, waiting: &mut Waiting<'a>) -> Result<()> {
        self.drain(Goal::Drawn, waiting)?;
        self.programs = Programs::default();
        self.work.footprint.forget_latest();
        Ok(())
    }

    /// Bins all queued work, and leaves the last tiles to those that wait.
    pub fn end(mut self, waiting: &mut Waiting<'a>) -> Result<()> {
        self.work
            .metered(|meter, recorder, targets| meter.identify(recorder, targets, None));
        if !waiting.admit(&self.work) {
            waiting.finish()?;
        }
        self.bin_all(waiting)?;
        waiting.add(self.work)
    }

    fn drain(&mut self, goal: Goal, waiting: &mut Waiting<'a>) -> Result<()> {
        waiting.finish()?;
        self.bin_all(waiting)?;
        self.shade(goal)?;
        self.work.workspace.queue.restart();
        Ok(())
    }

    /// Bins every chunk. The tiles run whenever the memory for that is used up.
    fn bin_all(&mut self, waiting: &mut Waiting<'a>) -> Result<()> {
        self.programs.backlog.finish(self.engine)?;
        let Workspace { queue, patches, .. } = &mut *self.work.workspace;
        if queue.has_patches() {
            fronts::control(self.engine, &self.workspaces.fronts, queue, patches)?;
        }
        let chunks = queue.chunks();
        let mut done = self.bin(0)?;
        while done < chunks {
            waiting.finish()?;
            self.shade(Goal::Drawn)?;
            done = self.bin(done)?;
        }
        Ok(())
    }

    /// Bins chunks from `first` on, and returns the first that was left.
    fn bin(&mut self, first: usize) -> Result<usize> {
        let Workspace { queue, patches, .. } = &*self.work.workspace;
        let scene = Scene {
            targets: &self.work.targets,
            queue,
            patches,
        };
        let (fronts, next) = fronts::bin(self.engine, &self.workspaces.fronts, &scene, first)?;
        if let Some(capture) = &mut self.capture {
            let captured = fronts.iter().flat_map(|front| &front.captured).collect();
            capture.write(queue, self.engine.holes(), captured);
        }
        self.work.fronts = fronts;
        Ok(next)
    }

    fn shade(&mut self, goal: Goal) -> Result<()> {
        let work = std::slice::from_mut(&mut self.work);
        shading::shade(self.engine, &self.workspaces.tiles, work, goal)
    }
}
