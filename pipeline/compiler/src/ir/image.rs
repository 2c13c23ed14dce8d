//! Image instructions, whose arguments are told apart by role since most are optional.

use smallvec::SmallVec;

use super::{AtomicOp, Value};

/// The shape of an image as the shader declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    /// A texel buffer.
    Buffer,
    /// An input attachment. Its `Read` has no coordinates.
    Subpass,
}

/// What is done with the image. Texels are `F32` or `I32` (`I64` for 64-bit formats); the front end converts others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    /// Four results, or one with `Dref`. The level is implicit without `Lod` or gradients. Projection is already done.
    Sample,
    /// Four results, of this component. `Offset` is repeated for each texel with `ConstOffsets`.
    Gather(u32),
    /// Four results.
    Fetch,
    /// Four results.
    Read,
    /// Four `Texel` arguments; no result.
    Write,
    /// The operands are `Texel` arguments; results as for `Op::Atomic`.
    Atomic(AtomicOp),
    /// An `I32` for each dimension, then the layers if arrayed. Takes an optional `Lod`.
    Size,
    /// One `I32`.
    Levels,
    /// One `I32`.
    Samples,
    /// Two `F32`s: the level that would be used, and the level of detail.
    QueryLod,
}

impl ImageKind {
    /// Whether the image may change.
    pub fn writes(self) -> bool {
        matches!(self, ImageKind::Write | ImageKind::Atomic(_))
    }
}

/// What an argument is. A role with several components is repeated, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Two `I32`s: resource, array element.
    Image,
    /// Two `I32`s: resource, array element. For a combined image sampler they repeat those of `Image`.
    Sampler,
    /// `F32` with a sampler and `I32` without; the layer comes last.
    Coordinate,
    Dref,
    Bias,
    /// `F32` with a sampler and `I32` without.
    Lod,
    MinLod,
    GradientX,
    GradientY,
    /// `I32` texels, constant or not.
    Offset,
    /// `I32`.
    Sample,
    Texel,
}

/// The static part of an image instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageInst {
    pub kind: ImageKind,
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Whether integer texels are signed.
    pub signed: bool,
    /// In place of texels, the one result is an `I32` that is zero if all of them are resident.
    pub residency: bool,
    /// The role of each argument.
    pub roles: SmallVec<[Role; 16]>,
}

impl ImageInst {
    /// Those of the instruction's `args` that have a role.
    pub fn args<'a>(&'a self, args: &'a [Value], role: Role) -> impl Iterator<Item = Value> + 'a {
        self.roles
            .iter()
            .zip(args)
            .filter(move |(each, _)| **each == role)
            .map(|(_, value)| *value)
    }

    /// Whether some argument has a role.
    pub fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    /// Whether the level of detail comes from the quad.
    pub fn uses_derivatives(&self) -> bool {
        match self.kind {
            ImageKind::Sample => !self.has(Role::Lod) && !self.has(Role::GradientX),
            kind => kind == ImageKind::QueryLod,
        }
    }
}
