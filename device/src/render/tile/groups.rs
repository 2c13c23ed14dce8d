//! Packs the quads of blocks into the groups that a pixel routine takes.
//!
//! A block with something in every quad is a group by itself, and waits for another such to complete its bundle. The
//! quads of other blocks fill a bundle together. Which quads those are is hard to predict, so they move without branches.

use pipeline::pixel::Group;
use pipeline::pixel::plan::{Order, Plan};
use pipeline::raster::PixelBlock;
use pipeline::raster::tile::BLOCKS;

/// 16 bits for each sample.
pub type Coverage = u128;

/// The first pixel of each sample in a word of coverage.
const SAMPLES: u64 = u64::MAX / 0xffff;
/// The groups of one call of the routine.
const BATCH: usize = 256;
/// From a block's first pixel to that of each of its quads.
const POSITIONS: [u32; 4] = [0, 2, 2 << 16, 2 << 16 | 2];
/// The same in bytes of a plane.
const OFFSETS: [u16; 4] = [0, 16, 32, 48];

/// The coverage of a block.
pub fn coverage(block: &PixelBlock) -> Coverage {
    bytemuck::cast(block.coverage)
}

/// The pixels with a covered sample.
pub fn any_sample(coverage: Coverage) -> u16 {
    let half = coverage as u64 | (coverage >> 64) as u64;
    let quarter = half | half >> 32;
    (quarter | quarter >> 16) as u16
}

/// How the occupied quads of a block close ranks.
#[derive(Clone, Copy)]
struct Ranks {
    positions: [u32; 4],
    offsets: [u16; 4],
    /// The bits of coverage that move down by 0, 1, 2 and 3 quads.
    moves: [u64; 4],
    count: usize,
}

/// By set of occupied quads.
const RANKS: [Ranks; 16] = {
    let mut table = [Ranks {
        positions: [0; 4],
        offsets: [0; 4],
        moves: [0; 4],
        count: 0,
    }; 16];
    let mut step = 0;
    while step < 64 {
        let ranks = &mut table[step / 4];
        let quad = step % 4;
        if (step / 4) >> quad & 1 != 0 {
            (ranks.positions[ranks.count], ranks.offsets[ranks.count]) = (POSITIONS[quad], OFFSETS[quad]);
            ranks.moves[quad - ranks.count] |= (0xf * SAMPLES) << (4 * quad);
            ranks.count += 1;
        }
        step += 1;
    }
    table
};

/// The quads that wait for a bundle to fill, with room for those of one more block.
#[derive(Default)]
struct Loose {
    primitives: [u64; 12],
    positions: [u32; 12],
    offsets: [u16; 12],
    /// For every four quads.
    coverage: [[u64; 2]; 3],
    quads: usize,
}

impl Loose {
    #[inline]
    fn append(&mut self, block: &PixelBlock, pixels: u16) {
        // The product gathers bits 0, 4, 8 and 12 at the top.
        let ranks = &RANKS[usize::from(occupied_quads(pixels).wrapping_mul(0x1248) >> 12)];
        let at = self.quads % 8;
        self.primitives[at..][..4].fill(block.primitive);
        for quad in 0..4 {
            self.positions[at + quad] = block.position + ranks.positions[quad];
            self.offsets[at + quad] = block.offset as u16 + ranks.offsets[quad];
        }
        let [a, b, c, d] = ranks.moves;
        let shift = at % 4 * 4;
        let stay = (0xffff << shift & 0xffff) * SAMPLES;
        for word in 0..if block.coverage[1] == 0 { 1 } else { 2 } {
            let bits = block.coverage[word];
            let packed = bits & a | (bits & b) >> 4 | (bits & c) >> 8 | (bits & d) >> 12;
            self.coverage[at / 4][word] |= packed << shift & stay;
            self.coverage[at / 4 + 1][word] = packed >> (16 - shift) & !stay;
        }
        self.quads += ranks.count;
    }

    /// Fills a bundle with uncovered copies of the first quad.
    fn pad(&mut self, bundle: usize) {
        for spare in std::mem::replace(&mut self.quads, 4 * bundle)..4 * bundle {
            (self.primitives[spare], self.positions[spare]) = (self.primitives[0], self.positions[0]);
            self.offsets[spare] = self.offsets[0];
        }
    }

    /// Takes a full bundle from the front. A second group is written even if the bundle has only one.
    #[inline]
    fn take(&mut self, bundle: usize, groups: &mut [Group]) {
        let group = |index: usize| Group {
            primitives: self.primitives.as_chunks().0[index],
            positions: self.positions.as_chunks().0[index],
            coverage: self.coverage[index],
            offsets: self.offsets.as_chunks().0[index],
            whole: 0,
        };
        (groups[0], groups[1]) = (group(0), group(1));
        let rest = group(bundle);
        self.primitives[..4].copy_from_slice(&rest.primitives);
        self.positions[..4].copy_from_slice(&rest.positions);
        self.offsets[..4].copy_from_slice(&rest.offsets);
        self.coverage = [rest.coverage, [0; 2], [0; 2]];
        self.quads -= 4 * bundle;
    }
}

/// The bundles that are ready, and those that are being filled.
pub struct Packer {
    groups: [Group; BATCH + 8],
    ready: usize,
    /// The groups of a bundle: one or two.
    bundle: usize,
    /// A whole block that has no partner yet.
    single: Option<PixelBlock>,
    loose: Loose,
    /// The number of the bundle that `loose` fills.
    serial: u64,
    /// For each block of the tile, the last such number that it had quads in, above 16 bits of their pixels.
    taken: [u64; BLOCKS],
}

impl Default for Packer {
    fn default() -> Self {
        let (groups, loose) = ([Group::default(); BATCH + 8], Loose::default());
        Self {
            groups,
            ready: 0,
            bundle: 1,
            single: None,
            loose,
            serial: 0,
            taken: [0; BLOCKS],
        }
    }
}

impl Packer {
    /// Gives `shade` all quads of `blocks`. Fragments of one pixel keep their order, in different bundles.
    pub fn pack(&mut self, blocks: &[PixelBlock], plan: &Plan, bundle: usize, mut shade: impl FnMut(&[Group])) {
        self.bundle = bundle;
        let mut rest = blocks;
        while let [block, others @ ..] = rest {
            // The inside of a large triangle.
            let is_plain = |block: &PixelBlock| (block.coverage[0] as u16 == !0) & (self.waiting(block) == 0);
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
    fn push(&mut self, block: &PixelBlock, plan: &Plan) {
        let pixels = any_sample(coverage(block));
        if pixels == 0 {
            return;
        }
        let twin = self.single.as_ref().filter(|single| single.offset == block.offset);
        let twin = twin.map_or(0, |single| any_sample(coverage(single)));
        let mixes = plan.unmixed && self.loose.quads > 0 && self.loose.primitives[0] != block.primitive;
        // Of opaque blocks only the visible samples are left, and those don't overlap.
        if plan.order != Order::Opaque && ((self.waiting(block) | twin) & pixels != 0 || mixes) {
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
    fn append_whole(&mut self, block: &PixelBlock) {
        self.groups[self.ready] = whole(block);
        self.ready += 1;
    }

    /// The pixels of a block's place that loose quads may cover.
    #[inline]
    fn waiting(&self, block: &PixelBlock) -> u16 {
        let taken = self.taken[block.number() % BLOCKS];
        std::hint::select_unpredictable(taken >> 16 == self.serial, taken as u16, 0)
    }

    #[inline]
    fn push_quads(&mut self, block: &PixelBlock, pixels: u16) {
        self.loose.append(block, pixels);
        let serial = self.serial + u64::from(self.loose.quads > 4 * self.bundle);
        self.taken[block.number() % BLOCKS] = serial << 16 | u64::from(self.waiting(block) | pixels);
        if self.loose.quads >= 4 * self.bundle {
            self.close();
        }
    }

    /// Completes both open bundles, as one if they fit.
    fn flush(&mut self) {
        match self.single.take() {
            Some(single) if (1..=4).contains(&self.loose.quads) => {
                self.push_quads(&single, any_sample(coverage(&single)))
            }
            Some(single) => {
                self.append_whole(&PixelBlock {
                    coverage: [0; 2],
                    ..single
                });
                self.append_whole(&single);
            }
            None => {}
        }
        if self.loose.quads > 0 {
            self.loose.pad(self.bundle);
            self.close();
        }
    }

    #[inline]
    fn close(&mut self) {
        self.loose.take(self.bundle, &mut self.groups[self.ready..][..2]);
        self.ready += self.bundle;
        self.serial += 1;
    }
}

#[inline]
fn whole(block: &PixelBlock) -> Group {
    Group {
        primitives: [block.primitive; 4],
        positions: POSITIONS.map(|position| block.position + position),
        coverage: block.coverage,
        offsets: OFFSETS.map(|offset| block.offset as u16 + offset),
        whole: 1,
    }
}

/// Bit `4 * n` for each quad `n` that has one of the pixels.
fn occupied_quads(pixels: u16) -> u16 {
    (pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111
}
