//! The device: what its queues, workers and objects share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::loss::Loss;
use crate::pipelines::Compiled;
use crate::pool::{Pool, affordable_workers};
use crate::queue::Queue;
use crate::render::Workspaces;
use crate::routines::Routines;
use crate::shaders::ShaderState;
use crate::sync::Point;
use crate::watchdog::Watchdog;
use crate::{Error, Result, Settings};

/// How often a wait looks at timelines that it cannot sleep on, when another process may change them.
pub(crate) const SHARED_POLL: Duration = Duration::from_millis(2);

/// A logical device.
pub struct Device {
    /// What the user chose.
    pub settings: Settings,
    /// The workers.
    pub pool: Pool,
    /// Machine code. Use it through [`Device::routine`].
    pub routines: Arc<Routines>,
    /// The renderer's reusable memory.
    pub workspaces: Workspaces,
    /// Not zero once running shaders should give up. Their loops poll it.
    pub stop: Arc<AtomicU32>,
    pub(crate) shaders: ShaderState,
    pub(crate) compiled: Compiled,
    pub(crate) queues: Vec<Queue>,
    pub(crate) watchdog: Option<Arc<Watchdog>>,
    pub(crate) loss: Loss,
    waiting: Mutex<()>,
    changed: Condvar,
}

impl Device {
    /// A device with this many queues. It starts no worker until it has work for one.
    pub fn new(settings: Settings, queues: usize) -> Arc<Self> {
        let stop = Arc::new(AtomicU32::new(0));
        Arc::new(Self {
            pool: Pool::new(affordable_workers(settings.threads)),
            routines: Arc::new(Routines::new(&settings)),
            workspaces: Workspaces::default(),
            shaders: ShaderState::new(stop.clone(), settings.check),
            watchdog: settings.timeout.map(|timeout| Watchdog::new(timeout, stop.clone())),
            loss: Loss::new(stop.clone()),
            stop,
            compiled: Compiled::default(),
            queues: (0..queues).map(|_| Queue::default()).collect(),
            waiting: Mutex::new(()),
            changed: Condvar::new(),
            settings,
        })
    }

    /// Abandons any work that is left, and waits for the device's threads to end.
    pub fn shut_down(self: &Arc<Self>) {
        if self.pool.is_inherited() {
            // The parent's threads may have been in the middle of anything, so nothing that they use is touched.
            return std::mem::forget(self.clone());
        }
        self.loss.declare_silently();
        self.queues.iter().for_each(Queue::abandon);
        self.watchdog.iter().for_each(|watchdog| watchdog.join());
        self.pool.join();
    }

    /// Loses the device. Running shaders stop and queued work is dropped. Once no queue is working, waits fail.
    pub fn lose(&self, cause: &Error) {
        if self.loss.fail(cause) {
            self.wake_waiters();
        }
    }

    /// Fails with `VK_ERROR_DEVICE_LOST` if the device is lost. Its work then touches no memory any more.
    pub fn check(&self) -> Result<()> {
        if self.loss.is_declared() { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }

    /// Whether running work should give up: some work has failed or run out of time.
    pub(crate) fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed) != 0
    }

    /// Fails with a bare `VK_ERROR_DEVICE_LOST` if work should give up. The queue adds where that happened.
    pub(crate) fn check_stop(&self) -> Result<()> {
        if self.is_stopping() { Err(vk::Result::ERROR_DEVICE_LOST.into()) } else { Ok(()) }
    }

    /// Signals a point from the host.
    pub fn signal(self: &Arc<Self>, point: &Point) {
        point.reach();
        self.notify();
    }

    /// Lets everything that waits on this device look again, after a timeline has changed.
    pub fn notify(self: &Arc<Self>) {
        self.resume_queues();
        self.wake_waiters();
    }

    pub(crate) fn wake_waiters(&self) {
        drop(self.waiting.lock());
        self.changed.notify_all();
    }

    /// Blocks the host until all the points are reached, or any of them. `false` if `timeout` passed first.
    pub fn wait(&self, points: &[Point], all: bool, timeout: Duration) -> Result<bool> {
        let done = || if all { points.iter().all(Point::is_reached) } else { points.iter().any(Point::is_reached) };
        let deadline = Instant::now().checked_add(timeout);
        while let Some(shared) = points.iter().find(|point| point.timeline.is_shared() && !point.is_reached()) {
            let left = deadline.map_or(timeout, |deadline| deadline.saturating_duration_since(Instant::now()));
            if self.wait_until(Some(Instant::now()), done)? || left.is_zero() {
                return Ok(done());
            }
            shared.sleep(left.min(SHARED_POLL));
        }
        self.wait_until(deadline, done)
    }

    /// Blocks the host until `done`, which is asked again after each notification. `false` if the deadline came first.
    pub fn wait_until(&self, deadline: Option<Instant>, done: impl Fn() -> bool) -> Result<bool> {
        if done() {
            return self.check().map(|()| true);
        }
        self.pool.check_process()?;
        let mut waiting = self.waiting.lock();
        loop {
            let done = done();
            self.check()?;
            match deadline {
                _ if done => return Ok(true),
                Some(deadline) if Instant::now() >= deadline => return Ok(false),
                Some(deadline) => drop(self.changed.wait_until(&mut waiting, deadline)),
                None => self.changed.wait(&mut waiting),
            }
        }
    }
}
