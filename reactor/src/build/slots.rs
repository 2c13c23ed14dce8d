//! Four consecutive words for each lane, each lane's at an address of its own.

use super::{Address, Int, lanes, load_quads, store_quads, transpose_quads};

/// Loads four words for each lane from `address(lane)`.
pub fn load_slots(address: impl Fn(usize) -> Address) -> [Int; 4] {
    transpose_quads(std::array::from_fn(|row| load_quads(&quad_addresses(row, &address))))
}

/// Stores four words of each lane at `address(lane)`.
pub fn store_slots(words: [Int; 4], address: impl Fn(usize) -> Address) {
    for (row, slots) in transpose_quads(words).into_iter().enumerate() {
        store_quads(&quad_addresses(row, &address), slots);
    }
}

fn quad_addresses(row: usize, address: impl Fn(usize) -> Address) -> Vec<Address> {
    (row..lanes()).step_by(4).map(address).collect()
}
