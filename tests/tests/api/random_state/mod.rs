//! Random depth, stencil, blend and multisample state, against a plain reference rasteriser.
//!
//! The inputs are chosen so that Vulkan allows one result: corners lie on the subpixel grid, a triangle has one depth
//! and one colour, and alpha is 0 or 1 where it becomes coverage.

mod generate;
mod reference;

use swiftlet_tests::*;
use vk::ImageAspectFlags as Aspect;

use reference::{Canvas, Sample};

const CASES: u64 = 96;
const DRAWS_PER_CASE: usize = 4;
/// Wider than a tile, and no multiple of a block.
const WIDTH: u32 = 70;
const HEIGHT: u32 = 14;
/// Corners and samples lie on a grid with this many steps to the pixel.
const SUBPIXELS: i32 = 16;

type Color = [f32; 4];

#[derive(Clone, Copy, Debug)]
struct Triangle {
    /// In subpixels.
    corners: [[i32; 2]; 3],
    depth: f32,
    /// The two sources of blending.
    colors: [Color; 2],
}

/// What the fragment shader does besides writing the two colours.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Nothing,
    /// Discards every third diagonal.
    Discard,
    /// The same, after early fragment tests.
    DiscardAfterTests,
    /// Replaces the depth by one minus it.
    MirrorDepth,
    /// Keeps only the even samples.
    MaskSamples,
}

impl Effect {
    const ALL: [Self; 5] = [
        Self::Nothing,
        Self::Discard,
        Self::DiscardAfterTests,
        Self::MirrorDepth,
        Self::MaskSamples,
    ];

    fn shader(self) -> Shader {
        let layout = if self == Self::DiscardAfterTests {
            "layout(early_fragment_tests) in;"
        } else {
            ""
        };
        let statement = match self {
            Self::Nothing => "",
            Self::Discard | Self::DiscardAfterTests => {
                "if ((int(gl_FragCoord.x) + int(gl_FragCoord.y)) % 3 == 0) discard;"
            }
            Self::MirrorDepth => "gl_FragDepth = 1 - gl_FragCoord.z;",
            Self::MaskSamples => "gl_SampleMask[0] = 0x55;",
        };
        frag(&format!(
            "{layout}
            layout(location = 0) flat in vec4 colors[2];
            layout(location = 0, index = 0) out vec4 first;
            layout(location = 0, index = 1) out vec4 second;
            void main() {{ first = colors[0]; second = colors[1]; {statement} }}"
        ))
    }
}

struct Draw {
    route: Route,
    effect: Effect,
    state: FullState,
    triangles: Vec<Triangle>,
}

const VERTEX_SHADER: &str = "
    struct Vertex { vec4 position, colors[2]; };
    layout(binding = 0) readonly buffer Vertices { Vertex vertices[]; };
    layout(location = 0) out vec4 colors[2];
    void main() {
        gl_Position = vertices[gl_VertexIndex].position;
        colors = vertices[gl_VertexIndex].colors;
    }";

fn vertices(triangle: &Triangle) -> [[[f32; 4]; 3]; 3] {
    let normalised = |subpixels: i32, size: u32| 2.0 * subpixels as f32 / (SUBPIXELS as f32 * size as f32) - 1.0;
    let [first, second] = triangle.colors;
    triangle.corners.map(|[x, y]| {
        [
            [normalised(x, WIDTH), normalised(y, HEIGHT), triangle.depth, 1.0],
            first,
            second,
        ]
    })
}

/// What the driver leaves in the attachments.
fn render(gpu: &Gpu, pass: &Pass<'_>, draws: &[Draw]) -> Vec<Sample> {
    gpu.submit(|cmd| {
        cmd.render(pass, || {
            for draw in draws {
                let vertices = gpu.buffer(&Vec::from_iter(draw.triangles.iter().map(vertices)));
                let prepared = gpu.prepare(draw.route, pass, &draw.state, gpu.bindings(&[vertices.storage()]));
                cmd.apply(&prepared).draw(3 * draw.triangles.len() as u32, 1);
            }
        });
    });
    let colors = gpu.samples(pass.colors[0].image, Aspect::COLOR);
    let depths = gpu.samples(pass.depth.unwrap().image, Aspect::DEPTH);
    let stencils = gpu.samples(pass.depth.unwrap().image, Aspect::STENCIL);
    let sample = |at: usize| Sample {
        color: colors[at],
        depth: depths[at][0],
        stencil: stencils[at][0] as u8,
    };
    (0..colors.len()).map(sample).collect()
}

fn agree(got: &Sample, expected: &Sample) -> bool {
    let close = |(got, expected): (&f32, &f32)| (got - expected).abs() <= 1e-3 * expected.abs().max(1.0);
    got.color.iter().zip(&expected.color).all(close)
        && close((&got.depth, &expected.depth))
        && got.stencil == expected.stencil
}

fn describe(draw: &Draw) -> String {
    let Draw {
        route,
        effect,
        state,
        triangles,
    } = draw;
    let Graphics {
        raster,
        multisample,
        depth_stencil,
        blend,
        blends,
        ..
    } = &state.core;
    let masked = state.masked_samples;
    format!(
        "\n{route:?} {effect:?} {raster:?} {multisample:?} {masked:#b} {depth_stencil:?} {blend:?} {blends:?} {triangles:?}\n"
    )
}

#[test]
fn every_sample_is_that_of_the_reference() {
    let gpu = Gpu::new();
    let shaders = generate::Shaders {
        vertex: vert(VERTEX_SHADER),
        fragment: Effect::ALL.map(Effect::shader),
    };
    for seed in 0..CASES {
        let (pass, cleared, draws) = generate::case(&gpu, &shaders, seed);
        let target = pass.colors[0].image.info;
        let mut canvas = Canvas::new(&target, cleared);
        draws.iter().for_each(|draw| canvas.draw(draw));
        for (at, (got, expected)) in render(&gpu, &pass, &draws).iter().zip(&canvas.samples).enumerate() {
            assert!(
                agree(got, expected),
                "seed {seed}, {:?}, x, y and sample {:?}: {got:?}, not {expected:?}{}",
                target.format,
                canvas.place(at),
                String::from_iter(draws.iter().map(describe)),
            );
        }
    }
}
