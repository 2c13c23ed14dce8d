//! Compressed images: what their blocks decode to, and that samplers see every way of writing them.

use bytemuck::Pod;
use swiftlet_tests::*;
use vk::{Format, ImageCreateFlags as Flags};

/// The texels of a view as a shader fetches them, scaled and rounded.
fn fetch(gpu: &Gpu, image: Image, scale: u32) -> Vec<[i32; 4]> {
    let vk::Extent3D { width, height, .. } = image.info.extent;
    let shader = comp(&format!(
        "layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) buffer Out {{ ivec4 texels[]; }};
        void main() {{
            ivec2 at = ivec2(gl_WorkGroupID);
            texels[at.y * gl_NumWorkGroups.x + at.x] = ivec4(round(texelFetch(image, at, 0) * {scale}));
        }}"
    ));
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::REPEAT));
    let out = gpu.zeroed((width * height * 16) as usize);
    gpu.run_compute(&shader, &[image.sampled(sampler), out.storage()], [width, height, 1]);
    out.read()
}

fn decode<T: Pod>(format: Format, [width, height]: [u32; 2], blocks: &[T], scale: u32) -> Vec<[i32; 4]> {
    let gpu = Gpu::new();
    fetch(&gpu, gpu.image(format, width, height).write(blocks), scale)
}

/// A BC1 block of one 5:6:5 colour.
fn bc1(color: u32) -> [u32; 2] {
    [color, 0]
}

#[test]
fn blocks_hang_over_the_edges() {
    let texels = decode(Format::BC1_RGB_UNORM_BLOCK, [5, 5], &[0xF800, 0x07E0, 0x001F, 0xFFFF].map(bc1), 1);
    assert_eq!([3, 4, 20, 24].map(|index| texels[index]), [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1], [1; 4]]);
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
    let expected = [[138, 70, 36, 255], [128, 60, 26, 255], [64, 81, 255, 255], [64, 81, 255, 255]];
    assert_eq!(decode(Format::ETC2_R8G8B8_UNORM_BLOCK, [4, 1], &block, 255), expected);
}

#[test]
fn eac_keeps_eleven_bits() {
    // Base 100 with multiplier 0 and table 0; the first two texels of the row have the modifiers -3 and 14.
    let block = 0x6400_000E_0000_0000u64.to_be_bytes();
    let red = |format, scale| decode(format, [2, 1], &block, scale).iter().map(|texel| texel[0]).collect::<Vec<_>>();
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
    assert_eq!(fetch(&gpu, image.viewed(|view| view.format(Format::BC4_SNORM_BLOCK)), 127)[0][0], -80);
}

#[test]
fn a_copy_from_an_uncompressed_image_is_decoded() {
    let gpu = Gpu::new();
    let blocks = gpu.image(Format::R32G32_UINT, 1, 1).write(&bc1(0x001F));
    let image = gpu.image(Format::BC1_RGB_UNORM_BLOCK, 8, 1).write(&[bc1(0xF800); 2]);
    let whole = blocks.region(vk::ImageAspectFlags::COLOR, 0);
    let region =
        vk::ImageCopy::default().src_subresource(whole.image_subresource).dst_subresource(whole.image_subresource);
    let region = [region.dst_offset(vk::Offset3D { x: 4, y: 0, z: 0 }).extent(whole.image_extent)];
    let general = vk::ImageLayout::GENERAL;
    // SAFETY: recording.
    gpu.submit(|cmd| unsafe {
        cmd.device.cmd_copy_image(cmd.raw, blocks.handle, general, image.handle, general, &region)
    });
    assert_eq!(fetch(&gpu, image, 1)[3..5], [[1, 0, 0, 1], [0, 0, 1, 1]]);
}

/// A BC1 image, and a view of its blocks.
fn writable(gpu: &Gpu) -> (Image<'_>, Image<'_>) {
    use vk::ImageUsageFlags as Usage;
    let flags = Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE | Flags::BLOCK_TEXEL_VIEW_COMPATIBLE;
    let usage = Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT;
    let image = gpu.image_with(image_info(Format::BC1_RGB_UNORM_BLOCK, 4, 4).flags(flags).usage(usage));
    let mut blocks = image.viewed(|view| view.format(Format::R32G32_UINT));
    blocks.info = image_info(Format::R32G32_UINT, 1, 1);
    (image, blocks)
}

#[test]
fn blocks_stored_by_a_shader_are_decoded() {
    let gpu = Gpu::new();
    let (image, blocks) = writable(&gpu);
    let shader = comp(
        "layout(binding = 0, rg32ui) uniform uimage2D blocks;
        void main() { imageStore(blocks, ivec2(0), uvec4(0x07E0, 0, 0, 0)); }",
    );
    gpu.run_compute(&shader, &[blocks.storage()], [1, 1, 1]);
    assert_eq!(fetch(&gpu, image, 1), [[0, 1, 0, 1]; 16]);
}

#[test]
fn blocks_drawn_as_an_attachment_are_decoded() {
    let gpu = Gpu::new();
    let (image, blocks) = writable(&gpu);
    let (pass, shader) =
        (Pass::new(&[blocks]), frag("layout(location = 0) out uvec2 block; void main() { block = uvec2(31, 0); }"));
    gpu.run_draw(&pass, &Graphics::new(&pass, &[&fullscreen(), &shader]), &[], 3);
    assert_eq!(fetch(&gpu, image, 1), [[0, 0, 1, 1]; 16]);
}

#[test]
fn a_zero_initialised_image_reads_as_blocks_of_zeros() {
    let gpu = Gpu::new();
    let zeroed = vk::ImageLayout::from_raw(1_000_620_000);
    let image = gpu.image_with(image_info(Format::BC1_RGB_UNORM_BLOCK, 1, 1).initial_layout(zeroed));
    assert_eq!(fetch(&gpu, image, 1), [[0, 0, 0, 1]]);
}
