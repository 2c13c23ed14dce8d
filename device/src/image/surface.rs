//! The texels of one plane of one mip level.

use std::ops::Range;

use pipeline::format::Format;
use pipeline::sampler::Level;

/// Slices of rows of blocks in memory. At least 64 readable bytes follow the last row of an image's plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    /// The first texel of the first sample of the first slice.
    pub address: u64,
    /// The address of the [`pipeline::sparse::BlockTable`] that translates its addresses, or 0 if they are real.
    pub block_table: u64,
    /// The format of the plane: never depth together with stencil.
    pub format: &'static Format,
    /// Texels in a row.
    pub width: u32,
    /// Rows of texels.
    pub height: u32,
    /// Slices: array layers, or the depth of a 3D image.
    pub depth: u32,
    pub samples: u32,
    /// Bytes from one row of blocks to the next.
    pub row_pitch: u32,
    /// Bytes from one sample of a texel to the next.
    pub sample_pitch: u64,
    /// Bytes from one slice to the next.
    pub slice_pitch: u64,
}

impl Surface {
    /// `count` slices from `first`, cut off at the last.
    pub fn slices(self, first: u32, count: u32) -> Self {
        let first = first.min(self.depth);
        Self {
            address: self.address + u64::from(first) * self.slice_pitch,
            depth: count.min(self.depth - first),
            ..self
        }
    }

    /// The addresses of all its slices.
    pub fn memory(&self) -> Range<u64> {
        self.address..self.address + u64::from(self.depth) * self.slice_pitch
    }

    /// The columns and rows of blocks.
    pub fn blocks(&self) -> [u32; 2] {
        [
            self.width.div_ceil(self.format.block[0]),
            self.height.div_ceil(self.format.block[1]),
        ]
    }

    /// The address of the first sample of a block, which for most formats is a texel.
    pub fn block_address(&self, column: u32, row: u32, slice: u32) -> u64 {
        self.address
            + u64::from(slice) * self.slice_pitch
            + u64::from(row) * u64::from(self.row_pitch)
            + u64::from(column) * u64::from(self.format.bytes)
    }

    /// The same blocks in another format with blocks of as many bytes.
    pub fn with_format(self, format: &'static Format) -> Self {
        if format.block == self.format.block {
            return Self { format, ..self };
        }
        let [columns, rows] = self.blocks();
        Self {
            format,
            width: columns * format.block[0],
            height: rows * format.block[1],
            ..self
        }
    }

    /// The surface as routines that sample it take it.
    pub fn level(&self) -> Level {
        let Self {
            address,
            slice_pitch,
            row_pitch,
            width,
            height,
            depth,
            ..
        } = *self;
        Level {
            address,
            slice_pitch,
            row_pitch,
            width,
            height,
            depth,
        }
    }
}
