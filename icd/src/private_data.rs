//! Private data slots: a value of the application's for any object.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use crate::abi::{Allocator, Object, entry_points, object};

entry_points! {
    PFN_vkCreatePrivateDataSlot => create_slot [1.3, "VK_EXT_private_data"];
    PFN_vkDestroyPrivateDataSlot => destroy_slot [1.3, "VK_EXT_private_data"];
    PFN_vkSetPrivateData => set [1.3, "VK_EXT_private_data"];
    PFN_vkGetPrivateData => get [1.3, "VK_EXT_private_data"];
}

/// A slot is nothing but its address.
pub struct Slot;

object!(vk::PrivateDataSlot => Slot);

/// By object and slot. Handles are addresses, so they are unique in the process.
static VALUES: Mutex<BTreeMap<(u64, u64), u64>> = Mutex::new(BTreeMap::new());
static USED: AtomicBool = AtomicBool::new(false);

/// Drops the values of a handle that is being destroyed, so that the next object at its address starts with none.
pub fn forget(object: u64) {
    if USED.load(Ordering::Relaxed) {
        VALUES.lock().extract_if((object, 0)..=(object, u64::MAX), |_, _| true).for_each(drop);
    }
}

fn create_slot(_: vk::Device, _: &vk::PrivateDataSlotCreateInfo, _: Allocator, out: &mut vk::PrivateDataSlot) {
    *out = Object::create(Slot);
}

fn destroy_slot(_: vk::Device, slot: vk::PrivateDataSlot, _: Allocator) {
    VALUES.lock().retain(|&(_, owner), _| owner != slot.as_raw());
    // SAFETY: valid usage: the application gives the slot up.
    unsafe { slot.destroy() }
}

fn set(_: vk::Device, _: vk::ObjectType, object: u64, slot: vk::PrivateDataSlot, value: u64) {
    USED.store(true, Ordering::Relaxed);
    VALUES.lock().insert((object, slot.as_raw()), value);
}

fn get(_: vk::Device, _: vk::ObjectType, object: u64, slot: vk::PrivateDataSlot, out: &mut u64) {
    *out = VALUES.lock().get(&(object, slot.as_raw())).copied().unwrap_or(0);
}
