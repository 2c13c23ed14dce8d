//! The loop over a rectangle, one texel to a lane, and access to the texels of a row.

use reactor::{Address, Bool, Int, Long, for_range, if_else, lane_index};

use crate::format::Words;
use crate::format::memory::{load_row, load_texel, store_row, store_texel};

/// The texels of one row that the lanes work on.
#[derive(Clone, Copy)]
pub struct Run {
    /// The column of the first lane.
    pub x: Int,
    pub y: Int,
    width: Int,
}

/// Runs `body` over a rectangle. A row's last run overlaps the one before it instead of being partial.
pub fn for_each_run(width: Int, rows: Int, body: impl FnOnce(Run)) {
    let lanes = reactor::lanes() as u32;
    for_range(0, rows, 1, |y| {
        for_range(0, width, lanes, |x| {
            body(Run {
                x: x.min_s((width - lanes).max_s(0)),
                y,
                width,
            })
        })
    });
}

impl Run {
    /// Whether vector accesses serve; uniform.
    fn is_whole(&self, bytes: u32) -> Bool {
        if bytes.is_power_of_two() {
            self.width.ge_s(reactor::lanes() as u32)
        } else {
            false.into()
        }
    }

    fn each_lane(&self, row: Long, bytes: u32) -> Address {
        let x = self.x + lane_index();
        row.at(x * bytes).masked(x.lt_s(self.width))
    }

    /// The run of a row twice as wide that holds the first or second half of this one's texels.
    pub fn doubled(&self, half: u32) -> Run {
        Run {
            x: self.x * 2 + half * reactor::lanes() as u32,
            y: self.y,
            width: self.width * 2,
        }
    }

    /// Loads the run from each of some rows.
    pub fn load(&self, rows: &[Long], bytes: u32) -> Vec<Words> {
        let whole = self.is_whole(bytes) & (self.x + reactor::lanes() as u32).le_s(self.width);
        let texels: Vec<Vec<Int>> = if_else(
            whole,
            || {
                rows.iter()
                    .map(|row| load_row(row.at(self.x * bytes), bytes).to_vec())
                    .collect()
            },
            || {
                rows.iter()
                    .map(|&row| load_texel(self.each_lane(row, bytes), bytes).to_vec())
                    .collect()
            },
        );
        texels.into_iter().map(Words::from).collect()
    }

    /// Stores the run in a row.
    pub fn store(&self, row: Long, bytes: u32, words: &[Int]) {
        if_else(
            self.is_whole(bytes),
            || store_row(row.at(self.x * bytes), bytes, words),
            || store_texel(self.each_lane(row, bytes), bytes, words),
        );
    }
}
