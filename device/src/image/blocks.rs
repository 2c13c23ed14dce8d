//! Which texels of a partly resident image are in which block.
//!
//! A plane is its large levels in order, each with all its layers, and then a mip tail for each layer. A level is large
//! unless it fits in one block with room to spare.
//!
//! [`pipeline::sparse::BlockTable`] explains cells.

use std::ops::Range;

use ash::vk;
use pipeline::format::{Format, TexelLayout};
use pipeline::sparse::{BLOCK_BITS, BLOCK_SIZE, Cells};

use super::ImageInfo;
use crate::{Error, Result};

/// Vulkan's standard shape of a block, in texels or compressed blocks. Other sizes of texel get that of the next larger.
fn standard_shape(format: &Format, is_3d: bool, samples: u32) -> [u32; 3] {
    let bits = BLOCK_BITS - format.bytes.next_power_of_two().ilog2();
    let sample_bits = samples.ilog2();
    let shape = if is_3d {
        [bits.div_ceil(3), (bits + 1) / 3, bits / 3]
    } else {
        [
            bits.div_ceil(2) - sample_bits.div_ceil(2),
            bits / 2 - sample_bits / 2,
            0,
        ]
    };
    shape.map(|bits| 1 << bits)
}

/// Whether a kind of image can be partly resident.
pub fn can_have_blocks(format: &Format, ty: vk::ImageType, tiling: vk::ImageTiling) -> bool {
    let is_suitable = format.layout != TexelLayout::Interleaved422 && format.bytes <= 16;
    is_suitable && ty != vk::ImageType::TYPE_1D && tiling == vk::ImageTiling::OPTIMAL
}

/// The shape of the blocks of each plane of such an image.
pub fn block_properties(format: &'static Format, is_3d: bool, samples: u32) -> Vec<vk::SparseImageFormatProperties> {
    use vk::{ImageAspectFlags as Aspect, SparseImageFormatFlags as Flags};
    let of_aspect = |aspect_mask| {
        let plane = format.aspect(aspect_mask);
        let [columns, rows, depth] = standard_shape(plane, is_3d, samples);
        vk::SparseImageFormatProperties {
            aspect_mask,
            image_granularity: vk::Extent3D {
                width: columns * plane.block[0],
                height: rows * plane.block[1],
                depth,
            },
            flags: match plane.bytes.is_power_of_two() {
                true => Flags::empty(),
                false => Flags::NONSTANDARD_BLOCK_SIZE,
            },
        }
    };
    let aspects = match format.layout {
        TexelLayout::Planar { planes, .. } => {
            [Aspect::PLANE_0, Aspect::PLANE_1, Aspect::PLANE_2][..planes.into()].to_vec()
        }
        _ if format.plane_count() > 1 => vec![Aspect::DEPTH, Aspect::STENCIL],
        _ => vec![format.aspects()],
    };
    aspects.into_iter().map(of_aspect).collect()
}

fn axes(extent: vk::Extent3D) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

/// The texels in one layer of a level of a plane.
fn extent_of(info: &ImageInfo, aspect: vk::ImageAspectFlags, level: u32) -> [u32; 3] {
    let [width, height, depth] = info.level_extent(level);
    let divisor = info.format.plane_divisor(info.format.plane_index(aspect));
    [width.div_ceil(divisor[0]), height.div_ceil(divisor[1]), depth]
}

/// The blocks of one plane.
#[derive(Debug)]
pub(super) struct BlockPlane {
    pub requirements: vk::SparseImageMemoryRequirements,
    pub texel_bytes: u32,
    pub levels: Vec<Cells>,
    /// The block after its last.
    pub end: u32,
}

impl BlockPlane {
    fn new(info: &ImageInfo, properties: vk::SparseImageFormatProperties, mut next_block: u32) -> Self {
        let format = info.format.aspect(properties.aspect_mask);
        let granularity = axes(properties.image_granularity);
        let extent = |level: u32| extent_of(info, properties.aspect_mask, level);
        let is_large = |size: [u32; 3]| size == granularity || (0..3).any(|axis| size[axis] > granularity[axis]);
        let first_in_tail = (0..info.levels).take_while(|&level| is_large(extent(level))).count() as u32;
        let cell_size = |[width, height, depth]: [u32; 3]| {
            let size = [
                width.div_ceil(format.block[0]),
                height.div_ceil(format.block[1]),
                depth * info.samples,
            ];
            size.map(u32::next_power_of_two)
        };

        let mut levels = Vec::new();
        for size in (0..first_in_tail).map(extent) {
            let [across, down, deep] = [0, 1, 2].map(|axis| size[axis].div_ceil(granularity[axis]));
            let mut cells = Cells::new(cell_size(granularity));
            cells.first_block = next_block;
            cells.block_steps = [across, across * down];
            levels.push(cells);
            next_block += across * down * deep * info.layers;
        }

        // Each level is one cell. Their sizes are powers of two and only fall, so none lies across two blocks.
        let tail = (first_in_tail..info.levels).map(|level| cell_size(extent(level)));
        let bytes_in = |size: [u32; 3]| u64::from(size.iter().product::<u32>() * format.bytes.next_power_of_two());
        let tail_blocks = tail.clone().map(bytes_in).sum::<u64>().div_ceil(BLOCK_SIZE) as u32;
        let mut offset = 0;
        for size in tail {
            let mut cells = Cells::new(size);
            cells.first_block = next_block + (offset / BLOCK_SIZE) as u32;
            cells.start = (offset % BLOCK_SIZE) as u16;
            cells.block_steps[1] = tail_blocks;
            levels.push(cells);
            offset += bytes_in(size);
        }
        let tail_size = u64::from(tail_blocks) * BLOCK_SIZE;
        Self {
            requirements: vk::SparseImageMemoryRequirements {
                format_properties: properties,
                image_mip_tail_first_lod: first_in_tail,
                image_mip_tail_size: tail_size,
                image_mip_tail_offset: u64::from(next_block) * BLOCK_SIZE,
                image_mip_tail_stride: tail_size,
            },
            texel_bytes: format.bytes,
            levels,
            end: next_block + tail_blocks * info.layers,
        }
    }

    /// The rows of blocks that a region covers, in the order in which they take memory.
    pub fn rows_of(&self, info: &ImageInfo, region: &vk::SparseImageMemoryBind) -> Result<Vec<Range<u32>>> {
        let (level, layer) = (region.subresource.mip_level, region.subresource.array_layer);
        if level >= self.requirements.image_mip_tail_first_lod || layer >= info.layers {
            return Err(Error::invalid(format!(
                "a sparse image has no blocks outside its mip tail for level {level} of layer {layer}"
            )));
        }
        let granularity = axes(self.requirements.format_properties.image_granularity);
        let start = [region.offset.x, region.offset.y, region.offset.z].map(i32::cast_unsigned);
        let size = axes(region.extent);
        let cells_along = |axis: usize| {
            let first = start[axis] / granularity[axis];
            let end = start[axis].saturating_add(size[axis]).div_ceil(granularity[axis]);
            let limit = extent_of(info, region.subresource.aspect_mask, level)[axis].div_ceil(granularity[axis]);
            (start[axis].is_multiple_of(granularity[axis]) && first < end && end <= limit).then_some(first..end)
        };
        let [Some(columns), Some(rows), Some(slices)] = [0, 1, 2].map(cells_along) else {
            return Err(Error::invalid(format!(
                "{size:?} texels from {start:?} are not blocks of {granularity:?} within level {level} of a sparse image"
            )));
        };
        let row = |y: u32, z: u32| {
            let first = self.levels[level as usize].block([0, y, z + layer]);
            first + columns.start..first + columns.end
        };
        Ok(slices.flat_map(|z| rows.clone().map(move |y| row(y, z))).collect())
    }
}

/// The planes of a partly resident image.
pub(super) fn planes(info: &ImageInfo) -> Vec<BlockPlane> {
    let mut next_block = 0;
    let place = |properties| {
        let plane = BlockPlane::new(info, properties, next_block);
        next_block = plane.end;
        plane
    };
    let properties = block_properties(info.format, info.is_3d(), info.samples);
    properties.into_iter().map(place).collect()
}
