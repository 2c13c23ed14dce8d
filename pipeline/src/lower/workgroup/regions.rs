//! Runs a region of a split shader for each subgroup, and carries values from one region to the next.

use reactor::{Address, Bool, Int, Long, Var, do_while, if_then, lanes};
use rustc_hash::FxHashMap;

use super::Subgroups;
use super::outer::OuterFrame;
use super::plan::{Home, Plan};
use crate::ir::{CompareOp, Exit, Node, Op, Value};
use crate::lower::emitter::Emitter;
use crate::lower::memory::Membership;
use crate::lower::value::{Cell, Val, Words, register_type, word_count};

/// The state of lowering a split shader.
pub(in crate::lower) struct Regions<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) subgroups: &'a Subgroups,
    pub(super) frames: Vec<OuterFrame<'a>>,
    /// The variables of the values that are the same for the workgroup.
    pub(super) cells: FxHashMap<Value, Cell>,
    /// The saved bytes of all subgroups, and of the current one.
    pub(super) all_saved: Long,
    pub(super) saved: Long,
    /// The values that the current region has at hand, and the next must fetch again.
    pub(super) present: Vec<Value>,
}

impl<'a> Emitter<'a> {
    pub(super) fn split(&self) -> &Regions<'a> {
        self.regions.as_ref().expect("the shader is split")
    }

    pub(super) fn split_mut(&mut self) -> &mut Regions<'a> {
        self.regions.as_mut().expect("the shader is split")
    }

    /// Generates `body` in a loop over the first `count` subgroups, of which there is at least one.
    pub(super) fn for_each_subgroup(&mut self, count: Int, body: impl FnOnce(&mut Self, Bool)) {
        let (index, saved) = (Var::uniform(Int::from(0)), Var::uniform(self.split().all_saved));
        do_while(|| {
            let (subgroups, size) = (self.split().subgroups, self.split().plan.size);
            self.split_mut().saved = saved.get();
            let mask = subgroups.enter(self, index.get());
            body(self, mask);
            index.update(|index| index + 1);
            saved.update(|saved| saved + size);
            index.get().lt_u(count)
        });
    }

    /// The outer target that each lane of the current subgroup waits at, or 0.
    pub(super) fn parking(&self) -> Option<Address> {
        self.split().plan.parking.map(|offset| self.split().saved.at(offset).consecutive())
    }

    /// Runs nodes, and then `end` with the lanes that are left. It gives whether any lane is still running.
    pub(super) fn region(&mut self, nodes: &[&'a Node], end: Option<&dyn Fn(&mut Self)>) -> Bool {
        if nodes.is_empty() && end.is_none() {
            return true.into();
        }
        let all = Int::from(self.split().subgroups.layout.subgroups());
        let count = if end.is_none() { self.busy_subgroups(nodes) } else { None };
        let running = Var::uniform(Bool::from(self.split().plan.parking.is_none() || count.is_some()));
        if_then(count.map_or(true.into(), |count| count.ne(0)), || {
            self.for_each_subgroup(count.map_or(all, |count| count.min_u(all)), |this, mask| {
                let parking = this.parking();
                let mask = parking.map_or(mask, |parking| mask & parking.load::<Int>().eq(0));
                this.outermost(mask, parking.is_some(), |this| {
                    this.require_lanes();
                    this.nodes(nodes, Self::fetch_uses, Self::keep_results);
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
        for value in std::mem::take(&mut self.split_mut().present) {
            self.values[value.index()] = None;
        }
        running.get()
    }

    /// For a region that is nothing but `if (local index < bound) { ... }`, the subgroups that have work.
    fn busy_subgroups(&self, nodes: &[&'a Node]) -> Option<Int> {
        let Regions { plan, subgroups, .. } = self.split();
        let [Node::If(node)] = nodes else { return None };
        let recipe = |value: Value| {
            if let Some(Home::Recomputed(inst, _)) = plan.homes[value.index()] { Some(inst) } else { None }
        };
        let is_idle =
            |block: &crate::ir::Block| block.nodes.is_empty() && block.exit == Exit::Yield(Default::default());
        let is_slot =
            |value| recipe(value).is_some_and(|inst| matches!(inst.op, Op::System(id) if subgroups.layout.is_slot(id)));
        let outer = |value: Value| {
            let is_outer =
                self.program.as_constant(value).is_some() || matches!(plan.homes[value.index()], Some(Home::Outer));
            is_outer.then(|| self.held(value).int())
        };
        let test = recipe(node.condition)?;
        let (Op::Compare(op), &[a, b]) = (&test.op, &test.args[..]) else { return None };
        let (slot, bound) = if is_slot(a) { (a, outer(b)) } else { (b, is_slot(b).then(|| outer(a)).flatten()) };
        let last = 1 << 20;
        let end = match (op, slot == a, is_idle(&node.otherwise), is_idle(&node.then)) {
            (CompareOp::ULt, true, true, _) | (CompareOp::ULe, false, _, true) => bound?.min_u(last),
            (CompareOp::SLt, true, true, _) | (CompareOp::SLe, false, _, true) => bound?.clamp_s(0, last),
            (CompareOp::IEq, _, true, _) | (CompareOp::INe, _, _, true) => bound?.min_u(last) + 1,
            _ => return None,
        };
        Some((end + (lanes() as u32 - 1)) >> lanes().ilog2())
    }

    fn fetch_uses(&mut self, node: &'a Node) {
        node.args().iter().for_each(|&value| self.fetch(value));
        node.blocks().for_each(|block| block.for_each_use(&mut |value| self.fetch(value)));
    }

    /// Brings a value from an earlier region into this one.
    pub(super) fn fetch(&mut self, value: Value) {
        let Some(home) = self.split().plan.homes[value.index()].filter(|_| self.values[value.index()].is_none()) else {
            return;
        };
        match home {
            Home::Outer => return,
            Home::Recomputed(inst, _) => {
                inst.args.iter().for_each(|&arg| self.fetch(arg));
                self.inst(inst, Membership::Alone);
            }
            Home::Common => self.set(value, self.split().cells[&value].get()),
            Home::Saved(offset) => self.set(value, self.restore(value, offset)),
        }
        self.split_mut().present.push(value);
    }

    fn keep_results(&mut self, node: &'a Node) {
        for &value in node.results() {
            match self.split().plan.homes[value.index()] {
                Some(Home::Common) => {
                    self.require_lanes();
                    let cell = Cell::new(self.program.ty(value), false);
                    cell.set(self.first(value));
                    self.split_mut().cells.insert(value, cell);
                }
                Some(Home::Saved(offset)) => self.save(value, offset, self.held(value)),
                _ => continue,
            }
            self.split_mut().present.push(value);
        }
    }

    fn saved_words(&self, value: Value, offset: u32) -> impl Iterator<Item = Address> + use<> {
        let (start, is_varying) = (self.split().saved.at(offset), self.analysis.fact(value).is_varying());
        let address =
            move |word: usize| if is_varying { start.at(word * 4 * lanes()).consecutive() } else { start.at(word * 4) };
        (0..word_count(self.program.ty(value))).map(address)
    }

    /// Saves something that is held as `value` is.
    pub(super) fn save(&self, value: Value, offset: u32, held: Val) {
        let words = held.to_words(register_type(self.program.ty(value)));
        self.saved_words(value, offset).zip(words).for_each(|(address, word)| address.store(word));
    }

    pub(super) fn restore(&self, value: Value, offset: u32) -> Val {
        let words: Words = self.saved_words(value, offset).map(Address::load).collect();
        Val::from_words(register_type(self.program.ty(value)), &words)
    }
}
