//! Scalar texel decoding straight from the specification.
//!
//! It shares nothing with generated code, so tests compare the two.

use super::{Format, Numeric, TexelLayout};

/// The channels of the texel that `bytes` starts with. They may have up to 32 bits, and may not be compressed.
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

fn linear_from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 {
        encoded / 12.92
    } else {
        libm::pow((encoded + 0.055) / 1.055, 2.4)
    }
}
