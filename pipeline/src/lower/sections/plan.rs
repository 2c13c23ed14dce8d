//! Chooses where a long shader is cut, and a slot for each value that crosses a cut.
//!
//! Cuts lie between the nodes of the outermost block, whose indices are the *positions* here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use compiler::ir::{Exit, Flags, ImageKind, Inst, Node, Op, Program, Space, Word};
use rustc_hash::FxHashMap;

use crate::lower::carry::{Home, RECOMPUTE_SCALAR, cost_of_args};
use crate::lower::prologue::Prologue;
use crate::lower::value::word_count;

/// The work, times the registers that a value takes, whose instructions a core still holds decoded.
const SECTION_WORK: u64 = 800;
/// A shader of up to this many times that stays whole.
const WHOLE_SECTIONS: u64 = 3;
/// A shader of more instructions runs in sections on every back end.
pub const LONG_LENGTH: u32 = (WHOLE_SECTIONS * SECTION_WORK) as u32;
/// With more words than this alive, a batch would have room for too few records to gain from a cut.
const MAX_CROSSING: i32 = 256;

/// The slots of the lanes that are still running and of those that were discarded.
pub(super) const RUNNING: u32 = 0;
pub(super) const DISCARDED: u32 = 1;

/// The sections of a shader. Each set of lanes needs a record of `slots` vectors.
pub(in crate::lower) struct Cuts<'a> {
    pub(super) sections: Vec<Range<usize>>,
    pub(super) homes: Vec<Option<Home<'a>>>,
    /// For each output word, the position of its first store, and its slot if a cut follows that.
    pub(super) outputs: BTreeMap<Word, (usize, u32)>,
    /// The first position at which lanes can return, and the first at which they can be discarded.
    pub(super) returns: usize,
    pub(super) discards: usize,
    pub slots: usize,
}

/// What is known of each position.
struct Survey {
    /// The work of the code before it, without regard to how often that runs.
    work: Vec<u64>,
    /// The words that cross a cut before it, which are too many where there must be none.
    crossing: Vec<i32>,
    /// By value, the last position that uses it.
    last_uses: Vec<usize>,
}

/// Whether an instruction may take a lock, which other lanes would wait for in vain if a cut came before its release.
fn may_lock(inst: &Inst) -> bool {
    match &inst.op {
        Op::Atomic(..) | Op::BeginInterlock => true,
        Op::Image(image) => matches!(image.kind, ImageKind::Atomic(_)),
        _ => inst.flags.contains(Flags::VOLATILE),
    }
}

impl<'a> Cuts<'a> {
    /// One section.
    pub fn none(program: &Program) -> Self {
        let sections = std::iter::once(0..program.body.nodes.len()).collect();
        let never = usize::MAX;
        Cuts {
            sections,
            homes: Vec::new(),
            outputs: BTreeMap::new(),
            returns: never,
            discards: never,
            slots: 0,
        }
    }

    /// The cuts for the current routine, in which a register has `register_lanes`.
    pub fn new(prologue: &Prologue<'a>, register_lanes: usize) -> Self {
        let program = prologue.shader.program();
        let lanes = reactor::lanes();
        let mut cuts = Cuts::none(program);
        let work = SECTION_WORK / lanes.div_ceil(register_lanes) as u64;
        if program.body.size() <= WHOLE_SECTIONS * work || !reactor::debug::pass_enabled("sections") {
            return cuts;
        }
        cuts.homes = recipes(program);
        let survey = cuts.survey(program, &prologue.is_table);
        cuts.sections = survey.sections(work);
        if cuts.sections.len() == 1 {
            return Cuts::none(program);
        }
        cuts.assign_slots(program, &survey, 4 * lanes as u32);
        cuts
    }

    /// The number of sections.
    pub fn count(&self) -> usize {
        self.sections.len()
    }

    fn survey(&mut self, program: &Program, is_table: &[bool]) -> Survey {
        let nodes = &program.body.nodes;
        let (mut work, mut last_uses) = (vec![0], vec![0; program.value_count()]);
        // All lanes of a routine use the same private memory, so no cut may part the accesses to a variable.
        let mut variables = FxHashMap::default();
        let mut locks = nodes.len();
        let mut last_query = 0;
        for (position, node) in nodes.iter().enumerate() {
            let mut sum = work[position];
            node.for_each_inst(&mut |inst| {
                sum += inst.op.cost();
                for variable in inst.variables() {
                    variables.entry(variable).or_insert((position, position)).1 = position;
                }
                match inst.op {
                    Op::Ray(_) => last_query = position,
                    Op::Output(word) => _ = self.outputs.entry(word).or_insert((position, 0)),
                    Op::Discard => self.discards = self.discards.min(position),
                    _ if may_lock(inst) => locks = locks.min(position),
                    _ => {}
                }
            });
            work.push(sum);
            node.args().iter().for_each(|value| last_uses[value.index()] = position);
            for block in node.blocks() {
                block.for_each_use(&mut |value| last_uses[value.index()] = position);
                block.for_each_block(&mut |block| {
                    if block.exit == Exit::Return {
                        self.returns = self.returns.min(position);
                    }
                });
            }
        }

        let mut crossing = vec![0; nodes.len() + 2];
        let mut cross = |first: usize, last: usize, words: i32| {
            crossing[first + 1] += words;
            crossing[last.max(first) + 1] -= words;
        };
        variables.retain(|variable, _| !is_table[variable.index()]);
        for (first, last) in variables.into_values().chain([(locks, nodes.len()), (0, last_query)]) {
            cross(first, last, MAX_CROSSING + 1);
        }
        for (position, node) in nodes.iter().enumerate() {
            for &value in node
                .results()
                .iter()
                .filter(|value| self.homes[value.index()].is_none())
            {
                cross(position, last_uses[value.index()], word_count(program.ty(value)) as i32);
            }
        }
        (1..crossing.len()).for_each(|position| crossing[position] += crossing[position - 1]);
        Survey {
            work,
            crossing,
            last_uses,
        }
    }

    /// A slot is used again after the last position that reads it.
    fn assign_slots(&mut self, program: &Program, survey: &Survey, slot_bytes: u32) {
        let mut slots = DISCARDED + 1;
        let last_cut = self.sections[self.sections.len() - 1].start;
        let mut fresh = |words: usize| {
            slots += words as u32;
            slots - words as u32
        };
        self.outputs.retain(|_, &mut (first, _)| first < last_cut);
        self.outputs.values_mut().for_each(|(_, slot)| *slot = fresh(1));
        // By their number of words and the position from which they are free.
        let mut taken = BTreeSet::new();
        for section in &self.sections {
            for position in section.clone() {
                for &value in program.body.nodes[position].results() {
                    let last_use = survey.last_uses[value.index()];
                    let words = word_count(program.ty(value));
                    if last_use >= section.end && self.homes[value.index()].is_none() {
                        let free = taken
                            .extract_if((words, 0, 0)..(words, position + 1, 0), |_| true)
                            .next();
                        let slot = free.map_or_else(|| fresh(words), |(_, _, slot)| slot);
                        taken.insert((words, last_use, slot));
                        self.homes[value.index()] = Some(Home::Saved(slot * slot_bytes));
                    }
                }
            }
        }
        self.slots = slots as usize;
    }
}

impl Survey {
    /// Ends each section where the fewest words cross, after half of `most` work at least and if possible within it.
    fn sections(&self, most: u64) -> Vec<Range<usize>> {
        let end = self.work.len() - 1;
        let mut start = 0;
        let mut sections = Vec::new();
        while self.work[end] - self.work[start] > most {
            let done = |position: usize| self.work[position] - self.work[start];
            let mut places = (start + 1..end)
                .take_while(|&position| done(end) - done(position) >= most / 4)
                .filter(|&position| done(position) >= most / 2 && self.crossing[position] <= MAX_CROSSING);
            let Some(first) = places.next() else { break };
            let within = (first..end).take_while(|&position| position == first || done(position) <= most);
            let cut = within
                .min_by_key(|&position| (self.crossing[position], end - position))
                .unwrap_or(first);
            sections.push(start..cut);
            start = cut;
        }
        sections.push(start..end);
        sections
    }
}

/// The system values, and the values that are short computations on constant memory, which can move out of the loops.
fn recipes(program: &Program) -> Vec<Option<Home<'_>>> {
    let mut homes = vec![None; program.value_count()];
    for node in &program.body.nodes {
        let (Node::Inst(inst), &[result]) = (node, node.results()) else {
            continue;
        };
        let of_args = cost_of_args(program, &homes, inst);
        let cost = match inst.op {
            Op::System(_) => Some(RECOMPUTE_SCALAR),
            Op::Load(Space::PushConstant) if of_args == Some(0) => Some(1),
            Op::Load(Space::Buffer) if of_args == Some(0) && inst.flags.contains(Flags::READ_ONLY) => Some(1),
            ref op => of_args.filter(|_| op.is_arithmetic()).map(|cost| cost + op.cost()),
        };
        homes[result.index()] = cost
            .filter(|&cost| cost <= RECOMPUTE_SCALAR)
            .map(|cost| Home::Recomputed(inst, cost));
    }
    homes
}
