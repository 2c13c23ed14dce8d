//! Copies of acceleration structures: to each other, and to and from their stored form.

use ash::vk::{self, AccelerationStructureCompatibilityKHR as Compatibility};
use device::Result;
use device::command::{CommandBuffer, Cost};
use device::structure::{Resolve, STORED_VERSION, deserialize, serialize};

use super::deferred::outcome;
use super::structure::resolve;
use crate::abi::{Object, entry_points, slice};
use crate::support::properties::build_uuid;

entry_points! {
    PFN_vkCopyAccelerationStructureKHR => on_host::<vk::CopyAccelerationStructureInfoKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkCopyAccelerationStructureToMemoryKHR => on_host::<vk::CopyAccelerationStructureToMemoryInfoKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkCopyMemoryToAccelerationStructureKHR => on_host::<vk::CopyMemoryToAccelerationStructureInfoKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkCmdCopyAccelerationStructureKHR => record::<vk::CopyAccelerationStructureInfoKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkCmdCopyAccelerationStructureToMemoryKHR => record::<vk::CopyAccelerationStructureToMemoryInfoKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkCmdCopyMemoryToAccelerationStructureKHR => record::<vk::CopyMemoryToAccelerationStructureInfoKHR>
        ["VK_KHR_acceleration_structure"];
    PFN_vkGetDeviceAccelerationStructureCompatibilityKHR => compatibility ["VK_KHR_acceleration_structure"];
}

type Work = Box<dyn Fn() -> Result<()> + Send + Sync>;

/// The description of a copy. A host pointer and a device address are the same number.
trait CopyInfo {
    /// The work of the copy.
    ///
    /// # Safety
    /// The handles must be alive now, and the memory whenever the work is done.
    unsafe fn work(&self, resolve: Option<Resolve>) -> Work;

    /// Where it writes bytes that the program may read, if it does.
    fn readable_output(&self) -> Option<u64> {
        None
    }
}

impl CopyInfo for vk::CopyAccelerationStructureInfoKHR<'_> {
    unsafe fn work(&self, _: Option<Resolve>) -> Work {
        // SAFETY: the caller's promise.
        unsafe {
            let [source, destination] = [self.src, self.dst].map(|handle| handle.get().place());
            Box::new(move || source.copy_to(destination))
        }
    }
}

impl CopyInfo for vk::CopyAccelerationStructureToMemoryInfoKHR<'_> {
    unsafe fn work(&self, _: Option<Resolve>) -> Work {
        // SAFETY: the caller's promise.
        unsafe {
            let source = self.src.get().place();
            let destination = self.dst.device_address;
            Box::new(move || serialize(source, destination, build_uuid()))
        }
    }

    fn readable_output(&self) -> Option<u64> {
        // SAFETY: both members of the union are one address.
        Some(unsafe { self.dst.device_address })
    }
}

impl CopyInfo for vk::CopyMemoryToAccelerationStructureInfoKHR<'_> {
    unsafe fn work(&self, resolve: Option<Resolve>) -> Work {
        // SAFETY: the caller's promise.
        unsafe {
            let source = self.src.device_address;
            let destination = self.dst.get().place();
            Box::new(move || deserialize(source, destination, resolve))
        }
    }
}

fn on_host<T: CopyInfo>(_: vk::Device, operation: vk::DeferredOperationKHR, info: &T) -> Result<vk::Result> {
    // SAFETY: valid usage.
    let work = unsafe { info.work(Some(resolve)) };
    work().map(|()| outcome(operation))
}

fn record<T: CopyInfo>(commands: &mut CommandBuffer, info: &T) {
    let output = info.readable_output();
    // SAFETY: valid usage.
    let work = unsafe { info.work(None) };
    let copy = move |engine: &device::Engine| {
        if let Some((registry, start)) = engine.registry().zip(output) {
            registry.note_written(start..u64::MAX);
        }
        work()
    };
    commands.group(|commands| commands.record(Cost::UNKNOWN, copy));
}

/// The driver's UUID, which comes first, changes with every build, and so has no say.
fn compatibility(_: vk::Device, info: &vk::AccelerationStructureVersionInfoKHR, out: &mut Compatibility) {
    // SAFETY: valid usage: two UUIDs.
    let uuids = unsafe { slice(info.p_version_data.cast::<[u8; vk::UUID_SIZE]>(), 2) };
    *out = if uuids.get(1) == Some(&STORED_VERSION) {
        Compatibility::COMPATIBLE
    } else {
        Compatibility::INCOMPATIBLE
    };
}
