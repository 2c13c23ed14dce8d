//! Coarse depth skips only what the depth test would reject.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use swiftlet_tests::*;
use vk::CompareOp as Compare;

const SIZE: [u32; 2] = [150, 70];

/// Seeded choices.
struct Dice(fastrand::Rng);

impl Dice {
    fn below(&mut self, bound: u32) -> u32 {
        self.0.u32(..bound)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.f32()
    }

    /// Large triangles, of which some are flat, some steep, and some within the rounding of 16 bits of each other.
    fn triangles(&mut self, count: usize) -> Vec<[f32; 4]> {
        let triangle = |_| {
            let depth = self.below(9) as f32 / 8.0;
            let spread = [0.0, 1e-5, 0.1, 0.6][self.below(4) as usize];
            [(); 3].map(|()| {
                [
                    self.between(-3.0, 3.0),
                    self.between(-3.0, 3.0),
                    depth + self.between(-spread, spread),
                    1.0,
                ]
            })
        };
        (0..count).flat_map(triangle).collect()
    }

    /// Mostly `usual` with writes, and now and then each thing that may keep a fragment from being written.
    fn vary(&mut self, state: &mut Graphics, usual: [Compare; 2]) {
        let tests = &mut state.depth_stencil;
        tests.depth_compare_op = match self.below(16) {
            0 => Compare::from_raw(self.below(8) as i32),
            choice => usual[choice as usize % 2],
        };
        tests.depth_write_enable = (!self.one_in(4)).into();
        (
            tests.depth_bounds_test_enable,
            tests.min_depth_bounds,
            tests.max_depth_bounds,
        ) = (self.one_in(8).into(), 0.3, 0.7);
        tests.stencil_test_enable = self.one_in(4).into();
        let depth_fail_op = if self.one_in(2) {
            vk::StencilOp::INCREMENT_AND_WRAP
        } else {
            vk::StencilOp::KEEP
        };
        tests.front = vk::StencilOpState {
            compare_op: Compare::EQUAL,
            compare_mask: 1,
            write_mask: 255,
            depth_fail_op,
            ..tests.front
        };
        tests.back = tests.front;
        if self.one_in(4) {
            (
                state.raster.depth_clamp_enable,
                state.viewports[0].min_depth,
                state.viewports[0].max_depth,
            ) = (vk::TRUE, 0.25, 0.75);
        }
        if self.one_in(4) {
            let offset = vk::Offset2D { x: 13, y: 6 };
            let extent = vk::Extent2D { width: 101, height: 51 };
            state.scissors = vec![vk::Rect2D { offset, extent }];
        }
        if self.one_in(8) {
            state.multisample = state.multisample.sample_mask(&[0b0110]);
        }
    }
}

/// Each pixel's sum over the fragments that pass, in one rendering of random draws and clears.
fn passing(gpu: &Gpu, shaders: &[Shader; 4], format: vk::Format, samples: u32, dice: &mut Dice) -> Vec<u32> {
    let [width, height] = SIZE;
    let flags = vk::SampleCountFlags::from_raw(samples);
    let image = |format, usage| gpu.image_with(image_info(format, width, height).samples(flags).usage(usage));
    let sums = gpu.image(vk::Format::R32_SFLOAT, width, height);
    let pass = match samples {
        1 => Pass::new(&[sums]),
        _ => Pass::new(&[image(vk::Format::R32_SFLOAT, vk::ImageUsageFlags::COLOR_ATTACHMENT)]).resolve(sums),
    };
    let pass = pass
        .clear([0.0; 4])
        .depth(image(format, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT));
    let directions = [
        ([Compare::LESS, Compare::LESS_OR_EQUAL], 1.0),
        ([Compare::GREATER, Compare::GREATER_OR_EQUAL], 0.0),
    ];
    let mut draws = |cmd: &Cmd<'_>| {
        for (part, (usual, depth)) in [0, 1, 1, 0]
            .map(|direction| directions[direction])
            .into_iter()
            .enumerate()
        {
            let clear_value = vk::ClearValue {
                depth_stencil: vk::ClearDepthStencilValue { depth, stencil: 0 },
            };
            let clear = vk::ClearAttachment {
                aspect_mask: vk::ImageAspectFlags::DEPTH,
                color_attachment: 0,
                clear_value,
            };
            let whole = vk::ClearRect {
                rect: pass.area(),
                base_array_layer: 0,
                layer_count: 1,
            };
            if part > 0 {
                // SAFETY: the command buffer is within a rendering that has a depth attachment.
                unsafe { cmd.device.cmd_clear_attachments(cmd.raw, &[clear], &[whole]) };
            }
            for _ in 0..12 {
                let mut state = Graphics::new(&pass, &[&shaders[0], &shaders[dice.below(10).max(7) as usize - 6]]);
                state.blends = vec![
                    ALPHA_BLEND
                        .src_color_blend_factor(vk::BlendFactor::ONE)
                        .dst_color_blend_factor(vk::BlendFactor::ONE),
                ];
                dice.vary(&mut state, usual);
                cmd.bind(gpu.graphics(&state, gpu.bindings(&[gpu.buffer(&dice.triangles(3)).storage()])))
                    .draw(9, 1);
            }
        }
    };
    gpu.submit(|cmd| cmd.render(&pass, || draws(cmd)));
    sums.read()
}

#[test]
fn random_draws_give_the_same_pixels_without_it() {
    let outputs = children(&[&[], &[("SWIFTLET_DEBUG", "no-coarse-depth")]], || {
        let shade = |more| {
            frag(&format!(
                "layout(location = 0) out float sum; void main() {{ sum = 1 + gl_PrimitiveID; {more} }}"
            ))
        };
        let shaders = [
            vert(
                "layout(binding = 0) readonly buffer B { vec4 p[]; }; void main() { gl_Position = p[gl_VertexIndex]; }",
            ),
            shade(""),
            shade("if (int(gl_FragCoord.x) % 3 == 0) discard;"),
            shade("gl_FragDepth = 1 - gl_FragCoord.z;"),
        ];
        let gpu = Gpu::new();
        let mut dice = Dice(fastrand::Rng::with_seed(1));
        let formats = [
            vk::Format::D16_UNORM,
            vk::Format::D24_UNORM_S8_UINT,
            vk::Format::D32_SFLOAT_S8_UINT,
        ];
        let digest = |round: usize| {
            let sums = passing(&gpu, &shaders, formats[round % 3], [1, 4][round % 2], &mut dice);
            assert!(sums.iter().filter(|&&sum| sum != 0).count() > sums.len() / 2);
            BuildHasherDefault::<DefaultHasher>::default().hash_one(sums)
        };
        (0..30).map(digest).collect::<Vec<_>>()
    });
    assert_eq!(outputs[0].value, outputs[1].value);
}
