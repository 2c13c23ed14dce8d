//! Shaders run with a profile's subgroup size.

use super::*;

const EXTENSIONS: &str = "#extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require";

/// A profile with subgroups of a size in every stage, and with what the harness needs to draw in any way.
fn with_size(size: u32) -> Value {
    let operations = ["BASIC", "ARITHMETIC", "BALLOT"].map(|it| format!("VK_SUBGROUP_FEATURE_{it}_BIT"));
    let block = json!({
        "extensions": {
            "VK_EXT_color_write_enable": 1, "VK_EXT_depth_bias_control": 1, "VK_EXT_sample_locations": 1,
            "VK_EXT_shader_object": 1, "VK_KHR_fragment_shading_rate": 1, "VK_KHR_line_rasterization": 1,
        },
        "features": { "VkPhysicalDeviceFeatures": {
            "geometryShader": true, "tessellationShader": true, "vertexPipelineStoresAndAtomics": true,
        } },
        "properties": { "VkPhysicalDeviceSubgroupProperties": {
            "subgroupSize": size,
            "supportedStages": ["VK_SHADER_STAGE_ALL"],
            "supportedOperations": operations,
        } },
    });
    profile("1.4.0", block)
}

/// Declares `note()`, which records `gl_SubgroupSize` and the most invocations that a subgroup has.
fn note(slot: u32) -> String {
    format!(
        "{EXTENSIONS}
        layout(binding = 0) buffer B {{ uvec2 seen[2]; }};
        void note() {{
            atomicMax(seen[{slot}].x, gl_SubgroupSize);
            atomicMax(seen[{slot}].y, subgroupBallotBitCount(subgroupBallot(true)));
        }}"
    )
}

#[test]
fn a_sum_that_assumes_sixteen_invocations_goes_wrong() {
    // The reported size, then the least and the most that can be asked for, and the sum of 64 ones.
    let cases = [
        (json!(""), [16, 4, 64, 64]),
        (with_size(1), [4, 4, 4, 16]),
        (with_size(8), [8, 8, 8, 32]),
        (with_size(32), [32, 32, 32, 128]),
        (with_size(64), [64, 64, 64, 256]),
    ];
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        let sum = gpu.zeroed(4);
        let shader = comp(&format!(
            "{EXTENSIONS}
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer B {{ uint sum; }};
            void main() {{
                uint part = subgroupAdd(1);
                if (gl_LocalInvocationIndex % 16 == 0) atomicAdd(sum, part);
            }}"
        ));
        gpu.run_compute(&shader, &[sum.storage()], [1; 3]);
        let size = properties::<vk::PhysicalDeviceSubgroupProperties>(&gpu).subgroup_size;
        let range: vk::PhysicalDeviceSubgroupSizeControlProperties = properties(&gpu);
        [
            size,
            range.min_subgroup_size,
            range.max_subgroup_size,
            sum.read::<u32>()[0],
        ]
    });
}

#[test]
fn vertex_and_fragment_shaders_have_the_size_by_every_route() {
    const SIDE: u32 = 24;
    const LAYERS: u32 = 40;
    let cases = [4, 8, 32, 64].map(|size| (with_size(size), [[size, size.min(32)]; 2]));
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        let vertex = vert(&format!(
            "{}
            layout(location = 0) flat out float layer;
            void main() {{
                note();
                layer = gl_VertexIndex / 3;
                gl_Position = vec4(gl_VertexIndex % 3 == 1 ? 3 : -1, gl_VertexIndex % 3 == 2 ? 3 : -1, 0, 1);
            }}",
            note(0)
        ));
        let fragment = frag(&format!(
            "{}
            layout(location = 0) flat in float layer;
            layout(location = 0) out vec4 color;
            void main() {{ note(); color = vec4(layer, 0, 0, 1); }}",
            note(1)
        ));
        let draw = |route, fragment_size| {
            let seen = gpu.zeroed(16);
            let pass = Pass::new(&[gpu.image(vk::Format::R16G16B16A16_SFLOAT, SIDE, SIDE)]).clear([0.0; 4]);
            let mut state = FullState::new(&pass, &[&vertex, &fragment]);
            state.fragment_size = fragment_size;
            state.core.blends[0] = ALPHA_BLEND.dst_color_blend_factor(vk::BlendFactor::ONE);
            let prepared = gpu.prepare(route, &pass, &state, gpu.bindings(&[seen.storage()]));
            gpu.submit(|cmd| cmd.render(&pass, || cmd.apply(&prepared).draw(3 * LAYERS, 1)));
            let sum = half::f16::from_f32((0..LAYERS).sum::<u32>() as f32).to_bits();
            let pixels = pass.colors[0].image.read::<[u16; 4]>();
            assert!(pixels.iter().all(|pixel| pixel[0] == sum), "{pixels:?}");
            seen.read::<[u32; 2]>()
        };
        let seen = draw(Route::Pipeline, None);
        assert_eq!(draw(Route::ShaderObjects, None), seen);
        assert_eq!(draw(Route::Pipeline, Some([2, 2]))[1][0], seen[1][0]);
        [seen[0], seen[1]]
    });
}

#[test]
fn evaluation_and_geometry_shaders_have_the_size() {
    let cases = [4, 8, 32, 64].map(|size| (with_size(size), vec![[size, size.min(32)]; 2]));
    assert_gives(&cases, || {
        let gpu = Gpu::new();
        let control = tesc(
            "layout(vertices = 1) out;
            void main() { gl_TessLevelOuter = float[](8, 8, 8, 8); gl_TessLevelInner = float[](8, 8); }",
        );
        let evaluation = tese(&format!(
            "{}
            layout(quads) in;
            void main() {{ note(); gl_Position = vec4(2 * gl_TessCoord.xy - 1, 0, 1); }}",
            note(0)
        ));
        let geometry = geom(&format!(
            "{}
            layout(triangles) in;
            layout(triangle_strip, max_vertices = 3) out;
            void main() {{
                note();
                for (int i = 0; i < 3; i++) {{ gl_Position = gl_in[i].gl_Position; EmitVertex(); }}
            }}",
            note(1)
        ));
        let white = frag("layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 16, 16)]).clear([0.0; 4]);
        let shaders = [&fullscreen(), &control, &evaluation, &geometry, &white];
        let mut state = Graphics::new(&pass, &shaders).topology(vk::PrimitiveTopology::PATCH_LIST);
        state.tessellation.patch_control_points = 3;
        let seen = gpu.zeroed(16);
        gpu.run_draw(&pass, &state, &[seen.storage()], 3);
        assert_eq!(pass.colors[0].image.read::<u8>(), [255; 256]);
        seen.read::<[u32; 2]>()
    });
}
