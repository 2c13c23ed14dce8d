//! Decoding compressed blocks into an image's shadow.

mod astc;
mod etc;

use pipeline::format::{Codec, Format, Layout, Numeric};

use crate::image::Surface;
use crate::pool::Pool;

/// The texels of the largest block.
const MAX_TEXELS: usize = 12 * 12;
/// The bytes of its texels as halves.
const MAX_BYTES: usize = MAX_TEXELS * 8;
/// The blocks in one job.
const JOB_BLOCKS: u32 = 1024;
/// The bytes that a copy moves while one texel is decoded.
const TEXEL_COST: u64 = 64;

/// A box of blocks to decode.
#[derive(Clone, Copy)]
pub(crate) struct Decode {
    pub blocks: Surface,
    pub shadow: Surface,
    /// The first column and row of blocks, and the first slice.
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Decode {
    pub fn cost(&self) -> u64 {
        self.size.into_iter().chain(self.blocks.format.block).map(u64::from).product::<u64>() * TEXEL_COST
    }

    /// # Safety
    /// The box must be within both surfaces, and they in live memory.
    pub unsafe fn execute(&self, pool: &Pool) {
        let ([columns, rows, slices], [column, row, slice]) = (self.size, self.origin);
        let rows_per_job = (JOB_BLOCKS / columns.max(1)).max(1);
        pool.for_each((rows * slices).div_ceil(rows_per_job) as usize, |_, job| {
            let first = job as u32 * rows_per_job;
            for index in first..(first + rows_per_job).min(rows * slices) {
                // SAFETY: the caller's promise.
                unsafe { self.decode_row(column..column + columns, row + index % rows, slice + index / rows) };
            }
        });
    }

    /// # Safety
    /// As for [`Self::execute`].
    unsafe fn decode_row(&self, columns: std::ops::Range<u32>, row: u32, slice: u32) {
        let (format, shadow) = (self.blocks.format, &self.shadow);
        let ([width, height], texel_bytes) = (format.block, shadow.format.bytes as usize);
        let mut texels = [0; MAX_BYTES];
        for column in columns {
            let address = self.blocks.block_address(column, row, slice);
            // SAFETY: the block is within its surface.
            let block = unsafe { std::slice::from_raw_parts(address as *const u8, format.bytes as usize) };
            decode_block(format, block, &mut texels);
            // Blocks may hang over the right and bottom edges.
            let (x, y) = (column * width, row * height);
            let length = width.min(shadow.width - x) as usize * texel_bytes;
            for (y, decoded) in (y..shadow.height.min(y + height)).zip(texels.chunks(width as usize * texel_bytes)) {
                let to = shadow.block_address(x, y, slice) as *mut u8;
                // SAFETY: the texels are within the shadow.
                unsafe { to.copy_from_nonoverlapping(decoded[..length].as_ptr(), length) };
            }
        }
    }
}

/// Decodes one block to packed rows of texels in [`Format::decoded`].
fn decode_block(format: &Format, block: &[u8], out: &mut [u8; MAX_BYTES]) {
    let Layout::Compressed { codec, .. } = format.layout else { return };
    let signed = matches!(format.numeric, Numeric::Snorm | Numeric::Sfloat);
    let word = |index: usize| u64::from_be_bytes(block.as_chunks().0[index]);
    let mut put = |bytes: &[u8]| out[..bytes.len()].copy_from_slice(bytes);
    match codec {
        Codec::Bc1Rgb => {
            bcdec_rs::bc1(block, out, 16);
            out[..64].as_chunks_mut::<4>().0.iter_mut().for_each(|texel| texel[3] = 255);
        }
        Codec::Bc1Rgba => bcdec_rs::bc1(block, out, 16),
        Codec::Bc2 => bcdec_rs::bc2(block, out, 16),
        Codec::Bc3 => bcdec_rs::bc3(block, out, 16),
        Codec::Bc4 => bcdec_rs::bc4(block, out, 4, signed),
        Codec::Bc5 => bcdec_rs::bc5(block, out, 8, signed),
        Codec::Bc6h => {
            let mut colors = [[0; 3]; 16];
            bcdec_rs::bc6h_half(block, colors.as_flattened_mut(), 12, signed);
            put(bytemuck::bytes_of(&colors.map(|[r, g, b]| [r, g, b, half::f16::ONE.to_bits()])));
        }
        Codec::Bc7 => bcdec_rs::bc7(block, out, 16),
        Codec::Etc2Rgb | Codec::Etc2RgbA1 => put(etc::color(word(0), codec == Codec::Etc2RgbA1).as_flattened()),
        Codec::Etc2Rgba => {
            let mut colors = etc::color(word(1), false);
            colors.iter_mut().zip(etc::alpha(word(0))).for_each(|(color, alpha)| color[3] = alpha);
            put(colors.as_flattened());
        }
        Codec::EacR => put(bytemuck::bytes_of(&etc::channel(word(0), signed))),
        Codec::EacRg => {
            let [red, green] = [0, 1].map(|index| etc::channel(word(index), signed));
            put(bytemuck::bytes_of(&std::array::from_fn::<_, 16, _>(|texel| [red[texel], green[texel]])));
        }
        Codec::Astc => {
            let texels = &mut [[0; 4]; MAX_TEXELS][..(format.block[0] * format.block[1]) as usize];
            astc::decode(u128::from_le_bytes(block.as_chunks().0[0]), format.block, format.is_srgb(), texels);
            let channels = texels.as_flattened().iter();
            if format.is_srgb() {
                out.iter_mut().zip(channels).for_each(|(byte, channel)| *byte = (channel >> 8) as u8);
            } else {
                let halves = out.as_chunks_mut().0.iter_mut().zip(channels);
                halves.for_each(|(half, &channel)| *half = astc::to_half(channel).to_le_bytes());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Any bytes are a block that a program may upload.
    #[test]
    fn every_block_decodes_to_all_of_its_texels() {
        let mut random = blake3::Hasher::new().finalize_xof();
        for format in Format::all().iter().filter(|format| format.is_compressed()) {
            let length = (format.block[0] * format.block[1] * format.decoded().bytes) as usize;
            for _ in 0..2000 {
                let (mut block, mut results) = ([0; 16], [[0; MAX_BYTES], [255; MAX_BYTES]]);
                random.fill(&mut block);
                results.iter_mut().for_each(|out| decode_block(format, &block[..format.bytes as usize], out));
                assert_eq!(results[0][..length], results[1][..length], "{} {block:x?}", format.name);
            }
        }
    }
}
