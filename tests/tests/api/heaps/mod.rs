//! `VK_EXT_descriptor_heap`.

mod commands;
mod descriptors;
mod direct;
mod faults;
mod mappings;
mod rays;

use swiftlet_tests::*;
use vk::DescriptorType as Type;

const SLOT: u32 = Heaps::SLOT;
/// The slot of the resource heap that holds the results.
const RESULTS: u32 = 15;
const HEADER: &str = "#extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_samplerless_texture_functions : require
    #define ID gl_LocalInvocationIndex
    layout(binding = 9) buffer Results { uint results[]; };
";

/// Heaps, and a buffer for four results at binding 9.
struct Bench<'g> {
    gpu: &'g Gpu,
    heaps: Heaps<'g>,
    results: Buffer<'g>,
}

impl<'g> Bench<'g> {
    fn new(gpu: &'g Gpu) -> Self {
        let (heaps, results) = (gpu.heaps(), gpu.zeroed(16));
        heaps.storage(RESULTS, results);
        Self { gpu, heaps, results }
    }

    /// Puts buffers of one word each into the first slots.
    fn with_numbers(self, numbers: &[u32]) -> Self {
        for (slot, &number) in (0..).zip(numbers) {
            self.heaps.storage(slot, self.gpu.buffer(&[number]));
        }
        self
    }

    /// The results of one workgroup of a shader.
    fn run(&self, shader: &Shader, push: &[u32]) -> Vec<u32> {
        let pipeline = self.gpu.compute(shader, Bindings::NONE);
        self.results.write(&[0u32; 4]);
        self.gpu.submit(|cmd| {
            self.heaps.bind(cmd);
            if !push.is_empty() {
                self.heaps.push(cmd, 0, push);
            }
            cmd.bind(pipeline).dispatch([1; 3]);
        });
        self.results.read()
    }
}

/// A compute shader of four invocations, each of which stores a value as its result.
fn each(declarations: &str, value: &str, mappings: &[Mapping]) -> Shader {
    let shader = comp(&format!(
        "{HEADER}
        layout(local_size_x = 4) in;
        {declarations}
        void main() {{ results[ID] = uint({value}); }}"
    ));
    shader.mapped(&[mappings, &[Mapping::slots(9, RESULTS)]].concat())
}

/// The two words of a buffer's address.
fn words(buffer: Buffer<'_>) -> [u32; 2] {
    bytemuck::cast(buffer.address())
}

/// An image of one row of floats.
fn row<'g>(gpu: &'g Gpu, texels: &[f32]) -> Image<'g> {
    gpu.image(vk::Format::R32_SFLOAT, texels.len() as u32, 1).write(texels)
}

fn nearest(address: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    sampler_info(vk::Filter::NEAREST, address)
}

const REPEAT: vk::SamplerAddressMode = vk::SamplerAddressMode::REPEAT;
const CLAMP: vk::SamplerAddressMode = vk::SamplerAddressMode::CLAMP_TO_EDGE;

/// Maps a binding to the slot whose number is a word of the push data.
fn pushed(binding: u32, word: u32) -> Mapping {
    let source = registry::DescriptorMappingSourcePushIndexEXT {
        push_offset: 4 * word,
        heap_index_stride: SLOT,
        heap_array_stride: SLOT,
        sampler_push_offset: 4 * word,
        sampler_heap_index_stride: SLOT,
        ..Default::default()
    };
    Mapping::push_index(binding, source)
}
