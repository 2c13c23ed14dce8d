//! Runs the invocations of a workgroup, one subgroup after another.
//!
//! Without barriers, or with a single subgroup, that is one loop around each section of the shader. Otherwise `plan`
//! splits the shader, `regions` makes a loop of each part, and `outer` generates the control flow between those.
//! `strands` runs some parts for several subgroups at once.

mod layout;
mod outer;
mod plan;
mod regions;
mod strands;

use compiler::ir::analysis::{Analysis, Fact, Premises, Reach};
use compiler::ir::{BinaryOp, MAX_WORKGROUP_ID, SystemValue, Usage};
use reactor::{Bool, Int, for_range, if_then, lane_index, lanes};

use super::carry::Carrier;
use super::emitter::Emitter;
use super::prologue::{Prologue, ScratchLayout};
use super::sections::Cuts;
use super::stage::Stage;
pub use layout::WorkgroupLayout;
use plan::Plan;
pub(super) use regions::Regions;

/// The place in a dispatch of the workgroups that run together, as uniform values.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub id: [Int; 3],
    pub count: [Int; 3],
    /// The workgroups from `id` to the end of the row.
    pub remaining: Int,
    /// Zero outside a draw.
    pub draw_index: Int,
    pub view: Int,
}

/// The subgroups of the current workgroup.
struct Subgroups {
    layout: WorkgroupLayout,
    placement: Placement,
    /// Each system value that the shader reads, and whether it is varying.
    system_values: Vec<(SystemValue, bool)>,
    /// Each subgroup has its own private memory.
    interleaved: bool,
}

impl Subgroups {
    /// Points the emitter at a subgroup, and gives the lanes that it has invocations in.
    fn enter(&self, emitter: &mut Emitter, index: Int) -> Bool {
        let layout = self.layout;
        let first = index * self.layout.lanes;
        let slots = first + lane_index();
        for &(value, is_varying) in &self.system_values {
            let common = match value {
                // No valid dispatch can tell. It keeps global ids positive.
                SystemValue::WorkgroupId(axis) => self.placement.id[usize::from(axis) % 3] & MAX_WORKGROUP_ID,
                SystemValue::NumWorkgroups(axis) => self.placement.count[usize::from(axis) % 3],
                SystemValue::DrawIndex => self.placement.draw_index,
                SystemValue::ViewIndex => self.placement.view,
                _ => Int::from(constant_part(&layout, value)),
            };
            emitter.system.insert(
                value,
                common + layout.evaluate(value, if is_varying { slots } else { first }),
            );
        }
        if self.interleaved {
            let size = emitter.prologue.shader.info().private_size;
            emitter.private = emitter.prologue.private + first.extend_u() * size;
        }
        let filled = if layout.slots().is_multiple_of(layout.lanes) {
            true.into()
        } else {
            slots.lt_u(layout.slots())
        };
        let column = layout.evaluate(
            SystemValue::WorkgroupId(0),
            if layout.mixes_all() { lane_index() } else { slots },
        );
        if layout.pack == 1 {
            filled
        } else {
            filled & column.lt_u(self.placement.remaining)
        }
    }
}

fn constant_part(layout: &WorkgroupLayout, value: SystemValue) -> u32 {
    match value {
        SystemValue::NumSubgroups => layout.subgroups(),
        SystemValue::SubgroupSize => layout.lanes,
        _ => 0,
    }
}

fn fact(layout: &WorkgroupLayout, value: SystemValue) -> Fact {
    let common = match value {
        SystemValue::WorkgroupId(_) => Fact::at_most(MAX_WORKGROUP_ID),
        SystemValue::NumWorkgroups(_) | SystemValue::DrawIndex | SystemValue::ViewIndex => Fact::UNIFORM,
        _ => Fact::constant(constant_part(layout, value)),
    };
    Fact::binary(BinaryOp::IAdd, &common, &layout.fact(value))
}

/// A shader with workgroups reads and writes only memory, and its system values come from [`Subgroups`].
struct NoStage;

impl Stage for NoStage {
    fn system_value(&mut self, _: SystemValue) -> Int {
        Int::from(0)
    }
}

/// Generates the workgroups that run together, and gives the scratch memory that the routine needs.
pub(crate) fn emit(prologue: &Prologue, layout: WorkgroupLayout, placement: Placement) -> usize {
    let program = prologue.shader.program();
    let info = prologue.shader.info();
    let facts: std::collections::BTreeMap<_, _> = info
        .system_values
        .iter()
        .map(|&value| (value, fact(&layout, value)))
        .collect();
    let premises = Premises {
        reach: Reach::Lanes,
        system_value: &|value| facts[&value].clone(),
        is_table: &prologue.is_table,
    };
    let analysis = Analysis::new(program, premises);
    let is_split = info.usage.contains(Usage::BARRIER) && layout.subgroups() > 1;
    let across = |value| {
        if layout.is_common(value) {
            Fact::UNIFORM
        } else {
            Fact::varying(true)
        }
    };
    let group = is_split.then(|| {
        Analysis::new(
            program,
            Premises {
                reach: Reach::Subgroups,
                system_value: &across,
                ..premises
            },
        )
    });
    let plan = group
        .as_ref()
        .map(|group| Plan::new(program, &analysis, group, layout.lanes));

    let cuts = match is_split || layout.subgroups() == 1 {
        true => Cuts::none(program),
        false => Cuts::new(prologue, layout.backend.preferred_lanes()),
    };

    let count = layout.subgroups() as usize;
    let record = cuts.slots * 4 * lanes();
    let saved = count * plan.as_ref().map_or(record, |plan| plan.size as usize);
    let scratch = ScratchLayout::new(prologue.shader, if is_split { count * lanes() } else { lanes() }, saved);
    let all_saved = prologue.scratch + scratch.saved;
    let system_values = facts.iter().map(|(&value, fact)| (value, fact.is_varying())).collect();
    let subgroups = Subgroups {
        layout,
        placement,
        system_values,
        interleaved: is_split,
    };
    let mut stage = NoStage;
    let mut emitter = Emitter::new(prologue, &analysis, &mut stage, Vec::new());
    (emitter.row, emitter.backend) = (layout.row(), layout.backend);
    if program.zero_shared {
        let clear = |offset: Int| prologue.shared.at(offset).consecutive().store(Int::from(0));
        for_range(program.interface_size, program.shared_size, 4 * layout.lanes, clear);
    }
    match &plan {
        Some(plan) => {
            emitter.regions = Some(Regions {
                plan,
                subgroups: &subgroups,
                frames: Vec::new(),
                all_saved,
                current: None,
            });
            emitter.carrier = Carrier::new(&plan.homes, all_saved);
            subgroups.enter(&mut emitter, Int::from(0));
            emitter.split_workgroup();
        }
        None => (0..cuts.count()).for_each(|section| {
            let mut run = |index: Int| {
                let mask = subgroups.enter(&mut emitter, index);
                // Code that is not under a branch counts on an active lane.
                let is_occupied = if layout.mixes_all() { true.into() } else { mask.any() };
                if_then(is_occupied, || {
                    emitter.section(&cuts, section, all_saved + index.extend_u() * record, mask)
                });
            };
            if count == 1 {
                run(Int::from(0))
            } else {
                for_range(0, layout.subgroups(), 1, run)
            }
        }),
    }
    emitter.stopped.bind();
    emitter.end_workgroup();
    scratch.size
}
