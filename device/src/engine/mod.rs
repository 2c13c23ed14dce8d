//! What all work on a device needs: workers, shaders, machine code, and a way to stop and to wait.

mod contexts;
mod loss;
mod shaders;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex, RwLock};
use pipeline::routine::{Routine, RoutineKey};

pub(crate) use self::contexts::ShaderContext;
use self::contexts::ShaderState;
use self::loss::Loss;
use self::shaders::Compiled;
pub use self::shaders::{Stage, shader_digest};
use crate::clock::FixedClock;
use crate::memory::HostCaches;
use crate::pool::{Pool, affordable_workers};
use crate::profiling::Profiler;
use crate::routines::Routines;
use crate::sync::Point;
use crate::{Error, Result, Settings};

/// How often a wait looks at timelines that it cannot sleep on, when another process may change them.
pub(crate) const SHARED_POLL: Duration = Duration::from_millis(2);

/// The part of a device that its commands run on.
pub struct Engine {
    /// What the user chose.
    pub settings: Settings,
    /// The clock of timestamps, unless that is the system's.
    pub fixed_clock: Option<FixedClock>,
    /// The workers.
    pub pool: Pool,
    /// Machine code.
    pub routines: Arc<Routines>,
    pub(crate) profiler: Option<Arc<Profiler>>,
    /// What the host sees of memory that is not coherent.
    pub host_caches: HostCaches,
    /// Not zero once running shaders should give up. Their loops poll it.
    pub(crate) stop: Arc<AtomicU32>,
    pub(crate) loss: Loss,
    /// Each submission shares this while it runs.
    running: RwLock<()>,
    shaders: ShaderState,
    compiled: Compiled,
    waiting: Mutex<()>,
    changed: Condvar,
}

impl Engine {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        let stop = Arc::new(AtomicU32::new(0));
        let shaders = ShaderState::new(stop.clone(), settings.check)?;
        let profiler = Profiler::for_device(&settings);
        Ok(Self {
            fixed_clock: settings.fixed_clock.then(FixedClock::default),
            pool: Pool::new(affordable_workers(settings.threads)).counting_effort(profiler.is_some()),
            routines: Arc::new(Routines::new(&settings, profiler.clone())),
            profiler,
            shaders,
            host_caches: HostCaches::default(),
            loss: Loss::new(stop.clone()),
            stop,
            running: RwLock::new(()),
            compiled: Compiled::default(),
            waiting: Mutex::new(()),
            changed: Condvar::new(),
            settings,
        })
    }

    /// The routine for a key. If no cache has it, it is compiled on a worker's large stack.
    pub(crate) fn routine<K: RoutineKey + Sync>(&self, key: &K) -> Result<Routine<K::Job>> {
        self.routines.get(key, &self.pool, || self.compiled.live_shaders())
    }

    /// Loses the device. Running shaders stop and queued work is dropped. Once no queue is working, waits fail.
    pub fn lose(&self, cause: &Error) {
        if self.loss.fail(cause) {
            self.wake_waiters();
        }
    }

    /// Fails with `VK_ERROR_DEVICE_LOST` if the device is lost. Its work then touches no memory any more.
    pub fn check(&self) -> Result<()> {
        if self.loss.is_declared() {
            Err(vk::Result::ERROR_DEVICE_LOST.into())
        } else {
            Ok(())
        }
    }

    /// Whether running work should give up: some work has failed or run out of time.
    pub(crate) fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed) != 0
    }

    /// Fails with a bare `VK_ERROR_DEVICE_LOST` if work should give up. The queue adds where that happened.
    pub(crate) fn check_stop(&self) -> Result<()> {
        if self.is_stopping() {
            Err(vk::Result::ERROR_DEVICE_LOST.into())
        } else {
            Ok(())
        }
    }

    /// Runs part of a submission. It is held up only during a pause, not by one that still waits for other work.
    pub(crate) fn unless_paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let _running = self.running.read_recursive();
        work()
    }

    /// Waits until no submission is running. None starts until the result is dropped.
    pub(crate) fn pause(&self) -> impl Sized {
        self.running.write()
    }

    pub(crate) fn wake_waiters(&self) {
        drop(self.waiting.lock());
        self.changed.notify_all();
    }

    /// Blocks the host until all the points are reached, or any of them. `false` if `timeout` passed first.
    pub fn wait(&self, points: &[Point], all: bool, timeout: Duration) -> Result<bool> {
        let done = || {
            if all {
                points.iter().all(Point::is_reached)
            } else {
                points.iter().any(Point::is_reached)
            }
        };
        let deadline = Instant::now().checked_add(timeout);
        while let Some(shared) = points
            .iter()
            .find(|point| point.timeline.is_shared() && !point.is_reached())
        {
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
