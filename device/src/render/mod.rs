//! Drawing.

use std::sync::Arc;

use ash::vk;

use crate::state::{CaptureBuffer, Counters, Draw, DrawRange, MAX_STREAMS, Rendering};
use crate::{Device, Result};

/// Memory that passes reuse. The device keeps one in its field `workspaces`.
#[derive(Default)]
pub struct Workspaces {}

/// A rendering in progress. Draws take effect at the next [`Pass::flush`] or [`Pass::end`] at the latest.
pub struct Pass<'a> {
    _rendering: &'a Rendering,
}

#[allow(unused_variables)]
impl<'a> Pass<'a> {
    /// Starts a rendering. To suspend one, end it with `STORE` and no resolves, and resume it with `LOAD`.
    pub fn begin(device: &'a Device, rendering: &'a Rendering) -> Result<Self> {
        Ok(Self { _rendering: rendering })
    }

    /// Queues a draw.
    pub fn draw(&mut self, draw: &Draw<'a>, range: DrawRange) -> Result<()> {
        todo!()
    }

    /// Queues a clear of part of an attachment, in order with the draws.
    pub fn clear(&mut self, attachment: &vk::ClearAttachment, rect: &vk::ClearRect) -> Result<()> {
        todo!()
    }

    /// Makes later draws count into these queries. Their totals are final after the next flush.
    pub fn count_into(&mut self, queries: &[Arc<Counters>]) {
        todo!()
    }

    /// Starts transform feedback.
    pub fn begin_capture(&mut self, buffers: [CaptureBuffer; MAX_STREAMS]) -> Result<()> {
        todo!()
    }

    /// Ends transform feedback, and returns each buffer's offset.
    pub fn end_capture(&mut self) -> Result<[u64; MAX_STREAMS]> {
        todo!()
    }

    /// Finishes all queued work and brings the attachments' memory up to date.
    pub fn flush(&mut self) -> Result<()> {
        todo!()
    }

    /// Finishes all queued work, then resolves and stores.
    pub fn end(self) -> Result<()> {
        todo!()
    }
}
