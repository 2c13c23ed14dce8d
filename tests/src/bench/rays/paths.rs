//! A path tracer, as a ray tracing pipeline: spheres of three materials under the sun.

use std::f32::consts::{PI, TAU};

// Unlike the C library's, these give the same bits on every machine.
use libm::{cosf, sinf};

use crate::bench::stage::{RGBA8, Stage, noise, select, shader};
use crate::bench::{Group, Output, Prepared, Scene};
use crate::*;

/// The scene.
pub const SCENE: Scene = Scene::new("paths", Group::Rays, Output::Pixels, prepare).extended();

const WIDTH: u32 = 128;
const HEIGHT: u32 = 72;
/// The spheres stand in a square of this many rows.
const ROWS: u32 = 8;
/// The hit groups are matte, mirror and cage.
const MATERIALS: u32 = 3;
const CAGE: u32 = 2;

/// The triangles of a unit sphere.
fn sphere() -> Vec<[[f32; 3]; 3]> {
    const STEPS: u32 = 24;
    let point = |(around, up): (u32, u32)| {
        let [longitude, latitude] = [(around % STEPS) as f32 * TAU, up as f32 * PI].map(|angle| angle / STEPS as f32);
        let ring = sinf(latitude);
        [ring * cosf(longitude), -cosf(latitude), ring * sinf(longitude)]
    };
    let quad = |index: u32| {
        let (x, y) = (index % STEPS, index / STEPS);
        [
            [(x, y), (x, y + 1), (x + 1, y)],
            [(x + 1, y), (x, y + 1), (x + 1, y + 1)],
        ]
        .map(|corners| corners.map(point))
    };
    (0..STEPS * STEPS).flat_map(quad).collect()
}

/// A flattened sphere as the ground, and small ones on it.
fn instances(sphere: Structure<'_>) -> Vec<vk::AccelerationStructureInstanceKHR> {
    let placed = |[x, y, z]: [f32; 3], [width, height]: [f32; 2], material: u32| {
        let flags = match material {
            CAGE => vk::GeometryInstanceFlagsKHR::FORCE_NO_OPAQUE,
            _ => vk::GeometryInstanceFlagsKHR::empty(),
        };
        let mut instance = sphere.instance();
        instance.transform.matrix = [width, 0.0, 0.0, x, 0.0, height, 0.0, y, 0.0, 0.0, width, z];
        instance.instance_shader_binding_table_record_offset_and_flags =
            vk::Packed24_8::new(material, flags.as_raw() as u8);
        instance
    };
    let small = (0..ROWS * ROWS).zip(noise()).map(|(index, size)| {
        let radius = 0.3 + 0.3 * size;
        let [x, z] = [index % ROWS, index / ROWS].map(|step| 1.3 * step as f32);
        placed([x - 4.5, radius, z - 2.5], [radius; 2], index % MATERIALS)
    });
    small.chain([placed([0.0, -0.1, 0.0], [20.0, 0.1], 0)]).collect()
}

fn prepare(gpu: &Gpu) -> Prepared<'_> {
    let corners = sphere();
    let corner_buffer = gpu.buffer(&corners);
    let is_opaque = true;
    let sphere = gpu.structure(&[Geometry::Triangles { corners, is_opaque }]);
    let world = gpu.structure(&[Geometry::Instances(instances(sphere))]);
    let picture = gpu.image(RGBA8, WIDTH, HEIGHT);
    let bindings = Stage::new(gpu, 1024).bindings(&[world.binding(), picture.storage(), corner_buffer.storage()]);
    let matte = shader("matte.rchit");
    let mut state = Tracing::new(&[
        &[&shader("path.rgen")],
        &[&shader("sky.rmiss")],
        &[&shader("sunlit.rmiss")],
        &[&matte],
        &[&shader("mirror.rchit")],
        &[&matte, &shader("cage.rahit")],
    ]);
    state.recursion_depth = 2;
    Prepared::image(picture, move || {
        let tracer = gpu.tracer(&state, bindings);
        Box::new(move |cmd, frame| {
            select(cmd.bind(tracer.pipeline), tracer.pipeline, frame, 0);
            cmd.trace(&tracer, [WIDTH, HEIGHT, 1]);
        })
    })
}
