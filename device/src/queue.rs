//! Queues: submissions that run in order, once their waits are met.
//!
//! A queue has no thread. While it has work that can run it is one job of the pool; when it meets a wait that is not
//! met the job ends, and the next [`Device::notify`] starts another. A submission that is known to be short, on a
//! queue with nothing to do, runs on the submitting thread instead.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;

use ash::vk;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::command::{Cost, Cursor, Recording};
use crate::device::SHARED_POLL;
use crate::pool::report_serial_time;
use crate::sync::Point;
use crate::watchdog::Watchdog;
use crate::{Device, Error, Result, guest};

/// Work for a queue that is not a command buffer.
pub type Call = Box<dyn FnOnce(&Device) -> Result<()> + Send>;

/// One batch for a queue.
#[derive(Default)]
pub struct Submission {
    /// What must be reached first.
    pub waits: SmallVec<[Point; 2]>,
    /// The command buffers.
    pub commands: SmallVec<[Arc<Recording>; 2]>,
    /// Runs after them, such as a presentation, and what it costs. An error loses the device.
    pub call: Option<(Cost, Call)>,
    /// Reached at the end.
    pub signals: SmallVec<[Point; 2]>,
}

impl Submission {
    fn is_short(&self) -> bool {
        let commands = self.commands.iter().map(|recording| recording.cost());
        commands.chain(self.call.as_ref().map(|call| call.0)).fold(Cost::default(), |sum, cost| sum + cost).is_short()
    }
}

/// A submission, and how far it has got.
struct Batch {
    submission: Submission,
    cursor: Cursor,
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    submitted: AtomicUsize,
    finished: AtomicUsize,
}

#[derive(Default)]
struct State {
    batches: VecDeque<Batch>,
    running: bool,
    /// The thread that sleeps on a timeline of another process for this queue, and whether it still does.
    watcher: Option<JoinHandle<()>>,
    watching: bool,
}

impl State {
    fn blocker(&self) -> Option<&Point> {
        self.batches.front()?.submission.waits.iter().find(|point| !point.is_reached())
    }
}

impl Queue {
    /// Drops the waiting work of a device that is shutting down.
    pub(crate) fn abandon(&self) {
        let mut state = self.state.lock();
        state.batches.clear();
        let watcher = state.watcher.take();
        drop(state);
        watcher.map(JoinHandle::join);
    }
}

impl Device {
    /// Hands a submission to a queue. This never waits for other work.
    pub fn submit(self: &Arc<Self>, queue: usize, submission: Submission) -> Result<()> {
        self.check()?;
        let mut state = self.queues[queue].state.lock();
        self.queues[queue].submitted.fetch_add(1, Ordering::SeqCst);
        let idle = !state.running && state.batches.is_empty();
        let batch = Batch { submission, cursor: Cursor::default() };
        if idle && batch.submission.is_short() && batch.submission.waits.iter().all(Point::is_reached) {
            state.running = true;
            drop(state);
            self.pool.serially(|| self.run(queue, batch));
            state = self.queues[queue].state.lock();
            state.running = false;
        } else {
            state.batches.push_back(batch);
        }
        self.resume(queue, &mut state)
    }

    /// Blocks the host until a queue has finished what it has been given so far.
    pub fn wait_idle(&self, queue: usize) -> Result<()> {
        let Queue { submitted, finished, .. } = &self.queues[queue];
        let goal = submitted.load(Ordering::SeqCst);
        self.wait_until(None, || finished.load(Ordering::SeqCst) >= goal).map(drop)
    }

    /// Whether any queue is running, and so neither empty nor stopped at a wait.
    pub fn is_working(&self) -> bool {
        self.queues.iter().any(|queue| queue.state.lock().running)
    }

    pub(crate) fn resume_queues(self: &Arc<Self>) {
        for (index, queue) in self.queues.iter().enumerate() {
            let resumed = self.resume(index, &mut queue.state.lock());
            resumed.unwrap_or_else(|error| self.lose(&error));
        }
    }

    /// Starts the queue's job if it has none and can make progress.
    fn resume(self: &Arc<Self>, queue: usize, state: &mut State) -> Result<()> {
        if state.running || state.batches.is_empty() || self.check().is_err() {
            return Ok(());
        }
        match state.blocker().map(|point| point.timeline.is_shared()) {
            None => {
                let device = self.clone();
                self.pool.spawn(move || device.drain(queue))?;
                state.running = true;
            }
            Some(true) if !state.watching => {
                let (builder, device) = (std::thread::Builder::new().name("swiftlet-wait".into()), self.clone());
                let previous = state.watcher.take();
                let thread = guest::spawn(builder, move || {
                    previous.map(JoinHandle::join);
                    device.watch(queue);
                });
                state.watcher = Some(thread.map_err(|error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error))?);
                state.watching = true;
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Sleeps while the queue is blocked on a timeline that another process may signal.
    fn watch(self: &Arc<Self>, queue: usize) {
        loop {
            let mut state = self.queues[queue].state.lock();
            let blocker = state.blocker().filter(|point| point.timeline.is_shared() && self.check().is_ok()).cloned();
            state.watching = blocker.is_some();
            drop(state);
            match blocker {
                Some(point) => point.sleep(50 * SHARED_POLL),
                None => return self.resume_queues(),
            }
        }
    }

    fn drain(self: &Arc<Self>, queue: usize) {
        loop {
            let mut state = self.queues[queue].state.lock();
            let ready = state.blocker().is_none() && self.check().is_ok();
            let Some(batch) = state.batches.pop_front_if(|_| ready) else {
                state.running = false;
                drop(state);
                return self.resume_queues();
            };
            drop(state);
            self.run(queue, batch);
        }
    }

    /// Runs a batch to its end, or puts it back at an event that is not set.
    fn run(self: &Arc<Self>, queue: usize, mut batch: Batch) {
        let work = || {
            let blocker = batch.cursor.run(self, &batch.submission.commands)?;
            if let Some((_, call)) = batch.submission.call.take_if(|_| blocker.is_none()) {
                call(self)?;
            }
            Ok(blocker)
        };
        let caught = || catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        match report_serial_time(|| Watchdog::watch(self, caught)) {
            Err(error) => self.lose(&error),
            Ok(Some(event)) => {
                batch.submission.waits = [event].into_iter().collect();
                self.queues[queue].state.lock().batches.push_front(batch);
            }
            Ok(None) => {
                // The application may record the command buffers again as soon as it sees a signal.
                let signals = std::mem::take(&mut batch.submission.signals);
                drop(batch);
                signals.iter().for_each(Point::reach);
                self.queues[queue].finished.fetch_add(1, Ordering::SeqCst);
                self.notify();
            }
        }
    }
}
