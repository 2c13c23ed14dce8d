//! Loads whose lanes are at different addresses.

use std::collections::{BTreeMap, BTreeSet};

use reactor::{Address, Bool, Int, for_each_lane, lanes, load_quads, shuffle2};

use super::access::{Access, Attempts, Bounds, Guess, Likely};
use super::layout::{Piece, Windows, extent, is_consecutive, merge};
use super::quads::Quads;
use super::scattered::moved;
use crate::lower::value::first_lane;

/// The most places of one register that are loaded one by one.
const MAX_BROADCASTS: usize = 2;

/// How lanes at known distances are loaded.
enum Method {
    Consecutive,
    Broadcasts,
    /// Whole registers, where the lanes of any two can be picked with one instruction.
    Windows(Windows),
    Quads(Quads),
}

fn distinct(places: &[i32]) -> BTreeSet<i32> {
    places.iter().copied().collect()
}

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
            match &self.offsets.likely {
                Some(Likely::Quads(pattern)) => self.load_in_quads(&mut attempts, pattern),
                None if self.offsets.affine.is_none() && self.may_agree() => {
                    _ = self.load_guessed(&mut attempts, &self.evenly_spaced(0))
                }
                _ => {}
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
        let (units, method) = self.method_for(pattern);
        let range = match &method {
            Method::Consecutive | Method::Broadcasts => extent(pattern, &units),
            Method::Windows(windows) => windows.extent(),
            Method::Quads(quads) => quads.extent(),
        };
        let (fits, base, offset) = self.admit_guessed(guess, range.clone());
        if fits.as_constant() == Some(false)
            || matches!(self.bounds, Bounds::Trusted) && range != extent(pattern, &units)
        {
            return false;
        }
        let address = base.at(offset);
        attempts.add(guess.holds & fits, || {
            let consecutive = |start: i32, bytes| address.at(start).consecutive().load_bytes(bytes);
            let words: Vec<Int> = match &method {
                Method::Consecutive => units.iter().map(|unit| consecutive(unit.offset, unit.bytes)).collect(),
                Method::Broadcasts => (units.iter().map(|&unit| self.broadcast(address, pattern, unit))).collect(),
                Method::Windows(windows) => {
                    let load = |&start: &i32| consecutive(start, windows.bytes);
                    let vectors: Vec<Int> = windows.starts.iter().map(load).collect();
                    let unit = |unit| {
                        assemble(&vectors, &windows.holding(unit), &|lane| {
                            Some(windows.places[unit][lane])
                        })
                    };
                    (0..units.len()).map(unit).collect()
                }
                Method::Quads(quads) => quads.load(&vec![address; lanes() / 4]),
            };
            // Where all registers of a value are the same, this leaves the work for only one.
            let first_register = &pattern[..self.register_lanes];
            let repeats = pattern.chunks(self.register_lanes).all(|part| part == first_register);
            let period = if repeats { self.register_lanes } else { lanes() };
            let repeated: Vec<Int> = words.iter().map(|word| word.shuffle(|lane| lane % period)).collect();
            self.split(&units, &repeated)
        });
        true
    }

    /// Whether to test for lanes that are all at one address. Pointers that a loop follows part and meet too often for
    /// that branch to be predicted.
    fn may_agree(&self) -> bool {
        match self.bounds {
            Bounds::Trusted => !self.repeats,
            Bounds::Framed => false,
            Bounds::Checked(_) | Bounds::Padded(_) => true,
        }
    }

    /// The units to load for lanes at these distances, and the quickest way to do so.
    fn method_for(&self, pattern: &[i32]) -> (Vec<Piece>, Method) {
        if self.pieces.iter().all(|piece| is_consecutive(pattern, piece.bytes)) {
            return (self.pieces.clone(), Method::Consecutive);
        }
        let units = merge(&self.pieces, true);
        let is_near_uniform = |register: &[i32]| distinct(register).len() <= MAX_BROADCASTS;
        if pattern.chunks(self.register_lanes).all(is_near_uniform) {
            return (units, Method::Broadcasts);
        }
        let suits = |windows: &Windows| self.register_lanes == 16 || windows.bytes < 4;
        let method = match Windows::cover(pattern, &units).filter(suits) {
            Some(windows) => Method::Windows(windows),
            None => Method::Quads(Quads::cover(pattern, &units)),
        };
        (units, method)
    }

    /// Loads a unit once for each of the few places that the lanes of a register have.
    fn broadcast(&self, address: Address, pattern: &[i32], unit: Piece) -> Int {
        let load = |place: i32| (place, address.at(place + unit.offset).load_bytes(unit.bytes));
        let loaded: BTreeMap<i32, Int> = distinct(pattern).into_iter().map(load).collect();
        let of_register = |register: &[i32]| {
            let choose = |other, place| Bool::from_fn(|lane| pattern[lane] == place).select(loaded[&place], other);
            distinct(register).into_iter().fold(loaded[&register[0]], choose)
        };
        let registers: Vec<Int> = pattern.chunks(self.register_lanes).map(of_register).collect();
        let all: Vec<usize> = (0..registers.len()).collect();
        assemble(&registers, &all, &|lane| Some((lane / self.register_lanes, lane)))
    }

    /// Adds an attempt for lanes that are likely to lie at known distances within each quad.
    fn load_in_quads(&self, attempts: &mut Attempts, pattern: &[i32]) {
        let units = merge(&self.pieces, true);
        let quads = Quads::cover(pattern, &units);
        let (holds, origins) = self.admit_quads(pattern, quads.extent());
        attempts.add(holds, || self.split(&units, &quads.load(&origins)));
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
