//! The state that turns vertices into pixels: topology, faces, lines, viewports and the range of depth.

use swiftlet_tests::*;
use vk::{LineRasterizationModeKHR as LineMode, PrimitiveTopology as Topology};

const TOP_LEFT: [f32; 2] = [0.0, 0.0];
const TOP_RIGHT: [f32; 2] = [4.0, 0.0];
const BOTTOM_LEFT: [f32; 2] = [0.0, 4.0];
const BOTTOM_RIGHT: [f32; 2] = [4.0, 4.0];
/// A vertex that is only adjacent, and so is not drawn.
const ASIDE: [f32; 2] = [1.0, 3.0];
const NOTHING: &str = ".... .... .... ....";
const EVERYTHING: &str = "1111 1111 1111 1111";

/// Checks a picture in which `x` and `y` stand for two primitives, whose first and last vertices are given.
fn assert_provoked(sketch: &Sketch<'_>, picture: &str, first: [u32; 2], last: [u32; 2]) {
    use vk::ProvokingVertexModeEXT as Mode;
    for (mode, [x, y]) in [(Mode::FIRST_VERTEX, first), (Mode::LAST_VERTEX, last)] {
        let picture = picture.replace('x', &format!("{x:x}")).replace('y', &format!("{y:x}"));
        sketch
            .with(|state| state.provoking_vertex = mode)
            .assert_shows(&picture);
    }
}

#[test]
fn each_topology_of_triangles_has_its_provoking_vertices() {
    let gpu = Gpu::new();
    let a = TOP_LEFT;
    let b = TOP_RIGHT;
    let c = BOTTOM_LEFT;
    let d = BOTTOM_RIGHT;
    let x = ASIDE;
    for (topology, corners, first, last) in [
        (Topology::TRIANGLE_LIST, &[a, b, c, b, d, c][..], [1, 4], [3, 6]),
        (Topology::TRIANGLE_STRIP, &[a, b, c, d], [1, 2], [3, 4]),
        (Topology::TRIANGLE_FAN, &[c, a, b, d], [2, 3], [3, 4]),
        (
            Topology::TRIANGLE_LIST_WITH_ADJACENCY,
            &[a, x, b, x, c, x, b, x, d, x, c, x],
            [1, 7],
            [5, 11],
        ),
        (
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY,
            &[a, x, b, x, c, x, d, x],
            [1, 3],
            [5, 7],
        ),
    ] {
        // Both triangles are clockwise, even the odd one of a strip.
        let sketch = Sketch::new(&gpu, corners).with(|state| state.core.raster.cull_mode = vk::CullModeFlags::FRONT);
        assert_provoked(&sketch.topology(topology), "xxxy xxyy xyyy yyyy", first, last);
    }
}

#[test]
fn each_topology_of_lines_has_its_provoking_vertices() {
    let gpu = Gpu::new();
    let a = [0.0, 0.5];
    let b = [2.0, 0.5];
    let c = [4.0, 0.5];
    let x = ASIDE;
    for (topology, corners, first, last) in [
        (Topology::LINE_LIST, &[a, b, b, c][..], [1, 3], [2, 4]),
        (Topology::LINE_STRIP, &[a, b, c], [1, 2], [2, 3]),
        (
            Topology::LINE_LIST_WITH_ADJACENCY,
            &[x, a, b, x, x, b, c, x],
            [2, 6],
            [3, 7],
        ),
        (Topology::LINE_STRIP_WITH_ADJACENCY, &[x, a, b, c, x], [2, 3], [3, 4]),
    ] {
        assert_provoked(
            &Sketch::new(&gpu, corners).topology(topology),
            "xxyy .... .... ....",
            first,
            last,
        );
    }
}

#[test]
fn a_restart_ends_a_strip_and_drops_an_unfinished_primitive_of_a_list() {
    let gpu = Gpu::new();
    let corners = [0.0, 1.0, 2.0, 3.0, 4.0].map(|x| [x, 0.5]);
    let mut sketch = Sketch::new(&gpu, &corners).with(|state| state.core.assembly.primitive_restart_enable = vk::TRUE);
    sketch.indices = vec![0, 1, 2, u16::MAX, 3, 4];
    sketch
        .topology(Topology::LINE_STRIP)
        .assert_shows("12.4 .... .... ....");
    sketch.topology(Topology::LINE_LIST).assert_shows("1..4 .... .... ....");
}

#[test]
fn a_clockwise_triangle_is_culled_as_the_face_that_it_is() {
    use vk::{CullModeFlags as Cull, FrontFace as Front};
    let gpu = Gpu::new();
    let sketch = Sketch::new(&gpu, &Sketch::WHOLE);
    for (front, cull, picture) in [
        (Front::CLOCKWISE, Cull::FRONT, NOTHING),
        (Front::CLOCKWISE, Cull::BACK, EVERYTHING),
        (Front::COUNTER_CLOCKWISE, Cull::FRONT, EVERYTHING),
        (Front::COUNTER_CLOCKWISE, Cull::BACK, NOTHING),
        (Front::CLOCKWISE, Cull::FRONT_AND_BACK, NOTHING),
    ] {
        sketch
            .with(|state| state.core.raster = state.core.raster.front_face(front).cull_mode(cull))
            .assert_shows(picture);
    }
}

#[test]
fn a_discarding_rasteriser_draws_nothing() {
    let gpu = Gpu::new();
    let sketch = Sketch::new(&gpu, &Sketch::WHOLE);
    sketch
        .with(|state| state.core.raster.rasterizer_discard_enable = vk::TRUE)
        .assert_shows(NOTHING);
}

#[test]
fn a_polygon_mode_draws_corners_or_edges() {
    let gpu = Gpu::new();
    let corners = Sketch::new(&gpu, &[[0.5, 0.5], [3.5, 0.5], [0.5, 3.5]]);
    corners
        .with(|state| state.core.raster.polygon_mode = vk::PolygonMode::POINT)
        .assert_shows("1..1 .... .... 1...");
    // The scissor hides the edges that clipping may add.
    let edges = Sketch::new(&gpu, &[[-4.0, 1.5], [12.0, 1.5], [4.0, 40.0]]).with(|state| {
        state.core.raster.polygon_mode = vk::PolygonMode::LINE;
        state.core.scissors = vec![rectangle(1, 0, 2, 3)];
    });
    edges.assert_shows(".... .11. .... ....");
}

#[test]
fn a_wide_line_is_a_rectangle_or_a_run_of_columns() {
    let gpu = Gpu::new();
    let diagonal = Sketch::new(&gpu, &[TOP_LEFT, BOTTOM_RIGHT]).topology(Topology::LINE_LIST);
    let wide = diagonal.with(|state| state.core.raster.line_width = 3.0);
    wide.with(|state| state.line_mode = LineMode::RECTANGULAR)
        .assert_shows("111. 1111 1111 .111");
    wide.with(|state| state.line_mode = LineMode::BRESENHAM)
        .assert_shows("11.. 111. .111 ..11");
}

#[test]
fn a_stipple_repeats_each_bit_by_its_factor() {
    let gpu = Gpu::new();
    let line = Sketch::new(&gpu, &[[0.0, 0.5], [4.0, 0.5]]).topology(Topology::LINE_LIST);
    let line = line.with(|state| state.line_mode = LineMode::RECTANGULAR);
    line.with(|state| state.stipple = Some((1, 0b1101)))
        .assert_shows("1.11 .... .... ....");
    line.with(|state| state.stipple = Some((2, 0b10)))
        .assert_shows("..11 .... .... ....");
}

#[test]
fn a_stipple_counts_from_a_start_outside_the_viewport() {
    let gpu = Gpu::new();
    // From either start, the first pixel of the target has bit 9.
    for start in [-9.0, -1001.0] {
        Sketch::new(&gpu, &[[start, 0.5], [2000.0, 0.5]])
            .topology(Topology::LINE_LIST)
            .with(|state| state.line_mode = LineMode::RECTANGULAR)
            .with(|state| state.stipple = Some((1, 0b1101 << 9)))
            .assert_shows("1.11 .... .... ....");
    }
}

fn rectangle(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x, y },
        extent: vk::Extent2D { width, height },
    }
}

#[test]
fn a_viewport_moves_scales_and_flips() {
    let gpu = Gpu::new();
    let sketch = Sketch::new(&gpu, &[TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT]);
    for ([x, y, width, height], picture) in [
        ([0.0, 0.0, 4.0, 4.0], "111. 11.. 1... ...."),
        ([1.0, 1.0, 3.0, 3.0], ".... .11. .1.. ...."),
        ([0.0, 4.0, 4.0, -4.0], ".... 1... 11.. 111."),
    ] {
        let viewport = vk::Viewport {
            x,
            y,
            width,
            height,
            min_depth: 0.0,
            max_depth: 1.0,
        };
        sketch
            .with(|state| state.core.viewports = vec![viewport])
            .assert_shows(picture);
    }
}

#[test]
fn a_vertex_shader_chooses_the_viewport_and_its_scissor() {
    let gpu = Gpu::new();
    let shader = vert(
        "#extension GL_ARB_shader_viewport_layer_array : require
        layout(location = 0) in vec3 place;
        layout(location = 0) out uint number;
        void main() {
            gl_Position = vec4(place.xy / 2 - 1, place.z, 1);
            gl_ViewportIndex = gl_VertexIndex / 3;
            number = gl_VertexIndex + 1;
        }",
    );
    let sketch = Sketch::new(&gpu, &[Sketch::WHOLE; 2].concat())
        .shader(shader)
        .with(|state| {
            let half = state.core.viewports[0].width(2.0);
            state.core.viewports = vec![half, half.x(2.0)];
            state.core.scissors = vec![rectangle(0, 0, 4, 1), rectangle(0, 2, 4, 2)];
        });
    sketch.assert_shows("11.. .... ..44 ..44");
}

/// A triangle over all pixels, whose Z at the centres of a row is -1/4, 1/4, 3/4 and 5/4.
fn ramp(gpu: &Gpu) -> Sketch<'_> {
    let mut sketch = Sketch::new(gpu, &Sketch::WHOLE);
    sketch.vertices.iter_mut().for_each(|[x, _, z]| *z = *x / 2.0 - 0.5);
    sketch
}

fn set_depth_range(state: &mut FullState, near: f32, far: f32) {
    state.core.viewports[0] = state.core.viewports[0].min_depth(near).max_depth(far);
}

#[test]
fn depth_is_clipped_or_clamped_to_the_range_of_the_viewport() {
    let gpu = Gpu::new();
    let ramp = ramp(&gpu);
    ramp.assert_depths([1.0, 0.25, 0.75, 1.0]);
    ramp.with(|state| state.negative_one_to_one = true)
        .assert_depths([0.375, 0.625, 0.875, 1.0]);
    ramp.with(|state| set_depth_range(state, 1.0, 0.0))
        .assert_depths([1.0, 0.75, 0.25, 1.0]);
    ramp.with(|state| set_depth_range(state, 2.0, 6.0))
        .assert_depths([1.0, 3.0, 5.0, 1.0]);

    let narrow = ramp.with(|state| set_depth_range(state, 0.25, 0.75));
    narrow
        .with(|state| state.depth_clip = Some(false))
        .assert_depths([0.125, 0.375, 0.625, 0.875]);
    let clamped = narrow.with(|state| state.core.raster.depth_clamp_enable = vk::TRUE);
    clamped.assert_depths([0.25, 0.375, 0.625, 0.75]);
    clamped
        .with(|state| state.depth_clip = Some(true))
        .assert_depths([1.0, 0.375, 0.625, 1.0]);
}

#[test]
fn depth_bias_adds_a_constant_and_a_share_of_the_slope_up_to_its_clamp() {
    let gpu = Gpu::new();
    // The slope is 1/2.
    let disabled = ramp(&gpu).with(|state| state.core.raster.depth_bias_slope_factor = 0.25);
    disabled.assert_depths([1.0, 0.25, 0.75, 1.0]);
    let biased = disabled.with(|state| state.core.raster.depth_bias_enable = vk::TRUE);
    biased.assert_depths([1.0, 0.375, 0.875, 1.0]);
    biased
        .with(|state| state.core.raster.depth_bias_clamp = 0.0625)
        .assert_depths([1.0, 0.3125, 0.8125, 1.0]);
    let in_floats = biased.with(|state| {
        state.core.raster.depth_bias_constant_factor = -0.25;
        state.bias_representation = Some(vk::DepthBiasRepresentationEXT::FLOAT);
    });
    in_floats.assert_depths([1.0, 0.125, 0.625, 1.0]);
}
