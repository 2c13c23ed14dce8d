//! Cuts a long listing into *segments*, whose registers are allocated one at a time.
//!
//! The allocator sweeps tables of about 600 bytes an instruction, and slows down once they outgrow the cache. With
//! segments, its time stays proportional to the routine's length, and its memory has a ceiling.
//!
//! A segment is a range of instructions that is entered only at its first. Nothing is in a register there: a value that
//! another segment needs is stored to its *home* in the frame where it is made, and loaded in each block that uses it.
//! The parameters of a segment's first block arrive in their homes. Loads, stores and jumps keep the flags, so a cut may
//! fall between any two instructions.

use std::collections::BTreeSet;
use std::ops::Range;

use regalloc2::{Block, OperandKind, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inst::{Arg, Base, BlockInfo, Kind, Listing, Mem, VECTOR};

/// The most instructions in a segment, before its loads and stores.
const LONGEST: usize = 8192;

/// Gives the segments in order, and the size of all homes.
pub(super) fn cut(whole: Listing) -> (Vec<Listing>, u32) {
    if whole.insts.len() <= LONGEST {
        return (vec![whole], 0);
    }
    let ranges = ranges(&whole);
    let (homes, bytes) = homes(&whole, &ranges);
    let segment = |range: &Range<usize>| {
        let listing = Listing::new(whole.isa, 2 * range.len());
        let names = FxHashMap::default();
        Copier {
            whole: &whole,
            ranges: &ranges,
            homes: &homes,
            listing,
            names,
            loaded: Vec::new(),
        }
        .run(range)
    };
    (ranges.iter().map(segment).collect(), bytes)
}

/// The blocks that have instructions in a range.
fn blocks_in(whole: &Listing, range: &Range<usize>) -> Range<usize> {
    let blocks = &whole.blocks;
    blocks.partition_point(|block| block.insts.end <= range.start)
        ..blocks.partition_point(|block| block.insts.start < range.end)
}

fn ranges(whole: &Listing) -> Vec<Range<usize>> {
    let mut starts = BTreeSet::from([0]);
    let mut last = 0;
    while whole.insts.len() - last > LONGEST {
        let window = last + LONGEST / 2..last + LONGEST;
        let outermost = whole.blocks[blocks_in(whole, &window)]
            .iter()
            .rev()
            .min_by_key(|block| block.depth);
        last = outermost
            .expect("the window has instructions")
            .insts
            .end
            .min(window.end)
            - 1;
        starts.insert(last);
    }
    // A jump into the middle of another segment cuts that one too.
    let mut known = 0;
    while std::mem::replace(&mut known, starts.len()) < starts.len() {
        for block in &whole.blocks {
            for target in block
                .successors
                .iter()
                .map(|next| whole.blocks[next.index()].insts.start)
            {
                if starts.range(..block.insts.end).next_back() != starts.range(..=target).next_back() {
                    starts.insert(target);
                }
            }
        }
    }
    let ends = starts.iter().copied().skip(1).chain([whole.insts.len()]);
    starts.iter().zip(ends).map(|(&start, end)| start..end).collect()
}

/// Gives the offset of each register's home, if it needs one, and the size of all.
fn homes(whole: &Listing, ranges: &[Range<usize>]) -> (Vec<Option<u32>>, u32) {
    let (mut homes, mut bytes) = (vec![None; whole.registers], 0u32);
    let mut house = |register: VReg| {
        let size = if register.class() == VECTOR {
            4 * whole.isa.lanes as u32
        } else {
            8
        };
        homes[register.vreg()].get_or_insert_with(|| {
            bytes = bytes.next_multiple_of(size) + size;
            bytes - size
        });
    };
    // Definitions come before their uses. This is the start of the segment that each one is in.
    let mut made = vec![usize::MAX; whole.registers];
    for range in ranges {
        for block in &whole.blocks[blocks_in(whole, range)] {
            if block.insts.start == range.start {
                block.params.iter().copied().for_each(&mut house);
            } else if block.insts.start > range.start {
                block.params.iter().for_each(|param| made[param.vreg()] = range.start);
            }
            for inst in &whole.insts[block.insts.start.max(range.start)..block.insts.end.min(range.end)] {
                for operand in whole.operands(inst) {
                    match operand.kind() {
                        OperandKind::Def => made[operand.vreg().vreg()] = range.start,
                        OperandKind::Use if made[operand.vreg().vreg()] != range.start => house(operand.vreg()),
                        OperandKind::Use => {}
                    }
                }
            }
            if block.insts.end <= range.end {
                let args = block.edge_args.iter().flatten().copied();
                args.filter(|arg| made[arg.vreg()] != range.start).for_each(&mut house);
            }
        }
    }
    (homes, bytes)
}

/// Makes the listing of one segment, with its own numbers for blocks and registers.
struct Copier<'a> {
    whole: &'a Listing,
    ranges: &'a [Range<usize>],
    homes: &'a [Option<u32>],
    listing: Listing,
    names: FxHashMap<VReg, VReg>,
    /// The names that hold only in the current block.
    loaded: Vec<VReg>,
}

/// An edge to the start of a segment, which gets a block of its own.
struct Departure<'a> {
    from: Block,
    /// The instruction that it leads to.
    target: usize,
    /// The parameters there, and their values.
    params: &'a [VReg],
    values: Vec<VReg>,
}

impl<'a> Copier<'a> {
    fn run(mut self, range: &Range<usize>) -> Listing {
        let whole = self.whole;
        let blocks = blocks_in(self.whole, range);
        let local = |block: &Block| Block::new(block.index() - blocks.start);
        let mut departures = Vec::new();
        for (number, old) in whole.blocks[blocks.clone()].iter().enumerate() {
            let first = self.listing.insts.len();
            let mut new = BlockInfo {
                cold: old.cold,
                ..BlockInfo::default()
            };
            if number > 0 {
                new.predecessors = old.predecessors.iter().map(local).collect();
                new.params = old.params.iter().map(|&param| self.name(param)).collect();
                old.params
                    .iter()
                    .for_each(|&param| self.store(param, self.names[&param]));
            }
            let mut depart = |target, params, values| {
                departures.push(Departure {
                    from: Block::new(number),
                    target,
                    params,
                    values,
                });
                Block::new(blocks.len() + departures.len() - 1)
            };
            let last = old.insts.end - 1;
            (old.insts.start.max(range.start)..last.min(range.end)).for_each(|inst| self.copy(inst));
            if last >= range.end {
                new.successors.push(depart(range.end, &[], Vec::new()));
                self.listing.push(Kind::Jump, &[]);
            } else {
                for (edge, next) in old.successors.iter().enumerate() {
                    let values = old.edge_args[edge].iter().map(|&arg| self.value(arg)).collect();
                    let target = &whole.blocks[next.index()];
                    if (range.start + 1..range.end).contains(&target.insts.start) {
                        new.edge_args[edge] = values;
                        new.successors.push(local(next));
                    } else {
                        new.successors.push(depart(target.insts.start, &target.params, values));
                    }
                }
                self.copy(last);
            }
            self.loaded
                .drain(..)
                .for_each(|register| _ = self.names.remove(&register));
            self.listing.blocks.push(BlockInfo {
                insts: first..self.listing.insts.len(),
                ..new
            });
        }
        departures.into_iter().for_each(|departure| self.leave(departure));
        self.listing
    }

    fn leave(
        &mut self,
        Departure {
            from,
            target,
            params,
            values,
        }: Departure<'a>,
    ) {
        let first = self.listing.insts.len();
        let cold = self.listing.blocks[from.index()].cold;
        params
            .iter()
            .zip(values)
            .for_each(|(&param, value)| self.store(param, value));
        self.listing.push(
            Kind::Leave(self.ranges.partition_point(|range| range.start < target) as u32),
            &[],
        );
        let insts = first..self.listing.insts.len();
        let predecessors = SmallVec::from_slice(&[from]);
        self.listing.blocks.push(BlockInfo {
            insts,
            predecessors,
            cold,
            ..BlockInfo::default()
        });
    }

    fn copy(&mut self, index: usize) {
        let whole = self.whole;
        let inst = &self.whole.insts[index];
        let mut outputs: SmallVec<[(VReg, VReg); 2]> = SmallVec::new();
        let mut rename = |old, kind| match kind {
            OperandKind::Use => self.value(old),
            OperandKind::Def => {
                let new = self.name(old);
                outputs.push((old, new));
                new
            }
        };
        let args: SmallVec<[Arg; 8]> = whole.args(inst).iter().map(|arg| arg.renamed(&mut rename)).collect();
        self.listing.push(inst.kind, &args);
        outputs.into_iter().for_each(|(old, new)| self.store(old, new));
    }

    fn name(&mut self, old: VReg) -> VReg {
        let new = self.listing.register(old.class());
        self.names.insert(old, new);
        new
    }

    fn home(&self, old: VReg) -> Option<Arg> {
        self.homes[old.vreg()].map(|offset| Arg::Mem(Mem::new(Base::Homes, offset as i32)))
    }

    /// The register that has a value, loaded from its home if need be.
    fn value(&mut self, old: VReg) -> VReg {
        if let Some(&new) = self.names.get(&old) {
            return new;
        }
        let new = self.name(old);
        let (load, _, size) = self.whole.isa.moves(old.class());
        let home = self.home(old).expect("a value of another segment has a home");
        self.listing.push(Kind::Plain(load), &[Arg::Def(new, size), home]);
        self.loaded.push(old);
        new
    }

    /// Puts `value` in the home of `old`, if that has one.
    fn store(&mut self, old: VReg, value: VReg) {
        if let Some(home) = self.home(old) {
            let (_, store, size) = self.whole.isa.moves(old.class());
            self.listing.push(Kind::Plain(store), &[home, Arg::Use(value, size)]);
        }
    }
}
