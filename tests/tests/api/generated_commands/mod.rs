//! `VK_EXT_device_generated_commands`: sequences of tokens in device memory.

mod dispatches;
mod draws;
mod launches;

use std::ptr::null;

use registry::{Handle as _, IndirectCommandsTokenTypeEXT as Kind, IndirectExecutionSetInfoTypeEXT as SetKind};
use swiftlet_tests::*;
use vk::ShaderStageFlags as Stages;

/// A token, and what its layout says about it.
#[derive(Clone, Copy)]
enum Token {
    Pipeline,
    Shaders(Stages),
    /// The first word and the count of words.
    Push(u32, u32),
    /// The word of the push constants.
    SequenceIndex(u32),
    Indices(registry::IndirectCommandsInputModeFlagsEXT),
    Vertices,
    /// The type and the words of its data.
    Action(Kind, u32),
}

impl Token {
    fn words(self) -> u32 {
        match self {
            Self::Pipeline | Self::SequenceIndex(_) => 1,
            Self::Shaders(stages) => stages.as_raw().count_ones(),
            Self::Push(_, words) | Self::Action(_, words) => words,
            Self::Indices(_) | Self::Vertices => 4,
        }
    }

    /// Its description. The details are leaked, to spare the tests their lifetimes.
    fn describe(self, offset: u32, has_layout: bool) -> registry::IndirectCommandsLayoutTokenEXT {
        use registry::IndirectCommandsTokenDataEXT as Data;
        let choose = |type_, stages: Stages| Data {
            execution_set: Box::leak(Box::new(registry::IndirectCommandsExecutionSetTokenEXT {
                type_,
                shader_stages: stages_in_registry(stages),
            })),
        };
        let push = |first: u32, words: u32| Data {
            push_constant: Box::leak(Box::new(registry::IndirectCommandsPushConstantTokenEXT {
                update_range: registry::PushConstantRange {
                    stage_flags: registry::ShaderStageFlags::ALL,
                    offset: 4 * first,
                    size: 4 * words,
                },
            })),
        };
        let (type_, data) = match self {
            Self::Pipeline => (Kind::EXECUTION_SET, choose(SetKind::PIPELINES, Stages::ALL)),
            Self::Shaders(stages) => (Kind::EXECUTION_SET, choose(SetKind::SHADER_OBJECTS, stages)),
            Self::Push(first, words) if has_layout => (Kind::PUSH_CONSTANT, push(first, words)),
            Self::Push(first, words) => (Kind::PUSH_DATA, push(first, words)),
            Self::SequenceIndex(word) if has_layout => (Kind::SEQUENCE_INDEX, push(word, 1)),
            Self::SequenceIndex(word) => (Kind::PUSH_DATA_SEQUENCE_INDEX, push(word, 1)),
            Self::Indices(mode) => {
                let index_buffer = Box::leak(Box::new(registry::IndirectCommandsIndexBufferTokenEXT { mode }));
                (Kind::INDEX_BUFFER, Data { index_buffer })
            }
            Self::Vertices => {
                let vertex_buffer: &_ = Box::leak(Box::<registry::IndirectCommandsVertexBufferTokenEXT>::default());
                (Kind::VERTEX_BUFFER, Data { vertex_buffer })
            }
            Self::Action(kind, _) => (kind, Data::default()),
        };
        registry::IndirectCommandsLayoutTokenEXT {
            type_,
            data,
            offset,
            ..Default::default()
        }
    }
}

fn stages_in_registry(stages: Stages) -> registry::ShaderStageFlags {
    registry::ShaderStageFlags::from_bits_truncate(stages.as_raw())
}

/// The two words of a device address.
fn address_words(address: u64) -> [u32; 2] {
    bytemuck::cast(address)
}

/// Sequences of tokens whose data follows each other without gaps.
struct Sequences<'g> {
    gpu: &'g Gpu,
    data: Buffer<'g>,
    info: registry::GeneratedCommandsInfoEXT,
}

impl<'g> Sequences<'g> {
    fn new(gpu: &'g Gpu, stages: Stages, bindings: Bindings, tokens: &[Token], words: &[u32]) -> Self {
        let mut stride = 0;
        let mut described = Vec::new();
        for token in tokens {
            described.push(token.describe(stride, bindings.layout != vk::PipelineLayout::null()));
            stride += 4 * token.words();
        }
        let info = registry::IndirectCommandsLayoutCreateInfoEXT {
            shader_stages: stages_in_registry(stages),
            indirect_stride: stride,
            pipeline_layout: in_registry(bindings.layout),
            token_count: described.len() as u32,
            tokens: described.as_ptr(),
            ..Default::default()
        };
        let device = in_registry(gpu.device.handle());
        let mut layout = registry::IndirectCommandsLayoutEXT::null();
        // SAFETY: the types are the commands', the description outlives the call, and the layout is destroyed once.
        unsafe {
            let create: registry::PFN_vkCreateIndirectCommandsLayoutEXT =
                gpu.command(c"vkCreateIndirectCommandsLayoutEXT");
            let destroy: registry::PFN_vkDestroyIndirectCommandsLayoutEXT =
                gpu.command(c"vkDestroyIndirectCommandsLayoutEXT");
            assert_eq!(create(device, &info, null(), &mut layout), registry::Result::SUCCESS);
            gpu.defer(move |_| destroy(device, layout, null()));
        }
        let data = gpu.buffer(words);
        let info = registry::GeneratedCommandsInfoEXT {
            shader_stages: info.shader_stages,
            indirect_commands_layout: layout,
            indirect_address: data.address(),
            indirect_address_size: data.size as u64,
            max_sequence_count: data.size as u32 / stride,
            ..Default::default()
        };
        Self { gpu, data, info }
    }

    fn create_set(&mut self, type_: SetKind, info: registry::IndirectExecutionSetInfoEXT) -> registry::Device {
        let gpu = self.gpu;
        let device = in_registry(gpu.device.handle());
        let info = registry::IndirectExecutionSetCreateInfoEXT {
            type_,
            info,
            ..Default::default()
        };
        let mut set = registry::IndirectExecutionSetEXT::null();
        // SAFETY: the types are the commands', the description outlives the call, and the set is destroyed once.
        unsafe {
            let create: registry::PFN_vkCreateIndirectExecutionSetEXT = gpu.command(c"vkCreateIndirectExecutionSetEXT");
            let destroy: registry::PFN_vkDestroyIndirectExecutionSetEXT =
                gpu.command(c"vkDestroyIndirectExecutionSetEXT");
            assert_eq!(create(device, &info, null(), &mut set), registry::Result::SUCCESS);
            gpu.defer(move |_| destroy(device, set, null()));
        }
        self.info.indirect_execution_set = set;
        device
    }

    /// Gives the sequences an execution set of these pipelines, with room for one more.
    fn choosing_pipelines(mut self, pipelines: &[Pipeline]) -> Self {
        let pipeline_info = &registry::IndirectExecutionSetPipelineInfoEXT {
            initial_pipeline: in_registry(pipelines[0].handle),
            max_pipeline_count: pipelines.len() as u32 + 1,
            ..Default::default()
        };
        let device = self.create_set(
            SetKind::PIPELINES,
            registry::IndirectExecutionSetInfoEXT { pipeline_info },
        );
        for (index, pipeline) in (0..).zip(pipelines).skip(1) {
            let write = registry::WriteIndirectExecutionSetPipelineEXT {
                index,
                pipeline: in_registry(pipeline.handle),
                ..Default::default()
            };
            // SAFETY: the type is the command's, and the set has room for the pipeline.
            unsafe {
                let update: registry::PFN_vkUpdateIndirectExecutionSetPipelineEXT =
                    self.gpu.command(c"vkUpdateIndirectExecutionSetPipelineEXT");
                update(device, self.info.indirect_execution_set, 1, &write);
            }
        }
        self
    }

    /// Gives the sequences an execution set of these shader objects, which starts with one for each of `stages`.
    fn choosing_shaders(mut self, stages: u32, shaders: &[vk::ShaderEXT]) -> Self {
        let shaders = Vec::from_iter(shaders.iter().map(|&shader| in_registry(shader)));
        let shader_info = &registry::IndirectExecutionSetShaderInfoEXT {
            shader_count: stages,
            initial_shaders: shaders.as_ptr(),
            max_shader_count: shaders.len() as u32,
            ..Default::default()
        };
        let device = self.create_set(
            SetKind::SHADER_OBJECTS,
            registry::IndirectExecutionSetInfoEXT { shader_info },
        );
        for (index, &shader) in (0..).zip(&shaders).skip(stages as usize) {
            let write = registry::WriteIndirectExecutionSetShaderEXT {
                index,
                shader,
                ..Default::default()
            };
            // SAFETY: the type is the command's, and the set has room for the shader.
            unsafe {
                let update: registry::PFN_vkUpdateIndirectExecutionSetShaderEXT =
                    self.gpu.command(c"vkUpdateIndirectExecutionSetShaderEXT");
                update(device, self.info.indirect_execution_set, 1, &write);
            }
        }
        self
    }

    fn execute(&self, cmd: &Cmd<'_>) {
        self.execute_with(cmd, vk::FALSE);
    }

    fn execute_with(&self, cmd: &Cmd<'_>, is_preprocessed: vk::Bool32) {
        // SAFETY: the type is the command's, and the command buffer is recording.
        unsafe {
            let execute: registry::PFN_vkCmdExecuteGeneratedCommandsEXT =
                self.gpu.command(c"vkCmdExecuteGeneratedCommandsEXT");
            execute(in_registry(cmd.raw), is_preprocessed, &self.info);
        }
    }
}
