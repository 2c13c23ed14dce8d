//! Sets a [`FullState`] with the `vkCmdSet*` commands.

use ash::{ext, khr, vk};
use vk::DynamicState as Dynamic;

use super::{Cmd, FullState, Gpu};

/// What [`set_all`] sets, apart from the blend equation, which has two forms.
#[rustfmt::skip]
const STATES: &[Dynamic] = &[
    Dynamic::VERTEX_INPUT_EXT, Dynamic::PRIMITIVE_TOPOLOGY, Dynamic::PRIMITIVE_RESTART_ENABLE,
    Dynamic::PATCH_CONTROL_POINTS_EXT, Dynamic::TESSELLATION_DOMAIN_ORIGIN_EXT, Dynamic::PROVOKING_VERTEX_MODE_EXT,
    Dynamic::VIEWPORT, Dynamic::SCISSOR, Dynamic::RASTERIZATION_STREAM_EXT, Dynamic::RASTERIZER_DISCARD_ENABLE,
    Dynamic::POLYGON_MODE_EXT, Dynamic::CULL_MODE, Dynamic::FRONT_FACE,
    Dynamic::DEPTH_CLAMP_ENABLE_EXT, Dynamic::DEPTH_CLIP_ENABLE_EXT, Dynamic::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT,
    Dynamic::DEPTH_BIAS_ENABLE, Dynamic::DEPTH_BIAS,
    Dynamic::LINE_WIDTH, Dynamic::LINE_RASTERIZATION_MODE_EXT, Dynamic::LINE_STIPPLE_ENABLE_EXT,
    Dynamic::LINE_STIPPLE_KHR,
    Dynamic::RASTERIZATION_SAMPLES_EXT, Dynamic::SAMPLE_MASK_EXT, Dynamic::ALPHA_TO_COVERAGE_ENABLE_EXT,
    Dynamic::ALPHA_TO_ONE_ENABLE_EXT, Dynamic::SAMPLE_LOCATIONS_ENABLE_EXT, Dynamic::SAMPLE_LOCATIONS_EXT,
    Dynamic::FRAGMENT_SHADING_RATE_KHR,
    Dynamic::DEPTH_TEST_ENABLE, Dynamic::DEPTH_WRITE_ENABLE, Dynamic::DEPTH_COMPARE_OP,
    Dynamic::DEPTH_BOUNDS_TEST_ENABLE, Dynamic::DEPTH_BOUNDS,
    Dynamic::STENCIL_TEST_ENABLE, Dynamic::STENCIL_OP, Dynamic::STENCIL_COMPARE_MASK, Dynamic::STENCIL_WRITE_MASK,
    Dynamic::STENCIL_REFERENCE,
    Dynamic::LOGIC_OP_ENABLE_EXT, Dynamic::LOGIC_OP_EXT, Dynamic::BLEND_CONSTANTS, Dynamic::COLOR_WRITE_ENABLE_EXT,
    Dynamic::COLOR_BLEND_ENABLE_EXT, Dynamic::COLOR_WRITE_MASK_EXT,
];

/// The states that a pipeline must leave to [`set_all`].
pub(super) fn all_states(state: &FullState) -> Vec<Dynamic> {
    let equation = match state.advanced_blend {
        Some(_) => Dynamic::COLOR_BLEND_ADVANCED_EXT,
        None => Dynamic::COLOR_BLEND_EQUATION_EXT,
    };
    [STATES, &[equation]].concat()
}

/// Sets all of `state` but its shaders, and the numbers of its viewports and scissors.
pub(super) fn set_all(gpu: &Gpu, cmd: &Cmd<'_>, state: &FullState) {
    // This extension has nearly all the commands of the three for extended dynamic state.
    let extended = gpu.extension(ext::shader_object::Device::new);
    let setter = Setter {
        gpu,
        extended,
        raw: cmd.raw,
        state,
    };
    setter.vertex_input();
    setter.primitives();
    setter.depth_range();
    setter.lines();
    setter.multisampling();
    setter.shading_rate();
    setter.depth_and_stencil();
    setter.blending();
}

/// Exists only while `raw` is recording.
struct Setter<'a> {
    gpu: &'a Gpu,
    extended: ext::shader_object::Device,
    raw: vk::CommandBuffer,
    state: &'a FullState,
}

impl Setter<'_> {
    fn vertex_input(&self) {
        let binding = |it: &vk::VertexInputBindingDescription| {
            let divisor = self
                .state
                .divisor
                .filter(|_| it.input_rate == vk::VertexInputRate::INSTANCE);
            vk::VertexInputBindingDescription2EXT::default()
                .binding(it.binding)
                .stride(it.stride)
                .input_rate(it.input_rate)
                .divisor(divisor.unwrap_or(1))
        };
        let attribute = |it: &vk::VertexInputAttributeDescription| {
            vk::VertexInputAttributeDescription2EXT::default()
                .location(it.location)
                .binding(it.binding)
                .format(it.format)
                .offset(it.offset)
        };
        let bindings: Vec<_> = self.state.core.vertex_bindings.iter().map(binding).collect();
        let attributes: Vec<_> = self.state.core.attributes.iter().map(attribute).collect();
        // SAFETY: recording.
        unsafe { self.extended.cmd_set_vertex_input(self.raw, &bindings, &attributes) };
    }

    fn primitives(&self) {
        let Self {
            gpu,
            ref extended,
            raw,
            state,
        } = *self;
        let core = &state.core;
        // SAFETY: recording.
        unsafe {
            extended.cmd_set_primitive_topology(raw, core.assembly.topology);
            extended.cmd_set_primitive_restart_enable(raw, core.assembly.primitive_restart_enable != 0);
            extended.cmd_set_patch_control_points(raw, core.tessellation.patch_control_points.max(1));
            extended.cmd_set_tessellation_domain_origin(raw, state.domain_origin);
            extended.cmd_set_provoking_vertex_mode(raw, state.provoking_vertex);
            extended.cmd_set_rasterization_stream(raw, state.stream);
            extended.cmd_set_rasterizer_discard_enable(raw, core.raster.rasterizer_discard_enable != 0);
            extended.cmd_set_polygon_mode(raw, core.raster.polygon_mode);
            extended.cmd_set_cull_mode(raw, core.raster.cull_mode);
            extended.cmd_set_front_face(raw, core.raster.front_face);
            for (index, (viewport, scissor)) in (0..).zip(core.viewports.iter().zip(&core.scissors)) {
                gpu.device.cmd_set_viewport(raw, index, &[*viewport]);
                gpu.device.cmd_set_scissor(raw, index, &[*scissor]);
            }
        }
    }

    fn depth_range(&self) {
        let Self {
            gpu,
            ref extended,
            raw,
            state,
        } = *self;
        let raster = &state.core.raster;
        let constant = raster.depth_bias_constant_factor;
        let slope = raster.depth_bias_slope_factor;
        // SAFETY: recording.
        unsafe {
            extended.cmd_set_depth_clamp_enable(raw, raster.depth_clamp_enable != 0);
            extended.cmd_set_depth_clip_enable(raw, state.clips_depth());
            extended.cmd_set_depth_clip_negative_one_to_one(raw, state.negative_one_to_one);
            extended.cmd_set_depth_bias_enable(raw, raster.depth_bias_enable != 0);
            if let Some(mut control) = state.bias_control() {
                let info = vk::DepthBiasInfoEXT::default()
                    .depth_bias_constant_factor(constant)
                    .depth_bias_clamp(raster.depth_bias_clamp)
                    .depth_bias_slope_factor(slope)
                    .push_next(&mut control);
                (gpu.extension(ext::depth_bias_control::Device::new)
                    .fp()
                    .cmd_set_depth_bias2_ext)(raw, &info);
            } else {
                gpu.device
                    .cmd_set_depth_bias(raw, constant, raster.depth_bias_clamp, slope);
            }
        }
    }

    fn lines(&self) {
        let Self {
            gpu,
            ref extended,
            raw,
            state,
        } = *self;
        let (factor, pattern) = state.stipple.unwrap_or((1, 0));
        // SAFETY: recording.
        unsafe {
            gpu.device.cmd_set_line_width(raw, state.core.raster.line_width);
            extended.cmd_set_line_rasterization_mode(raw, state.line_mode);
            extended.cmd_set_line_stipple_enable(raw, state.stipple.is_some());
            (gpu.extension(khr::line_rasterization::Device::new)
                .fp()
                .cmd_set_line_stipple_khr)(raw, factor, pattern);
        }
    }

    fn multisampling(&self) {
        let Self {
            gpu,
            ref extended,
            raw,
            state,
        } = *self;
        let multisample = &state.core.multisample;
        // SAFETY: recording.
        unsafe {
            extended.cmd_set_rasterization_samples(raw, multisample.rasterization_samples);
            extended.cmd_set_sample_mask(raw, multisample.rasterization_samples, &[!state.masked_samples]);
            extended.cmd_set_alpha_to_coverage_enable(raw, multisample.alpha_to_coverage_enable != 0);
            extended.cmd_set_alpha_to_one_enable(raw, multisample.alpha_to_one_enable != 0);
            extended.cmd_set_sample_locations_enable(raw, !state.sample_locations.is_empty());
            if !state.sample_locations.is_empty() {
                gpu.extension(ext::sample_locations::Device::new)
                    .cmd_set_sample_locations(raw, &state.locations());
            }
        }
    }

    fn shading_rate(&self) {
        let rate = self.state.shading_rate();
        let set = self
            .gpu
            .extension(khr::fragment_shading_rate::Device::new)
            .fp()
            .cmd_set_fragment_shading_rate_khr;
        // SAFETY: recording.
        unsafe { set(self.raw, &rate.fragment_size, &rate.combiner_ops) };
    }

    fn depth_and_stencil(&self) {
        let device = &self.gpu.device;
        let raw = self.raw;
        let tests = &self.state.core.depth_stencil;
        // SAFETY: recording.
        unsafe {
            device.cmd_set_depth_test_enable(raw, tests.depth_test_enable != 0);
            device.cmd_set_depth_write_enable(raw, tests.depth_write_enable != 0);
            device.cmd_set_depth_compare_op(raw, tests.depth_compare_op);
            device.cmd_set_depth_bounds_test_enable(raw, tests.depth_bounds_test_enable != 0);
            device.cmd_set_depth_bounds(raw, tests.min_depth_bounds, tests.max_depth_bounds);
            device.cmd_set_stencil_test_enable(raw, tests.stencil_test_enable != 0);
            for (face, it) in [
                (vk::StencilFaceFlags::FRONT, tests.front),
                (vk::StencilFaceFlags::BACK, tests.back),
            ] {
                device.cmd_set_stencil_compare_mask(raw, face, it.compare_mask);
                device.cmd_set_stencil_write_mask(raw, face, it.write_mask);
                device.cmd_set_stencil_reference(raw, face, it.reference);
                device.cmd_set_stencil_op(raw, face, it.fail_op, it.pass_op, it.depth_fail_op, it.compare_op);
            }
        }
    }

    fn blending(&self) {
        let Self {
            gpu,
            ref extended,
            raw,
            state,
        } = *self;
        let set_write_enables = gpu
            .extension(ext::color_write_enable::Device::new)
            .fp()
            .cmd_set_color_write_enable_ext;
        let enables = state.write_enables();
        // SAFETY: recording, and the list has the length that is given.
        unsafe {
            extended.cmd_set_logic_op_enable(raw, state.core.blend.logic_op_enable != 0);
            extended.cmd_set_logic_op(raw, state.core.blend.logic_op);
            gpu.device
                .cmd_set_blend_constants(raw, &state.core.blend.blend_constants);
            set_write_enables(raw, enables.len() as u32, enables.as_ptr());
            for (index, blend) in (0..).zip(&state.core.blends) {
                extended.cmd_set_color_blend_enable(raw, index, &[blend.blend_enable]);
                extended.cmd_set_color_write_mask(raw, index, &[blend.color_write_mask]);
                match &state.advanced_blend {
                    Some(parameters) => {
                        extended.cmd_set_color_blend_advanced(raw, index, &[advanced(blend, parameters)])
                    }
                    None => extended.cmd_set_color_blend_equation(raw, index, &[equation(blend)]),
                }
            }
        }
    }
}

fn equation(blend: &vk::PipelineColorBlendAttachmentState) -> vk::ColorBlendEquationEXT {
    vk::ColorBlendEquationEXT {
        src_color_blend_factor: blend.src_color_blend_factor,
        dst_color_blend_factor: blend.dst_color_blend_factor,
        color_blend_op: blend.color_blend_op,
        src_alpha_blend_factor: blend.src_alpha_blend_factor,
        dst_alpha_blend_factor: blend.dst_alpha_blend_factor,
        alpha_blend_op: blend.alpha_blend_op,
    }
}

fn advanced(
    blend: &vk::PipelineColorBlendAttachmentState,
    parameters: &vk::PipelineColorBlendAdvancedStateCreateInfoEXT<'_>,
) -> vk::ColorBlendAdvancedEXT {
    vk::ColorBlendAdvancedEXT {
        advanced_blend_op: blend.color_blend_op,
        src_premultiplied: parameters.src_premultiplied,
        dst_premultiplied: parameters.dst_premultiplied,
        blend_overlap: parameters.blend_overlap,
        clamp_results: vk::FALSE,
    }
}
