//! `SWIFTLET_JOURNAL`: the file in which all processes of a run note what its verdict needs.
//!
//! Each entry is one line of JSON, appended by one write as soon as it happens. So the entries of processes do not mix,
//! and those of a process that crashes are kept. The file stays open, since a sandbox may later forbid opening it.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::settings::path;
use crate::{Error, Result};

/// The version of an entry's format.
pub const VERSION: u32 = 1;

static JOURNAL: OnceLock<Journal> = OnceLock::new();

/// One line of the journal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    pub process: Process,
    pub event: Event,
}

/// A process. The system may give its id to a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Process {
    pub id: u32,
    /// When it first wrote an entry, on the monotonic clock.
    pub since: u64,
}

/// What has happened.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// The process has created its first instance.
    Start { program: String },
    /// The driver has logged an error: a report of any kind, or the loss of a device.
    Report { message: String },
    /// A frame has been saved. Without a number it is the last of its series so far.
    Frame {
        series: String,
        number: Option<u64>,
        file: PathBuf,
    },
    /// `SWIFTLET_STOP_AFTER` ends the process.
    Stop,
}

struct Journal {
    file: File,
    _lock: Option<File>,
}

impl Process {
    /// This process.
    pub fn current() -> Self {
        static SINCE: LazyLock<u64> = LazyLock::new(system::clock::monotonic);
        Self {
            id: std::process::id(),
            since: *SINCE,
        }
    }
}

/// If this file exists, each process shares a lock on it for as long as it lives. A reader can thus wait for them all.
pub fn lock_file(journal: &Path) -> PathBuf {
    journal.with_added_extension("lock")
}

/// Opens the journal if the user wants one. Returns whether this call has opened it.
pub fn open() -> Result<bool> {
    let Some(path) = path("SWIFTLET_JOURNAL").filter(|_| !is_open()) else {
        return Ok(false);
    };
    let file = File::options().create(true).append(true).open(&path).map_err(|error| {
        let reason = format!("SWIFTLET_JOURNAL: cannot write {path:?}: {error}");
        Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, reason)
    })?;
    let _lock = File::open(lock_file(&path))
        .ok()
        .filter(|lock| lock.try_lock_shared().is_ok());
    if JOURNAL.set(Journal { file, _lock }).is_err() {
        return Ok(false);
    }
    let executable = std::env::current_exe().unwrap_or_default();
    let program = executable.file_stem().unwrap_or_default().to_string_lossy().into();
    record(Event::Start { program });
    Ok(true)
}

/// Whether events are recorded.
pub fn is_open() -> bool {
    JOURNAL.get().is_some()
}

/// Appends an event, if there is a journal.
pub fn record(event: Event) {
    if let Some(journal) = JOURNAL.get()
        && let Err(error) = append(&journal.file, event)
    {
        // An error would be recorded in its turn.
        log::warn!("SWIFTLET_JOURNAL: an entry is lost: {error}");
    }
}

fn append(mut file: &File, event: Event) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Entry {
        version: VERSION,
        process: Process::current(),
        event,
    })?;
    line.push(b'\n');
    file.write_all(&line)
}
