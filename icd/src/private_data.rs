//! Private data slots: a value of the application's for any object.

use ash::vk::{self, Handle};

use crate::abi::{Allocator, Object, entry_points, object, private_values};

entry_points! {
    PFN_vkCreatePrivateDataSlot => create_slot [1.3, "VK_EXT_private_data"];
    PFN_vkDestroyPrivateDataSlot => destroy_slot [1.3, "VK_EXT_private_data"];
    PFN_vkSetPrivateData => set [1.3, "VK_EXT_private_data"];
    PFN_vkGetPrivateData => get [1.3, "VK_EXT_private_data"];
}

/// A slot is nothing but its address.
pub struct Slot;

object!(vk::PrivateDataSlot => Slot);

fn create_slot(_: vk::Device, _: &vk::PrivateDataSlotCreateInfo, _: Allocator, out: &mut vk::PrivateDataSlot) {
    *out = Object::create(Slot);
}

fn destroy_slot(_: vk::Device, slot: vk::PrivateDataSlot, _: Allocator) {
    private_values::forget_slot(slot.as_raw());
    // SAFETY: valid usage: the application gives the slot up.
    unsafe { slot.destroy() }
}

fn set(_: vk::Device, _: vk::ObjectType, object: u64, slot: vk::PrivateDataSlot, value: u64) {
    private_values::set(object, slot.as_raw(), value);
}

fn get(_: vk::Device, _: vk::ObjectType, object: u64, slot: vk::PrivateDataSlot, out: &mut u64) {
    *out = private_values::get(object, slot.as_raw());
}
