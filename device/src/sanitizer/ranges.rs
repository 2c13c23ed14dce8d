//! A map from ranges of addresses, which may overlap.

use std::collections::BTreeMap;
use std::ops::Range;

pub(super) struct Ranges<T> {
    /// The end of each range and its value, by its start and then by a number that tells it from others.
    all: BTreeMap<(u64, u64), (u64, T)>,
    /// No range is longer, which ends a search.
    longest: u64,
}

impl<T> Default for Ranges<T> {
    fn default() -> Self {
        Self {
            all: BTreeMap::new(),
            longest: 0,
        }
    }
}

impl<T> Ranges<T> {
    pub fn insert(&mut self, range: &Range<u64>, number: u64, value: T) {
        self.longest = self.longest.max(range.end - range.start);
        self.all.insert((range.start, number), (range.end, value));
    }

    pub fn remove(&mut self, range: &Range<u64>, number: u64) -> Option<T> {
        self.all.remove(&(range.start, number)).map(|(_, value)| value)
    }

    /// Those that hold all of `bytes`, nearest first.
    pub fn containing(&self, bytes: &Range<u64>) -> impl Iterator<Item = &T> {
        let near = self.between(bytes.start.saturating_sub(self.longest), bytes.start);
        near.filter(|(end, _)| bytes.end <= *end).map(|(_, value)| value)
    }

    /// Those that start within `bytes`, or at their end.
    pub fn starting_in(&self, bytes: &Range<u64>) -> impl Iterator<Item = &T> {
        self.between(bytes.start, bytes.end).map(|(_, value)| value)
    }

    /// Those that start shortly before an address, nearest first.
    pub fn before(&self, address: u64) -> impl Iterator<Item = &T> {
        let near = self.between(address.saturating_sub(2 * self.longest), address);
        near.map(|(_, value)| value)
    }

    fn between(&self, first: u64, last: u64) -> impl Iterator<Item = &(u64, T)> {
        let entries = self.all.range((first, 0)..=(last, u64::MAX));
        entries.rev().map(|(_, entry)| entry)
    }
}
