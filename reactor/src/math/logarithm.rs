//! Logarithms: the exponent is read from the bits, and a polynomial gives the logarithm of the significand.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{FRACTION_BITS, polynomial};
use crate::{Float, Int};

/// Writes a positive normal number as `significand × 2^exponent`, with the significand from √½ to √2.
/// For any other `x` both are finite, and mean nothing.
pub(super) fn split_around_one(x: Float) -> (Float, Float) {
    let above = x.to_bits() - FRAC_1_SQRT_2.to_bits();
    let significand = (x.to_bits() - (above & (u32::MAX << FRACTION_BITS))).as_float();
    (significand, above.shr_s(FRACTION_BITS).to_float_s())
}

/// The natural logarithm from √½ to √2.
fn log_near_one(x: Float) -> Float {
    let rest = x - 1.0;
    let series = [
        -0.499_999_9,
        0.333_339_48,
        -0.250_017_85,
        0.199_621_56,
        -0.165_700_27,
        0.149_167_84,
        -0.143_099_16,
        0.087_405_36,
    ];
    (rest * rest).mul_add(polynomial(rest, &series), rest)
}

/// `logarithm` where `x` is positive and normal, and elsewhere what the logarithm of `x` is in any base.
fn with_special_cases(x: Float, logarithm: Float) -> Float {
    let not_positive = x
        .le(-f32::MIN_POSITIVE)
        .select(Float::from(f32::NAN), f32::NEG_INFINITY);
    x.lt(f32::MIN_POSITIVE)
        .select(not_positive, x.lt(f32::INFINITY).select(logarithm, x))
}

/// The natural logarithm, within 1.5 ULP.
pub fn log(x: Float) -> Float {
    let (significand, exponent) = split_around_one(x);
    with_special_cases(x, exponent.mul_add(LN_2, log_near_one(significand)))
}

/// The binary logarithm, within 2.5 ULP, and exact at powers of two.
pub fn log2(x: Float) -> Float {
    let (significand, exponent) = split_around_one(x);
    with_special_cases(x, log_near_one(significand).mul_add(LOG2_E, exponent))
}

/// `ln(1 + x)`, which keeps its digits near 0.
pub(super) fn log_of_one_plus(x: Float) -> Float {
    let sum = x + 1.0;
    let lost = x - (sum - 1.0);
    // For an infinite sum the quotient is NaN, which the minimum replaces.
    log(sum) + (lost / sum).min(1.0)
}

/// Splits `x` into a significand of magnitude in `[0.5, 1)` and a power of two. Zeros, infinities and NaN give
/// themselves and 0.
pub fn frexp(x: Float) -> (Float, Int) {
    let subnormal = x.abs().lt(f32::MIN_POSITIVE);
    let normal = subnormal.select(x * 16_777_216.0, x);
    let exponent = ((normal.to_bits() >> 23) & 0xff) - subnormal.select(Int::from(126 + 24), 126);
    let significand = ((normal.to_bits() & 0x807f_ffffu32) | 0x3f00_0000).as_float();
    let ordinary = normal.ne(0.0) & x.abs().lt(f32::INFINITY);
    (ordinary.select(significand, normal), ordinary.select(exponent, 0))
}
