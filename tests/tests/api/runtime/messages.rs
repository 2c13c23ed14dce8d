//! Who hears the driver's messages, and on which thread.

use std::ffi::{c_char, c_void};
use std::sync::Mutex;
use std::thread::ThreadId;

use swiftlet_tests::ash::ext::{debug_report, debug_utils};

use super::*;

/// Each call of a callback: the number that it was registered with, and its thread.
static HEARD: Mutex<Vec<(usize, ThreadId)>> = Mutex::new(Vec::new());

fn hear(number: *mut c_void) -> vk::Bool32 {
    HEARD.lock().unwrap().push((number.addr(), std::thread::current().id()));
    vk::FALSE
}

extern "system" fn utils_callback(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    _: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    number: *mut c_void,
) -> vk::Bool32 {
    hear(number)
}

extern "system" fn report_callback(
    _: vk::DebugReportFlagsEXT,
    _: vk::DebugReportObjectTypeEXT,
    _: u64,
    _: usize,
    _: i32,
    _: *const c_char,
    _: *const c_char,
    number: *mut c_void,
) -> vk::Bool32 {
    hear(number)
}

#[test]
#[expect(deprecated, reason = "programs still use `VK_EXT_debug_report`")]
fn a_workers_message_reaches_live_callbacks_on_the_thread_that_waits() {
    child(&[("SWIFTLET_TIMEOUT", "1")], || {
        let gpu = Gpu::new();
        let utils = debug_utils::Instance::new(&gpu.entry, &gpu.instance);
        let report = debug_report::Instance::new(&gpu.entry, &gpu.instance);
        let messenger = |number| {
            vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
                .pfn_user_callback(Some(utils_callback))
                .user_data(std::ptr::without_provenance_mut(number))
        };
        let callback = vk::DebugReportCallbackCreateInfoEXT::default()
            .flags(vk::DebugReportFlagsEXT::ERROR)
            .pfn_callback(Some(report_callback))
            .user_data(std::ptr::without_provenance_mut(3));
        // SAFETY: each listener is destroyed once, before the instance.
        unsafe {
            let [early, late] =
                [1, 2].map(|number| utils.create_debug_utils_messenger(&messenger(number), None).unwrap());
            let callback = report.create_debug_report_callback(&callback, None).unwrap();
            let spinner = Spinner::start(&gpu, gpu.queue, &Spinner::shader(), c"spinner");
            utils.destroy_debug_utils_messenger(early, None);
            assert_eq!(finish(&gpu, spinner.fence), LOST);
            let this = std::thread::current().id();
            assert_eq!(HEARD.lock().unwrap().clone(), [(2, this), (3, this)]);
            utils.destroy_debug_utils_messenger(late, None);
            report.destroy_debug_report_callback(callback, None);
        }
        assert_eq!(gpu.messages().len(), 1);
    });
}

#[test]
fn misspelt_settings_get_one_warning_each_with_the_nearest_name() {
    // On Windows the wrong case is no mistake.
    let log = if cfg!(windows) { "SWIFTLET_LGO" } else { "swiftlet_log" };
    let environment = [
        ("SWIFTLET_THRAEDS", "2"),
        (log, "off"),
        ("SWIFTLET_DEBUG", "no-tails, no-unrol"),
    ];
    let output = child(&environment, || drop([Gpu::new(), Gpu::new()]));
    let lines: Vec<&str> = output.stderr.lines().collect();
    assert_eq!(lines.len(), 3, "{lines:#?}");
    for (wrong, right) in [
        ("SWIFTLET_THRAEDS", "SWIFTLET_THREADS"),
        (log, "SWIFTLET_LOG"),
        ("no-unrol", "no-unroll"),
    ] {
        assert!(
            lines
                .iter()
                .any(|line| line.contains(&format!("{wrong:?}")) && line.ends_with(right)),
            "{lines:#?}"
        );
    }
}
