//! Cleans a function in place, for the next pass to read: removes needless branches, unreachable blocks and needless
//! phis, splits edges from a branch to a join, spreads coldness, and finds the live nodes.

use crate::ir::{Block, Exit, Function, Id, Op};

/// Gives each node's number of uses; see [`count_uses`].
pub(super) fn run(function: &mut Function) -> Result<Vec<u32>, String> {
    let order = prune(function);
    if order.iter().any(|&block| function[block].exit == Exit::Open) {
        return Err("a label is jumped to but never bound".into());
    }
    remove_trivial_phis(function, &order);
    let mut visited = vec![false; function.blocks.len()];
    for &block in &order {
        let mut entries = function[block]
            .predecessors
            .iter()
            .filter(|before| visited[before.index()]);
        let inherited = block != Block::ENTRY && entries.all(|&before| function[before].cold);
        function.blocks[block.index()].cold |= inherited;
        visited[block.index()] = true;
    }
    split_edges(function, &order);
    let uses = count_uses(function);
    if !bypass_empty_branches(function) {
        return Ok(uses);
    }
    prune(function);
    Ok(count_uses(function))
}

/// Turns each branch whose arms do nothing and meet again into a jump, and tells whether there was one.
fn bypass_empty_branches(function: &mut Function) -> bool {
    let mut found = false;
    for index in 0..function.blocks.len() {
        let Exit::Branch(_, arms) = function.blocks[index].exit else {
            continue;
        };
        if let [Exit::Jump(first), Exit::Jump(second)] = arms.map(|arm| function[arm].exit)
            && first == second
            && function[first].phis.is_empty()
            && arms
                .iter()
                .all(|&arm| function[arm].body.is_empty() && function[arm].phis.is_empty())
        {
            function.blocks[index].exit = Exit::Jump(arms[usize::from(function[arms[0]].cold)]);
            found = true;
        }
    }
    found
}

fn prune(function: &mut Function) -> Vec<Block> {
    for index in 0..function.blocks.len() {
        if let Exit::Branch(condition, targets) = function.blocks[index].exit
            && let Some(holds) = function.as_constant(condition)
        {
            function.blocks[index].exit = Exit::Jump(targets[1 - holds as usize]);
        }
    }
    let order = function.block_order();
    let mut reached = vec![false; function.blocks.len()];
    order.iter().for_each(|block| reached[block.index()] = true);
    for (data, _) in function.blocks.iter_mut().zip(reached).filter(|(_, reached)| !reached) {
        data.exit = Exit::Open;
        data.body.clear();
    }
    for block in (0..function.blocks.len() as u32).map(Block) {
        for edge in (0..function[block].predecessors.len()).rev() {
            if !function[function[block].predecessors[edge]]
                .exit
                .successors()
                .contains(&block)
            {
                let data = &mut function.blocks[block.index()];
                data.predecessors.remove(edge);
                data.phis
                    .iter()
                    .for_each(|phi| _ = function.nodes[phi.index()].args.remove(edge));
            }
        }
    }
    order
}

/// Replaces each phi that merges only itself and one other value by that value.
fn remove_trivial_phis(function: &mut Function, order: &[Block]) {
    fn find(aliases: &mut [Id], mut id: Id) -> Id {
        while aliases[id.index()] != id {
            aliases[id.index()] = aliases[aliases[id.index()].index()];
            id = aliases[id.index()];
        }
        id
    }

    let mut aliases: Vec<Id> = function.ids().collect();
    let mut phis: Vec<Id> = order
        .iter()
        .flat_map(|&block| function[block].phis.iter().copied())
        .collect();
    let total = phis.len();
    loop {
        let before = phis.len();
        phis.retain(|&phi| {
            let mut others = function[phi]
                .operands()
                .map(|arg| find(&mut aliases, arg))
                .filter(|&arg| arg != phi);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            only.inspect(|&value| aliases[phi.index()] = value).is_none()
        });
        if phis.len() == before {
            break;
        }
    }
    if phis.len() == total {
        return;
    }
    let resolve = |id: Id| {
        let value = find(&mut aliases, id);
        // Labels bound out of order can make a value after a phi that stands for it; that phi has to stay.
        if value <= id || matches!(function[value].op, Op::Phi(_)) {
            value
        } else {
            id
        }
    };
    let aliases: Vec<Id> = function.ids().map(resolve).collect();
    let args = function
        .nodes
        .iter_mut()
        .flat_map(|node| &mut node.args)
        .filter(|arg| **arg != Id::NONE);
    for arg in args.chain(function.blocks.iter_mut().filter_map(|data| data.exit.operand_mut())) {
        *arg = aliases[arg.index()];
    }
}

fn split_edges(function: &mut Function, order: &[Block]) {
    for &from in order {
        let Exit::Branch(condition, mut targets) = function[from].exit else {
            continue;
        };
        for to in &mut targets {
            if function[*to].predecessors.len() > 1 {
                let edge = function.add_block(function[from].cold || function[*to].cold);
                function.blocks[edge.index()].predecessors.push(from);
                function.blocks[edge.index()].exit = Exit::Jump(*to);
                let slot = function.blocks[to.index()]
                    .predecessors
                    .iter_mut()
                    .find(|before| **before == from);
                (*slot.expect("the edge exists"), *to) = (edge, edge);
            }
        }
        function.blocks[from.index()].exit = Exit::Branch(condition, targets);
    }
}

/// Counts the uses of each node by live nodes and exits; an effect uses itself. Dead nodes leave their blocks.
pub(super) fn count_uses(function: &mut Function) -> Vec<u32> {
    let mut uses = vec![0; function.nodes.len()];
    for data in &function.blocks {
        let effects = data.body.iter().copied().filter(|&id| function[id].op.has_effect());
        effects.chain(data.exit.operand()).for_each(|id| uses[id.index()] += 1);
    }
    // One sweep reads the nodes in the order of memory. Only a phi can bring to life a node that it has passed.
    let mut stack = Vec::new();
    for reached in function.ids().rev() {
        stack.extend((uses[reached.index()] > 0).then_some(reached));
        while let Some(id) = stack.pop() {
            for arg in function[id].operands() {
                uses[arg.index()] += 1;
                stack.extend((uses[arg.index()] == 1 && arg > reached).then_some(arg));
            }
        }
    }
    for data in &mut function.blocks {
        data.phis.retain(|id| uses[id.index()] > 0);
        data.body.retain(|id| uses[id.index()] > 0);
    }
    uses
}
