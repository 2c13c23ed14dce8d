//! Submission, semaphores, events, and command buffers within command buffers.

use ash::khr::external_semaphore_fd;
use swiftlet_tests::*;

const OPAQUE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
const SYNC_FILE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD;

/// A command buffer that the pool keeps.
fn recorded(gpu: &Gpu, level: vk::CommandBufferLevel, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .level(level);
    let inheritance = vk::CommandBufferInheritanceInfo::default();
    // SAFETY: the command buffer is begun, recorded and ended in turn.
    unsafe {
        let raw = gpu
            .device
            .allocate_command_buffers(&info.command_buffer_count(1))
            .unwrap()[0];
        gpu.device
            .begin_command_buffer(
                raw,
                &vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance),
            )
            .unwrap();
        record(raw);
        gpu.device.end_command_buffer(raw).unwrap();
        raw
    }
}

fn fill(gpu: &Gpu, raw: vk::CommandBuffer, buffer: Buffer, word: u64, value: u32) {
    // SAFETY: the command buffer is recording, and the word is within the buffer.
    unsafe { gpu.device.cmd_fill_buffer(raw, buffer.handle, 4 * word, 4, value) }
}

fn semaphore(gpu: &Gpu, ty: vk::SemaphoreType) -> vk::Semaphore {
    let is_binary = ty == vk::SemaphoreType::BINARY;
    let mut ty = vk::SemaphoreTypeCreateInfo::default().semaphore_type(ty);
    let mut export = vk::ExportSemaphoreCreateInfo::default();
    if cfg!(target_os = "linux") {
        export.handle_types = if is_binary { OPAQUE | SYNC_FILE } else { OPAQUE };
    }
    let info = vk::SemaphoreCreateInfo::default()
        .push_next(&mut ty)
        .push_next(&mut export);
    // SAFETY: the description outlives the call.
    gpu.own(
        unsafe { gpu.device.create_semaphore(&info, None) }.unwrap(),
        ash::Device::destroy_semaphore,
    )
}

/// Submits without waiting, and returns a fence.
fn submit(
    gpu: &Gpu,
    waits: &[(vk::Semaphore, u64)],
    commands: &[vk::CommandBuffer],
    signals: &[(vk::Semaphore, u64)],
) -> vk::Fence {
    let point = |&(semaphore, value): &(_, _)| vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value);
    let [waits, signals] = [waits, signals].map(|list| list.iter().map(point).collect::<Vec<_>>());
    let commands: Vec<_> = commands
        .iter()
        .map(|&raw| vk::CommandBufferSubmitInfo::default().command_buffer(raw))
        .collect();
    let info = vk::SubmitInfo2::default()
        .wait_semaphore_infos(&waits)
        .signal_semaphore_infos(&signals);
    // SAFETY: all handles live until the device is idle.
    unsafe {
        let fence = gpu.own(
            gpu.device.create_fence(&Default::default(), None).unwrap(),
            ash::Device::destroy_fence,
        );
        gpu.device
            .queue_submit2(gpu.queue, &[info.command_buffer_infos(&commands)], fence)
            .unwrap();
        fence
    }
}

fn finishes(gpu: &Gpu, fence: vk::Fence, milliseconds: u64) -> bool {
    // SAFETY: the fence is alive.
    unsafe { gpu.device.wait_for_fences(&[fence], true, milliseconds * 1_000_000) }.is_ok()
}

#[test]
fn a_submission_waits_for_a_value_that_the_host_signals_later() {
    let gpu = Gpu::new();
    let buffer = gpu.zeroed(4);
    let timeline = semaphore(&gpu, vk::SemaphoreType::TIMELINE);
    let [first, second] = [1, 2].map(|value| {
        recorded(&gpu, vk::CommandBufferLevel::PRIMARY, |raw| {
            fill(&gpu, raw, buffer, 0, value)
        })
    });
    submit(&gpu, &[(timeline, 5)], &[first], &[]);
    let fence = submit(&gpu, &[], &[second], &[(timeline, 9)]);
    // SAFETY: the semaphore is alive, and the values rise.
    let signal = |value| unsafe {
        gpu.device
            .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(timeline).value(value))
    };
    signal(4).unwrap();
    assert!(!finishes(&gpu, fence, 10));
    assert_eq!(buffer.read::<u32>(), [0]);
    signal(5).unwrap();
    assert!(finishes(&gpu, fence, 60_000));
    assert_eq!(
        // SAFETY: the semaphore is alive.
        (buffer.read::<u32>(), unsafe {
            gpu.device.get_semaphore_counter_value(timeline)
        }),
        (vec![2], Ok(9))
    );
}

#[test]
fn a_nested_command_buffer_goes_on_from_the_event_that_held_it() {
    use vk::CommandBufferLevel as Level;
    let gpu = Gpu::new();
    let buffer = gpu.zeroed(12);
    // SAFETY: every handle lives until the device is idle.
    unsafe {
        let event = gpu.own(
            gpu.device.create_event(&Default::default(), None).unwrap(),
            ash::Device::destroy_event,
        );
        let inner = recorded(&gpu, Level::SECONDARY, |raw| {
            fill(&gpu, raw, buffer, 0, 1);
            gpu.device.cmd_wait_events2(raw, &[event], &[Default::default()]);
            fill(&gpu, raw, buffer, 1, 2);
        });
        let middle = recorded(&gpu, Level::SECONDARY, |raw| {
            gpu.device.cmd_execute_commands(raw, &[inner])
        });
        let outer = recorded(&gpu, Level::PRIMARY, |raw| {
            gpu.device.cmd_execute_commands(raw, &[middle]);
            fill(&gpu, raw, buffer, 2, 3);
        });
        let fence = submit(&gpu, &[], &[outer], &[]);
        assert!(!finishes(&gpu, fence, 10));
        assert_eq!(buffer.read::<u32>(), [1, 0, 0]);
        buffer.write(&[7u32]);
        gpu.device.set_event(event).unwrap();
        assert!(finishes(&gpu, fence, 60_000));
    }
    assert_eq!(buffer.read::<u32>(), [7, 2, 3]);
}

/// Gives a semaphore of one device the payload of a semaphore of another.
fn share(from: (&Gpu, vk::Semaphore), to: (&Gpu, vk::Semaphore)) {
    let extension = |gpu: &Gpu| external_semaphore_fd::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: both semaphores are alive, and the import takes the descriptor over.
    unsafe {
        let fd = extension(from.0).get_semaphore_fd(
            &vk::SemaphoreGetFdInfoKHR::default()
                .semaphore(from.1)
                .handle_type(OPAQUE),
        );
        let info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(to.1)
            .handle_type(OPAQUE)
            .fd(fd.unwrap());
        extension(to.0).import_semaphore_fd(&info).unwrap();
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has file descriptors for this")]
fn an_exported_semaphore_orders_the_queues_of_two_devices() {
    let producer = Gpu::new();
    let consumer = Gpu::new();
    let [gate, theirs] = [vk::SemaphoreType::TIMELINE, vk::SemaphoreType::BINARY].map(|ty| semaphore(&producer, ty));
    let ours = semaphore(&consumer, vk::SemaphoreType::BINARY);
    share((&producer, theirs), (&consumer, ours));
    for round in 1..=2 {
        submit(&producer, &[(gate, round)], &[], &[(theirs, 0)]);
        let fence = submit(&consumer, &[(ours, 0)], &[], &[]);
        assert!(!finishes(&consumer, fence, 10));
        // SAFETY: the semaphore is alive, and the values rise.
        unsafe {
            producer
                .device
                .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate).value(round))
        }
        .unwrap();
        assert!(finishes(&consumer, fence, 60_000));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_no_semaphore_is_refused_and_stays_open() {
    use std::os::fd::AsRawFd;
    let gpu = Gpu::new();
    let file = tempfile::tempfile().unwrap();
    let info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(semaphore(&gpu, vk::SemaphoreType::BINARY));
    let extension = external_semaphore_fd::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the semaphore is alive and the descriptor is open.
    let result = unsafe { extension.import_semaphore_fd(&info.handle_type(OPAQUE).fd(file.as_raw_fd())) };
    assert_eq!(result, Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
    assert!(file.metadata().is_ok() && gpu.messages()[0].contains("cannot import"));

    let kind = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_WIN32;
    // SAFETY: as above.
    let result = unsafe { extension.import_semaphore_fd(&info.handle_type(kind).fd(file.as_raw_fd())) };
    assert_eq!(result, Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
    assert!(file.metadata().is_ok() && gpu.messages().concat().contains("cannot import OPAQUE_WIN32"));
}

#[test]
fn a_dispatch_without_a_pipeline_fails_the_recording() {
    let gpu = Gpu::new();
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .command_buffer_count(1);
    // SAFETY: the driver refuses the dispatch, and the command buffer is never submitted.
    let result = unsafe {
        let raw = gpu.device.allocate_command_buffers(&info).unwrap()[0];
        gpu.device.begin_command_buffer(raw, &Default::default()).unwrap();
        gpu.device.cmd_dispatch(raw, 1, 1, 1);
        gpu.device.end_command_buffer(raw)
    };
    assert_eq!(result, Err(vk::Result::ERROR_UNKNOWN));
    assert_eq!(gpu.messages(), ["a dispatch was recorded with no compute shader bound"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_semaphore_passes_through_sync_files() {
    use std::io::Write;
    use std::os::fd::IntoRawFd;

    let gpu = Gpu::new();
    let files = gpu.extension(external_semaphore_fd::Device::new);
    let buffer = gpu.zeroed(4);
    let binary = semaphore(&gpu, vk::SemaphoreType::BINARY);
    let import = |fd| {
        let info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(binary).fd(fd);
        let info = info.handle_type(SYNC_FILE).flags(vk::SemaphoreImportFlags::TEMPORARY);
        // SAFETY: the semaphore is idle, and the descriptor is handed over.
        unsafe { files.import_semaphore_fd(&info) }.unwrap();
    };

    // A pipe stands in for a sync file, which only the kernel's drivers make. Both become readable.
    let (file, mut signal) = std::io::pipe().unwrap();
    import(file.into_raw_fd());
    let filling = recorded(&gpu, vk::CommandBufferLevel::PRIMARY, |raw| {
        fill(&gpu, raw, buffer, 0, 7)
    });
    let fence = submit(&gpu, &[(binary, 0)], &[filling], &[(binary, 0)]);
    assert!(!finishes(&gpu, fence, 10));
    assert_eq!(buffer.read::<u32>(), [0]);
    signal.write_all(&[1]).unwrap();

    let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(binary);
    // SAFETY: the semaphore's signal is pending.
    let exported = unsafe { files.get_semaphore_fd(&info.handle_type(SYNC_FILE)) }.unwrap();
    assert_eq!((exported, buffer.read::<u32>()), (-1, vec![7]));
    import(exported);
    assert!(finishes(&gpu, submit(&gpu, &[(binary, 0)], &[], &[]), 60_000));
}
