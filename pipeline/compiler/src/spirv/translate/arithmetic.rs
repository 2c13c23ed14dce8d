//! Arithmetic, comparisons, conversions and bit operations, which work component by component.

use spirv::{FPRoundingMode, Op};

use super::Translator;
use super::scalar::{Scalar, Scalars, int_type};
use crate::ir::BinaryOp::{self, *};
use crate::ir::CompareOp::*;
use crate::ir::{self, Rounding, Type, UnaryOp};
use crate::spirv::error::{Result, require_fit};
use crate::spirv::reader::Instruction;

type Unary<'a> = fn(Scalar<'a>, Type) -> Scalar<'a>;
type Binary<'a> = fn(Scalar<'a>, Scalar<'a>) -> Scalar<'a>;

/// The function takes the result's scalar type too.
fn unary<'a>(op: Op) -> Option<Unary<'a>> {
    Some(match op {
        Op::SNegate => |a, _| a.unary(UnaryOp::INeg),
        Op::FNegate => |a, _| a.unary(UnaryOp::FNeg),
        Op::Not | Op::LogicalNot => |a, _| !a,
        Op::BitReverse => |a, _| a.unary(UnaryOp::BitReverse),
        Op::BitCount => |a, ty| a.unary(UnaryOp::BitCount).resize(ty, false),
        Op::ConvertFToU => |a, ty| a.apply(ir::Op::FToU, ty),
        Op::ConvertFToS => |a, ty| a.apply(ir::Op::FToS, ty),
        Op::ConvertUToF => |a, ty| a.apply(ir::Op::UToF, ty),
        Op::ConvertSToF => |a, ty| a.apply(ir::Op::SToF, ty),
        Op::UConvert => |a, ty| a.apply(ir::Op::UConvert, ty),
        Op::SConvert => |a, ty| a.apply(ir::Op::SConvert, ty),
        Op::IsNan => |a, _| a.compare(FNe, a),
        Op::IsInf => |a, _| a.unary(UnaryOp::FAbs).equals(f64::INFINITY),
        Op::QuantizeToF16 => |a, _| a.quantized(),
        _ => return None,
    })
}

fn primitive(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::IAdd => IAdd,
        Op::ISub => ISub,
        Op::IMul => IMul,
        Op::UDiv => UDiv,
        Op::SDiv => SDiv,
        Op::UMod => URem,
        Op::SRem => SRem,
        Op::FAdd => FAdd,
        Op::FSub => FSub,
        Op::FMul => FMul,
        Op::FDiv => FDiv,
        Op::ShiftLeftLogical => Shl,
        Op::ShiftRightLogical => UShr,
        Op::ShiftRightArithmetic => SShr,
        Op::BitwiseAnd | Op::LogicalAnd => And,
        Op::BitwiseOr | Op::LogicalOr => Or,
        Op::BitwiseXor => Xor,
        _ => return None,
    })
}

fn binary<'a>(op: Op) -> Option<Binary<'a>> {
    Some(match op {
        Op::SMod => |a, b| {
            let remainder = a.binary(SRem, b);
            ((remainder ^ b).less(0) & !remainder.equals(0)).select(remainder + b, remainder)
        },
        Op::FRem => |a, b| remainder(a, b, UnaryOp::Trunc),
        Op::FMod => |a, b| remainder(a, b, UnaryOp::Floor),
        Op::IEqual | Op::LogicalEqual => |a, b| a.compare(IEq, b),
        Op::INotEqual | Op::LogicalNotEqual => |a, b| a.compare(INe, b),
        Op::ULessThan => |a, b| a.compare(ULt, b),
        Op::SLessThan => |a, b| a.compare(SLt, b),
        Op::ULessThanEqual => |a, b| a.compare(ULe, b),
        Op::SLessThanEqual => |a, b| a.compare(SLe, b),
        Op::UGreaterThan => |a, b| b.compare(ULt, a),
        Op::SGreaterThan => |a, b| b.compare(SLt, a),
        Op::UGreaterThanEqual => |a, b| b.compare(ULe, a),
        Op::SGreaterThanEqual => |a, b| b.compare(SLe, a),
        Op::FOrdEqual => |a, b| a.compare(FEq, b),
        Op::FOrdNotEqual => |a, b| a.compare(FLt, b) | b.compare(FLt, a),
        Op::FOrdLessThan => |a, b| a.compare(FLt, b),
        Op::FOrdLessThanEqual => |a, b| a.compare(FLe, b),
        Op::FOrdGreaterThan => |a, b| b.compare(FLt, a),
        Op::FOrdGreaterThanEqual => |a, b| b.compare(FLe, a),
        Op::FUnordEqual => |a, b| !(a.compare(FLt, b) | b.compare(FLt, a)),
        Op::FUnordNotEqual => |a, b| a.compare(FNe, b),
        Op::FUnordLessThan => |a, b| !b.compare(FLe, a),
        Op::FUnordLessThanEqual => |a, b| !b.compare(FLt, a),
        Op::FUnordGreaterThan => |a, b| !a.compare(FLe, b),
        Op::FUnordGreaterThanEqual => |a, b| !a.compare(FLt, b),
        _ => return None,
    })
}

/// The product is rounded before it is subtracted, so that a rounded multiple of `b` leaves 0, as in `mod(1.0, 0.1)`.
fn remainder<'a>(a: Scalar<'a>, b: Scalar<'a>, round: UnaryOp) -> Scalar<'a> {
    let x = a.widen();
    let y = b.widen();
    a.emitter().exactly(|| x - y * (x / y).unary(round)).resize(a.ty, true)
}

/// The value from `count` low bits set, for any count up to the width.
fn low_bits<'a>(like: Scalar<'a>, count: Scalar<'a>) -> Scalar<'a> {
    count.equals(0).select(
        like.like(0),
        like.like(-1) >> (count.like(i64::from(like.ty.bits())) - count),
    )
}

/// The same bits, cut into scalars of the type `to`, low bits first.
pub(super) fn recut<'a>(scalars: &[Scalar<'a>], to: Type) -> Result<Scalars<'a>> {
    let from_bits = scalars[0].ty.bits();
    let to_bits = to.bits();
    let integer =
        int_type(to_bits).filter(|_| from_bits > 1 && (from_bits * scalars.len() as u32).is_multiple_of(to_bits));
    require_fit(integer.is_some())?;
    let mut pieces: Scalars = scalars.iter().map(|scalar| scalar.to_bits()).collect();
    while pieces[0].ty.bits() != to_bits {
        let bits = pieces[0].ty.bits();
        let ty = int_type(if bits < to_bits { bits * 2 } else { bits / 2 }).unwrap_or(to);
        let join = |pair: &[Scalar<'a>]| match ty {
            Type::I64 => pair[0].with_high(pair[1]),
            _ => pair[0].resize(ty, false) | pair[1].resize(ty, false) << i64::from(bits),
        };
        let split = |&piece: &Scalar<'a>| match ty {
            Type::I32 => piece.halves(),
            _ => [piece, piece >> i64::from(bits / 2)].map(|half| half.resize(ty, false)),
        };
        pieces = if bits < to_bits {
            pieces.chunks(2).map(join).collect()
        } else {
            pieces.iter().flat_map(split).collect()
        };
    }
    Ok(pieces.iter().map(|piece| piece.bitcast(to)).collect())
}

impl<'a> Translator<'a> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Result<bool> {
        let op = instruction.op;
        let operands = instruction.operands;
        let scalars: Scalars = if let Some(scalars) = self.bfloat(instruction)? {
            scalars
        } else if let Some(op) = primitive(op) {
            let [a, b] = self.alike(operands)?;
            a.iter().zip(b.iter()).map(|(&a, &b)| a.binary(op, b)).collect()
        } else if let Some(function) = binary(op) {
            let [a, b] = self.alike(operands)?;
            a.iter().zip(b.iter()).map(|(&a, &b)| function(a, b)).collect()
        } else if let Some(function) = unary(op) {
            let ty = self.result_component(instruction)?;
            self.numeric(operands[0])?.iter().map(|&a| function(a, ty)).collect()
        } else {
            match op {
                Op::FConvert => self.float_conversion(instruction)?,
                Op::FmaKHR => self.fma(operands)?,
                Op::Any | Op::All => {
                    let combine = if op == Op::Any { Or } else { And };
                    self.numeric(operands[0])?
                        .iter()
                        .copied()
                        .reduce(|a, b| a.binary(combine, b))
                        .into_iter()
                        .collect()
                }
                Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.extended(instruction)?,
                Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => self.bit_field(instruction)?,
                Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                    [self.integer_dot(instruction)?].into_iter().collect()
                }
                _ => return Ok(false),
            }
        };
        self.define(instruction, &scalars)
    }

    pub(super) fn fma(&mut self, operands: &[u32]) -> Result<Scalars<'a>> {
        let [a, b, c] = self.alike(operands)?;
        Ok((0..a.len())
            .map(|i| self.emitter.value(ir::Op::Fma, &[a[i], b[i], c[i]], a[i].ty))
            .collect())
    }

    fn float_conversion(&mut self, instruction: &Instruction) -> Result<Scalars<'a>> {
        let ty = self.result_component(instruction)?;
        let operand = self.numeric(instruction.operands[0])?;
        Ok(operand
            .iter()
            .map(|&a| self.converted_float(instruction, a, ty))
            .collect())
    }

    /// The rounding that a decoration asks of a conversion.
    pub(super) fn decorated_rounding(&self, instruction: &Instruction) -> Option<Rounding> {
        let mode = self.module.decorations.of(instruction.result).rounding?;
        Some(match FPRoundingMode::from_u32(mode) {
            Some(FPRoundingMode::RTZ) => Rounding::TowardZero,
            _ => Rounding::NearestEven,
        })
    }

    /// A decoration overrides the shader's rounding mode.
    pub(super) fn converted_float(&self, instruction: &Instruction, value: Scalar<'a>, ty: Type) -> Scalar<'a> {
        match self.decorated_rounding(instruction) {
            Some(rounding) => (value.emitter()).single(ir::Op::FConvert(rounding), &[value], ty, ir::Flags::empty()),
            None => value.apply(ir::Op::FConvert(Rounding::NearestEven), ty),
        }
    }

    /// The instructions that give a struct of a low and a high part.
    fn extended(&mut self, instruction: &Instruction) -> Result<Scalars<'a>> {
        let [a, b] = self.alike(instruction.operands)?;
        let parts = |(&a, &b): (&Scalar<'a>, &Scalar<'a>)| match instruction.op {
            Op::IAddCarry => (a + b, (a + b).compare(ULt, a).select(a.like(1), 0)),
            Op::ISubBorrow => (a - b, a.compare(ULt, b).select(a.like(1), 0)),
            Op::UMulExtended => (a * b, a.binary(UMulHigh, b)),
            _ => (a * b, a.binary(SMulHigh, b)),
        };
        let (mut low, high): (Scalars, Scalars) = a.iter().zip(b.iter()).map(parts).unzip();
        low.extend(high);
        Ok(low)
    }

    fn bit_field(&mut self, instruction: &Instruction) -> Result<Scalars<'a>> {
        let (values, field) = instruction.operands.split_at(instruction.operands.len() - 2);
        let offset = self.integer(field[0])?.resize(Type::I32, false);
        let count = self.integer(field[1])?.resize(Type::I32, false);
        let [base, insert] = self.alike(&[values[0], values[values.len() - 1]])?;
        let mask = low_bits(base[0], count);
        let unused = count.like(i64::from(mask.ty.bits())) - count;
        let component = |(&base, &insert): (&Scalar<'a>, &Scalar<'a>)| match instruction.op {
            Op::BitFieldInsert => base & !(mask << offset) | (insert & mask) << offset,
            Op::BitFieldUExtract => base >> offset & mask,
            _ => count
                .equals(0)
                .select(base.like(0), (base << (unused - offset)).binary(SShr, unused)),
        };
        Ok(base.iter().zip(insert.iter()).map(component).collect())
    }

    fn integer_dot(&mut self, instruction: &Instruction) -> Result<Scalar<'a>> {
        let ty = self.result_component(instruction)?;
        let [a, b] = self.alike(instruction.operands)?;
        let (signed_a, signed_b) = match instruction.op {
            Op::SDot | Op::SDotAccSat => (true, true),
            Op::UDot | Op::UDotAccSat => (false, false),
            _ => (true, false),
        };
        let dot = if a.len() == 1 {
            self.emitter
                .value(ir::Op::Dot4x8(signed_a, signed_b), &[a[0], b[0]], Type::I32)
                .resize(ty, signed_a)
        } else {
            let products = a
                .iter()
                .zip(b.iter())
                .map(|(a, b)| a.resize(ty, signed_a) * b.resize(ty, signed_b));
            products.fold(self.emitter.constant(ty, 0), |sum, product| sum.binary(IAdd, product))
        };
        if matches!(instruction.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(dot);
        }
        let accumulator = self.integer(instruction.operands[2])?;
        let sum = dot + accumulator;
        Ok(if signed_a {
            let extreme = dot.binary(SShr, i64::from(ty.bits() - 1)) ^ (ty.mask() >> 1) as i64;
            ((sum ^ dot) & (sum ^ accumulator)).less(0).select(extreme, sum)
        } else {
            sum.compare(ULt, dot).select(sum.like(-1), sum)
        })
    }
}
