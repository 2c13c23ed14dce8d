//! Work that grows inside the pipeline keeps its order, and keeps to the renderer's ceiling on memory.

use swiftlet_tests::*;

/// What two workers may add to the process, in MiB: the ceiling on binning, with room for compiling.
const MOST_GROWTH: u64 = 64;

const ADD: vk::PipelineColorBlendAttachmentState = vk::PipelineColorBlendAttachmentState {
    src_color_blend_factor: vk::BlendFactor::ONE,
    dst_color_blend_factor: vk::BlendFactor::ONE,
    ..ALPHA_BLEND
};

/// The most memory that the process has had so far, in MiB.
fn peak() -> u64 {
    peak_memory() >> 20
}

/// Draws, and checks how much memory that took.
fn draw_within_ceiling(gpu: &Gpu, pass: &Pass<'_>, state: &Graphics<'_>, vertices: u32, instances: u32) {
    let pipeline = gpu.graphics(state, gpu.bindings(&[]));
    let before = peak();
    gpu.submit(|cmd| cmd.render(pass, || cmd.bind(pipeline).draw(vertices, instances)));
    assert!(peak() - before < MOST_GROWTH, "{before} MiB became {}", peak());
}

/// A pipeline for patches of one point at level 64, whose evaluation shader gets `instance`.
fn finest_patches(pass: &Pass<'_>, later_stages: &[&Shader]) -> Graphics<'static> {
    let vertex = vert("layout(location = 0) out int instance; void main() { instance = gl_InstanceIndex; }");
    let control = tesc(
        "layout(vertices = 1) out; layout(location = 0) in int given[]; layout(location = 0) out int instance[];
         void main() {
             instance[gl_InvocationID] = given[0];
             for (int side = 0; side < 4; side++) gl_TessLevelOuter[side] = 64;
             gl_TessLevelInner[0] = gl_TessLevelInner[1] = 64;
         }",
    );
    let mut state = Graphics::new(pass, &[&[&vertex, &control], later_stages].concat());
    state.tessellation.patch_control_points = 1;
    state.topology(vk::PrimitiveTopology::PATCH_LIST)
}

#[test]
fn fine_patches_with_large_vertices_each_cover_their_square_once() {
    child(&[("SWIFTLET_THREADS", "2")], || {
        let evaluation = tese(
            "layout(quads) in; layout(location = 0) in int instance[]; layout(location = 0) flat out vec4 data[31];
             void main() {
                 gl_Position = vec4((vec2(gl_PrimitiveID, instance[0]) + gl_TessCoord.xy) / 4 - 1, 0, 1);
                 for (int i = 0; i < 31; i++) data[i] = vec4(instance[0] * 8 + gl_PrimitiveID + 1);
             }",
        );
        let fragment = frag(
            "layout(location = 0) flat in vec4 data[31]; layout(location = 0) out vec4 color;
             void main() { color = vec4(0); for (int i = 0; i < 31; i++) color += dot(data[i], vec4(1)); }",
        );
        let gpu = Gpu::new();
        let target = gpu.image(vk::Format::R32_SFLOAT, 128, 128);
        let pass = Pass::new(&[target]);
        let mut state = finest_patches(&pass, &[&evaluation, &fragment]);
        state.blends = vec![ADD];
        draw_within_ceiling(&gpu, &pass, &state, 8, 8);
        let expected = (0..128 * 128).map(|pixel| (124 * (pixel / 128 / 16 * 8 + pixel % 128 / 16 + 1)) as f32);
        assert!(target.read::<f32>().into_iter().eq(expected));
    });
}

#[test]
fn one_patch_becomes_a_million_points_in_the_same_order_on_any_number_of_workers() {
    let outputs = children(&[&[("SWIFTLET_THREADS", "1")], &[("SWIFTLET_THREADS", "3")]], || {
        let evaluation =
            tese("layout(quads, point_mode) in; void main() { gl_Position = vec4(gl_TessCoord.xy * 64, 0, 1); }");
        // Each point of the patch goes to its own pixel, and also into a running mix in the last column.
        let geometry = geom(
            "layout(points, invocations = 32) in; layout(points, max_vertices = 8) out;
             layout(location = 0) flat out vec4 value;
             void main() {
                 vec2 place = gl_in[0].gl_Position.xy;
                 for (int i = 0; i < 8; i++) {
                     vec2 pixel = i < 7 ? place : vec2(65, gl_InvocationID);
                     gl_Position = vec4((pixel + 0.5) / 33 - 1, 0, 1);
                     gl_PointSize = 1;
                     value = i < 7 ? vec4(1) : vec4(place.x * 65 + place.y, 0, 0, 0.999);
                     EmitVertex();
                 }
             }",
        );
        let fragment = frag(
            "layout(location = 0) flat in vec4 value; layout(location = 0) out vec4 color;
             void main() { color = value; }",
        );
        let gpu = Gpu::new();
        let target = gpu.image(vk::Format::R32_SFLOAT, 66, 66);
        let pass = Pass::new(&[target]);
        let mut state = finest_patches(&pass, &[&evaluation, &geometry, &fragment]);
        state.blends = vec![ADD.dst_color_blend_factor(vk::BlendFactor::SRC_ALPHA)];
        draw_within_ceiling(&gpu, &pass, &state, 1, 1);
        let pixels = target.read::<f32>();
        assert!(pixels.chunks(66).take(65).all(|row| row[..65] == [7.0 * 32.0; 65]));
        pixels[65]
    });
    assert_eq!(outputs[0].value, outputs[1].value);
    assert_ne!(outputs[0].value, "0.0");
}

#[test]
fn triangles_that_touch_too_many_tiles_for_the_bins_keep_their_order() {
    // Triangle n of the first 2,048 ends n pixels from the right. The many empty ones make those one piece.
    let vertex = vert(
        "layout(location = 0) flat out uint number;
         void main() {
             number = gl_VertexIndex / 3;
             float right = 1 - float(number) / 8192;
             vec2 corners[] = {vec2(-1.5, 0), vec2(right, -1), vec2(right, 1)};
             gl_Position = vec4(number < 2048 ? corners[gl_VertexIndex % 3] : vec2(0), 0, 1);
         }",
    );
    let fragment = frag(
        "layout(location = 0) flat in uint number; layout(location = 0) out uint color;
         void main() { color = number; }",
    );
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R16_UINT, 16384, 128);
    let pass = Pass::new(&[target]);
    let mut state = Graphics::new(&pass, &[&vertex, &fragment]);
    state.scissors[0].offset.y = 63;
    state.scissors[0].extent.height = 2;
    gpu.run_draw(&pass, &state, &[], 3 * 20_000);
    let expected: Vec<u16> = (0..16384).rev().map(|from_right| from_right.min(2047)).collect();
    assert!(
        target
            .read::<u16>()
            .chunks(16384)
            .skip(63)
            .take(2)
            .all(|row| row == expected)
    );
}
