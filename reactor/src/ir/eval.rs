//! What each lane-wise operation computes, on the bits of one lane.

use half::f16;

use super::{Cond, FloatCond, Op, Packed, Rounding, Type};

/// The result of `op`, of type `ty`, whose first operand has type `from`; `None` if `op` is not lane-wise.
/// Bits above the width of the result are arbitrary.
pub(crate) fn lane(op: Op, ty: Type, from: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    let bits = from.bits();
    let signed = |x: u64| sign_extend(x, bits);
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHighS => ((i128::from(signed(a)) * i128::from(signed(b))) >> bits) as u64,
        Op::MulHighU => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        Op::DivS => signed(a).checked_div(signed(b))? as u64,
        Op::DivU => a.checked_div(b)?,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << (b as u32 % bits),
        Op::ShrS => (signed(a) >> (b as u32 % bits)) as u64,
        Op::ShrU => a >> (b as u32 % bits),
        Op::Rotate(count) => (a as u32).rotate_left(count.into()).into(),
        Op::MinS => signed(a).min(signed(b)) as u64,
        Op::MinU => a.min(b),
        Op::MaxS => signed(a).max(signed(b)) as u64,
        Op::MaxU => a.max(b),
        Op::Abs => signed(a).unsigned_abs(),
        Op::LeadingZeros => u64::from(a.leading_zeros() - (64 - bits)),
        Op::TrailingZeros => u64::from(a.trailing_zeros().min(bits)),
        Op::CountOnes => u64::from(a.count_ones()),
        Op::Cmp(cond) => u64::from(match cond {
            Cond::Eq => a == b,
            Cond::Ne => a != b,
            Cond::LtS => signed(a) < signed(b),
            Cond::LeS => signed(a) <= signed(b),
            Cond::LtU => a < b,
            Cond::LeU => a <= b,
        }),
        Op::Select => [c, b][a as usize],
        Op::Packed(op) => u64::from(packed(op, a as u32, b as u32)),
        Op::Bitcast | Op::ExtendU | Op::Low => a,
        Op::ExtendS => signed(a) as u64,
        Op::High => a >> 32,
        Op::Join => a | b << 32,
        Op::FromInt if ty == Type::Float => u64::from((signed(a) as f32).to_bits()),
        Op::FromInt => (signed(a) as f64).to_bits(),
        Op::FromHalf => u64::from(f16::from_bits(a as u16).to_f32().to_bits()),
        Op::ToHalf(rounding) => u64::from(to_half(f32::from_bits(a as u32), rounding)),
        Op::FloatCast if ty == Type::Float => u64::from((f64::from_bits(a) as f32).to_bits()),
        Op::FloatCast => f64::from(f32::from_bits(a as u32)).to_bits(),
        _ if from == Type::Float => single(op, ty, [a, b, c].map(|x| f32::from_bits(x as u32)))?,
        _ if from == Type::Double => double(op, ty, [a, b, c].map(f64::from_bits))?,
        _ => return None,
    })
}

pub(crate) fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

macro_rules! float_evaluator {
    ($name:ident, $float:ty) => {
        fn $name(op: Op, ty: Type, [a, b, c]: [$float; 3]) -> Option<u64> {
            let result = match op {
                Op::FAdd => a + b,
                Op::FSub => a - b,
                Op::FMul => a * b,
                Op::FDiv | Op::Quotient => a / b,
                Op::FMin => [b, a][usize::from(a < b)],
                Op::FMax => [b, a][usize::from(a > b)],
                Op::Fma => libm::Libm::<$float>::fma(a, b, c),
                Op::Sqrt => a.sqrt(),
                Op::FAbs => a.abs(),
                Op::FNeg => -a,
                Op::Round(Rounding::Nearest) => a.round_ties_even(),
                Op::Round(Rounding::Down) => a.floor(),
                Op::Round(Rounding::Up) => a.ceil(),
                Op::Round(Rounding::Zero) => a.trunc(),
                Op::FCmp(cond) => return Some(u64::from(compare(cond, a.into(), b.into()))),
                Op::ToInt => return Some(to_int(a.trunc().into(), ty)),
                Op::RoundToInt => return Some(to_int(a.round_ties_even().into(), ty)),
                _ => return None,
            };
            Some(result.to_bits().into())
        }
    };
}

float_evaluator!(single, f32);
float_evaluator!(double, f64);

fn compare(cond: FloatCond, a: f64, b: f64) -> bool {
    match cond {
        FloatCond::Eq => a == b,
        FloatCond::Lt => a < b,
        FloatCond::Le => a <= b,
        FloatCond::Unordered => a.is_nan() || b.is_nan(),
        _ => !compare(cond.negated(), a, b),
    }
}

fn to_int(whole: f64, ty: Type) -> u64 {
    let limit = 1 << (ty.bits() - 1);
    if whole.abs() < limit as f64 {
        whole as i64 as u64
    } else {
        limit
    }
}

fn to_half(value: f32, rounding: Rounding) -> u16 {
    let nearest = f16::from_f32(value);
    nearest.to_bits() - u16::from(rounding == Rounding::Zero && nearest.to_f32().abs() > value.abs())
}

fn packed(op: Packed, a: u32, b: u32) -> u32 {
    let halves = |f: &dyn Fn(u16, u16) -> u16| {
        u32::from(f(a as u16, b as u16)) | u32::from(f((a >> 16) as u16, (b >> 16) as u16)) << 16
    };
    let bytes = |f: fn(u8, u8) -> u8| u32::from_le_bytes([0, 8, 16, 24].map(|at| f((a >> at) as u8, (b >> at) as u8)));
    let product = |x: u16, y: u16| i32::from(x as i16) * i32::from(y as i16);
    match op {
        Packed::Add16 => halves(&u16::wrapping_add),
        Packed::Sub16 => halves(&u16::wrapping_sub),
        Packed::AddSatU16 => halves(&u16::saturating_add),
        Packed::SubSatU16 => halves(&u16::saturating_sub),
        Packed::Mul16 => halves(&u16::wrapping_mul),
        Packed::MulHighU16 => halves(&|x, y| ((u32::from(x) * u32::from(y)) >> 16) as u16),
        Packed::MulHighS16 => halves(&|x, y| (product(x, y) >> 16) as u16),
        Packed::MulRound16 => halves(&|x, y| ((product(x, y) + 0x4000) >> 15) as u16),
        Packed::MinS16 => halves(&|x, y| (x as i16).min(y as i16) as u16),
        Packed::MinU16 => halves(&u16::min),
        Packed::MaxS16 => halves(&|x, y| (x as i16).max(y as i16) as u16),
        Packed::MaxU16 => halves(&u16::max),
        Packed::MulAdd16 => {
            product(a as u16, b as u16).wrapping_add(product((a >> 16) as u16, (b >> 16) as u16)) as u32
        }
        Packed::MulAdd8 => halves(&|x, y| {
            let [low, high] = [0, 8].map(|at| i16::from((x >> at) as u8) * i16::from((y >> at) as i8));
            low.saturating_add(high) as u16
        }),
        Packed::AddSatU8 => bytes(u8::saturating_add),
        Packed::SubSatU8 => bytes(u8::saturating_sub),
        Packed::AverageU8 => bytes(|x, y| (u16::from(x) + u16::from(y)).div_ceil(2) as u8),
        Packed::Shl16(count) => halves(&|x, _| x << count),
        Packed::ShrS16(count) => halves(&|x, _| (x as i16 >> count) as u16),
        Packed::ShrU16(count) => halves(&|x, _| x >> count),
        Packed::Bytes(sources) => u32::from_le_bytes(sources.map(|source| (u64::from(a) >> (8 * source)) as u8)),
    }
}
