//! Scalar texel decoding straight from the specification, and seeded data, for tests.

use super::{Format, Numeric, TexelLayout};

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

pub fn linear_from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 {
        encoded / 12.92
    } else {
        ((encoded + 0.055) / 1.055).powf(2.4)
    }
}

pub fn srgb_from_linear(linear: f64) -> f64 {
    if linear <= 0.0031308 {
        linear * 12.92
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}

/// The channels of the texel that `bytes` starts with.
pub fn decode(format: &Format, bytes: &[u8]) -> [f64; 4] {
    let texel = bytes[..format.bytes as usize]
        .iter()
        .rev()
        .fold(0u128, |texel, &byte| texel << 8 | u128::from(byte));
    std::array::from_fn(|index| {
        let bits = i32::from(format.channels[index].bits);
        let code = (texel >> format.channels[index].offset & ((1 << bits) - 1)) as u32;
        let unsigned = f64::from(code);
        let range = 2f64.powi(bits);
        let signed = if unsigned < range / 2.0 {
            unsigned
        } else {
            unsigned - range
        };
        match format.numeric {
            _ if bits == 0 => f64::from(index == 3),
            Numeric::Srgb if index < 3 => linear_from_srgb(unsigned / 255.0),
            Numeric::Unorm | Numeric::Srgb => unsigned / (range - 1.0),
            Numeric::Snorm => (signed / (range / 2.0 - 1.0)).max(-1.0),
            Numeric::Uint | Numeric::Uscaled => unsigned,
            Numeric::Sint | Numeric::Sscaled => signed,
            Numeric::Sfloat if bits == 32 => f32::from_bits(code).into(),
            Numeric::Sfloat => half::f16::from_bits(code as u16).into(),
            Numeric::Ufloat if format.layout == TexelLayout::SharedExponent => {
                unsigned * 2f64.powi((texel >> 27) as i32 - 24)
            }
            Numeric::Ufloat => half::f16::from_bits((code << (15 - bits)) as u16).into(),
        }
    })
}

/// The number that a channel's 32-bit pattern stands for.
pub fn number(format: &Format, pattern: u32) -> f64 {
    match format.numeric {
        Numeric::Uint => pattern.into(),
        Numeric::Sint => (pattern as i32).into(),
        _ => f32::from_bits(pattern).into(),
    }
}
