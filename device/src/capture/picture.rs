//! The texels of a frame, with all their bits.

use std::borrow::Cow;

use ash::vk;
use pipeline::format::{Format, Numeric, decode};
use smallvec::SmallVec;

/// The most words or bytes in a row of the picture of a buffer.
const LONGEST_ROW: usize = 1024;

/// Packed rows of texels, from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub(super) format: &'static Format,
    pub(super) size: [u32; 2],
    pub(super) texels: Vec<u8>,
}

fn listed(format: vk::Format) -> &'static Format {
    Format::of(format).expect("every device has this format")
}

impl Picture {
    /// Channels of eight normalised bits become RGBA. Blocks that are not plain numbers become words.
    ///
    /// # Panics
    /// If there are not as many blocks as `size` says.
    pub fn new(format: &'static Format, size: [u32; 2], blocks: Vec<u8>) -> Self {
        let [width, height] = size;
        let block_bytes = format.bytes as usize;
        assert_eq!(blocks.len(), width as usize * height as usize * block_bytes);
        if format.block != [1, 1] || format.widest_channel() == 64 {
            return Self::new(listed(vk::Format::R32_UINT), [width * format.bytes / 4, height], blocks);
        }
        let has_bytes = format.channels.iter().all(|channel| matches!(channel.bits, 0 | 8));
        let is_normalised = matches!(format.numeric, Numeric::Unorm | Numeric::Srgb);
        if !has_bytes || !is_normalised {
            return Self {
                format,
                size,
                texels: blocks,
            };
        }
        let pixel = |texel: &[u8]| {
            let mut pixel = [0, 0, 0, u8::MAX];
            for (channel, byte) in format.channels.iter().zip(&mut pixel) {
                if channel.bits != 0 {
                    *byte = texel[usize::from(channel.offset / 8)];
                }
            }
            pixel
        };
        Self::rgba8(size, blocks.chunks_exact(block_bytes).map(pixel).collect())
    }

    /// A picture of red, green, blue and alpha.
    ///
    /// # Panics
    /// If there are not as many pixels as `size` says.
    pub fn rgba8(size: [u32; 2], pixels: Vec<[u8; 4]>) -> Self {
        assert_eq!(pixels.len(), size[0] as usize * size[1] as usize);
        Self {
            format: listed(vk::Format::R8G8B8A8_UNORM),
            size,
            texels: pixels.into_flattened(),
        }
    }

    /// The format and size in which a buffer's bytes fill a picture exactly.
    pub(super) fn shape_of_bytes(bytes: usize) -> Option<(&'static Format, [u32; 2])> {
        let (format, count) = if bytes.is_multiple_of(4) {
            (vk::Format::R32_UINT, bytes / 4)
        } else {
            (vk::Format::R8_UINT, bytes)
        };
        let width = (1..=count.min(LONGEST_ROW)).rfind(|&width| count.is_multiple_of(width))?;
        Some((listed(format), [width as u32, (count / width).try_into().ok()?]))
    }

    /// The width and the height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The format of the texels.
    pub fn format(&self) -> &'static Format {
        self.format
    }

    /// Whether the texels are those of an ordinary PNG file.
    pub fn is_rgba8(&self) -> bool {
        self.format.vk == vk::Format::R8G8B8A8_UNORM
    }

    /// The bytes of each texel.
    pub fn texels(&self) -> std::slice::ChunksExact<'_, u8> {
        self.texels.chunks_exact(self.format.bytes as usize)
    }

    /// The channels that one of the texels has. Those of RGBA8 count from 0 to 255.
    pub fn values(&self, texel: &[u8]) -> SmallVec<[f64; 4]> {
        if self.is_rgba8() {
            return texel.iter().map(|&byte| f64::from(byte)).collect();
        }
        let values = decode(self.format, texel);
        let present = (0..4).filter(|&channel| self.format.has_channel(channel));
        present.map(|channel| values[channel]).collect()
    }

    /// Pixels to look at. Unless the picture is RGBA8, they are opaque and lose bits.
    pub fn preview(&self) -> Cow<'_, [[u8; 4]]> {
        if self.is_rgba8() {
            return self.texels.as_chunks().0.into();
        }
        let byte = |value: f64| (value * 255.0).round() as u8;
        let pixel = |texel| match self.values(texel)[..] {
            _ if self.format.is_integer() => false_color(texel),
            [grey] => [byte(grey), byte(grey), byte(grey), u8::MAX],
            [red, green] => [byte(red), byte(green), 0, u8::MAX],
            [red, green, blue, ..] => [byte(red), byte(green), byte(blue), u8::MAX],
            [] => [0, 0, 0, u8::MAX],
        };
        self.texels().map(pixel).collect()
    }
}

/// Integers are mostly ids, so neighbouring ones get unlike colours. Zero is black.
fn false_color(texel: &[u8]) -> [u8; 4] {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b9);
    let [_, red, green, blue] = texel.iter().fold(0, mix).to_le_bytes();
    [red, green, blue, u8::MAX]
}
