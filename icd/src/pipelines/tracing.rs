//! Ray tracing pipelines: their creation, their groups, and the commands that trace rays.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, PipelineCreateFlags2KHR as Flags, StridedDeviceAddressRegionKHR as Region};
use compiler::Shader;
use compiler::ir::ShaderStage;
use device::command::{CommandBuffer, LaunchArguments};
use device::pipelines::{Group, Handle, Kind, MAX_RECURSION_DEPTH, Pipeline, Tracing, TracingOptions, stack_size};
use device::stages::flag_of;
use device::tracing::{Launch, Table};
use device::{Error, Result};
use pipeline::ray::ray_flags;

use super::builder::{Builder, Description};
use super::cache::PipelineCache;
use super::create;
use crate::abi::{Allocator, Object, entry_points, slice, slice_mut};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkCreateRayTracingPipelinesKHR => create ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkGetRayTracingShaderGroupHandlesKHR => get_handles ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkGetRayTracingCaptureReplayShaderGroupHandlesKHR => get_handles ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkGetRayTracingShaderGroupStackSizeKHR => get_stack_size ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkCmdSetRayTracingPipelineStackSizeKHR => CommandBuffer::set_stack_size ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkCmdTraceRaysKHR => trace ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkCmdTraceRaysIndirectKHR => trace_indirect ["VK_KHR_ray_tracing_pipeline"];
    PFN_vkCmdTraceRaysIndirect2KHR => trace_indirect2 ["VK_KHR_ray_tracing_maintenance1"];
}

/// The stages that each member of a group may have, in the order of `VkShaderGroupShaderKHR`.
const MEMBERS: [&[ShaderStage]; 4] = [
    &[ShaderStage::RayGeneration, ShaderStage::Miss, ShaderStage::Callable],
    &[ShaderStage::ClosestHit],
    &[ShaderStage::AnyHit],
    &[ShaderStage::Intersection],
];

impl Description for vk::RayTracingPipelineCreateInfoKHR<'_> {
    fn flags(&self) -> vk::PipelineCreateFlags {
        self.flags
    }

    fn build(&self, builder: &mut Builder) -> Result<Kind> {
        // SAFETY: valid usage: the structures are null or valid, and the arrays have their counts.
        let (stages, groups, libraries, dynamic) = unsafe {
            let libraries = self.p_library_info.as_ref().copied().unwrap_or_default();
            let dynamic = self.p_dynamic_state.as_ref().copied().unwrap_or_default();
            (
                slice(self.p_stages, self.stage_count),
                slice(self.p_groups, self.group_count),
                slice(libraries.p_libraries, libraries.library_count),
                slice(dynamic.p_dynamic_states, dynamic.dynamic_state_count),
            )
        };
        let options = TracingOptions {
            recursion_depth: self.max_pipeline_ray_recursion_depth.min(MAX_RECURSION_DEPTH),
            ray_flags: added_ray_flags(builder.flags),
            has_dynamic_stack: dynamic.contains(&vk::DynamicState::RAY_TRACING_PIPELINE_STACK_SIZE_KHR),
        };
        // SAFETY: valid usage: the libraries are alive.
        let libraries = libraries.iter().map(|library| tracing(unsafe { library.get() }));
        let libraries: Vec<&Tracing> = libraries.collect::<Result<_>>()?;

        let mut shaders = builder.compile(&Vec::from_iter(stages), self.layout)?;
        for library in &libraries {
            shaders.extend_from_slice(&library.stages);
            if let Some(cache) = builder.cache {
                cache.keep(library.stages.iter());
            }
        }

        let groups = if builder.wants_only_key() { &[] } else { groups };
        let mut groups: Vec<Group> = groups.iter().map(|info| group(info, &shaders)).collect::<Result<_>>()?;
        groups.extend(libraries.iter().flat_map(|library| library.groups.iter().cloned()));
        Ok(Kind::Tracing(Box::new(Tracing::new(shaders, groups, options))))
    }
}

fn added_ray_flags(flags: Flags) -> u32 {
    let pairs = [
        (Flags::RAY_TRACING_SKIP_TRIANGLES, ray_flags::SKIP_TRIANGLES),
        (Flags::RAY_TRACING_SKIP_AABBS, ray_flags::SKIP_BOXES),
    ];
    let set = pairs.into_iter().filter(|&(flag, _)| flags.contains(flag));
    set.map(|(_, ray_flag)| ray_flag).sum()
}

/// The group that a description makes of a pipeline's shaders.
fn group(info: &vk::RayTracingShaderGroupCreateInfoKHR, shaders: &[Arc<Shader>]) -> Result<Group> {
    use vk::RayTracingShaderGroupTypeKHR as Type;
    let indices = [
        info.general_shader,
        info.closest_hit_shader,
        info.any_hit_shader,
        info.intersection_shader,
    ];
    let used = match info.ty {
        Type::GENERAL => 0..1,
        Type::TRIANGLES_HIT_GROUP => 1..3,
        _ => 1..4,
    };
    let member = |member: usize| {
        let index = indices[member];
        let shader = shaders.get(index as usize).ok_or_else(|| {
            let count = shaders.len();
            Error::invalid(format!("a shader group names stage {index}, but there are {count}"))
        })?;
        if !MEMBERS[member].contains(&shader.stage()) {
            let flag = flag_of(shader.stage());
            let member = vk::ShaderGroupShaderKHR::from_raw(member as i32);
            return Err(Error::invalid(format!(
                "a shader group names the {flag:?} stage {index} as its {member:?} shader"
            )));
        }
        Ok(shader.clone())
    };
    let members = used.filter(|&member| indices[member] != vk::SHADER_UNUSED_KHR);
    let mut group = Group::new(members.map(member).collect::<Result<_>>()?);
    // SAFETY: valid usage: it is null, or leads to a handle that was captured.
    if let Some(handle) = unsafe { info.p_shader_group_capture_replay_handle.cast::<Handle>().as_ref() } {
        group.handle = *handle;
    }
    Ok(group)
}

fn tracing(pipeline: &Pipeline) -> Result<&Tracing> {
    match &pipeline.kind {
        Kind::Tracing(tracing) => Ok(tracing),
        _ => Err(Error::invalid(format!("{} does not trace rays", pipeline.describe()))),
    }
}

fn create(
    device: &LogicalDevice,
    operation: vk::DeferredOperationKHR,
    cache: Option<&PipelineCache>,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR,
    allocator: Allocator,
    out: *mut vk::Pipeline,
) -> vk::Result {
    match create::create(device, cache, count, infos, allocator, out) {
        vk::Result::SUCCESS => crate::rays::deferred::outcome(operation),
        other => other,
    }
}

/// Some of the groups of a pipeline.
fn groups(pipeline: &Pipeline, first: u32, count: u32) -> Result<&[Group]> {
    let all = &tracing(pipeline)?.groups;
    let end = first as usize + count as usize;
    all.get(first as usize..end).ok_or_else(|| {
        let (name, length) = (pipeline.describe(), all.len());
        Error::invalid(format!(
            "shader groups {first}..{end} are asked of {name}, which has {length}"
        ))
    })
}

fn get_handles(
    _: vk::Device,
    pipeline: &Pipeline,
    first: u32,
    count: u32,
    size: usize,
    out: *mut c_void,
) -> Result<()> {
    let groups = groups(pipeline, first, count)?;
    if size < groups.len() * size_of::<Handle>() {
        return Err(Error::invalid(format!(
            "{size} bytes are too few for the handles of {count} shader groups"
        )));
    }
    // SAFETY: valid usage: room for as many bytes as the size says.
    let out = unsafe { slice_mut(out.cast::<Handle>(), count) };
    out.iter_mut().zip(groups).for_each(|(out, group)| *out = group.handle);
    Ok(())
}

fn get_stack_size(_: vk::Device, pipeline: &Pipeline, group: u32, member: vk::ShaderGroupShaderKHR) -> u64 {
    let stages = MEMBERS.get(member.as_raw() as usize).copied().unwrap_or_default();
    let groups = groups(pipeline, group, 1).inspect_err(|error| _ = error.report());
    let mut shaders = groups.into_iter().flat_map(|groups| &groups[0].shaders);
    let shader = shaders.find(|shader| stages.contains(&shader.stage()));
    shader.map_or(0, |shader| stack_size(shader).into())
}

/// The arguments of a launch with the tables for ray generation, misses, hits and callable shaders.
fn launch([generation, miss, hit, callable]: [&Region; 4], size: [u32; 3]) -> Launch {
    let table = |region: &Region| Table {
        address: region.device_address,
        size: region.size,
        stride: region.stride,
    };
    Launch {
        generation: [generation.device_address, generation.size],
        miss: table(miss),
        hit: table(hit),
        callable: table(callable),
        size,
        padding: 0,
    }
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
fn trace(
    commands: &mut CommandBuffer,
    generation: &Region,
    miss: &Region,
    hit: &Region,
    callable: &Region,
    width: u32,
    height: u32,
    depth: u32,
) {
    let launch = launch([generation, miss, hit, callable], [width, height, depth]);
    // SAFETY: valid usage: the tables are alive when the commands execute.
    unsafe { commands.trace_rays(LaunchArguments::Direct(launch)) };
}

fn trace_indirect(
    commands: &mut CommandBuffer,
    generation: &Region,
    miss: &Region,
    hit: &Region,
    callable: &Region,
    size: vk::DeviceAddress,
) {
    let launch = launch([generation, miss, hit, callable], [0; 3]);
    // SAFETY: valid usage: the tables and the size are alive when the commands execute.
    unsafe { commands.trace_rays(LaunchArguments::IndirectSize(launch, size)) };
}

fn trace_indirect2(commands: &mut CommandBuffer, arguments: vk::DeviceAddress) {
    // SAFETY: valid usage: the arguments and their tables are alive when the commands execute.
    unsafe { commands.trace_rays(LaunchArguments::Indirect(arguments)) };
}
