//! Carries values between the parts of a shader that run in different loops: regions and sections.

use compiler::ir::{Inst, Node, Program, Value};
use reactor::{Address, Long, lanes};
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::memory::Membership;
use super::value::{Cell, Val, Words, register_type, word_count};

/// The work on scalars that is done again in each part rather than saved and loaded.
pub(super) const RECOMPUTE_SCALAR: u64 = 24;

/// How a value gets to the parts that use it.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    /// It is the same for the workgroup, and computed outside the regions.
    Outer,
    /// It is computed in each part that needs it, at this cost.
    Recomputed(&'a Inst, u64),
    /// It is the same for the workgroup, and left in a variable by its region.
    Common,
    /// It is at this offset of the bytes that are saved for its lanes.
    Saved(u32),
}

/// What it costs a part to compute the arguments of an instruction, if it can.
pub(super) fn cost_of_args(program: &Program, homes: &[Option<Home>], inst: &Inst) -> Option<u64> {
    let cost_of = |&arg: &Value| match homes[arg.index()] {
        Some(Home::Outer) => Some(0),
        Some(Home::Recomputed(_, cost)) => Some(cost),
        _ => program.as_constant(arg).map(|_| 0),
    };
    inst.args.iter().map(cost_of).sum()
}

/// Where values are kept.
pub(super) struct Carrier<'a> {
    /// By value. One without a home stays within its part.
    pub homes: &'a [Option<Home<'a>>],
    /// The variables of the values that are the same for the workgroup.
    pub cells: FxHashMap<Value, Cell>,
    /// The saved bytes of the current lanes.
    pub saved: Long,
    /// The values that the current part has at hand, and the next must fetch again.
    present: Vec<Value>,
}

impl<'a> Carrier<'a> {
    pub fn new(homes: &'a [Option<Home<'a>>], saved: Long) -> Self {
        Carrier {
            homes,
            cells: FxHashMap::default(),
            saved,
            present: Vec::new(),
        }
    }

    /// Whether a value is wanted outside the part that computes it.
    pub fn has_home(&self, value: Value) -> bool {
        self.home(value).is_some()
    }

    fn home(&self, value: Value) -> Option<Home<'a>> {
        *self.homes.get(value.index())?
    }
}

impl<'a> Emitter<'a> {
    /// Generates the nodes of a part, with the loads and stores of the values that cross its ends.
    pub(super) fn part(&mut self, nodes: &[&'a Node]) {
        self.require_lanes();
        self.nodes(nodes, Self::fetch_uses, Self::keep_results);
    }

    /// Drops the values that the next part has to fetch.
    pub(super) fn end_part(&mut self) {
        self.deferred.end_part();
        self.carrier
            .present
            .drain(..)
            .for_each(|value| self.values[value.index()] = None);
    }

    fn fetch_uses(&mut self, node: &'a Node) {
        node.args().iter().for_each(|&value| self.fetch(value));
        node.blocks()
            .for_each(|block| block.for_each_use(&mut |value| self.fetch(value)));
    }

    /// Brings a value from an earlier part into this one.
    pub(super) fn fetch(&mut self, value: Value) {
        let Some(home) = self
            .carrier
            .home(value)
            .filter(|_| self.values[value.index()].is_none())
        else {
            return;
        };
        match home {
            Home::Outer => return,
            Home::Recomputed(inst, _) => {
                inst.args.iter().for_each(|&arg| self.fetch(arg));
                self.inst(inst, Membership::Alone);
            }
            Home::Common => self.set(value, self.carrier.cells[&value].get()),
            Home::Saved(offset) => self.set(value, self.restore(value, offset)),
        }
        self.carrier.present.push(value);
    }

    fn keep_results(&mut self, node: &'a Node) {
        for &value in node.results() {
            match self.carrier.home(value) {
                Some(Home::Common) => {
                    self.require_lanes();
                    let cell = Cell::new(self.program.ty(value), false);
                    cell.set(self.first(value));
                    self.carrier.cells.insert(value, cell);
                }
                Some(Home::Saved(offset)) => self.save(value, offset, self.held(value)),
                _ => continue,
            }
            self.carrier.present.push(value);
        }
    }

    fn saved_words(&self, value: Value, offset: u32) -> impl Iterator<Item = Address> + use<> {
        let start = self.carrier.saved.at(offset);
        let is_varying = self.analysis.fact(value).is_varying();
        let address = move |word: usize| {
            if is_varying {
                start.at(word * 4 * lanes()).consecutive()
            } else {
                start.at(word * 4)
            }
        };
        (0..word_count(self.program.ty(value))).map(address)
    }

    /// Saves something that is held as `value` is.
    pub(super) fn save(&self, value: Value, offset: u32, held: Val) {
        let words = held.to_words(register_type(self.program.ty(value)));
        self.saved_words(value, offset)
            .zip(words)
            .for_each(|(address, word)| address.store(word));
    }

    pub(super) fn restore(&self, value: Value, offset: u32) -> Val {
        let words: Words = self.saved_words(value, offset).map(Address::load).collect();
        Val::from_words(register_type(self.program.ty(value)), &words)
    }
}
