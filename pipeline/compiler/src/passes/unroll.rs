//! Decides which counted loops `simplify` unrolls. Sizes are in the units of [`Op::cost`].

use crate::ir::{Block, Exit, Loop, Node, Op, Program, Space};

/// What unrolling may add to a whole shader.
pub(super) const BUDGET: u64 = 16_000;

/// The most iterations of a chain that is unrolled although it does not use its counter.
const SHORT_CHAIN: u64 = 16;
/// The most iterations, and the largest size once unrolled, of an ordinary loop.
const ORDINARY: (u64, u64) = (32, 1500);
/// The same where the source asks for unrolling, or where it may move an array from memory to registers.
const WORTHWHILE: (u64, u64) = (128, 8000);
/// The trips assumed of an inner loop that has no bound yet.
const ASSUMED_TRIPS: u32 = 5;

/// The size of the loop once unrolled, if that is to be done. Its body starts at most `trips` times.
pub(super) fn size_if_wanted(program: &Program, node: &Loop, trips: u32) -> Option<u64> {
    let iterations = iterations(trips);
    if node.unroll == Some(false) || iterations > WORTHWHILE.0 {
        return None;
    }
    // In a long chain nothing would fold, and its copies would crowd the core's cache of instructions.
    if node.unroll.is_none() && iterations > SHORT_CHAIN && node.is_chain() && !node.uses_counter(program) {
        return None;
    }
    let mut body = Body {
        program,
        node,
        size: 0,
        limit: WORTHWHILE.1 / iterations,
        exits: 0,
        indexes_array: false,
    };
    body.measure(&node.body, 1)?;
    let size = body.size * iterations;
    let ordinary = iterations <= ORDINARY.0 && size <= ORDINARY.1 && (body.exits <= 1 || iterations <= 4);
    (ordinary || body.indexes_array || node.unroll == Some(true)).then_some(size)
}

/// The last start of a loop's body usually gets no further than the test.
fn iterations(trips: u32) -> u64 {
    u64::from(trips.max(2) - 1)
}

/// An access to a private variable is taken to end up in registers. A loop that suspends is never worth unrolling,
/// since only invocations that wait at the same place share lanes.
pub(super) fn size_of(op: &Op) -> u64 {
    match op {
        Op::Suspend => WORTHWHILE.1,
        _ if is_private(op) => 1,
        _ => op.cost(),
    }
}

fn is_private(op: &Op) -> bool {
    matches!(op, Op::Load(Space::Private(_)) | Op::Store(Space::Private(_)))
}

struct Body<'a> {
    program: &'a Program,
    node: &'a Loop,
    size: u64,
    limit: u64,
    exits: u32,
    indexes_array: bool,
}

impl Body<'_> {
    /// Stops with `None` once the size is over the limit.
    fn measure(&mut self, block: &Block, times: u64) -> Option<()> {
        for node in &block.nodes {
            let (cost, inner_times) = match node {
                Node::Inst(inst) => (self.cost(&inst.op, &inst.args), 0),
                Node::Loop(inner) => (1, times * iterations(inner.max_trips.unwrap_or(ASSUMED_TRIPS))),
                _ => (1, times),
            };
            self.size += times * (cost + node.results().len() as u64 / 4);
            (self.size <= self.limit).then_some(())?;
            node.blocks().try_for_each(|inner| self.measure(inner, inner_times))?;
        }
        self.size += times * (block.exit.args().len() as u64 / 4);
        self.exits += u32::from(matches!(block.exit, Exit::Break(label, _) if label == self.node.label));
        (self.size <= self.limit).then_some(())
    }

    fn cost(&mut self, op: &Op, args: &[crate::ir::Value]) -> u64 {
        self.indexes_array |= is_private(op) && self.program.as_constant(args[0]).is_none();
        size_of(op)
    }
}
