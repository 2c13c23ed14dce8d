//! The program's debug callbacks.
//!
//! Vulkan lets a callback run only on a thread that is inside one of the program's commands. So a message from one of
//! the driver's threads waits in a mailbox, which is emptied when the next command of its instance ends.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk::{self, DebugReportFlagsEXT as Report, DebugUtilsMessageSeverityFlagsEXT as Severity};
use device::guest::{self, AUDIENCE};
use log::Level;
use parking_lot::Mutex;

/// The bytes of messages that may wait for one listener. Shaders can print without end.
const MAILBOX_SIZE: usize = 64 << 20;
const SENDER: &CStr = c"Swiftlet";
const GENERAL: vk::DebugUtilsMessageTypeFlagsEXT = vk::DebugUtilsMessageTypeFlagsEXT::GENERAL;

static SUBSCRIBERS: Mutex<Vec<Subscriber>> = Mutex::new(Vec::new());
/// Whether any mailbox holds a message. It changes only while [`SUBSCRIBERS`] is locked.
static HAS_MAIL: AtomicBool = AtomicBool::new(false);

/// A callback of the application's, from either debug extension.
pub enum Listener {
    Utils(vk::DebugUtilsMessengerCreateInfoEXT<'static>),
    Report(vk::DebugReportCallbackCreateInfoEXT<'static>),
}

struct Subscriber {
    audience: u64,
    listener: Arc<Listener>,
    mailbox: Mailbox,
}

#[derive(Default)]
struct Mailbox {
    messages: Vec<(Level, CString)>,
    bytes: usize,
    /// The messages that did not fit.
    missed: u64,
}

impl Mailbox {
    fn post(&mut self, level: Level, text: &CStr) {
        // Errors are few, and one of them says why the device was lost.
        if self.bytes >= MAILBOX_SIZE && level != Level::Error {
            self.missed += 1;
            return;
        }
        self.bytes += size_of::<(Level, CString)>() + text.count_bytes();
        self.messages.push((level, text.into()));
    }

    fn deliver(self, listener: &Listener) {
        self.messages
            .iter()
            .for_each(|(level, text)| listener.hear(*level, text));
        if self.missed > 0 {
            let text = format!(
                "{} more messages did not fit the {} MiB that may wait",
                self.missed,
                MAILBOX_SIZE >> 20
            );
            listener.hear(Level::Warn, &CString::new(text).unwrap_or_default());
        }
    }
}

/// Keeps a listener attached to an instance until it is dropped.
pub struct Subscription(Arc<Listener>);

impl Subscription {
    /// Attaches a listener to the instance of the current command.
    pub fn new(listener: Listener) -> Self {
        let listener = Arc::new(listener);
        let subscriber = Subscriber {
            audience: AUDIENCE.get(),
            listener: listener.clone(),
            mailbox: Mailbox::default(),
        };
        SUBSCRIBERS.lock().push(subscriber);
        Self(listener)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        deliver_mail();
        SUBSCRIBERS
            .lock()
            .retain(|subscriber| !Arc::ptr_eq(&subscriber.listener, &self.0));
    }
}

/// The listeners of the instance that this thread works for. No lock is held while they are called.
pub fn listeners() -> Vec<Arc<Listener>> {
    let subscribers = SUBSCRIBERS.lock();
    let ours = subscribers
        .iter()
        .filter(|subscriber| subscriber.audience == AUDIENCE.get());
    ours.map(|subscriber| subscriber.listener.clone()).collect()
}

/// Gives a message of the driver's to the listeners of the instance that this thread works for.
pub fn tell(level: Level, text: &CStr) {
    if !guest::is_driver_thread() {
        deliver_mail();
        return listeners().iter().for_each(|listener| listener.hear(level, text));
    }
    for subscriber in SUBSCRIBERS.lock().iter_mut() {
        if subscriber.audience == AUDIENCE.get() && subscriber.listener.wants(level) {
            subscriber.mailbox.post(level, text);
            HAS_MAIL.store(true, Ordering::Release);
        }
    }
}

/// Calls the listeners of the current command's instance with the messages that are waiting for them.
#[inline]
pub fn deliver_mail() {
    if HAS_MAIL.load(Ordering::Acquire) {
        empty_mailboxes();
    }
}

#[cold]
fn empty_mailboxes() {
    let mut subscribers = SUBSCRIBERS.lock();
    let ours = subscribers
        .iter_mut()
        .filter(|subscriber| subscriber.audience == AUDIENCE.get());
    let take = |subscriber: &mut Subscriber| (subscriber.listener.clone(), std::mem::take(&mut subscriber.mailbox));
    let mail: Vec<_> = ours.map(take).collect();
    HAS_MAIL.store(
        subscribers.iter().any(|subscriber| subscriber.mailbox.bytes > 0),
        Ordering::Release,
    );
    drop(subscribers);
    mail.into_iter()
        .for_each(|(listener, mailbox)| mailbox.deliver(&listener));
}

/// What each of the two extensions calls a level.
fn severities(level: Level) -> (Severity, Report) {
    match level {
        Level::Error => (Severity::ERROR, Report::ERROR),
        Level::Warn => (Severity::WARNING, Report::WARNING),
        Level::Info => (Severity::INFO, Report::INFORMATION),
        Level::Debug | Level::Trace => (Severity::VERBOSE, Report::DEBUG),
    }
}

impl Listener {
    fn wants(&self, level: Level) -> bool {
        let (severity, flags) = severities(level);
        match self {
            Self::Utils(info) => info.message_severity.intersects(severity) && info.message_type.intersects(GENERAL),
            Self::Report(info) => info.flags.intersects(flags),
        }
    }

    /// Passes on a message of the driver's, if this listener wants it.
    fn hear(&self, level: Level, text: &CStr) {
        let (severity, flags) = severities(level);
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default()
            .message_id_name(SENDER)
            .message(text);
        self.utils(severity, GENERAL, &data);
        self.report(flags, Subject::default(), SENDER, text);
    }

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
            unsafe {
                callback(
                    flags,
                    ty,
                    object,
                    location,
                    code,
                    prefix.as_ptr(),
                    text.as_ptr(),
                    info.p_user_data,
                )
            };
        }
    }
}

/// The type and handle of a report's object, its location and its code.
pub type Subject = (vk::DebugReportObjectTypeEXT, u64, usize, i32);
