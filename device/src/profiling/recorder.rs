//! Gathers the work of one submission.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use compiler::Shader;
use parking_lot::Mutex;
use profiler::{
    Account, Amount, Counts, Entry, Fingerprint, Kind, LabelId, LabelScope, LabelStack, Log, PassId, PassKey, Picture,
    PipelineId, Span,
};

use super::{Profiler, off_the_clock};
use crate::pool::Moment;

/// The entries after which a submission hands over what it has so far.
const MOST_ENTRIES: usize = 4096;

/// One stay of a submission on its queue. Only that queue's thread calls it.
pub(crate) struct Recorder {
    profiler: Arc<Profiler>,
    queue: usize,
    labels: Arc<Mutex<LabelStack>>,
    start: Moment,
    /// The parts of the [`Account`] of the command at hand.
    pipeline: AtomicU32,
    label: AtomicU32,
    log: Mutex<Log>,
    /// The time in the entries that have been handed over.
    handed_over: AtomicU64,
}

impl Recorder {
    /// Starts on a queue, whose open labels these are.
    pub fn start(profiler: &Arc<Profiler>, queue: usize, labels: &Arc<Mutex<LabelStack>>) -> Self {
        profiler.running.fetch_add(1, Relaxed);
        Self {
            profiler: profiler.clone(),
            queue,
            labels: labels.clone(),
            start: Moment::now(),
            pipeline: AtomicU32::new(0),
            label: AtomicU32::new(labels.lock().innermost().0),
            log: Mutex::default(),
            handed_over: AtomicU64::new(0),
        }
    }

    /// Hands the work over. The submission is not `finished` if it is held up at an event.
    pub fn end(self, finished: bool) {
        let end = Moment::now();
        let log = self.log.into_inner();
        let charged = self.handed_over.into_inner() + time_in(&log);
        let rest = end.effort_since(self.start).saturating_sub(charged);
        let span = end.span_since(self.start);
        self.profiler.change(|profile| {
            profile.add_work(log);
            profile.add_queue_time(self.queue, span, rest);
            if finished {
                profile.end_submission();
            }
        });
        self.profiler.running.fetch_sub(1, Relaxed);
    }

    /// Opens a label of a command buffer, or with `None` closes one.
    pub fn label(&self, name: Option<&str>) {
        let mut labels = self.labels.lock();
        self.profiler.label(&mut labels, LabelScope::Commands, name);
        self.label.store(labels.innermost().0, Relaxed);
    }

    /// The row of the pipelines with this name and these shaders.
    pub fn pipeline<'a>(
        &self,
        kind: Kind,
        name: Option<&str>,
        shaders: impl Iterator<Item = &'a Shader> + Clone,
    ) -> PipelineId {
        let profiler = &self.profiler;
        // Describing a shader would otherwise optimise it with the profile locked, and optimising takes that lock.
        off_the_clock(Some(profiler), || shaders.clone().for_each(Shader::finish));
        let fingerprint = Fingerprint::of(shaders.clone().map(Shader::hash));
        let name = name.map(|name| profiler::shortened(name).to_owned());
        let describe = || shaders.map(|shader| profiler.describe(shader)).collect();
        profiler.look_up(|profile| profile.pipeline(kind, fingerprint, name, describe))
    }

    /// Makes this the pipeline of the commands that follow.
    #[inline]
    pub fn select(&self, pipeline: PipelineId) {
        self.pipeline.store(pipeline.0, Relaxed);
    }

    /// Whose the command at hand is.
    #[inline]
    pub fn account(&self) -> Account {
        Account {
            pipeline: PipelineId(self.pipeline.load(Relaxed)),
            label: LabelId(self.label.load(Relaxed)),
        }
    }

    /// A ticket for the command at hand, which will run later.
    pub fn ticket(&self, counts: Counts) -> Box<Ticket> {
        Box::new(Ticket {
            account: self.account(),
            counts,
            time: AtomicU64::new(0),
            start: AtomicU64::new(Span::NONE.start),
            end: AtomicU64::new(Span::NONE.end),
        })
    }

    /// Adds commands that have run side by side.
    pub fn settle<'a>(&self, tickets: impl Iterator<Item = &'a Ticket> + Clone) {
        let span = tickets.clone().map(Ticket::span).fold(Span::NONE, Span::union);
        // If the device is being lost, none may have started.
        if span.start <= span.end {
            self.add(span, None, tickets.map(Ticket::entry));
        }
    }

    /// Measures the command at hand, until the result is dropped.
    pub fn measure(&self, counts: Counts) -> Measured<'_> {
        Measured {
            recorder: self,
            counts,
            start: Moment::now(),
        }
    }

    /// The row of a pass that is about to draw to `area` pixels, and whether to take its picture.
    pub fn begin_pass(&self, key: PassKey, area: u64) -> (PassId, bool) {
        let (pass, is_due) = self.profiler.look_up(|profile| profile.begin_pass(key, area));
        (pass, is_due && self.profiler.takes_pictures)
    }

    /// Gives a pass the picture that `take` makes. That is our work, not the program's.
    pub fn add_picture(&self, pass: PassId, take: impl FnOnce() -> Picture) {
        let picture = off_the_clock(Some(&self.profiler), take);
        self.profiler.look_up(|profile| profile.add_picture(pass, picture));
    }

    /// Adds a pass, or commands that ran side by side.
    pub fn add(&self, span: Span, pass: Option<PassId>, entries: impl IntoIterator<Item = Entry>) {
        let mut log = self.log.lock();
        log.add(span, pass, entries);
        if log.entries().len() >= MOST_ENTRIES {
            self.handed_over.fetch_add(time_in(&log), Relaxed);
            self.profiler
                .change(|profile| profile.add_work(std::mem::take(&mut log)));
        }
    }
}

impl Profiler {
    /// Opens a label on a queue's stack, or with `None` closes one.
    pub fn label(&self, labels: &mut LabelStack, scope: LabelScope, name: Option<&str>) {
        match name {
            Some(name) => labels.begin(scope, |parent| self.look_up(|profile| profile.label(parent, name))),
            None => labels.end(scope),
        }
    }
}

/// The number of places in a grid.
pub(crate) fn product(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

fn time_in(log: &Log) -> u64 {
    log.entries().iter().map(|entry| entry.amount.time).sum()
}

fn entry(account: Account, time: u64, counts: Counts) -> Entry {
    let amount = Amount {
        time,
        geometry_time: 0,
        counts,
    };
    Entry { account, amount }
}

/// A command that is running on its queue's thread, and on any workers that this starts.
pub(crate) struct Measured<'a> {
    recorder: &'a Recorder,
    counts: Counts,
    start: Moment,
}

impl Drop for Measured<'_> {
    fn drop(&mut self) {
        let end = Moment::now();
        let span = end.span_since(self.start);
        let entry = entry(self.recorder.account(), end.effort_since(self.start), self.counts);
        self.recorder.add(span, None, [entry]);
    }
}

/// A command that shares a parallel loop with others. The threads that run parts of it add their time.
pub(crate) struct Ticket {
    account: Account,
    counts: Counts,
    time: AtomicU64,
    start: AtomicU64,
    end: AtomicU64,
}

impl Ticket {
    /// Counts this thread's effort until the result is dropped.
    pub fn punch(&self) -> Shift<'_> {
        Shift(self, Moment::now())
    }

    fn span(&self) -> Span {
        Span {
            start: self.start.load(Relaxed),
            end: self.end.load(Relaxed),
        }
    }

    fn entry(&self) -> Entry {
        entry(self.account, self.time.load(Relaxed), self.counts)
    }
}

/// One thread's part of the command of a [`Ticket`], and when it began.
pub(crate) struct Shift<'a>(&'a Ticket, Moment);

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        let Self(ticket, start) = *self;
        let end = Moment::now();
        ticket.time.fetch_add(end.effort_since(start), Relaxed);
        ticket.start.fetch_min(start.time, Relaxed);
        ticket.end.fetch_max(end.time, Relaxed);
    }
}
