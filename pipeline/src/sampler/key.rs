//! The state that image code is specialised on, and its packed form in descriptors.
//!
//! A key holds formats, modes and classes of values, never sizes or addresses. Any bit pattern unpacks to some state.

use ash::vk;
use bytemuck::{Pod, Zeroable};

use super::descriptor::{MAX_ANISOTROPY, SamplerExtras};
use crate::format::Format;

/// The packed state of an image view or texel buffer, at offset 0 of its descriptor. Zero is a null descriptor.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct ImageKey(pub u32);

/// The packed state of a sampler, [at the start](Self::at_start) of its descriptor.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct SamplerKey(pub u64);

/// A value that takes a fixed number of bits in a key.
trait Field: Sized {
    const BITS: u32;
    fn to_bits(self) -> u64;
    /// Reads the low `BITS` bits and ignores the others.
    fn from_bits(bits: u64) -> Self;
}

impl Field for bool {
    const BITS: u32 = 1;
    fn to_bits(self) -> u64 {
        self.into()
    }
    fn from_bits(bits: u64) -> bool {
        bits & 1 != 0
    }
}

impl Field for u8 {
    const BITS: u32 = 8;
    fn to_bits(self) -> u64 {
        self.into()
    }
    fn from_bits(bits: u64) -> u8 {
        bits as u8
    }
}

impl<T: Field> Field for Option<T> {
    const BITS: u32 = T::BITS + 1;
    fn to_bits(self) -> u64 {
        self.map_or(0, |value| value.to_bits() << 1 | 1)
    }
    fn from_bits(bits: u64) -> Option<T> {
        (bits & 1 != 0).then(|| T::from_bits(bits >> 1))
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    const BITS: u32 = T::BITS * N as u32;
    fn to_bits(self) -> u64 {
        self.into_iter()
            .rev()
            .fold(0, |bits, value| bits << T::BITS | value.to_bits())
    }
    fn from_bits(bits: u64) -> [T; N] {
        std::array::from_fn(|index| T::from_bits(bits >> (index as u32 * T::BITS)))
    }
}

/// How far the largest degree of anisotropy is above 1, in steps of 1/32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Anisotropy(u16);

impl Anisotropy {
    const STEP: f32 = 1.0 / 32.0;

    fn new(info: &vk::SamplerCreateInfo) -> Self {
        let steps = ((info.max_anisotropy.clamp(1.0, MAX_ANISOTROPY) - 1.0) / Self::STEP).ceil();
        Self(if info.anisotropy_enable != 0 { steps as u16 } else { 0 })
    }

    /// The largest degree, unless filtering is isotropic.
    pub fn degree(self) -> Option<f32> {
        (self.0 > 0).then(|| (1.0 + f32::from(self.0) * Self::STEP).min(MAX_ANISOTROPY))
    }
}

impl Field for Anisotropy {
    const BITS: u32 = 9;
    fn to_bits(self) -> u64 {
        self.0.into()
    }
    fn from_bits(bits: u64) -> Self {
        Self(bits as u16 & ((1 << Self::BITS) - 1))
    }
}

macro_rules! enum_fields {
    ($($name:ident: $bits:literal),*) => {$(
        impl Field for vk::$name {
            const BITS: u32 = $bits;
            fn to_bits(self) -> u64 {
                self.as_raw() as u64 & ((1 << $bits) - 1)
            }
            fn from_bits(bits: u64) -> Self {
                Self::from_raw(bits as i32 & ((1 << $bits) - 1))
            }
        }
    )*};
}

enum_fields!(SamplerAddressMode: 3, CompareOp: 3, SamplerReductionMode: 2, ComponentSwizzle: 3);
enum_fields!(SamplerYcbcrModelConversion: 3);

macro_rules! packed {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        $visibility struct $name { $($(#[$field_doc])* pub(super) $field: $type,)* }

        impl Field for $name {
            const BITS: u32 = 0 $(+ <$type as Field>::BITS)*;
            fn to_bits(self) -> u64 {
                let fields = [$((self.$field.to_bits(), <$type as Field>::BITS)),*];
                fields.into_iter().rev().fold(0, |bits, (value, width)| bits << width | value)
            }
            fn from_bits(mut bits: u64) -> Self {
                let mut take = |width: u32| {
                    let rest = bits >> width;
                    std::mem::replace(&mut bits, rest)
                };
                Self { $($field: Field::from_bits(take(<$type as Field>::BITS)),)* }
            }
        }
    };
}

packed! {
    /// An [`ImageKey`], unpacked.
    pub(super) struct ImageState {
        format: u8,
        swizzle: [vk::ComponentSwizzle; 4],
        is_3d: bool,
        mipmapped: bool,
        power_of_two: bool,
        /// The view has a least level of detail.
        min_lod: bool,
        /// Offsets need 64 bits.
        large: bool,
        /// A texel buffer, which has no padding.
        buffer: bool,
        has_spare_row: bool,
        /// Lanes with other views of this key may [share a run](super::mixed).
        mixable: bool,
        /// The image has a [block table](crate::sparse::BlockTable), or the texel buffer may have holes.
        sparse: bool,
    }
}

packed! {
    /// A [`SamplerKey`], unpacked.
    pub(super) struct SamplerState {
        mag_linear: bool,
        min_linear: bool,
        mip_linear: bool,
        address: [vk::SamplerAddressMode; 3],
        compare: Option<vk::CompareOp>,
        reduction: vk::SamplerReductionMode,
        unnormalized: bool,
        anisotropy: Anisotropy,
        non_seamless: bool,
        biased: bool,
        /// The lod range selects the first level alone.
        base_level_only: bool,
        ycbcr: Option<Ycbcr>,
    }
}

packed! {
    /// A sampler YCbCr conversion.
    pub struct Ycbcr {
        model: vk::SamplerYcbcrModelConversion,
        narrow: bool,
        swizzle: [vk::ComponentSwizzle; 4],
        midpoint: [bool; 2],
        chroma_linear: bool,
        explicit: bool,
    }
}

const _: () = assert!(ImageState::BITS <= 32 && SamplerState::BITS <= 64);
// The first word of a sampler's key ends with the bit that tells whether the second is a conversion.
const _: () = assert!(SamplerState::BITS - Ycbcr::BITS == 32);

impl Ycbcr {
    /// Describes a conversion.
    pub fn new(info: &vk::SamplerYcbcrConversionCreateInfo) -> Ycbcr {
        Ycbcr {
            model: info.ycbcr_model,
            narrow: info.ycbcr_range == vk::SamplerYcbcrRange::ITU_NARROW,
            swizzle: swizzle_of(info.components),
            midpoint: [info.x_chroma_offset, info.y_chroma_offset].map(|at| at == vk::ChromaLocation::MIDPOINT),
            chroma_linear: info.chroma_filter == vk::Filter::LINEAR,
            explicit: info.force_explicit_reconstruction != 0,
        }
    }
}

/// A mapping in which a channel that maps to itself is always spelled `IDENTITY`.
pub(super) fn swizzle_of(mapping: vk::ComponentMapping) -> [vk::ComponentSwizzle; 4] {
    use vk::ComponentSwizzle as S;
    [
        (mapping.r, S::R),
        (mapping.g, S::G),
        (mapping.b, S::B),
        (mapping.a, S::A),
    ]
    .map(|(source, own)| if source == own { S::IDENTITY } else { source })
}

impl ImageState {
    pub(super) fn plain(format: &Format) -> ImageState {
        ImageState {
            format: format.id,
            ..ImageState::default()
        }
    }

    pub(super) fn key(self) -> ImageKey {
        ImageKey(self.to_bits() as u32)
    }
}

impl ImageKey {
    pub(super) fn state(self) -> ImageState {
        ImageState::from_bits(self.0.into())
    }

    /// The view's format, or `None` for a null descriptor.
    pub fn format(self) -> Option<&'static Format> {
        Format::from_id(self.state().format)
    }
}

impl SamplerState {
    pub(super) fn new(info: &vk::SamplerCreateInfo, extras: &SamplerExtras) -> SamplerState {
        let mip_linear = info.mipmap_mode == vk::SamplerMipmapMode::LINEAR;
        SamplerState {
            mag_linear: info.mag_filter == vk::Filter::LINEAR,
            min_linear: info.min_filter == vk::Filter::LINEAR,
            mip_linear,
            address: [info.address_mode_u, info.address_mode_v, info.address_mode_w],
            compare: (info.compare_enable != 0).then_some(info.compare_op),
            reduction: extras.reduction,
            unnormalized: info.unnormalized_coordinates != 0,
            anisotropy: Anisotropy::new(info),
            non_seamless: info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
            biased: info.mip_lod_bias != 0.0,
            base_level_only: info.max_lod <= if mip_linear { 0.0 } else { 0.5 },
            ycbcr: extras.ycbcr,
        }
    }

    pub(super) fn key(self) -> SamplerKey {
        SamplerKey(self.to_bits())
    }
}

impl SamplerKey {
    /// The key of a descriptor that starts with these two words. Without a conversion the second is part of the
    /// border colour, which no routine depends on.
    #[inline]
    pub fn at_start(words: u64) -> SamplerKey {
        let has_conversion = words >> 31 & 1 != 0;
        SamplerKey(if has_conversion {
            words
        } else {
            words & u64::from(u32::MAX)
        })
    }

    pub(super) fn state(self) -> SamplerState {
        SamplerState::from_bits(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampler::SamplerDescriptor;

    fn key(info: vk::SamplerCreateInfo) -> SamplerKey {
        SamplerDescriptor::new(&info, &SamplerExtras::default()).key()
    }

    #[test]
    fn the_border_colour_is_no_part_of_a_key() {
        let black = vk::SamplerCreateInfo::default();
        assert_eq!(key(black.border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE)), key(black));
    }

    #[test]
    fn anisotropy_is_rounded_up_and_kept_within_its_limit() {
        let info = vk::SamplerCreateInfo::default().anisotropy_enable(true);
        let degree = |wanted| key(info.max_anisotropy(wanted)).state().anisotropy.degree();
        assert_eq!(
            [1.0, 2.0, 2.3, 16.0, 99.0, f32::NAN].map(degree),
            [None, Some(2.0), Some(2.3125), Some(16.0), Some(16.0), None]
        );
    }
}
