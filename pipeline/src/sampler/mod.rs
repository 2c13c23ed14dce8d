//! Generators for everything that shaders do with images and texel buffers.
//!
//! Code is specialised on an [`Operation`], an [`ImageKey`] and a [`SamplerKey`]; sizes, pitches and ranges are read
//! from the descriptors when it runs. [`emit`] inlines that code. Where the keys are not known beforehand, [`call`]
//! calls a routine whose body is [`emit_routine`]. Both give the same bits, at any number of lanes.
//!
//! Every access stays inside the view, whatever the operands of active and inactive lanes are. The descriptors are
//! trusted to match their keys and to be alive, so an instruction that no lane executes must be branched around.

mod access;
pub(crate) mod blend;
mod cache;
mod corners;
mod cube;
mod descriptor;
pub(crate) mod filter;
mod footprint;
mod indirect;
mod key;
mod lod;
mod mixed;
mod operation;
mod patches;
mod prefetch;
mod recent;
mod sample;
pub(crate) mod sparse;
mod state;
pub(crate) mod surface;
#[cfg(test)]
pub(crate) mod tests;
mod texelwise;
mod view;
mod window;
pub(crate) mod wrap;
mod ycbcr;

use reactor::{Bool, Int, Long};

use self::access::Access;
use self::sample::Sampling;
use self::state::Sampler;
use self::view::View;
use crate::format::{Format, Texel};

pub(crate) use cache::ImageCache;
pub(crate) use descriptor::SMALL_SPAN;
pub use descriptor::{
    IMAGE_PADDING, ImageDescriptor, KeptTables, Level, MAX_ANISOTROPY, MAX_LOD_BIAS, SamplerDescriptor, SamplerExtras,
    ViewInfo, ViewTable,
};
pub use indirect::{ImageJob, call, emit_routine};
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
    /// The worker's [`ImageCache`].
    pub cache: Long,
}

/// Generates an image instruction in place. Results are valid in the `active` lanes, which alone write; implicit
/// levels of detail read the coordinates of all four lanes of a quad. Uniform operands give uniform results.
pub fn emit(variant: &Variant, descriptors: Descriptors, operands: &Operands, active: Bool) -> Output {
    let zero = Output::from([Int::from(0); 4]);
    let Some(format) = variant.image.format().filter(|format| suits(variant, format)) else {
        return zero;
    };
    let operation = &variant.operation;
    let view = View::new(format, variant.image.state(), descriptors);
    let view = if operation.mixed {
        view.mixed(operands.image)
    } else {
        view
    };
    let uniform = operands.give_uniform_result(operation);
    let sampler = || Sampler::new(variant.sampler.state(), descriptors.sampler);
    let sampling = || Sampling::new(operation, operands, view, sampler(), active | uniform);
    let access = || Access::new(operation, operands, view);
    let output = match operation.method {
        _ if operation.residency => sparse::residency(operation, operands, view, sampler(), active | uniform),
        Method::Sample(lod) => sampling().sample(lod).into(),
        Method::Gather { channel, offsets } => sampling().gather(usize::from(channel & 3), offsets).into(),
        Method::QueryLod => sampling().query_lod().into(),
        Method::Fetch => access().read(false),
        Method::Read => access().read(true),
        Method::Address => access().address(),
        Method::Write => {
            access().write(operands.texel, active);
            zero
        }
        Method::QuerySize => size(operation, &view, operands.lod).into(),
        Method::QueryLevels => [view.level_count(); 4].into(),
        Method::QuerySamples => [view.samples(); 4].into(),
    };
    let [texel, high] =
        [output.texel, output.high].map(|words| words.map(|it| if uniform { it.extract(0) } else { it }));
    Output { texel, high }
}

/// Whether an operation can be done on a view. One that cannot is treated as if the descriptor were null.
fn suits(Variant { operation, image, .. }: &Variant, format: &Format) -> bool {
    let state = image.state();
    let usable = match operation.method {
        Method::Write | Method::Address if format.is_compressed() => false,
        _ if format.is_compressed() && state.buffer => false,
        Method::Sample(_) => operation.dim != Dim::Buffer && format.bytes <= 16,
        Method::Gather { .. } => matches!(operation.dim, Dim::D2 | Dim::Cube) && !format.is_ycbcr(),
        Method::Fetch | Method::Read | Method::Write | Method::Address => !format.is_ycbcr() && format.bytes <= 16,
        _ => true,
    };
    usable && state.buffer == (operation.dim == Dim::Buffer) && (!state.is_3d || operation.dim == Dim::D3)
}

fn size(operation: &Operation, view: &View, level: Int) -> Texel {
    let [width, height, depth] = view.size(level);
    match operation.dim {
        Dim::D1 | Dim::Buffer => [width, depth, 0.into(), 0.into()],
        Dim::Cube => [width, height, depth.div_u(6), 0.into()],
        Dim::D2 | Dim::D3 => [width, height, depth, 0.into()],
    }
}
