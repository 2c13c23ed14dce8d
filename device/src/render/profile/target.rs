//! A small copy of what a pass has drawn.

use half::f16;
use pipeline::format::{Format, Numeric};
use pipeline::pixel::plan::DEPTH;
use pipeline::sparse::BlockTable;
use profiler::{Picture, TargetCopy};

use crate::image::Surface;
use crate::render::attachments::{RenderTarget, RenderTargets};

/// Copies every few texels of the first layer of the first attachment that was stored, colours before depth.
///
/// # Safety
/// The attachments must be alive, and nothing may be writing to their render area.
pub unsafe fn copy(targets: &RenderTargets) -> Option<TargetCopy> {
    let stored = |target: &RenderTarget| {
        let resolved = target.resolve.as_ref().map(|resolve| resolve.surface);
        resolved.or(target.keep.then_some(target.surface))
    };
    let colours = targets.list.iter().filter(|target| target.bit < 1 << DEPTH);
    let surface = colours.chain(&targets.list).find_map(stored)?;
    let layer = (0..targets.layers).find(|&layer| targets.has_layer(layer))?;

    let [columns, rows] = [0, 1].map(|axis| targets.area.range(axis));
    let step = columns.len().max(rows.len()).div_ceil(Picture::LONGEST_SIDE);
    let [columns, rows] = [columns, rows].map(|range| range.step_by(step));
    let size = [columns.len() as u32, rows.len() as u32];
    let mut texels = Vec::with_capacity(columns.len() * rows.len());
    for y in rows {
        // SAFETY: the render area and its layers lie within every attachment, and the caller vouches for the rest.
        texels.extend(columns.clone().map(|x| unsafe { read(&surface, x, y, layer) }));
    }
    Some(TargetCopy {
        size,
        pixels: Box::new(move || colours_of(surface.format, &texels)),
    })
}

/// The bits of the first sample of a texel, or zero if it has no memory.
///
/// # Safety
/// The texel must be within the surface, which must be alive.
#[inline]
unsafe fn read(surface: &Surface, x: u32, y: u32, layer: u32) -> u128 {
    let address = surface.block_address(x, y, layer);
    // SAFETY: the table, if there is one, lives as long as the surface.
    let table = unsafe { (surface.block_table as *const BlockTable).as_ref() };
    let Some(texel) = table.map_or(Some(address), |table| table.segment(address).memory) else {
        return 0;
    };
    // SAFETY: the texel is resident, and those of attachments have one of these sizes.
    unsafe {
        match surface.format.bytes {
            1 => (texel as *const u8).read().into(),
            2 => (texel as *const u16).read_unaligned().into(),
            4 => (texel as *const u32).read_unaligned().into(),
            8 => (texel as *const u64).read_unaligned().into(),
            _ => (texel as *const u128).read_unaligned(),
        }
    }
}

/// The number in one channel of a texel. That of an sRGB format stays encoded.
fn channel(format: &Format, texel: u128, index: usize) -> f32 {
    let bits = u32::from(format.channels[index].bits).min(32);
    if bits == 0 {
        return 0.0;
    }
    let highest = u32::MAX >> (32 - bits);
    let code = (texel >> format.channels[index].offset) as u32 & highest;
    let signed = (code << (32 - bits)).cast_signed() >> (32 - bits);
    match format.numeric {
        Numeric::Unorm | Numeric::Srgb => code as f32 / highest as f32,
        Numeric::Snorm => signed as f32 / (highest / 2) as f32,
        Numeric::Uint | Numeric::Uscaled => code as f32,
        Numeric::Sint | Numeric::Sscaled => signed as f32,
        Numeric::Sfloat if bits == 32 => f32::from_bits(code),
        Numeric::Sfloat => f16::from_bits(code as u16).to_f32(),
        // These lack the sign and the low bits of a half.
        Numeric::Ufloat => f16::from_bits((code << (15 - bits)) as u16).to_f32(),
    }
}

/// Colours to show. Depths, integers and lone channels are stretched from black to white, and floats are brightened.
fn colours_of(format: &Format, texels: &[u128]) -> Vec<[u8; 3]> {
    let is_grey = format.channel_set().count_ones() == 1;
    let indices = match is_grey {
        true => [format.channel_set().trailing_zeros() as usize; 3],
        false => [0, 1, 2],
    };
    let values = texels
        .iter()
        .map(|&texel| indices.map(|index| channel(format, texel, index)));
    let byte = |value: f32| (255.0 * value + 0.5) as u8;
    if is_grey || format.is_integer() {
        let finite = values.clone().flatten().filter(|value| value.is_finite());
        let [low, high] = finite.fold([f32::MAX, f32::MIN], |[low, high], value| {
            [low.min(value), high.max(value)]
        });
        let [low, high] = if low < high { [low, high] } else { [0.0, 1.0] };
        values
            .map(|rgb| rgb.map(|value| byte((value - low) / (high - low))))
            .collect()
    } else if matches!(format.numeric, Numeric::Sfloat | Numeric::Ufloat) {
        values.map(|rgb| rgb.map(|linear| byte(linear.sqrt()))).collect()
    } else {
        values.map(|rgb| rgb.map(byte)).collect()
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Format as F;

    use super::*;

    #[test]
    fn each_kind_of_format_shows() {
        let shown = |format, texels: &[u128]| colours_of(Format::of(format).unwrap(), texels);
        assert_eq!(shown(F::B8G8R8A8_SRGB, &[0xff10_2030]), [[0x10, 0x20, 0x30]]);
        assert_eq!(shown(F::R5G6B5_UNORM_PACK16, &[0xf81f]), [[255, 0, 255]]);
        // 0.25, 2 and NaN.
        assert_eq!(shown(F::R16G16B16A16_SFLOAT, &[0x7e00_4000_3400]), [[128, 255, 0]]);
        assert_eq!(shown(F::B10G11R11_UFLOAT_PACK32, &[0x340]), [[128, 0, 0]]);
        let depths = [0.5f32, 0.75, 1.0].map(|depth| depth.to_bits().into());
        assert_eq!(shown(F::D32_SFLOAT, &depths), [[0; 3], [128; 3], [255; 3]]);
        assert_eq!(shown(F::R8G8_SINT, &[0x01ff]), [[0, 255, 128]]);
    }
}
