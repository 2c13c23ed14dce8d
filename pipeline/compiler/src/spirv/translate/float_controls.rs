//! The `DenormFlushToZero` and `RoundingModeRTZ` execution modes.
//!
//! The IR's arithmetic may keep denormals and rounds to nearest, so both modes are spelled out in it: results are
//! flushed afterwards, and a sum or product steps toward zero where its exact error says that it was rounded away.

use spirv::{ExecutionMode, GlslStd450Op as Glsl, Op as Spirv};

use super::Translator;
use super::scalar::{Emitter, Scalar, Scalars};
use crate::ir::{BinaryOp, Op, Rounding, Type, UnaryOp};
use crate::spirv::reader::Instruction;

/// The sets of float widths that each mode applies to. A width in bits is its own mask.
#[derive(Clone, Copy, Default)]
pub(super) struct FloatControls {
    flushed: u32,
    truncated: u32,
}

impl FloatControls {
    pub fn flushes(self, ty: Type) -> bool {
        ty.is_float() && self.flushed & ty.bits() != 0
    }
}

/// Whether Vulkan has the results of an instruction flushed.
fn is_flushed(instruction: &Instruction) -> bool {
    use Spirv::*;
    match instruction.op {
        ExtInst => instruction.operands[1] != Glsl::PackDouble2x32 as u32,
        FConvert | FNegate | FAdd | FSub | FMul | FmaKHR | FDiv | FRem | FMod | Dot | OuterProduct => true,
        VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => true,
        GroupNonUniformFMin | GroupNonUniformFMax => true,
        op => (DPdx as u32..=FwidthCoarse as u32).contains(&(op as u32)),
    }
}

impl<'a> Translator<'a> {
    /// Reads the modes before anything else, since they apply to specialisation constants too.
    pub(super) fn read_float_controls(&self, entry: &Instruction) {
        let mut controls = FloatControls::default();
        for instruction in self
            .module
            .globals()
            .iter()
            .filter(|global| global.op == Spirv::ExecutionMode)
        {
            let &[function, mode, width] = instruction.operands else {
                continue;
            };
            match ExecutionMode::from_u32(mode).filter(|_| function == entry.operands[1]) {
                Some(ExecutionMode::DenormFlushToZero) => controls.flushed |= width,
                Some(ExecutionMode::RoundingModeRTZ) => controls.truncated |= width,
                _ => {}
            }
        }
        self.emitter.controls.set(controls);
    }

    /// The results of an instruction without their denormals, if the shader asks for that.
    pub(super) fn flushed(&self, instruction: &Instruction, results: &[Scalar<'a>]) -> Option<Scalars<'a>> {
        let controls = self.emitter.controls.get();
        if controls.flushed == 0 || !is_flushed(instruction) {
            return None;
        }
        // The halves that this unpacks have a mode of their own.
        let unpacks = instruction.op == Spirv::ExtInst && instruction.operands[1] == Glsl::UnpackHalf2x16 as u32;
        let half = |value: &Scalar<'a>| {
            if unpacks && controls.flushes(Type::F16) {
                value.resize(Type::F16, true).flushed().widen()
            } else {
                *value
            }
        };
        Some(results.iter().map(|value| half(value).flushed()).collect())
    }
}

impl Scalar<'_> {
    /// Zero for a denormal, if the shader asks for that.
    pub(super) fn flushed(self) -> Self {
        if !self.emitter().controls.get().flushes(self.ty) {
            return self;
        }
        let bits = self.to_bits();
        let sign = 1i64 << (self.ty.bits() - 1);
        (bits & !sign)
            .less(1i64 << (precision(self.ty) - 1))
            .select(bits & sign, bits)
            .bitcast(self.ty)
    }
}

/// The significant bits of a float.
fn precision(ty: Type) -> i64 {
    match ty {
        Type::F16 => 11,
        Type::F32 => 24,
        _ => 53,
    }
}

impl Emitter {
    /// The result of an operation that has to round toward zero; `None` for any other.
    pub(super) fn truncated<'a>(&'a self, op: &Op, args: &[Scalar<'a>], ty: Type) -> Option<Scalar<'a>> {
        let controls = self.controls.get();
        if !ty.is_float() || controls.truncated & ty.bits() == 0 {
            return None;
        }
        self.controls.set(FloatControls {
            truncated: 0,
            ..controls
        });
        let result = self.exactly(|| {
            // Narrower products are exact in doubles, and truncating twice is truncating once.
            let wide = |index: usize| args[index].resize(Type::F64, true);
            let value = match op {
                Op::Binary(BinaryOp::FAdd) => sum(wide(0), wide(1)),
                Op::Binary(BinaryOp::FSub) => sum(wide(0), -wide(1)),
                Op::Binary(BinaryOp::FMul) => product(wide(0), wide(1)),
                Op::Fma => sum(product(wide(0), wide(1)), wide(2)),
                Op::FConvert(_) => args[0],
                Op::SToF | Op::UToF => from_integer(args[0], *op == Op::SToF),
                _ => return None,
            };
            Some(value.apply(Op::FConvert(Rounding::TowardZero), ty))
        });
        self.controls.set(controls);
        // Operands that do not fit the operation must still be refused.
        let fits = matches!(op, Op::FConvert(_) | Op::SToF | Op::UToF) || args.iter().all(|arg| arg.ty == ty);
        result.filter(|_| fits)
    }
}

/// Takes a result of `a` and `b` one step toward zero if it overflowed, or if its `error` points that way.
fn corrected<'a>(nearest: Scalar<'a>, error: Scalar<'a>, [a, b]: [Scalar<'a>; 2]) -> Scalar<'a> {
    let finite = |value: Scalar<'a>| value.unary(UnaryOp::FAbs).less(f64::INFINITY);
    let zero = nearest.like(0.0);
    let away = zero.less(nearest) & error.less(zero) | nearest.less(zero) & zero.less(error);
    let steps = finite(nearest).select(away, finite(a) & finite(b));
    steps.select((nearest.to_bits() - 1).bitcast(nearest.ty), nearest)
}

/// Dekker's sum: with the larger term first, the error is exact.
fn sum<'a>(a: Scalar<'a>, b: Scalar<'a>) -> Scalar<'a> {
    let nearest = a + b;
    let swapped = a.unary(UnaryOp::FAbs).less(b.unary(UnaryOp::FAbs));
    let larger = swapped.select(b, a);
    let smaller = swapped.select(a, b);
    corrected(nearest, smaller - (nearest - larger), [a, b])
}

fn product<'a>(a: Scalar<'a>, b: Scalar<'a>) -> Scalar<'a> {
    // The error of a tiny product would underflow unless it is scaled up.
    let nearest = a * b;
    let scale = nearest
        .unary(UnaryOp::FAbs)
        .less(1e-270)
        .select(a.like(f64::from_bits((1023 + 200) << 52)), 1.0);
    corrected(
        nearest,
        a.emitter().value(Op::Fma, &[a * scale, b, -(nearest * scale)], a.ty),
        [a, b],
    )
}

/// The double of an integer's leading 53 bits.
fn from_integer(value: Scalar<'_>, signed: bool) -> Scalar<'_> {
    let value = value.resize(Type::I64, signed);
    let magnitude = if signed { value.unary(UnaryOp::IAbs) } else { value };
    let dropped = (magnitude.unary(UnaryOp::FindMsb) - (precision(Type::F64) - 1)).binary(BinaryOp::SMax, 0);
    let exact = (magnitude >> dropped << dropped).apply(Op::UToF, Type::F64);
    if signed {
        value.less(0).select(-exact, exact)
    } else {
        exact
    }
}
