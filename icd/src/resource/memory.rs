//! Device memory: allocating, mapping and binding it.

use std::ffi::c_void;
use std::ops::Range;

use ash::vk::{self, ExternalMemoryHandleTypeFlags as HandleType};
use device::memory::{ALIGNMENT, Memory};
use device::{Error, Result};

use crate::abi::{Allocator, Chain, Object, entry_points, object, slice};
use crate::logical_device::LogicalDevice;
use crate::physical_device::PhysicalDevice;
use crate::support::HAS_FILE_DESCRIPTORS;

entry_points! {
    PFN_vkGetPhysicalDeviceMemoryProperties => properties [1.0];
    PFN_vkGetPhysicalDeviceMemoryProperties2 => properties2 [1.1, "VK_KHR_get_physical_device_properties2"];
    PFN_vkAllocateMemory => allocate [1.0];
    PFN_vkFreeMemory => super::lifetimes::destroy::<vk::DeviceMemory> [1.0];
    PFN_vkMapMemory => map [1.0];
    PFN_vkMapMemory2KHR => map2 [1.4, "VK_KHR_map_memory2"];
    PFN_vkUnmapMemory => unmap [1.0];
    PFN_vkUnmapMemory2KHR => unmap2 [1.4, "VK_KHR_map_memory2"];
    PFN_vkFlushMappedMemoryRanges => flush [1.0];
    PFN_vkInvalidateMappedMemoryRanges => invalidate [1.0];
    PFN_vkGetDeviceMemoryCommitment => commitment [1.0];
    PFN_vkGetDeviceMemoryOpaqueCaptureAddress => capture_address [1.2, "VK_KHR_buffer_device_address"];
    PFN_vkSetDeviceMemoryPriorityEXT => set_priority ["VK_EXT_pageable_device_local_memory"];
    PFN_vkGetMemoryHostPointerPropertiesEXT => host_pointer_properties ["VK_EXT_external_memory_host"];
}

object!(vk::DeviceMemory => Memory);

const ZERO_INITIALIZE: vk::MemoryAllocateFlags =
    vk::MemoryAllocateFlags::from_raw(vulkanalia_sys::MemoryAllocateFlags::ZERO_INITIALIZE_EXT.bits());

fn properties(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&physical.memory_types.list())
        .memory_heaps(&physical.memory_types.heaps(physical.heap.size()));
}

fn properties2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2) {
    properties(physical, &mut out.memory_properties);
    let heaps = out.memory_properties.memory_heap_count as usize;
    // SAFETY: valid usage.
    if let Some(budget) = unsafe { out.find_mut::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>() } {
        (budget.heap_budget, budget.heap_usage) = Default::default();
        budget.heap_budget[..heaps].fill(physical.heap.budget());
        budget.heap_usage[..heaps].fill(physical.heap.used());
    }
}

fn allocate(
    device: &LogicalDevice,
    info: &vk::MemoryAllocateInfo,
    _: Allocator,
    out: &mut vk::DeviceMemory,
) -> Result<()> {
    let size = info.allocation_size;
    let properties = device.memory_types.flags(info.memory_type_index)?;
    if let Some(profile) = &device.profile {
        profile.check(
            "maxMemoryAllocationSize",
            &[size],
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        )?;
    }
    #[cfg(target_os = "linux")]
    if let Some(imported) = super::memory_files::import(device, info)? {
        *out = Object::create(imported);
        return Ok(());
    }
    // SAFETY: valid usage.
    let pointer =
        unsafe { info.find::<vk::ImportMemoryHostPointerInfoEXT>() }.filter(|import| !import.handle_type.is_empty());
    let mut memory = match pointer {
        Some(import) => {
            expect_type(import.handle_type, HandleType::HOST_ALLOCATION_EXT)?;
            Memory::import_host(import.p_host_pointer.cast(), size)?
        }
        None => new_memory(device, info, properties)?,
    };
    memory.is_host_visible = properties.contains(vk::MemoryPropertyFlags::HOST_VISIBLE);
    *out = super::lifetimes::create_memory(&device.device, info, memory);
    Ok(())
}

/// Memory that is not imported.
fn new_memory(
    device: &LogicalDevice,
    info: &vk::MemoryAllocateInfo,
    properties: vk::MemoryPropertyFlags,
) -> Result<Memory> {
    // SAFETY: valid usage.
    let exported = unsafe { info.find::<vk::ExportMemoryAllocateInfo>() }.map(|export| export.handle_types);
    let is_shared = exported.is_some_and(|types| types.contains(HandleType::OPAQUE_FD));
    let mut memory = match is_shared {
        true => Memory::allocate_shared(&device.heap, info.allocation_size)?,
        false => Memory::allocate(&device.heap, info.allocation_size)?,
    };

    // SAFETY: valid usage.
    let flags = unsafe { info.find::<vk::MemoryAllocateFlagsInfo>() }.map(|more| more.flags);
    let must_be_zero = flags.is_some_and(|flags| flags.contains(ZERO_INITIALIZE));
    let strict = device.device.settings.strict;
    let garbage = strict.filter(|_| !must_be_zero);
    if let Some(seed) = garbage {
        // SAFETY: the memory is new.
        unsafe { memory.fill_with_garbage(seed) };
    }
    let needs_flushes = properties.contains(vk::MemoryPropertyFlags::HOST_VISIBLE)
        && !properties.contains(vk::MemoryPropertyFlags::HOST_COHERENT);
    // The writes of another process cannot be followed, so shared memory is coherent whatever its type.
    if needs_flushes && !is_shared {
        device
            .device
            .host_caches
            .add(&mut memory, strict.unwrap_or_default(), garbage.is_none());
    }
    Ok(memory)
}

pub(super) fn bad_handle(reason: String) -> Error {
    Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, reason)
}

pub(super) fn expect_type(given: HandleType, expected: HandleType) -> Result<()> {
    if given == expected {
        Ok(())
    } else {
        Err(bad_handle(format!("the memory handle is {given:?}, not {expected:?}")))
    }
}

fn map(
    device: &LogicalDevice,
    memory: &Memory,
    offset: u64,
    size: u64,
    _: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> Result<()> {
    if !memory.is_host_visible {
        let reason = "cannot map memory whose type is not HOST_VISIBLE";
        return Err(Error::new(vk::Result::ERROR_MEMORY_MAP_FAILED, reason));
    }
    if let Some(registry) = device.device.registry() {
        registry.expose(memory, offset, size);
    }
    let failed = |reason| Error::new(vk::Result::ERROR_MEMORY_MAP_FAILED, reason);
    if offset > memory.size() {
        return Err(failed(format!("cannot map offset {offset} of {} bytes", memory.size())));
    }
    let start = memory.map().map_err(|error| failed(error.to_string()))?;
    *out = start.wrapping_add(offset as usize).cast();
    Ok(())
}

fn map2(device: &LogicalDevice, info: &vk::MemoryMapInfoKHR, out: &mut *mut c_void) -> Result<()> {
    // SAFETY: valid usage.
    map(
        device,
        unsafe { info.memory.get() },
        info.offset,
        info.size,
        info.flags,
        out,
    )
}

fn flush(_: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange) {
    for_each_range(count, ranges, Memory::flush);
}

fn invalidate(_: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange) {
    for_each_range(count, ranges, Memory::invalidate);
}

fn for_each_range(count: u32, ranges: *const vk::MappedMemoryRange, update: fn(&Memory, Range<u64>)) {
    // SAFETY: valid usage: `count` ranges.
    for range in unsafe { slice(ranges, count) } {
        // SAFETY: valid usage: the memory is alive.
        let memory = unsafe { range.memory.get() };
        update(memory, range.offset..range.offset.saturating_add(range.size));
    }
}

// Memory is always mapped and equally near, and addresses cannot be replayed.

fn unmap(_: vk::Device, _: vk::DeviceMemory) {}

fn unmap2(_: vk::Device, _: *const vk::MemoryUnmapInfoKHR) {}

fn set_priority(_: vk::Device, _: vk::DeviceMemory, _: f32) {}

fn capture_address(_: vk::Device, _: *const vk::DeviceMemoryOpaqueCaptureAddressInfo) -> u64 {
    0
}

fn commitment(_: vk::Device, memory: &Memory, out: &mut u64) {
    *out = memory.size();
}

fn host_pointer_properties(
    device: &LogicalDevice,
    ty: HandleType,
    _: *const c_void,
    out: &mut vk::MemoryHostPointerPropertiesEXT,
) -> Result<()> {
    expect_type(ty, HandleType::HOST_ALLOCATION_EXT)?;
    out.memory_type_bits = device.memory_types.all();
    Ok(())
}

/// What buffers and images can do with one type of handle. It has no features if the driver lacks the type.
pub(super) fn external_properties(ty: HandleType) -> vk::ExternalMemoryProperties {
    use vk::ExternalMemoryFeatureFlags as Features;
    let properties = vk::ExternalMemoryProperties::default().compatible_handle_types(ty);
    match ty {
        HandleType::OPAQUE_FD if HAS_FILE_DESCRIPTORS => properties
            .external_memory_features(Features::EXPORTABLE | Features::IMPORTABLE)
            .export_from_imported_handle_types(ty),
        HandleType::HOST_ALLOCATION_EXT => properties.external_memory_features(Features::IMPORTABLE),
        _ => properties,
    }
}

/// The requirements of a buffer or image that takes `size` bytes.
pub(super) fn requirements(device: &LogicalDevice, size: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements {
        size,
        alignment: ALIGNMENT,
        memory_type_bits: device.memory_types.all(),
    }
}

/// [`requirements`], with the answers that can be chained to them.
pub fn write_requirements(device: &LogicalDevice, size: u64, out: &mut vk::MemoryRequirements2) {
    out.memory_requirements = requirements(device, size);
    // SAFETY: valid usage.
    if let Some(dedicated) = unsafe { out.find_mut::<vk::MemoryDedicatedRequirements>() } {
        (
            dedicated.prefers_dedicated_allocation,
            dedicated.requires_dedicated_allocation,
        ) = (vk::FALSE, vk::FALSE);
    }
}

/// The address at which a resource of `size` bytes is to be bound.
pub(super) fn place(memory: &Memory, offset: u64, size: u64) -> Result<u64> {
    let misfit = || {
        Error::invalid(format!(
            "{size} bytes do not fit at offset {offset} of {} bytes",
            memory.size()
        ))
    };
    memory.range(offset, size).ok_or_else(misfit)
}

/// Does every binding, gives each its own status if it asks for one, and fails if any did.
pub(super) fn bind_all<T: Chain>(infos: &[T], bind: impl Fn(&T) -> Result<()>) -> vk::Result {
    infos.iter().fold(vk::Result::SUCCESS, |overall, info| {
        let status = bind(info).map_or_else(|error| error.report(), |()| vk::Result::SUCCESS);
        // SAFETY: valid usage.
        if let Some(asked) = unsafe { info.find::<vk::BindMemoryStatusKHR>() } {
            // SAFETY: valid usage.
            unsafe { asked.p_result.write(status) };
        }
        if overall == vk::Result::SUCCESS {
            status
        } else {
            overall
        }
    })
}
