//! Where the texels of a partly resident image are.
//!
//! Such an image is stored by rows like any other, but at *made-up* addresses, with pitches so large that the bits of
//! an address are the texel's coordinates. So all that finds a texel works unchanged, and only the last step differs.
//!
//! | Bits | Hold |
//! |---|---|
//! | 0 to 17 | The byte in its row |
//! | 18 to 31 | The row |
//! | 32 to 47 | The slice times the number of samples, plus the sample |
//! | 48 to 53 | The plane times 16, plus the level |
//!
//! In memory a level is a grid of *cells*, each a box of texels that is stored by rows. A cell fills a block, unless it
//! is a whole level of the mip tail. A compressed block counts as one texel throughout.

use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use reactor::{Bool, Int, Long};

use super::Segment;

/// The made-up distance between rows.
pub const ROW_PITCH: u32 = 1 << 18;
/// The made-up distance between samples, or between slices that have one.
pub const SAMPLE_PITCH: u64 = 1 << 32;
const LEVEL_PITCH: u64 = 1 << 48;
const LEVELS_PER_PLANE: usize = 16;
/// No format has more than three, but a power of two is quicker to cut out of an address.
const PLANES: usize = 4;
const LEVELS: usize = PLANES * LEVELS_PER_PLANE;
/// Keeps made-up addresses apart from real ones.
const MADE_UP: u64 = 1 << 60;

/// The bits in [`Cells::shape`] for each axis.
const SHAPE_BITS: u32 = 5;
const SHAPE_MASK: u16 = (1 << SHAPE_BITS) - 1;

/// The grid of cells of one level. Its axes are columns, rows, and the samples of all slices.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Cells {
    /// The block of the first cell.
    pub first_block: u32,
    /// The blocks from a cell to the next along the second axis, and along the third. Along the first it is one.
    pub block_steps: [u32; 2],
    /// Where a cell starts in its block.
    pub start: u16,
    /// The logarithms of a cell's size along each axis.
    shape: u16,
}

impl Cells {
    /// Cells whose size along each axis is a power of two.
    pub fn new(size: [u32; 3]) -> Cells {
        let pack = |shape: u16, size: &u32| shape << SHAPE_BITS | size.ilog2() as u16;
        Cells {
            shape: size.iter().rev().fold(0, pack),
            ..Cells::default()
        }
    }

    /// The size of a cell along each axis.
    pub fn size(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| 1 << (self.shape >> (axis * SHAPE_BITS) & SHAPE_MASK))
    }

    /// The block of the cell at a place in the grid.
    pub fn block(&self, [x, y, z]: [u32; 3]) -> u32 {
        self.first_block + x + y * self.block_steps[0] + z * self.block_steps[1]
    }
}

/// The memory of each block of an image.
#[repr(C)]
#[derive(Debug)]
pub struct BlockTable {
    /// What a texel without memory reads as, with room for loads that take more than the texel.
    zeros: [u64; 4],
    levels: [Cells; LEVELS],
    /// Where generated code finds `blocks`.
    blocks_address: u64,
    /// The address of each block, or 0 if it has no memory.
    blocks: Box<[AtomicU64]>,
    /// The bytes in a texel of each plane.
    texel_bytes: [u32; PLANES],
}

impl BlockTable {
    /// A table of blocks without memory, for planes with these bytes in a texel and these levels.
    /// `None` if there is no room for it.
    pub fn new<'a>(planes: impl Iterator<Item = (u32, &'a [Cells])>, block_count: usize) -> Option<BlockTable> {
        let zeros = bytemuck::try_zeroed_slice_box::<u64>(block_count).ok()?;
        // SAFETY: both types have one layout on a 64-bit machine. Zeroed in this way, untouched entries cost nothing.
        let blocks = unsafe { Box::from_raw(Box::into_raw(zeros) as *mut [AtomicU64]) };
        let mut table = BlockTable {
            zeros: [0; 4],
            levels: [Cells::default(); LEVELS],
            blocks_address: blocks.as_ptr() as u64,
            blocks,
            texel_bytes: [0; PLANES],
        };
        for (plane, (bytes, levels)) in planes.enumerate() {
            table.texel_bytes[plane] = bytes;
            table.levels[plane * LEVELS_PER_PLANE..][..levels.len()].copy_from_slice(levels);
        }
        Some(table)
    }

    /// The made-up address of the first texel of a level.
    pub fn level_address(plane: usize, level: u32) -> u64 {
        MADE_UP + (plane * LEVELS_PER_PLANE + level as usize % LEVELS_PER_PLANE) as u64 * LEVEL_PITCH
    }

    /// Gives a block the memory at an address, or with 0 takes its memory away.
    pub fn set(&self, block: u32, address: u64) {
        self.blocks[block as usize].store(address, Relaxed);
    }

    /// The bytes from a made-up address within the image to the end of its row in its cell.
    pub fn segment(&self, address: u64) -> Segment {
        let level = (address / LEVEL_PITCH) as usize % LEVELS;
        let cells = &self.levels[level];
        let [columns, rows, slices] = cells.size();
        let row_bytes = columns * self.texel_bytes[level / LEVELS_PER_PLANE];
        let byte = address as u32 % ROW_PITCH;
        let row = address as u32 / ROW_PITCH;
        let slice = (address % LEVEL_PITCH / SAMPLE_PITCH) as u32;

        let block = cells.block([byte / row_bytes, row / rows, slice / slices]);
        let within = u32::from(cells.start) + (slice % slices * rows + row % rows) * row_bytes + byte % row_bytes;
        let memory = self.blocks[block as usize].load(Relaxed);
        Segment {
            memory: (memory != 0).then(|| memory + u64::from(within)),
            size: (row_bytes - byte % row_bytes).into(),
        }
    }
}

/// Where each lane's texel is.
#[derive(Clone, Copy)]
pub(crate) struct Translated {
    /// Leads to zeros if it has no memory.
    pub address: Long,
    pub is_resident: Bool,
}

/// Each lane's [`Cells`] in generated code.
pub(crate) struct LevelLookup {
    table: Long,
    texel_bytes: u32,
    first_block: Int,
    block_steps: [Int; 2],
    start: Int,
    shape: [Int; 3],
}

impl LevelLookup {
    /// The levels that some made-up addresses are in, from the uniform address of a [`BlockTable`].
    pub fn new(table: Long, texel_bytes: u32, address: Long) -> LevelLookup {
        let level = address.high() >> (LEVEL_PITCH / SAMPLE_PITCH).ilog2() & (LEVELS as u32 - 1);
        let cells = (table.at(offset_of!(BlockTable, levels)).invariant()).at(level * size_of::<Cells>() as u32);
        let [first_block, row_step] = cells.load_pair();
        let [slice_step, start_and_shape] = cells.at(size_of::<u64>()).load_pair();
        let shape = start_and_shape >> u16::BITS;
        LevelLookup {
            table,
            texel_bytes,
            first_block,
            block_steps: [row_step, slice_step],
            start: start_and_shape & u32::from(u16::MAX),
            shape: [0, 1, 2].map(|axis| shape >> (axis * SHAPE_BITS) & u32::from(SHAPE_MASK)),
        }
    }

    /// Translates the made-up addresses of texels, which must be within these levels in all lanes.
    pub fn translate(&self, address: Long) -> Translated {
        let position = [
            (address.low() & (ROW_PITCH - 1)).div_u(self.texel_bytes),
            address.low() >> ROW_PITCH.ilog2(),
            address.high() & ((LEVEL_PITCH / SAMPLE_PITCH) as u32 - 1),
        ];
        let cell = [0, 1, 2].map(|axis| position[axis] >> self.shape[axis]);
        let [x, y, z] = [0, 1, 2].map(|axis| position[axis] & ((Int::from(1) << self.shape[axis]) - 1));
        let texel = (z << self.shape[1] | y) << self.shape[0] | x;
        let block = self.first_block + cell[0] + cell[1] * self.block_steps[0] + cell[2] * self.block_steps[1];

        let blocks: Long = self.table.at(offset_of!(BlockTable, blocks_address)).invariant().load();
        let memory: Long = blocks.at(block * size_of::<u64>() as u32).invariant().load();
        let is_resident = memory.ne(0);
        let within = self.start + texel * self.texel_bytes;
        Translated {
            address: is_resident.select(memory + within.extend_u(), self.table + offset_of!(BlockTable, zeros)),
            is_resident,
        }
    }
}
