//! Packs the quads of blocks into the groups that a pixel routine takes.
//!
//! A block with something in every quad is a group by itself, and waits for another such to complete its bundle. The
//! quads of other blocks fill a bundle together.

use pipeline::pixel::Group;
use pipeline::pixel::plan::{Order, Plan};
use pipeline::raster::Block;
use pipeline::raster::tile::{BLOCK_BYTES, BLOCKS};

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

/// The bundles that are ready, and those that are being filled.
pub struct Packer {
    groups: [Group; BATCH + 8],
    ready: usize,
    /// The groups of a bundle: one or two.
    bundle: usize,
    /// A whole block that has no partner yet.
    single: Option<Block>,
    loose: [Group; 2],
    quads: usize,
    /// For each block of the tile, the pixels that `loose` covers.
    taken: [u16; BLOCKS],
}

impl Default for Packer {
    fn default() -> Self {
        let (groups, loose) = ([Group::default(); BATCH + 8], Default::default());
        Self { groups, ready: 0, bundle: 1, single: None, loose, quads: 0, taken: [0; BLOCKS] }
    }
}

impl Packer {
    /// Gives `shade` all quads of `blocks`. Fragments of one pixel keep their order, in different bundles.
    pub fn pack(&mut self, blocks: &[Block], plan: &Plan, bundle: usize, mut shade: impl FnMut(&[Group])) {
        self.bundle = bundle;
        let mut rest = blocks;
        while let [block, others @ ..] = rest {
            // The inside of a large triangle.
            let is_plain = |block: &Block| block.coverage[0] as u16 == !0 && self.taken[block.number() % BLOCKS] == 0;
            match others {
                [second, others @ ..]
                    if is_plain(block) & is_plain(second) & (block.offset != second.offset) & self.single.is_none() =>
                {
                    self.groups[self.ready..][..2].copy_from_slice(&[whole(block), whole(second)]);
                    (self.ready, rest) = (self.ready + 2, others);
                }
                _ => {
                    self.push(block, plan);
                    rest = others;
                }
            }
            if self.ready >= BATCH {
                shade(&self.groups[..std::mem::take(&mut self.ready)]);
            }
        }
        self.flush();
        if self.ready > 0 {
            shade(&self.groups[..std::mem::take(&mut self.ready)]);
        }
    }

    #[inline]
    fn push(&mut self, block: &Block, plan: &Plan) {
        let pixels = any_sample(coverage(block));
        if pixels == 0 {
            return;
        }
        let twin = self.single.as_ref().filter(|single| single.offset == block.offset);
        let twin = twin.map_or(0, |single| any_sample(coverage(single)));
        let mixes = plan.unmixed && self.quads > 0 && self.loose[0].primitives[0] != block.primitive;
        // Of opaque blocks only the visible samples are left, and those don't overlap.
        if plan.order != Order::Opaque && ((self.taken[block.number() % BLOCKS] | twin) & pixels != 0 || mixes) {
            self.flush();
        }
        if occupied_quads(pixels) != 0x1111 || twin != 0 {
            self.push_quads(block, pixels);
        } else if let Some(single) = self.single.take() {
            self.append_whole(&single);
            self.append_whole(block);
        } else if self.bundle == 2 {
            self.single = Some(*block);
        } else {
            self.append_whole(block);
        }
    }

    #[inline]
    fn append_whole(&mut self, block: &Block) {
        self.groups[self.ready] = whole(block);
        self.ready += 1;
    }

    #[inline]
    fn push_quads(&mut self, block: &Block, pixels: u16) {
        let mut quads = occupied_quads(pixels);
        while quads != 0 {
            let (shift, slot, open) =
                (quads.trailing_zeros() % 16, self.quads % 4, &mut self.loose[self.quads / 4 % 2]);
            quads &= quads - 1;
            open.primitives[slot] = block.primitive;
            open.positions[slot] = block.position + POSITIONS[shift as usize / 4];
            open.offsets[slot] = (block.offset + shift * 4) as u16;
            for (bits, covered) in open.coverage.iter_mut().zip(block.coverage) {
                *bits |= (covered >> shift & QUAD as u64) << (slot * 4);
            }
            self.taken[block.number() % BLOCKS] |= pixels & 0xf << shift;
            self.quads += 1;
            if self.quads == 4 * self.bundle {
                self.close();
            }
        }
    }

    /// Completes both open bundles, as one if they fit.
    fn flush(&mut self) {
        match self.single.take() {
            Some(single) if (1..=4).contains(&self.quads) => self.push_quads(&single, any_sample(coverage(&single))),
            Some(single) => {
                self.append_whole(&Block { coverage: [0; 2], ..single });
                self.append_whole(&single);
            }
            None => {}
        }
        if self.quads > 0 {
            let first = self.loose[0];
            for spare in self.quads..4 * self.bundle {
                let (open, slot) = (&mut self.loose[spare / 4 % 2], spare % 4);
                (open.primitives[slot], open.positions[slot]) = (first.primitives[0], first.positions[0]);
                open.offsets[slot] = first.offsets[0];
            }
            self.close();
        }
    }

    #[inline]
    fn close(&mut self) {
        self.groups[self.ready..][..2].copy_from_slice(&self.loose);
        for group in &mut self.loose {
            group.coverage = [0; 2];
            group
                .offsets
                .iter()
                .for_each(|&offset| self.taken[usize::from(offset) / BLOCK_BYTES as usize % BLOCKS] = 0);
        }
        (self.ready, self.quads) = (self.ready + self.bundle, 0);
    }
}

#[inline]
fn whole(block: &Block) -> Group {
    Group {
        primitives: [block.primitive; 4],
        positions: POSITIONS.map(|position| block.position + position),
        coverage: block.coverage,
        offsets: [0, 16, 32, 48].map(|offset| block.offset as u16 + offset),
        whole: 1,
    }
}

/// Bit `4 * n` for each quad `n` that has one of the pixels.
fn occupied_quads(pixels: u16) -> u16 {
    (pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111
}
