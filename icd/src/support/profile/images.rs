//! The sizes and sample counts of images in a profile, which follow from its limits.

use ash::vk::{self, ImageCreateFlags as Flags, ImageUsageFlags as Usage};
use device::Result;
use pipeline::format::Format;

use super::Profile;

/// The limit on the width, height and depth of a kind of image.
fn size_limit(ty: vk::ImageType, flags: Flags) -> &'static str {
    match ty {
        vk::ImageType::TYPE_1D => "maxImageDimension1D",
        vk::ImageType::TYPE_3D => "maxImageDimension3D",
        _ if flags.contains(Flags::CUBE_COMPATIBLE) => "maxImageDimensionCube",
        _ => "maxImageDimension2D",
    }
}

impl Profile {
    /// Lowers the driver's limits for a kind of image. `None` if the profile has no such image.
    pub fn lower_image(
        &self,
        format: &Format,
        info: &vk::PhysicalDeviceImageFormatInfo2,
        ours: vk::ImageFormatProperties,
    ) -> Option<vk::ImageFormatProperties> {
        let residency = match info.ty {
            vk::ImageType::TYPE_3D => "sparseResidencyImage3D",
            _ => "sparseResidencyImage2D",
        };
        let lacks = |flag, feature| info.flags.contains(flag) && !self.has(feature);
        if lacks(Flags::SPARSE_BINDING, "sparseBinding") || lacks(Flags::SPARSE_RESIDENCY, residency) {
            return None;
        }
        let lower = |own: u32, limit| self.limit(limit, 0).clamp(1, own.into()) as u32;
        let vk::Extent3D { width, height, depth } = ours.max_extent;
        let [width, height, depth] = [width, height, depth].map(|own| lower(own, size_limit(info.ty, info.flags)));
        Some(vk::ImageFormatProperties {
            max_extent: vk::Extent3D { width, height, depth },
            max_mip_levels: ours.max_mip_levels.min(width.ilog2() + 1),
            max_array_layers: lower(ours.max_array_layers, "maxImageArrayLayers"),
            sample_counts: ours.sample_counts & self.sample_counts(format, info.usage),
            ..ours
        })
    }

    /// The sample counts that every usage of an image allows.
    fn sample_counts(&self, format: &Format, usage: Usage) -> vk::SampleCountFlags {
        let is_color = format.aspects() == vk::ImageAspectFlags::COLOR;
        let is_integer = is_color && format.is_integer();
        let has_own_limit = is_integer && self.has("1.2");
        #[rustfmt::skip]
        let limits = [
            (Usage::COLOR_ATTACHMENT, !has_own_limit, "framebufferColorSampleCounts"),
            (Usage::COLOR_ATTACHMENT, has_own_limit, "framebufferIntegerColorSampleCounts"),
            (Usage::DEPTH_STENCIL_ATTACHMENT, format.has_depth(), "framebufferDepthSampleCounts"),
            (Usage::DEPTH_STENCIL_ATTACHMENT, format.has_stencil(), "framebufferStencilSampleCounts"),
            (Usage::SAMPLED, is_color && !is_integer, "sampledImageColorSampleCounts"),
            (Usage::SAMPLED, is_integer, "sampledImageIntegerSampleCounts"),
            (Usage::SAMPLED, format.has_depth(), "sampledImageDepthSampleCounts"),
            (Usage::SAMPLED, format.has_stencil(), "sampledImageStencilSampleCounts"),
            (Usage::STORAGE, true, "storageImageSampleCounts"),
        ];
        let limits = limits.iter().filter(|&&(of, applies, _)| applies && usage.contains(of));
        let counts = limits.fold(u64::MAX, |counts, (.., limit)| counts & self.limit(limit, 0));
        vk::SampleCountFlags::from_raw(counts as u32) | vk::SampleCountFlags::TYPE_1
    }

    /// Fails if an image goes beyond the lowered limits of its kind, or if there are none.
    pub fn check_image(&self, info: &vk::ImageCreateInfo, limits: Option<vk::ImageFormatProperties>) -> Result<()> {
        let code = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;
        let samples = info.samples;
        if !limits.is_some_and(|limits| limits.sample_counts.contains(samples)) {
            let kind = format!("{:?} {:?} image of {:?}", info.tiling, info.image_type, info.format);
            let uses = format!("usage [{:?}], flags [{:?}]", info.usage, info.flags);
            return Err(self.refusal(
                code,
                format!("has no {kind} with {uses} and {} samples", samples.as_raw()),
            ));
        }
        let size = info.extent.width.max(info.extent.height).max(info.extent.depth);
        self.check(size_limit(info.image_type, info.flags), &[size.into()], code)?;
        self.check("maxImageArrayLayers", &[info.array_layers.into()], code)
    }
}
