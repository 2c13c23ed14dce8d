//! The arithmetic of accesses whose lanes lie at known distances: which vectors cover them, and which neighbouring
//! pieces make up a word.

use std::ops::Range;

/// One, two or four bytes that each lane accesses, at a distance from the lane's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Piece {
    pub offset: i32,
    pub bytes: u32,
}

impl Piece {
    pub fn end(self) -> i32 {
        self.offset + self.bytes as i32
    }

    pub fn contains(self, other: Piece) -> bool {
        self.offset <= other.offset && other.end() <= self.end()
    }
}

/// The bytes from the first of the pieces to the last, for lanes at these distances.
pub(super) fn extent(pattern: &[i32], pieces: &[Piece]) -> Range<i32> {
    let least = |numbers: &mut dyn Iterator<Item = i32>| numbers.min().unwrap_or(0);
    let start = least(&mut pattern.iter().copied()) + least(&mut pieces.iter().map(|piece| piece.offset));
    start..-least(&mut pattern.iter().map(|at| -at)) - least(&mut pieces.iter().map(|piece| -piece.end()))
}

/// Sorted pieces that contain the given ones, and are whole words where those allow it. With `gaps`, a word may take
/// in bytes that lie between the given pieces.
pub(super) fn merge(pieces: &[Piece], gaps: bool) -> Vec<Piece> {
    let mut sorted = pieces.to_vec();
    let range = extent(&[], pieces);
    sorted.sort_unstable();
    let mut merged: Vec<Piece> = Vec::new();
    for &piece in &sorted {
        if merged.last().is_some_and(|last| last.contains(piece)) {
            continue;
        }
        let covered = |word: Piece| {
            sorted
                .iter()
                .filter(|&&each| word.contains(each))
                .map(|each| each.bytes)
                .sum::<u32>()
        };
        let fits = |word: &Piece| {
            if gaps {
                word.offset >= range.start
            } else {
                covered(*word) == word.bytes
            }
        };
        let wider = [4, 2].map(|bytes| Piece {
            offset: piece.offset.min(range.end - bytes as i32),
            bytes,
        });
        let is_free = |word: &Piece| gaps || merged.last().is_none_or(|last| last.end() <= word.offset);
        merged.push(
            wider
                .into_iter()
                .find(|word| word.contains(piece) && fits(word) && is_free(word))
                .unwrap_or(piece),
        );
    }
    merged
}

/// Whether each lane lies `bytes` past the one before.
pub(super) fn is_consecutive(pattern: &[i32], bytes: u32) -> bool {
    pattern
        .iter()
        .enumerate()
        .all(|(lane, &at)| at == lane as i32 * bytes as i32)
}

/// For each element of a window, a piece and a lane.
pub(super) type Sources = Vec<Option<(usize, usize)>>;

/// Vectors of consecutive elements that together hold every piece of every lane.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Windows {
    /// The bytes of an element.
    pub bytes: u32,
    pub starts: Vec<i32>,
    /// For each piece and each lane, the window and the element.
    pub places: Vec<Vec<(usize, usize)>>,
}

impl Windows {
    /// `None` unless the pieces are of one size, and few enough windows do for shuffles to beat single accesses.
    pub fn cover(pattern: &[i32], pieces: &[Piece]) -> Option<Windows> {
        let bytes = pieces[0].bytes as i32;
        let lanes = pattern.len();
        let range = extent(pattern, pieces);
        let addresses = |piece: &Piece| pattern.iter().map(|at| at + piece.offset).collect::<Vec<_>>();
        let addresses: Vec<Vec<i32>> = pieces.iter().map(addresses).collect();
        let mut sorted = addresses.concat();
        sorted.sort_unstable();
        if pieces.iter().any(|piece| piece.bytes != pieces[0].bytes)
            || sorted.iter().any(|at| (at - range.start) % bytes != 0)
        {
            return None;
        }
        let length = bytes * lanes as i32;
        let mut starts = Vec::new();
        for at in sorted {
            if starts.last().is_none_or(|start| at >= start + length) {
                starts.push(at.min(range.end - length).max(range.start));
            }
        }
        let place = |&at: &i32| {
            let window = starts.partition_point(|start| start + length <= at);
            (window, ((at - starts[window]) / bytes) as usize)
        };
        let places = addresses
            .iter()
            .map(|lanes| lanes.iter().map(place).collect())
            .collect();
        let windows = Windows {
            bytes: bytes as u32,
            starts,
            places,
        };
        (0..pieces.len())
            .all(|piece| windows.holding(piece).len() <= (lanes / 4).max(4))
            .then_some(windows)
    }

    /// The windows that hold some lane of a piece.
    pub fn holding(&self, piece: usize) -> Vec<usize> {
        let mut windows: Vec<usize> = self.places[piece].iter().map(|place| place.0).collect();
        windows.sort_unstable();
        windows.dedup();
        windows
    }

    /// The bytes that the windows span, which end past the last piece only if there is one window.
    pub fn extent(&self) -> Range<i32> {
        self.starts[0]..self.starts[self.starts.len() - 1] + (self.bytes as usize * self.places[0].len()) as i32
    }

    /// For each window and element, the piece and lane that go there. `None` if two go to one place.
    pub fn sources(&self) -> Option<Vec<Sources>> {
        let mut sources = vec![vec![None; self.places[0].len()]; self.starts.len()];
        for (piece, places) in self.places.iter().enumerate() {
            for (lane, &(window, element)) in places.iter().enumerate() {
                if sources[window][element].replace((piece, lane)).is_some() {
                    return None;
                }
            }
        }
        Some(sources)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(list: &[(i32, u32)]) -> Vec<Piece> {
        list.iter().map(|&(offset, bytes)| Piece { offset, bytes }).collect()
    }

    #[test]
    fn windows_stay_within_the_pieces() {
        let windows = Windows::cover(&[0, 8, 16, 24], &pieces(&[(4, 4)])).unwrap();
        assert_eq!((windows.extent(), &windows.starts[..]), (4..32, &[4, 16][..]));
        assert_eq!(windows.places, [[(0, 0), (0, 2), (1, 1), (1, 3)]]);
        assert_eq!(Windows::cover(&[0, 6, 12, 18], &pieces(&[(0, 4)])), None);
    }

    #[test]
    fn small_pieces_make_up_words() {
        let scattered = pieces(&[(2, 2), (0, 2), (4, 1), (6, 1)]);
        assert_eq!(merge(&scattered, true), pieces(&[(0, 4), (3, 4)]));
        assert_eq!(merge(&scattered, false), pieces(&[(0, 4), (4, 1), (6, 1)]));
        assert_eq!(merge(&pieces(&[(8, 1)]), true), pieces(&[(8, 1)]));
    }
}
