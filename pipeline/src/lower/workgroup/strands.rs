//! Runs a region of plain arithmetic for several subgroups at once, as *strands* whose instructions alternate.
//!
//! Where each invocation computes one element of a product of tiles, its sum is a single chain, with two loads for each
//! step. Strands from different rows of the workgroup are independent chains, and share the loads of one tile.

use compiler::ir::{Flags, Inst, Node, Op, Space, SystemValue, Value};
use reactor::{Int, Long, for_range, lanes};
use rustc_hash::FxHashMap;

use crate::lower::emitter::Emitter;
use crate::lower::value::Val;

const MAX_STRANDS: usize = 4;
/// The most registers that the results of all strands may take.
const MAX_RESULT_REGISTERS: usize = 8;
/// A region with fewer loads gains too little, and one with more nodes would make too much code.
const MIN_LOADS: usize = 8;
const MAX_NODES: usize = 400;

/// The state of the emitter that belongs to one subgroup.
struct Strand {
    values: Vec<Option<Val>>,
    system: FxHashMap<SystemValue, Int>,
    saved: Long,
}

impl<'a> Emitter<'a> {
    /// How many strands suit a region. With one, it is better run as any other.
    pub(super) fn strands_for(&self, nodes: &[&'a Node]) -> u32 {
        let layout = self.split().subgroups.layout;
        let is_full = self.split().plan.parking.is_none() && layout.slots().is_multiple_of(layout.lanes);
        let is_plain = |node: &&Node| matches!(node, Node::Inst(inst) if inst.op.is_pure() || self.is_plain_load(inst));
        let is_load = |node: &&&Node| matches!(node, Node::Inst(inst) if self.is_plain_load(inst));
        let loads = nodes.iter().filter(is_load).count();
        if !is_full || nodes.len() > MAX_NODES || loads < MIN_LOADS || !nodes.iter().all(is_plain) {
            return 1;
        }
        let results = nodes.iter().flat_map(|node| node.results());
        let kept = results.filter(|&&value| self.carrier.has_home(value)).count();
        let registers = kept.max(1) * lanes().div_ceil(self.backend.preferred_lanes());
        let most = (MAX_RESULT_REGISTERS / registers).clamp(1, MAX_STRANDS);
        1 << most.ilog2().min(layout.subgroups().trailing_zeros())
    }

    /// Whether an instruction loads from shared memory, with no need of a shuffle.
    fn is_plain_load(&self, inst: &Inst) -> bool {
        let is_simple = |offset: Value| {
            let fact = self.analysis.fact(offset);
            let is_consecutive = |pattern: &[u32]| (0..).zip(pattern).all(|(lane, &at)| at == 4 * lane);
            fact.is_uniform() || fact.pattern().is_some_and(|pattern| is_consecutive(pattern))
        };
        inst.op == Op::Load(Space::Shared) && !inst.flags.contains(Flags::VOLATILE) && is_simple(inst.args[0])
    }

    /// Runs a region for all subgroups, `count` at a time.
    pub(super) fn region_in_strands(&mut self, nodes: &[&'a Node], count: u32) {
        let layout = self.split().subgroups.layout;
        let distance = layout.subgroups() / count;
        for_range(0, distance, 1, |first: Int| {
            let mut strands: Vec<Strand> = (0..count).map(|index| self.strand(first + index * distance)).collect();
            let column = SystemValue::LocalInvocationId(0);
            if let Some(&shared) = strands[0].system.get(&column)
                && layout.are_in_same_columns(distance)
            {
                for strand in &mut strands {
                    strand.system.insert(column, shared);
                }
            }
            self.outermost(true.into(), false, |this| {
                nodes.iter().for_each(|node| this.node_in_strands(node, &mut strands));
            });
        });
        self.end_part();
    }

    fn strand(&mut self, subgroup: Int) -> Strand {
        let subgroups = self.split().subgroups;
        subgroups.enter(self, subgroup);
        Strand {
            values: self.values.clone(),
            system: self.system.clone(),
            saved: self.split().all_saved + subgroup.extend_u() * self.split().plan.size,
        }
    }

    fn exchange(&mut self, strand: &mut Strand) {
        std::mem::swap(&mut self.values, &mut strand.values);
        std::mem::swap(&mut self.system, &mut strand.system);
        std::mem::swap(&mut self.carrier.saved, &mut strand.saved);
    }

    fn node_in_strands(&mut self, node: &'a Node, strands: &mut [Strand]) {
        let result = node.results()[0];
        let is_load = matches!(node, Node::Inst(inst) if self.is_plain_load(inst));
        // The offset and the result of the load in the first strand.
        let mut first: Option<(Int, Val)> = None;
        for strand in strands {
            self.exchange(strand);
            let offset = (is_load && !self.carrier.has_home(result)).then(|| {
                self.fetch(node.args()[0]);
                self.held(node.args()[0]).int()
            });
            match first.zip(offset) {
                Some(((earlier, loaded), offset)) if (offset - earlier).as_constant() == Some(0) => {
                    self.set(result, loaded);
                }
                _ => self.part(&[node]),
            }
            first = first.or(offset.map(|offset| (offset, self.held(result))));
            self.exchange(strand);
        }
    }
}
