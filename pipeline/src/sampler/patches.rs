//! [Prefetching](super::prefetch) for a back end that has no instruction for it.
//!
//! A load can stand in, but it holds the processor up until its line is there, so many must be made together. An image
//! is thought of as *patches* of a few lines by some rows. The diagonal of a block of lanes points to where later blocks
//! will read. When it points into a patch that the worker has not loaded lately, a byte of each of its lines is loaded.

use std::mem::offset_of;

use reactor::{Int, Var, do_while, if_cold, lanes};

use super::cache::{ImageCache, RECENT_PATCHES};
use super::surface::Surface;
use crate::cache_line::LINE_BYTES;

/// A patch is 16 lines. Larger ones are slower, since a core has only about that many misses in flight.
const PATCH_BYTES: u32 = 128;
const PATCH_ROWS: u32 = 8;
/// How many diagonals ahead the patch is.
const LEAD: u32 = 2;
/// 2³² divided by the golden ratio. Its multiples are spread evenly.
const SPREAD: u32 = 0x9e37_79b1;

/// Where the lanes read.
pub(super) struct Block {
    pub position: [Int; 2],
    /// The lane of a block to look ahead from; uniform.
    pub lane: Int,
    /// A block whose diagonal has more texels than this would leave most of a patch unread.
    pub longest_diagonal: u32,
}

/// Two numbers of texels in the halves of a word.
fn halves(across: u32, down: u32) -> u32 {
    across | down << 16
}

/// Loads the patch ahead of a block in the first slice of a surface with small offsets. Any positions are safe.
pub(super) fn load_patch_ahead(surface: &Surface, block: Block) {
    let [x, y] = block.position;
    let positions = x | y << 16;
    if surface.is_compressed() || positions.is_uniform() {
        return;
    }
    let last_lane = lanes() as u32 - 1;
    let first_lane = last_lane & !15;
    let diagonal = positions.extract(last_lane) - positions.extract(first_lane);
    let from = positions.extract(block.lane + first_lane);
    let columns = PATCH_BYTES / surface.format.bytes.next_power_of_two();
    let patch = (from + diagonal * LEAD) & !halves(columns - 1, PATCH_ROWS - 1);
    let limit = block.longest_diagonal;
    let is_coherent = ((diagonal + halves(limit, limit)) & !halves(2 * limit - 1, 2 * limit - 1)).eq(0);
    // Blocks that jump about all name the first patch, so the branch below stays predictable.
    let patch = is_coherent.select(patch, 0);

    let surface = surface.of_lane(last_lane);
    let tag = surface.base.low() + surface.start().wide().low() + patch;
    let slot = (tag * SPREAD) >> (32 - RECENT_PATCHES.ilog2());
    let recent = surface.cache.at(offset_of!(ImageCache, recent_patches)).at(slot * 4);
    if_cold(recent.load::<Int>().ne(tag), || {
        recent.store(tag);
        load_patch(&surface, [patch & 0xffff, patch >> 16]);
    });
}

/// Loads the lines of the patch that starts at a position in a uniform surface, or else near that surface's edge.
fn load_patch(surface: &Surface, [x, y]: [Int; 2]) {
    let [right, bottom] = [0, 1].map(|axis| surface.size[axis] - 1);
    let offset = |x: Int, y: Int| surface.locate([x, y, 0.into()]).offset.wide().low();
    let first = offset(x.min_u(right), y.min_u(bottom));
    let to_last = offset(right, bottom) - first;
    let start = surface.base + first.extend_u();
    let row = Var::uniform(Int::from(0));
    let rows_left = Var::uniform(Int::from(PATCH_ROWS));
    do_while(|| {
        for line in (0..PATCH_BYTES).step_by(LINE_BYTES) {
            // Storing the byte keeps its load.
            let byte = start.at((row.get() + line).min_u(to_last)).load_bytes(1);
            surface.cache.at(offset_of!(ImageCache, sink)).store(byte);
        }
        row.update(|row| row + surface.along(1, 1.into()).wide().low());
        rows_left.update(|rows| rows - 1);
        rows_left.get().ne(0)
    });
}
