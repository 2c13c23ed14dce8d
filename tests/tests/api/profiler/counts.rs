//! The file of counts.

use super::*;

#[test]
fn a_scene_is_counted_by_pipeline_pass_and_label() {
    let counts = profiled(|| draw_scene(&Gpu::new(), 1)).counts();
    let all = 128 * 96;
    let plain = json!({"draws": 1, "vertices": 6, "primitives": 2, "fragments": 2 * all, "shaded_fragments": all});
    let costly = json!({"draws": 1, "vertices": 3, "primitives": 1, "fragments": all / 4, "shaded_fragments": all / 4});
    let total = json!({
        "renderings": 1, "pixels": all, "draws": 2, "vertices": 9, "primitives": 3,
        "fragments": 2 * all + all / 4, "shaded_fragments": all + all / 4,
    });
    assert_eq!(counts["version"], 1);
    for whole in [
        "/total",
        "/peak",
        "/frames/0/counts",
        "/passes/0/counts",
        "/labels/0/counts",
    ] {
        assert_eq!(nonzero(counts.pointer(whole).unwrap()), total, "{whole}");
    }
    let odd_name = ODD_NAME.to_str().unwrap();
    let pipelines = &counts["pipelines"].as_array().unwrap()[1..];
    let rows = pipelines
        .iter()
        .map(|row| (row["name"].clone(), nonzero(&row["counts"])));
    assert_eq!(
        Vec::from_iter(rows),
        [(json!(odd_name), plain.clone()), (Value::Null, costly)]
    );
    assert_eq!(counts["labels"][1]["path"], json!(["scene", odd_name]));
    assert_eq!(nonzero(&counts["labels"][1]["counts"]), plain);
    assert_eq!(counts["passes"][0]["formats"], json!(["R8G8B8A8_UNORM", "D32_SFLOAT"]));
}

#[test]
fn counts_are_the_same_for_any_back_end_and_number_of_workers() {
    // Many layers of random triangles, so that tiles shade before they have scanned all.
    let scene = || {
        let gpu = Gpu::new();
        let mut random = fastrand::Rng::with_seed(7);
        let corners = gpu.buffer(&[(); 3 * 3 * 600].map(|()| 2.4 * random.f32() - 1.2));
        let place = vert("layout(location = 0) in vec3 p; void main() { gl_Position = vec4(p, 1); }");
        let opaque = frag("layout(location = 0) out vec4 c; void main() { c = gl_FragCoord; }");
        let cut_out =
            frag("layout(location = 0) out vec4 c; void main() { if (gl_FragCoord.x < 9) discard; c = vec4(1); }");
        for samples in [vk::SampleCountFlags::TYPE_1, vk::SampleCountFlags::TYPE_4] {
            let image = |format| gpu.image_with(image_info(format, 100, 70).samples(samples));
            let pass = Pass::new(&[image(vk::Format::R8G8B8A8_UNORM)]).depth(image(vk::Format::D16_UNORM));
            let pipelines = [&cut_out, &opaque].map(|shader| {
                let state = Graphics::new(&pass, &[&place, shader]);
                let state = state.vertex_buffer(12, &[(vk::Format::R32G32B32_SFLOAT, 0)]);
                gpu.graphics(&state, gpu.bindings(&[]))
            });
            let draw = |cmd: &Cmd<'_>| {
                for (pipeline, triangles) in pipelines.into_iter().zip([400, 600]) {
                    cmd.bind(pipeline).vertices(&[corners]).draw(3 * triangles, 1);
                }
            };
            gpu.submit(|cmd| (0..2).for_each(|_| cmd.render(&pass, || draw(cmd))));
        }
    };
    let counts = |(back_end, workers)| {
        let settings = [("SWIFTLET_BACKEND", back_end), ("SWIFTLET_THREADS", workers)];
        profiled_with(&settings, scene).text("report.counts.json")
    };
    let first = counts(("cranelift", "1"));
    let total = &serde_json::from_str::<Value>(&first).unwrap()["total"];
    assert_eq!([&total["renderings"], &total["primitives"]], [4, 4000]);
    assert!(total["fragments"].as_u64() > total["shaded_fragments"].as_u64());
    for settings in back_ends().into_iter().zip(["7", "2", "16"].into_iter().cycle()) {
        assert!(counts(settings) == first, "{settings:?}");
    }
}

#[test]
fn each_route_to_a_draw_finds_the_same_pipeline() {
    let profiled = profiled(|| {
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(vk::Format::R8G8B8A8_UNORM, 8, 8)]);
        let white = frag("layout(location = 0) out vec4 c; void main() { c = vec4(1); }");
        let state = FullState::new(&pass, &[&fullscreen(), &white]);
        for route in Route::ALL {
            let prepared = gpu.prepare(route, &pass, &state, gpu.bindings(&[]));
            gpu.submit(|cmd| cmd.render(&pass, || cmd.apply(&prepared).draw(3, 1)));
        }
    });
    let pipeline = &profiled.counts()["pipelines"][1];
    assert_eq!(
        [&pipeline["counts"]["draws"], &pipeline["counts"]["fragments"]],
        [3, 192]
    );
}

#[test]
fn a_pass_without_colours_shades_nothing_and_counts_each_view() {
    let profiled = profiled(|| {
        let gpu = Gpu::new();
        let depth = gpu.image_with(image_info(vk::Format::D16_UNORM, 10, 10).array_layers(3));
        let mut pass = Pass::default().depth(depth);
        pass.view_mask = 0b101;
        gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen()]), &[], 3);
    });
    assert_eq!(
        nonzero(&profiled.counts()["total"]),
        json!({"renderings": 1, "pixels": 200, "draws": 1, "vertices": 6, "primitives": 2, "fragments": 200})
    );
}

#[test]
fn dispatches_launches_builds_and_transfers_are_counted() {
    let profiled = profiled_with(&[("SWIFTLET_THREADS", "2")], || {
        let gpu = Gpu::new();
        dispatch(&gpu, 5);
        let (boxes, is_opaque) = (vec![[[0.0; 3], [1.0; 3]]], true);
        gpu.structure(&[Geometry::Boxes { boxes, is_opaque }]);
        let source = "#extension GL_EXT_ray_tracing : require\nvoid main() {}";
        let generation = glsl(vk::ShaderStageFlags::RAYGEN_KHR, source);
        let tracer = gpu.tracer(&Tracing::new(&[&[&generation]]), gpu.bindings(&[]));
        gpu.submit(|cmd| cmd.bind(tracer.pipeline).trace(&tracer, [3, 4, 1]));
        // The small one runs at once, and the others side by side.
        let buffers = [16, 1 << 20, 1 << 20, 1 << 20].map(|size| gpu.zeroed(size));
        gpu.submit(|cmd| {
            for buffer in buffers {
                // SAFETY: the command buffer is recording, and the buffer outlives it.
                unsafe { cmd.device.cmd_fill_buffer(cmd.raw, buffer.handle, 0, vk::WHOLE_SIZE, 1) };
            }
        });
    });
    let counts = profiled.counts();
    let rows = counts["pipelines"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(rows.map(|row| (row["kind"].as_str().unwrap(), nonzero(&row["counts"])))),
        json!({
            "Compute": {"dispatches": 1, "workgroups": 5, "invocations": 40},
            "Builds of acceleration structures": {"builds": 1},
            "Ray tracing": {"launches": 1, "invocations": 12},
            "Transfers": {"transfers": 4, "transferred_bytes": 16 + (3 << 20)},
        })
    );
    assert_eq!(counts["frames_end_with"], "submission");
    assert_eq!(counts["frame_count"], 4);
}

#[test]
fn labels_of_queues_and_command_buffers_outlast_submissions() {
    let profiled = profiled(|| {
        let gpu = Gpu::new();
        let utils = gpu.extension(debug_utils::Device::new);
        let label = |name| vk::DebugUtilsLabelEXT::default().label_name(name);
        // SAFETY: each label is ended on the queue that it was begun on, and the command buffers are recording.
        unsafe {
            utils.queue_begin_debug_utils_label(gpu.queue, &label(c"queue"));
            dispatch(&gpu, 1);
            gpu.submit(|cmd| utils.cmd_begin_debug_utils_label(cmd.raw, &label(c"commands")));
            dispatch(&gpu, 2);
            gpu.submit(|cmd| utils.cmd_end_debug_utils_label(cmd.raw));
            dispatch(&gpu, 4);
            utils.queue_end_debug_utils_label(gpu.queue);
            dispatch(&gpu, 8);
        }
    });
    let counts = profiled.counts();
    let labels = counts["labels"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(labels.map(|label| json!([label["path"], label["counts"]["workgroups"]]))),
        json!([[["queue"], 7], [["queue", "commands"], 2]])
    );
}
