//! Gives each value a register where it is needed, and a *spill slot* in the frame while it has none.
//!
//! One walk over the blocks follows what is in each register. When they run out, the value that is needed last is
//! *evicted* (Belady's rule, as in Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs").
//! A value that is alive and in no register is always in its slot. A constant needs none: it is made again.
//!
//! | Module | Decides |
//! |---|---|
//! | [`liveness`] | Where each value is alive, and where it is used next |
//! | [`walk`] | The registers of each instruction |
//! | [`joins`] | What is in registers where paths meet, and at the top of a loop |
//! | [`spills`] | Where values are stored to their slots, and which of them share one |
//! | [`moves`] | The order of the moves on an edge |

mod joins;
mod liveness;
mod moves;
mod registers;
mod spills;
mod walk;

use std::ops::Range;

use self::liveness::Liveness;
use self::moves::Edge;
use self::spills::Slots;
use self::walk::Event;
use super::inst::{Class, Listing, VReg};

pub(super) use self::registers::Register;

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Register(Register),
    /// An offset from the stack pointer.
    Frame(i32),
    /// Nowhere, until its instruction among the listing's constants makes it.
    Constant(VReg),
}

/// A copy. Once it is a [`Step`], one side is a register.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub class: Class,
    pub to: Place,
    pub from: Place,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    /// An instruction of the listing.
    Inst(u32),
    Move(Move),
    /// Stores a vector whose lanes will be loaded one by one, at an offset from the stack pointer.
    LayOut(i32, Register),
}

/// The registers of one argument: that of a plain one, or the base and index of an address. An input that has none is
/// read from its spill slot.
pub(super) type ArgRegisters = [Option<Register>; 2];

pub(super) struct Allocation {
    pub steps: Vec<Step>,
    /// The steps of each block.
    pub blocks: Vec<Range<usize>>,
    /// For each argument of the listing.
    pub registers: Vec<ArgRegisters>,
    pub slots: Slots,
}

/// Allocates the registers of a listing, whose instructions may have their operands swapped.
pub(super) fn run(listing: &mut Listing) -> Allocation {
    let liveness = Liveness::new(listing);
    let walk = walk::run(listing, &liveness);
    let slots = Slots::new(listing.isa, &liveness, &walk.spills);
    let save = |value: VReg, register| match walk.spills.is_read_by_lanes(value) {
        true => Step::LayOut(slots.offset(value), register),
        false => Step::Move(Move {
            class: value.class(),
            to: Place::Frame(slots.offset(value)),
            from: Place::Register(register),
        }),
    };
    let mut steps = Vec::with_capacity(walk.events.len());
    let mut blocks = Vec::with_capacity(walk.blocks.len());
    for (events, edge) in walk.blocks.iter().zip(&walk.edges) {
        let start = steps.len();
        let (last, body) = walk.events[events.clone()].split_last().expect("a block has an exit");
        let evictions = edge.iter().flat_map(Edge::evictions);
        let expand = |event: Event| match event {
            Event::Inst(index) => Some(Step::Inst(index)),
            Event::Copy(value, to, from) => Some(Step::Move(Move {
                class: value.class(),
                to: Place::Register(to),
                from: slots.place(value, from),
            })),
            Event::Defined(value, from) => walk.spills.is_saved_at_definition(value).then(|| save(value, from)),
            Event::Evicted(value, from) => walk.spills.is_saved_at_eviction(value).then(|| save(value, from)),
        };
        steps.extend(body.iter().copied().chain(evictions).filter_map(expand));
        if let Some(edge) = edge {
            edge.append_moves(&mut steps, &walk.spills, &slots);
        }
        steps.extend(expand(*last));
        blocks.push(start..steps.len());
    }
    Allocation {
        steps,
        blocks,
        registers: walk.registers,
        slots,
    }
}
