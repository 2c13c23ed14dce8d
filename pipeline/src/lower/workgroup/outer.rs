//! The control flow of a split shader outside its regions.
//!
//! It follows the model of [`compiler::ir::analysis`], with the workgroup in place of the lanes. Where an exit is taken
//! by the whole workgroup, it is a jump. Otherwise its lanes *park*: the number of their target is saved for them, and
//! regions pass them over until the workgroup gets there.

use compiler::ir::analysis::ExitTarget;
use compiler::ir::{Block, Exit, If, Loop, Node, Value};
use reactor::{Bool, Int, Label, Var, jump, jump_if};

use super::plan::Step;
use crate::lower::carry::Home;
use crate::lower::emitter::Emitter;
use crate::lower::memory::Membership;
use crate::lower::value::{Cell, Val};

/// An enclosing outer target. Its number is one more than its depth.
#[derive(Clone, Copy)]
pub(super) struct OuterFrame<'a> {
    target: ExitTarget,
    gathers: bool,
    resume: Label,
    values: &'a [Value],
}

impl<'a> Emitter<'a> {
    /// Generates one workgroup of a split shader.
    pub(super) fn split_workgroup(&mut self) {
        if self.split().plan.parking.is_some() {
            let count = self.split().subgroups.layout.subgroups();
            self.for_each_subgroup(count.into(), |this, _| {
                this.parking().into_iter().for_each(|at| at.store(Int::from(0)))
            });
        }
        self.open(ExitTarget::Return, true, &[]);
        self.outer_block(&self.program.body);
        self.split_mut().frames.pop().expect("opened above").resume.bind();
    }

    fn open(&mut self, target: ExitTarget, gathers: bool, values: &'a [Value]) {
        let plan = self.split().plan;
        let program = self.program;
        let common = values.iter().filter(|&&value| plan.is_common(value));
        self.carrier
            .cells
            .extend(common.map(|&value| (value, Cell::new(program.ty(value), false))));
        self.split_mut().frames.push(OuterFrame {
            target,
            gathers,
            resume: Label::new(),
            values,
        });
    }

    /// Goes on at the innermost target, with the lanes and values that have reached it.
    fn close(&mut self) {
        let frame = self.split_mut().frames.pop().expect("a frame is open");
        frame.resume.bind();
        if frame.gathers {
            let plan = self.split().plan;
            let number = self.split().frames.len() as u32 + 1;
            let running = Var::uniform(Bool::from(false));
            self.for_each_subgroup(self.split().subgroups.layout.subgroups().into(), |this, mask| {
                let parking = this.parking().expect("lanes can park where a target gathers");
                let places = parking.load::<Int>();
                let arrived = parking.load::<Int>().eq(number);
                parking.store(arrived.select(Int::from(0), places));
                running.update(|running| running | (arrived & mask).any());
                for &value in frame.values {
                    if let (Some(&from), Some(Home::Saved(to))) = (plan.pending.get(&value), plan.homes[value.index()])
                    {
                        this.save(value, to, this.restore(value, from));
                    }
                }
            });
            self.require_running(running.get());
        }
        self.take_common(frame.values);
    }

    fn take_common(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(cell) = self.carrier.cells.get(&value) {
                self.set(value, cell.get());
            }
        }
    }

    /// The innermost frame past `depth` at which lanes may be waiting.
    fn waiting(&self, depth: usize) -> Option<OuterFrame<'a>> {
        self.split().frames[depth..]
            .iter()
            .rfind(|frame| frame.gathers)
            .copied()
    }

    fn require_running(&self, running: Bool) {
        jump_if(!running, self.waiting(0).expect("the outermost frame gathers").resume);
    }

    fn outer_block(&mut self, block: &'a Block) {
        let plan = self.split().plan;
        let mut region = Vec::new();
        for step in block.nodes.iter().filter_map(|node| plan.step(node)) {
            match step {
                Step::Once(inst) => {
                    (self.mask, self.maybe_empty) = (true.into(), false);
                    self.inst(inst, Membership::Alone);
                }
                Step::Inner(node) => region.push(node),
                Step::Barrier => self.run(&std::mem::take(&mut region), None),
                Step::Construct(Node::If(node)) => self.outer_if(&std::mem::take(&mut region), node),
                Step::Construct(Node::Loop(node)) => self.outer_loop(&std::mem::take(&mut region), node),
                Step::Construct(Node::Scope(node)) => {
                    self.run(&std::mem::take(&mut region), None);
                    let target = ExitTarget::Break(node.label);
                    self.open(target, plan.group.gathers(target), &node.results);
                    self.outer_block(&node.body);
                    self.close();
                }
                Step::Construct(Node::Inst(_)) => unreachable!("an instruction is no construct"),
            }
        }
        let index = self.outer_target(&block.exit);
        let frame = self.split().frames[index];
        let args = block.exit.args();
        let parks = frame.gathers && (index > 0 || self.waiting(1).is_some());
        let end = |this: &mut Self| {
            args.iter().for_each(|&arg| this.fetch(arg));
            this.deliver(index, args, parks);
        };
        let needs_region = parks || self.needs_region(frame.values, args);
        let running = self.region(&region, needs_region.then_some(&end));
        if !frame.gathers {
            self.require_running(running);
        }
        if !needs_region {
            self.deliver_common(frame.values, args);
        }
        jump(self.waiting(index + 1).unwrap_or(frame).resume);
    }

    fn run(&mut self, region: &[&'a Node], end: Option<&dyn Fn(&mut Self)>) {
        let running = self.region(region, end);
        self.require_running(running);
    }

    fn outer_target(&self, exit: &Exit) -> usize {
        let frames = &self.split().frames;
        let index =
            ExitTarget::find(exit, frames.iter().map(|frame| frame.target)).expect("the IR's exits are verified");
        index - usize::from(frames[index].target == ExitTarget::Otherwise)
    }

    /// Whether passing `args` to `values` has to be done for each subgroup.
    fn needs_region(&self, values: &[Value], args: &[Value]) -> bool {
        let plan = self.split().plan;
        values.iter().zip(args).any(
            |(value, arg)| match (plan.homes[value.index()], plan.homes[arg.index()]) {
                (Some(Home::Saved(to)), Some(Home::Saved(from))) => to != from,
                (Some(Home::Outer), home) => {
                    !matches!(home, Some(Home::Outer | Home::Common)) && self.program.as_constant(*arg).is_none()
                }
                _ => true,
            },
        )
    }

    /// Passes those of the values that are the same for the workgroup, outside any region.
    fn deliver_common(&mut self, values: &[Value], args: &[Value]) {
        let Self {
            regions: Some(regions), ..
        } = &*self
        else {
            return;
        };
        let new = |arg: Value| match regions.plan.homes[arg.index()] {
            Some(Home::Common) => self.carrier.cells[&arg].get(),
            _ => self.first(arg),
        };
        values
            .iter()
            .zip(args)
            .filter_map(|(value, &arg)| Some((self.carrier.cells.get(value)?, arg)))
            .for_each(|(cell, arg)| cell.set(new(arg)));
    }

    /// Passes values to an outer target for the running lanes of the current subgroup.
    fn deliver(&mut self, index: usize, args: &[Value], parks: bool) {
        let plan = self.split().plan;
        let frame = self.split().frames[index];
        let new: Vec<Val> = frame
            .values
            .iter()
            .zip(args)
            .map(|(&value, &arg)| self.get_as(arg, value))
            .collect();
        for (&value, new) in frame.values.iter().zip(new) {
            match plan.homes[value.index()] {
                Some(Home::Saved(offset)) if parks && self.analysis.fact(value).is_varying() => {
                    self.save(value, offset, new.or_else(self.mask, self.restore(value, offset)));
                }
                Some(Home::Saved(offset)) => self.save(
                    value,
                    *plan.pending.get(&value).filter(|_| parks).unwrap_or(&offset),
                    new,
                ),
                _ => self.carrier.cells[&value].set(new),
            }
        }
        if parks {
            self.park(index, self.mask);
        }
    }

    fn park(&self, index: usize, lanes: Bool) {
        if let Some(parking) = self.parking() {
            parking.store(lanes.select(Int::from(index as u32 + 1), parking.load::<Int>()));
        }
    }

    /// Takes an exit that leads out of the code that the lanes run together.
    pub(in crate::lower) fn leave_region(&mut self, exit: &Exit) {
        if self
            .regions
            .as_ref()
            .is_some_and(|regions| regions.plan.parking.is_some())
        {
            self.require_lanes();
            self.deliver(self.outer_target(exit), exit.args(), true);
        }
    }

    fn outer_if(&mut self, region: &[&'a Node], node: &'a If) {
        let plan = self.split().plan;
        if plan.group.fact(node.condition).is_uniform() {
            let condition = Var::uniform(Bool::from(false));
            let otherwise = Label::new();
            let test = |this: &mut Self| {
                this.fetch(node.condition);
                condition.set(this.first(node.condition).bool());
            };
            let is_outer = matches!(plan.homes[node.condition.index()], Some(Home::Outer));
            self.run(region, if is_outer { None } else { Some(&test) });
            jump_if(
                !if is_outer {
                    self.first(node.condition).bool()
                } else {
                    condition.get()
                },
                otherwise,
            );
            self.open(ExitTarget::Branch, false, &node.results);
            self.outer_block(&node.then);
            otherwise.bind();
        } else {
            // The lanes of the second arm wait at a frame of their own, and those that yield pass it by.
            let depth = self.split().frames.len();
            let taken = Var::uniform(Bool::from(false));
            let split = |this: &mut Self| {
                this.fetch(node.condition);
                let condition = this.get(node.condition).bool();
                this.park(depth + 1, this.mask & !condition);
                taken.update(|taken| taken | (this.mask & condition).any());
            };
            self.region(region, Some(&split));
            self.open(ExitTarget::Branch, true, &node.results);
            self.open(ExitTarget::Otherwise, true, &[]);
            self.require_running(taken.get());
            self.outer_block(&node.then);
            self.close();
        }
        self.outer_block(&node.otherwise);
        self.close();
    }

    fn outer_loop(&mut self, region: &[&'a Node], node: &'a Loop) {
        let group = self.split().plan.group;
        let end = ExitTarget::Break(node.label);
        let next = ExitTarget::Continue(node.label);
        self.open(end, group.gathers(end), &node.results);
        self.open(next, group.gathers(next), &node.params);
        let depth = self.split().frames.len();
        let enter = |this: &mut Self| {
            node.initial.iter().for_each(|&arg| this.fetch(arg));
            this.deliver(depth - 1, &node.initial, false);
        };
        let needs_region = self.needs_region(&node.params, &node.initial);
        let running = self.region(region, needs_region.then_some(&enter));
        if !needs_region {
            self.deliver_common(&node.params, &node.initial);
        }
        let before = self.split().frames[..depth - 2].iter().rfind(|frame| frame.gathers);
        jump_if(!running, before.expect("the outermost frame gathers").resume);

        let top = Label::new();
        let spins = self.count_spins();
        top.bind();
        self.take_common(&node.params);
        self.outer_block(&node.body);
        self.close();
        self.poll(node, spins);
        jump(top);
        self.close();
    }
}
