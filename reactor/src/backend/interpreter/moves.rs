//! The moves into the phis of a join, which happen at once, as a sequence.

use interpreter::Opcode;
use rustc_hash::FxHashMap;

use super::allocate::Frame;
use super::listing::{Class, Listing, Place, Register};

/// A move between offsets in the frame.
#[derive(Clone, Copy)]
struct Move {
    opcode: Opcode,
    to: u32,
    from: u32,
    /// The start of the register that is read.
    source: u32,
}

impl Move {
    fn words(self) -> [u32; 3] {
        [self.opcode as u32, self.to, self.from]
    }
}

pub(super) fn encode(listing: &Listing, frame: &Frame, moves: &[(Register, Place)], code: &mut Vec<u32>) {
    // A scalar may come from a lane of a vector that is about to change.
    for (class, spare) in [Class::Scalar, Class::Vector].into_iter().zip(frame.spares) {
        let located = |&(to, from): &(Register, Place)| Move {
            opcode: match (class, from.piece) {
                (Class::Vector, _) => Opcode::Move,
                (_, None) => Opcode::Move64,
                (_, Some(_)) => Opcode::Move32,
            },
            to: frame.offset(to),
            from: frame.offset(from),
            source: frame.offset(from.register),
        };
        let of_class = moves.iter().filter(|(to, _)| listing.classes[to.index()] == class);
        // A move of a piece also clears the rest of its register.
        let is_needed = |it: &Move| it.to != it.from || it.opcode == Opcode::Move32;
        sequence(of_class.map(located).filter(is_needed).collect(), spare, code);
    }
}

/// Writes each register only when no other move is still to read it. A cycle goes through `spare`.
fn sequence(moves: Vec<Move>, spare: u32, code: &mut Vec<u32>) {
    let mut readers = FxHashMap::<u32, usize>::default();
    for it in moves.iter().filter(|it| it.source != it.to) {
        *readers.entry(it.source).or_default() += 1;
    }
    let mut waiting: FxHashMap<u32, Move> = moves.iter().map(|&it| (it.to, it)).collect();
    // Emits a move, and then those that had only it to wait for.
    let mut emit = |first: Move, waiting: &mut FxHashMap<u32, Move>, readers: &mut FxHashMap<u32, usize>| {
        let mut next = Some(first);
        while let Some(it) = next.take() {
            code.extend(it.words());
            if let Some(count) = readers.get_mut(&it.source).filter(|_| it.source != it.to) {
                *count -= 1;
                next = (*count == 0).then(|| waiting.remove(&it.source)).flatten();
            }
        }
    };
    for it in &moves {
        if !readers.contains_key(&it.to) {
            waiting.remove(&it.to);
            emit(*it, &mut waiting, &mut readers);
        }
    }
    for it in &moves {
        if let Some(in_cycle) = waiting.get_mut(&it.to) {
            (in_cycle.from, in_cycle.source) = (spare, spare);
            emit(Move { to: spare, ..*it }, &mut waiting, &mut readers);
        }
    }
}
