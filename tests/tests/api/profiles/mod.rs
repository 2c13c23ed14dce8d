//! `SWIFTLET_PROFILE`: programs that assume too much pass on the whole driver, and are caught with a profile.

mod assumptions;
mod files;
mod reported;
mod subgroups;

use std::fmt::Debug;

use serde_json::{Value, json};
use swiftlet_tests::*;

/// A file with one profile, which has one block of capabilities.
fn profile(version: &str, block: Value) -> Value {
    json!({
        "capabilities": { "all": block },
        "profiles": { "VP_TEST": { "api-version": version, "capabilities": ["all"] } },
    })
}

/// A block with some limits of Vulkan 1.0.
fn limits(limits: Value) -> Value {
    json!({ "properties": { "VkPhysicalDeviceProperties": { "limits": limits } } })
}

/// Runs `body` once for each setting. A string is the variable's value, and anything else is the content of a file.
fn run_with<T: Debug>(settings: &[Value], body: impl FnOnce() -> T) -> Vec<ChildOutput> {
    if is_child() {
        return children(&[], body);
    }
    let folder = tempfile::tempdir().unwrap();
    let value = |(index, setting): (usize, &Value)| match setting.as_str() {
        Some(value) => value.to_owned(),
        None => {
            let path = folder.path().join(format!("{index}.json"));
            std::fs::write(&path, setting.to_string()).unwrap();
            path.to_str().unwrap().to_owned()
        }
    };
    let values: Vec<_> = settings.iter().enumerate().map(value).collect();
    let environments = Vec::from_iter(values.iter().map(|value| [("SWIFTLET_PROFILE", value.as_str())]));
    children(&Vec::from_iter(environments.iter().map(|one| &one[..])), body)
}

/// Checks what `body` returns with each setting of [`run_with`].
#[track_caller]
fn assert_gives<T: Debug>(cases: &[(Value, T)], body: impl FnOnce() -> T) {
    let settings = Vec::from_iter(cases.iter().map(|(setting, _)| setting.clone()));
    for (output, (setting, expected)) in run_with(&settings, body).iter().zip(cases) {
        assert_eq!(output.value, format!("{expected:?}"), "with {setting}");
    }
}

/// Fills in one structure of properties.
fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(gpu: &Gpu) -> T {
    let mut structure = T::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut structure);
    // SAFETY: the physical device belongs to the instance.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    structure
}

/// Fills in one structure of features.
fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(gpu: &Gpu) -> T {
    let mut structure = T::default();
    let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut structure);
    // SAFETY: the physical device belongs to the instance.
    unsafe { gpu.instance.get_physical_device_features2(gpu.physical, &mut all) };
    structure
}

/// The names of the device's extensions.
fn extensions(gpu: &Gpu) -> Vec<String> {
    // SAFETY: the physical device belongs to the instance.
    let all = unsafe { gpu.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap();
    let name = |one: &vk::ExtensionProperties| one.extension_name_as_c_str().unwrap().to_string_lossy().into_owned();
    all.iter().map(name).collect()
}
