//! Caches that are bounded by bytes.
//!
//! A full cache keeps the entries that it has and lets only a few others pass through. So a cycle of entries that is a
//! little too large misses a little, where evicting the least recently used would miss every time.

use std::hash::Hash;

use quick_cache::{OptionsBuilder, Weighter, sync, unsync};
use rustc_hash::FxBuildHasher;

/// A cache that threads share.
pub type SharedCache<K, V> = sync::Cache<K, V, Bytes<K, V>, FxBuildHasher>;
/// A cache for one thread at a time.
pub type LocalCache<K, V> = unsync::Cache<K, V, Bytes<K, V>, FxBuildHasher>;

/// What the library keeps about an entry, in bytes.
const BOOKKEEPING: usize = 48;
/// The bytes of a typical entry. It only decides how many evicted keys a cache remembers, to admit them sooner.
const TYPICAL_ENTRY: usize = 4096;

/// Weighs an entry, given a function for the bytes that it holds outside the cache's table.
pub struct Bytes<K, V>(fn(&K, &V) -> usize);

impl<K, V> Clone for Bytes<K, V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<K, V> Weighter<K, V> for Bytes<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        (BOOKKEEPING + size_of::<(K, V)>() + self.0(key, value)) as u64
    }
}

fn options(capacity: usize) -> quick_cache::Options {
    let mut options = OptionsBuilder::new();
    options.weight_capacity(capacity as u64);
    options.estimated_items_capacity(capacity / TYPICAL_ENTRY);
    // Shards would divide the capacity, and an entry that is larger than its shard is never kept.
    options.shards(1);
    options.build().expect("the capacity is set")
}

/// An empty cache for `capacity` bytes. `held` gives the bytes that an entry points to.
pub fn shared<K: Eq + Hash, V: Clone>(capacity: usize, held: fn(&K, &V) -> usize) -> SharedCache<K, V> {
    SharedCache::with_options(options(capacity), Bytes(held), FxBuildHasher, Default::default())
}

/// As [`shared`], for one thread at a time.
pub fn local<K: Eq + Hash, V>(capacity: usize, held: fn(&K, &V) -> usize) -> LocalCache<K, V> {
    LocalCache::with_options(options(capacity), Bytes(held), FxBuildHasher, Default::default())
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    const ENTRY: usize = 4096;
    /// The entries that fit.
    const ROOM: usize = 2000;

    /// The misses in the last of a few cycles through some keys.
    fn misses(cache: &SharedCache<usize, ()>, keys: Range<usize>) -> usize {
        let is_missing = |&key: &usize| cache.get(&key).ok_or_else(|| cache.insert(key, ())).is_err();
        let cycles: Vec<usize> = (0..6).map(|_| keys.clone().filter(is_missing).count()).collect();
        assert!(cache.weight() <= cache.capacity());
        cycles[5]
    }

    fn empty() -> SharedCache<usize, ()> {
        shared(ROOM * ENTRY, |_, _| ENTRY)
    }

    #[test]
    fn a_cycle_that_is_too_large_misses_in_proportion_to_what_does_not_fit() {
        let all = [ROOM / 100, ROOM / 20, ROOM / 5, ROOM / 2, ROOM]
            .map(|excess| (excess, misses(&empty(), 0..ROOM + excess)));
        for (excess, misses) in all {
            assert!(
                (excess..excess * 5 / 2 + ROOM / 20).contains(&misses),
                "{misses} misses for {excess} too many"
            );
        }
    }

    #[test]
    fn a_new_cycle_displaces_one_that_is_no_longer_used() {
        let cache = empty();
        misses(&cache, 0..ROOM);
        assert_eq!(misses(&cache, ROOM..ROOM + ROOM / 3), 0);
    }
}
