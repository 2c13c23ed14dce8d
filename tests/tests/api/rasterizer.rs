//! The rasteriser's own mechanisms: exact coverage, clipping, hidden pixels, split passes, lines and points.

use std::ops::Range;

use swiftlet_tests::*;

const FLOAT: vk::Format = vk::Format::R32_SFLOAT;

/// Takes `vec4` positions from binding 0, and passes on a value of the vertex.
fn pulled(value: &str) -> Shader {
    vert(&format!(
        "layout(binding = 0) readonly buffer B {{ vec4 p[]; }};
        layout(location = 0) out float value;
        void main() {{ gl_Position = p[gl_VertexIndex]; gl_PointSize = 3; value = {value}; }}"
    ))
}

fn shade(body: &str) -> Shader {
    frag(&format!(
        "layout(location = 0) in float value; layout(location = 0) out float color; void main() {{ {body} }}"
    ))
}

fn blend(destination: vk::BlendFactor) -> vk::PipelineColorBlendAttachmentState {
    ALPHA_BLEND
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(destination)
}

/// How often each pixel of a square target is covered.
fn hits(size: u32, positions: &[[f32; 4]], change: impl FnOnce(&mut Graphics)) -> Vec<f32> {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, size, size);
    let pass = Pass::new(&[target]).clear([0.0; 4]);
    let mut state = Graphics::new(&pass, &[&pulled("1"), &shade("color = value;")]);
    state.blends = vec![blend(vk::BlendFactor::ONE)];
    change(&mut state);
    gpu.run_draw(
        &pass,
        &state,
        &[gpu.buffer(positions).storage()],
        positions.len() as u32,
    );
    target.read()
}

fn covered(hits: &[f32], size: usize) -> Vec<[usize; 2]> {
    assert!(hits.iter().all(|&count| count <= 1.0));
    (0..hits.len())
        .filter(|&at| hits[at] == 1.0)
        .map(|at| [at % size, at / size])
        .collect()
}

#[test]
fn a_mesh_covers_each_pixel_once_even_where_it_is_clipped() {
    const CELLS: u32 = 40;
    let corner = |x: u32, y: u32| {
        let noise = |salt: u32| ((x * 97 + y * 31 + salt).wrapping_mul(0x9e37_79b9) >> 24) as f32 / 1024.0;
        // The outermost vertices are far outside the guard band.
        let place = |cell: u32, salt| match cell {
            0 => -3000.0,
            CELLS => 3000.0,
            _ => (cell as f32 + noise(salt)) / CELLS as f32 * 1.8 - 0.9,
        };
        let w = 1.0 + 8.0 * noise(3);
        [place(x, 1) * w, place(y, 2) * w, 0.5 * w, w]
    };
    let cells = (0..CELLS).flat_map(|y| (0..CELLS).map(move |x| (x, y)));
    let offsets = [(0, 0), (1, 0), (0, 1), (1, 0), (1, 1), (0, 1)];
    let mesh: Vec<_> = cells
        .flat_map(|(x, y)| offsets.map(|(right, down)| corner(x + right, y + down)))
        .collect();
    assert!(hits(150, &mesh, |_| {}).iter().all(|&count| count == 1.0));
}

#[test]
fn a_triangle_through_the_near_plane_is_cut_there_and_keeps_its_attributes() {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, 8, 8);
    let pass = Pass::new(&[target]).clear([-1.0; 4]);
    // Depth is x, so the left half is clipped.
    let positions = [
        [-1.0f32, -1.0, -1.0, 1.0],
        [3.0, -1.0, 3.0, 1.0],
        [-1.0, 3.0, -1.0, 1.0],
    ];
    let state = Graphics::new(&pass, &[&pulled("gl_Position.y"), &shade("color = value;")]);
    gpu.run_draw(&pass, &state, &[gpu.buffer(&positions).storage()], 3);
    for (at, value) in target.read::<f32>().into_iter().enumerate() {
        let expected = if at % 8 < 4 {
            -1.0
        } else {
            ((at / 8) as f32 + 0.5) / 4.0 - 1.0
        };
        assert!((value - expected).abs() < 1e-5, "pixel {at} is {value}");
    }
}

#[test]
fn tiny_blended_triangles_keep_their_order() {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, 4, 4);
    let pass = Pass::new(&[target]).clear([0.0; 4]);
    let one_pixel = [
        [-1.0f32, -1.0, 0.5, 1.0],
        [-0.4, -1.0, 0.5, 1.0],
        [-1.0, -0.4, 0.5, 1.0],
    ];
    let mut state = Graphics::new(&pass, &[&pulled("gl_VertexIndex / 3"), &shade("color = value;")]);
    state.blends = vec![blend(vk::BlendFactor::CONSTANT_COLOR)];
    state.blend.blend_constants = [10.0; 4];
    gpu.run_draw(&pass, &state, &[gpu.buffer(&[one_pixel; 7]).storage()], 21);
    assert_eq!(target.read::<f32>()[..2], [123_456.0, 0.0]);
}

#[test]
fn hidden_fragments_still_have_their_side_effects() {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, 70, 70);
    let counter = gpu.buffer(&[0u32]);
    let pass = Pass::new(&[target]);
    let shader = frag(
        "layout(binding = 0) buffer B { uint count; };
        layout(location = 0) out float color;
        void main() { atomicAdd(count, 1); color = 1; }",
    );
    let plain = frag("layout(location = 0) out float color; void main() { color = 2; }");
    let bindings = gpu.bindings(&[counter.storage()]);
    let pipelines =
        [&shader, &plain].map(|shader| gpu.graphics(&Graphics::new(&pass, &[&fullscreen(), shader]), bindings));
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            pipelines.iter().for_each(|&pipeline| cmd.bind(pipeline).draw(3, 1))
        })
    });
    assert_eq!(counter.read::<u32>(), [70 * 70]);
    assert!(target.read::<f32>().iter().all(|&color| color == 2.0));
}

#[test]
fn a_pass_that_overflows_its_bins_keeps_a_depth_buffer_that_it_would_discard() {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, 128, 128);
    let depth = gpu.image(vk::Format::D32_SFLOAT, 128, 128);
    let mut pass = Pass::new(&[target]).depth(depth).clear([-1.0; 4]);
    pass.depth
        .iter_mut()
        .for_each(|depth| depth.info.store_op = vk::AttachmentStoreOp::DONT_CARE);
    // Each instance is one pixel, and each pixel's first is its nearest.
    let shader = vert(
        "layout(location = 0) out float value;
        void main() {
            vec2 pixel = vec2(gl_InstanceIndex % 128, gl_InstanceIndex / 128 % 128);
            value = gl_InstanceIndex / 16384;
            gl_Position = vec4((pixel + 1.2 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1)) / 64 - 1, value / 32, 1);
        }",
    );
    let pipeline = gpu.graphics(
        &Graphics::new(&pass, &[&shader, &shade("color = value;")]),
        gpu.bindings(&[]),
    );
    gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 16384 * 12)));
    assert!(target.read::<f32>().iter().all(|&color| color == 0.0));
}

#[test]
fn the_last_location_reaches_the_fragment_shader() {
    let gpu = Gpu::new();
    assert_eq!(gpu.properties().limits.max_fragment_input_components, 33 * 4);
    let target = gpu.image(FLOAT, 1, 1);
    let pass = Pass::new(&[target]).clear([0.0; 4]);
    let vertex = vert(
        "layout(location = 1) flat out vec4 values[32];
        void main() {
            gl_Position = vec4(0, 0, 0, 1);
            gl_PointSize = 1;
            for (int n = 0; n < 32; n++) values[n] = vec4(1, 2, 3, 4) + 4 * n + gl_VertexIndex;
        }",
    );
    let fragment = frag(
        "layout(location = 1) flat in vec4 values[32];
        layout(location = 0) out float color;
        void main() { color = 0; for (int n = 0; n < 32; n++) color += dot(values[n], vec4(1)); }",
    );
    let mut state = Graphics::new(&pass, &[&vertex, &fragment]);
    points(&mut state);
    gpu.run_draw(&pass, &state, &[], 1);
    assert_eq!(target.read::<f32>(), [128.0 * 129.0 / 2.0]);
}

/// The position of a point of an 8 × 8 target.
fn at(x: f32, y: f32) -> [f32; 4] {
    [x / 4.0 - 1.0, y / 4.0 - 1.0, 0.5, 1.0]
}

#[test]
fn a_point_is_a_square_that_the_viewport_does_not_cut() {
    let hits = hits(8, &[at(7.0, 7.0)], |state| {
        state.assembly.topology = vk::PrimitiveTopology::POINT_LIST;
        (state.viewports[0].width, state.viewports[0].height) = (4.0, 4.0);
    });
    assert_eq!(
        covered(&hits, 8),
        (2..5).flat_map(|y| (2..5).map(move |x| [x, y])).collect::<Vec<_>>()
    );
}

/// The pixels of an 8 × 8 target that lie in both ranges.
fn rectangle(columns: Range<usize>, rows: Range<usize>) -> Vec<[usize; 2]> {
    rows.flat_map(|y| columns.clone().map(move |x| [x, y])).collect()
}

fn points(state: &mut Graphics) {
    state.assembly.topology = vk::PrimitiveTopology::POINT_LIST;
}

#[test]
fn a_point_whose_centre_is_beside_the_viewport_shows_its_part_inside() {
    let seen = |x, y| covered(&hits(8, &[at(x, y)], points), 8);
    assert_eq!(seen(-0.25, 4.5), rectangle(0..1, 3..6));
    assert_eq!(seen(8.25, 4.5), rectangle(7..8, 3..6));
    assert_eq!(seen(4.5, -0.25), rectangle(3..6, 0..1));
    assert_eq!(seen(8.25, 8.25), rectangle(7..8, 7..8));
    assert_eq!(seen(1e9, 4.5), rectangle(0..0, 0..0));

    let in_the_left_half = hits(8, &[at(8.5, 4.5), at(13.0, 1.5)], |state| {
        points(state);
        state.viewports[0].width = 4.0;
    });
    assert_eq!(covered(&in_the_left_half, 8), rectangle(3..4, 3..6));
}

#[test]
fn a_point_beyond_the_near_or_far_plane_is_not_drawn() {
    assert!(covered(&hits(8, &[[0.0, 0.0, -0.1, 1.0], [0.0, 0.0, 1.1, 1.0]], points), 8).is_empty());
}

#[test]
fn the_largest_point_reaches_in_from_afar_with_its_coordinates() {
    let gpu = Gpu::new();
    let mut clipping = vk::PhysicalDevicePointClippingProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut clipping);
    // SAFETY: the physical device is alive.
    unsafe {
        gpu.instance
            .get_physical_device_properties2(gpu.physical, &mut properties)
    };
    assert_eq!(properties.properties.limits.point_size_range, [1.0, 1023.0]);
    assert_eq!(
        clipping.point_clipping_behavior,
        vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY
    );

    let target = gpu.image(FLOAT, 8, 1);
    let pass = Pass::new(&[target]).clear([-1.0; 4]);
    // The centre is at x = -507.5, so a square of 1023 pixels ends at x = 4.
    let vertex = vert("void main() { gl_Position = vec4(-507.5 / 4 - 1, 0, 0, 1); gl_PointSize = 5000; }");
    let fragment = frag("layout(location = 0) out float color; void main() { color = gl_PointCoord.x * 1023; }");
    let mut state = Graphics::new(&pass, &[&vertex, &fragment]);
    points(&mut state);
    gpu.run_draw(&pass, &state, &[], 1);
    let expected = [1019.5, 1020.5, 1021.5, 1022.5, -1.0, -1.0, -1.0, -1.0];
    let seen = target.read::<f32>();
    assert!(
        seen.iter()
            .zip(expected)
            .all(|(seen, expected)| (seen - expected).abs() < 0.01),
        "{seen:?}"
    );
}

fn wide_line(width: f32, ends: [[f32; 4]; 2]) -> Vec<[usize; 2]> {
    let hits = hits(8, &ends, |state| {
        (state.assembly.topology, state.raster.line_width) = (vk::PrimitiveTopology::LINE_LIST, width);
    });
    covered(&hits, 8)
}

#[test]
fn a_wide_line_beside_the_viewport_shows_its_part_inside() {
    assert_eq!(wide_line(6.0, [at(-1.0, 2.0), at(-1.0, 5.0)]), rectangle(0..2, 2..5));
}

#[test]
fn a_wide_line_leaves_the_viewport_with_no_notch() {
    // Pixels up to two columns from the axis are within 1.5 pixels of it.
    let mut band = rectangle(0..8, 0..8);
    band.retain(|&[x, y]| x.abs_diff(y + 3) <= 2);
    assert_eq!(wide_line(3.0, [at(-97.0, -100.0), at(103.0, 100.0)]), band);
}

#[test]
fn the_border_of_the_viewport_is_no_edge_of_a_wireframe() {
    let around = [at(-4.0, -4.0), at(40.0, -4.0), at(-4.0, 40.0)];
    let hits = hits(8, &around, |state| state.raster.polygon_mode = vk::PolygonMode::LINE);
    assert_eq!(covered(&hits, 8), rectangle(0..0, 0..0));
}

fn line_hits(line: vk::PipelineRasterizationLineStateCreateInfoKHR, positions: &[[f32; 4]]) -> Vec<[usize; 2]> {
    let hits = hits(8, positions, |state| {
        state.assembly.topology = vk::PrimitiveTopology::LINE_STRIP;
        state.raster.p_next = (&raw const line).cast();
    });
    covered(&hits, 8)
}

#[test]
fn bresenham_lines_leave_out_their_last_pixel() {
    let line = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
        .line_rasterization_mode(vk::LineRasterizationModeKHR::BRESENHAM);
    let strip = [at(4.5, 1.5), at(1.5, 1.5), at(1.5, 4.5)];
    assert_eq!(
        line_hits(line, &strip),
        [[1, 1], [2, 1], [3, 1], [4, 1], [1, 2], [1, 3]]
    );
}

#[test]
fn the_stipple_pattern_runs_on_along_a_strip() {
    let line = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
        .line_rasterization_mode(vk::LineRasterizationModeKHR::RECTANGULAR)
        .stippled_line_enable(true)
        .line_stipple_factor(2)
        .line_stipple_pattern(0b1010);
    assert_eq!(
        line_hits(line, &[at(0.0, 0.5), at(3.0, 0.5), at(8.0, 0.5)]),
        [[2, 0], [3, 0], [6, 0], [7, 0]]
    );
}

#[test]
fn tessellation_and_a_geometry_shader_cover_the_target_once() {
    let control = tesc(
        "layout(vertices = 1) out;
        layout(location = 0) patch out float scale;
        void main() {
            gl_TessLevelOuter = float[](3, 7.5, 1, 20);
            gl_TessLevelInner = float[](5, 9);
            scale = gl_in[0].gl_Position.x;
        }",
    );
    let evaluation = tese(
        "layout(quads, fractional_odd_spacing) in;
        layout(location = 0) patch in float scale;
        void main() { gl_Position = vec4(gl_TessCoord.xy * scale, 0.5, 1); }",
    );
    let geometry = geom(
        "layout(triangles, invocations = 2) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) out float value;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position * vec4(1, 0.5, 1, 1) - vec4(1, gl_InvocationID, 0, 0);
                value = 1;
                EmitVertex();
            }
        }",
    );
    let hits = hits(100, &[[2.0, 0.0, 0.0, 1.0]], |state| {
        state.shaders.extend([control, evaluation, geometry]);
        state.assembly.topology = vk::PrimitiveTopology::PATCH_LIST;
        state.tessellation.patch_control_points = 1;
    });
    assert!(hits.iter().all(|&count| count == 1.0));
}

#[test]
fn a_wide_line_stays_within_its_viewport() {
    let hits = hits(4, &[[-1.0, -0.5, 0.5, 1.0], [1.0, -0.5, 0.5, 1.0]], |state| {
        (state.assembly.topology, state.raster.line_width) = (vk::PrimitiveTopology::LINE_LIST, 5.0);
        state.viewports[0] = state.viewports[0].y(1.0).width(1.0).height(2.0);
    });
    assert_eq!(covered(&hits, 4), [[0, 1], [0, 2]]);
}

#[test]
fn a_chosen_restart_index_lasts_until_indices_are_bound() {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, 4, 1);
    let pass = Pass::new(&[target]);
    let mut state = Graphics::new(&pass, &[&pulled("1"), &shade("color = value;")]);
    state.assembly = state
        .assembly
        .topology(vk::PrimitiveTopology::LINE_STRIP)
        .primitive_restart_enable(true);
    state.blends = vec![blend(vk::BlendFactor::ONE)];
    let positions = gpu.buffer(&[-1.0, -0.5, 0.0, 0.5, 1.0].map(|x: f32| [x, 0.0, 0.5, 1.0]));
    let pipeline = gpu.graphics(&state, gpu.bindings(&[positions.storage()]));
    let indices = gpu.buffer(&[0u16, 1, 2, 3, 4]);
    // SAFETY: that is the command's type.
    let restart: unsafe extern "system" fn(vk::CommandBuffer, u32) =
        unsafe { gpu.command(c"vkCmdSetPrimitiveRestartIndexEXT") };
    gpu.submit(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline).indices(indices, vk::IndexType::UINT16);
            // SAFETY: recording.
            unsafe { restart(cmd.raw, 2) };
            cmd.draw_indexed(5, 1);
            cmd.indices(indices, vk::IndexType::UINT16).draw_indexed(5, 1);
        });
    });
    assert_eq!(target.read::<f32>(), [2.0, 1.0, 1.0, 2.0]);
}

const SLANTED: [[f32; 4]; 3] = [[-1.0, -1.0, 0.3, 1.0], [3.0, -1.0, 0.7, 1.0], [-1.0, 3.0, 0.31, 1.0]];

#[test]
fn one_unit_of_depth_bias_separates_every_pixel() {
    let gpu = Gpu::new();
    for format in [vk::Format::D16_UNORM, vk::Format::X8_D24_UNORM_PACK32] {
        let target = gpu.image(FLOAT, 256, 256);
        let positions = [gpu.buffer(&SLANTED).storage()];
        let pass = Pass::new(&[target]).depth(gpu.image(format, 256, 256));
        gpu.run_draw(
            &pass,
            &Graphics::new(&pass, &[&pulled("1"), &shade("color = value;")]),
            &positions,
            3,
        );
        let mut behind = Graphics::new(&pass, &[&pulled("2"), &shade("color = value;")]);
        behind.depth_stencil.depth_compare_op = vk::CompareOp::GREATER;
        behind.raster = behind.raster.depth_bias_enable(true).depth_bias_constant_factor(1.0);
        gpu.run_draw(&pass.load(), &behind, &positions, 3);
        assert!(target.read::<f32>().iter().all(|&value| value == 2.0), "{format:?}");
    }
}

#[test]
fn a_unit_of_depth_bias_is_two_steps_of_a_normalised_format() {
    let gpu = Gpu::new();
    let flat = SLANTED.map(|[x, y, _, w]| [x, y, 0.25, w]);
    for (format, bits) in [(vk::Format::D16_UNORM, 16), (vk::Format::X8_D24_UNORM_PACK32, 24)] {
        let target = gpu.image(FLOAT, 1, 1);
        let pass = Pass::new(&[target]).depth(gpu.image(format, 1, 1));
        let mut state = Graphics::new(&pass, &[&pulled("1"), &shade("color = gl_FragCoord.z;")]);
        state.raster = state
            .raster
            .depth_bias_enable(true)
            .depth_bias_constant_factor(2f32.powi(bits - 2));
        gpu.run_draw(&pass, &state, &[gpu.buffer(&flat).storage()], 3);
        assert_eq!(target.read::<f32>(), [0.75], "{format:?}");
    }
}

#[test]
fn a_draw_without_a_geometry_shader_is_in_stream_zero() {
    let other = vk::PipelineRasterizationStateStreamCreateInfoEXT::default().rasterization_stream(1);
    assert_eq!(hits(1, &SLANTED, |_| {}), [1.0]);
    assert_eq!(
        hits(1, &SLANTED, |state| state.raster.p_next = (&raw const other).cast()),
        [0.0]
    );
}

#[test]
fn a_single_sample_is_shaded_where_it_was_moved_to() {
    let gpu = Gpu::new();
    let target = gpu.image(FLOAT, 1, 1);
    let location = [vk::SampleLocationEXT { x: 0.25, y: 0.5 }];
    let grid = vk::SampleLocationsInfoEXT::default().sample_location_grid_size(vk::Extent2D { width: 1, height: 1 });
    let locations = grid
        .sample_locations_per_pixel(vk::SampleCountFlags::TYPE_1)
        .sample_locations(&location);
    let moved = vk::PipelineSampleLocationsStateCreateInfoEXT::default().sample_locations_enable(true);
    let pass = Pass::new(&[target]);
    let moved = moved.sample_locations_info(locations);
    let shader =
        frag("layout(location = 0) sample in vec2 uv; layout(location = 0) out float c; void main() { c = uv.x; }");
    let mut state = Graphics::new(&pass, &[&fullscreen(), &shader]);
    state.multisample.p_next = (&raw const moved).cast();
    gpu.run_draw(&pass, &state, &[], 3);
    assert_eq!(target.read::<f32>(), [0.25]);
}

#[test]
fn a_smooth_line_fades_at_its_ends() {
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32G32B32A32_SFLOAT, 4, 1);
    let (pass, white) = (
        Pass::new(&[target]),
        frag("layout(location = 0) out vec4 c; void main() { c = vec4(1); }"),
    );
    let smooth = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
        .line_rasterization_mode(vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH);
    let mut state = Graphics::new(&pass, &[&pulled("1"), &white]).topology(vk::PrimitiveTopology::LINE_LIST);
    state.raster.p_next = (&raw const smooth).cast();
    // From x = 0.75 to x = 2.75.
    let ends = gpu.buffer(&[[-0.625f32, 0.0, 0.5, 1.0], [0.375, 0.0, 0.5, 1.0]]);
    gpu.run_draw(&pass, &state, &[ends.storage()], 2);
    let alphas: Vec<f32> = target.read::<[f32; 4]>().iter().map(|pixel| pixel[3]).collect();
    assert_eq!(alphas, [0.25, 1.0, 0.75, 0.0]);
}
