//! The vector set-up of triangles, lines and points, against the scalar one that primitives take when they choose a
//! viewport.

use swiftlet_tests::*;
use vk::LineRasterizationModeKHR as LineMode;
use vk::PrimitiveTopology as Topology;

const SIZE: u32 = 128;

/// A position, then a point size and a value to interpolate.
type Vertex = [[f32; 4]; 2];

/// Groups of three vertices, of all sizes, in and around the target. Half are on a coarse grid, to make ties.
fn random_vertices(seed: u64) -> Vec<Vertex> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut vertices = Vec::new();
    for _ in 0..1501 {
        let extent = [0.5, 2.0, 2.0, 4.0, 4.0, 8.0, 8.0, 12.0, 40.0, 20_000.0][random.usize(..10)];
        let centre = [(); 2].map(|()| random.f32() * (SIZE + 16) as f32 - 8.0);
        let steps = if random.bool() { 2.0 } else { 256.0 };
        for _ in 0..3 {
            let pixels = centre.map(|axis| ((axis + (random.f32() - 0.5) * extent) * steps).round() / steps);
            let [x, y] = pixels.map(|axis| axis / (SIZE / 2) as f32 - 1.0);
            let w = if extent > 1000.0 && random.bool() { 2.0 } else { 1.0 };
            let z = random.f32() * 1.04 - 0.02;
            let size = (random.f32() * extent.min(20.0) * steps).round() / steps;
            vertices.push([[x * w, y * w, z * w, w], [size, random.f32(), 0.0, 0.0]]);
        }
    }
    vertices
}

/// For each pixel, the number of front-facing fragments plus 1024 times that of the others, and sums of their inputs.
fn draw(gpu: &Gpu, is_scalar: bool, samples: u32, change: &impl Fn(&mut Graphics)) -> Vec<[f32; 4]> {
    let vertex = vert(&format!(
        "#extension GL_ARB_shader_viewport_layer_array : require
        layout(binding = 0) readonly buffer B {{ vec4 data[]; }};
        layout(location = 0) out float value;
        layout(location = 1) flat out float provoking;
        void main() {{
            gl_Position = data[2 * gl_VertexIndex];
            gl_PointSize = data[2 * gl_VertexIndex + 1].x;
            value = provoking = data[2 * gl_VertexIndex + 1].y;
            {}
        }}",
        if is_scalar { "gl_ViewportIndex = 0;" } else { "" }
    ));
    let fragment = frag(
        "layout(constant_id = 0) const bool POINTS = false;
        layout(location = 0) in float value;
        layout(location = 1) flat in float provoking;
        layout(location = 0) out vec4 sums;
        void main() {
            float inside = POINTS ? gl_PointCoord.x + 2 * gl_PointCoord.y : value;
            sums = abs(vec4(gl_FrontFacing ? 1 : 1024, inside, gl_FragCoord.z, provoking + gl_PrimitiveID % 4));
        }",
    );
    let format = vk::Format::R32G32B32A32_SFLOAT;
    let target = gpu.image(format, SIZE, SIZE);
    let mut pass = Pass::new(&[target]);
    if samples > 1 {
        let info = image_info(format, SIZE, SIZE).samples(vk::SampleCountFlags::from_raw(samples));
        pass = Pass::new(&[gpu.image_with(info.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT))]).resolve(target);
    }
    let pass = pass.clear([0.0; 4]);
    let mut state = Graphics::new(&pass, &[&vertex, &fragment]);
    let one = vk::BlendFactor::ONE;
    let add = ALPHA_BLEND.src_color_blend_factor(one).dst_color_blend_factor(one);
    state.blends = vec![add.dst_alpha_blend_factor(one)];
    (state.scissors[0].offset.x, state.scissors[0].extent.width) = (3, SIZE - 3);
    state.scissors[0].extent.height = SIZE - 2;
    change(&mut state);
    let is_points = state.assembly.topology == Topology::POINT_LIST;
    state.shaders[1].constants.push((0, is_points.into()));
    let vertices = random_vertices(1);
    gpu.run_draw(&pass, &state, &[gpu.buffer(&vertices).storage()], vertices.len() as u32);
    target.read()
}

#[track_caller]
fn assert_both_ways_agree(gpu: &Gpu, change: impl Fn(&mut Graphics)) {
    for samples in [1, 4] {
        let [vector, scalar] = [false, true].map(|is_scalar| draw(gpu, is_scalar, samples, &change));
        assert!(scalar.iter().filter(|sums| sums[0] > 0.0).count() > scalar.len() / 4);
        for (pixel, (vector, scalar)) in vector.iter().zip(&scalar).enumerate() {
            let is_near = |index: usize| (vector[index] - scalar[index]).abs() < 1e-3 * (1.0 + scalar[index]);
            assert!(
                vector[0] == scalar[0] && (1..4).all(is_near),
                "with {samples} samples, pixel {pixel} has {vector:?} in place of {scalar:?}"
            );
        }
    }
}

fn line_state(mode: LineMode) -> vk::PipelineRasterizationLineStateCreateInfoKHR<'static> {
    vk::PipelineRasterizationLineStateCreateInfoKHR::default().line_rasterization_mode(mode)
}

#[test]
fn triangles_are_the_same_both_ways() {
    let gpu = Gpu::new();
    assert_both_ways_agree(&gpu, |_| {});
    assert_both_ways_agree(&gpu, |state| state.raster.cull_mode = vk::CullModeFlags::FRONT);
}

#[test]
fn points_are_the_same_both_ways() {
    let gpu = Gpu::new();
    for width in [SIZE, SIZE * 3 / 4] {
        assert_both_ways_agree(&gpu, |state| {
            state.assembly.topology = Topology::POINT_LIST;
            state.viewports[0].width = width as f32;
        });
    }
}

#[test]
fn lines_are_the_same_both_ways() {
    let gpu = Gpu::new();
    for mode in [LineMode::RECTANGULAR, LineMode::BRESENHAM] {
        let line = line_state(mode);
        for width in [1.0, 3.7] {
            assert_both_ways_agree(&gpu, |state| {
                state.assembly.topology = Topology::LINE_STRIP;
                state.raster.line_width = width;
                state.raster.p_next = (&raw const line).cast();
            });
        }
    }
}

#[test]
fn wireframes_are_the_same_both_ways() {
    let gpu = Gpu::new();
    for (mode, culled) in [
        (LineMode::RECTANGULAR, vk::CullModeFlags::NONE),
        (LineMode::BRESENHAM, vk::CullModeFlags::BACK),
    ] {
        let line = line_state(mode);
        assert_both_ways_agree(&gpu, |state| {
            state.raster = state.raster.polygon_mode(vk::PolygonMode::LINE).cull_mode(culled);
            state.raster = state.raster.depth_bias_enable(true).depth_bias_slope_factor(0.5);
            state.raster.p_next = (&raw const line).cast();
        });
    }
}
