//! Transcendental functions on [`Float`].

use crate::{Float, Int};

/// `sin(x)`.
pub fn sin(_x: Float) -> Float {
    todo!()
}

/// `cos(x)`.
pub fn cos(_x: Float) -> Float {
    todo!()
}

/// `tan(x)`.
pub fn tan(_x: Float) -> Float {
    todo!()
}

/// `asin(x)`.
pub fn asin(_x: Float) -> Float {
    todo!()
}

/// `acos(x)`.
pub fn acos(_x: Float) -> Float {
    todo!()
}

/// `atan(x)`.
pub fn atan(_x: Float) -> Float {
    todo!()
}

/// `sinh(x)`.
pub fn sinh(_x: Float) -> Float {
    todo!()
}

/// `cosh(x)`.
pub fn cosh(_x: Float) -> Float {
    todo!()
}

/// `tanh(x)`.
pub fn tanh(_x: Float) -> Float {
    todo!()
}

/// `asinh(x)`.
pub fn asinh(_x: Float) -> Float {
    todo!()
}

/// `acosh(x)`.
pub fn acosh(_x: Float) -> Float {
    todo!()
}

/// `atanh(x)`.
pub fn atanh(_x: Float) -> Float {
    todo!()
}

/// `exp(x)`.
pub fn exp(_x: Float) -> Float {
    todo!()
}

/// `exp2(x)`.
pub fn exp2(_x: Float) -> Float {
    todo!()
}

/// `log(x)`.
pub fn log(_x: Float) -> Float {
    todo!()
}

/// `log2(x)`.
pub fn log2(_x: Float) -> Float {
    todo!()
}

/// `atan2`.
pub fn atan2(_y: Float, _x: Float) -> Float {
    todo!()
}

/// `pow`.
pub fn pow(_x: Float, _y: Float) -> Float {
    todo!()
}

/// `ldexp`.
pub fn ldexp(_x: Float, _exponent: Int) -> Float {
    todo!()
}

/// `frexp`.
pub fn frexp(_x: Float) -> (Float, Int) {
    todo!()
}
