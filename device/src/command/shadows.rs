//! Refreshing the shadows of compressed images whose blocks shaders and attachments write.
//!
//! Nothing tells the driver when such a write happens, so a command buffer remembers every view of blocks that it has
//! bound or drawn to, and decodes them again wherever a later command could start to depend on them.

use std::sync::Arc;

use ash::vk;

use super::CommandBuffer;
use crate::image::Image;
use crate::state::Rendering;
use crate::transfer::refresh_shadow;

impl CommandBuffer {
    /// Decodes a range that a barrier says was written, if shaders or attachments can write its blocks. This reaches
    /// the views in descriptor buffers, and those put in a set after it was bound.
    pub fn image_written(&mut self, image: &Image, range: &vk::ImageSubresourceRange) {
        if image.has_writable_blocks() {
            refresh_shadow(image, range, &mut |transfer| transfer.record(self));
        }
    }

    /// Decodes a range whose blocks are zeros because its memory is new.
    pub fn image_zeroed(&mut self, image: &Image, range: &vk::ImageSubresourceRange) {
        refresh_shadow(image, range, &mut |transfer| transfer.record(self));
    }

    /// Remembers the views of blocks that a rendering writes.
    pub(super) fn note_block_attachments(&mut self, rendering: &Rendering) {
        for attachment in rendering.colors.iter().flatten() {
            let views = [Some(&attachment.view), attachment.resolve.as_ref().map(|(view, _)| view)];
            self.bound
                .block_attachments
                .extend(views.into_iter().flatten().filter(|view| view.writes_blocks()).cloned());
        }
    }

    /// Decodes all that may have been written so far.
    pub(super) fn refresh_shadows(&mut self) {
        let mut views: Vec<_> = self.bound.bindings.iter().flat_map(|state| state.block_views()).collect();
        views.extend(self.bound.block_attachments.iter().cloned());
        views.sort_by_key(Arc::as_ptr);
        views.dedup_by_key(|view| Arc::as_ptr(view));
        views.iter().for_each(|view| self.image_written(view.image(), view.range()));
    }
}
