//! The moves on an edge into a join. They act as if all at once, so they are put in an order in which none overwrites
//! what another still has to read.

use rustc_hash::FxHashMap;

use super::registers::{Contents, Register, Set};
use super::spills::{Slots, Spills};
use super::walk::Event;
use super::{Move, Place, Step};
use crate::backend::wide::inst::{Class, Scratch, VReg};

/// An eviction on an edge counts for a little more, since it may cost a jump as well.
const EDGE_WEIGHT: f32 = 1.25;

/// A value that becomes another, or only changes its place. A side without a register is in the value's slot.
struct Transfer {
    from: (VReg, Option<Register>),
    to: (VReg, Option<Register>),
    /// Whether the source is in its slot, as well as in any register.
    is_saved: bool,
}

pub(super) struct Edge {
    evictions: Vec<Event>,
    transfers: Vec<Transfer>,
    classes: [Set; Class::COUNT],
    /// The registers that the moves cannot use on the way.
    busy: Set,
}

impl Edge {
    /// An edge to a block that starts with `wanted` in its registers.
    pub fn new(classes: [Set; Class::COUNT], wanted: &Contents) -> Edge {
        Edge {
            evictions: Vec::new(),
            transfers: Vec::new(),
            classes,
            busy: wanted.occupied | Set::callee_saved(),
        }
    }

    pub fn evict(&mut self, value: VReg, register: Register, frequency: f32, spills: &mut Spills) {
        spills.evict(value, frequency * EDGE_WEIGHT);
        self.evictions.push(Event::Evicted(value, register));
    }

    /// Makes `arg`, wherever it is in `exit`, become `param`: in a register, or else in its slot.
    pub fn pass(&mut self, arg: VReg, param: VReg, to: Option<Register>, exit: &Contents, spills: &mut Spills) {
        let from = exit.find(arg);
        if from.is_none() {
            spills.read(arg);
        }
        if to.is_none() {
            spills.arrive_in_slot(param, arg);
        }
        self.busy |= from;
        self.transfers.push(Transfer {
            from: (arg, from),
            to: (param, to),
            is_saved: from.is_none_or(|register| exit.saved.contains(register)),
        });
    }

    /// These come before the moves.
    pub fn evictions(&self) -> impl Iterator<Item = Event> {
        self.evictions.iter().copied()
    }

    pub fn append_moves(&self, steps: &mut Vec<Step>, spills: &Spills, slots: &Slots) {
        let needed_move = |transfer: &Transfer| {
            let arg = transfer.from.0;
            let [from, to] = [transfer.from, transfer.to].map(|(value, register)| slots.place(value, register));
            let is_in_slot = spills.has_slot(arg) && (transfer.is_saved || spills.is_saved_at_definition(arg));
            let is_there = from == to || (is_in_slot && slots.place(arg, None) == to);
            let class = arg.class();
            (!is_there).then_some(Move { class, to, from })
        };
        let moves: Vec<Move> = self.transfers.iter().filter_map(needed_move).collect();
        self.append_in_order(steps, moves);
    }

    fn append_in_order(&self, steps: &mut Vec<Step>, moves: Vec<Move>) {
        let writes_frame = moves.iter().any(|step| matches!(step.to, Place::Frame(_)));
        let mut readers: FxHashMap<Place, u32> = FxHashMap::default();
        moves
            .iter()
            .for_each(|step| *readers.entry(step.from).or_default() += 1);
        let mut waiting: FxHashMap<Place, Move> = moves.iter().map(|&step| (step.to, step)).collect();
        // Makes the move that writes `place`, then the one that writes its source if nothing else reads that, and so on.
        let mut follow = |steps: &mut Vec<Step>, waiting: &mut FxHashMap<Place, Move>, mut place: Place, is_cycle| {
            let mut is_free = is_cycle || !readers.contains_key(&place);
            while is_free && let Some(step) = waiting.remove(&place) {
                self.append(steps, step);
                place = step.from;
                is_free = readers.get_mut(&place).is_some_and(|count| {
                    *count -= 1;
                    *count == 0
                });
            }
        };
        for step in &moves {
            follow(steps, &mut waiting, step.to, false);
        }
        // Only cycles are left. Putting one source aside opens each.
        for step in &moves {
            let Some(last) = waiting.get_mut(&step.to) else {
                continue;
            };
            let spare = self.spare(step.class).filter(|_| !writes_frame);
            last.from = spare.map_or(Place::Frame(Scratch::Cycle.offset()), Place::Register);
            self.append(steps, Move { to: last.from, ..*step });
            follow(steps, &mut waiting, step.from, true);
        }
    }

    fn spare(&self, class: Class) -> Option<Register> {
        (self.classes[class as usize] - self.busy).first()
    }

    /// Appends a move, by way of a register if neither side is one.
    fn append(&self, steps: &mut Vec<Step>, Move { class, to, from }: Move) {
        let mut push = |to, from| steps.push(Step::Move(Move { class, to, from }));
        if matches!(to, Place::Register(_)) || matches!(from, Place::Register(_)) {
            return push(to, from);
        }
        let spare = self.spare(class);
        let through = spare.or(self.classes[class as usize].first());
        let through = Place::Register(through.expect("the class has registers"));
        let aside = Place::Frame(Scratch::Borrowed.offset());
        if spare.is_none() {
            push(aside, through);
        }
        push(through, from);
        push(to, through);
        if spare.is_none() {
            push(through, aside);
        }
    }
}
