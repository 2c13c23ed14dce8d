//! Finds the blocks that a wide primitive has to be scanned over, a row at a time.

use std::mem::offset_of;

use reactor::{Address, Float, Int, Long, Var, for_range, lane_index};

use super::{Samples, ScanJob, ScanKey, Walker, evaluate, step};
use crate::raster::coarse::Row;
use crate::raster::tile::TILE;
use crate::routine::field;

/// The part of a primitive that lies in a tile.
pub(super) struct Part<'a> {
    /// The first pixel of the tile, and the first and last of the primitive's box.
    pub tile: [Int; 2],
    pub bounds: [[Int; 2]; 2],
    /// The first pixel of the part's first block, and the part's last pixel.
    pub corner: [Int; 2],
    pub last: [Int; 2],
    pub origin: [Int; 2],
    pub depth: [Float; 3],
    pub flags: Int,
    pub walkers: &'a [Walker],
}

impl Part<'_> {
    /// Stores for each row of blocks those that may have a sample to keep, counted from the part's first. Each lane
    /// tests one block of the tile's row.
    pub fn survey(&self, key: &ScanKey, draw: Long, job: Long) {
        let &Part {
            tile,
            bounds: [min, max],
            corner,
            last,
            origin,
            depth,
            flags,
            walkers,
        } = self;
        let x = (lane_index() << 2) + tile[0];
        let skipped = (corner[0] - tile[0]) >> 2;
        // How far an edge function rises above its value at a block's first sample, or falls below it.
        let rise = |walker: &Walker, sign: i32| {
            let beyond = |step: Int| {
                if key.samples.count > 1 {
                    step.abs() + 1
                } else {
                    0.into()
                }
            };
            let [across, down] = walker.steps.map(|step| (step * sign).max_s(0) * 3 + beyond(step));
            (across + down) * sign
        };
        let start = |walker: &Walker| Var::varying((x - corner[0]) * walker.steps[0] + walker.start.extract(0));
        let values: Vec<_> = walkers.iter().map(start).collect();
        for_range(corner[1], last[1] + 1, 4, |y| {
            let [mut open, covered] = [1, -1].map(|sign| {
                let extremes = values
                    .iter()
                    .zip(walkers)
                    .map(|(value, walker)| value.get() + rise(walker, sign));
                extremes.fold(Int::from(0), |signs, value| signs | value).ge_s(0)
            });
            if key.tests.ignores_the_farther() && reactor::debug::pass_enabled("coarse-depth") {
                let boxed = |axis: usize, first: Int| first.ge_s(min[axis]) & (first + 3).le_s(max[axis]);
                let row = Row {
                    bounds: field!(job, ScanJob, coarse)
                        .load::<Long>()
                        .at((y - tile[1]) * (TILE / 4)),
                    depths: extremes(depth, [x - origin[0], y - origin[1]], &key.samples),
                    covered: covered & boxed(0, x) & boxed(1, y) & (key.sample_mask.count_ones() == key.samples.count),
                    flags,
                };
                open &= !row.hidden(draw, &key.tests);
            }
            open_blocks(job, y - tile[1]).store((open & x.le_s(last[0])).to_mask().low() >> skipped);
            step(&values, walkers, 1);
        });
    }
}

/// The entry of [`ScanJob::open`] for the blocks whose first pixel is this far down the tile.
pub(super) fn open_blocks(job: Long, y: Int) -> Address {
    job.at(offset_of!(ScanJob, open)).at(y)
}

/// The least and the greatest value of a plane at the samples of blocks, given by their first pixels.
fn extremes(plane: [Float; 3], first: [Int; 2], samples: &Samples) -> [Float; 2] {
    // Rounding keeps `evaluate` monotonic along each axis.
    let ends = [0, 1].map(|axis| {
        let offsets = || (0..samples.count).map(|sample| samples.offset(sample)[axis]);
        let low = first[axis].to_float_s() + offsets().fold(f32::INFINITY, f32::min);
        let high = (first[axis] + 3).to_float_s() + offsets().fold(f32::NEG_INFINITY, f32::max);
        let falls = plane[axis + 1].lt(0.0);
        [falls.select(high, low), falls.select(low, high)]
    });
    [0, 1].map(|end| evaluate(plane, ends.map(|ends| ends[end])))
}
