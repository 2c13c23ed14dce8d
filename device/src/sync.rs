//! Fences, semaphores and events, each a view of a [`Timeline`].
//!
//! Nothing waits on a timeline itself. Whoever changes one calls [`crate::Device::notify`], which wakes the host's
//! waits and the queues that are blocked. A timeline that other processes can see lives in shared memory, and those
//! who depend on it also sleep on a word of that memory. Those who depend on a sync file sleep on that.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use ash::vk;
use parking_lot::Mutex;
use system::race_detector;
use system::shared::{BorrowedHandle, Handle, SharedMemory, poll_sync_file};

use crate::{Error, Result};

#[derive(Default)]
#[repr(C)]
struct Words {
    value: AtomicU64,
    /// For a binary semaphore, the value that the signal submitted last will set.
    promised: AtomicU64,
    /// Counts changes of a shared value, for sleepers to watch.
    changes: AtomicU32,
}

enum Storage {
    Private(Words),
    Shared(SharedMemory),
    /// The value is 1 once the file is signalled.
    SyncFile(Words, Handle),
}

/// A 64-bit value that the host and the queues set and wait for.
pub struct Timeline(Storage);

impl Timeline {
    /// A timeline; one that is `shared` can be exported to other devices and processes.
    pub fn new(value: u64, shared: bool) -> Result<Arc<Self>> {
        let timeline = if shared {
            let memory = SharedMemory::new("swiftlet-timeline", size_of::<Words>() as u64).map_err(|error| {
                Error::new(
                    vk::Result::ERROR_OUT_OF_HOST_MEMORY,
                    format!("cannot make a shared timeline: {error}"),
                )
            })?;
            Self(Storage::Shared(memory))
        } else {
            Self(Storage::Private(Words::default()))
        };
        timeline.set(value);
        Ok(Arc::new(timeline))
    }

    /// The timeline behind an exported handle, which stays open.
    pub fn import(handle: BorrowedHandle<'_>) -> Result<Arc<Self>> {
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::new(
                vk::Result::ERROR_INVALID_EXTERNAL_HANDLE,
                format!("cannot import the handle: {reason}"),
            )
        };
        let memory = SharedMemory::import(handle).map_err(|error| refuse(&error))?;
        if memory.size() != size_of::<Words>() as u64 {
            return Err(refuse(&"it was not exported from a Swiftlet semaphore or fence"));
        }
        Ok(Arc::new(Self(Storage::Shared(memory))))
    }

    /// The payload of a fence or a binary semaphore that a sync file signals. Without a file, it is signalled already.
    pub fn of_sync_file(file: Option<Handle>) -> Arc<Self> {
        let words = Words {
            value: u64::from(file.is_none()).into(),
            promised: 1.into(),
            changes: 0.into(),
        };
        Arc::new(Self(match file {
            Some(file) => Storage::SyncFile(words, file),
            None => Storage::Private(words),
        }))
    }

    /// A new handle for a shared timeline.
    pub fn export(&self) -> Result<Handle> {
        let Storage::Shared(memory) = &self.0 else {
            return Err(Error::invalid("the semaphore or fence was not created for export"));
        };
        memory
            .export()
            .map_err(|error| Error::new(vk::Result::ERROR_TOO_MANY_OBJECTS, error))
    }

    fn words(&self) -> &Words {
        match &self.0 {
            Storage::Private(words) | Storage::SyncFile(words, _) => words,
            // SAFETY: the mapping is page-aligned, fixed at this size, and holds nothing but atomics.
            Storage::Shared(memory) => unsafe { &*memory.address().cast() },
        }
    }

    /// Whether the value can change without this device being notified.
    pub fn is_shared(&self) -> bool {
        !matches!(self.0, Storage::Private(_))
    }

    /// The current value.
    pub fn value(&self) -> u64 {
        let value = match &self.0 {
            Storage::SyncFile(_, file) if poll_sync_file(file, Duration::ZERO) => 1,
            _ => self.words().value.load(Ordering::SeqCst),
        };
        race_detector::acquire();
        value
    }

    /// Sets the value, which for a fence or an event may go down.
    pub fn set(&self, value: u64) {
        self.words().value.store(value, Ordering::SeqCst);
        self.announce();
    }

    fn announce(&self) {
        if let Storage::Shared(memory) = &self.0 {
            self.words().changes.fetch_add(1, Ordering::SeqCst);
            memory.wake_all(&self.words().changes);
        }
    }
}

/// A value of a timeline, to be signalled or waited for.
#[derive(Clone)]
pub struct Point {
    /// The timeline.
    pub timeline: Arc<Timeline>,
    /// The value.
    pub value: u64,
}

impl Point {
    /// Whether the timeline has got here.
    pub fn is_reached(&self) -> bool {
        self.timeline.value() >= self.value
    }

    /// Moves the timeline here, unless it is further on.
    pub(crate) fn reach(&self) {
        race_detector::release();
        self.timeline.words().value.fetch_max(self.value, Ordering::SeqCst);
        self.timeline.announce();
    }

    /// Sleeps until a shared timeline changes, for at most `limit`.
    pub(crate) fn sleep(&self, limit: Duration) {
        let changes = &self.timeline.words().changes;
        let seen = changes.load(Ordering::SeqCst);
        match &self.timeline.0 {
            _ if self.is_reached() => {}
            Storage::Shared(memory) => memory.sleep_while(changes, seen, limit),
            Storage::SyncFile(_, file) => _ = poll_sync_file(file, limit),
            Storage::Private(_) => {}
        }
    }
}

/// The timeline of a fence or semaphore, which an import may replace for good or for one use.
pub struct Payload(Mutex<(Arc<Timeline>, Option<Arc<Timeline>>)>);

impl Payload {
    fn new(value: u64, shared: bool) -> Result<Self> {
        Ok(Self(Mutex::new((Timeline::new(value, shared)?, None))))
    }

    /// The timeline in effect.
    pub fn timeline(&self) -> Arc<Timeline> {
        let (permanent, temporary) = &*self.0.lock();
        temporary.as_ref().unwrap_or(permanent).clone()
    }

    /// Replaces the timeline.
    pub fn import(&self, timeline: Arc<Timeline>, temporary: bool) {
        let mut payload = self.0.lock();
        if temporary {
            payload.1 = Some(timeline)
        } else {
            *payload = (timeline, None)
        }
    }

    fn take_temporary(&self) -> Option<Arc<Timeline>> {
        self.0.lock().1.take()
    }
}

/// A fence: signalled at 1, reset at 0.
pub struct Fence {
    /// Its timeline.
    pub payload: Payload,
}

impl Fence {
    /// A fence.
    pub fn new(signalled: bool, exportable: bool) -> Result<Self> {
        Ok(Self {
            payload: Payload::new(signalled.into(), exportable)?,
        })
    }

    /// The point at which the fence is signalled.
    pub fn point(&self) -> Point {
        Point {
            timeline: self.payload.timeline(),
            value: 1,
        }
    }

    /// Makes the fence unsignalled, and ends a temporary import.
    pub fn reset(&self) {
        self.payload.take_temporary();
        self.payload.timeline().set(0);
    }
}

/// A semaphore. A binary one numbers its signals as they are submitted, and a wait is for the latest of them.
pub struct Semaphore {
    /// Its timeline.
    pub payload: Payload,
    binary: bool,
}

impl Semaphore {
    /// A timeline semaphore with this initial value, or else a binary one.
    pub fn new(initial: Option<u64>, exportable: bool) -> Result<Self> {
        Ok(Self {
            payload: Payload::new(initial.unwrap_or(0), exportable)?,
            binary: initial.is_none(),
        })
    }

    /// The point for a signal operation that is being submitted. A binary semaphore ignores `value`.
    pub fn signal_point(&self, value: u64) -> Point {
        let timeline = self.payload.timeline();
        let value = if self.binary {
            timeline.words().promised.fetch_add(1, Ordering::SeqCst) + 1
        } else {
            value
        };
        Point { timeline, value }
    }

    /// The point for a wait operation that is being submitted. A binary semaphore ignores `value`.
    pub fn wait_point(&self, value: u64) -> Point {
        let timeline = self.payload.take_temporary().unwrap_or_else(|| self.payload.timeline());
        let value = if self.binary {
            timeline.words().promised.load(Ordering::SeqCst)
        } else {
            value
        };
        Point { timeline, value }
    }
}

/// An event: set at 1, reset at 0.
pub struct Event(pub Point);

impl Event {
    /// An event that is not set.
    pub fn new() -> Result<Self> {
        Ok(Self(Point {
            timeline: Timeline::new(0, false)?,
            value: 1,
        }))
    }
}
