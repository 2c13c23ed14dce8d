//! Turns private variables into SSA values.
//!
//! A variable is promoted if every access to it has a constant offset. Each offset is a *slot*. A slot that a construct
//! assigns becomes a result of it, and a parameter if it is a loop, unless the slot is dead there. Liveness is one
//! interval for each slot, over the nodes numbered in program order. A slot that was never stored to reads as zero.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Exit, Inst, Node, Op, Program, Space, Type, Value, Values, Variable};

/// Promotion is given up where it would add more arguments to exits than this.
const MAX_ARGUMENTS: usize = 1 << 22;

/// Returns whether anything changed.
pub(super) fn run(program: &mut Program) -> bool {
    let mut survey = Survey::new(program);
    survey.block(program, &program.body);
    if survey
        .variables
        .iter()
        .all(|variable| variable.loaded && variable.pinned || !variable.accessed)
    {
        return false;
    }
    let mut liveness = Liveness {
        survey,
        time: 0,
        access: 0,
        open: Vec::new(),
        loops: Vec::new(),
    };
    liveness.block(&program.body);
    let survey = liveness.survey;

    let mut plan = Plan {
        survey: &survey,
        time: 0,
        access: 0,
        constructs: Vec::new(),
        arguments: 0,
    };
    plan.block(&program.body, &mut Vec::new());
    if plan.arguments > MAX_ARGUMENTS {
        return false;
    }
    let mut body = std::mem::take(&mut program.body);
    let mut rewriter = Rewriter {
        survey: &survey,
        constructs: &plan.constructs,
        construct: 0,
        access: 0,
        by_label: vec![0; program.label_count()],
        current: vec![None; survey.slots.len()],
        undo: Vec::new(),
        replacements: (0..program.value_count() as u32).map(Value).collect(),
        program,
    };
    rewriter.block(&mut body, &[]);
    program.body = body;
    true
}

fn accessed_variable(inst: &Inst) -> Option<Variable> {
    match inst.op {
        Op::Load(Space::Private(variable)) | Op::Store(Space::Private(variable)) => Some(variable),
        _ => None,
    }
}

#[derive(Clone, Copy, Default)]
struct VariableUse {
    accessed: bool,
    loaded: bool,
    /// It has to stay in memory.
    pinned: bool,
}

struct Slot {
    ty: Type,
    /// The slot is dead outside `live_from..=live_to`.
    live_from: u32,
    live_to: u32,
    /// The time and the block of a store that comes before everything in the rest of that block.
    store: Option<(u32, usize)>,
}

/// The slots, and what is known of each label.
struct Survey {
    variables: Vec<VariableUse>,
    slots: Vec<Slot>,
    slot_at: FxHashMap<(Variable, u64), usize>,
    /// For each private access in program order, its slot. Meaningless for pinned variables.
    accesses: Vec<usize>,
    end_times: Vec<u32>,
    jumps: Vec<usize>,
    time: u32,
}

impl Survey {
    fn new(program: &Program) -> Self {
        Self {
            variables: vec![VariableUse::default(); program.variables.len()],
            slots: Vec::new(),
            slot_at: FxHashMap::default(),
            accesses: Vec::new(),
            end_times: vec![0; program.label_count()],
            jumps: vec![0; program.label_count()],
            time: 0,
        }
    }

    fn block(&mut self, program: &Program, block: &Block) {
        for node in &block.nodes {
            self.time += 1;
            if let Node::Inst(inst) = node {
                accessed_variable(inst)
                    .into_iter()
                    .for_each(|variable| self.access(program, inst, variable));
                for variable in inst.matrix_variables() {
                    let usage = &mut self.variables[variable.index()];
                    (usage.loaded, usage.pinned) = (true, true);
                }
                continue;
            }
            node.blocks().for_each(|inner| self.block(program, inner));
            self.time += 1;
            if let Node::Loop(node) = node {
                self.end_times[node.label.index()] = self.time;
            }
        }
        if let Exit::Break(label, _) | Exit::Continue(label, _) = block.exit {
            self.jumps[label.index()] += 1;
        }
    }

    fn access(&mut self, program: &Program, inst: &Inst, variable: Variable) {
        let ty = program.ty(*inst.results.first().unwrap_or_else(|| &inst.args[1]));
        let size = program.variables[variable.index()].size;
        let offset = program
            .as_constant(inst.args[0])
            .filter(|offset| offset + u64::from(ty.bytes()) <= size.into());
        let slot = offset.map(|offset| {
            *self.slot_at.entry((variable, offset)).or_insert_with(|| {
                self.slots.push(Slot {
                    ty,
                    live_from: u32::MAX,
                    live_to: 0,
                    store: None,
                });
                self.slots.len() - 1
            })
        });
        let usage = &mut self.variables[variable.index()];
        usage.accessed = true;
        usage.loaded |= !inst.results.is_empty();
        usage.pinned |= slot.is_none_or(|slot| self.slots[slot].ty != ty);
        self.accesses.push(slot.unwrap_or(0));
    }

    /// The slot that `inst` accesses, if it is promoted. `access` counts the private accesses so far.
    fn slot(&self, inst: &Inst, access: &mut usize) -> Option<usize> {
        let variable = accessed_variable(inst)?;
        *access += 1;
        (!self.variables[variable.index()].pinned).then(|| self.accesses[*access - 1])
    }
}

/// Finds the interval of each slot.
struct Liveness {
    survey: Survey,
    time: u32,
    access: usize,
    /// By block, in program order: whether the walk is still inside it.
    open: Vec<bool>,
    /// The start and end times of the enclosing loops.
    loops: Vec<(u32, u32)>,
}

impl Liveness {
    fn block(&mut self, block: &Block) {
        let this = self.open.len();
        self.open.push(true);
        for node in &block.nodes {
            self.time += 1;
            if let Node::Inst(inst) = node {
                let slot = self.survey.slot(inst, &mut self.access);
                slot.into_iter()
                    .for_each(|slot| self.access(slot, inst.results.is_empty(), this));
                continue;
            }
            let depth = self.loops.len();
            if let Node::Loop(node) = node {
                self.loops.push((self.time, self.survey.end_times[node.label.index()]));
            }
            node.blocks().for_each(|inner| self.block(inner));
            self.loops.truncate(depth);
            self.time += 1;
        }
        self.open[this] = false;
    }

    fn access(&mut self, slot: usize, is_store: bool, block: usize) {
        let slot = &mut self.survey.slots[slot];
        slot.store = slot.store.filter(|&(_, block)| self.open[block]);
        if is_store {
            slot.store.get_or_insert((self.time, block));
            return;
        }
        let from = slot.store.map_or(0, |(time, _)| time);
        let around = self.loops.get(self.loops.partition_point(|&(start, _)| start < from));
        slot.live_from = slot.live_from.min(from);
        slot.live_to = slot.live_to.max(around.map_or(self.time, |&(_, end)| end));
    }
}

#[derive(Default)]
struct Carried {
    results: Vec<usize>,
    params: Vec<usize>,
}

/// Finds the slots that each construct carries, in program order.
struct Plan<'a> {
    survey: &'a Survey,
    time: u32,
    access: usize,
    constructs: Vec<Carried>,
    arguments: usize,
}

impl Plan<'_> {
    fn block(&mut self, block: &Block, assigned: &mut Vec<usize>) {
        for node in &block.nodes {
            self.time += 1;
            match node {
                Node::Inst(inst) => {
                    assigned.extend(
                        self.survey
                            .slot(inst, &mut self.access)
                            .filter(|_| inst.results.is_empty()),
                    );
                }
                _ if self.arguments > MAX_ARGUMENTS => return,
                _ => self.construct(node, assigned),
            }
        }
    }

    fn construct(&mut self, node: &Node, outer: &mut Vec<usize>) {
        let index = self.constructs.len();
        let start = self.time;
        self.constructs.push(Carried::default());
        let mut assigned = Vec::new();
        node.blocks().for_each(|inner| self.block(inner, &mut assigned));
        self.time += 1;
        assigned.sort_unstable();
        assigned.dedup();

        let slots = &self.survey.slots;
        let live = |from, to| {
            assigned
                .iter()
                .copied()
                .filter(move |&s| slots[s].live_from < from && slots[s].live_to >= to)
        };
        let carried = &mut self.constructs[index];
        carried.results.extend(live(self.time, self.time + 1));
        let jumps = match node {
            Node::Loop(node) => {
                carried.params.extend(live(start, self.time));
                self.survey.jumps[node.label.index()]
            }
            Node::Scope(node) => self.survey.jumps[node.label.index()],
            _ => 0,
        };
        self.arguments += (jumps + 2) * (carried.results.len() + carried.params.len());
        outer.extend(&carried.results);
    }
}

struct Rewriter<'a> {
    program: &'a mut Program,
    survey: &'a Survey,
    constructs: &'a [Carried],
    construct: usize,
    access: usize,
    by_label: Vec<usize>,
    current: Vec<Option<Value>>,
    undo: Vec<(usize, Option<Value>)>,
    replacements: Vec<Value>,
}

impl<'a> Rewriter<'a> {
    fn read(&mut self, slot: usize) -> Value {
        self.current[slot].unwrap_or_else(|| self.program.constant(self.survey.slots[slot].ty, 0))
    }

    fn write(&mut self, slot: usize, value: Value) {
        self.undo.push((slot, self.current[slot].replace(value)));
    }

    fn pass(&mut self, slots: &[usize], args: &mut Values) {
        args.extend(slots.iter().map(|&slot| self.read(slot)));
    }

    fn receive(&mut self, slots: &[usize], values: &mut Values) {
        for &slot in slots {
            let value = self.program.new_value(self.survey.slots[slot].ty);
            self.write(slot, value);
            values.push(value);
        }
    }

    fn replace(&self, args: &mut [Value]) {
        args.iter_mut().for_each(|arg| *arg = self.replacements[arg.index()]);
    }

    fn block(&mut self, block: &mut Block, yielded: &[usize]) {
        let mark = self.undo.len();
        block.nodes.retain_mut(|node| self.node(node));
        self.replace(block.exit.args_mut());
        let constructs = self.constructs;
        match &mut block.exit {
            Exit::Yield(args) => self.pass(yielded, args),
            Exit::Break(label, args) => self.pass(&constructs[self.by_label[label.index()]].results, args),
            Exit::Continue(label, args) => self.pass(&constructs[self.by_label[label.index()]].params, args),
            Exit::Return => {}
        }
        for (slot, value) in self.undo.drain(mark..).rev() {
            self.current[slot] = value;
        }
    }

    fn next_construct(&mut self) -> &'a Carried {
        self.construct += 1;
        &self.constructs[self.construct - 1]
    }

    /// Returns whether the node stays.
    fn node(&mut self, node: &mut Node) -> bool {
        self.replace(node.args_mut());
        match node {
            Node::Inst(inst) => return self.inst(inst),
            Node::If(node) => {
                let carried = self.next_construct();
                self.block(&mut node.then, &carried.results);
                self.block(&mut node.otherwise, &carried.results);
                self.receive(&carried.results, &mut node.results);
            }
            Node::Scope(node) => {
                self.by_label[node.label.index()] = self.construct;
                let carried = self.next_construct();
                self.block(&mut node.body, &carried.results);
                self.receive(&carried.results, &mut node.results);
            }
            Node::Loop(node) => {
                self.by_label[node.label.index()] = self.construct;
                let carried = self.next_construct();
                self.pass(&carried.params, &mut node.initial);
                let mark = self.undo.len();
                self.receive(&carried.params, &mut node.params);
                self.block(&mut node.body, &[]);
                for (slot, value) in self.undo.drain(mark..) {
                    self.current[slot] = value;
                }
                self.receive(&carried.results, &mut node.results);
            }
        }
        true
    }

    fn inst(&mut self, inst: &Inst) -> bool {
        let Some(slot) = self.survey.slot(inst, &mut self.access) else {
            return accessed_variable(inst).is_none_or(|variable| self.survey.variables[variable.index()].loaded);
        };
        match inst.results.first() {
            Some(result) => self.replacements[result.index()] = self.read(slot),
            None => self.write(slot, inst.args[1]),
        }
        false
    }
}
