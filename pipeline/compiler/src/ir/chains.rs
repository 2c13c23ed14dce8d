//! Finds *chains*: counted loops of nothing but arithmetic, such as the rounds of a hash.
//!
//! Each round waits for the one before, so the speed of a chain depends on how many invocations run side by side.

use super::{Loop, Node, Program};

impl Loop {
    /// Whether the loop is a chain.
    pub(crate) fn is_chain(&self) -> bool {
        let is_pure = |node: &&Node| matches!(node, Node::Inst(inst) if inst.op.is_pure());
        let is_test = |node: &Node| matches!(node, Node::If(_)) && node.blocks().all(|arm| arm.nodes.is_empty());
        let mut others = self.body.nodes.iter().filter(|node| !is_pure(node));
        others.next().is_some_and(is_test) && others.next().is_none()
    }

    /// Whether a parameter that starts as a constant is used for more than to count.
    pub(crate) fn uses_counter(&self, program: &Program) -> bool {
        /// The test and the step.
        const USES_TO_COUNT: usize = 2;
        self.params.iter().zip(&self.initial).any(|(&param, &initial)| {
            let mut uses = 0;
            self.body.for_each_use(&mut |value| uses += usize::from(value == param));
            program.as_constant(initial).is_some() && uses > USES_TO_COUNT
        })
    }
}

/// If the program has loops and all are chains, the most 32-bit words that one carries, its counter included.
pub(super) fn carried_words(program: &Program) -> Option<u32> {
    let mut most = None;
    let mut are_chains = true;
    program.body.for_each_block(&mut |block| {
        for node in &block.nodes {
            if let Node::Loop(node) = node {
                let words = node.params.iter().map(|&param| program.ty(param).bytes().div_ceil(4));
                most = most.max(Some(words.sum()));
                are_chains &= node.max_trips.is_some() && node.is_chain();
            }
        }
    });
    most.filter(|_| are_chains)
}
