//! Copies the code that can follow a suspension.
//!
//! An if or a loop cannot be entered in its middle. So the rest of an arm becomes a scope, and so does the rest of an
//! iteration, which a whole copy of its loop then follows.

use std::mem::offset_of;

use rustc_hash::{FxHashMap, FxHashSet};

use super::store_control;
use super::survey::{Home, Place, Survey, VariableHome};
use crate::ir::tracing::{Control, FramePart, Request};
use crate::ir::{
    BinaryOp, Block, Exit, If, Inst, Label, Loop, Node, Op, Program, Scope, Space, Type, Value, Values, Variable,
};

/// What the jumps to a construct become.
#[derive(Clone, Copy)]
struct Targets {
    end: Label,
    /// For the rest of an iteration, the scope that `Continue` leaves.
    next: Option<Label>,
}

pub(super) struct Copier<'a> {
    program: &'a mut Program,
    survey: &'a Survey<'a>,
    /// The nodes that may still be copied.
    budget: usize,
    targets: FxHashMap<Label, Targets>,
    /// The new labels that some `Break` names.
    reached: FxHashSet<Label>,
    current: Continuation,
}

/// The state of one copy.
#[derive(Default)]
struct Continuation {
    /// What each old value has become.
    values: FxHashMap<Value, Value>,
    /// The old values that this continuation has defined, as far as they are visible. All others are saved already.
    unsaved: Vec<Value>,
    /// The code that brings back values and tables.
    prelude: Vec<Node>,
    filled_tables: FxHashSet<Variable>,
    is_resumed: bool,
}

impl<'a> Copier<'a> {
    pub fn new(program: &'a mut Program, survey: &'a Survey<'a>, budget: usize) -> Self {
        Self {
            program,
            survey,
            budget,
            targets: FxHashMap::default(),
            reached: FxHashSet::default(),
            current: Continuation::default(),
        }
    }

    /// What follows the suspension at `path`, or with no path the start of `body`. `None` if the budget is spent.
    pub fn continuation(&mut self, body: &Block, path: &[Place]) -> Option<Block> {
        self.current.is_resumed = !path.is_empty();
        let mut block = self.block(body, path);
        block.nodes.splice(..0, std::mem::take(&mut self.current).prelude);
        (self.budget > 0).then_some(block)
    }

    /// Copies a block, from `path` on if there is one.
    fn block(&mut self, block: &Block, path: &[Place]) -> Block {
        let visible = self.current.unsaved.len();
        let mut nodes = Vec::new();
        let (goes_on, rest) = match path {
            [] => (true, &block.nodes[..]),
            [suspension] => (true, suspension.later_nodes()),
            [place, inner @ ..] => (self.reenter(place.node(), inner, &mut nodes), place.later_nodes()),
        };
        let goes_on = goes_on && rest.iter().all(|node| self.node(node, &mut nodes));
        let exit = if goes_on { self.exit(&block.exit) } else { Exit::Return };
        self.current.unsaved.truncate(visible);
        Block { nodes, exit }
    }

    fn exit(&mut self, exit: &Exit) -> Exit {
        let args = self.values(exit.args());
        let label = match exit {
            Exit::Return => return Exit::Return,
            Exit::Yield(_) => return Exit::Yield(args),
            Exit::Break(label, _) => self.targets[label].end,
            Exit::Continue(label, _) => match self.targets[label] {
                Targets { next: Some(next), .. } => next,
                Targets { end, .. } => return Exit::Continue(end, args),
            },
        };
        self.reached.insert(label);
        Exit::Break(label, args)
    }

    /// Copies a node. Returns whether control can go on after it, as do the next two.
    fn node(&mut self, node: &Node, out: &mut Vec<Node>) -> bool {
        self.budget = self.budget.saturating_sub(1);
        let results = match node {
            _ if self.budget == 0 => None,
            Node::Inst(inst) if inst.op == Op::Suspend => {
                self.suspend(inst, out);
                None
            }
            Node::Inst(inst) => Some(self.inst(inst, out)),
            Node::If(node) => self.branch(node, out),
            Node::Scope(node) => {
                let label = self.retarget(node.label, None);
                let body = self.block(&node.body, &[]);
                self.scope(label, body, &node.results, out)
            }
            Node::Loop(node) => {
                let initial = self.values(&node.initial);
                self.repeat(node, initial, out)
            }
        };
        results.map(|results| self.bind(node.results(), &results)).is_some()
    }

    /// Copies the rest of a construct that holds the suspension at `path`.
    fn reenter(&mut self, node: &Node, path: &[Place], out: &mut Vec<Node>) -> bool {
        let (label, body) = match node {
            Node::Loop(node) => self.rest_of_loop(node, path),
            Node::Scope(node) => (self.retarget(node.label, None), self.block(&node.body, path)),
            _ => (self.program.new_label(), self.block(path[0].block, path)),
        };
        let results = self.scope(label, body, node.results(), out);
        results.map(|results| self.bind(node.results(), &results)).is_some()
    }

    /// The label and the body of a scope that does what is left of a loop.
    fn rest_of_loop(&mut self, node: &Loop, path: &[Place]) -> (Label, Block) {
        let next = self.program.new_label();
        let end = self.retarget(node.label, Some(next));
        let iteration = self.block(&node.body, path);
        let mut nodes = Vec::new();
        let params = self.scope(next, iteration, &node.params, &mut nodes);
        let results = params.and_then(|params| self.repeat(node, params, &mut nodes));
        let exit = results.map_or(Exit::Return, Exit::Yield);
        (end, Block { nodes, exit })
    }

    fn retarget(&mut self, old: Label, next: Option<Label>) -> Label {
        let end = self.program.new_label();
        self.targets.insert(old, Targets { end, next });
        end
    }

    /// Adds a scope. Gives its results if control can reach its end, as do the next two.
    fn scope(&mut self, label: Label, body: Block, like: &[Value], out: &mut Vec<Node>) -> Option<Values> {
        let ends = matches!(body.exit, Exit::Yield(_)) || self.reached.contains(&label);
        let results = self.fresh(like);
        out.push(Node::Scope(Box::new(Scope {
            label,
            body,
            results: results.clone(),
        })));
        ends.then_some(results)
    }

    fn branch(&mut self, node: &If, out: &mut Vec<Node>) -> Option<Values> {
        let copy = If {
            condition: self.value(node.condition),
            then: self.block(&node.then, &[]),
            otherwise: self.block(&node.otherwise, &[]),
            results: self.fresh(&node.results),
        };
        let ends = [&copy.then, &copy.otherwise].map(|arm| matches!(arm.exit, Exit::Yield(_)));
        let results = ends.contains(&true).then(|| copy.results.clone());
        out.push(Node::If(Box::new(copy)));
        results
    }

    fn repeat(&mut self, node: &Loop, initial: Values, out: &mut Vec<Node>) -> Option<Values> {
        let label = self.retarget(node.label, None);
        let visible = self.current.unsaved.len();
        let params = self.fresh(&node.params);
        self.bind(&node.params, &params);
        let body = self.block(&node.body, &[]);
        self.current.unsaved.truncate(visible);
        let results = self.fresh(&node.results);
        out.push(Node::Loop(Box::new(Loop {
            label,
            params,
            initial,
            body,
            results: results.clone(),
            ..*node
        })));
        self.reached.contains(&label).then_some(results)
    }

    fn inst(&mut self, inst: &Inst, out: &mut Vec<Node>) -> Values {
        let mut copy = self.renamed(inst);
        if let Op::Load(space) | Op::Store(space) = &mut copy.op
            && let Space::Private(variable) = *space
        {
            match self.survey.variable_homes.get(&variable) {
                Some(&VariableHome::Moved(start)) => {
                    *space = Space::Frame(FramePart::Variables);
                    copy.args[0] = self.moved(copy.args[0], start, out);
                }
                Some(VariableHome::Table(entries)) if self.current.needs_table(variable) => {
                    let store = |(&offset, &value)| Inst::new(Op::Store(*space), &[offset, value], &[]);
                    self.current.prelude.extend(entries.iter().map(store).map(Node::Inst));
                }
                _ => {}
            }
        }
        let results = copy.results.clone();
        out.push(Node::Inst(copy));
        results
    }

    fn renamed(&mut self, inst: &Inst) -> Inst {
        Inst {
            op: inst.op.clone(),
            args: self.values(&inst.args),
            results: self.fresh(&inst.results),
            ..*inst
        }
    }

    fn moved(&mut self, offset: Value, bytes: u32, out: &mut Vec<Node>) -> Value {
        if let Some(offset) = self.program.as_constant(offset) {
            return self.program.int(bytes.wrapping_add(offset as u32));
        }
        let sum = self.program.new_value(Type::I32);
        let args = [offset, self.program.int(bytes)];
        out.push(Node::Inst(Inst::new(Op::Binary(BinaryOp::IAdd), &args, &[sum])));
        sum
    }

    /// Completes the request, and saves what its continuation needs.
    fn suspend(&mut self, inst: &Inst, out: &mut Vec<Node>) {
        let site = self.survey.site_of.get(&std::ptr::from_ref(inst)).copied();
        let number = self.program.int(site.map_or(Request::END, |site| site as u32 + 1));
        out.push(store_control(
            self.program,
            offset_of!(Control, request.continuation) as u32,
            number,
        ));
        let Some(site) = site else { return };
        for value in &self.current.unsaved {
            if let Home::Saved { offset, until } = self.survey.homes[value]
                && self.survey.sites[site].time < until
            {
                out.push(store_control(self.program, offset, self.current.values[value]));
                self.budget = self.budget.saturating_sub(1);
            }
        }
    }

    fn fresh(&mut self, like: &[Value]) -> Values {
        like.iter()
            .map(|&value| self.program.new_value(self.program.ty(value)))
            .collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.current.values.insert(old, new);
            if let Some(Home::Saved { .. }) = self.survey.homes.get(&old) {
                self.current.unsaved.push(old);
            }
        }
    }

    fn values(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// What a value has become. One from before the suspension is brought back when it is first used.
    fn value(&mut self, value: Value) -> Value {
        if self.program.as_constant(value).is_some() {
            return value;
        } else if let Some(&new) = self.current.values.get(&value) {
            return new;
        }
        let inst = match self.survey.homes[&value] {
            Home::Recipe(inst) => self.renamed(inst),
            Home::Saved { offset, .. } => {
                let load = Op::Load(Space::Frame(FramePart::Control));
                Inst::new(load, &[self.program.int(offset)], &self.fresh(&[value]))
            }
        };
        let new = inst.results[0];
        self.current.prelude.push(Node::Inst(inst));
        self.current.values.insert(value, new);
        new
    }
}

impl Continuation {
    /// Whether the prelude has yet to fill a table. From now on it counts as filled.
    fn needs_table(&mut self, variable: Variable) -> bool {
        self.is_resumed && self.filled_tables.insert(variable)
    }
}
