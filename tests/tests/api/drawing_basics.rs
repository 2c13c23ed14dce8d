//! Primitives, clipping, depth, blending and multisampling, each in its plainest form.

use swiftlet_tests::*;

const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// Draws vertices given in clip space, in white.
fn white<'g>(pass: &Pass<'g>) -> Graphics<'static> {
    let place = vert("layout(location = 0) in vec4 p; void main() { gl_Position = p; gl_PointSize = 2; }");
    let paint = frag("layout(location = 0) out vec4 c; void main() { c = vec4(1); }");
    Graphics::new(pass, &[&place, &paint]).vertex_buffer(16, &[(vk::Format::R32G32B32A32_SFLOAT, 0)])
}

fn draw(gpu: &Gpu, pass: &Pass<'_>, state: &Graphics<'_>, vertices: &[[f32; 4]]) {
    let pipeline = gpu.graphics(state, gpu.bindings(&[]));
    let buffer = gpu.buffer(vertices);
    gpu.submit(|cmd| {
        cmd.render(pass, || {
            cmd.bind(pipeline).vertices(&[buffer]).draw(vertices.len() as u32, 1)
        })
    });
}

/// A position in pixels of a 4 by 4 target.
fn at(x: f32, y: f32) -> [f32; 4] {
    [x / 2.0 - 1.0, y / 2.0 - 1.0, 0.5, 1.0]
}

/// Which pixels of a 4 by 4 target the vertices cover, as rows of `#` and `.`.
fn coverage(vertices: &[[f32; 4]], change: impl FnOnce(&mut Graphics<'_>)) -> String {
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R8_UNORM, 4, 4);
    let pass = Pass::new(&[target]);
    let mut state = white(&pass);
    change(&mut state);
    draw(&gpu, &pass, &state, vertices);
    let row = |row: &[u8]| {
        row.iter()
            .map(|&value| if value == 255 { '#' } else { '.' })
            .collect::<String>()
    };
    target.read::<u8>().chunks(4).map(row).collect::<Vec<_>>().join(" ")
}

#[test]
fn pixel_centres_on_top_and_left_edges_are_inside() {
    let quad = [at(0.5, 0.5), at(2.5, 0.5), at(0.5, 3.5), at(2.5, 3.5)];
    assert_eq!(
        coverage(&quad, |s| s.assembly.topology = vk::PrimitiveTopology::TRIANGLE_STRIP),
        "##.. ##.. ##.. ...."
    );
}

#[test]
fn a_fan_shares_its_first_vertex() {
    let fan = [at(1.0, 1.0), at(4.0, 1.0), at(4.0, 3.0), at(1.0, 3.0)];
    assert_eq!(
        coverage(&fan, |s| s.assembly.topology = vk::PrimitiveTopology::TRIANGLE_FAN),
        ".... .### .### ...."
    );
}

#[test]
fn points_are_squares_and_lines_follow_pixel_centres() {
    assert_eq!(
        coverage(&[at(3.0, 2.0)], |s| s.assembly.topology =
            vk::PrimitiveTopology::POINT_LIST),
        ".... ..## ..## ...."
    );
    let lines = [at(-1.0, 1.5), at(5.0, 1.5), at(2.5, -1.0), at(2.5, 5.0)];
    assert_eq!(
        coverage(&lines, |s| s.assembly.topology = vk::PrimitiveTopology::LINE_LIST),
        "..#. #### ..#. ..#."
    );
}

#[test]
fn culling_follows_the_winding() {
    let clockwise = [at(0.0, 0.0), at(4.2, 0.0), at(0.0, 4.2)];
    assert_eq!(
        coverage(&clockwise, |s| s.raster.cull_mode = vk::CullModeFlags::FRONT),
        "#### ###. ##.. #..."
    );
    assert_eq!(
        coverage(&clockwise, |s| s.raster.cull_mode = vk::CullModeFlags::BACK),
        ".... .... .... ...."
    );
}

#[test]
fn the_near_plane_and_the_scissor_cut_a_huge_triangle() {
    // Depth equals x, so the left half is in front of the near plane.
    let huge = [[-1000.0, -1000.0], [3000.0, -1000.0], [-1000.0, 3000.0]].map(|[x, y]| [x, y, x, 1.0]);
    assert_eq!(
        coverage(&huge, |s| s.scissors[0].extent.height = 3),
        "..## ..## ..## ...."
    );
}

#[test]
fn the_nearest_of_three_instances_wins() {
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32_UINT, 3, 3);
    let depth = gpu.image(vk::Format::D32_SFLOAT, 3, 3);
    let pass = Pass::new(&[target]).depth(depth);
    let place = vert(
        "layout(location = 0) out uint id;
        void main() {
            id = gl_InstanceIndex + 10;
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2 - 1, vec3(0.5, 0.25, 0.75)[gl_InstanceIndex], 1);
        }",
    );
    let paint = frag("layout(location = 0) flat in uint id; layout(location = 0) out uint c; void main() { c = id; }");
    let pipeline = gpu.graphics(&Graphics::new(&pass, &[&place, &paint]), gpu.bindings(&[]));
    let indices = gpu.buffer(&[0u16, 1, 2, 2, 1, 3]);
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline)
                .indices(indices, vk::IndexType::UINT16)
                .draw_indexed(6, 3)
        })
    });
    assert_eq!(
        (target.read::<u32>(), depth.read::<f32>()),
        (vec![11; 9], vec![0.25; 9])
    );
}

#[test]
fn blending_and_discard_keep_what_is_behind() {
    let gpu = Gpu::new();
    let target = gpu.image(RGBA8, 2, 1);
    let pass = Pass::new(&[target]).clear([0.0, 0.0, 1.0, 1.0]);
    let paint = frag(
        "layout(location = 0) out vec4 c; void main() { if (gl_FragCoord.x > 1) discard; c = vec4(1, 0, 0, 0.2); }",
    );
    let mut state = Graphics::new(&pass, &[&fullscreen(), &paint]);
    state.blends[0] = ALPHA_BLEND;
    gpu.run_draw(&pass, &state, &[], 3);
    assert_eq!(target.read::<[u8; 4]>(), [[51, 0, 204, 255], [0, 0, 255, 255]]);
}

#[test]
fn a_resolve_averages_the_covered_samples() {
    let gpu = Gpu::new();
    let format = vk::Format::R32_SFLOAT;
    let samples = gpu.image_with(image_info(format, 4, 4).samples(vk::SampleCountFlags::TYPE_4));
    let target = gpu.image(format, 4, 4);
    let pass = Pass::new(&[samples]).resolve(target);
    let band = [at(0.75, 0.0), at(2.5, 0.0), at(0.75, 4.0), at(2.5, 4.0)];
    draw(
        &gpu,
        &pass,
        &white(&pass).topology(vk::PrimitiveTopology::TRIANGLE_STRIP),
        &band,
    );
    assert_eq!(target.read::<f32>(), [[0.25, 1.0, 0.5, 0.0]; 4].as_flattened());
}

#[test]
fn derivatives_choose_the_mip_level() {
    let gpu = Gpu::new();
    let texture = gpu.image_with(image_info(vk::Format::R8_UNORM, 8, 8).mip_levels(4));
    for level in 0..4 {
        texture.write_level(
            vk::ImageAspectFlags::COLOR,
            level,
            &vec![10 * level as u8; 64 >> (2 * level)],
        );
    }
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    let target = gpu.image(vk::Format::R32G32_SFLOAT, 2, 2);
    let pass = Pass::new(&[target]);
    let paint = frag(
        "layout(binding = 0) uniform sampler2D t;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec2 c;
        void main() { c = vec2(round(texture(t, uv).r * 255), dFdy(uv.y)); }",
    );
    gpu.run_draw(
        &pass,
        &Graphics::new(&pass, &[&fullscreen(), &paint]),
        &[texture.sampled(sampler)],
        3,
    );
    assert_eq!(target.read::<[f32; 2]>(), [[20.0, 0.5]; 4]);
}
