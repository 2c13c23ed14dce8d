//! The parameters of indirect and multiple draws and of dispatches, as shaders see them.

use swiftlet_tests::ash::ext;
use swiftlet_tests::*;

/// A vertex's draw, index, instance, base vertex and base instance.
type Seen = [i32; 5];

/// Points with the indices 7, 5, 3 and 1, which capture what they see.
fn points(gpu: &Gpu) -> Sketch<'_> {
    let shader = vert(
        "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int seen[5];
        void main() {
            gl_PointSize = 1;
            seen = int[](gl_DrawID, gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex, gl_BaseInstance);
        }",
    );
    let mut sketch = Sketch::new(gpu, &[[0.0; 2]; 32])
        .topology(vk::PrimitiveTopology::POINT_LIST)
        .shader(shader);
    sketch.state.core.raster.rasterizer_discard_enable = vk::TRUE;
    sketch.indices = vec![7, 5, 3, 1];
    sketch
}

#[track_caller]
fn assert_sees(gpu: &Gpu, sketch: &Sketch<'_>, expected: &[Seen], draws: impl FnOnce(&Cmd<'_>)) {
    // The buffer has room for one more, which must stay unused.
    let captured = gpu.feedback_buffer(5 * (expected.len() + 1));
    sketch.run(Route::Pipeline, |cmd| {
        gpu.capture(cmd, &[captured], None, || draws(cmd))
    });
    assert_eq!(captured.read::<Seen>(), [expected, &[[0; 5]]].concat());
}

#[test]
fn indirect_draws_follow_their_offset_stride_and_count() {
    let gpu = Gpu::new();
    let sketch = points(&gpu);
    let (skipped, gap) = ([9u32; 5], 9);
    // Vertices, instances, first vertex and first instance.
    let draws = gpu.buffer(&[skipped, [2, 1, 10, 0, gap], [1, 2, 20, 30, gap]]).handle;
    let counts = gpu.buffer(&[1u32, 100]).handle;
    let all = [
        [0, 10, 0, 10, 0],
        [0, 11, 0, 10, 0],
        [1, 20, 30, 20, 30],
        [1, 20, 31, 20, 30],
    ];
    let device = &gpu.device;
    // SAFETY: recording, and the buffers hold the draws.
    unsafe {
        assert_sees(&gpu, &sketch, &all, |cmd| {
            device.cmd_draw_indirect(cmd.raw, draws, 20, 2, 20)
        });
        assert_sees(&gpu, &sketch, &all[..2], |cmd| {
            device.cmd_draw_indirect_count(cmd.raw, draws, 20, counts, 0, 2, 20)
        });
        assert_sees(&gpu, &sketch, &all, |cmd| {
            device.cmd_draw_indirect_count(cmd.raw, draws, 20, counts, 4, 2, 20)
        });
    }
}

#[test]
fn indexed_indirect_draws_add_their_vertex_offset() {
    let gpu = Gpu::new();
    let sketch = points(&gpu);
    let (skipped, gap) = ([9i32; 6], 9);
    // Indices, instances, first index, vertex offset and first instance.
    let draws = gpu
        .buffer(&[skipped, [2, 1, 0, 10, 0, gap], [1, 2, 2, -1, 30, gap]])
        .handle;
    let counts = gpu.buffer(&[1u32, 100]).handle;
    let all = [
        [0, 17, 0, 10, 0],
        [0, 15, 0, 10, 0],
        [1, 2, 30, -1, 30],
        [1, 2, 31, -1, 30],
    ];
    let device = &gpu.device;
    // SAFETY: recording, and the buffers hold the draws.
    unsafe {
        assert_sees(&gpu, &sketch, &all, |cmd| {
            device.cmd_draw_indexed_indirect(cmd.raw, draws, 24, 2, 24)
        });
        for (at, expected) in [(0, &all[..2]), (4, &all)] {
            assert_sees(&gpu, &sketch, expected, |cmd| {
                device.cmd_draw_indexed_indirect_count(cmd.raw, draws, 24, counts, at, 2, 24);
            });
        }
    }
}

#[test]
fn multiple_draws_are_numbered_and_may_share_a_vertex_offset() {
    let gpu = Gpu::new();
    let sketch = points(&gpu);
    let multi = gpu.extension(ext::multi_draw::Device::new);
    let multi = multi.fp();
    let gap = 9;
    // The first vertex or index, the count, and for indices the vertex offset.
    let draws = [[1, 2, 10, gap], [3, 1, 20, gap]];
    // SAFETY: recording, and each row starts with the members of the structure.
    unsafe {
        assert_sees(
            &gpu,
            &sketch,
            &[[0, 1, 4, 1, 4], [0, 2, 4, 1, 4], [1, 3, 4, 3, 4]],
            |cmd| {
                (multi.cmd_draw_multi_ext)(cmd.raw, 2, draws.as_ptr().cast(), 1, 4, 16);
            },
        );
        assert_sees(
            &gpu,
            &sketch,
            &[[0, 15, 4, 10, 4], [0, 13, 4, 10, 4], [1, 21, 4, 20, 4]],
            |cmd| {
                (multi.cmd_draw_multi_indexed_ext)(cmd.raw, 2, draws.as_ptr().cast(), 1, 4, 16, std::ptr::null());
            },
        );
        assert_sees(
            &gpu,
            &sketch,
            &[[0, 7, 4, 2, 4], [0, 5, 4, 2, 4], [1, 3, 4, 2, 4]],
            |cmd| {
                (multi.cmd_draw_multi_indexed_ext)(cmd.raw, 2, draws.as_ptr().cast(), 1, 4, 16, &2);
            },
        );
    }
}

#[test]
fn indices_have_one_two_or_four_bytes() {
    let gpu = Gpu::new();
    let sketch = points(&gpu);
    let indices = gpu.buffer(&[1u8, 2, 3, 0, 4, 0, 0, 0]);
    for (kind, values) in [
        (vk::IndexType::UINT8_KHR, [1, 2]),
        (vk::IndexType::UINT16, [0x201, 3]),
        (vk::IndexType::UINT32, [0x30201, 4]),
    ] {
        let expected = values.map(|index| [0, index, 0, 0, 0]);
        assert_sees(&gpu, &sketch, &expected, |cmd| {
            cmd.indices(indices, kind).draw_indexed(2, 1)
        });
    }
}

#[test]
fn a_divisor_shares_an_element_among_instances_from_the_first() {
    let gpu = Gpu::new();
    let shader = vert(
        "layout(location = 1) in uint element;
        layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uint number;
        void main() { gl_PointSize = 1; number = element; }",
    );
    let mut sketch = Sketch::new(&gpu, &[[0.0; 2]])
        .topology(vk::PrimitiveTopology::POINT_LIST)
        .shader(shader);
    sketch.state.core = sketch.state.core.vertex_buffer(4, &[(vk::Format::R32_UINT, 0)]);
    sketch.state.core.vertex_bindings[1].input_rate = vk::VertexInputRate::INSTANCE;
    let elements = gpu.buffer(&[10u32, 11, 12, 13, 14]);
    for (divisor, expected) in [(1, [11, 12, 13, 14]), (3, [11, 11, 11, 12]), (0, [11; 4])] {
        for route in Route::ALL {
            let captured = gpu.feedback_buffer(4);
            // SAFETY: recording.
            sketch
                .with(|state| state.divisor = Some(divisor))
                .run(route, |cmd| unsafe {
                    cmd.device.cmd_bind_vertex_buffers(cmd.raw, 1, &[elements.handle], &[0]);
                    gpu.capture(cmd, &[captured], None, || cmd.device.cmd_draw(cmd.raw, 1, 4, 0, 1));
                });
            assert_eq!(captured.read::<u32>(), expected, "{route:?}, divisor {divisor}");
        }
    }
}

/// Marks each workgroup's cell, in a grid 4 wide and 2 high, with the numbers of workgroups as three digits.
const MARK_GROUPS: &str = "
    layout(binding = 0) buffer Cells { uint cells[2][4]; };
    void main() {
        uvec3 count = gl_NumWorkGroups;
        if (gl_WorkGroupID.z == 1) cells[gl_WorkGroupID.y][gl_WorkGroupID.x] = 100 * count.x + 10 * count.y + count.z;
    }";

#[test]
fn an_indirect_dispatch_reads_its_size_when_it_executes() {
    let gpu = Gpu::new();
    let cells = gpu.zeroed(32);
    let size = gpu.zeroed(16);
    let pipeline = gpu.compute(&comp(MARK_GROUPS), gpu.bindings(&[cells.storage()]));
    // SAFETY: recording, and the buffer has room for a size at offset 4.
    gpu.submit(|cmd| unsafe {
        cmd.device
            .cmd_update_buffer(cmd.raw, size.handle, 4, bytemuck::cast_slice(&[3u32, 1, 2]));
        cmd.barrier();
        cmd.bind(pipeline).device.cmd_dispatch_indirect(cmd.raw, size.handle, 4);
    });
    assert_eq!(cells.read::<[u32; 4]>(), [[312, 312, 312, 0], [0; 4]]);
}

#[test]
fn a_base_shifts_the_ids_of_workgroups_but_not_their_number() {
    let gpu = Gpu::new();
    let cells = gpu.zeroed(32);
    let shader = comp(MARK_GROUPS);
    let bindings = gpu.bindings(&[cells.storage()]);
    // With maintenance 5, a stage may hold its code in place of a module.
    let mut code = vk::ShaderModuleCreateInfo::default().code(&shader.words);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(shader.stage)
        .name(c"main")
        .push_next(&mut code);
    let info = vk::ComputePipelineCreateInfo::default().flags(vk::PipelineCreateFlags::DISPATCH_BASE);
    let info = info.stage(stage).layout(bindings.layout);
    // SAFETY: the description outlives the call, and the command buffer is recording.
    unsafe {
        let handle = gpu
            .device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            .unwrap()[0];
        gpu.own(handle, ash::Device::destroy_pipeline);
        gpu.submit(|cmd| {
            cmd.bind(Pipeline {
                handle,
                bind_point: vk::PipelineBindPoint::COMPUTE,
                bindings,
            });
            cmd.device.cmd_set_device_mask(cmd.raw, 1);
            cmd.device.cmd_dispatch_base(cmd.raw, 1, 1, 1, 2, 1, 1);
        });
    }
    assert_eq!(cells.read::<[u32; 4]>(), [[0; 4], [0, 211, 211, 0]]);
}

#[test]
fn an_attribute_may_be_unaligned_and_one_that_the_state_lacks_is_zero() {
    let gpu = Gpu::new();
    let shader = vert(
        "layout(location = 0) in uint present;
        layout(location = 1) in uint absent;
        layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uint number;
        void main() { gl_PointSize = 1; number = present + absent; }",
    );
    let sketch = Sketch::new(&gpu, &[[0.0; 2]; 2])
        .topology(vk::PrimitiveTopology::POINT_LIST)
        .shader(shader)
        .with(|state| {
            state.core.vertex_bindings[0].stride = 5;
            state.core.attributes[0] = state.core.attributes[0].format(vk::Format::R32_UINT).offset(1);
        });
    let bytes = gpu.buffer(&Vec::from_iter(0..12u8));
    let captured = gpu.feedback_buffer(2);
    sketch.run(Route::DynamicState, |cmd| {
        gpu.capture(cmd, &[captured], None, || sketch.draw(cmd.vertices(&[bytes])))
    });
    assert_eq!(captured.read::<[u8; 4]>(), [[1, 2, 3, 4], [6, 7, 8, 9]]);
}
