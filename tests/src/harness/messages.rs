//! Collects what the driver says through `VK_EXT_debug_utils`.

use std::ffi::c_void;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use ash::vk;

/// The warnings and errors received so far, each with the thread that raised it.
#[derive(Default)]
pub(super) struct Messages(Mutex<Vec<(ThreadId, String)>>);

impl Messages {
    /// Describes a messenger that reports to `self`, which must outlive it.
    pub fn messenger_info(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
        type Kind = vk::DebugUtilsMessageTypeFlagsEXT;
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Kind::GENERAL | Kind::VALIDATION | Kind::PERFORMANCE)
            .pfn_user_callback(Some(receive))
            .user_data(std::ptr::from_ref(self).cast_mut().cast())
    }

    /// Removes all messages and returns this test's. Tests that share a process can be told apart only by thread.
    pub fn take(&self) -> Vec<String> {
        let alone = super::child::is_child();
        let all = std::mem::take(&mut *self.0.lock().unwrap());
        all.into_iter().filter(|(from, _)| alone || *from == thread::current().id()).map(|(_, text)| text).collect()
    }
}

unsafe extern "system" fn receive(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    user: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the driver passes valid callback data, and the pointer that `messenger_info` gave it.
    let (messages, text) = unsafe { (&*user.cast::<Messages>(), (*data).message_as_c_str().unwrap_or_default()) };
    messages.0.lock().unwrap().push((thread::current().id(), text.to_string_lossy().into_owned()));
    vk::FALSE
}
