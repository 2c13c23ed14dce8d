//! The device: an engine, and the queues that give it work.

mod marks;
mod queue;
mod watchdog;

use std::ops::Deref;
use std::sync::Arc;

use self::queue::Queue;
pub use self::queue::{Call, Submission};
use self::watchdog::Watchdog;
use crate::render::Workspaces;
use crate::sync::Point;
use crate::{Engine, Result, Settings};

/// A logical device.
pub struct Device {
    engine: Engine,
    /// The renderer's reusable memory.
    workspaces: Workspaces,
    queues: Vec<Queue>,
    watchdog: Option<Arc<Watchdog>>,
}

impl Deref for Device {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Device {
    /// A device with this many queues. It starts no worker until it has work for one.
    pub fn new(settings: Settings, queues: usize) -> Result<Arc<Self>> {
        let engine = Engine::new(settings)?;
        Ok(Arc::new(Self {
            workspaces: Workspaces::default(),
            queues: (0..queues).map(|_| Queue::default()).collect(),
            watchdog: engine
                .settings
                .timeout
                .map(|timeout| Watchdog::new(timeout, engine.stop.clone())),
            engine,
        }))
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
        self.profiler.iter().for_each(|profiler| profiler.write());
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
}
