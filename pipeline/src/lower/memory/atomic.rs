//! The atomics of all lanes, which take effect in rising order.
//!
//! Lanes on one word share one operation. Shared memory and tallies belong to one thread, so there an operation is a
//! plain access.

use compiler::ir::{AtomicOp, BinaryOp, Flags, Inst, Scan, Space, Value};
use reactor::{Address, Bool, Int, Long, for_each_lane, for_range, if_else, lane_index, lanes};

use super::access::{Access, Attempts, Bounds, Offsets};
use super::operation::{Operation, combiner};
use super::scattered::{PLACE_ROWS, Places};
use super::tally::{self, Tally};
use crate::lower::arithmetic::binary;
use crate::lower::emitter::Emitter;
use crate::lower::subgroup::reduce;
use crate::lower::value::{Val, Words, word_count};

/// The most lanes whose plain accesses are written out one after another.
const UNROLLED_LANES: usize = 8;

/// An atomic instruction, with its operands in all lanes.
struct Atomic {
    operation: Operation,
    operands: Vec<Val>,
    /// The words of the result that something reads: all or none.
    wanted: usize,
}

impl Emitter<'_> {
    pub(in crate::lower) fn atomic(&mut self, inst: &Inst, space: Space, op: AtomicOp) {
        let atomic = self.atomic_of(inst, op, &inst.args[space.address_args()..], space != Space::Shared);
        let holes = self.holes(space);
        let tally = self.prologue.tallies.of(self.program, inst).filter(|_| holes.is_none());
        let mask = if op == AtomicOp::Load {
            self.mask
        } else {
            self.effect_mask()
        };
        let words = self.with_access(inst, space, &[], mask, atomic.wanted, |_, mut access| {
            if let Some(holes) = holes {
                access.mask &= !access.lanes_in_holes(holes);
            }
            atomic.run(&access, tally)
        });
        if !words.is_empty() {
            self.set(inst.results[0], Val::from_words(atomic.operation.ty, &words));
        }
    }

    /// An atomic at host addresses that are valid in the lanes of `mask`. It gives the words of the result.
    pub(in crate::lower) fn atomic_at(
        &mut self,
        addresses: Long,
        mask: Bool,
        op: AtomicOp,
        operands: &[Value],
        inst: &Inst,
    ) -> Vec<Int> {
        let atomic = self.atomic_of(inst, op, operands, true);
        let mut words = atomic.run(&self.access(addresses, Bounds::Trusted, 0.into(), mask), None);
        words.resize(word_count(atomic.operation.ty), 0.into());
        words
    }

    fn atomic_of(&self, inst: &Inst, op: AtomicOp, operands: &[Value], contended: bool) -> Atomic {
        let ty = self.program.ty(*inst.results.first().unwrap_or_else(|| &operands[0]));
        let is_used = inst.results.iter().any(|result| self.prologue.used[result.index()]);
        Atomic {
            operation: Operation {
                op,
                ty,
                contended,
                flushes: inst.flags.contains(Flags::FLUSH),
            },
            operands: operands.iter().map(|&operand| self.get(operand)).collect(),
            wanted: if is_used { word_count(ty) } else { 0 },
        }
    }
}

impl Atomic {
    /// Gives the wanted words of the result.
    fn run(&self, access: &Access, tally: Option<Tally>) -> Vec<Int> {
        let mut attempts = Attempts::default();
        if let Some(tally) = tally {
            let is_tallied = access.offsets.lanes.lt_u(tally.size) | !access.mask;
            attempts.add(is_tallied.all(), || self.run_on_tally(access, tally));
        } else if self.operation.contended && self.operation.merger().is_some() && !access.is_uniform() {
            let guess = access.evenly_spaced(0);
            attempts.add(guess.holds, || {
                self.run_in_bounds(&Access {
                    base: guess.base,
                    offsets: Offsets::unknown(guess.first),
                    pieces: Vec::new(),
                    ..*access
                })
            });
        }
        attempts.finish(false, || self.run_in_bounds(access))
    }

    fn run_on_tally(&self, access: &Access, tally: Tally) -> Vec<Int> {
        let plain = Atomic {
            operation: Operation {
                contended: false,
                ..self.operation
            },
            operands: self.operands.clone(),
            wanted: 0,
        };
        plain.run_in_bounds(&Access {
            base: tally.counters,
            bounds: Bounds::Padded(tally::CAPACITY),
            offsets: Offsets::unknown(access.offsets.lanes),
            pieces: Vec::new(),
            ..*access
        })
    }

    /// Leaves out the lanes that are out of bounds, which get zero.
    fn run_in_bounds(&self, access: &Access) -> Vec<Int> {
        let bytes = self.operation.ty.bytes();
        let offsets = access.offsets.lanes & !(bytes - 1);
        let base = access.base.at(0);
        let (mask, places) = match access.bounds {
            Bounds::Checked(_) => (
                access.mask & access.admit(offsets, 0..bytes as i32, u32::MAX).0,
                Places::Offsets(base, offsets),
            ),
            Bounds::Padded(size) => (
                access.mask,
                Places::Offsets(base, offsets.min_u(size.next_multiple_of(8))),
            ),
            Bounds::Trusted => (access.mask, Places::Pointers(access.base & -i64::from(bytes))),
            Bounds::Framed => unreachable!("frames take no atomics"),
        };
        match self.operation.merger() {
            Some(merger) if access.is_uniform() => self.run_merged(access, places, mask, merger),
            _ => self.run_each(access, places, mask),
        }
    }

    /// Merges the operands for one address first, and gives each lane the value that it would have seen.
    fn run_merged(&self, access: &Access, places: Places, mask: Bool, merger: BinaryOp) -> Vec<Int> {
        let ty = self.operation.ty;
        let operand = self.operands[0];
        let total = match (operand, merger) {
            (Val::Int(each), BinaryOp::IAdd) if each.is_uniform() => (each * mask.to_mask().count_ones().low()).into(),
            _ => reduce(merger, Scan::Reduce, operand, ty, mask),
        };
        let run = || {
            self.operation
                .run(access.of_all(places), &[total.to_words(ty)])
                .to_vec()
        };
        let old = if_else(mask.any(), run, || vec![Int::from(0); word_count(ty)]);
        let combine = combiner(self.operation.op).expect("what merges also combines");
        let earlier = reduce(merger, Scan::Exclusive, operand, ty, mask);
        binary(combine, Val::from_words(ty, &old), earlier, ty).to_words(ty)[..self.wanted].to_vec()
    }

    fn run_each(&self, access: &Access, mut places: Places, mask: Bool) -> Vec<Int> {
        // In padded memory the lanes that are off each get a word of the margin, so that no branch depends on the mask.
        let mut is_branchless = false;
        if let (Bounds::Padded(size), Places::Offsets(_, offsets)) = (access.bounds, &mut places)
            && !offsets.is_uniform()
        {
            *offsets = mask.select(*offsets, lane_index() * 8 + size.next_multiple_of(8));
            is_branchless = true;
        }
        access.stage(places);
        let results = |word: usize| access.row(PLACE_ROWS + word);
        let operands = StagedOperands::new(self, access, PLACE_ROWS + self.wanted);
        let run = |lane: Int| {
            let old = self
                .operation
                .run(access.of_lane(places, lane), &operands.of_lane(lane));
            (0..self.wanted).for_each(|word| results(word).at(lane * 4).store(old[word]));
        };
        if is_branchless {
            for_all_lanes(run);
        } else {
            for_each_lane(mask, run);
        }
        (0..self.wanted)
            .map(|word| mask.select(results(word).consecutive().load::<Int>(), 0))
            .collect()
    }
}

fn for_all_lanes(body: impl Fn(Int)) {
    let run = |first: Int, count: usize| (0..count as u32).for_each(|lane| body(first + lane));
    if lanes() <= 2 * UNROLLED_LANES {
        run(Int::from(0), lanes());
    } else {
        for_range(0, lanes() as u32, UNROLLED_LANES as u32, |first| {
            run(first, UNROLLED_LANES)
        });
    }
}

/// Each word of each operand, with the row of staging memory that holds its lanes unless it is uniform.
struct StagedOperands(Vec<Vec<(Int, Option<Address>)>>);

impl StagedOperands {
    fn new(atomic: &Atomic, access: &Access, mut next_row: usize) -> StagedOperands {
        let mut stage = |word: Int| {
            let row = (!word.is_uniform()).then(|| access.row(next_row));
            row.inspect(|row| row.store_for_lanes(word));
            next_row += 1;
            (word, row)
        };
        let words = |operand: &Val| {
            operand
                .to_words(atomic.operation.ty)
                .into_iter()
                .map(&mut stage)
                .collect()
        };
        StagedOperands(atomic.operands.iter().map(words).collect())
    }

    fn of_lane(&self, lane: Int) -> Vec<Words> {
        let word = |&(word, row): &(Int, Option<Address>)| row.map_or(word, |row| row.at(lane * 4).load());
        self.0.iter().map(|words| words.iter().map(word).collect()).collect()
    }
}
