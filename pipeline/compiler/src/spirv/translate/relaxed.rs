//! `RelaxedPrecision` at its least, for a strict device: each result that has the decoration is cut to 16 bits.
//!
//! Loads are among those results, so the operands of a calculation are cut too.

use spirv::{GlslStd450Op as Glsl, Op};

use super::Translator;
use super::scalar::{Scalar, Scalars};
use super::types::{Kind, Shape, TypeInfo};
use crate::ir::{Type, UnaryOp};
use crate::spirv::reader::Instruction;

/// Whether the result is a pattern of bits, or comes from the driver. Compilers decorate it for its operands' sake.
fn needs_all_bits(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Bitcast | Op::ArrayLength | Op::ImageQuerySize | Op::ImageQuerySizeLod => true,
        Op::ExtInst => (Glsl::PackSnorm4x8 as u32..=Glsl::PackHalf2x16 as u32).contains(&instruction.operands[1]),
        _ => false,
    }
}

/// Whether the numbers of a type are signed, if it is made of numbers of one kind.
fn is_signed(ty: &TypeInfo) -> Option<bool> {
    match &ty.kind {
        Kind::Scalar { signed, .. } => Some(*signed),
        Kind::Sequence {
            shape: Shape::Vector | Shape::Matrix | Shape::Array,
            element,
            ..
        } => is_signed(element),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    /// The results of an instruction in 16 bits, if they are to be cut.
    pub(super) fn relaxed(
        &self,
        instruction: &Instruction,
        ty: &TypeInfo,
        results: &[Scalar<'a>],
    ) -> Option<Scalars<'a>> {
        if !self.request.options.relaxed_is_16_bits
            || !self.module.decorations.of(instruction.result).relaxed_precision
            || needs_all_bits(instruction)
        {
            return None;
        }
        let signed = is_signed(ty)?;
        let cut = |&value: &Scalar<'a>| match value.ty {
            Type::F32 => value.quantized(),
            Type::I32 => value.resize(Type::I16, signed).resize(Type::I32, signed),
            _ => value,
        };
        Some(results.iter().map(cut).collect())
    }
}

impl Scalar<'_> {
    /// A float rounded to a half. What would be a denormal half becomes zero.
    pub(super) fn quantized(self) -> Self {
        let zero = (self.to_bits() & 1 << 31).bitcast(self.ty);
        let rounded = self.resize(Type::F16, true).resize(self.ty, true);
        rounded.unary(UnaryOp::FAbs).less(1.0 / 16384.0).select(zero, rounded)
    }
}
