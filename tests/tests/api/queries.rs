//! Queries, indirect commands and conditional rendering.

use swiftlet_tests::*;

fn pool(gpu: &Gpu, ty: vk::QueryType, count: u32) -> vk::QueryPool {
    let statistics = vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS;
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(ty)
        .query_count(count)
        .pipeline_statistics(statistics);
    // SAFETY: the description outlives the call, and the new pool is unused.
    unsafe {
        let pool = gpu.own(
            gpu.device.create_query_pool(&info, None).unwrap(),
            ash::Device::destroy_query_pool,
        );
        gpu.device.reset_query_pool(pool, 0, count);
        pool
    }
}

#[test]
fn occlusion_queries_in_one_rendering_count_apart() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 5, 3)]);
    let shader = frag("layout(location = 0) out float color; void main() { color = 1; }");
    let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen(), &shader]), gpu.bindings(&[]));
    let (queries, results) = (pool(&gpu, vk::QueryType::OCCLUSION, 3), gpu.buffer(&[77u32; 6]));
    let draws = gpu.buffer(&[[3u32, 2, 0, 0], [3, 1, 0, 0], [3, 50, 0, 0], [2, 0, 0, 0]]);
    // SAFETY: the command buffer is recording, and the buffers are large enough.
    gpu.submit(|cmd| unsafe {
        cmd.render(&pass, || {
            cmd.device
                .cmd_begin_query(cmd.raw, queries, 0, vk::QueryControlFlags::PRECISE);
            cmd.bind(pipeline).draw(3, 1);
            cmd.device.cmd_end_query(cmd.raw, queries, 0);
            cmd.draw(3, 1);
            cmd.device
                .cmd_begin_query(cmd.raw, queries, 1, vk::QueryControlFlags::PRECISE);
            cmd.device
                .cmd_draw_indirect_count(cmd.raw, draws.handle, 0, draws.handle, 48, 3, 16);
            cmd.device.cmd_end_query(cmd.raw, queries, 1);
        });
        let flags = vk::QueryResultFlags::WITH_AVAILABILITY;
        cmd.device
            .cmd_copy_query_pool_results(cmd.raw, queries, 0, 3, results.handle, 0, 8, flags);
    });
    assert_eq!(results.read::<[u32; 2]>(), [[15, 1], [45, 1], [77, 0]]);
}

#[test]
fn a_condition_discards_dispatches_and_their_statistics() {
    let gpu = Gpu::new();
    let conditional = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu.device);
    let condition = gpu.buffer_with(4, vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
    condition.write(&[0u32]);
    let total = gpu.zeroed(4);
    let queries = pool(&gpu, vk::QueryType::PIPELINE_STATISTICS, 1);
    let shader =
        comp("layout(local_size_x = 3) in; layout(binding = 0) buffer B { uint n; }; void main() { atomicAdd(n, 1); }");
    let pipeline = gpu.compute(&shader, gpu.bindings(&[total.storage()]));
    let mut invocations = [0u64];
    // SAFETY: the command buffer is recording, and the query has ended when it is read.
    unsafe {
        gpu.submit(|cmd| {
            cmd.device
                .cmd_begin_query(cmd.raw, queries, 0, vk::QueryControlFlags::empty());
            for (flags, groups) in [
                (Default::default(), 100),
                (vk::ConditionalRenderingFlagsEXT::INVERTED, 2),
            ] {
                let info = vk::ConditionalRenderingBeginInfoEXT::default()
                    .buffer(condition.handle)
                    .flags(flags);
                (conditional.fp().cmd_begin_conditional_rendering_ext)(cmd.raw, &info);
                cmd.bind(pipeline).dispatch([groups, 1, 1]);
                (conditional.fp().cmd_end_conditional_rendering_ext)(cmd.raw);
            }
            cmd.device.cmd_end_query(cmd.raw, queries, 0);
        });
        gpu.device
            .get_query_pool_results(queries, 0, &mut invocations, vk::QueryResultFlags::TYPE_64)
            .unwrap();
    }
    assert_eq!((total.read::<u32>(), invocations), (vec![6], [6]));
}

#[test]
fn a_timestamp_lies_between_two_calibrations() {
    let gpu = Gpu::new();
    let clock = ash::khr::calibrated_timestamps::Device::new(&gpu.instance, &gpu.device);
    let queries = pool(&gpu, vk::QueryType::TIMESTAMP, 1);
    let mut stamp = [0u64];
    // SAFETY: the pool is alive, and the command buffer is recording.
    unsafe {
        let now = || clock.get_calibrated_timestamps(&[Default::default()]).unwrap().0[0];
        let flags = vk::QueryResultFlags::TYPE_64;
        assert_eq!(
            gpu.device.get_query_pool_results(queries, 0, &mut stamp, flags),
            Err(vk::Result::NOT_READY)
        );
        let before = now();
        gpu.submit(|cmd| {
            cmd.device
                .cmd_write_timestamp2(cmd.raw, vk::PipelineStageFlags2::ALL_COMMANDS, queries, 0)
        });
        gpu.device
            .get_query_pool_results(queries, 0, &mut stamp, flags)
            .unwrap();
        assert!((before..=now()).contains(&stamp[0]));
    }
}
