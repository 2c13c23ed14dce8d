//! Gathers and scatters. Four neighbouring words of a lane are one access, and are transposed with those of the others.

use std::ops::Range;

use reactor::{Address, Bool, Int, Long, lane_index, lanes, load_slots, store_slots};

use super::access::{Access, Bounds};
use super::layout::{Piece, extent};

/// Where the lanes of an access are, all of them in bounds.
#[derive(Clone, Copy)]
pub(super) enum Places {
    /// At offsets from a uniform address.
    Offsets(Address, Int),
    Pointers(Long),
}

/// The rows of staging memory that [`Access::stage`] takes.
pub(super) const PLACE_ROWS: usize = 2;
/// The fewest units that a load of four words is worth.
const LEAST_LOADED: usize = 3;

/// How many units at the start of a sorted list are words within the `count` words from the first.
fn words_within(units: &[Piece], count: i32) -> usize {
    let start = units[0].offset;
    let is_inside =
        |unit: &&Piece| unit.bytes == 4 && (unit.offset - start) % 4 == 0 && unit.end() <= start + 4 * count;
    units.iter().take_while(is_inside).count()
}

/// The units that one access for each lane moves.
struct Run<'u> {
    units: &'u [Piece],
    /// Where the access starts, if it is one of four words.
    four_words: Option<i32>,
}

/// Cuts sorted units into runs. An access of four words holds at least `least` units, and stays within their extent.
fn runs(units: &[Piece], least: usize) -> Vec<Run<'_>> {
    let range = extent(&[], units);
    let mut runs = Vec::new();
    let mut rest = units;
    while let Some(first) = rest.first() {
        let start = first.offset.min(range.end - 16);
        let words = words_within(rest, 4);
        let is_four = words >= least && start >= range.start && (first.offset - start) % 4 == 0;
        let (units, later) = rest.split_at(if is_four { words } else { words_within(rest, 2).max(1) });
        runs.push(Run {
            units,
            four_words: is_four.then_some(start),
        });
        rest = later;
    }
    runs
}

/// Moves each of some addresses by `offset` bytes.
pub(super) fn moved(addresses: &[Address], offset: i32) -> Vec<Address> {
    addresses.iter().map(|address| address.at(offset)).collect()
}

impl Access {
    /// As [`Access::admit`], for lanes that may be anywhere; inactive ones are moved to a place that can be read.
    pub(super) fn admit_lanes(&self, range: Range<i32>) -> (Bool, Places) {
        let lanes = self.offsets.lanes;
        match self.bounds {
            Bounds::Checked(_) => {
                let (fits, base, offsets) = self.admit(self.mask.select(lanes, -range.start), range, u32::MAX);
                (fits.all(), Places::Offsets(base, offsets))
            }
            Bounds::Padded(size) => (true.into(), Places::Offsets(self.at(self.base), lanes.min_u(size))),
            Bounds::Framed => (true.into(), Places::Offsets(self.at(self.base), lanes)),
            Bounds::Trusted => {
                let zeros = self.zeros - i64::from(range.start);
                (true.into(), Places::Pointers(self.mask.select(self.base, zeros)))
            }
        }
    }

    /// If the words of each quad are likely to be consecutive: whether they are, and the address of each quad.
    pub(super) fn consecutive_quads(&self, places: Places) -> Option<(Bool, Vec<Address>)> {
        let Places::Offsets(base, offsets) = places else {
            return None;
        };
        let is_likely = self.offsets.in_rows && self.offsets.likely_stride == Some(4);
        if !is_likely || self.pieces.iter().any(|piece| piece.bytes != 4) {
            return None;
        }
        let holds = offsets.eq(offsets.shuffle_quads([0; 4]) + (lane_index() & 3) * 4).all();
        let quads = (0..lanes() as u32)
            .step_by(4)
            .map(|lane| base.at(offsets.extract(lane)));
        Some((holds, quads.collect()))
    }

    /// The addresses of all lanes.
    pub(super) fn of_all(&self, places: Places) -> Address {
        match places {
            Places::Offsets(base, offsets) => base.at(offsets),
            Places::Pointers(pointers) => self.at(pointers),
        }
    }

    /// Puts the places where scalar code can read them.
    pub(super) fn stage(&self, places: Places) {
        match places {
            Places::Offsets(_, offsets) => self.row(0).store_for_lanes(offsets),
            Places::Pointers(pointers) => self.row(0).store_for_lanes(pointers),
        }
    }

    /// The address of one lane, after [`Access::stage`].
    pub(super) fn of_lane(&self, places: Places, lane: Int) -> Address {
        match places {
            Places::Offsets(base, _) => base.at(self.row(0).at(lane * 4).load::<Int>()),
            Places::Pointers(_) => self.at(self.row(0).at(lane * 8).load()),
        }
    }

    /// Loads sorted units in all lanes.
    pub(super) fn gather(&self, places: Places, units: &[Piece]) -> Vec<Int> {
        let runs = runs(units, LEAST_LOADED);
        if runs.iter().any(|run| run.four_words.is_some()) {
            self.stage(places);
        }
        let mut words = Vec::new();
        for run in runs {
            match (run.four_words, run.units) {
                (Some(start), units) => {
                    let columns = load_slots(|lane| self.of_lane(places, Int::from(lane as u32)).at(start));
                    words.extend(units.iter().map(|unit| columns[(unit.offset - start) as usize / 4]));
                }
                (None, [unit]) => words.push(self.of_all(places).at(unit.offset).load_bytes(unit.bytes)),
                (None, units) => words.extend(self.of_all(places).at(units[0].offset).load_pair()),
            }
        }
        words
    }

    /// Stores sorted units in the lanes of `mask`.
    pub(super) fn scatter(&self, places: Places, mask: Bool, units: &[Piece], mut words: &[Int]) {
        let runs = runs(units, 4);
        // A store of four words has no mask, so the other lanes store to the staging memory.
        let redirected = match mask.as_constant() {
            Some(true) => places,
            _ => {
                let sink = self.row(PLACE_ROWS).at(-units[0].offset).pointer();
                Places::Pointers(mask.select(self.of_all(places).pointer(), sink))
            }
        };
        if runs.iter().any(|run| run.four_words.is_some()) {
            self.stage(redirected);
        }
        for run in runs {
            if let Some(start) = run.four_words {
                let address = |lane: usize| self.of_lane(redirected, Int::from(lane as u32)).at(start);
                store_slots([words[0], words[1], words[2], words[3]], address);
            } else {
                let all = self.of_all(places).masked(mask);
                for (unit, &word) in run.units.iter().zip(words) {
                    all.at(unit.offset).store_bytes(unit.bytes, word);
                }
            }
            words = &words[run.units.len()..];
        }
    }
}
