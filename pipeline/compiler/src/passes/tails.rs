//! Moves the long arm of a final if into the outermost block, where `lower` can cut it into sections:
//! `if c { A } else { B }; outputs` becomes `if c { A; outputs; return }; B; outputs`.
//!
//! That is the shape of a shader that returns early, or that only runs for ids within a bound.

use crate::ir::{Block, Exit, Inst, Node, Op, Program, Value};

/// Arms with less work than this are not worth cutting, and stay where they are.
const LONG: u64 = 1200;
/// The most ifs that are taken apart, since each takes a walk over the program.
const MAX_DEPTH: usize = 8;

/// Expects no dead code.
pub(super) fn run(program: &mut Program) {
    // Invocations that have returned would have to be told from the others at each barrier.
    let mut has_barrier = false;
    program
        .body
        .for_each_inst(&mut |inst| has_barrier |= inst.op == Op::Barrier);
    for _ in 0..MAX_DEPTH {
        if has_barrier || !lift(&mut program.body) {
            break;
        }
    }
}

fn lift(body: &mut Block) -> bool {
    let is_output = |node: &Node| matches!(node, Node::Inst(Inst { op: Op::Output(_), .. }));
    let Some(position) = body.nodes.iter().rposition(|node| !is_output(node)) else {
        return false;
    };
    let (before, outputs) = body.nodes.split_at_mut(position + 1);
    let Node::If(node) = &mut before[position] else {
        return false;
    };
    let works = [&node.then, &node.otherwise].map(Block::size);
    if works[0].max(works[1]) < LONG {
        return false;
    }
    let results = std::mem::take(&mut node.results);
    [&mut node.then, &mut node.otherwise]
        .into_iter()
        .for_each(|arm| finish(arm, outputs, &results));
    let long = if works[0] > works[1] {
        &mut node.then
    } else {
        &mut node.otherwise
    };
    let long = std::mem::replace(
        long,
        Block {
            nodes: Vec::new(),
            exit: Exit::Yield(Default::default()),
        },
    );
    body.nodes.splice(position + 1.., long.nodes);
    true
}

/// Lets an arm write the outputs itself, with what it yields in place of the if's `results`, and return.
fn finish(arm: &mut Block, outputs: &[Node], results: &[Value]) {
    let Exit::Yield(yielded) = std::mem::take(&mut arm.exit) else {
        return;
    };
    for mut output in outputs.iter().cloned() {
        for arg in output.args_mut() {
            *arg = results
                .iter()
                .position(|result| result == arg)
                .map_or(*arg, |index| yielded[index]);
        }
        arm.nodes.push(output);
    }
}
