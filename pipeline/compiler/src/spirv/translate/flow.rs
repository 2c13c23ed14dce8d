//! Turns SPIR-V's structured control flow into the IR's tree, and inlines calls.
//!
//! Blocks are translated by following branches. Each construct makes its merge block (and continue target) a *jump
//! target* while its inside is translated, so a branch there becomes `Break`; a branch to the block where the current
//! arm ends anyway becomes `Yield`. A scope that no `Break` names is never built. Blocks that cannot be reached, also
//! because a condition is constant, are not visited.

use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};

use super::memory::is_bulk;
use super::scalar::Scalar;
use super::types::Kind;
use super::{Entity, Translator};
use crate::ir::{self, Exit, If, Label, Loop, Node, Scope, Type, Values, Variable};
use crate::spirv::error::{Error, Problem, Result, require};
use crate::spirv::limits::Limit;
use crate::spirv::module::{Function, SpirvBlock};
use crate::spirv::reader::{Id, Instruction};

#[derive(Clone, Copy)]
pub(super) struct BranchTarget {
    label: Label,
    /// A branch here is a back edge.
    continues: bool,
    used: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    pub target: Option<BranchTarget>,
    /// The block is on the path that is being translated.
    active: bool,
}

/// One inlined call. Blocks are named by their index in the module.
pub(super) struct Frame<'a> {
    function: &'a Function,
    exit: BranchTarget,
    phis: FxHashMap<Id, Variable>,
    /// Where returned values go, if there are several places to return from.
    result_variable: Option<Variable>,
    result: Option<Entity<'a>>,
}

/// What follows a piece of code.
pub(super) enum Step {
    Next(usize),
    Exit(Exit),
}

pub(super) fn done() -> Exit {
    Exit::Yield(Values::new())
}

pub(super) fn is_done(exit: &Exit) -> bool {
    matches!(exit, Exit::Yield(_))
}

impl<'a> Translator<'a> {
    /// Inlines a call. Returns the entity that the function returned, if it does and has one.
    pub(super) fn inline(&mut self, callee: Id, arguments: Vec<Entity<'a>>) -> Result<Option<Entity<'a>>> {
        let module = self.module;
        let function = &module.functions[module.function_index(callee)?];
        require(!self.blocks[function.blocks.start].active, "a function calls itself")?;
        require(
            arguments.len() == function.parameters.len(),
            "wrong operand count for the function's parameters",
        )?;
        self.charge((arguments.len() + function.blocks.len() / 8) as u32)?;
        for (argument, &parameter) in arguments.into_iter().zip(&function.parameters) {
            self.entities[parameter] = argument;
        }
        let ty = self.ty(module.instructions[function.start].ty)?;
        let returns = |block: &&SpirvBlock| module.instructions[block.terminator].op == Op::ReturnValue;
        let several = module.blocks[function.blocks.clone()].iter().filter(returns).count() > 1;
        let result_variable = several.then(|| self.private_memory(callee, &ty)).transpose()?;
        let exit = self.new_target(false);
        let mut frame = Frame {
            function,
            exit,
            phis: FxHashMap::default(),
            result_variable,
            result: None,
        };

        let position = self.emitter.builder().position;
        let region = self.emitter.builder().open();
        let mut exit = self.follow(&mut frame, Step::Next(function.blocks.start), None)?;
        self.emitter.builder().position = position;
        if matches!(exit, Exit::Break(..)) {
            exit = done();
        }
        // Callers go on even after a call that never returns, so such a body needs a scope too.
        frame.exit.used |= !is_done(&exit);
        self.end_scope(region, frame.exit, exit);
        let scalars = match result_variable {
            Some(variable) if is_bulk(&ty) => return Ok(Some(Entity::Bulk(ty, Some(variable)))),
            Some(variable) => self.load(&self.private_pointer(&ty, variable), &ty)?,
            None if frame.result.is_some() || matches!(ty.kind, Kind::Void) => return Ok(frame.result),
            None => self.zeros(&ty)?,
        };
        Ok(Some(Entity::Value(super::Operand {
            ty,
            scalars: scalars[..].into(),
        })))
    }

    fn call(&mut self, call: &Instruction) -> Result<()> {
        let arguments = call.operands[1..]
            .iter()
            .map(|&id| self.entity(id))
            .collect::<Result<_>>()?;
        match self.inline(call.operands[0], arguments)? {
            // The next call of the function uses the same memory.
            Some(Entity::Bulk(ty, Some(copy))) => self.load_result(call, &self.private_pointer(&ty, copy), ty),
            Some(result) => self.bind(call.result, result),
            None => Ok(()),
        }
    }

    fn new_target(&mut self, continues: bool) -> BranchTarget {
        BranchTarget {
            label: self.emitter.builder().program.new_label(),
            continues,
            used: false,
        }
    }

    fn end_scope(&mut self, region: crate::passes::builder::Region, target: BranchTarget, exit: Exit) {
        let mut builder = self.emitter.builder();
        if target.used {
            let body = builder.close(region, exit);
            builder.push(Node::Scope(Box::new(Scope {
                label: target.label,
                body,
                results: Values::new(),
            })));
        } else {
            builder.dissolve(region);
        }
    }

    /// Builds the code of `body`, from which `target` can be jumped to. That block is next if `body` jumps or yields.
    pub(super) fn leading_to(
        &mut self,
        frame: &mut Frame<'a>,
        target: usize,
        body: impl FnOnce(&mut Self, &mut Frame<'a>) -> Result<Exit>,
    ) -> Result<Step> {
        let new = self.new_target(false);
        let outer = self.blocks[target].target.replace(new);
        let region = self.emitter.builder().open();
        let exit = body(self, frame)?;
        let new = std::mem::replace(&mut self.blocks[target].target, outer).unwrap_or(new);
        let step = if new.used || is_done(&exit) {
            Step::Next(target)
        } else {
            Step::Exit(exit.clone())
        };
        self.end_scope(region, new, exit);
        Ok(step)
    }

    /// Translates from `step` on, until the block `end` or a jump.
    pub(super) fn follow(&mut self, frame: &mut Frame<'a>, mut step: Step, end: Option<usize>) -> Result<Exit> {
        self.depth += 1;
        self.check_nesting(Limit::Nesting, self.depth)?;
        let mut path = Vec::new();
        let exit = loop {
            let block = match step {
                Step::Exit(exit) => break exit,
                Step::Next(block) if Some(block) == end => break done(),
                Step::Next(block) => block,
            };
            if let Some(target) = &mut self.blocks[block].target {
                target.used = true;
                let jump = if target.continues { Exit::Continue } else { Exit::Break };
                break jump(target.label, Values::new());
            }
            let label = &self.module.instructions[self.module.blocks[block].body.start - 1];
            if std::mem::replace(&mut self.blocks[block].active, true) {
                return Err(Error::invalid("a branch back to a block that is no loop's header").at(label.site()));
            }
            path.push(block);
            step = match self.module.blocks[block]
                .merge
                .map(|position| &self.module.instructions[position])
            {
                Some(merge) if merge.op == Op::LoopMerge => {
                    self.checked(merge, |this| this.repeat(frame, block, merge))?
                }
                _ => self.block(frame, block)?,
            };
        };
        path.into_iter().for_each(|block| self.blocks[block].active = false);
        self.depth -= 1;
        // The return at the very end of a function needs no jump.
        if let Exit::Break(label, _) = exit
            && label == frame.exit.label
            && self.blocks[frame.function.blocks.start].active
        {
            frame.exit.used = true;
        }
        Ok(exit)
    }

    pub(super) fn block_of(&self, frame: &Frame, label: Id) -> Result<usize> {
        Ok(frame.function.blocks.start + self.module.block_index(frame.function, label)?)
    }

    fn repeat(&mut self, frame: &mut Frame<'a>, header: usize, merge: &Instruction) -> Result<Step> {
        let after = self.block_of(frame, merge.operands[0])?;
        let latch = self.block_of(frame, merge.operands[1])?;
        require(
            after != header && after != latch,
            "a loop's merge block is its header or its continue target",
        )?;
        let target = self.new_target(false);
        let outer = self.blocks[after].target.replace(target);
        self.blocks[header].target = Some(BranchTarget {
            continues: true,
            ..target
        });
        let region = self.emitter.builder().open_loop();
        let step = if latch == header {
            self.block(frame, header)?
        } else {
            self.leading_to(frame, latch, |this, frame| {
                let step = this.block(frame, header)?;
                this.follow(frame, step, Some(latch))
            })?
        };
        let exit = self.follow(frame, step, None)?;
        self.blocks[header].target = None;
        let ends = std::mem::replace(&mut self.blocks[after].target, outer).is_some_and(|target| target.used);

        let control = LoopControl::from_bits_truncate(merge.operands[2]);
        let hinted = control.intersects(LoopControl::UNROLL | LoopControl::DONT_UNROLL);
        let unroll = hinted.then_some(control.contains(LoopControl::UNROLL));
        let mut builder = self.emitter.builder();
        let body = builder.close(region, exit);
        let none = Values::new;
        let node = Loop {
            label: target.label,
            params: none(),
            initial: none(),
            body,
            results: none(),
            max_trips: None,
            unroll,
        };
        builder.push(Node::Loop(Box::new(node)));
        Ok(if ends {
            Step::Next(after)
        } else {
            Step::Exit(Exit::Return)
        })
    }

    fn block(&mut self, frame: &mut Frame<'a>, block: usize) -> Result<Step> {
        let module = self.module;
        for instruction in &module.instructions[module.blocks[block].body.clone()] {
            self.checked(instruction, |this| match instruction.op {
                Op::Phi => this.phi(frame, instruction),
                Op::FunctionCall => this.call(instruction),
                _ => this.instruction(instruction),
            })?;
        }
        let terminator = &module.instructions[module.blocks[block].terminator];
        self.checked(terminator, |this| this.terminator(frame, block, terminator))
    }

    fn terminator(&mut self, frame: &mut Frame<'a>, block: usize, instruction: &Instruction) -> Result<Step> {
        let merge = self.module.blocks[block]
            .merge
            .map(|position| &self.module.instructions[position]);
        let merge = merge
            .filter(|merge| merge.op == Op::SelectionMerge)
            .map(|merge| merge.operands[0]);
        let merge = merge.map(|label| self.block_of(frame, label)).transpose()?;
        match instruction.op {
            Op::Branch => self.take_edge(frame, block, self.block_of(frame, instruction.operands[0])?),
            Op::BranchConditional => self.conditional(frame, block, instruction.operands, merge),
            Op::Switch => {
                let merge = merge.ok_or_else(|| Error::invalid("a switch has no OpSelectionMerge"))?;
                self.leading_to(frame, merge, |this, frame| {
                    this.switch(frame, block, instruction, merge)
                })
            }
            Op::Return | Op::ReturnValue => {
                match (instruction.operands.first(), frame.result_variable) {
                    (Some(&id), Some(variable)) => {
                        let ty = self.ty(self.module.instructions[frame.function.start].ty)?;
                        self.store_id(&self.private_pointer(&ty, variable), id)?;
                    }
                    (Some(&id), None) => frame.result = Some(self.entity(id)?),
                    (None, _) => {}
                }
                Ok(Step::Exit(Exit::Break(frame.exit.label, Values::new())))
            }
            Op::Kill | Op::TerminateInvocation => {
                self.discard()?;
                Ok(Step::Exit(Exit::Return))
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => {
                self.judge_hit(instruction.op)?;
                Ok(Step::Exit(Exit::Return))
            }
            _ => Ok(Step::Exit(Exit::Return)),
        }
    }

    fn conditional(
        &mut self,
        frame: &mut Frame<'a>,
        block: usize,
        operands: &[Id],
        merge: Option<usize>,
    ) -> Result<Step> {
        let condition = self.scalar(operands[0])?;
        if condition.ty != Type::Bool {
            return Err(Error::wrong_type(operands[0], "a Boolean"));
        }
        let arms = [self.block_of(frame, operands[1])?, self.block_of(frame, operands[2])?];
        let known = condition
            .as_constant()
            .map(|holds| arms[usize::from(holds == 0)])
            .or((arms[0] == arms[1]).then_some(arms[0]));
        let arm = move |this: &mut Self, frame: &mut Frame<'a>, target: usize| {
            let step = this.take_edge(frame, block, target)?;
            this.follow(frame, step, merge)
        };
        match (merge, known) {
            (Some(merge), Some(target)) => self.leading_to(frame, merge, |this, frame| arm(this, frame, target)),
            (Some(merge), None) => self.leading_to(frame, merge, |this, frame| {
                let then = this.nested(|this| arm(this, frame, arms[0]))?;
                let otherwise = this.nested(|this| arm(this, frame, arms[1]))?;
                let exit = if is_done(&then.exit) || is_done(&otherwise.exit) {
                    done()
                } else {
                    Exit::Return
                };
                this.push_if(condition, then, otherwise);
                Ok(exit)
            }),
            (None, Some(target)) => self.take_edge(frame, block, target),
            (None, None) => {
                // One side leaves a construct, and goes into the if. Of two that do, the one that leaves the outer.
                let rank = |target: usize| {
                    self.blocks[target]
                        .target
                        .map(|to| (!to.continues, std::cmp::Reverse(to.label)))
                };
                let inner = usize::from(rank(arms[1]) > rank(arms[0]));
                let mut blocks = [(); 2].map(|()| ir::Block {
                    nodes: Vec::new(),
                    exit: done(),
                });
                blocks[inner] = self.nested(|this| arm(this, frame, arms[inner]))?;
                let [then, otherwise] = blocks;
                self.push_if(condition, then, otherwise);
                self.take_edge(frame, block, arms[1 - inner])
            }
        }
    }

    pub(super) fn nested(&mut self, body: impl FnOnce(&mut Self) -> Result<Exit>) -> Result<ir::Block> {
        let region = self.emitter.builder().open();
        let exit = body(self)?;
        Ok(self.emitter.builder().close(region, exit))
    }

    pub(super) fn push_if(&self, condition: Scalar, then: ir::Block, otherwise: ir::Block) {
        let node = If {
            condition: condition.value,
            then,
            otherwise,
            results: Values::new(),
        };
        self.emitter.builder().push(Node::If(Box::new(node)));
    }

    /// Stores what the phis of `to` take from `from`.
    pub(super) fn take_edge(&mut self, frame: &mut Frame<'a>, from: usize, to: usize) -> Result<Step> {
        let module = self.module;
        let leading =
            |instruction: &&Instruction| matches!(instruction.op, Op::Phi | Op::Line | Op::NoLine | Op::ExtInst);
        for phi in module.instructions[module.blocks[to].body.clone()]
            .iter()
            .take_while(leading)
        {
            self.checked(phi, |this| {
                if phi.op != Op::Phi {
                    return Ok(());
                }
                this.charge(phi.operands.len() as u32 / 64)?;
                let (pairs, []) = phi.operands.as_chunks() else {
                    return Err(Problem::TooFewOperands(phi.operands.len() + 2).into());
                };
                let incoming = pairs.iter().find(|&&[_, parent]| parent == module.blocks[from].label);
                let &[value, _] =
                    incoming.ok_or_else(|| Error::invalid("a phi has no value for one of its predecessors"))?;
                let pointer = this.phi_pointer(frame, phi)?;
                this.store_id(&pointer, value)
            })?;
        }
        Ok(Step::Next(to))
    }

    fn phi_pointer(&mut self, frame: &mut Frame<'a>, phi: &Instruction) -> Result<super::Pointer<'a>> {
        let ty = self.ty(phi.ty)?;
        let variable = match frame.phis.get(&phi.result) {
            Some(&variable) => variable,
            None => self.private_memory(phi.result, &ty)?,
        };
        frame.phis.insert(phi.result, variable);
        Ok(self.private_pointer(&ty, variable))
    }

    fn phi(&mut self, frame: &mut Frame<'a>, phi: &Instruction) -> Result<()> {
        let pointer = self.phi_pointer(frame, phi)?;
        let ty = self.ty(phi.ty)?;
        if !is_bulk(&ty) {
            return self.load_result(phi, &pointer, ty);
        }
        // The phi's own variable takes the next value while this one is still in use.
        let copy = self.emitter.builder().program.new_variable(ty.size);
        self.copy(&self.private_pointer(&ty, copy), Some(&pointer), &ty)?;
        self.bind(phi.result, Entity::Bulk(ty, Some(copy)))
    }
}
