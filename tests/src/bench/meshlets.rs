//! A scene of spheres that are cut into meshlets. A task shader culls those, and a mesh shader unpacks the rest.

use std::f32::consts::{PI, TAU};

use bytemuck::{Pod, Zeroable};

use super::stage::{RGBA8, Stage, select, shader};
use super::{Group, Output, Prepared, Scene};
use crate::*;

pub const SCENES: &[Scene] = &[Scene::new("meshlets", Group::Drawing, Output::Pixels, meshlets).extended()];

const SPHERES: u32 = 30;
/// Meshlets along each side of a sphere's grid, and quads along each side of a meshlet.
const MESHLETS: u32 = 16;
const QUADS: u32 = 7;
/// Vertices along each side of the grid.
const SIDE: u32 = MESHLETS * QUADS + 1;
const MESHLETS_PER_TASK: u32 = 32;

/// As in `meshlets.glsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Meshlet {
    /// The normal in its middle.
    axis: [f32; 4],
    /// Indices into the sphere's points.
    vertices: [[u32; 8]; 8],
    /// Two for each quad: a byte for each corner, which indexes `vertices`.
    triangles: [[[u32; 2]; QUADS as usize]; QUADS as usize],
    padding: [u32; 2],
}

/// The point of a unit sphere at a place in its grid.
fn point(column: f32, row: f32) -> [f32; 4] {
    let around = TAU * column / (SIDE - 1) as f32;
    let down = PI * row / (SIDE - 1) as f32;
    let radius = libm::sinf(down);
    [
        radius * libm::cosf(around),
        libm::cosf(down),
        radius * libm::sinf(around),
        0.0,
    ]
}

fn meshlet(number: u32) -> Meshlet {
    let [left, top] = [number % MESHLETS, number / MESHLETS].map(|place| place * QUADS);
    let middle = |first: u32| first as f32 + QUADS as f32 / 2.0;
    let quad = |x: u32, y: u32| {
        let [a, b, c, d] = [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]].map(|[x, y]| y * (QUADS + 1) + x);
        [a | b << 8 | c << 16, b | d << 8 | c << 16]
    };
    Meshlet {
        axis: point(middle(left), middle(top)),
        vertices: table(|x, y| (top + y) * SIDE + left + x),
        triangles: table(quad),
        padding: [0; 2],
    }
}

fn table<T, const N: usize>(entry: impl Fn(u32, u32) -> T) -> [[T; N]; N] {
    std::array::from_fn(|y| std::array::from_fn(|x| entry(x as u32, y as u32)))
}

fn meshlets(gpu: &Gpu) -> Prepared<'_> {
    let points = (0..SIDE * SIDE).map(|index| point((index % SIDE) as f32, (index / SIDE) as f32));
    let points = gpu.buffer(&Vec::from_iter(points));
    let meshlets = gpu.buffer(&Vec::from_iter((0..MESHLETS * MESHLETS).map(meshlet)));
    let bindings = Stage::new(gpu, 1024).bindings(&[points.storage(), meshlets.storage()]);

    let [target, depth] = [RGBA8, vk::Format::D32_SFLOAT].map(|format| gpu.image(format, 1280, 720));
    let mut pass = Pass::new(&[target]).depth(depth).clear([0.1, 0.1, 0.15, 1.0]);
    if let Some(depth) = &mut pass.depth {
        depth.info.store_op = vk::AttachmentStoreOp::DONT_CARE;
    }
    let shaders = ["meshlets.task", "meshlets.mesh", "normal.frag"].map(shader);
    let mut state = Graphics::new(&pass, &shaders.each_ref());
    state.raster.cull_mode = vk::CullModeFlags::BACK;
    Prepared::image(target, move || {
        let pipeline = gpu.graphics(&state, bindings);
        Box::new(move |cmd, frame| {
            cmd.render(&pass, || {
                select(cmd.bind(pipeline), pipeline, frame, 0);
                gpu.draw_meshes(cmd, [MESHLETS * MESHLETS / MESHLETS_PER_TASK, SPHERES, 1]);
            });
        })
    })
}
