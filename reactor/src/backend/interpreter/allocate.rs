//! Gives each register its place in the frame (after Poletto and Sarkar, "Linear Scan Register Allocation").
//!
//! Nothing is ever spilled. The aims are few moves at joins, and a frame that stays in the first-level cache: the place
//! that was freed last is used first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use interpreter::{ARGUMENTS, vector_bytes};

use super::listing::{Class, Ending, Listing, Place, Register};

const SCALAR_BYTES: usize = size_of::<u64>();
/// Vectors and stack slots start on a cache line.
const LINE_BYTES: usize = 64;

/// The arguments, the constants, the scalars, the vectors and the stack slots, in that order.
pub(super) struct Frame {
    pub constants: Vec<u64>,
    /// For each register.
    offsets: Vec<u32>,
    /// A scalar and a vector that no register has.
    pub spares: [u32; 2],
    /// Where the stack slots start.
    pub slots: usize,
}

impl Frame {
    pub fn offset(&self, place: impl Into<Place>) -> u32 {
        let place = place.into();
        self.offsets[place.register.index()] + u32::from(place.piece.unwrap_or(0))
    }
}

/// The positions in the listing from a register's definition to where its place may be written again. It is empty for
/// one that is not used.
type Interval = Range<u32>;

pub(super) fn run(listing: &Listing) -> Frame {
    let mut intervals = intervals(listing);
    let leaders = coalesce(listing, &mut intervals);
    let mut frame = Frame {
        constants: Vec::new(),
        offsets: vec![0; listing.classes.len()],
        spares: [0; 2],
        slots: 0,
    };
    for (register, class) in listing.classes.iter().enumerate() {
        let index = match *class {
            Class::Argument(index) => index.into(),
            Class::Constant(bits) if !intervals[register].is_empty() => {
                frame.constants.push(bits);
                ARGUMENTS + frame.constants.len() - 1
            }
            _ => continue,
        };
        frame.offsets[register] = (index * SCALAR_BYTES) as u32;
    }
    let mut end = (ARGUMENTS + frame.constants.len()) * SCALAR_BYTES;
    let classes = [
        (Class::Scalar, SCALAR_BYTES),
        (Class::Vector, vector_bytes(listing.lanes)),
    ];
    for (spare, (class, bytes)) in frame.spares.iter_mut().zip(classes) {
        let is_wanted = |&register: &usize| listing.classes[register] == class && !intervals[register].is_empty();
        let registers = (0..intervals.len()).filter(is_wanted).collect();
        *spare = end as u32;
        end = scan(registers, &intervals, end + bytes, bytes, &mut frame.offsets).next_multiple_of(LINE_BYTES);
    }
    frame.offsets = leaders.into_iter().map(|leader| frame.offsets[leader]).collect();
    frame.slots = end;
    frame
}

/// Places registers of one size from `end` on, and gives the new end.
fn scan(mut registers: Vec<usize>, intervals: &[Interval], mut end: usize, bytes: usize, offsets: &mut [u32]) -> usize {
    registers.sort_by_key(|&register| intervals[register].start);
    let mut taken = BinaryHeap::new();
    let mut free = Vec::new();
    for register in registers {
        let interval = &intervals[register];
        while let Some(&(Reverse(until), offset)) = taken.peek()
            && until <= interval.start
        {
            taken.pop();
            free.push(offset);
        }
        let offset = free.pop().unwrap_or_else(|| {
            end += bytes;
            end - bytes
        });
        taken.push((Reverse(interval.end), offset));
        offsets[register] = offset as u32;
    }
    end
}

fn intervals(listing: &Listing) -> Vec<Interval> {
    let mut intervals = vec![0..0; listing.classes.len()];
    let mut starts = Vec::with_capacity(listing.blocks.len());
    let mut back_edges = Vec::new();
    let mut position = 0;
    for block in &listing.blocks {
        position += 2;
        starts.push(position);
        for phi in &block.phis {
            intervals[phi.index()] = position..position + 1;
        }
        for instruction in &block.instructions {
            position += 2;
            // Most instructions have read all that they need of an operand by the time that they overwrite it.
            let is_vector = |result: Register| listing.classes[result.index()] == Class::Vector;
            let needs_own_place = instruction.result.is_some_and(is_vector) && instruction.opcode.forms().is_empty();
            for read in instruction.reads() {
                intervals[read.index()].end = position + u32::from(needs_own_place);
            }
            if let Some(result) = instruction.result {
                intervals[result.index()] = position..position + 1;
            }
        }
        position += 2;
        for read in block.ending.reads() {
            intervals[read.index()].end = position;
        }
        let targets = block.ending.targets().iter();
        let earlier = targets.filter_map(|target| starts.get(listing.indices[target.index()]));
        back_edges.extend(earlier.map(|&start| start..position + 1));
    }
    // What is defined before a loop and used in it lives through all of it.
    back_edges.sort_by_key(|edge| edge.start);
    for interval in &mut intervals {
        let first = back_edges.partition_point(|edge| edge.start <= interval.start);
        for edge in &back_edges[first..] {
            if edge.start >= interval.end {
                break;
            }
            interval.end = interval.end.max(edge.end);
        }
    }
    intervals
}

/// Lets each phi share its place with those of its arguments that never live at the same time. Gives each register's
/// *leader*, whose interval then covers all that share with it. Those of the others become empty.
fn coalesce(listing: &Listing, intervals: &mut [Interval]) -> Vec<usize> {
    let mut leaders: Vec<usize> = (0..intervals.len()).collect();
    // For each leader that has followers: the end and the register of each interval, by its start.
    let mut groups: Vec<BTreeMap<u32, (u32, usize)>> = vec![BTreeMap::new(); intervals.len()];
    // Moves on cold paths may stay.
    let mut blocks: Vec<_> = listing.blocks.iter().rev().collect();
    blocks.sort_by_key(|block| block.is_cold);
    for block in blocks {
        let Ending::Jump(_, moves) = &block.ending else {
            continue;
        };
        for &(phi, from) in moves {
            let mut pair = [phi, from.register].map(|register| leaders[register.index()]);
            if pair[0] == pair[1] || from.piece.is_some() || listing.classes[pair[0]] != listing.classes[pair[1]] {
                continue;
            }
            for leader in pair {
                let Range { start, end } = intervals[leader];
                groups[leader].entry(start).or_insert((end, leader));
            }
            pair.sort_by_key(|&leader| groups[leader].len());
            let [smaller, larger] = pair;
            let overlaps = |(&start, &(end, _)): (&u32, &(u32, usize))| {
                let before = groups[larger].range(..end).next_back();
                before.is_some_and(|(_, &(other_end, _))| other_end > start)
            };
            if groups[smaller].iter().any(overlaps) {
                continue;
            }
            let members = std::mem::take(&mut groups[smaller]);
            members.values().for_each(|&(_, member)| leaders[member] = larger);
            groups[larger].extend(members);
            let joined = std::mem::take(&mut intervals[smaller]);
            intervals[larger] = joined.start.min(intervals[larger].start)..joined.end.max(intervals[larger].end);
        }
    }
    leaders
}
