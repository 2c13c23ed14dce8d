//! Half-precision conversions from integer and single-precision arithmetic. No step makes a subnormal float, so the
//! results do not depend on whether those are flushed.

use crate::ir::Rounding;
use crate::{Float, Int};

/// The difference between the two exponent biases, in place.
const REBIAS: i32 = (127 - 15) << 23;
/// The reciprocal of the smallest half.
const STEPS: f32 = 16_777_216.0;

pub(super) fn from_half(bits: Int) -> Float {
    let magnitude = bits & 0x7fff;
    let normal = (magnitude << 13) + REBIAS;
    let special = (normal + REBIAS) | magnitude.gt_s(0x7c00).select(Int::from(0x40_0000), 0);
    let subnormal = (magnitude.to_float_s() / STEPS).to_bits();
    let value = magnitude
        .lt_s(0x400)
        .select(subnormal, magnitude.lt_s(0x7c00).select(normal, special));
    (value | (bits & 0x8000) << 16).as_float()
}

pub(super) fn to_half(value: Float, rounding: Rounding) -> Int {
    let magnitude = value.to_bits() & i32::MAX;
    let steps = magnitude.as_float() * STEPS;
    let rebiased = magnitude - REBIAS;
    let (subnormal, normal) = match rounding {
        Rounding::Zero => (steps.to_int_s(), (rebiased >> 13).min_s(0x7bff)),
        _ => (
            steps.round_to_int(),
            ((rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13).min_s(0x7c00),
        ),
    };
    let special = ((magnitude >> 13) & 0x7fff) | magnitude.gt_s(0x7f80_0000).select(Int::from(0x200), 0);
    let large = magnitude.lt_s(0x7f80_0000).select(normal, special);
    magnitude.lt_s(REBIAS + (1 << 23)).select(subnormal, large) | ((value.to_bits() >> 16) & 0x8000)
}
