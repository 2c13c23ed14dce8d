//! Writing descriptors. A `VkWriteDescriptorSet` is treated as a template entry with data of its own.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType as Type};
use bytemuck::{Zeroable, bytes_of};
use device::buffer::BufferRange;
use device::descriptor::{SetWriter, Slot};
use pipeline::descriptor::IMAGE_SIZE;
use pipeline::sampler::ImageDescriptor;

use super::descriptor_set::set;
use crate::abi::{Allocator, Chain, Object, entry_points, handle, object, slice};

entry_points! {
    PFN_vkUpdateDescriptorSets => update [1.0];
    PFN_vkCreateDescriptorUpdateTemplate => create_template [1.1, "VK_KHR_descriptor_update_template"];
    PFN_vkDestroyDescriptorUpdateTemplate => handle::destroy::<vk::DescriptorUpdateTemplate>
        [1.1, "VK_KHR_descriptor_update_template"];
    PFN_vkUpdateDescriptorSetWithTemplate => update_with_template [1.1, "VK_KHR_descriptor_update_template"];
}

object!(vk::DescriptorUpdateTemplate => Template);

/// What a `VkDescriptorUpdateTemplate` stands for.
pub struct Template {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Where its descriptors go if they are pushed.
    pub bind_point: vk::PipelineBindPoint,
}

impl Template {
    /// Writes every entry.
    ///
    /// # Safety
    /// `data` must hold what the entries say, with live handles.
    pub(super) unsafe fn apply(&self, writer: SetWriter, data: *const c_void) {
        // SAFETY: the caller's promise.
        self.entries
            .iter()
            .for_each(|entry| unsafe { write_entry(writer, entry, data.cast()) });
    }
}

/// # Safety
/// `data` must hold what the entry says, with live handles. It need not be aligned.
#[inline]
unsafe fn write_entry(writer: SetWriter, entry: &vk::DescriptorUpdateTemplateEntry, data: *const u8) {
    let ty = entry.descriptor_type;
    let first = data.wrapping_add(entry.offset);
    if ty == Type::INLINE_UNIFORM_BLOCK {
        // SAFETY: the caller's promise.
        return writer.write_inline(entry.dst_binding, entry.dst_array_element, unsafe {
            slice(first, entry.descriptor_count)
        });
    }
    for (index, slot) in
        (0..entry.descriptor_count as usize).zip(writer.slots(entry.dst_binding, entry.dst_array_element))
    {
        let item = first.wrapping_add(index * entry.stride);
        // SAFETY: the caller's promise; the descriptor type tells the type of the item.
        unsafe {
            match Item::of(ty) {
                Item::Buffer => {
                    let info = item.cast::<vk::DescriptorBufferInfo>().read_unaligned();
                    let range = info
                        .buffer
                        .try_get()
                        .map_or(BufferRange::default(), |buffer| buffer.range(info.offset, info.range));
                    slot.store(0, bytes_of(&range.descriptor()));
                }
                Item::TexelBuffer => {
                    let view = item.cast::<vk::BufferView>().read_unaligned().try_get();
                    slot.store(
                        0,
                        bytes_of(&view.map_or(ImageDescriptor::zeroed(), |view| view.descriptor)),
                    );
                }
                Item::Image => write_image(&slot, ty, item.cast()),
                Item::Structure => {
                    let structure = item.cast::<vk::AccelerationStructureKHR>().read_unaligned().try_get();
                    let address = structure.map_or(0, |structure| structure.place().address());
                    slot.store(0, bytes_of(&BufferRange { address, size: 0 }.descriptor()));
                }
            }
        }
    }
}

/// What the application passes for a descriptor.
enum Item {
    Buffer,
    TexelBuffer,
    Image,
    Structure,
}

impl Item {
    fn of(ty: Type) -> Self {
        match ty {
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Self::TexelBuffer,
            Type::SAMPLER
            | Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT => Self::Image,
            Type::ACCELERATION_STRUCTURE_KHR => Self::Structure,
            _ => Self::Buffer,
        }
    }
}

/// # Safety
/// The members of `info` that the type and the slot call for must be readable, and null or alive.
unsafe fn write_image(slot: &Slot, ty: Type, info: *const vk::DescriptorImageInfo) {
    if ty != Type::SAMPLER {
        // SAFETY: the caller's promise.
        let view = unsafe { (&raw const (*info).image_view).read_unaligned().try_get() };
        slot.store(
            0,
            bytes_of(&view.map_or(ImageDescriptor::zeroed(), |view| *view.descriptor(ty))),
        );
    }
    if matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) && !slot.has_immutable_sampler {
        // SAFETY: the caller's promise.
        let sampler = unsafe { (&raw const (*info).sampler).read_unaligned().try_get() };
        slot.store(IMAGE_SIZE, bytes_of(&sampler.copied().unwrap_or_default()));
    }
}

/// Does one write. Its `dst_set` is not read.
#[inline]
pub(super) fn write(writer: SetWriter, write: &vk::WriteDescriptorSet) {
    let (data, stride) = match Item::of(write.descriptor_type) {
        // SAFETY: valid usage.
        _ if write.descriptor_type == Type::INLINE_UNIFORM_BLOCK => (
            unsafe { write.find::<vk::WriteDescriptorSetInlineUniformBlock>() }
                .map_or(std::ptr::null(), |block| block.p_data.cast()),
            1,
        ),
        Item::Buffer => (write.p_buffer_info.cast::<u8>(), size_of::<vk::DescriptorBufferInfo>()),
        Item::TexelBuffer => (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>()),
        Item::Image => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
        Item::Structure => (
            // SAFETY: valid usage.
            unsafe { write.find::<vk::WriteDescriptorSetAccelerationStructureKHR>() }
                .map_or(std::ptr::null(), |list| list.p_acceleration_structures.cast()),
            size_of::<vk::AccelerationStructureKHR>(),
        ),
    };
    let entry = vk::DescriptorUpdateTemplateEntry {
        dst_binding: write.dst_binding,
        dst_array_element: write.dst_array_element,
        descriptor_count: write.descriptor_count,
        descriptor_type: write.descriptor_type,
        offset: 0,
        stride,
    };
    if !data.is_null() {
        // SAFETY: valid usage.
        unsafe { write_entry(writer, &entry, data) };
    }
}

fn update(
    _: vk::Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    // SAFETY: valid usage.
    unsafe {
        for item in slice(writes, write_count) {
            write(set(item.dst_set).writer(), item);
        }
        for copy in slice(copies, copy_count) {
            let to = (copy.dst_binding, copy.dst_array_element);
            let from = (copy.src_binding, copy.src_array_element);
            set(copy.dst_set)
                .writer()
                .copy(to, set(copy.src_set).writer(), from, copy.descriptor_count);
        }
    }
}

fn create_template(
    _: vk::Device,
    info: &vk::DescriptorUpdateTemplateCreateInfo,
    _: Allocator,
    out: &mut vk::DescriptorUpdateTemplate,
) {
    // SAFETY: valid usage.
    let entries = unsafe { slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count) }.to_vec();
    *out = Object::create(Template {
        entries,
        bind_point: info.pipeline_bind_point,
    });
}

fn update_with_template(_: vk::Device, handle: vk::DescriptorSet, template: &Template, data: *const c_void) {
    // SAFETY: valid usage.
    unsafe { template.apply(set(handle).writer(), data) };
}
