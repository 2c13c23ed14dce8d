//! Turns early exits from a scope into plain ifs: `scope { if c { A; break }; B }` becomes `if c { A } else { B }`.
//!
//! Early returns and `continue` statements look like that. A scope that has no break left dissolves in `simplify`, and
//! its ifs may then become selects.

use crate::ir::{Block, Exit, If, Label, Node, Program, Value, Values};

/// The most breaks that a scope may have, as each deepens the nesting.
const MAX_BREAKS: u32 = 4;
/// Scopes that lie deeper are left alone, so that the pass adds a bounded depth.
const MAX_DEPTH: u32 = 32;

/// Returns whether anything changed.
pub(super) fn run(program: &mut Program) -> bool {
    let mut breaks = vec![0; program.label_count()];
    program.body.for_each_block(&mut |block| {
        if let Exit::Break(label, _) = block.exit {
            breaks[label.index()] += 1;
        }
    });
    let mut body = std::mem::take(&mut program.body);
    let changed = visit(program, &mut body, &breaks, 0);
    program.body = body;
    changed
}

fn visit(program: &mut Program, block: &mut Block, breaks: &[u32], depth: u32) -> bool {
    let mut changed = false;
    for node in block.nodes.iter_mut().filter(|_| depth < MAX_DEPTH) {
        if let Node::Scope(scope) = node
            && breaks[scope.label.index()] <= MAX_BREAKS
        {
            let mut converted = 0;
            count(&scope.body.nodes, &scope.body.exit, scope.label, &mut converted);
            if converted == breaks[scope.label.index()] {
                convert(program, &mut scope.body, scope.label, &scope.results);
                changed = true;
            }
        }
        node.blocks_mut()
            .for_each(|inner| changed |= visit(program, inner, breaks, depth + 1));
    }
    changed
}

fn breaks_to(block: &Block, label: Label) -> bool {
    matches!(block.exit, Exit::Break(target, _) if target == label)
}

/// The first if with an arm that ends in a break to `label`, and its position.
fn find(nodes: &[Node], label: Label) -> Option<(usize, &If)> {
    nodes.iter().enumerate().find_map(|(index, node)| match node {
        Node::If(node) if breaks_to(&node.then, label) || breaks_to(&node.otherwise, label) => Some((index, &**node)),
        _ => None,
    })
}

/// Whether the code after `node` can move into the arm that yields without being renamed.
fn can_take_rest(node: &If) -> bool {
    node.results.is_empty()
}

/// Adds the number of breaks that `convert` would remove.
fn count(nodes: &[Node], exit: &Exit, label: Label, converted: &mut u32) {
    match find(nodes, label).filter(|(_, node)| can_take_rest(node)) {
        Some((index, node)) => {
            for arm in [&node.then, &node.otherwise] {
                match arm.exit {
                    Exit::Yield(_) => count(&nodes[index + 1..], exit, label, converted),
                    _ => count(&arm.nodes, &arm.exit, label, converted),
                }
            }
        }
        None => *converted += u32::from(matches!(exit, Exit::Break(target, _) if *target == label)),
    }
}

/// Rewrites a block after which the scope ends, so that it yields the scope's results instead of breaking.
fn convert(program: &mut Program, block: &mut Block, label: Label, like: &[Value]) {
    let Some((index, _)) = find(&block.nodes, label).filter(|(_, node)| can_take_rest(node)) else {
        if breaks_to(block, label) {
            block.exit = Exit::Yield(block.exit.args().into());
        }
        return;
    };
    let results: Values = like.iter().map(|&value| program.new_value(program.ty(value))).collect();
    let mut rest = block.nodes.split_off(index + 1);
    let exit = std::mem::replace(&mut block.exit, Exit::Yield(results.clone()));
    let Node::If(node) = &mut block.nodes[index] else {
        return;
    };
    node.results = results;
    for arm in [&mut node.then, &mut node.otherwise] {
        if matches!(arm.exit, Exit::Yield(_)) {
            arm.nodes.append(&mut rest);
            arm.exit = exit.clone();
        }
        convert(program, arm, label, like);
    }
}
