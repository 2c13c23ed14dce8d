//! `VkPipelineCache`.
//!
//! Its data is Vulkan's header followed by records of machine code and of the summaries of shaders. Code is made when
//! a pipeline is first used, and in variants that depend on the draw, so a cache that pipelines were created with
//! takes their routines from the device at the moment its data is asked for. It takes none of other pipelines: some
//! programs keep a cache for each pipeline, and those would grow with the square of their number.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use compiler::Shader;
use device::Result;
use device::routines::saved::{self, Saved};
use device::routines::{Digest, Epoch, Routines};
use device::shader_digest;
use parking_lot::Mutex;

use super::stage::bytes;
use crate::abi::{Allocator, Object, entry_points, handle, object, slice, slice_mut};
use crate::logical_device::LogicalDevice;
use crate::support::properties::build_uuid;

entry_points! {
    PFN_vkCreatePipelineCache => create [1.0];
    PFN_vkDestroyPipelineCache => handle::destroy::<vk::PipelineCache> [1.0];
    PFN_vkGetPipelineCacheData => get_data [1.0];
    PFN_vkMergePipelineCaches => merge [1.0];
}

/// A pipeline cache.
pub struct PipelineCache(Mutex<Contents>);

#[derive(Clone)]
struct Contents {
    code: Saved,
    /// Holding a shader is what lets the device find it again, and keep its routines.
    shaders: BTreeMap<Digest, Arc<Shader>>,
    /// When it, or the oldest cache that was merged into it, was created.
    created: Epoch,
}

object!(vk::PipelineCache => PipelineCache);

impl PipelineCache {
    /// Holds on to shaders. Returns whether it had them all.
    pub fn keep<'a>(&self, shaders: impl Iterator<Item = &'a Arc<Shader>>) -> bool {
        let contents = &mut *self.0.lock();
        shaders.fold(true, |had_all, shader| {
            let digest = shader_digest(shader.hash());
            let had = contents.shaders.insert(digest, shader.clone()).is_some() || contents.code.contains_key(&digest);
            had_all && had
        })
    }
}

impl Contents {
    /// Takes in the summaries of the shaders, and the routines that they have come to need.
    fn update(&mut self, routines: &Routines) {
        let mut has_run = false;
        for (digest, shader) in &self.shaders {
            self.code.entry(*digest).or_insert_with(|| shader.save().into());
            has_run |= routines.save_shader(shader, &mut self.code);
        }
        if has_run {
            routines.save_shaderless(self.created, &mut self.code);
        }
    }
}

fn header(device: &LogicalDevice) -> Vec<u8> {
    let version = vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32;
    let words = [
        size_of::<vk::PipelineCacheHeaderVersionOne>() as u32,
        version,
        device.identity.vendor,
        device.identity.device,
    ];
    words
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .chain(build_uuid())
        .collect()
}

fn create(
    logical: &LogicalDevice,
    info: &vk::PipelineCacheCreateInfo,
    _: Allocator,
    out: &mut vk::PipelineCache,
) -> Result<()> {
    // SAFETY: valid usage: as many bytes as the size says.
    let data = unsafe { bytes(info.p_initial_data, info.initial_data_size) }?;
    let code = saved::records(data.strip_prefix(&header(logical)[..]).unwrap_or_default()).collect();
    let created = logical.device.routines.adopt(&code);
    *out = Object::create(PipelineCache(Mutex::new(Contents {
        code,
        shaders: BTreeMap::new(),
        created,
    })));
    Ok(())
}

fn get_data(logical: &LogicalDevice, cache: &PipelineCache, size: &mut usize, out: *mut c_void) -> vk::Result {
    let mut contents = cache.0.lock();
    // Only a query of the size takes in new code, so that the data then fits even if a queue is compiling.
    if out.is_null() || contents.code.is_empty() {
        contents.update(&logical.device.routines);
    }
    let header = header(logical);
    if out.is_null() {
        *size = header.len()
            + contents
                .code
                .values()
                .map(|code| saved::record_size(code))
                .sum::<usize>();
        return vk::Result::SUCCESS;
    }
    let parts = [header]
        .into_iter()
        .chain(contents.code.iter().map(|(name, code)| saved::record(name, code)));
    // SAFETY: valid usage: room for as many bytes as the size says.
    let out: &mut [u8] = unsafe { slice_mut(out.cast(), (*size).try_into().unwrap_or(u32::MAX)) };
    *size = 0;
    for part in parts {
        let Some(room) = out[*size..].get_mut(..part.len()) else {
            return vk::Result::INCOMPLETE;
        };
        room.copy_from_slice(&part);
        *size += part.len();
    }
    vk::Result::SUCCESS
}

fn merge(_: vk::Device, cache: &PipelineCache, count: u32, sources: *const vk::PipelineCache) {
    // SAFETY: valid usage: `count` live caches.
    for source in unsafe { slice(sources, count).iter().map(|source| source.get()) } {
        let Contents { code, shaders, created } = source.0.lock().clone();
        let mut contents = cache.0.lock();
        contents.code.extend(code);
        contents.shaders.extend(shaders);
        contents.created = contents.created.min(created);
    }
}
