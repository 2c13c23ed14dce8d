//! The hyperbolic functions and their inverses, in forms that neither cancel near 0 nor divide infinities.

use std::f32::consts::LN_2;

use super::exponential::{exp, exp_minus_one};
use super::logarithm::log_of_one_plus;
use super::odd;
use crate::Float;

/// The exponential of this is infinite.
const OVERFLOWS: f32 = 89.0;
/// From here on, the hyperbolic tangent rounds to 1.
const SATURATES: f32 = 10.0;
/// From here on, adding a few units to a number does not change its logarithm.
const LARGE: f32 = 268_435_456.0;

/// The hyperbolic sine, within 3 ULP. It overflows where the exponential in Vulkan's formula does.
pub fn sinh(x: Float) -> Float {
    odd(x, |x| {
        let growth = exp_minus_one(Float::from(OVERFLOWS).min(x));
        // This is 1 - e⁻ˣ. After an overflow the quotient is NaN, which the minimum replaces.
        let decay = (growth / (growth + 1.0)).min(1.0);
        (growth + decay) * 0.5
    })
}

/// The hyperbolic cosine, within 2 ULP. It overflows where [`sinh`] does.
pub fn cosh(x: Float) -> Float {
    let half = exp(x.abs()) * 0.5;
    half + 0.25 / half
}

/// The hyperbolic tangent, within 3 ULP.
pub fn tanh(x: Float) -> Float {
    odd(x, |x| {
        let growth = exp_minus_one(Float::from(SATURATES).min(x) * 2.0);
        growth / (growth + 2.0)
    })
}

/// `ln(1 + excess)`, where that sum tends to `2x`. For a large `x`, `excess` may have overflowed.
fn inverse_hyperbolic(x: Float, excess: Float) -> Float {
    let large = x.gt(LARGE);
    let logarithm = log_of_one_plus(large.select(x, excess));
    large.select(logarithm + LN_2, logarithm)
}

/// The inverse hyperbolic sine, within 3 ULP.
pub fn asinh(x: Float) -> Float {
    odd(x, |x| {
        inverse_hyperbolic(x, x + x * x / (x.mul_add(x, 1.0).sqrt() + 1.0))
    })
}

/// The inverse hyperbolic cosine, within 3 ULP.
pub fn acosh(x: Float) -> Float {
    inverse_hyperbolic(x, (x - 1.0) + x.mul_add(x, -1.0).sqrt())
}

/// The inverse hyperbolic tangent, within 3 ULP.
pub fn atanh(x: Float) -> Float {
    odd(x, |x| log_of_one_plus((x + x) / (1.0 - x)) * 0.5)
}
