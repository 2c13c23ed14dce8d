//! The routines of task and mesh shaders.
//!
//! Both run whole workgroups as a compute routine does. After each, they pass on what it has left in
//! [its shared memory](compiler::ir::mesh).

mod outputs;

use compiler::Shader;
use compiler::ir::mesh::{COUNTS, PAYLOAD};
use reactor::{Backend, Int, Long, for_range, lanes, ret};

use self::outputs::Outputs;
use crate::draw::DrawArguments;
use crate::lower::workgroup::{self, Placement, WorkgroupLayout};
use crate::lower::{Prologue, ShaderKey};
use crate::routine::{RoutineKey, field};
use crate::vertex::Destination;

/// The entries after the last of a list of corners that a mesh routine may overwrite: three for each lane.
pub const CORNER_PADDING: usize = 3 * 64;

/// Consecutive workgroups of a draw or of one task, which are numbered along x, then y, then z.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Workgroups {
    pub draw: *const DrawArguments,
    /// How many there are in each direction.
    pub grid: [u32; 3],
    pub first: u32,
    pub count: u32,
}

/// The tasks to run.
#[repr(C)]
#[derive(Debug)]
pub struct TaskJob {
    pub workgroups: Workgroups,
    /// Room for [`task_words`] for each.
    pub output: *mut u32,
}

/// The words that a task leaves: its grid of mesh workgroups, padding, and its payload.
pub fn task_words(shader: &Shader) -> usize {
    (PAYLOAD + shader.info().mesh.payload_size) as usize / 4
}

/// All that the code of a task routine depends on.
#[derive(Hash)]
pub struct TaskKey<'a> {
    pub shader: ShaderKey<'a>,
}

impl RoutineKey for TaskKey<'_> {
    type Job = TaskJob;
    const NAME: &'static str = "task";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        layout_of(self.shader.shader).lanes as usize
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let workgroups = field!(job, TaskJob, workgroups).pointer();
        let prologue = prologue(&self.shader, context, workgroups);
        let output: Long = field!(job, TaskJob, output).load();
        let bytes = 4 * task_words(self.shader.shader) as u32;
        for_each_workgroup(self.shader.shader, &prologue, workgroups, |index| {
            copy(prologue.shared, output + index.extend_u() * bytes, bytes);
        })
    }
}

/// The meshes to make. The routine appends to two lists, and returns their new lengths as [`Lengths`].
#[repr(C)]
#[derive(Debug)]
pub struct MeshJob {
    pub workgroups: Workgroups,
    /// What the task has left, if the key has a payload.
    pub task: *const u32,
    /// There is room for [`MeshKey::most_vertices`] more for each workgroup, and for a vector of them after that.
    pub vertices: *mut u8,
    /// The byte offset of each corner of each primitive. There is room for the most that the workgroups can add, and
    /// for [`CORNER_PADDING`].
    pub corners: *mut u32,
    pub lengths: Lengths,
}

/// How much of the lists of a [`MeshJob`] is in use.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Lengths {
    pub vertex_bytes: u32,
    pub corners: u32,
}

impl From<u64> for Lengths {
    /// Unpacks what a mesh routine returns.
    fn from(returned: u64) -> Self {
        Self {
            vertex_bytes: returned as u32,
            corners: (returned >> 32) as u32,
        }
    }
}

/// All that the code of a mesh routine depends on.
#[derive(Hash)]
pub struct MeshKey<'a> {
    pub shader: ShaderKey<'a>,
    /// The bytes of the payload that the task shader leaves.
    pub payload_size: u32,
    pub destination: Destination,
    pub provoking_last: bool,
}

impl MeshKey<'_> {
    /// The most vertices that one workgroup adds.
    pub fn most_vertices(&self) -> u32 {
        let mesh = &self.shader.shader.info().mesh;
        let copies = match self.primitive_words().next() {
            Some(_) => mesh.max_primitives,
            None => 0,
        };
        mesh.max_vertices + copies
    }

    /// The per-primitive words that later stages read: the offset of each in a vertex, and that of its plane.
    fn primitive_words(&self) -> impl Iterator<Item = (u32, u32)> {
        let planes = &self.shader.shader.info().mesh.primitive_planes;
        let layout = self.destination.layout;
        planes
            .iter()
            .filter_map(move |(&word, &plane)| Some((layout.offset(word)?, plane)))
    }
}

impl RoutineKey for MeshKey<'_> {
    type Job = MeshJob;
    const NAME: &'static str = "mesh";

    fn shader(&self) -> Option<&Shader> {
        Some(self.shader.shader)
    }

    fn lanes(&self) -> usize {
        layout_of(self.shader.shader).lanes as usize
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let shader = self.shader.shader;
        let workgroups = field!(job, MeshJob, workgroups).pointer();
        let prologue = prologue(&self.shader, context, workgroups);
        // A mesh shader cannot change its payload, so one copy serves all workgroups.
        let task: Long = field!(job, MeshJob, task).load();
        let payload_size = self.payload_size.min(shader.info().mesh.payload_size);
        copy(task + PAYLOAD, prologue.shared + PAYLOAD, payload_size);

        let outputs = Outputs::new(self, job, prologue.shared);
        let scratch = for_each_workgroup(shader, &prologue, workgroups, |_| outputs.append());
        ret(outputs.lengths());
        scratch
    }
}

/// One workgroup runs at a time, since each has outputs of its own.
fn layout_of(shader: &Shader) -> WorkgroupLayout {
    WorkgroupLayout::new(shader.info(), 1, Backend::current())
}

fn prologue<'a>(key: &'a ShaderKey, context: Long, workgroups: Long) -> Prologue<'a> {
    let draw: Long = field!(workgroups, Workgroups, draw).load();
    Prologue::new(key, context, field!(draw, DrawArguments, bindings).load())
}

/// Runs each of the [`Workgroups`] at an address, and then `finish` with its place among them. Gives the scratch memory
/// that this needs.
fn for_each_workgroup(shader: &Shader, prologue: &Prologue, workgroups: Long, finish: impl FnOnce(Int)) -> usize {
    let draw: Long = field!(workgroups, Workgroups, draw).load();
    let grid = [0, 1, 2].map(|axis: usize| field!(workgroups, Workgroups, grid).at(4 * axis).load::<Int>());
    let first: Int = field!(workgroups, Workgroups, first).load();
    let count: Int = field!(workgroups, Workgroups, count).load();
    let mut scratch = 0;
    for_range(0, count, 1, |index| {
        let number = first + index;
        let row = number.div_u(grid[0]);
        let placement = Placement {
            id: [number.rem_u(grid[0]), row.rem_u(grid[1]), row.div_u(grid[1])],
            count: grid,
            remaining: 1.into(),
            draw_index: field!(draw, DrawArguments, draw_index).load(),
            view: field!(draw, DrawArguments, view).load(),
        };
        clear_outputs(shader, prologue.shared);
        scratch = workgroup::emit(prologue, layout_of(shader), placement);
        finish(index);
    });
    scratch
}

/// What a workgroup does not write is zero, whichever one the worker has run before.
fn clear_outputs(shader: &Shader, shared: Long) {
    for offset in (COUNTS..PAYLOAD).step_by(4) {
        shared.at(offset).store(Int::from(0));
    }
    let planes = &shader.info().mesh.planes;
    for_range(planes.start, planes.end, 4 * lanes() as u32, |offset| {
        shared.at(offset).consecutive().store(Int::from(0));
    });
}

/// Copies a multiple of 16 bytes.
fn copy(from: Long, to: Long, bytes: u32) {
    for_range(0, bytes, 16, |offset| {
        for half in [0u32, 8] {
            to.at(offset).at(half).store(from.at(offset).at(half).load::<Long>());
        }
    });
}
