//! Splits a compute shader at its barriers.
//!
//! A construct is *outer* if it holds a barrier, or if the whole workgroup can leave it for an outer target at once.
//! Outer constructs run once for the workgroup. The other nodes of their blocks form *regions*, each of which becomes
//! a loop over the subgroups. The plan says how each value gets from the region that defines it to those that use it.

use compiler::ir::analysis::{Analysis, ExitTarget};
use compiler::ir::{Block, Exit, Flags, Inst, Label, Loop, Node, Op, Program, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::carry::{Home, RECOMPUTE_SCALAR, cost_of_args};
use crate::lower::value::word_count;

/// The work on vectors that is done again in each region rather than saved and loaded.
const RECOMPUTE_VECTOR: u64 = 4;

/// One step of an outer block.
pub(super) enum Step<'a> {
    /// An instruction whose results are `Home::Outer`.
    Once(&'a Inst),
    /// A node of the current region.
    Inner(&'a Node),
    Barrier,
    Construct(&'a Node),
}

pub(super) struct Plan<'a> {
    program: &'a Program,
    lanes: &'a Analysis,
    pub group: &'a Analysis,
    width: u32,
    outer: FxHashSet<*const Node>,
    /// `None` for a value that stays within its region.
    pub homes: Vec<Option<Home<'a>>>,
    /// Where the next value of a loop's scalar parameter waits while other lanes finish the iteration.
    pub pending: FxHashMap<Value, u32>,
    /// Where it is saved which outer target each lane waits at, if lanes can wait at all.
    pub parking: Option<u32>,
    /// The saved bytes of each subgroup.
    pub size: u32,
}

/// Where a value is defined and last used. Positions count nodes and exits in program order.
#[derive(Clone, Copy)]
struct Life {
    region: u32,
    defined: u32,
    last_use: u32,
    crosses: bool,
    within: Option<Label>,
}

#[derive(Default)]
struct Survey<'a> {
    lives: FxHashMap<Value, Life>,
    order: Vec<Value>,
    region: u32,
    position: u32,
    loops: Vec<&'a Loop>,
    /// Arguments of a continue, with their parameters and loops.
    carried: Vec<(Value, Value, Label)>,
    parks: bool,
}

impl Survey<'_> {
    fn read(&mut self, value: Value) {
        if let Some(life) = self.lives.get_mut(&value) {
            life.last_use = self.position;
            life.crosses |= life.region != self.region;
        }
    }

    fn define(&mut self, values: &[Value], crosses: bool) {
        let region = self.region;
        let position = self.position;
        let within = self.loops.last().map(|node| node.label);
        let life = Life {
            region,
            defined: position,
            last_use: position,
            crosses,
            within,
        };
        self.lives.extend(values.iter().map(|&value| (value, life)));
        self.order.extend(values);
    }
}

/// The targets outside a node that its exits lead to.
fn escapes(node: &Node) -> Vec<ExitTarget> {
    let mut inside = FxHashSet::default();
    let mut targets = Vec::new();
    let label = |node: &Node| match node {
        Node::Loop(node) => Some(node.label),
        Node::Scope(node) => Some(node.label),
        _ => None,
    };
    inside.extend(label(node));
    for block in node.blocks() {
        block.for_each_block(&mut |block| {
            inside.extend(block.nodes.iter().filter_map(label));
            targets.extend(match block.exit {
                Exit::Break(label, _) if !inside.contains(&label) => Some(ExitTarget::Break(label)),
                Exit::Continue(label, _) if !inside.contains(&label) => Some(ExitTarget::Continue(label)),
                Exit::Return => Some(ExitTarget::Return),
                _ => None,
            });
        });
    }
    targets
}

impl<'a> Plan<'a> {
    /// Plans for a routine `width` lanes wide, given the analyses across its lanes and across the workgroup.
    pub fn new(program: &'a Program, lanes: &'a Analysis, group: &'a Analysis, width: u32) -> Self {
        let (outer, homes, pending) = (
            FxHashSet::default(),
            vec![None; program.value_count()],
            FxHashMap::default(),
        );
        let mut plan = Plan {
            program,
            lanes,
            group,
            width,
            outer,
            homes,
            pending,
            parking: None,
            size: 0,
        };
        let mut survey = Survey::default();
        plan.find_barriers(&program.body);
        plan.survey(&program.body, &mut survey);
        plan.assign(&survey);
        plan
    }

    /// Whether a value is the same for the whole workgroup.
    pub fn is_common(&self, value: Value) -> bool {
        self.group.fact(value).is_uniform() && self.lanes.fact(value).is_uniform()
    }

    /// What a node of an outer block is; `None` if it is computed only where it is needed.
    pub fn step(&self, node: &'a Node) -> Option<Step<'a>> {
        let Node::Inst(inst) = node else {
            return Some(if self.outer.contains(&std::ptr::from_ref(node)) {
                Step::Construct(node)
            } else {
                Step::Inner(node)
            });
        };
        match inst.results.first().and_then(|result| self.homes[result.index()]) {
            _ if inst.op == Op::Barrier => Some(Step::Barrier),
            Some(Home::Outer) => Some(Step::Once(inst)),
            Some(Home::Recomputed(..)) => None,
            _ => Some(Step::Inner(node)),
        }
    }

    fn find_barriers(&mut self, block: &Block) -> bool {
        block.nodes.iter().fold(false, |found, node| {
            let holds = node
                .blocks()
                .fold(false, |holds, block| self.find_barriers(block) | holds);
            if holds {
                self.outer.insert(node);
            }
            found || holds || matches!(node, Node::Inst(inst) if inst.op == Op::Barrier)
        })
    }

    /// Whether invocations of the workgroup can be at different places within a construct.
    fn diverges(&self, node: &Node) -> bool {
        match node {
            Node::Inst(_) => false,
            Node::If(node) => !self.group.fact(node.condition).is_uniform(),
            Node::Scope(node) => self.group.gathers(ExitTarget::Break(node.label)),
            Node::Loop(node) => [ExitTarget::Break(node.label), ExitTarget::Continue(node.label)]
                .into_iter()
                .any(|target| self.group.gathers(target)),
        }
    }

    fn survey(&mut self, block: &'a Block, survey: &mut Survey<'a>) {
        let mut returns = false;
        for node in &block.nodes {
            survey.position += 1;
            let escapes = escapes(node);
            if let Node::Inst(inst) = node {
                self.classify(inst);
            } else if !escapes.is_empty() && !self.diverges(node) {
                self.outer.insert(node);
            }
            node.args().iter().for_each(|&arg| survey.read(arg));
            match self.step(node) {
                None | Some(Step::Once(_)) => {}
                Some(Step::Inner(_)) => {
                    node.blocks()
                        .for_each(|block| block.for_each_use(&mut |value| survey.read(value)));
                    survey.define(node.results(), false);
                    survey.parks |= escapes.iter().any(|&target| target != ExitTarget::Return);
                    returns |= !escapes.is_empty();
                }
                Some(Step::Barrier) => (survey.region, survey.parks) = (survey.region + 1, survey.parks | returns),
                Some(Step::Construct(_)) => {
                    survey.parks |= returns || self.diverges(node);
                    self.survey_construct(node, survey);
                }
            }
        }
        survey.position += 1;
        survey.parks |= returns && block.exit != Exit::Return;
        block.exit.args().iter().for_each(|&arg| survey.read(arg));
        if let Exit::Continue(label, args) = &block.exit {
            let params = survey
                .loops
                .iter()
                .find(|node| node.label == *label)
                .map_or(&[][..], |node| &node.params);
            survey
                .carried
                .extend(args.iter().zip(params).map(|(&arg, &param)| (arg, param, *label)));
        }
        survey.region += 1;
    }

    fn survey_construct(&mut self, node: &'a Node, survey: &mut Survey<'a>) {
        let arrive = |plan: &mut Self, survey: &mut Survey, values: &[Value]| {
            let (common, other): (Vec<Value>, Vec<Value>) = values.iter().partition(|&&value| plan.is_common(value));
            common
                .iter()
                .for_each(|value| plan.homes[value.index()] = Some(Home::Outer));
            survey.region += 1;
            survey.define(&other, true);
            other
        };
        if let Node::Loop(node) = node {
            for param in arrive(self, survey, &node.params) {
                if self.group.gathers(ExitTarget::Continue(node.label)) && !self.lanes.fact(param).is_varying() {
                    let offset = self.allocate(self.bytes_of(param));
                    self.pending.insert(param, offset);
                }
            }
            survey.loops.push(node);
            self.survey(&node.body, survey);
            survey.loops.pop();
        } else {
            survey.region += 1;
            node.blocks().for_each(|block| self.survey(block, survey));
        }
        // An exit may write these from any region, so none is tied to a loop and can take a parameter's place.
        let loops = std::mem::take(&mut survey.loops);
        arrive(self, survey, node.results());
        survey.loops = loops;
    }

    /// Finds out whether an instruction can do without its region.
    fn classify(&mut self, inst: &'a Inst) {
        let is_constant_load = inst.op == Op::Load(Space::Buffer) && inst.flags.contains(Flags::READ_ONLY);
        let &[result] = &inst.results[..] else { return };
        let Some(cost) = cost_of_args(self.program, &self.homes, inst) else {
            return;
        };
        let is_varying = self.lanes.fact(result).is_varying();
        let total = cost + inst.op.cost();
        let limit = if is_varying { RECOMPUTE_VECTOR } else { RECOMPUTE_SCALAR };
        self.homes[result.index()] = match inst.op {
            _ if cost == 0 && self.is_common(result) && (inst.op.is_pure() || is_constant_load) => Some(Home::Outer),
            Op::System(_) => Some(Home::Recomputed(inst, 1)),
            ref op => (op.is_arithmetic() && total <= limit).then_some(Home::Recomputed(inst, total)),
        };
    }

    fn bytes_of(&self, value: Value) -> u32 {
        4 * word_count(self.program.ty(value)) as u32
            * if self.lanes.fact(value).is_varying() {
                self.width
            } else {
                1
            }
    }

    fn allocate(&mut self, bytes: u32) -> u32 {
        self.size = self.size.next_multiple_of(bytes.min(64)) + bytes;
        self.size - bytes
    }

    fn assign(&mut self, survey: &Survey) {
        // A loop's next value can take the place of a parameter that is dead by then, which spares a copy.
        let mut places = FxHashMap::default();
        let mut taken = FxHashSet::default();
        for &(arg, param, label) in &survey.carried {
            let (Some(new), Some(old)) = (survey.lives.get(&arg), survey.lives.get(&param)) else {
                continue;
            };
            let alike = [arg, param].iter().all(|&value| self.lanes.fact(value).is_varying());
            let is_param = survey.carried.iter().any(|other| other.1 == arg);
            let is_free = !survey.parks && new.crosses && new.within == Some(label) && old.last_use <= new.defined;
            if alike && is_free && !is_param && !places.contains_key(&arg) && taken.insert(param) {
                places.insert(arg, param);
            }
        }
        for &value in survey.order.iter().filter(|value| survey.lives[value].crosses) {
            self.homes[value.index()] = match places.get(&value) {
                Some(param) => self.homes[param.index()],
                None if self.is_common(value) => Some(Home::Common),
                None => Some(Home::Saved(self.allocate(self.bytes_of(value)))),
            };
        }
        self.parking = survey.parks.then(|| self.allocate(4 * self.width));
        self.size = self.size.next_multiple_of(64);
    }
}
