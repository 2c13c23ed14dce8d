//! Packs the quads of blocks into the groups that a pixel routine takes.
//!
//! A block with something in every quad is a group by itself. The quads of other blocks fill a group together.

use pipeline::pixel::Group;
use pipeline::pixel::plan::{Order, Plan};
use pipeline::raster::Block;
use pipeline::raster::tile::BLOCK_BYTES;

/// 16 bits for each sample.
pub type Coverage = u128;

/// The first quad of every sample.
const QUAD: Coverage = Coverage::MAX / 0xffff * 0xf;
/// The groups of one call of the routine.
const BATCH: usize = 64;
/// From a block's first pixel to that of each of its quads.
const POSITIONS: [u32; 4] = [0, 2, 2 << 16, 2 << 16 | 2];

/// The coverage of a block.
pub fn coverage(block: &Block) -> Coverage {
    bytemuck::cast(block.coverage)
}

/// The pixels with a covered sample.
pub fn any_sample(coverage: Coverage) -> u16 {
    let half = coverage as u64 | (coverage >> 64) as u64;
    let quarter = half | half >> 32;
    (quarter | quarter >> 16) as u16
}

/// The groups that are ready, and the one that is being filled.
pub struct Packer {
    groups: [Group; BATCH + 4],
    ready: usize,
    open: Group,
    quads: usize,
}

impl Default for Packer {
    fn default() -> Self {
        Self { groups: [Group::default(); BATCH + 4], ready: 0, open: Group::default(), quads: 0 }
    }
}

impl Packer {
    /// Gives `shade` all quads of `blocks`. Fragments of one pixel keep their order, in different groups.
    pub fn pack(&mut self, blocks: &[Block], plan: &Plan, mut shade: impl FnMut(&[Group])) {
        // Of opaque blocks only the visible samples are left, and those don't overlap.
        let ordered = plan.order != Order::Opaque;
        for block in blocks {
            let pixels = any_sample(coverage(block));
            if pixels == 0 {
                continue;
            }
            if ordered && self.conflicts(block, pixels, plan.unmixed) {
                self.close();
            }
            let quads = (pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111;
            if quads == 0x1111 {
                self.push_whole(block);
            } else {
                self.push_quads(block, quads);
            }
            if self.ready >= BATCH {
                shade(&self.groups[..std::mem::take(&mut self.ready)]);
            }
        }
        self.close();
        if self.ready > 0 {
            shade(&self.groups[..std::mem::take(&mut self.ready)]);
        }
    }

    /// Whether the open group must be shaded before this block.
    #[inline]
    fn conflicts(&self, block: &Block, pixels: u16, unmixed: bool) -> bool {
        (0..self.quads).any(|quad| {
            let within = u32::from(self.open.offsets[quad]).wrapping_sub(block.offset);
            let overlaps =
                || any_sample(bytemuck::cast(self.open.coverage)) >> (quad * 4) & pixels >> (within / 4) & 0xf != 0;
            self.open.primitives[quad] != block.primitive && (unmixed || (within < BLOCK_BYTES && overlaps()))
        })
    }

    #[inline]
    fn push_whole(&mut self, block: &Block) {
        self.groups[self.ready] = Group {
            primitives: [block.primitive; 4],
            positions: POSITIONS.map(|position| block.position + position),
            coverage: block.coverage,
            offsets: [0, 16, 32, 48].map(|offset| block.offset as u16 + offset),
            whole: 1,
        };
        self.ready += 1;
    }

    /// `quads` has bit `4 * n` set for each quad `n` to take.
    #[inline]
    fn push_quads(&mut self, block: &Block, mut quads: u16) {
        while quads != 0 {
            let (shift, slot, open) = (quads.trailing_zeros() % 16, self.quads % 4, &mut self.open);
            quads &= quads - 1;
            open.primitives[slot] = block.primitive;
            open.positions[slot] = block.position + POSITIONS[shift as usize / 4];
            open.offsets[slot] = (block.offset + shift * 4) as u16;
            for (bits, covered) in open.coverage.iter_mut().zip(block.coverage) {
                *bits |= (covered >> shift & QUAD as u64) << (slot * 4);
            }
            self.quads += 1;
            if self.quads == 4 {
                self.close();
            }
        }
    }

    #[inline]
    fn close(&mut self) {
        if self.quads > 0 {
            let open = &mut self.open;
            for spare in self.quads..4 {
                (open.primitives[spare], open.positions[spare]) = (open.primitives[0], open.positions[0]);
                open.offsets[spare] = open.offsets[0];
            }
            self.groups[self.ready] = *open;
            (self.ready, self.quads, open.coverage) = (self.ready + 1, 0, [0; 2]);
        }
    }
}
