//! Render passes, turned into dynamic rendering.
//!
//! Each subpass is one [`Rendering`]. An attachment's load operation applies in the first subpass that uses it (for
//! each view, with multiview) and its store operation in the last; in between it is stored and loaded. A clear that
//! the subpass's own rendering cannot do comes first, as a rendering without draws.

use std::sync::Arc;

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspects};
use pipeline::format::Format;

use crate::image::ImageView;
use crate::state::{Attachment, AttachmentMap, MAX_COLOR_ATTACHMENTS, RateAttachment, Rendering};
use crate::{Error, Result};

/// An attachment of a render pass.
#[derive(Clone, Copy)]
pub struct Description {
    /// Its format.
    pub format: vk::Format,
    /// What happens to colour or depth.
    pub ops: (Load, Store),
    /// What happens to stencil.
    pub stencil_ops: (Load, Store),
    /// The layout that colour or depth is in before the render pass.
    pub initial_layout: vk::ImageLayout,
    /// The same for stencil.
    pub stencil_initial_layout: vk::ImageLayout,
}

/// The attachments of a subpass, as indices among those of the render pass.
#[derive(Default)]
pub struct Subpass {
    /// The views, or 0 without multiview.
    pub view_mask: u32,
    /// By input attachment index, with the aspects that are read.
    pub inputs: Vec<Option<(usize, Aspects)>>,
    /// By location.
    pub colors: [Option<usize>; MAX_COLOR_ATTACHMENTS],
    /// By location.
    pub resolves: [Option<usize>; MAX_COLOR_ATTACHMENTS],
    /// The depth and stencil attachment.
    pub depth_stencil: Option<usize>,
    /// Where it is resolved to.
    pub depth_stencil_resolve: Option<usize>,
    /// How depth is resolved.
    pub depth_resolve_mode: vk::ResolveModeFlags,
    /// How stencil is resolved.
    pub stencil_resolve_mode: vk::ResolveModeFlags,
    /// The attachment with shading rates, and the pixels that one of its texels stands for.
    pub shading_rates: Option<(usize, vk::Extent2D)>,
    /// The samples that single-sampled attachments are drawn with, if more than one.
    pub samples: Option<u32>,
}

impl Subpass {
    fn attachments(&self) -> impl Iterator<Item = usize> {
        let inputs = self.inputs.iter().flatten().map(|&(index, _)| index);
        let rates = self.shading_rates.map(|(index, _)| index);
        let others = [self.depth_stencil, self.depth_stencil_resolve, rates];
        self.colors
            .into_iter()
            .chain(self.resolves)
            .chain(others)
            .flatten()
            .chain(inputs)
    }

    /// Which input attachment indices read the subpass's own attachments.
    pub fn attachment_map(&self) -> AttachmentMap {
        let input = |attachment: Option<usize>, aspect| {
            let reads = |input: &Option<(usize, Aspects)>| {
                input.is_some_and(|(index, aspects)| Some(index) == attachment && aspects.contains(aspect))
            };
            self.inputs.iter().position(reads)?.try_into().ok()
        };
        AttachmentMap {
            color_inputs: self.colors.map(|color| input(color, Aspects::COLOR)),
            depth_input: input(self.depth_stencil, Aspects::DEPTH),
            stencil_input: input(self.depth_stencil, Aspects::STENCIL),
            ..AttachmentMap::default()
        }
    }
}

/// A render pass.
pub struct RenderPass {
    attachments: Vec<(Description, Aspects)>,
    subpasses: Vec<Subpass>,
    /// Whether it has subpass dependencies. They become barriers before and after each subpass.
    pub(crate) has_dependencies: bool,
}

impl RenderPass {
    /// A render pass, unless a subpass names an attachment that it lacks.
    pub fn new(attachments: Vec<Description>, subpasses: Vec<Subpass>, has_dependencies: bool) -> Result<Self> {
        if let Some(index) = subpasses
            .iter()
            .flat_map(Subpass::attachments)
            .find(|&index| index >= attachments.len())
        {
            return Err(Error::invalid(format!(
                "a subpass uses attachment {index} of {}",
                attachments.len()
            )));
        }
        let aspects = |format| Format::of(format).map_or(Aspects::COLOR, Format::aspects);
        Ok(Self {
            attachments: attachments.into_iter().map(|one| (one, aspects(one.format))).collect(),
            subpasses,
            has_dependencies,
        })
    }

    /// How many clear values the render pass reads. Those after its last cleared attachment need not exist.
    pub fn clear_count(&self) -> u32 {
        let last = self
            .attachments
            .iter()
            .rposition(|(one, _)| [one.ops.0, one.stencil_ops.0].contains(&Load::CLEAR));
        last.map_or(0, |index| index as u32 + 1)
    }

    /// One subpass.
    pub fn subpass(&self, index: usize) -> Result<&Subpass> {
        let missing = || Error::invalid(format!("the render pass has no subpass {index}"));
        self.subpasses.get(index).ok_or_else(missing)
    }
}

/// A render pass that is being recorded.
pub struct PassInstance {
    /// The render pass.
    pub pass: Arc<RenderPass>,
    /// The view of each attachment.
    pub views: Vec<Arc<ImageView>>,
    /// The clear value of each attachment that has one.
    pub clears: Vec<vk::ClearValue>,
    /// The render area.
    pub area: vk::Rect2D,
    /// The framebuffer's layers.
    pub layers: u32,
    /// The current subpass.
    pub subpass: usize,
}

/// One aspect of an attachment that a subpass loads and stores.
pub(crate) struct AttachmentUse<'a> {
    pub view: &'a ImageView,
    pub aspect: Aspects,
    pub load: Load,
    pub store: Store,
    pub starts_undefined: bool,
    /// The views that no earlier subpass uses. Without multiview there is one view.
    pub first_views: u32,
    /// The views that no later subpass uses.
    pub last_views: u32,
}

impl PassInstance {
    /// What the current subpass draws to, resolves to or has as input.
    pub(crate) fn uses(&self) -> impl Iterator<Item = AttachmentUse<'_>> {
        let subpass = self.pass.subpasses.get(self.subpass);
        let is_used = move |index: usize| {
            subpass.is_some_and(|subpass| {
                let holds_rates = subpass.shading_rates.is_some_and(|(rates, _)| rates == index);
                !holds_rates && subpass.attachments().any(|used| used == index)
            })
        };
        let attachments = self.pass.attachments.iter().zip(&self.views).enumerate();
        let used = attachments.filter(move |&(index, _)| is_used(index));
        used.flat_map(move |(index, ((description, _), view))| {
            [Aspects::COLOR, Aspects::DEPTH, Aspects::STENCIL].map(|aspect| {
                let ((load, store), layout) = match aspect {
                    Aspects::STENCIL => (description.stencil_ops, description.stencil_initial_layout),
                    _ => (description.ops, description.initial_layout),
                };
                AttachmentUse {
                    view,
                    aspect,
                    load,
                    store,
                    starts_undefined: layout == vk::ImageLayout::UNDEFINED,
                    first_views: self.new_views(index),
                    last_views: self.views_unused_by(&self.pass.subpasses[self.subpass + 1..], index),
                }
            })
        })
    }

    /// The renderings that only clear, then the rendering of the current subpass.
    pub(crate) fn renderings(&self) -> Result<(Vec<Rendering>, Rendering)> {
        let subpass = self.pass.subpass(self.subpass)?;
        if self.views.len() < self.pass.attachments.len() {
            return Err(Error::invalid(
                "the framebuffer has fewer attachments than the render pass",
            ));
        }
        let targets = || subpass.colors.into_iter().chain([subpass.depth_stencil]).flatten();
        let partly_new = targets().filter(|&index| self.new_views(index) != subpass.view_mask.max(1));
        let inputs = subpass.inputs.iter().flatten().map(|&(index, _)| index);
        let only_read = inputs.filter(|&index| targets().all(|target| target != index));
        let clears = partly_new.chain(only_read).chain(subpass.depth_stencil_resolve);

        let target = |index: Option<usize>, aspect, resolve: Option<usize>, mode: vk::ResolveModeFlags| {
            let index = index?;
            let mut attachment = self.attachment(index, aspect)?;
            if self.new_views(index) != subpass.view_mask.max(1) {
                attachment.load = Load::LOAD;
            }
            if self.pass.subpasses[self.subpass + 1..]
                .iter()
                .flat_map(Subpass::attachments)
                .any(|used| used == index)
            {
                attachment.store = Store::STORE;
            }
            let resolve = if subpass.samples.is_some() && attachment.view.samples() == 1 {
                Some(index)
            } else {
                resolve
            };
            let resolve = resolve.filter(|&index| !mode.is_empty() && self.pass.attachments[index].1.contains(aspect));
            Some(Attachment {
                resolve: resolve.map(|index| (self.views[index].clone(), mode)),
                ..attachment
            })
        };
        let color = |location: usize| {
            let format = Format::of(self.pass.attachments[subpass.colors[location]?].0.format);
            let is_integer = format.is_some_and(Format::is_integer);
            let mode = if is_integer {
                vk::ResolveModeFlags::SAMPLE_ZERO
            } else {
                vk::ResolveModeFlags::AVERAGE
            };
            target(
                subpass.colors[location],
                Aspects::COLOR,
                subpass.resolves[location],
                mode,
            )
        };
        let depth_stencil = subpass.depth_stencil;
        let resolve = subpass.depth_stencil_resolve;
        let rendering = Rendering {
            colors: std::array::from_fn(color),
            depth: target(depth_stencil, Aspects::DEPTH, resolve, subpass.depth_resolve_mode),
            stencil: target(depth_stencil, Aspects::STENCIL, resolve, subpass.stencil_resolve_mode),
            shading_rates: subpass.shading_rates.map(|(index, texel_size)| RateAttachment {
                view: self.views[index].clone(),
                texel_size,
            }),
            samples: subpass.samples,
            ..self.empty(subpass.view_mask)
        };
        Ok((clears.filter_map(|index| self.clear(index)).collect(), rendering))
    }

    fn empty(&self, view_mask: u32) -> Rendering {
        Rendering {
            area: self.area,
            layers: self.layers,
            view_mask,
            ..Rendering::default()
        }
    }

    /// The views of an attachment that this subpass is the first to use. Without multiview there is one view.
    fn new_views(&self, index: usize) -> u32 {
        self.views_unused_by(&self.pass.subpasses[..self.subpass], index)
    }

    /// The views of this subpass in which none of some others uses an attachment.
    fn views_unused_by(&self, others: &[Subpass], index: usize) -> u32 {
        let users = others
            .iter()
            .filter(|subpass| subpass.attachments().any(|used| used == index));
        users.fold(self.pass.subpasses[self.subpass].view_mask.max(1), |views, subpass| {
            views & !subpass.view_mask.max(1)
        })
    }

    /// One aspect of an attachment, with the operations of its description.
    fn attachment(&self, index: usize, aspect: Aspects) -> Option<Attachment> {
        let (description, aspects) = self.pass.attachments[index];
        let (load, store) = if aspect == Aspects::STENCIL {
            description.stencil_ops
        } else {
            description.ops
        };
        let clear = self.clears.get(index).copied().unwrap_or_default();
        aspects.contains(aspect).then(|| Attachment {
            view: self.views[index].clone(),
            load,
            store,
            clear,
            resolve: None,
        })
    }

    /// A rendering that does the clears of an attachment's new views, if there are any.
    fn clear(&self, index: usize) -> Option<Rendering> {
        let views = self.new_views(index);
        let cleared = |aspect| {
            let attachment = self
                .attachment(index, aspect)
                .filter(|one| one.load == Load::CLEAR && views != 0)?;
            Some(Attachment {
                store: Store::STORE,
                ..attachment
            })
        };
        let mut rendering = self.empty(views & self.pass.subpasses[self.subpass].view_mask);
        [rendering.colors[0], rendering.depth, rendering.stencil] =
            [Aspects::COLOR, Aspects::DEPTH, Aspects::STENCIL].map(cleared);
        (rendering.colors[0].is_some() || rendering.depth.is_some() || rendering.stencil.is_some()).then_some(rendering)
    }
}
