//! Sequences that draw.

use registry::IndirectCommandsInputModeFlagsEXT as Mode;

use super::*;

const GRAPHICS: Stages = Stages::from_raw(Stages::VERTEX.as_raw() | Stages::FRAGMENT.as_raw());
const DRAW: Token = Token::Action(Kind::DRAW, 4);

/// A point for each pixel of the top two rows.
fn points(gpu: &Gpu) -> Sketch<'_> {
    let centres = Vec::from_iter((0..8).map(|n| [(n % 4) as f32 + 0.5, (n / 4) as f32 + 0.5]));
    Sketch::new(gpu, &centres).topology(vk::PrimitiveTopology::POINT_LIST)
}

fn sequences<'g>(gpu: &'g Gpu, tokens: &[Token], words: &[u32]) -> Sequences<'g> {
    Sequences::new(gpu, GRAPHICS, gpu.bindings(&[]), tokens, words)
}

#[track_caller]
fn assert_shows(sketch: &Sketch, sequences: &Sequences, top_rows: &str) {
    for route in Route::ALL {
        sketch.run(route, |cmd| sequences.execute(cmd));
        assert_eq!(sketch.picture(), format!("{top_rows} .... ...."), "{route:?}");
    }
}

/// Writes the number of the provoking vertex plus a push constant plus `extra`.
fn adding(extra: u32) -> Shader {
    frag(&format!(
        "layout(push_constant) uniform P {{ uint pushed; }};
        layout(location = 0) flat in uint number;
        layout(location = 0) out uint color;
        void main() {{ color = number + pushed + {extra}; }}"
    ))
}

#[test]
fn sequences_draw_in_order_with_the_state_that_was_bound() {
    let gpu = Gpu::new();
    let words = [[0, 3, 1, 0, 0], [9, 2, 1, 2, 0], [0, 1, 0, 7, 0]].concat();
    let sequences = sequences(&gpu, &[Token::Push(0, 1), DRAW], &words);
    assert_shows(&points(&gpu).shader(adding(0)), &sequences, "12cd ....");
}

#[test]
fn sequences_bind_indices_by_vulkans_and_by_direct3ds_numbers() {
    const DXGI_FORMATS: [u32; 2] = [57, 42];
    let gpu = Gpu::new();
    let narrow = address_words(gpu.buffer(&[7u16, 1, 3]).address());
    let wide = address_words(gpu.buffer(&[4u32, 6]).address());
    for (mode, [short, long]) in [
        (Mode::VULKAN_INDEX_BUFFER, [0, 1]),
        (Mode::DXGI_INDEX_BUFFER, DXGI_FORMATS),
    ] {
        // The second draw reads past the size of its buffer, which gives index 0.
        let words = [
            &narrow[..],
            &[6, short],
            &[2, 1, 1, 0, 0],
            &wide,
            &[4, long],
            &[2, 1, 0, 2, 0],
        ]
        .concat();
        let sequences = sequences(
            &gpu,
            &[Token::Indices(mode), Token::Action(Kind::DRAW_INDEXED, 5)],
            &words,
        );
        assert_shows(&points(&gpu), &sequences, ".234 ..7.");
    }
}

#[test]
fn sequences_bind_vertex_buffers_with_their_strides() {
    let gpu = Gpu::new();
    let places = gpu
        .buffer(&[[0.5f32, 1.5, 0.5], [1.5, 1.5, 0.5], [2.5, 1.5, 0.5], [3.5, 0.5, 0.5]])
        .address();
    let words = [
        &address_words(places)[..],
        &[48, 24],
        &[2, 1, 0, 0],
        &address_words(places + 36),
        &[12, 12],
        &[1, 1, 0, 0],
    ];
    assert_shows(
        &points(&gpu),
        &sequences(&gpu, &[Token::Vertices, DRAW], &words.concat()),
        "...1 1.2.",
    );
}

#[test]
fn a_sequence_draws_a_list_up_to_the_limit() {
    let gpu = Gpu::new();
    let mut sketch = points(&gpu);
    sketch.indices = (0..8).rev().collect();
    let list = address_words(
        gpu.buffer(&[[1u32, 1, 0, 0, 0], [2, 1, 2, 0, 0], [1, 1, 5, 0, 0]])
            .address(),
    );
    for (kind, picture) in [(Kind::DRAW_COUNT, "1.34 ...."), (Kind::DRAW_INDEXED_COUNT, ".... 56.8")] {
        let mut sequences = sequences(&gpu, &[Token::Action(kind, 4)], &[list, [20, 3]].concat());
        sequences.info.max_draw_count = 2;
        assert_shows(&sketch, &sequences, picture);
    }
}

#[test]
fn sequences_choose_shader_objects() {
    let gpu = Gpu::new();
    let bindings = gpu.bindings(&[]);
    let [plain, tens] = [0, 9].map(|extra| points(&gpu).shader(adding(extra)));
    let shaders = [
        (&plain, Stages::VERTEX),
        (&plain, Stages::FRAGMENT),
        (&tens, Stages::FRAGMENT),
    ];
    let shaders = shaders.map(|(sketch, stage)| gpu.shader_object(&sketch.state.core, stage, bindings));
    let words = [[0, 2, 2, 1, 0, 0], [0, 1, 1, 1, 2, 0], [0, 2, 1, 1, 3, 0]].concat();
    let sequences = sequences(&gpu, &[Token::Shaders(GRAPHICS), DRAW], &words).choosing_shaders(2, &shaders);
    plain.run(Route::ShaderObjects, |cmd| sequences.execute(cmd.push(&[0u32])));
    assert_eq!(plain.picture(), "ab3d .... .... ....");
}

#[test]
fn more_sequences_than_are_kept_at_a_time_each_draw_with_their_own_pipeline() {
    const SIDE: u32 = 256;
    let gpu = Gpu::new();
    let target = gpu.image(vk::Format::R32_UINT, SIDE, SIDE);
    let pass = Pass::new(&[target]);
    let bindings = gpu.bindings(&[]);
    let vertex = vert(&format!(
        "layout(location = 0) out uint number;
        void main() {{
            gl_Position = vec4((vec2(gl_VertexIndex % {SIDE}, gl_VertexIndex / {SIDE}) + 0.5) * 2 / {SIDE} - 1, 0, 1);
            gl_PointSize = 1;
            number = 0;
        }}"
    ));
    let pipelines = [0, 1 << 20, 2 << 20].map(|extra| {
        let state = Graphics::new(&pass, &[&vertex, &adding(extra)]);
        gpu.graphics(&state.topology(vk::PrimitiveTopology::POINT_LIST), bindings)
    });
    let mut random = fastrand::Rng::with_seed(1);
    let choices = Vec::from_iter((0..SIDE * SIDE).map(|_| random.u32(0..3)));
    let words = Vec::from_iter(
        (0..)
            .zip(&choices)
            .flat_map(|(pixel, &choice)| [choice, 0, 1, 1, pixel, 0]),
    );
    let tokens = [Token::Pipeline, Token::SequenceIndex(0), DRAW];
    let sequences = sequences(&gpu, &tokens, &words).choosing_pipelines(&pipelines);
    gpu.submit(|cmd| cmd.render(&pass, || sequences.execute(cmd.bind(pipelines[0]))));
    let expected = (0..).zip(&choices).map(|(pixel, choice)| pixel + (choice << 20));
    assert!(target.read::<u32>().into_iter().eq(expected));
}
