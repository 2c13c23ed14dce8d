//! `VK_KHR_pipeline_binary`. A pipeline has a binary for each stage that it was created with, in their order.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use device::pipelines::binary::{self, Binary};
use device::routines::Digest;
use device::{Device, Error, Result};
use vulkanalia_sys as registry;

use super::builder::{Builder, Description};
use super::stage::bytes;
use crate::abi::newer::{self, PipelineBinary, RegistryHandle};
use crate::abi::{Allocator, Object, entry_points, handle, object, slice, slice_mut};

entry_points! {
    PFN_vkGetPipelineKeyKHR => get_key ["VK_KHR_pipeline_binary"];
    PFN_vkCreatePipelineBinariesKHR => create ["VK_KHR_pipeline_binary"];
    PFN_vkDestroyPipelineBinaryKHR => handle::destroy::<PipelineBinary> ["VK_KHR_pipeline_binary"];
    PFN_vkGetPipelineBinaryDataKHR => get_data ["VK_KHR_pipeline_binary"];
    PFN_vkReleaseCapturedPipelineDataKHR => release ["VK_KHR_pipeline_binary"];
}

object!(PipelineBinary => Binary);

fn write_key(key: Digest, out: &mut registry::PipelineBinaryKeyKHR) {
    out.key_size = key.len() as u32;
    out.key = key.into();
}

fn get_key(
    device: &Arc<Device>,
    info: Option<&registry::PipelineCreateInfoKHR>,
    out: &mut registry::PipelineBinaryKeyKHR,
) -> Result<()> {
    let key = match info {
        // SAFETY: valid usage: it leads to the description of a pipeline.
        Some(info) => unsafe { pipeline_key(device, info.next.cast()) }?,
        None => binary::global_key(),
    };
    write_key(key, out);
    Ok(())
}

/// # Safety
/// `info` must be null, or point to a valid structure of the type that its `sType` tells.
unsafe fn pipeline_key(device: &Arc<Device>, info: *const vk::BaseInStructure) -> Result<Digest> {
    fn key(device: &Arc<Device>, info: &impl Description) -> Result<Digest> {
        Builder::new(device, None, info).key(info)
    }
    use vk::StructureType as Tag;
    // SAFETY: the caller's promise.
    unsafe {
        match info.as_ref().map(|info| info.s_type) {
            Some(Tag::GRAPHICS_PIPELINE_CREATE_INFO) => key(device, &*info.cast::<vk::GraphicsPipelineCreateInfo>()),
            Some(Tag::COMPUTE_PIPELINE_CREATE_INFO) => key(device, &*info.cast::<vk::ComputePipelineCreateInfo>()),
            Some(Tag::RAY_TRACING_PIPELINE_CREATE_INFO_KHR) => {
                key(device, &*info.cast::<vk::RayTracingPipelineCreateInfoKHR>())
            }
            other => Err(Error::invalid(format!(
                "a key was asked of {other:?}, which describes no pipeline"
            ))),
        }
    }
}

fn create(
    device: &Device,
    info: &registry::PipelineBinaryCreateInfoKHR,
    _: Allocator,
    out: &mut registry::PipelineBinaryHandlesInfoKHR,
) -> vk::Result {
    // SAFETY: valid usage: each source is null or valid.
    let (stored, pipeline) = unsafe { (info.keys_and_data_info.as_ref(), info.pipeline.in_ash().try_get()) };
    match (stored, pipeline) {
        (Some(stored), _) => {
            // SAFETY: valid usage: as many items as the count says.
            let stored = unsafe { slice(stored.pipeline_binary_data, stored.binary_count) };
            // SAFETY: valid usage: as many bytes as the size says.
            create_each(
                stored,
                |one| Binary::read(unsafe { bytes(one.data, one.data_size) }?),
                out,
            )
        }
        (None, Some(pipeline)) => {
            let stages = pipeline.captured.lock().clone();
            create_each(&stages, |stage| Binary::new(device, stage), out)
        }
        // The third source is an internal cache, which the device does not claim.
        (None, None) => newer::PIPELINE_BINARY_MISSING,
    }
}

/// Answers a count-then-fill query with a binary for each source. The first failure gives the result.
fn create_each<T>(
    sources: &[T],
    make: impl Fn(&T) -> Result<Binary>,
    out: &mut registry::PipelineBinaryHandlesInfoKHR,
) -> vk::Result {
    let count = sources.len() as u32;
    if out.pipeline_binaries.is_null() {
        out.pipeline_binary_count = count;
        return vk::Result::SUCCESS;
    }
    out.pipeline_binary_count = out.pipeline_binary_count.min(count);
    // SAFETY: valid usage: there is room for the count. Both types of handle are the same number.
    let handles = unsafe {
        slice_mut(
            out.pipeline_binaries.cast::<PipelineBinary>(),
            out.pipeline_binary_count,
        )
    };
    let mut failure = None;
    for (source, handle) in sources.iter().zip(handles) {
        *handle = make(source).and_then(Object::try_create).unwrap_or_else(|error| {
            failure.get_or_insert(error.report());
            PipelineBinary::default()
        });
    }
    failure.unwrap_or(if out.pipeline_binary_count < count {
        vk::Result::INCOMPLETE
    } else {
        vk::Result::SUCCESS
    })
}

fn get_data(
    _: vk::Device,
    info: &registry::PipelineBinaryDataInfoKHR,
    key: &mut registry::PipelineBinaryKeyKHR,
    size: &mut usize,
    out: *mut c_void,
) -> vk::Result {
    // SAFETY: valid usage: the binary is alive.
    let binary = unsafe { info.pipeline_binary.in_ash().get() };
    write_key(binary.key(), key);
    let data = binary.data();
    let room = std::mem::replace(size, data.len());
    if out.is_null() {
        return vk::Result::SUCCESS;
    }
    if room < data.len() {
        return newer::ERROR_NOT_ENOUGH_SPACE;
    }
    // SAFETY: valid usage: room for as many bytes as the size said.
    unsafe { out.cast::<u8>().copy_from_nonoverlapping(data.as_ptr(), data.len()) };
    vk::Result::SUCCESS
}

fn release(_: vk::Device, info: &registry::ReleaseCapturedPipelineDataInfoKHR, _: Allocator) {
    // SAFETY: valid usage: the pipeline is alive.
    *unsafe { info.pipeline.in_ash().get() }.captured.lock() = Vec::new();
}
