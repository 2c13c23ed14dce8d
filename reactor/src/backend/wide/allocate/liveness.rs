//! Where each value is alive, where it is used next, and how many are alive at once.
//!
//! Instruction `i` reads its inputs at *position* `2 * i`, and writes its outputs at the next. A block's parameters are
//! defined at its first position, and the jumps to it read their values.

use std::ops::Range;

use crate::backend::wide::inst::{BlockInfo, Class, Listing, VReg};

/// A value that is alive in more blocks than this is taken to live to the routine's end. That keeps the work linear.
const MOST_BLOCKS: usize = 256;
/// The distance to the next use of a value that has none.
pub(super) const NEVER: u32 = 1 << 30;

/// The positions of a block.
pub(super) fn span(block: &BlockInfo) -> Range<u32> {
    2 * block.insts.start as u32..2 * block.insts.end as u32
}

/// A list for each value, all in one allocation.
struct Lists<T> {
    items: Vec<T>,
    /// Where each list starts, and then where the last ends.
    starts: Vec<u32>,
}

impl<T> Lists<T> {
    fn new() -> Self {
        Lists {
            items: Vec::new(),
            starts: vec![0],
        }
    }

    /// Makes a list of the items that were pushed since the last.
    fn finish_list(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    fn get(&self, index: usize) -> &[T] {
        &self.items[self.starts[index] as usize..self.starts[index + 1] as usize]
    }
}

/// How many values of each class are alive in a block, constants aside.
#[derive(Clone, Copy, Default)]
pub(super) struct Pressure {
    pub at_start: [i32; Class::COUNT],
    pub peak: [i32; Class::COUNT],
}

pub(super) struct Liveness {
    /// For each value, the position of its definition; 0 for a constant.
    definitions: Vec<u32>,
    /// The positions at which a value is alive, in order.
    ranges: Lists<Range<u32>>,
    /// The positions at which it is read, in order. If it is made outside the cold blocks, those in them are left out.
    uses: Lists<u32>,
    pub pressures: Vec<Pressure>,
}

impl Liveness {
    pub fn new(listing: &Listing) -> Liveness {
        let (defined, all_uses) = find_definitions_and_uses(listing);
        let mut tracer = Tracer::new(listing);
        let mut liveness = Liveness {
            definitions: vec![0; listing.registers],
            ranges: Lists::new(),
            uses: Lists::new(),
            pressures: Vec::new(),
        };
        let end = 2 * listing.insts.len() as u32;
        let mut changes = vec![[0; Class::COUNT]; end as usize + 1];
        for (index, definition) in defined.into_iter().enumerate() {
            let uses = all_uses.get(index);
            let is_cold = |position: u32| listing.blocks[tracer.block_at(position)].cold;
            let is_made_cold = definition.is_some_and(|(position, _)| is_cold(position));
            let counted = uses.iter().filter(|&&position| is_made_cold || !is_cold(position));
            liveness.uses.items.extend(counted);
            liveness.uses.finish_list();
            if let Some((position, class)) = definition {
                liveness.definitions[index] = position;
                let ranges = &mut liveness.ranges.items;
                let first = ranges.len();
                tracer.trace(position, uses, ranges);
                for range in &ranges[first..] {
                    changes[range.start as usize][class as usize] += 1;
                    changes[range.end as usize][class as usize] -= 1;
                }
            }
            liveness.ranges.finish_list();
        }
        liveness.pressures = sum_pressures(listing, &changes);
        liveness
    }

    pub fn definition(&self, value: VReg) -> u32 {
        self.definitions[value.index()]
    }

    pub fn ranges(&self, value: VReg) -> &[Range<u32>] {
        self.ranges.get(value.index())
    }

    /// A constant is alive everywhere.
    pub fn is_alive(&self, value: VReg, position: u32) -> bool {
        let ranges = self.ranges(value);
        let next = ranges.get(ranges.partition_point(|range| range.end <= position));
        value.is_constant() || next.is_some_and(|range| range.start <= position)
    }

    /// Whether a value that was made before the block that starts at `start` is alive there.
    pub fn passes_into(&self, value: VReg, start: u32) -> bool {
        self.definition(value) < start && self.is_alive(value, start)
    }

    /// About how many positions pass before a value is read again. `around` is the innermost loop.
    pub fn distance(&self, value: VReg, position: u32, around: &Range<u32>) -> u32 {
        let uses = self.uses.get(value.index());
        let (earlier, later) = uses.split_at(uses.partition_point(|&at| at < position));
        if let Some(next) = later.first().filter(|&&next| next < around.end) {
            return next - position;
        }
        match earlier.get(earlier.partition_point(|&at| at < around.start)) {
            Some(again) if self.definition(value) < around.start => {
                around.end.saturating_sub(position) + (again - around.start)
            }
            _ => later
                .first()
                .map_or(NEVER, |next| next - position + around.len() as u32),
        }
    }
}

type Definition = Option<(u32, Class)>;

fn find_definitions_and_uses(listing: &Listing) -> (Vec<Definition>, Lists<u32>) {
    let mut defined = vec![None; listing.registers];
    let mut reads = Vec::with_capacity(listing.args.len());
    for block in &listing.blocks {
        let span = span(block);
        for param in &block.params {
            defined[param.index()] = Some((span.start, param.class()));
        }
        for (position, inst) in span.clone().step_by(2).zip(&listing.insts[block.insts.clone()]) {
            for arg in listing.args(inst) {
                reads.extend(arg.inputs().map(|input| (input, position)));
                if let Some(output) = arg.output() {
                    defined[output.index()] = Some((position + 1, output.class()));
                }
            }
        }
        reads.extend(block.edge_args.iter().map(|&arg| (arg, span.end - 2)));
    }
    // A counting sort by value. Each start begins at its list's end, and moves down as the list is filled.
    let mut starts = vec![0; listing.registers + 1];
    reads.iter().for_each(|(value, _)| starts[value.index()] += 1);
    for index in 1..starts.len() {
        starts[index] += starts[index - 1];
    }
    let mut items = vec![0; reads.len()];
    for (value, position) in reads.into_iter().rev() {
        starts[value.index()] -= 1;
        items[starts[value.index()] as usize] = position;
    }
    (defined, Lists { items, starts })
}

/// `changes` has, for each position, by how much the number of live values differs from that at the one before.
fn sum_pressures(listing: &Listing, changes: &[[i32; Class::COUNT]]) -> Vec<Pressure> {
    let mut alive = [0; Class::COUNT];
    let measure = |block: &BlockInfo| {
        let mut pressure = Pressure::default();
        let span = span(block);
        for position in span.clone() {
            alive = std::array::from_fn(|class| alive[class] + changes[position as usize][class]);
            pressure.peak = std::array::from_fn(|class| pressure.peak[class].max(alive[class]));
            if position == span.start {
                pressure.at_start = alive;
            }
        }
        pressure
    };
    listing.blocks.iter().map(measure).collect()
}

/// Follows a value back from its uses to its definition.
struct Tracer<'a> {
    listing: &'a Listing,
    /// The block of each instruction.
    blocks: Vec<u32>,
    /// For each block, the position at which the value's life there ends; 0 if it has none.
    ends: Vec<u32>,
    /// The blocks in which it is alive.
    reached: Vec<usize>,
}

impl<'a> Tracer<'a> {
    fn new(listing: &'a Listing) -> Self {
        let numbers = (0..).zip(&listing.blocks);
        let blocks = numbers.flat_map(|(number, block)| std::iter::repeat_n(number, block.insts.len()));
        Tracer {
            listing,
            blocks: blocks.collect(),
            ends: vec![0; listing.blocks.len()],
            reached: Vec::new(),
        }
    }

    fn block_at(&self, position: u32) -> usize {
        self.blocks[position as usize / 2] as usize
    }

    fn reach(&mut self, block: usize, end: u32) {
        if self.ends[block] == 0 {
            self.reached.push(block);
        }
        self.ends[block] = self.ends[block].max(end);
    }

    /// Appends the ranges of one value.
    fn trace(&mut self, definition: u32, uses: &[u32], ranges: &mut Vec<Range<u32>>) {
        let blocks = &self.listing.blocks;
        let home = self.block_at(definition);
        let last = uses.last().copied().unwrap_or(definition);
        if self.block_at(last) == home {
            return ranges.push(definition..last + 1);
        }
        uses.iter().for_each(|&at| self.reach(self.block_at(at), at + 1));
        let mut followed = 0;
        while followed < self.reached.len() && self.reached.len() <= MOST_BLOCKS {
            let block = self.reached[followed];
            followed += 1;
            for &before in blocks[block].predecessors.iter().filter(|_| block != home) {
                self.reach(before, span(&blocks[before]).end);
            }
        }
        if self.reached.len() > MOST_BLOCKS {
            self.reached.drain(..).for_each(|block| self.ends[block] = 0);
            return ranges.push(definition..2 * self.listing.insts.len() as u32);
        }
        self.reached.sort_unstable();
        let first = ranges.len();
        for block in self.reached.drain(..) {
            let start = span(&blocks[block]).start.max(definition);
            let end = std::mem::take(&mut self.ends[block]);
            match ranges[first..].last_mut() {
                Some(previous) if previous.end == start => previous.end = end,
                _ => ranges.push(start..end),
            }
        }
    }
}
