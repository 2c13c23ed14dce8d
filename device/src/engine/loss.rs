//! How a device is lost.
//!
//! A program that sees `VK_ERROR_DEVICE_LOST` may free its memory at once. So a failure first only raises the stop
//! flag, and the program is told when the last queue has left its work.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use parking_lot::Mutex;

use crate::Error;

pub(crate) struct Loss {
    stop: Arc<AtomicU32>,
    /// The first failure. Later ones may be no more than its consequences.
    cause: Mutex<Option<Error>>,
    /// The queues that may be touching the program's memory.
    working: AtomicUsize,
    is_declared: AtomicBool,
}

impl Loss {
    pub fn new(stop: Arc<AtomicU32>) -> Self {
        Self {
            stop,
            cause: Mutex::new(None),
            working: AtomicUsize::new(0),
            is_declared: AtomicBool::new(false),
        }
    }

    /// Whether the program may be told that the device is lost.
    pub fn is_declared(&self) -> bool {
        self.is_declared.load(SeqCst)
    }

    /// Counts a queue as working until [`Loss::leave`]. Returns whether it may begin.
    pub fn enter(&self) -> bool {
        self.working.fetch_add(1, SeqCst);
        self.stop.load(SeqCst) == 0
    }

    /// Ends what [`Loss::enter`] began. Returns whether that has made the device lost.
    pub fn leave(&self) -> bool {
        self.working.fetch_sub(1, SeqCst);
        self.settle()
    }

    /// Stops all work. Returns whether the device is lost by now.
    pub fn fail(&self, cause: &Error) -> bool {
        self.cause.lock().get_or_insert_with(|| cause.clone());
        self.stop.store(1, SeqCst);
        self.settle()
    }

    /// Stops all work and fails all waits, with no message. For a device that no longer has a user or any threads.
    pub fn declare_silently(&self) {
        self.is_declared.store(true, SeqCst);
        self.stop.store(1, SeqCst);
    }

    fn settle(&self) -> bool {
        if self.stop.load(SeqCst) == 0 || self.working.load(SeqCst) > 0 {
            return false;
        }
        let cause = self.cause.lock();
        if !self.is_declared() {
            match &*cause {
                Some(cause) => log::error!("the device is lost: {cause}"),
                // The helpers of generated code log their failures, and raise the flag themselves.
                None => log::error!("the device is lost: a running shader failed, as the error before this one says"),
            }
            self.is_declared.store(true, SeqCst);
        }
        true
    }
}
