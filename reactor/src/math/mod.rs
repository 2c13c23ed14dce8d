//! Transcendental functions on [`Float`], without branches.
//!
//! Each reduces its argument to a short range, and evaluates a minimax polynomial there. Errors are given in units in
//! the last place (ULP). Subnormal inputs and results may count as zero. Being ordinary arithmetic, the functions fold
//! for constants and are uniform for uniform inputs, and no lane affects another.

mod exponential;
mod hyperbolic;
mod logarithm;
mod power;
mod trigonometric;

pub use exponential::{exp, exp2, ldexp};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use logarithm::{frexp, log, log2};
pub use power::pow;
pub use trigonometric::{acos, asin, atan, atan2, cos, sin, tan};

use crate::{Float, Int};

const SIGN_BIT: i32 = i32::MIN;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// The polynomial with these coefficients, from the constant term up.
fn polynomial(x: Float, coefficients: &[f32]) -> Float {
    let from_the_top = coefficients.iter().rev().map(|&coefficient| Float::from(coefficient));
    from_the_top
        .reduce(|sum, coefficient| sum.mul_add(x, coefficient))
        .expect("there are coefficients")
}

/// Flips the sign of `value` where `bits` has its top bit; its other bits are clear.
fn flip(value: Float, bits: Int) -> Float {
    (value.to_bits() ^ bits).as_float()
}

/// Extends a function of `|x|` to an odd function of `x`.
fn odd(x: Float, of_magnitude: impl FnOnce(Float) -> Float) -> Float {
    flip(of_magnitude(x.abs()), x.to_bits() & SIGN_BIT)
}

/// As [`Float::clamp`], but a NaN stays.
fn limit(x: Float, low: f32, high: f32) -> Float {
    Float::from(high).min(Float::from(low).max(x))
}
