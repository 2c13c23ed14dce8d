//! `DONT_CARE`, and the undefined layout.

use swiftlet_tests::*;
use vk::{AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspect, ImageLayout as Layout};

use super::{Bug, assert_catches, assert_spares};

const FORMAT: vk::Format = vk::Format::R32_UINT;
/// What images hold at first.
const KEPT: u32 = 7;
/// The middle two texels of a row.
const MIDDLE: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 1, y: 0 },
    extent: vk::Extent2D { width: 2, height: 1 },
};

/// An image with a row of four texels in each of three layers.
fn rows(gpu: &Gpu) -> Image<'_> {
    gpu.image_with(image_info(FORMAT, 4, 1).array_layers(3))
        .write(&[KEPT; 12])
}

/// Spells out each row, with an `x` for a texel that has lost its value.
fn losses(gpu: &Gpu, texels: &[u32]) -> String {
    // The sanitizer may report that the texels are read.
    gpu.messages();
    let spell = |row: &[u32]| String::from_iter(row.iter().map(|&texel| if texel == KEPT { '.' } else { 'x' }));
    Vec::from_iter(texels.chunks(4).map(spell)).join(" ")
}

/// `wrong` with the bug, or else `right`.
fn choose<T>(bug: Bug, wrong: T, right: T) -> T {
    if bug == Bug::Planted { wrong } else { right }
}

/// The losses of a dynamic rendering without draws, to the middle of some views, or else of the first two layers.
fn after_rendering(gpu: &Gpu, (load, store): (Load, Store), views: u32) -> String {
    let image = rows(gpu);
    let colors = [Pass::new(&[image]).colors[0].info.load_op(load).store_op(store)];
    let info = vk::RenderingInfo::default()
        .render_area(MIDDLE)
        .layer_count(2)
        .view_mask(views)
        .color_attachments(&colors);
    // SAFETY: the command buffer is recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_begin_rendering(cmd.raw, &info);
        cmd.device.cmd_end_rendering(cmd.raw);
    });
    losses(gpu, &image.read())
}

/// Runs a render pass over the middle of the first two layers. Its first subpass has `first` as its target. The second
/// copies that, as an input attachment, to the first layer of `second`.
fn render_pass(gpu: &Gpu, [first, second]: [Image<'_>; 2], (load, store): (Load, Store), layout: Layout) {
    let kept = vk::AttachmentDescription::default()
        .format(FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .initial_layout(Layout::GENERAL)
        .final_layout(Layout::GENERAL);
    let attachments = [kept.load_op(load).store_op(store).initial_layout(layout), kept];
    let reference = vk::AttachmentReference::default().layout(Layout::GENERAL);
    let [zero, one] = [0, 1].map(|index| [reference.attachment(index)]);
    let subpass = vk::SubpassDescription::default();
    let subpasses = [
        subpass.color_attachments(&zero),
        subpass.input_attachments(&zero).color_attachments(&one),
    ];
    let dependencies = [vk::SubpassDependency::default()
        .dst_subpass(1)
        .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)
        .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
        .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)];
    let copy = frag(
        "layout(input_attachment_index = 0, binding = 0) uniform usubpassInput earlier;
        layout(location = 0) out uint color;
        void main() { color = subpassLoad(earlier).x; }",
    );
    let views = [first.view, second.view];
    let device = &gpu.device;
    // SAFETY: the descriptions outlive the calls, and the objects the submission.
    unsafe {
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        let pass = gpu.own(
            device.create_render_pass(&info, None).unwrap(),
            ash::Device::destroy_render_pass,
        );
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views);
        let framebuffer = device.create_framebuffer(&info.width(4).height(1).layers(2), None);
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(gpu.own(framebuffer.unwrap(), ash::Device::destroy_framebuffer))
            .render_area(MIDDLE);
        let mut state = Graphics::new(&Pass::new(&[second]), &[&fullscreen(), &copy]);
        (state.subpass, state.scissors[0]) = (Some((pass, 1)), MIDDLE);
        let pipeline = gpu.graphics(&state, gpu.bindings(&[first.input()]));
        gpu.submit(|cmd| {
            device.cmd_begin_render_pass(cmd.raw, &begin, vk::SubpassContents::INLINE);
            device.cmd_next_subpass(cmd.raw, vk::SubpassContents::INLINE);
            cmd.bind(pipeline).draw(3, 1);
            device.cmd_end_render_pass(cmd.raw);
        });
    }
}

/// The losses of both attachments of [`render_pass`].
fn after_render_pass(gpu: &Gpu, ops: (Load, Store), layout: Layout) -> [String; 2] {
    let images = [rows(gpu), rows(gpu)];
    render_pass(gpu, images, ops, layout);
    images.map(|image| losses(gpu, &image.read()))
}

const NO_LOSS: &str = ".... .... ....";

#[test]
fn an_attachment_that_is_not_loaded() {
    assert_catches(|gpu, bug| {
        let load = choose(bug, Load::DONT_CARE, Load::LOAD);
        after_rendering(gpu, (load, Store::STORE), 0) == NO_LOSS
    });
}

#[test]
fn an_attachment_that_is_not_stored() {
    assert_catches(|gpu, bug| {
        let store = choose(bug, Store::DONT_CARE, Store::NONE);
        after_rendering(gpu, (Load::LOAD, store), 0) == NO_LOSS
    });
}

#[test]
fn a_render_pass_that_starts_from_the_undefined_layout() {
    assert_catches(|gpu, bug| {
        let layout = choose(bug, Layout::UNDEFINED, Layout::GENERAL);
        let [first, _] = after_render_pass(gpu, (Load::DONT_CARE, Store::STORE), layout);
        first.starts_with('.')
    });
}

#[test]
fn a_barrier_that_starts_from_the_undefined_layout() {
    assert_catches(|gpu, bug| {
        let image = rows(gpu);
        let layout = choose(bug, Layout::UNDEFINED, Layout::GENERAL);
        gpu.submit(|cmd| cmd.transition(image.handle, image.range(), layout, Layout::GENERAL));
        losses(gpu, &image.read()) == NO_LOSS
    });
}

#[test]
fn an_event_that_starts_from_the_undefined_layout() {
    assert_catches(|gpu, bug| {
        let image = rows(gpu);
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .old_layout(choose(bug, Layout::UNDEFINED, Layout::GENERAL))
            .new_layout(Layout::GENERAL)
            .image(image.handle)
            .subresource_range(image.range())];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: the command buffer is recording, and the event outlives the submission.
        gpu.submit(|cmd| unsafe {
            let event = cmd.device.create_event(&Default::default(), None).unwrap();
            gpu.own(event, ash::Device::destroy_event);
            cmd.device.cmd_set_event2(cmd.raw, event, &dependency);
            cmd.device.cmd_wait_events2(cmd.raw, &[event], &[dependency]);
        });
        losses(gpu, &image.read()) == NO_LOSS
    });
}

#[test]
fn a_transition_on_the_host_that_starts_from_the_undefined_layout() {
    assert_catches(|gpu, bug| {
        use vk::ImageUsageFlags as Usage;
        let usage = Usage::HOST_TRANSFER_EXT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED;
        let image = gpu.image_with(image_info(FORMAT, 4, 1).usage(usage)).write(&[KEPT; 4]);
        let transition = vk::HostImageLayoutTransitionInfoEXT::default()
            .old_layout(choose(bug, Layout::UNDEFINED, Layout::GENERAL))
            .new_layout(Layout::GENERAL)
            .image(image.handle)
            .subresource_range(image.range());
        let host = gpu.extension(ash::ext::host_image_copy::Device::new);
        // SAFETY: the device is idle.
        unsafe { host.transition_image_layout(&[transition]) }.unwrap();
        losses(gpu, &image.read()) == "...."
    });
}

#[test]
fn only_the_render_area_of_the_layers_in_use_is_lost() {
    assert_spares(|gpu| {
        for ops in [(Load::DONT_CARE, Store::STORE), (Load::LOAD, Store::DONT_CARE)] {
            assert_eq!(after_rendering(gpu, ops, 0), ".xx. .xx. ....");
            assert_eq!(after_rendering(gpu, ops, 0b101), ".xx. .... .xx.");
        }
        let unloaded = after_render_pass(gpu, (Load::DONT_CARE, Store::STORE), Layout::GENERAL);
        assert_eq!(unloaded, [".xx. .xx. ....", ".xx. .... ...."]);
        let unstored = after_render_pass(gpu, (Load::LOAD, Store::DONT_CARE), Layout::GENERAL);
        assert_eq!(unstored, [".xx. .xx. ....", NO_LOSS]);
        let [undefined, _] = after_render_pass(gpu, (Load::DONT_CARE, Store::STORE), Layout::UNDEFINED);
        assert_eq!(undefined, "xxxx xxxx ....");
    });
}

#[test]
fn a_resumed_rendering_keeps_what_was_drawn() {
    assert_spares(|gpu| {
        let image = gpu.image(FORMAT, 4, 1);
        let mut pass = Pass::new(&[image]);
        let shader = frag("layout(location = 0) out uint color; void main() { color = 7; }");
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen(), &shader]), gpu.bindings(&[]));
        pass.colors[0].info.load_op = Load::DONT_CARE;
        gpu.submit(|cmd| cmd.render_and_resume(&pass, || cmd.bind(pipeline).draw(3, 1)));
        assert_eq!(image.read::<u32>(), [KEPT; 4]);
    });
}

#[test]
fn a_barrier_loses_only_the_subresources_that_it_names() {
    assert_spares(|gpu| {
        let discard = |image: Image<'_>, range, new_layout| {
            gpu.submit(|cmd| cmd.transition(image.handle, range, Layout::UNDEFINED, new_layout));
        };
        let levels = gpu.image_with(image_info(FORMAT, 8, 1).array_layers(3).mip_levels(2));
        levels.write(&[KEPT; 24]).write_level(Aspect::COLOR, 1, &[KEPT; 12]);
        let last_layers = (levels.range().base_array_layer(1)).layer_count(vk::REMAINING_ARRAY_LAYERS);
        discard(levels, last_layers.base_mip_level(1).level_count(1), Layout::GENERAL);
        // Equal layouts make no transition.
        discard(levels, levels.range(), Layout::UNDEFINED);
        assert_eq!(levels.read::<u32>(), [KEPT; 24]);
        assert_eq!(losses(gpu, &levels.read_level(Aspect::COLOR, 1)), ".... xxxx xxxx");

        let both = gpu.image(vk::Format::D24_UNORM_S8_UINT, 4, 1);
        both.write(&[KEPT; 4]).write_level(Aspect::STENCIL, 0, &[3u8; 4]);
        discard(both, both.range().aspect_mask(Aspect::DEPTH), Layout::GENERAL);
        assert_eq!(both.read_level::<u8>(Aspect::STENCIL, 0), [3; 4]);
        assert_eq!(losses(gpu, &both.read()), "xxxx");
    });
}
