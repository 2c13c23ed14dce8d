//! Where messages go: to stderr as far as `SWIFTLET_LOG` says, and to the listeners of the instance concerned.

use std::ffi::{CStr, CString};
use std::io::Write;
use std::sync::{Arc, Once, OnceLock};

use ash::vk;
use device::guest::AUDIENCE;
use log::{Level, LevelFilter};
use parking_lot::Mutex;

/// A callback of the application's, from either debug extension.
pub enum Listener {
    Utils(vk::DebugUtilsMessengerCreateInfoEXT<'static>),
    Report(vk::DebugReportCallbackCreateInfoEXT<'static>),
}

static LISTENERS: Mutex<Vec<(u64, Arc<Listener>)>> = Mutex::new(Vec::new());
static STDERR_LEVEL: OnceLock<LevelFilter> = OnceLock::new();

/// Keeps a listener attached to an instance until it is dropped.
pub struct Subscription(Arc<Listener>);

impl Subscription {
    /// Attaches a listener to the instance of the current command.
    pub fn new(listener: Listener) -> Self {
        let listener = Arc::new(listener);
        LISTENERS.lock().push((AUDIENCE.get(), listener.clone()));
        Self(listener)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        LISTENERS.lock().retain(|(_, listener)| !Arc::ptr_eq(listener, &self.0));
    }
}

/// The listeners of the instance that this thread works for. No lock is held while they are called.
pub fn listeners() -> Vec<Arc<Listener>> {
    let audience = AUDIENCE.get();
    LISTENERS.lock().iter().filter(|(owner, _)| *owner == audience).map(|(_, listener)| listener.clone()).collect()
}

impl Listener {
    /// Passes on a message in the form of `VK_EXT_debug_utils`, if this listener wants it.
    pub fn utils(
        &self,
        severity: vk::DebugUtilsMessageSeverityFlagsEXT,
        types: vk::DebugUtilsMessageTypeFlagsEXT,
        data: &vk::DebugUtilsMessengerCallbackDataEXT,
    ) {
        if let Self::Utils(info) = self
            && let Some(callback) = info.pfn_user_callback
            && info.message_severity.intersects(severity)
            && info.message_type.intersects(types)
        {
            // SAFETY: valid usage: the callback takes these arguments for as long as its messenger lives.
            unsafe { callback(severity, types, data, info.p_user_data) };
        }
    }

    /// Passes on a message in the form of `VK_EXT_debug_report`, if this listener wants it.
    pub fn report(&self, flags: vk::DebugReportFlagsEXT, subject: Subject, prefix: &CStr, text: &CStr) {
        if let Self::Report(info) = self
            && let Some(callback) = info.pfn_callback
            && info.flags.intersects(flags)
        {
            let (ty, object, location, code) = subject;
            // SAFETY: valid usage: the callback takes these arguments for as long as it is registered.
            unsafe { callback(flags, ty, object, location, code, prefix.as_ptr(), text.as_ptr(), info.p_user_data) };
        }
    }
}

/// The type and handle of a report's object, its location and its code.
pub type Subject = (vk::DebugReportObjectTypeEXT, u64, usize, i32);

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("swiftlet") || metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        use vk::{DebugReportFlagsEXT as Report, DebugUtilsMessageSeverityFlagsEXT as Severity};
        if !self.enabled(record.metadata()) {
            return;
        }
        let text = record.args().to_string().replace('\0', "\\0");
        let (name, severity, flags) = match record.level() {
            Level::Error => ("error", Severity::ERROR, Report::ERROR),
            Level::Warn => ("warning", Severity::WARNING, Report::WARNING),
            Level::Info => ("info", Severity::INFO, Report::INFORMATION),
            Level::Debug | Level::Trace => ("debug", Severity::VERBOSE, Report::DEBUG),
        };
        if STDERR_LEVEL.get().is_some_and(|&level| record.level() <= level) {
            // A closed stderr is no reason to fail the command.
            let _ = std::io::stderr().write_all(format!("swiftlet: {name}: {text}\n").as_bytes());
        }
        let text = CString::new(text).unwrap_or_default();
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"Swiftlet").message(&text);
        for listener in listeners() {
            listener.utils(severity, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL, &data);
            listener.report(flags, Subject::default(), c"Swiftlet", &text);
        }
    }

    fn flush(&self) {}
}

/// Makes the driver's logger that of the `log` crate, unless a program that links the driver has its own.
pub fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let expected = "off, error, warn, info, debug or trace";
        let chosen = device::settings::variable("SWIFTLET_LOG", expected, |text| text.parse().ok());
        let default = if std::env::var_os("SWIFTLET_DEBUG").is_some() { LevelFilter::Info } else { LevelFilter::Warn };
        let level = *STDERR_LEVEL.get_or_init(|| chosen.clone().ok().flatten().unwrap_or(default));
        if log::set_logger(&Logger).is_ok() {
            log::set_max_level(level.max(LevelFilter::Info));
        }
        if let Err(error) = chosen {
            log::warn!("{error}");
        }
    });
}
