//! What BC1, ETC2, EAC and ASTC blocks decode to, and how the format of a view changes that.

use swiftlet_tests::*;
use vk::{Format, ImageCreateFlags as Flags};

use super::{bc1, decode, fetch};

#[test]
fn blocks_hang_over_the_edges() {
    let texels = decode(
        Format::BC1_RGB_UNORM_BLOCK,
        [5, 5],
        &[0xF800, 0x07E0, 0x001F, 0xFFFF].map(bc1),
        1,
    );
    assert_eq!(
        [3, 4, 20, 24].map(|index| texels[index]),
        [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1], [1; 4]]
    );
}

#[test]
fn only_bc1_with_alpha_has_transparent_texels() {
    let block = [0xFFFF_0000u32, u32::MAX];
    assert_eq!(decode(Format::BC1_RGB_UNORM_BLOCK, [1, 1], &block, 1), [[0, 0, 0, 1]]);
    assert_eq!(decode(Format::BC1_RGBA_UNORM_BLOCK, [1, 1], &block, 1), [[0; 4]]);
}

#[test]
fn an_etc2_block_has_two_halves() {
    // Individual mode, side by side: 0x8 0x4 0x2 with table 0 and 0x1 0x2 0xF with table 7. Texel 1 has index 3.
    let block = 0x8142_2F1C_0010_0010u64.to_be_bytes();
    let expected = [
        [138, 70, 36, 255],
        [128, 60, 26, 255],
        [64, 81, 255, 255],
        [64, 81, 255, 255],
    ];
    assert_eq!(decode(Format::ETC2_R8G8B8_UNORM_BLOCK, [4, 1], &block, 255), expected);
}

#[test]
fn eac_keeps_eleven_bits() {
    // Base 100 with multiplier 0 and table 0; the first two texels of the row have the modifiers -3 and 14.
    let block = 0x6400_000E_0000_0000u64.to_be_bytes();
    let red = |format, scale| {
        decode(format, [2, 1], &block, scale)
            .iter()
            .map(|texel| texel[0])
            .collect::<Vec<_>>()
    };
    assert_eq!(red(Format::EAC_R11_UNORM_BLOCK, 2047), [801, 818]);
    assert_eq!(red(Format::EAC_R11_SNORM_BLOCK, 1023), [797, 814]);
}

#[test]
fn astc_interpolates_and_marks_illegal_blocks() {
    // A grid of 4 by 4 two-bit weights, whose rows count from 0 to 3, between the luminances 0 and 255.
    let ramp = 0x2727_2727 << 96 | 255 << 25 | 0x42u128;
    let constant = 0x4040_3030_2020_1010_FFFF_FFFF_FFFF_FDFCu128;
    let texels = decode(Format::ASTC_4X4_UNORM_BLOCK, [12, 1], &[ramp, constant, 0], 255);
    assert_eq!(texels[..4], [0, 84, 171, 255].map(|grey| [grey, grey, grey, 255]));
    assert_eq!((texels[4], texels[8]), ([0x10, 0x20, 0x30, 0x40], [255, 0, 255, 255]));
}

#[test]
fn astc_decodes_to_halves_unless_the_view_is_srgb() {
    let gpu = Gpu::new();
    let image = gpu.image_with(image_info(Format::ASTC_4X4_SRGB_BLOCK, 1, 1).flags(Flags::MUTABLE_FORMAT));
    image.write(&[0x80FF_FFFF_0003_1237_FFFF_FFFF_FFFF_FDFCu128]);
    let linear = image.viewed(|view| view.format(Format::ASTC_4X4_UNORM_BLOCK));
    // A half has 11 significant bits.
    assert_eq!(fetch(&gpu, linear, 65536)[0], [0x1234, 3, 65536, 0x80E0]);
    assert_eq!(fetch(&gpu, image, 255)[0][2..], [255, 0x80]);
}

#[test]
fn a_signed_view_of_unsigned_blocks_decodes_them_as_signed() {
    let gpu = Gpu::new();
    let image = gpu.image_with(image_info(Format::BC4_UNORM_BLOCK, 1, 1).flags(Flags::MUTABLE_FORMAT));
    // Index 7 is white while the first endpoint is the smaller. As signed numbers it is the larger: 112 and -112.
    image.write(&[0x70u8, 0x90, 7, 0, 0, 0, 0, 0]);
    assert_eq!(fetch(&gpu, image, 255)[0][0], 255);
    assert_eq!(
        fetch(&gpu, image.viewed(|view| view.format(Format::BC4_SNORM_BLOCK)), 127)[0][0],
        -80
    );
}
