//! Counts the iterations of a loop by running its counter.
//!
//! This covers any counter that starts at a constant, is advanced by arithmetic with constants, and is tested in every
//! iteration by an if that leaves the loop.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fold::fold;
use crate::ir::{Block, Exit, If, Inst, Label, Loop, Node, Program, Value};

/// Longer loops are taken to be of unknown length.
const MAX_TRIPS: u32 = 257;
/// The most instructions that a counter and its test may take.
const MAX_STEPS: usize = 12;
/// The most exits that are tried.
const MAX_TESTS: usize = 3;

/// How often the body starts at most. `constant` gives the values that are known when the loop is entered.
/// The caller knows that the body's own exit is its only `Continue`.
pub(super) fn count(program: &Program, node: &Loop, constant: &impl Fn(Value) -> Option<u64>) -> Option<u32> {
    let Exit::Continue(label, next) = &node.body.exit else {
        return None;
    };
    if *label != node.label || !node.initial.iter().any(|&value| constant(value).is_some()) {
        return None;
    }
    let mut spine = Spine {
        label: node.label,
        arithmetic: FxHashMap::default(),
        tests: Vec::new(),
    };
    spine.walk(&node.body, true);
    let trips = spine
        .tests
        .iter()
        .take(MAX_TESTS)
        .filter_map(|&(condition, leaves_on)| {
            let mut counter = Counter {
                program,
                node,
                next,
                spine: &spine,
                constant,
                values: Vec::new(),
                steps: vec![],
                params: vec![],
            };
            counter.run(condition, leaves_on)
        });
    trips.min()
}

/// The part of a body that every full iteration runs.
struct Spine<'a> {
    label: Label,
    arithmetic: FxHashMap<Value, &'a Inst>,
    /// Conditions, each with the value on which it ends the loop.
    tests: Vec<(Value, bool)>,
}

impl<'a> Spine<'a> {
    fn walk(&mut self, block: &'a Block, is_body: bool) {
        for node in &block.nodes {
            match node {
                Node::Inst(inst) if inst.op.is_arithmetic() => drop(self.arithmetic.insert(inst.results[0], inst)),
                Node::Inst(_) => {}
                Node::If(node) if let Some(leaves_on) = self.leaves_on(node) => {
                    self.tests.push((node.condition, leaves_on));
                }
                // From here on, the rest of a scope may be skipped.
                _ if !is_body => return,
                Node::Scope(node) => self.walk(&node.body, false),
                _ => {}
            }
        }
    }

    fn leaves_on(&self, node: &If) -> Option<bool> {
        let is_plain = |block: &Block| block.nodes.iter().all(|node| matches!(node, Node::Inst(_)));
        let leaves = |block: &Block| matches!(block.exit, Exit::Break(label, _) if label == self.label);
        match (&node.then.exit, &node.otherwise.exit) {
            _ if !is_plain(&node.then) || !is_plain(&node.otherwise) => None,
            (_, Exit::Yield(_)) if leaves(&node.then) => Some(true),
            (Exit::Yield(_), _) if leaves(&node.otherwise) => Some(false),
            _ => None,
        }
    }
}

/// The slice of the loop that one test depends on, as a little program over registers.
struct Counter<'a, F> {
    program: &'a Program,
    node: &'a Loop,
    next: &'a [Value],
    spine: &'a Spine<'a>,
    constant: &'a F,
    /// The registers.
    values: Vec<(Value, u64)>,
    /// Instructions in an order of evaluation, with the registers of their result and arguments.
    steps: Vec<(&'a Inst, usize, SmallVec<[usize; 3]>)>,
    /// The register of each parameter involved, and its position.
    params: Vec<(usize, usize)>,
}

impl<F: Fn(Value) -> Option<u64>> Counter<'_, F> {
    fn register(&mut self, value: Value) -> Option<usize> {
        if let Some(register) = self.values.iter().position(|&(each, _)| each == value) {
            return Some(register);
        }
        let register = self.values.len();
        if register > 3 * MAX_STEPS {
            return None;
        }
        self.values.push((value, 0));
        if let Some(&inst) = self.spine.arithmetic.get(&value) {
            let args = inst.args.iter().map(|&arg| self.register(arg)).collect::<Option<_>>()?;
            self.steps.push((inst, register, args));
        } else if let Some(position) = self.node.params.iter().position(|&param| param == value) {
            self.values[register].1 = (self.constant)(self.node.initial[position])?;
            self.params.push((register, position));
        } else {
            self.values[register].1 = (self.constant)(value)?;
        }
        Some(register)
    }

    fn run(&mut self, condition: Value, leaves_on: bool) -> Option<u32> {
        let condition = self.register(condition)?;
        let mut updates = Vec::new();
        while let Some(&(register, position)) = self.params.get(updates.len()) {
            updates.push((register, self.register(self.next[position])?, 0));
        }
        for trips in (1..=MAX_TRIPS).take_while(|_| self.steps.len() <= MAX_STEPS) {
            for (inst, result, args) in &self.steps {
                let bits: SmallVec<[u64; 3]> = args.iter().map(|&arg| self.values[arg].1).collect();
                let ty = self.program.ty(inst.results[0]);
                self.values[*result].1 = fold(&inst.op, self.program.ty(inst.args[0]), &bits, ty)? & ty.mask();
            }
            if (self.values[condition].1 != 0) == leaves_on {
                return Some(trips);
            }
            updates
                .iter_mut()
                .for_each(|(_, next, bits)| *bits = self.values[*next].1);
            updates
                .iter()
                .for_each(|&(register, _, bits)| self.values[register].1 = bits);
        }
        None
    }
}
