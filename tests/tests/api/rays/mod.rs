//! Acceleration structures and ray queries.

mod bad_input;
mod building;
mod descriptors;
mod exactness;
mod queries;
mod storing;

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use swiftlet_tests::ash::khr::acceleration_structure::Device as Commands;
use swiftlet_tests::*;

/// SPIR-V's ray flags.
const OPAQUE: u32 = 1;
const NO_OPAQUE: u32 = 2;
const FIRST_HIT: u32 = 4;

/// The kinds of a hit.
const NONE: u32 = 0;
const TRIANGLE: u32 = 1;
const GENERATED: u32 = 2;

type Triangle = [[f32; 3]; 3];

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Ray {
    origin: [f32; 3],
    t_min: f32,
    direction: [f32; 3],
    t_max: f32,
    flags: u32,
    mask: u32,
    /// A bit for each primitive, modulo 32, that the shader ignores. It hits any other box at 1 plus its number.
    ignored: u32,
    unused: u32,
}

impl Ray {
    fn new(origin: [f32; 3], direction: [f32; 3]) -> Ray {
        Ray {
            origin,
            direction,
            t_max: 100.0,
            mask: 0xff,
            ..Ray::zeroed()
        }
    }

    /// A ray that starts at z = 0, and meets the plane z = -t at t.
    fn down(x: f32, y: f32) -> Ray {
        Ray::new([x, y, 0.0], [0.0, 0.0, -1.0])
    }

    fn flags(self, flags: u32) -> Ray {
        Ray { flags, ..self }
    }
}

/// What a ray hit. Without a hit, only the last two members may not be zero.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
struct Found {
    kind: u32,
    t: f32,
    primitive: u32,
    geometry: u32,
    instance: u32,
    is_front: u32,
    barycentrics: [f32; 2],
    candidates: u32,
    /// A hash of the candidates in their order.
    order: u32,
}

static TRACE: LazyLock<Shader> = LazyLock::new(|| {
    comp(
        "#extension GL_EXT_ray_query : require
        layout(local_size_x = 16) in;
        struct Ray { vec3 origin; float t_min; vec3 direction; float t_max; uint flags, mask, ignored; };
        struct Found { uint kind; float t; uint primitive, geometry, instance, front; vec2 weights; uint count, order; };
        layout(binding = 0) uniform accelerationStructureEXT world;
        layout(binding = 1) buffer Rays { Ray rays[]; };
        layout(binding = 2) buffer Results { Found results[]; };
        void main() {
            uint id = gl_GlobalInvocationID.x;
            if (id >= rays.length()) return;
            Ray ray = rays[id];
            Found found = Found(0, 0, 0, 0, 0, 0, vec2(0), 0, 0);
            rayQueryEXT query;
            rayQueryInitializeEXT(query, world, ray.flags, ray.mask, ray.origin, ray.t_min, ray.direction, ray.t_max);
            while (rayQueryProceedEXT(query)) {
                uint primitive = rayQueryGetIntersectionPrimitiveIndexEXT(query, false);
                found.count++;
                found.order = found.order * 31 + primitive + 7 * rayQueryGetIntersectionInstanceIdEXT(query, false);
                if ((ray.ignored >> primitive % 32 & 1) != 0) continue;
                if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionAABBEXT) {
                    rayQueryGenerateIntersectionEXT(query, 1 + primitive);
                } else {
                    rayQueryConfirmIntersectionEXT(query);
                }
            }
            found.kind = rayQueryGetIntersectionTypeEXT(query, true);
            if (found.kind != gl_RayQueryCommittedIntersectionNoneEXT) {
                found.t = rayQueryGetIntersectionTEXT(query, true);
                found.primitive = rayQueryGetIntersectionPrimitiveIndexEXT(query, true);
                found.geometry = rayQueryGetIntersectionGeometryIndexEXT(query, true);
                found.instance = rayQueryGetIntersectionInstanceIdEXT(query, true);
            }
            if (found.kind == gl_RayQueryCommittedIntersectionTriangleEXT) {
                found.front = uint(rayQueryGetIntersectionFrontFaceEXT(query, true));
                found.weights = rayQueryGetIntersectionBarycentricsEXT(query, true);
            }
            results[id] = found;
        }",
    )
});

fn trace(gpu: &Gpu, world: Structure<'_>, rays: &[Ray]) -> Vec<Found> {
    let results = gpu.zeroed(rays.len() * size_of::<Found>());
    let bindings = [world.binding(), gpu.buffer(rays).storage(), results.storage()];
    gpu.run_compute(&TRACE, &bindings, [rays.len().div_ceil(16) as u32, 1, 1]);
    results.read()
}

/// The t of each ray's hit, or 0.
fn distances(gpu: &Gpu, world: Structure<'_>, rays: &[Ray]) -> Vec<f32> {
    trace(gpu, world, rays).iter().map(|found| found.t).collect()
}

/// A triangle from (x, 0) to (x + 1, 0) to (x, 1), whose front [`Ray::down`] meets at `t`.
fn facing(x: f32, t: f32) -> Triangle {
    [[x, 0.0, -t], [x + 1.0, 0.0, -t], [x, 1.0, -t]]
}

/// A ray through the triangle that is [`facing`] at `x`.
fn through(x: f32) -> Ray {
    Ray::down(x + 0.25, 0.5)
}

fn opaque(corners: &[Triangle]) -> Geometry {
    Geometry::Triangles {
        corners: corners.into(),
        is_opaque: true,
    }
}

fn transparent(corners: &[Triangle]) -> Geometry {
    Geometry::Triangles {
        corners: corners.into(),
        is_opaque: false,
    }
}

fn world_of<'g>(gpu: &'g Gpu, instances: &[vk::AccelerationStructureInstanceKHR]) -> Structure<'g> {
    gpu.structure(&[Geometry::Instances(instances.into())])
}

/// An instance that is moved along x.
fn moved(structure: Structure<'_>, x: f32) -> vk::AccelerationStructureInstanceKHR {
    let mut instance = structure.instance();
    instance.transform.matrix[3] = x;
    instance
}

/// A point in the cube from -1 to 1.
fn random_point(random: &mut fastrand::Rng) -> [f32; 3] {
    [(); 3].map(|()| random.f32() * 2.0 - 1.0)
}

/// Triangles of about this size, all over that cube.
fn random_triangles(random: &mut fastrand::Rng, count: usize, size: f32) -> Vec<Triangle> {
    let triangle = |_| {
        let centre = random_point(random);
        let corners = [(); 3].map(|()| random_point(random));
        corners.map(|corner| std::array::from_fn(|axis| centre[axis] + size * corner[axis]))
    };
    (0..count).map(triangle).collect()
}

/// A number that the host is told of a structure.
fn property(gpu: &Gpu, structure: Structure<'_>, kind: vk::QueryType) -> u64 {
    let mut value = [0u64];
    // SAFETY: the structure has been built, and there is room for one number.
    unsafe {
        let out = bytemuck::cast_slice_mut(&mut value);
        let commands = gpu.extension(Commands::new);
        commands.write_acceleration_structures_properties(&[structure.handle], kind, out, 8)
    }
    .unwrap();
    value[0]
}

/// A structure, serialized by the host.
fn serialized(gpu: &Gpu, structure: Structure<'_>) -> Vec<u8> {
    let size = property(
        gpu,
        structure,
        vk::QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR,
    );
    let mut data = vec![0u8; size as usize];
    let host_address = data.as_mut_ptr().cast();
    let info = vk::CopyAccelerationStructureToMemoryInfoKHR::default()
        .src(structure.handle)
        .dst(vk::DeviceOrHostAddressKHR { host_address })
        .mode(vk::CopyAccelerationStructureModeKHR::SERIALIZE);
    let commands = gpu.extension(Commands::new);
    // SAFETY: the data has the size that the driver asked for.
    unsafe { commands.copy_acceleration_structure_to_memory(vk::DeferredOperationKHR::null(), &info) }.unwrap();
    data
}

#[track_caller]
fn assert_message(gpu: &Gpu, part: &str) {
    let messages = gpu.messages();
    assert!(
        messages.len() == 1 && messages[0].contains(part),
        "{part}: {messages:?}"
    );
}
