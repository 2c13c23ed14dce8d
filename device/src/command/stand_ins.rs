//! Multisampled rendering to single-sampled attachments.
//!
//! A multisampled image stands in for each such attachment while the rendering lasts, and is resolved into it. Its
//! memory is touched only if the attachment is loaded or the pass is split.

use std::sync::Arc;

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspect};

use crate::image::{Image, ImageInfo, ImageView, Surface, ViewOptions};
use crate::memory::Allocation;
use crate::state::Rendering;
use crate::{Engine, Result, transfer};

/// The stand-ins of the latest rendering, in the order of its attachments. A resumed rendering finds them again.
#[derive(Default)]
pub(super) struct StandIns(Vec<(Arc<ImageView>, Allocation)>);

impl StandIns {
    /// The rendering with stand-ins in place of its single-sampled attachments.
    pub fn substitute(&mut self, engine: &Engine, rendering: &Rendering, samples: u32) -> Result<Rendering> {
        let mut substituted = rendering.clone();
        if !rendering.resumed {
            self.0.clear();
        }
        let layers = rendering
            .view_mask
            .checked_ilog2()
            .map_or(rendering.layers, |last| last + 1);
        let colors = substituted.colors.iter_mut().map(|color| (Aspect::COLOR, color));
        let all = colors.chain([
            (Aspect::DEPTH, &mut substituted.depth),
            (Aspect::STENCIL, &mut substituted.stencil),
        ]);
        let present = all.filter_map(|(aspect, attachment)| Some((aspect, attachment.as_mut()?)));
        let single =
            present.filter(|(aspect, one)| one.view.samples() == 1 && one.view.format().aspects().contains(*aspect));
        for (index, (aspect, attachment)) in single.enumerate() {
            if index == self.0.len() {
                let surface = attachment.view.surface(aspect).slices(0, layers.max(1));
                let stand_in = stand_in(&surface, samples)?;
                let is_loaded = match attachment.load {
                    Load::CLEAR => false,
                    // A strict device has put garbage there.
                    Load::DONT_CARE => engine.settings.strict.is_some(),
                    _ => true,
                };
                if is_loaded {
                    for copy in transfer::replicate(surface, stand_in.0.surface(aspect), rendering.area) {
                        // SAFETY: the application keeps the attachment alive, and the stand-in has its memory.
                        unsafe { copy.execute(engine) }?;
                    }
                }
                self.0.push(stand_in);
            }
            attachment.view = self.0[index].0.clone();
            if let Some(resolve) = attachment.resolve.take() {
                attachment.resolve = (attachment.store == Store::STORE).then_some(resolve);
                attachment.store = Store::DONT_CARE;
            }
        }
        Ok(substituted)
    }
}

fn stand_in(like: &Surface, samples: u32) -> Result<(Arc<ImageView>, Allocation)> {
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(like.format.vk)
        .extent(vk::Extent3D {
            width: like.width,
            height: like.height,
            depth: 1,
        })
        .mip_levels(1)
        .array_layers(like.depth)
        .samples(vk::SampleCountFlags::from_raw(samples));
    let image = Image::new(ImageInfo::new(&info)?);
    let memory = Allocation::new(image.memory_size(Aspect::NONE))?;
    image.bind(Aspect::NONE, memory.address() as u64);
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(like.format.aspects())
        .level_count(1);
    let info = vk::ImageViewCreateInfo::default()
        .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
        .format(info.format)
        .subresource_range(range.layer_count(like.depth));
    Ok((
        Arc::new(ImageView::new(Arc::new(image), &info, ViewOptions::default())?),
        memory,
    ))
}
