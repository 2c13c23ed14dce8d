//! Orders the nodes of each block.
//!
//! It starts from the order in which the generator made them, in which the parts of a value are together and a value is
//! seldom made long before it is needed. [`sink`] delays the nodes for which that is not so. [`overlap`] then brings
//! independent work forward into the waits of long chains.

mod overlap;
mod sink;

use super::Capabilities;
use crate::ir::{Addressing, Block, Function, Id, Op, Type};

/// Gives each block's live nodes in order, without phis.
pub(super) fn run(function: &Function, homes: &[Block], uses: &[u32], target: Capabilities) -> Vec<Vec<Id>> {
    let mut code = vec![Vec::new(); function.blocks.len()];
    let is_ordered = |&id: &Id| uses[id.index()] > 0 && !matches!(function[id].op, Op::Phi(_));
    for id in function.ids().filter(is_ordered) {
        code[homes[id.index()].index()].push(id);
    }
    let mut numbers = vec![OUTSIDE; function.nodes.len()];
    for (block, ids) in (0..).map(Block).zip(&mut code).filter(|(_, ids)| ids.len() > 2) {
        let graph = Graph::new(function, block, ids, &mut numbers, uses, target);
        let mut order = sink::run(&graph, target);
        if !function[block].cold {
            order = overlap::run(&graph, &order, target);
        }
        *ids = order.into_iter().map(|number| graph.nodes[number].id).collect();
    }
    code
}

impl Function {
    /// Whether a lowered node is better made again at each use, often as a memory operand, than kept in a register.
    pub(crate) fn is_cheap_to_remake(&self, id: Id) -> bool {
        let node = &self[id];
        match node.op {
            Op::Const(_) | Op::Vector(_) | Op::Slot(_) => true,
            Op::Splat => self.as_constant(node.args[0]).is_some(),
            Op::Load(access) => access.layout == Addressing::Broadcast && !node.op.is_pinned(),
            _ => false,
        }
    }
}

/// The number of a node that is not in the block.
const OUTSIDE: usize = usize::MAX;

/// The nodes of one block, numbered from 0, and what each must follow.
struct Graph<'a> {
    function: &'a Function,
    nodes: Vec<GraphNode>,
    /// For each node in turn, its operands in the block, and then the accesses that it may not pass.
    before: Vec<usize>,
    /// For each node in turn, those that have it before them.
    after: Vec<usize>,
}

#[derive(Clone)]
struct GraphNode {
    id: Id,
    /// Where its operands start in [`Graph::before`], where they end, and where the accesses end.
    before: [usize; 3],
    after: std::ops::Range<usize>,
    /// How many arguments name it, in the block and anywhere.
    local_uses: u32,
    uses: u32,
    /// Whether its value takes a vector register.
    weighs: bool,
}

impl<'a> Graph<'a> {
    /// `numbers` is all [`OUTSIDE`], and is left so.
    fn new(
        function: &'a Function,
        block: Block,
        ids: &[Id],
        numbers: &mut [usize],
        uses: &[u32],
        target: Capabilities,
    ) -> Self {
        (0..).zip(ids).for_each(|(number, id)| numbers[id.index()] = number);
        let mut graph = Graph {
            function,
            nodes: Vec::with_capacity(ids.len()),
            before: Vec::with_capacity(2 * ids.len()),
            after: Vec::new(),
        };
        let body = &function[block].body;
        let mut pinned = 0;
        let mut last_effect = None;
        for &id in ids {
            let node = &function[id];
            let start = graph.before.len();
            let operands = node.operands().map(|arg| numbers[arg.index()]);
            graph.before.extend(operands.filter(|&number| number != OUTSIDE));
            let middle = graph.before.len();
            if node.op.is_pinned() {
                // A load follows the last effect; an effect follows that and the loads since.
                debug_assert_eq!(body[pinned], id);
                let accesses = match node.op.has_effect() {
                    true => last_effect.replace(pinned).unwrap_or(0)..pinned,
                    false => last_effect.map_or(0..0, |effect| effect..effect + 1),
                };
                graph
                    .before
                    .extend(body[accesses].iter().map(|access| numbers[access.index()]));
                pinned += 1;
            }
            let is_in_mask_register = node.ty == Type::Bool && target.mask_registers;
            graph.nodes.push(GraphNode {
                id,
                before: [start, middle, graph.before.len()],
                after: 0..0,
                local_uses: 0,
                uses: uses[id.index()],
                weighs: node.varying
                    && node.ty != Type::Void
                    && !is_in_mask_register
                    && !function.is_cheap_to_remake(id),
            });
        }
        ids.iter().for_each(|id| numbers[id.index()] = OUTSIDE);
        graph.find_followers();
        graph
    }

    fn find_followers(&mut self) {
        self.before
            .iter()
            .for_each(|&earlier| self.nodes[earlier].after.end += 1);
        let mut start = 0;
        for node in &mut self.nodes {
            let count = node.after.end;
            node.after = start..start;
            start += count;
        }
        self.after = vec![0; start];
        for number in 0..self.nodes.len() {
            let [first, middle, last] = self.nodes[number].before;
            for edge in first..last {
                let earlier = &mut self.nodes[self.before[edge]];
                earlier.local_uses += u32::from(edge < middle);
                self.after[earlier.after.end] = number;
                earlier.after.end += 1;
            }
        }
    }

    fn operands(&self, number: usize) -> &[usize] {
        let [first, middle, _] = self.nodes[number].before;
        &self.before[first..middle]
    }

    fn before(&self, number: usize) -> &[usize] {
        let [first, _, last] = self.nodes[number].before;
        &self.before[first..last]
    }

    fn after(&self, number: usize) -> &[usize] {
        &self.after[self.nodes[number].after.clone()]
    }
}
