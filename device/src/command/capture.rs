//! Recording the commands that offer frames to [`crate::capture`]. With capturing off, none is recorded.

use ash::vk;

use super::{CommandBuffer, Cost};
use crate::buffer::Buffer;
use crate::capture;
use crate::image::Image;
use crate::settings::Sources;
use crate::state::Rendering;
use crate::transfer::{MemoryRegion, Region};

impl CommandBuffer {
    /// Follows a copy from an image to memory.
    ///
    /// # Safety
    /// The image's memory must be alive whenever the commands execute.
    pub unsafe fn capture_readback(&mut self, image: &Image, copy: &MemoryRegion) {
        // The copy itself tells of a region that is wrong.
        if self.frame_sources.contains(Sources::READBACK)
            && let Ok(region) = copy.in_image(image)
        {
            // SAFETY: the caller's promise.
            unsafe { self.capture_image(Sources::READBACK, region) };
        }
    }

    /// Follows a copy, blit or resolve to some layers of an image. The host can read those if it is linear.
    ///
    /// # Safety
    /// The image's memory must be alive whenever the commands execute.
    pub unsafe fn capture_if_linear(&mut self, image: &Image, layers: &vk::ImageSubresourceLayers) {
        if self.frame_sources.contains(Sources::READBACK) && image.info().tiling == vk::ImageTiling::LINEAR {
            let level = image.surface(layers.aspect_mask, layers.mip_level, layers.base_array_layer);
            let count = if image.info().is_3d() {
                u32::MAX
            } else {
                layers.layer_count
            };
            // SAFETY: the caller's promise.
            unsafe { self.capture_image(Sources::READBACK, Region::whole(level.slices(0, count))) };
        }
    }

    /// Follows a copy to a part of a buffer.
    ///
    /// # Safety
    /// The buffer's memory must be alive whenever the commands execute.
    pub unsafe fn capture_if_staging(&mut self, buffer: &Buffer, offset: u64, size: u64) {
        if !self.frame_sources.contains(Sources::BUFFER) || !buffer.is_staging {
            return;
        }
        let range = buffer.range(offset, size);
        if range.size > 0 {
            self.record(Cost::UNKNOWN, move |engine| {
                // SAFETY: the caller's promise. All earlier commands have finished.
                let bytes = unsafe { std::slice::from_raw_parts(range.pointer(), range.size as usize) };
                capture::bytes(&engine.settings.capture, bytes);
                Ok(())
            });
        }
    }

    /// Follows a rendering: offers each colour attachment that it has stored with one sample, or resolved.
    pub(super) fn capture_targets(&mut self, rendering: &Rendering) {
        let last_view = rendering.view_mask.checked_ilog2();
        let layers = last_view.map_or(rendering.layers, |last| last + 1);
        for attachment in rendering.colors.iter().flatten() {
            let is_stored = attachment.store == vk::AttachmentStoreOp::STORE;
            let view = match &attachment.resolve {
                // An attachment with a stand-in is its own resolve target, if it is stored at all.
                Some((view, _)) if attachment.view.samples() > 1 => view,
                _ if is_stored && attachment.view.samples() == 1 => &attachment.view,
                _ => continue,
            };
            let surface = view.surface(vk::ImageAspectFlags::COLOR).slices(0, layers);
            // SAFETY: the application keeps the attachments of a submitted command buffer alive.
            unsafe { self.capture_image(Sources::RENDER, Region::whole(surface)) };
        }
    }

    /// # Safety
    /// The image's memory must be alive whenever the commands execute.
    unsafe fn capture_image(&mut self, source: Sources, region: Region) {
        self.record(Cost::UNKNOWN, move |engine| {
            // SAFETY: the caller's promise. All earlier commands have finished.
            unsafe { capture::image(&engine.settings.capture, source, &region) };
            Ok(())
        });
    }
}
