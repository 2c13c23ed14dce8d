//! Finds the suspensions of a program, and decides how each value and variable outlives them.
//!
//! The nodes are numbered in program order, which gives each a *time*. A value is taken to be alive from its
//! definition to its last use, or to the end of a loop that uses it and does not define it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::ray::QUERY_SIZE;
use crate::ir::tracing::{Control, FramePart, FrameShape};
use crate::ir::{Block, Flags, Inst, Node, Op, Program, Space, Value, Variable};
use crate::passes::tables::Entries;

/// The most work that a continuation does to compute a value again. Such a value is the same in all lanes, which
/// one that is loaded from their frames is not known to be.
const MAX_RECIPE_COST: u64 = 256;
/// A ray query starts on a cache line.
const QUERY_ALIGNMENT: u32 = 64;

/// A node, by its block and its index there.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub block: &'a Block,
    pub index: usize,
}

impl<'a> Place<'a> {
    pub fn node(self) -> &'a Node {
        &self.block.nodes[self.index]
    }

    pub fn later_nodes(self) -> &'a [Node] {
        &self.block.nodes[self.index + 1..]
    }
}

/// A suspension after which there is more to do.
pub(super) struct Site<'a> {
    /// The constructs around it, outermost first, and then itself.
    pub path: Vec<Place<'a>>,
    pub time: u32,
}

/// How a continuation gets a value that was defined before its suspension.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    /// It runs this instruction again.
    Recipe(&'a Inst),
    /// At this offset of the frame's control part, for each suspension before this time.
    Saved { offset: u32, until: u32 },
}

/// How a private variable outlives a suspension.
#[derive(Clone, Copy)]
pub(super) enum VariableHome<'a> {
    /// It is filled again with these constants.
    Table(&'a Entries),
    /// It moves to this offset among the frame's variables.
    Moved(u32),
}

pub(super) struct Survey<'a> {
    /// In program order. The continuation of the first is number 1.
    pub sites: Vec<Site<'a>>,
    /// The index of each site, by the address of its instruction.
    pub site_of: FxHashMap<*const Inst, usize>,
    pub homes: FxHashMap<Value, Home<'a>>,
    pub variable_homes: FxHashMap<Variable, VariableHome<'a>>,
    pub frame: FrameShape,
}

impl<'a> Survey<'a> {
    /// `tables` has the entries of each variable that only ever holds constants.
    pub fn new(program: &Program, body: &'a Block, tables: &'a [Option<Entries>]) -> Self {
        let mut walker = Walker {
            program,
            survey: Survey {
                sites: Vec::new(),
                site_of: FxHashMap::default(),
                homes: FxHashMap::default(),
                variable_homes: FxHashMap::default(),
                frame: program.frame,
            },
            time: 0,
            path: Vec::new(),
            loops: Vec::new(),
            defined: Vec::new(),
            lives: vec![0..0; program.value_count()],
            variable_lives: vec![None; program.variables.len()],
            costs: FxHashMap::default(),
        };
        walker.block(body, false);
        walker.place_values();
        walker.place_queries();
        walker.place_variables(tables);
        walker.survey.frame.continuations = walker.survey.sites.len() as u32;
        walker.survey
    }

    fn suspends_within(&self, times: &Range<u32>) -> bool {
        let first = self.sites.partition_point(|site| site.time < times.start);
        self.sites.get(first).is_some_and(|site| site.time < times.end)
    }
}

/// A loop that the walk is inside, with what stays alive until its end.
struct OpenLoop {
    start: u32,
    values: Vec<Value>,
    variables: Vec<Variable>,
}

struct Walker<'a, 'p> {
    program: &'p Program,
    survey: Survey<'a>,
    time: u32,
    path: Vec<Place<'a>>,
    loops: Vec<OpenLoop>,
    /// All values, in the order of their definitions.
    defined: Vec<Value>,
    lives: Vec<Range<u32>>,
    variable_lives: Vec<Option<Range<u32>>>,
    /// For the values that are the same in all invocations and have a recipe, the work of that.
    costs: FxHashMap<Value, u64>,
}

fn has_effect(node: &Node) -> bool {
    let mut found = false;
    node.for_each_inst(&mut |inst| found |= inst.op.has_effect());
    found
}

impl<'a> Walker<'a, '_> {
    /// `is_followed` says whether anything with an effect may run after the block.
    fn block(&mut self, block: &'a Block, is_followed: bool) {
        let last_effect = block.nodes.iter().rposition(has_effect).unwrap_or(0);
        for (index, node) in block.nodes.iter().enumerate() {
            self.path.push(Place { block, index });
            self.node(node, is_followed || index < last_effect);
            self.path.pop();
        }
        self.read(block.exit.args());
    }

    fn node(&mut self, node: &'a Node, is_followed: bool) {
        self.read(node.args());
        match node {
            Node::Inst(inst) => self.inst(inst, is_followed),
            Node::Loop(node) => {
                self.define(&node.params);
                self.loops.push(OpenLoop {
                    start: self.time,
                    values: Vec::new(),
                    variables: Vec::new(),
                });
                self.block(&node.body, true);
                self.end_loop();
            }
            _ => node.blocks().for_each(|inner| self.block(inner, is_followed)),
        }
        self.define(node.results());
    }

    fn inst(&mut self, inst: &'a Inst, is_followed: bool) {
        match inst.op {
            Op::Suspend if is_followed => {
                self.survey.site_of.insert(inst, self.survey.sites.len());
                self.survey.sites.push(Site {
                    path: self.path.clone(),
                    time: self.time,
                });
            }
            Op::Load(Space::Private(variable)) | Op::Store(Space::Private(variable)) => self.access(variable),
            _ => self.note_recipe(inst),
        }
    }

    fn note_recipe(&mut self, inst: &'a Inst) {
        let &[result] = &inst.results[..] else { return };
        let is_fixed = inst.op.is_pure() || matches!(inst.op, Op::Load(_)) && inst.flags.contains(Flags::READ_ONLY);
        let cost_of = |arg: &Value| (self.program.as_constant(*arg).map(|_| 0)).or(self.costs.get(arg).copied());
        let of_args: Option<u64> = inst.args.iter().map(cost_of).sum();
        let cost = of_args.map(|cost| cost + inst.op.cost().max(1));
        if let Some(cost @ ..=MAX_RECIPE_COST) = cost
            && is_fixed
            && !inst.flags.contains(Flags::VOLATILE)
        {
            self.survey.homes.insert(result, Home::Recipe(inst));
            // What is computed from an input differs between lanes, and is quicker to save.
            if inst.op != Op::Load(Space::Frame(FramePart::Control)) {
                self.costs.insert(result, cost);
            }
        }
    }

    fn define(&mut self, values: &[Value]) {
        self.time += 1;
        for &value in values {
            self.lives[value.index()] = self.time..self.time;
            self.defined.push(value);
        }
    }

    fn read(&mut self, values: &[Value]) {
        self.time += 1;
        for &value in values {
            let life = &mut self.lives[value.index()];
            life.end = self.time;
            let defining = self.loops.partition_point(|open| open.start <= life.start);
            if let Some(open) = self.loops.get_mut(defining) {
                open.values.push(value);
            }
        }
    }

    fn access(&mut self, variable: Variable) {
        let start = self.loops.first().map_or(self.time, |open| open.start);
        self.variable_lives[variable.index()].get_or_insert(start..start).end = self.time;
        if let Some(open) = self.loops.first_mut() {
            open.variables.push(variable);
        }
    }

    fn end_loop(&mut self) {
        let OpenLoop { values, variables, .. } = self.loops.pop().expect("a loop is open");
        for value in values {
            self.lives[value.index()].end = self.time;
        }
        for variable in variables {
            if let Some(life) = &mut self.variable_lives[variable.index()] {
                life.end = self.time;
            }
        }
    }

    /// Values that are defined together lie together, so that they are saved together.
    fn place_values(&mut self) {
        for &value in &self.defined {
            let life = &self.lives[value.index()];
            if self.survey.suspends_within(life) && !self.survey.homes.contains_key(&value) {
                let offset = size_of::<Control>() as u32 + self.survey.frame.saved;
                self.survey.frame.saved += self.program.ty(value).bytes().max(4);
                self.survey.homes.insert(
                    value,
                    Home::Saved {
                        offset,
                        until: life.end,
                    },
                );
            }
        }
    }

    fn place_queries(&mut self) {
        if self.program.ray_queries > 0 && !self.survey.sites.is_empty() {
            let frame = &mut self.survey.frame;
            let start = (size_of::<Control>() as u32 + frame.saved).next_multiple_of(QUERY_ALIGNMENT);
            frame.query_offset = Some(start);
            frame.saved = start + self.program.ray_queries * QUERY_SIZE - size_of::<Control>() as u32;
        }
    }

    fn place_variables(&mut self, tables: &'a [Option<Entries>]) {
        for (index, life) in self.variable_lives.iter().enumerate() {
            if !life.as_ref().is_some_and(|life| self.survey.suspends_within(life)) {
                continue;
            }
            let home = tables[index].as_ref().map(VariableHome::Table).unwrap_or_else(|| {
                let offset = self.survey.frame.variables;
                self.survey.frame.variables = offset.saturating_add(self.program.variables[index].size);
                VariableHome::Moved(offset)
            });
            self.survey.variable_homes.insert(Variable(index as u32), home);
        }
    }
}
