//! What the elementary functions compute. Lowering and constant folding both take them from here, so a result does not
//! depend on whether its operands are known early.

use reactor::{Float, Function, math};

use super::{BinaryOp, UnaryOp};

/// The function for `op`, if that is a root or a transcendental function.
pub fn unary(op: UnaryOp) -> Option<fn(Float) -> Float> {
    use UnaryOp::*;
    Some(match op {
        Sqrt => Float::sqrt,
        InverseSqrt => |value| 1.0 / value.sqrt(),
        Exp => math::exp,
        Exp2 => math::exp2,
        Log => math::log,
        Log2 => math::log2,
        Sin => math::sin,
        Cos => math::cos,
        Tan => math::tan,
        Asin => math::asin,
        Acos => math::acos,
        Atan => math::atan,
        Sinh => math::sinh,
        Cosh => math::cosh,
        Tanh => math::tanh,
        Asinh => math::asinh,
        Acosh => math::acosh,
        Atanh => math::atanh,
        _ => return None,
    })
}

/// The function for `op`, if that is a transcendental function.
pub fn binary(op: BinaryOp) -> Option<fn(Float, Float) -> Float> {
    match op {
        BinaryOp::Pow => Some(math::pow),
        BinaryOp::Atan2 => Some(math::atan2),
        _ => None,
    }
}

/// The value of an expression of constants, which `reactor` folds as it is built.
pub(crate) fn constant(expression: impl FnOnce() -> Float) -> Option<f32> {
    let mut value = None;
    Function::build("constant", 4, |[]| value = expression().as_constant());
    value
}
