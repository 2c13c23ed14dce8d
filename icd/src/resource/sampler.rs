//! Samplers and YCbCr conversions. Each is only the bytes that descriptors copy from it.

use ash::vk;
use pipeline::sampler::{SamplerDescriptor, SamplerExtras, Ycbcr};

use crate::abi::{Allocator, Chain, Object, entry_points, handle, object};

entry_points! {
    PFN_vkCreateSampler => create [1.0];
    PFN_vkDestroySampler => handle::destroy::<vk::Sampler> [1.0];
    PFN_vkCreateSamplerYcbcrConversion => create_conversion [1.1, "VK_KHR_sampler_ycbcr_conversion"];
    PFN_vkDestroySamplerYcbcrConversion => handle::destroy::<vk::SamplerYcbcrConversion>
        [1.1, "VK_KHR_sampler_ycbcr_conversion"];
}

object!(vk::Sampler => SamplerDescriptor);
object!(vk::SamplerYcbcrConversion => Ycbcr);

fn create(_: vk::Device, info: &vk::SamplerCreateInfo, _: Allocator, out: &mut vk::Sampler) {
    *out = Object::create(describe(info));
}

/// The descriptor of a sampler.
pub fn describe(info: &vk::SamplerCreateInfo) -> SamplerDescriptor {
    // SAFETY: valid usage.
    let border = unsafe { info.find::<vk::SamplerCustomBorderColorCreateInfoEXT>() };
    // SAFETY: valid usage.
    let conversion = unsafe { info.find::<vk::SamplerYcbcrConversionInfo>() };
    let extras = SamplerExtras {
        // SAFETY: valid usage.
        reduction: unsafe { info.find::<vk::SamplerReductionModeCreateInfo>() }
            .map(|mode| mode.reduction_mode)
            .unwrap_or_default(),
        // SAFETY: every member of the union is four plain words.
        custom_border: border.map_or([0; 4], |border| unsafe { border.custom_border_color.uint32 }),
        // SAFETY: valid usage.
        ycbcr: conversion
            .and_then(|info| unsafe { info.conversion.try_get() })
            .copied(),
    };
    SamplerDescriptor::new(info, &extras)
}

fn create_conversion(
    _: vk::Device,
    info: &vk::SamplerYcbcrConversionCreateInfo,
    _: Allocator,
    out: &mut vk::SamplerYcbcrConversion,
) {
    *out = Object::create(Ycbcr::new(info));
}
