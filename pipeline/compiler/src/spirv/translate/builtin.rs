//! What each built-in variable is: words that pass between stages, or values that the stage supplies.

use spirv::BuiltIn::{self, *};

use super::Translator;
use super::scalar::Scalar;
use crate::ir::ShaderStage::{self, *};
use crate::ir::io::DISTANCES;
use crate::ir::{Flags, Op, SystemValue, Type, Word};
use crate::spirv::error::{Error, Result};

/// The first word and the number of words of a built-in that is passed as words.
pub(super) fn words(builtin: BuiltIn, stage: ShaderStage, output: bool) -> Option<(Word, u32)> {
    Some(match builtin {
        Position => (Word::POSITION, 4),
        PointSize => (Word::POINT_SIZE, 1),
        ClipDistance => (Word::CLIP_DISTANCE, DISTANCES),
        CullDistance => (Word::CULL_DISTANCE, DISTANCES),
        Layer => (Word::LAYER, 1),
        ViewportIndex => (Word::VIEWPORT_INDEX, 1),
        PrimitiveId if output || stage == Fragment => (Word::PRIMITIVE_ID, 1),
        FragDepth => (Word::FRAG_DEPTH, 1),
        SampleMask if output => (Word::SAMPLE_MASK, 1),
        FragStencilRefEXT => (Word::STENCIL_REF, 1),
        TessLevelOuter => (Word::TESS_LEVEL_OUTER, 4),
        TessLevelInner => (Word::TESS_LEVEL_INNER, 2),
        _ => return None,
    })
}

/// Whether a built-in has a value for each vertex of a patch or primitive.
pub(super) fn is_per_vertex(builtin: u32) -> bool {
    matches!(
        BuiltIn::from_u32(builtin),
        Some(Position | PointSize | ClipDistance | CullDistance)
    )
}

impl<'a> Translator<'a> {
    pub(super) fn system(&self, value: SystemValue) -> Scalar<'a> {
        // After a trace or a call, an invocation may be in another lane.
        let may_change = value == SystemValue::SubgroupInvocation && self.info.stage.is_tracing();
        let flags = if may_change { Flags::VOLATILE } else { Flags::empty() };
        self.emitter.single(Op::System(value), &[], value.ty(), flags)
    }

    /// One component of a built-in input that is not passed as words.
    pub(super) fn read_builtin(&self, builtin: BuiltIn, component: u32) -> Result<Scalar<'a>> {
        if let Some(value) = self.tracing_builtin(builtin, component) {
            return Ok(value);
        }
        let axis = component.min(3) as u8;
        Ok(self.system(match (builtin, self.info.stage, axis) {
            (VertexIndex, Vertex, 0) => SystemValue::VertexIndex,
            (InstanceIndex, Vertex, 0) => SystemValue::InstanceIndex,
            (BaseVertex, Vertex, 0) => SystemValue::BaseVertex,
            (BaseInstance, Vertex, 0) => SystemValue::BaseInstance,
            (DrawIndex, Vertex, 0) => SystemValue::DrawIndex,
            (DeviceIndex, ..) | (SampleMask, Fragment, 1..) | (ViewIndex, Compute, _) => {
                return Ok(self.emitter.int(0));
            }
            (ViewIndex, ..) if self.request.options.view_index_from_device_index => return Ok(self.emitter.int(0)),
            (ViewIndex, _, 0) => SystemValue::ViewIndex,
            (InvocationId, TessellationControl | Geometry, 0) => SystemValue::InvocationId,
            (PrimitiveId, TessellationControl | TessellationEvaluation | Geometry, 0) => SystemValue::PrimitiveId,
            (PatchVertices, TessellationControl | TessellationEvaluation, 0) => SystemValue::PatchVertices,
            (TessCoord, TessellationEvaluation, 0..3) => SystemValue::TessCoord(axis),
            (FragCoord, Fragment, _) => SystemValue::FragCoord(axis),
            (PointCoord, Fragment, 0..2) => SystemValue::PointCoord(axis),
            (FrontFacing, Fragment, 0) => SystemValue::FrontFacing,
            (SampleId, Fragment, 0) => SystemValue::SampleId,
            (SamplePosition, Fragment, 0..2) => SystemValue::SamplePosition(axis),
            (SampleMask, Fragment, 0) => SystemValue::SampleMask,
            (HelperInvocation, Fragment, 0) => return Ok(self.emitter.value(Op::IsHelper, &[], Type::Bool)),
            (LocalInvocationId, Compute, 0..3) => return Ok(self.local_invocation(axis)),
            (LocalInvocationIndex, Compute, 0) => SystemValue::LocalInvocationIndex,
            (WorkgroupId, Compute, 0..3) => SystemValue::WorkgroupId(axis),
            (NumWorkgroups, Compute, 0..3) => SystemValue::NumWorkgroups(axis),
            (WorkgroupSize, Compute, 0..3) => return Ok(self.emitter.int(self.info.local_size[usize::from(axis)])),
            (GlobalInvocationId, Compute, 0..3) => {
                let first =
                    self.system(SystemValue::WorkgroupId(axis)) * i64::from(self.info.local_size[usize::from(axis)]);
                return Ok(first + self.local_invocation(axis));
            }
            (SubgroupId, Compute, 0) => SystemValue::SubgroupId,
            (NumSubgroups, Compute, 0) => SystemValue::NumSubgroups,
            (SubgroupSize, _, 0) => SystemValue::SubgroupSize,
            (SubgroupLocalInvocationId, _, 0) => SystemValue::SubgroupInvocation,
            (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, ..) => {
                let words = self.subgroup_mask(builtin).halves();
                return Ok(words.get(usize::from(axis)).copied().unwrap_or(self.emitter.int(0)));
            }
            _ => {
                return Err(Error::unsupported(
                    "in this stage and with this type, the built-in input",
                    builtin,
                ));
            }
        }))
    }

    fn local_invocation(&self, axis: u8) -> Scalar<'a> {
        match self.info.local_size[usize::from(axis)] {
            1 => self.emitter.int(0),
            _ => self.system(SystemValue::LocalInvocationId(axis)),
        }
    }

    /// An `I64` with a bit for each invocation of a subgroup.
    pub(super) fn whole_subgroup(&self) -> Scalar<'a> {
        self.emitter
            .constant(Type::I64, u64::MAX >> (64 - self.info.subgroup_size.clamp(1, 64)))
    }

    /// One of the five mask built-ins, as an `I64`.
    pub(super) fn subgroup_mask(&self, builtin: BuiltIn) -> Scalar<'a> {
        let own = self.emitter.constant(Type::I64, 1) << self.system(SystemValue::SubgroupInvocation);
        let below = own - 1;
        match builtin {
            SubgroupLtMask => below,
            SubgroupLeMask => below | own,
            SubgroupGeMask => !below & self.whole_subgroup(),
            SubgroupGtMask => !(below | own) & self.whole_subgroup(),
            _ => own,
        }
    }
}
