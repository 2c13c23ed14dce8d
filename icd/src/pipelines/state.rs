//! The fixed-function state in a graphics pipeline's description.
//!
//! A pointer that the specification calls ignored may be anything, so each is read only under its conditions.

use ash::vk::{self, DynamicState as D, GraphicsPipelineLibraryFlagsEXT as Parts};
use device::Result;
use device::pipelines::{DynamicState, States};
use device::state::{
    AttachmentBlend, Attribute, DepthBias, DepthStencil, Equation, MAX_COLOR_ATTACHMENTS, MAX_SAMPLES, MAX_VIEWPORTS,
    Shading, ShadingRate,
};

use crate::abi::{Chain, Object, slice};

/// Copies items to `first` and on, as far as they fit. Returns how many did.
pub fn copy_into<T: Copy>(to: &mut [T], first: u32, items: &[T]) -> usize {
    to.iter_mut()
        .skip(first as usize)
        .zip(items)
        .map(|(to, item)| *to = *item)
        .count()
}

/// The number of samples, within what the driver has.
pub fn sample_count(samples: vk::SampleCountFlags) -> u32 {
    samples.as_raw().clamp(1, MAX_SAMPLES as u32).next_power_of_two()
}

/// Sample locations in sixteenths of a pixel.
pub fn locations(info: &vk::SampleLocationsInfoEXT) -> [[u8; 2]; MAX_SAMPLES] {
    // SAFETY: valid usage: as many locations as their count.
    let given = unsafe { slice(info.p_sample_locations, info.sample_locations_count) };
    std::array::from_fn(|sample| {
        given
            .get(sample)
            .map_or([8; 2], |at| [at.x, at.y].map(|x| ((x * 16.0) as u8).min(15)))
    })
}

/// The pipeline's shading rate and its combiners.
pub fn shading(size: vk::Extent2D, combiners: [vk::FragmentShadingRateCombinerOpKHR; 2]) -> Shading {
    Shading {
        rate: ShadingRate::of_size([size.width, size.height]),
        combiners,
    }
}

/// One bit for each attachment, set for those past the list.
pub fn write_enables(enables: &[vk::Bool32]) -> u8 {
    enables
        .iter()
        .rev()
        .fold(!0, |bits, &enable| bits << 1 | u8::from(enable != vk::FALSE))
}

/// Describes a vertex buffer binding.
pub fn set_binding(state: &mut DynamicState, binding: u32, stride: u32, rate: vk::VertexInputRate, divisor: u32) {
    let binding = binding as usize;
    if let Some(buffer) = state.vertex_buffers.get_mut(binding) {
        buffer.stride = stride.into();
        state.fixed.vertex_input.divisors[binding] = (rate == vk::VertexInputRate::INSTANCE).then_some(divisor);
        state.vertex_bindings = state.vertex_bindings.max(binding + 1);
    }
}

/// Describes a vertex attribute.
pub fn set_attribute(state: &mut DynamicState, location: u32, binding: u32, format: vk::Format, offset: u32) {
    if let Some(attribute) = state.fixed.vertex_input.attributes.get_mut(location as usize) {
        *attribute = Attribute {
            format,
            binding,
            offset,
        };
    }
}

fn on(value: vk::Bool32) -> bool {
    value != vk::FALSE
}

/// Reads the state of these parts, and returns the parts that count: a pipeline that discards has no fragment parts.
pub fn read(
    info: &vk::GraphicsPipelineCreateInfo,
    mut parts: Parts,
    dynamic: States,
    tessellates: bool,
    state: &mut DynamicState,
) -> Result<Parts> {
    // SAFETY: valid usage: under the condition that guards it, each pointer is null or valid.
    unsafe {
        if parts.contains(Parts::VERTEX_INPUT_INTERFACE) {
            if !dynamic.contains(D::VERTEX_INPUT_EXT) {
                info.p_vertex_input_state
                    .as_ref()
                    .inspect(|info| vertex_input(info, state));
            }
            if let Some(info) = info.p_input_assembly_state.as_ref() {
                state.fixed.assembly.topology = info.topology;
                state.fixed.assembly.primitive_restart = on(info.primitive_restart_enable);
            }
        }
        if let Some(info) = info.find::<vk::PipelineFragmentShadingRateStateCreateInfoKHR>() {
            state.fixed.shading = shading(info.fragment_size, info.combiner_ops);
        }
        if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
            info.p_rasterization_state
                .as_ref()
                .inspect(|info| rasterization(info, state));
            if tessellates && let Some(info) = info.p_tessellation_state.as_ref() {
                let origin = info.find::<vk::PipelineTessellationDomainOriginStateCreateInfo>();
                state.fixed.assembly.patch_control_points = info.patch_control_points;
                state.fixed.assembly.domain_origin = origin.map(|it| it.domain_origin).unwrap_or_default();
            }
            if state.fixed.raster.discard && !dynamic.contains(D::RASTERIZER_DISCARD_ENABLE) {
                parts &= !(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE);
            } else {
                info.p_viewport_state
                    .as_ref()
                    .inspect(|info| viewports(info, dynamic, state));
            }
        }
        if !parts.intersects(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE) {
            return Ok(parts);
        }
        let targets = Targets::of(info, parts)?;
        info.p_multisample_state
            .as_ref()
            .inspect(|info| multisample(info, dynamic, state));
        if parts.contains(Parts::FRAGMENT_SHADER) && (targets.depth || targets.stencil) {
            info.p_depth_stencil_state
                .as_ref()
                .inspect(|info| depth_stencil(info, &targets, state));
        }
        if parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) && targets.colors.contains(&true) {
            info.p_color_blend_state
                .as_ref()
                .inspect(|info| blend(info, dynamic, &targets, state));
        }
    }
    Ok(parts)
}

/// The attachments that a pipeline may write.
struct Targets {
    colors: [bool; MAX_COLOR_ATTACHMENTS],
    depth: bool,
    stencil: bool,
}

impl Targets {
    fn of(info: &vk::GraphicsPipelineCreateInfo, parts: Parts) -> Result<Self> {
        // SAFETY: valid usage: with a fragment part, the render pass is null or alive.
        if let Some(pass) = unsafe { info.render_pass.try_get() } {
            let subpass = pass.subpass(info.subpass as usize)?;
            let depth = subpass.depth_stencil.is_some();
            return Ok(Self {
                colors: subpass.colors.map(|color| color.is_some()),
                depth,
                stencil: depth,
            });
        }
        if !parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) {
            return Ok(Self {
                colors: Default::default(),
                depth: true,
                stencil: true,
            });
        }
        // SAFETY: valid usage.
        let formats = unsafe { info.find::<vk::PipelineRenderingCreateInfo>() }
            .copied()
            .unwrap_or_default();
        // SAFETY: valid usage: with the fragment output part, the formats are as many as their count.
        let colors = unsafe { slice(formats.p_color_attachment_formats, formats.color_attachment_count) };
        let defined = |format: &vk::Format| *format != vk::Format::UNDEFINED;
        Ok(Self {
            colors: std::array::from_fn(|index| colors.get(index).is_some_and(defined)),
            depth: defined(&formats.depth_attachment_format),
            stencil: defined(&formats.stencil_attachment_format),
        })
    }
}

fn vertex_input(info: &vk::PipelineVertexInputStateCreateInfo, state: &mut DynamicState) {
    // SAFETY: valid usage.
    let divisors = unsafe { info.find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>() }
        .copied()
        .unwrap_or_default();
    // SAFETY: valid usage: each array has its count.
    let (bindings, attributes, divisors) = unsafe {
        (
            slice(
                info.p_vertex_binding_descriptions,
                info.vertex_binding_description_count,
            ),
            slice(
                info.p_vertex_attribute_descriptions,
                info.vertex_attribute_description_count,
            ),
            slice(
                divisors.p_vertex_binding_divisors,
                divisors.vertex_binding_divisor_count,
            ),
        )
    };
    for it in bindings {
        let divisor = divisors
            .iter()
            .find(|divisor| divisor.binding == it.binding)
            .map_or(1, |it| it.divisor);
        set_binding(state, it.binding, it.stride, it.input_rate, divisor);
    }
    attributes
        .iter()
        .for_each(|it| set_attribute(state, it.location, it.binding, it.format, it.offset));
}

fn rasterization(info: &vk::PipelineRasterizationStateCreateInfo, state: &mut DynamicState) {
    // SAFETY: valid usage.
    let lines = unsafe { info.find::<vk::PipelineRasterizationLineStateCreateInfoKHR>() }
        .copied()
        .unwrap_or_default();
    // SAFETY: valid usage.
    let bias = unsafe { info.find::<vk::DepthBiasRepresentationInfoEXT>() }
        .copied()
        .unwrap_or_default();
    // SAFETY: valid usage.
    let stream = unsafe { info.find::<vk::PipelineRasterizationStateStreamCreateInfoEXT>() };
    // SAFETY: valid usage.
    let clip = unsafe { info.find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>() };
    state.fixed.raster = device::state::Raster {
        discard: on(info.rasterizer_discard_enable),
        stream: stream.map_or(0, |it| it.rasterization_stream),
        polygon_mode: info.polygon_mode,
        cull_mode: info.cull_mode,
        front_face: info.front_face,
        depth_clamp: on(info.depth_clamp_enable),
        depth_clip: clip.map(|it| on(it.depth_clip_enable)),
        depth_bias_enable: on(info.depth_bias_enable),
        depth_bias: DepthBias {
            constant: info.depth_bias_constant_factor,
            clamp: info.depth_bias_clamp,
            slope: info.depth_bias_slope_factor,
            representation: bias.depth_bias_representation,
            exact: on(bias.depth_bias_exact),
        },
        line_width: info.line_width,
        line_mode: lines.line_rasterization_mode,
        line_stipple_enable: on(lines.stippled_line_enable),
        line_stipple_factor: lines.line_stipple_factor,
        line_stipple_pattern: lines.line_stipple_pattern,
        ..state.fixed.raster
    };
    // SAFETY: valid usage.
    if let Some(provoking) = unsafe { info.find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>() } {
        state.fixed.assembly.provoking_vertex = provoking.provoking_vertex_mode;
    }
}

fn viewports(info: &vk::PipelineViewportStateCreateInfo, dynamic: States, state: &mut DynamicState) {
    state.viewport_count = MAX_VIEWPORTS.min(info.viewport_count as usize);
    state.scissor_count = MAX_VIEWPORTS.min(info.scissor_count as usize);
    if !dynamic.contains(D::VIEWPORT) {
        // SAFETY: valid usage: static viewports are as many as their count.
        copy_into(&mut state.viewports, 0, unsafe {
            slice(info.p_viewports, info.viewport_count)
        });
    }
    if !dynamic.contains(D::SCISSOR) {
        // SAFETY: valid usage: static scissors are as many as their count.
        copy_into(&mut state.scissors, 0, unsafe {
            slice(info.p_scissors, info.scissor_count)
        });
    }
    // SAFETY: valid usage.
    let control = unsafe { info.find::<vk::PipelineViewportDepthClipControlCreateInfoEXT>() };
    state.fixed.raster.depth_negative_one_to_one = control.is_some_and(|it| on(it.negative_one_to_one));
}

fn multisample(info: &vk::PipelineMultisampleStateCreateInfo, dynamic: States, state: &mut DynamicState) {
    let state = &mut state.fixed.multisample;
    state.samples = sample_count(info.rasterization_samples);
    let most = if dynamic.contains(D::RASTERIZATION_SAMPLES_EXT) {
        MAX_SAMPLES as u32
    } else {
        state.samples
    };
    state.sample_shading_enable = on(info.sample_shading_enable);
    state.sample_shading = state.sample_shading_enable && info.min_sample_shading * most as f32 > 1.0;
    if !dynamic.contains(D::SAMPLE_MASK_EXT) {
        // SAFETY: valid usage: a static mask is null or has a word.
        state.sample_mask = *unsafe { info.p_sample_mask.as_ref() }.unwrap_or(&!0);
    }
    (state.alpha_to_coverage, state.alpha_to_one) = (on(info.alpha_to_coverage_enable), on(info.alpha_to_one_enable));
    // SAFETY: valid usage.
    if let Some(custom) = unsafe { info.find::<vk::PipelineSampleLocationsStateCreateInfoEXT>() } {
        state.sample_locations_enable = on(custom.sample_locations_enable);
        let may_be_used = state.sample_locations_enable || dynamic.contains(D::SAMPLE_LOCATIONS_ENABLE_EXT);
        if may_be_used && !dynamic.contains(D::SAMPLE_LOCATIONS_EXT) {
            state.sample_locations = locations(&custom.sample_locations_info);
        }
    }
}

fn depth_stencil(info: &vk::PipelineDepthStencilStateCreateInfo, targets: &Targets, state: &mut DynamicState) {
    state.fixed.depth_stencil = DepthStencil {
        depth_test: targets.depth && on(info.depth_test_enable),
        depth_write: on(info.depth_write_enable),
        depth_compare: info.depth_compare_op,
        bounds_test: targets.depth && on(info.depth_bounds_test_enable),
        bounds: [info.min_depth_bounds, info.max_depth_bounds],
        stencil_test: targets.stencil && on(info.stencil_test_enable),
        front: info.front,
        back: info.back,
    };
}

fn blend(info: &vk::PipelineColorBlendStateCreateInfo, dynamic: States, targets: &Targets, state: &mut DynamicState) {
    let state = &mut state.fixed.blend;
    (state.logic_op_enable, state.logic_op, state.constants) =
        (on(info.logic_op_enable), info.logic_op, info.blend_constants);
    // SAFETY: valid usage.
    if let Some(writes) = unsafe { info.find::<vk::PipelineColorWriteCreateInfoEXT>() }
        && !dynamic.contains(D::COLOR_WRITE_ENABLE_EXT)
    {
        // SAFETY: valid usage: as many values as their count.
        state.write_enable = write_enables(unsafe { slice(writes.p_color_write_enables, writes.attachment_count) });
    }
    if [
        D::COLOR_BLEND_ENABLE_EXT,
        D::COLOR_BLEND_EQUATION_EXT,
        D::COLOR_WRITE_MASK_EXT,
    ]
    .iter()
    .all(|&it| dynamic.contains(it))
    {
        return;
    }
    // SAFETY: valid usage.
    let advanced = unsafe { info.find::<vk::PipelineColorBlendAdvancedStateCreateInfoEXT>() };
    // SAFETY: valid usage: unless all their state is dynamic, the attachments are as many as their count.
    let attachments = unsafe { slice(info.p_attachments, info.attachment_count) };
    for ((blend, it), _) in state
        .attachments
        .iter_mut()
        .zip(attachments)
        .zip(targets.colors)
        .filter(|(_, used)| *used)
    {
        *blend = AttachmentBlend {
            enable: on(it.blend_enable),
            color: Equation {
                source: it.src_color_blend_factor,
                destination: it.dst_color_blend_factor,
                op: it.color_blend_op,
            },
            alpha: Equation {
                source: it.src_alpha_blend_factor,
                destination: it.dst_alpha_blend_factor,
                op: it.alpha_blend_op,
            },
            write_mask: it.color_write_mask,
            straight_source: advanced.is_some_and(|it| !on(it.src_premultiplied)),
            straight_destination: advanced.is_some_and(|it| !on(it.dst_premultiplied)),
            overlap: advanced.map(|it| it.blend_overlap).unwrap_or_default(),
        };
    }
}
