//! Finds the blocks that a wide primitive has to be scanned over, a row at a time.

use std::mem::offset_of;

use reactor::{Address, Int, Long, Var, for_range, lane_index};

use super::{ScanJob, ScanKey, Walker, step};

/// The part of a primitive that lies in a tile.
pub(super) struct Part<'a> {
    /// The first pixel of the tile.
    pub tile: [Int; 2],
    /// The first pixel of the part's first block, and the part's last pixel.
    pub corner: [Int; 2],
    pub last: [Int; 2],
    pub walkers: &'a [Walker],
}

impl Part<'_> {
    /// Stores for each row of blocks those that may have a sample to keep, counted from the part's first. Each lane
    /// tests one block of the tile's row.
    pub fn survey(&self, key: &ScanKey, job: Long) {
        let &Part {
            tile,
            corner,
            last,
            walkers,
        } = self;
        let x = (lane_index() << 2) + tile[0];
        let skipped = (corner[0] - tile[0]) >> 2;
        // How far an edge function rises above its value at a block's first sample.
        let rise = |walker: &Walker| {
            let beyond = |step: Int| {
                if key.samples.count > 1 {
                    step.abs() + 1
                } else {
                    0.into()
                }
            };
            let [across, down] = walker.steps.map(|step| step.max_s(0) * 3 + beyond(step));
            across + down
        };
        let start = |walker: &Walker| Var::varying((x - corner[0]) * walker.steps[0] + walker.start.extract(0));
        let values: Vec<_> = walkers.iter().map(start).collect();
        for_range(corner[1], last[1] + 1, 4, |y| {
            let peaks = values
                .iter()
                .zip(walkers)
                .map(|(value, walker)| value.get() + rise(walker));
            let open = peaks.fold(Int::from(0), |signs, peak| signs | peak).ge_s(0);
            open_blocks(job, y - tile[1]).store((open & x.le_s(last[0])).to_mask().low() >> skipped);
            step(&values, walkers, 1);
        });
    }
}

/// The entry of [`ScanJob::open`] for the blocks whose first pixel is this far down the tile.
pub(super) fn open_blocks(job: Long, y: Int) -> Address {
    job.at(offset_of!(ScanJob, open)).at(y)
}
