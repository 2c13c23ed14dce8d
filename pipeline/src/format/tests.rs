use ash::vk::{self, Format as F, FormatFeatureFlags2 as Features};
use reactor::{Float, Int, Long, compile};

use super::memory::{load_texel, store_texel};
use super::reference::{self, Random};
use super::*;

fn row(format: F) -> &'static Format {
    Format::of(format).unwrap()
}

#[test]
fn names_give_layouts() {
    let fields = |format| row(format).channels.map(|channel| (channel.offset, channel.bits));
    assert_eq!(fields(F::B8G8R8A8_SRGB), [(16, 8), (8, 8), (0, 8), (24, 8)]);
    assert_eq!(
        fields(F::A2R10G10B10_UINT_PACK32),
        [(20, 10), (10, 10), (0, 10), (30, 2)]
    );
    assert_eq!(
        fields(F::B10G11R11_UFLOAT_PACK32),
        [(0, 11), (11, 11), (22, 10), (0, 0)]
    );
    assert_eq!(fields(F::A8_UNORM_KHR), [(0, 0), (0, 0), (0, 0), (0, 8)]);
    assert_eq!(fields(F::X8_D24_UNORM_PACK32)[0], (0, 24));
    assert_eq!(fields(F::R10X6_UNORM_PACK16)[0], (6, 10));
    assert_eq!(
        fields(F::B12X4G12X4R12X4G12X4_422_UNORM_4PACK16),
        [(36, 12), (20, 12), (4, 12), (0, 0)]
    );
    let block = |format| (row(format).bytes, row(format).block);
    assert_eq!(block(F::R64G64B64A64_SFLOAT), (32, [1, 1]));
    assert_eq!(block(F::ASTC_10X6_SRGB_BLOCK), (16, [10, 6]));
    assert_eq!(block(F::EAC_R11_SNORM_BLOCK), (8, [4, 4]));
    assert_eq!(block(F::G8B8G8R8_422_UNORM), (4, [2, 1]));
    assert_eq!(
        row(F::D24_UNORM_S8_UINT).aspect(vk::ImageAspectFlags::DEPTH).vk,
        F::X8_D24_UNORM_PACK32
    );
    assert_eq!(
        row(F::D32_SFLOAT_S8_UINT).aspect(vk::ImageAspectFlags::STENCIL).vk,
        F::S8_UINT
    );
    let planar = row(F::G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16);
    assert_eq!(
        (planar.plane(1).vk, planar.plane_divisor(1)),
        (F::R10X6G10X6_UNORM_2PACK16, [2, 1])
    );
}

#[test]
fn every_row_is_found() {
    assert!(
        Format::all()
            .iter()
            .all(|format| Format::of(format.vk) == Format::from_id(format.id))
    );
    assert!((1..=184).all(|value| Format::of(F::from_raw(value)).is_some()));
    assert_eq!(Format::of(F::UNDEFINED), None);
}

#[test]
fn features_follow_layouts() {
    let has = |format, features| row(format).image_features().contains(features);
    assert!(has(
        F::B8G8R8A8_SRGB,
        Features::COLOR_ATTACHMENT_BLEND | Features::STORAGE_IMAGE
    ));
    assert!(!has(F::BC1_RGB_SRGB_BLOCK, Features::STORAGE_IMAGE));
    assert!(
        has(F::R32_UINT, Features::STORAGE_IMAGE_ATOMIC) && !has(F::R32_UINT, Features::SAMPLED_IMAGE_FILTER_LINEAR)
    );
    assert!(
        row(F::R32G32B32_SFLOAT)
            .buffer_features()
            .contains(Features::VERTEX_BUFFER)
    );
}

#[test]
fn every_format_unpacks_as_the_reference_and_packs_back() {
    const LANES: usize = 16;
    let single = |format: &&Format| {
        matches!(
            format.layout,
            TexelLayout::Plain | TexelLayout::SharedExponent | TexelLayout::DepthStencil { .. }
        )
    };
    let mut random = Random(1);
    for format in Format::all()
        .iter()
        .filter(single)
        .filter(|it| it.plane_count() == 1 && it.widest_channel() < 64)
    {
        let routine = compile(format.name, LANES, |[input, channels, output]: [Long; 3]| {
            let offset = reactor::lane_index() * format.bytes;
            let texel = unpack(format, &load_texel(input.at(offset), format.bytes));
            (0..4).for_each(|channel| channels.at(channel * 4 * LANES).consecutive().store(texel[channel]));
            store_texel(output.at(offset), format.bytes, &pack(format, texel));
        })
        .unwrap();
        for round in 0..40 {
            let size = format.bytes as usize;
            let input: Vec<u8> = (0..LANES * size)
                .map(|_| if round == 0 { 255 } else { random.bits() as u8 })
                .collect();
            let (mut channels, mut output) = ([[0u32; LANES]; 4], vec![0u8; input.len()]);
            // SAFETY: each buffer holds what the routine touches for one texel a lane.
            unsafe {
                routine.call([
                    input.as_ptr() as u64,
                    channels.as_mut_ptr() as u64,
                    output.as_mut_ptr() as u64,
                ])
            };
            for lane in 0..LANES {
                let [expected, again] = [&input, &output].map(|bytes| reference::decode(format, &bytes[lane * size..]));
                for (channel, &expected) in expected.iter().enumerate() {
                    let unpacked = reference::number(format, channels[channel][lane]);
                    let slack = match () {
                        () if expected == 1.0 || !expected.is_finite() => 0.0,
                        () if format.is_srgb() => 1.1e-4,
                        () => expected.abs() * 1.3e-7,
                    };
                    let near = |value: f64, slack| {
                        value == expected || (value - expected).abs() <= slack || value.is_nan() && expected.is_nan()
                    };
                    assert!(
                        near(unpacked, slack),
                        "{} unpacks {expected} as {unpacked}",
                        format.name
                    );
                    assert!(
                        near(again[channel], 0.0),
                        "{} packs {expected} as {}",
                        format.name,
                        again[channel]
                    );
                }
            }
        }
    }
}

#[test]
fn srgb_round_trips_and_rounds_to_within_a_tenth_of_a_code() {
    let routine = compile("srgb", 4, |[code, linear]: [Long; 2]| {
        reactor::ret(Long::join(
            srgb::encode(srgb::decode(code.low())),
            srgb::encode(linear.low().as_float()),
        ));
    })
    .unwrap();
    for step in 0..=0x10000u64 {
        let linear = (step as f32 / 65536.0).powi(2);
        // SAFETY: the routine touches no memory.
        let result = unsafe { routine.call([step % 256, linear.to_bits().into()]) };
        assert_eq!(result as u32 as u64, step % 256);
        assert!(
            ((result >> 32) as f64 - reference::srgb_from_linear(linear.into()) * 255.0).abs() < 0.6,
            "{linear}"
        );
    }
    reactor::Function::build("ends", 4, |[]: [Long; 0]| {
        assert_eq!(
            [0, 255]
                .map(|code| srgb::decode(Int::from(code)))
                .map(Float::as_constant),
            [Some(0.0), Some(1.0)]
        );
    });
}

#[test]
fn clear_values_clamp_and_round() {
    let packed = |format, value: [f32; 4]| pack_clear_value(row(format), value.map(f32::to_bits))[0];
    assert_eq!(packed(F::R8G8B8A8_UNORM, [-1.0, 0.5, 2.0, f32::NAN]), 0x00ff_8000);
    assert_eq!(packed(F::R8G8B8A8_SNORM, [-2.0, 0.5, 2.0, f32::NAN]), 0x007f_4081);
    assert_eq!(packed(F::B8G8R8A8_SRGB, [0.5, 0.0, 1.0, 0.5]), 0x80bc_00ff);
    assert_eq!(
        packed(F::B10G11R11_UFLOAT_PACK32, [1e9, -1.0, f32::INFINITY, 0.0]),
        0x7bf | 0x3e0 << 22
    );
    assert_eq!(
        packed(F::E5B9G9R9_UFLOAT_PACK32, [0.9999, 0.5, 0.0, 0.0]),
        256 | 128 << 9 | 16 << 27
    );
    assert_eq!(packed(F::X8_D24_UNORM_PACK32, [1.0; 4]), 0xff_ffff);
    assert_eq!(
        pack_clear_value(row(F::R8G8_SINT), [-300i32 as u32, 300, 0, 0])[0],
        0x7f80
    );
}

#[test]
fn small_floats_keep_every_code_and_round_to_the_nearest() {
    let format = row(F::B10G11R11_UFLOAT_PACK32);
    let routine = compile("small floats", 4, |[word, value]: [Long; 2]| {
        let packed = pack(format, [value.low(); 4])[0] & 0x7ff;
        reactor::ret(Long::join(unpack(format, &[word.low()])[0], packed));
    })
    .unwrap();
    // SAFETY: the routine touches no memory.
    let run = |word: u64, value: f32| unsafe { routine.call([word, value.to_bits().into()]) };
    let value = |code: u64| half::f16::from_bits(code as u16 * 16).to_f32();
    let packed = |value: f32| run(0, value) >> 32;
    const INFINITY: u64 = 0x7c0;
    for code in 0..=INFINITY {
        assert_eq!(run(code | !0x7ff, 0.0) as u32, value(code).to_bits());
        assert_eq!(packed(value(code)), code);
    }
    for code in 0..INFINITY - 1 {
        let between = |part: f32| value(code) + (value(code + 1) - value(code)) * part;
        assert_eq!([0.499, 0.501].map(between).map(packed), [code, code + 1]);
    }
    assert_eq!([f32::MAX, -0.0, f32::NEG_INFINITY].map(packed), [INFINITY - 1, 0, 0]);
    assert!(
        [f32::NAN, f32::from_bits(0xff80_0001)]
            .map(packed)
            .iter()
            .all(|&code| code > INFINITY)
    );
}
