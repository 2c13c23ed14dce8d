//! The record in which fragments travel from the scan to the pixel routine.

use bytemuck::{Pod, Zeroable};

use super::tile::{BLOCK_BYTES, BLOCK_ROW_BYTES, BLOCKS};

/// The covered samples of a block: 16 bits for each sample, one for each pixel in the order of [`super::tile`].
pub type Coverage = u128;

/// The pixels of one primitive in a block of 4 × 4, or in one quad of that.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PixelBlock {
    /// The address of the [`super::Primitive`].
    pub primitive: u64,
    /// Four fields of 16 bits, which share a word so that one addition moves the block.
    fields: u64,
}

impl PixelBlock {
    /// The byte offset of the field with the bytes from the start of a tile's plane.
    pub(crate) const OFFSET: usize = 8;
    /// The byte offset of the field with the first pixel within the tile: a byte for x, then one for y.
    pub(crate) const POSITION: usize = 10;
    /// The byte offset of the field with a bit for each pixel of the block that has a covered sample.
    pub(crate) const PIXELS: usize = 12;
    /// The byte offset of the field with the number of the block's [`Coverage`], if there are several samples.
    pub(crate) const COVERAGE: usize = 14;

    /// What leads from the word at [`Self::OFFSET`] to that of the next block on the right, and of the one below.
    pub(crate) const RIGHT: u32 = BLOCK_BYTES | Self::in_field(Self::POSITION, 4) as u32;
    pub(crate) const DOWN: u32 = BLOCK_ROW_BYTES | Self::in_field(Self::POSITION, 4 << 8) as u32;

    /// For each quad, what leads from a block's fields to its own, and the bits that it keeps of them.
    const QUADS: [(u64, u64); 4] = [Self::to_quad(0), Self::to_quad(1), Self::to_quad(2), Self::to_quad(3)];

    /// A value in the place of a field.
    #[inline]
    const fn in_field(field: usize, value: u64) -> u64 {
        value << (8 * (field - Self::OFFSET))
    }

    const fn to_quad(quad: u64) -> (u64, u64) {
        let position = ((quad & 1) << 1) | ((quad & 2) << 8);
        let step = Self::in_field(Self::OFFSET, quad * 16) | Self::in_field(Self::POSITION, position);
        (step, !Self::in_field(Self::PIXELS, 0xffff ^ (0xf << (4 * quad))))
    }

    #[inline]
    fn field(self, field: usize) -> u16 {
        (self.fields >> (8 * (field - Self::OFFSET))) as u16
    }

    /// One quad of the block.
    #[inline]
    pub fn quad(self, quad: usize) -> Self {
        let (step, kept) = Self::QUADS[quad % 4];
        let fields = (self.fields & kept) + step;
        Self { fields, ..self }
    }

    /// Some whole quads of the block, given their pixels. It starts at the first of them.
    #[inline]
    pub fn part(self, pixels: u16) -> Self {
        let (step, _) = Self::QUADS[pixels.trailing_zeros() as usize / 4 % 4];
        let fields = self.without(!pixels).fields + step;
        Self { fields, ..self }
    }

    /// The first pixel within the tile.
    #[inline]
    pub fn position(self) -> [u8; 2] {
        self.field(Self::POSITION).to_le_bytes()
    }

    /// The number of the block within its tile.
    #[inline]
    pub fn number(self) -> usize {
        usize::from(self.field(Self::OFFSET)) / BLOCK_BYTES as usize % BLOCKS
    }

    /// A bit for each pixel that has a covered sample.
    #[inline]
    pub fn pixels(self) -> u16 {
        self.field(Self::PIXELS)
    }

    /// The same block without some pixels.
    #[inline]
    pub fn without(self, pixels: u16) -> Self {
        let fields = self.fields & !Self::in_field(Self::PIXELS, pixels.into());
        Self { fields, ..self }
    }

    /// The place of the block's samples in [`BlockList::coverage`].
    #[inline]
    pub fn coverage(self) -> usize {
        self.field(Self::COVERAGE).into()
    }

    /// The same block with its samples in another place.
    #[inline]
    pub fn with_coverage(self, place: usize) -> Self {
        let others = self.fields & !Self::in_field(Self::COVERAGE, 0xffff);
        let fields = others | Self::in_field(Self::COVERAGE, place as u64);
        Self { fields, ..self }
    }
}

/// Blocks or quads of one tile, as routines read them.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BlockList {
    pub blocks: *const PixelBlock,
    /// Unused with one sample. One more entry than the blocks name can be read.
    pub coverage: *const Coverage,
    /// The memory of the tile.
    pub planes: *mut u8,
    /// The first pixel of the tile.
    pub origin: [u16; 2],
}
