//! The trigonometric functions and their inverses.

use std::f32::consts::{FRAC_2_PI, FRAC_PI_2, PI};

use super::{SIGN_BIT, flip, limit, odd, polynomial};
use crate::{Bool, Float, Int};

/// What [`FRAC_2_PI`] lacks of the true value.
const FRAC_2_PI_ERROR: f32 = 2.568_255_3e-8;
/// What [`FRAC_PI_2`] lacks of the true value.
const FRAC_PI_2_ERROR: f32 = -4.371_139e-8;
/// Three floats whose sum is π/2 to 72 bits (Cody and Waite's reduction).
const QUARTER_TURN_PARTS: [f32; 3] = [FRAC_PI_2.next_down(), 7.549_789_4e-8, 5.390_303e-15];
/// Two floats whose product is π/2 to 40 bits.
const QUARTER_TURN_FACTORS: [f32; 2] = [1.001_573_9, 1.568_327_9];
/// How far the polynomials for the sine and cosine hold. It is over π/4, since the count of quarter turns in a large
/// angle can be rounded the wrong way.
const LARGEST_REST: f32 = 1.2;

/// An angle as whole quarter turns, and the sine and cosine of the rest.
struct Reduced {
    quarter_turns: Int,
    sine: Float,
    cosine: Float,
}

impl Reduced {
    fn new(angle: Float) -> Reduced {
        // Adding zero in a fused step costs nothing. Here and in the cube it lets the sine of -0 keep its sign.
        let quarter_turns = angle.mul_add(FRAC_2_PI, angle.mul_add(FRAC_2_PI_ERROR, 0.0));
        let whole = quarter_turns.round_even();
        let rest = QUARTER_TURN_PARTS
            .iter()
            .fold(angle, |rest, &part| whole.mul_add(-part, rest));
        // Only an angle with more quarter turns than a float can count reaches this limit.
        let rest = limit(rest, -LARGEST_REST, LARGEST_REST);

        let square = rest * rest;
        let cube = rest.mul_add(square, 0.0);
        let sine_terms = polynomial(
            square,
            &[-0.166_666_66, 0.008_333_266, -0.000_198_274_88, 2.653_011_7e-6],
        );
        Reduced {
            quarter_turns: quarter_turns.round_to_int(),
            sine: cube.mul_add(sine_terms, rest),
            cosine: polynomial(
                square,
                &[1.0, -0.499_999_97, 0.041_666_374, -0.001_388_085_3, 2.398_503_2e-5],
            ),
        }
    }

    /// Whether the count of quarter turns is odd, so that the sine and cosine change places.
    fn is_swapped(&self) -> Bool {
        (self.quarter_turns & 1).ne(0)
    }
}

/// A sign bit that is set in the second half of each turn.
fn second_half(quarter_turns: Int) -> Int {
    (quarter_turns << 30) & SIGN_BIT
}

/// The sine: within 2 × 10⁻⁷ for angles up to 2.5 × 10⁷, and in `[-1, 1]` for every finite one.
pub fn sin(x: Float) -> Float {
    let angle = Reduced::new(x);
    flip(
        angle.is_swapped().select(angle.cosine, angle.sine),
        second_half(angle.quarter_turns),
    )
}

/// The cosine, as precise as [`sin`].
pub fn cos(x: Float) -> Float {
    let angle = Reduced::new(x);
    flip(
        angle.is_swapped().select(angle.sine, angle.cosine),
        second_half(angle.quarter_turns + 1),
    )
}

/// The tangent: the quotient of [`sin`] and [`cos`].
pub fn tan(x: Float) -> Float {
    let angle = Reduced::new(x);
    let swapped = angle.is_swapped();
    swapped.select(-angle.cosine, angle.sine) / swapped.select(angle.sine, angle.cosine)
}

/// The arc sine, within 1 ULP.
pub fn asin(x: Float) -> Float {
    odd(x, |x| {
        // From one half on, asin x is π/2 - 2 asin √((1 - x) / 2).
        let is_small = x.lt(0.5);
        let square = is_small.select(x * x, x.mul_add(-0.5, 0.5));
        let sine = is_small.select(x, square.sqrt());
        let series = [
            0.166_666_6,
            0.075_005_196,
            0.044_514_135,
            0.031_830_423,
            0.014_355_271,
            0.037_630_547,
        ];
        let higher_terms = sine * square * polynomial(square, &series);

        // Fused steps recover what the root and the difference have rounded away.
        let leading = sine.mul_add(-2.0, FRAC_PI_2);
        let lost_in_difference = sine.mul_add(-2.0, FRAC_PI_2 - leading) + FRAC_PI_2_ERROR;
        let lost_in_root = sine.mul_add(sine, -square) / sine.max(f32::MIN_POSITIVE);
        let trailing = higher_terms.mul_add(-2.0, lost_in_difference + lost_in_root);
        is_small.select(x + higher_terms, leading + trailing)
    })
}

/// The arc cosine, within 3 ULP.
pub fn acos(x: Float) -> Float {
    let series = [
        FRAC_PI_2,
        -0.214_603_38,
        0.089_041_52,
        -0.050_513_83,
        0.031_796_124,
        -0.018_346_528,
        0.007_548_662,
        -0.001_505_423_3,
    ];
    let angle = (1.0 - x.abs()).sqrt() * polynomial(x.abs(), &series);
    x.lt(0.0).select(PI - angle, angle)
}

/// The arc tangent on `[0, 1]`.
fn atan_of_ratio(x: Float) -> Float {
    let series = [
        -0.333_331_53,
        0.199_937_69,
        -0.142_110_24,
        0.106_658_93,
        -0.075_519_934,
        0.043_209_426,
        -0.016_366_52,
        0.002_920_359_8,
    ];
    let square = x * x;
    (x * square).mul_add(polynomial(square, &series), x)
}

/// `count × π/2 - angle`, rounded once. `count` is 1 or 2.
fn back_from_quarter_turns(count: f32, angle: Float) -> Float {
    let [first, second] = QUARTER_TURN_FACTORS;
    Float::from(first).mul_add(count * second, -angle)
}

/// The arc tangent, within 1.5 ULP.
pub fn atan(x: Float) -> Float {
    odd(x, |x| {
        let angle = atan_of_ratio((1.0 / x).min(x));
        x.gt(1.0).select(back_from_quarter_turns(1.0, angle), angle)
    })
}

/// The angle of the point `(x, y)`, within 2 ULP; 0 at the origin.
pub fn atan2(y: Float, x: Float) -> Float {
    odd(y, |rise| {
        let run = x.abs();
        let steep = rise.gt(x.abs());
        // With the operands in this order, a NaN on either side reaches the quotient.
        let ratio = run.min(rise) / rise.max(run);
        // Zeros and infinities on both sides divide to NaN.
        let angle = atan_of_ratio(rise.eq(run).select(rise.gt(0.0).select(Float::from(1.0), 0.0), ratio));
        let angle = steep.select(back_from_quarter_turns(1.0, angle), angle);
        x.lt(0.0).select(back_from_quarter_turns(2.0, angle), angle)
    })
}
