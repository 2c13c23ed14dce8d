//! Set and pipeline layouts, descriptor pools, and the allocation of sets.

use std::ptr::NonNull;

use ash::vk::{self, Handle};
use device::descriptor::{DescriptorPool, DescriptorSet, LayoutBinding, PipelineLayout, SetLayout};
use device::{Error, Result};
use pipeline::descriptor::MAX_SETS;

use crate::abi::{Allocator, Chain, Object, convert, entry_points, handle, object, private_values, slice, slice_mut};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkCreateDescriptorSetLayout => create_layout [1.0];
    PFN_vkDestroyDescriptorSetLayout => handle::destroy::<vk::DescriptorSetLayout> [1.0];
    PFN_vkGetDescriptorSetLayoutSupport => layout_support [1.1, "VK_KHR_maintenance3"];
    PFN_vkCreatePipelineLayout => create_pipeline_layout [1.0];
    PFN_vkDestroyPipelineLayout => handle::destroy::<vk::PipelineLayout> [1.0];
    PFN_vkCreateDescriptorPool => create_pool [1.0];
    PFN_vkDestroyDescriptorPool => destroy_pool [1.0];
    PFN_vkResetDescriptorPool => reset_pool [1.0];
    PFN_vkAllocateDescriptorSets => allocate [1.0];
    PFN_vkFreeDescriptorSets => free [1.0];
}

object!(vk::DescriptorSetLayout => SetLayout);
object!(vk::PipelineLayout => PipelineLayout);
object!(vk::DescriptorPool => DescriptorPool);

/// The set behind a handle, which its pool owns; `None` for the null handle.
///
/// # Safety
/// The handle must be null or stay alive during `'a`.
pub(super) unsafe fn try_set<'a>(handle: vk::DescriptorSet) -> Option<&'a DescriptorSet> {
    // SAFETY: the caller's promise.
    unsafe { (handle.as_raw() as *const DescriptorSet).as_ref() }
}

/// The set behind a handle. The null handle abandons the command with an error.
///
/// # Safety
/// As for [`try_set`].
pub(super) unsafe fn set<'a>(handle: vk::DescriptorSet) -> &'a DescriptorSet {
    // SAFETY: the caller's promise.
    unsafe { try_set(handle) }.unwrap_or_else(|| convert::null::<vk::DescriptorSet>())
}

fn read_bindings<'a>(info: &'a vk::DescriptorSetLayoutCreateInfo) -> Vec<LayoutBinding<'a>> {
    // SAFETY: valid usage.
    let flags = unsafe { info.find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>() };
    // SAFETY: valid usage.
    let lists = unsafe { info.find::<vk::MutableDescriptorTypeCreateInfoEXT>() };
    // SAFETY: valid usage, by which immutable samplers are read only for the types that have samplers.
    unsafe {
        let flags = flags.map_or(&[][..], |flags| slice(flags.p_binding_flags, flags.binding_count));
        let lists = lists.map_or(&[][..], |all| {
            slice(
                all.p_mutable_descriptor_type_lists,
                all.mutable_descriptor_type_list_count,
            )
        });
        let read = |(index, binding): (usize, &vk::DescriptorSetLayoutBinding)| {
            let ty = binding.descriptor_type;
            let count = binding.descriptor_count;
            let has_samplers = matches!(
                ty,
                vk::DescriptorType::SAMPLER | vk::DescriptorType::COMBINED_IMAGE_SAMPLER
            );
            let samplers = slice(binding.p_immutable_samplers, if has_samplers { count } else { 0 });
            LayoutBinding {
                number: binding.binding,
                ty,
                count,
                variable: flags
                    .get(index)
                    .is_some_and(|flags| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)),
                mutable_types: lists
                    .get(index)
                    .map_or(&[], |list| slice(list.p_descriptor_types, list.descriptor_type_count)),
                immutable_samplers: samplers.iter().map(|sampler| *sampler.get()).collect(),
            }
        };
        slice(info.p_bindings, info.binding_count)
            .iter()
            .enumerate()
            .map(read)
            .collect()
    }
}

fn create_layout(
    _: vk::Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    _: Allocator,
    out: &mut vk::DescriptorSetLayout,
) -> Result<()> {
    *out = Object::create(SetLayout::new(read_bindings(info))?);
    Ok(())
}

fn layout_support(_: vk::Device, info: &vk::DescriptorSetLayoutCreateInfo, out: &mut vk::DescriptorSetLayoutSupport) {
    let layout = SetLayout::new(read_bindings(info)).ok();
    out.supported = layout.is_some().into();
    // SAFETY: valid usage.
    if let Some(variable) = unsafe { out.find_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>() } {
        variable.max_variable_descriptor_count = layout.map_or(0, |layout| layout.max_variable_count());
    }
}

fn create_pipeline_layout(
    device: &LogicalDevice,
    info: &vk::PipelineLayoutCreateInfo,
    _: Allocator,
    out: &mut vk::PipelineLayout,
) -> Result<()> {
    let layout = read_pipeline_layout(info)?;
    if let Some(profile) = &device.profile {
        let code = vk::Result::ERROR_UNKNOWN;
        profile.check("maxBoundDescriptorSets", &[info.set_layout_count.into()], code)?;
        profile.check("maxPushConstantsSize", &[layout.push_constant_extent().into()], code)?;
    }
    *out = Object::create(layout);
    Ok(())
}

/// The layout that a creation structure describes.
pub fn read_pipeline_layout(info: &vk::PipelineLayoutCreateInfo) -> Result<PipelineLayout> {
    if info.set_layout_count as usize > MAX_SETS {
        return Err(Error::invalid(format!(
            "a layout has {} sets, and the limit is {MAX_SETS}",
            info.set_layout_count
        )));
    }
    // SAFETY: valid usage.
    unsafe {
        let sets = slice(info.p_set_layouts, info.set_layout_count)
            .iter()
            .map(|set| set.try_arc());
        Ok(PipelineLayout::new(
            sets.collect(),
            slice(info.p_push_constant_ranges, info.push_constant_range_count),
        ))
    }
}

fn create_pool(_: vk::Device, info: &vk::DescriptorPoolCreateInfo, _: Allocator, out: &mut vk::DescriptorPool) {
    *out = Object::create(DescriptorPool::new(info.max_sets));
}

fn destroy_pool(device: vk::Device, pool: vk::DescriptorPool, _: Allocator) {
    // SAFETY: valid usage.
    if let Some(pool) = unsafe { pool.try_get() } {
        reset_pool(device, pool, vk::DescriptorPoolResetFlags::empty());
    }
    // SAFETY: valid usage: the application gives the pool up.
    unsafe { pool.destroy() }
}

fn reset_pool(_: vk::Device, pool: &DescriptorPool, _: vk::DescriptorPoolResetFlags) {
    pool.reset(|set| private_values::forget(std::ptr::from_ref(set) as u64));
}

fn allocate(device: vk::Device, info: &vk::DescriptorSetAllocateInfo, out: *mut vk::DescriptorSet) -> Result<()> {
    // SAFETY: valid usage.
    let counts = unsafe { info.find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>() };
    // SAFETY: valid usage.
    let (pool, layouts, counts, sets) = unsafe {
        let counts = counts.map_or(&[][..], |counts| {
            slice(counts.p_descriptor_counts, counts.descriptor_set_count)
        });
        let count = info.descriptor_set_count;
        (
            info.descriptor_pool.get(),
            slice(info.p_set_layouts, count),
            counts,
            slice_mut(out, count),
        )
    };
    for (index, layout) in layouts.iter().enumerate() {
        // SAFETY: valid usage.
        match pool.allocate(unsafe { layout.arc() }, counts.get(index).copied().unwrap_or(0)) {
            Ok(set) => sets[index] = vk::DescriptorSet::from_raw(set.as_ptr() as u64),
            Err(code) => {
                free(device, pool, index as u32, sets.as_ptr());
                sets.fill(vk::DescriptorSet::null());
                return Err(code.into());
            }
        }
    }
    Ok(())
}

fn free(_: vk::Device, pool: &DescriptorPool, count: u32, sets: *const vk::DescriptorSet) {
    // SAFETY: valid usage.
    for set in unsafe { slice(sets, count) }
        .iter()
        .filter_map(|set| NonNull::new(set.as_raw() as *mut DescriptorSet))
    {
        private_values::forget(set.as_ptr() as u64);
        // SAFETY: valid usage: the set is this pool's, and the application gives it up.
        unsafe { pool.free(set) };
    }
}
