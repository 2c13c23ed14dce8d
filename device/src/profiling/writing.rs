//! When the files are written.
//!
//! A process may be killed without warning, so they are written while it runs: soon after its queues fall idle, and
//! otherwise so seldom that writing takes a small share of one core. A thread does that, and ends when all is written.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use profiler::{FileError, Files};

use super::Profiler;
use crate::{Error, guest};

/// How long a write waits for a lock. When Windows runs exit handlers, it has already ended the threads that hold any.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// A profile that has not changed for this long, while nothing runs, is idle.
const POLL: Duration = Duration::from_millis(25);
/// The pause after a write: at least this long, and this many times as long as the write took.
const IDLE_PAUSE: (Duration, u32) = (Duration::from_millis(100), 8);
const BUSY_PAUSE: (Duration, u32) = (Duration::from_millis(500), 50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(super) struct Writer {
    files: Files,
    /// When the last write ended, and how long it took.
    latest: Option<(Instant, Duration)>,
}

impl Writer {
    pub fn new(files: Files) -> Self {
        Self { files, latest: None }
    }

    fn is_due(&self, is_idle: bool) -> bool {
        let (least, factor) = if is_idle { IDLE_PAUSE } else { BUSY_PAUSE };
        self.latest
            .is_none_or(|(end, cost)| end.elapsed() >= (cost * factor).clamp(least, LONGEST_PAUSE))
    }
}

impl Profiler {
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Starts the thread that writes. If the system gives none, the next change tries again.
    pub(super) fn start_watching(self: &Arc<Self>) -> bool {
        let profiler = self.clone();
        let builder = std::thread::Builder::new().name("swiftlet-report".into());
        !self.is_inherited() && guest::spawn(builder, move || profiler.watch()).is_ok()
    }

    fn watch(&self) {
        let mut seen = 0;
        loop {
            let mut state = self.state.lock();
            let changes = state.changes;
            if changes == 0 {
                state.is_watched = false;
                return;
            }
            drop(state);
            let is_idle = changes == seen && self.running.load(Relaxed) == 0;
            seen = changes;
            if self.writer.lock().is_due(is_idle) {
                self.write();
                seen = 0;
            }
            std::thread::sleep(POLL);
        }
    }

    /// Brings the files up to date, if there has been any work.
    pub fn write(&self) {
        if !self.is_inherited() {
            // The files are the user's concern and no instance's, so the program's callbacks hear nothing of them.
            let audience = guest::AUDIENCE.replace(0);
            let outcome = catch_unwind(AssertUnwindSafe(|| self.write_changes()));
            outcome.unwrap_or_else(|panic| _ = Error::from_panic(&*panic).report());
            guest::AUDIENCE.set(audience);
        }
    }

    fn write_changes(&self) {
        let Some(mut writer) = self.writer.try_lock_for(PATIENCE) else {
            return;
        };
        let Some(mut state) = self.state.try_lock_for(PATIENCE) else {
            return;
        };
        if state.changes == 0 || !state.profile.has_work() {
            return;
        }
        let start = Instant::now();
        state.changes = 0;
        let (sums, events) = state.profile.snapshot();
        drop(state);
        writer.files.write(&sums, &events, &tell);
        writer.latest = Some((Instant::now(), start.elapsed()));
    }
}

fn tell(error: FileError) {
    match error {
        FileError::Taken(wanted, path) => log::warn!("{wanted:?} exists, so this process's profile goes to {path:?}"),
        FileError::Unwritable(path, error) => log::error!("cannot write the profile to {path:?}: {error}"),
    }
}
