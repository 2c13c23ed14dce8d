//! What the driver advertises: extensions and features in [`table`], then [`limits`] and [`properties`]. A
//! [`Profile`] lowers them.

mod features;
mod identity;
mod limits;
mod profile;
pub mod properties;
pub mod table;

use std::ffi::c_char;

use ash::vk;
use device::{Error, Result};

use self::features::Features;
pub use self::identity::Identity;
pub use self::limits::{DESCRIPTORS, MEMORY_FLAGS, QUEUE_FAMILIES};
pub use self::profile::Profile;
use crate::abi::{self, Chain, slice};

/// The version of Vulkan that the driver implements.
pub const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 335);

/// Whether memory, semaphores and fences can be exported and imported as file descriptors.
pub const HAS_FILE_DESCRIPTORS: bool = cfg!(target_os = "linux");

/// What the application asked for, which decides the commands that it can look up.
#[derive(Clone)]
pub struct Enabled {
    /// The `n` of Vulkan 1.`n`.
    pub minor_version: u32,
    pub extensions: Vec<&'static str>,
}

/// An extension that the driver has.
pub struct Extension {
    /// Its name.
    pub name: &'static str,
    /// The revision of its specification.
    pub revision: u32,
    /// Its feature structure.
    pub features: Option<Features>,
}

const fn extension(name: &'static str, revision: u32) -> Extension {
    Extension {
        name,
        revision,
        features: None,
    }
}

impl Extension {
    const fn with(self, features: Features) -> Self {
        Self {
            features: Some(features),
            ..self
        }
    }
}

/// Every feature structure.
fn feature_structures() -> impl Iterator<Item = Features> {
    let of_extensions = table::DEVICE_EXTENSIONS
        .iter()
        .filter_map(|extension| extension.features);
    [table::BASE_FEATURES]
        .into_iter()
        .chain(table::CORE_FEATURES.iter().copied())
        .chain(of_extensions)
}

fn feature_structure(tag: vk::StructureType) -> Option<Features> {
    feature_structures().find(|features| features.tag() == tag)
}

/// Answers `vkGetPhysicalDeviceFeatures2`.
///
/// # Safety
/// The chain of `out` must be well formed, and ours to fill.
pub unsafe fn write_features(profile: Option<&Profile>, out: &mut vk::PhysicalDeviceFeatures2) {
    let write = |features: Features, link| {
        // SAFETY: the link is a structure of these features, and ours to fill.
        unsafe {
            features.write(link);
            for (_, member) in beyond(profile, features, link) {
                member.write(vk::FALSE);
            }
        }
    };
    write(table::BASE_FEATURES, std::ptr::from_mut(out).cast());
    // SAFETY: each link is a structure of the type that its `sType` tells.
    unsafe {
        for link in out.links() {
            if let Some(features) = feature_structure((*link).s_type) {
                write(features, link);
            }
        }
    }
}

/// The name and the address of each feature that a structure has and the profile lacks.
///
/// # Safety
/// `link` must point to a structure of these features.
unsafe fn beyond(
    profile: Option<&Profile>,
    features: Features,
    link: *mut vk::BaseOutStructure<'static>,
) -> Vec<(String, *mut vk::Bool32)> {
    // SAFETY: the caller's promise.
    let excess = |profile: &Profile| unsafe { features.excess(link, |name| profile.has(name)) };
    profile.map(excess).unwrap_or_default()
}

/// Refuses a device that asks for features that the driver or the profile lacks, and names them.
///
/// # Safety
/// `info` must follow valid usage.
pub unsafe fn check_features(profile: Option<&Profile>, info: &vk::DeviceCreateInfo) -> Result<()> {
    let mut missing = Vec::new();
    let mut excess = Vec::new();
    // SAFETY: each link is a structure of the type that its `sType` tells, and `pEnabledFeatures` is null or valid.
    unsafe {
        let enabled = info.p_enabled_features.as_ref().copied().unwrap_or_default();
        let mut base = vk::PhysicalDeviceFeatures2::default().features(enabled);
        for link in info.links().chain([(&raw mut base).cast()]) {
            if let Some(features) = feature_structure((*link).s_type) {
                missing.extend(features.missing(link));
                excess.extend(beyond(profile, features, link).into_iter().map(|(name, _)| name));
            }
        }
    }
    let code = vk::Result::ERROR_FEATURE_NOT_PRESENT;
    refuse(code, "features", missing)?;
    profile.map_or(Ok(()), |profile| profile.refuse_lacking(code, &excess))
}

/// The requested extensions, unless the table lacks some; the error names those.
///
/// # Safety
/// `names` must point to `count` strings.
pub unsafe fn enable(
    table: &'static [Extension],
    names: *const *const c_char,
    count: u32,
) -> Result<Vec<&'static str>> {
    let mut enabled = Vec::new();
    let mut missing = Vec::new();
    // SAFETY: the caller's promise.
    for name in unsafe { slice(names, count).iter().map(|&name| abi::string(name)) } {
        match table.iter().find(|extension| extension.name == name) {
            Some(extension) => enabled.push(extension.name),
            None => missing.push(name.escape_debug().to_string()),
        }
    }
    refuse(vk::Result::ERROR_EXTENSION_NOT_PRESENT, "extensions", missing).map(|()| enabled)
}

fn refuse(code: vk::Result, kind: &str, missing: Vec<String>) -> Result<()> {
    if missing.is_empty() {
        Ok(())
    } else {
        Err(Error::new(code, format!("unsupported {kind}: {}", missing.join(", "))))
    }
}

/// Answers `vkEnumerate*ExtensionProperties`.
///
/// # Safety
/// Unless null, `out` must point to `*count` items.
pub unsafe fn enumerate(
    table: impl IntoIterator<Item = &'static Extension>,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    if !layer.is_null() {
        return vk::Result::ERROR_LAYER_NOT_PRESENT;
    }
    // SAFETY: the caller's promise.
    unsafe {
        abi::enumerate_with(table, count, out, |out, extension| {
            abi::write_string(&mut out.extension_name, extension.name);
            out.spec_version = extension.revision;
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::*;

    #[test]
    fn structures_agree_on_each_feature() {
        let mut answers = HashMap::new();
        let mut tags = HashSet::new();
        for features in feature_structures() {
            assert!(tags.insert(features.tag()), "{:?} has two rows", features.tag());
            for (name, supported) in features.members() {
                assert_eq!(*answers.entry(name.clone()).or_insert(supported), supported, "{name}");
            }
        }
        assert_eq!((answers["logic_op"], answers["protected_memory"]), (true, false));
    }

    #[test]
    fn the_printed_members_fill_each_structure() {
        for features in feature_structures() {
            let size = size_of::<vk::BaseOutStructure>() + size_of::<vk::Bool32>() * features.members().len();
            assert_eq!(size.next_multiple_of(8), features.size, "{:?}", features.tag());
        }
    }
}
