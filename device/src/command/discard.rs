//! Recording the garbage that a strict device leaves in images: after `DONT_CARE`, and on leaving the undefined layout.

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspect};

use super::CommandBuffer;
use super::recording::Command;
use crate::image::{Image, ImageView};
use crate::render_pass::PassInstance;
use crate::state::{Attachment, Rendering};
use crate::strict::Seed;
use crate::transfer::{Transfer, discard_area, discard_range};

/// An area that covers any attachment.
const EVERYWHERE: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D {
        width: u32::MAX,
        height: u32::MAX,
    },
};

/// The part of its attachments that a rendering or a subpass covers.
#[derive(Clone, Copy)]
struct Coverage {
    area: vk::Rect2D,
    layers: u32,
    /// With multiview, this names the layers instead.
    views: Option<u32>,
}

impl Coverage {
    /// The transfers that discard this part of one aspect.
    fn discards(self, view: &ImageView, aspect: Aspect, seed: Seed) -> Vec<Transfer> {
        if !view.format().aspects().contains(aspect) {
            return Vec::new();
        }
        let discard = |first, count| discard_area(view.surface(aspect).slices(first, count), self.area, seed);
        match self.views {
            None => vec![discard(0, self.layers)],
            Some(views) => (0..u32::BITS)
                .filter(|layer| views >> layer & 1 != 0)
                .map(|layer| discard(layer, 1))
                .collect(),
        }
    }

    /// What a subpass covers in some of its views. Without multiview there is one view.
    fn of_subpass(instance: &PassInstance, views: u32) -> Self {
        let subpass = instance.pass.subpass(instance.subpass);
        let is_multiview = subpass.is_ok_and(|subpass| subpass.view_mask != 0);
        Self {
            area: instance.area,
            layers: instance.layers,
            views: (is_multiview || views == 0).then_some(views),
        }
    }
}

/// The transfers that discard some attachments of a dynamic rendering.
fn discards_of(rendering: &Rendering, is_discarded: impl Fn(&Attachment) -> bool, seed: Seed) -> Vec<Transfer> {
    let coverage = Coverage {
        area: rendering.area,
        layers: rendering.layers,
        views: (rendering.view_mask != 0).then_some(rendering.view_mask),
    };
    let colors = rendering.colors.iter().map(|color| (Aspect::COLOR, color));
    let all = colors.chain([(Aspect::DEPTH, &rendering.depth), (Aspect::STENCIL, &rendering.stencil)]);
    all.filter_map(|(aspect, attachment)| Some((aspect, attachment.as_ref()?)))
        .filter(|(_, attachment)| is_discarded(attachment))
        .flat_map(|(aspect, attachment)| coverage.discards(&attachment.view, aspect, seed))
        .collect()
}

/// What follows the end of a dynamic rendering that is not suspended.
pub(super) struct Epilogue(Vec<Transfer>);

impl CommandBuffer {
    /// Records that a barrier takes some subresources out of the undefined layout. Only a strict device minds.
    ///
    /// # Safety
    /// The image's memory must be alive whenever the commands execute.
    pub unsafe fn discard(&mut self, image: &Image, range: &vk::ImageSubresourceRange) {
        let Some(seed) = self.strict else { return };
        self.barrier();
        // SAFETY: the caller's promise.
        discard_range(image, range, seed, &mut |transfer| unsafe { self.transfer(transfer) });
        self.barrier();
    }

    /// Precedes a dynamic rendering. All the parts of one that is suspended and resumed form one group.
    pub(super) fn discard_before_rendering(&mut self, rendering: &Rendering, flags: vk::RenderingFlags) {
        let Some(seed) = self.strict else { return };
        if !rendering.resumed {
            self.push(Command::BeginGroup);
            self.discard_attachments(discards_of(rendering, |it| it.load == Load::DONT_CARE, seed));
        }
        let epilogue = || Epilogue(discards_of(rendering, |it| it.store == Store::DONT_CARE, seed));
        self.bound.epilogue = (!flags.contains(vk::RenderingFlags::SUSPENDING)).then(epilogue);
    }

    /// Follows a dynamic rendering.
    pub(super) fn discard_after_rendering(&mut self) {
        if let Some(Epilogue(discards)) = self.bound.epilogue.take() {
            self.discard_attachments(discards);
            self.push(Command::EndGroup);
        }
    }

    /// Precedes a subpass, which may be the first to use some attachments. A render pass is one group.
    pub(super) fn discard_before_subpass(&mut self, instance: &PassInstance) {
        let Some(seed) = self.strict else { return };
        if instance.subpass == 0 {
            self.push(Command::BeginGroup);
        }
        for used in instance.uses() {
            let mut coverage = Coverage::of_subpass(instance, used.first_views);
            // A layout belongs to whole layers, so its loss reaches beyond the render area.
            if used.starts_undefined {
                coverage.area = EVERYWHERE;
            }
            if used.starts_undefined || used.load == Load::DONT_CARE {
                self.discard_attachments(coverage.discards(used.view, used.aspect, seed));
            }
        }
    }

    /// Follows a subpass, which may be the last to use some attachments.
    pub(super) fn discard_after_subpass(&mut self, instance: &PassInstance, is_last: bool) {
        let Some(seed) = self.strict else { return };
        for used in instance.uses().filter(|used| used.store == Store::DONT_CARE) {
            let coverage = Coverage::of_subpass(instance, used.last_views);
            self.discard_attachments(coverage.discards(used.view, used.aspect, seed));
        }
        if is_last {
            self.push(Command::EndGroup);
        }
    }

    fn discard_attachments(&mut self, discards: Vec<Transfer>) {
        for discard in discards {
            // SAFETY: the application keeps the attachments of a submitted command buffer alive.
            unsafe { self.transfer(discard) };
        }
    }
}
