//! `VK_EXT_shader_object`.
//!
//! A shader's binary is what it was compiled from, as a sequence of checksummed records: its stage and subgroup size,
//! its entry point, its specialisation entries and data, its mappings to descriptor heaps, and its SPIR-V.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use compiler::Shader;
use compiler::heap;
use compiler::layout::PipelineLayout;
use compiler::shader::{EntryPoint, Options, Source};
use device::command::CommandBuffer;
use device::routines::saved;
use device::stages::stage_of;
use device::{Device, Error, Result};

use super::mappings;
use super::stage::{bytes, constants, options, required_subgroup_size, specialization, words};
use crate::abi::{Allocator, Object, entry_points, handle, newer, object, slice, slice_mut, string};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkCreateShadersEXT => create ["VK_EXT_shader_object"];
    PFN_vkDestroyShaderEXT => handle::destroy::<vk::ShaderEXT> ["VK_EXT_shader_object"];
    PFN_vkGetShaderBinaryDataEXT => get_binary ["VK_EXT_shader_object"];
    PFN_vkCmdBindShadersEXT => bind ["VK_EXT_shader_object"];
}

/// A shader object.
pub struct ShaderObject {
    pub shader: Arc<Shader>,
    binary: Vec<u8>,
}

object!(vk::ShaderEXT => ShaderObject);

fn binary(info: &vk::ShaderCreateInfoEXT) -> Result<Vec<u8>> {
    // SAFETY: valid usage: as many bytes as the size says.
    let code = unsafe { bytes(info.p_code, info.code_size) }?;
    if info.code_type == vk::ShaderCodeTypeEXT::BINARY {
        return Ok(code.to_vec());
    }
    // SAFETY: valid usage: SPIR-V comes with a name, and with a specialisation that is null or valid.
    let (entry, (entries, data)) = unsafe { (string(info.p_name), specialization(info.p_specialization_info)?) };
    let head = [info.stage.as_raw(), required_subgroup_size(info).unwrap_or(0)];
    let entries: Vec<_> = entries
        .iter()
        .map(|it| [it.constant_id, it.offset, it.size as u32])
        .collect();
    let uses_heaps = info.flags.contains(newer::SHADER_DESCRIPTOR_HEAP);
    let mapped = uses_heaps.then(|| mappings::read(info, &words(code)?)).transpose()?;
    let mapped = heap::save(mapped.as_deref());
    let parts = [
        bytemuck::cast_slice(&head),
        entry.as_bytes(),
        bytemuck::cast_slice(&entries),
        data,
        &mapped,
        code,
    ];
    Ok(parts
        .iter()
        .flat_map(|part| saved::record(&Default::default(), part))
        .collect())
}

fn build(device: &Arc<Device>, info: &vk::ShaderCreateInfoEXT) -> Result<ShaderObject> {
    let binary = binary(info)?;
    let foreign = || Error::from(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT);
    let parts: Vec<_> = saved::records(&binary).map(|(_, part)| part).collect();
    let [head, name, entries, data, mapped, code] = &parts[..] else {
        return Err(foreign());
    };
    let &[stage, subgroup_size] = &words(head)?[..] else {
        return Err(foreign());
    };
    let entry_of = |&[constant_id, offset, size]: &[u32; 3]| vk::SpecializationMapEntry {
        constant_id,
        offset,
        size: size as usize,
    };
    // SAFETY: valid usage: as many layouts as their count, each null or alive.
    let sets = unsafe {
        slice(info.p_set_layouts, info.set_layout_count)
            .iter()
            .map(|set| set.try_get())
    };
    let constants = constants(
        &words(entries)?.as_chunks().0.iter().map(entry_of).collect::<Vec<_>>(),
        data,
    );
    let entry = EntryPoint {
        words: words(code)?.into(),
        name: String::from_utf8_lossy(name),
        stage: stage_of(vk::ShaderStageFlags::from_raw(stage))?,
        layout: match heap::restore(mapped).ok_or_else(foreign)? {
            Some(mapped) => PipelineLayout::of_heaps(mapped),
            None => PipelineLayout::of_sets(sets.map(|set| set.map(|set| set.placement().clone())).collect()),
        },
        options: Options {
            subgroup_size: (subgroup_size != 0)
                .then_some(subgroup_size)
                .or(device.settings.subgroup_size),
            ..options(device, info)
        },
    };
    Ok(ShaderObject {
        shader: device.compile(&[Source::new(entry, constants).into()])?.remove(0),
        binary,
    })
}

fn create(
    logical: &LogicalDevice,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    _: Allocator,
    out: *mut vk::ShaderEXT,
) -> Result<()> {
    // SAFETY: valid usage: `count` descriptions, and room for as many handles.
    let (infos, out) = unsafe { (slice(infos, count), slice_mut(out, count)) };
    out.fill(vk::ShaderEXT::null());
    for (info, out) in infos.iter().zip(out) {
        let object = build(&logical.device, info)?;
        if let Some(profile) = &logical.profile {
            profile.check_workgroup(&object.shader)?;
        }
        *out = Object::create(object);
    }
    Ok(())
}

fn get_binary(_: vk::Device, object: &ShaderObject, size: &mut usize, out: *mut c_void) -> vk::Result {
    if !out.is_null() {
        if *size < object.binary.len() {
            *size = 0;
            return vk::Result::INCOMPLETE;
        }
        // SAFETY: valid usage: room for as many bytes as the size says.
        unsafe {
            out.cast::<u8>()
                .copy_from_nonoverlapping(object.binary.as_ptr(), object.binary.len())
        };
    }
    *size = object.binary.len();
    vk::Result::SUCCESS
}

fn bind(commands: &mut CommandBuffer, count: u32, stages: *const vk::ShaderStageFlags, shaders: *const vk::ShaderEXT) {
    // SAFETY: valid usage: `count` stages, and either no shaders or as many.
    let (stages, shaders) = unsafe { (slice(stages, count), slice(shaders, count)) };
    let binding = |(index, &stage)| {
        // SAFETY: valid usage: the shader is null or alive.
        let object = shaders
            .get(index)
            .and_then(|shader: &vk::ShaderEXT| unsafe { shader.try_get() });
        // Programs also unbind stages that the driver does not have.
        Some((stage_of(stage).ok()?, object.map(|object| object.shader.clone())))
    };
    commands.bind_shaders(stages.iter().enumerate().filter_map(binding));
}
