//! Collects what the driver says through `VK_EXT_debug_utils`.

use std::ffi::c_void;
use std::sync::Mutex;

use ash::vk;

/// The warnings and errors received so far.
#[derive(Default)]
pub(super) struct Messages(Mutex<Vec<String>>);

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

    /// Removes and returns all messages.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

unsafe extern "system" fn receive(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    user: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the driver passes valid callback data, and the pointer that `messenger_info` gave it.
    let (messages, text) = unsafe {
        (
            &*user.cast::<Messages>(),
            (*data).message_as_c_str().unwrap_or_default(),
        )
    };
    messages.0.lock().unwrap().push(text.to_string_lossy().into_owned());
    vk::FALSE
}
