//! Queues: submissions that run in order, once their waits are met.
//!
//! A queue has no thread. While it has work that can run it is one job of the pool, with a turn for each submission.
//! When it meets a wait that is not met the job ends, and the next [`Device::notify`] starts another. A submission that
//! is known to be short, on a queue with nothing to do, runs on the submitting thread instead.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use ash::vk;
use parking_lot::Mutex;
use profiler::LabelStack;
use smallvec::SmallVec;

use super::Device;
use crate::command::{Cost, Cursor, Recording};
use crate::engine::SHARED_POLL;
use crate::pool::record_submission;
use crate::profiling::Recorder;
use crate::sync::Point;
use crate::{Error, Result, guest};

/// How long a thread that watches another process's timeline sleeps before it looks whether its device has ended.
const WATCHER_SLEEP: Duration = Duration::from_millis(100);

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
        commands
            .chain(self.call.as_ref().map(|call| call.0))
            .fold(Cost::default(), |sum, cost| sum + cost)
            .is_short()
    }
}

/// A submission, and how far it has got.
struct Batch {
    submission: Submission,
    cursor: Cursor,
}

/// How executing a batch has ended.
enum Outcome {
    Finished,
    /// At an event that is not set.
    HeldAt(Point),
    /// The device is being lost.
    Stopped,
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    submitted: AtomicUsize,
    finished: AtomicUsize,
    /// The debug labels that are open, if the device is profiled.
    pub(super) labels: Arc<Mutex<LabelStack>>,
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
        self.batches
            .front()?
            .submission
            .waits
            .iter()
            .find(|point| !point.is_reached())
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
        let mut batch = Batch {
            submission,
            cursor: Cursor::default(),
        };
        if let Some(clock) = &self.fixed_clock
            && !batch.submission.commands.is_empty()
        {
            batch.cursor.timestamps = clock.reserve();
        }
        if idle && batch.submission.is_short() && batch.submission.waits.iter().all(Point::is_reached) {
            state.running = true;
            drop(state);
            self.pool.serially(|| self.run(queue, batch));
            state = self.queues[queue].state.lock();
            state.running = false;
        } else {
            state.batches.push_back(batch);
        }
        let resumed = self.resume(queue, &mut state);
        drop(state);
        resumed.unwrap_or_else(|error| self.lose(&error));
        self.check()
    }

    /// Blocks the host until a queue has finished what it has been given so far.
    pub fn wait_idle(&self, queue: usize) -> Result<()> {
        let Queue {
            submitted, finished, ..
        } = &self.queues[queue];
        let goal = submitted.load(Ordering::SeqCst);
        self.wait_until(None, || finished.load(Ordering::SeqCst) >= goal)?;
        system::race_detector::acquire();
        Ok(())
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
        if state.running || state.batches.is_empty() || self.is_stopping() {
            return Ok(());
        }
        match state.blocker().map(|point| point.timeline.is_shared()) {
            None => {
                let device = self.clone();
                self.pool.take_turns(move || device.run_next(queue))?;
                state.running = true;
            }
            Some(true) if !state.watching => {
                self.start_watching(queue, state)?;
                state.watching = true;
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Has a thread watch the timeline that blocks a queue: one of its own, or if the system gives none, a worker.
    fn start_watching(self: &Arc<Self>, queue: usize, state: &mut State) -> Result<()> {
        let builder = std::thread::Builder::new().name("swiftlet-wait".into());
        let device = self.clone();
        let previous = state.watcher.take();
        let thread = guest::spawn(builder, move || {
            previous.map(JoinHandle::join);
            while device.watch(queue, WATCHER_SLEEP).is_continue() {}
        });
        state.watcher = thread.ok();
        if state.watcher.is_some() {
            return Ok(());
        }
        let device = self.clone();
        self.pool.take_turns(move || device.watch(queue, SHARED_POLL))
    }

    /// Sleeps for up to `limit` if the queue is blocked on a timeline that another process may signal.
    fn watch(self: &Arc<Self>, queue: usize, limit: Duration) -> ControlFlow<()> {
        let mut state = self.queues[queue].state.lock();
        let blocker = state
            .blocker()
            .filter(|point| point.timeline.is_shared() && !self.is_stopping())
            .cloned();
        state.watching = blocker.is_some();
        drop(state);
        let Some(point) = blocker else {
            self.resume_queues();
            return ControlFlow::Break(());
        };
        point.sleep(limit);
        ControlFlow::Continue(())
    }

    /// One turn of a queue's job.
    fn run_next(self: &Arc<Self>, queue: usize) -> ControlFlow<()> {
        let mut state = self.queues[queue].state.lock();
        let ready = state.blocker().is_none() && !self.is_stopping();
        let Some(batch) = state.batches.pop_front_if(|_| ready) else {
            state.running = false;
            drop(state);
            self.resume_queues();
            return ControlFlow::Break(());
        };
        drop(state);
        self.run(queue, batch);
        ControlFlow::Continue(())
    }

    /// Runs a batch to its end, or puts it back at an event that is not set.
    fn run(self: &Arc<Self>, queue: usize, mut batch: Batch) {
        let outcome = if self.loss.enter() {
            self.unless_paused(|| self.execute(queue, &mut batch))
        } else {
            Outcome::Stopped
        };
        if self.loss.leave() {
            return self.wake_waiters();
        }
        match outcome {
            Outcome::Stopped => {}
            Outcome::HeldAt(event) => {
                batch.submission.waits = [event].into_iter().collect();
                self.queues[queue].state.lock().batches.push_front(batch);
            }
            Outcome::Finished => {
                // The application may record the command buffers again as soon as it sees a signal.
                let signals = std::mem::take(&mut batch.submission.signals);
                drop(batch);
                signals.iter().for_each(Point::reach);
                self.queues[queue].finished.fetch_add(1, Ordering::SeqCst);
                self.notify();
            }
        }
    }

    /// Executes a batch from where it stands. If it fails or runs out of time, that becomes the cause of the loss.
    fn execute(self: &Arc<Self>, queue: usize, batch: &mut Batch) -> Outcome {
        let profiler = self.profiler.as_ref().filter(|_| !batch.submission.commands.is_empty());
        let recorder = profiler.map(|profiler| Recorder::start(profiler, queue, &self.queues[queue].labels));
        let work = || {
            if let Some(event) = batch.cursor.run(
                self,
                &self.workspaces,
                recorder.as_ref(),
                &|| self.notify(),
                &batch.submission.commands,
            )? {
                return Ok(Outcome::HeldAt(event));
            }
            if let Some((_, call)) = batch.submission.call.take() {
                call(self)?;
            }
            Ok(Outcome::Finished)
        };
        let caught = || catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        let (result, exceeded) = record_submission(&self.pool, || match &self.watchdog {
            Some(watchdog) => watchdog.watch(caught),
            None => (caught(), None),
        });
        if let Some(recorder) = recorder {
            recorder.end(!matches!(result, Ok(Outcome::HeldAt(_))));
        }
        match (result, exceeded) {
            (_, Some(timeout)) => self.lose(&timed_out(timeout, batch.cursor.stopped_in.as_deref())),
            (Ok(outcome), _) => return outcome,
            // Other work raised the stop flag, and gives the cause.
            (Err(Error::Status(vk::Result::ERROR_DEVICE_LOST)), _) if self.is_stopping() => {}
            (Err(error), _) => self.lose(&error),
        }
        Outcome::Stopped
    }
}

fn timed_out(timeout: Duration, place: Option<&str>) -> Error {
    let place = place.map(|place| format!(", in {place}")).unwrap_or_default();
    let reason = format!("a submission ran for longer than SWIFTLET_TIMEOUT ({timeout:?}){place}");
    Error::new(vk::Result::ERROR_DEVICE_LOST, reason)
}
