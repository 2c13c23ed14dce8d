//! The handles of acceleration structures, and their queries.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, Handle};
use device::command::{CommandBuffer, Cost};
use device::query::QueryPool;
use device::structure::{Place, Property, Structure};
use device::{Error, Result};
use pipeline::ray::structure::ALIGNMENT;

use crate::abi::{Allocator, Object, entry_points, handle, object, slice, slice_mut};

entry_points! {
    PFN_vkCreateAccelerationStructureKHR => create ["VK_KHR_acceleration_structure"];
    PFN_vkDestroyAccelerationStructureKHR => handle::destroy::<vk::AccelerationStructureKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkGetAccelerationStructureDeviceAddressKHR => address ["VK_KHR_acceleration_structure"];
    PFN_vkWriteAccelerationStructuresPropertiesKHR => write_properties ["VK_KHR_acceleration_structure"];
    PFN_vkCmdWriteAccelerationStructuresPropertiesKHR => cmd_write_properties ["VK_KHR_acceleration_structure"];
}

object!(vk::AccelerationStructureKHR => Structure);

fn create(
    _: vk::Device,
    info: &vk::AccelerationStructureCreateInfoKHR,
    _: Allocator,
    out: &mut vk::AccelerationStructureKHR,
) -> Result<()> {
    // SAFETY: valid usage.
    let buffer = unsafe { info.buffer.arc() };
    if info.offset.saturating_add(info.size) > buffer.size() {
        return Err(Error::invalid(format!(
            "an acceleration structure of {} bytes at offset {} does not fit in a buffer of {}",
            info.size,
            info.offset,
            buffer.size()
        )));
    }
    *out = Object::create(Structure::new(buffer, info.offset, info.size));
    Ok(())
}

fn address(_: vk::Device, info: &vk::AccelerationStructureDeviceAddressInfoKHR) -> u64 {
    // SAFETY: valid usage.
    unsafe { info.acceleration_structure.get() }.place().address()
}

/// The address of the structure that an instance names on the host: by its handle, or in stored data by either.
///
/// # Safety
/// The reference must be 0, or the handle or the address of a live structure.
pub(super) unsafe fn resolve(reference: u64) -> u64 {
    // SAFETY: the caller's promise. A handle that is as aligned as an address leads straight to its object.
    unsafe {
        if reference == 0 || reference.is_multiple_of(ALIGNMENT) && !Structure::is_at(reference) {
            return reference;
        }
        vk::AccelerationStructureKHR::from_raw(reference)
            .get()
            .place()
            .address()
    }
}

/// # Safety
/// There must be `count` live handles.
unsafe fn places(handles: *const vk::AccelerationStructureKHR, count: u32) -> Vec<Place> {
    // SAFETY: the caller's promise.
    unsafe {
        slice(handles, count)
            .iter()
            .map(|handle| handle.get().place())
            .collect()
    }
}

fn write_properties(
    _: vk::Device,
    count: u32,
    handles: *const vk::AccelerationStructureKHR,
    ty: vk::QueryType,
    size: usize,
    data: *mut c_void,
    stride: usize,
) -> Result<()> {
    let property = Property::new(ty)?;
    // SAFETY: valid usage: `size` writable bytes, and live structures.
    unsafe {
        let out = slice_mut(data.cast::<u8>(), size.try_into().unwrap_or(u32::MAX));
        for (index, place) in places(handles, count).into_iter().enumerate() {
            if let Some(out) = out.get_mut(index * stride..).and_then(<[u8]>::first_chunk_mut) {
                *out = property.of(place)?.to_ne_bytes();
            }
        }
    }
    Ok(())
}

fn cmd_write_properties(
    commands: &mut CommandBuffer,
    count: u32,
    handles: *const vk::AccelerationStructureKHR,
    ty: vk::QueryType,
    pool: Arc<QueryPool>,
    first: u32,
) {
    // SAFETY: valid usage.
    let places = unsafe { places(handles, count) };
    match Property::new(ty) {
        // SAFETY: valid usage: the structures are alive while the commands execute.
        Ok(property) => commands.record(Cost::bytes(64) * count.into(), move |engine| unsafe {
            property.answer(engine, &places, &pool, first)
        }),
        Err(error) => commands.fail(error),
    }
}
