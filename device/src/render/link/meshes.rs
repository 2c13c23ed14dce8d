//! Makes the program of a draw with a mesh shader.

use ash::vk;
use compiler::ir::Word;
use pipeline::lower::ShaderKey;
use pipeline::mesh::{MeshJob, MeshKey, TaskJob, TaskKey, task_words};
use pipeline::vertex::Destination;

use super::code::{Backlog, Wanted};
use super::linker::Linker;
use super::{Origin, Program, window};
use crate::render::attachments::RenderTargets;
use crate::render::load::{CHUNK_BYTES, Load};
use crate::render::source::assembly::Topology;
use crate::state::Assembly;

/// The work of one workgroup apart from its primitives: that of this many invocations or vertices counts as a primitive.
const INVOCATIONS_PER_PRIMITIVE: u64 = 2;

/// The mesh stage.
pub struct Meshes {
    pub routine: Wanted<MeshJob>,
    /// Of a primitive.
    pub corners: usize,
    /// Of a workgroup, as are the rest.
    pub invocations: usize,
    pub most_primitives: usize,
    pub most_vertex_bytes: usize,
    pub load: Load,
}

/// The task stage, and the mesh stage that it starts.
pub struct Tasks {
    pub routine: Wanted<TaskJob>,
    /// Of a workgroup.
    pub invocations: usize,
    /// The words that a workgroup leaves.
    pub words: usize,
    pub meshes: Meshes,
}

fn invocations(key: &ShaderKey) -> usize {
    key.shader.info().local_size.iter().product::<u32>() as usize
}

fn workgroup_load(invocations: usize, bytes: usize) -> Load {
    Load {
        work: (invocations as u64).div_ceil(INVOCATIONS_PER_PRIMITIVE),
        bytes: bytes as u64,
    }
}

impl<'a> Linker<'a, '_> {
    pub(super) fn link_meshes(
        &self,
        mesh: ShaderKey<'a>,
        targets: &RenderTargets,
        backlog: &mut Backlog<'a>,
    ) -> Program {
        let state = self.state;
        let last = mesh.shader;
        let corners = last.info().mesh.corners;
        let layout = self.last_layout(last, false);
        let figure = self.figure(corners);
        let samples = self.samples(targets, figure);
        let rasterizer = self.rasterizer(backlog, targets, last, &layout, (figure, corners), samples);
        let provoking_last = state.assembly.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX;
        let task = self.task.as_ref().map(|key| key.shader.info());
        let key = MeshKey {
            shader: mesh,
            payload_size: task.map_or(0, |task| task.mesh.payload_size),
            destination: Destination {
                layout,
                project: !state.raster.discard,
            },
            provoking_last,
        };
        let meshes = self.meshes(key, backlog);
        let (origin, load) = self.origin(meshes, backlog);
        let writes_point_size = last.info().outputs.contains(Word::POINT_SIZE);
        let point_size = layout.offset(Word::POINT_SIZE).filter(|_| writes_point_size);
        // The queue cuts workgroups into pieces as it would points.
        let points = Assembly {
            topology: vk::PrimitiveTopology::POINT_LIST,
            ..Assembly::default()
        };
        Program {
            constants: window::constants(state, targets, &samples, figure, point_size),
            raster: state.raster,
            topology: Topology::new(&points, false),
            provoking_last,
            origin,
            keeps_denormals: last.info().keeps_denormals || task.is_some_and(|task| task.keeps_denormals),
            tessellation: None,
            geometry: None,
            last: self.owned(last),
            layout,
            captured: false,
            rasterizer,
            load,
            largest_piece: (CHUNK_BYTES / load.bytes.max(1)) as u32,
        }
    }

    fn meshes(&self, key: MeshKey<'a>, backlog: &mut Backlog<'a>) -> Meshes {
        let shader = key.shader.shader;
        let modes = &shader.info().mesh;
        let layout = key.destination.layout;
        let invocations = invocations(&key.shader);
        let most_vertex_bytes = (key.most_vertices() * layout.stride()) as usize;
        let primitives = self.onward_load(shader, &layout, modes.corners) * modes.max_primitives.into();
        Meshes {
            routine: backlog.want(self.engine, key),
            corners: modes.corners as usize,
            invocations,
            most_primitives: modes.max_primitives as usize,
            most_vertex_bytes,
            load: workgroup_load(invocations.max(modes.max_vertices as usize), most_vertex_bytes) + primitives,
        }
    }

    /// The first stage, and what one of its workgroups comes to.
    fn origin(&self, meshes: Meshes, backlog: &mut Backlog<'a>) -> (Origin, Load) {
        let Some(shader) = self.task.clone() else {
            let load = meshes.load;
            return (Origin::Meshes(meshes), load);
        };
        let tasks = Tasks {
            invocations: invocations(&shader),
            words: task_words(shader.shader),
            routine: backlog.want(self.engine, TaskKey { shader }),
            meshes,
        };
        let load = workgroup_load(tasks.invocations, 4 * tasks.words);
        (Origin::Tasks(tasks), load)
    }
}
