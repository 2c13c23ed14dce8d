//! The sRGB transfer function in both directions, as polynomials, which are quicker than gathers from a table.
//!
//! Both are minimax fits of the error measured in codes: under 0.02 when decoding and under 0.1 when encoding. So
//! every code survives a round trip; 0 and 255 are exact.

use reactor::{Float, Int};

/// In the code, from the constant term up, for codes above 10.
const DECODE: [f32; 6] = [
    0.0009284521,
    0.00012716498,
    8.028883e-06,
    3.969336e-08,
    -6.976319e-11,
    7.547007e-14,
];

/// In the square root of the linear value, beyond the straight part of the curve.
const ENCODE: [f32; 6] = [-10.195144, 386.2809, -351.9411, 501.47214, -393.81134, 123.19455];

fn polynomial(x: Float, [lower @ .., highest]: [f32; 6]) -> Float {
    lower
        .into_iter()
        .rev()
        .fold(Float::from(highest), |sum, coefficient| sum.mul_add(x, coefficient))
}

/// The linear value of an 8-bit code, which must be in 0 to 255.
pub fn decode(code: Int) -> Float {
    let value = code.to_float_s();
    let curved = code.gt_s(10).select(polynomial(value, DECODE).to_bits(), 0);
    let straight = value * (1.0 / (255.0 * 12.92));
    // The curve lies above the line. Integers choose between them, since the units that multiply floats are all busy.
    curved.max_s(straight.to_bits()).as_float()
}

/// The 8-bit code nearest to a linear value, which is clamped first.
pub fn encode(linear: Float) -> Int {
    let linear = linear.clamp(0.0, 1.0);
    linear
        .lt(0.0031308)
        .select(linear * (255.0 * 12.92), polynomial(linear.sqrt(), ENCODE))
        .round_to_int()
}
