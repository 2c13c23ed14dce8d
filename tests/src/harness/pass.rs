//! The attachments of a dynamic render pass.

use ash::vk;

use super::{Cmd, Image};

/// One attachment and what happens to it at both ends of the pass.
#[derive(Clone, Copy)]
pub struct Attachment<'g> {
    /// The image drawn to.
    pub image: Image<'g>,
    /// Its view, operations, clear value and resolve target.
    pub info: vk::RenderingAttachmentInfo<'static>,
}

impl<'g> Attachment<'g> {
    fn cleared(image: Image<'g>, value: vk::ClearValue) -> Self {
        let info = vk::RenderingAttachmentInfo::default()
            .image_view(image.view)
            .image_layout(vk::ImageLayout::GENERAL);
        Self {
            image,
            info: info.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(value),
        }
    }
}

/// A pass over whole images. Colours start cleared to zero, depth to 1 and stencil to 0, and all are stored.
#[derive(Clone, Default)]
pub struct Pass<'g> {
    /// The colour attachments.
    pub colors: Vec<Attachment<'g>>,
    /// The attachment for depth, stencil or both.
    pub depth: Option<Attachment<'g>>,
    /// The views drawn to, or 0 without multiview.
    pub view_mask: u32,
    /// An image of shading rates, each for 8 × 8 pixels.
    pub rates: Option<Image<'g>>,
}

impl<'g> Pass<'g> {
    /// A pass that draws to `colors`.
    pub fn new(colors: &[Image<'g>]) -> Self {
        let colors = colors
            .iter()
            .map(|&image| Attachment::cleared(image, vk::ClearValue::default()))
            .collect();
        Self {
            colors,
            ..Self::default()
        }
    }

    /// Adds a depth or stencil attachment.
    pub fn depth(self, image: Image<'g>) -> Self {
        let far = vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 },
        };
        Self {
            depth: Some(Attachment::cleared(image, far)),
            ..self
        }
    }

    /// Clears every colour attachment to `float32`.
    pub fn clear(mut self, float32: [f32; 4]) -> Self {
        self.colors
            .iter_mut()
            .for_each(|color| color.info.clear_value.color = vk::ClearColorValue { float32 });
        self
    }

    /// Keeps what the attachments hold.
    pub fn load(mut self) -> Self {
        self.colors
            .iter_mut()
            .chain(&mut self.depth)
            .for_each(|each| each.info.load_op = vk::AttachmentLoadOp::LOAD);
        self
    }

    /// Averages the samples of the first colour attachment into `target`.
    pub fn resolve(mut self, target: Image<'g>) -> Self {
        let info = self.colors[0].info.resolve_mode(vk::ResolveModeFlags::AVERAGE);
        self.colors[0].info = info
            .resolve_image_view(target.view)
            .resolve_image_layout(vk::ImageLayout::GENERAL);
        self
    }

    /// The first attachment's image, which gives the pass its size, layers and samples.
    pub(super) fn first(&self) -> Image<'g> {
        self.colors
            .iter()
            .chain(&self.depth)
            .next()
            .expect("a pass has an attachment")
            .image
    }

    /// The depth attachment, if it has `aspect`.
    pub(super) fn with_aspect(&self, aspect: vk::ImageAspectFlags) -> Option<&Attachment<'g>> {
        self.depth
            .as_ref()
            .filter(|depth| depth.image.aspects().contains(aspect))
    }

    /// The whole of the attachments.
    pub fn area(&self) -> vk::Rect2D {
        let vk::Extent3D { width, height, .. } = self.first().info.extent;
        vk::Extent2D { width, height }.into()
    }
}

impl Cmd<'_> {
    /// Records `draws` inside `pass`.
    pub fn render(&self, pass: &Pass<'_>, draws: impl FnOnce()) {
        self.render_with(pass, vk::RenderingFlags::empty(), draws);
    }

    /// The same, but the rendering is suspended after the draws, and then resumed.
    pub fn render_and_resume(&self, pass: &Pass<'_>, draws: impl FnOnce()) {
        self.render_with(pass, vk::RenderingFlags::SUSPENDING, draws);
        self.render_with(pass, vk::RenderingFlags::RESUMING, || ());
    }

    fn render_with(&self, pass: &Pass<'_>, flags: vk::RenderingFlags, draws: impl FnOnce()) {
        let colors: Vec<_> = pass.colors.iter().map(|color| color.info).collect();
        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(pass.area())
            .layer_count(pass.first().info.array_layers)
            .view_mask(pass.view_mask)
            .color_attachments(&colors);
        if let Some(depth) = pass.with_aspect(vk::ImageAspectFlags::DEPTH) {
            info = info.depth_attachment(&depth.info);
        }
        if let Some(stencil) = pass.with_aspect(vk::ImageAspectFlags::STENCIL) {
            info = info.stencil_attachment(&stencil.info);
        }
        let mut rates = pass.rates.map(|rates| {
            vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
                .image_view(rates.view)
                .image_layout(vk::ImageLayout::GENERAL)
                .shading_rate_attachment_texel_size(vk::Extent2D { width: 8, height: 8 })
        });
        if let Some(rates) = &mut rates {
            info = info.push_next(rates);
        }
        // SAFETY: the command buffer is recording, and the views last as long as the `Gpu`.
        unsafe { self.device.cmd_begin_rendering(self.raw, &info) };
        draws();
        // SAFETY: the pass was begun above.
        unsafe { self.device.cmd_end_rendering(self.raw) };
    }
}
