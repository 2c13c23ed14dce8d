//! Turns shader IR into reactor code, with one invocation in each lane.
//!
//! [`crate::ir::analysis`] decides how each value is held: a uniform or affine one as the scalar of its lane 0, and any
//! other as a vector. `control` keeps the execution mask, `memory` turns the shape of an address into the cheapest
//! access that stays in bounds, and `workgroup` adds the loops over the subgroups of a compute shader.

mod arithmetic;
mod context;
mod control;
mod descriptor;
mod emitter;
mod image;
mod image_code;
mod memory;
mod printf;
mod probe;
mod prologue;
mod specialization;
mod stage;
mod subgroup;
#[cfg(test)]
mod tests;
mod value;
pub(crate) mod workgroup;

use reactor::{Bool, Int, Long, Var};
use rustc_hash::FxHashMap;

pub use context::{Context, Runtime};
pub use probe::{Event, Inspector, Origin};
pub use prologue::Prologue;
pub use specialization::Specialization;
pub use stage::{Outputs, Place, Stage};

use crate::ir::analysis::{Analysis, Fact, Premises, Reach};
use crate::ir::{ShaderStage, SystemValue};
use crate::shader::Shader;
use emitter::Emitter;
use prologue::ScratchLayout;

/// What a shader runs with.
#[derive(Clone, Copy)]
pub struct Environment {
    /// The uniform address that [`Context::prepare`] gave, for at least [`scratch_size`] bytes.
    pub context: Long,
    /// The uniform address of the [`crate::descriptor::Bindings`].
    pub bindings: Long,
    /// The lanes that hold an invocation, at least one. The constant `true` gives the best code, so a stage whose
    /// shader has no side effects and no subgroup operations does well to fill idle lanes with copies.
    pub active: Bool,
    /// Those of the active lanes that are helper invocations.
    pub helpers: Bool,
}

/// What a shader leaves. Both parts are arbitrary in lanes that were not active.
pub struct Outcome {
    pub outputs: Outputs,
    /// The lanes that were discarded or demoted.
    pub discarded: Bool,
}

/// Generates a graphics shader at the current place. Inside a loop, [`Prologue::emit`] gives better code.
pub fn emit(
    shader: &Shader,
    specialization: &Specialization,
    environment: Environment,
    stage: &mut dyn Stage,
) -> Outcome {
    let Environment { context, bindings, active, helpers } = environment;
    Prologue::new(shader, specialization, context, bindings).emit(active, helpers, stage)
}

impl Prologue<'_> {
    /// Generates a graphics shader at the current place, for lanes as in [`Environment`].
    ///
    /// With `Usage::SUBGROUPS` the routine must have `ShaderInfo::subgroup_size` lanes. With `Usage::QUADS`, lanes 0
    /// to 3 of a quad are its top left, top right, bottom left and bottom right. Interlock generates no code: the
    /// caller must not have two fragments of one pixel in flight at once.
    pub fn emit(&self, active: Bool, helpers: Bool, stage: &mut dyn Stage) -> Outcome {
        let (program, info, lanes) = (self.shader.program(), self.shader.info(), reactor::lanes() as u32);
        let mut supply = |value| match value {
            SystemValue::SubgroupSize => Int::from(lanes),
            SystemValue::SubgroupInvocation => Int::from(0),
            _ => stage.system_value(value),
        };
        let system: FxHashMap<_, _> = info.system_values.iter().map(|&value| (value, supply(value))).collect();
        let system_value = |value| match value {
            SystemValue::SubgroupInvocation => Fact::exactly(&Vec::from_iter(0..lanes)),
            _ if system[&value].is_uniform() => Fact::UNIFORM,
            _ => Fact::varying(value == SystemValue::VertexIndex),
        };
        let premises = Premises { reach: Reach::Lanes, system_value: &system_value, is_table: &self.is_table };
        let analysis = Analysis::new(program, premises);

        let mut emitter = Emitter::new(self, &analysis, stage);
        emitter.system = system;
        emitter.helpers = (info.stage == ShaderStage::Fragment).then(|| Var::varying(helpers));
        emitter.outermost(active, false, |emitter| emitter.block(&program.body));
        emitter.stopped.bind();
        Outcome { outputs: emitter.outputs(), discarded: emitter.discarded.get() }
    }
}

/// The scratch memory that a graphics shader needs in a routine of this many lanes.
pub fn scratch_size(shader: &Shader, lanes: usize) -> usize {
    ScratchLayout::new(shader, lanes, 0).size
}
