//! Asks for texels before they are read.
//!
//! Images are stored by rows, and a tile of pixels reads a short piece of many rows. The processor cannot foresee
//! those, and would wait for one cache line after another. But the distance between two lanes of a block tells where
//! later blocks will read. So a few lanes each ask for the line that lies some such distances ahead of their own. A line
//! serves many pixels, so few are missed, and no branch is needed.

use reactor::{Backend, Int, lanes};

use super::patches::{Block, load_patch_ahead};
use super::surface::{Offset, Surface};

/// The lanes of a block of pixels.
const BLOCK: usize = 16;
/// Those at its right top and right bottom, and on its diagonal.
const RIGHT_TOP: usize = 5;
const RIGHT_BOTTOM: usize = 15;
const DIAGONAL: [usize; 4] = [0, 3, 12, 15];
/// Lanes that are spread evenly over a block.
const FOUR_LANES: [usize; 4] = [1, 7, 8, 14];
const EIGHT_LANES: [usize; 8] = [0, 3, 4, 7, 8, 11, 12, 15];
/// The largest texel of which a line holds so many that four lanes are enough.
const SMALL_TEXEL: u32 = 4;

/// How the lanes of a block lie in an image.
#[derive(Clone, Copy)]
pub enum Layout {
    /// About a texel apart.
    Close,
    /// Far apart along one axis, which several rounds of samples fill. This is the number of the round.
    Stretched(Int),
}

/// Where a layout prefetches.
struct Aim {
    /// The lanes that ask for a line.
    lanes: &'static [usize],
    /// They look this many times as far ahead as it is from the first lane to `toward`.
    lead: u32,
    toward: usize,
}

impl Layout {
    /// A block whose diagonal has more texels than this jumps about, and tells nothing about later ones.
    fn longest_diagonal(self) -> u32 {
        match self {
            Layout::Close => 16,
            Layout::Stretched(_) => 128,
        }
    }

    /// Close lanes aim at the next row of blocks. Stretched ones take so long that blocks in their own row are far enough.
    fn aim(self, surface: &Surface) -> Aim {
        let close = |lanes| Aim {
            lanes,
            lead: 2,
            toward: RIGHT_BOTTOM,
        };
        match self {
            Layout::Close if surface.is_compressed() => close(&[0, RIGHT_BOTTOM]),
            Layout::Close if surface.format.bytes <= SMALL_TEXEL => close(&FOUR_LANES),
            Layout::Close => close(&EIGHT_LANES),
            Layout::Stretched(_) => Aim {
                lanes: &DIAGONAL,
                lead: 5,
                toward: RIGHT_TOP,
            },
        }
    }

    /// A lane of a block that is typical of the present round.
    fn typical_lane(self) -> Int {
        match self {
            Layout::Close => Int::from(RIGHT_BOTTOM as u32),
            Layout::Stretched(round) => {
                let digits = DIAGONAL
                    .iter()
                    .rev()
                    .fold(0u32, |digits, &lane| digits << 4 | lane as u32);
                Int::from(digits) >> ((round & 3) * 4) & 15
            }
        }
    }
}

/// Prefetches ahead of the lanes' positions in the first slice of a surface, which are at `offset`. Any are safe.
pub(super) fn prefetch(surface: &Surface, position: [Int; 2], offset: Offset, layout: Layout) {
    match offset {
        Offset::Small(offsets) if offsets.is_uniform() => {}
        Offset::Small(_) if Backend::current() == Backend::Cranelift => {
            let block = Block {
                position,
                lane: layout.typical_lane(),
                longest_diagonal: layout.longest_diagonal(),
            };
            load_patch_ahead(surface, block);
        }
        Offset::Small(offsets) => request_lines_ahead(surface, offsets, layout),
        Offset::Large(_) => {}
    }
}

fn request_lines_ahead(surface: &Surface, offsets: Int, layout: Layout) {
    let aim = layout.aim(surface);
    let offset = |lane: usize| offsets.extract(lane as u32);
    let distance = offset(aim.toward.min(lanes() - 1)) - offset(0);
    let limit = surface.of_lane(0).along(1, layout.longest_diagonal().into());
    let limit = limit.wide().low();
    // Lanes that jump about ask for their own lines.
    let is_coherent = (distance + limit).lt_u(limit + limit);
    let start = surface.base + is_coherent.select(distance * aim.lead, 0).extend_s();
    for lane in (0..lanes()).filter(|lane| aim.lanes.contains(&(lane % BLOCK))) {
        start.at(offset(lane)).prefetch();
    }
}
