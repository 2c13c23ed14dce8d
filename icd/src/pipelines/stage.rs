//! Shader modules, and the description of a stage.

use std::borrow::Cow;

use ash::vk;
use compiler::layout::PipelineLayout;
use compiler::shader::{Constants, EntryPoint, Options, Source};
use device::Stage;
use device::pipelines::binary::Binary;
use device::stages::stage_of;
use device::{Device, Error, Result};

use super::mappings;
use crate::abi::{Allocator, Chain, Object, entry_points, handle, newer, object, slice, string};

entry_points! {
    PFN_vkCreateShaderModule => create_module [1.0];
    PFN_vkDestroyShaderModule => handle::destroy::<vk::ShaderModule> [1.0];
}

/// The words of a module. It is read when a pipeline names an entry point and its specialisation.
pub struct ShaderModule(Vec<u32>);

object!(vk::ShaderModule => ShaderModule);

/// Bytes that the application passes with a `size_t` length.
///
/// # Safety
/// Unless null, `data` must point to `size` bytes that outlive `'a`.
pub unsafe fn bytes<'a, T>(data: *const T, size: usize) -> Result<&'a [u8]> {
    let size = size
        .try_into()
        .map_err(|_| Error::invalid(format!("{size} bytes are too many for a shader or a cache")))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { slice(data.cast(), size) })
}

/// The words of SPIR-V code, at any alignment.
pub fn words(code: &[u8]) -> Result<Vec<u32>> {
    match code.len() % 4 {
        0 => Ok(bytemuck::pod_collect_to_vec(code)),
        _ => Err(Error::invalid(format!(
            "a SPIR-V module of {} bytes is not a whole number of words",
            code.len()
        ))),
    }
}

fn module_words(info: &vk::ShaderModuleCreateInfo) -> Result<Vec<u32>> {
    // SAFETY: valid usage: as many bytes as the size says.
    words(unsafe { bytes(info.p_code, info.code_size) }?)
}

fn create_module(
    _: vk::Device,
    info: &vk::ShaderModuleCreateInfo,
    _: Allocator,
    out: &mut vk::ShaderModule,
) -> Result<()> {
    *out = Object::create(ShaderModule(module_words(info)?));
    Ok(())
}

/// The entries and data of a specialisation.
///
/// # Safety
/// `info` must be null or valid during `'a`.
pub unsafe fn specialization<'a>(
    info: *const vk::SpecializationInfo,
) -> Result<(&'a [vk::SpecializationMapEntry], &'a [u8])> {
    // SAFETY: the caller's promise.
    unsafe {
        let info = info.as_ref().copied().unwrap_or_default();
        Ok((
            slice(info.p_map_entries, info.map_entry_count),
            bytes(info.p_data, info.data_size)?,
        ))
    }
}

/// The constants of a specialisation. Entries that lie outside `data` are ignored.
pub fn constants(entries: &[vk::SpecializationMapEntry], data: &[u8]) -> Constants {
    let constant = |entry: &vk::SpecializationMapEntry| {
        let bytes = data
            .get(entry.offset as usize..)?
            .get(..entry.size.min(size_of::<u64>()))?;
        Some((entry.constant_id, bytes))
    };
    Constants::new(entries.iter().filter_map(constant))
}

/// The size of subgroups that a stage's chain asks for.
pub fn required_subgroup_size(info: &impl Chain) -> Option<u32> {
    // SAFETY: valid usage.
    let required = unsafe { info.find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>() };
    required.map(|it| it.required_subgroup_size)
}

/// The options that a stage's chain and the user's settings choose.
pub fn options(device: &Device, info: &impl Chain) -> Options {
    Options {
        fixed_clock: device.fixed_clock.is_some(),
        subgroup_size: required_subgroup_size(info).or(device.settings.subgroup_size),
        relaxed_is_16_bits: device.settings.strict.is_some(),
        check: device.settings.check,
        ..Options::default()
    }
}

/// What one stage of a pipeline is compiled from. The module and the mappings of a pipeline binary take the place of
/// its own.
pub fn read<'a>(
    device: &Device,
    info: &'a vk::PipelineShaderStageCreateInfo,
    binary: Option<&'a Binary>,
    layout: &PipelineLayout,
    flags: vk::PipelineCreateFlags2KHR,
) -> Result<Stage<'a>> {
    // SAFETY: valid usage: the name is a string, and the specialisation is null or valid.
    let (name, (entries, data)) = unsafe { (string(info.p_name), specialization(info.p_specialization_info)?) };
    // SAFETY: valid usage: without a binary, the module is null or alive.
    let own = || unsafe { info.module.try_get() }.map(|module| &module.0[..]);
    let module = binary.map(|binary| &binary.words[..]).or_else(own);
    // SAFETY: valid usage.
    let words = match (module, unsafe { info.find() }) {
        (Some(words), _) => Cow::Borrowed(words),
        (None, Some(inline)) => Cow::Owned(module_words(inline)?),
        (None, None) => {
            return Err(Error::invalid(format!(
                "the {:?} stage has no shader module",
                info.stage
            )));
        }
    };
    let layout = match binary.and_then(|binary| binary.mapped.clone()) {
        Some(mapped) => PipelineLayout::of_heaps(mapped),
        None if flags.contains(newer::DESCRIPTOR_HEAP) => PipelineLayout::of_heaps(mappings::read(info, &words)?),
        None => layout.clone(),
    };
    let view_index_from_device_index = flags.contains(vk::PipelineCreateFlags2KHR::VIEW_INDEX_FROM_DEVICE_INDEX);
    let options = Options {
        view_index_from_device_index,
        ..options(device, info)
    };
    let entry = EntryPoint {
        words,
        name,
        stage: stage_of(info.stage)?,
        layout,
        options,
    };
    Ok(Source::new(entry, constants(entries, data)).into())
}
