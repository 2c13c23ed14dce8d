//! Vulkan's names, as profiles spell them.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use serde_json::Value;
use vulkanalia_sys as registry;

/// A name without what tells C's spelling from Rust's: `maxImageDimension2D` is `max_image_dimension_2d`.
pub fn key(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

/// The [`key`] of a constant, which is the same before and after its extension was promoted.
pub fn constant_key(name: &str) -> String {
    let is_noise = |word: &&str| ["BIT", "KHR", "EXT"].contains(word);
    key(&String::from_iter(name.split('_').filter(|word| !is_noise(word))))
}

/// The flags that a profile can lower, by [`constant_key`].
static FLAGS: LazyLock<FxHashMap<String, u64>> = LazyLock::new(|| {
    let mut flags = FxHashMap::default();
    macro_rules! add {
        ($($prefix:literal $family:ident),* $(,)?) => {$(
            let all = registry::$family::all().bits();
            for bit in (0..=all.ilog2()).map(|position| 1 << position) {
                let name = format!("{}{:?}", $prefix, registry::$family::from_bits_truncate(bit));
                flags.insert(constant_key(&name), u64::from(bit));
            }
        )*};
    }
    add! {
        "VK_FORMAT_FEATURE_" FormatFeatureFlags,
        "VK_FORMAT_FEATURE_2_" FormatFeatureFlags2,
        "VK_INDIRECT_COMMANDS_INPUT_MODE_" IndirectCommandsInputModeFlagsEXT,
        "VK_MEMORY_PROPERTY_" MemoryPropertyFlags,
        "VK_QUEUE_" QueueFlags,
        "VK_RESOLVE_MODE_" ResolveModeFlags,
        "VK_SAMPLE_COUNT_" SampleCountFlags,
        "VK_SHADER_STAGE_" ShaderStageFlags,
        "VK_SUBGROUP_FEATURE_" SubgroupFeatureFlags,
    }
    for (name, stages) in [
        ("VK_SHADER_STAGE_ALL", registry::ShaderStageFlags::ALL),
        ("VK_SHADER_STAGE_ALL_GRAPHICS", registry::ShaderStageFlags::ALL_GRAPHICS),
    ] {
        flags.insert(constant_key(name), stages.bits().into());
    }
    flags
});

/// The bits of a list of flags. Those that we do not know are ones that we lack.
pub fn flags(member: &str, value: &Value) -> Result<u64> {
    let bits = |name: &Value| {
        let name = name.as_str().filter(|name| name.starts_with("VK_"))?;
        Some(FLAGS.get(&constant_key(name)).copied().unwrap_or(0))
    };
    let union = |names: &Vec<Value>| names.iter().try_fold(0, |all, name| Some(all | bits(name)?));
    match value.as_array().and_then(union) {
        Some(all) => Ok(all),
        None => bail!("{member:?} is {value}, not a list of Vulkan's flags"),
    }
}

/// The `count` components of a number, a Boolean, an array or an extent.
pub fn numbers(member: &str, value: &Value, count: usize) -> Result<Vec<f64>> {
    let components: Option<Vec<f64>> = match value {
        Value::Bool(truth) => Some(vec![f64::from(*truth)]),
        // Some tools quote a 64-bit number.
        Value::String(digits) => digits.parse::<u64>().ok().map(|number| vec![number as f64]),
        Value::Array(items) => items.iter().map(Value::as_f64).collect(),
        Value::Object(extent) => {
            let sizes = ["width", "height", "depth"]
                .into_iter()
                .filter_map(|axis| extent.get(axis));
            sizes.map(Value::as_f64).collect()
        }
        _ => value.as_f64().map(|number| vec![number]),
    };
    match components {
        Some(components) if components.len() == count => Ok(components),
        _ if count == 1 => bail!("{member:?} is {value}, not a number or a Boolean"),
        _ => bail!("{member:?} is {value}, not {count} numbers"),
    }
}
