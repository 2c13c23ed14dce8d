//! The host's half of `SWIFTLET_CHECK`: it judges what commands do and what the probes of running shaders tell, and
//! reports each fault once.
//!
//! | Module | Job |
//! |---|---|
//! | `registry`, `objects`, `quarantine`, `written` | Know which resources are alive, their names, and what has been written |
//! | `commands`, `instances` | Check what commands use |
//! | `worker` | Takes the events of shaders, which find indices and offsets that are out of bounds by themselves |
//! | `accesses`, `races` | Check what shaders do to buffers and images |
//! | `workgroup` | Follows shared memory and barriers |
//! | `report` | Has the words, and [`publish`], which every report passes through |

mod accesses;
mod commands;
mod instances;
mod lookups;
mod objects;
mod quarantine;
mod races;
mod ranges;
mod registry;
mod report;
mod worker;
mod workgroup;
mod written;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use pipeline::context::Inspector;
use rustc_hash::FxHashSet;

pub use self::commands::{CommandChecks, Effect, Use};
pub(crate) use self::races::Races;
pub use self::registry::Registry;
use self::report::Report;
pub(crate) use self::report::{Fault, publish};
use self::worker::Worker;

/// A fault, the words for a command's use, its pipeline, and the name of what it uses.
type ReportedUse = (Fault, &'static str, Option<String>, Option<String>);

/// The sanitizer of one device.
pub struct Sanitizer {
    /// The device's resources.
    pub registry: Registry,
    /// The hash of a shader, the word of an instruction in it, and a fault that has been reported there.
    reported: Mutex<FxHashSet<([u8; 32], u32, Fault)>>,
    reported_uses: Mutex<FxHashSet<ReportedUse>>,
    /// The addresses in instances that have been reported.
    reported_instances: Mutex<FxHashSet<u64>>,
    stop: Arc<AtomicU32>,
}

impl Sanitizer {
    pub(crate) fn new(stop: Arc<AtomicU32>) -> Arc<Self> {
        Arc::new(Self {
            registry: Registry::default(),
            reported: Mutex::default(),
            reported_uses: Mutex::default(),
            reported_instances: Mutex::default(),
            stop,
        })
    }

    /// The part that one worker's shaders tell.
    pub(crate) fn inspector(self: &Arc<Self>) -> Box<dyn Inspector> {
        Box::new(Worker::new(self.clone()))
    }

    /// The part that commands tell as they execute.
    pub fn command_checks(&self) -> CommandChecks<'_> {
        CommandChecks::new(self)
    }

    fn report(&self, report: &Report, fault: Fault, what: impl FnOnce() -> String) {
        // A shader that is being stopped leaves its loops at arbitrary places.
        let is_stopping = self.stop.load(Ordering::Relaxed) != 0;
        // One NaN soon spreads to all that a shader writes.
        let word = if fault == Fault::NonFinite {
            0
        } else {
            report.probe().word
        };
        if !is_stopping && self.reported.lock().insert((*report.shader.hash(), word, fault)) {
            report.publish(fault, &what());
        }
    }
}
