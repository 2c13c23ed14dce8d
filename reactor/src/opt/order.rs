//! Orders the nodes of each block, from the last to the first.
//!
//! The order in which the generator made them is kept while vector registers last, since it tends to interleave
//! independent work. When they run short, the node that frees the most goes next.

use super::Capabilities;
use crate::ir::{Addressing, Block, Function, Id, Op, Type};

/// How many ready nodes are weighed under pressure, which keeps the pass linear.
const WINDOW: usize = 48;

struct Scheduler<'a> {
    function: &'a Function,
    homes: &'a [Block],
    /// How many nodes of its block that must follow a node are still unscheduled.
    waiting: Vec<u32>,
    /// The block in which a value was last found to be live.
    live_in: Vec<Option<Block>>,
    /// For a pinned node, the range of its block's body that has to wait for it.
    earlier: Vec<(u32, u32)>,
    /// Whether a value takes a vector register.
    weighs: Vec<bool>,
    limit: usize,
}

/// Gives each block's live nodes in order, without phis.
pub(super) fn run(function: &Function, homes: &[Block], uses: &[u32], target: Capabilities) -> Vec<Vec<Id>> {
    let count = function.nodes.len();
    let mut scheduler = Scheduler {
        function,
        homes,
        waiting: vec![0; count],
        live_in: vec![None; count],
        earlier: vec![(0, 0); count],
        weighs: function.ids().map(|id| takes_register(function, id, target)).collect(),
        limit: target.vector_registers * 5 / 8,
    };
    let mut code = vec![Vec::new(); function.blocks.len()];
    for id in function
        .ids()
        .filter(|&id| uses[id.index()] > 0 && !matches!(function[id].op, Op::Phi(_)))
    {
        code[homes[id.index()].index()].push(id);
    }
    for (block, nodes) in (0..).map(Block).zip(&mut code) {
        scheduler.order(block, nodes, uses);
    }
    code
}

fn takes_register(function: &Function, id: Id, target: Capabilities) -> bool {
    let node = &function[id];
    let has_mask_registers = target.vector_registers > 16;
    node.varying
        && node.ty != Type::Void
        && !(node.ty == Type::Bool && has_mask_registers)
        && !function.is_cheap_to_remake(id)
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

impl Scheduler<'_> {
    /// The nodes of the same block that must come before `id`.
    fn for_each_before(&mut self, block: Block, id: Id, mut visit: impl FnMut(&mut u32, Id)) {
        let function = self.function;
        let (start, end) = self.earlier[id.index()];
        let is_local = |arg: &Id| self.homes[arg.index()] == block && !matches!(function[*arg].op, Op::Phi(_));
        let pinned = &function[block].body[start as usize..end as usize];
        for before in function[id].operands().filter(is_local).chain(pinned.iter().copied()) {
            visit(&mut self.waiting[before.index()], before);
        }
    }

    fn is_live(&self, block: Block, id: Id) -> bool {
        self.live_in[id.index()] == Some(block)
    }

    /// By how many registers scheduling `id` raises the pressure.
    fn cost(&self, block: Block, id: Id) -> i32 {
        let starts = self.function[id]
            .operands()
            .filter(|&arg| self.weighs[arg.index()] && !self.is_live(block, arg));
        starts.count() as i32 - i32::from(self.weighs[id.index()])
    }

    fn order(&mut self, block: Block, nodes: &mut Vec<Id>, uses: &[u32]) {
        let function = self.function;
        // A load follows the last effect; an effect follows that and the loads since.
        let mut last_effect = None;
        for (position, &id) in (0..).zip(&function[block].body) {
            self.earlier[id.index()] = match function[id].op.has_effect() {
                true => (last_effect.replace(position).unwrap_or(0), position),
                false => last_effect.map_or((0, 0), |effect| (effect, effect + 1)),
            };
        }
        for &id in nodes.iter() {
            self.for_each_before(block, id, |waiting, _| *waiting += 1);
        }
        let mut pressure = 0;
        for &id in nodes
            .iter()
            .filter(|id| self.weighs[id.index()] && uses[id.index()] > self.waiting[id.index()])
        {
            self.live_in[id.index()] = Some(block);
            pressure += 1;
        }
        let mut ready: Vec<Id> = nodes.drain(..).filter(|id| self.waiting[id.index()] == 0).collect();
        while !ready.is_empty() {
            let window = if pressure > self.limit { WINDOW } else { 1 };
            let next = (0..ready.len())
                .rev()
                .take(window)
                .min_by_key(|&index| self.cost(block, ready[index]));
            let id = ready.remove(next.expect("a node is ready"));
            pressure -= usize::from(self.is_live(block, id));
            for arg in function[id].operands().filter(|arg| self.weighs[arg.index()]) {
                pressure += usize::from(self.live_in[arg.index()].replace(block) != Some(block));
            }
            self.for_each_before(block, id, |waiting, before| {
                *waiting -= 1;
                if *waiting == 0 {
                    ready.insert(ready.partition_point(|&other| other < before), before);
                }
            });
            nodes.push(id);
        }
        nodes.reverse();
    }
}
