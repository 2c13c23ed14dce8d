//! Stores. They touch the bytes of active lanes alone, except in memory that no other thread can see.

use reactor::{Bool, Int, for_each_lane, lanes, shuffle, store_quads};

use super::access::{Access, Attempts, Bounds, Guess, Likely};
use super::layout::{Piece, Sources, Windows, extent, is_consecutive, merge};
use super::load::assemble;
use super::quads::Quads;
use super::scattered::moved;
use crate::lower::value::{first_lane, is_full};

impl Access {
    /// Stores a zero-extended word for each piece. The mask may be empty only if `maybe_empty`.
    pub(super) fn store(&self, words: &[Int], maybe_empty: bool) {
        if self.is_uniform() {
            return reactor::if_then(self.mask.any() | !maybe_empty, || {
                for (&piece, word) in self.pieces.iter().zip(words) {
                    let address = self.scalar(self.offsets.lanes, piece, self.staging, self.max());
                    address.store_bytes(piece.bytes, word.extract(first_lane(self.mask)));
                }
            });
        }
        if let Some(addresses) = self
            .pieces
            .iter()
            .map(|&piece| self.terse(piece))
            .collect::<Option<Vec<_>>>()
        {
            return addresses
                .iter()
                .zip(&self.pieces)
                .zip(words)
                .for_each(|((at, piece), &word)| at.store_bytes(piece.bytes, word));
        }
        let units = merge(&self.pieces, false);
        let join = |unit: &Piece| {
            let parts = self
                .pieces
                .iter()
                .zip(words)
                .filter(|(piece, _)| unit.contains(**piece));
            parts.fold(Int::from(0), |joined, (piece, &word)| {
                joined | (word << (8 * (piece.offset - unit.offset)))
            })
        };
        let joined: Vec<Int> = units.iter().map(join).collect();

        let mut attempts = Attempts::default();
        let mut add = |condition: Bool, body: &dyn Fn()| {
            attempts.add(condition, || {
                body();
                Vec::new()
            });
        };
        let guessed = self
            .guess()
            .and_then(|guess| self.store_guessed(&mut add, &guess, &units, &joined));
        let takes_any_mask = guessed.filter(|_| self.offsets.affine.is_some());
        if let Some(Likely::Quads(pattern)) = &self.offsets.likely
            && let quads = Quads::cover(pattern, &units)
            && let Some(sources) = quads.sources()
        {
            let (holds, origins) = self.admit_quads(pattern, quads.extent());
            add(holds & self.mask.all(), &|| quads.store(&origins, &sources, &joined));
        }
        if takes_any_mask.is_none() {
            let (fits, places) = self.admit_lanes(extent(&[], &units));
            if let Some((holds, quads)) = self.consecutive_quads(places) {
                let store = |(unit, &word): (&Piece, &Int)| store_quads(&moved(&quads, unit.offset), word);
                add(fits & holds & self.mask.all(), &|| {
                    units.iter().zip(&joined).for_each(store)
                });
            }
            add(fits, &|| self.scatter(places, self.mask, &units, &joined));
        }
        attempts.finish(is_full(self.mask) || takes_any_mask != Some(false), || {
            self.store_lane_by_lane(words);
            Vec::new()
        });
    }

    /// Adds an attempt if vectors cover the lanes, and tells whether it works with any mask.
    fn store_guessed(
        &self,
        add: &mut dyn FnMut(Bool, &dyn Fn()),
        guess: &Guess,
        units: &[Piece],
        words: &[Int],
    ) -> Option<bool> {
        let windows = Windows::cover(&guess.pattern, units);
        let is_plain = matches!(units, [unit] if is_consecutive(&guess.pattern, unit.bytes));
        let suits_windows = is_plain || windows.is_some() && self.register_lanes == 16;
        if !suits_windows && self.store_guessed_quads(add, guess, units, words) && is_full(self.mask) {
            return Some(true);
        }
        let windows = windows?;
        let sources = windows.sources()?;
        let is_private = matches!(self.bounds, Bounds::Padded(_));
        let can_mask = is_private || windows.bytes == 4 && self.is_wide;
        let (fits, base, offset) = self.admit_guessed(guess, windows.extent());
        if fits.as_constant() == Some(false) || !can_mask && sources.iter().flatten().any(Option::is_none) {
            return None;
        }
        let store = |(&start, sources): (&i32, &Sources)| {
            let mut used: Vec<usize> = sources.iter().flatten().map(|source| source.0).collect();
            used.sort_unstable();
            used.dedup();
            let value = assemble(words, &used, &|element| sources[element]);
            let mut mask = shuffle(if can_mask { self.mask } else { true.into() }, |element| {
                sources[element].map_or(element, |at| at.1)
            });
            if sources.contains(&None) {
                mask &= Bool::from_fn(|element| sources[element].is_some());
            }
            let address = base.at(offset).at(start).consecutive();
            match is_full(mask) {
                true => address.store_bytes(windows.bytes, value),
                false if is_private => {
                    address.store_bytes(windows.bytes, mask.select(value, address.load_bytes(windows.bytes)))
                }
                false => address.masked(mask).store_bytes(windows.bytes, value),
            }
        };
        add(guess.holds & fits & (self.mask.all() | can_mask), &|| {
            windows.starts.iter().zip(&sources).for_each(store)
        });
        Some(can_mask)
    }

    /// Adds an attempt for a full mask if the lanes fill whole quads of words, and tells whether it has.
    fn store_guessed_quads(
        &self,
        add: &mut dyn FnMut(Bool, &dyn Fn()),
        guess: &Guess,
        units: &[Piece],
        words: &[Int],
    ) -> bool {
        let quads = Quads::cover(&guess.pattern, units);
        let Some(sources) = quads.sources() else { return false };
        let (fits, base, offset) = self.admit_guessed(guess, quads.extent());
        let origins = vec![base.at(offset); lanes() / 4];
        add(guess.holds & fits & self.mask.all(), &|| {
            quads.store(&origins, &sources, words)
        });
        fits.as_constant() != Some(false)
    }

    /// Any mask, and the exact bounds of each piece in each lane.
    fn store_lane_by_lane(&self, words: &[Int]) {
        let sink = self.row(1 + words.len()).pointer();
        for (index, &word) in std::iter::once(&self.offsets.lanes).chain(words).enumerate() {
            self.row(index).store_for_lanes(word);
        }
        for_each_lane(self.mask, |lane| {
            let offset = self.row(0).at(lane * 4).load();
            for (index, &piece) in self.pieces.iter().enumerate() {
                self.scalar(offset, piece, sink, u32::MAX)
                    .store_bytes(piece.bytes, self.row(1 + index).at(lane * 4).load());
            }
        });
    }
}
