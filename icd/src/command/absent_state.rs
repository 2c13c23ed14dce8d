//! The `vkCmdSet*` commands of features that the device lacks.
//!
//! Shader objects and extended dynamic state 3 bring these commands whether or not the features exist. Such a feature
//! may be set to off, and its parameters then have no effect.

use ash::vk;
use device::Error;
use device::command::CommandBuffer;

use crate::abi::entry_points;

/// Defines the entry points, each of which both extensions provide.
macro_rules! commands {
    ($($signature:ident => $function:path;)*) => {
        entry_points! { $($signature => $function ["VK_EXT_extended_dynamic_state3", "VK_EXT_shader_object"];)* }
    };
}

commands! {
    PFN_vkCmdSetConservativeRasterizationModeEXT => conservative_rasterization;
    PFN_vkCmdSetExtraPrimitiveOverestimationSizeEXT => parameter::<f32>;
    PFN_vkCmdSetViewportWScalingEnableNV => w_scaling;
    PFN_vkCmdSetViewportSwizzleNV => viewport_swizzle;
    PFN_vkCmdSetCoverageToColorEnableNV => coverage_to_color;
    PFN_vkCmdSetCoverageToColorLocationNV => parameter::<u32>;
    PFN_vkCmdSetCoverageModulationModeNV => coverage_modulation;
    PFN_vkCmdSetCoverageModulationTableEnableNV => parameter::<bool>;
    PFN_vkCmdSetCoverageModulationTableNV => modulation_table;
    PFN_vkCmdSetCoverageReductionModeNV => parameter::<vk::CoverageReductionModeNV>;
    PFN_vkCmdSetShadingRateImageEnableNV => shading_rate_image;
    PFN_vkCmdSetRepresentativeFragmentTestEnableNV => representative_fragment_test;
}

fn switch(commands: &mut CommandBuffer, on: bool, extension: &str) {
    if on {
        commands.fail(Error::invalid(format!(
            "a command needs {extension}, which is not supported"
        )));
    }
}

fn parameter<T>(_: &mut CommandBuffer, _: T) {}

fn modulation_table(_: &mut CommandBuffer, _: u32, _: *const f32) {}

fn conservative_rasterization(commands: &mut CommandBuffer, mode: vk::ConservativeRasterizationModeEXT) {
    switch(
        commands,
        mode != vk::ConservativeRasterizationModeEXT::DISABLED,
        "VK_EXT_conservative_rasterization",
    );
}

fn w_scaling(commands: &mut CommandBuffer, on: bool) {
    switch(commands, on, "VK_NV_clip_space_w_scaling");
}

fn viewport_swizzle(commands: &mut CommandBuffer, _: u32, count: u32, _: *const vk::ViewportSwizzleNV) {
    switch(commands, count > 0, "VK_NV_viewport_swizzle");
}

fn coverage_to_color(commands: &mut CommandBuffer, on: bool) {
    switch(commands, on, "VK_NV_fragment_coverage_to_color");
}

fn coverage_modulation(commands: &mut CommandBuffer, mode: vk::CoverageModulationModeNV) {
    switch(
        commands,
        mode != vk::CoverageModulationModeNV::NONE,
        "VK_NV_framebuffer_mixed_samples",
    );
}

fn shading_rate_image(commands: &mut CommandBuffer, on: bool) {
    switch(commands, on, "VK_NV_shading_rate_image");
}

fn representative_fragment_test(commands: &mut CommandBuffer, on: bool) {
    switch(commands, on, "VK_NV_representative_fragment_test");
}
