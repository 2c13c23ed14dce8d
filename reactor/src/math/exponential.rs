//! Exponentials: a power of two that is built from its bits, times a polynomial for the rest of the argument.

use std::f32::consts::{LN_2, LOG2_E};

use super::{FRACTION_BITS, limit, polynomial};
use crate::{Float, Int};

/// What [`LN_2`] lacks of the true value.
const LN_2_ERROR: f32 = -1.904_654_2e-9;

/// `2^whole` for a whole number from -127, which gives zero, to 128, which gives infinity.
fn power_of_two(whole: Float) -> Float {
    // Adding 2²³ leaves the biased exponent in the low bits.
    ((whole + (8_388_608.0 + 127.0)).to_bits() << FRACTION_BITS).as_float()
}

/// `2ˣ`, within 1.5 ULP, and exact at integers.
pub fn exp2(x: Float) -> Float {
    let x = limit(x, -127.0, 128.0);
    let whole = x.floor();
    let series = [
        1.0,
        0.693_147_06,
        0.240_229_09,
        0.055_486_184,
        0.009_673_775,
        0.001_248_229,
        0.000_215_659_72,
    ];
    power_of_two(whole) * polynomial(x - whole, &series)
}

/// Writes `eˣ` as `scale × e^rest`, with `rest` from 0 to `ln 2`.
fn reduce(x: Float) -> (Float, Float) {
    let whole = (x * LOG2_E).floor();
    (power_of_two(whole), whole.mul_add(-LN_2_ERROR, whole.mul_add(-LN_2, x)))
}

/// `(eˣ - 1 - x) / x²` from 0 to `ln 2`.
fn higher_terms(x: Float) -> Float {
    polynomial(
        x,
        &[0.500_000_9, 0.166_647_69, 0.041_794_85, 0.007_962_584_5, 0.001_860_393],
    )
}

/// `eˣ`, within 2 ULP.
pub fn exp(x: Float) -> Float {
    let (scale, rest) = reduce(limit(x, -88.0, 89.0));
    scale * higher_terms(rest).mul_add(rest, 1.0).mul_add(rest, 1.0)
}

/// `eˣ - 1` for `x` from 0 to 89, which keeps its digits near 0.
pub(super) fn exp_minus_one(x: Float) -> Float {
    let (scale, rest) = reduce(x);
    scale.mul_add((rest * rest).mul_add(higher_terms(rest), rest), scale - 1.0)
}

/// `x × 2^exponent`; exact unless the result is subnormal.
pub fn ldexp(x: Float, exponent: Int) -> Float {
    let mut rest = exponent;
    let steps = [(); 3].map(|()| {
        let step = rest.clamp_s(-126, 127);
        rest -= step;
        step
    });
    steps
        .iter()
        .rev()
        .fold(x, |x, &step| x * ((step + 127) << 23).as_float())
}
