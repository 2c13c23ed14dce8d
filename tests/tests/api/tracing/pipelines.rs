//! Libraries, handles, caches and the commands that launch a pipeline.

use ash::khr::{deferred_host_operations, ray_tracing_maintenance1};
use vk::PipelineCreateFlags as Flags;

use super::*;

/// A pipeline whose invocation 0 hits and gives 1, and whose others miss and give 2.
fn hit_and_miss(gpu: &Gpu) -> (Tracing, u64) {
    let state = Tracing::new(&[&[&probe("0")], &[&answer(miss, "2")], &[&answer(closest_hit, "1")]]);
    (state, gpu.world(&[triangles(&[triangle(0.0, 1.0)], true)]).address)
}

/// Makes a pipeline from some groups of `state`, the number of them that borrow their stages, flags and a library.
fn linker(
    gpu: &Gpu,
    state: &Tracing,
    bindings: Bindings,
) -> impl Fn(&[Vec<Shader>], usize, Flags, Option<Pipeline>) -> Pipeline {
    move |groups, borrowing_groups, flags, library| {
        let part = Tracing {
            groups: groups.to_vec(),
            libraries: library.iter().map(|library| library.handle).collect(),
            borrowing_groups,
            flags,
            ..state.clone()
        };
        gpu.try_tracing(&part, bindings).unwrap()
    }
}

#[test]
fn the_groups_of_libraries_follow_and_keep_their_handles() {
    let gpu = Gpu::new();
    let (state, world) = hit_and_miss(&gpu);
    let mut bench = Bench::new(&gpu, &state, world, 2);
    let link = linker(&gpu, &state, bench.tracer.pipeline.bindings);
    let inner = link(&state.groups[2..], 0, Flags::LIBRARY_KHR, None);
    let outer = link(&state.groups[1..2], 0, Flags::LIBRARY_KHR, Some(inner));
    let whole = link(&state.groups[..1], 0, Flags::empty(), Some(outer));
    let handles = gpu.group_handles(whole, 3);
    assert_eq!(gpu.group_handles(outer, 2), handles[1..]);
    assert_eq!(gpu.group_handles(inner, 1), handles[2..]);
    bench.tracer.pipeline = whole;
    (0..3).for_each(|table| bench.tracer.tables[table] = gpu.table(&handles[table..=table]));
    assert_eq!(bench.run(2), [1.0, 2.0]);
    // A handle of zeros runs no shader.
    bench.tracer.tables[1] = gpu.table(&[[0; 32]]);
    assert_eq!(bench.run(2), [1.0, 0.0]);
}

#[test]
fn groups_name_the_stages_of_libraries() {
    let gpu = Gpu::new();
    let (state, world) = hit_and_miss(&gpu);
    let mut bench = Bench::new(&gpu, &state, world, 2);
    let link = linker(&gpu, &state, bench.tracer.pipeline.bindings);
    let inner = link(&state.groups[2..], 0, Flags::LIBRARY_KHR, None);
    let outer = link(&state.groups[1..2], 0, Flags::LIBRARY_KHR, Some(inner));
    let whole = link(&state.groups, 2, Flags::empty(), Some(outer));
    let handles = gpu.group_handles(whole, 3);
    bench.tracer.pipeline = whole;
    (0..3).for_each(|table| bench.tracer.tables[table] = gpu.table(&handles[table..=table]));
    assert_eq!(bench.run(2), [1.0, 2.0]);
}

#[test]
fn captured_handles_are_replayed_on_another_device() {
    let capture = |replayed: Vec<GroupHandle>| {
        let gpu = Gpu::new();
        let (mut state, world) = hit_and_miss(&gpu);
        (state.flags, state.replayed) = (Flags::RAY_TRACING_SHADER_GROUP_HANDLE_CAPTURE_REPLAY_KHR, replayed);
        let bench = Bench::new(&gpu, &state, world, 2);
        assert_eq!(bench.run(2), [1.0, 2.0]);
        let Tracer { commands, pipeline, .. } = &bench.tracer;
        // SAFETY: the pipeline has three groups.
        let captured =
            unsafe { commands.get_ray_tracing_capture_replay_shader_group_handles(pipeline.handle, 0, 3, 96) };
        (
            gpu.group_handles(*pipeline, 3),
            captured.unwrap().as_chunks().0.to_vec(),
        )
    };
    let (handles, captured) = capture(Vec::new());
    assert_eq!(capture(captured).0, handles);
}

#[test]
fn a_pipeline_that_is_given_a_deferred_operation_is_ready() {
    let gpu = Gpu::new();
    let operations = gpu.extension(deferred_host_operations::Device::new);
    let (mut state, world) = hit_and_miss(&gpu);
    // SAFETY: the operation is used for one command, and destroyed when that is complete.
    unsafe {
        state.operation = operations.create_deferred_operation(None).unwrap();
        assert_eq!(run(&gpu, &state, world, 2), [1.0, 2.0]);
        assert_eq!(operations.get_deferred_operation_result(state.operation), Ok(()));
        operations.destroy_deferred_operation(state.operation, None);
    }
}

#[test]
fn indirect_arguments_are_read_when_the_launch_executes() {
    let gpu = Gpu::new();
    let (state, world) = hit_and_miss(&gpu);
    let bench = Bench::new(&gpu, &state, world, 4);
    let [generation, miss, hit, callable] = &bench.tracer.tables;
    let arguments = gpu.zeroed(128);
    let write = |cmd: &Cmd, words: &[u64]| {
        // SAFETY: the command buffer is recording, and the words fit the buffer.
        unsafe { (cmd.device).cmd_update_buffer(cmd.raw, arguments.handle, 0, bytemuck::cast_slice(words)) };
        cmd.barrier();
    };
    let size = |width: u64| [width | 1 << 32, 1];

    let results = bench.try_record(|cmd| {
        write(cmd, &size(3));
        let launch = bench.tracer.commands.fp().cmd_trace_rays_indirect_khr;
        // SAFETY: the command buffer is recording, and the tables and arguments outlive it.
        unsafe { launch(cmd.raw, generation, miss, hit, callable, arguments.address()) };
    });
    assert_eq!(results.unwrap(), [1.0, 2.0, 2.0, 0.0]);

    let tables = [miss, hit, callable].map(|table| [table.device_address, table.size, table.stride]);
    let results = bench.try_record(|cmd| {
        let record = [generation.device_address, generation.size];
        write(cmd, &[&record, tables.as_flattened(), &size(2)].concat());
        let commands = gpu.extension(ray_tracing_maintenance1::Device::new);
        // SAFETY: as above.
        unsafe { commands.cmd_trace_rays_indirect2(cmd.raw, arguments.address()) };
    });
    assert_eq!(results.unwrap(), [1.0, 2.0, 0.0, 0.0]);
}

#[test]
fn a_pipeline_cache_spares_all_compiling() {
    let output = child(&[("SWIFTLET_DEBUG", "time")], || {
        let run_with = |initial: &[u8]| {
            let gpu = Gpu::new();
            let (mut state, world) = hit_and_miss(&gpu);
            let info = vk::PipelineCacheCreateInfo::default().initial_data(initial);
            // SAFETY: the data outlives the call, and the cache all its uses.
            unsafe {
                let cache = gpu.device.create_pipeline_cache(&info, None).unwrap();
                state.cache = gpu.own(cache, ash::Device::destroy_pipeline_cache);
                assert_eq!(run(&gpu, &state, world, 2), [1.0, 2.0]);
                gpu.device.get_pipeline_cache_data(cache).unwrap()
            }
        };
        let data = run_with(&[]);
        eprintln!("warm");
        run_with(&data);
    });
    let (cold, warm) = output.stderr.split_once("warm\n").unwrap();
    assert_eq!((cold.matches("ray tracing").count(), warm), (3, ""), "{cold}");
}
