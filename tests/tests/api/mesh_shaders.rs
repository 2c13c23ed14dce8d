//! Task and mesh shaders: their outputs, their order, the commands that start them, and their bounds.

use ash::ext::mesh_shader;
use swiftlet_tests::*;

/// Gives the position of a place in a [`Sketch`], in pixels.
const PLACE: &str = "vec4 place(float x, float y) { return vec4(x / 2 - 1, y / 2 - 1, 0.5, 1); }";

/// A sketch with these shaders in place of its vertex shader.
fn sketch<'g>(gpu: &'g Gpu, shaders: &[Shader]) -> Sketch<'g> {
    let sketch = Sketch::new(gpu, &Sketch::WHOLE);
    let sketch = sketch.with(|state| state.core.shaders.retain(|it| it.stage != vk::ShaderStageFlags::VERTEX));
    shaders
        .iter()
        .cloned()
        .fold(sketch, |sketch, shader| sketch.shader(shader))
}

#[track_caller]
fn assert_draws(sketch: &Sketch<'_>, draw: impl Fn(&Cmd<'_>), picture: &str) {
    // The other route makes the vertex input dynamic, which a pipeline with a mesh shader may not.
    for route in [Route::Pipeline, Route::ShaderObjects] {
        sketch.run(route, &draw);
        assert_eq!(sketch.picture(), picture, "{route:?}");
    }
}

/// A mesh of one point, after some declarations.
fn point(declarations: &str, x: &str, y: &str, number: &str) -> Shader {
    mesh(&format!(
        "layout(local_size_x = 1) in; layout(points, max_vertices = 1, max_primitives = 1) out;
        layout(location = 0) flat out uint number[];
        {PLACE} {declarations}
        void main() {{
            SetMeshOutputsEXT(1, 1);
            gl_MeshVerticesEXT[0].gl_Position = place(({x}) + 0.5, ({y}) + 0.5);
            gl_MeshVerticesEXT[0].gl_PointSize = 1;
            gl_PrimitivePointIndicesEXT[0] = 0;
            number[0] = {number};
        }}"
    ))
}

/// A mesh of 5 × 5 vertices and two triangles for each pixel, of which the first covers its centre. `body` runs for
/// each triangle `i`, which is in `pixel`.
fn lattice(invocations: u32, declarations: &str, body: &str) -> Shader {
    mesh(&format!(
        "layout(local_size_x = {invocations}) in; layout(triangles, max_vertices = 25, max_primitives = 32) out;
        {PLACE} {declarations}
        void main() {{
            SetMeshOutputsEXT(25, 32);
            for (uint i = gl_LocalInvocationIndex; i < 25; i += {invocations}) {{
                gl_MeshVerticesEXT[i].gl_Position = place(i % 5 + 0.125, i / 5 + 0.125);
            }}
            for (uint i = gl_LocalInvocationIndex; i < 32; i += {invocations}) {{
                uint pixel = i / 2, first = pixel + pixel / 4;
                gl_PrimitiveTriangleIndicesEXT[i] = first + (i % 2 == 0 ? uvec3(0, 1, 5) : uvec3(1, 6, 5));
                {body}
            }}
        }}"
    ))
}

#[test]
fn flat_outputs_come_from_the_provoking_vertex_for_any_size_of_workgroup() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for invocations in [1, 7, 32, 128] {
            let declaration = "layout(location = 0) flat out uint number[];";
            let first = sketch(
                &gpu,
                &[lattice(invocations, declaration, "if (i < 25) number[i] = i + 1;")],
            );
            let last = first.with(|state| state.provoking_vertex = vk::ProvokingVertexModeEXT::LAST_VERTEX);
            assert_draws(&first, |cmd| gpu.draw_meshes(cmd, [1; 3]), "1234 6789 bcde ghij");
            assert_draws(&last, |cmd| gpu.draw_meshes(cmd, [1; 3]), "6789 bcde ghij lmno");
        }
    });
}

#[test]
fn primitives_that_share_vertices_have_outputs_of_their_own_and_may_be_culled() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let fragment = frag(
            "#extension GL_EXT_mesh_shader : require
            layout(location = 0) perprimitiveEXT flat in uint rows[3];
            layout(location = 0) out uint color;
            void main() { color = gl_PrimitiveID + rows[0] + 2 * rows[1] + 3 * rows[2]; }",
        );
        let body = "gl_MeshPrimitivesEXT[i].gl_PrimitiveID = int(pixel % 4 + 1);
            gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = pixel % 5 == 0;
            for (uint row = 0; row < 3; row++) rows[i][row] = 0;
            if (pixel >= 4) rows[i][pixel / 4 - 1] = 4;";
        let shader = lattice(
            32,
            "layout(location = 0) perprimitiveEXT flat out uint rows[][3];",
            body,
        );
        let first = sketch(&gpu, &[shader, fragment]);
        let last = first.with(|state| state.provoking_vertex = vk::ProvokingVertexModeEXT::LAST_VERTEX);
        for sketch in [first, last] {
            assert_draws(&sketch, |cmd| gpu.draw_meshes(cmd, [1; 3]), ".234 5.78 9a.c def.");
        }
    });
}

#[test]
fn lines_take_their_ends_from_shared_memory_after_a_barrier() {
    let gpu = Gpu::new();
    let lines = mesh(&format!(
        "layout(local_size_x = 64) in; layout(lines, max_vertices = 8, max_primitives = 4) out;
        layout(location = 0) flat out uint number[];
        shared vec2 ends[64];
        {PLACE}
        void main() {{
            uint i = gl_LocalInvocationIndex, other = 63 - i;
            ends[other] = vec2(other % 2 * (other / 2 + 1), other / 2 + 0.5);
            barrier();
            SetMeshOutputsEXT(8, 3);
            if (i < 8) {{
                gl_MeshVerticesEXT[i].gl_Position = place(ends[i].x, ends[i].y);
                number[i] = i + 1;
            }}
            if (i < 3) gl_PrimitiveLineIndicesEXT[i] = 2 * i + uvec2(2, 3);
        }}"
    ));
    assert_draws(
        &sketch(&gpu, &[lines]),
        |cmd| gpu.draw_meshes(cmd, [1; 3]),
        ".... 33.. 555. 7777",
    );
}

/// Task `n` starts `n` meshes in row `n`, and passes values of several widths.
fn staircase() -> [Shader; 2] {
    let payload =
        "struct Payload { uint row; uint16_t numbers[4]; double half_row; }; taskPayloadSharedEXT Payload given;";
    let payload = format!("\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n{payload}");
    let tasks = task(&format!(
        "{payload}
        layout(local_size_x = 4) in;
        void main() {{
            uint row = gl_WorkGroupID.z * gl_NumWorkGroups.x + gl_WorkGroupID.x;
            given.row = row;
            given.half_row = row / 2.0;
            given.numbers[gl_LocalInvocationIndex] = uint16_t(4 * row + gl_LocalInvocationIndex);
            EmitMeshTasksEXT(1, row, 1);
        }}"
    ));
    let number = "given.numbers[gl_WorkGroupID.y] + gl_NumWorkGroups.y - given.row";
    [
        tasks,
        point(&payload, "gl_WorkGroupID.y", "float(given.half_row) * 2", number),
    ]
}

#[test]
fn each_task_passes_its_payload_to_the_meshes_that_it_starts() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        assert_draws(
            &sketch(&gpu, &staircase()),
            |cmd| gpu.draw_meshes(cmd, [2, 1, 2]),
            ".... 4... 89.. cde.",
        );
    });
}

#[test]
fn queries_count_invocations_and_primitives() {
    use vk::QueryPipelineStatisticFlags as Statistic;
    let gpu = Gpu::new();
    let both = Statistic::TASK_SHADER_INVOCATIONS_EXT | Statistic::MESH_SHADER_INVOCATIONS_EXT;
    let invocations = gpu.query(vk::QueryType::PIPELINE_STATISTICS, both);
    let primitives = gpu.query(vk::QueryType::MESH_PRIMITIVES_GENERATED_EXT, Statistic::empty());
    sketch(&gpu, &staircase()).run(Route::Pipeline, |cmd| {
        invocations.count(cmd, 0, || primitives.count(cmd, 0, || gpu.draw_meshes(cmd, [4, 1, 1])));
    });
    assert_eq!(invocations.results(), Some([16, 6]));
    assert_eq!(primitives.results(), Some([6]));
}

#[test]
fn indirect_draws_read_their_grids_and_their_count() {
    let gpu = Gpu::new();
    let meshes = gpu.extension(mesh_shader::Device::new);
    let sketch = sketch(
        &gpu,
        &[point(
            "",
            "gl_WorkGroupID.x + gl_WorkGroupID.z",
            "gl_DrawID",
            "gl_NumWorkGroups.z",
        )],
    );
    let grids = gpu
        .buffer(&[[9u32; 4], [3, 1, 1, 9], [0, 1, 1, 9], [1, 1, 2, 9], [4, 1, 1, 9]])
        .handle;
    let count = gpu.buffer(&[0u32, 3]).handle;
    // SAFETY: recording, and the buffers hold what is read.
    let all = |cmd: &Cmd<'_>| unsafe { meshes.cmd_draw_mesh_tasks_indirect(cmd.raw, grids, 16, 4, 16) };
    assert_draws(&sketch, all, "111. .... 22.. 1111");
    // SAFETY: as above.
    let some =
        |cmd: &Cmd<'_>| unsafe { meshes.cmd_draw_mesh_tasks_indirect_count(cmd.raw, grids, 16, count, 4, 4, 16) };
    assert_draws(&sketch, some, "111. .... 22.. ....");
}

#[test]
fn meshes_are_made_for_each_view_or_choose_their_layer() {
    let gpu = Gpu::new();
    let fragment =
        frag("layout(location = 0) flat in uint n; layout(location = 0) out uint color; void main() { color = n; }");
    let draw = |view_mask, shader: Shader| {
        let target = gpu.image_with(image_info(vk::Format::R32_UINT, 4, 4).array_layers(2));
        let pass = Pass {
            view_mask,
            ..Pass::new(&[target])
        };
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&shader, &fragment]), gpu.bindings(&[]));
        gpu.submit(|cmd| cmd.render(&pass, || gpu.draw_meshes(cmd.bind(pipeline), [1; 3])));
        let pixels = target.read::<u32>().into_iter().enumerate();
        Vec::from_iter(pixels.filter(|&(_, number)| number != 0))
    };
    let by_view = point(
        "\n#extension GL_EXT_multiview : require\n",
        "gl_ViewIndex",
        "0",
        "5 + gl_ViewIndex",
    );
    assert_eq!(draw(0b11, by_view), [(0, 5), (17, 6)]);
    let body = "if (i < 25) number[i] = i < 2 ? 7 : 0; gl_MeshPrimitivesEXT[i].gl_Layer = int(pixel % 2);";
    let by_layer = lattice(32, "layout(location = 0) flat out uint number[];", body);
    assert_eq!(draw(0, by_layer), [(0, 7), (17, 7)]);
}

#[test]
fn tasks_that_start_very_many_meshes_keep_their_order_and_the_ceiling_on_memory() {
    const MESHES: u32 = 60_000;
    let payload = "taskPayloadSharedEXT uint first;";
    let tasks = task(&format!(
        "layout(local_size_x = 1) in; {payload}
        void main() {{ first = gl_WorkGroupID.x * {MESHES}; EmitMeshTasksEXT(gl_WorkGroupID.x % 2 == 1 ? {MESHES} : 3, 1, 1); }}"
    ));
    let meshes = mesh(&format!(
        "layout(local_size_x = 16) in; layout(points, max_vertices = 16, max_primitives = 16) out;
        layout(location = 0) flat out uint number[];
        {PLACE} {payload}
        void main() {{
            uint i = gl_LocalInvocationIndex;
            SetMeshOutputsEXT(16, 16);
            gl_MeshVerticesEXT[i].gl_Position = place(i % 4 + 0.5, i / 4 + 0.5);
            gl_MeshVerticesEXT[i].gl_PointSize = 1;
            gl_PrimitivePointIndicesEXT[i] = i;
            number[i] = first + gl_WorkGroupID.x;
        }}"
    ));
    // A hash of all numbers that reach a pixel, in their order.
    let fragment = frag(
        "#extension GL_ARB_fragment_shader_interlock : require
        layout(pixel_interlock_ordered) in;
        layout(location = 0) flat in uint number;
        layout(binding = 0) coherent buffer Hashes { uint hashes[4][4]; };
        void main() {
            ivec2 at = ivec2(gl_FragCoord);
            beginInvocationInterlockARB();
            hashes[at.y][at.x] = hashes[at.y][at.x] * 31 + number;
            endInvocationInterlockARB();
        }",
    );
    child(&[("SWIFTLET_THREADS", "3")], || {
        let gpu = Gpu::new();
        let hashes = gpu.zeroed(64);
        let mut sketch = sketch(&gpu, &[tasks, meshes, fragment]);
        sketch.bindings.push(hashes.storage());
        let before = peak_memory();
        sketch.run(Route::Pipeline, |cmd| gpu.draw_meshes(cmd, [3, 1, 1]));
        // All vertices and primitives together take 160 MiB.
        assert!(peak_memory() - before < 80 << 20);
        let numbers = (0..3).chain(MESHES..2 * MESHES + 3);
        let expected = numbers.fold(0u32, |hash, number| hash.wrapping_mul(31).wrapping_add(number));
        assert_eq!(hashes.read::<u32>(), [expected; 16]);
    });
}

#[test]
fn counts_and_indices_out_of_range_reach_nothing_else() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let wild = mesh(&format!(
            "layout(local_size_x = 8) in; layout(points, max_vertices = 2, max_primitives = 3) out;
            layout(location = 0) flat out uint number[];
            layout(binding = 0) buffer Given {{ uint huge; }};
            {PLACE}
            void main() {{
                uint i = gl_LocalInvocationIndex;
                SetMeshOutputsEXT(gl_WorkGroupID.x * huge, huge);
                gl_MeshVerticesEXT[i].gl_Position = place(i + 0.5, gl_WorkGroupID.x + 0.5);
                gl_MeshVerticesEXT[i].gl_PointSize = 1;
                gl_PrimitivePointIndicesEXT[i] = i * huge;
                number[i] = i + 1;
                number[huge + i] = 9;
            }}"
        ));
        let mut sketch = sketch(&gpu, &[wild]);
        sketch.bindings.push(gpu.buffer(&[1u32 << 27]).storage());
        assert_draws(&sketch, |cmd| gpu.draw_meshes(cmd, [2, 1, 1]), ".... 12.. .... ....");
    });
}

#[test]
fn a_flood_of_meshes_ends_at_the_timeout() {
    let tasks = task("layout(local_size_x = 1) in; void main() { EmitMeshTasksEXT(4096, 1024, 1); }");
    let meshes = point("", "9", "9", "1");
    child(&[("SWIFTLET_TIMEOUT", "0.3")], || {
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 4, 4)]);
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&tasks, &meshes]), gpu.bindings(&[]));
        let outcome = gpu.try_submit(|cmd| cmd.render(&pass, || gpu.draw_meshes(cmd.bind(pipeline), [4096, 1024, 1])));
        assert_eq!(outcome, Err(vk::Result::ERROR_DEVICE_LOST));
        assert!(gpu.messages()[0].contains("SWIFTLET_TIMEOUT"));
    });
}

#[test]
fn the_sanitizer_finds_an_output_out_of_bounds_and_accepts_a_payload() {
    child(&[("SWIFTLET_CHECK", "1")], || {
        let gpu = Gpu::new();
        let tasks = task(
            "layout(local_size_x = 1) in; taskPayloadSharedEXT uint at; void main() { at = 1; EmitMeshTasksEXT(1, 1, 1); }",
        );
        let meshes = point("taskPayloadSharedEXT uint at;", "0", "0", "1; number[at] = 2");
        sketch(&gpu, &[tasks, meshes]).run(Route::Pipeline, |cmd| gpu.draw_meshes(cmd, [1; 3]));
        let messages = gpu.messages();
        let is_the_report = |text: &str| text.contains("out-of-bounds access") && text.contains("mesh shader");
        assert!(matches!(&messages[..], [only] if is_the_report(only)), "{messages:?}");
    });
}

#[test]
fn a_draw_that_does_not_suit_the_bound_shaders_is_refused() {
    let gpu = Gpu::new();
    let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 4, 4)]);
    let refusal = |shader: Shader, draw: &dyn Fn(&Cmd<'_>)| {
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&shader]), gpu.bindings(&[]));
        assert!(
            gpu.try_submit(|cmd| cmd.render(&pass, || draw(cmd.bind(pipeline))))
                .is_err()
        );
        gpu.messages().concat()
    };
    assert!(refusal(fullscreen(), &|cmd| gpu.draw_meshes(cmd, [1; 3])).contains("no mesh shader"));
    assert!(refusal(point("", "0", "0", "1"), &|cmd| cmd.draw(3, 1)).contains("no vertex shader"));
}
