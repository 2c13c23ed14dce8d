//! Transcendental functions on [`Float`], without branches.
//!
//! Each is a short minimax polynomial after a range reduction, within the precision that Vulkan asks for ("Precision and
//! Operation of SPIR-V Instructions"). Subnormal inputs and results may count as zero. Being ordinary arithmetic, they
//! fold for constants and are uniform for uniform inputs.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

use crate::{Float, Int};

/// Below this, the odd hyperbolic functions equal their argument more closely than their formulas can compute them.
const LINEAR: f32 = 1.0 / 256.0;

/// The polynomial with these coefficients, from the constant term up.
fn polynomial(x: Float, coefficients: &[f32]) -> Float {
    let from_the_top = coefficients.iter().rev().map(|&coefficient| Float::from(coefficient));
    from_the_top.reduce(|sum, coefficient| sum.mul_add(x, coefficient)).expect("there are coefficients")
}

/// Flips the sign of `value` where `bits` has its top bit; its other bits are clear.
fn flip(value: Float, bits: Int) -> Float {
    (value.to_bits() ^ bits).as_float()
}

/// Extends a function of `|x|` to an odd function of `x`.
fn odd(x: Float, of_magnitude: impl FnOnce(Float) -> Float) -> Float {
    flip(of_magnitude(x.abs()), x.to_bits() & i32::MIN)
}

/// `x / π` less the nearest integer, and a sign bit that is set if that integer is odd.
fn half_turns(x: Float) -> (Float, Int) {
    let turns = x * FRAC_1_PI;
    (turns - turns.round_even(), turns.round_to_int() << 31)
}

fn sin_pi(x: Float) -> Float {
    x * polynomial(x * x, &[3.141_589_6, -5.167_368_4, 2.543_609, -0.558_404_9])
}

fn cos_pi(x: Float) -> Float {
    polynomial(x * x, &[1.0, -4.934_795_4, 4.058_451, -1.332_094, 0.220_080_75])
}

/// The sine, within 2⁻¹⁹ on `[-π, π]`, and never outside `[-1, 1]`.
pub fn sin(x: Float) -> Float {
    let (rest, sign) = half_turns(x);
    flip(sin_pi(rest), sign)
}

/// The cosine, as precise as [`sin`].
pub fn cos(x: Float) -> Float {
    let (rest, sign) = half_turns(x);
    flip(cos_pi(rest), sign)
}

/// The tangent.
pub fn tan(x: Float) -> Float {
    let (rest, _) = half_turns(x);
    sin_pi(rest) / cos_pi(rest)
}

/// The arc cosine on `[0, 1]`.
fn acos_of_positive(x: Float) -> Float {
    (1.0 - x).sqrt() * polynomial(x, &[FRAC_PI_2, -0.214_250_77, 0.085_146_82, -0.036_419_414, 0.008_950_464])
}

/// The arc sine, within 1,024 ULP.
pub fn asin(x: Float) -> Float {
    odd(x, |x| {
        x.lt(0.5).select(x * polynomial(x * x, &[1.0, 0.165_041_58, 0.094_376_504]), FRAC_PI_2 - acos_of_positive(x))
    })
}

/// The arc cosine, within 1,024 ULP.
pub fn acos(x: Float) -> Float {
    let angle = acos_of_positive(x.abs());
    x.lt(0.0).select(PI - angle, angle)
}

/// The arc tangent on `[0, 1]`.
fn atan_of_ratio(x: Float) -> Float {
    x * polynomial(x * x, &[1.0, -0.332_130_67, 0.186_813_82, -0.094_097_31, 0.024_839_95])
}

/// The arc tangent, within 1,024 ULP.
pub fn atan(x: Float) -> Float {
    odd(x, |x| {
        let angle = atan_of_ratio((1.0 / x).min(x));
        x.gt(1.0).select(FRAC_PI_2 - angle, angle)
    })
}

/// The angle of the point `(x, y)`, within 1,024 ULP; 0 at the origin.
pub fn atan2(y: Float, x: Float) -> Float {
    odd(y, |rise| {
        let (run, steep) = (x.abs(), rise.gt(x.abs()));
        let ratio = steep.select(run, rise) / steep.select(rise, run);
        // Zeros and infinities on both sides divide to NaN.
        let angle = atan_of_ratio(rise.eq(run).select(rise.gt(0.0).select(Float::from(1.0), 0.0), ratio));
        let angle = steep.select(FRAC_PI_2 - angle, angle);
        x.lt(0.0).select(PI - angle, angle)
    })
}

/// The hyperbolic sine.
pub fn sinh(x: Float) -> Float {
    odd(x, |x| {
        let half = exp2(x * LOG2_E) * 0.5;
        x.lt(LINEAR).select(x, half - 0.25 / half)
    })
}

/// The hyperbolic cosine. Like [`sinh`], it overflows where the exponential in Vulkan's formula does.
pub fn cosh(x: Float) -> Float {
    let half = exp2(x.abs() * LOG2_E) * 0.5;
    half + 0.25 / half
}

/// The hyperbolic tangent.
pub fn tanh(x: Float) -> Float {
    odd(x, |x| x.lt(LINEAR).select(x, 1.0 - 2.0 / (exp2(x * (2.0 * LOG2_E)) + 1.0)))
}

/// `log(x + sqrt(x² + bias))`, without overflow.
fn inverse_hyperbolic(x: Float, bias: f32) -> Float {
    let large = x.gt(65536.0);
    let logarithm = log(large.select(x, x + x.mul_add(x, bias).sqrt()));
    large.select(logarithm + LN_2, logarithm)
}

/// The inverse hyperbolic sine.
pub fn asinh(x: Float) -> Float {
    odd(x, |x| x.lt(LINEAR).select(x, inverse_hyperbolic(x, 1.0)))
}

/// The inverse hyperbolic cosine.
pub fn acosh(x: Float) -> Float {
    inverse_hyperbolic(x, -1.0)
}

/// The inverse hyperbolic tangent.
pub fn atanh(x: Float) -> Float {
    odd(x, |x| x.lt(LINEAR).select(x, log2((1.0 + x) / (1.0 - x)) * (LN_2 / 2.0)))
}

/// `eˣ`, within `3 + 2|x|` ULP.
pub fn exp(x: Float) -> Float {
    exp2(x * LOG2_E)
}

/// `2ˣ`, within `3 + 2|x|` ULP, and exact at integers.
pub fn exp2(x: Float) -> Float {
    // In this order a NaN passes through. The two limits give the exponents of zero and of infinity.
    let x = Float::from(128.0).min(Float::from(-127.0).max(x));
    let whole = x.floor();
    // Adding 2²³ leaves the biased exponent in the low bits.
    let scale = ((whole + (8_388_608.0 + 127.0)).to_bits() << 23).as_float();
    scale * polynomial(x - whole, &[1.0, 0.693_152_2, 0.240_154_33, 0.055_833_794, 0.008_973_694, 0.001_885_864_3])
}

/// The natural logarithm, as precise as [`log2`].
pub fn log(x: Float) -> Float {
    log2(x) * LN_2
}

/// The binary logarithm of a positive normal number, or else NaN for NaN and infinity for infinity.
fn log2_of_normal(x: Float) -> Float {
    let above = x.to_bits() - FRAC_1_SQRT_2.to_bits();
    let rest = (x.to_bits() - (above & 0xff80_0000u32)).as_float() - 1.0;
    let series = [
        1.442_694_8,
        -0.721_357_17,
        0.480_939_45,
        -0.360_087_2,
        0.286_707_67,
        -0.250_069_62,
        0.236_889_05,
        -0.145_741_1,
    ];
    x.lt(f32::INFINITY).select(rest.mul_add(polynomial(rest, &series), above.shr_s(23).to_float_s()), x)
}

/// The binary logarithm: within 2⁻²¹ on `[0.5, 2]` and 3 ULP outside, and exact at powers of two.
pub fn log2(x: Float) -> Float {
    let special = x.le(-f32::MIN_POSITIVE).select(Float::from(f32::NAN), f32::NEG_INFINITY);
    x.lt(f32::MIN_POSITIVE).select(special, log2_of_normal(x))
}

/// `xʸ`, as precise as `exp2(y * log2(x))`. A negative `x` counts as zero, unless `y` is a constant small integer.
pub fn pow(x: Float, y: Float) -> Float {
    match y.as_constant() {
        Some(0.5) => x.max(0.0).sqrt(),
        Some(y) if y.fract() == 0.0 && (0.0..=128.0).contains(&y) => {
            let step =
                |power: Float, bit: u32| if y as u32 >> bit & 1 == 1 { power * power * x } else { power * power };
            (0..8).rev().fold(Float::from(1.0), step)
        }
        // A finite logarithm for zero makes 0⁰ one.
        _ => exp2(y * x.lt(f32::MIN_POSITIVE).select(Float::from(f32::MIN), log2_of_normal(x))),
    }
}

/// `x × 2^exponent`; exact unless the result is subnormal.
pub fn ldexp(x: Float, exponent: Int) -> Float {
    let mut rest = exponent;
    let steps = [(); 3].map(|()| {
        let step = rest.clamp_s(-126, 127);
        rest -= step;
        step
    });
    steps.iter().rev().fold(x, |x, &step| x * ((step + 127) << 23).as_float())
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
