//! All that is known of one process's work.

use crate::amount::{Amount, Counts, Span};
use crate::events::{Backlog, Compilation, CompilePhase, Event};
use crate::frames::Frames;
use crate::labels::{LabelId, Labels};
use crate::log::Log;
use crate::passes::{PassId, PassKey, Passes};
use crate::picture::Picture;
use crate::pipelines::{Fingerprint, Kind, PipelineId, Pipelines, ShaderUse};
use crate::sums::{Process, Sums};

/// The sums, and the events that the trace has yet to get.
pub struct Profile {
    sums: Sums,
    backlog: Backlog,
}

impl Profile {
    pub fn new(process: Process, is_traced: bool) -> Self {
        Self {
            sums: Sums {
                process,
                frames: Frames::default(),
                passes: Passes::new(),
                pipelines: Pipelines::new(),
                labels: Labels::new(),
                compiling: Default::default(),
            },
            backlog: Backlog::new(is_traced),
        }
    }

    /// Whether any command that does something has run.
    pub fn has_work(&self) -> bool {
        self.sums.frames.total.amount.counts != Counts::default()
    }

    /// What [`crate::Files::write`] takes: a copy of the sums, and the events since the last call.
    pub fn snapshot(&mut self) -> (Sums, Vec<Event>) {
        (self.sums.clone(), self.backlog.take())
    }

    /// The row of the pipelines with these shaders and this name. `shaders` is asked only for a new one.
    pub fn pipeline(
        &mut self,
        kind: Kind,
        fingerprint: Fingerprint,
        name: Option<String>,
        shaders: impl FnOnce() -> Vec<ShaderUse>,
    ) -> PipelineId {
        self.sums.pipelines.find_or_add(kind, (fingerprint, name), shaders)
    }

    /// The label of this name inside another.
    pub fn label(&mut self, parent: LabelId, name: &str) -> LabelId {
        self.sums.labels.child(parent, name)
    }

    /// The row of a pass that is about to draw to `area` pixels, and whether its picture is due.
    pub fn begin_pass(&mut self, key: PassKey, area: u64) -> (PassId, bool) {
        self.sums.passes.begin(key, area)
    }

    pub fn add_picture(&mut self, pass: PassId, picture: Picture) {
        self.sums.passes.illustrate(pass, picture);
    }

    /// Adds some or all of the work of a submission.
    pub fn add_work(&mut self, log: Log) {
        let sums = &mut self.sums;
        let mut total = Amount::default();
        for (_, pass, entries) in log.steps() {
            for entry in entries {
                sums.pipelines.charge(entry.account.pipeline, &entry.amount);
                sums.labels.charge(entry.account.label, &entry.amount);
                if let Some(pass) = pass {
                    sums.passes.charge(pass, entry.account.pipeline, &entry.amount);
                }
                total += &entry.amount;
            }
        }
        sums.frames.charge(|frame| frame.amount += &total);
        self.backlog.add(Event::Work(log));
    }

    /// Notes that a queue ran a submission, and spent `rest` on it besides the work that was added.
    pub fn add_queue_time(&mut self, queue: usize, span: Span, rest: u64) {
        let rest = Amount {
            time: rest,
            ..Amount::default()
        };
        self.sums.pipelines.charge(PipelineId::REST, &rest);
        self.sums.labels.charge(LabelId::default(), &rest);
        self.sums.frames.charge(|frame| {
            frame.amount += &rest;
            frame.queue_time += span.length();
            frame.span = frame.span.union(span);
        });
        self.backlog.add(Event::Submission { queue, span });
    }

    /// Notes that a submission has run to its end.
    pub fn end_submission(&mut self) {
        self.sums.frames.end_submission();
    }

    /// Ends a frame at this time.
    pub fn present(&mut self, time: u64) {
        let frame = self.sums.frames.present();
        self.backlog.add(Event::Frame {
            number: frame.number,
            span: frame.span.union(Span { start: time, end: time }),
            amount: Box::new(frame.amount),
        });
    }

    pub fn add_compilation(&mut self, compilation: Compilation) {
        let time = compilation.time;
        let total = &mut self.sums.compiling[match compilation.phase {
            CompilePhase::Reading => 0,
            CompilePhase::Optimising => 1,
            CompilePhase::Generating(_) => 2,
        }];
        total.runs += 1;
        total.time += time;
        self.sums.frames.charge(|frame| frame.compile_time += time);
        self.backlog.add(Event::Compilation(compilation));
    }
}
