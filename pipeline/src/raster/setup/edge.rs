//! Edge functions, whose values take up to 48 bits.

use std::ops::Add;

use reactor::{Double, Float, Int};

use super::corners::difference;

/// An integer of under 50 bits, as its low word and a rough value. That costs a third of 64-bit arithmetic.
#[derive(Clone, Copy)]
pub(super) struct Wide {
    pub low: Int,
    rough: Float,
}

impl Wide {
    /// The product of two numbers of up to 24 bits.
    pub fn product(a: Int, b: Int) -> Self {
        Self {
            low: a * b,
            rough: a.to_float_s() * b.to_float_s(),
        }
    }

    /// The whole part of a number that is not negative.
    pub fn whole_part(value: Double) -> Self {
        /// In a sum with this, the last bit of a double stands for one.
        const UNITS: f64 = (1u64 << 52) as f64;
        Self {
            low: (value.floor() + UNITS).to_bits().low(),
            rough: value.to_float(),
        }
    }

    /// The low and the high word.
    fn words(self) -> [Int; 2] {
        const WORD: f32 = (1u64 << 32) as f32;
        // How often the signed low word has wrapped.
        let wraps = ((self.rough - self.low.to_float_s()) * WORD.recip()).round_to_int();
        [self.low, wraps + self.low.shr_s(31)]
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            low: self.low + other.low,
            rough: self.rough + other.rough,
        }
    }
}

/// One side of a straight line. Of the two sides, the one below or right of the line owns the positions on it.
#[derive(Clone, Copy)]
pub(super) struct HalfPlane {
    /// Points inward.
    pub normal: [Int; 2],
    /// In subpixels.
    pub through: [Int; 2],
    /// How far outward the line is moved from there, times the length of the normal.
    pub reach: Option<Wide>,
}

impl HalfPlane {
    /// The edge function, which is not negative inside.
    pub fn at(&self, position: [Int; 2]) -> Wide {
        let [a, b] = self.normal;
        let [x, y] = difference(position, self.through);
        let product = Wide::product(a, x) + Wide::product(b, y);
        let value = self.reach.map_or(product, |reach| product + reach);
        let unowned = a.eq(0).select(b, a) >> 31;
        Wide {
            low: value.low - unowned,
            ..value
        }
    }

    /// The words of [`crate::raster::Edge::c`].
    pub fn constant(&self) -> [Int; 2] {
        let [low, high] = self.at([0.into(); 2]).words();
        // From subpixels to sixteenths of a pixel.
        [low >> 4 | high << 28, high.shr_s(4)]
    }
}
