//! Loads whose lanes are at different addresses.

use reactor::{Int, for_each_lane, lanes, load_quads, shuffle2};

use super::access::{Access, Attempts, Bounds, Guess};
use super::layout::{Piece, Windows, extent, is_consecutive, merge};
use super::scattered::moved;
use crate::lower::value::first_lane;

impl Access {
    /// Gives each piece, zero-extended. Inactive lanes are arbitrary.
    pub(super) fn load(&self) -> Vec<Int> {
        if self.is_uniform() {
            let load = |&piece: &Piece| {
                self.scalar(self.offsets.lanes, piece, self.zeros, self.max())
                    .load_bytes(piece.bytes)
            };
            return self.pieces.iter().map(load).collect();
        }
        if let Some(words) = self
            .pieces
            .iter()
            .map(|&piece| Some(self.terse(piece)?.load_bytes(piece.bytes)))
            .collect()
        {
            return words;
        }
        let mut attempts = Attempts::default();
        let is_known = self
            .guess()
            .is_some_and(|guess| self.load_guessed(&mut attempts, &guess))
            && self.offsets.affine.is_some();
        if !is_known {
            if self.offsets.affine.is_none() && self.may_agree() {
                self.load_guessed(&mut attempts, &self.evenly_spaced(0));
            }
            let units = merge(&self.pieces, true);
            self.load_nearby(&mut attempts, &units);
            let (fits, places) = self.admit_lanes(extent(&[], &units));
            if let Some((holds, quads)) = self.consecutive_quads(places) {
                let load = |piece: &Piece| load_quads(&moved(&quads, piece.offset));
                attempts.add(fits & holds, || self.pieces.iter().map(load).collect());
            }
            attempts.add(fits, || self.split(&units, &self.gather(places, &units)));
        }
        attempts.finish(true, || self.load_lane_by_lane())
    }

    /// Adds an attempt, if the lanes lie so that something beats a gather.
    fn load_guessed(&self, attempts: &mut Attempts, guess: &Guess) -> bool {
        let pattern = &guess.pattern[..];
        let consecutive = self.pieces.iter().all(|piece| is_consecutive(pattern, piece.bytes));
        let units = if consecutive {
            self.pieces.clone()
        } else {
            merge(&self.pieces, true)
        };
        let mut places = pattern.to_vec();
        places.sort_unstable();
        places.dedup();
        let windows = (!consecutive && places.len() > 2)
            .then(|| Windows::cover(pattern, &units))
            .flatten();
        let windows = windows.filter(|windows| windows.holding(0).len() < places.len() || places.len() == lanes());
        if !consecutive && windows.is_none() && places.len() > 4 {
            return false;
        }
        let range = windows.as_ref().map_or(extent(pattern, &units), Windows::extent);
        let (fits, base, offset) = self.admit_guessed(guess, range.clone());
        if fits.as_constant() == Some(false)
            || matches!(self.bounds, Bounds::Trusted) && range != extent(pattern, &units)
        {
            return false;
        }
        let address = base.at(offset);
        let unit = |(index, unit): (usize, &Piece), vectors: &[Int]| match &windows {
            _ if consecutive => address.at(unit.offset).consecutive().load_bytes(unit.bytes),
            Some(windows) => assemble(vectors, &windows.holding(index), &|lane| {
                Some(windows.places[index][lane])
            }),
            None => {
                let load = |place: i32| address.at(place + unit.offset).load_bytes(unit.bytes);
                let choose =
                    |other, &place| reactor::Bool::from_fn(|lane| pattern[lane] == place).select(load(place), other);
                places[1..].iter().fold(load(places[0]), choose)
            }
        };
        attempts.add(guess.holds & fits, || {
            let load = |windows: &Windows| {
                windows
                    .starts
                    .iter()
                    .map(|&start| address.at(start).consecutive().load_bytes(windows.bytes))
                    .collect()
            };
            let vectors: Vec<Int> = windows.as_ref().map(load).unwrap_or_default();
            self.split(
                &units,
                &units
                    .iter()
                    .enumerate()
                    .map(|each| unit(each, &vectors))
                    .collect::<Vec<_>>(),
            )
        });
        true
    }

    /// Whether to test for lanes that are all at one address. Pointers that a loop follows part and meet too often for
    /// that branch to be predicted.
    fn may_agree(&self) -> bool {
        !(self.repeats && matches!(self.bounds, Bounds::Trusted))
    }

    /// Adds an attempt for lanes that lie within two vectors from the first, as clamped and divided indices do.
    fn load_nearby(&self, attempts: &mut Attempts, units: &[Piece]) {
        let is_likely = self.offsets.regular && !self.offsets.in_rows && !matches!(self.bounds, Bounds::Trusted);
        if !(is_likely && self.is_wide && units.len() <= 2 && units.iter().all(|unit| unit.bytes == 4)) {
            return;
        }
        let first = self.offsets.lanes.extract(first_lane(self.mask));
        let length = 4 * lanes() as i32;
        let distances = self.offsets.lanes - first;
        let is_near = ((distances & !(2 * length - 4)).eq(0) | !self.mask).all();
        let (fits, base, offset) = self.admit(first, extent(&[0, 2 * length - 4], units), u32::MAX);
        let load = |unit: &Piece| {
            let vector = |start| base.at(offset).at(unit.offset + start).consecutive().load::<Int>();
            distances.lt_s(length).select(
                vector(0).permute(distances >> 2),
                vector(length).permute(distances >> 2),
            )
        };
        attempts.add(is_near & fits, || {
            self.split(units, &units.iter().map(load).collect::<Vec<_>>())
        });
    }

    /// The pieces, out of the words that contain them.
    fn split(&self, units: &[Piece], words: &[Int]) -> Vec<Int> {
        let part = |&piece: &Piece| {
            let index = units
                .iter()
                .position(|unit| unit.contains(piece))
                .expect("the units contain every piece");
            let shifted = words[index] >> (8 * (piece.offset - units[index].offset));
            if piece.end() == units[index].end() {
                shifted
            } else {
                shifted & ((1u32 << (8 * piece.bytes)) - 1)
            }
        };
        self.pieces.iter().map(part).collect()
    }

    /// The exact bounds of each piece in each lane, in little code.
    fn load_lane_by_lane(&self) -> Vec<Int> {
        self.row(0).store_for_lanes(self.offsets.lanes);
        for_each_lane(self.mask, |lane| {
            let offset = self.row(0).at(lane * 4).load();
            for (index, &piece) in self.pieces.iter().enumerate() {
                let word = self.scalar(offset, piece, self.zeros, u32::MAX).load_bytes(piece.bytes);
                self.row(1 + index).at(lane * 4).store(word);
            }
        });
        (0..self.pieces.len())
            .map(|index| self.row(1 + index).consecutive().load())
            .collect()
    }
}

/// The vector whose lane `i` is at `place(i)`: a vector, which is one of `used`, and a lane. Others are arbitrary.
pub(super) fn assemble(vectors: &[Int], used: &[usize], place: &dyn Fn(usize) -> Option<(usize, usize)>) -> Int {
    let count = lanes();
    if let [first] | [first, _] = *used {
        let source = |lane| place(lane).map_or(lane, |(vector, at)| if vector == first { at } else { count + at });
        return shuffle2(vectors[first], vectors[used[used.len() - 1]], source);
    }
    let (front, back) = used.split_at(used.len().div_ceil(4) * 2);
    let half = |half: &[usize]| {
        let within = |lane| place(lane).filter(|(vector, _)| half.contains(vector));
        assemble(vectors, half, &within)
    };
    let in_back = |lane| place(lane).is_some_and(|(vector, _)| back.contains(&vector));
    shuffle2(
        half(front),
        half(back),
        |lane| if in_back(lane) { count + lane } else { lane },
    )
}
