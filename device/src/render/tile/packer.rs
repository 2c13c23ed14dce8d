//! Sorts blocks into the two lists that a pixel routine takes: whole blocks, and the loose quads of emptier ones.
//!
//! Which list a block belongs in is hard to predict, so it is written to both, and counted in one. Where a
//! sample shows that nearly all blocks are whole, as inside large primitives, they are taken as they come.

use pipeline::pixel::{Packing, Unit};
use pipeline::raster::PixelBlock;
use pipeline::raster::tile::BLOCKS;

/// The lists are shaded once either has this many blocks.
const BATCH: usize = 192;
/// The blocks that are sorted before that is checked.
const CHUNK: usize = 56;
/// One in this many blocks of a chunk is looked at to judge it. The number has no factor in common with a tile's width.
const SAMPLING: usize = 5;
/// Room for a batch, a chunk and padding.
const ROOM: usize = 256;
/// The most whole blocks in a set of lanes.
const MOST_GROUPED: usize = reactor::MAX_LANES / 16;

/// The memory for both lists.
pub struct Packer {
    whole: [PixelBlock; ROOM],
    /// The blocks whose quads go loose.
    sparse: [PixelBlock; ROOM],
    quads: [PixelBlock; 4 * ROOM],
    /// For each block of the tile, the pixels that sparse blocks cover, if their order matters.
    pending: [u16; BLOCKS],
}

impl Default for Packer {
    fn default() -> Self {
        Self {
            whole: [PixelBlock::default(); _],
            sparse: [PixelBlock::default(); _],
            quads: [PixelBlock::default(); _],
            pending: [0; _],
        }
    }
}

/// The lengths of the lists.
#[derive(Clone, Copy, Default)]
struct Counts {
    whole: usize,
    sparse: usize,
}

impl Packer {
    /// Gives `shade` all pixels of `blocks`. If `ORDERED`, fragments of one pixel keep their order, and never share a
    /// set of lanes.
    pub fn pack<const ORDERED: bool>(
        &mut self,
        mut blocks: &[PixelBlock],
        packing: &Packing,
        shade: &mut dyn FnMut(&[PixelBlock], Unit),
    ) {
        // The whole blocks that share a set of lanes, as far as they must be kept from overlapping.
        let group = if ORDERED {
            packing.lanes.div_ceil(Unit::Block.pixels())
        } else {
            1
        };
        let mut counts = Counts::default();
        while !blocks.is_empty() {
            let chunk = &blocks[..blocks.len().min(CHUNK)];
            let taken = if is_dense(chunk, packing) {
                if ORDERED && counts.sparse > 0 {
                    self.flush::<ORDERED>(std::mem::take(&mut counts), packing, shade);
                }
                match group {
                    1 => self.take_whole::<1>(chunk, packing, &mut counts),
                    2 => self.take_whole::<2>(chunk, packing, &mut counts),
                    _ => self.take_whole::<MOST_GROUPED>(chunk, packing, &mut counts),
                }
            } else {
                match group {
                    1 => self.sort::<ORDERED, 1>(chunk, packing, &mut counts),
                    2 => self.sort::<ORDERED, 2>(chunk, packing, &mut counts),
                    _ => self.sort::<ORDERED, MOST_GROUPED>(chunk, packing, &mut counts),
                }
            };
            blocks = &blocks[taken..];
            if taken < chunk.len() || blocks.is_empty() || counts.whole.max(counts.sparse) >= BATCH {
                self.flush::<ORDERED>(std::mem::take(&mut counts), packing, shade);
            }
        }
    }

    /// Takes all blocks as whole ones, until one cannot join its group, and tells how many.
    #[inline]
    fn take_whole<const GROUP: usize>(
        &mut self,
        blocks: &[PixelBlock],
        packing: &Packing,
        counts: &mut Counts,
    ) -> usize {
        let start = counts.whole;
        let end = start + blocks.len();
        self.whole[start..end].copy_from_slice(blocks);
        counts.whole = end;
        for group in start / GROUP..end.div_ceil(GROUP) {
            for member in 1..GROUP {
                let place = group * GROUP + member;
                if self.clashes::<GROUP>(place, self.whole[place % ROOM], packing) && place < end {
                    counts.whole = place;
                    return place - start;
                }
            }
        }
        counts.whole - start
    }

    /// Whether a block at a place in the list of whole ones would clash with an earlier one of its group.
    #[inline]
    fn clashes<const GROUP: usize>(&self, place: usize, block: PixelBlock, packing: &Packing) -> bool {
        (1..GROUP).fold(false, |clashes, distance| {
            let earlier = self.whole[place.wrapping_sub(distance) % ROOM];
            clashes | (distance <= place % GROUP) & !can_pair(earlier, block, packing.unmixed)
        })
    }

    /// Sorts blocks until one has to wait for the lists to be shaded, and tells how many. Whole blocks run `GROUP` at a
    /// time.
    #[inline(never)]
    fn sort<const ORDERED: bool, const GROUP: usize>(
        &mut self,
        blocks: &[PixelBlock],
        packing: &Packing,
        counts: &mut Counts,
    ) -> usize {
        let Counts { mut whole, mut sparse } = *counts;
        let least_quads = packing.least_quads;
        let mut sorted = blocks.len();
        for (index, &block) in blocks.iter().enumerate() {
            let pixels = block.pixels();
            let is_whole = occupied_quads(pixels) >= least_quads;
            if ORDERED {
                // Whole blocks are shaded first, so none may follow a sparse one at the same pixel.
                let pending = self.pending[block.number()];
                if pending & pixels != 0 || is_whole & self.clashes::<GROUP>(whole, block, packing) {
                    sorted = index;
                    break;
                }
                self.pending[block.number()] = pending | std::hint::select_unpredictable(is_whole, 0, pixels);
            }
            self.whole[whole % ROOM] = block;
            self.sparse[sparse % ROOM] = block;
            whole += usize::from(is_whole);
            sparse += usize::from(!is_whole & (pixels != 0));
        }
        *counts = Counts { whole, sparse };
        sorted
    }

    fn flush<const ORDERED: bool>(
        &mut self,
        counts: Counts,
        packing: &Packing,
        shade: &mut dyn FnMut(&[PixelBlock], Unit),
    ) {
        if counts.whole > 0 {
            shade(
                padded::<MOST_GROUPED>(&mut self.whole, counts.whole, packing.lanes.div_ceil(16)),
                Unit::Block,
            );
        }
        if counts.sparse == 0 {
            return;
        }
        let sparse = &self.sparse[..counts.sparse];
        if ORDERED {
            sparse.iter().for_each(|block| self.pending[block.number()] = 0);
        }
        let quads = match packing.least_quads {
            3 => loosen::<2>(sparse, &mut self.quads),
            4 => loosen::<3>(sparse, &mut self.quads),
            _ => loosen::<4>(sparse, &mut self.quads),
        };
        shade(
            padded::<{ 4 * MOST_GROUPED }>(&mut self.quads, quads, packing.lanes / 4),
            Unit::Quad,
        );
    }
}

/// Whether sorting the blocks would seemingly cost more than it saves.
#[inline]
fn is_dense(blocks: &[PixelBlock], packing: &Packing) -> bool {
    let Some(waste) = packing.waste else { return false };
    let samples = blocks.len().div_ceil(SAMPLING);
    let mut lacking = 0;
    for sample in 0..samples {
        lacking += packing
            .least_quads
            .saturating_sub(occupied_quads(blocks[sample * SAMPLING].pixels()));
    }
    lacking * 16 <= waste * samples as u32
}

/// Whether two whole blocks may share a set of lanes.
#[inline]
fn can_pair(first: PixelBlock, second: PixelBlock, unmixed: bool) -> bool {
    let overlap = (first.number() == second.number()) & (first.pixels() & second.pixels() != 0);
    !overlap & !(unmixed & (first.primitive != second.primitive))
}

/// Lists the occupied quads of blocks that have at most `MOST`, and gives their number.
fn loosen<const MOST: usize>(blocks: &[PixelBlock], quads: &mut [PixelBlock; 4 * ROOM]) -> usize {
    let mut count = 0;
    for block in blocks {
        let mut left = u32::from(quad_bits(block.pixels()));
        for _ in 0..MOST {
            quads[count % (4 * ROOM)] = block.quad((left | 1 << 16).trailing_zeros() as usize / 4);
            count += usize::from(left != 0);
            left &= left.wrapping_sub(1);
        }
    }
    count
}

/// The first `count` entries of a list, with uncovered copies of the last up to a multiple of `step`, a power of two
/// of at most `MOST_PADDING`.
#[inline]
fn padded<const MOST_PADDING: usize>(list: &mut [PixelBlock], count: usize, step: usize) -> &[PixelBlock] {
    let spare = list[count - 1].without(!0);
    list[count..][..MOST_PADDING].fill(spare);
    &list[..(count + step - 1) & !(step - 1)]
}

/// Bit `4 * n` for each quad `n` that has one of the pixels.
#[inline]
fn quad_bits(pixels: u16) -> u16 {
    let rows = pixels | pixels >> 2;
    (rows | rows >> 1) & 0x1111
}

/// The number of quads that have one of the pixels.
#[inline]
fn occupied_quads(pixels: u16) -> u32 {
    /// For the pixels of two quads.
    const COUNTS: [u8; 256] = {
        let mut counts = [0; 256];
        let mut pixels = 0;
        while pixels < counts.len() {
            counts[pixels] = (pixels & 0xf != 0) as u8 + (pixels >> 4 != 0) as u8;
            pixels += 1;
        }
        counts
    };
    (COUNTS[usize::from(pixels & 0xff)] + COUNTS[usize::from(pixels >> 8)]).into()
}
