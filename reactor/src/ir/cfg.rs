//! Facts about the control-flow graph: an order of the blocks, dominators, guards and loops.

use std::cmp::Reverse;

use super::{Block, Exit, Function};

/// The nodes that `root` reaches, in reverse postorder: each comes before its successors, back edges aside.
/// `successor(node, i)` gives them one at a time; a later one is placed earlier.
fn reverse_postorder(count: usize, root: Block, successor: impl Fn(Block, usize) -> Option<Block>) -> Vec<Block> {
    let mut seen = vec![false; count];
    let mut order = Vec::with_capacity(count);
    let mut stack = vec![(root, 0)];
    seen[root.index()] = true;
    while let Some((block, next)) = stack.pop() {
        let Some(target) = successor(block, next) else {
            order.push(block);
            continue;
        };
        stack.push((block, next + 1));
        if !std::mem::replace(&mut seen[target.index()], true) {
            stack.push((target, 0));
        }
    }
    order.reverse();
    order
}

/// A dominator tree (Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm").
pub(crate) struct Dominators {
    /// The root is its own parent.
    parent: Vec<Block>,
    /// The position in reverse postorder, or `UNREACHED`.
    rank: Vec<u32>,
    /// The preorder numbers of the block's subtree.
    span: Vec<std::ops::Range<u32>>,
}

const UNREACHED: u32 = u32::MAX;

impl Dominators {
    fn new<'a>(count: usize, order: &[Block], predecessors: impl Fn(Block) -> &'a [Block]) -> Self {
        let mut tree = Self {
            parent: vec![order[0]; count],
            rank: vec![UNREACHED; count],
            span: vec![0..0; count],
        };
        tree.rank[order[0].index()] = 0;
        let mut changed = true;
        let mut known = Vec::new();
        while std::mem::take(&mut changed) {
            for (rank, &block) in (1..).zip(&order[1..]) {
                known.extend(
                    predecessors(block)
                        .iter()
                        .copied()
                        .filter(|&before| tree.reaches(before)),
                );
                // From the deepest up, so that many exits to one block climb the tree once between them.
                known.sort_unstable_by_key(|before| Reverse(tree.rank[tree.parent(*before).index()]));
                let parent = known
                    .drain(..)
                    .reduce(|a, b| tree.meet(a, b))
                    .expect("a predecessor comes earlier");
                changed |= !tree.reaches(block) || tree.parent[block.index()] != parent;
                (tree.parent[block.index()], tree.rank[block.index()]) = (parent, rank);
            }
        }
        let mut size = vec![1; count];
        for &block in order[1..].iter().rev() {
            size[tree.parent(block).index()] += size[block.index()];
        }
        // A span grows to its full size as the children take their shares.
        tree.span[order[0].index()] = 0..1;
        for &block in &order[1..] {
            let parent = tree.parent(block).index();
            let start = tree.span[parent].end;
            tree.span[parent].end += size[block.index()];
            tree.span[block.index()] = start..start + 1;
        }
        tree
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.rank[block.index()] != UNREACHED
    }

    pub fn parent(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.reaches(b) && self.span[a.index()].contains(&self.span[b.index()].start)
    }

    /// The nearest block that dominates both. It takes as long as `a` is far below it.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }

    /// As [`Self::common`], while the tree is being built.
    fn meet(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.rank[a.index()] > self.rank[b.index()] {
                a = self.parent(a)
            } else {
                b = self.parent(b)
            }
        }
        a
    }
}

impl Function {
    /// The reachable blocks in reverse postorder, with the first target of a branch first.
    pub(crate) fn block_order(&self) -> Vec<Block> {
        let successor = |block: Block, index| self[block].exit.successors().iter().rev().nth(index).copied();
        reverse_postorder(self.blocks.len(), Block::ENTRY, successor)
    }
}

/// The analyses of a function whose unreachable blocks have no edges.
pub(crate) struct Cfg {
    /// A reverse postorder in which the blocks of a loop are together.
    pub order: Vec<Block>,
    pub dominators: Dominators,
    /// For each block, its furthest dominator from which control always arrives there.
    pub guard: Vec<Block>,
    /// For each block, the header of the innermost loop around it, or the entry.
    pub header: Vec<Block>,
    /// For each block, the number of loops around it.
    pub depth: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let order = function.block_order();
        let dominators = Dominators::new(count, &order, |block| &function[block].predecessors);
        let guard = guards(function, &order, &dominators);
        let mut cfg = Cfg {
            order,
            dominators,
            guard,
            header: vec![Block::ENTRY; count],
            depth: vec![0; count],
        };
        cfg.find_loops(function);
        cfg
    }

    fn find_loops(&mut self, function: &Function) {
        // Outer headers come first, so inner loops overwrite them.
        for &header in &self.order {
            let closes = |&&latch: &&Block| self.dominators.dominates(header, latch);
            let mut stack: Vec<Block> = function[header].predecessors.iter().filter(closes).copied().collect();
            if stack.is_empty() {
                continue;
            }
            let depth = self.depth[header.index()] + 1;
            (self.header[header.index()], self.depth[header.index()]) = (header, depth);
            while let Some(block) = stack.pop() {
                if self.header[block.index()] != header {
                    (self.header[block.index()], self.depth[block.index()]) = (header, depth);
                    stack.extend(&function[block].predecessors);
                }
            }
        }
        self.order = reverse_postorder(function.blocks.len(), Block::ENTRY, |block, index| {
            match function[block].exit {
                Exit::Branch(_, [a, b]) if self.depth[b.index()] > self.depth[a.index()] => [a, b].get(index).copied(),
                ref exit => exit.successors().iter().rev().nth(index).copied(),
            }
        });
    }
}

fn guards(function: &Function, order: &[Block], dominators: &Dominators) -> Vec<Block> {
    // Post-dominators are the dominators of the reversed graph, from one extra block that follows every return.
    let count = function.blocks.len();
    let end = [Block(count as u32)];
    let returns: Vec<Block> = order
        .iter()
        .copied()
        .filter(|&block| function[block].exit.successors().is_empty())
        .collect();
    let before = |block: Block| {
        if block == end[0] {
            &returns[..]
        } else {
            &function[block].predecessors[..]
        }
    };
    let backwards = reverse_postorder(count + 1, end[0], |block, index| before(block).get(index).copied());
    let post = Dominators::new(count + 1, &backwards, |block| match function[block].exit.successors() {
        [] => &end,
        successors => successors,
    });
    let mut guard: Vec<Block> = (0..count as u32).map(Block).collect();
    // A loop with no way out is invisible to post-dominance, and yet guards whatever it keeps control from.
    if order.iter().all(|&block| post.reaches(block)) {
        for &block in order
            .iter()
            .filter(|&&block| post.dominates(block, dominators.parent(block)))
        {
            guard[block.index()] = guard[dominators.parent(block).index()];
        }
    }
    guard
}
