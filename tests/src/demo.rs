//! The README's picture: a knot and some balls on a tiled floor, with a shadow pass and multisampling.

use libm::{cosf, powf, sinf};

use crate::assets::{Grid, Picture, mipmapped, shadow_sampler};
use crate::*;

const WIDTH: u32 = 1280;
const HEIGHT: u32 = 720;
/// The floor, the knot and seven balls.
const SHAPES: u32 = 9;
/// The colour that the fragment shader fades to with distance.
const HAZE: [f32; 4] = [0.5, 0.64, 0.85, 1.0];

/// The vertex and fragment shader, compiled beforehand so that the demo needs no compiler.
pub fn compiled_shaders() -> [Shader; 2] {
    let shader = |stage, bytes: &[u8]| Shader::new(stage, bytemuck::pod_collect_to_vec(bytes));
    [
        shader(
            vk::ShaderStageFlags::VERTEX,
            include_bytes!("../shaders/demo/scene.vert.spv"),
        ),
        shader(
            vk::ShaderStageFlags::FRAGMENT,
            include_bytes!("../shaders/demo/scene.frag.spv"),
        ),
    ]
}

/// Four tiles of light and dark marble, with grout between them.
fn marble(x: u32, y: u32) -> [u8; 4] {
    let [u, v] = [x, y].map(|texel| texel as f32 / 512.0);
    let ripples = |octave: i32| {
        let scale = powf(2.1, octave as f32);
        sinf(u * 9.0 * scale + sinf(v * 7.0 * scale) * 1.5 + scale) * cosf(v * 11.0 * scale + scale) / scale
    };
    let wave = sinf((u + v) * 14.0 + 2.5 * (0..5).map(ripples).sum::<f32>());
    let vein = powf(wave.abs(), 0.35);
    let (stone, streak) = if (x ^ y) & 256 == 0 {
        ([226, 218, 204], [160, 150, 140])
    } else {
        ([58, 74, 92], [112, 126, 140])
    };
    let channel = |c: usize| (streak[c] as f32 + (stone[c] - streak[c]) as f32 * vein) as u8;
    if x % 256 < 4 || y % 256 < 4 {
        [40, 38, 36, 255]
    } else {
        [channel(0), channel(1), channel(2), 255]
    }
}

/// Draws the picture.
pub fn render(gpu: &Gpu, [vertex, fragment]: &[Shader; 2]) -> Picture {
    let color = vk::Format::R8G8B8A8_SRGB;
    let depth = vk::Format::D32_SFLOAT;
    let grid = Grid::new(gpu, 128);
    let shadows = gpu.image(depth, 2048, 2048);
    let from_sun = Pass::new(&[]).depth(shadows);
    let cast = gpu.graphics(
        &Grid::state(&from_sun, &[&vertex.clone().constant(0, 1)]),
        gpu.bindings(&[]),
    );

    let multisampled = |format, usage| {
        gpu.image_with(
            image_info(format, WIDTH, HEIGHT)
                .samples(vk::SampleCountFlags::TYPE_4)
                .usage(usage),
        )
    };
    let picture = gpu.image(color, WIDTH, HEIGHT);
    let from_camera = Pass::new(&[multisampled(color, vk::ImageUsageFlags::COLOR_ATTACHMENT)])
        .depth(multisampled(depth, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT))
        .clear(HAZE)
        .resolve(picture);
    let trilinear = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT);
    let sampler = gpu.sampler(trilinear.anisotropy_enable(true).max_anisotropy(8.0));
    let textures = [
        mipmapped(gpu, color, 512, marble).sampled(sampler),
        shadows.sampled(shadow_sampler(gpu)),
    ];
    let light = gpu.graphics(&Grid::state(&from_camera, &[vertex, fragment]), gpu.bindings(&textures));

    gpu.submit(|cmd| {
        let indices = grid.bind(cmd);
        cmd.render(&from_sun, || cmd.bind(cast).draw_indexed(indices, SHAPES));
        cmd.barrier();
        cmd.render(&from_camera, || cmd.bind(light).draw_indexed(indices, SHAPES));
    });
    Picture {
        width: WIDTH,
        pixels: picture.read(),
    }
}
