//! Accesses in which the lanes of each quad lie at known distances from each other.
//!
//! Each quad is covered with *windows* of 16 bytes. The first windows of all quads make one register, the second ones
//! another, and so on: the *layers*. What is left are shuffles within quads, which every back end does quickly.

use std::ops::Range;

use reactor::{Address, Bool, Int, lanes, load_quads, store_quads, transpose_quads};

use super::access::{Access, Bounds};
use super::layout::Piece;
use super::load::assemble;

const WINDOW_BYTES: i32 = 16;
/// Lanes that lie this far apart get windows of their own, which a transposition sorts out.
const SPARSE_BYTES: u32 = 12;

/// Where a lane's unit is in the windows of its quad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    layer: usize,
    word: usize,
    /// The bytes before the unit in that word.
    byte: i32,
}

/// The windows that hold some units of every lane.
#[derive(Debug)]
pub(super) struct Quads {
    units: Vec<Piece>,
    /// For each quad, where its windows start.
    starts: Vec<Vec<i32>>,
    /// For each unit and each lane.
    places: Vec<Vec<Place>>,
}

impl Quads {
    /// Covers sorted units, for lanes at the distances of `pattern`.
    pub fn cover(pattern: &[i32], units: &[Piece]) -> Quads {
        let mut quads = Quads {
            units: units.to_vec(),
            starts: Vec::new(),
            places: vec![Vec::new(); units.len()],
        };
        pattern.chunks(4).for_each(|quad| quads.add_quad(quad));
        quads
    }

    fn add_quad(&mut self, quad: &[i32]) {
        let is_apart = |a: &i32| quad.iter().all(|b| a == b || a.abs_diff(*b) >= SPARSE_BYTES);
        let is_sparse = quad.iter().all(is_apart);
        // Lanes share windows if they have the same owner.
        let owner_of = |at: i32| if is_sparse { at } else { 0 };
        let find = |windows: &[(i32, i32)], at: i32, unit: Piece| {
            windows.iter().enumerate().find_map(|(layer, &(owner, start))| {
                let within = at + unit.offset - start;
                let is_inside = (0..WINDOW_BYTES).contains(&within) && within % 4 + unit.bytes as i32 <= 4;
                (is_inside && owner == owner_of(at)).then_some(Place {
                    layer,
                    word: within as usize / 4,
                    byte: within % 4,
                })
            })
        };
        let with_lanes = |&unit: &Piece| quad.iter().map(move |&at| (at, unit));
        let mut wanted: Vec<(i32, Piece)> = self.units.iter().flat_map(with_lanes).collect();
        wanted.sort_unstable_by_key(|&(at, unit)| (owner_of(at), at + unit.offset));
        let mut windows = Vec::new();
        for (at, unit) in wanted {
            if find(&windows, at, unit).is_none() {
                windows.push((owner_of(at), at + unit.offset));
            }
        }
        for (places, &unit) in self.places.iter_mut().zip(&self.units) {
            let place = |&at: &i32| find(&windows, at, unit).expect("a window was added for it");
            places.extend(quad.iter().map(place));
        }
        self.starts.push(windows.into_iter().map(|window| window.1).collect());
    }

    /// The bytes that the windows span.
    pub fn extent(&self) -> Range<i32> {
        let starts = || self.starts.iter().flatten().copied();
        starts().min().unwrap_or(0)..starts().max().unwrap_or(0) + WINDOW_BYTES
    }

    fn layers(&self) -> usize {
        self.starts.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The address of each quad's window in a layer. One with fewer windows repeats its last.
    fn addresses(&self, origins: &[Address], layer: usize) -> Vec<Address> {
        let address = |(origin, starts): (&Address, &Vec<i32>)| origin.at(starts[layer.min(starts.len() - 1)]);
        origins.iter().zip(&self.starts).map(address).collect()
    }

    /// Gives each unit, zero-extended. The distances of each quad's lanes count from its entry in `origins`.
    pub fn load(&self, origins: &[Address]) -> Vec<Int> {
        let load = |layer| load_quads(&self.addresses(origins, layer));
        let layers: Vec<Int> = (0..self.layers()).map(load).collect();
        let unit = |(unit, places): (&Piece, &Vec<Place>)| {
            let shifted = words_at(&layers, places) >> Int::from_fn(|lane| 8 * places[lane].byte);
            shifted & (u32::MAX >> (32 - 8 * unit.bytes))
        };
        self.units.iter().zip(&self.places).map(unit).collect()
    }

    /// For each layer and each of its lanes, the unit and the lane that go there. `None` unless the units fill the
    /// windows exactly, as a store needs.
    pub fn sources(&self) -> Option<Vec<Vec<(usize, usize)>>> {
        let mut sources = vec![vec![None; self.places[0].len()]; self.layers()];
        for (unit, places) in self.places.iter().enumerate() {
            for (lane, place) in places.iter().enumerate() {
                let earlier = sources[place.layer][lane / 4 * 4 + place.word].replace((unit, lane));
                (earlier.is_none() && self.units[unit].bytes == 4).then_some(())?;
            }
        }
        sources.into_iter().map(|layer| layer.into_iter().collect()).collect()
    }

    /// Stores a word for each unit in all lanes, given [`Quads::sources`].
    pub fn store(&self, origins: &[Address], sources: &[Vec<(usize, usize)>], words: &[Int]) {
        for (layer, sources) in sources.iter().enumerate() {
            let place = |&(unit, lane): &(usize, usize)| Place {
                layer: unit,
                word: lane % 4,
                byte: 0,
            };
            let places: Vec<Place> = sources.iter().map(place).collect();
            store_quads(&self.addresses(origins, layer), words_at(words, &places));
        }
    }
}

/// The vector whose lanes are at these places of their own quads.
fn words_at(layers: &[Int], places: &[Place]) -> Int {
    let mut used: Vec<usize> = places.iter().map(|place| place.layer).collect();
    used.sort_unstable();
    used.dedup();
    let word = places[0].word;
    let is_like_first = |(lane, place): (usize, &Place)| (place.layer, place.word) == (places[lane % 4].layer, word);
    if used.len() > 2 && places.iter().enumerate().all(is_like_first) {
        return transpose_quads(std::array::from_fn(|lane| layers[places[lane].layer]))[word];
    }
    assemble(layers, &used, &|lane| {
        Some((places[lane].layer, lane / 4 * 4 + places[lane].word))
    })
}

impl Access {
    /// Tests whether the active lanes lie at the distances of `pattern` from the first lanes of their quads, with
    /// `range` from each of those in bounds. Gives that, and the addresses of the first lanes.
    pub(super) fn admit_quads(&self, pattern: &[i32], range: Range<i32>) -> (Bool, Vec<Address>) {
        let length = range.len() as u32;
        let (has_room, last) = match self.bounds {
            Bounds::Checked(size) => (size.ge_u(length), size - length),
            Bounds::Padded(size) => (true.into(), size.into()),
            Bounds::Trusted | Bounds::Framed => (false.into(), 0.into()),
        };
        let starts = self.offsets.lanes + Int::from_fn(|lane| range.start - pattern[lane]);
        // A quad that is out of bounds is moved back in, and then fails the test unless it is inactive.
        let firsts = starts.shuffle_quads([0; 4]).min_u(last);
        let holds = (firsts.eq(starts) | !self.mask).all();
        let base = self.at(self.base).at(-range.start);
        let origins = (0..lanes() as u32).step_by(4).map(|lane| base.at(firsts.extract(lane)));
        (holds & has_room, origins.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(offsets: &[i32]) -> Vec<Piece> {
        offsets.iter().map(|&offset| Piece { offset, bytes: 4 }).collect()
    }

    #[test]
    fn lanes_share_windows_only_if_they_lie_close() {
        let pairs = Quads::cover(&[0, 8, 16, 24, 34, 42, 50, 58], &words(&[2, 6]));
        assert_eq!(pairs.starts, [[2, 18], [36, 52]]);
        assert!(pairs.sources().is_some());
        let triples = Quads::cover(&[0, 12, 24, 36], &words(&[0, 4, 8]));
        assert_eq!((triples.extent(), triples.layers()), (0..52, 4));
        assert_eq!(triples.sources(), None);
    }
}
