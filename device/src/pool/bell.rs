//! How one thread waits for a word from another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

/// How long a thread keeps looking before it sleeps. Loops follow each other closely, and waking all helpers takes as long.
const SPIN: Duration = Duration::from_micros(100);

/// Blocks until `done`. Whoever makes that true must unpark this thread. `pause` is called between looks.
pub(super) fn wait_until(done: impl Fn() -> bool, pause: fn()) {
    let start = Instant::now();
    while !done() {
        if start.elapsed() < SPIN {
            pause()
        } else {
            std::thread::park()
        }
    }
}

/// A signal to one thread.
pub(super) struct Bell {
    rung: AtomicBool,
    listener: Thread,
}

impl Bell {
    pub fn for_this_thread() -> Arc<Self> {
        Arc::new(Self {
            rung: AtomicBool::new(false),
            listener: std::thread::current(),
        })
    }

    pub fn ring(&self) {
        self.rung.store(true, Ordering::Release);
        self.listener.unpark();
    }

    /// Blocks the bell's thread until it has been rung, and makes it ready for the next time.
    pub fn wait(&self) {
        wait_until(|| self.rung.load(Ordering::Acquire), std::thread::yield_now);
        self.rung.store(false, Ordering::Relaxed);
    }
}
