//! Makes the random cases.

use fastrand::Rng;
use swiftlet_tests::*;
use vk::Format;

use super::reference::Sample;
use super::{Color, DRAWS_PER_CASE, Draw, Effect, HEIGHT, SUBPIXELS, Triangle, WIDTH};

/// Depths are multiples of one over this, so that many are equal and the others are far apart in every format.
const DEPTH_STEPS: u8 = 8;

pub struct Shaders {
    pub vertex: Shader,
    /// One for each of [`Effect::ALL`].
    pub fragment: [Shader; Effect::ALL.len()],
}

/// A pass, what it is cleared to, and its draws.
pub fn case<'g>(gpu: &'g Gpu, shaders: &Shaders, seed: u64) -> (Pass<'g>, Sample, Vec<Draw>) {
    let mut random = Random(Rng::with_seed(seed));
    let samples = vk::SampleCountFlags::from_raw(random.pick(&[1, 1, 2, 4, 8]));
    let color = random.pick(&[
        Format::R8G8B8A8_UNORM,
        Format::B8G8R8A8_UNORM,
        Format::R32G32B32A32_SFLOAT,
    ]);
    let depth = random.pick(&[
        Format::D16_UNORM_S8_UINT,
        Format::D24_UNORM_S8_UINT,
        Format::D32_SFLOAT_S8_UINT,
    ]);
    let image = |format| gpu.image_with(image_info(format, WIDTH, HEIGHT).samples(samples));

    let cleared = Sample {
        color: random.color(),
        depth: random.depth(),
        stencil: random.stencil(),
    };
    let mut pass = Pass::new(&[image(color)]).depth(image(depth)).clear(cleared.color);
    pass.depth.as_mut().unwrap().info.clear_value.depth_stencil = vk::ClearDepthStencilValue {
        depth: cleared.depth,
        stencil: cleared.stencil.into(),
    };
    let draws = (0..DRAWS_PER_CASE).map(|_| random.draw(&pass, shaders)).collect();
    (pass, cleared, draws)
}

struct Random(Rng);

impl Random {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.u32(..choices.len() as u32) as usize]
    }

    fn one_in(&mut self, cases: u32) -> bool {
        self.0.u32(..cases) == 0
    }

    /// In 255ths, whose products are never halfway between two of them, so that rounding has no ties.
    fn color(&mut self) -> Color {
        [(); 4].map(|()| f32::from(self.0.u8(..)) / 255.0)
    }

    fn depth(&mut self) -> f32 {
        f32::from(self.0.u8(..=DEPTH_STEPS)) / f32::from(DEPTH_STEPS)
    }

    /// Mostly near the ends, where values wrap or saturate.
    fn stencil(&mut self) -> u8 {
        self.pick(&[0, 0, 1, 2, 0x5a, 254, 255, 255])
    }

    /// Half of them always pass, so that later stages have work.
    fn comparison(&mut self) -> vk::CompareOp {
        if self.0.bool() {
            vk::CompareOp::ALWAYS
        } else {
            vk::CompareOp::from_raw(self.0.i32(0..8))
        }
    }

    fn draw(&mut self, pass: &Pass<'_>, shaders: &Shaders) -> Draw {
        let effect = if self.0.bool() {
            Effect::Nothing
        } else {
            self.pick(&Effect::ALL)
        };
        let mut state = FullState::new(pass, &[&shaders.vertex, &shaders.fragment[effect as usize]]);
        state.masked_samples = if self.one_in(4) { self.0.u32(..) } else { 0 };
        state.disabled_attachments = self.one_in(12).into();
        let core = &mut state.core;
        core.raster.front_face = vk::FrontFace::from_raw(self.0.i32(0..2));
        core.raster.cull_mode = vk::CullModeFlags::from_raw(self.pick(&[0, 0, 0, 0, 1, 2]));
        let alpha_is_coverage = self.one_in(5);
        core.multisample = core
            .multisample
            .alpha_to_coverage_enable(alpha_is_coverage)
            .alpha_to_one_enable(self.one_in(5));
        core.depth_stencil = self.depth_stencil();
        core.blend = core
            .blend
            .logic_op_enable(self.one_in(5))
            .logic_op(vk::LogicOp::from_raw(self.0.i32(0..16)));
        core.blend.blend_constants = self.color();
        core.blends = vec![self.blend()];
        let triangles = (0..self.0.u32(2..6))
            .map(|_| self.triangle(alpha_is_coverage))
            .collect();
        Draw {
            route: self.pick(&Route::ALL),
            effect,
            state,
            triangles,
        }
    }

    fn depth_stencil(&mut self) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
        let half_step = 0.5 / f32::from(DEPTH_STEPS);
        let one = self.depth();
        let other = self.depth();
        vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(!self.one_in(4))
            .depth_write_enable(!self.one_in(4))
            .depth_compare_op(self.comparison())
            .depth_bounds_test_enable(self.one_in(4))
            .min_depth_bounds((one.min(other) - half_step).max(0.0))
            .max_depth_bounds((one.max(other) + half_step).min(1.0))
            .stencil_test_enable(!self.one_in(3))
            .front(self.stencil_face())
            .back(self.stencil_face())
    }

    fn stencil_face(&mut self) -> vk::StencilOpState {
        let [fail_op, pass_op, depth_fail_op] = [(); 3].map(|()| vk::StencilOp::from_raw(self.0.i32(0..8)));
        let [compare_mask, write_mask] = [(); 2].map(|()| if self.one_in(3) { self.0.u32(..) } else { 0xff });
        let compare_op = self.comparison();
        let reference = self.stencil().into();
        vk::StencilOpState {
            fail_op,
            pass_op,
            depth_fail_op,
            compare_op,
            compare_mask,
            write_mask,
            reference,
        }
    }

    fn blend(&mut self) -> vk::PipelineColorBlendAttachmentState {
        // Drivers have fast paths for the usual equation.
        if self.one_in(6) {
            return ALPHA_BLEND;
        }
        let factors = [(); 4].map(|()| vk::BlendFactor::from_raw(self.0.i32(0..19)));
        let operations = [(); 2].map(|()| vk::BlendOp::from_raw(self.pick(&[0, 0, 0, 1, 1, 2, 2, 3, 4])));
        let channels = if self.one_in(4) { self.0.u32(0..16) } else { 0b1111 };
        vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(!self.one_in(5))
            .src_color_blend_factor(factors[0])
            .dst_color_blend_factor(factors[1])
            .color_blend_op(operations[0])
            .src_alpha_blend_factor(factors[2])
            .dst_alpha_blend_factor(factors[3])
            .alpha_blend_op(operations[1])
            .color_write_mask(vk::ColorComponentFlags::from_raw(channels))
    }

    fn triangle(&mut self, alpha_is_coverage: bool) -> Triangle {
        // On a grid of half pixels, many edges pass right through samples.
        let step = self.pick(&[1, SUBPIXELS / 2]);
        let mut coordinate = |size: u32| {
            let steps = size as i32 * SUBPIXELS / step;
            self.0.i32(-steps / 2..steps * 3 / 2) * step
        };
        let mut corners = [(); 3].map(|()| [coordinate(WIDTH), coordinate(HEIGHT)]);
        // A horizontal edge has a rule of its own.
        if self.one_in(4) {
            corners[1][1] = corners[0][1];
        }
        let mut colors = [self.color(), self.color()];
        if alpha_is_coverage {
            colors[0][3] = self.pick(&[0.0, 1.0, 1.0]);
        }
        Triangle {
            corners,
            depth: self.depth(),
            colors,
        }
    }
}
