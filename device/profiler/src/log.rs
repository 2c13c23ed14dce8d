//! The work of a submission, as the device hands it over.

use std::ops::Range;

use crate::amount::{Amount, Span};
use crate::labels::LabelId;
use crate::passes::PassId;
use crate::pipelines::PipelineId;

/// What work is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Account {
    pub pipeline: PipelineId,
    pub label: LabelId,
}

/// Work, and whose it is.
#[derive(Clone, Copy)]
pub struct Entry {
    pub account: Account,
    pub amount: Amount,
}

/// A pass, or commands that ran side by side.
struct Step {
    span: Span,
    pass: Option<PassId>,
    entries: Range<usize>,
}

/// Steps, in the order in which they ended.
#[derive(Default)]
pub struct Log {
    steps: Vec<Step>,
    entries: Vec<Entry>,
}

impl Log {
    /// Adds a step. Outside passes, consecutive work of one account becomes one entry.
    pub fn add(&mut self, span: Span, pass: Option<PassId>, entries: impl IntoIterator<Item = Entry>) {
        let mut entries = entries.into_iter().peekable();
        let is_continued_by = |step: &Step, next: &Entry| {
            step.pass.or(pass).is_none() && self.entries[step.entries.end - 1].account == next.account
        };
        let Some(first) = entries.peek() else { return };
        let mut step = match self.steps.pop_if(|step| is_continued_by(step, first)) {
            Some(step) => step,
            None => Step {
                span,
                pass,
                entries: self.entries.len()..self.entries.len(),
            },
        };
        for entry in entries {
            match self.entries[step.entries.start..].last_mut() {
                Some(last) if last.account == entry.account => last.amount += &entry.amount,
                _ => self.entries.push(entry),
            }
        }
        step.span = step.span.union(span);
        step.entries.end = self.entries.len();
        self.steps.push(step);
    }

    /// The entries of all steps.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = (Span, Option<PassId>, &[Entry])> {
        let steps = self.steps.iter();
        steps.map(|step| (step.span, step.pass, &self.entries[step.entries.clone()]))
    }
}
