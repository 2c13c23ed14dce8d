//! What descriptor sets and heaps hold for images, texel buffers and samplers. All-zero bytes are a null descriptor.

use std::mem::offset_of;

use std::ops::Range;

use ash::vk;
use bytemuck::{Pod, Zeroable};
use reactor::{Bool, Int, Long};
use rustc_hash::FxHashSet;

use super::key::{ImageKey, ImageState, SamplerKey, SamplerState, Ycbcr, swizzle_of};
use crate::format::{Format, TexelLayout};
use crate::sparse::Holes;

/// The bytes after an image's last texel that samplers may read, and ignore. Texel buffers need none.
pub const IMAGE_PADDING: u64 = 16;

/// The largest level-of-detail bias.
pub const MAX_LOD_BIAS: f32 = 16.0;

/// The largest degree of anisotropy.
pub const MAX_ANISOTROPY: f32 = 16.0;

/// One mip level of a view, starting at the view's first layer. Generated code loads neighbouring fields together, so
/// their order matters.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct Level {
    /// The bytes from one layer, or one slice of a 3D image, to the next.
    pub slice_pitch: u64,
    /// The slices of a 3D view, or else the layers (six for each cube).
    pub depth: u32,
    /// The bytes from one row of blocks to the next. In most formats a block is a texel.
    pub row_pitch: u32,
    pub width: u32,
    pub height: u32,
    pub address: u64,
}

/// The levels or planes of a view, twice over.
#[repr(C, align(64))]
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Levels {
    /// The low halves of each level's distance from the first, of its row pitch and of its slice pitch.
    pub columns: [[u32; 16]; 3],
    pub rows: [Level; 16],
    /// See [`ViewInfo::block_table`].
    pub block_table: u64,
}

/// An image view or a texel buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct ImageDescriptor {
    pub key: ImageKey,
    pub(super) level_count: u32,
    pub(super) samples: u32,
    /// The view's least level of detail, relative to its first level.
    pub(super) min_lod: f32,
    /// The address of the view's [`Levels`], or of the [`Holes`] of a sparse texel buffer. Any other texel buffer may
    /// have its [`ImageDescriptor::identity`] here.
    pub(super) levels: u64,
    pub(super) sample_pitch: u64,
    pub(super) base: Level,
}

impl ImageDescriptor {
    /// The address of the view's first texel; 0 in a null descriptor.
    pub fn address(&self) -> u64 {
        self.base.address
    }

    /// The addresses of the view's first level.
    pub fn memory(&self) -> Range<u64> {
        let size = match self.key.format() {
            Some(format) if self.key.state().buffer => u64::from(self.base.width) * u64::from(format.bytes),
            _ => u64::from(self.base.depth) * self.base.slice_pitch,
        };
        self.address()..self.address().saturating_add(size)
    }

    /// Whether the view has more levels than the first.
    pub fn is_mipmapped(&self) -> bool {
        self.level_count > 1
    }

    /// A number that the descriptors of no other view have while this one's exists; 0 if there is none.
    pub fn identity(&self) -> u64 {
        let state = self.key.state();
        if state.buffer && state.sparse { 0 } else { self.levels }
    }

    /// The same texel buffer, with the address of its view as its identity. A sparse one has no room for that.
    pub fn identified_by(mut self, view: u64) -> ImageDescriptor {
        if self.levels == 0 {
            self.levels = view;
        }
        self
    }

    /// Whether it has from 1 to 16 levels and samples. Few bytes that were not written as an image do.
    pub(crate) fn is_plausible(&self) -> bool {
        (self.level_count.wrapping_sub(1) | self.samples.wrapping_sub(1)) < 16
    }

    /// Generates [`Self::is_plausible`] for the descriptor at an address.
    pub(crate) fn is_plausible_at(descriptor: Long) -> Bool {
        let fields = [offset_of!(Self, level_count), offset_of!(Self, samples)];
        let [level_count, samples] = fields.map(|field| descriptor.at(field).constant().load::<Int>());
        ((level_count - 1) | (samples - 1)).lt_u(16)
    }

    /// A view of `elements` texels at `address`.
    pub fn texel_buffer(format: &'static Format, address: u64, elements: u32) -> ImageDescriptor {
        let large = u64::from(elements) * u64::from(format.bytes) > SMALL_SPAN;
        let state = ImageState {
            large,
            buffer: true,
            ..ImageState::plain(format)
        };
        let base = Level {
            address,
            width: elements,
            height: 1,
            depth: 1,
            ..Level::default()
        };
        ImageDescriptor {
            key: state.key(),
            level_count: 1,
            samples: 1,
            base,
            ..ImageDescriptor::default()
        }
    }

    /// The same texel buffer, made aware of any holes in it.
    pub fn among(mut self, holes: &Holes) -> ImageDescriptor {
        if holes.is_sparse(self.address()) {
            let mut state = self.key.state();
            state.sparse = true;
            self.key = state.key();
            self.levels = holes.address();
        }
        self
    }
}

/// Views that span no more than this are addressed with signed 32-bit offsets.
pub(crate) const SMALL_SPAN: u64 = i32::MAX as u64 - IMAGE_PADDING;

/// What a [`ViewTable`] is made from.
#[derive(Clone, Debug)]
pub struct ViewInfo {
    /// The format of the viewed aspect.
    pub format: &'static Format,
    /// Only 3D matters: a 2D view of a 3D image is an array of its slices, and a sliced 3D view has fewer slices.
    pub view_type: vk::ImageViewType,
    pub components: vk::ComponentMapping,
    /// The view's mip levels, at least one, with sizes in texels. For a planar format, its planes instead.
    pub levels: Vec<Level>,
    pub samples: u32,
    /// The bytes from one sample of a texel to the next.
    pub sample_pitch: u64,
    /// `VkImageViewMinLodCreateInfoEXT::minLod` minus the base mip level, or 0.
    pub min_lod: f32,
    /// Whether one more row after each level may be read, and ignored. Filtering is then quicker at a clamped edge.
    pub has_spare_row: bool,
    /// The address of the image's [`crate::sparse::BlockTable`], or 0 if the levels lie in ordinary memory.
    pub block_table: u64,
}

/// The mip table of an image view. Its descriptors point into it, so it must live as long as the view.
#[derive(Debug)]
pub struct ViewTable {
    levels: Option<Box<Levels>>,
    descriptor: ImageDescriptor,
}

impl ViewTable {
    /// Describes a view. One without levels is null.
    pub fn new(info: ViewInfo) -> ViewTable {
        let levels = &info.levels[..info.levels.len().min(16)];
        let Some(&base) = levels.first() else {
            return ViewTable {
                levels: None,
                descriptor: ImageDescriptor::default(),
            };
        };
        let planar = matches!(info.format.layout, TexelLayout::Planar { .. });
        let level_count = if planar { 1 } else { levels.len() };
        let samples = info.samples.max(1);
        let large = levels.iter().any(|level| {
            let span = u64::from(level.depth.saturating_sub(1)) * level.slice_pitch
                + u64::from(samples - 1) * info.sample_pitch
                + u64::from(level.height.div_ceil(info.format.block[1])) * u64::from(level.row_pitch);
            let start = if planar {
                Some(0)
            } else {
                level.address.checked_sub(base.address)
            };
            start.is_none_or(|start| start + span > SMALL_SPAN)
        });
        let sparse = info.block_table != 0;
        let large = large || sparse;
        let is_3d = info.view_type == vk::ImageViewType::TYPE_3D;
        let sizes = [base.width, base.height, if is_3d { base.depth } else { 1 }];
        let state = ImageState {
            swizzle: swizzle_of(info.components),
            is_3d,
            mipmapped: level_count > 1,
            power_of_two: sizes.iter().all(|size| size.is_power_of_two()),
            min_lod: info.min_lod > 0.0,
            large,
            has_spare_row: info.has_spare_row,
            mixable: !large && info.min_lod <= 0.0 && !info.format.is_ycbcr(),
            sparse,
            ..ImageState::plain(info.format)
        };
        let mut table = Box::<Levels>::default();
        table.block_table = info.block_table;
        for (index, level) in levels.iter().enumerate() {
            let entries = [
                level.address.wrapping_sub(base.address),
                level.row_pitch.into(),
                level.slice_pitch,
            ];
            table
                .columns
                .iter_mut()
                .zip(entries)
                .for_each(|(column, entry)| column[index] = entry as u32);
            table.rows[index] = *level;
        }
        let descriptor = ImageDescriptor {
            key: state.key(),
            level_count: level_count as u32,
            samples,
            min_lod: info.min_lod.max(0.0),
            levels: &raw const *table as u64,
            sample_pitch: info.sample_pitch,
            base,
        };
        ViewTable {
            levels: Some(table),
            descriptor,
        }
    }

    /// The descriptor for sampled images, storage images and input attachments alike.
    pub fn descriptor(&self) -> &ImageDescriptor {
        &self.descriptor
    }
}

/// The mip tables behind the descriptors of one image that have no view. Equal tables are kept once.
#[derive(Debug, Default)]
pub struct KeptTables(FxHashSet<Box<Levels>>);

impl KeptTables {
    /// The descriptor of a view, valid for as long as `self` lives. Equal views give equal descriptors.
    pub fn keep(&mut self, ViewTable { levels, descriptor }: ViewTable) -> ImageDescriptor {
        let Some(levels) = levels else { return descriptor };
        let Some(kept) = self.0.get(&levels) else {
            self.0.insert(levels);
            return descriptor;
        };
        ImageDescriptor {
            levels: &raw const **kept as u64,
            ..descriptor
        }
    }
}

/// A sampler.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct SamplerDescriptor {
    /// The first word of the key.
    state: u32,
    /// As 32-bit patterns, before the view's swizzle. A sampler with a YCbCr conversion has no border, and the second
    /// word of its key is here.
    pub(super) border: [u32; 4],
    pub(super) bias: f32,
    pub(super) min_lod: f32,
    pub(super) max_lod: f32,
}

/// The parts of a sampler that come from its `pNext` chain.
#[derive(Clone, Copy, Debug, Default)]
pub struct SamplerExtras {
    pub reduction: vk::SamplerReductionMode,
    /// `VkClearColorValue::uint32` of a custom border colour.
    pub custom_border: [u32; 4],
    pub ycbcr: Option<Ycbcr>,
}

impl SamplerDescriptor {
    /// Describes a sampler. `info.p_next` is not read.
    pub fn new(info: &vk::SamplerCreateInfo, extras: &SamplerExtras) -> SamplerDescriptor {
        use vk::BorderColor as Border;
        let one = 1f32.to_bits();
        let mut border = match info.border_color {
            Border::FLOAT_OPAQUE_BLACK => [0, 0, 0, one],
            Border::INT_OPAQUE_BLACK => [0, 0, 0, 1],
            Border::FLOAT_OPAQUE_WHITE => [one; 4],
            Border::INT_OPAQUE_WHITE => [1; 4],
            Border::FLOAT_CUSTOM_EXT | Border::INT_CUSTOM_EXT => extras.custom_border,
            _ => [0; 4],
        };
        let SamplerKey(key) = SamplerState::new(info, extras).key();
        if extras.ycbcr.is_some() {
            border[0] = (key >> 32) as u32;
        }
        SamplerDescriptor {
            state: key as u32,
            border,
            bias: info.mip_lod_bias.clamp(-MAX_LOD_BIAS, MAX_LOD_BIAS),
            min_lod: info.min_lod,
            max_lod: info.max_lod,
        }
    }

    /// The state that its code is specialised on.
    pub fn key(&self) -> SamplerKey {
        SamplerKey::at_start(u64::from(self.border[0]) << 32 | u64::from(self.state))
    }
}
