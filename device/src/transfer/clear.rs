//! Clears of whole subresources.

use ash::vk::{self, ImageAspectFlags as Aspect};
use pipeline::format::{TexelLayout, pack_clear_value};

use super::region::{self, Region};
use super::{Sink, Step, Transfer};
use crate::image::Image;
use crate::{Error, Result};

/// Clears a range to a colour, or to a depth and a stencil value in the first two words; all as 32-bit patterns.
pub fn clear_image(image: &Image, range: &vk::ImageSubresourceRange, value: [u32; 4], sink: Sink) -> Result<()> {
    region::check_bound(image)?;
    let format = image.format();
    if !matches!(
        format.layout,
        TexelLayout::Plain | TexelLayout::SharedExponent | TexelLayout::DepthStencil { .. }
    ) || format.bytes > 16
    {
        return Err(Error::invalid(format!("an image of {} cannot be cleared", format.name)));
    }
    for aspect in region::aspects(range.aspect_mask & format.aspects()) {
        let format = format.aspect(aspect);
        let pattern = pack_clear_value(
            format,
            if aspect == Aspect::STENCIL {
                [value[1] & 0xFF, 0, 0, 0]
            } else {
                value
            },
        );
        for level in image.levels(range) {
            let surface = image.surface(aspect, level, 0);
            let layers = if image.info().is_3d() {
                surface
            } else {
                surface.slices(range.base_array_layer, range.layer_count)
            };
            let region = Region::whole(layers);
            sink(Transfer(Step::Fill {
                to: region.rows(),
                shape: region.shape(),
                pattern,
                period: format.bytes,
            }));
        }
    }
    Ok(())
}
