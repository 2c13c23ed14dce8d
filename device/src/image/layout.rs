//! Where the texels of an image are.
//!
//! A plane is its mip levels in order, a level its slices (layers, or depth), a slice its samples, and a sample its
//! rows of blocks. A plane's layout depends only on its own format and size, so a plane of a disjoint image can alias
//! an ordinary image. No size shrinks when an extent grows, as Vulkan requires.

use ash::vk;
use pipeline::format::Format;
use smallvec::SmallVec;

use super::{ImageInfo, Surface};
use crate::memory::ALIGNMENT;

/// Bytes after each plane that routines may read, and ignore: one vector of the widest kind.
const PADDING: u64 = 64;
const _: () = assert!(PADDING >= pipeline::sampler::IMAGE_PADDING);

/// Rows a multiple of this apart fall into so few cache sets that a tile or a filter footprint evicts itself.
const ALIASING_ROWS: u64 = 512;
/// The same for slices and samples, of which fewer are in use at once.
const ALIASING_SLICES: u64 = 4096;

/// The largest allocation that ANGLE, and so a browser, makes. It is also the least limit that Vulkan allows, and just
/// what the largest image of four bytes a texel needs.
const PORTABLE_SIZE: u64 = 1 << 30;

/// The layout of one plane, with addresses counted from the start of its binding.
#[derive(Debug)]
pub(super) struct Plane {
    levels: SmallVec<[Surface; 1]>,
    pub end: u64,
    /// Whether the memory up to the end holds one more row after each level.
    pub has_spare_row: bool,
}

impl Plane {
    fn new(info: &ImageInfo, format: &'static Format, divisor: [u32; 2], start: u64, padded: bool) -> Self {
        let optimal = info.tiling != vk::ImageTiling::LINEAR;
        let spread = |pitch: u64, period: u64| {
            let aligned = pitch.next_multiple_of(ALIGNMENT);
            if padded && optimal && aligned.is_multiple_of(period) {
                aligned + ALIGNMENT
            } else {
                aligned
            }
        };
        let mut end = start;
        let level = |level: u32| {
            let [width, height, depth] = info.level_extent(level);
            let width = width.div_ceil(divisor[0]);
            let height = height.div_ceil(divisor[1]);
            let row = u64::from(width.div_ceil(format.block[0]) * format.bytes);
            let row_pitch = if optimal && row > ALIGNMENT {
                spread(row, ALIASING_ROWS)
            } else {
                row.next_multiple_of(4)
            };
            let sample_pitch = spread(row_pitch * u64::from(height.div_ceil(format.block[1])), ALIASING_SLICES);
            let surface = Surface {
                address: end,
                block_table: 0,
                format,
                width,
                height,
                depth: depth * info.layers,
                samples: info.samples,
                row_pitch: row_pitch as u32,
                sample_pitch,
                slice_pitch: sample_pitch * u64::from(info.samples),
            };
            end += surface.slice_pitch * u64::from(surface.depth);
            surface
        };
        let levels: SmallVec<[Surface; 1]> = (0..info.levels).map(level).collect();
        // A program that sizes its own memory for an image expects no more than the rows.
        let has_spare_row = padded && optimal && !info.is_external;
        if has_spare_row {
            end += u64::from(levels[0].row_pitch).next_multiple_of(ALIGNMENT);
        }
        Self {
            levels,
            end: if padded { end + PADDING } else { end },
            has_spare_row,
        }
    }

    /// One level. A level that the image lacks has no slices.
    pub fn level(&self, level: u32) -> Surface {
        self.levels.get(level as usize).copied().unwrap_or(Surface {
            depth: 0,
            ..self.levels[0]
        })
    }
}

/// The planes of the image's format.
///
/// An image goes without padding if only that would take it past [`PORTABLE_SIZE`]. The slack of its allocation then
/// stands in, which memory from elsewhere may lack.
pub(super) fn planes(info: &ImageInfo) -> SmallVec<[Plane; 1]> {
    let padded = place_planes(info, true);
    if padded.len() > 1 || padded[0].end <= PORTABLE_SIZE || info.is_external {
        return padded;
    }
    let mut tight = place_planes(info, false);
    if tight[0].end > PORTABLE_SIZE {
        return padded;
    }
    // A smaller image may need all of this with its padding.
    tight[0].end = PORTABLE_SIZE;
    tight
}

fn place_planes(info: &ImageInfo, padded: bool) -> SmallVec<[Plane; 1]> {
    let mut start = 0;
    let place = |index| {
        let plane = Plane::new(
            info,
            info.format.plane(index),
            info.format.plane_divisor(index),
            start,
            padded,
        );
        start = if info.is_disjoint() { 0 } else { plane.end };
        plane
    };
    (0..info.format.plane_count()).map(place).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn info(format: usize, [width, height]: [u32; 2], samples: u32) -> ImageInfo {
        ImageInfo {
            ty: vk::ImageType::TYPE_2D,
            format: &Format::all()[format],
            extent: [width, height, 1],
            levels: 4,
            layers: 3,
            samples,
            tiling: vk::ImageTiling::OPTIMAL,
            flags: vk::ImageCreateFlags::MUTABLE_FORMAT,
            usage: vk::ImageUsageFlags::SAMPLED,
            is_external: false,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nothing_overlaps_and_larger_needs_no_less(
            format in 0..Format::all().len(),
            size in [1..1100u32, 1..70u32],
            samples in prop::sample::select(&[1, 4]),
        ) {
            let mut end = 0;
            for plane in planes(&info(format, size, samples)) {
                for level in &plane.levels {
                    let [columns, rows] = level.blocks();
                    prop_assert!(level.address >= end && level.address.is_multiple_of(ALIGNMENT));
                    prop_assert!(level.row_pitch >= columns * level.format.bytes);
                    prop_assert!(level.sample_pitch >= u64::from(level.row_pitch * rows));
                    end = level.block_address(0, 0, level.depth);
                    prop_assert!(plane.end >= end + u64::from(level.row_pitch) + PADDING);
                }
                end = plane.end;
            }
            for larger in [[size[0] + 1, size[1]], [size[0], size[1] + 1]] {
                prop_assert!(planes(&info(format, larger, samples)).last().is_some_and(|plane| plane.end >= end));
            }
        }
    }
}
