//! Powers, as `2^(y × log₂ x)`.
//!
//! The product magnifies the error of the logarithm, so that is carried as the sum of two floats. Wherever a float can
//! hold the true power, the error before the last rounding is under half an ULP, and so the result is exact.

use std::f32::consts::{LN_2, LOG2_E};
use std::ops::Range;

use super::logarithm::split_around_one;
use super::{FRACTION_BITS, SIGN_BIT, flip, polynomial};
use crate::{Float, Int};

/// Adding this to a small number rounds it, and leaves the integer in the low bits of the sum.
const ROUNDER: f32 = 1.5 * 8_388_608.0;
/// Exponents to which no normal number overflows or underflows, such as that of a gamma curve.
const ROOTS: Range<f32> = 0.001..0.99;

/// The binary logarithm of a positive normal number as a leading and a trailing part, whose sum is within 2⁻²⁹ of it.
fn precise_log2(x: Float) -> (Float, Float) {
    // With z = (m - 1) / (m + 1), ln m is 2z + 2z³/3 + 2z⁵/5 and so on.
    let (significand, exponent) = split_around_one(x);
    let rest = significand - 1.0;
    let z = rest / (significand + 1.0);
    let leading = z.mul_add(2.0 * LOG2_E, exponent);

    // Fused steps recover what the sum and the division have rounded away.
    let lost_in_sum = z.mul_add(2.0 * LOG2_E, exponent - leading);
    let remainder = (-z).mul_add(rest, z.mul_add(-2.0, rest));
    let weight_of_remainder = z.mul_add(-LOG2_E, LOG2_E);
    let lost = remainder.mul_add(weight_of_remainder, lost_in_sum);

    let higher_terms = polynomial(z * z, &[3.851_926e-8, 0.961_798_25, 0.576_756_4, 0.430_905_73]);
    (leading, z.mul_add(higher_terms, lost))
}

/// The bits of `2^(y × (leading + trailing))` if a float can hold that, and the rounded exponent.
fn exponential(y: Float, leading: Float, trailing: Float) -> (Int, Float) {
    let exponent = y * (leading + trailing);
    let rounded = exponent + ROUNDER;
    let fraction = y.mul_add(trailing, y.mul_add(leading, ROUNDER - rounded));
    let series = [
        1.0,
        LN_2,
        0.240_226_45,
        0.055_503_596,
        0.009_618_838,
        0.001_339_098_6,
        0.000_152_395_76,
    ];
    let bits = polynomial(fraction, &series).to_bits() + (rounded.to_bits() << FRACTION_BITS);
    (bits, exponent)
}

/// `xʸ`, where a negative `x` counts as zero.
fn power_of_magnitude(x: Float, y: Float) -> Float {
    let (leading, trailing) = precise_log2(x);
    if y.as_constant().is_some_and(|y| ROOTS.contains(&y)) {
        let power = exponential(y, leading, trailing).0.as_float();
        let power = x.lt(f32::INFINITY).select(power, x);
        return x.lt(f32::MIN_POSITIVE).select(Float::from(0.0), power);
    }

    // Infinity and a NaN are their own logarithms.
    let leading = x.lt(f32::INFINITY).select(leading, x);
    let leading = x.lt(f32::MIN_POSITIVE).select(Float::from(f32::NEG_INFINITY), leading);
    let (bits, exponent) = exponential(y, leading, trailing);
    let power = bits.min_u(f32::INFINITY.to_bits()).as_float();

    // The product is infinite for an overflow, and NaN for a NaN.
    let power = exponent.le(128.0).select(power, exponent * f32::INFINITY);
    let power = exponent.lt(-126.0).select(Float::from(0.0), power);
    y.eq(0.0).select(Float::from(1.0), power)
}

/// `xʸ`: exact if a float can hold it, and otherwise within `1.5 + |y| / 32` ULP.
/// A negative `x` counts as zero unless `y` is whole.
pub fn pow(x: Float, y: Float) -> Float {
    let is_whole = y.eq(y.round_even());
    let base = x.to_bits() & is_whole.select(Int::from(!SIGN_BIT), -1);
    let sign_if_odd = is_whole.select(y.to_int_s() << 31, 0);
    flip(power_of_magnitude(base.as_float(), y), x.to_bits() & sign_if_odd)
}
