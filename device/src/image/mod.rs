//! Images and their views.
//!
//! An image is one or more *planes*: depth and stencil are apart, and so are the planes of a YCbCr format. Every plane is
//! rows of blocks with a pitch, whatever the tiling and the `VkImageLayout`; [`layout`] places them. Only an image
//! that may be [partly resident](sparse) is stored otherwise.

mod blocks;
mod layout;
mod sparse;
mod surface;
mod view;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use parking_lot::Mutex;
use pipeline::format::{Format, TexelLayout};
use pipeline::sampler::KeptTables;
use pipeline::sparse::BLOCK_SIZE;
use smallvec::SmallVec;

use crate::{Error, Result};
use blocks::BlockPlane;
pub use blocks::{block_properties, can_have_blocks};
use layout::Plane;
pub(crate) use sparse::Bindable;
pub use surface::Surface;
pub use view::{ImageView, ViewOptions};

/// The largest width and height of an image, and the largest side of a cube.
pub const MAX_SIZE: u32 = 16384;
/// The largest depth of a 3D image.
pub const MAX_DEPTH: u32 = 4096;
/// The most array layers.
pub const MAX_LAYERS: u32 = 2048;
/// The sample counts that images can have.
pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(0b1111);

/// The largest extent of a type of image and its most layers, or `None` if there is no such type.
pub fn largest(ty: vk::ImageType) -> Option<([u32; 3], u32)> {
    match ty {
        vk::ImageType::TYPE_1D => Some(([MAX_SIZE, 1, 1], MAX_LAYERS)),
        vk::ImageType::TYPE_2D => Some(([MAX_SIZE, MAX_SIZE, 1], MAX_LAYERS)),
        vk::ImageType::TYPE_3D => Some(([MAX_SIZE, MAX_SIZE, MAX_DEPTH], 1)),
        _ => None,
    }
}

/// What an image was created as.
#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    pub ty: vk::ImageType,
    pub format: &'static Format,
    /// Width, height and depth in texels.
    pub extent: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub samples: u32,
    pub tiling: vk::ImageTiling,
    pub flags: vk::ImageCreateFlags,
    pub usage: vk::ImageUsageFlags,
    /// Whether it may be bound to imported memory.
    pub is_external: bool,
}

impl ImageInfo {
    /// Checks that the image can be laid out. `info.p_next` is not read.
    pub fn new(info: &vk::ImageCreateInfo) -> Result<Self> {
        let unknown = || {
            Error::new(
                vk::Result::ERROR_FORMAT_NOT_SUPPORTED,
                format!("no image has {:?}", info.format),
            )
        };
        let format = Format::of(info.format).ok_or_else(unknown)?;
        let extent = [info.extent.width, info.extent.height, info.extent.depth];
        let (limits, max_layers) = largest(info.image_type)
            .ok_or_else(|| Error::invalid(format!("no image has the type {}", info.image_type.as_raw())))?;
        let within = |what: &str, value: u32, limit: u32| match (1..=limit).contains(&value) {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "an image's {what} must be from 1 to {limit}, not {value}"
            ))),
        };
        for (axis, what) in ["width", "height", "depth"].into_iter().enumerate() {
            within(what, extent[axis], limits[axis])?;
        }
        within("layer count", info.array_layers, max_layers)?;
        within(
            "level count",
            info.mip_levels,
            (extent[0] | extent[1] | extent[2]).ilog2() + 1,
        )?;
        if !info.samples.as_raw().is_power_of_two() || !SAMPLE_COUNTS.contains(info.samples) {
            return Err(Error::invalid(format!(
                "an image cannot have {} samples",
                info.samples.as_raw()
            )));
        }
        let has_blocks = info.flags.contains(vk::ImageCreateFlags::SPARSE_RESIDENCY);
        if has_blocks && !can_have_blocks(format, info.image_type, info.tiling) {
            let kind = format!("{:?} {:?} image of {}", info.tiling, info.image_type, format.name);
            let reason = format!("no {kind} has sparse residency");
            return Err(Error::new(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, reason));
        }
        Ok(Self {
            ty: info.image_type,
            format,
            extent,
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples.as_raw(),
            tiling: info.tiling,
            flags: info.flags,
            usage: info.usage,
            is_external: false,
        })
    }

    /// Whether the slices of a level are depth rather than layers.
    pub fn is_3d(&self) -> bool {
        self.ty == vk::ImageType::TYPE_3D
    }

    /// Whether its memory is bound by a queue.
    pub fn is_sparse(&self) -> bool {
        (self.flags).intersects(vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::SPARSE_RESIDENCY)
    }

    fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| (size >> level).max(1))
    }

    /// A sparse bind cannot name a plane, so no sparse image is.
    fn is_disjoint(&self) -> bool {
        let is_planar = matches!(self.format.layout, TexelLayout::Planar { .. });
        self.flags.contains(vk::ImageCreateFlags::DISJOINT) && is_planar && !self.is_sparse()
    }
}

/// An image. Its [`Surface`]s have meaningful addresses only once it is bound.
#[derive(Debug)]
pub struct Image {
    info: ImageInfo,
    planes: SmallVec<[Plane; 1]>,
    /// Where each plane's memory starts. They are all the same unless the image is disjoint.
    addresses: [AtomicU64; 3],
    /// Empty unless the image may be partly resident.
    block_planes: Vec<BlockPlane>,
    sparse: Option<Bindable>,
    /// What the image's descriptors in heaps point to.
    tables: Mutex<KeptTables>,
}

impl Image {
    /// An image that has no memory yet.
    pub fn new(info: ImageInfo) -> Self {
        let has_blocks = info.flags.contains(vk::ImageCreateFlags::SPARSE_RESIDENCY);
        Self {
            planes: layout::planes(&info),
            block_planes: if has_blocks { blocks::planes(&info) } else { Vec::new() },
            info,
            addresses: Default::default(),
            sparse: None,
            tables: Mutex::default(),
        }
    }

    /// What the image was created as.
    pub fn info(&self) -> &ImageInfo {
        &self.info
    }

    /// The image's format.
    pub fn format(&self) -> &'static Format {
        self.info.format
    }

    /// The planes that one binding covers: the one named if the image is disjoint, or else all.
    fn bound_together(&self, aspect: vk::ImageAspectFlags) -> std::ops::Range<usize> {
        let plane = self.format().plane_index(aspect);
        if self.info.is_disjoint() {
            plane..plane + 1
        } else {
            0..self.planes.len()
        }
    }

    /// Bytes of memory that the image needs. `aspect` matters only for a disjoint image.
    pub fn memory_size(&self, aspect: vk::ImageAspectFlags) -> u64 {
        let size = self.planes[self.bound_together(aspect).end - 1].end;
        match self.block_planes.last() {
            Some(plane) => u64::from(plane.end) * BLOCK_SIZE,
            None if self.info.is_sparse() => size.next_multiple_of(BLOCK_SIZE),
            None => size,
        }
    }

    /// Gives the image [`Self::memory_size`] bytes at an address aligned to [`crate::memory::ALIGNMENT`].
    pub fn bind(&self, aspect: vk::ImageAspectFlags, address: u64) {
        self.addresses[self.bound_together(aspect)]
            .iter()
            .for_each(|plane| plane.store(address, Relaxed));
    }

    /// The addresses that [`Self::bind`] has given it, if any.
    pub(crate) fn bound_memory(&self, aspect: vk::ImageAspectFlags) -> Option<std::ops::Range<u64>> {
        let start = self.addresses[self.bound_together(aspect).start].load(Relaxed);
        (start != 0).then(|| start..start + self.memory_size(aspect))
    }

    /// Whether every plane has memory, or the image is sparse.
    pub fn is_bound(&self) -> bool {
        let addresses = &self.addresses[..self.planes.len()];
        addresses.iter().all(|address| address.load(Relaxed) != 0) || self.sparse.is_some()
    }

    /// The addresses of the image, if what it holds can be read only through its own views and by transfers.
    pub fn private_memory(&self) -> Option<std::ops::Range<u64>> {
        let shared_flags = vk::ImageCreateFlags::ALIAS | vk::ImageCreateFlags::DISJOINT;
        let info = &self.info;
        let is_shared = info.is_external || info.is_sparse() || info.flags.intersects(shared_flags);
        if info.tiling != vk::ImageTiling::OPTIMAL || is_shared {
            return None;
        }
        let start = self.addresses[0].load(Relaxed);
        Some(start..start + self.memory_size(vk::ImageAspectFlags::NONE))
    }

    /// One aspect of one level, from a layer (or a slice of a 3D image) on.
    pub fn surface(&self, aspect: vk::ImageAspectFlags, level: u32, layer: u32) -> Surface {
        let plane = self.format().plane_index(aspect);
        let surface = self.planes[plane].level(level);
        let surface = match &self.sparse {
            Some(Bindable::Table(blocks)) => blocks.surface(plane, level, surface),
            _ => Surface {
                address: self.addresses[plane].load(Relaxed) + surface.address,
                ..surface
            },
        };
        surface.slices(layer, u32::MAX)
    }

    /// Where a subresource lies, from the start of its binding.
    pub fn subresource_layout(&self, subresource: vk::ImageSubresource) -> vk::SubresourceLayout {
        let level = self.planes[self.format().plane_index(subresource.aspect_mask)].level(subresource.mip_level);
        let surface = if self.info.is_3d() {
            level
        } else {
            level.slices(subresource.array_layer, 1)
        };
        vk::SubresourceLayout {
            offset: surface.address,
            size: surface.slice_pitch * u64::from(surface.depth),
            row_pitch: surface.row_pitch.into(),
            array_pitch: if self.info.layers > 1 { surface.slice_pitch } else { 0 },
            depth_pitch: surface.slice_pitch,
        }
    }

    /// The levels that a range names, cut off at the image's last.
    pub fn levels(&self, range: &vk::ImageSubresourceRange) -> std::ops::Range<u32> {
        range.base_mip_level
            ..range
                .base_mip_level
                .saturating_add(range.level_count)
                .min(self.info.levels)
    }
}
