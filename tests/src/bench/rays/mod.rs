//! Scenes that trace rays with queries, or build an acceleration structure.

pub mod embree;
pub mod paths;
pub mod workload;

use self::workload::{Task, Workload};
use super::{Group, Output, Prepared, Scene};
use crate::*;

/// Declares scenes by their workloads, and a list of those by name.
macro_rules! scenes {
    ($scenes:ident, $workloads:ident, $group:expr; $($name:literal => $workload:expr,)*) => {
        /// The scenes.
        pub const $scenes: &[Scene] =
            &[$(Scene::new($name, $group, Output::Distances, |gpu| prepare(gpu, &$workload)).extended()),*];
        /// What each of those scenes is made of.
        pub const $workloads: &[fn() -> Workload] = &[$(|| $workload),*];
    };
}

scenes! {
    SCENES, WORKLOADS, Group::Rays;
    "camera-rays" => Workload::ring(Task::Trace, 30_000),
    "shadow-rays" => Workload::ring(Task::Occlude, 2000).heaped(300).sunlit(),
    "scattered-rays" => Workload::ring(Task::Trace, 2000).heaped(300).scattered(),
    "good-build" => Workload::ring(Task::BuildWell, 30_000),
    "fast-build" => Workload::ring(Task::BuildFast, 30_000),
}

scenes! {
    SCALING, SCALING_WORKLOADS, Group::Scaling;
    "good-build-100k" => Workload::ring(Task::BuildWell, 100_000),
    "good-build-1m" => Workload::ring(Task::BuildWell, 1_000_000),
    "fast-build-100k" => Workload::ring(Task::BuildFast, 100_000),
    "fast-build-1m" => Workload::ring(Task::BuildFast, 1_000_000),
}

fn mesh<'g>(gpu: &'g Gpu, workload: &Workload) -> Blueprint<'g> {
    use vk::BuildAccelerationStructureFlagsKHR as Flags;
    let mut blueprint = gpu.blueprint(&[Geometry::Triangles {
        corners: Vec::new(),
        is_opaque: true,
    }]);
    blueprint.geometries[0].geometry.triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(gpu.build_input(&workload.vertices))
        .vertex_stride(12)
        .max_vertex(workload.vertices.len() as u32 - 1)
        .index_type(vk::IndexType::UINT32)
        .index_data(gpu.build_input(&workload.triangles));
    blueprint.ranges[0].primitive_count = workload.triangles.len() as u32;
    blueprint.flags = match workload.task {
        Task::BuildFast => Flags::PREFER_FAST_BUILD,
        _ => Flags::PREFER_FAST_TRACE,
    };
    blueprint
}

fn prepare<'g>(gpu: &'g Gpu, workload: &Workload) -> Prepared<'g> {
    const TERMINATE_ON_FIRST_HIT: u32 = 4;
    let shader = comp(include_str!("../../../shaders/bench/rays.comp"));
    let mesh = mesh(gpu, workload);
    let bottom = mesh.built();
    let instance = |&matrix| vk::AccelerationStructureInstanceKHR {
        transform: vk::TransformMatrixKHR { matrix },
        ..bottom.instance()
    };
    let instances = gpu.blueprint(&[Geometry::Instances(workload.transforms.iter().map(instance).collect())]);
    let world = instances.built();
    let distances = gpu.zeroed(4 * workload.rays.len());
    let bindings = gpu.bindings(&[
        world.binding(),
        gpu.buffer(&workload.rays).storage(),
        distances.storage(),
    ]);
    let groups = workload.rays.len() as u32 / 64;
    let task = workload.task;
    Prepared::buffer(distances, move || {
        let pipeline = gpu.compute(&shader, bindings);
        Box::new(move |cmd, frame| {
            if matches!(task, Task::BuildWell | Task::BuildFast) {
                mesh.build(cmd, None, bottom);
                instances.build(cmd, None, world);
            }
            let flags = if task == Task::Occlude {
                TERMINATE_ON_FIRST_HIT
            } else {
                0
            };
            cmd.bind(pipeline).push(&[frame, flags]).dispatch([groups, 1, 1]);
        })
    })
}
