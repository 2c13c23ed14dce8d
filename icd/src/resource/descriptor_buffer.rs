//! The host's side of descriptor buffers: the same bytes as in a set, in memory that the application manages.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType as Type};
use bytemuck::bytes_of;
use device::buffer::BufferRange;
use device::descriptor::SetLayout;
use device::{Error, Result};
use pipeline::descriptor::{IMAGE_SIZE, MAX_DESCRIPTOR_SIZE};

use super::buffer::texel_descriptor;
use crate::abi::{Object, entry_points, slice_mut};

entry_points! {
    PFN_vkGetDescriptorSetLayoutSizeEXT => layout_size ["VK_EXT_descriptor_buffer"];
    PFN_vkGetDescriptorSetLayoutBindingOffsetEXT => binding_offset ["VK_EXT_descriptor_buffer"];
    PFN_vkGetDescriptorEXT => get_descriptor ["VK_EXT_descriptor_buffer"];
    PFN_vkGetBufferOpaqueCaptureDescriptorDataEXT => capture_data ["VK_EXT_descriptor_buffer"];
    PFN_vkGetImageOpaqueCaptureDescriptorDataEXT => capture_data ["VK_EXT_descriptor_buffer"];
    PFN_vkGetImageViewOpaqueCaptureDescriptorDataEXT => capture_data ["VK_EXT_descriptor_buffer"];
    PFN_vkGetSamplerOpaqueCaptureDescriptorDataEXT => capture_data ["VK_EXT_descriptor_buffer"];
    PFN_vkGetAccelerationStructureOpaqueCaptureDescriptorDataEXT => capture_data ["VK_EXT_descriptor_buffer"];
}

fn layout_size(_: vk::Device, layout: &SetLayout, out: &mut u64) {
    *out = layout.placement().size().into();
}

fn binding_offset(_: vk::Device, layout: &SetLayout, number: u32, out: &mut u64) -> Result<()> {
    let missing = || Error::invalid(format!("the set layout has no binding {number}"));
    *out = layout.placement().binding(number).ok_or_else(missing)?.offset.into();
    Ok(())
}

fn get_descriptor(
    device: &device::Device,
    info: &vk::DescriptorGetInfoEXT,
    size: usize,
    out: *mut c_void,
) -> Result<()> {
    let mut bytes = [0; MAX_DESCRIPTOR_SIZE as usize];
    let mut store = |offset: u32, part: &[u8]| bytes[offset as usize..][..part.len()].copy_from_slice(part);
    let range = |info: &vk::DescriptorAddressInfoEXT| BufferRange {
        address: info.address,
        size: info.range,
    };
    // SAFETY: valid usage; the type tells the member of the union, and members of one C type are interchangeable.
    unsafe {
        let addressed = || info.data.p_uniform_buffer.as_ref().filter(|info| info.address != 0);
        match info.ty {
            Type::SAMPLER => store(IMAGE_SIZE, bytes_of((*info.data.p_sampler).get())),
            Type::COMBINED_IMAGE_SAMPLER | Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => {
                let image = info.data.p_sampled_image.as_ref().copied().unwrap_or_default();
                if let Some(view) = image.image_view.try_get() {
                    store(0, bytes_of(view.descriptor(info.ty)));
                }
                if info.ty == Type::COMBINED_IMAGE_SAMPLER
                    && let Some(sampler) = image.sampler.try_get()
                {
                    store(IMAGE_SIZE, bytes_of(sampler));
                }
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                if let Some(texels) = addressed() {
                    store(0, bytes_of(&texel_descriptor(device, range(texels), texels.format)?));
                }
            }
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => {
                store(0, bytes_of(&addressed().map(range).unwrap_or_default().descriptor()));
            }
            Type::ACCELERATION_STRUCTURE_KHR => store(0, bytes_of(&info.data.acceleration_structure)),
            other => return Err(Error::invalid(format!("a descriptor buffer cannot hold {other:?}"))),
        }
    }
    let bytes = &bytes[..size.min(bytes.len())];
    // SAFETY: valid usage: `out` has `size` bytes.
    unsafe { slice_mut(out.cast::<u8>(), bytes.len() as u32) }.copy_from_slice(bytes);
    Ok(())
}

fn capture_data<T>(_: vk::Device, _: *const T, _: *mut c_void) -> Result<()> {
    Err(Error::new(
        vk::Result::ERROR_FEATURE_NOT_PRESENT,
        "the device lacks descriptorBufferCaptureReplay",
    ))
}
