//! How the pixels of a block form coarse fragments, and those form quads.

use std::sync::LazyLock;

use crate::raster::tile::lane_position;
use crate::state::ShadingRate;

/// The tables for one rate other than the full one. A block then has one or two quads of fragments.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Default)]
pub struct FragmentShape {
    /// For each axis and each lane of a quad, the pixels from the centre of the quad's first pixel to the fragment's.
    pub(super) centres: [[f32; 4]; 2],
    /// For each lane of a quad, its pixels in all quads of a block.
    pub(super) pixels: [u32; 4],
    /// For each pixel of a block, the lane of its fragment within its quad.
    pub(super) lanes: [u32; 16],
    /// For each four pixels of a block, the quad that has their fragments.
    pub(super) quads: [u32; 4],
    pub(super) size: [u32; 2],
    /// The rate as a shader reads it.
    pub(super) code: u32,
    /// For each quad, its pixels; none for those that the block lacks.
    regions: [u16; 4],
}

impl FragmentShape {
    /// The shape of the fragments at a rate.
    pub fn of(rate: ShadingRate) -> &'static Self {
        static SHAPES: LazyLock<[FragmentShape; 4]> = LazyLock::new(|| ShadingRate::ALL.map(FragmentShape::new));
        &SHAPES[rate.index()]
    }

    fn new(rate: ShadingRate) -> Self {
        let size = rate.size();
        let centre = |axis: usize, lane: usize| {
            let first = lane_position(lane)[axis] * size[axis];
            first as f32 + (size[axis] - 1) as f32 / 2.0
        };
        let mut shape = Self {
            centres: [0, 1].map(|axis| std::array::from_fn(|lane| centre(axis, lane))),
            size,
            code: rate.code(),
            ..Self::default()
        };
        let quads_in_row = 2 / size[0];
        for pixel in 0..16 {
            let [column, row] = [0, 1].map(|axis| lane_position(pixel)[axis] / size[axis]);
            let lane = column % 2 + row % 2 * 2;
            let quad = column / 2 + row / 2 * quads_in_row;
            shape.lanes[pixel] = lane;
            shape.quads[pixel / 4] = quad;
            shape.pixels[lane as usize] |= 1 << pixel;
            shape.regions[quad as usize] |= 1 << pixel;
        }
        shape
    }

    /// The pixels of each quad of fragments in a block. With `padded`, empty ones follow, up to four.
    #[inline]
    pub fn regions(&self, padded: bool) -> &[u16] {
        let count = if padded { 4 } else { 4 / (self.size[0] * self.size[1]) };
        &self.regions[..count as usize]
    }

    /// How many fragments have any of these pixels of a block.
    pub fn fragments(&self, pixels: u16) -> usize {
        let in_quad = |&region: &u16| {
            let is_covered = |&&own: &&u32| own & u32::from(region & pixels) != 0;
            self.pixels.iter().filter(is_covered).count()
        };
        self.regions.iter().map(in_quad).sum()
    }
}
