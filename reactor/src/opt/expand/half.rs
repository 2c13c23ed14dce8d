//! Half-precision conversions from integer and single-precision arithmetic. No step makes a subnormal float, so the
//! results do not depend on whether those are flushed.

use crate::ir::Rounding;
use crate::{Float, Int};

/// The difference between the two exponent biases, in place.
const REBIAS: i32 = (127 - 15) << 23;
/// The reciprocal of the smallest half.
const STEPS: f32 = 16_777_216.0;

/// The least normal half.
const LEAST_NORMAL: f32 = 1.0 / 16384.0;

pub(super) fn from_half(bits: Int) -> Float {
    let raised = bits << 16;
    // Twice the difference of the biases takes the greatest exponent to that of infinity, and covers the sign.
    let large = ((raised >> 3) | (2 * REBIAS)).as_float();
    let normal = large * f32::from_bits((127 << 23) - REBIAS as u32);
    let subnormal = (normal + normal) - LEAST_NORMAL;
    // Each reading is the smaller where it is the right one.
    (normal.min(subnormal).to_bits() | (raised & i32::MIN)).as_float()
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
