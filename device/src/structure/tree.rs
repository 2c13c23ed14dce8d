//! Sorts primitives into a tree, level by level from the root.

use pipeline::ray::structure::{MAX_DEPTH, WIDTH};

use super::parallel::for_each_run;
use super::split::{Item, Quality, halve, split};
use crate::{Engine, Result};

/// A node, as far as the order of the primitives decides it.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    /// Its first primitive. Those of its children follow each other.
    pub first_item: u32,
    /// The primitives under each child, or 0. A child with more than fit in a leaf is a node.
    pub counts: [u32; WIDTH],
    /// The first of those nodes, which follow each other too.
    pub first_node: u32,
}

/// The nodes of a structure, level by level.
pub(super) struct Tree {
    pub branches: Vec<Branch>,
    pub level_ends: [u32; MAX_DEPTH],
}

/// The primitives of a node of the current level.
struct Span<'a> {
    first_item: u32,
    items: &'a mut [Item],
    counts: [u32; WIDTH],
}

impl<'a> Span<'a> {
    fn new(first_item: u32, items: &'a mut [Item]) -> Self {
        Span {
            first_item,
            items,
            counts: [0; WIDTH],
        }
    }

    /// Adds the children that are nodes to the next level.
    fn descend(self, leaf_capacity: usize, next: &mut Vec<Span<'a>>) {
        let mut rest = self.items;
        let mut first_item = self.first_item;
        for count in self.counts {
            let child;
            (child, rest) = rest.split_at_mut(count as usize);
            if child.len() > leaf_capacity {
                next.push(Span::new(first_item, child));
            }
            first_item += count;
        }
    }
}

impl Tree {
    /// Puts the primitives in the order of the leaves.
    pub fn new(engine: &Engine, items: &mut [Item], quality: Quality, leaf_capacity: usize) -> Result<Tree> {
        let mut branches = Vec::new();
        let mut level_ends = [0; MAX_DEPTH];
        let mut spans = vec![Span::new(0, items)];
        for (level, level_end) in level_ends.iter_mut().enumerate() {
            let rules = Rules {
                quality,
                leaf_capacity,
                child_capacity: leaf_capacity * WIDTH.pow((MAX_DEPTH - 1 - level) as u32),
            };
            let primitives = spans.iter().map(|span| span.items.len()).sum();
            for_each_run(engine, &mut spans, primitives, |_, run| {
                run.iter_mut().for_each(|span| span.counts = rules.divide(span.items));
            })?;
            *level_end = (branches.len() + spans.len()) as u32;
            let mut next = Vec::new();
            for span in spans {
                branches.push(Branch {
                    first_item: span.first_item,
                    counts: span.counts,
                    first_node: *level_end + next.len() as u32,
                });
                span.descend(leaf_capacity, &mut next);
            }
            spans = next;
        }
        Ok(Tree { branches, level_ends })
    }
}

/// How the nodes of one level are divided.
struct Rules {
    quality: Quality,
    leaf_capacity: usize,
    /// The most primitives under a child, for which the remaining levels suffice.
    child_capacity: usize,
}

impl Rules {
    /// Splits the heaviest child again and again, until the node is full or has only leaves. Gives their lengths.
    fn divide(&self, items: &mut [Item]) -> [u32; WIDTH] {
        if self.leaf_capacity == 1 && items.len() <= WIDTH {
            return std::array::from_fn(|slot| u32::from(slot < items.len()));
        }
        let must_be_even = items.len() > self.child_capacity;
        // Where each child ends. Slots without one are empty, at the end.
        let mut ends = [items.len(); WIDTH];
        let mut weights = [1.0; WIDTH];
        for children in 1..WIDTH {
            let start = |child: usize| if child == 0 { 0 } else { ends[child - 1] };
            let too_long = (0..children).filter(|&child| ends[child] - start(child) > self.leaf_capacity);
            let Some(child) = too_long.reduce(|best, next| if weights[next] > weights[best] { next } else { best })
            else {
                break;
            };
            let start = start(child);
            let part = &mut items[start..ends[child]];
            let sides = match must_be_even {
                true => halve(part),
                false => split(part, weights[child], self.quality, self.leaf_capacity),
            };
            for later in (child..children).rev() {
                ends[later + 1] = ends[later];
                weights[later + 1] = weights[later];
            }
            ends[child] = start + sides.first;
            [weights[child], weights[child + 1]] = sides.weights;
        }
        let mut start = 0;
        ends.map(|end| (end - std::mem::replace(&mut start, end)) as u32)
    }
}
