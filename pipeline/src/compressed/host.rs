//! Decoding whole blocks on the host, for the formats that generated code does not decode.

use super::{astc, etc};
use crate::format::{Codec, Format, Numeric, TexelLayout};

/// The texels of the largest block.
const MAX_TEXELS: usize = 12 * 12;
/// The bytes of its texels as halves.
pub(super) const MAX_DECODED_BYTES: usize = MAX_TEXELS * 8;

/// Decodes one block to packed rows of texels in [`Format::decoded`], at the start of `out`.
pub(super) fn decode_block(format: &Format, block: [u8; 16], out: &mut [u8]) {
    let TexelLayout::Compressed { codec, .. } = format.layout else {
        return;
    };
    let signed = matches!(format.numeric, Numeric::Snorm | Numeric::Sfloat);
    let word = |index: usize| u64::from_be_bytes(block.as_chunks().0[index]);
    let mut put = |bytes: &[u8]| out[..bytes.len()].copy_from_slice(bytes);
    match codec {
        Codec::Bc1Rgb | Codec::Bc1Rgba | Codec::Bc2 | Codec::Bc3 | Codec::Bc4 | Codec::Bc5 => {
            unreachable!("generated code decodes {}", format.name)
        }
        Codec::Bc6h => {
            let mut colors = [[0; 3]; 16];
            bcdec_rs::bc6h_half(&block, colors.as_flattened_mut(), 12, signed);
            put(bytemuck::bytes_of(
                &colors.map(|[r, g, b]| [r, g, b, half::f16::ONE.to_bits()]),
            ));
        }
        Codec::Bc7 => bcdec_rs::bc7(&block, out, 16),
        Codec::Etc2Rgb | Codec::Etc2RgbA1 => put(etc::color(word(0), codec == Codec::Etc2RgbA1).as_flattened()),
        Codec::Etc2Rgba => {
            let mut colors = etc::color(word(1), false);
            colors
                .iter_mut()
                .zip(etc::alpha(word(0)))
                .for_each(|(color, alpha)| color[3] = alpha);
            put(colors.as_flattened());
        }
        Codec::EacR => put(bytemuck::bytes_of(&etc::channel(word(0), signed))),
        Codec::EacRg => {
            let [red, green] = [0, 1].map(|index| etc::channel(word(index), signed));
            put(bytemuck::bytes_of(&std::array::from_fn::<_, 16, _>(|texel| {
                [red[texel], green[texel]]
            })));
        }
        Codec::Astc => {
            let texels = &mut [[0; 4]; MAX_TEXELS][..(format.block[0] * format.block[1]) as usize];
            astc::decode(u128::from_le_bytes(block), format.block, format.is_srgb(), texels);
            let channels = texels.as_flattened().iter();
            if format.is_srgb() {
                out.iter_mut()
                    .zip(channels)
                    .for_each(|(byte, channel)| *byte = (channel >> 8) as u8);
            } else {
                let halves = out.as_chunks_mut().0.iter_mut().zip(channels);
                halves.for_each(|(half, &channel)| *half = astc::to_half(channel).to_le_bytes());
            }
        }
    }
}
