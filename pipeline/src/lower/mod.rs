//! Turns shader IR into reactor code, with one invocation in each lane.

mod context;
mod descriptor;
mod image_code;
mod printf;
mod specialization;
mod stage;

use reactor::{Bool, Long};

pub use context::{Context, Runtime};
pub use specialization::Specialization;
pub use stage::{Outputs, Place, Stage};

use crate::shader::Shader;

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

/// Generates a graphics shader at the current place, which may be inside a loop.
///
/// With `Usage::SUBGROUPS` the routine must have `ShaderInfo::subgroup_size` lanes. With `Usage::QUADS`, lanes 0 to 3
/// of a quad are its top left, top right, bottom left and bottom right. Interlock generates no code: the caller must
/// not have two fragments of one pixel in flight at once.
pub fn emit(
    _shader: &Shader,
    _specialization: &Specialization,
    _environment: Environment,
    _stage: &mut dyn Stage,
) -> Outcome {
    todo!()
}

/// The scratch memory that a graphics shader needs in a routine of this many lanes.
pub fn scratch_size(_shader: &Shader, _lanes: usize) -> usize {
    todo!()
}
