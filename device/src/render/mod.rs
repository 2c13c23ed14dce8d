//! Drawing: a binning tile renderer.
//!
//! Each phase has a folder: [`link`] finds a draw's routines, a [`source`] makes its primitives, [`binning`] sorts them,
//! and [`tile`] turns them into pixels.
//!
//! A [`Pass`] only queues draws, cut into *pieces* of bounded size, which it gathers into *chunks* of about equal work.
//! Draining the queue alternates two parallel phases. In the first, workers claim chunks in order, shade their vertices
//! and sort their primitives into the bins of the tiles they touch, until [`fronts::bin_memory`] is used up. In the
//! second, workers claim tiles, and replay each one's bins in the order of submission.
//!
//! No chunk may take much more than [`load::CHUNK_BYTES`], so the memory of a pass has a ceiling. What a patch or a
//! task takes is up to its shader, so control and task shaders run beforehand, and the queue is cut again.
//!
//! The [`Renderer`] does not run a pass as soon as it ends. The next rendering may be *joined* to it, so that each tile
//! is loaded and stored once for both. Or the two may be independent, and their tiles then run side by side.

mod attachments;
mod binning;
mod footprint;
mod fronts;
mod link;
mod load;
mod pass;
mod profile;
mod queue;
mod resolves;
mod shading;
mod source;
mod tile;

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

pub use self::binning::figures::{LINE_WIDTHS, POINT_SIZES};
use self::pass::Pass;
pub use self::pass::Workspaces;
use self::resolves::Resolves;
use self::shading::Waiting;
use crate::memory::ALL_ADDRESSES;
use crate::profiling::Recorder;
use crate::state::{CaptureBuffer, Counters, Draw, DrawRange, MAX_STREAMS, Rendering};
use crate::{Engine, Error, Result};

/// The renderings of one submission. They take effect at the next [`Renderer::finish`] at the latest.
pub struct Renderer<'a> {
    engine: &'a Engine,
    workspaces: &'a Workspaces,
    recorder: Option<&'a Recorder>,
    /// The pass of the rendering in progress.
    current: Option<Box<Pass<'a>>>,
    /// Between renderings: the last pass, if the next rendering may be joined to it.
    ended: Option<Box<Pass<'a>>>,
    /// The passes before either.
    waiting: Waiting<'a>,
    /// Whether a barrier has followed a pass that has not run.
    has_barrier: bool,
    resolves: Resolves,
}

impl<'a> Renderer<'a> {
    /// A renderer with no work.
    pub(crate) fn new(engine: &'a Engine, workspaces: &'a Workspaces, recorder: Option<&'a Recorder>) -> Self {
        Self {
            engine,
            workspaces,
            recorder,
            current: None,
            ended: None,
            waiting: Waiting::new(engine, &workspaces.tiles),
            has_barrier: false,
            resolves: Resolves::default(),
        }
    }

    /// Whether a rendering is in progress.
    #[inline]
    pub fn is_rendering(&self) -> bool {
        self.current.is_some()
    }

    /// Starts a rendering. To suspend one, end it with `STORE` and no resolves, and resume it with `LOAD`.
    pub fn begin(&mut self, rendering: &Rendering) -> Result<()> {
        if self.current.take().is_some() {
            // A rendering that was never ended may have done any part of its work.
            self.resolves.forget(&ALL_ADDRESSES);
        }
        if let Some(pass) = self.ended.take_if(|pass| pass.is_continued_by(rendering)) {
            return self.current.insert(pass).join(rendering, &mut self.waiting);
        }
        if self.has_barrier {
            self.finish()?;
        } else if let Some(pass) = self.ended.take() {
            pass.end(&mut self.waiting)?;
        }
        let mut pass = Box::new(Pass::begin(self.engine, self.workspaces, self.recorder, rendering)?);
        pass.work.targets.were_resolved = self.resolves.cover(&pass.work.targets);
        self.current = Some(pass);
        Ok(())
    }

    /// Ends the rendering in progress.
    pub fn end(&mut self) -> Result<()> {
        let Some(pass) = self.current.take() else {
            return Ok(());
        };
        if pass.work.footprint.has_side_effects {
            self.resolves.forget(&ALL_ADDRESSES);
        }
        self.resolves.add(&pass.work.targets);
        let may_wait = pass.may_wait();
        self.ended = Some(pass);
        if may_wait { Ok(()) } else { self.finish() }
    }

    /// Orders the draws so far before those that follow.
    #[inline]
    pub fn barrier(&mut self) -> Result<()> {
        match &mut self.current {
            Some(pass) => pass.flush(&mut self.waiting)?,
            None => self.has_barrier = self.ended.is_some(),
        }
        Ok(())
    }

    /// Runs the draws of the rendering in progress, and keeps nothing that refers to their snapshots.
    pub fn forget_draws(&mut self) -> Result<()> {
        match &mut self.current {
            Some(pass) => pass.forget_draws(&mut self.waiting),
            None => Ok(()),
        }
    }

    /// Runs all renderings that have ended.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if let Some(pass) = self.ended.take() {
            pass.end(&mut self.waiting)?;
        }
        self.has_barrier = false;
        self.waiting.finish()
    }

    /// Notes that something other than a rendering may write to some memory.
    #[inline]
    pub fn note_write(&mut self, memory: &Range<u64>) {
        self.resolves.forget(memory);
    }

    #[inline]
    fn pass(&mut self) -> Result<(&mut Pass<'a>, &mut Waiting<'a>)> {
        match &mut self.current {
            Some(pass) => Ok((pass, &mut self.waiting)),
            None => Err(Error::invalid("a drawing command was recorded outside a rendering")),
        }
    }

    /// Queues a draw.
    ///
    /// # Safety
    /// The draw's buffers and sets, and the resources in those, must stay alive until its rendering has finished.
    #[inline]
    pub unsafe fn draw(&mut self, draw: &Draw<'a>, range: DrawRange) -> Result<()> {
        let (pass, waiting) = self.pass()?;
        // SAFETY: the caller's promise.
        unsafe { pass.draw(draw, range, waiting) }
    }

    /// Queues a clear of part of an attachment, in order with the draws.
    pub fn clear(&mut self, attachment: &vk::ClearAttachment, rect: &vk::ClearRect) -> Result<()> {
        let (pass, waiting) = self.pass()?;
        pass.clear(attachment, rect, waiting)
    }

    /// Makes later draws of the rendering count into these queries. Their totals are final once those have run.
    pub fn count_into(&mut self, queries: &[Arc<Counters>]) {
        if let Some(pass) = &mut self.current {
            pass.count_into(queries);
        }
    }

    /// Starts transform feedback.
    pub fn begin_capture(&mut self, buffers: [CaptureBuffer; MAX_STREAMS]) -> Result<()> {
        let (pass, waiting) = self.pass()?;
        pass.begin_capture(buffers, waiting)
    }

    /// Ends transform feedback, and returns each buffer's offset.
    pub fn end_capture(&mut self) -> Result<[u64; MAX_STREAMS]> {
        let (pass, waiting) = self.pass()?;
        pass.end_capture(waiting)
    }
}
