//! Decides where values are stored to their spill slots, and lays out the slots.
//!
//! A value whose slot is never read is never stored. Any other is stored once where it is defined, or else wherever it
//! is evicted, whichever runs less often. So a cold path or the code after a loop pays for its own evictions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::Place;
use super::liveness::Liveness;
use super::registers::Register;
use crate::backend::wide::inst::{Class, Isa, Scratch, VReg};

#[derive(Clone, Copy, Default)]
struct Spill {
    has_slot: bool,
    is_read_by_lanes: bool,
    /// How often the value is defined in a register, and how often it is evicted.
    definitions: f32,
    evictions: f32,
}

pub(super) struct Spills {
    values: Vec<Spill>,
    with_slots: Vec<VReg>,
    /// Each parameter that arrives in its slot, with a value that it takes.
    arrivals: Vec<[VReg; 2]>,
}

impl Spills {
    pub fn new(values: usize) -> Spills {
        Spills {
            values: vec![Spill::default(); values],
            with_slots: Vec::new(),
            arrivals: Vec::new(),
        }
    }

    pub fn define(&mut self, value: VReg, frequency: f32) {
        self.values[value.index()].definitions = frequency;
    }

    pub fn evict(&mut self, value: VReg, frequency: f32) {
        self.values[value.index()].evictions += frequency;
    }

    pub fn read(&mut self, value: VReg) {
        if !value.is_constant() && !std::mem::replace(&mut self.values[value.index()].has_slot, true) {
            self.with_slots.push(value);
        }
    }

    pub fn read_by_lanes(&mut self, value: VReg) {
        self.read(value);
        self.values[value.index()].is_read_by_lanes = true;
    }

    pub fn arrive_in_slot(&mut self, param: VReg, arg: VReg) {
        self.read(param);
        self.arrivals.push([param, arg]);
    }

    pub fn has_slot(&self, value: VReg) -> bool {
        self.values[value.index()].has_slot
    }

    pub fn is_read_by_lanes(&self, value: VReg) -> bool {
        self.values[value.index()].is_read_by_lanes
    }

    pub fn is_saved_at_definition(&self, value: VReg) -> bool {
        let spill = self.values[value.index()];
        spill.has_slot && spill.definitions > 0.0 && spill.evictions > spill.definitions
    }

    pub fn is_saved_at_eviction(&self, value: VReg) -> bool {
        self.has_slot(value) && !self.is_saved_at_definition(value)
    }
}

/// Values that are never alive together, and have one slot so that passing one to another costs nothing.
#[derive(Default)]
struct Group {
    members: Vec<VReg>,
    /// The end of each of their ranges, by its start.
    ranges: BTreeMap<u32, u32>,
}

impl Group {
    fn overlaps(&self, other: &Group) -> bool {
        other.ranges.iter().any(|(&start, &end)| {
            let before = self.ranges.range(..end).next_back();
            before.is_some_and(|(_, &own_end)| own_end > start)
        })
    }
}

fn groups(liveness: &Liveness, spills: &Spills) -> Vec<Group> {
    let alone = |&value: &VReg| Group {
        members: vec![value],
        ranges: liveness
            .ranges(value)
            .iter()
            .map(|range| (range.start, range.end))
            .collect(),
    };
    let mut groups: Vec<Group> = spills.with_slots.iter().map(alone).collect();
    let mut numbers = vec![0; spills.values.len()];
    for (number, value) in spills.with_slots.iter().enumerate() {
        numbers[value.index()] = number;
    }
    // The later edges come first, as those that close a loop run more often than the one that enters it.
    for pair in spills.arrivals.iter().rev().filter(|[_, arg]| spills.has_slot(*arg)) {
        let mut pair = pair.map(|value| numbers[value.index()]);
        pair.sort_by_key(|&number| groups[number].ranges.len());
        let [small, large] = pair;
        if small != large && !groups[large].overlaps(&groups[small]) {
            let Group { members, ranges } = std::mem::take(&mut groups[small]);
            members.iter().for_each(|member| numbers[member.index()] = large);
            groups[large].members.extend(members);
            groups[large].ranges.extend(ranges);
        }
    }
    groups.retain(|group| !group.members.is_empty());
    groups
}

/// The spill slots, which follow the scratch space.
pub(in crate::backend::wide) struct Slots {
    offsets: Vec<i32>,
    pub end: i32,
}

impl Slots {
    pub(super) fn new(isa: Isa, liveness: &Liveness, spills: &Spills) -> Slots {
        let mut groups = groups(liveness, spills);
        let start = |group: &Group| *group.ranges.keys().next().expect("a value has a range");
        groups.sort_by_cached_key(start);
        let mut slots = Slots {
            offsets: vec![0; spills.values.len()],
            end: Scratch::END,
        };
        for (is_vector, bytes) in [(true, 4 * isa.lanes as i32), (false, 8)] {
            // The slots so far, by the position from which they are free.
            let mut taken: BinaryHeap<Reverse<(u32, i32)>> = BinaryHeap::new();
            let mut free = Vec::new();
            let is_of_size = |group: &&Group| (group.members[0].class() == Class::Vector) == is_vector;
            for group in groups.iter().filter(is_of_size) {
                while let Some(&Reverse((_, offset))) = taken.peek().filter(|first| first.0.0 <= start(group)) {
                    free.push(offset);
                    taken.pop();
                }
                let offset = free.pop().unwrap_or_else(|| slots.add(bytes));
                let end = *group.ranges.values().next_back().expect("a value has a range");
                taken.push(Reverse((end, offset)));
                group
                    .members
                    .iter()
                    .for_each(|member| slots.offsets[member.index()] = offset);
            }
        }
        slots
    }

    fn add(&mut self, bytes: i32) -> i32 {
        self.end += bytes;
        self.end - bytes
    }

    pub fn offset(&self, value: VReg) -> i32 {
        self.offsets[value.index()]
    }

    /// The register, or if there is none, where the value is kept.
    pub fn place(&self, value: VReg, register: Option<Register>) -> Place {
        match register {
            Some(register) => Place::Register(register),
            None if value.is_constant() => Place::Constant(value),
            None => Place::Frame(self.offset(value)),
        }
    }
}
