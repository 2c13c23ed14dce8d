//! Loads and stores. Afterwards a scalar access has no mask, and a vector one has elements of at most 32 bits, except
//! for unmasked gathers of pairs.

use super::{Expander, Words, long, lowered};
use crate::build::{edit, place};
use crate::ir::{Access, Addressing, Args, Id, Memory, Op, Type};
use crate::{Bool, Int, Long, Value, lane_index, lanes, shuffle2};

/// An access with its operands.
#[derive(Clone, Copy)]
struct Operands {
    access: Access,
    varying: bool,
    base: Id,
    offset: Id,
    mask: Option<Bool>,
}

impl Operands {
    fn args(self) -> [Id; 3] {
        [self.base, self.offset, self.mask.map_or(Id::NONE, Bool::id)]
    }

    /// The two 32-bit accesses that make up a 64-bit one: each lane's halves, or for consecutive elements, the first
    /// and second half of the words.
    fn words(self) -> [Operands; 2] {
        [0, 1].map(|index| {
            let mut word = self;
            word.access.bytes = 4;
            if self.access.layout == Addressing::Consecutive {
                word.mask = self.mask.map(|mask| {
                    mask.select(Int::from(-1), 0)
                        .shuffle(|lane| (index * lanes() + lane) / 2)
                        .lt_s(0)
                });
                word.access.displacement += (index * 4 * lanes()) as i32;
            } else {
                word.access.displacement += 4 * index as i32;
            }
            word
        })
    }
}

/// The first and the second half of the words of consecutive 64-bit values.
fn in_memory_order([first, last]: [Int; 2]) -> [Int; 2] {
    let source = |word: usize| word / 8 * 4 + word % 4 + word / 4 % 2 * lanes();
    [0, lanes()].map(|start| shuffle2(first, last, |lane| source(start + lane)))
}

impl Expander<'_> {
    /// Adds a load. An invariant one floats below its guard, or that of an equal load which dominates it.
    pub(super) fn read(&mut self, mut op: Op, ty: Type, varying: bool, args: &[Id]) -> Id {
        if op.memory() == Some(Memory::Invariant) {
            let block = edit(|function| function.current);
            let guards = self.loads.entry((op, Args::from_slice(args))).or_default();
            let earlier = guards
                .iter()
                .copied()
                .find(|&guard| self.cfg.dominators.dominates(guard, block));
            let guard = earlier.unwrap_or(self.cfg.guard[block.index()]);
            guards.extend(earlier.is_none().then_some(guard));
            if let Op::Load(Access { memory, .. }) | Op::LoadQuads(memory) | Op::LoadHalfQuads(memory) = &mut op {
                *memory = Memory::After(guard);
            }
        }
        place(op, ty, varying, args)
    }

    /// `None` if no lane is on.
    fn locate(&mut self, mut access: Access, args: &[Words]) -> Option<Operands> {
        let mask = args[2]
            .id()
            .get()
            .map(Bool::from_id)
            .filter(|mask| mask.as_constant() != Some(true));
        if mask.is_some_and(|mask| mask.as_constant() == Some(false)) {
            return None;
        }
        let mut base = args[0];
        let mut offset = args[1].id().get().map(Int::from_id);
        let varying = access.layout == Addressing::Consecutive || args.iter().any(|arg| arg.is_varying());
        let plus = |base: Words, offset: Option<Int>| {
            offset.map_or(base.get(), |offset| base.get::<Long>() + offset.extend_u())
        };
        if base.is_varying() {
            let widened = |offset: Int| [offset, 0.into()].into();
            let pointers = offset.map_or(base, |offset| {
                long::expand(Op::Add, &[base, widened(offset)], self.target)
            });
            let [first, last] = pointers.pairs();
            access.has_pointers = true;
            return Some(Operands {
                access,
                varying,
                base: first.id(),
                offset: last.id(),
                mask,
            });
        }
        if let (Some(mask), false) = (mask, varying) {
            let pointer = mask.select(plus(base, offset) + access.displacement, self.sink());
            access.displacement = 0;
            return Some(Operands {
                access,
                varying,
                base: pointer.id(),
                offset: Id::NONE,
                mask: None,
            });
        }
        if access.layout == Addressing::Consecutive && mask.is_some() && access.bytes < self.target.masked_bytes {
            (base, offset) = (plus(base, offset).into(), Some(lane_index() * u32::from(access.bytes)));
            access.layout = Addressing::Each;
        }
        if varying && access.layout == Addressing::Each {
            offset.get_or_insert(0.into());
        }
        Some(Operands {
            access,
            varying,
            base: base.id(),
            offset: offset.map_or(Id::NONE, Int::id),
            mask,
        })
    }

    fn sink(&mut self) -> Long {
        *self.sink.get_or_insert_with(|| {
            Long::from_id(edit(|function| {
                function.slot_bytes = function.slot_bytes.next_multiple_of(8) + 8;
                function.make(Op::Slot(function.slot_bytes - 8), Type::Long, &[])
            }))
        })
    }

    pub(super) fn load(&mut self, access: Access, ty: Type, args: &[Words]) -> Words {
        let zero = super::copy(Op::Const(0), lowered(ty), &[]);
        let Some(place) = self.locate(access, args) else {
            return zero;
        };
        let mut read = |place: Operands, ty| self.read(Op::Load(place.access), ty, place.varying, &place.args());
        if !place.varying || ty.bits() < 64 {
            let value = Words::One(read(place, lowered(ty)));
            let sunk = !place.varying && args[2].id() != Id::NONE;
            return if sunk {
                super::copy(Op::Select, lowered(ty), &[args[2], value, zero])
            } else {
                value
            };
        }
        if place.access.layout == Addressing::Each && place.mask.is_none() {
            let pairs = |first| Operands {
                access: Access {
                    layout: Addressing::Pairs(first),
                    ..place.access
                },
                ..place
            };
            return Words::Pairs([0, 2].map(|first| Int::from_id(read(pairs(first), Type::Int))));
        }
        let [a, b] = place.words().map(|word| Int::from_id(read(word, Type::Int)));
        match place.access.layout {
            Addressing::Consecutive => {
                let every_other_quad = |start: usize| shuffle2(a, b, |lane| start + lane / 4 * 8 + lane % 4);
                Words::Pairs([every_other_quad(0), every_other_quad(4)])
            }
            _ => [a, b].into(),
        }
    }

    pub(super) fn store(&mut self, access: Access, args: &[Words]) -> Words {
        let write = |at: Operands, value: Id| {
            let [base, offset, mask] = at.args();
            place(
                Op::Store(at.access),
                Type::Void,
                at.varying,
                &[base, offset, mask, value],
            );
        };
        match self.locate(access, args) {
            Some(at) if at.varying && access.bytes == 8 => {
                let values = if at.access.layout == Addressing::Consecutive {
                    in_memory_order(args[3].pairs())
                } else {
                    args[3].halves()
                };
                at.words()
                    .into_iter()
                    .zip(values)
                    .for_each(|(word, value)| write(word, value.id()));
            }
            Some(at) => write(at, args[3].id()),
            None => {}
        }
        Words::One(Id::NONE)
    }
}
