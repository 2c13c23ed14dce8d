//! Generators that move texels' words to and from memory. Unless a function says otherwise, it touches only the
//! texels' own bytes.

use reactor::{Address, Int, Long, shuffle2, shuffle2_quads, transpose_quads};
use smallvec::smallvec;

use super::Words;

/// Loads each lane's texel of `bytes` bytes.
pub fn load_texel(address: Address, bytes: u32) -> Words {
    let mut words = Words::new();
    while let left @ 1.. = bytes.saturating_sub(4 * words.len() as u32) {
        let at = address.at(4 * words.len());
        match left {
            8.. => words.extend(at.load_pair()),
            3 => words.push(at.load_bytes(2) | at.at(2).load_bytes(1) << 16),
            _ => words.push(at.load_bytes(left.min(4))),
        }
    }
    words
}

/// As [`load_texel`], but in whole words, which is quicker: up to three bytes after the texel are read.
pub fn load_padded_texel(address: Address, bytes: u32) -> Words {
    load_texel(address, bytes.next_multiple_of(4))
}

/// Stores each lane's texel of `bytes` bytes.
pub fn store_texel(address: Address, bytes: u32, words: &[Int]) {
    let mut done = 0;
    while done < bytes {
        let at = address.at(done);
        let index = done as usize / 4;
        let piece = 1 << (bytes - done).min(8).ilog2();
        match piece {
            8 => at.store(Long::join(words[index], words[index + 1])),
            _ => at.store_bytes(piece, words[index] >> (done % 4 * 8)),
        }
        done += piece;
    }
}

/// Loads one texel for each lane from consecutive memory at a uniform address. `bytes` is 1, 2, 4, 8 or 16.
pub fn load_row(address: Address, bytes: u32) -> Words {
    let vector = |index: usize| {
        address
            .at(index * 4 * reactor::lanes())
            .consecutive()
            .load_bytes(bytes.min(4))
    };
    match bytes {
        ..=4 => smallvec![vector(0)],
        8 => deinterleave(vector(0), vector(1)).into_iter().collect(),
        _ => load_texel_quads(&row_quads(address, bytes), bytes),
    }
}

/// The inverse of [`load_row`].
pub fn store_row(address: Address, bytes: u32, words: &[Int]) {
    let lanes = reactor::lanes();
    match bytes {
        ..=4 => address.consecutive().store_bytes(bytes, words[0]),
        8 => (0..2).for_each(|half| {
            let vector = shuffle2(words[0], words[1], |lane| (half * lanes + lane) / 2 + lane % 2 * lanes);
            address.at(half * 4 * lanes).consecutive().store(vector);
        }),
        _ => store_texel_quads(&row_quads(address, bytes), bytes, words),
    }
}

/// The even and the odd lanes of two values laid end to end.
pub fn deinterleave(first: Int, second: Int) -> [Int; 2] {
    [0, 1].map(|parity| shuffle2(first, second, |lane| 2 * lane + parity))
}

fn row_quads(address: Address, bytes: u32) -> Vec<Address> {
    (0..reactor::lanes() as u32 / 4)
        .map(|quad| address.at(quad * 4 * bytes))
        .collect()
}

fn pieces(quads: &[Address], piece: usize) -> Vec<Address> {
    quads.iter().map(|quad| quad.at(16 * piece)).collect()
}

/// Loads four consecutive texels into each quad, from one uniform address a quad. `bytes` is 4, 8 or 16.
pub fn load_texel_quads(quads: &[Address], bytes: u32) -> Words {
    let piece = |piece| reactor::load_quads::<Int>(&pieces(quads, piece));
    match bytes {
        4 => smallvec![piece(0)],
        8 => {
            let first = piece(0);
            let second = piece(1);
            smallvec![
                shuffle2_quads(first, second, [0, 2, 4, 6]),
                shuffle2_quads(first, second, [1, 3, 5, 7])
            ]
        }
        _ => transpose_quads(std::array::from_fn(piece)).into(),
    }
}

/// The inverse of [`load_texel_quads`].
pub fn store_texel_quads(quads: &[Address], bytes: u32, words: &[Int]) {
    let vectors: Words = match bytes {
        4 => words.into(),
        8 => [[0, 4, 1, 5], [2, 6, 3, 7]]
            .into_iter()
            .map(|order| shuffle2_quads(words[0], words[1], order))
            .collect(),
        _ => transpose_quads(std::array::from_fn(|index| words[index])).into(),
    };
    for (piece, vector) in vectors.into_iter().enumerate() {
        reactor::store_quads(&pieces(quads, piece), vector);
    }
}
