//! A switch becomes a row of ifs, one for each case, so its nesting does not grow with the number of cases.
//!
//! A case that falls through is put right before the case that it falls into, whose condition then includes its own:
//! invocations that broke out are no longer there.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::Translator;
use super::flow::{Frame, Step, done, is_done};
use super::scalar::Scalar;
use crate::ir::{Block, Exit, Type};
use crate::spirv::error::{Problem, Result, require};
use crate::spirv::reader::{Id, Instruction};

struct Case<'a> {
    block: usize,
    condition: Scalar<'a>,
    /// The case that this one falls into.
    next: Option<usize>,
    is_fallen_into: bool,
}

/// The literal and the label of each case.
fn literals<'a>(switch: &Instruction<'a>, selector: Type) -> Result<impl Iterator<Item = (i64, Id)> + use<'a>> {
    let width = selector.bits().div_ceil(32) as usize;
    let words = &switch.operands[2..];
    if !words.len().is_multiple_of(width + 1) {
        return Err(Problem::TooFewOperands(switch.operands.len()).into());
    }
    let literal = |words: &[u32]| words.iter().rev().fold(0, |bits, &word| bits << 32 | i64::from(word));
    Ok(words
        .chunks(width + 1)
        .map(move |case| (literal(&case[..width]), case[width])))
}

impl<'a> Translator<'a> {
    pub(super) fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        header: usize,
        switch: &Instruction,
        merge: usize,
    ) -> Result<Exit> {
        let (mut cases, by_block) = self.cases(frame, switch)?;
        let mut reaches_merge = false;
        for index in 0..cases.len() {
            let block = cases[index].block;
            self.take_edge(frame, header, block)?;
            if self.blocks[block].target.is_none()
                && let Some(next) = self.falls_into(frame, block, &by_block)?
            {
                cases[index].next = Some(next);
                require(
                    !std::mem::replace(&mut cases[next].is_fallen_into, true),
                    "two cases fall into one",
                )?;
            }
        }
        let mut visited = 0;
        for first in (0..cases.len()).filter(|&index| !cases[index].is_fallen_into) {
            let mut fallen = self.emitter.constant(Type::Bool, 0);
            for case in std::iter::successors(Some(&cases[first]), |case| case.next.map(|next| &cases[next])) {
                visited += 1;
                let condition = fallen | case.condition;
                if condition.as_constant() == Some(0) {
                    continue;
                }
                let then = self.nested(|this| match case.next.map(|next| cases[next].block) {
                    Some(next) => {
                        let step = this.leading_to(frame, next, |this, frame| {
                            this.follow(frame, Step::Next(case.block), Some(next))
                        })?;
                        Ok(if let Step::Exit(exit) = step { exit } else { done() })
                    }
                    None => this.follow(frame, Step::Next(case.block), Some(merge)),
                })?;
                fallen = if is_done(&then.exit) {
                    condition
                } else {
                    condition.like(0)
                };
                reaches_merge |= case.next.is_none() && is_done(&then.exit);
                self.push_if(
                    condition,
                    then,
                    Block {
                        nodes: Vec::new(),
                        exit: done(),
                    },
                );
            }
        }
        require(visited == cases.len(), "cases fall into each other")?;
        Ok(if reaches_merge { done() } else { Exit::Return })
    }

    /// One case for each distinct target, and the index of each by its block.
    fn cases(&mut self, frame: &Frame, switch: &Instruction) -> Result<(Vec<Case<'a>>, FxHashMap<usize, usize>)> {
        let selector = self.integer(switch.operands[0])?;
        let default = switch.operands[1];
        let never = self.emitter.constant(Type::Bool, 0);
        let mut cases = Vec::new();
        let mut by_block = FxHashMap::default();
        let mut add = |block, condition| {
            let index = *by_block.entry(block).or_insert(cases.len());
            if index == cases.len() {
                cases.push(Case {
                    block,
                    condition: never,
                    next: None,
                    is_fallen_into: false,
                });
            }
            cases[index].condition = cases[index].condition | condition;
        };
        let mut any = never;
        self.charge(switch.operands.len() as u32 / 8)?;
        for (literal, label) in literals(switch, selector.ty)?.filter(|&(_, label)| label != default) {
            let matches = selector.equals(literal);
            add(self.block_of(frame, label)?, matches);
            any = any | matches;
        }
        add(self.block_of(frame, default)?, !any);
        Ok((cases, by_block))
    }

    /// The case that can be reached from the case at `start` without leaving the switch.
    fn falls_into(&self, frame: &Frame, start: usize, cases: &FxHashMap<usize, usize>) -> Result<Option<usize>> {
        let module = self.module;
        let mut seen = FxHashSet::from_iter([start]);
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            let terminator = &module.instructions[module.blocks[block].terminator];
            self.charge(1 + terminator.operands.len() as u32 / 8)?;
            let labels: Vec<Id> = match terminator.op {
                Op::Branch => terminator.operands.into(),
                Op::BranchConditional => terminator.operands[1..3].into(),
                Op::Switch => {
                    let selector = self.ty(module.definition(terminator.operands[0])?.ty)?.component();
                    let labels = literals(terminator, selector.ok_or(Problem::Mismatch)?.0)?.map(|(_, label)| label);
                    labels.chain([terminator.operands[1]]).collect()
                }
                _ => Vec::new(),
            };
            for label in labels {
                let next = self.block_of(frame, label)?;
                match cases.get(&next) {
                    _ if self.blocks[next].target.is_some() || !seen.insert(next) => {}
                    Some(&case) => return Ok(Some(case)),
                    None => pending.push(next),
                }
            }
        }
        Ok(None)
    }
}
