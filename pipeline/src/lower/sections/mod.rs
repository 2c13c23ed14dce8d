//! Runs a long shader in *sections*, each in a loop of its own over several sets of lanes.
//!
//! A core decodes instructions more slowly than it runs them, unless they are among the few thousand that it has just
//! decoded. Each set of lanes has a *record* in memory, which carries its state from one section to the next.

mod plan;

use compiler::Shader;
use compiler::ir::analysis::{Analysis, Fact, Premises, Reach};
use compiler::ir::{Node, ShaderStage, SystemValue, Usage, Value};
use reactor::{Backend, Bool, Int, Long, Var, lanes};
use rustc_hash::FxHashMap;

use super::carry::{Carrier, Home};
use super::emitter::Emitter;
use super::memory::Deferred;
use super::subgroup::has_several_subgroups;
use super::value::Val;
use super::{Outcome, Prologue, Stage};
pub(super) use plan::{Cuts, LONG_LENGTH};
use plan::{DISCARDED, RUNNING};

/// A graphics shader that is being generated.
pub struct Sections<'a> {
    prologue: &'a Prologue<'a>,
    cuts: Cuts<'a>,
    /// Made for the first section, when the stage has shown its system values.
    analysis: Option<Analysis>,
    /// What the emitter of one section leaves to that of the next.
    values: Vec<Option<Val>>,
    deferred: Deferred,
}

impl<'a> Sections<'a> {
    /// Cuts the shader if it is long.
    pub fn new(prologue: &'a Prologue<'a>) -> Self {
        Sections {
            cuts: Cuts::new(prologue, Backend::current().preferred_lanes()),
            ..Self::whole(prologue)
        }
    }

    /// Leaves the shader in one section, which needs no record.
    pub fn whole(prologue: &'a Prologue<'a>) -> Self {
        let cuts = Cuts::none(prologue.shader.program());
        Sections {
            prologue,
            cuts,
            analysis: None,
            values: Vec::new(),
            deferred: Deferred::default(),
        }
    }

    /// The shader that is cut.
    pub fn shader(&self) -> &'a Shader {
        self.prologue.shader
    }

    /// The number of sections.
    pub fn count(&self) -> usize {
        self.cuts.count()
    }

    /// The size of a record, in vectors.
    pub fn slots(&self) -> usize {
        self.cuts.slots
    }

    /// Generates a section at the current place, for lanes as in [`super::Environment`]. The sections of a set of lanes
    /// must run in order with the same arguments, and the outcome is that of the last.
    ///
    /// With `Usage::SUBGROUPS` the routine's lanes start with a subgroup. With `Usage::QUADS`, lanes 0 to 3 of a
    /// quad are its top left, top right, bottom left and bottom right. Interlock generates no code: the caller must
    /// not have two fragments of one pixel in the lanes at once, and must run them in order.
    pub fn emit(&mut self, index: usize, record: Long, active: Bool, helpers: Bool, stage: &mut dyn Stage) -> Outcome {
        let prologue = self.prologue;
        let info = self.prologue.shader.info();
        let lanes = lanes() as u32;
        let mut supply = |value| match value {
            SystemValue::SubgroupSize => Int::from(info.subgroup_size),
            SystemValue::SubgroupInvocation => Int::from(0),
            _ => stage.system_value(value),
        };
        let system: FxHashMap<_, _> = info.system_values.iter().map(|&value| (value, supply(value))).collect();
        let system_value = |value| match value {
            SystemValue::SubgroupInvocation => {
                Fact::exactly(&Vec::from_iter((0..lanes).map(|lane| lane % info.subgroup_size)))
            }
            _ if system[&value].is_uniform() => Fact::UNIFORM,
            _ => Fact::varying(value == SystemValue::VertexIndex),
        };
        let premises = Premises {
            reach: if has_several_subgroups(info) {
                Reach::Subgroups
            } else {
                Reach::Lanes
            },
            system_value: &system_value,
            is_table: &prologue.is_table,
        };
        let analysis = self
            .analysis
            .get_or_insert_with(|| Analysis::new(prologue.shader.program(), premises));

        let mut emitter = Emitter::new(prologue, analysis, stage, std::mem::take(&mut self.values));
        (emitter.system, emitter.deferred) = (system, std::mem::take(&mut self.deferred));
        emitter.helpers = (info.stage == ShaderStage::Fragment).then(|| Var::varying(helpers));
        // An earlier section that was abandoned has left its record incomplete.
        if index > 0 && info.usage.contains(Usage::LOOPS) {
            emitter.stop_if_asked();
        }
        emitter.section(&self.cuts, index, record, active);
        emitter.stopped.bind_last();
        let outcome = Outcome {
            outputs: emitter.outputs(),
            discarded: emitter.discarded.get(),
        };
        (self.values, self.deferred) = (emitter.values, emitter.deferred);
        outcome
    }
}

impl<'a> Emitter<'a> {
    /// Generates a section for those of the `active` lanes that have not returned.
    pub(super) fn section(&mut self, cuts: &'a Cuts<'a>, index: usize, record: Long, active: Bool) {
        let body = &self.program.body;
        let range = cuts.sections[index].clone();
        let start = range.start;
        let end = range.end;
        let is_last = index + 1 == cuts.count();
        let slot = |slot: u32| record.at(slot as usize * 4 * lanes());
        let outputs = |before| cuts.outputs.iter().filter(move |(_, (first, _))| *first < before);

        self.carrier = Carrier::new(&cuts.homes, record);
        outputs(start).for_each(|(&word, &(_, at))| self.output(word).set(slot(at).consecutive().load::<Int>()));
        if cuts.discards < start {
            self.discard(Bool::from_mask(slot(DISCARDED).load::<Long>()));
        }
        let mask = if cuts.returns < start {
            Bool::from_mask(slot(RUNNING).load::<Long>())
        } else {
            active
        };

        let is_recipe = |value: &Value| matches!(cuts.homes.get(value.index()), Some(Some(Home::Recomputed(..))));
        let nodes: Vec<&Node> = body.nodes[range]
            .iter()
            .filter(|node| !node.results().iter().any(is_recipe))
            .collect();
        let running = Var::varying(Bool::from(false));
        self.outermost(mask, cuts.returns < start, |this| {
            this.part(&nodes);
            running.set(this.mask);
        });
        self.end_part();

        if !is_last {
            outputs(end).for_each(|(&word, &(_, at))| slot(at).consecutive().store(self.output(word).get()));
            for (first, at, lanes) in [
                (cuts.returns, RUNNING, running),
                (cuts.discards, DISCARDED, self.discarded),
            ] {
                if first < end {
                    slot(at).store(lanes.get().to_mask());
                }
            }
        }
    }
}
