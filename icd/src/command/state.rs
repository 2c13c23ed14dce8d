//! The `vkCmdSet*` commands.

use ash::vk;
use device::command::CommandBuffer;
use device::state::{AttachmentBlend, DepthBias, Equation};

use crate::abi::{Chain, entry_points, slice};
use crate::pipelines::state::{copy_into, locations, sample_count, set_attribute, set_binding};

entry_points! {
    PFN_vkCmdSetLineWidth => line_width [1.0];
    PFN_vkCmdSetCullMode => cull_mode [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetFrontFace => front_face [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetPrimitiveTopology => topology [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthTestEnable => depth_test [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthWriteEnable => depth_write [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthCompareOp => depth_compare [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthBoundsTestEnable => bounds_test [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetStencilTestEnable => stencil_test [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetRasterizerDiscardEnable => discard [1.3, "VK_EXT_extended_dynamic_state2", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthBiasEnable => depth_bias_enable [1.3, "VK_EXT_extended_dynamic_state2", "VK_EXT_shader_object"];
    PFN_vkCmdSetPrimitiveRestartEnable => primitive_restart
        [1.3, "VK_EXT_extended_dynamic_state2", "VK_EXT_shader_object"];
    PFN_vkCmdSetPatchControlPointsEXT => patch_control_points
        ["VK_EXT_extended_dynamic_state2", "VK_EXT_shader_object"];
    PFN_vkCmdSetLogicOpEXT => logic_op ["VK_EXT_extended_dynamic_state2", "VK_EXT_shader_object"];
    PFN_vkCmdSetTessellationDomainOriginEXT => domain_origin ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetProvokingVertexModeEXT => provoking_vertex ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthClampEnableEXT => depth_clamp ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthClipEnableEXT => depth_clip ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthClipNegativeOneToOneEXT => depth_negative_one_to_one
        ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetPolygonModeEXT => polygon_mode ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetRasterizationStreamEXT => raster_stream ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetLineRasterizationModeEXT => line_mode ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetLineStippleEnableEXT => line_stipple_enable ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetAlphaToCoverageEnableEXT => alpha_to_coverage
        ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetAlphaToOneEnableEXT => alpha_to_one ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetSampleLocationsEnableEXT => sample_locations_enable
        ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetLogicOpEnableEXT => logic_op_enable ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetViewport => viewports [1.0];
    PFN_vkCmdSetScissor => scissors [1.0];
    PFN_vkCmdSetViewportWithCount => viewports_with_count
        [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetScissorWithCount => scissors_with_count [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetDepthBias => depth_bias [1.0];
    PFN_vkCmdSetDepthBias2EXT => depth_bias2 ["VK_EXT_depth_bias_control"];
    PFN_vkCmdSetBlendConstants => blend_constants [1.0];
    PFN_vkCmdSetDepthBounds => depth_bounds [1.0];
    PFN_vkCmdSetStencilCompareMask => stencil_compare_mask [1.0];
    PFN_vkCmdSetStencilWriteMask => stencil_write_mask [1.0];
    PFN_vkCmdSetStencilReference => stencil_reference [1.0];
    PFN_vkCmdSetStencilOp => stencil_op [1.3, "VK_EXT_extended_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetLineStippleKHR => line_stipple [1.4, "VK_KHR_line_rasterization", "VK_EXT_line_rasterization"];
    PFN_vkCmdSetVertexInputEXT => vertex_input ["VK_EXT_vertex_input_dynamic_state", "VK_EXT_shader_object"];
    PFN_vkCmdSetRasterizationSamplesEXT => samples ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetSampleMaskEXT => sample_mask ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetSampleLocationsEXT => sample_locations ["VK_EXT_sample_locations"];
    PFN_vkCmdSetColorWriteEnableEXT => write_enables ["VK_EXT_color_write_enable"];
    PFN_vkCmdSetColorBlendEnableEXT => blend_enables ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetColorBlendEquationEXT => blend_equations ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetColorBlendAdvancedEXT => advanced_blends ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetColorWriteMaskEXT => write_masks ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];
    PFN_vkCmdSetAttachmentFeedbackLoopEnableEXT => feedback_loops ["VK_EXT_attachment_feedback_loop_dynamic_state"];
}

/// Defines the commands that set one field to their one argument.
macro_rules! setters {
    ($($name:ident($ty:ty) => $group:ident.$field:ident;)*) => {$(
        fn $name(commands: &mut CommandBuffer, value: $ty) {
            commands.state_mut().$group.$field = value.into();
        }
    )*};
}

setters! {
    line_width(f32) => raster.line_width;
    cull_mode(vk::CullModeFlags) => raster.cull_mode;
    front_face(vk::FrontFace) => raster.front_face;
    topology(vk::PrimitiveTopology) => assembly.topology;
    depth_test(bool) => depth_stencil.depth_test;
    depth_write(bool) => depth_stencil.depth_write;
    depth_compare(vk::CompareOp) => depth_stencil.depth_compare;
    bounds_test(bool) => depth_stencil.bounds_test;
    stencil_test(bool) => depth_stencil.stencil_test;
    discard(bool) => raster.discard;
    depth_bias_enable(bool) => raster.depth_bias_enable;
    primitive_restart(bool) => assembly.primitive_restart;
    patch_control_points(u32) => assembly.patch_control_points;
    logic_op(vk::LogicOp) => blend.logic_op;
    domain_origin(vk::TessellationDomainOrigin) => assembly.domain_origin;
    provoking_vertex(vk::ProvokingVertexModeEXT) => assembly.provoking_vertex;
    depth_clamp(bool) => raster.depth_clamp;
    depth_clip(bool) => raster.depth_clip;
    depth_negative_one_to_one(bool) => raster.depth_negative_one_to_one;
    polygon_mode(vk::PolygonMode) => raster.polygon_mode;
    raster_stream(u32) => raster.stream;
    line_mode(vk::LineRasterizationModeKHR) => raster.line_mode;
    line_stipple_enable(bool) => raster.line_stipple_enable;
    alpha_to_coverage(bool) => multisample.alpha_to_coverage;
    alpha_to_one(bool) => multisample.alpha_to_one;
    sample_locations_enable(bool) => multisample.sample_locations_enable;
    logic_op_enable(bool) => blend.logic_op_enable;
}

fn viewports(commands: &mut CommandBuffer, first: u32, count: u32, viewports: *const vk::Viewport) {
    // SAFETY: valid usage: `count` viewports.
    copy_into(&mut commands.arrays_mut().viewports, first, unsafe {
        slice(viewports, count)
    });
}

fn scissors(commands: &mut CommandBuffer, first: u32, count: u32, scissors: *const vk::Rect2D) {
    // SAFETY: valid usage: `count` scissors.
    copy_into(&mut commands.arrays_mut().scissors, first, unsafe {
        slice(scissors, count)
    });
}

fn viewports_with_count(commands: &mut CommandBuffer, count: u32, viewports: *const vk::Viewport) {
    let state = commands.arrays_mut();
    // SAFETY: valid usage: `count` viewports.
    state.viewport_count = copy_into(&mut state.viewports, 0, unsafe { slice(viewports, count) });
}

fn scissors_with_count(commands: &mut CommandBuffer, count: u32, scissors: *const vk::Rect2D) {
    let state = commands.arrays_mut();
    // SAFETY: valid usage: `count` scissors.
    state.scissor_count = copy_into(&mut state.scissors, 0, unsafe { slice(scissors, count) });
}

fn depth_bias(commands: &mut CommandBuffer, constant: f32, clamp: f32, slope: f32) {
    commands.state_mut().raster.depth_bias = DepthBias {
        constant,
        clamp,
        slope,
        ..DepthBias::default()
    };
}

fn depth_bias2(commands: &mut CommandBuffer, info: &vk::DepthBiasInfoEXT) {
    depth_bias(
        commands,
        info.depth_bias_constant_factor,
        info.depth_bias_clamp,
        info.depth_bias_slope_factor,
    );
    // SAFETY: valid usage.
    if let Some(control) = unsafe { info.find::<vk::DepthBiasRepresentationInfoEXT>() } {
        let bias = &mut commands.state_mut().raster.depth_bias;
        (bias.representation, bias.exact) = (control.depth_bias_representation, control.depth_bias_exact != vk::FALSE);
    }
}

fn blend_constants(commands: &mut CommandBuffer, constants: &[f32; 4]) {
    commands.state_mut().blend.constants = *constants;
}

fn depth_bounds(commands: &mut CommandBuffer, min: f32, max: f32) {
    commands.state_mut().depth_stencil.bounds = [min, max];
}

fn faces(commands: &mut CommandBuffer, faces: vk::StencilFaceFlags) -> impl Iterator<Item = &mut vk::StencilOpState> {
    let state = &mut commands.state_mut().depth_stencil;
    let both = [
        (vk::StencilFaceFlags::FRONT, &mut state.front),
        (vk::StencilFaceFlags::BACK, &mut state.back),
    ];
    both.into_iter()
        .filter_map(move |(face, state)| faces.contains(face).then_some(state))
}

fn stencil_compare_mask(commands: &mut CommandBuffer, which: vk::StencilFaceFlags, mask: u32) {
    faces(commands, which).for_each(|face| face.compare_mask = mask);
}

fn stencil_write_mask(commands: &mut CommandBuffer, which: vk::StencilFaceFlags, mask: u32) {
    faces(commands, which).for_each(|face| face.write_mask = mask);
}

fn stencil_reference(commands: &mut CommandBuffer, which: vk::StencilFaceFlags, reference: u32) {
    faces(commands, which).for_each(|face| face.reference = reference);
}

fn stencil_op(
    commands: &mut CommandBuffer,
    which: vk::StencilFaceFlags,
    fail_op: vk::StencilOp,
    pass_op: vk::StencilOp,
    depth_fail_op: vk::StencilOp,
    compare_op: vk::CompareOp,
) {
    faces(commands, which).for_each(|face| {
        *face = vk::StencilOpState {
            fail_op,
            pass_op,
            depth_fail_op,
            compare_op,
            ..*face
        }
    });
}

fn line_stipple(commands: &mut CommandBuffer, factor: u32, pattern: u16) {
    let raster = &mut commands.state_mut().raster;
    (raster.line_stipple_factor, raster.line_stipple_pattern) = (factor, pattern);
}

fn vertex_input(
    commands: &mut CommandBuffer,
    binding_count: u32,
    bindings: *const vk::VertexInputBindingDescription2EXT,
    attribute_count: u32,
    attributes: *const vk::VertexInputAttributeDescription2EXT,
) {
    commands.state_mut().vertex_input = Default::default();
    let state = commands.arrays_mut();
    // SAFETY: valid usage: each array has its count.
    let (bindings, attributes) = unsafe { (slice(bindings, binding_count), slice(attributes, attribute_count)) };
    bindings
        .iter()
        .for_each(|it| set_binding(state, it.binding, it.stride, it.input_rate, it.divisor));
    attributes
        .iter()
        .for_each(|it| set_attribute(state, it.location, it.binding, it.format, it.offset));
}

fn samples(commands: &mut CommandBuffer, samples: vk::SampleCountFlags) {
    commands.state_mut().multisample.samples = sample_count(samples);
}

fn sample_mask(commands: &mut CommandBuffer, _: vk::SampleCountFlags, mask: Option<&u32>) {
    commands.state_mut().multisample.sample_mask = *mask.unwrap_or(&!0);
}

fn sample_locations(commands: &mut CommandBuffer, info: &vk::SampleLocationsInfoEXT) {
    commands.state_mut().multisample.sample_locations = locations(info);
}

fn write_enables(commands: &mut CommandBuffer, count: u32, enables: *const vk::Bool32) {
    // SAFETY: valid usage: `count` values.
    commands.state_mut().blend.write_enable = crate::pipelines::state::write_enables(unsafe { slice(enables, count) });
}

/// The attachments from `first` on, each with its value.
fn attachments<'a, T>(
    commands: &'a mut CommandBuffer,
    first: u32,
    count: u32,
    values: *const T,
) -> impl Iterator<Item = (&'a mut AttachmentBlend, &'a T)>
where
    T: 'a,
{
    // SAFETY: valid usage: each caller passes on an array of `count` values.
    commands
        .state_mut()
        .blend
        .attachments
        .iter_mut()
        .skip(first as usize)
        .zip(unsafe { slice(values, count) })
}

fn blend_enables(commands: &mut CommandBuffer, first: u32, count: u32, enables: *const vk::Bool32) {
    attachments(commands, first, count, enables).for_each(|(blend, &enable)| blend.enable = enable != vk::FALSE);
}

fn blend_equations(commands: &mut CommandBuffer, first: u32, count: u32, equations: *const vk::ColorBlendEquationEXT) {
    for (blend, it) in attachments(commands, first, count, equations) {
        blend.color = Equation {
            source: it.src_color_blend_factor,
            destination: it.dst_color_blend_factor,
            op: it.color_blend_op,
        };
        blend.alpha = Equation {
            source: it.src_alpha_blend_factor,
            destination: it.dst_alpha_blend_factor,
            op: it.alpha_blend_op,
        };
    }
}

fn advanced_blends(commands: &mut CommandBuffer, first: u32, count: u32, blends: *const vk::ColorBlendAdvancedEXT) {
    for (blend, it) in attachments(commands, first, count, blends) {
        (blend.color.op, blend.alpha.op, blend.overlap) =
            (it.advanced_blend_op, it.advanced_blend_op, it.blend_overlap);
        blend.straight_source = it.src_premultiplied == vk::FALSE;
        blend.straight_destination = it.dst_premultiplied == vk::FALSE;
    }
}

fn write_masks(commands: &mut CommandBuffer, first: u32, count: u32, masks: *const vk::ColorComponentFlags) {
    attachments(commands, first, count, masks).for_each(|(blend, &mask)| blend.write_mask = mask);
}

/// A barrier brings an attachment's memory up to date for any reader, so a loop needs no announcing.
fn feedback_loops(_: vk::CommandBuffer, _: vk::ImageAspectFlags) {}
