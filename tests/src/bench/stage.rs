//! What all scenes share: the shader files, and the resources that `common.glsl` declares.

use std::f32::consts::TAU;

use super::{Frame, Prepared};
use crate::assets::mipmapped;
use crate::*;

pub const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
const OBJECTS: u32 = 256;
const OBJECT_STRIDE: u32 = 256;

/// Compiles a file of `shaders/bench`, after `common.glsl`. Its extension names the stage.
pub fn shader(name: &str) -> Shader {
    use vk::ShaderStageFlags as Stage;
    let stage = match name.rsplit('.').next() {
        Some("vert") => Stage::VERTEX,
        Some("tesc") => Stage::TESSELLATION_CONTROL,
        Some("tese") => Stage::TESSELLATION_EVALUATION,
        Some("geom") => Stage::GEOMETRY,
        Some("frag") => Stage::FRAGMENT,
        Some("rgen") => Stage::RAYGEN_KHR,
        Some("rahit") => Stage::ANY_HIT_KHR,
        Some("rchit") => Stage::CLOSEST_HIT_KHR,
        Some("rmiss") => Stage::MISS_KHR,
        _ => Stage::COMPUTE,
    };
    let (version, target, prelude) = match stage {
        Stage::COMPUTE => (450, "vulkan1.0", "#define COMPUTE"),
        _ if Stage::ALL_GRAPHICS.contains(stage) => (450, "vulkan1.0", ""),
        _ => (460, "vulkan1.2", "#extension GL_EXT_ray_tracing : require"),
    };
    let source = format!(
        "#version {version}\n#extension GL_GOOGLE_include_directive : require\n{prelude}\n\
         #include \"common.glsl\"\n#include \"{name}\"\n"
    );
    glslang(
        stage,
        &source,
        &[
            "--target-env",
            target,
            concat!("-I", env!("CARGO_MANIFEST_DIR"), "/shaders/bench"),
        ],
    )
}

/// The same endless sequence of numbers from 0 to 1, every time.
pub fn noise() -> impl Iterator<Item = f32> {
    let states = std::iter::successors(Some(1u32), |state| {
        Some(state.wrapping_mul(1664525).wrapping_add(1013904223))
    });
    states.skip(1).map(|state| (state >> 8) as f32 / 16777216.0)
}

/// Bindings 0 to 4 of every scene.
pub struct Stage<'g> {
    gpu: &'g Gpu,
    common: [Binding; 5],
    /// The buffer that compute scenes write.
    pub result: Buffer<'g>,
    /// A smooth pattern, 1024 texels square.
    pub texture: Image<'g>,
    /// Filters level 0 and clamps.
    pub bilinear: vk::Sampler,
}

impl<'g> Stage<'g> {
    /// Makes the resources, with storage buffers of this many words.
    pub fn new(gpu: &'g Gpu, words: usize) -> Self {
        let mut noise = noise();
        let mut random = |count| gpu.buffer(&noise.by_ref().take(count).collect::<Vec<_>>());
        let objects = random((OBJECTS * OBJECT_STRIDE / 4) as usize);
        let source = random(words);
        let sines: Vec<f32> = (0..512).map(|step| libm::sinf(step as f32 * TAU / 512.0)).collect();
        let sine = |step: u32| sines[step as usize % 512];
        let texture = mipmapped(gpu, RGBA8, 1024, |x, y| {
            [0, 1, 2, 3].map(|c| (128.0 + 110.0 * sine(x * (c + 2)) * sine(y * (5 - c) + 128)) as u8)
        });
        let trilinear = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT));
        let clamped = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let bilinear = gpu.sampler(clamped.mipmap_mode(vk::SamplerMipmapMode::NEAREST).max_lod(0.0));
        let result = gpu.zeroed(words * 4);
        let object = objects.range(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, 0, OBJECT_STRIDE.into());
        let common = [
            object,
            source.storage(),
            result.storage(),
            texture.sampled(trilinear),
            texture.sampled(bilinear),
        ];
        Self {
            gpu,
            common,
            result,
            texture,
            bilinear,
        }
    }

    /// A set of the common bindings, then `extra` from binding 5.
    pub fn bindings(&self, extra: &[Binding]) -> Bindings {
        self.gpu.bindings(&[&self.common, extra].concat())
    }
}

/// Gives the next draw or dispatch its own uniforms and push constants.
pub fn select(cmd: &Cmd<'_>, pipeline: Pipeline, frame: u32, draw: u32) {
    cmd.bind_set(pipeline, &[draw % OBJECTS * OBJECT_STRIDE])
        .push(&[frame, draw]);
}

impl<'g> Prepared<'g> {
    /// A scene whose result is in `image`.
    pub(super) fn image(image: Image<'g>, start: impl FnOnce() -> Frame<'g> + 'g) -> Self {
        Self {
            start: Box::new(start),
            read: Box::new(move || image.read::<[u8; 4]>().into_flattened()),
        }
    }

    /// A scene whose result is in `buffer`.
    pub(super) fn buffer(buffer: Buffer<'g>, start: impl FnOnce() -> Frame<'g> + 'g) -> Self {
        Self {
            start: Box::new(start),
            read: Box::new(move || buffer.read()),
        }
    }
}
