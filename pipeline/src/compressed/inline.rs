//! Generators that decode one texel of a BC1 to BC5 block in each lane, after the chapters "S3TC Compressed Texture
//! Image Formats" and "RGTC Compressed Texture Image Formats" of the Khronos Data Format Specification.
//!
//! Each 8 bytes of such a block are two endpoints, and an index for every texel that selects a mixture of the two.
//! Both endpoints, and both of their weights, are kept in the halves of one word, so a mixture is one instruction.

use reactor::{Bool, Int};

use crate::format::{Codec, Format, Numeric, TexelLayout};

const ZERO: u8 = Int::ZERO_BYTE;
const OPAQUE: u32 = 0xff00_0000;

/// Gives the word of the decoded texel, from the words of its block and its number there.
pub type Decoder = fn(&[Int], Int) -> Int;

/// The generator for a format, if generated code decodes it.
pub fn decoder(format: &Format) -> Option<Decoder> {
    let TexelLayout::Compressed { codec, .. } = format.layout else {
        return None;
    };
    let signed = format.numeric == Numeric::Snorm;
    Some(match codec {
        Codec::Bc1Rgb => |block, texel| bc1(block, texel).color | OPAQUE,
        Codec::Bc1Rgba => |block, texel| bc1(block, texel).with_alpha(),
        Codec::Bc2 => |block, texel| four_colors(&block[2..], texel) | explicit_alpha(block, texel) << 24,
        Codec::Bc3 => |block, texel| four_colors(&block[2..], texel) | channel(block, texel, Channel::Alpha) << 24,
        Codec::Bc4 if signed => |block, texel| channel(block, texel, Channel::Signed),
        Codec::Bc4 => |block, texel| channel(block, texel, Channel::Unsigned),
        Codec::Bc5 if signed => |block, texel| two_channels(block, texel, Channel::Signed),
        Codec::Bc5 => |block, texel| two_channels(block, texel, Channel::Unsigned),
        _ => return None,
    })
}

/// The weights of the endpoints in twelfths, as a hexadecimal digit for each index: those of the first endpoint in the
/// low half, and those of the second in the high half.
const FOUR_COLORS: u32 = 0x84c0_480c;
/// The same where index 2 is the mean, and index 3 is transparent black.
const THREE_COLORS: u32 = 0x06c0_060c;

/// What takes twelfths of 5 and 6-bit endpoints to the nearest byte, in 32768ths.
const SCALE_5_BITS: u32 = (255u32 << 15).div_ceil(12 * 31);
const SCALE_6_BITS: u32 = (255u32 << 15).div_ceil(12 * 63);

/// A mixture of two 5:6:5 endpoints.
struct Mixture {
    /// Red, green and blue in the low three bytes.
    color: Int,
    transparent: Bool,
}

impl Mixture {
    fn new(block: &[Int], texel: Int, weight_table: Int) -> Mixture {
        let endpoints = block[0];
        let indices = block[1];
        let index = indices >> (texel * 2) & 3;
        let weights = weight_table >> (index * 4) & 0x000f_000f;
        let red = endpoints.shr_u16(11).mul_add16(weights);
        let green = (endpoints >> 5 & 0x003f_003f).mul_add16(weights);
        let blue = (endpoints & 0x001f_001f).mul_add16(weights);
        let red_and_blue = (red | blue << 16).mul_round16(SCALE_5_BITS * 0x0001_0001);
        Mixture {
            color: red_and_blue | green.mul_round16(SCALE_6_BITS) << 8,
            transparent: weights.eq(0),
        }
    }

    fn with_alpha(self) -> Int {
        self.transparent.select(Int::from(0), self.color | OPAQUE)
    }
}

/// The order of a BC1 block's endpoints tells how many colours it has.
fn bc1(block: &[Int], texel: Int) -> Mixture {
    let has_four = (block[0] & 0xffff).gt_s(block[0] >> 16);
    Mixture::new(block, texel, has_four.select(Int::from(FOUR_COLORS), THREE_COLORS))
}

fn four_colors(block: &[Int], texel: Int) -> Int {
    Mixture::new(block, texel, FOUR_COLORS.into()).color
}

/// BC2 has four bits of alpha for each texel.
fn explicit_alpha(block: &[Int], texel: Int) -> Int {
    let alpha = texel.lt_s(8).select(block[0], block[1]) >> ((texel & 7) * 4) & 15;
    alpha | alpha << 4
}

/// The kinds of block that hold one channel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    /// That of BC3, whose mixtures round up only from six sevenths or four fifths.
    Alpha,
    Unsigned,
    Signed,
}

/// The weight of the second endpoint in sevenths, as a hexadecimal digit for each index.
const SEVENTHS: u32 = 0x6543_2170;
/// The same in fifths. Indices 6 and 7 then stand for the least and the greatest value.
const FIFTHS: u32 = 0x0043_2150;

/// The byte of one channel.
fn channel(block: &[Int], texel: Int, kind: Channel) -> Int {
    let endpoints = block[0].shuffle_bytes([0, ZERO, 1, ZERO]);
    // Signed numbers are mixed with 128 added, and -128 counts as -127.
    let (sign, least) = if kind == Channel::Signed {
        (0x80u32, 1u32)
    } else {
        (0, 0)
    };
    let endpoints = if sign == 0 {
        endpoints
    } else {
        (endpoints ^ 0x0080_0080).max_u16(0x0001_0001)
    };
    let in_sevenths = (endpoints & 0xffff).gt_s(endpoints >> 16);
    let either = |sevenths: u32, fifths: u32| in_sevenths.select(Int::from(sevenths), fifths);

    let eight_indices = texel.lt_s(8).select(block[0] >> 16 | block[1] << 16, block[1] >> 8);
    let index = eight_indices >> ((texel & 7) * 3) & 7;
    let second_weight = either(SEVENTHS, FIFTHS) >> (index * 4) & 7;
    let first_weight = either(7, 5) - second_weight;
    let sum = endpoints.mul_add16(first_weight | second_weight << 16);
    let rounding = if kind == Channel::Alpha {
        Int::from(1)
    } else {
        either(3, 2)
    };
    let mixture = (sum + rounding).mul_high_u16(either(65536u32.div_ceil(7), 65536u32.div_ceil(5)));

    let extreme = index.eq(6).select(Int::from(least), 255);
    (in_sevenths | index.lt_s(6)).select(mixture, extreme) ^ sign
}

fn two_channels(block: &[Int], texel: Int, kind: Channel) -> Int {
    channel(block, texel, kind) | channel(&block[2..], texel, kind) << 8
}
