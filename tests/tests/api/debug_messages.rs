//! A program's own messages, labels and tags.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use swiftlet_tests::ash::ext;
use swiftlet_tests::*;

#[test]
fn a_messenger_hears_only_the_severities_that_it_chose() {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    let gpu = Gpu::new();
    let utils = ext::debug_utils::Instance::new(&gpu.entry, &gpu.instance);
    for (severity, text) in [(Severity::INFO, c"ignored"), (Severity::WARNING, c"heard")] {
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message(text);
        // SAFETY: the message outlives the call.
        unsafe { utils.submit_debug_utils_message(severity, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL, &data) };
    }
    assert_eq!(gpu.messages(), ["heard"]);
}

unsafe extern "system" fn note_report(
    _: vk::DebugReportFlagsEXT,
    _: vk::DebugReportObjectTypeEXT,
    _: u64,
    location: usize,
    code: i32,
    prefix: *const c_char,
    text: *const c_char,
    reports: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the driver passes two strings, and the pointer that the test gave it.
    let (prefix, text, reports) = unsafe {
        (
            CStr::from_ptr(prefix),
            CStr::from_ptr(text),
            &*reports.cast::<Mutex<Vec<String>>>(),
        )
    };
    reports
        .lock()
        .unwrap()
        .push(format!("{location} {code} {prefix:?} {text:?}"));
    vk::FALSE
}

#[test]
fn a_report_callback_hears_its_kinds_until_it_is_destroyed() {
    use vk::DebugReportFlagsEXT as Kind;
    let gpu = Gpu::new();
    let extension = ext::debug_report::Instance::new(&gpu.entry, &gpu.instance);
    let commands = extension.fp();
    let instance = gpu.instance.handle();
    let reports = Mutex::new(Vec::<String>::new());
    let info = vk::DebugReportCallbackCreateInfoEXT::default()
        .flags(Kind::ERROR)
        .pfn_callback(Some(note_report))
        .user_data((&raw const reports).cast_mut().cast());
    let mut callback = vk::DebugReportCallbackEXT::null();
    // SAFETY: `reports` outlives the callback, and the strings outlive the calls.
    unsafe {
        let report = |kind, text: &CStr| {
            (commands.debug_report_message_ext)(
                instance,
                kind,
                Default::default(),
                0,
                3,
                4,
                c"test".as_ptr(),
                text.as_ptr(),
            );
        };
        (commands.create_debug_report_callback_ext)(instance, &info, std::ptr::null(), &mut callback)
            .result()
            .unwrap();
        report(Kind::DEBUG, c"ignored");
        report(Kind::ERROR, c"heard");
        (commands.destroy_debug_report_callback_ext)(instance, callback, std::ptr::null());
        report(Kind::ERROR, c"too late");
    }
    assert_eq!(*reports.lock().unwrap(), [r#"3 4 "test" "heard""#]);
}

#[test]
fn labels_and_tags_do_not_disturb_the_work_that_they_mark() {
    let gpu = Gpu::new();
    let utils = gpu.extension(ext::debug_utils::Device::new);
    let word = gpu.zeroed(4);
    let label = vk::DebugUtilsLabelEXT::default().label_name(c"fill");
    let tag = vk::DebugUtilsObjectTagInfoEXT::default()
        .object_handle(word.handle)
        .tag_name(1)
        .tag(b"result");
    // SAFETY: each label is ended where it was begun, and the command buffer is recording.
    unsafe {
        assert_eq!(utils.set_debug_utils_object_tag(&tag), Ok(()));
        utils.queue_begin_debug_utils_label(gpu.queue, &label);
        utils.queue_insert_debug_utils_label(gpu.queue, &label);
        gpu.submit(|cmd| {
            utils.cmd_begin_debug_utils_label(cmd.raw, &label);
            utils.cmd_insert_debug_utils_label(cmd.raw, &label);
            cmd.device.cmd_fill_buffer(cmd.raw, word.handle, 0, 4, 7);
            utils.cmd_end_debug_utils_label(cmd.raw);
        });
        utils.queue_end_debug_utils_label(gpu.queue);
    }
    assert_eq!(word.read::<u32>(), [7]);
}
