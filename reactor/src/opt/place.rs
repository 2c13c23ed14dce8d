//! Chooses a block for each floating node (after Click, "Global Code Motion / Global Value Numbering").
//!
//! A node may go anywhere on the dominator path from its arguments to its uses. It goes outside as many loops as it
//! can, and within that, under as many branches.

use crate::ir::cfg::Cfg;
use crate::ir::{Block, Function, Id, Memory, Op};

const ESCAPED: &str = "a loaded or merged value is used where control may not have passed its definition";

/// Gives each live node's block.
pub(super) fn run(function: &Function, cfg: &Cfg, uses: &[u32]) -> Result<Vec<Block>, String> {
    let dominators = &cfg.dominators;
    let live = || function.ids().filter(|id| uses[id.index()] > 0);
    let is_fixed = |id: Id| function[id].op.is_pinned() || matches!(function[id].op, Op::Phi(_));
    // The earliest block at first, and the chosen one in the end.
    let mut homes = function.origins.clone();
    for id in live().filter(|&id| !is_fixed(id)) {
        let guard = if let Some(Memory::After(guard)) = function[id].op.memory() {
            guard
        } else {
            Block::ENTRY
        };
        let later = |a, b| if dominators.dominates(a, b) { b } else { a };
        homes[id.index()] = function[id].operands().map(|arg| homes[arg.index()]).fold(guard, later);
    }

    let mut latest: Vec<Option<Block>> = vec![None; function.nodes.len()];
    let used_in = |latest: &mut [Option<Block>], id: Id, block: Block| {
        let known = &mut latest[id.index()];
        *known = Some(known.map_or(block, |other| dominators.common(other, block)));
    };
    for &block in &cfg.order {
        let data = &function[block];
        data.exit.operand().inspect(|&value| used_in(&mut latest, value, block));
        for &phi in &data.phis {
            function[phi]
                .operands()
                .zip(&data.predecessors)
                .for_each(|(arg, &from)| used_in(&mut latest, arg, from));
        }
    }
    // Phis come first, so this meets every node after all its users.
    for id in live().rev() {
        let earliest = homes[id.index()];
        let last = latest[id.index()].unwrap_or(earliest);
        if !dominators.dominates(earliest, last) {
            return Err(ESCAPED.into());
        }
        if !is_fixed(id) {
            homes[id.index()] = choose(function, cfg, id, earliest, last);
        }
        if !matches!(function[id].op, Op::Phi(_)) {
            function[id]
                .operands()
                .for_each(|arg| used_in(&mut latest, arg, homes[id.index()]));
        }
    }
    Ok(homes)
}

fn choose(function: &Function, cfg: &Cfg, id: Id, earliest: Block, latest: Block) -> Block {
    let dominators = &cfg.dominators;
    match function[id].op {
        Op::Param(_) => return Block::ENTRY,
        // Hoisting would move the cost to where it is always paid.
        _ if function[latest].cold
            && (cfg.depth[latest.index()] == 0 || !function[cfg.header[latest.index()]].cold) =>
        {
            return latest;
        }
        _ => {}
    }
    let mut best = latest;
    while cfg.depth[best.index()] > 0 {
        let before = dominators.parent(cfg.header[best.index()]);
        if !dominators.dominates(earliest, before) || cfg.depth[before.index()] >= cfg.depth[best.index()] {
            break;
        }
        best = before;
    }
    // Sinking past code that always runs saves no work, and would keep the node's vector operands alive instead.
    let origin = function.origins[id.index()];
    let is_computed = |arg: Id| {
        let node = &function[arg];
        node.varying && (node.op.is_pinned() || node.operands().any(|operand| function[operand].varying))
    };
    let stays = cfg.guard[origin.index()] == cfg.guard[best.index()]
        && cfg.header[origin.index()] == cfg.header[best.index()]
        && dominators.dominates(earliest, origin)
        && dominators.dominates(origin, best)
        && function[id].operands().any(is_computed);
    if stays { origin } else { best }
}
