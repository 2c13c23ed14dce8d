//! Layouts, usages and queue families that belong to one aspect of an image, or to someone else for a while.

use swiftlet_tests::*;
use vk::{ImageAspectFlags as Aspect, ImageLayout as Layout, ImageUsageFlags as Usage};

#[test]
fn depth_and_stencil_have_usages_and_layouts_of_their_own() {
    let gpu = Gpu::new();
    let transfers = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let stencil_usage = vk::ImageStencilUsageCreateInfo::default().stencil_usage(transfers | Usage::SAMPLED);
    let mut info = image_info(vk::Format::D32_SFLOAT_S8_UINT, 2, 1).usage(transfers | Usage::DEPTH_STENCIL_ATTACHMENT);
    info.p_next = (&raw const stencil_usage).cast();
    let image = gpu.image_with(info).write_level(Aspect::STENCIL, 0, &[7u8, 200]);
    let [depth, stencil] = [Aspect::DEPTH, Aspect::STENCIL].map(|aspect| image.range().aspect_mask(aspect));

    // Discarding the depth leaves the stencil alone.
    gpu.submit(|cmd| {
        cmd.transition(image.handle, depth, Layout::UNDEFINED, Layout::DEPTH_ATTACHMENT_OPTIMAL);
        cmd.transition(
            image.handle,
            stencil,
            Layout::GENERAL,
            Layout::STENCIL_READ_ONLY_OPTIMAL,
        );
        cmd.transition(
            image.handle,
            stencil,
            Layout::STENCIL_READ_ONLY_OPTIMAL,
            Layout::GENERAL,
        );
    });
    let shader = comp(
        "layout(binding = 0) uniform usampler2D stencil;
        layout(binding = 1) buffer B { uint n[]; };
        void main() { n[gl_WorkGroupID.x] = texelFetch(stencil, ivec2(gl_WorkGroupID.xy), 0).x; }",
    );
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    let sampled = image.viewed(|view| view.subresource_range(stencil)).sampled(sampler);
    let numbers = gpu.zeroed(8);
    gpu.run_compute(&shader, &[sampled, numbers.storage()], [2, 1, 1]);
    assert_eq!(numbers.read::<u32>(), [7, 200]);
}

#[test]
fn an_image_keeps_its_texels_while_a_foreign_queue_owns_it() {
    let gpu = Gpu::new();
    let image = gpu.image(vk::Format::R32_UINT, 2, 1).write(&[5u32, 6]);
    for [from, to] in [[0, vk::QUEUE_FAMILY_FOREIGN_EXT], [vk::QUEUE_FAMILY_FOREIGN_EXT, 0]] {
        let barriers = [vk::ImageMemoryBarrier2::default()
            .image(image.handle)
            .subresource_range(image.range())
            .old_layout(Layout::GENERAL)
            .new_layout(Layout::GENERAL)
            .src_queue_family_index(from)
            .dst_queue_family_index(to)];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        // SAFETY: recording.
        gpu.submit(|cmd| unsafe { cmd.device.cmd_pipeline_barrier2(cmd.raw, &dependency) });
    }
    assert_eq!(image.read::<u32>(), [5, 6]);
}

#[test]
fn threads_submit_to_an_internally_synchronized_queue_at_once() {
    const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags = vk::DeviceQueueCreateFlags::from_raw(0x4);
    const SUBMISSIONS: u64 = 200;
    let gpu = Gpu::new();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .flags(INTERNALLY_SYNCHRONIZED)
        .queue_priorities(&[1.0])];
    let extensions = [c"VK_KHR_internally_synchronized_queues".as_ptr()];
    let mut timelines = vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions);
    // SAFETY: the descriptions outlive the calls, and each object is destroyed after the work that uses it.
    unsafe {
        let device = gpu
            .instance
            .create_device(gpu.physical, &info.push_next(&mut timelines), None)
            .unwrap();
        let queue = device.get_device_queue2(&vk::DeviceQueueInfo2::default().flags(INTERNALLY_SYNCHRONIZED));
        let count_up = || {
            let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
            let semaphores = [device.create_semaphore(&info, None).unwrap()];
            for value in 1..=SUBMISSIONS {
                let values = [value];
                let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
                let submission = vk::SubmitInfo::default()
                    .signal_semaphores(&semaphores)
                    .push_next(&mut values);
                device.queue_submit(queue, &[submission], vk::Fence::null()).unwrap();
            }
            device.queue_wait_idle(queue).unwrap();
            let reached = device.get_semaphore_counter_value(semaphores[0]).unwrap();
            device.destroy_semaphore(semaphores[0], None);
            reached
        };
        let reached = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(count_up)).map(|it| it.join().unwrap()));
        device.destroy_device(None);
        assert_eq!(reached, [SUBMISSIONS; 4]);
    }
}
