//! The routine of a compute shader, which runs a range of workgroups.

use reactor::Routine;

use crate::lower::Specialization;
use crate::shader::Shader;

/// The workgroups of a dispatch. They are numbered along x, then y, then z.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The id of the first workgroup.
    pub base: [u32; 3],
    /// The number of workgroups in each direction.
    pub count: [u32; 3],
}

/// All that a compute routine depends on.
#[derive(Hash)]
pub struct Key<'a>(&'a [u8; 32], &'a Specialization);

impl<'a> Key<'a> {
    /// The key of what [`generate`] makes from these.
    pub fn new(shader: &'a Shader, specialization: &'a Specialization) -> Self {
        Key(shader.hash(), specialization)
    }
}

/// Compiles `fn(context, &Bindings, &Grid, first workgroup, number of workgroups)`.
pub fn generate(_shader: &Shader, _specialization: &Specialization) -> Result<Routine, reactor::Error> {
    todo!()
}

/// The scratch memory that the routine needs in its context.
pub fn scratch_size(_shader: &Shader) -> usize {
    todo!()
}

/// How many workgroups the routine runs side by side. Ranges are best a multiple of this.
pub fn groups_at_once(_shader: &Shader) -> u32 {
    todo!()
}
