//! The forms that a 64-bit value takes on its way to 32-bit lanes.
//!
//! Arithmetic wants each value in a pair of neighbouring lanes, and whatever makes or takes 32-bit words wants its
//! halves apart. A value stays in the form in which it was made, and two shuffles within quads give the other.

use crate::build::edit;
use crate::ir::{Args, Id};
use crate::{Int, Long, Value, shuffle2_quads};

/// What a node has become.
#[derive(Clone, Copy)]
pub(super) enum Words {
    /// A value of at most 32 bits, or a uniform `Long`.
    One(Id),
    /// The low and high halves.
    Two([Int; 2]),
    /// The first two lanes of each quad, and the last two, each in a pair of lanes.
    Pairs([Int; 2]),
    /// A uniform value, in every pair of lanes.
    Repeated(Int),
}

impl Words {
    /// A 64-bit constant.
    pub fn long(bits: u64) -> Words {
        Long::from(bits).into()
    }

    pub fn id(self) -> Id {
        match self {
            Words::One(id) => id,
            _ => {
                let [low, high] = self.halves();
                Long::join(low, high).id()
            }
        }
    }

    pub fn get<T: Value>(self) -> T {
        T::from_id(self.id())
    }

    pub fn halves(self) -> [Int; 2] {
        match self {
            Words::One(id) => [Long::from_id(id).low(), Long::from_id(id).high()],
            Words::Two(halves) => halves,
            Words::Pairs([first, last]) => [[0, 2, 4, 6], [1, 3, 5, 7]].map(|lanes| shuffle2_quads(first, last, lanes)),
            Words::Repeated(pairs) => [pairs.extract(0), pairs.extract(1)],
        }
    }

    pub fn pairs(self) -> [Int; 2] {
        match self {
            Words::Pairs(pairs) => pairs,
            Words::Repeated(pairs) => [pairs; 2],
            _ => {
                let [low, high] = self.halves();
                [[0, 4, 1, 5], [2, 6, 3, 7]].map(|lanes| shuffle2_quads(low, high, lanes))
            }
        }
    }

    pub fn is_paired(self) -> bool {
        matches!(self, Words::Pairs(_) | Words::Repeated(_))
    }

    pub fn is_varying(self) -> bool {
        match self {
            Words::One(id) => id != Id::NONE && edit(|function| function[id].varying),
            Words::Two(_) | Words::Pairs(_) => true,
            Words::Repeated(_) => false,
        }
    }
}

/// Applies `operation`, which treats all pairs of lanes alike, to 64-bit values.
pub(super) fn on_pairs(args: &[Words], operation: impl Fn(&[Id]) -> Int) -> Words {
    let part = |index: usize| operation(&args.iter().map(|arg| arg.pairs()[index].id()).collect::<Args>());
    if args.iter().any(|arg| arg.is_varying()) {
        Words::Pairs([part(0), part(1)])
    } else {
        Words::Repeated(part(0))
    }
}

impl<T: Value> From<T> for Words {
    fn from(value: T) -> Self {
        Words::One(value.id())
    }
}

impl From<[Int; 2]> for Words {
    fn from([low, high]: [Int; 2]) -> Self {
        if low.is_uniform() && high.is_uniform() {
            Long::join(low, high).into()
        } else {
            Words::Two([low, high])
        }
    }
}
