//! BC2 to BC7 blocks, built from their fields, against the texels that the Khronos Data Format Specification gives.

use swiftlet_tests::*;
use vk::Format;

use super::{decode, fetch_floats};

/// A block that is filled from its lowest bit.
#[derive(Default)]
struct Bits {
    block: u128,
    length: u32,
}

impl Bits {
    fn put(&mut self, value: i32, bits: u32) {
        self.block |= (value as u128 & ((1 << bits) - 1)).unbounded_shl(self.length);
        self.length += bits;
    }

    fn finish(self) -> u128 {
        assert_eq!(self.length, 128);
        self.block
    }
}

/// From blue to red, with indices that count along each row. In BC1 this order of endpoints would give three colours.
const COLOR_BLOCK: u64 = 0xE4E4_E4E4_F800_001F;
const COLORS: [[i32; 3]; 4] = [[0, 0, 255], [255, 0, 0], [85, 0, 170], [170, 0, 85]];

fn color_with_alpha(texel: usize, alpha: i32) -> [i32; 4] {
    let [red, green, blue] = COLORS[texel % 4];
    [red, green, blue, alpha]
}

/// Two endpoints, and the value of each index.
type Channel = ([i32; 2], [i32; 8]);

const UNSIGNED: [Channel; 2] = [
    ([210, 70], [210, 70, 190, 170, 150, 130, 110, 90]),
    ([50, 200], [50, 200, 80, 110, 140, 170, 0, 255]),
];
const SIGNED: [Channel; 2] = [
    ([70, -70], [70, -70, 50, 30, 10, -10, -30, -50]),
    ([-128, 123], [-127, 123, -77, -27, 23, 73, -127, 127]),
];

/// The indices of a channel's texels count up to 7, and down again.
fn channel_index(texel: usize) -> usize {
    texel.min(15 - texel)
}

fn channel_block((endpoints, _): Channel) -> u64 {
    let mut bits = Bits::default();
    endpoints.into_iter().for_each(|endpoint| bits.put(endpoint, 8));
    (0..16).for_each(|texel| bits.put(channel_index(texel) as i32, 3));
    bits.block as u64
}

fn texels(texel: impl Fn(usize) -> [i32; 4]) -> Vec<[i32; 4]> {
    (0..16).map(texel).collect()
}

#[test]
fn bc1_has_three_or_four_colours() {
    let swapped = 0xE4E4_E4E4_001F_F800u64;
    let row = decode(Format::BC1_RGBA_UNORM_BLOCK, [8, 1], &[COLOR_BLOCK, swapped], 255);
    assert_eq!(
        row[..4],
        [[0, 0, 255, 255], [255, 0, 0, 255], [128, 0, 128, 255], [0; 4]]
    );
    assert_eq!(
        row[4..],
        [[255, 0, 0, 255], [0, 0, 255, 255], [170, 0, 85, 255], [85, 0, 170, 255]]
    );
}

#[test]
fn bc2_has_four_bits_of_alpha() {
    let block = [0xFEDC_BA98_7654_3210, COLOR_BLOCK];
    let expected = texels(|texel| color_with_alpha(texel, 17 * texel as i32));
    assert_eq!(decode(Format::BC2_UNORM_BLOCK, [4, 4], &block, 255), expected);
}

#[test]
fn bc3_interpolates_alpha() {
    for alpha in UNSIGNED {
        let expected = texels(|texel| color_with_alpha(texel, alpha.1[channel_index(texel)]));
        assert_eq!(
            decode(
                Format::BC3_UNORM_BLOCK,
                [4, 4],
                &[channel_block(alpha), COLOR_BLOCK],
                255
            ),
            expected
        );
    }
}

#[test]
fn srgb_applies_to_the_interpolated_colour_and_not_to_alpha() {
    // 85 and 170 stand for 0.0908 and 0.4020, and the third texel's alpha is 190 of 255.
    let block = [channel_block(UNSIGNED[0]), COLOR_BLOCK];
    assert_eq!(
        decode(Format::BC3_SRGB_BLOCK, [4, 1], &block, 1000)[2],
        [91, 0, 402, 745]
    );
}

#[test]
fn bc4_and_bc5_interpolate_in_sevenths_or_fifths() {
    let cases = [
        (Format::BC4_UNORM_BLOCK, Format::BC5_UNORM_BLOCK, UNSIGNED, 255),
        (Format::BC4_SNORM_BLOCK, Format::BC5_SNORM_BLOCK, SIGNED, 127),
    ];
    for (bc4, bc5, [first, second], one) in cases {
        for [red, green] in [[first, second], [second, first]] {
            let expected = texels(|texel| [red.1[channel_index(texel)], 0, 0, one]);
            assert_eq!(decode(bc4, [4, 4], &[channel_block(red)], one as u32), expected);
            let expected = texels(|texel| [red.1[channel_index(texel)], green.1[channel_index(texel)], 0, one]);
            assert_eq!(
                decode(bc5, [4, 4], &[red, green].map(channel_block), one as u32),
                expected
            );
        }
    }
}

/// The mixture that an index of so many bits selects. Its weight is the nearest number of 64ths.
fn interpolate([first, second]: [i32; 2], index: i32, bits: u32) -> i32 {
    let last = (1 << bits) - 1;
    let weight = (64 * index + last / 2) / last;
    (first * (64 - weight) + second * weight + 32) >> 6
}

/// The value of a half that is not infinite, from its bits without the sign.
fn half_value(bits: i32) -> f32 {
    let exponent = bits >> 10;
    let mantissa = bits & 1023;
    let significand = if exponent == 0 { mantissa } else { 1024 + mantissa };
    significand as f32 * 2f32.powi(exponent.max(1) - 25)
}

/// One channel of a BC6H texel with a 4-bit index.
fn bc6h_channel(endpoints: [i32; 2], precision: u32, signed: bool, index: i32) -> f32 {
    let bits = precision - u32::from(signed);
    let full = if signed { 1 << 15 } else { 1 << 16 };
    let widen = |endpoint: i32| match endpoint.abs() {
        0 => 0,
        magnitude if magnitude >= (1 << bits) - 1 => endpoint.signum() * (full - 1),
        magnitude => endpoint.signum() * ((magnitude * full + full / 2) >> bits),
    };
    let mixture = interpolate(endpoints.map(widen), index, 4);
    half_value(mixture.abs() * 31 / if signed { 32 } else { 64 }) * mixture.signum() as f32
}

#[test]
fn bc6h_interpolates_the_bits_of_halves() {
    let gpu = Gpu::new();
    // With 10 bits both endpoints are stored. With 11, the second is a difference of 9 bits.
    let cases = [
        (false, 10, [[0, 1023], [495, 600], [700, 3]]),
        (true, 10, [[-511, 511], [247, -300], [0, 100]]),
        (false, 11, [[1500, 1300], [100, 355], [1024, 1023]]),
        (true, 11, [[-900, -1000], [-50, 120], [1000, 800]]),
    ];
    for (signed, precision, channels) in cases {
        let mut bits = Bits::default();
        bits.put(if precision == 10 { 0b00011 } else { 0b00111 }, 5);
        channels.into_iter().for_each(|[first, _]| bits.put(first, 10));
        for [first, second] in channels {
            if precision == 10 {
                bits.put(second, 10);
            } else {
                bits.put(second - first, 9);
                bits.put(first >> 10, 1);
            }
        }
        (0..16).for_each(|texel| bits.put(texel, if texel == 0 { 3 } else { 4 }));
        let format = if signed {
            Format::BC6H_SFLOAT_BLOCK
        } else {
            Format::BC6H_UFLOAT_BLOCK
        };
        let texel = |index| {
            let [red, green, blue] = channels.map(|endpoints| bc6h_channel(endpoints, precision, signed, index));
            [red, green, blue, 1.0]
        };
        let image = gpu.image(format, 4, 4).write(&[bits.finish()]);
        assert_eq!(
            fetch_floats(&gpu, image),
            Vec::from_iter((0..16).map(texel)),
            "{format:?} with {precision} bits"
        );
    }
    assert_eq!(
        [0, 15].map(|index| bc6h_channel([495, 1023], 10, false, index)),
        [1.0, 65504.0]
    );
}

/// For each BC7 mode: its subsets; the bits of its partition, rotation and index selection; those of a colour and an
/// alpha channel; the endpoints that share a lowest bit, or 0 if they have none; and the bits of its two indices.
const BC7_MODES: [[u32; 9]; 8] = [
    [3, 4, 0, 0, 4, 0, 1, 3, 0],
    [2, 6, 0, 0, 6, 0, 2, 3, 0],
    [3, 6, 0, 0, 5, 0, 0, 2, 0],
    [2, 6, 0, 0, 7, 0, 1, 2, 0],
    [1, 0, 2, 1, 5, 6, 0, 2, 3],
    [1, 0, 2, 0, 7, 8, 0, 2, 2],
    [1, 0, 0, 0, 7, 7, 1, 4, 0],
    [2, 6, 0, 0, 5, 5, 1, 2, 0],
];

/// Partition 0 of one, two and three subsets: each texel's subset, and the texels whose index is a bit shorter.
const BC7_PARTITIONS: [([usize; 16], &[usize]); 3] = [
    ([0; 16], &[0]),
    ([0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1], &[0, 15]),
    ([0, 0, 1, 1, 0, 0, 1, 1, 0, 2, 2, 1, 2, 2, 2, 2], &[0, 3, 15]),
];

/// A BC7 block with random fields, and its texels.
fn bc7_block(mode: usize, random: &mut fastrand::Rng) -> (u128, Vec<[i32; 4]>) {
    let [
        subsets,
        partition_bits,
        rotation_bits,
        selection_bits,
        color_bits,
        alpha_bits,
        sharing,
        index_bits @ ..,
    ] = BC7_MODES[mode];
    let (subset_of, anchors) = BC7_PARTITIONS[subsets as usize - 1];
    let mut bits = Bits::default();
    bits.put(1 << mode, mode as u32 + 1);
    bits.put(0, partition_bits);
    let mut field = |length: u32| {
        let value = random.i32(0..1 << length);
        bits.put(value, length);
        value
    };
    let rotation = field(rotation_bits) as usize;
    let selection = field(selection_bits) as usize;
    let channel_bits = [color_bits, color_bits, color_bits, alpha_bits];
    let stored = channel_bits.map(|length| Vec::from_iter((0..2 * subsets).map(|_| field(length))));
    let lowest_bits = Vec::from_iter((0..(2 * subsets).checked_div(sharing).unwrap_or(0)).map(|_| field(1)));
    let indices = index_bits.map(|length| {
        Vec::from_iter((0..16).map(|texel| field(length.saturating_sub(anchors.contains(&texel).into()))))
    });

    let endpoint = |channel: usize, number: usize| {
        let (value, length) = match (channel_bits[channel], sharing) {
            (0, _) => return 255,
            (length, 0) => (stored[channel][number], length),
            (length, _) => (
                stored[channel][number] << 1 | lowest_bits[number / sharing as usize],
                length + 1,
            ),
        };
        value << (8 - length) | value >> (2 * length - 8)
    };
    let expected = texels(|texel| {
        let mut color = [0, 1, 2, 3].map(|channel| {
            let set = if index_bits[1] == 0 {
                0
            } else {
                usize::from(channel == 3) ^ selection
            };
            let endpoints = [0, 1].map(|end| endpoint(channel, 2 * subset_of[texel] + end));
            interpolate(endpoints, indices[set][texel], index_bits[set])
        });
        color.swap(3, (rotation + 3) % 4);
        color
    });
    (bits.finish(), expected)
}

#[test]
fn bc7_decodes_each_of_its_modes() {
    let mut random = fastrand::Rng::with_seed(7);
    let (blocks, expected): (Vec<_>, Vec<_>) = (0..128).map(|index| bc7_block(index % 8, &mut random)).unzip();
    let texels = decode(Format::BC7_UNORM_BLOCK, [4, 4 * 128], &blocks, 255);
    for (index, (texels, expected)) in texels.chunks(16).zip(expected).enumerate() {
        assert_eq!(texels, expected, "block {index}, of mode {}", index % 8);
    }
}
