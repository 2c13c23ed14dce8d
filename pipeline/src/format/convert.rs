//! Generators that convert between a texel's words and its channels.

use reactor::Int;
use smallvec::SmallVec;

use super::Format;

/// Red, green, blue and alpha as 32-bit patterns: integers if [`Format::is_integer`], and floats otherwise.
pub type Texel = [Int; 4];

/// Converts a texel's words to channels. Missing channels are 0, or 1 for alpha; sRGB is decoded. Bits beyond the
/// texel's size are ignored, and channels that the caller does not use cost nothing.
///
/// The format has one plane and is not compressed. Of a 64-bit channel the result is the low word.
pub fn unpack(_format: &Format, _words: &[Int]) -> Texel {
    todo!()
}

/// Converts channels to a texel's words, clamping and rounding to nearest; sRGB is encoded. Unused bits are 0.
pub fn pack(_format: &Format, _texel: Texel) -> SmallVec<[Int; 4]> {
    todo!()
}

/// For each word of a texel, the bits that belong to a set of channels (red in bit 0).
pub fn channel_mask(format: &Format, channels: u8) -> [u32; 4] {
    let fields = format.channels.iter().enumerate().filter(|(index, _)| channels >> index & 1 != 0);
    let mask =
        fields.fold(0u128, |mask, (_, field)| mask | ((1u128 << field.bits) - 1).unbounded_shl(field.offset.into()));
    bytemuck::cast(mask)
}
