//! What the driver advertises: extensions and features in [`table`], then [`limits`] and [`properties`].

mod limits;
pub mod properties;
pub mod table;

use std::ffi::c_char;

use ash::vk;
use device::{Error, Result};

use crate::abi::{self, Chain, slice, slice_mut};

/// The version of Vulkan that the driver implements.
pub const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 335);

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
    Extension { name, revision, features: None }
}

impl Extension {
    const fn with(self, ty: vk::StructureType, members: &'static str) -> Self {
        Self { features: Some(Features::new(ty, members)), ..self }
    }
}

/// A structure of features.
#[derive(Clone, Copy)]
pub struct Features {
    ty: vk::StructureType,
    members: &'static str,
}

impl Features {
    const fn new(ty: vk::StructureType, members: &'static str) -> Self {
        Self { ty, members }
    }

    /// Every feature structure.
    pub fn all() -> impl Iterator<Item = Self> {
        let of_extensions = table::DEVICE_EXTENSIONS.iter().filter_map(|extension| extension.features);
        [table::BASE_FEATURES].into_iter().chain(table::CORE_FEATURES.iter().copied()).chain(of_extensions)
    }

    /// The name of each member, and whether the driver has it.
    pub fn members(self) -> impl Iterator<Item = (&'static str, bool)> {
        self.members.split(' ').map(|name| name.strip_prefix('!').map_or((name, true), |name| (name, false)))
    }

    /// The feature structures in a chain, each with the address of its members.
    fn among(chain: &impl Chain) -> impl Iterator<Item = (Self, *mut vk::Bool32)> {
        // SAFETY: a link starts with `sType`, and the members of a feature structure follow its `pNext`.
        chain
            .links()
            .filter_map(|link| unsafe { Some((Self::all().find(|it| it.ty == (*link).s_type)?, link.add(1).cast())) })
    }

    /// # Safety
    /// `values` must be the members of this structure.
    unsafe fn write(self, values: *mut vk::Bool32) {
        // SAFETY: the caller's promise.
        let values = unsafe { slice_mut(values, self.members().count() as u32) };
        values.iter_mut().zip(self.members()).for_each(|(value, (_, supported))| *value = supported.into());
    }
}

/// Answers `vkGetPhysicalDeviceFeatures2`.
pub fn write_features(out: &mut vk::PhysicalDeviceFeatures2) {
    // SAFETY: each address is that of the members of its structure, which is ours to fill.
    unsafe {
        table::BASE_FEATURES.write((&raw mut out.features).cast());
        Features::among(out).for_each(|(features, values)| features.write(values));
    }
}

/// Refuses a device that asks for features that the driver lacks, and names them.
pub fn check_features(info: &vk::DeviceCreateInfo) -> Result<()> {
    let base = (table::BASE_FEATURES, info.p_enabled_features.cast::<vk::Bool32>().cast_mut());
    let missing = Features::among(info).chain([base]).flat_map(|(features, values)| {
        // SAFETY: the address is null, or that of the members of this structure.
        let values = unsafe { slice(values, features.members().count() as u32) };
        features.members().zip(values).filter(|&((_, supported), &value)| value != vk::FALSE && !supported)
    });
    refuse(vk::Result::ERROR_FEATURE_NOT_PRESENT, "features", missing.map(|((name, _), _)| name.into()).collect())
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
    let (mut enabled, mut missing) = (Vec::new(), Vec::new());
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
    table: &[Extension],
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
        let (mut answers, mut types) = (HashMap::new(), HashSet::new());
        for features in Features::all() {
            assert!(types.insert(features.ty), "{:?} has two rows", features.ty);
            for (name, supported) in features.members() {
                assert_eq!(*answers.entry(name).or_insert(supported), supported, "{name}");
            }
        }
        assert_eq!(table::BASE_FEATURES.members().count() * 4, size_of::<vk::PhysicalDeviceFeatures>());
    }
}
