//! Chooses what is in the registers at the start of a block.
//!
//! Where paths meet, a value keeps its register if it has one on all those that run often. At the top of a loop, the
//! registers that its body leaves free go to its variables, and then to the invariants that it reads most. The edges
//! then carry the moves that make it so.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::liveness::{NEVER, span};
use super::moves::Edge;
use super::registers::{Contents, Set};
use super::walk::Walker;
use crate::backend::wide::inst::{BlockInfo, Class, Listing, VReg};

/// A parameter that is read within this many positions gets a register even if they are short, since a trip through
/// memory would delay its reader.
const SOON: u32 = 48;
/// The registers that invariants leave to a loop for constants and for the values that it loads from their slots.
const MARGIN: i32 = 1;

/// How many times a loop is taken to repeat, and how many times rarer a cold block is taken to be.
const REPEATS: f32 = 8.0;
const RARITY: f32 = 64.0;
/// Deeper loops count as this deep.
const DEEPEST: u32 = 16;

fn frequency(block: &BlockInfo) -> f32 {
    REPEATS.powi(block.depth.min(DEEPEST) as i32) / if block.cold { RARITY } else { 1.0 }
}

/// For each value, the block parameter that it will become, through any joins up to the top of a loop.
pub(super) fn leaders(listing: &Listing) -> Vec<VReg> {
    let mut leaders: Vec<VReg> = (0..listing.registers)
        .map(|index| VReg::new(index, Class::Scalar))
        .collect();
    for block in listing.blocks.iter().rev() {
        let &[next] = &block.successors[..] else { continue };
        let target = &listing.blocks[next];
        for (arg, &param) in block.edge_args.iter().zip(&target.params) {
            if !arg.is_constant() && leaders[arg.index()].index() == arg.index() {
                let is_top = target.header == next;
                leaders[arg.index()] = if is_top { param } else { leaders[param.index()] };
            }
        }
    }
    leaders
}

impl Walker<'_> {
    pub fn enter(&mut self, number: usize) {
        let block = &self.listing.blocks[number];
        self.frequency = frequency(block);
        self.around = self.loop_span(block.header);
        self.carried = Set::EMPTY;
        match block.predecessors[..] {
            [] => {}
            [only] => self.inherit(only, number),
            _ => self.join(number),
        }
        let top = &self.tops[self.listing.blocks[number].header];
        self.carried = top.as_ref().map_or(Set::EMPTY, |top| top.occupied);
        for (register, value) in self.contents.iter() {
            self.latest[value.index()] = Some(register);
        }
    }

    pub fn leave(&mut self, number: usize) {
        self.exits[number] = Some(Box::new(self.contents.clone()));
        if let [target] = self.listing.blocks[number].successors[..]
            && target <= number
        {
            let top = self.tops[target].clone().expect("a jump back leads to a loop's top");
            self.connect(number, target, &top);
        }
    }

    /// The positions of a loop, or of the whole routine if `header` is no loop's top.
    fn loop_span(&self, header: usize) -> Range<u32> {
        let blocks = &self.listing.blocks;
        match blocks[header].predecessors.iter().max() {
            Some(&latch) if latch >= header => span(&blocks[header]).start..span(&blocks[latch]).end,
            _ => 0..NEVER,
        }
    }

    fn exit(&self, block: usize) -> &Contents {
        self.exits[block].as_ref().expect("the block has been walked")
    }

    fn inherit(&mut self, from: usize, number: usize) {
        let exit = self.exit(from);
        let dead = exit
            .iter()
            .filter(|&(_, value)| !self.liveness.is_alive(value, self.position));
        let dead = dead.fold(Set::EMPTY, |set, (register, _)| set | register);
        self.contents = exit.clone();
        self.contents.release(dead);
        if self.listing.blocks[from].successors.iter().max() == Some(&number) {
            self.exits[from] = None;
        }
    }

    fn join(&mut self, number: usize) {
        let blocks = &self.listing.blocks;
        let predecessors = &blocks[number].predecessors;
        let earlier: SmallVec<[usize; 2]> = predecessors.iter().copied().filter(|&from| from < number).collect();
        let is_loop = earlier.len() < predecessors.len();
        let mut usual = earlier.clone();
        if usual.iter().any(|&from| !blocks[from].cold) {
            usual.retain(|from| !blocks[*from].cold);
        }
        // The first sets the registers. If it is only a jump, and needs no moves, it will be left out.
        usual.sort_by_key(|&from| (blocks[from].insts.len() > 1, Reverse(from)));
        let wanted = match is_loop {
            true => self.wanted_in_loop(number, usual[0]),
            false => self.wanted_after_join(number, &usual),
        };
        let contents = self.seat(number, &usual, &wanted);
        for from in earlier {
            self.connect(from, number, &contents);
        }
        for (register, value) in contents.iter() {
            if self.liveness.definition(value) == self.position {
                self.note_definition(value, register);
                if is_loop {
                    self.preferred[value.index()] = Some(register);
                }
            }
        }
        self.tops[number] = is_loop.then(|| Box::new(contents.clone()));
        self.contents = contents;
    }

    fn connect(&mut self, from: usize, to: usize, wanted: &Contents) {
        let [source, target] = [from, to].map(|block| &self.listing.blocks[block]);
        let exit = self.exits[from].take().expect("the block has been walked");
        let mut edge = Edge::new(self.classes, wanted);
        let spills = &mut self.walk.spills;
        let start = span(target).start;
        for (register, value) in exit.within(exit.occupied - exit.saved) {
            let is_expected_in_slot = || wanted.find(value).is_none_or(|to| wanted.saved.contains(to));
            if self.liveness.passes_into(value, start) && is_expected_in_slot() {
                edge.evict(value, register, frequency(source), spills);
            }
        }
        for (register, value) in wanted.iter() {
            if self.liveness.definition(value) != start && exit.get(register) != Some(value) {
                edge.pass(value, value, Some(register), &exit, spills);
            }
        }
        for (&arg, &param) in source.edge_args.iter().zip(&target.params) {
            edge.pass(arg, param, wanted.find(param), &exit, spills);
        }
        self.walk.edges[from] = Some(edge);
    }

    /// The values that are in registers at the end of `from`, and still alive in the current block.
    fn passing(&self, from: usize) -> impl Iterator<Item = VReg> {
        let values = self.exit(from).iter().map(|(_, value)| value);
        values.filter(|&value| self.liveness.passes_into(value, self.position))
    }

    /// The values that should be in registers, the most deserving first.
    fn wanted_after_join(&self, number: usize, usual: &[usize]) -> Vec<VReg> {
        let blocks = &self.listing.blocks;
        let is_held = |from: usize, value: VReg| self.exit(from).find(value).is_some();
        let mut wanted: Vec<VReg> = self.passing(usual[0]).collect();
        wanted.retain(|&value| usual[1..].iter().all(|&from| is_held(from, value)));
        let passing = wanted.len();
        for (index, &param) in blocks[number].params.iter().enumerate() {
            let arrives_in_register = |&from: &usize| {
                let arg = blocks[from].edge_args[index];
                arg.is_constant() || is_held(from, arg)
            };
            if usual.iter().all(arrives_in_register) || self.distance(param) < SOON {
                wanted.push(param);
            }
        }
        if wanted.len() > passing {
            wanted.sort_by_cached_key(|&value| self.distance(value));
        }
        wanted
    }

    /// As [`Self::wanted_after_join`], for the top of a loop that is entered from `from`.
    fn wanted_in_loop(&self, number: usize, from: usize) -> Vec<VReg> {
        let blocks = &self.listing.blocks;
        let top = &blocks[number];
        let latch = *top.predecessors.iter().max().expect("the top has predecessors");
        let body =
            || (number..=latch).filter(|&block| blocks[block].depth >= top.depth && blocks[block].cold == top.cold);
        let pressures = &self.liveness.pressures;
        let mut room: [i32; Class::COUNT] = std::array::from_fn(|class| {
            let peak = body().map(|block| pressures[block].peak[class]).max().unwrap_or(0);
            self.classes[class].len() as i32 - (peak - pressures[number].at_start[class])
        });
        let mut has_room = |value: VReg, margin: i32| {
            room[value.class() as usize] -= 1;
            room[value.class() as usize] >= margin
        };

        let mut wanted = top.params.clone();
        wanted.sort_by_cached_key(|&param| self.distance(param));
        wanted.retain(|&param| has_room(param, 0) || self.distance(param) < SOON);

        let mut reads: FxHashMap<VReg, u32> = self.passing(from).map(|value| (value, 0)).collect();
        reads.retain(|value, _| !value.is_constant());
        for block in body().filter(|&block| blocks[block].header == number) {
            let insts = &self.listing.insts[blocks[block].insts.clone()];
            let inputs = insts
                .iter()
                .flat_map(|inst| self.listing.args(inst))
                .flat_map(|arg| arg.inputs());
            for input in inputs.filter(|&input| self.liveness.definition(input) < self.position) {
                *reads.entry(input).or_default() += 1;
            }
        }
        let mut invariants: Vec<(VReg, u32)> = reads.into_iter().collect();
        invariants.sort_unstable_by_key(|&(value, reads)| (Reverse(reads), value.is_constant(), value.index()));
        wanted.extend(
            invariants
                .into_iter()
                .map(|(value, _)| value)
                .filter(|&value| has_room(value, MARGIN)),
        );
        wanted
    }

    /// Gives registers to as many of `wanted` as fit, with few moves from the first of `usual`.
    fn seat(&self, number: usize, usual: &[usize], wanted: &[VReg]) -> Contents {
        let mut room = self.classes.map(|class| class.len() as i32);
        let fits = |value: &VReg| {
            room[value.class() as usize] -= 1;
            room[value.class() as usize] >= 0
        };
        let mut waiting: Vec<VReg> = wanted.iter().copied().filter(fits).collect();
        let is_saved = |value: VReg| {
            let is_in_slot = |exit: &Contents| exit.find(value).is_none_or(|held| exit.saved.contains(held));
            self.liveness.definition(value) != self.position && usual.iter().all(|&from| is_in_slot(self.exit(from)))
        };
        let first = self.exit(usual[0]);
        let mut contents = Contents::EMPTY;
        waiting.retain(|&value| {
            let held = first.find(value);
            held.inspect(|&register| contents.assign(register, value, is_saved(value)));
            held.is_none()
        });
        let params = &self.listing.blocks[number].params;
        waiting.retain(|&value| {
            let index = params.iter().position(|&param| param == value);
            let arrival = |&from: &usize| self.exit(from).find(self.listing.blocks[from].edge_args[index?]);
            let mut choices = usual.iter().filter_map(arrival).chain(self.preferred(value));
            let free = choices.find(|&register| !contents.occupied.contains(register));
            free.inspect(|&register| contents.assign(register, value, is_saved(value)));
            free.is_none()
        });
        for value in waiting {
            let free = self.best_of(self.classes[value.class() as usize] - contents.occupied);
            contents.assign(free.expect("the value fits"), value, is_saved(value));
        }
        contents
    }
}
