//! Turns shader IR into reactor code, with one invocation in each lane.
//!
//! [`compiler::ir::analysis`] decides how each value is held: a uniform or affine one as the scalar of its lane 0, and any
//! other as a vector. `control` keeps the execution mask, `memory` turns the shape of an address into the cheapest
//! access that stays in bounds, `workgroup` adds the loops over the subgroups of a compute shader, and `sections` cuts
//! a long shader into several loops.

mod arithmetic;
mod carry;
mod control;
mod descriptor;
mod emitter;
mod heap;
mod image;
mod image_code;
mod image_routines;
mod matrix;
mod memory;
mod probe;
mod prologue;
mod ray_query;
mod sections;
mod specialization;
mod stage;
mod subgroup;
mod value;
pub(crate) mod workgroup;

use compiler::ir::{ShaderInfo, Usage};
use reactor::{Bool, Long};

pub use descriptor::bound_images;
pub use prologue::Prologue;
pub use sections::Sections;
pub use specialization::{ShaderKey, Specialization};
pub use stage::{InterpolationPoint, Outputs, Stage};

/// Whether the interpreter should give a shader all the lanes it has, and so pay for each instruction least often.
pub(crate) fn suits_widest_lanes(info: &ShaderInfo) -> bool {
    /// Each lane has its own private memory.
    const MOST_PRIVATE_BYTES: u32 = 16 << 10;
    info.private_size <= MOST_PRIVATE_BYTES && !info.usage.contains(Usage::RAY_QUERIES)
}

/// What a shader runs with.
#[derive(Clone, Copy)]
pub struct Environment {
    /// The uniform address of the [`crate::context::Context`], which has [`ShaderKey::scratch`] bytes.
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

/// Generates a graphics shader at the current place. Inside a loop, [`Sections`] gives better code.
pub fn emit(shader: &ShaderKey, environment: Environment, stage: &mut dyn Stage) -> Outcome {
    let Environment {
        context,
        bindings,
        active,
        helpers,
    } = environment;
    let prologue = Prologue::new(shader, context, bindings);
    Sections::whole(&prologue).emit(0, 0.into(), active, helpers, stage)
}
