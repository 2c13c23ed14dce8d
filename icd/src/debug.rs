//! `VK_EXT_debug_utils`, and the older `VK_EXT_debug_report` and `VK_EXT_debug_marker`.

use std::ffi::{CStr, c_char};

use ash::vk::{self, Handle};
use device::Device;
use device::Result;
use device::command::CommandBuffer;

use crate::abi::{Allocator, Chain, Object, entry_points, object, string};
use crate::listeners::{Listener, Subscription, listeners};
use crate::logical_device::Queue;
use crate::resource::lifetimes;

entry_points! {
    PFN_vkCreateDebugUtilsMessengerEXT => create_messenger ["VK_EXT_debug_utils"];
    PFN_vkDestroyDebugUtilsMessengerEXT => destroy::<vk::DebugUtilsMessengerEXT> ["VK_EXT_debug_utils"];
    PFN_vkSubmitDebugUtilsMessageEXT => submit_message ["VK_EXT_debug_utils"];
    PFN_vkSetDebugUtilsObjectNameEXT => set_name ["VK_EXT_debug_utils"];
    PFN_vkSetDebugUtilsObjectTagEXT => set_tag::<vk::DebugUtilsObjectTagInfoEXT> ["VK_EXT_debug_utils"];
    PFN_vkQueueBeginDebugUtilsLabelEXT => begin_queue_label ["VK_EXT_debug_utils"];
    PFN_vkQueueInsertDebugUtilsLabelEXT => label::<vk::Queue> ["VK_EXT_debug_utils"];
    PFN_vkQueueEndDebugUtilsLabelEXT => end_queue_label ["VK_EXT_debug_utils"];
    PFN_vkCmdBeginDebugUtilsLabelEXT => begin_label ["VK_EXT_debug_utils"];
    PFN_vkCmdInsertDebugUtilsLabelEXT => label::<vk::CommandBuffer> ["VK_EXT_debug_utils"];
    PFN_vkCmdEndDebugUtilsLabelEXT => end_label ["VK_EXT_debug_utils"];
    PFN_vkCreateDebugReportCallbackEXT => create_callback ["VK_EXT_debug_report"];
    PFN_vkDestroyDebugReportCallbackEXT => destroy::<vk::DebugReportCallbackEXT> ["VK_EXT_debug_report"];
    PFN_vkDebugReportMessageEXT => report_message ["VK_EXT_debug_report"];
    PFN_vkDebugMarkerSetObjectNameEXT => set_marker_name ["VK_EXT_debug_marker"];
    PFN_vkDebugMarkerSetObjectTagEXT => set_tag::<vk::DebugMarkerObjectTagInfoEXT> ["VK_EXT_debug_marker"];
    PFN_vkCmdDebugMarkerBeginEXT => begin_marker ["VK_EXT_debug_marker"];
    PFN_vkCmdDebugMarkerInsertEXT => marker ["VK_EXT_debug_marker"];
    PFN_vkCmdDebugMarkerEndEXT => end_label ["VK_EXT_debug_marker"];
}

object!(vk::DebugUtilsMessengerEXT => Subscription);
object!(vk::DebugReportCallbackEXT => Subscription);

fn messenger(info: &vk::DebugUtilsMessengerCreateInfoEXT) -> Listener {
    let copy = vk::DebugUtilsMessengerCreateInfoEXT::default().message_severity(info.message_severity);
    Listener::Utils(
        copy.message_type(info.message_type)
            .pfn_user_callback(info.pfn_user_callback)
            .user_data(info.p_user_data),
    )
}

fn callback(info: &vk::DebugReportCallbackCreateInfoEXT) -> Listener {
    let copy = vk::DebugReportCallbackCreateInfoEXT::default().flags(info.flags);
    Listener::Report(copy.pfn_callback(info.pfn_callback).user_data(info.p_user_data))
}

/// The listeners that want to hear about the creation of an instance.
pub fn during_creation(info: &vk::InstanceCreateInfo) -> Vec<Subscription> {
    // SAFETY: valid usage.
    let (messenger_info, callback_info) = unsafe { (info.find(), info.find()) };
    let listeners = messenger_info
        .map(messenger)
        .into_iter()
        .chain(callback_info.map(callback));
    listeners.map(Subscription::new).collect()
}

fn create_messenger(
    _: vk::Instance,
    info: &vk::DebugUtilsMessengerCreateInfoEXT,
    _: Allocator,
    out: &mut vk::DebugUtilsMessengerEXT,
) {
    *out = Object::create(Subscription::new(messenger(info)));
}

fn create_callback(
    _: vk::Instance,
    info: &vk::DebugReportCallbackCreateInfoEXT,
    _: Allocator,
    out: &mut vk::DebugReportCallbackEXT,
) {
    *out = Object::create(Subscription::new(callback(info)));
}

fn destroy<H: Object>(_: vk::Instance, handle: H, _: Allocator) {
    // SAFETY: valid usage: the application gives the handle up.
    unsafe { handle.destroy() }
}

fn submit_message(
    _: vk::Instance,
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    types: vk::DebugUtilsMessageTypeFlagsEXT,
    data: &vk::DebugUtilsMessengerCallbackDataEXT,
) {
    listeners()
        .iter()
        .for_each(|listener| listener.utils(severity, types, data));
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn report_message(
    _: vk::Instance,
    flags: vk::DebugReportFlagsEXT,
    ty: vk::DebugReportObjectTypeEXT,
    object: u64,
    location: usize,
    code: i32,
    prefix: *const c_char,
    text: *const c_char,
) {
    // SAFETY: valid usage: both are terminated strings.
    let (prefix, text) = unsafe { (CStr::from_ptr(prefix), CStr::from_ptr(text)) };
    listeners()
        .iter()
        .for_each(|listener| listener.report(flags, (ty, object, location, code), prefix, text));
}

/// The driver's messages name pipelines, and the sanitizer's reports name resources too.
fn set_name(device: &Device, info: &vk::DebugUtilsObjectNameInfoEXT) {
    // SAFETY: valid usage: the name is null or a string.
    let name = || Some(unsafe { string(info.p_object_name) }.into_owned()).filter(|name| !name.is_empty());
    if info.object_type == vk::ObjectType::PIPELINE {
        // SAFETY: valid usage: the handle is a live pipeline.
        *unsafe { vk::Pipeline::from_raw(info.object_handle).get() }.name.lock() = name();
    } else if let Some(registry) = device.registry() {
        // SAFETY: valid usage: the handle is a live one of this type.
        unsafe { lifetimes::set_name(registry, info.object_type, info.object_handle, name()) };
    }
}

fn set_marker_name(device: &Device, info: &vk::DebugMarkerObjectNameInfoEXT) {
    let newer = vk::DebugUtilsObjectNameInfoEXT {
        // The types of Vulkan 1.0 have the same numbers in both extensions.
        object_type: vk::ObjectType::from_raw(info.object_type.as_raw()),
        object_handle: info.object,
        p_object_name: info.p_object_name,
        ..Default::default()
    };
    set_name(device, &newer);
}

fn begin_queue_label(queue: &Queue, label: &vk::DebugUtilsLabelEXT) -> Result<()> {
    // SAFETY: valid usage: the name is a string.
    let name = unsafe { string(label.p_label_name) };
    queue.device.mark_label(queue.index, Some(&name))
}

fn end_queue_label(queue: &Queue) -> Result<()> {
    queue.device.mark_label(queue.index, None)
}

fn begin_label(commands: &mut CommandBuffer, label: &vk::DebugUtilsLabelEXT) {
    // SAFETY: valid usage: the name is a string.
    commands.begin_label(|| unsafe { string(label.p_label_name) }.into_owned());
}

fn begin_marker(commands: &mut CommandBuffer, marker: &vk::DebugMarkerMarkerInfoEXT) {
    // SAFETY: valid usage: the name is a string.
    commands.begin_label(|| unsafe { string(marker.p_marker_name) }.into_owned());
}

fn end_label(commands: &mut CommandBuffer) {
    commands.end_label();
}

// Tags, and labels and markers that enclose nothing, are for other tools.

fn set_tag<Info>(_: vk::Device, _: *const Info) {}

fn marker(_: vk::CommandBuffer, _: *const vk::DebugMarkerMarkerInfoEXT) {}

fn label<H>(_: H, _: *const vk::DebugUtilsLabelEXT) {}
