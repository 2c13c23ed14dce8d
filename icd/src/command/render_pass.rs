//! Render passes and framebuffers.

use std::sync::Arc;

use ash::vk;
use device::Result;
use device::command::CommandBuffer;
use device::image::ImageView;
use device::render_pass::{Description, PassInstance, RenderPass, Subpass};

use crate::abi::{Allocator, Chain, Object, entry_points, handle, object, slice};

entry_points! {
    PFN_vkCreateRenderPass => create [1.0];
    PFN_vkCreateRenderPass2 => create2 [1.2, "VK_KHR_create_renderpass2"];
    PFN_vkDestroyRenderPass => handle::destroy::<vk::RenderPass> [1.0];
    PFN_vkCreateFramebuffer => create_framebuffer [1.0];
    PFN_vkDestroyFramebuffer => handle::destroy::<vk::Framebuffer> [1.0];
    PFN_vkCmdBeginRenderPass => begin::<vk::SubpassContents> [1.0];
    PFN_vkCmdBeginRenderPass2 => begin::<*const vk::SubpassBeginInfo> [1.2, "VK_KHR_create_renderpass2"];
    PFN_vkCmdNextSubpass => next [1.0];
    PFN_vkCmdNextSubpass2 => next2 [1.2, "VK_KHR_create_renderpass2"];
    PFN_vkCmdEndRenderPass => end [1.0];
    PFN_vkCmdEndRenderPass2 => end2 [1.2, "VK_KHR_create_renderpass2"];
}

/// A framebuffer. An imageless one has no views.
pub struct Framebuffer {
    views: Vec<Arc<ImageView>>,
    layers: u32,
}

object!(vk::RenderPass => RenderPass);
object!(vk::Framebuffer => Framebuffer);

fn used(attachment: u32) -> Option<usize> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment as usize)
}

/// Reads the members that both versions of a render pass's description have under the same names.
macro_rules! common_parts {
    ($info:ident) => {{
        let attachments = slice($info.p_attachments, $info.attachment_count)
            .iter()
            .map(|it| Description {
                format: it.format,
                ops: (it.load_op, it.store_op),
                stencil_ops: (it.stencil_load_op, it.stencil_store_op),
                initial_layout: it.initial_layout,
                stencil_initial_layout: it.initial_layout,
            });
        let subpasses = slice($info.p_subpasses, $info.subpass_count).iter().map(|it| {
            let [colors, resolves] = [it.p_color_attachments, it.p_resolve_attachments].map(|list| {
                std::array::from_fn(|index| used(slice(list, it.color_attachment_count).get(index)?.attachment))
            });
            let inputs = slice(it.p_input_attachments, it.input_attachment_count).iter();
            let inputs = inputs
                .map(|input| Some((used(input.attachment)?, !vk::ImageAspectFlags::empty())))
                .collect();
            let depth_stencil = it
                .p_depth_stencil_attachment
                .as_ref()
                .and_then(|it| used(it.attachment));
            Subpass {
                inputs,
                colors,
                resolves,
                depth_stencil,
                ..Subpass::default()
            }
        });
        (attachments.collect::<Vec<_>>(), subpasses.collect::<Vec<_>>())
    }};
}

fn create(_: vk::Device, info: &vk::RenderPassCreateInfo, _: Allocator, out: &mut vk::RenderPass) -> Result<()> {
    // SAFETY: valid usage.
    let views = unsafe { info.find::<vk::RenderPassMultiviewCreateInfo>() }
        .copied()
        .unwrap_or_default();
    // SAFETY: valid usage.
    let aspects = unsafe { info.find::<vk::RenderPassInputAttachmentAspectCreateInfo>() }
        .copied()
        .unwrap_or_default();
    // SAFETY: valid usage: every array is null or has its count.
    let ((attachments, mut subpasses), view_masks, aspects) = unsafe {
        (
            common_parts!(info),
            slice(views.p_view_masks, views.subpass_count),
            slice(aspects.p_aspect_references, aspects.aspect_reference_count),
        )
    };
    subpasses
        .iter_mut()
        .zip(view_masks)
        .for_each(|(subpass, &mask)| subpass.view_mask = mask);
    for reference in aspects {
        let inputs = subpasses
            .get_mut(reference.subpass as usize)
            .map(|subpass| &mut subpass.inputs);
        if let Some(Some(input)) = inputs.and_then(|inputs| inputs.get_mut(reference.input_attachment_index as usize)) {
            input.1 = reference.aspect_mask;
        }
    }
    *out = Object::create(RenderPass::new(attachments, subpasses, info.dependency_count > 0)?);
    Ok(())
}

fn create2(_: vk::Device, info: &vk::RenderPassCreateInfo2, _: Allocator, out: &mut vk::RenderPass) -> Result<()> {
    // SAFETY: valid usage: every array is null or has its count, and every other pointer is null or valid.
    unsafe {
        let (mut attachments, mut subpasses) = common_parts!(info);
        for (attachment, info) in attachments
            .iter_mut()
            .zip(slice(info.p_attachments, info.attachment_count))
        {
            if let Some(stencil) = info.find::<vk::AttachmentDescriptionStencilLayout>() {
                attachment.stencil_initial_layout = stencil.stencil_initial_layout;
            }
        }
        for (subpass, info) in subpasses.iter_mut().zip(slice(info.p_subpasses, info.subpass_count)) {
            (subpass.view_mask, subpass.samples) = (info.view_mask, super::rendering::implicit_samples(info));
            for (input, reference) in subpass
                .inputs
                .iter_mut()
                .zip(slice(info.p_input_attachments, info.input_attachment_count))
            {
                *input = input.map(|(index, _)| (index, reference.aspect_mask));
            }
            if let Some(rates) = info.find::<vk::FragmentShadingRateAttachmentInfoKHR>() {
                let reference = rates.p_fragment_shading_rate_attachment.as_ref();
                let index = reference.and_then(|it| used(it.attachment));
                subpass.shading_rates = index.map(|index| (index, rates.shading_rate_attachment_texel_size));
            }
            if let Some(resolve) = info.find::<vk::SubpassDescriptionDepthStencilResolve>() {
                subpass.depth_stencil_resolve = resolve
                    .p_depth_stencil_resolve_attachment
                    .as_ref()
                    .and_then(|it| used(it.attachment));
                subpass.depth_resolve_mode = resolve.depth_resolve_mode;
                subpass.stencil_resolve_mode = resolve.stencil_resolve_mode;
            }
        }
        *out = Object::create(RenderPass::new(attachments, subpasses, info.dependency_count > 0)?);
    }
    Ok(())
}

/// # Safety
/// `views` must point to `count` live handles.
unsafe fn views(views: *const vk::ImageView, count: u32) -> Vec<Arc<ImageView>> {
    // SAFETY: the caller's promise.
    unsafe { slice(views, count).iter().map(|view| view.arc()).collect() }
}

fn create_framebuffer(_: vk::Device, info: &vk::FramebufferCreateInfo, _: Allocator, out: &mut vk::Framebuffer) {
    let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
        0
    } else {
        info.attachment_count
    };
    *out = Object::create(Framebuffer {
        // SAFETY: valid usage: a framebuffer with images lists them.
        views: unsafe { views(info.p_attachments, count) },
        layers: info.layers,
    });
}

fn begin<Contents>(commands: &mut CommandBuffer, info: &vk::RenderPassBeginInfo, _: Contents) {
    // SAFETY: valid usage.
    let given = unsafe { info.find::<vk::RenderPassAttachmentBeginInfo>() }.filter(|given| given.attachment_count > 0);
    // SAFETY: valid usage: the handles are alive, and the arrays have their counts.
    commands.begin_subpass(unsafe {
        let pass = info.render_pass.arc();
        let framebuffer = info.framebuffer.get();
        PassInstance {
            views: given.map_or_else(
                || framebuffer.views.clone(),
                |it| views(it.p_attachments, it.attachment_count),
            ),
            clears: slice(info.p_clear_values, info.clear_value_count.min(pass.clear_count())).to_vec(),
            pass,
            area: info.render_area,
            layers: framebuffer.layers,
            subpass: 0,
        }
    });
}

fn next(commands: &mut CommandBuffer, _: vk::SubpassContents) {
    commands.end_subpass(false);
}

fn next2(commands: &mut CommandBuffer, _: *const vk::SubpassBeginInfo, _: *const vk::SubpassEndInfo) {
    commands.end_subpass(false);
}

fn end(commands: &mut CommandBuffer) {
    commands.end_subpass(true);
}

fn end2(commands: &mut CommandBuffer, _: *const vk::SubpassEndInfo) {
    commands.end_subpass(true);
}
