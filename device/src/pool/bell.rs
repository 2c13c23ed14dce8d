//! How one thread waits for a word from another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

/// How long a thread keeps looking before it sleeps.
const SPIN: Duration = Duration::from_micros(100);
/// The same while a queue is at work. That covers the end of one loop, and the linking and queueing before the next.
pub(super) const BUSY_SPIN: Duration = Duration::from_micros(400);

/// Blocks until `done`. Whoever makes that true must unpark this thread.
///
/// `pause` is called between looks. `is_busy` tells whether a queue is at work.
pub(super) fn wait_until(done: impl Fn() -> bool, pause: impl Fn(), is_busy: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() {
        let patience = if is_busy() { BUSY_SPIN } else { SPIN };
        if start.elapsed() < patience {
            pause()
        } else {
            std::thread::park()
        }
    }
}

/// A signal to one thread.
pub(super) struct Bell {
    rung: AtomicBool,
    roused: AtomicBool,
    /// Whether something else took the thread's core for long when it was last offered.
    is_crowded: AtomicBool,
    listener: Thread,
}

impl Bell {
    pub fn for_this_thread() -> Arc<Self> {
        Arc::new(Self {
            rung: AtomicBool::new(false),
            roused: AtomicBool::new(false),
            is_crowded: AtomicBool::new(false),
            listener: std::thread::current(),
        })
    }

    pub fn ring(&self) {
        self.rung.store(true, Ordering::Release);
        self.listener.unpark();
    }

    /// Gets the bell's thread out of its sleep, so that it will hear a ring at once.
    ///
    /// Where cores are short, it is left asleep: the system gives one to a thread that wakes sooner than to one that yields.
    pub fn rouse(&self) {
        if !self.is_crowded.load(Ordering::Relaxed) {
            self.roused.store(true, Ordering::Relaxed);
            self.listener.unpark();
        }
    }

    fn offer_core(&self) {
        let start = Instant::now();
        std::thread::yield_now();
        self.is_crowded.store(start.elapsed() > BUSY_SPIN, Ordering::Relaxed);
    }

    /// Blocks the bell's thread until it has been rung, and makes it ready for the next time.
    pub fn wait(&self, is_busy: impl Fn() -> bool) {
        let is_rung = || self.rung.load(Ordering::Acquire);
        let is_roused = || self.roused.load(Ordering::Relaxed);
        while !is_rung() {
            wait_until(|| is_rung() || is_roused(), || self.offer_core(), &is_busy);
            self.roused.store(false, Ordering::Relaxed);
        }
        self.rung.store(false, Ordering::Relaxed);
    }
}
