//! Recording the start and end of renderings and subpasses.

use std::sync::Arc;

use ash::vk;

use super::recording::Command;
use super::{CommandBuffer, Cost};
use crate::Error;
use crate::render_pass::PassInstance;
use crate::settings::Sources;
use crate::state::{AttachmentMap, Rendering};

impl CommandBuffer {
    /// Starts dynamic rendering. A suspended rendering is stored, and a resumed one loaded.
    pub fn begin_rendering(&mut self, rendering: Rendering, flags: vk::RenderingFlags, map: AttachmentMap) {
        self.discard_before_rendering(&rendering, flags);
        self.push_rendering(rendering, flags, map);
    }

    fn push_rendering(&mut self, mut rendering: Rendering, flags: vk::RenderingFlags, map: AttachmentMap) {
        let mut attachments = 1;
        let extent = rendering.area.extent;
        for attachment in rendering
            .colors
            .iter_mut()
            .chain([&mut rendering.depth, &mut rendering.stencil])
            .flatten()
        {
            attachments += 1 + 4 * u64::from(attachment.resolve.is_some());
            if rendering.resumed {
                attachment.load = vk::AttachmentLoadOp::LOAD;
            }
            if flags.contains(vk::RenderingFlags::SUSPENDING) {
                (attachment.store, attachment.resolve) = (vk::AttachmentStoreOp::STORE, None);
            }
        }
        let views = rendering.view_mask.count_ones();
        let pixels = u64::from(extent.width.min(1 << 16)) * u64::from(extent.height.min(1 << 16));
        let layers = if views == 0 { rendering.layers } else { views };
        self.bound.area = Some(pixels * u64::from(views.max(1)));
        self.state_mut().attachment_map = map;
        // SAFETY: it goes into a command or the bound state.
        let rendering = unsafe { self.recording.keep(Arc::new(rendering)) };
        if self.frame_sources.contains(Sources::RENDER) && !flags.contains(vk::RenderingFlags::SUSPENDING) {
            self.bound.captured_rendering = Some(rendering);
        }
        let cost = Cost::bytes(4 * pixels) * attachments * layers.into();
        self.recording
            .push(cost + Cost::COMMAND, Command::BeginRendering(rendering));
    }

    /// Ends dynamic rendering.
    pub fn end_rendering(&mut self) {
        self.push(Command::EndRendering);
        if let Some(rendering) = self.bound.captured_rendering.take() {
            self.capture_targets(rendering);
        }
        self.discard_after_rendering();
    }

    /// Clears part of an attachment.
    pub fn clear_attachment(&mut self, attachment: vk::ClearAttachment, rect: vk::ClearRect) {
        let extent = rect.rect.extent;
        let cost = Cost::bytes(4) * extent.width.into() * extent.height.into() * rect.layer_count.into();
        // SAFETY: it goes into a command or the bound state.
        let clear = unsafe { self.recording.store((attachment, rect)) };
        self.recording.push(cost + Cost::COMMAND, Command::Clear(clear));
    }

    /// Starts a subpass of a render pass.
    pub fn begin_subpass(&mut self, instance: PassInstance) {
        if instance.pass.has_dependencies {
            self.barrier();
        }
        self.discard_before_subpass(&instance);
        let begun = instance.renderings().and_then(|(clears, rendering)| {
            for clear in clears {
                self.push_rendering(clear, vk::RenderingFlags::empty(), AttachmentMap::default());
                self.end_rendering();
            }
            let map = instance.pass.subpass(instance.subpass)?.attachment_map();
            self.push_rendering(rendering, vk::RenderingFlags::empty(), map);
            Ok(())
        });
        match begun {
            Ok(()) => self.bound.pass = Some(instance),
            Err(error) => self.fail(error),
        }
    }

    /// Ends the current subpass, and starts the next unless this is the end of the render pass.
    pub fn end_subpass(&mut self, is_last: bool) {
        let Some(instance) = self.bound.pass.take() else {
            return self.fail(Error::invalid("a subpass was ended outside a render pass"));
        };
        self.end_rendering();
        self.discard_after_subpass(&instance, is_last);
        if instance.pass.has_dependencies {
            self.barrier();
        }
        if !is_last {
            self.begin_subpass(PassInstance {
                subpass: instance.subpass + 1,
                ..instance
            });
        }
    }
}
