//! Generators for everything that shaders do with images and texel buffers.
//!
//! Code is specialised on an [`Operation`], an [`ImageKey`] and a [`SamplerKey`]; sizes, pitches and ranges are read
//! from the descriptors when it runs. [`emit`] inlines that code. Where the keys are not known beforehand, [`call`]
//! calls a routine whose body is [`emit_routine`]. Both give the same bits, at any number of lanes.
//!
//! Every access stays inside the view, whatever the operands of active and inactive lanes are. The descriptors are
//! trusted to match their keys and to be alive, so an instruction that no lane executes must be branched around.

mod descriptor;
mod key;
mod operation;

use reactor::{Bool, Long};

pub use descriptor::{
    IMAGE_PADDING, ImageDescriptor, Level, MAX_ANISOTROPY, MAX_LOD_BIAS, SamplerDescriptor, SamplerExtras, ViewInfo,
    ViewTable,
};
pub use key::{ImageKey, SamplerKey, Ycbcr};
pub use operation::{Dim, Lod, Method, Operands, Operation, Output};

/// All that the code of an image instruction depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub operation: Operation,
    pub image: ImageKey,
    /// Zero unless the operation uses a sampler.
    pub sampler: SamplerKey,
}

/// The uniform addresses of an [`ImageDescriptor`] and a [`SamplerDescriptor`]. An unused sampler may be anything.
#[derive(Clone, Copy)]
pub struct Descriptors {
    pub image: Long,
    pub sampler: Long,
}

/// Generates an image instruction in place. Results are valid in the `active` lanes, which alone write; implicit
/// levels of detail read the coordinates of all four lanes of a quad.
pub fn emit(_variant: &Variant, _descriptors: Descriptors, _operands: &Operands, _active: Bool) -> Output {
    todo!()
}

/// Generates the whole body of a routine that [`call`] can call from a routine of the same number of lanes. The
/// arguments are the routine's first three.
pub fn emit_routine(_variant: &Variant, _arguments: [Long; 3]) {
    todo!()
}

/// Generates a call to the routine at the uniform address `routine`, made by [`emit_routine`] for this operation
/// and for the keys of these descriptors.
pub fn call(
    _routine: Long,
    _operation: &Operation,
    _descriptors: Descriptors,
    _operands: &Operands,
    _active: Bool,
) -> Output {
    todo!()
}
