//! Rows that are found by key, and numbered in the order in which they first appear.

use std::hash::Hash;

use rustc_hash::FxHashMap;

#[derive(Clone)]
pub(crate) struct Table<Key, Row> {
    pub rows: Vec<Row>,
    numbers: FxHashMap<Key, u32>,
    most_rows: usize,
}

impl<Key: Eq + Hash, Row> Table<Key, Row> {
    /// A table that starts with some rows that have no key.
    pub fn new(rows: Vec<Row>, most_rows: usize) -> Self {
        Self {
            rows,
            numbers: FxHashMap::default(),
            most_rows,
        }
    }

    pub fn find(&self, key: &Key) -> Option<u32> {
        self.numbers.get(key).copied()
    }

    /// The number of a key's row, which is made if need be. `None` if there is no room for that.
    pub fn find_or_add(&mut self, key: Key, make: impl FnOnce(&Key) -> Row) -> Option<u32> {
        if let Some(number) = self.find(&key) {
            return Some(number);
        }
        if self.rows.len() >= self.most_rows {
            return None;
        }
        let number = self.rows.len() as u32;
        self.rows.push(make(&key));
        self.numbers.insert(key, number);
        Some(number)
    }
}
