//! The profilers of the process. They outlive their devices, and write their files a last time when it exits.

use std::path::PathBuf;
use std::sync::{Arc, Once};

use parking_lot::Mutex;

use super::Profiler;
use super::writing::PATIENCE;
use crate::Settings;

/// The process, its trace and its report.
type Key = (u32, Option<PathBuf>, Option<PathBuf>);

/// There is more than one only if the program changes the settings between two devices.
static PROFILERS: Mutex<Vec<(Key, Arc<Profiler>)>> = Mutex::new(Vec::new());

impl Profiler {
    /// The profiler for a new device, if its settings ask for one.
    pub fn for_device(settings: &Settings) -> Option<Arc<Self>> {
        settings.trace.as_ref().or(settings.report.as_ref())?;
        static HOOK: Once = Once::new();
        // SAFETY: the function does not unwind, and the C runtime calls it no later than when this library is unloaded.
        HOOK.call_once(|| _ = unsafe { libc::atexit(write_all) });

        let key = (std::process::id(), settings.trace.clone(), settings.report.clone());
        let mut profilers = PROFILERS.lock();
        if let Some((_, profiler)) = profilers.iter().find(|(known, _)| *known == key) {
            return Some(profiler.clone());
        }
        // One that no device uses was written when its last device was destroyed.
        profilers.retain(|(_, profiler)| Arc::strong_count(profiler) > 1);
        let profiler = Arc::new(Self::new(settings));
        profilers.push((key, profiler.clone()));
        Some(profiler)
    }
}

/// Completes the files of the process, which is about to end.
pub extern "C" fn write_all() {
    if let Some(profilers) = PROFILERS.try_lock_for(PATIENCE) {
        profilers.iter().for_each(|(_, profiler)| profiler.write());
    }
}
