//! The format table, and conversion between texels and channel values.
//!
//! [`Format::of`] gives a format's row. Everything that the driver knows about a format is derived from that row.
//!
//! Generated code sees a texel as its *words*: its bytes, little-endian, in [`Format::words`] 32-bit values. It sees
//! a colour as a [`Texel`]: red, green, blue and alpha as 32-bit patterns, which are integers for `UINT` and `SINT`
//! formats and floats for all others. Depth and stencil count as red.

mod convert;
mod features;
mod host;
pub mod memory;
#[cfg(test)]
pub(crate) mod reference;
mod scalar;
pub mod srgb;
mod table;
#[cfg(test)]
mod tests;

use ash::vk;

pub use convert::{Texel, Words, channel_mask, one, pack, unpack, unpack_channel};
pub use host::pack_clear_value;
pub use scalar::decode;

/// How a channel's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
    /// Red, green and blue are sRGB-encoded; alpha is `Unorm`.
    Srgb,
}

/// Where a channel lies in a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// The position of the lowest bit.
    pub offset: u8,
    /// The width, or 0 if the format lacks the channel.
    pub bits: u8,
}

impl Channel {
    const NONE: Channel = Channel { offset: 0, bits: 0 };
}

/// A block compression scheme. Signedness and sRGB are in [`Format::numeric`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Codec {
    Bc1Rgb,
    Bc1Rgba,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6h,
    Bc7,
    Etc2Rgb,
    Etc2RgbA1,
    Etc2Rgba,
    EacR,
    EacRg,
    Astc,
}

/// How texels are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TexelLayout {
    /// One colour texel a block, each channel a field of bits.
    Plain,
    /// Three 9-bit mantissas and one exponent.
    SharedExponent,
    /// Depth, stencil, or both in separate planes: see [`Format::aspect`].
    DepthStencil { depth: bool, stencil: bool },
    /// Blocks decode to texels of the `decoded` format. Channels tell only which ones exist.
    Compressed { codec: Codec, decoded: vk::Format },
    /// Two texels a block, with their own green (luma) and shared red and blue (chroma).
    Interleaved422,
    /// Luma in plane 0, and chroma in one or two more planes, which may be `halved` in width and in height.
    Planar { planes: u8, halved: [bool; 2] },
}

/// One row of the format table.
#[derive(Debug)]
pub struct Format {
    pub vk: vk::Format,
    /// The Vulkan name without `VK_FORMAT_`.
    pub name: &'static str,
    /// A compact number for keys, never 0.
    pub id: u8,
    /// The size of a block. For a format of several planes, the sum over one texel of each as copies see them.
    pub bytes: u32,
    /// The width and height of a block in texels.
    pub block: [u32; 2],
    /// Red, green, blue and alpha.
    pub channels: [Channel; 4],
    pub numeric: Numeric,
    pub layout: TexelLayout,
}

impl PartialEq for Format {
    fn eq(&self, other: &Format) -> bool {
        self.id == other.id
    }
}

impl Eq for Format {}

impl std::hash::Hash for Format {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u8(self.id);
    }
}

impl Format {
    /// The row of a format, or `None` if it is `UNDEFINED` or unknown.
    pub fn of(format: vk::Format) -> Option<&'static Format> {
        table::find(format)
    }

    /// The row with this [`Format::id`].
    pub fn from_id(id: u8) -> Option<&'static Format> {
        table::FORMATS.get(usize::from(id).wrapping_sub(1))
    }

    /// Every row.
    pub fn all() -> &'static [Format] {
        &table::FORMATS
    }

    pub(crate) fn listed(format: vk::Format) -> &'static Format {
        Format::of(format).expect("the table refers only to its own rows")
    }

    /// The number of 32-bit words that hold a texel.
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }

    /// Whether channel 0 to 3 exists.
    pub fn has_channel(&self, channel: usize) -> bool {
        self.channels[channel].bits != 0
    }

    /// The channels that exist, red in bit 0.
    pub fn channel_set(&self) -> u8 {
        (0..4)
            .map(|channel| u8::from(self.has_channel(channel)) << channel)
            .sum()
    }

    /// The width of the widest channel.
    pub fn widest_channel(&self) -> u8 {
        self.channels.iter().map(|channel| channel.bits).fold(0, u8::max)
    }

    /// Whether shaders see integers rather than floats.
    pub fn is_integer(&self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    /// Whether red, green and blue are sRGB-encoded.
    pub fn is_srgb(&self) -> bool {
        self.numeric == Numeric::Srgb
    }

    /// Whether every channel is one `UNORM` byte, so that packed arithmetic applies.
    pub fn is_unorm8(&self) -> bool {
        let bytes = self.channels.iter().all(|channel| matches!(channel.bits, 0 | 8));
        self.layout == TexelLayout::Plain && self.numeric == Numeric::Unorm && bytes
    }

    /// The range of a normalised format's values.
    pub fn normalized_range(&self) -> Option<(f32, f32)> {
        match self.numeric {
            Numeric::Unorm | Numeric::Srgb => Some((0.0, 1.0)),
            Numeric::Snorm => Some((-1.0, 1.0)),
            _ => None,
        }
    }

    /// Whether there is a depth aspect.
    pub fn has_depth(&self) -> bool {
        matches!(self.layout, TexelLayout::DepthStencil { depth: true, .. })
    }

    /// Whether there is a stencil aspect.
    pub fn has_stencil(&self) -> bool {
        matches!(self.layout, TexelLayout::DepthStencil { stencil: true, .. })
    }

    /// Whether blocks are compressed.
    pub fn is_compressed(&self) -> bool {
        matches!(self.layout, TexelLayout::Compressed { .. })
    }

    /// Whether the format can be sampled only through a YCbCr conversion.
    pub fn is_ycbcr(&self) -> bool {
        matches!(self.layout, TexelLayout::Interleaved422 | TexelLayout::Planar { .. })
    }

    /// The format of the texels that samplers and blits read: what compressed blocks decode to, or else this format.
    pub fn decoded(&'static self) -> &'static Format {
        match self.layout {
            TexelLayout::Compressed { decoded, .. } => Format::listed(decoded),
            _ => self,
        }
    }

    /// The aspects of an image: colour, or depth and stencil.
    pub fn aspects(&self) -> vk::ImageAspectFlags {
        match self.layout {
            TexelLayout::DepthStencil {
                depth: true,
                stencil: true,
            } => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
            TexelLayout::DepthStencil { depth: true, .. } => vk::ImageAspectFlags::DEPTH,
            TexelLayout::DepthStencil { .. } => vk::ImageAspectFlags::STENCIL,
            _ => vk::ImageAspectFlags::COLOR,
        }
    }

    /// The number of separately stored planes. Depth with stencil has two, depth first.
    pub fn plane_count(&self) -> usize {
        match self.layout {
            TexelLayout::DepthStencil {
                depth: true,
                stencil: true,
            } => 2,
            TexelLayout::Planar { planes, .. } => planes.into(),
            _ => 1,
        }
    }

    /// The plane that holds an aspect. For several aspects, the first of their planes.
    pub fn plane_index(&self, aspect: vk::ImageAspectFlags) -> usize {
        let index = match aspect {
            vk::ImageAspectFlags::STENCIL | vk::ImageAspectFlags::PLANE_1 => 1,
            vk::ImageAspectFlags::PLANE_2 => 2,
            _ => 0,
        };
        index.min(self.plane_count() - 1)
    }

    /// The format in which a plane is stored.
    pub fn plane(&'static self, index: usize) -> &'static Format {
        use vk::Format as F;
        let bits = self.channels[0].bits;
        Format::listed(match (self.layout, bits) {
            (
                TexelLayout::DepthStencil {
                    depth: true,
                    stencil: true,
                },
                _,
            ) if index > 0 => F::S8_UINT,
            (TexelLayout::DepthStencil { depth: true, .. }, 16) => F::D16_UNORM,
            (TexelLayout::DepthStencil { depth: true, .. }, 24) => F::X8_D24_UNORM_PACK32,
            (TexelLayout::DepthStencil { depth: true, .. }, _) => F::D32_SFLOAT,
            (TexelLayout::Planar { planes, .. }, _) => {
                return self.plane_of_channels(if index == 1 { 4 - planes } else { 1 });
            }
            _ => return self,
        })
    }

    /// The format with one or two channels like those of this YCbCr format.
    pub(crate) fn plane_of_channels(&self, count: u8) -> &'static Format {
        use vk::Format as F;
        let choices = match self.channels[0].bits {
            8 => [F::R8_UNORM, F::R8G8_UNORM],
            10 => [F::R10X6_UNORM_PACK16, F::R10X6G10X6_UNORM_2PACK16],
            12 => [F::R12X4_UNORM_PACK16, F::R12X4G12X4_UNORM_2PACK16],
            _ => [F::R16_UNORM, F::R16G16_UNORM],
        };
        Format::listed(choices[usize::from(count == 2)])
    }

    /// The format of one aspect. The colour aspect of a planar format is that format itself.
    pub fn aspect(&'static self, aspect: vk::ImageAspectFlags) -> &'static Format {
        if aspect == vk::ImageAspectFlags::COLOR {
            self
        } else {
            self.plane(self.plane_index(aspect))
        }
    }

    /// What an image's width and height are divided by in a plane.
    pub fn plane_divisor(&self, index: usize) -> [u32; 2] {
        match self.layout {
            TexelLayout::Planar { halved, .. } if index > 0 => halved.map(|halved| 1 + u32::from(halved)),
            _ => [1, 1],
        }
    }

    /// Whether both formats are in one compatibility class, so that a mutable image of one has views of the other.
    pub fn is_compatible(&self, other: &Format) -> bool {
        match (self.layout, other.layout) {
            (TexelLayout::Plain | TexelLayout::SharedExponent, TexelLayout::Plain | TexelLayout::SharedExponent) => {
                self.bytes == other.bytes
            }
            (TexelLayout::Compressed { codec, .. }, TexelLayout::Compressed { codec: other_codec, .. }) => {
                codec == other_codec && self.block == other.block
            }
            _ => self == other,
        }
    }
}
