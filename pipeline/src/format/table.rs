//! The list of formats. A Vulkan format's name spells out its layout, so each row is only the name, and this module
//! reads the channels, block size and planes from it once.

use std::sync::LazyLock;

use ash::vk;
use rustc_hash::FxHashMap;

use super::{Channel, Codec, Format, Numeric, TexelLayout};

macro_rules! rows {
    ($($name:ident)*) => { &[$((vk::Format::$name, stringify!($name))),*] };
}

const ROWS: &[(vk::Format, &str)] = rows! {
    R4G4_UNORM_PACK8 R4G4B4A4_UNORM_PACK16 B4G4R4A4_UNORM_PACK16 R5G6B5_UNORM_PACK16 B5G6R5_UNORM_PACK16
    R5G5B5A1_UNORM_PACK16 B5G5R5A1_UNORM_PACK16 A1R5G5B5_UNORM_PACK16 A1B5G5R5_UNORM_PACK16_KHR A8_UNORM_KHR
    R8_UNORM R8_SNORM R8_USCALED R8_SSCALED R8_UINT R8_SINT R8_SRGB R8G8_UNORM R8G8_SNORM R8G8_USCALED R8G8_SSCALED
    R8G8_UINT R8G8_SINT R8G8_SRGB R8G8B8_UNORM R8G8B8_SNORM R8G8B8_USCALED R8G8B8_SSCALED R8G8B8_UINT R8G8B8_SINT
    R8G8B8_SRGB B8G8R8_UNORM B8G8R8_SNORM B8G8R8_USCALED B8G8R8_SSCALED B8G8R8_UINT B8G8R8_SINT B8G8R8_SRGB
    R8G8B8A8_UNORM R8G8B8A8_SNORM R8G8B8A8_USCALED R8G8B8A8_SSCALED R8G8B8A8_UINT R8G8B8A8_SINT R8G8B8A8_SRGB
    B8G8R8A8_UNORM B8G8R8A8_SNORM B8G8R8A8_USCALED B8G8R8A8_SSCALED B8G8R8A8_UINT B8G8R8A8_SINT B8G8R8A8_SRGB
    A8B8G8R8_UNORM_PACK32 A8B8G8R8_SNORM_PACK32 A8B8G8R8_USCALED_PACK32 A8B8G8R8_SSCALED_PACK32 A8B8G8R8_UINT_PACK32
    A8B8G8R8_SINT_PACK32 A8B8G8R8_SRGB_PACK32 A2R10G10B10_UNORM_PACK32 A2R10G10B10_SNORM_PACK32
    A2R10G10B10_USCALED_PACK32 A2R10G10B10_SSCALED_PACK32 A2R10G10B10_UINT_PACK32 A2R10G10B10_SINT_PACK32
    A2B10G10R10_UNORM_PACK32 A2B10G10R10_SNORM_PACK32 A2B10G10R10_USCALED_PACK32 A2B10G10R10_SSCALED_PACK32
    A2B10G10R10_UINT_PACK32 A2B10G10R10_SINT_PACK32 R16_UNORM R16_SNORM R16_USCALED R16_SSCALED R16_UINT R16_SINT
    R16_SFLOAT R16G16_UNORM R16G16_SNORM R16G16_USCALED R16G16_SSCALED R16G16_UINT R16G16_SINT R16G16_SFLOAT
    R16G16B16_UNORM R16G16B16_SNORM R16G16B16_USCALED R16G16B16_SSCALED R16G16B16_UINT R16G16B16_SINT
    R16G16B16_SFLOAT R16G16B16A16_UNORM R16G16B16A16_SNORM R16G16B16A16_USCALED R16G16B16A16_SSCALED
    R16G16B16A16_UINT R16G16B16A16_SINT R16G16B16A16_SFLOAT R32_UINT R32_SINT R32_SFLOAT R32G32_UINT R32G32_SINT
    R32G32_SFLOAT R32G32B32_UINT R32G32B32_SINT R32G32B32_SFLOAT R32G32B32A32_UINT R32G32B32A32_SINT
    R32G32B32A32_SFLOAT R64_UINT R64_SINT R64_SFLOAT R64G64_UINT R64G64_SINT R64G64_SFLOAT R64G64B64_UINT
    R64G64B64_SINT R64G64B64_SFLOAT R64G64B64A64_UINT R64G64B64A64_SINT R64G64B64A64_SFLOAT B10G11R11_UFLOAT_PACK32
    E5B9G9R9_UFLOAT_PACK32 D16_UNORM X8_D24_UNORM_PACK32 D32_SFLOAT S8_UINT D16_UNORM_S8_UINT D24_UNORM_S8_UINT
    D32_SFLOAT_S8_UINT BC1_RGB_UNORM_BLOCK BC1_RGB_SRGB_BLOCK BC1_RGBA_UNORM_BLOCK BC1_RGBA_SRGB_BLOCK
    BC2_UNORM_BLOCK BC2_SRGB_BLOCK BC3_UNORM_BLOCK BC3_SRGB_BLOCK BC4_UNORM_BLOCK BC4_SNORM_BLOCK BC5_UNORM_BLOCK
    BC5_SNORM_BLOCK BC6H_UFLOAT_BLOCK BC6H_SFLOAT_BLOCK BC7_UNORM_BLOCK BC7_SRGB_BLOCK ETC2_R8G8B8_UNORM_BLOCK
    ETC2_R8G8B8_SRGB_BLOCK ETC2_R8G8B8A1_UNORM_BLOCK ETC2_R8G8B8A1_SRGB_BLOCK ETC2_R8G8B8A8_UNORM_BLOCK
    ETC2_R8G8B8A8_SRGB_BLOCK EAC_R11_UNORM_BLOCK EAC_R11_SNORM_BLOCK EAC_R11G11_UNORM_BLOCK EAC_R11G11_SNORM_BLOCK
    ASTC_4X4_UNORM_BLOCK ASTC_4X4_SRGB_BLOCK ASTC_5X4_UNORM_BLOCK ASTC_5X4_SRGB_BLOCK ASTC_5X5_UNORM_BLOCK
    ASTC_5X5_SRGB_BLOCK ASTC_6X5_UNORM_BLOCK ASTC_6X5_SRGB_BLOCK ASTC_6X6_UNORM_BLOCK ASTC_6X6_SRGB_BLOCK
    ASTC_8X5_UNORM_BLOCK ASTC_8X5_SRGB_BLOCK ASTC_8X6_UNORM_BLOCK ASTC_8X6_SRGB_BLOCK ASTC_8X8_UNORM_BLOCK
    ASTC_8X8_SRGB_BLOCK ASTC_10X5_UNORM_BLOCK ASTC_10X5_SRGB_BLOCK ASTC_10X6_UNORM_BLOCK ASTC_10X6_SRGB_BLOCK
    ASTC_10X8_UNORM_BLOCK ASTC_10X8_SRGB_BLOCK ASTC_10X10_UNORM_BLOCK ASTC_10X10_SRGB_BLOCK ASTC_12X10_UNORM_BLOCK
    ASTC_12X10_SRGB_BLOCK ASTC_12X12_UNORM_BLOCK ASTC_12X12_SRGB_BLOCK G8B8G8R8_422_UNORM B8G8R8G8_422_UNORM
    G8_B8_R8_3PLANE_420_UNORM G8_B8R8_2PLANE_420_UNORM G8_B8_R8_3PLANE_422_UNORM G8_B8R8_2PLANE_422_UNORM
    G8_B8_R8_3PLANE_444_UNORM R10X6_UNORM_PACK16 R10X6G10X6_UNORM_2PACK16 R10X6G10X6B10X6A10X6_UNORM_4PACK16
    G10X6B10X6G10X6R10X6_422_UNORM_4PACK16 B10X6G10X6R10X6G10X6_422_UNORM_4PACK16
    G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16 G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16
    G10X6_B10X6_R10X6_3PLANE_422_UNORM_3PACK16 G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16
    G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16 R12X4_UNORM_PACK16 R12X4G12X4_UNORM_2PACK16
    R12X4G12X4B12X4A12X4_UNORM_4PACK16 G12X4B12X4G12X4R12X4_422_UNORM_4PACK16 B12X4G12X4R12X4G12X4_422_UNORM_4PACK16
    G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16 G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16
    G12X4_B12X4_R12X4_3PLANE_422_UNORM_3PACK16 G12X4_B12X4R12X4_2PLANE_422_UNORM_3PACK16
    G12X4_B12X4_R12X4_3PLANE_444_UNORM_3PACK16 G16B16G16R16_422_UNORM B16G16R16G16_422_UNORM
    G16_B16_R16_3PLANE_420_UNORM G16_B16R16_2PLANE_420_UNORM G16_B16_R16_3PLANE_422_UNORM
    G16_B16R16_2PLANE_422_UNORM G16_B16_R16_3PLANE_444_UNORM G8_B8R8_2PLANE_444_UNORM
    G10X6_B10X6R10X6_2PLANE_444_UNORM_3PACK16 G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16 G16_B16R16_2PLANE_444_UNORM
    A4R4G4B4_UNORM_PACK16 A4B4G4R4_UNORM_PACK16
};

pub(super) static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    ROWS.iter()
        .zip(1..=u8::MAX)
        .map(|(&(vk, name), id)| parse(vk, name, id))
        .collect()
});

static EXTENDED: LazyLock<FxHashMap<vk::Format, usize>> =
    LazyLock::new(|| ROWS.iter().enumerate().map(|(index, row)| (row.0, index)).collect());

/// The Vulkan 1.0 formats are listed in the order of their values, which start at 1.
pub(super) fn find(format: vk::Format) -> Option<&'static Format> {
    match FORMATS.get((format.as_raw() as usize).wrapping_sub(1)) {
        Some(row) if row.vk == format => Some(row),
        _ => EXTENDED.get(&format).map(|&index| &FORMATS[index]),
    }
}

fn parse(vk: vk::Format, name: &'static str, id: u8) -> Format {
    let parts: Vec<&str> = name.split('_').collect();
    let numeric = parts
        .iter()
        .find_map(|part| numeric(part))
        .expect("every name has a numeric type");
    let mut format = Format {
        vk,
        name,
        id,
        bytes: 0,
        block: [1, 1],
        channels: [Channel::NONE; 4],
        numeric,
        layout: TexelLayout::Plain,
    };
    if parts.contains(&"BLOCK") {
        compressed(&mut format, &parts);
    } else if name.contains("PLANE") {
        planar(&mut format, &parts);
    } else {
        let packed = parts.iter().any(|part| part.starts_with("PACK"));
        let mut fields: Vec<_> = parts.iter().flat_map(|part| fields(part)).collect();
        if packed {
            fields.reverse();
        }
        place(&mut format, &fields, packed);
        let has = |letter| fields.iter().any(|field| field.0 == letter);
        if parts.contains(&"422") {
            (format.layout, format.block) = (TexelLayout::Interleaved422, [2, 1]);
        } else if has('E') {
            format.layout = TexelLayout::SharedExponent;
        } else if has('D') || has('S') {
            format.layout = TexelLayout::DepthStencil {
                depth: has('D'),
                stencil: has('S'),
            };
        }
    }
    format
}

fn numeric(word: &str) -> Option<Numeric> {
    Some(match word {
        "UNORM" => Numeric::Unorm,
        "SNORM" => Numeric::Snorm,
        "USCALED" => Numeric::Uscaled,
        "SSCALED" => Numeric::Sscaled,
        "UINT" => Numeric::Uint,
        "SINT" => Numeric::Sint,
        "UFLOAT" => Numeric::Ufloat,
        "SFLOAT" => Numeric::Sfloat,
        "SRGB" => Numeric::Srgb,
        _ => return None,
    })
}

/// Reads `R5G6B5` as letters and widths. Any other word has no fields.
fn fields(word: &str) -> Vec<(char, u8)> {
    let letters = word.chars().filter(char::is_ascii_alphabetic);
    let widths = word.split(|c: char| c.is_ascii_alphabetic()).skip(1);
    letters
        .zip(widths)
        .map(|(letter, bits)| Some((letter, bits.parse().ok()?)))
        .collect::<Option<_>>()
        .unwrap_or_default()
}

/// Lays fields out from bit 0 upwards. Outside fully packed formats, padding lies below the field that it follows.
fn place(format: &mut Format, fields: &[(char, u8)], packed: bool) {
    let mut offset = 0u16;
    for (index, &(letter, bits)) in fields.iter().enumerate() {
        let padding = fields
            .get(index + 1)
            .filter(|next| next.0 == 'X' && !packed)
            .map_or(0, |next| next.1);
        let channel = "RGBA".find(letter).or("DS".contains(letter).then_some(0));
        if let Some(channel) = channel.filter(|&channel| format.channels[channel].bits == 0) {
            format.channels[channel] = Channel {
                offset: offset as u8 + padding,
                bits,
            };
        }
        offset += u16::from(bits);
    }
    format.bytes = u32::from(offset / 8);
}

fn planar(format: &mut Format, parts: &[&str]) {
    let planes = if parts.contains(&"2PLANE") { 2 } else { 3 };
    let fields: Vec<_> = parts[..planes].iter().flat_map(|part| fields(part)).collect();
    place(format, &fields, false);
    let halved = [!parts.contains(&"444"), parts.contains(&"420")];
    format.layout = TexelLayout::Planar {
        planes: planes as u8,
        halved,
    };
}

fn compressed(format: &mut Format, parts: &[&str]) {
    use vk::Format as F;
    let pick = |unusual: Numeric, then: F, otherwise: F| if format.numeric == unusual { then } else { otherwise };
    let rgba8 = pick(Numeric::Srgb, F::R8G8B8A8_SRGB, F::R8G8B8A8_UNORM);
    let (codec, bytes, channels, decoded) = match (parts[0], parts[1]) {
        ("BC1", "RGB") => (Codec::Bc1Rgb, 8, 3, rgba8),
        ("BC1", _) => (Codec::Bc1Rgba, 8, 4, rgba8),
        ("BC2", _) => (Codec::Bc2, 16, 4, rgba8),
        ("BC3", _) => (Codec::Bc3, 16, 4, rgba8),
        ("BC4", _) => (Codec::Bc4, 8, 1, pick(Numeric::Snorm, F::R8_SNORM, F::R8_UNORM)),
        ("BC5", _) => (Codec::Bc5, 16, 2, pick(Numeric::Snorm, F::R8G8_SNORM, F::R8G8_UNORM)),
        ("BC6H", _) => (Codec::Bc6h, 16, 3, F::R16G16B16A16_SFLOAT),
        ("BC7", _) => (Codec::Bc7, 16, 4, rgba8),
        ("ETC2", "R8G8B8") => (Codec::Etc2Rgb, 8, 3, rgba8),
        ("ETC2", "R8G8B8A1") => (Codec::Etc2RgbA1, 8, 4, rgba8),
        ("ETC2", _) => (Codec::Etc2Rgba, 16, 4, rgba8),
        ("EAC", "R11") => (Codec::EacR, 8, 1, pick(Numeric::Snorm, F::R16_SNORM, F::R16_UNORM)),
        ("EAC", _) => (
            Codec::EacRg,
            16,
            2,
            pick(Numeric::Snorm, F::R16G16_SNORM, F::R16G16_UNORM),
        ),
        _ => (
            Codec::Astc,
            16,
            4,
            pick(Numeric::Srgb, F::R8G8B8A8_SRGB, F::R16G16B16A16_SFLOAT),
        ),
    };
    let size = parts[1]
        .split_once('X')
        .and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    format.block = size.unwrap_or([4, 4]);
    format.bytes = bytes;
    format.channels[..channels].fill(Channel { offset: 0, bits: 8 });
    format.layout = TexelLayout::Compressed { codec, decoded };
}
