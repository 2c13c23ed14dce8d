//! Counts the iterations of a loop by running its counter.
//!
//! This covers any counter that starts at a constant, is advanced by arithmetic with constants, and is tested in every
//! iteration by an if that leaves the loop. The counter and its limit may also start at small values that are not
//! constant, as in `for (i = id; i < 1024; i += 256)`, if the test comes out the same for all of those.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::bounds::Span;
use crate::ir::fold::fold;
use crate::ir::{BinaryOp, Block, Exit, If, Inst, Label, Loop, Node, Op, Program, Type, Value};

/// Longer loops are taken to be of unknown length.
const MAX_TRIPS: u32 = 257;
/// The most instructions that a counter and its test may take.
const MAX_STEPS: usize = 12;
/// The most iterations in which only some invocations may leave.
const MAX_UNDECIDED: u32 = 1;
/// The most exits that are tried.
const MAX_TESTS: usize = 3;

/// How often the body starts at most. `known` tells of the values that exist when the loop is entered.
/// The caller knows that the body's own exit is its only `Continue`.
pub(super) fn count(program: &Program, node: &Loop, known: &impl Fn(Value) -> Option<Span>) -> Option<u32> {
    let Exit::Continue(label, next) = &node.body.exit else {
        return None;
    };
    if *label != node.label {
        return None;
    }
    let mut spine = Spine {
        label: node.label,
        arithmetic: FxHashMap::default(),
        inside: FxHashSet::default(),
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
                known,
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
    /// The other results, apart from system values.
    inside: FxHashSet<Value>,
    /// Conditions, each with the value on which it ends the loop.
    tests: Vec<(Value, bool)>,
}

impl<'a> Spine<'a> {
    fn walk(&mut self, block: &'a Block, is_body: bool) {
        for node in &block.nodes {
            if !matches!(node, Node::Inst(inst) if inst.op.is_arithmetic() || matches!(inst.op, Op::System(_))) {
                self.inside.extend(node.results());
            }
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
    known: &'a F,
    /// The registers.
    values: Vec<(Value, Span)>,
    /// Instructions in an order of evaluation, with the registers of their result and arguments.
    steps: Vec<(&'a Inst, usize, SmallVec<[usize; 3]>)>,
    /// The register of each parameter involved, and its position.
    params: Vec<(usize, usize)>,
}

impl<F: Fn(Value) -> Option<Span>> Counter<'_, F> {
    fn register(&mut self, value: Value) -> Option<usize> {
        if let Some(register) = self.values.iter().position(|&(each, _)| each == value) {
            return Some(register);
        }
        let register = self.values.len();
        if register > 3 * MAX_STEPS {
            return None;
        }
        self.values.push((value, Span::constant(0)));
        if let Some(&inst) = self.spine.arithmetic.get(&value) {
            let args = inst.args.iter().map(|&arg| self.register(arg)).collect::<Option<_>>()?;
            self.steps.push((inst, register, args));
        } else if let Some(position) = self.node.params.iter().position(|&param| param == value) {
            self.values[register].1 = (self.known)(self.node.initial[position])?;
            self.params.push((register, position));
        } else {
            // What the body makes in another way differs from one iteration to the next.
            let is_fixed = |span: &Span| span.base.is_none() || !self.spine.inside.contains(&value);
            self.values[register].1 = (self.known)(value).filter(is_fixed)?;
        }
        Some(register)
    }

    fn evaluate(&self, inst: &Inst, args: &[Span]) -> Option<Span> {
        let (from, to) = (self.program.ty(inst.args[0]), self.program.ty(inst.results[0]));
        let bits: Option<SmallVec<[u64; 3]>> = args.iter().map(|arg| arg.as_constant()).collect();
        match (bits, &inst.op, from) {
            (Some(bits), op, _) => Some(Span::constant(fold(op, from, &bits, to)? & to.mask())),
            (None, Op::Binary(BinaryOp::IAdd), Type::I32) => args[0].plus(args[1]),
            (None, &Op::Compare(op), Type::I32) => Some(Span::constant(args[0].compare(op, args[1])?.into())),
            _ => None,
        }
    }

    fn run(&mut self, condition: Value, leaves_on: bool) -> Option<u32> {
        let condition = self.register(condition)?;
        let mut updates = Vec::new();
        while let Some(&(register, position)) = self.params.get(updates.len()) {
            updates.push((register, self.register(self.next[position])?, Span::constant(0)));
        }
        let mut undecided = 0;
        for trips in (1..=MAX_TRIPS).take_while(|_| self.steps.len() <= MAX_STEPS) {
            for (inst, result, args) in &self.steps {
                let args: SmallVec<[Span; 3]> = args.iter().map(|&arg| self.values[arg].1).collect();
                self.values[*result].1 = match self.evaluate(inst, &args) {
                    Some(span) => span,
                    None if *result == condition && undecided < MAX_UNDECIDED => {
                        undecided += 1;
                        Span::constant((!leaves_on).into())
                    }
                    None => return None,
                };
            }
            if (self.values[condition].1.as_constant()? != 0) == leaves_on {
                return Some(trips);
            }
            updates
                .iter_mut()
                .for_each(|(_, next, span)| *span = self.values[*next].1);
            updates
                .iter()
                .for_each(|&(register, _, span)| self.values[register].1 = span);
        }
        None
    }
}
