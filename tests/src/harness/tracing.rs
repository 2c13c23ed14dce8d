//! Ray tracing pipelines and their shader binding tables.

use ash::khr::ray_tracing_pipeline;
use ash::prelude::VkResult;
use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType, ShaderStageFlags as Stage};

use super::heaps::heap_flags;
use super::{Bindings, Cmd, Gpu, Pipeline, Shader};

/// The handle of a shader group, on a device whose handles have 32 bytes, as Vulkan requires.
pub type GroupHandle = [u8; 32];
/// The bytes of a record in the tables that [`Gpu::table`] makes.
const RECORD_SIZE: usize = 64;

/// The state of a ray tracing pipeline.
#[derive(Clone, Default)]
pub struct Tracing {
    /// The shaders of each group.
    pub groups: Vec<Vec<Shader>>,
    /// Starts as 1.
    pub recursion_depth: u32,
    /// The creation flags.
    pub flags: vk::PipelineCreateFlags,
    /// The libraries to link.
    pub libraries: Vec<vk::Pipeline>,
    /// How many of the last groups name stages of the libraries, and bring none of their own.
    pub borrowing_groups: usize,
    /// The state that commands set.
    pub dynamic: Vec<vk::DynamicState>,
    /// The captured handles of the first groups.
    pub replayed: Vec<GroupHandle>,
    /// The cache to use.
    pub cache: vk::PipelineCache,
    /// The deferred operation to use.
    pub operation: vk::DeferredOperationKHR,
}

impl Tracing {
    /// A pipeline of these groups.
    pub fn new(groups: &[&[&Shader]]) -> Self {
        let owned = |group: &&[&Shader]| group.iter().map(|&shader| shader.clone()).collect();
        Self {
            groups: groups.iter().map(owned).collect(),
            recursion_depth: 1,
            ..Self::default()
        }
    }

    /// The groups, whose shaders are numbered in turn.
    fn describe_groups(&self) -> Vec<vk::RayTracingShaderGroupCreateInfoKHR<'_>> {
        let mut first = 0;
        let mut infos = Vec::new();
        for (number, group) in self.groups.iter().enumerate() {
            let index = |stages: Stage| {
                let position = group.iter().position(|shader| stages.contains(shader.stage));
                position.map_or(vk::SHADER_UNUSED_KHR, |position| (first + position) as u32)
            };
            let general = index(Stage::RAYGEN_KHR | Stage::MISS_KHR | Stage::CALLABLE_KHR);
            let ty = match (general, index(Stage::INTERSECTION_KHR)) {
                (vk::SHADER_UNUSED_KHR, vk::SHADER_UNUSED_KHR) => GroupType::TRIANGLES_HIT_GROUP,
                (vk::SHADER_UNUSED_KHR, _) => GroupType::PROCEDURAL_HIT_GROUP,
                _ => GroupType::GENERAL,
            };
            let replayed = self.replayed.get(number).map(|handle| handle.as_ptr().cast());
            infos.push(
                vk::RayTracingShaderGroupCreateInfoKHR::default()
                    .ty(ty)
                    .general_shader(general)
                    .closest_hit_shader(index(Stage::CLOSEST_HIT_KHR))
                    .any_hit_shader(index(Stage::ANY_HIT_KHR))
                    .intersection_shader(index(Stage::INTERSECTION_KHR))
                    .shader_group_capture_replay_handle(replayed.unwrap_or_default()),
            );
            first += group.len();
        }
        infos
    }
}

/// A ray tracing pipeline with its tables.
#[derive(Clone)]
pub struct Tracer {
    /// The commands of the extension.
    pub commands: ray_tracing_pipeline::Device,
    /// The pipeline.
    pub pipeline: Pipeline,
    /// For ray generation, misses, hits and callable shaders.
    pub tables: [vk::StridedDeviceAddressRegionKHR; 4],
}

impl Gpu {
    /// A ray tracing pipeline or library, or the error from creating it or its shader modules.
    pub fn try_tracing(&self, state: &Tracing, bindings: Bindings) -> VkResult<Pipeline> {
        let groups = state.describe_groups();
        let libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(&state.libraries);
        let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default()
            .max_pipeline_ray_payload_size(256)
            .max_pipeline_ray_hit_attribute_size(32);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&state.dynamic);
        let shaders = state.groups[..state.groups.len() - state.borrowing_groups].concat();
        let handle = self.with_stages(&shaders, |stages| {
            let mut info = vk::RayTracingPipelineCreateInfoKHR::default()
                .flags(state.flags)
                .stages(stages)
                .groups(&groups)
                .max_pipeline_ray_recursion_depth(state.recursion_depth)
                .library_info(&libraries)
                .dynamic_state(&dynamic)
                .layout(bindings.layout);
            if !state.libraries.is_empty() || state.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR) {
                info = info.library_interface(&interface);
            }
            let mut flags = heap_flags(&shaders, state.flags);
            let info = flags.as_mut().map_or(info, |flags| info.push_next(flags));
            let commands = self.extension(ray_tracing_pipeline::Device::new);
            // SAFETY: the description and all it points to outlive the call, which is not deferred.
            match unsafe { commands.create_ray_tracing_pipelines(state.operation, state.cache, &[info], None) } {
                Err((pipelines, vk::Result::OPERATION_NOT_DEFERRED_KHR)) => Ok(pipelines),
                created => created,
            }
        })?;
        Ok(Pipeline {
            handle,
            bind_point: vk::PipelineBindPoint::RAY_TRACING_KHR,
            bindings,
        })
    }

    /// The handles of a pipeline's first groups.
    pub fn group_handles(&self, pipeline: Pipeline, count: usize) -> Vec<GroupHandle> {
        let commands = self.extension(ray_tracing_pipeline::Device::new);
        let size = count * size_of::<GroupHandle>();
        // SAFETY: the pipeline is alive.
        let bytes = unsafe { commands.get_ray_tracing_shader_group_handles(pipeline.handle, 0, count as u32, size) };
        bytes.unwrap().as_chunks().0.to_vec()
    }

    /// A shader binding table. The data of record `n` is the word `100 + n`.
    pub fn table(&self, handles: &[GroupHandle]) -> vk::StridedDeviceAddressRegionKHR {
        if handles.is_empty() {
            return Default::default();
        }
        let mut records = vec![[0; RECORD_SIZE]; handles.len()];
        for ((record, handle), data) in records.iter_mut().zip(handles).zip(100u32..) {
            record[..handle.len()].copy_from_slice(handle);
            record[handle.len()..][..4].copy_from_slice(&data.to_ne_bytes());
        }
        let bytes = records.as_flattened();
        let buffer = self.buffer_with(bytes.len(), vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR);
        buffer.write(bytes);
        vk::StridedDeviceAddressRegionKHR {
            device_address: buffer.address(),
            stride: RECORD_SIZE as u64,
            size: bytes.len() as u64,
        }
    }

    /// A pipeline, with tables that each have the groups of their kind in turn.
    pub fn tracer(&self, state: &Tracing, bindings: Bindings) -> Tracer {
        let pipeline = self
            .try_tracing(state, bindings)
            .expect("creating a ray tracing pipeline");
        let mut records: [Vec<GroupHandle>; 4] = Default::default();
        for (group, handle) in state
            .groups
            .iter()
            .zip(self.group_handles(pipeline, state.groups.len()))
        {
            let table = match group.first().map(|shader| shader.stage) {
                Some(Stage::RAYGEN_KHR) => 0,
                Some(Stage::MISS_KHR) => 1,
                Some(Stage::CALLABLE_KHR) => 3,
                _ => 2,
            };
            records[table].push(handle);
        }
        Tracer {
            commands: self.extension(ray_tracing_pipeline::Device::new),
            pipeline,
            tables: records.map(|handles| self.table(&handles)),
        }
    }
}

impl Cmd<'_> {
    /// Launches the bound pipeline with the tables of `tracer`.
    pub fn trace(&self, tracer: &Tracer, [width, height, depth]: [u32; 3]) {
        let [generation, miss, hit, callable] = &tracer.tables;
        // SAFETY: recording; the tables last as long as the `Gpu`.
        unsafe { (tracer.commands).cmd_trace_rays(self.raw, generation, miss, hit, callable, width, height, depth) };
    }
}
