//! Finds what the lanes of a routine have in common: which values are uniform or affine, and where lanes part.
//!
//! Lanes that part wait for each other at a *target*: the end of a construct, or the start of a loop's next iteration.
//! A target *gathers* if lanes can reach it at different times. The end of an if with a varying condition does, and so
//! does the target of any exit that crosses a gathering target, since the lanes that wait there must run first. Every
//! other exit is a plain jump. A value that arrives at a gathering target is varying, unless it is always the same one.
//!
//! The analysis starts from the assumption that everything is uniform, and walks the program until nothing changes.

mod fact;
mod linear;
mod samples;

use rustc_hash::FxHashMap;

pub use fact::Fact;
pub use linear::{Linears, Terms};
pub use samples::Sample;

use super::{
    Block, Exit, Flags, If, ImageKind, Inst, Label, Node, OffsetOp, Op, Program, Scan, Space, SystemValue, Type, Value,
};

/// After this many walks, a loop parameter that still changes is given up, which bounds the time for any program.
const PATIENT_WALKS: u32 = 24;

/// The invocations that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Those that run side by side in one routine.
    Lanes,
    /// Those of several subgroups, such as a workgroup.
    Subgroups,
}

/// Where an exit leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitTarget {
    /// The end of an if.
    Branch,
    /// The start of an if's second arm.
    Otherwise,
    Break(Label),
    Continue(Label),
    /// The end of the program.
    Return,
}

impl ExitTarget {
    /// The position of the exit's target among the `enclosing` ones, outermost first; `None` if it is not there.
    /// `Yield` leads to the innermost.
    pub fn find(
        exit: &Exit,
        mut enclosing: impl DoubleEndedIterator<Item = ExitTarget> + ExactSizeIterator,
    ) -> Option<usize> {
        let target = match *exit {
            Exit::Yield(_) => return enclosing.len().checked_sub(1),
            Exit::Break(label, _) => ExitTarget::Break(label),
            Exit::Continue(label, _) => ExitTarget::Continue(label),
            Exit::Return => ExitTarget::Return,
        };
        enclosing.rposition(|each| each == target)
    }
}

/// How the arms of an if with a varying condition are run.
pub struct Arms<'a> {
    pub first: &'a Block,
    pub second: &'a Block,
    /// The first is the `otherwise` arm.
    pub swapped: bool,
    /// No lane of the first arm reaches the end of the if, so none waits while the second runs.
    pub first_leaves: bool,
}

impl<'a> Arms<'a> {
    /// Puts an arm that leaves the if first, and of two such the shorter.
    pub fn of(node: &'a If) -> Self {
        let yields = |block: &Block| matches!(block.exit, Exit::Yield(_));
        let rank = |block: &Block| {
            (
                yields(block),
                matches!(block.exit, Exit::Continue(..)),
                block.nodes.len(),
            )
        };
        let swapped = rank(&node.otherwise) < rank(&node.then);
        let (first, second) = if swapped {
            (&node.otherwise, &node.then)
        } else {
            (&node.then, &node.otherwise)
        };
        Arms {
            first,
            second,
            swapped,
            first_leaves: !yields(first),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Flow {
    gathers: bool,
    leaks: bool,
}

/// The results of the analysis.
pub struct Analysis {
    facts: Vec<Option<Fact>>,
    /// For each label, its break and its continue target.
    flows: Vec<[Flow; 2]>,
    /// For the varying values that have one.
    samples: FxHashMap<Value, Sample>,
}

/// What the analysis is told.
#[derive(Clone, Copy)]
pub struct Premises<'a> {
    pub reach: Reach,
    pub system_value: &'a dyn Fn(SystemValue) -> Fact,
    /// For each private variable, whether all invocations have the same contents.
    pub is_table: &'a [bool],
}

impl Analysis {
    /// Analyses a program.
    pub fn new(program: &Program, premises: Premises) -> Analysis {
        let constant = |value| {
            let bits = program.as_constant(value)?;
            Some(if program.ty(value) == Type::I32 {
                Fact::constant(bits as u32)
            } else {
                Fact::UNIFORM
            })
        };
        let facts = (0..program.value_count() as u32).map(Value).map(constant).collect();
        let mut walker = Walker {
            program,
            premises,
            analysis: Analysis {
                facts,
                flows: vec![Default::default(); program.label_count()],
                samples: FxHashMap::default(),
            },
            sources: vec![None; program.value_count()],
            frames: Vec::new(),
            walks: 0,
            changed: true,
        };
        while std::mem::take(&mut walker.changed) {
            walker.within(ExitTarget::Return, true, &[], &program.body);
            walker.walks += 1;
        }
        if premises.reach == Reach::Lanes {
            walker.analysis.take_samples(program, &program.body, &walker.sources);
        }
        walker.analysis
    }

    /// What holds for a value wherever it is visible.
    pub fn fact(&self, value: Value) -> &Fact {
        const NEVER_COMPUTED: &Fact = &Fact::UNIFORM;
        self.facts[value.index()].as_ref().unwrap_or(NEVER_COMPUTED)
    }

    /// Whether lanes can reach a break or continue target at different times.
    pub fn gathers(&self, target: ExitTarget) -> bool {
        self.flow(target).gathers
    }

    /// Whether some of the lanes that enter a loop's body or a scope can miss the target while others reach it.
    pub fn leaks(&self, target: ExitTarget) -> bool {
        self.flow(target).leaks
    }

    fn flow(&self, target: ExitTarget) -> Flow {
        match target {
            ExitTarget::Break(label) => self.flows[label.index()][0],
            ExitTarget::Continue(label) => self.flows[label.index()][1],
            ExitTarget::Branch | ExitTarget::Otherwise | ExitTarget::Return => Flow::default(),
        }
    }
}

struct Frame<'a> {
    target: ExitTarget,
    gathers: bool,
    values: &'a [Value],
}

struct Walker<'a> {
    program: &'a Program,
    premises: Premises<'a>,
    analysis: Analysis,
    /// For each result and parameter, the first value that an exit gave it.
    sources: Vec<Option<Value>>,
    frames: Vec<Frame<'a>>,
    walks: u32,
    changed: bool,
}

impl<'a> Walker<'a> {
    fn within(&mut self, target: ExitTarget, gathers: bool, values: &'a [Value], block: &'a Block) {
        self.frames.push(Frame {
            target,
            gathers,
            values,
        });
        block.nodes.iter().for_each(|node| self.node(node));
        self.exit(&block.exit);
        self.frames.pop();
    }

    fn node(&mut self, node: &'a Node) {
        match node {
            Node::Inst(inst) => {
                let fact = self.transfer(inst);
                inst.results
                    .iter()
                    .for_each(|result| self.analysis.facts[result.index()] = Some(fact.clone()));
            }
            Node::If(node) => {
                let divergent = !self.analysis.fact(node.condition).is_uniform();
                let arms = Arms::of(node);
                let second_is_alone = arms.first_leaves && self.premises.reach == Reach::Lanes;
                self.within(ExitTarget::Branch, divergent, &node.results, arms.first);
                self.within(
                    ExitTarget::Branch,
                    divergent && !second_is_alone,
                    &node.results,
                    arms.second,
                );
            }
            Node::Scope(node) => {
                let target = ExitTarget::Break(node.label);
                self.within(target, self.analysis.gathers(target), &node.results, &node.body);
            }
            Node::Loop(node) => {
                for (&param, &initial) in node.params.iter().zip(&node.initial) {
                    self.merge(param, self.analysis.fact(initial).clone(), false);
                }
                let end = ExitTarget::Break(node.label);
                let next = ExitTarget::Continue(node.label);
                self.frames.push(Frame {
                    target: end,
                    gathers: self.analysis.gathers(end),
                    values: &node.results,
                });
                self.within(next, self.analysis.gathers(next), &node.params, &node.body);
                self.frames.pop();
            }
        }
    }

    fn mark(&mut self, target: ExitTarget, flag: fn(&mut Flow) -> &mut bool) {
        let flow = match target {
            ExitTarget::Break(label) => &mut self.analysis.flows[label.index()][0],
            ExitTarget::Continue(label) => &mut self.analysis.flows[label.index()][1],
            ExitTarget::Branch | ExitTarget::Otherwise | ExitTarget::Return => return,
        };
        self.changed |= !std::mem::replace(flag(flow), true);
    }

    fn exit(&mut self, exit: &Exit) {
        let Some(index) = ExitTarget::find(exit, self.frames.iter().map(|frame| frame.target)) else {
            return;
        };
        let crossed = &self.frames[index + 1..];
        let repeats = crossed
            .iter()
            .any(|frame| matches!(frame.target, ExitTarget::Continue(_)));
        if crossed.iter().any(|frame| frame.gathers) {
            self.frames[index].gathers = true;
            self.mark(self.frames[index].target, |flow| &mut flow.gathers);
            (index + 1..self.frames.len())
                .for_each(|index| self.mark(self.frames[index].target, |flow| &mut flow.leaks));
        }
        let Frame {
            target,
            gathers,
            values,
        } = self.frames[index];
        for (&value, &arg) in values.iter().zip(exit.args()) {
            let same = *self.sources[value.index()].get_or_insert(arg) == arg;
            let mixes = gathers && (!same || repeats && self.program.as_constant(arg).is_none());
            let fact = self.analysis.fact(arg);
            let fact = if mixes {
                Fact::varying(fact.is_regular())
            } else {
                fact.clone()
            };
            self.merge(value, fact, matches!(target, ExitTarget::Continue(_)));
        }
    }

    fn merge(&mut self, value: Value, fact: Fact, backwards: bool) {
        let old = &self.analysis.facts[value.index()];
        let mut new = old.as_ref().map_or(fact.clone(), |old| old.join(&fact));
        if let Some(old) = old.as_ref().filter(|old| backwards && **old != new) {
            self.changed = true;
            new.max = if new.max > old.max { u32::MAX } else { new.max };
            if self.walks >= PATIENT_WALKS {
                new = if self.walks >= 2 * PATIENT_WALKS {
                    Fact::varying(false)
                } else {
                    new.shape_only()
                };
                self.give_up_on_loop();
            }
        }
        self.analysis.facts[value.index()] = Some(new);
    }

    /// A long chain of parameters that feed each other would otherwise take a walk for each link.
    fn give_up_on_loop(&mut self) {
        let Some(frame) = self
            .frames
            .iter()
            .rfind(|frame| matches!(frame.target, ExitTarget::Continue(_)))
        else {
            return;
        };
        for param in frame.values {
            let fact = &mut self.analysis.facts[param.index()];
            let hopeless = self.walks >= 2 * PATIENT_WALKS;
            *fact = fact.as_ref().map(|fact| {
                if hopeless {
                    Fact::varying(false)
                } else {
                    fact.shape_only()
                }
            });
        }
    }

    fn transfer(&self, inst: &Inst) -> Fact {
        let arg = |index: usize| self.analysis.fact(inst.args[index]);
        let args = || (0..inst.args.len()).map(arg);
        let is_int = inst.args.first().is_some_and(|&arg| self.program.ty(arg) == Type::I32);
        let uniform_if = |holds: bool| if holds { Fact::UNIFORM } else { Fact::varying(false) };
        let all_uniform = args().all(Fact::is_uniform);
        let within_lanes = self.premises.reach == Reach::Lanes;
        match &inst.op {
            Op::Binary(op) if is_int => Fact::binary(*op, arg(0), arg(1)),
            Op::Compare(op) if is_int && Fact::compare_is_uniform(*op, arg(0), arg(1)) => Fact::UNIFORM,
            &Op::Offset(OffsetOp::Limit { bias, most }) => arg(0).limited(bias, most),
            Op::Offset(OffsetOp::Sum) => Fact::offset_sum(arg(0), arg(1)),
            Op::Select if arg(0).is_uniform() => arg(1).join(arg(2)),
            op if op.is_arithmetic() && all_uniform => Fact::UNIFORM,
            op if op.is_arithmetic() => Fact::varying(args().all(Fact::is_regular)),
            Op::System(value) => (self.premises.system_value)(*value),
            Op::Load(Space::Private(variable)) => uniform_if(all_uniform && self.premises.is_table[variable.index()]),
            Op::Load(Space::Frame(_)) => Fact::varying(false),
            Op::Load(_) | Op::BufferSize | Op::StructureAddress => {
                uniform_if(all_uniform && (within_lanes || !inst.flags.contains(Flags::VOLATILE)))
            }
            Op::Image(image) => {
                let is_query = matches!(image.kind, ImageKind::Size | ImageKind::Levels | ImageKind::Samples);
                uniform_if(all_uniform && (is_query || image.kind == ImageKind::Fetch))
            }
            Op::All | Op::Any | Op::Ballot | Op::BroadcastFirst | Op::Reduce(_, Scan::Reduce) | Op::Clock => {
                uniform_if(within_lanes)
            }
            Op::Shuffle => uniform_if(within_lanes && arg(1).is_uniform()),
            _ => Fact::varying(false),
        }
    }
}
