//! Ray tracing pipelines.

mod calls;
mod faults;
mod hits;
mod pipelines;

use swiftlet_tests::*;
use vk::ShaderStageFlags as Stage;

/// `trace` shoots a ray along z from `(x, 0.25, 0)`, with the payload at location 0.
const HEADER: &str = "#version 460
    #extension GL_EXT_ray_tracing : require
    #extension GL_EXT_ray_query : require
    #extension GL_EXT_ray_cull_mask : require
    #extension GL_EXT_ray_flags_primitive_culling : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_spirv_intrinsics : require
    #extension GL_KHR_shader_subgroup_ballot : require
    #define ID gl_LaunchIDEXT.x
    #define WORLD accelerationStructureEXT(address)
    #define trace(x, flags, hit, miss) \\
        traceRayEXT(WORLD, flags, 0xff, hit, 1, miss, vec3(x, 0.25, 0), 0.5, vec3(0, 0, 1), 100, 0)
    layout(push_constant) uniform Constants { uvec2 address; };
    layout(binding = 0) buffer Results { float results[]; };
";

macro_rules! stages {
    ($($name:ident $stage:ident),*) => {$(
        fn $name(source: &str) -> Shader {
            glsl(Stage::$stage, &format!("{HEADER}{source}"))
        }
    )*};
}
stages!(
    generation RAYGEN_KHR, intersection INTERSECTION_KHR, any_hit ANY_HIT_KHR, closest_hit CLOSEST_HIT_KHR,
    miss MISS_KHR, callable CALLABLE_KHR
);

/// A shader that traces one ray from `x = ID + 0.25`, and stores the `float` that comes back, which starts as 0.
fn probe(flags: &str) -> Shader {
    generation(&format!(
        "layout(location = 0) rayPayloadEXT float found;
        void main() {{ found = 0; trace(ID + 0.25, {flags}, 0, 0); results[ID] = found; }}"
    ))
}

/// A shader that sets the payload of [`probe`].
fn answer(stage: fn(&str) -> Shader, value: &str) -> Shader {
    stage(&format!(
        "layout(location = 0) rayPayloadInEXT float found;
        layout(shaderRecordEXT) buffer Record {{ uint record; }};
        void main() {{ found = {value}; }}"
    ))
}

/// A triangle that the ray from `x + 0.25` meets at `z`, with both barycentrics 0.25.
fn triangle(x: f32, z: f32) -> [[f32; 3]; 3] {
    [[x, 0.0, z], [x + 1.0, 0.0, z], [x, 1.0, z]]
}

fn triangles(corners: &[[[f32; 3]; 3]], is_opaque: bool) -> Geometry {
    let corners = corners.to_vec();
    Geometry::Triangles { corners, is_opaque }
}

/// A pipeline with a world and a buffer for its results.
struct Bench<'g> {
    gpu: &'g Gpu,
    world: u64,
    results: Buffer<'g>,
    tracer: Tracer,
}

impl<'g> Bench<'g> {
    fn new(gpu: &'g Gpu, state: &Tracing, world: u64, results: usize) -> Self {
        let results = gpu.zeroed(4 * results);
        let tracer = gpu.tracer(state, gpu.bindings(&[results.storage()]));
        gpu.name(tracer.pipeline, c"rays");
        Self {
            gpu,
            world,
            results,
            tracer,
        }
    }

    /// The results of the commands that `record` adds once all is bound.
    fn try_record(&self, record: impl FnOnce(&Cmd)) -> Result<Vec<f32>, vk::Result> {
        self.results.write(&vec![0u8; self.results.size]);
        self.gpu
            .try_submit(|cmd| record(cmd.bind(self.tracer.pipeline).push(&[self.world])))?;
        Ok(self.results.read())
    }

    fn try_run(&self, width: u32) -> Result<Vec<f32>, vk::Result> {
        self.try_record(|cmd| cmd.trace(&self.tracer, [width, 1, 1]))
    }

    fn run(&self, width: u32) -> Vec<f32> {
        self.try_run(width).unwrap()
    }
}

/// The results of a launch with one for each invocation.
fn run(gpu: &Gpu, state: &Tracing, world: u64, width: u32) -> Vec<f32> {
    Bench::new(gpu, state, world, width as usize).run(width)
}
