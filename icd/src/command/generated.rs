//! `VK_EXT_device_generated_commands`: layouts of sequences, execution sets, and the command that runs sequences.

use ash::vk;
use device::buffer::BufferRange;
use device::command::CommandBuffer;
use device::command::generated::{Action, ExecutionSet, IndexTypes, Layout, Member, Sequences, Token};
use device::stages::BindPoint;
use device::{Error, Result};
use pipeline::descriptor::PUSH_CONSTANT_SIZE;
use vulkanalia_sys::{
    self as registry, IndirectCommandsInputModeFlagsEXT as InputMode, IndirectCommandsTokenTypeEXT as TokenType,
    IndirectExecutionSetInfoTypeEXT as SetType,
};

use crate::abi::newer::{IndirectCommandsLayout, IndirectExecutionSet, RegistryHandle};
use crate::abi::{Allocator, Object, entry_points, handle, object, slice};
use crate::logical_device::LogicalDevice;
use crate::resource::memory;

entry_points! {
    PFN_vkCreateIndirectCommandsLayoutEXT => create_layout ["VK_EXT_device_generated_commands"];
    PFN_vkDestroyIndirectCommandsLayoutEXT => handle::destroy::<IndirectCommandsLayout>
        ["VK_EXT_device_generated_commands"];
    PFN_vkCreateIndirectExecutionSetEXT => create_set ["VK_EXT_device_generated_commands"];
    PFN_vkDestroyIndirectExecutionSetEXT => handle::destroy::<IndirectExecutionSet>
        ["VK_EXT_device_generated_commands"];
    PFN_vkUpdateIndirectExecutionSetPipelineEXT => update_pipelines ["VK_EXT_device_generated_commands"];
    PFN_vkUpdateIndirectExecutionSetShaderEXT => update_shaders ["VK_EXT_device_generated_commands"];
    PFN_vkGetGeneratedCommandsMemoryRequirementsEXT => requirements ["VK_EXT_device_generated_commands"];
    PFN_vkCmdPreprocessGeneratedCommandsEXT => preprocess ["VK_EXT_device_generated_commands"];
    PFN_vkCmdExecuteGeneratedCommandsEXT => execute ["VK_EXT_device_generated_commands"];
}

object!(IndirectCommandsLayout => Layout);
object!(IndirectExecutionSet => ExecutionSet);

fn read_token(token: &registry::IndirectCommandsLayoutTokenEXT) -> Result<Token> {
    let draw = |indexed, listed| Token::Action(Action::Draw { indexed, listed });
    // SAFETY: valid usage: the member of the union that the type names points to its structure.
    Ok(unsafe {
        match token.type_ {
            TokenType::EXECUTION_SET => execution_set_token(&*token.data.execution_set),
            TokenType::PUSH_CONSTANT | TokenType::PUSH_DATA => push_token((*token.data.push_constant).update_range)?,
            TokenType::SEQUENCE_INDEX | TokenType::PUSH_DATA_SEQUENCE_INDEX => Token::SequenceIndex {
                offset: (*token.data.push_constant).update_range.offset,
            },
            TokenType::INDEX_BUFFER if (*token.data.index_buffer).mode == InputMode::DXGI_INDEX_BUFFER => {
                Token::IndexBuffer(IndexTypes::Dxgi)
            }
            TokenType::INDEX_BUFFER => Token::IndexBuffer(IndexTypes::Vulkan),
            TokenType::VERTEX_BUFFER => Token::VertexBuffer {
                binding: (*token.data.vertex_buffer).vertex_binding_unit,
            },
            TokenType::DRAW => draw(false, false),
            TokenType::DRAW_INDEXED => draw(true, false),
            TokenType::DRAW_COUNT => draw(false, true),
            TokenType::DRAW_INDEXED_COUNT => draw(true, true),
            TokenType::DRAW_MESH_TASKS => Token::Action(Action::DrawMeshes { listed: false }),
            TokenType::DRAW_MESH_TASKS_COUNT => Token::Action(Action::DrawMeshes { listed: true }),
            TokenType::DISPATCH => Token::Action(Action::Dispatch),
            TokenType::TRACE_RAYS2 => Token::Action(Action::TraceRays),
            other => return Err(Error::invalid(format!("the token type {other:?} is not supported"))),
        }
    })
}

fn execution_set_token(info: &registry::IndirectCommandsExecutionSetTokenEXT) -> Token {
    match info.type_ {
        SetType::PIPELINES => Token::Pipeline,
        _ => Token::Shaders(info.shader_stages.bits().count_ones()),
    }
}

fn push_token(registry::PushConstantRange { offset, size, .. }: registry::PushConstantRange) -> Result<Token> {
    if offset.saturating_add(size) as usize > PUSH_CONSTANT_SIZE {
        let reason =
            format!("a token pushes {size} bytes at {offset}, past the {PUSH_CONSTANT_SIZE} of push constants");
        return Err(Error::invalid(reason));
    }
    Ok(Token::PushConstants { offset, size })
}

/// Push constants lie at the same offsets in every pipeline layout, so the one that is given says nothing new.
fn create_layout(
    _: vk::Device,
    info: &registry::IndirectCommandsLayoutCreateInfoEXT,
    _: Allocator,
    out: &mut IndirectCommandsLayout,
) -> Result<()> {
    // SAFETY: valid usage: as many tokens as the count says.
    let tokens = unsafe { slice(info.tokens, info.token_count) };
    let tokens = tokens.iter().map(|token| Ok((read_token(token)?, token.offset)));
    let tokens: Vec<_> = tokens.collect::<Result<_>>()?;
    let point = match tokens.last() {
        Some((Token::Action(Action::Draw { .. } | Action::DrawMeshes { .. }), _)) => BindPoint::Graphics,
        Some((Token::Action(Action::Dispatch), _)) => BindPoint::Compute,
        Some((Token::Action(Action::TraceRays), _)) => BindPoint::Tracing,
        _ => return Err(Error::invalid("the last token of a sequence is no action")),
    };
    *out = Object::create(Layout {
        tokens,
        stride: info.indirect_stride,
        point,
    });
    Ok(())
}

/// # Safety
/// The pipeline must be alive.
unsafe fn pipeline_member(pipeline: registry::Pipeline) -> Member {
    // SAFETY: the caller's promise.
    Member::Pipeline(unsafe { pipeline.in_ash().arc() })
}

/// # Safety
/// The shader object must be alive.
unsafe fn shader_member(shader: registry::ShaderEXT) -> Member {
    // SAFETY: the caller's promise.
    Member::Shader(unsafe { shader.in_ash().get() }.shader.clone())
}

fn create_set(
    _: vk::Device,
    info: &registry::IndirectExecutionSetCreateInfoEXT,
    _: Allocator,
    out: &mut IndirectExecutionSet,
) {
    let set = ExecutionSet::default();
    // SAFETY: valid usage: the member of the union that the type names points to its structure, with live handles.
    unsafe {
        if info.type_ == SetType::PIPELINES {
            set.set(0, pipeline_member((*info.info.pipeline_info).initial_pipeline));
        } else {
            let shaders = &*info.info.shader_info;
            for (index, &shader) in (0..).zip(slice(shaders.initial_shaders, shaders.shader_count)) {
                set.set(index, shader_member(shader));
            }
        }
    }
    *out = Object::create(set);
}

fn update_pipelines(
    _: vk::Device,
    set: &ExecutionSet,
    count: u32,
    writes: *const registry::WriteIndirectExecutionSetPipelineEXT,
) {
    // SAFETY: valid usage: `count` writes of live pipelines.
    unsafe {
        for write in slice(writes, count) {
            set.set(write.index, pipeline_member(write.pipeline));
        }
    }
}

fn update_shaders(
    _: vk::Device,
    set: &ExecutionSet,
    count: u32,
    writes: *const registry::WriteIndirectExecutionSetShaderEXT,
) {
    // SAFETY: valid usage: `count` writes of live shader objects.
    unsafe {
        for write in slice(writes, count) {
            set.set(write.index, shader_member(write.shader));
        }
    }
}

/// Nothing is preprocessed, so that takes no memory.
fn requirements(
    device: &LogicalDevice,
    _: *const registry::GeneratedCommandsMemoryRequirementsInfoEXT,
    out: &mut vk::MemoryRequirements2,
) {
    memory::write_requirements(device, 0, out);
}

/// Vulkan has the program keep the sequences and the state as they are until they execute, when they are read.
fn preprocess(_: vk::CommandBuffer, _: *const registry::GeneratedCommandsInfoEXT, _: vk::CommandBuffer) {}

fn execute(commands: &mut CommandBuffer, _is_preprocessed: bool, info: &registry::GeneratedCommandsInfoEXT) {
    let count = info.sequence_count_address;
    // SAFETY: valid usage: the layout is alive, the set is null or alive, and the memory is alive while it executes.
    unsafe {
        commands.execute_generated(Sequences {
            layout: info.indirect_commands_layout.in_ash().arc(),
            set: info.indirect_execution_set.in_ash().try_arc(),
            data: BufferRange::at(info.indirect_address, info.indirect_address_size),
            limit: info.max_sequence_count,
            count: (count != 0).then(|| BufferRange::at(count, size_of::<u32>() as u64)),
            draw_limit: info.max_draw_count,
        });
    }
}
