//! The table of all entry points, and the look-ups in it.

use std::ffi::c_char;
use std::sync::LazyLock;

use ash::vk;
use rustc_hash::FxHashMap;

use crate::abi::entry::{Entry, Level};
use crate::abi::{entry_points, string};
use crate::instance::Instance;
use crate::logical_device::LogicalDevice;
use crate::support::table::DEVICE_EXTENSIONS;

/// Every module's rows.
const TABLES: &[&[Entry]] = &[
    ENTRY_POINTS,
    crate::command::absent_state::ENTRY_POINTS,
    crate::command::buffer::ENTRY_POINTS,
    crate::command::by_address::ENTRY_POINTS,
    crate::command::draw::ENTRY_POINTS,
    crate::command::generated::ENTRY_POINTS,
    crate::command::mesh::ENTRY_POINTS,
    crate::command::order::ENTRY_POINTS,
    crate::command::render_pass::ENTRY_POINTS,
    crate::command::rendering::ENTRY_POINTS,
    crate::command::shading_rate::ENTRY_POINTS,
    crate::command::state::ENTRY_POINTS,
    crate::cooperative_matrix::ENTRY_POINTS,
    crate::debug::ENTRY_POINTS,
    crate::instance::ENTRY_POINTS,
    crate::logical_device::ENTRY_POINTS,
    crate::physical_device::ENTRY_POINTS,
    crate::pipelines::binary::ENTRY_POINTS,
    crate::pipelines::cache::ENTRY_POINTS,
    crate::pipelines::create::ENTRY_POINTS,
    crate::pipelines::shader_object::ENTRY_POINTS,
    crate::pipelines::stage::ENTRY_POINTS,
    crate::pipelines::tracing::ENTRY_POINTS,
    crate::private_data::ENTRY_POINTS,
    crate::query::ENTRY_POINTS,
    crate::rays::build::ENTRY_POINTS,
    crate::rays::copy::ENTRY_POINTS,
    crate::rays::deferred::ENTRY_POINTS,
    crate::rays::structure::ENTRY_POINTS,
    crate::resource::binding::ENTRY_POINTS,
    crate::resource::buffer::ENTRY_POINTS,
    crate::resource::descriptor_buffer::ENTRY_POINTS,
    crate::resource::descriptor_heap::ENTRY_POINTS,
    crate::resource::descriptor_set::ENTRY_POINTS,
    crate::resource::descriptor_update::ENTRY_POINTS,
    crate::resource::format::ENTRY_POINTS,
    crate::resource::host_copy::ENTRY_POINTS,
    crate::resource::image::ENTRY_POINTS,
    crate::resource::memory::ENTRY_POINTS,
    #[cfg(target_os = "linux")]
    crate::resource::memory_files::ENTRY_POINTS,
    crate::resource::sampler::ENTRY_POINTS,
    crate::resource::sparse::ENTRY_POINTS,
    crate::resource::transfer::ENTRY_POINTS,
    crate::submit::ENTRY_POINTS,
    crate::sync::ENTRY_POINTS,
    #[cfg(target_os = "linux")]
    crate::sync_files::ENTRY_POINTS,
    crate::wsi::headless::ENTRY_POINTS,
    #[cfg(target_os = "macos")]
    crate::wsi::metal::ENTRY_POINTS,
    crate::wsi::present::ENTRY_POINTS,
    crate::wsi::surface::ENTRY_POINTS,
    crate::wsi::swapchain::ENTRY_POINTS,
    #[cfg(target_os = "linux")]
    crate::wsi::wayland::ENTRY_POINTS,
    #[cfg(windows)]
    crate::wsi::win32::ENTRY_POINTS,
    #[cfg(target_os = "linux")]
    crate::wsi::x11::ENTRY_POINTS,
];

entry_points! {
    PFN_vkGetDeviceProcAddr => for_device [1.0];
}

/// A command's name without its vendor tag, and the tag.
fn split_tag(name: &str) -> (&str, &str) {
    let stem = name.strip_suffix("KHR").or(name.strip_suffix("EXT")).unwrap_or(name);
    name.split_at(stem.len())
}

/// The command with this name, if a core version up to 1.`minor_version` or an `available` extension provides it.
fn find(name: &str, minor_version: u32, available: impl Fn(&str) -> bool) -> Option<(Level, *const ())> {
    static BY_STEM: LazyLock<FxHashMap<&str, &Entry>> = LazyLock::new(|| {
        let entries = TABLES.iter().copied().flatten();
        #[cfg(debug_assertions)]
        crate::abi::coverage::watch(
            entries
                .clone()
                .map(|entry| (&entry.signature["PFN_".len()..], (entry.resolve)().1)),
        );
        entries
            .map(|entry| (split_tag(&entry.signature["PFN_".len()..]).0, entry))
            .collect()
    });
    let (stem, tag) = split_tag(name);
    let entry = BY_STEM.get(stem)?;
    let has_no_other_form = name.ends_with("NV") || entry.providers.len() == 1 && entry.signature.ends_with(name);
    let provides = |provider: &&str| match provider.strip_prefix("1.") {
        Some(minor) => tag.is_empty() && minor.parse().is_ok_and(|minor: u32| minor <= minor_version),
        None => (provider.get(3..6) == Some(tag) || has_no_other_form) && available(provider),
    };
    entry.providers.iter().any(provides).then(entry.resolve)
}

/// What `vkGetInstanceProcAddr` finds: global commands without an instance, and all others with one.
pub fn for_instance(instance: Option<&Instance>, name: &str) -> Option<(Level, *const ())> {
    let available = |extension: &str| {
        instance.is_some_and(|instance| instance.enabled.extensions.contains(&extension))
            || DEVICE_EXTENSIONS.iter().any(|known| known.name == extension)
    };
    find(name, u32::MAX, available).filter(|&(level, _)| (level == Level::Global) == instance.is_none())
}

fn for_device(device: &LogicalDevice, name: *const c_char) -> vk::PFN_vkVoidFunction {
    // SAFETY: valid usage: the name is a string.
    let (name, enabled) = (unsafe { string(name) }, &device.enabled);
    let (level, address) = find(&name, enabled.minor_version, |extension| {
        enabled.extensions.contains(&extension)
    })?;
    function(address).filter(|_| level == Level::Device)
}

/// The address of a function, in the form that look-ups return.
pub fn function(address: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: both are one pointer, and whoever calls the function casts it to its real type first.
    unsafe { std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(address) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::support::table::INSTANCE_EXTENSIONS;

    #[test]
    fn each_command_has_one_row_and_advertised_providers() {
        let mut stems = HashSet::new();
        for entry in TABLES.iter().copied().flatten() {
            assert!(
                stems.insert(split_tag(entry.signature).0),
                "{} has two rows",
                entry.signature
            );
            for provider in entry.providers.iter().filter(|provider| !provider.starts_with("1.")) {
                let known = DEVICE_EXTENSIONS
                    .iter()
                    .chain(INSTANCE_EXTENSIONS)
                    .any(|it| it.name == *provider);
                assert!(
                    known,
                    "{provider}, which provides {}, is not advertised",
                    entry.signature
                );
            }
        }
    }
}
