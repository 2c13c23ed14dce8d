//! Garbage in the parts of images whose contents have become undefined, for a strict device.

use ash::vk::{self, ImageAspectFlags as Aspect};
use pipeline::format::TexelLayout;

use super::bytes::{self, Shape, Strided};
use super::region::{self, Region};
use super::{Sink, Step, Transfer};
use crate::Engine;
use crate::image::{Image, Surface};
use crate::strict::Seed;

/// Fills a box with garbage.
#[derive(Clone, Copy)]
pub(super) struct Discard {
    pub to: Strided,
    pub shape: Shape,
    seed: Seed,
    /// The bits of each word that may be set.
    mask: u32,
}

impl Discard {
    fn transfer(region: Region, seed: Seed) -> Transfer {
        // The depth test counts on the unused byte being zero.
        let is_24_bits = region.surface.format.vk == vk::Format::X8_D24_UNORM_PACK32;
        Transfer(Step::Discard(Self {
            to: region.rows(),
            shape: region.shape(),
            seed,
            mask: if is_24_bits { 0x00FF_FFFF } else { u32::MAX },
        }))
    }

    /// # Safety
    /// The image must be alive.
    pub unsafe fn execute(&self, engine: &Engine) {
        let garbage = self.seed.garbage().map(|word| word & self.mask);
        // SAFETY: the caller's promise.
        unsafe { bytes::fill(engine, self.to, self.shape, bytemuck::bytes_of(&garbage)) };
    }
}

/// Whether a transition lets the contents go. One between equal layouts is none.
pub fn discards(old: vk::ImageLayout, new: vk::ImageLayout) -> bool {
    old == vk::ImageLayout::UNDEFINED && new != old
}

/// Discards the subresources that a layout transition names.
pub fn discard_range(image: &Image, range: &vk::ImageSubresourceRange, seed: Seed, sink: Sink) {
    if !image.is_bound() {
        return;
    }
    let format = image.format();
    let is_planar = matches!(format.layout, TexelLayout::Planar { .. });
    let aspects = if is_planar && range.aspect_mask.contains(Aspect::COLOR) {
        let planes = [Aspect::PLANE_0, Aspect::PLANE_1, Aspect::PLANE_2];
        (planes[..format.plane_count()].iter()).fold(Aspect::NONE, |all, &plane| all | plane)
    } else if is_planar {
        range.aspect_mask
    } else {
        range.aspect_mask & format.aspects()
    };
    // With `maintenance9` the layers of such a 3D image are its slices. Without, the first is among those discarded.
    let has_layers = !image.info().is_3d()
        || image
            .info()
            .flags
            .contains(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE);
    let (first, count) = match has_layers {
        true => (range.base_array_layer, range.layer_count),
        false => (0, u32::MAX),
    };
    for aspect in region::aspects(aspects) {
        for level in image.levels(range) {
            let layers = image.surface(aspect, level, 0).slices(first, count);
            sink(Discard::transfer(Region::whole(layers), seed));
        }
    }
}

/// The discard of a rectangle in each slice of an attachment, as far as that lies within it.
pub(crate) fn discard_area(surface: Surface, area: vk::Rect2D, seed: Seed) -> Transfer {
    let [columns, rows] = surface.blocks();
    let left = (area.offset.x.max(0) as u32).min(columns);
    let top = (area.offset.y.max(0) as u32).min(rows);
    let width = area.extent.width.min(columns - left);
    let height = area.extent.height.min(rows - top);
    let region = Region {
        surface,
        origin: [left, top, 0],
        size: [width, height, surface.depth],
    };
    Discard::transfer(region, seed)
}
