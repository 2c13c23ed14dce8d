//! Events, fences and waits of the host, and the reuse of command buffers.

use swiftlet_tests::ash::khr;
use swiftlet_tests::*;

const TRANSFER: vk::PipelineStageFlags = vk::PipelineStageFlags::TRANSFER;

fn event(gpu: &Gpu) -> vk::Event {
    // SAFETY: the description outlives the call.
    gpu.own(
        unsafe { gpu.device.create_event(&Default::default(), None) }.unwrap(),
        ash::Device::destroy_event,
    )
}

#[test]
fn commands_and_the_host_set_and_reset_an_event() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let event = event(&gpu);
    // SAFETY: the event is alive, and the command buffer is recording.
    unsafe {
        let after = |record: &dyn Fn(vk::CommandBuffer)| {
            gpu.submit(|cmd| record(cmd.raw));
            device.get_event_status(event).unwrap()
        };
        assert!(!after(&|_| ()));
        assert!(after(&|raw| device.cmd_set_event(raw, event, TRANSFER)));
        assert!(!after(&|raw| device.cmd_reset_event(raw, event, TRANSFER)));
        assert!(after(&|raw| device.cmd_set_event2(raw, event, &Default::default())));
        assert!(!after(&|raw| device.cmd_reset_event2(
            raw,
            event,
            vk::PipelineStageFlags2::COPY
        )));
        assert!(after(&|_| device.set_event(event).unwrap()));
        assert!(!after(&|_| device.reset_event(event).unwrap()));
    }
}

#[test]
fn an_event_orders_a_copy_after_the_fill_of_its_source() {
    const WORDS: usize = 1 << 18;
    let gpu = Gpu::new();
    let source = gpu.zeroed(4 * WORDS);
    let target = gpu.zeroed(4);
    let event = event(&gpu);
    let barrier = vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
        .dst_access_mask(vk::AccessFlags::TRANSFER_READ);
    let last_word = vk::BufferCopy {
        src_offset: 4 * (WORDS as u64 - 1),
        dst_offset: 0,
        size: 4,
    };
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_fill_buffer(cmd.raw, source.handle, 0, vk::WHOLE_SIZE, 7);
        cmd.device.cmd_set_event(cmd.raw, event, TRANSFER);
        cmd.device
            .cmd_wait_events(cmd.raw, &[event], TRANSFER, TRANSFER, &[barrier], &[], &[]);
        cmd.device
            .cmd_copy_buffer(cmd.raw, source.handle, target.handle, &[last_word]);
    });
    assert_eq!(target.read::<u32>(), [7]);
}

#[test]
fn the_host_waits_for_all_or_any_of_several_timelines() {
    let gpu = Gpu::new();
    let timelines = [3, 5].map(|value| {
        let mut kind = vk::SemaphoreTypeCreateInfo::default()
            .semaphore_type(vk::SemaphoreType::TIMELINE)
            .initial_value(value);
        // SAFETY: the description outlives the call.
        let semaphore = unsafe {
            gpu.device
                .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
        };
        gpu.own(semaphore.unwrap(), ash::Device::destroy_semaphore)
    });
    let all = vk::SemaphoreWaitFlags::empty();
    let any = vk::SemaphoreWaitFlags::ANY;
    let timeout = Err(vk::Result::TIMEOUT);
    for (flags, values, expected) in [
        (all, [3, 4], Ok(())),
        (all, [4, 5], timeout),
        (any, [4, 5], Ok(())),
        (any, [4, 6], timeout),
    ] {
        let info = vk::SemaphoreWaitInfo::default()
            .flags(flags)
            .semaphores(&timelines)
            .values(&values);
        assert_eq!(
            // SAFETY: the semaphores are alive.
            unsafe { gpu.device.wait_semaphores(&info, 1000) },
            expected,
            "{flags:?} {values:?}"
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has file descriptors for this")]
fn an_imported_fence_follows_the_exported_one_until_a_reset_ends_the_loan() {
    let opaque = vk::ExternalFenceHandleTypeFlags::OPAQUE_FD;
    let gpus = [Gpu::new(), Gpu::new()];
    let [exporter, importer] = &gpus;
    // SAFETY: each fence is used with its own device, and is idle when it is imported or reset.
    unsafe {
        let [exported, imported] = gpus.each_ref().map(|gpu| {
            let mut export = vk::ExportFenceCreateInfo::default().handle_types(opaque);
            let fence = gpu
                .device
                .create_fence(&vk::FenceCreateInfo::default().push_next(&mut export), None);
            gpu.own(fence.unwrap(), ash::Device::destroy_fence)
        });
        let info = vk::FenceGetFdInfoKHR::default().fence(exported).handle_type(opaque);
        let file = exporter
            .extension(khr::external_fence_fd::Device::new)
            .get_fence_fd(&info)
            .unwrap();
        let info = vk::ImportFenceFdInfoKHR::default()
            .fence(imported)
            .handle_type(opaque)
            .fd(file);
        let info = info.flags(vk::FenceImportFlags::TEMPORARY);
        importer
            .extension(khr::external_fence_fd::Device::new)
            .import_fence_fd(&info)
            .unwrap();
        let statuses = || {
            [
                exporter.device.get_fence_status(exported),
                importer.device.get_fence_status(imported),
            ]
        };

        assert_eq!(statuses(), [Ok(false); 2]);
        exporter.device.queue_submit(exporter.queue, &[], exported).unwrap();
        importer.device.wait_for_fences(&[imported], true, u64::MAX).unwrap();
        assert_eq!(statuses(), [Ok(true); 2]);
        importer.device.reset_fences(&[imported]).unwrap();
        assert_eq!(statuses(), [Ok(true), Ok(false)]);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has file descriptors for this")]
fn a_sync_file_takes_the_signal_from_a_fence_and_gives_it_back() {
    let sync_file = vk::ExternalFenceHandleTypeFlags::SYNC_FD;
    let gpu = Gpu::new();
    let files = gpu.extension(khr::external_fence_fd::Device::new);
    let mut export = vk::ExportFenceCreateInfo::default().handle_types(sync_file);
    let info = vk::FenceCreateInfo::default().push_next(&mut export);
    // SAFETY: the fence has a pending signal when it is exported, and none when it is imported.
    unsafe {
        let fence = gpu.own(
            gpu.device.create_fence(&info, None).unwrap(),
            ash::Device::destroy_fence,
        );
        gpu.device.queue_submit(gpu.queue, &[], fence).unwrap();
        let info = vk::FenceGetFdInfoKHR::default().fence(fence).handle_type(sync_file);
        let file = files.get_fence_fd(&info).unwrap();
        assert_eq!(gpu.device.get_fence_status(fence), Ok(false));
        let info = vk::ImportFenceFdInfoKHR::default().fence(fence).fd(file);
        let info = info.handle_type(sync_file);
        assert_eq!(
            files.import_fence_fd(&info),
            Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)
        );
        assert!(gpu.messages()[0].contains("TEMPORARY"));
        let info = info.flags(vk::FenceImportFlags::TEMPORARY);
        files.import_fence_fd(&info).unwrap();
        assert_eq!(gpu.device.get_fence_status(fence), Ok(true));
    }
}

#[test]
fn a_command_buffer_runs_again_until_it_or_its_pool_is_reset() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let total = gpu.zeroed(4);
    let adder = comp(
        "layout(binding = 0) buffer B { uint total; };
        layout(push_constant) uniform P { uint step; };
        void main() { total += step; }",
    );
    let adder = gpu.compute(&adder, gpu.bindings(&[total.storage()]));
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .command_buffer_count(1);
    // SAFETY: the queue is idle whenever the command buffer changes.
    unsafe {
        let queue = device.get_device_queue2(&Default::default());
        assert_eq!(queue, gpu.queue);
        let buffers = device.allocate_command_buffers(&info).unwrap();
        let run_twice = |step: u32| {
            device.begin_command_buffer(buffers[0], &Default::default()).unwrap();
            let cmd = Cmd::new(&gpu, buffers[0]);
            cmd.bind(adder).push(&[step]).dispatch([1; 3]);
            cmd.barrier();
            device.end_command_buffer(cmd.raw).unwrap();
            for _ in 0..2 {
                let batch = vk::SubmitInfo::default().command_buffers(&buffers);
                device.queue_submit(queue, &[batch], vk::Fence::null()).unwrap();
                device.queue_wait_idle(queue).unwrap();
            }
        };
        run_twice(1);
        device.reset_command_buffer(buffers[0], Default::default()).unwrap();
        run_twice(10);
        device
            .reset_command_pool(gpu.command_pool, vk::CommandPoolResetFlags::RELEASE_RESOURCES)
            .unwrap();
        device.trim_command_pool(gpu.command_pool, Default::default());
        run_twice(100);
        device.free_command_buffers(gpu.command_pool, &buffers);
    }
    assert_eq!(total.read::<u32>(), [222]);
}

#[test]
fn timestamps_rise_and_a_reset_makes_them_unavailable() {
    let gpu = Gpu::new();
    let stamps = [(); 2].map(|()| gpu.query(vk::QueryType::TIMESTAMP, Default::default()));
    for stamp in stamps {
        // SAFETY: recording, and the query has been reset.
        gpu.submit(|cmd| unsafe { cmd.device.cmd_write_timestamp(cmd.raw, TRANSFER, stamp.pool, 0) });
    }
    let [[earlier], [later]] = stamps.map(|stamp| stamp.results().unwrap());
    assert!(earlier < later, "{earlier}, {later}");
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe { cmd.device.cmd_reset_query_pool(cmd.raw, stamps[0].pool, 0, 1) });
    assert_eq!(stamps.map(|stamp| stamp.results()), [None, Some([later])]);
}
