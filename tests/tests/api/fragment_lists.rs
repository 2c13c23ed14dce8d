//! The ways from a primitive to its fragments: boxes and spans, whole blocks and loose quads, and sets of lanes.

use swiftlet_tests::*;

/// Three tiles wide and high, the last ones in part.
const SIZE: i64 = 150;
/// A power of two, so that positions are exact.
const VIEWPORT: f32 = 256.0;
const SUBPIXELS: i64 = 16;
/// The first pixel that may be drawn, and the one after the last, on both axes. They cut through blocks.
const SCISSOR: [i64; 2] = [3, 141];

type Triangle = [[i64; 2]; 3];

/// Tiny, medium, thin and huge triangles in turn, in sixteenths of a pixel. Some have level or upright edges.
fn triangles() -> Vec<Triangle> {
    let mut seed = 1u64;
    let mut within = move |reach: i64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as i64 % (2 * reach + 1) - reach
    };
    let reaches = [[2, 2], [3, 3], [9, 9], [40, 40], [150, 2], [7000, 60], [7000, 7000]];
    let triangle = |number: usize| {
        let [long, short] = reaches[number % reaches.len()].map(|pixels| pixels * SUBPIXELS);
        let first = [(); 2].map(|()| SIZE * SUBPIXELS / 2 + within(SIZE * SUBPIXELS / 2));
        let mut second = first.map(|place| place + within(long));
        let mut third = first.map(|place| place + within(short));
        if number.is_multiple_of(5) {
            second[0] = first[0];
            third[1] = first[1];
        }
        [first, second, third]
    };
    (0..140).map(triangle).collect()
}

/// Top and left edges own the points on them.
fn contains([a, b, c]: Triangle, point: [i64; 2]) -> bool {
    let side = |from: [i64; 2], to: [i64; 2], point: [i64; 2]| {
        (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
    };
    let is_inside = |(from, to): ([i64; 2], [i64; 2])| {
        let is_owned = to[1] < from[1] || (to[1] == from[1] && to[0] > from[0]);
        side(from, to, point) + i64::from(is_owned) > 0
    };
    let [b, c] = if side(a, b, c) > 0 { [b, c] } else { [c, b] };
    side(a, b, c) != 0 && [(a, b), (b, c), (c, a)].into_iter().all(is_inside)
}

/// Draws the triangles with `color = value + kept * color`. Every other one is in perspective.
fn draw(gpu: &Gpu, samples: u32, kept: f32, value: &str) -> Vec<f32> {
    let position = |number: usize, corner: [i64; 2], w: f32| {
        let w = if number.is_multiple_of(2) { 1.0 } else { w };
        let [x, y] = corner.map(|place| place as f32 / SUBPIXELS as f32 / (VIEWPORT / 2.0) - 1.0);
        [x * w, y * w, 0.0, w]
    };
    let corners =
        |(number, [a, b, c]): (usize, Triangle)| [(a, 1.0), (b, 2.0), (c, 4.0)].map(|(at, w)| position(number, at, w));
    let positions: Vec<_> = triangles().into_iter().enumerate().flat_map(corners).collect();
    let vertex = vert(
        "layout(binding = 0) readonly buffer B { vec4 p[]; };
        layout(location = 0) out float smooth_value;
        layout(location = 1) flat out float number;
        void main() {
            gl_Position = p[gl_VertexIndex];
            smooth_value = sin(gl_VertexIndex);
            number = gl_VertexIndex / 3;
        }",
    );
    let fragment = frag(&format!(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(location = 0) in float smooth_value;
        layout(location = 1) flat in float number;
        layout(location = 0) out float color;
        void main() {{ color = {value}; }}"
    ));
    let info = image_info(vk::Format::R32_SFLOAT, SIZE as u32, SIZE as u32);
    let target = gpu.image_with(info);
    let multisampled = info.samples(vk::SampleCountFlags::from_raw(samples));
    let pass = match samples {
        1 => Pass::new(&[target]),
        _ => Pass::new(&[gpu.image_with(multisampled.usage(vk::ImageUsageFlags::COLOR_ATTACHMENT))]).resolve(target),
    };
    let pass = pass.clear([0.0; 4]);
    let mut state = Graphics::new(&pass, &[&vertex, &fragment]);
    state.blends[0] = ALPHA_BLEND
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::CONSTANT_COLOR);
    state.blend.blend_constants = [kept; 4];
    (state.viewports[0].width, state.viewports[0].height) = (VIEWPORT, VIEWPORT);
    let [first, end] = SCISSOR.map(|pixel| pixel as u32);
    state.scissors[0].offset = vk::Offset2D::default().x(first as i32).y(first as i32);
    state.scissors[0].extent = vk::Extent2D::default().width(end - first).height(end - first);
    gpu.run_draw(
        &pass,
        &state,
        &[gpu.buffer(&positions).storage()],
        positions.len() as u32,
    );
    target.read()
}

/// What [`draw`] gives for the value `number`, if all of it is exact.
fn reference(locations: &[[i64; 2]], kept: f32) -> Vec<f32> {
    let triangles = triangles();
    let sample = |point: [i64; 2]| {
        let covering = triangles.iter().enumerate().filter(|(_, it)| contains(**it, point));
        covering.fold(0.0, |color, (number, _)| libm::fmaf(color, kept, number as f32))
    };
    let pixel = |[x, y]: [i64; 2]| {
        let is_drawn = [x, y].iter().all(|place| (SCISSOR[0]..SCISSOR[1]).contains(place));
        let samples = locations.iter().filter(|_| is_drawn);
        let sum: f32 = samples
            .map(|at| sample([x * SUBPIXELS + at[0], y * SUBPIXELS + at[1]]))
            .sum();
        sum / locations.len() as f32
    };
    (0..SIZE * SIZE).map(|at| pixel([at % SIZE, at / SIZE])).collect()
}

#[track_caller]
fn assert_same(found: &[f32], expected: &[f32], case: &str) {
    let wrong = (0..found.len()).find(|&at| found[at] != expected[at]);
    assert_eq!(wrong.map(|at| (at, found[at], expected[at])), None, "{case}");
}

#[test]
fn triangles_of_every_size_cover_their_samples_in_order() {
    let gpu = Gpu::new();
    // Subtracting all that came before makes the result depend on the order, and keeps it exact.
    for locations in [&[[8, 8]][..], &[[6, 2], [14, 6], [2, 10], [10, 14]]] {
        let expected = reference(locations, -1.0);
        // Both lists, loose quads alone, and whole blocks alone, where a subgroup must have one primitive.
        for value in [
            "number",
            "number + min(0, abs(interpolateAtOffset(smooth_value, vec2(0.25))))",
            "subgroupMax(number)",
        ] {
            assert_same(&draw(&gpu, locations.len() as u32, -1.0, value), &expected, value);
        }
    }
}

#[test]
fn whole_blocks_interpolate_to_the_bits_of_loose_quads() {
    let gpu = Gpu::new();
    let loose = draw(
        &gpu,
        1,
        0.5,
        "interpolateAtOffset(smooth_value, vec2(number < 0 ? 0.25 : 0))",
    );
    assert!(loose.iter().any(|&color| color != 0.0));
    assert_same(&draw(&gpu, 1, 0.5, "smooth_value"), &loose, "blocks");
}
