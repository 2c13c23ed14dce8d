//! Batches of binds: their order, and bad ones.

use super::*;

#[test]
fn a_batch_waits_for_its_semaphore_and_then_signals() {
    let gpu = Gpu::new();
    let device = &gpu.device;
    let ordinary = gpu.buffer(&[4u32; BLOCK as usize / 4]);
    let buffer = SparseBuffer::new(&gpu, 1);
    let binds = [blocks(0, 1, ordinary.memory, 0)];
    let lists = [vk::SparseBufferMemoryBindInfo::default()
        .buffer(buffer.handle)
        .binds(&binds)];
    let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[1])
        .signal_semaphore_values(&[2]);
    // SAFETY: all that the batch names lasts as long as the `Gpu`.
    unsafe {
        let semaphores = [gpu.own(
            device.create_semaphore(&info, None).unwrap(),
            ash::Device::destroy_semaphore,
        )];
        let fence = device.create_fence(&Default::default(), None).unwrap();
        gpu.own(fence, ash::Device::destroy_fence);
        let batch = vk::BindSparseInfo::default()
            .wait_semaphores(&semaphores)
            .buffer_binds(&lists)
            .signal_semaphores(&semaphores)
            .push_next(&mut values);
        device.queue_bind_sparse(gpu.queue, &[batch], fence).unwrap();
        assert_eq!(device.get_fence_status(fence), Ok(false));

        let signal = vk::SemaphoreSignalInfo::default().semaphore(semaphores[0]).value(1);
        device.signal_semaphore(&signal).unwrap();
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        assert_eq!(device.get_semaphore_counter_value(semaphores[0]), Ok(2));
    }
    assert_eq!(buffer.words(0, 1), [4]);
}

#[test]
fn binding_memory_loses_no_write_of_a_running_shader() {
    const STEPS: u32 = 10_000_000;
    let gpu = Gpu::new();
    let ordinary = gpu.zeroed(BLOCK as usize);
    let buffer = SparseBuffer::new(&gpu, 1);
    let shader = comp(&format!(
        "layout(binding = 0) volatile buffer B {{ uint count; }};
        void main() {{ for (int step = 0; step < {STEPS}; step++) count++; }}"
    ));
    let pipeline = gpu.compute(&shader, gpu.bindings(&[ordinary.storage()]));
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(gpu.command_pool)
        .command_buffer_count(1);
    // SAFETY: the command buffer is new, and all that it names lasts as long as the `Gpu`.
    unsafe {
        let commands = gpu.device.allocate_command_buffers(&info).unwrap();
        gpu.device
            .begin_command_buffer(commands[0], &Default::default())
            .unwrap();
        Cmd::new(&gpu, commands[0]).bind(pipeline).dispatch([1; 3]);
        gpu.device.end_command_buffer(commands[0]).unwrap();
        let batch = vk::SubmitInfo::default().command_buffers(&commands);
        gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null()).unwrap();
    }
    while ordinary.read::<u32>()[0] == 0 {
        std::thread::yield_now();
    }
    buffer.bind(&[blocks(0, 1, ordinary.memory, 0)]);
    assert_eq!(buffer.words(0, 1), [STEPS]);
}

#[test]
fn a_bad_batch_is_refused_with_its_cause_and_binds_nothing() {
    let gpu = Gpu::new();
    let check = |outcome: Result<(), vk::Result>, cause: &str| {
        let messages = gpu.messages().concat();
        assert!(outcome.is_err() && messages.contains(cause), "{cause}: {messages}");
    };
    let ordinary = gpu.buffer(&[4u32; BLOCK as usize / 4]);
    let good = blocks(0, 1, ordinary.memory, 0);
    let buffer = SparseBuffer::new(&gpu, 2);
    check(
        buffer.try_bind(&[good, blocks(2, 1, ordinary.memory, 0)]),
        "131072 bytes of a resource",
    );
    check(
        buffer.try_bind(&[good, blocks(1, 1, ordinary.memory, 1)]),
        "65536 bytes of memory",
    );
    check(buffer.try_bind(&[good.resource_offset(4096)]), "offset 4096");
    assert_eq!(buffer.words(0, 1), [0]);
    let handle = ordinary.handle;
    check(
        SparseBuffer { handle, ..buffer }.try_bind(&[good]),
        "a buffer that is not sparse",
    );

    let image = sparse_image(&gpu, image_info(vk::Format::R32_UINT, 256, 128).mip_levels(2));
    let second = region([128, 0, 0], [128, 128, 1], ordinary.memory);
    let in_tail = second.subresource(second.subresource.mip_level(1));
    check(bind_regions(&gpu, image, &[in_tail]), "mip tail");
    for start in [[64, 0, 0], [256, 0, 0]] {
        let bind = region(start, [128, 128, 1], ordinary.memory);
        check(bind_regions(&gpu, image, &[bind]), "are not blocks of [128, 128, 1]");
    }
}
