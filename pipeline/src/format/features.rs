//! What each format can be used for, derived from its row.

use ash::vk::FormatFeatureFlags2 as Features;

use super::{Format, Numeric, TexelLayout};

impl Format {
    /// The features of images. Every tiling is laid out alike, so they hold for all.
    pub fn image_features(&self) -> Features {
        let copied = Features::TRANSFER_SRC | Features::TRANSFER_DST;
        let sampled = copied | Features::SAMPLED_IMAGE;
        let filtered = Features::SAMPLED_IMAGE_FILTER_LINEAR | Features::SAMPLED_IMAGE_FILTER_MINMAX;
        let ycbcr = Features::SAMPLED_IMAGE_FILTER_LINEAR
            | Features::MIDPOINT_CHROMA_SAMPLES
            | Features::COSITED_CHROMA_SAMPLES
            | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER
            | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_SEPARATE_RECONSTRUCTION_FILTER
            | Features::SAMPLED_IMAGE_YCBCR_CONVERSION_CHROMA_RECONSTRUCTION_EXPLICIT_FORCEABLE;
        let blits = Features::BLIT_SRC | Features::BLIT_DST;
        match self.layout {
            TexelLayout::Compressed { .. } => sampled | filtered | Features::BLIT_SRC,
            TexelLayout::Interleaved422 => sampled | ycbcr,
            TexelLayout::Planar { .. } => sampled | ycbcr | Features::DISJOINT,
            TexelLayout::DepthStencil { depth, .. } => {
                let depth_features = only_if(depth, filtered | Features::SAMPLED_IMAGE_DEPTH_COMPARISON);
                sampled | blits | Features::DEPTH_STENCIL_ATTACHMENT | depth_features
            }
            TexelLayout::SharedExponent => sampled | filtered | blits,
            TexelLayout::Plain if self.is_64_bit_integer() => sampled | self.storage_features(),
            // SPIR-V has no image format with several channels of 64 bits, or with doubles.
            TexelLayout::Plain if self.widest_channel() == 64 => copied,
            TexelLayout::Plain if self.is_scaled() || self.is_padded_rgba() => Features::empty(),
            TexelLayout::Plain => {
                let blend = only_if(!self.is_integer(), filtered | Features::COLOR_ATTACHMENT_BLEND);
                let attachment = Features::COLOR_ATTACHMENT | Features::COLOR_ATTACHMENT_BLEND;
                let rates = only_if(
                    self.vk == ash::vk::Format::R8_UINT,
                    Features::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
                );
                let all = sampled | blits | Features::COLOR_ATTACHMENT | blend | self.storage_features() | rates;
                // A tile holds whole words, or a part of one.
                let fits_tiles = self.bytes.is_power_of_two() || self.bytes.is_multiple_of(4);
                if fits_tiles && !self.is_padded() {
                    all
                } else {
                    all & !attachment
                }
            }
        }
    }

    /// The features of buffers.
    pub fn buffer_features(&self) -> Features {
        if self.layout != TexelLayout::Plain || self.is_padded_rgba() || self.is_srgb() {
            return Features::empty();
        }
        let texel = self.widest_channel() < 64 && !self.is_scaled() || self.is_64_bit_integer();
        let storage = texel && self.bytes.is_power_of_two();
        let vertex = self.has_channel(0) && !self.is_padded();
        only_if(vertex, Features::VERTEX_BUFFER)
            | only_if(
                vertex && self.is_position(),
                Features::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR,
            )
            | only_if(texel, Features::UNIFORM_TEXEL_BUFFER)
            | only_if(storage, Features::STORAGE_TEXEL_BUFFER | WITHOUT_FORMAT)
            | only_if(self.has_atomics(), Features::STORAGE_TEXEL_BUFFER_ATOMIC)
    }

    /// Whether a plain format can hold the corners of an acceleration structure's triangles.
    fn is_position(&self) -> bool {
        self.has_channel(1) && matches!(self.numeric, Numeric::Sfloat | Numeric::Snorm | Numeric::Unorm)
    }

    fn storage_features(&self) -> Features {
        only_if(self.bytes.is_power_of_two(), Features::STORAGE_IMAGE | WITHOUT_FORMAT)
            | only_if(self.has_atomics(), Features::STORAGE_IMAGE_ATOMIC)
    }

    /// Whether texels are single 32 or 64-bit numbers, on which atomics work.
    pub fn has_atomics(&self) -> bool {
        self.channel_set() == 1 && self.bytes == 4 || self.is_64_bit_integer()
    }

    fn is_64_bit_integer(&self) -> bool {
        self.bytes == 8 && self.widest_channel() == 64 && self.is_integer()
    }

    fn is_scaled(&self) -> bool {
        matches!(self.numeric, Numeric::Uscaled | Numeric::Sscaled)
    }

    /// The 10 and 12-bit formats of YCbCr planes.
    fn is_padded(&self) -> bool {
        self.channels.iter().map(|channel| u32::from(channel.bits)).sum::<u32>() != self.bytes * 8
    }

    /// Those of them that Vulkan allows only with a YCbCr conversion, though they have one plane.
    fn is_padded_rgba(&self) -> bool {
        self.is_padded() && self.has_channel(3)
    }
}

const WITHOUT_FORMAT: Features = Features::from_raw(
    Features::STORAGE_READ_WITHOUT_FORMAT.as_raw() | Features::STORAGE_WRITE_WITHOUT_FORMAT.as_raw(),
);

fn only_if(condition: bool, features: Features) -> Features {
    if condition { features } else { Features::empty() }
}
