//! What the trace tells, while it waits to be written.

use crate::amount::{Amount, Span};
use crate::log::Log;
use crate::pipelines::Fingerprint;

/// The events and entries after which the trace ends.
pub(crate) const MOST_EVENTS: usize = 200_000;

/// A part of the way from SPIR-V to machine code.
#[derive(Clone, Copy)]
pub enum CompilePhase {
    Reading,
    Optimising,
    /// Of the routine with this name.
    Generating(&'static str),
}

/// One run of the compiler.
pub struct Compilation {
    pub phase: CompilePhase,
    pub shader: Option<Fingerprint>,
    pub span: Span,
    /// The part of the span for which it ran.
    pub time: u64,
}

/// Something that happened.
pub enum Event {
    Work(Log),
    Submission {
        queue: usize,
        span: Span,
    },
    Frame {
        number: u64,
        span: Span,
        amount: Box<Amount>,
    },
    Compilation(Compilation),
    /// There is no room for any more.
    Full,
}

/// The events that have not been written.
pub(crate) struct Backlog {
    events: Vec<Event>,
    /// The events and entries that the trace can still take.
    room: usize,
}

impl Backlog {
    pub fn new(is_traced: bool) -> Self {
        Self {
            events: Vec::new(),
            room: if is_traced { MOST_EVENTS } else { 0 },
        }
    }

    pub fn add(&mut self, event: Event) {
        if self.room == 0 {
            return;
        }
        self.room = self.room.saturating_sub(match &event {
            Event::Work(log) => log.entries().len().max(1),
            _ => 1,
        });
        self.events.push(event);
        if self.room == 0 {
            self.events.push(Event::Full);
        }
    }

    pub fn take(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }
}
