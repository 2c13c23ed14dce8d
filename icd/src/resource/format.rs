//! What formats and images can do, derived from the format table.

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageCreateFlags as Flags, ImageUsageFlags as Usage};
use device::Result;
use device::image::{SAMPLE_COUNTS, can_have_blocks, largest};
use pipeline::format::Format;

use super::memory;
use crate::abi::{Chain, entry_points, newer};
use crate::physical_device::PhysicalDevice;
use crate::support::Profile;

entry_points! {
    PFN_vkGetPhysicalDeviceFormatProperties => properties [1.0];
    PFN_vkGetPhysicalDeviceFormatProperties2 => properties2 [1.1, "VK_KHR_get_physical_device_properties2"];
    PFN_vkGetPhysicalDeviceImageFormatProperties => image_properties [1.0];
    PFN_vkGetPhysicalDeviceImageFormatProperties2 => image_properties2 [1.1, "VK_KHR_get_physical_device_properties2"];
}

const ATTACHMENT: Features =
    Features::from_raw(Features::COLOR_ATTACHMENT.as_raw() | Features::DEPTH_STENCIL_ATTACHMENT.as_raw());

/// Each usage that images can have, and the features of which it needs one.
const USAGES: [(Usage, Features); 11] = [
    (Usage::TRANSFER_SRC, Features::TRANSFER_SRC),
    (Usage::TRANSFER_DST, Features::TRANSFER_DST),
    (Usage::SAMPLED, Features::SAMPLED_IMAGE),
    (Usage::STORAGE, Features::STORAGE_IMAGE),
    (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
    (Usage::DEPTH_STENCIL_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT),
    (Usage::TRANSIENT_ATTACHMENT, Features::from_raw(u64::MAX)),
    (Usage::INPUT_ATTACHMENT, ATTACHMENT),
    (Usage::ATTACHMENT_FEEDBACK_LOOP_EXT, ATTACHMENT),
    (
        Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        Features::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
    ),
    (Usage::HOST_TRANSFER_EXT, Features::HOST_IMAGE_TRANSFER_EXT),
];

fn image_features(profile: Option<&Profile>, format: &Format, tiling: vk::ImageTiling) -> Features {
    let features = match tiling {
        vk::ImageTiling::LINEAR | vk::ImageTiling::OPTIMAL => format.image_features(),
        _ => Features::empty(),
    };
    if features.is_empty() {
        return features;
    }
    let copies = [
        (vk::ImageAspectFlags::DEPTH, newer::DEPTH_COPIES),
        (vk::ImageAspectFlags::STENCIL, newer::STENCIL_COPIES),
    ];
    let copies = copies
        .into_iter()
        .filter(|&(aspect, _)| format.aspects().contains(aspect));
    let all = copies.fold(
        features | Features::HOST_IMAGE_TRANSFER_EXT | newer::COPY_IMAGE_INDIRECT_DST,
        |all, (_, more)| all | more,
    );
    profile.map_or(all, |profile| all & profile.formats.image_features(format, tiling))
}

fn buffer_features(profile: Option<&Profile>, format: &Format) -> Features {
    let all = format.buffer_features();
    profile.map_or(all, |profile| all & profile.formats.buffer_features(format))
}

fn properties(physical: &PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties) {
    let mut newer = vk::FormatProperties2::default();
    properties2(physical, format, &mut newer);
    *out = newer.format_properties;
}

fn properties2(physical: &PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties2) {
    let profile = physical.profile.as_deref();
    let of_row = |row| {
        [
            image_features(profile, row, vk::ImageTiling::LINEAR),
            image_features(profile, row, vk::ImageTiling::OPTIMAL),
            buffer_features(profile, row),
        ]
    };
    let [linear, optimal, buffer] = Format::of(format).map(of_row).unwrap_or_default();
    // The older flags are the low 31 bits.
    let older = |features: Features| vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & (u32::MAX >> 1));
    out.format_properties = vk::FormatProperties {
        linear_tiling_features: older(linear),
        optimal_tiling_features: older(optimal),
        buffer_features: older(buffer),
    };
    // SAFETY: valid usage.
    if let Some(all) = unsafe { out.find_mut::<vk::FormatProperties3>() } {
        (
            all.linear_tiling_features,
            all.optimal_tiling_features,
            all.buffer_features,
        ) = (linear, optimal, buffer);
    }
    // Every attachment is resolved in its tile.
    // SAFETY: valid usage.
    if let Some(resolve) = unsafe { out.find_mut::<vk::SubpassResolvePerformanceQueryEXT>() } {
        resolve.optimal = optimal.intersects(ATTACHMENT).into();
    }
}

/// The features that an image's usage can draw on: with extended usage, those of any format that views it.
fn usable_features(
    profile: Option<&Profile>,
    format: &'static Format,
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Features {
    let own = image_features(profile, format, info.tiling);
    if own.is_empty() || !info.flags.contains(Flags::EXTENDED_USAGE) {
        return own;
    }
    let by_block = format.is_compressed() && info.flags.contains(Flags::BLOCK_TEXEL_VIEW_COMPATIBLE);
    let views = |view: &&Format| {
        let is_color = format.aspects() == vk::ImageAspectFlags::COLOR && view.aspects() == format.aspects();
        let views_plane = (0..format.plane_count()).any(|plane| view.is_compatible(format.plane(plane)));
        is_color && (views_plane || (by_block && view.block == [1, 1] && view.bytes == format.bytes))
    };
    Format::all()
        .iter()
        .filter(views)
        .fold(own, |all, view| all | image_features(profile, view, info.tiling))
}

/// The limits of a kind of image, or `None` if there is no such image.
pub(super) fn image_limits(
    profile: Option<&Profile>,
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Option<vk::ImageFormatProperties> {
    let format = Format::of(info.format)?;
    let features = usable_features(profile, format, info);
    let usable = USAGES.iter().filter(|(_, needed)| features.intersects(*needed));
    let usable = usable.fold(Usage::empty(), |all, &(usage, _)| all | usage);
    // SAFETY: valid usage.
    let stencil_usage = unsafe { info.find::<vk::ImageStencilUsageCreateInfo>() }.map(|stencil| stencil.stencil_usage);
    if usable.is_empty()
        || !usable.contains(info.usage | stencil_usage.unwrap_or_default())
        || info.flags.contains(Flags::PROTECTED)
        || format.is_ycbcr() && info.ty != vk::ImageType::TYPE_2D
        || info.flags.contains(Flags::SPARSE_RESIDENCY) && !can_have_blocks(format, info.ty, info.tiling)
    {
        return None;
    }
    let ([width, height, depth], layers) = largest(info.ty)?;
    let multisampled = info.ty == vk::ImageType::TYPE_2D
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Flags::CUBE_COMPATIBLE)
        && !info.usage.contains(Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
        && image_features(profile, format, info.tiling).intersects(ATTACHMENT);
    let limits = vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: if format.is_ycbcr() { 1 } else { width.ilog2() + 1 },
        max_array_layers: layers,
        sample_counts: if multisampled {
            SAMPLE_COUNTS
        } else {
            vk::SampleCountFlags::TYPE_1
        },
        max_resource_size: device::buffer::MAX_SIZE,
    };
    profile.map_or(Some(limits), |profile| profile.lower_image(format, info, limits))
}

/// Refuses an image that the profile does not have.
pub(super) fn check_image(profile: &Profile, info: &vk::ImageCreateInfo) -> Result<()> {
    let kind = vk::PhysicalDeviceImageFormatInfo2 {
        // The usage of stencils is chained to both structures alike.
        p_next: info.p_next,
        format: info.format,
        ty: info.image_type,
        tiling: info.tiling,
        usage: info.usage,
        flags: info.flags,
        ..Default::default()
    };
    profile.check_image(info, image_limits(Some(profile), &kind))
}

fn image_properties(
    physical: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: Flags,
    out: &mut vk::ImageFormatProperties,
) -> Result<()> {
    let info = vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    };
    let mut newer = vk::ImageFormatProperties2::default();
    let result = image_properties2(physical, &info, &mut newer);
    *out = newer.image_format_properties;
    result
}

fn image_properties2(
    physical: &PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties2,
) -> Result<()> {
    // SAFETY: valid usage.
    let handle_type =
        unsafe { info.find::<vk::PhysicalDeviceExternalImageFormatInfo>() }.map(|external| external.handle_type);
    let external = handle_type.filter(|ty| !ty.is_empty()).map(memory::external_properties);
    let can_share = |external: vk::ExternalMemoryProperties| {
        !external.external_memory_features.is_empty() && !info.flags.contains(Flags::SPARSE_BINDING)
    };
    let limits = image_limits(physical.profile.as_deref(), info).filter(|_| external.is_none_or(can_share));
    out.image_format_properties = limits.unwrap_or_default();
    // SAFETY: valid usage.
    if let Some(out) = unsafe { out.find_mut::<vk::ExternalImageFormatProperties>() } {
        out.external_memory_properties = external.unwrap_or_default();
    }
    // SAFETY: valid usage.
    if let Some(ycbcr) = unsafe { out.find_mut::<vk::SamplerYcbcrConversionImageFormatProperties>() } {
        ycbcr.combined_image_sampler_descriptor_count = 1;
    }
    // SAFETY: valid usage.
    if let Some(host_copy) = unsafe { out.find_mut::<vk::HostImageCopyDevicePerformanceQueryEXT>() } {
        (host_copy.optimal_device_access, host_copy.identical_memory_layout) = (vk::TRUE, vk::TRUE);
    }
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED.into())
}
