//! Cuts a ray tracing shader at each [`Op::Suspend`], so that it can return there and be run again later.
//!
//! The *continuation* of a suspension is a copy of all the code that can follow it, up to the next suspensions. The
//! new program chooses between those and the old start by [`SystemValue::Continuation`]. A value that outlives a
//! suspension is computed again, or else saved in the frame; see [`crate::ir::tracing`].

mod copy;
mod survey;

use std::mem::offset_of;

use self::copy::Copier;
use self::survey::Survey;
use crate::ir::tracing::{Action, Control, FramePart};
use crate::ir::{Block, CompareOp, Exit, If, Inst, Node, Op, Program, Space, SystemValue, Type, Value, Values};

/// Continuations share code wherever control flow joins. Their copies of it may make a program this many times as long,
const MAX_GROWTH: usize = 4;
/// plus this many nodes.
const SPARE_NODES: usize = 1000;

/// Expects all other passes to be done, since an expression must be rounded alike in all its copies. Returns whether
/// anything changed, and then leaves dead code.
pub(super) fn run(program: &mut Program) -> bool {
    let mut suspends = false;
    let mut nodes = 0;
    program
        .body
        .for_each_inst(&mut |inst| suspends |= inst.op == Op::Suspend);
    program.body.for_each_block(&mut |block| nodes += block.nodes.len());
    if !suspends {
        return false;
    }
    let tables = super::tables::constant_entries(program);
    let mut body = std::mem::take(&mut program.body);
    program.body = split(program, &body, &tables, MAX_GROWTH * nodes + SPARE_NODES).unwrap_or_else(|| {
        suspend_at_joins(program, &mut body);
        split(program, &body, &tables, usize::MAX).expect("there is no limit")
    });
    true
}

/// The new body, unless it takes more than `budget` nodes.
fn split(
    program: &mut Program,
    body: &Block,
    tables: &[Option<super::tables::Entries>],
    budget: usize,
) -> Option<Block> {
    let survey = Survey::new(program, body, tables);
    let mut copier = Copier::new(program, &survey, budget);
    let start = copier.continuation(body, &[])?;
    let continuations: Option<Vec<Block>> = (survey.sites.iter())
        .map(|site| copier.continuation(body, &site.path))
        .collect();

    let chosen = program.new_value(Type::I32);
    let mut nodes = vec![Node::Inst(Inst::new(
        Op::System(SystemValue::Continuation),
        &[],
        &[chosen],
    ))];
    for (then, number) in continuations?.into_iter().zip(1..) {
        let condition = program.new_value(Type::Bool);
        let test = Inst::new(
            Op::Compare(CompareOp::IEq),
            &[chosen, program.int(number)],
            &[condition],
        );
        let branch = If {
            condition,
            then,
            otherwise: Block {
                nodes: Vec::new(),
                exit: Exit::Yield(Values::new()),
            },
            results: Values::new(),
        };
        nodes.extend([Node::Inst(test), Node::If(Box::new(branch))]);
    }
    nodes.extend(start.nodes);
    program.frame = survey.frame;
    Some(Block { nodes, ..start })
}

/// Suspends wherever the paths from a suspension join others, after which no two continuations share code. Returns
/// whether the block suspends.
fn suspend_at_joins(program: &mut Program, block: &mut Block) -> bool {
    let mut suspends = false;
    for mut node in std::mem::take(&mut block.nodes) {
        let joins = (node.blocks_mut()).fold(false, |joins, inner| joins | suspend_at_joins(program, inner));
        suspends |= joins || matches!(&node, Node::Inst(inst) if inst.op == Op::Suspend);
        if joins && let Node::Loop(node) = &mut node {
            node.body.nodes.splice(..0, regrouping(program));
        }
        block.nodes.push(node);
        if joins {
            block.nodes.extend(regrouping(program));
        }
    }
    suspends
}

/// A suspension that asks for nothing.
fn regrouping(program: &mut Program) -> [Node; 2] {
    let action = program.int(Action::REGROUP.0);
    [
        store_control(program, offset_of!(Control, request.action) as u32, action),
        Node::Inst(Inst::new(Op::Suspend, &[], &[])),
    ]
}

fn store_control(program: &mut Program, offset: u32, value: Value) -> Node {
    let op = Op::Store(Space::Frame(FramePart::Control));
    Node::Inst(Inst::new(op, &[program.int(offset), value], &[]))
}
