//! Measuring work for `SWIFTLET_TRACE` and `SWIFTLET_REPORT`. The crate `profiler` adds it up and writes it.
//!
//! The devices of a process share one [`Profiler`]. Each submission gets a [`Recorder`], which gathers its work and
//! hands that over in one go. Time is [effort](crate::pool::Moment). With neither setting there is no profiler, and
//! each place that would measure tests one `Option`.

mod compiling;
mod recorder;
mod registry;
mod writing;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use profiler::{Files, Process, Profile};

use self::compiling::Shaders;
pub(crate) use self::compiling::{compiling, off_the_clock};
pub(crate) use self::recorder::{Measured, Recorder, Ticket, product};
pub(crate) use self::registry::write_all;
use self::writing::Writer;
use crate::Settings;

/// The profile of this process, and what keeps its files up to date.
pub(crate) struct Profiler {
    /// The process that it belongs to. A child of `fork` has only a copy.
    process: u32,
    takes_pictures: bool,
    state: Mutex<State>,
    writer: Mutex<Writer>,
    shaders: Shaders,
    /// The submissions that are running.
    running: AtomicUsize,
}

struct State {
    profile: Profile,
    /// How often the profile has changed since it was last written.
    changes: u64,
    /// Whether a thread is waiting to write it.
    is_watched: bool,
}

impl Profiler {
    fn new(settings: &Settings) -> Self {
        let program = std::env::current_exe().unwrap_or_default();
        let process = Process {
            program: program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            id: std::process::id(),
            back_end: reactor::Backend::current().to_string(),
            workers: settings.threads,
            start: system::clock::monotonic(),
        };
        Self {
            process: process.id,
            takes_pictures: settings.report.is_some(),
            state: Mutex::new(State {
                profile: Profile::new(process, settings.trace.is_some()),
                changes: 0,
                is_watched: false,
            }),
            writer: Mutex::new(Writer::new(Files::new(settings.trace.clone(), settings.report.clone()))),
            shaders: Shaders::default(),
            running: AtomicUsize::new(0),
        }
    }

    /// Finds or makes a row of the profile, which by itself is nothing to write.
    pub fn look_up<T>(&self, find: impl FnOnce(&mut Profile) -> T) -> T {
        find(&mut self.state.lock().profile)
    }

    /// Adds to the profile, and sees to it that the files follow.
    pub fn change(self: &Arc<Self>, add: impl FnOnce(&mut Profile)) {
        let mut state = self.state.lock();
        add(&mut state.profile);
        state.changes += 1;
        if !state.is_watched && state.profile.has_work() {
            state.is_watched = self.start_watching();
        }
    }
}
