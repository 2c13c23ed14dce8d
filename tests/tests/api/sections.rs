//! Shaders that are long enough to run in sections keep their values, lanes and outputs from one to the next.

use swiftlet_tests::*;

const ROUNDS: u32 = 600;
const WIDTH: u32 = 70;
const HEIGHT: u32 = 38;

/// Declares `uint stir(uint x)`, which fills several sections.
fn with_stir(source: &str) -> String {
    let rounds: String = (0..ROUNDS)
        .map(|i| format!("x = x * 3u + (y ^ {i}u); y += x >> 3;\n"))
        .collect();
    format!("uint stir(uint x) {{ uint y = 1; {rounds} return x + y; }}\n{source}")
}

fn stir(x: u32) -> u32 {
    let (x, y) = (0..ROUNDS).fold((x, 1u32), |(x, y), i| {
        let x = x.wrapping_mul(3).wrapping_add(y ^ i);
        (x, y.wrapping_add(x >> 3))
    });
    x.wrapping_add(y)
}

/// Checks what `body` leaves in `color` for the pixel number `i`. The target starts as zeros, and `key` is 77.
fn assert_shades(body: &str, expected: impl Fn(u32) -> [u32; 2]) {
    on_each_back_end(|| {
        let shader = frag(&with_stir(&format!(
            "layout(binding = 0) uniform U {{ uint key; }}; layout(location = 0) out uvec2 color;
             void main() {{ uint i = uint(gl_FragCoord.y) * {WIDTH} + uint(gl_FragCoord.x); {body} }}"
        )));
        let gpu = Gpu::new();
        let target = gpu.image(vk::Format::R32G32_UINT, WIDTH, HEIGHT);
        let pass = Pass::new(&[target]).clear([0.0; 4]);
        gpu.run_draw(
            &pass,
            &Graphics::new(&pass, &[&fullscreen(), &shader]),
            &[gpu.buffer(&[77u32]).uniform()],
            3,
        );
        assert_eq!(
            target.read::<[u32; 2]>(),
            Vec::from_iter((0..WIDTH * HEIGHT).map(expected))
        );
    });
}

#[test]
fn uniform_boolean_and_wide_values_cross_cuts() {
    let body = "uint salt = key * 5u; bool odd = i % 2u == 1u; double wide = double(i) + 4294967296.0lf;
        uint x = stir(i ^ salt);
        color = uvec2(odd ? x : x + salt, uint(wide - 4294967000.0lf + double(x & 1u)));";
    assert_shades(body, |i| {
        let x = stir(i ^ 385);
        [if i % 2 == 1 { x } else { x.wrapping_add(385) }, i + 296 + (x & 1)]
    });
}

#[test]
fn lanes_that_are_discarded_or_return_stay_so() {
    let body = "if (i % 7u == 0u || i / 280u == 3u) discard;
        uint x = stir(i);
        if (x % 3u == 0u) { color = uvec2(x, 1); return; }
        x = stir(x);
        if (x % 5u == 0u) discard;
        color = uvec2(stir(x), 2);";
    assert_shades(body, |i| match stir(i) {
        _ if i % 7 == 0 || i / 280 == 3 => [0, 0],
        x if x % 3 == 0 => [x, 1],
        x if stir(x).is_multiple_of(5) => [0, 0],
        x => [stir(stir(x)), 2],
    });
}

#[test]
fn a_derivative_after_a_cut_sees_its_neighbour() {
    assert_shades("color = uvec2(dFdxFine(float(stir(i) & 255u)) + 256.0, 1);", |i| {
        [256 + (stir(i | 1) & 255) - (stir(i & !1) & 255), 1]
    });
}

#[test]
fn each_pixel_keeps_its_own_local_array() {
    let body = "uint x = stir(i), kept[40];
        for (uint k = 0; k < 40u; k++) kept[(k + x % 40u) % 40u] = k + i;
        uint y = stir(x);
        color = uvec2(stir(kept[y % 40u]), y);";
    assert_shades(body, |i| {
        let x = stir(i);
        let y = stir(stir(i));
        [stir((y % 40 + 40 - x % 40) % 40 + i), y]
    });
}

#[test]
fn every_vertex_of_a_long_draw_gets_its_own_outputs() {
    on_each_back_end(|| {
        let place = vert(&with_stir(&format!(
            "layout(location = 0) in uint seed; layout(location = 0) out uint result;
             void main() {{
                 vec2 pixel = vec2(gl_VertexIndex % {WIDTH}, gl_VertexIndex / {WIDTH}) + 0.5;
                 gl_Position = vec4(pixel / vec2({WIDTH}, {HEIGHT}) * 2.0 - 1.0, 0, 1);
                 gl_PointSize = 1;
                 result = stir(seed) ^ uint(gl_VertexIndex);
             }}"
        )));
        let paint =
            frag("layout(location = 0) flat in uint x; layout(location = 0) out uint c; void main() { c = x; }");
        let gpu = Gpu::new();
        let target = gpu.image(vk::Format::R32_UINT, WIDTH, HEIGHT);
        let pass = Pass::new(&[target]);
        let seeds = Vec::from_iter((0..WIDTH * HEIGHT).map(|i| i * 11));
        let state = Graphics::new(&pass, &[&place, &paint]).vertex_buffer(4, &[(vk::Format::R32_UINT, 0)]);
        let pipeline = gpu.graphics(&state.topology(vk::PrimitiveTopology::POINT_LIST), gpu.bindings(&[]));
        let buffer = gpu.buffer(&seeds);
        gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).vertices(&[buffer]).draw(WIDTH * HEIGHT, 1)));
        assert_eq!(
            target.read::<u32>(),
            Vec::from_iter(seeds.iter().map(|&seed| stir(seed) ^ (seed / 11)))
        );
    });
}

#[test]
fn a_kernel_stops_at_its_bound() {
    on_each_back_end(|| {
        let kernel = comp(&with_stir(
            "layout(local_size_x = 128) in; layout(binding = 0) buffer B { uint n[]; };
             void main() { uint i = gl_GlobalInvocationID.x; if (i >= 300u) return; n[i] = stir(n[i]); }",
        ));
        let gpu = Gpu::new();
        let numbers = gpu.buffer(&Vec::from_iter(0..384u32));
        gpu.run_compute(&kernel, &[numbers.storage()], [3, 1, 1]);
        assert_eq!(
            numbers.read::<u32>(),
            Vec::from_iter((0..300).map(stir).chain(300..384))
        );
    });
}

#[test]
fn workgroups_that_run_together_keep_their_ids_and_end_with_the_row() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        for (width, height, columns) in [(128, 1, 259), (8, 8, 515), (32, 3, 261), (2, 1, 16387)] {
            let kernel = comp(&with_stir(&format!(
                "layout(local_size_x = {width}, local_size_y = {height}) in;
                 layout(binding = 0) buffer B {{ uint n[]; }}; layout(binding = 1) buffer G {{ uint groups[]; }};
                 void main() {{
                     uint group = gl_WorkGroupID.x + gl_WorkGroupID.y * {columns};
                     groups[gl_WorkGroupID.x] = 7u;
                     uint x = stir(stir(gl_GlobalInvocationID.x + gl_LocalInvocationID.y));
                     n[group * {width} * {height} + gl_LocalInvocationIndex] = x;
                 }}"
            )));
            let size = width * height;
            let spare = 600;
            let [numbers, groups] = [2 * columns * size, columns].map(|words| gpu.zeroed(4 * (words + spare) as usize));
            gpu.run_compute(&kernel, &[numbers.storage(), groups.storage()], [columns, 2, 1]);
            let stirred = Vec::from_iter((0..columns * width + height).map(|x| stir(stir(x))));
            let expected = (0..2 * columns * size)
                .map(|i| stirred[(i / size % columns * width + i % width + i % size / width) as usize]);
            let zeros = || (0..spare).map(|_| 0);
            assert!(
                numbers.read::<u32>().into_iter().eq(expected.chain(zeros())),
                "{width} by {height}"
            );
            assert!(
                groups
                    .read::<u32>()
                    .into_iter()
                    .eq((0..columns).map(|_| 7).chain(zeros())),
                "{width} by {height}"
            );
        }
    });
}

#[test]
fn a_lock_is_released_before_another_subgroup_asks_for_it() {
    child(&[("SWIFTLET_TIMEOUT", "60")], || {
        let kernel = comp(&with_stir(
            "layout(local_size_x = 256) in; layout(binding = 0) coherent buffer B { uint lock; uint n[]; };
             void main() {
                 uint i = gl_LocalInvocationIndex;
                 if (i % 64u == 0u) while (atomicExchange(lock, 1u) != 0u) {}
                 n[i] = stir(n[i]);
                 if (i % 64u == 0u) atomicExchange(lock, 0u);
             }",
        ));
        let gpu = Gpu::new();
        let numbers = gpu.buffer(&Vec::from_iter(0..=256u32));
        gpu.run_compute(&kernel, &[numbers.storage()], [1; 3]);
        assert_eq!(
            numbers.read::<u32>(),
            Vec::from_iter([0].into_iter().chain((1..=256).map(stir)))
        );
    });
}

#[test]
fn after_a_timeout_no_section_uses_an_address_that_was_never_computed() {
    child(&[("SWIFTLET_TIMEOUT", "2")], || {
        let shader = frag(&format!(
            "#extension GL_EXT_buffer_reference2 : require
             #extension GL_EXT_buffer_reference_uvec2 : require
             layout(buffer_reference, buffer_reference_align = 4) buffer Word {{ uint value; }};
             layout(binding = 0) readonly buffer B {{ uvec2 address; }}; {}",
            with_stir(
                "void main() {
                     uint x = 2u * uint(gl_FragCoord.x);
                     while (x != address.x + 1u) x = x * 3u + 2u;
                     Word word = Word(address) + int(x & 1u);
                     word.value = stir(x);
                 }"
            )
        ));
        let gpu = Gpu::new();
        let pass = Pass::new(&[gpu.image(vk::Format::R8_UNORM, 8, 8)]);
        let bindings = gpu.bindings(&[gpu.buffer(&[gpu.zeroed(8).address()]).storage()]);
        let pipeline = gpu.graphics(&Graphics::new(&pass, &[&fullscreen(), &shader]), bindings);
        let outcome = gpu.try_submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
        assert_eq!((outcome, gpu.messages().len()), (Err(vk::Result::ERROR_DEVICE_LOST), 1));
    });
}

#[test]
fn hundreds_of_sections_share_the_memory_that_their_loads_need() {
    let step = format!("x += n[x % 4u]; {}", "x += x / n[0];".repeat(16));
    let shader = frag(&format!(
        "layout(binding = 0) readonly buffer B {{ uint n[]; }}; layout(location = 0) out uint x;
         void main() {{ x = uint(gl_FragCoord.x); {} }}",
        step.repeat(500)
    ));
    let gpu = Gpu::new();
    let numbers = [5u32, 11, 17, 23];
    let target = gpu.image(vk::Format::R32_UINT, 8, 1);
    let pass = Pass::new(&[target]);
    gpu.run_draw(
        &pass,
        &Graphics::new(&pass, &[&fullscreen(), &shader]),
        &[gpu.buffer(&numbers).storage()],
        3,
    );
    let step = |x: u32| {
        (0..16).fold(x.wrapping_add(numbers[x as usize % 4]), |x, _| {
            x.wrapping_add(x / numbers[0])
        })
    };
    assert_eq!(
        target.read::<u32>(),
        Vec::from_iter((0..8).map(|x| (0..500).fold(x, |x, _| step(x))))
    );
}
