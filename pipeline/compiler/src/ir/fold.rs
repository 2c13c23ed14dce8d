//! Evaluates arithmetic on constants, with the results that generated code has. No function of the host's maths library
//! is used whose result could vary.

use half::f16;

use crate::ir::{BinaryOp, CompareOp, Op, Rounding, Type, UnaryOp, elementary};

/// The result of `op` on `args`, the first of which has the type `from`. Bits beyond the result's type may be set.
/// `None` where the result is left to the back ends.
pub(crate) fn fold(op: &Op, from: Type, args: &[u64], to: Type) -> Option<u64> {
    let float = |bits| to_float(from, bits);
    Some(match (op, args) {
        (&Op::Unary(op), &[a]) if from.is_float() => float_unary(op, from, a)?,
        (&Op::Unary(op), &[a]) => integer_unary(op, from, a)?,
        (&Op::Binary(op), &[a, b]) if from.is_float() => from_float(to, float_binary(op, float(a), float(b))?),
        (&Op::Binary(op), &[a, b]) => integer_binary(op, from, a, b)?,
        (&Op::Compare(op), &[a, b]) => compare(op, from, a, b).into(),
        (Op::Fma, &[a, b, c]) => match from {
            Type::F32 => libm::fmaf(float(a) as f32, float(b) as f32, float(c) as f32)
                .to_bits()
                .into(),
            Type::F64 => libm::fma(float(a), float(b), float(c)).to_bits(),
            _ => return None,
        },
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::UConvert | Op::Bitcast | Op::Low32, &[a]) => a,
        (Op::SConvert, &[a]) => signed(from, a) as u64,
        (Op::Offset(op), _) => op.evaluate(args),
        (Op::High32, &[a]) => a >> 32,
        (Op::Pack64, &[low, high]) => low | high << 32,
        (&Op::FConvert(rounding), &[a]) => {
            let bits = from_float(to, float(a));
            let overshot = rounding == Rounding::TowardZero && to_float(to, bits).abs() > float(a).abs();
            bits - u64::from(overshot)
        }
        (Op::UToF, &[a]) if to == Type::F32 => (a as f32).to_bits().into(),
        (Op::UToF, &[a]) => from_float(to, a as f64),
        (Op::SToF, &[a]) if to == Type::F32 => (signed(from, a) as f32).to_bits().into(),
        (Op::SToF, &[a]) => from_float(to, signed(from, a) as f64),
        (Op::FToU, &[a]) => (float(a) as u64).min(to.mask()),
        (Op::FToS, &[a]) => {
            let largest = (to.mask() >> 1) as i64;
            (float(a) as i64).clamp(!largest, largest) as u64
        }
        _ => return None,
    })
}

/// The value of a float constant.
pub(crate) fn to_float(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the float of type `ty` that is nearest to `value`.
pub(crate) fn from_float(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F16 => {
            // Rounding to odd on the way keeps the second rounding from seeing a false tie.
            let single = value as f32;
            let inexact = value.is_finite() && f64::from(single) != value;
            let truncated = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
            f16::from_f32(f32::from_bits(truncated | u32::from(inexact)))
                .to_bits()
                .into()
        }
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The value of an integer constant taken as signed.
pub(crate) fn signed(ty: Type, bits: u64) -> i64 {
    let unused = 64 - ty.bits();
    (bits << unused) as i64 >> unused
}

fn integer_unary(op: UnaryOp, ty: Type, a: u64) -> Option<u64> {
    Some(match op {
        UnaryOp::Not => !a,
        UnaryOp::INeg => a.wrapping_neg(),
        UnaryOp::IAbs => signed(ty, a).unsigned_abs(),
        UnaryOp::BitReverse => a.reverse_bits() >> (64 - ty.bits()),
        UnaryOp::BitCount => a.count_ones().into(),
        UnaryOp::FindLsb | UnaryOp::FindMsb if a == 0 => u64::MAX,
        UnaryOp::FindLsb => a.trailing_zeros().into(),
        UnaryOp::FindMsb => a.ilog2().into(),
        _ => return None,
    })
}

fn float_unary(op: UnaryOp, ty: Type, bits: u64) -> Option<u64> {
    use UnaryOp::*;
    let sign = 1 << (ty.bits() - 1);
    let value = to_float(ty, bits);
    let result = match op {
        FNeg => return Some(bits ^ sign),
        FAbs => return Some(bits & !sign),
        Floor => value.floor(),
        Ceil => value.ceil(),
        Trunc => value.trunc(),
        RoundEven => value.round_ties_even(),
        Sqrt => value.sqrt(),
        InverseSqrt if ty == Type::F64 => 1.0 / value.sqrt(),
        _ => {
            let function = elementary::unary(op)?;
            elementary::constant(|| function((value as f32).into()))?.into()
        }
    };
    Some(from_float(ty, result))
}

fn integer_binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> Option<u64> {
    use BinaryOp::*;
    let signed_a = signed(ty, a);
    let signed_b = signed(ty, b);
    let count = b as u32 % ty.bits();
    Some(match op {
        IAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        UMulHigh => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> ty.bits()) as u64,
        UDiv | SDiv if b == 0 => a,
        URem | SRem if b == 0 => 0,
        UDiv => a / b,
        SDiv => signed_a.wrapping_div(signed_b) as u64,
        URem => a % b,
        SRem => signed_a.wrapping_rem(signed_b) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => signed_a.min(signed_b) as u64,
        SMax => signed_a.max(signed_b) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count,
        UShr => a >> count,
        SShr => (signed_a >> count) as u64,
        _ => return None,
    })
}

/// A double has more than twice the digits of the narrower types, so rounding its result again is still correct.
fn float_binary(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    use BinaryOp::*;
    Some(match op {
        FAdd => a + b,
        FSub => a - b,
        FMul => a * b,
        FDiv => a / b,
        NMin | NMax if b.is_nan() => a,
        FMin | NMin => [b, a][usize::from(a < b)],
        FMax | NMax => [b, a][usize::from(a > b)],
        _ => {
            let function = elementary::binary(op)?;
            elementary::constant(|| function((a as f32).into(), (b as f32).into()))?.into()
        }
    })
}

fn compare(op: CompareOp, ty: Type, a: u64, b: u64) -> bool {
    use CompareOp::*;
    match op {
        IEq => a == b,
        INe => a != b,
        ULt => a < b,
        ULe => a <= b,
        SLt => signed(ty, a) < signed(ty, b),
        SLe => signed(ty, a) <= signed(ty, b),
        FEq => to_float(ty, a) == to_float(ty, b),
        FNe => to_float(ty, a) != to_float(ty, b),
        FLt => to_float(ty, a) < to_float(ty, b),
        FLe => to_float(ty, a) <= to_float(ty, b),
    }
}
