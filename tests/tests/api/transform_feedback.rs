//! Capturing vertices in buffers, and drawing what was captured.

use swiftlet_tests::*;
use vk::PrimitiveTopology as Topology;

/// Five vertices, each of which gives its number to buffer 0.
fn numbered(gpu: &Gpu) -> Sketch<'_> {
    Sketch::new(gpu, &[[0.0; 2]; 5]).shader(vert(
        "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out uint number;
        void main() { gl_Position = vec4(0); gl_PointSize = 1; number = gl_VertexIndex + 1; }",
    ))
}

#[test]
fn strips_and_fans_are_captured_as_lists_that_keep_the_provoking_vertex() {
    use vk::ProvokingVertexModeEXT as Mode;
    let gpu = Gpu::new();
    let sketch = numbered(&gpu);
    for (topology, mode, expected) in [
        (Topology::POINT_LIST, Mode::FIRST_VERTEX, [1, 2, 3, 4, 5, 0, 0, 0, 0]),
        (Topology::LINE_LIST, Mode::FIRST_VERTEX, [1, 2, 3, 4, 0, 0, 0, 0, 0]),
        (Topology::LINE_STRIP, Mode::FIRST_VERTEX, [1, 2, 2, 3, 3, 4, 4, 5, 0]),
        (
            Topology::TRIANGLE_STRIP,
            Mode::FIRST_VERTEX,
            [1, 2, 3, 2, 4, 3, 3, 4, 5],
        ),
        (Topology::TRIANGLE_STRIP, Mode::LAST_VERTEX, [1, 2, 3, 3, 2, 4, 3, 4, 5]),
        (Topology::TRIANGLE_FAN, Mode::FIRST_VERTEX, [2, 3, 1, 3, 4, 1, 4, 5, 1]),
        (Topology::TRIANGLE_FAN, Mode::LAST_VERTEX, [1, 2, 3, 1, 3, 4, 1, 4, 5]),
    ] {
        let captured = gpu.feedback_buffer(expected.len());
        let sketch = sketch.topology(topology).with(|state| state.provoking_vertex = mode);
        sketch.run(Route::Pipeline, |cmd| {
            gpu.capture(cmd, &[captured], None, || sketch.draw(cmd))
        });
        assert_eq!(captured.read::<u32>(), expected, "{topology:?}, {mode:?}");
    }
}

#[test]
fn a_full_buffer_takes_only_whole_primitives_and_the_query_counts_both_kinds() {
    let gpu = Gpu::new();
    let sketch = numbered(&gpu).topology(Topology::LINE_STRIP);
    let captured = gpu.feedback_buffer(5);
    let query = gpu.query(vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT, Default::default());
    sketch.run(Route::Pipeline, |cmd| {
        query.count(cmd, 0, || gpu.capture(cmd, &[captured], None, || sketch.draw(cmd)))
    });
    assert_eq!(captured.read::<u32>(), [1, 2, 2, 3, 0]);
    assert_eq!(query.results(), Some([2, 4]), "written and needed");
}

#[test]
fn a_counter_resumes_a_capture_and_gives_a_draw_its_length() {
    let gpu = Gpu::new();
    let sketch = numbered(&gpu).topology(Topology::POINT_LIST);
    let captured = gpu.feedback_buffer(6);
    let counter = gpu.feedback_buffer(1);
    for vertices in [2, 3] {
        sketch.run(Route::Pipeline, |cmd| {
            gpu.capture(cmd, &[captured], Some(counter), || cmd.draw(vertices, 1));
            // This draw comes after the capture has ended.
            cmd.draw(1, 1);
        });
    }
    assert_eq!(captured.read::<u32>(), [1, 2, 1, 2, 3, 0]);
    assert_eq!(counter.read::<u32>(), [20]);

    let feedback = gpu.extension(ash::ext::transform_feedback::Device::new);
    let redrawn = gpu.feedback_buffer(7);
    let instances = 2;
    let skipped_bytes = 8;
    let stride = 4;
    sketch.run(Route::Pipeline, |cmd| {
        // SAFETY: recording.
        gpu.capture(cmd, &[redrawn], None, || unsafe {
            (feedback.fp().cmd_draw_indirect_byte_count_ext)(
                cmd.raw,
                instances,
                0,
                counter.handle,
                0,
                skipped_bytes,
                stride,
            );
        });
    });
    assert_eq!(redrawn.read::<u32>(), [1, 2, 3, 1, 2, 3, 0]);
}

#[test]
fn outputs_land_at_their_offsets_in_their_buffers_and_leave_the_gaps() {
    let gpu = Gpu::new();
    let shader = vert(
        "layout(location = 0, xfb_buffer = 0, xfb_offset = 12, xfb_stride = 16) out uint number;
        layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out uvec2 pair;
        layout(location = 2, xfb_buffer = 1, xfb_offset = 0) out double wide;
        void main() {
            gl_PointSize = 1;
            number = gl_VertexIndex + 1;
            pair = uvec2(10, 20) + gl_VertexIndex;
            wide = 0.1lf * (gl_VertexIndex + 1);
        }",
    );
    let sketch = Sketch::new(&gpu, &[[0.0; 2]; 2])
        .topology(Topology::POINT_LIST)
        .shader(shader);
    let sketch = sketch.with(|state| state.core.raster.rasterizer_discard_enable = vk::TRUE);
    for route in Route::ALL {
        let buffers = [gpu.feedback_buffer(8), gpu.feedback_buffer(4)];
        buffers[0].write(&[99u32; 8]);
        sketch.run(route, |cmd| gpu.capture(cmd, &buffers, None, || sketch.draw(cmd)));
        assert_eq!(buffers[0].read::<u32>(), [10, 20, 99, 1, 11, 21, 99, 2], "{route:?}");
        assert_eq!(buffers[1].read::<f64>(), [0.1, 0.2], "{route:?}");
    }
}

#[test]
fn each_stream_is_captured_counted_and_rasterised_apart() {
    let gpu = Gpu::new();
    let splitter = geom(
        "layout(points) in;
        layout(points, max_vertices = 3) out;
        layout(location = 0) in uint numbers[];
        layout(location = 0, stream = 0, xfb_buffer = 0, xfb_offset = 0) out uint once;
        layout(location = 1, stream = 1, xfb_buffer = 1, xfb_offset = 0) out uint twice;
        void main() {
            gl_Position = gl_in[0].gl_Position;
            gl_PointSize = 1;
            once = numbers[0];
            EmitStreamVertex(0);
            for (int i = 0; i < 2; i++) {
                twice = 10 * numbers[0] + i;
                EmitStreamVertex(1);
            }
        }",
    );
    let sketch = Sketch::new(&gpu, &[[0.5, 0.5], [2.5, 0.5]])
        .topology(Topology::POINT_LIST)
        .shader(splitter);
    let buffers = [gpu.feedback_buffer(3), gpu.feedback_buffer(5)];
    let query = gpu.query(vk::QueryType::PRIMITIVES_GENERATED_EXT, Default::default());
    sketch.run(Route::Pipeline, |cmd| {
        query.count(cmd, 1, || gpu.capture(cmd, &buffers, None, || sketch.draw(cmd)))
    });
    assert_eq!(buffers[0].read::<u32>(), [1, 2, 0]);
    assert_eq!(buffers[1].read::<u32>(), [10, 11, 20, 21, 0]);
    assert_eq!(query.results(), Some([4]));
    sketch.assert_shows("1.2. .... .... ....");
    sketch
        .with(|state| state.stream = 2)
        .assert_shows(".... .... .... ....");
}
