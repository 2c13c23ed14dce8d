//! The queue families of a profile: one of each kind that the driver has, in the profile's order.

use anyhow::{Context, Result};
use ash::vk::{self, QueueFlags as Flags};

use super::document::{Listing, Structures};
use super::features::Offered;
use super::limits::Limits;
use super::names;
use crate::support::QUEUE_FAMILIES;

pub fn read(listing: &Listing, offered: &Offered, limits: &Limits) -> Result<Vec<vk::QueueFamilyProperties>> {
    let mut families = Vec::<vk::QueueFamilyProperties>::new();
    for listed in listing.blocks.iter().flat_map(|block| &block.queue_families_properties) {
        let family = read_family(listed).context("in \"queueFamiliesProperties\"")?;
        let is_new = families.iter().all(|other| kind(other) != kind(&family));
        if kind(&family).is_some() && is_new {
            families.push(family);
        }
    }
    // A device that draws has a family that both draws and computes.
    if families.iter().all(|family| kind(family) != Some(Flags::GRAPHICS)) {
        families.insert(0, read_family(&Structures::default())?);
    }
    let all_have_timestamps = limits.get("timestampComputeAndGraphics") == [1.0];
    let can_bind = |family: &vk::QueueFamilyProperties| family.queue_flags.contains(Flags::SPARSE_BINDING);
    let mut needs_binder = offered.has("sparseBinding") && !families.iter().any(can_bind);
    for family in &mut families {
        if kind(family) == Some(Flags::GRAPHICS) {
            family.queue_flags |= Flags::COMPUTE;
        }
        if all_have_timestamps && family.queue_flags.contains(Flags::COMPUTE) {
            family.timestamp_valid_bits = QUEUE_FAMILIES[0].timestamp_valid_bits;
        }
        if std::mem::take(&mut needs_binder) {
            family.queue_flags |= Flags::SPARSE_BINDING;
        }
    }
    Ok(families)
}

/// The most general work that a family does.
fn kind(family: &vk::QueueFamilyProperties) -> Option<Flags> {
    let mut kinds = [Flags::GRAPHICS, Flags::COMPUTE, Flags::TRANSFER].into_iter();
    kinds.find(|&kind| family.queue_flags.contains(kind))
}

/// Any of the driver's queues can do any work, so each family is its first one, lowered.
fn read_family(listed: &Structures) -> Result<vk::QueueFamilyProperties> {
    let ours = QUEUE_FAMILIES[0];
    let number = |name| -> Result<u32> {
        let numbers = listed.member(name).map(|value| names::numbers(name, value, 1));
        Ok(numbers.transpose()?.map_or(0, |numbers| numbers[0] as u32))
    };
    let flags = match listed.member("queueFlags") {
        Some(flags) => Flags::from_raw(names::flags("queueFlags", flags)? as u32),
        None => Flags::GRAPHICS | Flags::COMPUTE | Flags::TRANSFER,
    };
    let granularity = match listed.member("minImageTransferGranularity") {
        Some(extent) => names::numbers("minImageTransferGranularity", extent, 3)?,
        None => vec![1.0; 3],
    };
    // Timestamps have all their bits, or are not offered.
    let has_timestamps = number("timestampValidBits")? > 0;
    Ok(vk::QueueFamilyProperties {
        queue_flags: ours.queue_flags & flags,
        queue_count: number("queueCount")?.clamp(1, ours.queue_count),
        timestamp_valid_bits: if has_timestamps { ours.timestamp_valid_bits } else { 0 },
        min_image_transfer_granularity: vk::Extent3D {
            width: granularity[0] as u32,
            height: granularity[1] as u32,
            depth: granularity[2] as u32,
        },
    })
}
