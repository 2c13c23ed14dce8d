//! Descriptors for whatever a shader declares. All lead to the same bytes, which lie between guards.

use std::sync::Arc;

use ash::vk;
use compiler::Shader;
use compiler::ir::ResourceKind;
use compiler::layout::{BindingInfo, DescriptorType, PipelineLayout, SetLayout};
use pipeline::descriptor::{Bindings, BoundSet, BufferDescriptor, IMAGE_SIZE, MAX_DESCRIPTOR_SIZE};
use pipeline::format::Format;
use pipeline::sampler::{ImageDescriptor, Level, SamplerDescriptor, ViewInfo, ViewTable};

use super::Choices;

const SETS: usize = 2;
const BINDINGS: u32 = 16;
const ELEMENTS: u32 = 2;
const SET_SIZE: u32 = BINDINGS * ELEMENTS * MAX_DESCRIPTOR_SIZE;

/// Images are this many texels wide and high, and have the six layers of a cube.
const SIDE: u32 = 4;
const DATA: usize = (SIDE * SIDE * 6 * 16) as usize;
const GUARD: usize = 4096;
const GUARD_BYTE: u8 = 0xee;

pub struct Resources {
    memory: Vec<u8>,
    sets: [Vec<u128>; SETS],
    _view: ViewTable,
    /// The shader takes one binding for both a buffer and an image, so that no descriptor can be right.
    pub is_ambiguous: bool,
}

impl Resources {
    /// A layout of mutable descriptors, which suits any kind of variable.
    pub fn layout() -> PipelineLayout {
        let ty = DescriptorType::Mutable;
        let stride = MAX_DESCRIPTOR_SIZE;
        let set = SetLayout::new((0..BINDINGS).map(|number| BindingInfo {
            number,
            ty,
            count: ELEMENTS,
            stride,
        }));
        PipelineLayout::of_sets(vec![set.map(Arc::new); SETS])
    }

    pub fn new(shader: &Shader, choices: &mut Choices) -> Self {
        use vk::Format as F;
        let mut memory = vec![GUARD_BYTE; GUARD + DATA + GUARD];
        memory[GUARD..][..DATA]
            .iter_mut()
            .enumerate()
            .for_each(|(at, byte)| *byte = (at * at / 7) as u8);
        let address = memory[GUARD..].as_mut_ptr() as u64;
        let format = choices.pick(&[
            F::R8G8B8A8_UNORM,
            F::R32_UINT,
            F::R32G32B32A32_SFLOAT,
            F::D16_UNORM,
            F::R64_UINT,
        ]);
        let format = Format::of(format).expect("a supported format");
        let row_pitch = SIDE * format.bytes;
        let level = Level {
            address,
            slice_pitch: (SIDE * row_pitch).into(),
            row_pitch,
            width: SIDE,
            height: SIDE,
            depth: 6,
        };
        let view = ViewTable::new(ViewInfo {
            format,
            view_type: choices.pick(&[vk::ImageViewType::TYPE_2D_ARRAY, vk::ImageViewType::TYPE_3D]),
            components: vk::ComponentMapping::default(),
            levels: vec![
                level,
                Level {
                    width: SIDE / 2,
                    height: SIDE / 2,
                    ..level
                },
            ],
            samples: 1,
            sample_pitch: 0,
            min_lod: 0.0,
            block_table: 0,
            has_spare_row: false,
        });
        let texels = ImageDescriptor::texel_buffer(format, address, SIDE * SIDE * 6);
        let image = choices.pick(&[*view.descriptor(), *view.descriptor(), texels]);
        let filter = choices.pick(&[vk::Filter::NEAREST, vk::Filter::LINEAR]);
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .max_lod(4.0);
        let sampler = SamplerDescriptor::new(&sampler, &Default::default());

        let is_buffer = |kind| matches!(kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
        let mut sets = [(); SETS].map(|()| vec![0u128; SET_SIZE as usize / 16]);
        let mut is_ambiguous = false;
        for resource in shader.resources() {
            let mut twins = shader
                .resources()
                .iter()
                .filter(|it| (it.set, it.binding) == (resource.set, resource.binding));
            is_ambiguous |= twins.any(|twin| is_buffer(twin.kind) != is_buffer(resource.kind));
            for element in resource.binding * ELEMENTS..(resource.binding + 1) * ELEMENTS {
                let set: &mut [u8] = bytemuck::cast_slice_mut(&mut sets[resource.set as usize]);
                let mut put = |offset: u32, bytes: &[u8]| {
                    set[(element * MAX_DESCRIPTOR_SIZE + offset) as usize..][..bytes.len()].copy_from_slice(bytes);
                };
                if is_buffer(resource.kind) {
                    put(
                        0,
                        bytemuck::bytes_of(&BufferDescriptor {
                            address,
                            size: DATA as u64,
                        }),
                    );
                } else {
                    put(0, bytemuck::bytes_of(&image));
                    put(IMAGE_SIZE, bytemuck::bytes_of(&sampler));
                }
            }
        }
        Self {
            memory,
            sets,
            _view: view,
            is_ambiguous,
        }
    }

    /// Bindings that are valid while `self` lives.
    pub fn bindings(&self) -> Bindings {
        let mut bindings = Bindings::EMPTY;
        for (bound, set) in bindings.sets.iter_mut().zip(&self.sets) {
            *bound = BoundSet {
                data: set.as_ptr().cast(),
                size: SET_SIZE,
                ..BoundSet::EMPTY
            };
        }
        bindings
    }

    pub fn guards_are_intact(&self) -> bool {
        [&self.memory[..GUARD], &self.memory[GUARD + DATA..]] == [&[GUARD_BYTE; GUARD]; 2]
    }
}
