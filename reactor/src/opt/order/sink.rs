//! Works back from a block's end. While vector registers are short, a node goes just before its first use if that frees
//! one: if its operands are alive there anyway, or can be delayed with it.

use std::collections::BinaryHeap;

use super::{Capabilities, Graph};

/// How long a chain of nodes may be delayed together.
const DEPTH: u32 = 3;

/// Gives the numbers of the nodes in their new order.
pub(super) fn run(graph: &Graph, target: Capabilities) -> Vec<usize> {
    let nodes = &graph.nodes;
    let limit = target.vector_registers * 5 / 8;
    let mut waiting: Vec<usize> = nodes.iter().map(|node| node.after.len()).collect();
    let mut is_alive: Vec<bool> = nodes
        .iter()
        .map(|node| node.weighs && node.uses > node.local_uses)
        .collect();
    let mut pressure = is_alive.iter().filter(|&&is_alive| is_alive).count();
    let mut ready: BinaryHeap<usize> = (0..nodes.len()).filter(|&number| waiting[number] == 0).collect();
    let mut delayed = Vec::new();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(number) = delayed.pop().or_else(|| ready.pop()) {
        order.push(number);
        pressure -= usize::from(is_alive[number]);
        for &operand in graph.operands(number).iter().filter(|&&operand| nodes[operand].weighs) {
            pressure += usize::from(!std::mem::replace(&mut is_alive[operand], true));
        }
        for &earlier in graph.before(number) {
            waiting[earlier] -= 1;
            if waiting[earlier] > 0 {
                continue;
            }
            match pressure > limit && is_alive[earlier] && frees_register(graph, &is_alive, earlier, DEPTH) {
                true => delayed.push(earlier),
                false => ready.push(earlier),
            }
        }
    }
    order.reverse();
    order
}

fn frees_register(graph: &Graph, is_alive: &[bool], number: usize, depth: u32) -> bool {
    graph.operands(number).iter().all(|&operand| {
        let node = &graph.nodes[operand];
        let follows = || depth > 0 && node.after.len() == 1 && frees_register(graph, is_alive, operand, depth - 1);
        !node.weighs || is_alive[operand] || follows()
    })
}
