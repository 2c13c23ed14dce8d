//! Tokens, and the ordinary commands that they stand for.

use ash::vk;
use bytemuck::Pod;
use pipeline::descriptor::PUSH_CONSTANT_SIZE;
use smallvec::SmallVec;

use super::{ExecutionSet, Sequences};
use crate::buffer::{BufferRange, MAX_SIZE};
use crate::command::{CommandBuffer, Indirect, LaunchArguments};
use crate::tracing::Launch;
use crate::{Error, Result};

/// One command of a sequence.
#[derive(Clone, Copy)]
pub enum Token {
    /// Binds the pipeline at an index of the execution set.
    Pipeline,
    /// Binds the shaders at this many indices of the execution set.
    Shaders(u32),
    /// Pushes `size` bytes to this offset.
    PushConstants { offset: u32, size: u32 },
    /// Pushes the number of the sequence to this offset.
    SequenceIndex { offset: u32 },
    /// Binds an index buffer.
    IndexBuffer(IndexTypes),
    /// Binds a vertex buffer, with its stride.
    VertexBuffer { binding: u32 },
    /// Draws, dispatches or traces rays. It ends a sequence.
    Action(Action),
}

/// The work that a sequence does.
#[derive(Clone, Copy)]
pub enum Action {
    /// With `listed`, the data is the address, stride and count of a list of draws, and not one draw.
    Draw { indexed: bool, listed: bool },
    /// The same for draws with a mesh shader.
    DrawMeshes { listed: bool },
    /// The data is the counts of workgroups.
    Dispatch,
    /// The data is all the arguments of a launch.
    TraceRays,
}

/// Whose numbers the types of indices go by.
#[derive(Clone, Copy)]
pub enum IndexTypes {
    /// `VkIndexType`.
    Vulkan,
    /// `DXGI_FORMAT`.
    Dxgi,
}

impl IndexTypes {
    const DXGI_R32_UINT: u32 = 42;
    const DXGI_R16_UINT: u32 = 57;
    const DXGI_R8_UINT: u32 = 62;

    fn in_vulkan(self, number: u32) -> Result<vk::IndexType> {
        match (self, number) {
            (Self::Vulkan, _) => Ok(vk::IndexType::from_raw(number.cast_signed())),
            (Self::Dxgi, Self::DXGI_R32_UINT) => Ok(vk::IndexType::UINT32),
            (Self::Dxgi, Self::DXGI_R16_UINT) => Ok(vk::IndexType::UINT16),
            (Self::Dxgi, Self::DXGI_R8_UINT) => Ok(vk::IndexType::UINT8_KHR),
            (Self::Dxgi, _) => Err(Error::invalid(format!("DXGI format {number} is no type of index"))),
        }
    }
}

/// Indices of an execution set.
type Choice = SmallVec<[u32; 8]>;

/// Records the commands of sequences.
pub(super) struct Interpreter<'a> {
    sequences: &'a Sequences,
    commands: &'a mut CommandBuffer,
    /// What the last sequence chose. Binding that again would make the renderer look for its routines again.
    chosen: Choice,
}

impl<'a> Interpreter<'a> {
    /// # Safety
    /// The memory of the sequences must outlive the interpreter.
    pub unsafe fn new(sequences: &'a Sequences, commands: &'a mut CommandBuffer) -> Self {
        Self {
            sequences,
            commands,
            chosen: Choice::new(),
        }
    }

    /// Records the sequence with this number.
    pub fn sequence(&mut self, number: u32) -> Result<()> {
        let layout = &*self.sequences.layout;
        let start = u64::from(number) * u64::from(layout.stride);
        for &(token, offset) in &layout.tokens {
            let data = self.sequences.data.range(start + u64::from(offset), vk::WHOLE_SIZE);
            self.token(token, data, number)?;
        }
        Ok(())
    }

    fn token(&mut self, token: Token, data: BufferRange, number: u32) -> Result<()> {
        match token {
            Token::Pipeline => self.bind_pipeline(data)?,
            Token::Shaders(count) => self.bind_shaders(data, count)?,
            Token::PushConstants { offset, size } => {
                let words: SmallVec<[u32; PUSH_CONSTANT_SIZE / 4]> = self.words(data, size / 4).collect();
                self.push(offset, &words);
            }
            Token::SequenceIndex { offset } => self.push(offset, &[number]),
            Token::IndexBuffer(types) => {
                let (address, [size, ty]) = self.address_and_words(data);
                // A null buffer need not have a type.
                let ty = if address == 0 {
                    vk::IndexType::UINT32
                } else {
                    types.in_vulkan(ty)?
                };
                self.commands
                    .bind_index_buffer(BufferRange::at(address, size.into()), ty);
            }
            Token::VertexBuffer { binding } => {
                let (address, [size, stride]) = self.address_and_words(data);
                let range = BufferRange::at(address, size.into());
                self.commands
                    .bind_vertex_buffer(binding as usize, range, Some(stride.into()));
            }
            Token::Action(action) => self.act(action, data),
        }
        Ok(())
    }

    fn act(&mut self, action: Action, data: BufferRange) {
        match action {
            Action::Draw { indexed, listed } => self.commands.draw_indirect(indexed, self.draws(data, listed)),
            Action::DrawMeshes { listed } => self.commands.draw_meshes_indirect(self.draws(data, listed)),
            Action::Dispatch => self.commands.dispatch([0; 3], self.read(data)),
            Action::TraceRays => self.trace_rays(data),
        }
    }

    fn trace_rays(&mut self, data: BufferRange) {
        const WORDS: usize = size_of::<Launch>() / 4;
        // The last word is padding, which may lie past the end of the sequences.
        let words: SmallVec<[u32; WORDS]> = self.words(data, WORDS as u32).collect();
        let launch = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words));
        // SAFETY: the caller of `execute_generated` keeps all that the sequences name alive.
        unsafe { self.commands.trace_rays(LaunchArguments::Direct(launch)) };
    }

    /// The draws of a token's data: that itself, or those that it has listed.
    fn draws(&self, data: BufferRange, listed: bool) -> Indirect {
        let (commands, stride, limit) = if listed {
            let (address, [stride, count]) = self.address_and_words(data);
            (
                BufferRange::at(address, MAX_SIZE),
                stride,
                count.min(self.sequences.draw_limit),
            )
        } else {
            (data, 0, 1)
        };
        Indirect::Commands {
            commands,
            stride,
            limit,
            count: None,
        }
    }

    fn bind_pipeline(&mut self, data: BufferRange) -> Result<()> {
        if self.choose(data, 1) {
            let pipeline = self.set()?.pipeline(self.chosen[0])?;
            self.commands.bind_pipeline(pipeline);
        }
        Ok(())
    }

    fn bind_shaders(&mut self, data: BufferRange, count: u32) -> Result<()> {
        if self.choose(data, count) {
            let set = self.set()?;
            let shaders: Vec<_> = self
                .chosen
                .iter()
                .map(|&index| set.shader(index))
                .collect::<Result<_>>()?;
            let stages = shaders.into_iter().map(|shader| (shader.stage(), Some(shader)));
            self.commands.bind_shaders(stages);
        }
        Ok(())
    }

    /// Reads indices of the execution set. Returns whether they differ from the last.
    fn choose(&mut self, data: BufferRange, count: u32) -> bool {
        let choice: Choice = self.words(data, count).collect();
        let differs = choice != self.chosen;
        self.chosen = choice;
        differs
    }

    fn set(&self) -> Result<&'a ExecutionSet> {
        let set = self.sequences.set.as_deref();
        set.ok_or_else(|| Error::invalid("generated commands choose shaders, but have no execution set"))
    }

    fn push(&mut self, offset: u32, words: &[u32]) {
        let (bindings, _) = self.commands.bindings(self.sequences.layout.point);
        bindings.push_constants(PUSH_CONSTANT_SIZE as u32, offset, bytemuck::cast_slice(words));
    }

    /// The start of a part of the sequences.
    fn read<T: Pod>(&self, data: BufferRange) -> T {
        // SAFETY: the promise of the caller of `new`.
        unsafe { data.read() }
    }

    fn words(&self, data: BufferRange, count: u32) -> impl Iterator<Item = u32> {
        (0..u64::from(count)).map(move |index| self.read(data.range(4 * index, 4)))
    }

    /// The data of the tokens that name a buffer.
    fn address_and_words(&self, data: BufferRange) -> (u64, [u32; 2]) {
        (self.read(data), self.read(data.range(8, 8)))
    }
}
