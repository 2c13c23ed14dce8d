//! The commands that bind descriptors and push constants.
//!
//! The newer form of each names shader stages instead of a bind point, and calls the older once for each bind point.

use std::ffi::c_void;

use ash::vk;
use device::Error;
use device::command::CommandBuffer;
use device::descriptor::{PipelineLayout, SetLayout};
use device::stages::BindPoint;

use super::descriptor_set::{read_pipeline_layout, try_set};
use super::descriptor_update::{self, Template};
use crate::abi::{Chain, Object, convert, entry_points, slice};

entry_points! {
    PFN_vkCmdBindDescriptorSets => bind_sets [1.0];
    PFN_vkCmdBindDescriptorSets2KHR => bind_sets2 [1.4, "VK_KHR_maintenance6"];
    PFN_vkCmdPushConstants => push_constants [1.0];
    PFN_vkCmdPushConstants2KHR => push_constants2 [1.4, "VK_KHR_maintenance6"];
    PFN_vkCmdPushDescriptorSetKHR => push_set [1.4, "VK_KHR_push_descriptor"];
    PFN_vkCmdPushDescriptorSet2KHR => push_set2 [1.4, "VK_KHR_maintenance6"];
    PFN_vkCmdPushDescriptorSetWithTemplateKHR => push_template [1.4, "VK_KHR_push_descriptor"];
    PFN_vkCmdPushDescriptorSetWithTemplate2KHR => push_template2 [1.4, "VK_KHR_maintenance6"];
    PFN_vkCmdBindDescriptorBuffersEXT => bind_buffers ["VK_EXT_descriptor_buffer"];
    PFN_vkCmdSetDescriptorBufferOffsetsEXT => set_offsets ["VK_EXT_descriptor_buffer"];
    PFN_vkCmdSetDescriptorBufferOffsets2EXT => set_offsets2 ["VK_EXT_descriptor_buffer"];
    PFN_vkCmdBindDescriptorBufferEmbeddedSamplersEXT => bind_embedded ["VK_EXT_descriptor_buffer"];
    PFN_vkCmdBindDescriptorBufferEmbeddedSamplers2EXT => bind_embedded2 ["VK_EXT_descriptor_buffer"];
}

/// Runs `command` with the layout that a structure names, or else with the one that is chained to it.
fn with_layout(
    commands: &mut CommandBuffer,
    info: &impl Chain,
    layout: vk::PipelineLayout,
    command: impl FnOnce(&mut CommandBuffer, &PipelineLayout),
) {
    // SAFETY: valid usage.
    if let Some(layout) = unsafe { layout.try_get() } {
        return command(commands, layout);
    }
    // SAFETY: valid usage.
    let chained = unsafe { info.find() }.unwrap_or_else(|| convert::null::<vk::PipelineLayout>());
    match read_pipeline_layout(chained) {
        Ok(layout) => command(commands, &layout),
        Err(error) => commands.fail(error),
    }
}

/// The layout of one set. Without it the recording fails.
fn set_layout<'a>(commands: &mut CommandBuffer, layout: &'a PipelineLayout, index: u32) -> Option<&'a SetLayout> {
    let set = layout.set(index);
    if set.is_none() {
        commands.fail(Error::invalid(format!("the pipeline layout has no set {index}")));
    }
    set
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn bind_sets(
    commands: &mut CommandBuffer,
    point: BindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    let (state, arena) = commands.bindings(point);
    // SAFETY: valid usage.
    let (sets, mut offsets) = unsafe { (slice(sets, count), slice(offsets, offset_count)) };
    for (index, &set) in (first..).zip(sets) {
        // SAFETY: valid usage.
        let set = unsafe { try_set(set) };
        let own = offsets.split_off(..set.map_or(0, |set| set.dynamic_count() as usize));
        let Some(own) = own else {
            return commands.fail(Error::invalid(format!(
                "{offset_count} dynamic offsets do not reach to the end of set {index}"
            )));
        };
        state.bind_set(arena, index, set, own);
    }
}

fn bind_sets2(commands: &mut CommandBuffer, info: &vk::BindDescriptorSetsInfoKHR) {
    for point in BindPoint::having(info.stage_flags) {
        let count = info.descriptor_set_count;
        let offset_count = info.dynamic_offset_count;
        bind_sets(
            commands,
            point,
            info.layout,
            info.first_set,
            count,
            info.p_descriptor_sets,
            offset_count,
            info.p_dynamic_offsets,
        );
    }
}

fn push_constants(
    commands: &mut CommandBuffer,
    layout: &PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    // SAFETY: valid usage.
    let values = unsafe { slice(values.cast::<u8>(), size) };
    for point in BindPoint::having(stages) {
        commands
            .bindings(point)
            .0
            .push_constants(layout.push_constant_extent(), offset, values);
    }
}

fn push_constants2(commands: &mut CommandBuffer, info: &vk::PushConstantsInfoKHR) {
    with_layout(commands, info, info.layout, |commands, layout| {
        push_constants(
            commands,
            layout,
            info.stage_flags,
            info.offset,
            info.size,
            info.p_values,
        );
    });
}

fn push_set(
    commands: &mut CommandBuffer,
    point: BindPoint,
    layout: &PipelineLayout,
    index: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    let Some(layout) = set_layout(commands, layout, index) else {
        return;
    };
    let (state, arena) = commands.bindings(point);
    let writer = state.push_set(arena, index, layout);
    // SAFETY: valid usage.
    unsafe { slice(writes, count) }
        .iter()
        .for_each(|write| descriptor_update::write(writer, write));
}

fn push_set2(commands: &mut CommandBuffer, info: &vk::PushDescriptorSetInfoKHR) {
    with_layout(commands, info, info.layout, |commands, layout| {
        for point in BindPoint::having(info.stage_flags) {
            push_set(
                commands,
                point,
                layout,
                info.set,
                info.descriptor_write_count,
                info.p_descriptor_writes,
            );
        }
    });
}

fn push_template(
    commands: &mut CommandBuffer,
    template: &Template,
    layout: &PipelineLayout,
    index: u32,
    data: *const c_void,
) {
    let Some(layout) = set_layout(commands, layout, index) else {
        return;
    };
    let (state, arena) = match BindPoint::new(template.bind_point) {
        Ok(point) => commands.bindings(point),
        Err(error) => return commands.fail(error),
    };
    // SAFETY: valid usage.
    unsafe { template.apply(state.push_set(arena, index, layout), data) };
}

fn push_template2(commands: &mut CommandBuffer, info: &vk::PushDescriptorSetWithTemplateInfoKHR) {
    // SAFETY: valid usage.
    let template = unsafe { info.descriptor_update_template.get() };
    with_layout(commands, info, info.layout, |commands, layout| {
        push_template(commands, template, layout, info.set, info.p_data)
    });
}

fn bind_buffers(commands: &mut CommandBuffer, count: u32, infos: *const vk::DescriptorBufferBindingInfoEXT) {
    commands.descriptor_buffers.clear();
    // SAFETY: valid usage.
    commands
        .descriptor_buffers
        .extend(unsafe { slice(infos, count) }.iter().map(|info| info.address));
}

fn set_offsets(
    commands: &mut CommandBuffer,
    point: BindPoint,
    layout: &PipelineLayout,
    first: u32,
    count: u32,
    buffers: *const u32,
    offsets: *const u64,
) {
    // SAFETY: valid usage.
    let (buffers, offsets) = unsafe { (slice(buffers, count), slice(offsets, count)) };
    for ((index, &buffer), offset) in (first..).zip(buffers).zip(offsets) {
        let Some(&address) = commands.descriptor_buffers.get(buffer as usize) else {
            return commands.fail(Error::invalid(format!("descriptor buffer {buffer} is not bound")));
        };
        // A layout for pipeline libraries may leave out sets that the range covers.
        if let Some(layout) = layout.set(index) {
            commands.bindings(point).0.bind_address(index, layout, address + offset);
        }
    }
}

fn set_offsets2(commands: &mut CommandBuffer, info: &vk::SetDescriptorBufferOffsetsInfoEXT) {
    with_layout(commands, info, info.layout, |commands, layout| {
        for point in BindPoint::having(info.stage_flags) {
            set_offsets(
                commands,
                point,
                layout,
                info.first_set,
                info.set_count,
                info.p_buffer_indices,
                info.p_offsets,
            );
        }
    });
}

fn bind_embedded(commands: &mut CommandBuffer, point: BindPoint, layout: &PipelineLayout, index: u32) {
    let Some(layout) = set_layout(commands, layout, index) else {
        return;
    };
    let (state, arena) = commands.bindings(point);
    state.bind_embedded_samplers(arena, index, layout);
}

fn bind_embedded2(commands: &mut CommandBuffer, info: &vk::BindDescriptorBufferEmbeddedSamplersInfoEXT) {
    with_layout(commands, info, info.layout, |commands, layout| {
        BindPoint::having(info.stage_flags).for_each(|point| bind_embedded(commands, point, layout, info.set));
    });
}
