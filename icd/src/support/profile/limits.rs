//! The limits and other properties of a profile, and how each lowers the driver's.

use anyhow::{Result, ensure};
use ash::vk;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::document::Listing;
use super::features::Offered;
use super::limit_row::{Element, Limit, Rule};
use super::limit_table::{AT_LEAST, GROUPS};
use super::names::{self, key};

/// The sizes of subgroups that shaders can run with.
const SUBGROUP_SIZES: std::ops::RangeInclusive<u32> = 4..=64;

impl Rule {
    /// Of two values for a component, the one that allows a program less.
    fn weaker(self, component: usize, a: f64, b: f64) -> f64 {
        match (self, component) {
            (Self::Flags, _) => (a as u64 & b as u64) as f64,
            (Self::Min | Self::Alignment, _) | (Self::Range, 0) => a.max(b),
            (Self::Max | Self::Chosen | Self::Range, _) => a.min(b),
        }
    }

    /// The least value that is as good as both.
    fn stronger(self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let pairs = a.iter().zip(b).enumerate();
        let stronger = |(component, (&a, &b))| match self {
            Self::Flags => (a as u64 | b as u64) as f64,
            _ if self.weaker(component, a, b) == a => b,
            _ => a,
        };
        pairs.map(stronger).collect()
    }
}

impl Limit {
    fn parse(&self, name: &str, value: &Value) -> Result<Vec<f64>> {
        if self.rule == Rule::Flags {
            return Ok(vec![names::flags(name, value)? as f64]);
        }
        let numbers = names::numbers(name, value, self.least.len())?;
        let is_signed = matches!(self.rule, Rule::Min | Rule::Range);
        ensure!(
            is_signed || numbers.iter().all(|&number| number >= 0.0),
            "{name:?} is {value}, and cannot be negative"
        );
        // Devices report 0 for what does not apply to them.
        let is_power_of_two = (numbers[0] as u64).count_ones() <= 1;
        ensure!(
            is_power_of_two || !matches!(self.rule, Rule::Alignment | Rule::Chosen),
            "{name:?} is {value}, not a power of two"
        );
        Ok(numbers)
    }

    /// What Vulkan requires of a device with this version and these features.
    fn required(&self, offered: &Offered) -> Vec<f64> {
        let raised = self.raised.iter().rfind(|(condition, _)| offered.has(condition));
        raised.map_or(self.least, |(_, value)| value).to_vec()
    }
}

/// The key of a member. Only those for subgroups have another name in the structure of a core version.
fn limit_key(name: &str) -> String {
    match key(name) {
        key if ["supportedstages", "supportedoperations", "quadoperationsinallstages"].contains(&&key[..]) => {
            format!("subgroup{key}")
        }
        key => key,
    }
}

fn all_limits() -> impl Iterator<Item = &'static Limit> {
    GROUPS.iter().flat_map(|group| group.limits)
}

/// The components of each limit of the table, by key.
pub struct Limits(FxHashMap<String, Vec<f64>>);

impl Limits {
    pub fn read(listing: &Listing, offered: &Offered) -> Result<Self> {
        let table: FxHashMap<_, _> = all_limits().map(|limit| (limit_key(limit.name), limit)).collect();
        let mut listed = FxHashMap::<String, Vec<f64>>::default();
        let members = listing.blocks.iter().flat_map(|block| block.properties.members());
        for (name, value) in members.flat_map(flatten) {
            let key = limit_key(name);
            let Some(limit) = table.get(&key) else { continue };
            let value = limit.parse(name, value)?;
            // A block that repeats the least requirement does not hold back a later version or a feature.
            if !(listing.adds_up() && value == limit.least) {
                let so_far = listed.entry(key).or_insert_with(|| value.clone());
                *so_far = limit.rule.stronger(so_far, &value);
            }
        }

        let required = table.iter().map(|(key, limit)| (key.clone(), limit.required(offered)));
        let mut limits = Self(required.chain(listed.clone()).collect());
        for (name, parts) in AT_LEAST.iter().filter(|(name, _)| !listed.contains_key(&key(name))) {
            let sum: f64 = parts.iter().map(|part| limits.get(part)[0]).sum();
            limits.update(name, |own| own.max(sum));
        }
        limits.fit_subgroups(|name| listed.get(&key(name)).map(|value| value[0]));
        Ok(limits)
    }

    /// Makes the sizes of subgroups agree with each other, and with what shaders can run with.
    fn fit_subgroups(&mut self, listed: impl Fn(&str) -> Option<f64>) {
        let wanted = listed("subgroupSize").or(listed("minSubgroupSize")).unwrap_or(0.0) as u32;
        let size = wanted.clamp(*SUBGROUP_SIZES.start(), *SUBGROUP_SIZES.end());
        if wanted > size {
            log::warn!("the profile has subgroups of {wanted}; shaders run with {size}, the most that the driver has");
        }
        // A patch, which may have 32 vertices, runs as one subgroup.
        if size < 32 {
            let control = vk::ShaderStageFlags::TESSELLATION_CONTROL.as_raw();
            self.update("subgroupSupportedStages", |stages| (stages as u32 & !control).into());
        }
        let size = f64::from(size);
        self.update("subgroupSize", |_| size);
        self.update("minSubgroupSize", |least| least.min(size));
        self.update("maxSubgroupSize", |most| most.max(size));
    }

    fn update(&mut self, name: &str, change: impl Fn(f64) -> f64) {
        for component in self.0.get_mut(&key(name)).into_iter().flatten() {
            *component = change(*component);
        }
    }

    /// A limit that the table has.
    pub fn get(&self, name: &str) -> &[f64] {
        &self.0[&limit_key(name)]
    }

    /// Lowers the members of a structure, if the table has it.
    ///
    /// # Safety
    /// `link` must point to a structure of the type that its `sType` tells, which is filled in and ours to change.
    pub unsafe fn lower(&self, link: *mut vk::BaseOutStructure) {
        // SAFETY: the caller's promise.
        let tag = unsafe { (*link).s_type }.as_raw();
        for group in GROUPS {
            for structure in group.structures.iter().filter(|structure| (structure.tag)() == tag) {
                for (limit, member) in group.limits.iter().zip(structure.members) {
                    // SAFETY: the structure has a member of this type there, with as many components as the limit.
                    unsafe {
                        let first = link.cast::<u8>().add(structure.start + usize::from(member.offset));
                        lower_member(first, member.element, limit.rule, self.get(limit.name));
                    }
                }
            }
        }
    }
}

/// # Safety
/// `first` must point to one `element` for each of `values`, which are ours to change.
unsafe fn lower_member(first: *mut u8, element: Element, rule: Rule, values: &[f64]) {
    for (component, &value) in values.iter().enumerate() {
        let lowered = |own| match rule {
            Rule::Chosen => value,
            _ => rule.weaker(component, own, value),
        };
        macro_rules! lower {
            ($number:ty) => {{
                // SAFETY: the caller's promise.
                let own = unsafe { &mut *first.cast::<$number>().add(component) };
                *own = lowered(*own as f64) as $number;
            }};
        }
        match element {
            Element::U32 => lower!(u32),
            Element::U64 => lower!(u64),
            Element::I32 => lower!(i32),
            Element::F32 => lower!(f32),
        }
    }
}

/// A member, or the members of the structure that it is.
fn flatten<'a>((name, value): (&'a String, &'a Value)) -> Vec<(&'a String, &'a Value)> {
    match value {
        Value::Object(members) if name == "limits" || name == "sparseProperties" => members.iter().collect(),
        _ => vec![(name, value)],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::feature_structures;

    #[test]
    fn each_condition_is_a_version_or_a_feature_and_raises_its_limit() {
        let members = feature_structures().flat_map(|features| features.members());
        let features: Vec<_> = members.map(|(name, _)| key(&name)).collect();
        for limit in all_limits() {
            for &(condition, value) in limit.raised {
                assert!(condition == "1.4" || features.contains(&key(condition)), "{condition}");
                assert_eq!(value.len(), limit.least.len(), "{}", limit.name);
                assert_eq!(limit.rule.stronger(limit.least, value), value, "{}", limit.name);
            }
        }
    }
}
