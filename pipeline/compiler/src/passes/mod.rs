//! The optimiser of the shader IR. [`optimise`] lists the passes in order; each takes time linear in the program.
//!
//! `SWIFTLET_DEBUG=no-<pass>` switches a pass off. Debug builds verify the program after each.

mod bounded;
mod bounds;
pub(crate) mod builder;
mod continuations;
mod contract;
mod copies;
mod dead_code;
mod early_exits;
mod escapes;
mod halves;
mod identities;
mod matrices;
mod offsets;
mod planes;
mod promote;
mod simplify;
mod tables;
mod tails;
#[cfg(test)]
pub(crate) mod tests;
mod trips;
mod unroll;

use crate::ir::{self, Block, Inst, Node, Program};

/// Turns the front end's output into valid, optimised IR.
///
/// With `invariant`, the passes are left out whose effect on an expression depends on the rest of the shader.
pub(crate) fn optimise(program: &mut Program, invariant: bool, is_enabled: fn(&str) -> bool) {
    escapes::run(program);
    let mut passes = Passes { program, is_enabled };
    passes.run("promote", promote::run);
    passes.run("dead-code", dead_code::run);
    passes.run("simplify", |program| simplify::run(program, false));
    passes.run("tables", tables::run);
    if passes.run("early-exits", early_exits::run) || has_loops(passes.program) {
        passes.run("dead-code", dead_code::run);
        passes.run("unroll", |program| simplify::run(program, true));
    }
    // Indices may have become constant.
    if passes.run("promote", promote::run) {
        passes.run("dead-code", dead_code::run);
        passes.run("simplify", |program| simplify::run(program, is_enabled("unroll")));
    }
    passes.run("matrices", matrices::run);
    // An array that unrolling has moved to registers is better off there, so this comes after.
    if passes.run("copies", copies::run) {
        passes.run("promote", promote::run);
        passes.run("dead-code", dead_code::run);
        passes.run("simplify", |program| simplify::run(program, false));
    }
    if passes.run("planes", planes::run) {
        passes.run("simplify", |program| simplify::run(program, false));
    }
    passes.run("offsets", offsets::run);
    passes.run("dead-code", dead_code::run);
    if !invariant {
        passes.run("contract", contract::run);
        passes.run("dead-code", dead_code::run);
        passes.run("halves", halves::run);
    }
    passes.run("tails", tails::run);
    // This is no optimisation, so it cannot be switched off.
    if continuations::run(passes.program) {
        passes.run("dead-code", dead_code::run);
    }
}

/// A bound on the private memory that [`optimise`] leaves in a program.
pub(crate) fn most_private_memory(program: &Program) -> u64 {
    program.private_memory() + program.value_count() as u64 * u64::from(escapes::HOME_SIZE)
}

struct Passes<'a> {
    program: &'a mut Program,
    is_enabled: fn(&str) -> bool,
}

impl Passes<'_> {
    fn run<T: Default>(&mut self, name: &str, pass: impl FnOnce(&mut Program) -> T) -> T {
        let outcome = if (self.is_enabled)(name) {
            pass(self.program)
        } else {
            T::default()
        };
        debug_assert_eq!(ir::verify(self.program), Ok(()), "after {name}:\n{}", self.program);
        outcome
    }
}

fn has_loops(program: &Program) -> bool {
    let mut found = false;
    program
        .body
        .for_each_block(&mut |block| found |= block.nodes.iter().any(|node| matches!(node, Node::Loop(_))));
    found
}

/// Puts each instruction before the node that has its index now. The indices rise.
fn insert(block: &mut Block, added: Vec<(usize, Inst)>) {
    if added.is_empty() {
        return;
    }
    let capacity = block.nodes.len() + added.len();
    let mut old = std::mem::replace(&mut block.nodes, Vec::with_capacity(capacity)).into_iter();
    let mut taken = 0;
    for (index, inst) in added {
        block.nodes.extend(old.by_ref().take(index - taken));
        block.nodes.push(Node::Inst(inst));
        taken = index;
    }
    block.nodes.extend(old);
}
