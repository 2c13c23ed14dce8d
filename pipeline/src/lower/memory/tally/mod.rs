//! Tallies: a worker's own counters for the start of a buffer, as in a histogram.
//!
//! Where `plan` finds that no shader can tell, atomics go to the tally as plain arithmetic. The routine combines each
//! counter that has changed into the buffer before it returns. So the cores neither lock nor share lines until then.

mod plan;

use compiler::Shader;
use compiler::ir::{Inst, Program};
use reactor::{Bool, Int, Long, for_each_lane, for_range, lane_index, lanes};

use super::operation::Operation;
use crate::lower::descriptor::Sets;
use crate::lower::value::{Words, word_count};
use plan::{Buffer, Plan};

/// The most bytes of a buffer that a tally stands for.
pub(super) const CAPACITY: u32 = 64 << 10;
/// The scratch memory of a tally, with room behind it for the lanes that are off.
const STRIDE: usize = CAPACITY as usize + 1024;
/// A tally has no more bytes than this for each atomic, so that clearing and scanning it cost less than they save.
const BYTES_PER_ATOMIC: u32 = 16;

/// The counters for one kind of atomic.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub counters: Long,
    /// The bytes that it stands for in this call.
    pub size: Int,
}

/// The tallies of a shader.
pub(in crate::lower) struct Tallies {
    plans: Vec<Plan>,
    memory: Long,
    /// One for each plan, once they are open.
    open: Vec<Tally>,
}

fn range_of(sets: Sets, (resource, element): Buffer, writes: bool) -> (Long, Int) {
    sets.buffer(resource.into(), element.into(), writes)
}

fn overlap((first, first_size): (Long, Int), (second, second_size): (Long, Int)) -> Bool {
    (first - second).lt_u(second_size.extend_u()) | (second - first).lt_u(first_size.extend_u())
}

impl Plan {
    fn operation(&self) -> Operation {
        Operation {
            op: self.kind.op,
            ty: self.kind.ty,
            contended: true,
            orders: false,
            flushes: false,
        }
    }

    /// The words of a vector of counters that have counted nothing.
    fn empty_counters(&self) -> Int {
        let words = self.operation().identity();
        (lane_index() & 1).eq(0).select(words[0], words[words.len() - 1])
    }

    /// The bytes to tally in a call of so many invocations.
    fn size(&self, sets: Sets, invocations: Long) -> Int {
        let (start, size) = range_of(sets, self.kind.buffer, true);
        let bytes_each = self.count.saturating_mul(BYTES_PER_ATOMIC);
        let worthwhile = (invocations.min_u(CAPACITY) * bytes_each).min_u(CAPACITY).low();
        let size = size.min_u(worthwhile) & !(self.kind.ty.bytes() - 1);
        let is_aliased = self.later_buffers.iter().fold(Bool::from(false), |any, &buffer| {
            any | overlap((start, size), range_of(sets, buffer, false))
        });
        is_aliased.select(Int::from(0), size)
    }

    fn combine_into_buffer(&self, sets: Sets, tally: Tally) {
        let (start, _) = range_of(sets, self.kind.buffer, true);
        let words = word_count(self.kind.ty);
        for_range(0, tally.size, 4 * lanes() as u32, |first| {
            let counters: Int = tally.counters.at(first).consecutive().load();
            let changes = counters ^ self.empty_counters();
            let changes = changes | changes.shuffle(|lane| lane | (words - 1));
            for_each_lane(changes.ne(0) & Bool::from_fn(|lane| lane % words == 0), |lane| {
                let offset = first + lane * 4;
                let counter: Words = (0..words)
                    .map(|word| tally.counters.at(offset).at(4 * word).load())
                    .collect();
                self.operation().run(start.at(offset), &[counter]);
            });
        });
    }
}

impl Tallies {
    /// The tallies that a shader can have, in the memory from `memory` on. None is used until they are opened.
    pub fn new(shader: &Shader, used: &[bool], memory: Long) -> Tallies {
        Tallies {
            plans: plan::find(shader, used),
            memory,
            open: Vec::new(),
        }
    }

    /// The scratch memory that they take.
    pub fn bytes(&self) -> usize {
        self.plans.len() * STRIDE
    }

    /// Generates the clearing of the tallies, for a call that runs so many invocations.
    pub fn open(&mut self, sets: Sets, invocations: Long) {
        for (index, plan) in self.plans.iter().enumerate() {
            let counters = self.memory + index * STRIDE;
            let size = plan.size(sets, invocations);
            for_range(0, size, 4 * lanes() as u32, |offset| {
                counters.at(offset).consecutive().store(plan.empty_counters())
            });
            self.open.push(Tally { counters, size });
        }
    }

    /// Generates the atomics that were put off.
    pub fn close(&self, sets: Sets) {
        for (plan, &tally) in self.plans.iter().zip(&self.open) {
            plan.combine_into_buffer(sets, tally);
        }
    }

    /// The tally that an atomic may go to.
    pub(super) fn of(&self, program: &Program, inst: &Inst) -> Option<Tally> {
        let kind = plan::kind_of(program, inst)?;
        let index = self.plans.iter().position(|plan| plan.kind == kind)?;
        self.open.get(index).copied()
    }
}
