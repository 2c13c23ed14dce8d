//! Runs transfers side by side that are each too small to keep the workers busy.
//!
//! Only those whose memory does not overlap share a loop, so the result is that of running them in order.

use std::ops::Range;

use profiler::PipelineId;

use super::Transfer;
use super::bytes::JOB_BYTES;
use crate::memory::overlap;
use crate::profiling::{Recorder, Ticket};
use crate::{Engine, Result};

/// The costs of the transfers that wait for others. A smaller one is done sooner than it is handed to a worker.
const SMALL: Range<u64> = 8 << 10..4 * JOB_BYTES;
/// The transfers that may wait. Each new one is compared with them all.
const MOST_WAITING: usize = 128;

/// Transfers that take effect at the next [`Transfers::finish`] at the latest.
pub(crate) struct Transfers<'a> {
    engine: &'a Engine,
    recorder: Option<&'a Recorder>,
    waiting: Vec<Waiting<'a>>,
}

struct Waiting<'a> {
    transfer: &'a Transfer,
    source: Range<u64>,
    destination: Range<u64>,
    ticket: Option<Box<Ticket>>,
}

impl Waiting<'_> {
    fn depends_on(&self, earlier: &Self) -> bool {
        overlap(&self.source, &earlier.destination)
            || overlap(&self.destination, &earlier.destination)
            || overlap(&self.destination, &earlier.source)
    }
}

impl<'a> Transfers<'a> {
    pub fn new(engine: &'a Engine, recorder: Option<&'a Recorder>) -> Self {
        Self {
            engine,
            recorder,
            waiting: Vec::new(),
        }
    }

    /// Adds a transfer.
    ///
    /// # Safety
    /// The memory that it was made from must be alive until it has finished.
    pub unsafe fn add(&mut self, transfer: &'a Transfer) -> Result<()> {
        let new = Waiting {
            transfer,
            source: transfer.source(),
            destination: transfer.destination(),
            ticket: None,
        };
        if self.waiting.len() == MOST_WAITING || self.waiting.iter().any(|earlier| new.depends_on(earlier)) {
            self.finish()?;
        }
        let recorder = self.recorder.inspect(|recorder| recorder.select(PipelineId::TRANSFERS));
        if self.engine.pool.width() > 1 && SMALL.contains(&transfer.cost()) {
            let ticket = recorder.map(|recorder| recorder.ticket(transfer.counts()));
            self.waiting.push(Waiting { ticket, ..new });
            return Ok(());
        }
        let _measured = recorder.map(|recorder| recorder.measure(transfer.counts()));
        // SAFETY: the caller's promise.
        unsafe { transfer.execute(self.engine) }?;
        self.engine.check_stop()
    }

    /// Runs the transfers that wait.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let outcome = self.run();
        if let Some(recorder) = self.recorder {
            recorder.settle(self.waiting.iter().filter_map(|waiting| waiting.ticket.as_deref()));
        }
        self.waiting.clear();
        outcome.and_then(|()| self.engine.check_stop())
    }

    fn run(&self) -> Result<()> {
        let pool = &self.engine.pool;
        let execute = |index: usize| {
            let Waiting { transfer, ticket, .. } = &self.waiting[index];
            let _shift = ticket.as_deref().map(Ticket::punch);
            // SAFETY: the promise of the caller of `add`.
            unsafe { transfer.execute(self.engine) }
        };
        if self.waiting.len() == 1 {
            return execute(0);
        }
        let cost: u64 = self.waiting.iter().map(|waiting| waiting.transfer.cost()).sum();
        pool.narrowed(cost.div_ceil(JOB_BYTES) as usize, || {
            pool.try_for_each(self.waiting.len(), drop, |(), index| {
                pool.narrowed(1, || execute(index))
            })
        })
    }
}
