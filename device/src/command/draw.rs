//! Recording graphics state and draws.

use ash::vk;
use compiler::ir::ShaderStage;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::recording::{Command, Recording};
use super::{CommandBuffer, Cost};
use crate::Error;
use crate::buffer::BufferRange;
use crate::pipelines::DynamicState;
use crate::stages::{BindPoint, Shaders};
use crate::state::{CaptureBuffer, Draw, DrawRange, GraphicsState, IndexBuffer, MAX_STREAMS, VertexBuffer};

/// Draws whose parameters are read when they execute.
#[derive(Clone, Copy)]
pub enum Indirect {
    /// `Vk*IndirectCommand`s, `stride` bytes apart: `limit` of them, or fewer if the count buffer says so.
    Commands {
        commands: BufferRange,
        stride: u32,
        limit: u32,
        count: Option<BufferRange>,
    },
    /// As many vertices of `stride` bytes as a transform feedback counter has bytes past `offset`.
    Captured {
        counter: BufferRange,
        offset: u32,
        stride: u32,
        first_instance: u32,
        instances: u32,
    },
}

/// Copies of state in the arena; `None` for what has changed since the last draw.
#[derive(Default)]
pub(super) struct Snapshots {
    state: Option<&'static GraphicsState>,
    viewports: Option<(&'static [vk::Viewport], &'static [vk::Rect2D])>,
    vertex_buffers: Option<&'static [VertexBuffer]>,
    indices: Option<&'static IndexBuffer>,
    /// What the last draw used, and what each of its vertices cost at most.
    draw: Option<(&'static Draw<'static>, Cost)>,
}

/// The latest snapshots of the fixed-function state, by the address of the shaders that drew with them.
///
/// The renderer knows a program by the addresses of both, and programs go back and forth between a few pipelines.
#[derive(Default)]
pub(super) struct RecentStates(FxHashMap<usize, SmallVec<[&'static GraphicsState; Self::MOST]>>);

impl RecentStates {
    const MOST: usize = 4;

    /// An earlier snapshot that equals `state`, or else a new one.
    fn snapshot(
        &mut self,
        recording: &mut Recording,
        shaders: &Shaders,
        state: &GraphicsState,
    ) -> &'static GraphicsState {
        let recent = self.0.entry(std::ptr::from_ref(shaders) as usize).or_default();
        recent
            .iter()
            .copied()
            .find(|&earlier| earlier == state)
            .unwrap_or_else(|| {
                recent.truncate(Self::MOST - 1);
                // SAFETY: it goes into a command or the bound state.
                recent.insert(0, unsafe { recording.store(*state) });
                recent[0]
            })
    }
}

impl CommandBuffer {
    /// The fixed-function state, to be changed.
    #[inline]
    pub fn state_mut(&mut self) -> &mut GraphicsState {
        (self.bound.snapshots.state, self.bound.snapshots.draw) = (None, None);
        &mut self.bound.state.fixed
    }

    /// All dynamic state, of which viewports, scissors or vertex strides are to be changed.
    #[inline]
    pub fn arrays_mut(&mut self) -> &mut DynamicState {
        let snapshots = &mut self.bound.snapshots;
        (snapshots.viewports, snapshots.vertex_buffers, snapshots.draw) = (None, None, None);
        &mut self.bound.state
    }

    /// Binds a vertex buffer, and sets its stride if one is given.
    #[inline]
    pub fn bind_vertex_buffer(&mut self, binding: usize, range: BufferRange, stride: Option<u64>) {
        let bound = &mut self.bound;
        if let Some(buffer) = bound.state.vertex_buffers.get_mut(binding) {
            *buffer = VertexBuffer {
                address: range.address,
                size: range.size,
                stride: stride.unwrap_or(buffer.stride),
            };
            bound.vertex_buffer_count = bound.vertex_buffer_count.max(binding + 1);
            (bound.snapshots.vertex_buffers, bound.snapshots.draw) = (None, None);
        }
    }

    /// Binds indices.
    #[inline]
    pub fn bind_index_buffer(&mut self, range: BufferRange, ty: vk::IndexType) {
        let width = match IndexBuffer::width_of(ty) {
            Ok(width) => width,
            Err(error) => return self.fail(error),
        };
        self.bound.indices = IndexBuffer {
            address: range.address,
            size: range.size,
            width,
            restart: None,
        };
        (self.bound.snapshots.indices, self.bound.snapshots.draw) = (None, None);
    }

    /// Chooses the index that restarts a primitive, until other indices are bound.
    pub fn set_restart_index(&mut self, index: u32) {
        self.bound.indices.restart = Some(index);
        (self.bound.snapshots.indices, self.bound.snapshots.draw) = (None, None);
    }

    /// Records a draw.
    #[inline]
    pub fn draw(&mut self, indexed: bool, range: DrawRange) {
        if let Some((draw, vertex_cost)) = self.snapshot(indexed) {
            let cost = vertex_cost * range.count.into() * range.instances.into() + Cost::COMMAND;
            self.recording.push(cost, Command::Draw(draw, range));
        }
    }

    /// Records indirect draws.
    pub fn draw_indirect(&mut self, indexed: bool, indirect: Indirect) {
        if let Some((draw, _)) = self.snapshot(indexed) {
            // SAFETY: it goes into a command or the bound state.
            let indirect = unsafe { self.recording.store(indirect) };
            self.recording
                .push(Cost::UNKNOWN, Command::DrawIndirect(draw, indirect));
        }
    }

    #[inline]
    fn snapshot(&mut self, indexed: bool) -> Option<(&'static Draw<'static>, Cost)> {
        // SAFETY: the state is this recording's, and the snapshot goes into a command.
        let bindings = unsafe {
            self.recording
                .bindings(&mut self.bound.bindings[BindPoint::Graphics as usize])
        };
        let (draw, cost) = match self.bound.snapshots.draw {
            Some((draw, cost)) if draw.indices.is_some() == indexed => {
                if std::ptr::eq(draw.bindings, bindings) {
                    return Some((draw, cost));
                }
                (Draw { bindings, ..*draw }, cost)
            }
            _ => {
                let draw = self.snapshot_state(indexed, bindings)?;
                (draw, self.vertex_cost(draw.shaders))
            }
        };
        // SAFETY: it goes into a command or the bound state.
        self.bound.snapshots.draw = Some((unsafe { self.recording.store(draw) }, cost));
        self.bound.snapshots.draw
    }

    fn snapshot_state(
        &mut self,
        indexed: bool,
        bindings: &'static pipeline::descriptor::Bindings,
    ) -> Option<Draw<'static>> {
        let shaders = self.bound.shaders[BindPoint::Graphics as usize];
        let Some(shaders) = shaders.filter(|shaders| shaders.get(ShaderStage::Vertex).is_some()) else {
            self.fail(Error::invalid("a draw was recorded with no vertex shader bound"));
            return None;
        };
        let recording = &mut self.recording;
        let bound = &mut self.bound;
        let snapshots = &mut bound.snapshots;
        let state = &bound.state;
        let &mut (viewports, scissors) = snapshots.viewports.get_or_insert_with(|| {
            // SAFETY: it goes into a command or the bound state.
            let viewports = unsafe { recording.store_slice(&state.viewports[..state.viewport_count]) };
            // SAFETY: it goes into a command or the bound state.
            (viewports, unsafe {
                recording.store_slice(&state.scissors[..state.scissor_count])
            })
        });
        let vertex_buffers = &state.vertex_buffers[..bound.vertex_buffer_count];
        Some(Draw {
            shaders,
            state: snapshots
                .state
                .get_or_insert_with(|| bound.recent_states.snapshot(recording, shaders, &state.fixed)),
            viewports,
            scissors,
            // SAFETY: it goes into a command or the bound state.
            vertex_buffers: snapshots
                .vertex_buffers
                .get_or_insert_with(|| unsafe { recording.store_slice(vertex_buffers) }),
            indices: indexed.then(|| {
                *snapshots
                    .indices
                    // SAFETY: it goes into a command or the bound state.
                    .get_or_insert_with(|| unsafe { recording.store(bound.indices) })
            }),
            bindings,
        })
    }

    /// The work for one vertex, if every primitive covers the whole render area.
    fn vertex_cost(&self, shaders: &Shaders) -> Cost {
        let (Some(area), None, None) = (
            self.bound.area,
            shaders.get(ShaderStage::TessellationEvaluation),
            shaders.get(ShaderStage::Geometry),
        ) else {
            return Cost::UNKNOWN;
        };
        // A shader's cost is known only once a worker has finished it, so it is asked for only while it matters.
        if !self.recording.cost().is_short() {
            return Cost::UNKNOWN;
        }
        let state = &self.bound.state.fixed;
        let shader = |stage| shaders.get(stage).map_or(Cost(0), Cost::of);
        let shared_by = if state.assembly.topology == vk::PrimitiveTopology::TRIANGLE_LIST {
            3
        } else {
            1
        };
        let samples = area * u64::from(state.multisample.samples) / shared_by;
        (shader(ShaderStage::Vertex) + Cost::FIXED_FUNCTION) * 4
            + (shader(ShaderStage::Fragment) + Cost::FIXED_FUNCTION) * samples
    }

    /// Binds a transform feedback buffer.
    pub fn bind_capture_buffer(&mut self, binding: usize, range: BufferRange) {
        if let Some(buffer) = self.bound.capture_buffers.get_mut(binding) {
            *buffer = CaptureBuffer {
                address: range.address,
                size: range.size,
                offset: 0,
            };
        }
    }

    /// Starts transform feedback where the counter buffers say; at 0 for an empty one.
    pub fn begin_capture(&mut self, counters: [BufferRange; MAX_STREAMS]) {
        // SAFETY: it goes into a command or the bound state.
        let buffers = unsafe { self.recording.store((self.bound.capture_buffers, counters)) };
        self.push(Command::BeginCapture(buffers));
    }

    /// Ends transform feedback, and writes the counter buffers that are not empty.
    pub fn end_capture(&mut self, counters: [BufferRange; MAX_STREAMS]) {
        // SAFETY: it goes into a command or the bound state.
        let counters = unsafe { self.recording.store(counters) };
        self.push(Command::EndCapture(counters));
    }
}
