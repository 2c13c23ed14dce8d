//! Scalar conversions straight from the specification, and seeded data, for tests.

pub use super::decode;
use super::{Format, Numeric};

/// A seeded sequence (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits() as usize % limit
    }

    pub fn within(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.bits() >> 8) as f32 / (1 << 24) as f32
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

pub fn srgb_from_linear(linear: f64) -> f64 {
    if linear <= 0.0031308 {
        linear * 12.92
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}

/// The number that a channel's 32-bit pattern stands for.
pub fn number(format: &Format, pattern: u32) -> f64 {
    match format.numeric {
        Numeric::Uint => pattern.into(),
        Numeric::Sint => (pattern as i32).into(),
        _ => f32::from_bits(pattern).into(),
    }
}
