//! What a program tells a queue only for the profile: its labels, and where its frames end.
//!
//! Each goes through the queue as a submission, so that it falls between the same commands in every run.

use std::sync::Arc;

use profiler::LabelScope;

use super::{Call, Device, Submission};
use crate::Result;
use crate::command::Cost;
use crate::sync::Point;

impl Device {
    /// Whether a trace or a report is being made.
    pub fn is_profiled(&self) -> bool {
        self.profiler.is_some()
    }

    /// Opens a label on a queue, or with `None` closes one.
    pub fn mark_label(self: &Arc<Self>, queue: usize, name: Option<&str>) -> Result<()> {
        let Some(profiler) = self.profiler.clone() else {
            return Ok(());
        };
        let labels = self.queues[queue].labels.clone();
        let name = name.map(String::from);
        let call = move |_: &Device| {
            profiler.label(&mut labels.lock(), LabelScope::Queue, name.as_deref());
            Ok(())
        };
        self.mark(queue, &[], Box::new(call))
    }

    /// Ends a frame, after what a queue has been given so far and once these points are reached.
    pub fn mark_present(self: &Arc<Self>, queue: usize, waits: &[Point]) -> Result<()> {
        let Some(profiler) = self.profiler.clone() else {
            return Ok(());
        };
        let call = move |_: &Device| {
            profiler.change(|profile| profile.present(system::clock::monotonic()));
            Ok(())
        };
        self.mark(queue, waits, Box::new(call))
    }

    fn mark(self: &Arc<Self>, queue: usize, waits: &[Point], call: Call) -> Result<()> {
        let submission = Submission {
            waits: waits.iter().cloned().collect(),
            call: Some((Cost::BOOKKEEPING, call)),
            ..Submission::default()
        };
        self.submit(queue, submission)
    }
}
