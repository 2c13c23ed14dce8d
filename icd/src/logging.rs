//! Where messages go: to stderr as far as `SWIFTLET_LOG` says, and to the listeners of the instance concerned.
//!
//! Every error also goes to the journal, and so counts for the verdict of `swiftlet run`.

use std::ffi::CString;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};

use device::journal::{self, Event};
use log::{Level, LevelFilter};

static STDERR_LEVEL: OnceLock<LevelFilter> = OnceLock::new();
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("swiftlet") || metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let text = record.args().to_string().replace('\0', "\\0");
        if record.level() == Level::Error {
            journal::record(Event::Report { message: text.clone() });
        }
        let name = match record.level() {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "info",
            Level::Debug | Level::Trace => "debug",
        };
        if STDERR_LEVEL.get().is_some_and(|&level| record.level() <= level) {
            // A closed stderr is no reason to fail the command.
            let _ = std::io::stderr().write_all(format!("swiftlet: {name}: {text}\n").as_bytes());
        }
        crate::listeners::tell(record.level(), &CString::new(text).unwrap_or_default());
    }

    fn flush(&self) {}
}

/// Makes the driver's logger that of the `log` crate, unless a program that links the driver has its own.
pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let expected = "off, error, warn, info, debug or trace";
        let chosen = device::settings::variable("SWIFTLET_LOG", expected, |text| text.parse().ok());
        let default = if std::env::var_os("SWIFTLET_DEBUG").is_some() {
            LevelFilter::Info
        } else {
            LevelFilter::Warn
        };
        let level = *STDERR_LEVEL.get_or_init(|| chosen.clone().ok().flatten().unwrap_or(default));
        if log::set_logger(&Logger).is_ok() {
            IS_INSTALLED.store(true, Ordering::Relaxed);
            log::set_max_level(level.max(LevelFilter::Info));
        }
        if let Err(error) = chosen {
            log::warn!("{error}");
        }
    });
}

/// Opens the journal, if the user wants one. A process whose errors cannot reach it says so there.
pub fn open_journal() -> device::Result<()> {
    if journal::open()? && !IS_INSTALLED.load(Ordering::Relaxed) {
        let message = "unrecorded reports: the program links the driver, and its own logger takes them".into();
        journal::record(Event::Report { message });
    }
    Ok(())
}
