//! The operations that are functions of their arguments. Each gives scalar code for uniform arguments.

use compiler::ir::{BinaryOp, CompareOp, Op, Rounding, Type, UnaryOp, elementary};
use reactor::{Bool, Double, Float, Int, Long};

use super::value::Val;

/// An operation for which `Op::is_arithmetic` holds. `from` is the type of its first argument.
pub(super) fn evaluate(op: &Op, args: &[Val], from: Type, to: Type) -> Val {
    match *op {
        Op::Unary(op) => unary(op, args[0], from),
        Op::Binary(op) => binary(op, args[0], args[1], from),
        Op::Compare(op) => compare(op, args[0], args[1], from).into(),
        Op::Fma if to == Type::F64 => args[0].double().mul_add(args[1].double(), args[2].double()).into(),
        Op::Fma => rounded(args[0].float().mul_add(args[1].float(), args[2].float()), to),
        Op::Select => args[1].or_else(args[0].bool(), args[2]),
        Op::UConvert | Op::SConvert => resize(args[0], from, to, *op == Op::SConvert),
        Op::FConvert(rounding) => convert_float(args[0], from, to, rounding),
        Op::UToF | Op::SToF => to_float(args[0], from, to, *op == Op::SToF),
        Op::FToU | Op::FToS => to_integer(args[0], to, *op == Op::FToS),
        Op::Bitcast => match args[0] {
            value if from == to => value,
            Val::Long(bits) => bits.as_double().into(),
            Val::Double(value) => value.to_bits().into(),
            value => Val::from_words(to, &value.to_words(from)),
        },
        Op::Pack64 => Long::join(args[0].int(), args[1].int()).into(),
        Op::Low32 => args[0].long().low().into(),
        Op::High32 => args[0].long().high().into(),
        Op::Dot4x8(first_signed, second_signed) => {
            let a = byte_pairs(args[0].int(), first_signed);
            let b = byte_pairs(args[1].int(), second_signed);
            (a[0].mul_add16(b[0]) + a[1].mul_add16(b[1])).into()
        }
        _ => unreachable!("{op:?} is not arithmetic"),
    }
}

/// The even and the odd bytes, each widened to 16 bits.
fn byte_pairs(word: Int, signed: bool) -> [Int; 2] {
    if signed {
        [word.shl16(8).shr_s16(8), word.shr_s16(8)]
    } else {
        [word & 0x00ff_00ff, word.shr_u16(8)]
    }
}

fn rounded(value: Float, ty: Type) -> Val {
    if ty == Type::F16 {
        value.to_half().half_to_float()
    } else {
        value
    }
    .into()
}

fn wrapped(value: Int, ty: Type) -> Int {
    if ty == Type::I32 {
        value
    } else {
        value & ty.mask() as u32
    }
}

fn signed(value: Int, ty: Type) -> Int {
    if ty == Type::I32 {
        value
    } else {
        value.sign_extend(ty.bits())
    }
}

fn reverse_bits(mut value: Int) -> Int {
    for (shift, mask) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)] {
        value = ((value >> shift) & mask) | ((value & mask) << shift);
    }
    value.shuffle_bytes([3, 2, 1, 0])
}

/// The unary operations that all floats have.
macro_rules! float_unary {
    ($op:expr, $value:expr) => {
        match $op {
            UnaryOp::FNeg => Some(-$value),
            UnaryOp::FAbs => Some($value.abs()),
            UnaryOp::Floor => Some($value.floor()),
            UnaryOp::Ceil => Some($value.ceil()),
            UnaryOp::Trunc => Some($value.trunc()),
            UnaryOp::RoundEven => Some($value.round_even()),
            _ => None,
        }
    };
}

fn unary(op: UnaryOp, value: Val, ty: Type) -> Val {
    use UnaryOp::*;
    match (value, op) {
        (Val::Bool(value), _) => (!value).into(),
        (Val::Int(value), Not) => wrapped(!value, ty).into(),
        (Val::Int(value), INeg) => wrapped(-value, ty).into(),
        (Val::Int(value), IAbs) => wrapped(signed(value, ty).abs(), ty).into(),
        (Val::Int(value), BitReverse) => (reverse_bits(value) >> (32 - ty.bits())).into(),
        (Val::Int(value), BitCount) => value.count_ones().into(),
        (Val::Int(value), FindLsb) => (31 - (value & -value).leading_zeros()).into(),
        (Val::Int(value), _) => (31 - value.leading_zeros()).into(),
        (Val::Long(value), Not) => (!value).into(),
        (Val::Long(value), INeg) => (-value).into(),
        (Val::Long(value), IAbs) => value.abs().into(),
        (Val::Long(value), BitReverse) => Long::join(reverse_bits(value.high()), reverse_bits(value.low())).into(),
        (Val::Long(value), BitCount) => value.count_ones().low().into(),
        (Val::Long(value), FindLsb) => (63 - (value & -value).leading_zeros().low()).into(),
        (Val::Long(value), _) => (63 - value.leading_zeros().low()).into(),
        (Val::Double(value), Sqrt) => value.sqrt().into(),
        (Val::Double(value), _) => float_unary!(op, value).unwrap_or_else(|| 1.0 / value.sqrt()).into(),
        (Val::Float(value), _) => match float_unary!(op, value) {
            Some(exact) => exact.into(),
            None => rounded(elementary::unary(op).expect("a function of a float")(value), ty),
        },
    }
}

macro_rules! integer_binary {
    ($op:expr, $a:expr, $b:expr) => {
        match $op {
            IAdd => $a + $b,
            ISub => $a - $b,
            IMul => $a * $b,
            UMulHigh => $a.mul_high_u($b),
            SMulHigh => $a.mul_high_s($b),
            UDiv => $a.div_u($b),
            SDiv => $a.div_s($b),
            URem => $a.rem_u($b.max_u(1)),
            SRem => $a.rem_s($b.eq(0).select($b + 1, $b)),
            UMin => $a.min_u($b),
            UMax => $a.max_u($b),
            SMin => $a.min_s($b),
            SMax => $a.max_s($b),
            And => $a & $b,
            Or => $a | $b,
            Xor => $a ^ $b,
            op => unreachable!("{op:?} does not take these integers"),
        }
    };
}

macro_rules! float_binary {
    ($op:expr, $a:expr, $b:expr) => {
        match $op {
            FAdd => $a + $b,
            FSub => $a - $b,
            FMul => $a * $b,
            FDiv => $a / $b,
            FMin => $a.min($b),
            FMax => $a.max($b),
            NMin => $b.is_nan().select($a, $a.min($b)),
            NMax => $b.is_nan().select($a, $a.max($b)),
            op => unreachable!("{op:?} does not take these floats"),
        }
    };
}

pub(super) fn binary(op: BinaryOp, a: Val, b: Val, ty: Type) -> Val {
    use BinaryOp::*;
    match (a, b, op) {
        (Val::Bool(a), _, And) => (a & b.bool()).into(),
        (Val::Bool(a), _, Or) => (a | b.bool()).into(),
        (Val::Bool(a), ..) => (a ^ b.bool()).into(),
        (Val::Long(a), Val::Int(count), Shl) => (a << count).into(),
        (Val::Long(a), Val::Int(count), UShr) => (a >> count).into(),
        (Val::Long(a), Val::Int(count), _) => a.shr_s(count).into(),
        (Val::Long(a), ..) => integer_binary!(op, a, b.long()).into(),
        (Val::Int(a), ..) => int_binary(op, a, b.int(), ty).into(),
        (Val::Double(a), ..) => float_binary!(op, a, b.double()).into(),
        (Val::Float(a), ..) if let Some(function) = elementary::binary(op) => rounded(function(a, b.float()), ty),
        (Val::Float(a), _, FMin | FMax | NMin | NMax) => float_binary!(op, a, b.float()).into(),
        (Val::Float(a), ..) => rounded(float_binary!(op, a, b.float()), ty),
    }
}

fn int_binary(op: BinaryOp, a: Int, b: Int, ty: Type) -> Int {
    use BinaryOp::*;
    let count = || if ty == Type::I32 { b } else { b & (ty.bits() - 1) };
    match op {
        Shl => wrapped(a << count(), ty),
        UShr => a >> count(),
        SShr => wrapped(signed(a, ty).shr_s(count()), ty),
        UMulHigh if ty != Type::I32 => (a * b) >> ty.bits(),
        SMulHigh if ty != Type::I32 => wrapped((signed(a, ty) * signed(b, ty)) >> ty.bits(), ty),
        SDiv | SRem | SMin | SMax => wrapped(integer_binary!(op, signed(a, ty), signed(b, ty)), ty),
        IAdd | ISub | IMul => wrapped(integer_binary!(op, a, b), ty),
        _ => integer_binary!(op, a, b),
    }
}

fn compare(op: CompareOp, a: Val, b: Val, ty: Type) -> Bool {
    use CompareOp::*;
    macro_rules! integers {
        ($a:expr, $b:expr) => {
            match op {
                IEq => $a.eq($b),
                ULt => $a.lt_u($b),
                ULe => $a.le_u($b),
                SLt => $a.lt_s($b),
                SLe => $a.le_s($b),
                _ => $a.ne($b),
            }
        };
    }
    macro_rules! floats {
        ($a:expr, $b:expr) => {
            match op {
                FEq => $a.eq($b),
                FLt => $a.lt($b),
                FLe => $a.le($b),
                _ => $a.ne($b),
            }
        };
    }
    match a {
        Val::Bool(a) => (a ^ b.bool()) ^ (op == IEq),
        Val::Int(a) if matches!(op, SLt | SLe) => integers!(signed(a, ty), signed(b.int(), ty)),
        Val::Int(a) => integers!(a, b.int()),
        Val::Long(a) => integers!(a, b.long()),
        Val::Float(a) => floats!(a, b.float()),
        Val::Double(a) => floats!(a, b.double()),
    }
}

fn resize(value: Val, from: Type, to: Type, is_signed: bool) -> Val {
    match (value, to) {
        (Val::Long(_), Type::I64) => value,
        (Val::Long(value), _) => wrapped(value.low(), to).into(),
        (_, Type::I64) if is_signed => signed(value.int(), from).extend_s().into(),
        (_, Type::I64) => value.int().extend_u().into(),
        _ if is_signed => wrapped(signed(value.int(), from), to).into(),
        _ if to > from => value,
        _ => wrapped(value.int(), to).into(),
    }
}

/// The `Float` toward zero, and whether it differs from `value`.
fn truncate_double(value: Double) -> (Float, Bool) {
    let nearest = value.to_float();
    let back = nearest.to_double().abs();
    let magnitude = value.abs();
    (
        back.gt(magnitude).select((nearest.to_bits() - 1).as_float(), nearest),
        back.gt(magnitude) | back.lt(magnitude),
    )
}

fn convert_float(value: Val, from: Type, to: Type, rounding: Rounding) -> Val {
    match (value, to, rounding) {
        _ if from == to && to != Type::F16 => value,
        (Val::Float(value), Type::F64, _) => value.to_double().into(),
        (Val::Float(_), Type::F32, _) => value,
        (Val::Float(value), _, Rounding::NearestEven) => rounded(value, to),
        (Val::Float(value), _, Rounding::TowardZero) => value.to_half_toward_zero().half_to_float().into(),
        (_, Type::F32, Rounding::NearestEven) => value.double().to_float().into(),
        (_, Type::F32, Rounding::TowardZero) => truncate_double(value.double()).0.into(),
        _ => {
            // Rounding to odd keeps a second rounding from going the wrong way.
            let (truncated, inexact) = truncate_double(value.double());
            convert_float(
                (truncated.to_bits() | inexact.to_int()).as_float().into(),
                Type::F32,
                to,
                rounding,
            )
        }
    }
}

fn to_float(value: Val, from: Type, to: Type, is_signed: bool) -> Val {
    // Every integer that a `Float` cannot hold overflows a half, so going through one rounds only once.
    match (value, to) {
        // A half holds every byte.
        (_, Type::F16) if from == Type::I8 => to_float(value, from, Type::F32, is_signed),
        (Val::Long(value), Type::F64) => if is_signed {
            value.to_double_s()
        } else {
            value.to_double_u()
        }
        .into(),
        (Val::Long(value), _) => rounded(
            if is_signed {
                value.to_float_s()
            } else {
                value.to_float_u()
            },
            to,
        ),
        (_, Type::F64) if is_signed => signed(value.int(), from).to_double_s().into(),
        (_, Type::F64) => value.int().to_double_u().into(),
        _ if is_signed => rounded(signed(value.int(), from).to_float_s(), to),
        _ => rounded(
            if from == Type::I32 {
                value.int().to_float_u()
            } else {
                value.int().to_float_s()
            },
            to,
        ),
    }
}

fn to_integer(value: Val, to: Type, is_signed: bool) -> Val {
    macro_rules! convert {
        ($value:expr) => {
            match (to, is_signed) {
                (Type::I64, true) => $value.to_long_saturating_s().into(),
                (Type::I64, false) => $value.to_long_u().into(),
                (Type::I32, true) => $value.to_int_saturating_s().into(),
                (Type::I32, false) => $value.to_int_u().into(),
                (_, true) => {
                    let largest = (to.mask() >> 1) as i32;
                    wrapped($value.to_int_saturating_s().clamp_s(!largest, largest), to).into()
                }
                (_, false) => $value.to_int_saturating_s().clamp_s(0, to.mask() as i32).into(),
            }
        };
    }
    if let Val::Double(value) = value {
        convert!(value)
    } else {
        convert!(value.float())
    }
}
