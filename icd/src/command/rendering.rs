//! Dynamic rendering.

use ash::vk;
use device::command::CommandBuffer;
use device::state::{Attachment, AttachmentMap, MAX_COLOR_ATTACHMENTS, RateAttachment, Rendering};

use crate::abi::{Chain, Object, entry_points, slice};

entry_points! {
    PFN_vkCmdBeginRendering => begin [1.3, "VK_KHR_dynamic_rendering"];
    PFN_vkCmdEndRendering => CommandBuffer::end_rendering [1.3, "VK_KHR_dynamic_rendering"];
    PFN_vkCmdEndRendering2KHR => end2 ["VK_KHR_maintenance10"];
    PFN_vkCmdClearAttachments => clear_attachments [1.0];
    PFN_vkCmdSetRenderingAttachmentLocationsKHR => set_locations [1.4, "VK_KHR_dynamic_rendering_local_read"];
    PFN_vkCmdSetRenderingInputAttachmentIndicesKHR => set_input_indices [1.4, "VK_KHR_dynamic_rendering_local_read"];
    PFN_vkGetRenderAreaGranularity => granularity::<vk::RenderPass> [1.0];
    PFN_vkGetRenderingAreaGranularityKHR => granularity::<*const vk::RenderingAreaInfoKHR> [1.4, "VK_KHR_maintenance5"];
}

/// The map that a rendering starts with: each colour attachment has its own number as location and input index, and
/// depth and stencil are read without an index.
pub fn default_map() -> AttachmentMap {
    let map = AttachmentMap::default();
    let none = Some(AttachmentMap::NO_INDEX);
    AttachmentMap {
        color_inputs: map.locations,
        depth_input: none,
        stencil_input: none,
        ..map
    }
}

/// The samples that a rendering or subpass draws its single-sampled attachments with, if more than one.
pub(super) fn implicit_samples(info: &impl Chain) -> Option<u32> {
    // SAFETY: valid usage.
    let asked = unsafe { info.find::<vk::MultisampledRenderToSingleSampledInfoEXT>() }?;
    (asked.multisampled_render_to_single_sampled_enable != vk::FALSE).then(|| asked.rasterization_samples.as_raw())
}

fn attachment(info: Option<&vk::RenderingAttachmentInfo>, samples: Option<u32>) -> Option<Attachment> {
    let info = info?;
    // SAFETY: valid usage: the view is null or alive.
    let view = unsafe { info.image_view.try_arc() }?;
    let implicit = samples.is_some() && view.samples() == 1;
    let mut mode = info.resolve_mode;
    // Such an attachment is resolved in any case, by default as in a subpass.
    if implicit && mode.is_empty() {
        let averages = view.format().aspects() == vk::ImageAspectFlags::COLOR && !view.format().is_integer();
        mode = if averages {
            vk::ResolveModeFlags::AVERAGE
        } else {
            vk::ResolveModeFlags::SAMPLE_ZERO
        };
    }
    let target = if implicit {
        info.image_view
    } else {
        info.resolve_image_view
    };
    // SAFETY: valid usage: if there is a resolve mode, the view to resolve to is null or alive.
    let resolve = (!mode.is_empty())
        .then(|| unsafe { target.try_arc() })
        .flatten()
        .map(|view| (view, mode));
    Some(Attachment {
        view,
        load: info.load_op,
        store: info.store_op,
        clear: info.clear_value,
        resolve,
    })
}

fn rate_attachment(info: &vk::RenderingInfo) -> Option<RateAttachment> {
    // SAFETY: valid usage.
    let info = unsafe { info.find::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>() }?;
    Some(RateAttachment {
        // SAFETY: valid usage: the view is null or alive.
        view: unsafe { info.image_view.try_arc() }?,
        texel_size: info.shading_rate_attachment_texel_size,
    })
}

fn begin(commands: &mut CommandBuffer, info: &vk::RenderingInfo) {
    // SAFETY: valid usage: the colour attachments are as many as their count, and the other two are null or valid.
    let (colors, depth, stencil) = unsafe {
        (
            slice(info.p_color_attachments, info.color_attachment_count),
            info.p_depth_attachment.as_ref(),
            info.p_stencil_attachment.as_ref(),
        )
    };
    let samples = implicit_samples(info);
    let rendering = Rendering {
        area: info.render_area,
        layers: info.layer_count,
        view_mask: info.view_mask,
        colors: std::array::from_fn(|index| attachment(colors.get(index), samples)),
        depth: attachment(depth, samples),
        stencil: attachment(stencil, samples),
        shading_rates: rate_attachment(info),
        samples,
        resumed: info.flags.contains(vk::RenderingFlags::RESUMING),
    };
    commands.begin_rendering(rendering, info.flags, default_map());
}

fn end2(commands: &mut CommandBuffer, _: *const vulkanalia_sys::RenderingEndInfoKHR) {
    commands.end_rendering();
}

fn clear_attachments(
    commands: &mut CommandBuffer,
    count: u32,
    attachments: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    // SAFETY: valid usage: each array has its count.
    let (attachments, rects) = unsafe { (slice(attachments, count), slice(rects, rect_count)) };
    for attachment in attachments {
        rects
            .iter()
            .for_each(|rect| commands.clear_attachment(*attachment, *rect));
    }
}

/// A number for each colour attachment: its own if there is no list. `VK_ATTACHMENT_UNUSED` becomes `None`.
fn numbers(list: &[u32]) -> [Option<u8>; MAX_COLOR_ATTACHMENTS] {
    std::array::from_fn(|index| {
        if list.is_empty() {
            Some(index as u8)
        } else {
            (*list.get(index)?).try_into().ok()
        }
    })
}

pub(super) fn set_locations(commands: &mut CommandBuffer, info: &vk::RenderingAttachmentLocationInfoKHR) {
    // SAFETY: valid usage: the list is null or has its count.
    let list = unsafe { slice(info.p_color_attachment_locations, info.color_attachment_count) };
    commands.state_mut().attachment_map.locations = numbers(list);
}

pub(super) fn set_input_indices(commands: &mut CommandBuffer, info: &vk::RenderingInputAttachmentIndexInfoKHR) {
    let map = &mut commands.state_mut().attachment_map;
    // SAFETY: valid usage: the list is null or has its count, and the other two are null or valid.
    unsafe {
        map.color_inputs = numbers(slice(
            info.p_color_attachment_input_indices,
            info.color_attachment_count,
        ));
        let indices = [
            info.p_depth_input_attachment_index,
            info.p_stencil_input_attachment_index,
        ];
        [map.depth_input, map.stencil_input] = indices.map(|index| {
            index
                .as_ref()
                .map_or(Some(AttachmentMap::NO_INDEX), |&index| index.try_into().ok())
        });
    }
}

fn granularity<Subject>(_: vk::Device, _: Subject, out: &mut vk::Extent2D) {
    *out = vk::Extent2D { width: 1, height: 1 };
}
