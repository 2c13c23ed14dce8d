//! Tessellation and geometry shaders, and the queries that count their work.

use swiftlet_tests::*;
use vk::{PrimitiveTopology as Topology, QueryPipelineStatisticFlags as Statistic};

/// Patches of four vertices, with every level at `level`. Each covers all pixels with the number of its vertices.
fn patches<'g>(gpu: &'g Gpu, level: f32, domain: &str) -> Sketch<'g> {
    let control = tesc(&format!(
        "layout(vertices = 1) out;
        layout(location = 0) patch out uint size;
        void main() {{
            size = gl_PatchVerticesIn;
            for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = {level};
            for (int i = 0; i < 2; i++) gl_TessLevelInner[i] = {level};
        }}"
    ));
    let sketch = Sketch::new(gpu, &[[0.0; 2]; 4])
        .topology(Topology::PATCH_LIST)
        .shader(control)
        .shader(evaluation(domain));
    sketch.with(|state| state.core.tessellation.patch_control_points = 4)
}

fn evaluation(domain: &str) -> Shader {
    tese(&format!(
        "layout({domain}) in;
        layout(location = 0) patch in uint size;
        layout(location = 0) out uint number;
        void main() {{ gl_Position = vec4(gl_TessCoord.xy * 2 - 1, 0.5, 1); gl_PointSize = 1; number = size; }}"
    ))
}

#[test]
fn a_patch_has_its_number_of_control_points_and_the_winding_of_its_origin() {
    let gpu = Gpu::new();
    let sketch = patches(&gpu, 2.0, "quads, ccw").with(|state| state.core.raster.cull_mode = vk::CullModeFlags::BACK);
    sketch.assert_shows("4444 4444 4444 4444");
    sketch
        .with(|state| state.core.tessellation.patch_control_points = 3)
        .assert_shows("3333 3333 3333 3333");
    sketch
        .with(|state| state.domain_origin = vk::TessellationDomainOrigin::LOWER_LEFT)
        .assert_shows(".... .... .... ....");
}

#[test]
fn a_restart_drops_the_incomplete_patch_before_it() {
    let gpu = Gpu::new();
    let mut sketch = patches(&gpu, 1.0, "quads").with(|state| state.core.assembly.primitive_restart_enable = vk::TRUE);
    // Two whole patches, where counting on across the restarts would give three.
    sketch.indices = vec![0, 1, 2, u16::MAX, 0, 1, 2, 3, 0, 1, u16::MAX, 0, 1, 2, 3];
    let query = gpu.query(vk::QueryType::PRIMITIVES_GENERATED_EXT, Statistic::empty());
    sketch.run(Route::Pipeline, |cmd| query.count(cmd, 0, || sketch.draw(cmd)));
    assert_eq!(query.results(), Some([2 * 2]));
}

#[test]
fn each_domain_and_spacing_gives_its_number_of_primitives() {
    let gpu = Gpu::new();
    let sketch = patches(&gpu, 3.5, "quads");
    // The level is rounded up to 4, or to 5 if it must be odd.
    for (domain, primitives) in [
        ("quads, fractional_even_spacing", 2 * 4 * 4),
        ("quads, fractional_odd_spacing", 2 * 5 * 5),
        ("quads, point_mode", 5 * 5),
        ("triangles", 3 * (4 + 2) + 3 * 2),
        ("isolines", 4 * 4),
    ] {
        let query = gpu.query(vk::QueryType::PRIMITIVES_GENERATED_EXT, Statistic::empty());
        sketch
            .shader(evaluation(domain))
            .run(Route::Pipeline, |cmd| query.count(cmd, 0, || sketch.draw(cmd)));
        assert_eq!(query.results(), Some([primitives]), "{domain}");
    }
}

/// Each of four invocations draws a point in its column, for each vertex of a line with adjacency.
const POINTS_OF_NEIGHBOURS: &str = "
    layout(lines_adjacency, invocations = 4) in;
    layout(points, max_vertices = 1) out;
    layout(location = 0) in uint numbers[];
    layout(location = 0) out uint number;
    void main() {
        gl_Position = vec4((vec2(gl_InvocationID, gl_PrimitiveIDIn) + 0.5) / 2 - 1, 0.5, 1);
        gl_PointSize = 1;
        number = numbers[gl_InvocationID];
        EmitVertex();
    }";

#[test]
fn the_invocations_of_a_geometry_shader_see_adjacent_vertices() {
    let gpu = Gpu::new();
    let sketch = Sketch::new(&gpu, &[[0.0; 2]; 8]).shader(geom(POINTS_OF_NEIGHBOURS));
    sketch
        .topology(Topology::LINE_LIST_WITH_ADJACENCY)
        .assert_shows("1234 5678 .... ....");
    sketch
        .topology(Topology::LINE_STRIP_WITH_ADJACENCY)
        .assert_shows("1234 2345 3456 4567");
}

#[test]
fn statistics_count_the_work_of_each_stage() {
    let gpu = Gpu::new();
    let doubler = geom(
        "layout(triangles) in;
        layout(triangle_strip, max_vertices = 6) out;
        layout(location = 0) out uint number;
        void main() {
            for (int i = 0; i < 6; i++) {
                gl_Position = gl_in[i % 3].gl_Position;
                number = 1;
                EmitVertex();
                if (i == 2) EndPrimitive();
            }
        }",
    );
    let sketch = patches(&gpu, 1.0, "quads").shader(doubler);
    // Vulkan fixes these counts, which come in the order of their flags.
    let expected = [
        (Statistic::INPUT_ASSEMBLY_VERTICES, 4),
        (Statistic::INPUT_ASSEMBLY_PRIMITIVES, 1),
        (Statistic::VERTEX_SHADER_INVOCATIONS, 4),
        (Statistic::GEOMETRY_SHADER_INVOCATIONS, 2),
        (Statistic::GEOMETRY_SHADER_PRIMITIVES, 4),
        (Statistic::CLIPPING_INVOCATIONS, 4),
        (Statistic::CLIPPING_PRIMITIVES, 4),
        (Statistic::TESSELLATION_CONTROL_SHADER_PATCHES, 1),
    ];
    let all = expected
        .iter()
        .fold(Statistic::empty(), |all, (statistic, _)| all | *statistic);
    let query = gpu.query(vk::QueryType::PIPELINE_STATISTICS, all);
    assert_eq!(query.results::<8>(), None);
    sketch.run(Route::Pipeline, |cmd| query.count(cmd, 0, || sketch.draw(cmd)));
    assert_eq!(query.results(), Some(expected.map(|(_, count)| count)));
}

#[test]
fn a_large_patch_has_several_subgroups() {
    let gpu = Gpu::new();
    let results = gpu.zeroed(20 * 8 * 4);
    let control = tesc(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_ballot : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        layout(vertices = 20) out;
        layout(location = 0) patch out uint size;
        layout(binding = 0) buffer B { uint results[][8]; };
        void main() {
            uint id = gl_InvocationID;
            results[id] = uint[](
                gl_SubgroupSize, gl_SubgroupInvocationID, uint(subgroupElect()), subgroupBallot(true).x,
                subgroupBroadcastFirst(id), subgroupShuffle(id, 2), subgroupAdd(1), subgroupExclusiveAdd(2));
            size = 0;
            gl_TessLevelOuter = float[](0, 0, 0, 0);
        }",
    );
    let mut sketch = patches(&gpu, 1.0, "quads").shader(control);
    sketch.bindings = vec![results.storage()];
    sketch.run(Route::Pipeline, |cmd| sketch.draw(cmd));
    let expected = (0..20).map(|id: u32| {
        let (first, count) = if id < 16 { (0, 16) } else { (16, 4) };
        let own = id - first;
        [
            16,
            own,
            (own == 0).into(),
            (1 << count) - 1,
            first,
            first + 2,
            count,
            2 * own,
        ]
    });
    assert_eq!(results.read::<[u32; 8]>(), Vec::from_iter(expected));
}

#[test]
fn a_fragment_shader_has_the_subgroup_size_that_it_requires() {
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32G32_UINT, 4, 4);
    let pass = Pass::new(&[target]);
    let mut shader = frag(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(location = 0) out uvec2 color;
        void main() { color = uvec2(gl_SubgroupSize, subgroupAdd(1)); }",
    );
    for size in [4, 8, 16, 32, 64] {
        shader.subgroup_size = Some(size);
        gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &shader]), &[], 3);
        assert_eq!(target.read::<[u32; 2]>(), [[size, size.min(16)]; 16]);
    }
}
