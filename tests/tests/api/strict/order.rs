//! The order of workgroups and commands.

use swiftlet_tests::*;

use super::{Bug, assert_catches, assert_spares};

fn fill(cmd: &Cmd<'_>, buffer: Buffer<'_>, value: u32) {
    // SAFETY: the command buffer is recording.
    unsafe {
        cmd.device
            .cmd_fill_buffer(cmd.raw, buffer.handle, 0, vk::WHOLE_SIZE, value)
    };
}

fn barrier_unless_planted(cmd: &Cmd<'_>, bug: Bug) {
    if bug == Bug::Mended {
        cmd.barrier();
    }
}

/// A pipeline that doubles the first word of a buffer.
fn doubling(gpu: &Gpu, buffer: Buffer<'_>) -> Pipeline {
    let shader = comp("layout(binding = 0) buffer B { uint n; }; void main() { n *= 2; }");
    gpu.compute(&shader, gpu.bindings(&[buffer.storage()]))
}

#[test]
fn a_list_that_is_taken_to_be_in_the_order_of_workgroups() {
    assert_catches(|gpu, bug| {
        let list = gpu.zeroed(4 * 5);
        let append = comp(
            "layout(binding = 0) buffer B { uint count, ids[]; };
            void main() { ids[atomicAdd(count, 1)] = gl_WorkGroupID.x; }",
        );
        gpu.run_compute(&append, &[list.storage()], [4, 1, 1]);
        let mut ids = list.read::<u32>().split_off(1);
        if bug == Bug::Mended {
            ids.sort_unstable();
        }
        ids == [0, 1, 2, 3]
    });
}

#[test]
fn workgroups_that_wait_for_earlier_ones_finish() {
    assert_spares(|gpu| {
        let turn = gpu.zeroed(4);
        let relay = comp(
            "layout(binding = 0) coherent buffer B { uint turn; };
            void main() { while (atomicOr(turn, 0) != gl_WorkGroupID.x) {} atomicAdd(turn, 1); }",
        );
        gpu.run_compute(&relay, &[turn.storage()], [20, 1, 1]);
        assert_eq!(turn.read::<u32>(), [20]);
    });
}

#[test]
fn no_barrier_between_a_transfer_and_a_dispatch() {
    assert_catches(|gpu, bug| {
        let number = gpu.zeroed(4);
        let double = doubling(gpu, number);
        gpu.submit(|cmd| {
            fill(cmd, number, 21);
            barrier_unless_planted(cmd, bug);
            cmd.bind(double).dispatch([1; 3]);
        });
        number.read::<u32>() == [42]
    });
}

#[test]
fn no_barrier_between_a_rendering_and_a_copy() {
    assert_catches(|gpu, bug| {
        let target = gpu.image(vk::Format::R8G8B8A8_UNORM, 1, 1).write(&[0u32]);
        let pixel = gpu.zeroed(4);
        gpu.submit(|cmd| {
            cmd.render(&Pass::new(&[target]).clear([1.0; 4]), || {});
            barrier_unless_planted(cmd, bug);
            cmd.download(target, pixel, target.region(vk::ImageAspectFlags::COLOR, 0));
        });
        pixel.read::<u8>() == [255; 4]
    });
}

#[test]
fn no_barrier_between_two_command_buffers() {
    assert_catches(|gpu, bug| {
        let number = gpu.zeroed(4);
        let double = doubling(gpu, number);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(gpu.command_pool);
        // SAFETY: the command buffers are recorded in turn, and the queue is idle before the result is read.
        unsafe {
            let buffers = gpu
                .device
                .allocate_command_buffers(&info.command_buffer_count(2))
                .unwrap();
            let record = |raw, commands: &dyn Fn(&Cmd<'_>)| {
                gpu.device.begin_command_buffer(raw, &Default::default()).unwrap();
                commands(&Cmd::new(gpu, raw));
                gpu.device.end_command_buffer(raw).unwrap();
            };
            record(buffers[0], &|cmd| {
                cmd.barrier();
                fill(cmd, number, 21);
            });
            record(buffers[1], &|cmd| {
                barrier_unless_planted(cmd, bug);
                cmd.bind(double).dispatch([1; 3]);
                cmd.barrier();
            });
            let batch = vk::SubmitInfo::default().command_buffers(&buffers);
            gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null()).unwrap();
            gpu.device.queue_wait_idle(gpu.queue).unwrap();
        }
        number.read::<u32>() == [42]
    });
}

#[test]
fn events_conditions_and_queries_keep_their_places() {
    assert_spares(|gpu| {
        let [number, other] = [(); 2].map(|()| gpu.buffer(&[1u32]));
        let never = gpu.buffer_with(4, vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
        never.write(&[0u32]);
        let [double, double_other] = [number, other].map(|buffer| doubling(gpu, buffer));
        let statistic = vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS;
        let query = gpu.query(vk::QueryType::PIPELINE_STATISTICS, statistic);
        let conditional = gpu.extension(ash::ext::conditional_rendering::Device::new);
        let condition = vk::ConditionalRenderingBeginInfoEXT::default().buffer(never.handle);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let visible = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        // SAFETY: the command buffer is recording, and the objects outlive the submission.
        gpu.submit(|cmd| unsafe {
            let event = cmd.device.create_event(&Default::default(), None).unwrap();
            gpu.own(event, ash::Device::destroy_event);
            fill(cmd, number, 21);
            cmd.device.cmd_set_event(cmd.raw, event, all);
            cmd.device
                .cmd_wait_events(cmd.raw, &[event], all, all, &[visible], &[], &[]);
            query.count(cmd, 0, || cmd.bind(double).dispatch([1; 3]));
            (conditional.fp().cmd_begin_conditional_rendering_ext)(cmd.raw, &condition);
            cmd.bind(double_other).dispatch([1; 3]);
            (conditional.fp().cmd_end_conditional_rendering_ext)(cmd.raw);
            cmd.dispatch([1; 3]);
        });
        assert_eq!([number.read::<u32>(), other.read()], [[42], [2]]);
        assert_eq!(query.results(), Some([1]));
    });
}
