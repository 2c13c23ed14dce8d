//! Runs a region of a split shader for each subgroup.

use compiler::ir::{CompareOp, Exit, Node, Op, Value};
use reactor::{Address, Bool, Int, Long, Var, do_while, if_then, lanes};

use super::Subgroups;
use super::outer::OuterFrame;
use super::plan::Plan;
use crate::lower::carry::Home;
use crate::lower::emitter::Emitter;

/// The state of lowering a split shader.
pub(in crate::lower) struct Regions<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) subgroups: &'a Subgroups,
    pub(super) frames: Vec<OuterFrame<'a>>,
    /// The saved bytes of all subgroups.
    pub(super) all_saved: Long,
    /// The number of the subgroup that is running, inside a region.
    pub(super) current: Option<Int>,
}

impl<'a> Emitter<'a> {
    pub(super) fn split(&self) -> &Regions<'a> {
        self.regions.as_ref().expect("the shader is split")
    }

    pub(super) fn split_mut(&mut self) -> &mut Regions<'a> {
        self.regions.as_mut().expect("the shader is split")
    }

    /// Inside a region: the number of the subgroup that is running, and how many there are.
    pub(in crate::lower) fn current_subgroup(&self) -> Option<(Int, u32)> {
        let regions = self.regions.as_ref()?;
        Some((regions.current?, regions.subgroups.layout.subgroups()))
    }

    /// Generates `body` in a loop over the first `count` subgroups, of which there is at least one.
    pub(super) fn for_each_subgroup(&mut self, count: Int, body: impl FnOnce(&mut Self, Bool)) {
        let index = Var::uniform(Int::from(0));
        let saved = Var::uniform(self.split().all_saved);
        do_while(|| {
            let subgroups = self.split().subgroups;
            let size = self.split().plan.size;
            self.carrier.saved = saved.get();
            let mask = subgroups.enter(self, index.get());
            self.split_mut().current = Some(index.get());
            body(self, mask);
            self.split_mut().current = None;
            index.update(|index| index + 1);
            saved.update(|saved| saved + size);
            index.get().lt_u(count)
        });
    }

    /// The outer target that each lane of the current subgroup waits at, or 0.
    pub(super) fn parking(&self) -> Option<Address> {
        self.split()
            .plan
            .parking
            .map(|offset| self.carrier.saved.at(offset).consecutive())
    }

    /// Runs nodes, and then `end` with the lanes that are left. It gives whether any lane is still running.
    pub(super) fn region(&mut self, nodes: &[&'a Node], end: Option<&dyn Fn(&mut Self)>) -> Bool {
        if nodes.is_empty() && end.is_none() {
            return true.into();
        }
        let strands = self.strands_for(nodes);
        if strands > 1 && end.is_none() {
            self.region_in_strands(nodes, strands);
            return true.into();
        }
        let all = Int::from(self.split().subgroups.layout.subgroups());
        let count = if end.is_none() {
            self.busy_subgroups(nodes)
        } else {
            None
        };
        let running = Var::uniform(Bool::from(self.split().plan.parking.is_none() || count.is_some()));
        if_then(count.map_or(true.into(), |count| count.ne(0)), || {
            self.for_each_subgroup(count.map_or(all, |count| count.min_u(all)), |this, mask| {
                let parking = this.parking();
                let mask = parking.map_or(mask, |parking| mask & parking.load::<Int>().eq(0));
                this.outermost(mask, parking.is_some(), |this| {
                    this.part(nodes);
                    if let Some(end) = end {
                        this.require_lanes();
                        end(this);
                    }
                });
                if let Some(parking) = parking {
                    running.update(|running| running | (mask & parking.load::<Int>().eq(0)).any());
                }
            });
        });
        self.end_part();
        running.get()
    }

    /// For a region that is nothing but `if (local index < bound) { ... }`, the subgroups that have work.
    fn busy_subgroups(&self, nodes: &[&'a Node]) -> Option<Int> {
        let Regions { plan, subgroups, .. } = self.split();
        let [Node::If(node)] = nodes else { return None };
        let recipe = |value: Value| {
            if let Some(Home::Recomputed(inst, _)) = plan.homes[value.index()] {
                Some(inst)
            } else {
                None
            }
        };
        let is_idle =
            |block: &compiler::ir::Block| block.nodes.is_empty() && block.exit == Exit::Yield(Default::default());
        let is_slot =
            |value| recipe(value).is_some_and(|inst| matches!(inst.op, Op::System(id) if subgroups.layout.is_slot(id)));
        let outer = |value: Value| {
            let is_outer =
                self.program.as_constant(value).is_some() || matches!(plan.homes[value.index()], Some(Home::Outer));
            is_outer.then(|| self.held(value).int())
        };
        let test = recipe(node.condition)?;
        let (Op::Compare(op), &[a, b]) = (&test.op, &test.args[..]) else {
            return None;
        };
        let (slot, bound) = if is_slot(a) {
            (a, outer(b))
        } else {
            (b, is_slot(b).then(|| outer(a)).flatten())
        };
        let last = 1 << 20;
        let end = match (op, slot == a, is_idle(&node.otherwise), is_idle(&node.then)) {
            (CompareOp::ULt, true, true, _) | (CompareOp::ULe, false, _, true) => bound?.min_u(last),
            (CompareOp::SLt, true, true, _) | (CompareOp::SLe, false, _, true) => bound?.clamp_s(0, last),
            (CompareOp::IEq, _, true, _) | (CompareOp::INe, _, _, true) => bound?.min_u(last) + 1,
            _ => return None,
        };
        Some((end + (lanes() as u32 - 1)) >> lanes().ilog2())
    }
}
