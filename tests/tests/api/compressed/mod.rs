//! Compressed images: what their blocks decode to, and every way of reading and writing them.

mod bc;
mod reads;
mod values;
mod writes;

use bytemuck::Pod;
use swiftlet_tests::*;
use vk::Format;

/// The texels of a view as a shader fetches them, scaled and rounded.
fn fetch(gpu: &Gpu, image: Image, scale: u32) -> Vec<[i32; 4]> {
    let scaled = |channel: f32| (channel * scale as f32).round() as i32;
    fetch_floats(gpu, image)
        .into_iter()
        .map(|texel| texel.map(scaled))
        .collect()
}

fn fetch_floats(gpu: &Gpu, image: Image) -> Vec<[f32; 4]> {
    let vk::Extent3D { width, height, .. } = image.info.extent;
    let shader = comp(
        "layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer Out { vec4 texels[]; };
        void main() {
            ivec2 at = ivec2(gl_WorkGroupID);
            texels[at.y * gl_NumWorkGroups.x + at.x] = texelFetch(image, at, 0);
        }",
    );
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    let out = gpu.zeroed((width * height * 16) as usize);
    gpu.run_compute(&shader, &[image.sampled(sampler), out.storage()], [width, height, 1]);
    out.read()
}

fn decode<T: Pod>(format: Format, [width, height]: [u32; 2], blocks: &[T], scale: u32) -> Vec<[i32; 4]> {
    let gpu = Gpu::new();
    fetch(&gpu, gpu.image(format, width, height).write(blocks), scale)
}

/// A BC1 block of one 5:6:5 colour.
fn bc1(color: u32) -> [u32; 2] {
    [color, 0]
}
