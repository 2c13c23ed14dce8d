//! Barycentric coordinates, and fragment inputs that are read from single vertices.

use swiftlet_tests::*;
use vk::PrimitiveTopology as Topology;

const EXTENSION: &str = "#extension GL_EXT_fragment_shader_barycentric : require";

/// `gl_BaryCoordEXT` and `gl_BaryCoordNoPerspEXT` in each of 4 × 4 pixels, for vertices given as x and y in pixels and w.
fn coordinates(gpu: &Gpu, topology: Topology, vertices: &[[f32; 3]]) -> [Vec<[f32; 4]>; 2] {
    let vertex = vert(
        "layout(location = 0) in vec3 place;
        void main() { gl_Position = vec4(place.xy / 2 - 1, 0.5, 1) * place.z; gl_PointSize = 1; }",
    );
    let fragment = frag(&format!(
        "{EXTENSION}
        layout(location = 0) out vec4 perspective; layout(location = 1) out vec4 linear;
        void main() {{ perspective = vec4(gl_BaryCoordEXT, 1); linear = vec4(gl_BaryCoordNoPerspEXT, 1); }}"
    ));
    let targets = [(); 2].map(|()| gpu.image(vk::Format::R32G32B32A32_SFLOAT, 4, 4));
    let pass = Pass::new(&targets);
    let state = Graphics::new(&pass, &[&vertex, &fragment]).vertex_buffer(12, &[(vk::Format::R32G32B32_SFLOAT, 0)]);
    let pipeline = gpu.graphics(&state.topology(topology), gpu.bindings(&[]));
    let buffer = gpu.buffer(vertices);
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline).vertices(&[buffer]).draw(vertices.len() as u32, 1)
        })
    });
    targets.map(|target| target.read())
}

/// Checks one pixel, given its weights on the screen and the `w` of each vertex.
#[track_caller]
fn assert_weights(found: &[Vec<[f32; 4]>; 2], pixel: usize, linear: [f32; 3], w: [f32; 3]) {
    let over_w = [0, 1, 2].map(|vertex| linear[vertex] / w[vertex]);
    let perspective = over_w.map(|weight| weight / over_w.iter().sum::<f32>());
    for (found, expected) in found.iter().zip([perspective, linear]) {
        let is_close = found[pixel].iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
        assert!(is_close, "pixel {pixel} has {:?}, not {expected:?}", found[pixel]);
    }
}

#[test]
fn the_coordinates_of_a_triangle_are_those_of_its_own_vertices_even_if_it_is_clipped() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for width in [8.0, 65536.0] {
            let found = coordinates(
                &gpu,
                Topology::TRIANGLE_LIST,
                &[[0.0, 0.0, 1.0], [width, 0.0, 2.0], [0.0, 8.0, 4.0]],
            );
            for pixel in 0..16 {
                let [x, y] = [pixel % 4, pixel / 4].map(|place| place as f32 + 0.5);
                assert_weights(
                    &found,
                    pixel,
                    [1.0 - x / width - y / 8.0, x / width, y / 8.0],
                    [1.0, 2.0, 4.0],
                );
            }
        }
    });
}

#[test]
fn lines_have_two_coordinates_and_points_one() {
    let gpu = Gpu::new();
    let found = coordinates(&gpu, Topology::LINE_LIST, &[[0.0, 0.5, 1.0], [4.0, 0.5, 2.0]]);
    for pixel in 0..4 {
        let along = (pixel as f32 + 0.5) / 4.0;
        assert_weights(&found, pixel, [1.0 - along, along, 0.0], [1.0, 2.0, 1.0]);
    }
    let found = coordinates(&gpu, Topology::POINT_LIST, &[[1.25, 0.25, 2.0]]);
    assert_weights(&found, 1, [1.0, 0.0, 0.0], [1.0; 3]);
}

#[test]
fn inputs_of_single_vertices_come_in_the_order_of_the_topology() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let vertex = vert(
            "layout(location = 0) in vec3 place; layout(location = 0) out uint numbers[2];
            void main() { gl_Position = vec4(place.xy / 2 - 1, place.z, 1); numbers = uint[](gl_VertexIndex, gl_VertexIndex + 10); }",
        );
        // The first three columns show a vertex each, as a digit in even rows and as a letter in odd ones.
        let fragment = frag(&format!(
            "{EXTENSION}
            layout(location = 0) pervertexEXT in uint numbers[][2]; layout(location = 0) out uint color;
            void main() {{ ivec2 at = ivec2(gl_FragCoord); color = at.x < 3 ? numbers[at.x][at.y % 2] : numbers[1][0]; }}"
        ));
        // The first triangle has no area, and the second covers everything.
        let sketch = |corners: &[[f32; 2]], topology| {
            Sketch::new(&gpu, corners)
                .shader(vertex.clone())
                .shader(fragment.clone())
                .topology(topology)
        };
        let last = |sketch: &Sketch<'_>, picture| {
            sketch
                .with(|state| state.provoking_vertex = vk::ProvokingVertexModeEXT::LAST_VERTEX)
                .assert_shows(picture);
        };
        let strip = sketch(
            &[[0.0, 0.0], [0.0, 0.0], [8.0, 0.0], [0.0, 8.0]],
            Topology::TRIANGLE_STRIP,
        );
        strip.assert_shows("1323 bdc3 1323 bdc3");
        last(&strip, "2131 cbd1 2131 cbd1");
        let fan = strip.topology(Topology::TRIANGLE_FAN);
        fan.assert_shows("23.3 cda3 23.3 cda3");
        last(&fan, ".232 acd2 .232 acd2");
    });
}
