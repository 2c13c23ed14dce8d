//! The walk over the instructions, which gives each operand its register.

use std::ops::Range;

use smallvec::SmallVec;

use super::ArgRegisters;
use super::liveness::{Liveness, NEVER, span};
use super::moves::Edge;
use super::registers::{Contents, Register, Set};
use super::spills::Spills;
use crate::backend::wide::inst::{Arg, Base, Class, Kind, Listing, VReg};

/// What happens in a block. Whether a value is stored, and where, is only known when the walk has ended.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Inst(u32),
    /// The value is copied to a register: from another, or else from where it is kept.
    Copy(VReg, Register, Option<Register>),
    Defined(VReg, Register),
    /// From here on, the value must be in its slot.
    Evicted(VReg, Register),
}

/// What the walk leaves.
pub(super) struct Walk {
    pub events: Vec<Event>,
    /// The events of each block.
    pub blocks: Vec<Range<usize>>,
    /// For each block that jumps to a join, what must happen on the way.
    pub edges: Vec<Option<Edge>>,
    pub registers: Vec<ArgRegisters>,
    pub spills: Spills,
}

pub(super) struct Walker<'a> {
    pub listing: &'a mut Listing,
    pub liveness: &'a Liveness,
    pub walk: Walk,
    pub contents: Contents,
    /// For each value, the register that it had last.
    pub latest: Vec<Option<Register>>,
    /// For each value, the block parameter that it will become, or else itself.
    pub leaders: Vec<VReg>,
    /// For each such parameter, the register that its values should have, to save a move.
    pub preferred: Vec<Option<Register>>,
    /// The contents at the end of each block, while a successor needs them.
    pub exits: Vec<Option<Box<Contents>>>,
    /// The contents at the top of each loop.
    pub tops: Vec<Option<Box<Contents>>>,
    pub classes: [Set; Class::COUNT],
    pub position: u32,
    /// How often the current block runs, against the others.
    pub frequency: f32,
    /// The positions of the innermost loop, and the registers that are taken at its top.
    pub around: Range<u32>,
    pub carried: Set,
    /// The registers that the current instruction needs.
    locked: Set,
}

pub(super) fn run(listing: &mut Listing, liveness: &Liveness) -> Walk {
    let count = listing.blocks.len();
    let mut walker = Walker {
        liveness,
        walk: Walk {
            events: Vec::with_capacity(5 * listing.insts.len() / 2),
            blocks: Vec::with_capacity(count),
            edges: (0..count).map(|_| None).collect(),
            registers: vec![[None; 2]; listing.args.len()],
            spills: Spills::new(listing.registers),
        },
        contents: Contents::EMPTY,
        latest: vec![None; listing.registers],
        leaders: super::joins::leaders(listing),
        preferred: vec![None; listing.registers],
        exits: vec![None; count],
        tops: vec![None; count],
        classes: Class::ALL.map(|class| Set::of_class(class, listing.isa)),
        position: 0,
        frequency: 1.0,
        around: 0..NEVER,
        carried: Set::EMPTY,
        locked: Set::EMPTY,
        listing,
    };
    for block in 0..count {
        let first = walker.walk.events.len();
        walker.position = span(&walker.listing.blocks[block]).start;
        walker.enter(block);
        for index in walker.listing.blocks[block].insts.clone() {
            walker.position = 2 * index as u32;
            walker.instruction(index);
        }
        walker.leave(block);
        walker.walk.blocks.push(first..walker.walk.events.len());
    }
    walker.walk
}

impl Walker<'_> {
    fn held(&self, value: VReg) -> Option<Register> {
        self.latest[value.index()].filter(|&register| self.contents.get(register) == Some(value))
    }

    pub fn distance(&self, value: VReg) -> u32 {
        self.liveness.distance(value, self.position, &self.around)
    }

    /// Whether the value is needed after the current instruction.
    fn survives(&self, value: VReg) -> bool {
        match value.is_constant() {
            true => self.liveness.distance(value, self.position + 1, &self.around) < NEVER,
            false => self.liveness.is_alive(value, self.position + 1),
        }
    }

    pub fn preferred(&self, value: VReg) -> Option<Register> {
        self.preferred[self.leaders[value.index()].index()]
    }

    fn assign(&mut self, register: Register, value: VReg, is_saved: bool) {
        self.contents.assign(register, value, is_saved);
        self.latest[value.index()] = Some(register);
    }

    pub fn note_definition(&mut self, value: VReg, register: Register) {
        self.walk.spills.define(value, self.frequency);
        self.walk.events.push(Event::Defined(value, register));
        self.preferred[self.leaders[value.index()].index()].get_or_insert(register);
    }

    fn instruction(&mut self, index: usize) {
        self.commute(index);
        let inst = &self.listing.insts[index];
        let first = inst.args.start as usize;
        let is_call = inst.kind == Kind::Call;
        let args: SmallVec<[Arg; 8]> = SmallVec::from_slice(self.listing.args(inst));
        let inputs: SmallVec<[VReg; 8]> = args.iter().flat_map(|arg| arg.inputs()).collect();
        let overwritten = self.make_way(&args, is_call);
        for &input in &inputs {
            self.locked |= self.held(input);
        }
        for (number, &arg) in (first..).zip(&args) {
            self.walk.registers[number] = self.read(arg);
        }
        let mut written = Set::EMPTY;
        for (number, &arg) in (first..).zip(&args) {
            if let Some(register) = self.write_early(arg) {
                self.walk.registers[number][0] = Some(register);
                self.locked |= register;
                written |= register;
            }
        }
        for &input in &inputs {
            if !self.survives(input) {
                self.contents.release(self.held(input));
            }
        }
        for (number, &arg) in (first..).zip(&args) {
            if let Arg::Def(output, _) = arg {
                let register = self.take(output, written | overwritten);
                self.walk.registers[number][0] = Some(register);
                written |= register;
            }
        }
        self.walk.events.push(Event::Inst(index as u32));
        self.contents.release(overwritten);
        for (number, arg) in (first..).zip(&args) {
            if let (Some(output), Some(register)) = (arg.output(), self.walk.registers[number][0])
                && self.liveness.is_alive(output, self.position + 2)
            {
                self.assign(register, output, false);
                self.note_definition(output, register);
            }
        }
    }

    /// Empties the registers that an instruction names or overwrites, locks the former, and gives them all.
    fn make_way(&mut self, args: &[Arg], is_call: bool) -> Set {
        let fixed = args.iter().filter_map(|arg| arg.fixed_register());
        self.locked = fixed.fold(Set::EMPTY, |set, number| set | Register::scalar(number));
        let overwritten = self.locked | if is_call { Set::caller_saved() } else { Set::EMPTY };
        for register in (overwritten & self.contents.occupied).iter() {
            let Some(value) = self.contents.get(register) else {
                continue;
            };
            let is_in_place = args.iter().any(
                |arg| matches!(*arg, Arg::FixedUse(input, number) if (input, number) == (value, register.number())),
            );
            if self.survives(value) || (self.locked.contains(register) && !is_in_place) {
                self.move_away(register, value, overwritten);
            }
        }
        overwritten
    }

    fn move_away(&mut self, from: Register, value: VReg, avoided: Set) {
        let free = self.classes[value.class() as usize] - self.contents.occupied - avoided;
        match free.first().filter(|_| !self.contents.saved.contains(from)) {
            Some(to) => {
                self.walk.events.push(Event::Copy(value, to, Some(from)));
                self.contents.release(from);
                self.assign(to, value, false);
            }
            None => self.evict(from),
        }
    }

    /// Puts the inputs of an argument where it needs them.
    fn read(&mut self, arg: Arg) -> ArgRegisters {
        let register = match arg {
            Arg::Any(value, _) if !value.is_constant() => self.source(value),
            Arg::Any(value, _) | Arg::Use(value, _) | Arg::Merging(value) | Arg::Zeroing(value) => {
                Some(self.load(value))
            }
            Arg::FixedUse(value, number) => {
                self.copy(value, Register::scalar(number));
                None
            }
            Arg::Mem(mem) => {
                let base = match mem.base {
                    Base::Register(base) => Some(self.load(base)),
                    Base::Lanes(vector) => {
                        self.held(vector).inspect(|&register| self.save(register));
                        self.walk.spills.read_by_lanes(vector);
                        None
                    }
                    _ => None,
                };
                return [base, mem.index.map(|(index, _)| self.load(index))];
            }
            _ => None,
        };
        [register, None]
    }

    /// The register of an output that must have one while the inputs are still in theirs.
    fn write_early(&mut self, arg: Arg) -> Option<Register> {
        match arg {
            Arg::Early(output, _) => Some(self.take(output, self.locked)),
            Arg::FixedDef(_, number) | Arg::FixedEarly(_, number) => Some(Register::scalar(number)),
            Arg::Tied(output, input, _) => {
                let held = self.held(input);
                if held.is_some() && !self.survives(input) {
                    return held;
                }
                // The input may be the best value to evict, and is then overwritten where it is.
                let register = self.take(output, self.locked - held);
                if held != Some(register) {
                    self.copy(input, register);
                }
                Some(register)
            }
            _ => None,
        }
    }

    /// The value's register; if it has none, notes that its slot is read.
    fn source(&mut self, value: VReg) -> Option<Register> {
        let held = self.held(value);
        if held.is_none() {
            self.walk.spills.read(value);
        }
        held
    }

    fn copy(&mut self, value: VReg, to: Register) {
        let from = self.source(value);
        if from != Some(to) {
            self.walk.events.push(Event::Copy(value, to, from));
        }
    }

    fn load(&mut self, value: VReg) -> Register {
        self.held(value).unwrap_or_else(|| {
            let register = self.take(value, self.locked);
            self.copy(value, register);
            self.assign(register, value, true);
            self.locked |= register;
            register
        })
    }

    /// Gives an empty register for `value`, after evicting another value if need be.
    fn take(&mut self, value: VReg, avoided: Set) -> Register {
        let allowed = self.classes[value.class() as usize] - avoided;
        let is_available = |&register: &Register| {
            allowed.contains(register) && self.contents.get(register).is_none_or(VReg::is_constant)
        };
        let register = (self.preferred(value).filter(is_available))
            .or_else(|| self.best_of(allowed - self.contents.occupied))
            .unwrap_or_else(|| self.victim(allowed));
        self.evict(register);
        register
    }

    /// Leaves alone the registers that the loop will want back, and those that the routine would have to restore.
    pub fn best_of(&self, free: Set) -> Option<Register> {
        let spare = free - self.carried;
        [spare - Set::callee_saved(), spare, free]
            .into_iter()
            .find_map(Set::first)
    }

    /// The register whose value is needed last. One that needs no store counts as twice as far away.
    fn victim(&self, allowed: Set) -> Register {
        let merit = |&(register, value): &(Register, VReg)| {
            self.distance(value) << u32::from(self.contents.saved.contains(register))
        };
        let furthest = self.contents.within(allowed).max_by_key(merit);
        furthest.expect("no instruction needs every register").0
    }

    /// Sees to it that a register's value is in its slot too.
    fn save(&mut self, register: Register) {
        if let Some(value) = self.contents.get(register)
            && !self.contents.saved.contains(register)
        {
            self.walk.spills.evict(value, self.frequency);
            self.walk.events.push(Event::Evicted(value, register));
            self.contents.saved |= register;
        }
    }

    fn evict(&mut self, register: Register) {
        self.save(register);
        self.contents.release(register);
    }

    /// Swaps inputs, where an instruction allows it, so that fewer must be copied or loaded first.
    fn commute(&mut self, index: usize) {
        let inst = &self.listing.insts[index];
        let end = inst.args.end as usize;
        match (inst.kind, self.listing.args(inst)) {
            (Kind::Commutative(_), &[.., Arg::Use(a, size), Arg::Any(b, _)])
                if self.held(a).is_none() && self.held(b).is_some() =>
            {
                self.listing.args[end - 2..end].copy_from_slice(&[Arg::Use(b, size), Arg::Any(a, size)]);
            }
            (Kind::Fused(mut fused), &[Arg::Tied(output, a, size), Arg::Use(b, _), last]) => {
                let mut inputs: SmallVec<[(usize, VReg); 3]> = SmallVec::from_slice(&[(0, a), (1, b)]);
                if let Arg::Any(c, _) = last {
                    inputs.push((2, c));
                }
                self.arrange_fused(output, &mut inputs, fused.addend);
                let addend = inputs.iter().position(|input| input.0 == fused.addend);
                fused.addend = addend.unwrap_or(2);
                let last = inputs.get(2).map_or(last, |input| Arg::Any(input.1, size));
                let args = [Arg::Tied(output, inputs[0].1, size), Arg::Use(inputs[1].1, size), last];
                self.listing.args[end - 3..end].copy_from_slice(&args);
                self.listing.insts[index].kind = Kind::Fused(fused);
            }
            _ => {}
        }
    }

    /// Puts first the input that is best overwritten, and last the one that is best read from its slot.
    fn arrange_fused(&self, output: VReg, inputs: &mut [(usize, VReg)], addend: usize) {
        let merit = |&index: &usize| {
            let (number, value) = inputs[index];
            let held = self.held(value);
            let dies = held.is_some() && !self.survives(value);
            let is_preferred = dies && held == self.preferred(output);
            (is_preferred, dies, held.is_none(), number == addend)
        };
        let overwritten = (0..inputs.len()).max_by_key(merit).expect("there are inputs");
        inputs.swap(0, overwritten);
        if inputs.len() == 3 && self.held(inputs[1].1).is_none() && !inputs[1].1.is_constant() {
            inputs.swap(1, 2);
        }
    }
}
