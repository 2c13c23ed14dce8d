//! What loads and stores have in common: the bounds of the memory, and the ways in which the lanes may lie in it.

use std::ops::Range;

use reactor::{Address, Bool, Int, Label, Long, Var, jump, jump_if, lane_index, lanes};

use super::layout::{Piece, extent};
use crate::lower::value::{first_lane, is_full};

/// How far the lanes and pieces of one access to padded memory may be from its offset.
const REACH: u32 = 4096;
/// The bytes before and after padded memory.
pub(in crate::lower) const MARGIN: usize = 3 * REACH as usize;

/// What keeps an access inside its memory.
#[derive(Clone, Copy)]
pub(super) enum Bounds {
    /// A size that each access is compared with.
    Checked(Int),
    /// A size that offsets are clamped to. The memory has margins, and no other thread uses it.
    Padded(u32),
    /// Nothing: the shader answers for the addresses of its active lanes, and for no others. Those are the base, which
    /// may be varying, and the offsets are zero.
    Trusted,
    /// Nothing more: each lane is in a frame of its own, and so apart from all others.
    Framed,
}

/// How the lanes of an access probably lie.
#[derive(Clone)]
pub(super) enum Likely {
    /// The distance of each from lane 0.
    Lanes(Vec<i32>),
    /// The distance of each from the first of its quad.
    Quads(Vec<i32>),
}

impl Likely {
    /// What is likely of lanes that have these offsets in one case. Larger distances are taken to vary between cases.
    pub fn of(sample: &[u32]) -> Option<Likely> {
        const MOST_IN_ALL: u32 = 1 << 14;
        const MOST_IN_QUAD: u32 = 1 << 10;
        let distances = |group: usize, most: u32| {
            let offset = |lane: usize| sample[lane % sample.len()];
            let distance = |lane| offset(lane).wrapping_sub(offset(lane / group * group)) as i32;
            let all: Vec<i32> = (0..lanes()).map(distance).collect();
            all.iter().all(|at| at.unsigned_abs() < most).then_some(all)
        };
        let of_quads = || distances(4, MOST_IN_QUAD).map(Likely::Quads);
        distances(lanes(), MOST_IN_ALL).map(Likely::Lanes).or_else(of_quads)
    }
}

/// Where the lanes of an access are.
#[derive(Clone)]
pub(super) struct Offsets {
    pub lanes: Int,
    /// Lane 0, the distance of each lane from it, and a bound on lane 0.
    pub affine: Option<(Int, Vec<i32>, u32)>,
    /// Lane 0 of affine offsets in 64 bits, where that is quicker to compute.
    pub exact: Option<Long>,
    /// A constant term of the offsets. Accesses that differ only in it can share their address arithmetic.
    pub constant: u32,
    /// Otherwise, the distances that are worth testing for.
    pub likely: Option<Likely>,
    /// Failing that, a distance between neighbouring lanes that is worth testing for.
    pub likely_stride: Option<u32>,
    /// That distance may hold only within each quad.
    pub in_rows: bool,
    /// The lanes may well be close together.
    pub regular: bool,
}

impl Offsets {
    /// Offsets of which nothing is known.
    pub fn unknown(lanes: Int) -> Offsets {
        Offsets {
            lanes,
            affine: None,
            exact: None,
            constant: 0,
            likely: None,
            likely_stride: None,
            in_rows: false,
            regular: false,
        }
    }
}

/// A load or a store of some pieces in each lane of a mask.
pub(super) struct Access {
    pub base: Long,
    /// Nothing writes the memory.
    pub read_only: bool,
    pub bounds: Bounds,
    pub offsets: Offsets,
    pub pieces: Vec<Piece>,
    pub mask: Bool,
    /// Stack memory with a row for each piece and two more.
    pub staging: Long,
    pub zeros: Long,
    /// The back end has masked stores of words, and cheap permutes.
    pub is_wide: bool,
    /// The access is inside a loop of the shader.
    pub repeats: bool,
    /// The lanes of one register.
    pub register_lanes: usize,
    /// The shader is so long that short code matters more than fast code.
    pub is_terse: bool,
}

/// Lanes that lie at known distances from `first`, if `holds`.
pub(super) struct Guess {
    pub holds: Bool,
    /// The base of lane 0.
    pub base: Long,
    pub first: Int,
    pub pattern: Vec<i32>,
    pub max: u32,
}

impl Access {
    /// Whether all lanes are known to be at one address.
    pub fn is_uniform(&self) -> bool {
        self.base.is_uniform() && self.offsets.lanes.is_uniform()
    }

    /// A pointer into the memory, or to something that stands in for it.
    pub fn at(&self, pointer: Long) -> Address {
        if self.read_only {
            pointer.at(0).invariant()
        } else {
            pointer.at(0)
        }
    }

    /// Whether `range` from `offset` may be accessed in each lane, and the base and offset to do that with. `max` is
    /// a bound on the offset.
    pub fn admit(&self, offset: Int, range: Range<i32>, max: u32) -> (Bool, Address, Int) {
        match self.bounds {
            Bounds::Checked(size) => {
                let start = offset + range.start;
                let last = range.len() as u32 - 1;
                (
                    start.lt_u(size.max_u(last) - last),
                    self.at(self.base).at(-range.start),
                    start,
                )
            }
            Bounds::Padded(_) if range.start < -(REACH as i32) || range.end > REACH as i32 => {
                (false.into(), self.at(self.base), offset)
            }
            Bounds::Padded(size) if max > size => {
                let moved = (self.offsets.constant % REACH) as i32 - 2 * REACH as i32;
                (
                    true.into(),
                    self.at(self.base).at(moved),
                    (offset - moved).min_u(size + 3 * REACH),
                )
            }
            Bounds::Padded(size) if self.offsets.constant <= size => {
                let constant = self.offsets.constant;
                (
                    true.into(),
                    self.at(self.base + (offset - constant).extend_s()).at(constant),
                    0.into(),
                )
            }
            Bounds::Padded(_) | Bounds::Trusted | Bounds::Framed => (true.into(), self.at(self.base), offset),
        }
    }

    /// As [`Access::admit`], from the first lane of [`Access::guess`].
    pub fn admit_guessed(&self, guess: &Guess, range: Range<i32>) -> (Bool, Address, Int) {
        if let Bounds::Trusted = self.bounds {
            return (true.into(), self.at(guess.base), guess.first);
        }
        if matches!(self.bounds, Bounds::Padded(size) if guess.max <= size) {
            // Every lane is inside, however far from the first.
            return self.admit(guess.first, extent(&[], &self.pieces), guess.max);
        }
        let (Bounds::Checked(size), Some(first)) = (self.bounds, self.offsets.exact) else {
            return self.admit(guess.first, range, guess.max);
        };
        let start = first + i64::from(range.start);
        let last = range.len() as u32 - 1;
        let fits = start.lt_u((size.max_u(last) - last).extend_u());
        (fits, self.at(self.base + start).at(-range.start), 0.into())
    }

    /// The address of a piece for a uniform offset, which is `instead` if the piece is out of bounds.
    pub fn scalar(&self, offset: Int, piece: Piece, instead: Long, max: u32) -> Address {
        let (fits, base, offset) = self.admit(offset, piece.offset..piece.end(), max);
        let address = base.at(offset).at(piece.offset);
        if is_full(fits) {
            address
        } else {
            self.at(fits.select(address.pointer(), instead))
        }
    }

    /// Each lane's address for a piece, masked to the lanes that are in bounds, if the code is to be short.
    pub fn terse(&self, piece: Piece) -> Option<Address> {
        (self.is_terse && matches!(self.bounds, Bounds::Checked(_))).then(|| {
            let (fits, base, offsets) = self.admit(self.offsets.lanes, piece.offset..piece.end(), u32::MAX);
            base.at(offsets).at(piece.offset).masked(self.mask & fits)
        })
    }

    /// A bound on lane 0.
    pub fn max(&self) -> u32 {
        self.offsets.affine.as_ref().map_or(u32::MAX, |affine| affine.2)
    }

    /// The known layout of the lanes, or else the likely one.
    pub fn guess(&self) -> Option<Guess> {
        match &self.offsets.affine {
            Some((first, pattern, max)) => Some(Guess {
                holds: true.into(),
                base: self.base,
                first: *first,
                pattern: pattern.clone(),
                max: *max,
            }),
            None if let Some(Likely::Lanes(pattern)) = &self.offsets.likely => Some(self.following(pattern)),
            None => self
                .offsets
                .likely_stride
                .filter(|_| !self.offsets.in_rows)
                .map(|stride| self.evenly_spaced(stride)),
        }
    }

    /// Tests for lanes at these distances from lane 0, which has most likely computed its offset even if inactive.
    fn following(&self, pattern: &[i32]) -> Guess {
        let first = self.offsets.lanes.extract(0);
        let is_in_place = self.offsets.lanes.eq(first + Int::from_fn(|lane| pattern[lane]));
        Guess {
            holds: (is_in_place | !self.mask).all(),
            base: self.base,
            first,
            pattern: pattern.to_vec(),
            max: u32::MAX,
        }
    }

    pub fn evenly_spaced(&self, stride: u32) -> Guess {
        let distances = lane_index() * stride;
        let (holds, base, first) = match self.bounds {
            // The addresses of inactive lanes may lead nowhere.
            Bounds::Trusted if stride > 0 => {
                let base = self.base.extract(0);
                let is_in_place = (self.base - distances.extend_u()).eq(base);
                (is_in_place & self.mask, base, Int::from(0))
            }
            Bounds::Trusted => {
                let base = self.base.extract(first_lane(self.mask));
                (self.base.eq(base) | !self.mask, base, Int::from(0))
            }
            _ => {
                let origins = self.offsets.lanes - distances;
                let first = origins.extract(first_lane(self.mask));
                (origins.eq(first) | !self.mask, self.base, first)
            }
        };
        Guess {
            holds: holds.all(),
            base,
            first,
            pattern: (0..lanes() as i32).map(|lane| lane * stride as i32).collect(),
            max: u32::MAX,
        }
    }

    /// One row of the staging memory.
    pub fn row(&self, row: usize) -> Address {
        self.staging.at(row * 4 * lanes())
    }
}

/// Ways to do an access, of which the first whose condition holds is taken.
#[derive(Default)]
pub(super) struct Attempts {
    results: Vec<Var<Int>>,
    done: Option<Label>,
    settled: bool,
}

impl Attempts {
    /// Adds a way, which gives its words.
    pub fn add(&mut self, condition: Bool, body: impl FnOnce() -> Vec<Int>) {
        if self.settled || condition.as_constant() == Some(false) {
            return;
        }
        self.settled = is_full(condition);
        let next = (!self.settled).then(Label::new);
        next.into_iter().for_each(|next| jump_if(!condition, next));
        let words = body();
        self.results.resize_with(words.len(), || Var::varying(Int::from(0)));
        self.results
            .iter()
            .zip(words)
            .for_each(|(result, word)| result.set(word));
        if let Some(next) = next {
            jump(*self.done.get_or_insert_with(Label::new));
            next.bind();
        }
    }

    /// Adds the way that always works, and gives the words of whichever was taken.
    pub fn finish(mut self, is_rare: bool, body: impl FnOnce() -> Vec<Int>) -> Vec<Int> {
        if is_rare && !self.settled {
            Label::cold().bind();
        }
        self.add(true.into(), body);
        self.done.into_iter().for_each(Label::bind);
        self.results.into_iter().map(Var::get).collect()
    }
}
