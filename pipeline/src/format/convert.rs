//! Generators that convert between a texel's words and its channels.

use reactor::{Float, Int};
use smallvec::{SmallVec, smallvec};

use super::{Channel, Format, Numeric, TexelLayout, srgb};

/// Red, green, blue and alpha as 32-bit patterns: integers if [`Format::is_integer`], and floats otherwise.
pub type Texel = [Int; 4];

/// A texel's bytes, in [`Format::words`] values.
pub type Words = SmallVec<[Int; 4]>;

/// Converts a texel's words to channels. Missing channels are 0, or 1 for alpha; sRGB is decoded. Bits beyond the
/// texel's size are ignored, and channels that the caller does not use cost nothing.
///
/// The format has one plane and is not compressed. Of a 64-bit channel the result is the low word.
pub fn unpack(format: &Format, words: &[Int]) -> Texel {
    std::array::from_fn(|channel| unpack_channel(format, words, channel))
}

/// One channel of [`unpack`].
pub fn unpack_channel(format: &Format, words: &[Int], index: usize) -> Int {
    if !format.has_channel(index) {
        return if index == 3 { one(format) } else { Int::from(0) };
    }
    let channel = format.channels[index];
    let word = words[usize::from(channel.offset / 32)];
    let shift = u32::from(channel.offset % 32);
    let bits = u32::from(channel.bits);
    if bits >= 32 {
        return word;
    }
    let unsigned = || field(word, shift, bits);
    let signed = || (word << (32 - shift - bits)).shr_s(32 - bits);
    let value = match numeric_of(format, index) {
        Numeric::Uint => return unsigned(),
        Numeric::Sint => return signed(),
        Numeric::Unorm => normalize(unsigned(), ones(bits)),
        Numeric::Snorm => normalize(signed(), ones(bits - 1)).max(-1.0),
        Numeric::Uscaled => unsigned().to_float_s(),
        Numeric::Sscaled => signed().to_float_s(),
        Numeric::Srgb => srgb::decode(unsigned()),
        Numeric::Sfloat => (word >> shift).half_to_float(),
        Numeric::Ufloat if format.layout == TexelLayout::SharedExponent => {
            unsigned().to_float_s() * power_of_two((word >> 27) - 24)
        }
        Numeric::Ufloat => unpack_small_float(word, shift, bits),
    };
    value.to_bits()
}

/// Converts channels to a texel's words, clamping and rounding to nearest; sRGB is encoded. Unused bits are 0.
pub fn pack(format: &Format, texel: Texel) -> Words {
    if format.layout == TexelLayout::SharedExponent {
        return smallvec![pack_shared_exponent(texel)];
    }
    let mut words: Words = smallvec![Int::from(0); format.words()];
    for (index, &channel) in format
        .channels
        .iter()
        .enumerate()
        .filter(|(_, channel)| channel.bits != 0)
    {
        let bits = pack_channel(numeric_of(format, index), channel, texel[index]);
        words[usize::from(channel.offset / 32)] |= bits << u32::from(channel.offset % 32);
    }
    words
}

/// For each word of a texel, the bits that belong to a set of channels (red in bit 0).
pub fn channel_mask(format: &Format, channels: u8) -> [u32; 4] {
    let bits = |field: &Channel| ((1u128 << field.bits) - 1).unbounded_shl(field.offset.into());
    let fields = format
        .channels
        .iter()
        .enumerate()
        .filter(|(index, _)| channels >> index & 1 != 0);
    bytemuck::cast(fields.fold(0, |mask, (_, field)| mask | bits(field)))
}

/// The pattern of the number 1 in a format's channels.
pub fn one(format: &Format) -> Int {
    Int::from(if format.is_integer() { 1 } else { 1f32.to_bits() })
}

fn numeric_of(format: &Format, channel: usize) -> Numeric {
    if format.is_srgb() && channel == 3 {
        Numeric::Unorm
    } else {
        format.numeric
    }
}

fn ones(bits: u32) -> i32 {
    (1 << bits) - 1
}

fn field(word: Int, shift: u32, bits: u32) -> Int {
    const ZERO: u8 = Int::ZERO_BYTE;
    match (shift, bits) {
        (8 | 16, 8) => word.shuffle_bytes([shift as u8 / 8, ZERO, ZERO, ZERO]),
        _ if shift + bits == 32 => word >> shift,
        _ => (word >> shift) & ones(bits),
    }
}

/// A product serves where it takes the largest code to exactly 1 and has bits to spare for a round trip.
fn normalize(code: Int, largest: i32) -> Float {
    let code = code.to_float_s();
    let largest = largest as f32;
    if largest < 65536.0 && largest * largest.recip() == 1.0 {
        code * largest.recip()
    } else {
        code / largest
    }
}

fn power_of_two(exponent: Int) -> Float {
    ((exponent + 127) << 23).as_float()
}

fn pack_channel(numeric: Numeric, channel: Channel, pattern: Int) -> Int {
    let bits = u32::from(channel.bits);
    if bits >= 32 {
        return pattern;
    }
    let value = pattern.as_float();
    let all = ones(bits);
    let positive = ones(bits - 1);
    let number = || value.is_nan().select(Float::from(0.0), value);
    match numeric {
        Numeric::Uint => pattern.min_u(all),
        Numeric::Sint => pattern.clamp_s(!positive, positive) & all,
        Numeric::Unorm => (value.clamp(0.0, 1.0) * all as f32).round_to_int(),
        Numeric::Snorm => (number().clamp(-1.0, 1.0) * positive as f32).round_to_int() & all,
        Numeric::Uscaled => value.clamp(0.0, all as f32).round_to_int(),
        Numeric::Sscaled => number().clamp(!positive as f32, positive as f32).round_to_int() & all,
        Numeric::Srgb => srgb::encode(value),
        Numeric::Sfloat => value.to_half(),
        Numeric::Ufloat => pack_small_float(value, bits),
    }
}

/// The bits of a small float's exponent, which lie above its mantissa. It has no sign.
const SMALL_EXPONENT: u32 = 5;
/// Added to that exponent in a float's place, this gives the same value, and this the greatest exponent to infinity.
const SAME_VALUE: u32 = (127 - 15) << 23;
const SAME_INFINITY: u32 = (255 - 31) << 23;
/// The least normal small float.
const SMALL_NORMAL: f32 = 1.0 / 16384.0;

/// The bits of a float's mantissa that a small float of this many bits lacks.
fn dropped_bits(bits: u32) -> u32 {
    23 - (bits - SMALL_EXPONENT)
}

/// No step makes a subnormal float, so the result does not depend on whether those are flushed.
fn unpack_small_float(word: Int, shift: u32, bits: u32) -> Float {
    let place = dropped_bits(bits);
    let moved = if place >= shift {
        word << (place - shift)
    } else {
        word >> (shift - place)
    };
    let large = (moved & (ones(bits) << place) | SAME_INFINITY).as_float();
    let scale = f32::from_bits((127 << 23) + SAME_VALUE - SAME_INFINITY);
    // Each reading is the smaller where it is the right one.
    let as_subnormal = large.mul_add(2.0 * scale, -SMALL_NORMAL);
    (large * scale).min(as_subnormal)
}

/// Finite values stay finite, and a NaN stays one.
fn pack_small_float(value: Float, bits: u32) -> Int {
    let dropped = dropped_bits(bits);
    let value = Float::from(0.0).max(value).abs();
    // Each form is the greater where it is the right one. The first also sets the top bit of a NaN's mantissa.
    let as_subnormal = value.mul_add(0.5, 0.5 * SMALL_NORMAL);
    let float = as_subnormal.to_bits().max_s(value.to_bits());
    let greatest = ones(bits) - (1 << (bits - SMALL_EXPONENT));
    let finite = (float + (1 << (dropped - 1)) - SAME_VALUE).min_s(greatest << dropped);
    finite.max_s(float - SAME_INFINITY) >> dropped
}

/// "RGB to Shared Exponent Conversion" in the specification.
fn pack_shared_exponent(texel: Texel) -> Int {
    let [red, green, blue, _] = texel.map(|channel| channel.as_float().clamp(0.0, 65408.0));
    // Rounding the largest mantissa to 9 bits may carry into the exponent.
    let exponent = (((red.max(green).max(blue).to_bits() + 0x4000) >> 23) - 111).max_s(0);
    let mantissa = |channel: Float| ((channel * power_of_two(25 - exponent)).to_int_s() + 1) >> 1;
    mantissa(red) | mantissa(green) << 9 | mantissa(blue) << 18 | exponent << 27
}
