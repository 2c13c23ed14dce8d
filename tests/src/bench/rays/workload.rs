//! The triangles and the rays of the ray scenes, as plain numbers that any ray tracer can take.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
// Unlike the C library's, these give the same bits on every machine.
use libm::{cosf, sinf};

use crate::IDENTITY;
use crate::bench::stage::noise;

/// Nothing in a world is further away than this.
const FAR: f32 = 10.0;
/// The pixels of the camera in each direction, and the side of the tiles in which its rays are listed.
const PIXELS: u32 = 256;
const TILE: u32 = 8;

/// A ray, as `rays.comp` reads it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Ray {
    pub origin: [f32; 3],
    pub t_min: f32,
    pub direction: [f32; 3],
    pub t_max: f32,
}

impl Ray {
    fn new(origin: [f32; 3], direction: [f32; 3]) -> Ray {
        Ray {
            origin,
            t_min: 0.0,
            direction,
            t_max: FAR,
        }
    }
}

/// What a frame does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// Finds the nearest hit of every ray.
    Trace,
    /// Finds out whether each ray hits anything.
    Occlude,
    /// Builds the mesh's structure, for fast tracing.
    BuildWell,
    /// Builds it quickly.
    BuildFast,
}

/// Instances of one mesh, and rays.
pub struct Workload {
    pub task: Task,
    pub vertices: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
    /// The transform of each instance, by rows.
    pub transforms: Vec<[f32; 12]>,
    /// A multiple of 64.
    pub rays: Vec<Ray>,
}

impl Workload {
    /// One rippled ring of about this many triangles, within a unit of the origin, before a camera.
    pub fn ring(task: Task, triangles: u32) -> Workload {
        let around = (triangles / 6).isqrt();
        let along = 3 * around;
        let vertex = |index: u32| {
            let major = (index / around) as f32 * TAU / along as f32;
            let minor = (index % around) as f32 * TAU / around as f32;
            let tube = 0.27 + 0.03 * sinf(11.0 * major + 4.0 * minor);
            let radius = 0.7 + tube * cosf(minor);
            [radius * cosf(major), tube * sinf(minor), radius * sinf(major)]
        };
        let quad = |index: u32| {
            let at = |ring: u32, step: u32| (index / around + ring) % along * around + (index + step) % around;
            [[at(0, 0), at(0, 1), at(1, 0)], [at(0, 1), at(1, 1), at(1, 0)]]
        };
        // A build is checked with a few rays, whose time does not count beside it.
        let step = if matches!(task, Task::Trace | Task::Occlude) {
            1
        } else {
            1021
        };
        let mut rays: Vec<Ray> = (0..PIXELS * PIXELS).step_by(step).map(camera_ray).collect();
        rays.truncate(rays.len() / 64 * 64);
        Workload {
            task,
            vertices: (0..along * around).map(vertex).collect(),
            triangles: (0..along * around).flat_map(quad).collect(),
            transforms: vec![IDENTITY],
            rays,
        }
    }

    /// Small copies of the mesh in its place, turned at random.
    pub fn heaped(self, copies: usize) -> Workload {
        const SIZE: f32 = 0.15;
        let mut numbers = noise();
        let transform = |_| {
            let [turn, tilt, x, y, z] = [(); 5].map(|()| numbers.next().unwrap_or(0.0) * 2.0 - 1.0);
            let [a, b] = [cosf(turn * TAU), sinf(turn * TAU)].map(|value| value * SIZE);
            let [c, d] = [cosf(tilt * TAU), sinf(tilt * TAU)];
            [a, -b * c, b * d, x, b, a * c, -a * d, y, 0.0, SIZE * d, SIZE * c, z]
        };
        Workload {
            transforms: (0..copies).map(transform).collect(),
            ..self
        }
    }

    /// Half as many rays, from anywhere among the instances in any direction.
    pub fn scattered(self) -> Workload {
        let mut numbers = noise().step_by(7);
        let mut vector = || [(); 3].map(|()| numbers.next().unwrap_or(0.0) * 2.0 - 1.0);
        let rays = (0..self.rays.len() / 2).map(|_| Ray::new(vector(), vector()));
        Workload {
            rays: rays.collect(),
            ..self
        }
    }

    /// Rays to the sun, from where the camera sees a floor below the instances.
    pub fn sunlit(self) -> Workload {
        let from_floor = |ray: &Ray| {
            let t = (-1.2 - ray.origin[1]) / ray.direction[1];
            let [x, y, z] = [0, 1, 2].map(|axis| ray.origin[axis] + t * ray.direction[axis]);
            Ray::new([0.6 * x, y, 0.6 * z - 1.0], [0.1, 0.9, 0.3])
        };
        Workload {
            rays: self.rays.iter().map(from_floor).collect(),
            ..self
        }
    }
}

/// The ray of one pixel. The camera looks down at the origin.
fn camera_ray(index: u32) -> Ray {
    let (tile, within) = (index / (TILE * TILE), index % (TILE * TILE));
    let column = tile % (PIXELS / TILE) * TILE + within % TILE;
    let row = tile / (PIXELS / TILE) * TILE + within / TILE;
    let [right, up] = [column, row].map(|pixel| 0.7 * ((pixel as f32 + 0.5) / PIXELS as f32 - 0.5));
    Ray::new([0.0, 2.0, -1.5], [right, 0.6 * up - 0.8, 0.8 * up + 0.6])
}
