//! bfloat16: the upper half of a 32-bit float. The IR holds its bits as an `I16`, so only the instructions that take it
//! for a number know of it. Those are the conversions and the dot product.

use spirv::Op;

use super::Translator;
use super::matrix::sum_of_products;
use super::scalar::{Scalar, Scalars};
use crate::ir::{self, CompareOp, Flags, Rounding, Type};
use crate::spirv::error::{Result, require_fit};
use crate::spirv::reader::Instruction;

/// The low bits of a float that a bfloat16 lacks.
const DROPPED_BITS: i64 = 16;

/// The float that a bfloat16 stands for.
fn widened(bits: Scalar<'_>) -> Scalar<'_> {
    (bits.resize(Type::I32, false) << DROPPED_BITS).bitcast(Type::F32)
}

/// The bfloat16 for a float of any width.
pub(super) fn narrowed(value: Scalar<'_>, rounding: Rounding) -> Scalar<'_> {
    const QUIET: i64 = 1 << 22;
    let bits = single_rounded_to_odd(value);
    let rounded = match rounding {
        Rounding::NearestEven => bits + 0x7fff + (bits >> DROPPED_BITS & 1),
        Rounding::TowardZero => bits,
    };
    let infinity = bits.like(i64::from(f32::INFINITY.to_bits()));
    let is_nan = infinity.less(bits & i64::from(i32::MAX));
    (is_nan.select(bits | QUIET, rounded) >> DROPPED_BITS).resize(Type::I16, false)
}

/// The bits of an `F32`, of which the last is set if it is not exact. Rounding that again cannot meet a false tie.
fn single_rounded_to_odd(value: Scalar<'_>) -> Scalar<'_> {
    if value.ty != Type::F64 {
        return value.resize(Type::F32, true).to_bits();
    }
    let truncate = ir::Op::FConvert(Rounding::TowardZero);
    let truncated = value.emitter().single(truncate, &[value], Type::F32, Flags::empty());
    let is_exact = truncated.resize(Type::F64, true).equals(value);
    is_exact.select(truncated.to_bits(), truncated.to_bits() | 1)
}

/// A float that rounds to the same bfloat16 as an integer does.
fn from_integer(value: Scalar<'_>, signed: bool) -> Scalar<'_> {
    let convert = if signed { ir::Op::SToF } else { ir::Op::UToF };
    match value.ty {
        Type::I8 | Type::I16 => value.apply(convert, Type::F32),
        Type::I64 => {
            // A double has 11 bits too few. Where they count, they are rounded to odd.
            const LOW_BITS: i64 = (1 << 11) - 1;
            let odd = (value | ((value & LOW_BITS) + LOW_BITS)) & !LOW_BITS;
            let from_zero = if signed { value + (1i64 << 52) } else { value };
            let is_exact = from_zero.compare(CompareOp::ULt, 1i64 << 53);
            is_exact.select(value, odd).apply(convert, Type::F64)
        }
        _ => value.apply(convert, Type::F64),
    }
}

impl<'a> Translator<'a> {
    /// The result of a conversion or a dot product, if it takes or gives a bfloat16.
    pub(super) fn bfloat(&mut self, instruction: &Instruction) -> Result<Option<Scalars<'a>>> {
        use Op::*;
        let op = instruction.op;
        if !matches!(
            op,
            FConvert | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF | Dot
        ) {
            return Ok(None);
        }
        let operand = self.numeric(instruction.operands[0])?;
        let takes_bfloat = operand.ty.is_bfloat;
        let gives_bfloat = self.ty(instruction.ty)?.is_bfloat;
        if !takes_bfloat && !gives_bfloat {
            return Ok(None);
        }
        let floats: Scalars = match op {
            Dot => {
                let [a, b] = self.alike(instruction.operands)?;
                require_fit(a.ty.is_bfloat && b.ty.is_bfloat)?;
                let pairs = a.iter().zip(b.iter()).map(|(&a, &b)| (widened(a), widened(b)));
                sum_of_products(pairs).into_iter().collect()
            }
            _ if takes_bfloat => operand.iter().copied().map(widened).collect(),
            ConvertSToF | ConvertUToF => operand.iter().map(|&a| from_integer(a, op == ConvertSToF)).collect(),
            _ => Scalars::from_slice(&operand),
        };
        let ty = self.result_component(instruction)?;
        let rounding = self.decorated_rounding(instruction).unwrap_or(Rounding::NearestEven);
        let convert = |value: Scalar<'a>| match op {
            _ if gives_bfloat => narrowed(value, rounding),
            ConvertFToS => value.apply(ir::Op::FToS, ty),
            ConvertFToU => value.apply(ir::Op::FToU, ty),
            _ => self.converted_float(instruction, value, ty),
        };
        Ok(Some(floats.into_iter().map(convert).collect()))
    }
}
