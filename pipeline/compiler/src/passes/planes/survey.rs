//! Finds the *tiles* of shared memory: the ranges of bytes that no access can leave, with the accesses to each.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::analysis::Linears;
use crate::ir::{BinaryOp, Block, CompareOp, Exit, If, Inst, Loop, Node, Op, Program, Space, Value};
use crate::passes::bounds::{Bounds, POSITIVE};

/// The iterations assumed of a loop of unknown length.
const ASSUMED_TRIPS: u32 = 8;

/// `value * factor`, where `value` is at most `bound`.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub value: Value,
    pub factor: u32,
    pub bound: u32,
}

/// An access to shared memory.
pub(super) struct Access {
    /// Its number among those accesses, in program order.
    pub number: usize,
    /// The sum of the terms and of `reach.start`.
    pub offset: Value,
    pub terms: Vec<Term>,
    /// The bytes that it may touch.
    pub reach: Range<u32>,
    /// Whether it stays within one aligned word.
    pub is_word: bool,
    pub is_load: bool,
    /// About how often an invocation runs it.
    pub weight: u32,
}

pub(super) struct Tile {
    pub bytes: Range<u32>,
    pub accesses: Vec<Access>,
}

/// The offset of an access to shared memory; `None` for any other instruction.
pub(super) fn shared_offset(inst: &Inst) -> Option<Value> {
    match inst.op {
        Op::Load(Space::Shared) | Op::Store(Space::Shared) | Op::Atomic(Space::Shared, _) => Some(inst.args[0]),
        _ => None,
    }
}

/// The tiles of a program; `None` if some access cannot be shown to stay inside shared memory.
pub(super) fn tiles(program: &Program) -> Option<Vec<Tile>> {
    let mut survey = Survey {
        program,
        linears: Linears::new(program),
        bounds: Bounds::new(program),
        definitions: FxHashMap::default(),
        accesses: Vec::new(),
    };
    program.body.for_each_inst(&mut |inst| {
        if matches!(inst.op, Op::Compare(_) | Op::Binary(BinaryOp::IAdd)) {
            survey.definitions.insert(inst.results[0], inst);
        }
    });
    survey.block(&program.body, None, 1)?;
    survey.accesses.sort_by_key(|access| access.reach.start);
    let mut tiles: Vec<Tile> = Vec::new();
    for access in survey.accesses {
        match tiles.last_mut() {
            Some(tile) if access.reach.start < tile.bytes.end => {
                tile.bytes.end = tile.bytes.end.max(access.reach.end);
                tile.accesses.push(access);
            }
            _ => tiles.push(Tile {
                bytes: access.reach.clone(),
                accesses: vec![access],
            }),
        }
    }
    Some(tiles)
}

struct Survey<'a> {
    program: &'a Program,
    linears: Linears<'a>,
    bounds: Bounds,
    /// Those of comparisons and sums.
    definitions: FxHashMap<Value, &'a Inst>,
    accesses: Vec<Access>,
}

impl Survey<'_> {
    /// Walks a block that is entered only where `condition` holds.
    fn block(&mut self, block: &Block, condition: Option<Value>, weight: u32) -> Option<()> {
        let mut earlier_bounds = Vec::new();
        earlier_bounds.extend(condition.and_then(|condition| self.assume(condition)));
        for node in &block.nodes {
            match node {
                Node::Inst(inst) => self.inst(inst, weight)?,
                Node::Scope(node) => self.block(&node.body, None, weight)?,
                Node::If(node) => {
                    self.block(&node.then, Some(node.condition), weight)?;
                    self.block(&node.otherwise, None, weight)?;
                    if leaves_otherwise(node) {
                        earlier_bounds.extend(self.assume(node.condition));
                    }
                }
                Node::Loop(node) => {
                    self.bound_counters(node);
                    let trips = node.max_trips.unwrap_or(ASSUMED_TRIPS);
                    self.block(&node.body, None, weight.saturating_mul(trips))?;
                }
            }
        }
        for (value, bound) in earlier_bounds.into_iter().rev() {
            self.bounds.set(value, bound);
        }
        Some(())
    }

    /// Tightens the bound that a true condition limits, and gives that value with its earlier bound.
    fn assume(&mut self, condition: Value) -> Option<(Value, u32)> {
        let test = self.definitions.get(&condition)?;
        let (value, limit) = (test.args[0], self.bounds.of(test.args[1]));
        let earlier = self.bounds.of(value);
        let are_positive = earlier.max(limit) <= POSITIVE;
        let bound = match test.op {
            Op::Compare(CompareOp::ULt) => limit.saturating_sub(1),
            Op::Compare(CompareOp::SLt) if are_positive => limit.saturating_sub(1),
            Op::Compare(CompareOp::ULe | CompareOp::IEq) => limit,
            Op::Compare(CompareOp::SLe) if are_positive => limit,
            _ => return None,
        };
        self.bounds.set(value, bound.min(earlier));
        Some((value, earlier))
    }

    /// Bounds the parameters that a counted loop raises by a constant.
    fn bound_counters(&mut self, node: &Loop) {
        let mut continues = Vec::new();
        node.body.for_each_block(&mut |block| match &block.exit {
            Exit::Continue(label, args) if *label == node.label => continues.push(args),
            _ => {}
        });
        let (Some(trips), &[next]) = (node.max_trips, &continues[..]) else {
            return;
        };
        for ((&param, &initial), next) in node.params.iter().zip(&node.initial).zip(next) {
            if let Some(sum) = self.definitions.get(next)
                && sum.op == Op::Binary(BinaryOp::IAdd)
                && sum.args[0] == param
                && let Some(step) = self.program.as_constant(sum.args[1])
            {
                let rise = (step as u32).saturating_mul(trips.saturating_sub(1));
                self.bounds.set(param, self.bounds.of(initial).saturating_add(rise));
            }
        }
    }

    fn inst(&mut self, inst: &Inst, weight: u32) -> Option<()> {
        self.bounds.note(self.program, inst);
        let Some(offset) = shared_offset(inst) else {
            // A matrix counts on the order that shared memory has.
            let has_matrix = inst.matrix_places().iter().any(|place| place.space == Space::Shared);
            return (!has_matrix).then_some(());
        };
        let bytes = self.program.ty(*inst.results.first().or(inst.args.last())?).bytes();
        let linear = self.linears.of(offset);
        let term = |&(value, factor): &(Value, u32)| Term {
            value,
            factor,
            bound: self.bounds.of(value),
        };
        let terms: Vec<Term> = linear.terms.iter().map(term).collect();
        // Where this sum cannot wrap, the offset is no less than its constant.
        let add = |sum: u32, term: &Term| sum.checked_add(term.bound.checked_mul(term.factor)?);
        let last = terms.iter().try_fold(linear.constant, add)?;
        let last = last.min(self.bounds.of(offset)).max(linear.constant);
        let end = last.checked_add(bytes).filter(|&end| end <= self.program.shared_size)?;
        let is_aligned = linear.constant.is_multiple_of(4) && terms.iter().all(|term| term.factor.is_multiple_of(4));
        self.accesses.push(Access {
            number: self.accesses.len(),
            offset,
            terms,
            reach: linear.constant..end,
            is_word: is_aligned && bytes <= 4,
            is_load: inst.op == Op::Load(Space::Shared),
            weight,
        });
        Some(())
    }
}

/// Whether what follows an if runs only where its condition holds.
fn leaves_otherwise(node: &If) -> bool {
    !matches!(node.otherwise.exit, Exit::Yield(_))
}
