//! Creating graphics and compute pipelines.

use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, PipelineCreateFlags2KHR as Flags};
use device::command::CommandBuffer;
use device::pipelines::{Graphics, Kind, Pipeline, States};
use device::stages::Shaders;
use device::{Device, Error, Result};

use super::builder::{Builder, Description};
use super::cache::PipelineCache;
use super::state;
use crate::abi::{Allocator, Chain, Object, entry_points, handle, object, slice, slice_mut};
use crate::logical_device::LogicalDevice;

entry_points! {
    PFN_vkCreateGraphicsPipelines => create::<vk::GraphicsPipelineCreateInfo> [1.0];
    PFN_vkCreateComputePipelines => create::<vk::ComputePipelineCreateInfo> [1.0];
    PFN_vkDestroyPipeline => handle::destroy::<vk::Pipeline> [1.0];
    PFN_vkCmdBindPipeline => bind [1.0];
}

object!(vk::Pipeline => Pipeline);

impl Description for vk::ComputePipelineCreateInfo<'_> {
    fn flags(&self) -> vk::PipelineCreateFlags {
        self.flags
    }

    fn build(&self, builder: &mut Builder) -> Result<Kind> {
        if self.stage.stage != vk::ShaderStageFlags::COMPUTE {
            return Err(Error::invalid(format!(
                "a compute pipeline cannot have a {:?} stage",
                self.stage.stage
            )));
        }
        let mut shaders = Shaders::default();
        shaders.extend(builder.compile(&[&self.stage], self.layout)?);
        Ok(Kind::Compute(shaders))
    }
}

impl Description for vk::GraphicsPipelineCreateInfo<'_> {
    fn flags(&self) -> vk::PipelineCreateFlags {
        self.flags
    }

    fn build(&self, builder: &mut Builder) -> Result<Kind> {
        // SAFETY: valid usage.
        let libraries = unsafe { self.find::<vk::PipelineLibraryCreateInfoKHR>() }
            .copied()
            .unwrap_or_default();
        let shader_parts = Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER;
        // SAFETY: valid usage.
        let mut parts = match unsafe { self.find::<vk::GraphicsPipelineLibraryCreateInfoEXT>() } {
            Some(library) => library.flags,
            None if libraries.library_count > 0 || builder.flags.contains(Flags::LIBRARY) => Parts::empty(),
            None => shader_parts | Parts::VERTEX_INPUT_INTERFACE | Parts::FRAGMENT_OUTPUT_INTERFACE,
        };
        // SAFETY: valid usage: the arrays have their counts, the stages provided that there is a part with shaders.
        let (libraries, dynamic, stages) = unsafe {
            let dynamic = self.p_dynamic_state.as_ref().copied().unwrap_or_default();
            (
                slice(libraries.p_libraries, libraries.library_count)
                    .iter()
                    .map(|library| library.get()),
                States::dynamic(slice(dynamic.p_dynamic_states, dynamic.dynamic_state_count)),
                slice(
                    self.p_stages,
                    if parts.intersects(shader_parts) {
                        self.stage_count
                    } else {
                        0
                    },
                ),
            )
        };
        let mut graphics = Box::<Graphics>::default();
        let tessellates = stages
            .iter()
            .any(|it| it.stage == vk::ShaderStageFlags::TESSELLATION_CONTROL);
        if stages.iter().any(|it| it.stage == vk::ShaderStageFlags::MESH_EXT) || libraries.clone().any(draws_meshes) {
            parts &= !Parts::VERTEX_INPUT_INTERFACE;
        }
        parts = state::read(self, parts, dynamic, tessellates, &mut graphics.state)?;
        graphics.presets = States::of_parts(parts) - dynamic;

        let part = |stage| {
            if stage == vk::ShaderStageFlags::FRAGMENT {
                Parts::FRAGMENT_SHADER
            } else {
                Parts::PRE_RASTERIZATION_SHADERS
            }
        };
        let stages: Vec<_> = stages.iter().filter(|it| parts.contains(part(it.stage))).collect();
        graphics.shaders.extend(builder.compile(&stages, self.layout)?);
        for library in libraries {
            let Kind::Graphics(library) = &library.kind else {
                return Err(Error::invalid("a library of a graphics pipeline is of another kind"));
            };
            graphics.link(library);
            if let Some(cache) = builder.cache {
                cache.keep(library.shaders.iter());
            }
        }
        Ok(Kind::Graphics(graphics))
    }
}

fn draws_meshes(library: &Pipeline) -> bool {
    let (_, shaders) = library.shaders();
    shaders.draw_meshes()
}

/// The pipeline, unless it goes beyond the device's profile.
fn within_profile(logical: &LogicalDevice, pipeline: Pipeline) -> Result<Pipeline> {
    if let (Some(profile), Kind::Compute(shaders)) = (&logical.profile, &pipeline.kind) {
        shaders.iter().try_for_each(|shader| profile.check_workgroup(shader))?;
    }
    Ok(pipeline)
}

pub(super) fn create<T: Description>(
    logical: &LogicalDevice,
    cache: Option<&PipelineCache>,
    count: u32,
    infos: *const T,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: valid usage: `count` descriptions, and room for as many handles.
    let (infos, out) = unsafe { (slice(infos, count), slice_mut(out, count)) };
    out.fill(vk::Pipeline::null());
    let device = &logical.device;
    let mut result = vk::Result::SUCCESS;
    for (info, out) in infos.iter().zip(out) {
        let start = Instant::now();
        let mut builder = Builder::new(device, cache, info);
        let pipeline = builder
            .pipeline(info)
            .and_then(|pipeline| within_profile(logical, pipeline));
        match pipeline.and_then(Object::try_create) {
            Ok(pipeline) => {
                *out = pipeline;
                // SAFETY: valid usage.
                unsafe { info.find() }.inspect(|feedback| write_feedback(device, feedback, start, builder.cache_hit));
            }
            Err(error) => {
                let code = error.report();
                if result.as_raw() >= 0 {
                    result = code;
                }
                if builder.flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    result
}

/// Stages are finished after the call, so only the pipeline as a whole has a time.
fn write_feedback(device: &Device, info: &vk::PipelineCreationFeedbackCreateInfo, start: Instant, cache_hit: bool) {
    use vk::PipelineCreationFeedbackFlags as F;
    let flags = if cache_hit {
        F::VALID | F::APPLICATION_PIPELINE_CACHE_HIT
    } else {
        F::VALID
    };
    let duration = match device.fixed_clock {
        Some(_) => device::clock::TICK,
        None => start.elapsed().as_nanos() as u64,
    };
    // SAFETY: valid usage: room for the pipeline's feedback, and for that of as many stages as the count says.
    unsafe {
        slice_mut(info.p_pipeline_creation_feedback, 1).fill(vk::PipelineCreationFeedback { flags, duration });
        slice_mut(
            info.p_pipeline_stage_creation_feedbacks,
            info.pipeline_stage_creation_feedback_count,
        )
        .fill(Default::default());
    }
}

fn bind(commands: &mut CommandBuffer, _: vk::PipelineBindPoint, pipeline: Arc<Pipeline>) {
    commands.bind_pipeline(pipeline);
}
