//! What each format can do in a profile: what that lists, and what Vulkan requires.

use anyhow::{Context, Result};
use ash::vk::{self, FormatFeatureFlags2 as Features};
use pipeline::format::Format;
use rustc_hash::FxHashMap;

use super::document::Listing;
use super::features::Offered;
use super::limits::Limits;
use super::names::{self, constant_key};
use crate::abi::newer;

/// The members of `VkFormatProperties`.
const USES: [&str; 3] = ["linearTilingFeatures", "optimalTilingFeatures", "bufferFeatures"];

const TRANSFER: u64 = Features::TRANSFER_SRC.as_raw() | Features::TRANSFER_DST.as_raw();
const SAMPLE: u64 = Features::SAMPLED_IMAGE.as_raw() | Features::BLIT_SRC.as_raw() | TRANSFER;
const FILTER: u64 = SAMPLE | Features::SAMPLED_IMAGE_FILTER_LINEAR.as_raw();
const RENDER: u64 = Features::COLOR_ATTACHMENT.as_raw() | Features::BLIT_DST.as_raw();
const BLEND: u64 = RENDER | Features::COLOR_ATTACHMENT_BLEND.as_raw();
const STORE: u64 = Features::STORAGE_IMAGE.as_raw();
const ATOMIC: u64 = Features::STORAGE_IMAGE_ATOMIC.as_raw();
const YCBCR: u64 = Features::SAMPLED_IMAGE.as_raw() | Features::COSITED_CHROMA_SAMPLES.as_raw() | TRANSFER;
const RATES: u64 = Features::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR.as_raw();
const VERTEX: u64 = Features::VERTEX_BUFFER.as_raw();
const TEXELS: u64 = Features::UNIFORM_TEXEL_BUFFER.as_raw();
const STORE_TEXELS: u64 = Features::STORAGE_TEXEL_BUFFER.as_raw();
const ATOMIC_TEXELS: u64 = Features::STORAGE_TEXEL_BUFFER_ATOMIC.as_raw();
const POSITIONS: u64 = Features::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR.as_raw();

/// What a version or a feature requires of optimal images and of buffers. A row holds for each format whose name has a
/// word of both lists. The driver never filters or blends integers, so rows need not leave that out.
#[rustfmt::skip]
const REQUIRED: &[(&str, &str, &str, u64)] = &[
    ("1.0", "B4G4R4A4 E5B9G9R9", "UNORM UFLOAT", FILTER),
    ("1.0", "R5G6B5 A1R5G5B5", "UNORM", FILTER | BLEND),
    ("1.0", "R8 R8G8 R8G8B8A8 A8B8G8R8", "UNORM UINT SINT", FILTER | BLEND | VERTEX | TEXELS),
    ("1.0", "R8 R8G8 R8G8B8A8 A8B8G8R8", "SNORM", FILTER | VERTEX | TEXELS),
    ("1.0", "R8G8B8A8 B8G8R8A8 A8B8G8R8", "SRGB", FILTER | BLEND),
    ("1.0", "R8G8B8A8", "UNORM SNORM UINT SINT", STORE | STORE_TEXELS),
    ("1.0", "A8B8G8R8", "UNORM SNORM UINT SINT", STORE_TEXELS),
    ("1.0", "B8G8R8A8 A2B10G10R10", "UNORM", FILTER | BLEND | VERTEX | TEXELS),
    ("1.0", "A2B10G10R10", "UINT", SAMPLE | RENDER | TEXELS),
    ("1.0", "B10G11R11", "UFLOAT", FILTER | TEXELS),
    ("1.0", "R16 R16G16 R16G16B16A16", "UNORM SNORM", VERTEX),
    ("1.0", "R16 R16G16 R16G16B16A16", "UINT SINT SFLOAT", FILTER | BLEND | VERTEX | TEXELS),
    ("1.0", "R16G16B16A16", "UINT SINT SFLOAT", STORE | STORE_TEXELS),
    ("1.0", "R32 R32G32 R32G32B32A32", "UINT SINT SFLOAT", SAMPLE | RENDER | STORE | VERTEX | TEXELS | STORE_TEXELS),
    ("1.0", "R32G32B32", "UINT SINT SFLOAT", VERTEX),
    ("1.0", "R32", "UINT SINT", ATOMIC | ATOMIC_TEXELS),
    ("accelerationStructure", "R16G16 R16G16B16A16 R32G32 R32G32B32", "SNORM SFLOAT", POSITIONS),
    ("attachmentFragmentShadingRate", "R8", "UINT", RATES),
    ("formatA4B4G4R4", "A4B4G4R4", "UNORM", FILTER),
    ("formatA4R4G4B4", "A4R4G4B4", "UNORM", FILTER),
    ("samplerYcbcrConversion", "G8", "420", YCBCR),
    ("shaderImageFloat32Atomics", "R32", "SFLOAT", ATOMIC),
    ("shaderImageInt64Atomics", "R64", "UINT SINT", STORE | ATOMIC),
    ("shaderStorageImageExtendedFormats", "R8 R8G8 R16 R16G16 R16G16B16A16", "UNORM SNORM UINT SINT SFLOAT", STORE),
    ("shaderStorageImageExtendedFormats", "A2B10G10R10 B10G11R11", "UNORM UINT UFLOAT", STORE),
    ("textureCompressionASTC_LDR", "ASTC", "BLOCK", FILTER),
    ("textureCompressionBC", "BC1 BC2 BC3 BC4 BC5 BC6H BC7", "BLOCK", FILTER),
    ("textureCompressionETC2", "ETC2 EAC", "BLOCK", FILTER),
];

/// A device can attach one format of each pair. The first is taken where a profile lists neither.
const DEPTH_CHOICES: [(vk::Format, vk::Format); 2] = [
    (vk::Format::D32_SFLOAT, vk::Format::X8_D24_UNORM_PACK32),
    (vk::Format::D32_SFLOAT_S8_UINT, vk::Format::D24_UNORM_S8_UINT),
];

/// For each format that a profile lists, the features of each of [`USES`] that it lists.
type Listed = FxHashMap<vk::Format, [Option<Features>; 3]>;

/// For each of the driver's formats, the features of each of [`USES`].
pub struct Formats(FxHashMap<vk::Format, [Features; 3]>);

impl Formats {
    pub fn read(listing: &Listing, offered: &Offered, limits: &Limits) -> Result<Self> {
        let listed = read_listed(listing)?;
        let filters_by_minmax = limits.get("filterMinmaxSingleComponentFormats") == [1.0];
        let of_format = |format: &Format| {
            let required = required(format, offered) | required_of_depth(format.vk, &listed);
            let required = [Features::empty(), required, required];
            let listed = listed.get(&format.vk).copied().unwrap_or_default();
            let features = std::array::from_fn(|index| match listed[index] {
                Some(listed) if listing.adds_up() => listed | required[index],
                Some(listed) => listed,
                None => required[index],
            });
            let with_implied = |features| features | implied(format, features, offered, filters_by_minmax);
            (format.vk, features.map(with_implied))
        };
        Ok(Self(Format::all().iter().map(of_format).collect()))
    }

    /// What images of a format can do at most.
    pub fn image_features(&self, format: &Format, tiling: vk::ImageTiling) -> Features {
        let [linear, optimal, _] = self.0[&format.vk];
        if tiling == vk::ImageTiling::LINEAR {
            linear
        } else {
            optimal
        }
    }

    /// What buffers of a format can do at most.
    pub fn buffer_features(&self, format: &Format) -> Features {
        let [_, _, buffer] = self.0[&format.vk];
        buffer
    }
}

fn read_listed(listing: &Listing) -> Result<Listed> {
    let with_key = |format: &Format| (constant_key(&format!("VK_FORMAT_{}", format.name)), format.vk);
    let known: FxHashMap<_, _> = Format::all().iter().map(with_key).collect();
    let mut listed = Listed::default();
    for (name, structures) in listing.blocks.iter().flat_map(|block| &block.formats) {
        let Some(&format) = known.get(&constant_key(name)) else {
            continue;
        };
        for (member, value) in structures.members() {
            if let Some(index) = USES.iter().position(|name| name == member) {
                let features = names::flags(member, value).with_context(|| format!("in {name:?}"))?;
                *listed.entry(format).or_default()[index].get_or_insert_default() |= Features::from_raw(features);
            }
        }
    }
    Ok(listed)
}

fn required(format: &Format, offered: &Offered) -> Features {
    let has_any = |words: &str| {
        words
            .split(' ')
            .any(|word| format.name.split('_').any(|own| own == word))
    };
    let rows = REQUIRED
        .iter()
        .filter(|(condition, layouts, numerics, _)| has_any(layouts) && has_any(numerics) && offered.has(condition));
    Features::from_raw(rows.fold(0, |all, (.., features)| all | features))
}

fn required_of_depth(format: vk::Format, listed: &Listed) -> Features {
    let attachment = Features::DEPTH_STENCIL_ATTACHMENT;
    let is_attachment = |other| match listed.get(&other) {
        Some([_, Some(optimal), _]) => optimal.contains(attachment),
        _ => false,
    };
    let mut choices = DEPTH_CHOICES.into_iter();
    let mut features = Features::empty();
    if format == vk::Format::D16_UNORM || choices.any(|(first, other)| format == first && !is_attachment(other)) {
        features |= attachment;
    }
    if format == vk::Format::D16_UNORM || format == vk::Format::D32_SFLOAT {
        features |= Features::from_raw(SAMPLE);
    }
    features
}

/// What follows from a format's other features. `VkFormatProperties` has no room for most of these.
fn implied(format: &Format, features: Features, offered: &Offered, filters_by_minmax: bool) -> Features {
    let is_sampled = features.contains(Features::SAMPLED_IMAGE);
    let is_stored = features.intersects(Features::STORAGE_IMAGE | Features::STORAGE_TEXEL_BUFFER);
    let is_copied_to = features.contains(Features::TRANSFER_DST);
    let has_one_channel = format.has_depth() || format.channel_set() == 1;
    #[rustfmt::skip]
    let rules = [
        (is_sampled && format.has_depth(), Features::SAMPLED_IMAGE_DEPTH_COMPARISON),
        (is_sampled && has_one_channel && filters_by_minmax, Features::SAMPLED_IMAGE_FILTER_MINMAX),
        (is_sampled && offered.has("hostImageCopy"), Features::HOST_IMAGE_TRANSFER_EXT),
        (is_stored && offered.has("shaderStorageImageReadWithoutFormat"), Features::STORAGE_READ_WITHOUT_FORMAT),
        (is_stored && offered.has("shaderStorageImageWriteWithoutFormat"), Features::STORAGE_WRITE_WITHOUT_FORMAT),
        (is_copied_to && offered.has("indirectMemoryToImageCopy"), newer::COPY_IMAGE_INDIRECT_DST),
    ];
    let rules = rules.into_iter().filter(|&(holds, _)| holds);
    rules.fold(Features::empty(), |all, (_, more)| all | more)
}
