//! Generated image code against a scalar reference, and the fixtures for that.

mod access;
mod compressed;
mod reference;
mod sampling;

use ash::vk;
use reactor::{Bool, Int, Long, compile};

use super::*;
use crate::format::reference::{Random, decode};
use crate::format::{Numeric, pack_clear_value};

/// An image in memory, with one unused texel after each row, and an unused row at the end.
pub(crate) struct Image {
    pub format: &'static Format,
    pub levels: Vec<Level>,
    is_3d: bool,
    pub bytes: Vec<u8>,
}

impl Image {
    /// Random texels; floats are within 0 to 1.
    pub fn new(format: vk::Format, size: [u32; 3], is_3d: bool, levels: u32, random: &mut Random) -> Image {
        let format = Format::of(format).unwrap();
        let mut end = 0;
        let level = |level: u32| {
            let [width, height, depth] = size.map(|size| (size >> level).max(1));
            let row_pitch = (width + 1) * format.bytes;
            let depth = if is_3d { depth } else { size[2] };
            let address = end;
            let slice_pitch = u64::from(row_pitch * height);
            end += slice_pitch * u64::from(depth);
            Level {
                address,
                slice_pitch,
                row_pitch,
                width,
                height,
                depth,
            }
        };
        let mut levels: Vec<Level> = (0..levels).map(level).collect();
        let spare_row = u64::from(levels[0].row_pitch);
        let mut bytes: Vec<u8> = (0..end + spare_row + IMAGE_PADDING)
            .map(|_| random.bits() as u8)
            .collect();
        if matches!(format.numeric, Numeric::Sfloat | Numeric::Ufloat) {
            let palette =
                [(); 61].map(|()| pack_clear_value(format, [(); 4].map(|()| random.within(0.0, 1.0).to_bits())));
            for texel in bytes.chunks_exact_mut(format.bytes as usize) {
                texel.copy_from_slice(&bytemuck::bytes_of(&random.pick(&palette))[..texel.len()]);
            }
        }
        levels
            .iter_mut()
            .for_each(|level| level.address += bytes.as_mut_ptr() as u64);
        Image {
            format,
            levels,
            is_3d,
            bytes,
        }
    }

    pub fn size(&self, level: usize) -> [i64; 3] {
        [
            self.levels[level].width,
            self.levels[level].height,
            self.levels[level].depth,
        ]
        .map(i64::from)
    }

    pub fn texel(&self, level: usize, [x, y, z]: [i64; 3]) -> [f64; 4] {
        let level = self.levels[level];
        let offset = z * level.slice_pitch as i64 + y * i64::from(level.row_pitch) + x * i64::from(self.format.bytes);
        decode(
            self.format,
            &self.bytes[(level.address - self.bytes.as_ptr() as u64) as usize + offset as usize..],
        )
    }

    fn info(&self) -> ViewInfo {
        ViewInfo {
            format: self.format,
            view_type: if self.is_3d {
                vk::ImageViewType::TYPE_3D
            } else {
                vk::ImageViewType::TYPE_2D_ARRAY
            },
            components: vk::ComponentMapping::default(),
            levels: self.levels.clone(),
            samples: 1,
            sample_pitch: 0,
            min_lod: 0.0,
            block_table: 0,
            has_spare_row: false,
        }
    }
}

/// One lane's operands.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Lane {
    coordinates: [u32; 4],
    lod: u32,
    gradients: [[f32; 3]; 2],
    reference: f32,
    offset: [i32; 3],
    sample: u32,
    texel: [u32; 4],
}

impl Lane {
    fn at(coordinates: &[f32]) -> Lane {
        let coordinates = std::array::from_fn(|axis| coordinates.get(axis).map_or(0, |value| value.to_bits()));
        Lane {
            coordinates,
            ..Lane::default()
        }
    }
}

/// Runs an instruction for each of `inputs`, `lanes` at a time in one loop, inlined or called.
fn run_as(
    (lanes, called): (usize, bool),
    operation: Operation,
    image: &ImageDescriptor,
    sampler: &SamplerDescriptor,
    inputs: &[Lane],
) -> Vec<[u32; 4]> {
    let variant = Variant {
        operation,
        image: image.key,
        sampler: sampler.key(),
    };
    let callee = called.then(|| compile("callee", lanes, |[job]| emit_routine(&variant, job)).unwrap());
    let round = |[image, sampler, input, output, cache]: [Long; 5]| {
        let lane = input.at(reactor::lane_index() * size_of::<Lane>() as u32);
        let mut words = (0..).map(|word: usize| lane.at(4 * word).load::<Int>());
        let mut next = || words.next().unwrap();
        let operands = Operands {
            coordinates: [(); 4].map(|()| next()),
            lod: next(),
            gradients: [(); 2].map(|()| [(); 3].map(|()| next().as_float())),
            reference: next().as_float(),
            offsets: [[(); 3].map(|()| next()); 4],
            sample: next(),
            texel: [(); 4].map(|()| next()),
            ..Operands::zero()
        };
        let descriptors = Descriptors { image, sampler, cache };
        let active = Bool::from(true);
        let result = match &callee {
            Some(callee) => call(
                (callee.entry() as u64).into(),
                &operation,
                descriptors,
                &operands,
                active,
            ),
            None => emit(&variant, descriptors, &operands, active),
        };
        (0..4).for_each(|channel| {
            output
                .at(reactor::lane_index() * 16)
                .at(4 * channel)
                .store(result.texel[channel])
        });
    };
    let routine = compile("image", lanes, |[image, sampler, input, output, cache]: [Long; 5]| {
        reactor::for_range(0, inputs.len() as u32, lanes as u32, |first| {
            let first = first.extend_u();
            let (input, output) = (
                input + first * size_of::<Lane>(),
                output + first * size_of::<[u32; 4]>(),
            );
            round([image, sampler, input, output, cache]);
        });
    })
    .unwrap();
    let mut cache = ImageCache::default();
    let cache = &raw mut cache as u64;
    let mut padded = inputs.to_vec();
    padded.resize(inputs.len().next_multiple_of(lanes), inputs[inputs.len() - 1]);
    let mut results = vec![[0; 4]; padded.len()];
    let (input, output) = (padded.as_ptr() as u64, results.as_mut_ptr() as u64);
    let image = std::ptr::from_ref(image) as u64;
    let sampler = std::ptr::from_ref(sampler) as u64;
    // SAFETY: the descriptors are alive, and both lists have an element for each lane of each round.
    unsafe { routine.call([image, sampler, input, output, cache]) };
    results.truncate(inputs.len());
    results
}

fn run(operation: Operation, image: &ImageDescriptor, sampler: &SamplerDescriptor, inputs: &[Lane]) -> Vec<[u32; 4]> {
    run_as((8, false), operation, image, sampler, inputs)
}
