//! Reads the single samples of an image, which no copy can.

use std::sync::LazyLock;

use ash::vk;

use super::{Gpu, Image, Shader, comp, sampler_info};

/// A kernel that fetches from a sampler of this type. It stores an integer as the nearest float.
fn fetcher(sampler: &str) -> Shader {
    comp(&format!(
        "layout(binding = 0) uniform {sampler} image;
        layout(binding = 1) buffer Out {{ vec4 samples[]; }};
        void main() {{
            uvec3 id = gl_WorkGroupID, size = gl_NumWorkGroups;
            // An image with one sample takes the last argument for its level.
            samples[(id.y * size.x + id.x) * size.z + id.z] = vec4(texelFetch(image, ivec2(id.xy), int(id.z)));
        }}"
    ))
}

static FLOAT: [LazyLock<Shader>; 2] = [
    LazyLock::new(|| fetcher("sampler2D")),
    LazyLock::new(|| fetcher("sampler2DMS")),
];
static STENCIL: [LazyLock<Shader>; 2] = [
    LazyLock::new(|| fetcher("usampler2D")),
    LazyLock::new(|| fetcher("usampler2DMS")),
];

impl Gpu {
    /// Every sample of a 2D image of real colours, depth or stencil, pixel after pixel, as a shader sees it.
    pub fn samples(&self, image: Image<'_>, aspect: vk::ImageAspectFlags) -> Vec<[f32; 4]> {
        let vk::Extent3D { width, height, .. } = image.info.extent;
        let count = image.info.samples.as_raw();
        let kernels = if aspect == vk::ImageAspectFlags::STENCIL {
            &STENCIL
        } else {
            &FLOAT
        };
        let view = image.viewed(|view| view.subresource_range(image.range().aspect_mask(aspect)));
        let sampler = self.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
        let samples = self.zeroed(16 * (width * height * count) as usize);
        let bindings = [view.sampled(sampler), samples.storage()];
        self.run_compute(&kernels[usize::from(count > 1)], &bindings, [width, height, count]);
        samples.read()
    }
}
