//! Image views.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect};
use pipeline::format::{Format, TexelLayout};
use pipeline::sampler::{ImageDescriptor, ViewInfo, ViewTable};

use super::{Image, Surface};
use crate::{Error, Result};

/// The parts of a view that come from its `pNext` chain.
#[derive(Clone, Copy, Debug, Default)]
pub struct ViewOptions {
    /// The least level of detail, counted from the image's first level.
    pub min_lod: f32,
    /// The first slice and the number of slices that a 3D view has as a storage image.
    pub slices: Option<(u32, u32)>,
}

/// A view of a bound image.
#[derive(Debug)]
pub struct ImageView {
    image: Arc<Image>,
    format: &'static Format,
    /// What is viewed, with real counts. The layers of a 3D image are its slices.
    range: vk::ImageSubresourceRange,
    table: ViewTable,
    sliced: Option<ViewTable>,
}

impl ImageView {
    /// A view of `image`. Neither `info.image` nor `info.p_next` is read.
    pub fn new(image: Arc<Image>, info: &vk::ImageViewCreateInfo, options: ViewOptions) -> Result<Self> {
        let mut range = info.subresource_range;
        let aspect = range.aspect_mask;
        let is_3d = info.view_type == vk::ImageViewType::TYPE_3D;
        let format = view_format(&image, info.format, aspect)?;
        if !image.is_bound() {
            return Err(Error::invalid("an image needs memory before it can have a view"));
        }
        let (first, count) = if is_3d {
            (0, u32::MAX)
        } else {
            (range.base_array_layer, range.layer_count)
        };
        let mut levels = image.levels(&range);
        if image.info().is_3d() && !is_3d {
            levels.end = levels.end.min(levels.start.saturating_add(1));
        }
        range.layer_count = image.surface(aspect, levels.start, first).depth.min(count);
        range.level_count = levels.len() as u32;
        if range.layer_count == 0 || range.level_count == 0 {
            return Err(Error::invalid(format!(
                "a view has nothing of its image: {:?}",
                info.subresource_range
            )));
        }

        let texel_format = if format.aspects() == Aspect::COLOR {
            format
        } else {
            format.aspect(aspect)
        };
        let surfaces: Vec<Surface> = match format.layout {
            TexelLayout::Planar { planes, .. } => {
                let aspects = &[Aspect::PLANE_0, Aspect::PLANE_1, Aspect::PLANE_2][..planes.into()];
                aspects
                    .iter()
                    .map(|&plane| image.surface(plane, levels.start, 0))
                    .collect()
            }
            _ => levels
                .map(|level| image.surface(aspect, level, 0).with_format(texel_format))
                .collect(),
        };
        let table = |surfaces: &[Surface], (first, count)| {
            ViewTable::new(ViewInfo {
                format: texel_format,
                view_type: info.view_type,
                components: info.components,
                levels: surfaces
                    .iter()
                    .map(|surface| surface.slices(first, count).level())
                    .collect(),
                samples: surfaces[0].samples,
                sample_pitch: surfaces[0].sample_pitch,
                min_lod: (options.min_lod - range.base_mip_level as f32).max(0.0),
                block_table: surfaces[0].block_table,
                has_spare_row: image.planes[0].has_spare_row,
            })
        };
        let sliced = options
            .slices
            .filter(|&(first, count)| first < surfaces[0].depth && count > 0);
        let sliced = sliced.map(|slices| table(&surfaces[..1], slices));
        Ok(Self {
            table: table(&surfaces, (first, count)),
            sliced,
            image,
            format,
            range,
        })
    }

    /// The view's format, with both depth and stencil if the image has both.
    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// The image that is viewed.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// Samples per texel.
    pub fn samples(&self) -> u32 {
        self.image.info().samples
    }

    /// The layers of the first level as an attachment. As Vulkan has it, depth or stencil can be asked for whichever
    /// aspect the view names.
    pub fn surface(&self, aspect: Aspect) -> Surface {
        let is_color = self.format.aspects() == Aspect::COLOR;
        let aspect = if is_color { self.range.aspect_mask } else { aspect };
        let surface = self
            .image
            .surface(aspect, self.range.base_mip_level, self.range.base_array_layer);
        let surface = surface.slices(0, self.range.layer_count);
        if is_color {
            surface.with_format(self.format.plane(0))
        } else {
            surface
        }
    }

    /// The view as a descriptor of this type.
    #[inline]
    pub fn descriptor(&self, ty: vk::DescriptorType) -> &ImageDescriptor {
        self.sliced
            .as_ref()
            .filter(|_| ty == vk::DescriptorType::STORAGE_IMAGE)
            .unwrap_or(&self.table)
            .descriptor()
    }

    /// The same descriptor for a heap, where it is valid for as long as the image lives.
    pub fn into_descriptor(self, ty: vk::DescriptorType) -> ImageDescriptor {
        let sliced = self.sliced.filter(|_| ty == vk::DescriptorType::STORAGE_IMAGE);
        self.image.tables.lock().keep(sliced.unwrap_or(self.table))
    }
}

/// The view's format, if reading the aspect's bytes in it stays within them.
fn view_format(image: &Image, format: vk::Format, aspect: Aspect) -> Result<&'static Format> {
    let own = image.format();
    let viewed = if own.aspects() == Aspect::COLOR {
        own.aspect(aspect)
    } else {
        own
    };
    let is_block =
        |format: &Format| own.is_compressed() && format.block == [1, 1] && format.layout == TexelLayout::Plain;
    let fits = |format: &&Format| format.is_compatible(viewed) || (is_block(format) && format.bytes == own.bytes);
    let incompatible = || Error::invalid(format!("an image of {} cannot be viewed as {format:?}", own.name));
    Format::of(format).filter(fits).ok_or_else(incompatible)
}
