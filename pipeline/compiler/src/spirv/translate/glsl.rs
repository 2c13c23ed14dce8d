//! The GLSL.std.450 instruction set, expanded into the IR's primitives. Formulas on halves are evaluated in floats.

use spirv::GlslStd450Op::{self as Glsl, *};

use super::Translator;
use super::arithmetic::recut;
use super::matrix::{determinant, inverse, sum_of_products};
use super::scalar::{Scalar, Scalars};
use crate::ir::{BinaryOp, Flags, InterpolateAt, Op, Type, UnaryOp};
use crate::spirv::error::{Error, Problem, Result, require_fit};
use crate::spirv::reader::{Id, Instruction};

fn unary_primitive(op: Glsl) -> Option<UnaryOp> {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match op {
                $(Glsl::$name => Some(UnaryOp::$name),)*
                Round => Some(UnaryOp::RoundEven),
                SAbs => Some(UnaryOp::IAbs),
                _ => None,
            }
        };
    }
    same_name!(
        RoundEven Trunc FAbs Floor Ceil Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Exp Log Exp2 Log2
        Sqrt InverseSqrt
    )
}

fn binary_primitive(op: Glsl) -> Option<BinaryOp> {
    macro_rules! same_name {
        ($($name:ident)*) => {
            match op {
                $(Glsl::$name => Some(BinaryOp::$name),)*
                _ => None,
            }
        };
    }
    same_name!(Atan2 Pow FMin UMin SMin FMax UMax SMax NMin NMax)
}

/// The number of operands of an instruction that works component by component.
fn arity(op: Glsl) -> Option<usize> {
    match op {
        FSign | SSign | Fract | FindILsb | FindSMsb | FindUMsb => Some(1),
        Step | Ldexp => Some(2),
        FClamp | UClamp | SClamp | NClamp | FMix | SmoothStep => Some(3),
        _ => unary_primitive(op).map(|_| 1).or(binary_primitive(op).map(|_| 2)),
    }
}

/// Operands that the instruction does not have repeat the first.
fn component<'a>(op: Glsl, [x, y, z]: [Scalar<'a>; 3]) -> Scalar<'a> {
    let clamp = |max, min| extremum(min, extremum(max, x, y), z);
    match op {
        _ if let Some(op) = unary_primitive(op) => x.unary(op),
        _ if let Some(op) = binary_primitive(op) => extremum(op, x, y),
        FSign => x
            .like(0.0)
            .less(x)
            .select(x.like(1.0), x.less(0.0).select(x.like(-1.0), zero_of_sign(x))),
        SSign => x.clamp(-1, 1),
        Fract => x - x.unary(UnaryOp::Floor),
        FindILsb => x.unary(UnaryOp::FindLsb),
        FindUMsb => x.unary(UnaryOp::FindMsb),
        FindSMsb => (x ^ x.binary(BinaryOp::SShr, i64::from(x.ty.bits() - 1))).unary(UnaryOp::FindMsb),
        Step => y.less(x).select(x.like(0.0), 1.0),
        Ldexp => ldexp(x, y),
        FClamp => clamp(BinaryOp::FMax, BinaryOp::FMin),
        UClamp => clamp(BinaryOp::UMax, BinaryOp::UMin),
        SClamp => clamp(BinaryOp::SMax, BinaryOp::SMin),
        NClamp => clamp(BinaryOp::NMax, BinaryOp::NMin),
        FMix => mix(x, y, z),
        _ => {
            let t = ((z - x) / (y - x)).clamp(0.0, 1.0);
            t * t * t.mul_add(t.like(-2.0), t.like(3.0))
        }
    }
}

/// Exact at both ends. Where steps may be fused, it is also exact between equal values.
fn mix<'a>(from: Scalar<'a>, to: Scalar<'a>, share: Scalar<'a>) -> Scalar<'a> {
    let may_fuse = from.emitter().flags_of(from.ty).is_empty();
    let rest = if may_fuse {
        (-from).mul_add(share, from)
    } else {
        from * (share.like(1.0) - share)
    };
    to.mul_add(share, rest)
}

/// A binary primitive. Where signed zeros are preserved, a minimum or maximum takes -0 to be less than +0.
fn extremum<'a>(op: BinaryOp, x: Scalar<'a>, y: Scalar<'a>) -> Scalar<'a> {
    // Given a NaN, the primitives take their second operand. Programs count on `max(0.0, x)` being a number, as on GPUs.
    let (x, y) = if x.as_constant().is_some() && op != BinaryOp::Atan2 && op != BinaryOp::Pow {
        (y, x)
    } else {
        (x, y)
    };
    let merge = match op {
        _ if !x.emitter().flags_of(x.ty).contains(Flags::PRESERVE_SPECIALS) => return x.binary(op, y),
        BinaryOp::FMin | BinaryOp::NMin => BinaryOp::Or,
        BinaryOp::FMax | BinaryOp::NMax => BinaryOp::And,
        _ => return x.binary(op, y),
    };
    x.equals(y)
        .select(x.to_bits().binary(merge, y.to_bits()).bitcast(x.ty), x.binary(op, y))
}

/// Zero with the sign of `x`, even if that is a NaN.
fn zero_of_sign(x: Scalar<'_>) -> Scalar<'_> {
    (x.to_bits() & 1i64 << (x.ty.bits() - 1)).bitcast(x.ty)
}

/// The bits of the fraction, and the bias of the exponent.
fn float_format(ty: Type) -> (i64, i64) {
    if ty == Type::F64 { (52, 1023) } else { (23, 127) }
}

/// No one power of two spans the whole range, so three are multiplied in, the largest step last.
fn ldexp<'a>(x: Scalar<'a>, exponent: Scalar<'a>) -> Scalar<'a> {
    let (fraction, bias) = float_format(x.ty);
    let wide = exponent.resize(if exponent.ty == Type::I64 { Type::I64 } else { Type::I32 }, true);
    let mut rest = wide.clamp(3 - 3 * bias, 3 * bias).resize(Type::I32, true);
    let factors = [(); 3].map(|()| {
        let step = rest.clamp(1 - bias, bias);
        rest = rest - step;
        ((step + bias).resize(x.to_bits().ty, false) << fraction).bitcast(x.ty)
    });
    x.emitter().exactly(|| x * factors[2] * factors[1] * factors[0])
}

fn frexp(x: Scalar<'_>) -> (Scalar<'_>, Scalar<'_>) {
    let (fraction, bias) = float_format(x.ty);
    let field = (2 * bias + 1) << fraction;
    let denormal = (x.to_bits() & field).equals(0);
    let bits = denormal.select(x * (1u128 << 64) as f64, x).to_bits();
    let biased = ((bits & field) >> fraction).resize(Type::I32, false);
    let exponent = biased - denormal.select(biased.like(bias + 63), bias - 1);
    let plain = x.equals(0.0) | (bits & field).equals(field);
    let significand = (bits & !field | (bias - 1) << fraction).bitcast(x.ty);
    (plain.select(x, significand), plain.select(exponent.like(0), exponent))
}

fn modf(x: Scalar<'_>) -> (Scalar<'_>, Scalar<'_>) {
    let whole = x.unary(UnaryOp::Trunc);
    let zero = (x.to_bits() & 1 << (x.ty.bits() - 1)).bitcast(x.ty);
    (x.equals(whole).select(zero, x - whole), whole)
}

fn dot<'a>(a: &[Scalar<'a>], b: &[Scalar<'a>]) -> Scalar<'a> {
    sum_of_products(a.iter().copied().zip(b.iter().copied())).unwrap_or(a[0])
}

fn length<'a>(v: &[Scalar<'a>]) -> Scalar<'a> {
    if v.len() == 1 {
        v[0].unary(UnaryOp::FAbs)
    } else {
        dot(v, v).unary(UnaryOp::Sqrt)
    }
}

/// The width of a component, and whether it is signed.
fn packing(op: Glsl) -> (Type, bool) {
    let narrow = matches!(op, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8);
    let signed = matches!(op, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
    (if narrow { Type::I8 } else { Type::I16 }, signed)
}

impl<'a> Translator<'a> {
    pub(super) fn glsl(&mut self, instruction: &Instruction) -> Result<()> {
        let number = instruction.operands[1];
        let args = &instruction.operands[2..];
        let op = Glsl::from_u32(number).ok_or_else(|| Error::unsupported("GLSL.std.450 instruction", number))?;
        let expected = arity(op).unwrap_or(match op {
            Modf | Frexp | Distance | Cross | Reflect | InterpolateAtSample | InterpolateAtOffset => 2,
            Fma | FaceForward | Refract => 3,
            _ => 1,
        });
        if args.len() != expected {
            let problem = if args.len() < expected {
                Problem::TooFewOperands
            } else {
                Problem::TooManyOperands
            };
            return Err(problem(instruction.operands.len() + 2).into());
        }
        let scalars = match op {
            Fma => self.fma(args)?,
            // Vulkan defines these as one product in the operand's own type.
            Radians | Degrees => {
                let factor = if op == Radians {
                    1f64.to_radians()
                } else {
                    1f64.to_degrees()
                };
                self.numeric(args[0])?.iter().map(|x| x.flushed() * factor).collect()
            }
            Modf | ModfStruct | Frexp | FrexpStruct => self.split_float(instruction, op, args)?,
            InterpolateAtCentroid => self.interpolate(args, InterpolateAt::Centroid)?,
            InterpolateAtSample => self.interpolate(args, InterpolateAt::Sample)?,
            InterpolateAtOffset => self.interpolate(args, InterpolateAt::Offset)?,
            _ if (PackSnorm4x8 as u32..=UnpackDouble2x32 as u32).contains(&number) => {
                pack(op, &self.numeric(args[0])?)?
            }
            _ => {
                let ty = self.result_component(instruction)?;
                if ty == Type::F16 {
                    self.emitter.float_flags.set([self.emitter.flags_of(ty); 3]);
                }
                self.formula(op, args)?
                    .iter()
                    .map(|scalar| scalar.resize(ty, true))
                    .collect()
            }
        };
        self.define(instruction, &scalars).map(drop)
    }

    fn formula(&mut self, op: Glsl, args: &[Id]) -> Result<Scalars<'a>> {
        let padded = [0, 1, 2].map(|index| {
            *args
                .get(index)
                .filter(|_| op != Refract || index < 2)
                .unwrap_or(&args[0])
        });
        let [a, b, c] = self
            .alike(&padded)?
            .map(|value| value.iter().map(|scalar| scalar.widen()).collect::<Scalars>());
        let each = |function: &dyn Fn(usize) -> Scalar<'a>| (0..a.len()).map(function).collect::<Scalars>();
        let one = |scalar| Scalars::from_slice(&[scalar]);
        Ok(match op {
            _ if arity(op).is_some() => each(&|i| component(op, [a[i], b[i], c[i]])),
            Length => one(length(&a)),
            Distance => one(length(&each(&|i| a[i] - b[i]))),
            Normalize => {
                // Multiplying by a reciprocal would leave many vectors along an axis short of 1.
                let length = dot(&a, &a).unary(UnaryOp::Sqrt);
                each(&|i| a[i] / length)
            }
            Cross => {
                require_fit(a.len() == 3)?;
                each(&|i| a[(i + 1) % 3] * b[(i + 2) % 3] - b[(i + 1) % 3] * a[(i + 2) % 3])
            }
            FaceForward => {
                let faces = dot(&c, &b).less(0.0);
                each(&|i| faces.select(a[i], -a[i]))
            }
            Reflect => {
                let twice = dot(&b, &a) * 2.0;
                each(&|i| a[i] - twice * b[i])
            }
            Refract => {
                let eta = self.scalar(args[2])?.resize(a[0].ty, true);
                let cosine = dot(&b, &a);
                let k = eta.like(1.0) - eta * eta * (eta.like(1.0) - cosine * cosine);
                let along = eta * cosine + k.unary(UnaryOp::Sqrt);
                each(&|i| k.less(0.0).select(k.like(0.0), eta * a[i] - along * b[i]))
            }
            Determinant | MatrixInverse => {
                let (_, rows, columns) = self.matrix_operand(args[0])?;
                require_fit(rows == columns)?;
                if op == Determinant {
                    one(determinant(&a))
                } else {
                    inverse(&a)
                }
            }
            _ => return Err(Error::unsupported("GLSL.std.450 instruction", op)),
        })
    }

    /// `Modf` and `Frexp`, whose second part goes through a pointer or into a struct.
    fn split_float(&mut self, instruction: &Instruction, op: Glsl, args: &[Id]) -> Result<Scalars<'a>> {
        let x = self.numeric(args[0])?;
        require_fit(x[0].ty.is_float())?;
        let pointer = args.get(1).map(|&id| self.pointer(id)).transpose()?;
        let second = match &pointer {
            Some(pointer) => pointer.pointee.clone().or(Some(x.ty.clone())),
            None => Some(self.ty(instruction.ty)?.part(1)?.0.clone()),
        };
        let (second, (ty, _)) = second
            .and_then(|ty| Some((ty.clone(), ty.component()?)))
            .ok_or(Problem::Mismatch)?;
        let split = if matches!(op, Modf | ModfStruct) { modf } else { frexp };
        let parts = x
            .iter()
            .map(|x| split(x.widen()))
            .map(|(a, b)| (a.resize(x[0].ty, true), b.resize(ty, true)));
        let (mut first, rest): (Scalars, Scalars) = parts.unzip();
        match pointer {
            Some(pointer) => self.store(&pointer, &second, &rest)?,
            None => first.extend(rest),
        }
        Ok(first)
    }
}

fn pack<'a>(op: Glsl, value: &[Scalar<'a>]) -> Result<Scalars<'a>> {
    let (narrow, signed) = packing(op);
    let scale = (narrow.mask() >> u32::from(signed)) as f64;
    let lowest = if signed { -1.0 } else { 0.0 };
    let bits = i64::from(narrow.bits());
    let count = 32 / i64::from(narrow.bits());
    let join = |field: &dyn Fn(Scalar<'a>) -> Scalar<'a>| {
        require_fit(value.len() as i64 == count)?;
        let shifted = value
            .iter()
            .zip(0..)
            .map(|(&x, at)| (field(x) & narrow.mask() as i64) << (at * bits));
        Ok(shifted.reduce(|a, b| a | b).into_iter().collect())
    };
    match op {
        PackDouble2x32 => recut(value, Type::F64),
        UnpackDouble2x32 => recut(value, Type::I32),
        UnpackHalf2x16 => Ok(recut(value, Type::F16)?.iter().map(|half| half.widen()).collect()),
        PackHalf2x16 => join(&|x| x.resize(Type::F16, true).to_bits().resize(Type::I32, false)),
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => join(&|x| {
            (x.clamp(lowest, 1.0) * scale)
                .unary(UnaryOp::RoundEven)
                .apply(Op::FToS, Type::I32)
        }),
        _ => {
            let shift = if signed { BinaryOp::SShr } else { BinaryOp::UShr };
            let field = |at| {
                (value[0] << (32 - bits - at * bits))
                    .binary(shift, 32 - bits)
                    .apply(Op::SToF, Type::F32)
            };
            let unit = |at| field(at) / scale;
            Ok((0..count)
                .map(|at| {
                    if signed {
                        unit(at).binary(BinaryOp::FMax, -1.0)
                    } else {
                        unit(at)
                    }
                })
                .collect())
        }
    }
}
