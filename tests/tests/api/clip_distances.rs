//! Clip and cull distances.

use swiftlet_tests::*;
use vk::PrimitiveTopology as Topology;

/// A vertex shader that writes the clip or cull distances in `statements`, from `place` in pixels.
fn with_distances(statements: &str) -> Shader {
    vert(&format!(
        "layout(location = 0) in vec3 place;
        layout(location = 0) out uint number;
        void main() {{
            gl_Position = vec4(place.xy / 2 - 1, place.z, 1);
            gl_PointSize = 1;
            number = gl_VertexIndex + 1;
            {statements}
        }}"
    ))
}

#[test]
fn clip_distances_cut_triangles_and_lines_and_remove_points() {
    let gpu = Gpu::new();
    let shader = with_distances("gl_ClipDistance[0] = place.x - 1; gl_ClipDistance[1] = 3 - place.y;");
    for (topology, corners, picture) in [
        (Topology::TRIANGLE_LIST, &Sketch::WHOLE[..], ".111 .111 .111 ...."),
        (Topology::LINE_LIST, &[[0.0, 0.5], [4.0, 0.5]], ".111 .... .... ...."),
        (
            Topology::POINT_LIST,
            &[[0.5, 0.5], [2.5, 1.5], [2.5, 3.5]],
            ".... ..2. .... ....",
        ),
    ] {
        Sketch::new(&gpu, corners)
            .topology(topology)
            .shader(shader.clone())
            .assert_shows(picture);
    }
}

#[test]
fn a_cull_distance_removes_a_triangle_only_if_it_is_negative_at_every_corner() {
    let gpu = Gpu::new();
    let square =
        Sketch::new(&gpu, &[[0.0, 0.0], [4.0, 0.0], [0.0, 4.0], [4.0, 4.0]]).topology(Topology::TRIANGLE_STRIP);
    let shader = with_distances("gl_CullDistance[0] = 1 - place.x; gl_CullDistance[1] = place.x + place.y - 5;");
    square.shader(shader).assert_shows("...2 ..22 .222 2222");
}

#[test]
fn a_fragment_shader_reads_interpolated_distances() {
    let gpu = Gpu::new();
    let writer = with_distances("gl_ClipDistance[0] = place.x; gl_CullDistance[0] = place.y;");
    let reader = frag(
        "layout(location = 0) out uint color; void main() { color = uint(gl_ClipDistance[0]) + 2 * uint(gl_CullDistance[0]); }",
    );
    Sketch::new(&gpu, &Sketch::WHOLE)
        .shader(writer)
        .shader(reader)
        .assert_shows(".123 2345 4567 6789");
}
