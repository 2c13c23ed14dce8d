//! Private variables. Each word of one is a vector with a lane for each invocation, so a uniform index is one access.

use compiler::ir::{Value, Variable};
use reactor::{Address, Bool, Int, lane_index, lanes};

use crate::lower::emitter::Emitter;
use crate::lower::value::Words;

/// With no more places than this to choose from, a varying index selects among them all.
const MAX_SELECTS: usize = 12;

/// Where the lanes of an access are, for the variable's first word.
enum Places {
    /// Vectors, each with the lanes that are there.
    Vectors(Vec<(Bool, Address)>),
    Scattered(Address),
}

impl Emitter<'_> {
    /// Scattered lanes outside `mask` are at the spare words behind the variable.
    fn places(&self, variable: Variable, offset: Value, mask: Bool) -> Places {
        let base = self.prologue.variable(self.private, variable);
        let size = self.program.variables[variable.index()].size.next_multiple_of(4);
        let at = self.get(offset).int();
        let count = lanes() as u32;
        let fact = self.analysis.fact(offset);
        if at.is_uniform() {
            let at = if fact.max <= size { at } else { at.min_u(size) };
            return Places::Vectors(vec![(true.into(), base.at(at * count))]);
        }
        let linear = self.prologue.linears.of(offset);
        let step = 1u32
            << linear
                .terms
                .iter()
                .map(|term| term.1.trailing_zeros())
                .min()
                .unwrap_or(0)
                .clamp(2, 30);
        let candidates = (linear.constant % step..size).step_by(step as usize);
        if candidates.len() <= MAX_SELECTS {
            return Places::Vectors(candidates.map(|place| (at.eq(place), base.at(place * count))).collect());
        }
        let is_aligned = linear.constant.is_multiple_of(4) && linear.terms.iter().all(|term| term.1.is_multiple_of(4));
        let at = mask.select(if is_aligned { at } else { at & !3 }.min_u(size), size);
        Places::Scattered(base.at(at * count + lane_index() * 4))
    }

    pub(super) fn load_private(&self, variable: Variable, offset: Value, words: usize) -> Words {
        let places = self.places(variable, offset, true.into());
        let load = |word: usize| match &places {
            Places::Scattered(address) => address.at(word * 4 * lanes()).load(),
            Places::Vectors(vectors) => vectors.iter().fold(Int::from(0), |other, &(here, address)| {
                here.select(address.at(word * 4 * lanes()).consecutive().load::<Int>(), other)
            }),
        };
        (0..words).map(load).collect()
    }

    pub(super) fn store_private(&self, variable: Variable, offset: Value, words: &[Int]) {
        let places = self.places(variable, offset, self.mask);
        for (index, &word) in words.iter().enumerate() {
            match &places {
                Places::Scattered(address) => address.at(index * 4 * lanes()).store(word),
                Places::Vectors(vectors) => {
                    for &(here, address) in vectors {
                        let address = address.at(index * 4 * lanes()).consecutive();
                        address.store((here & self.mask).select(word, address.load::<Int>()));
                    }
                }
            }
        }
    }
}
