//! Accesses to memory.
//!
//! Neighbouring accesses form a group, which has one bounds check. A group whose lanes lie at known distances becomes
//! vector accesses and shuffles. Where the distances are only likely, in all lanes or within each quad, they are
//! tested for. A gather or scatter is the last resort.
//! A group that is not wholly in bounds takes a slow path that checks each piece of each lane.

mod access;
mod atomic;
mod frame;
mod groups;
mod holes;
mod late;
mod layout;
mod load;
mod offset;
mod operation;
mod private;
mod quads;
mod scattered;
mod store;
mod streams;
mod strides;
mod tally;

use std::collections::BTreeMap;

use compiler::ir::{Flags, Inst, Space, Type, Value};
use reactor::{Address, Backend, Bool, Int, Long, Var, if_cold, lanes, stack_slot};
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::value::{Val, Words, register_type, word_count};
use crate::descriptor::PUSH_CONSTANT_SIZE;
pub(super) use access::MARGIN;
use access::{Access, Bounds, Likely, Offsets};
pub(super) use groups::Membership;
use groups::{MAX_PIECES, Member};
use late::Late;
use layout::{Piece, extent};
pub(super) use tally::Tallies;

/// The stack that a routine may spend on padded copies of groups.
const MAX_COPY_BYTES: usize = 16 << 10;
/// In a longer shader, buffers are accessed without fast paths, which would take many seconds to compile.
const MAX_FAST_LENGTH: u32 = 20_000;
/// Lanes further apart than this count as unrelated.
const MAX_SPREAD: u32 = 1 << 28;
/// The widest stride that is tested for.
const MAX_LIKELY_STRIDE: u32 = 64;

/// What is kept from one access for later ones.
#[derive(Default)]
pub(super) struct Deferred {
    /// The loads that were put off.
    late: BTreeMap<Value, Late>,
    /// The stack that prefetches have taken.
    history_bytes: usize,
    /// The limited indices of the current section or region.
    indices: FxHashMap<Value, offset::Unlimited>,
    copy_bytes: usize,
    staging: Option<Long>,
}

impl Deferred {
    /// Drops what the next section or region cannot use.
    pub(super) fn end_part(&mut self) {
        self.indices.clear();
    }
}

fn pieces_of(ty: Type, offset: i32) -> impl Iterator<Item = Piece> {
    (0..word_count(ty) as i32).map(move |word| Piece {
        offset: offset + 4 * word,
        bytes: ty.bytes().min(4),
    })
}

fn load_words(address: Address, ty: Type) -> Val {
    Val::from_words(
        ty,
        &pieces_of(ty, 0)
            .map(|piece| address.at(piece.offset).load_bytes(piece.bytes))
            .collect::<Words>(),
    )
}

impl<'a> Emitter<'a> {
    /// Stack memory that one instruction may use as it likes.
    pub(super) fn staging(&mut self) -> Long {
        *self
            .deferred
            .staging
            .get_or_insert_with(|| stack_slot(((MAX_PIECES + 2) * 4 * lanes()).max(1024)))
    }

    pub(super) fn buffer_size(&mut self, inst: &Inst) -> Int {
        let keys = [0, 1].map(|index| self.get(inst.args[index]).int());
        self.for_each_key(&keys, self.mask, 1, |this, keys, _| {
            vec![this.prologue.sets.buffer(keys[0], keys[1], false).1]
        })[0]
    }

    /// The type of the value that an access moves, as memory holds it.
    fn stored_type(&self, inst: &Inst, space: Space) -> Type {
        let ty = self.program.ty(*inst
            .results
            .first()
            .or(inst.args.last())
            .expect("an access has arguments"));
        match space {
            Space::Shared if self.program.packs_shared => ty,
            Space::Private(_) | Space::Shared | Space::Frame(_) if ty.is_int() => ty.max(Type::I32),
            Space::Private(_) | Space::Shared | Space::Frame(_) => register_type(ty),
            _ => ty,
        }
    }

    /// Gives a load its result. A word that was never written may have bits that a narrow integer must not.
    pub(super) fn set_loaded(&mut self, result: Value, loaded: Val) {
        match self.program.ty(result) {
            ty @ (Type::I8 | Type::I16) => self.set(result, (loaded.int() & ty.mask() as u32).into()),
            _ => self.set(result, loaded),
        }
    }

    /// The address of a load that the prologue has made safe.
    fn fixed_address(&self, inst: &Inst) -> Option<Address> {
        let constant = |index: usize| self.program.as_constant(*inst.args.get(index)?).map(|bits| bits as u32);
        let descriptor = (constant(0)?, constant(1)?);
        let offset = constant(2)?;
        let end = offset.checked_add(self.program.ty(*inst.results.first()?).bytes())?;
        let covered = inst.flags.contains(Flags::READ_ONLY)
            && end <= *self.prologue.shader.info().fixed_extents.get(&descriptor)?;
        covered.then(|| self.prologue.fixed[&descriptor].at(offset).invariant())
    }

    pub(super) fn load(&mut self, inst: &'a Inst, space: Space, membership: Membership<'_, 'a>) {
        let result = inst.results[0];
        let ty = self.stored_type(inst, space);
        let address = match (space, membership) {
            (Space::Private(variable), _) if !self.prologue.is_table[variable.index()] => {
                let value = Val::from_words(ty, &self.load_private(variable, inst.args[0], word_count(ty)));
                return self.set_loaded(result, value);
            }
            (Space::PushConstant, _) => (self.program.as_constant(inst.args[0]))
                .filter(|offset| offset + u64::from(ty.bytes()) <= PUSH_CONSTANT_SIZE as u64)
                .map(|offset| self.prologue.sets.push_constants().at(offset as u32).constant()),
            (Space::Buffer, Membership::Alone) => self.fixed_address(inst),
            _ => None,
        };
        match membership {
            Membership::Alone if address.is_none() => self.load_group(inst, space, &[Member { inst, offset: 0 }]),
            Membership::Leads(members) => self.load_group(inst, space, members),
            _ => {}
        }
        if let Some(address) = address {
            self.set(result, load_words(address, ty));
        }
    }

    fn load_group(&mut self, leader: &Inst, space: Space, members: &[Member]) {
        let count = members
            .iter()
            .map(|member| word_count(self.stored_type(member.inst, space)))
            .sum();
        let may_wait = space == Space::Shared || self.analysis.fact(leader.results[0]).is_uniform();
        let words = self.with_access(leader, space, members, self.mask, count, |this, access| {
            match may_wait && this.put_off(&access, space, members) {
                true => Vec::new(),
                false => access.load(),
            }
        });
        let mut rest = &words[..];
        for member in members.iter().filter(|_| !words.is_empty()) {
            let ty = self.stored_type(member.inst, space);
            self.set_loaded(member.inst.results[0], Val::from_words(ty, rest));
            rest = &rest[word_count(ty)..];
        }
    }

    /// Puts off a group's loads if each is a single one, and tells whether it has.
    fn put_off(&mut self, access: &Access, space: Space, members: &[Member]) -> bool {
        if let Some(late) = access.as_late(self.stored_type(members[0].inst, space)) {
            self.load_late(members[0].inst, late);
            return true;
        }
        let Some(address) = self.checked_once(access) else {
            return false;
        };
        for member in members {
            let late = Late {
                address: address.at(member.offset),
                ty: self.stored_type(member.inst, space),
                is_vector: false,
            };
            self.load_late(member.inst, late);
        }
        true
    }

    /// An address at which all the pieces of a uniform load can be read: their own, or that of a padded copy.
    fn checked_once(&mut self, access: &Access) -> Option<Address> {
        let range = extent(&[], &access.pieces);
        let offset = access.offsets.lanes;
        if access.pieces.len() < 2
            || !matches!(access.bounds, Bounds::Checked(_))
            || self.deferred.copy_bytes > MAX_COPY_BYTES
        {
            return None;
        }
        self.deferred.copy_bytes += range.len();
        let (fits, _, start) = access.admit(offset, range.clone(), u32::MAX);
        let pointer = Var::uniform(access.base + start.extend_u());
        if_cold(!fits, || {
            let copy = stack_slot(range.len());
            for (piece, word) in access.pieces.iter().zip(access.load()) {
                copy.at(piece.offset - range.start).store_bytes(piece.bytes, word);
            }
            pointer.set(copy);
        });
        Some(pointer.get().at(-range.start))
    }

    pub(super) fn store(&mut self, inst: &'a Inst, space: Space, membership: Membership<'_, 'a>) {
        let members = match membership {
            Membership::Alone => &[Member { inst, offset: 0 }],
            Membership::Leads(members) => members,
            Membership::Follows => return,
        };
        let value = |member: &Member| {
            self.get(member.inst.args[space.address_args()])
                .to_words(self.stored_type(member.inst, space))
        };
        let words: Vec<Int> = members.iter().flat_map(value).collect();
        match space {
            Space::Private(variable) if self.prologue.is_table[variable.index()] => {}
            Space::Private(variable) => self.store_private(variable, inst.args[0], &words),
            _ => {
                self.with_access(inst, space, members, self.effect_mask(), 0, |this, access| {
                    let store = || access.store(&words, this.helpers.is_some());
                    match this.holes(space) {
                        Some(holes) => access.store_around(holes, &words, store),
                        None => store(),
                    }
                    Vec::new()
                });
            }
        }
    }

    /// An access without pieces, at offsets of which nothing is known.
    fn access(&mut self, base: Long, bounds: Bounds, lanes: Int, mask: Bool) -> Access {
        let offsets = Offsets {
            in_rows: self.row.is_some_and(|row| row % 4 == 0),
            ..Offsets::unknown(lanes)
        };
        let staging = self.staging();
        let zeros = self.prologue.sets.zeros;
        let is_wide = self.backend != Backend::Cranelift;
        Access {
            is_wide,
            repeats: self.is_in_loop(),
            register_lanes: self.backend.preferred_lanes().min(reactor::lanes()),
            is_terse: self.prologue.shader.info().length > MAX_FAST_LENGTH,
            base,
            read_only: false,
            bounds,
            offsets,
            pieces: Vec::new(),
            mask,
            staging,
            zeros,
        }
    }

    /// Runs `body` for each buffer that the lanes of `mask` access. It gives `results` words.
    fn with_access(
        &mut self,
        inst: &Inst,
        space: Space,
        members: &[Member],
        mask: Bool,
        results: usize,
        body: impl FnOnce(&mut Self, Access) -> Vec<Int>,
    ) -> Vec<Int> {
        let offset = inst.args[space.address_args() - 1];
        let keys = match space {
            Space::Buffer => vec![self.get(inst.args[0]).int(), self.get(inst.args[1]).int()],
            _ => Vec::new(),
        };
        self.for_each_key(&keys, mask, results, |this, keys, mask| {
            let prologue = this.prologue;
            let at = this.get(offset);
            let (base, bounds, lanes) = match space {
                Space::Private(variable) => {
                    let size = this.program.variables[variable.index()].size;
                    (
                        prologue.variable(prologue.private, variable),
                        Bounds::Padded(size),
                        at.int(),
                    )
                }
                Space::Shared => (prologue.shared, Bounds::Padded(this.program.shared_size), at.int()),
                Space::PushConstant => (
                    prologue.sets.push_constants(),
                    Bounds::Checked((PUSH_CONSTANT_SIZE as u32).into()),
                    at.int(),
                ),
                Space::Buffer => {
                    let (address, size) = prologue.sets.buffer(keys[0], keys[1], inst.op.has_effect());
                    (address, Bounds::Checked(size), at.int())
                }
                Space::Physical => (at.long(), Bounds::Trusted, 0.into()),
                Space::Frame(part) => {
                    let access = this.frame_access(part, members, at.int(), inst.op.has_effect());
                    return body(this, access);
                }
            };
            let mut access = this.access(base, bounds, lanes, mask);
            access.read_only =
                space == Space::PushConstant || inst.flags.contains(Flags::READ_ONLY) && space == Space::Buffer;
            access.pieces = members
                .iter()
                .flat_map(|member| pieces_of(this.stored_type(member.inst, space), member.offset))
                .collect();
            this.describe(offset, &mut access);
            access.prefetch_stream();
            if space == Space::Buffer && !access.pieces.is_empty() {
                this.prefetch_next(&access);
            }
            body(this, access)
        })
    }

    fn likely_layout(&self, offset: Value) -> Option<Likely> {
        let is_offset = self.program.ty(offset) == Type::I32;
        Likely::of(&self.analysis.sample(offset).filter(|_| is_offset)?)
    }

    /// Adds what the analyses know about an offset.
    fn describe(&self, offset: Value, access: &mut Access) {
        let fact = self.analysis.fact(offset);
        let pattern: Vec<i32> = fact.pattern().map_or(vec![0; lanes()], |pattern| {
            pattern.iter().map(|&at| at as i32).collect()
        });
        if !fact.is_varying()
            && self.program.ty(offset) == Type::I32
            && pattern.iter().all(|at| at.unsigned_abs() < MAX_SPREAD)
        {
            access.offsets.affine = Some((self.first(offset).int(), pattern, fact.max));
            access.offsets.constant = self.prologue.linears.of(offset).constant;
            self.bypass_limit(offset, access);
        } else if let Some(likely) = self.likely_layout(offset) {
            access.offsets.regular = matches!(likely, Likely::Lanes(_));
            access.offsets.likely = Some(likely);
        } else if fact.is_regular() {
            // An index steps by whole elements, each at least as large as what is accessed in it.
            let terms = self.prologue.linears.in_bounds(offset).terms;
            let factors = terms
                .iter()
                .filter(|term| !self.analysis.fact(term.0).is_uniform())
                .map(|term| term.1);
            let stride = factors
                .min()
                .filter(|&factor| factor > 1)
                .unwrap_or(extent(&[], &access.pieces).len() as u32);
            access.offsets.likely_stride = Some(stride).filter(|stride| (1..=MAX_LIKELY_STRIDE).contains(stride));
            access.offsets.in_rows &= stride == 4;
            access.offsets.regular = true;
        }
    }
}
