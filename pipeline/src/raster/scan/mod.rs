//! The scan routine: which samples of a tile each primitive covers.
//!
//! It lists the blocks that a batch of primitives may touch, and then looks at the samples of those that may be only
//! partly covered.

mod candidates;
mod coverage;
mod spans;

use std::mem::offset_of;

use reactor::{Backend, Int, Long, Var, do_while, if_then, lanes};

use self::candidates::{BLOCK_SIZE, Candidates, STRIDE};
use super::tile::BLOCKS;
use super::{Coverage, PixelBlock, Primitive, Shape};
use crate::cache_line::prefetch_range;
use crate::routine::{RoutineKey, field};
use crate::state::MAX_SAMPLES;
use crate::vertex::layout::WORDS;

/// How many primitives ahead are prefetched. This many entries can be read after the end of a list.
pub const AHEAD: usize = 16;
/// No further primitive is taken once there are this many blocks, which keeps them in the first-level cache.
const BATCH: usize = 256;
/// The most blocks that one call writes.
pub const MOST_BLOCKS: usize = BATCH + BLOCKS + STRIDE as usize;

/// Where the samples of a pixel are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Samples {
    pub count: u32,
    /// X and Y in sixteenths of a pixel.
    pub locations: [[u8; 2]; MAX_SAMPLES],
}

impl Samples {
    /// A sample's distance from the centre of its pixel.
    pub fn offset(&self, sample: u32) -> [f32; 2] {
        self.locations[sample as usize].map(|sixteenths| f32::from(sixteenths) / 16.0 - 0.5)
    }

    /// The location of a sample that generated code chooses.
    pub(crate) fn location(&self, sample: Int) -> [Int; 2] {
        [0, 1].map(|axis| {
            let locations = self.locations.iter().rev();
            let nibbles = locations.fold(0u32, |all, location| all << 4 | u32::from(location[axis] & 15));
            Int::from(nibbles) >> ((sample & 7) << 2) & 15
        })
    }
}

/// All that the code of a scan routine depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScanKey {
    pub shape: Shape,
    pub samples: Samples,
    /// The samples that may be covered. With one sample, the routine takes for granted that it may.
    pub sample_mask: u32,
}

impl ScanKey {
    /// The coverage of a block that lies wholly inside its primitive.
    pub fn full_coverage(&self) -> Coverage {
        let samples = (0..self.samples.count).filter(|sample| self.sample_mask >> sample & 1 != 0);
        samples.fold(0, |coverage, sample| coverage | 0xffff << (16 * sample))
    }
}

/// The primitives to scan, the tile that they touch, and the blocks that the first of them come to.
#[repr(C)]
#[derive(Debug)]
pub struct ScanJob {
    /// The addresses of at least one [`Primitive`]. Advanced by the routine.
    pub list: *const u64,
    pub list_end: *const u64,
    /// The first pixel of the tile.
    pub origin: [u16; 2],
    /// The first and the last row of the tile's band, which the box of each primitive reaches into.
    pub rows: [u16; 2],
    /// Whether fragments will be shaded, which reads the vertices.
    pub is_shaded: bool,
    /// Room for [`MOST_BLOCKS`].
    pub blocks: *mut PixelBlock,
    /// With several samples: [`ScanKey::full_coverage`], then room for as many more.
    pub coverage: *mut Coverage,
    /// Set by the routine: the number of blocks, and whether some of them may have no pixel.
    pub count: u32,
    pub may_be_empty: u32,
}

impl RoutineKey for ScanKey {
    type Job = ScanJob;
    const NAME: &str = "scan";

    fn lanes(&self) -> usize {
        Backend::current().preferred_lanes().min(16)
    }

    fn emit(&self, job: Long, _: Long) -> usize {
        let candidates = self.list_candidates(job);
        let marks = candidates.partial_bytes.get();
        let count = candidates.block_bytes.get() >> BLOCK_SIZE.ilog2();
        job.at(offset_of!(ScanJob, count)).store(count);
        job.at(offset_of!(ScanJob, may_be_empty)).store(marks);
        if_then(marks.ne(0), || {
            candidates.pad();
            let next = Var::uniform(candidates.partial);
            do_while(|| {
                self.cover(job, next.get().at(0));
                next.update(|next| next + lanes() * 2);
                next.get().lt_u(candidates.partial + marks.extend_u())
            });
        });
        0
    }
}

impl ScanKey {
    fn list_candidates(&self, job: Long) -> Candidates {
        const ENTRY_BYTES: usize = size_of::<u64>();
        let candidates = Candidates::new(job);
        let list = job.at(offset_of!(ScanJob, list));
        let entry = Var::uniform(list.load::<Long>());
        do_while(|| {
            // The primitives of a tile lie all over the workers' arenas.
            let ahead = entry.get().at(AHEAD * ENTRY_BYTES).load::<Long>();
            prefetch_range(ahead.into(), size_of::<Primitive>());
            if_then(field!(job, ScanJob, is_shaded).load_bytes(1).ne(0), || {
                prefetch_vertices(entry.get().at(0).invariant().load());
            });
            candidates.add(self, entry.get().at(0).invariant());
            entry.update(|entry| entry + ENTRY_BYTES);
            let has_more = entry.get().lt_u(field!(job, ScanJob, list_end).load::<Long>());
            has_more & candidates.block_bytes.get().lt_u(BATCH as u32 * BLOCK_SIZE)
        });
        list.store(entry.get());
        candidates
    }
}

fn prefetch_vertices(primitive: Long) {
    for corner in 0..3 {
        let distance = primitive.at(offset_of!(Primitive, vertices) + corner * 4).load::<Int>();
        (primitive + distance.extend_s()).at(WORDS).prefetch();
    }
}
