//! Copies to, from and between images. They move blocks and never convert them.

use ash::vk;

use super::bytes::Strided;
use super::region::{self, Region};
use super::{Sink, Step, Transfer};
use crate::buffer::BufferRange;
use crate::image::{Image, Surface};
use crate::{Error, Result};

/// Which way a copy between memory and an image goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToImage,
    ToMemory,
}

/// One region of a copy between an image and a buffer or host memory.
#[derive(Clone, Copy, Debug)]
pub struct MemoryRegion {
    /// The memory from the region's first byte on.
    pub memory: BufferRange,
    /// Texels from one row in memory to the next, or 0 if they are packed.
    pub row_length: u32,
    /// Rows of texels from one slice in memory to the next, or 0 if they are packed.
    pub image_height: u32,
    pub subresource: vk::ImageSubresourceLayers,
    pub offset: vk::Offset3D,
    pub extent: vk::Extent3D,
}

impl MemoryRegion {
    /// The part of the image that it names.
    pub fn in_image(&self, image: &Image) -> Result<Region> {
        region::check_bound(image)?;
        let surface = image.surface(self.subresource.aspect_mask, self.subresource.mip_level, 0);
        let (first, slices) = region::slices(image, &self.subresource, self.offset.z, self.extent.depth);
        let size = size_in_blocks(&surface, self.extent, slices);
        Region::new(surface, self.offset, first, size)
    }
}

fn size_in_blocks(surface: &Surface, extent: vk::Extent3D, slices: u32) -> [u32; 3] {
    [
        extent.width.div_ceil(surface.format.block[0]),
        extent.height.div_ceil(surface.format.block[1]),
        slices,
    ]
}

/// Copies one region between memory and an image.
pub fn copy_memory_and_image(image: &Image, copy: &MemoryRegion, direction: Direction, sink: Sink) -> Result<()> {
    let region = copy.in_image(image)?;
    let surface = region.surface;
    let shape = region.shape();
    if shape.size() == 0 {
        return Ok(());
    }

    let or_packed = |given: u32, packed: u32| if given == 0 { packed } else { given };
    let width = or_packed(copy.row_length, copy.extent.width);
    let height = or_packed(copy.image_height, copy.extent.height);
    let [columns, rows, _] = size_in_blocks(
        &surface,
        vk::Extent3D {
            width,
            height,
            depth: 1,
        },
        1,
    )
    .map(u64::from);
    let row_pitch = columns * u64::from(surface.format.bytes);
    let slice_pitch = row_pitch.saturating_mul(rows);
    let span = slice_pitch
        .saturating_mul(shape.slices - 1)
        .saturating_add(row_pitch * (shape.rows - 1) + shape.row_bytes);
    if span > copy.memory.size {
        return Err(Error::invalid(format!(
            "a copy needs {span} bytes of a buffer that has {} left",
            copy.memory.size
        )));
    }

    let memory = Strided {
        address: copy.memory.address,
        row_pitch,
        slice_pitch,
        block_table: 0,
    };
    match direction {
        Direction::ToMemory => sink(Transfer(Step::Copy {
            from: region.rows(),
            to: memory,
            shape,
        })),
        Direction::ToImage => write(region, memory, sink),
    }
    Ok(())
}

/// Copies one region between images whose blocks have as many bytes.
pub fn copy_image(source: &Image, destination: &Image, copy: &vk::ImageCopy, sink: Sink) -> Result<()> {
    region::check_bound(source).and(region::check_bound(destination))?;
    let from = &copy.src_subresource;
    let to = &copy.dst_subresource;
    let (from_first, slices) = region::slices(source, from, copy.src_offset.z, copy.extent.depth);
    let (to_first, _) = region::slices(destination, to, copy.dst_offset.z, copy.extent.depth);
    for (from_aspect, to_aspect) in region::aspects(from.aspect_mask).zip(region::aspects(to.aspect_mask)) {
        let from_surface = source.surface(from_aspect, from.mip_level, 0);
        let to_surface = destination.surface(to_aspect, to.mip_level, 0);
        if (from_surface.format.bytes, from_surface.samples) != (to_surface.format.bytes, to_surface.samples) {
            let describe = |surface: Surface| format!("{} with {} samples", surface.format.name, surface.samples);
            return Err(Error::invalid(format!(
                "cannot copy {} to {}",
                describe(from_surface),
                describe(to_surface)
            )));
        }
        let size = size_in_blocks(&from_surface, copy.extent, slices);
        let rows = Region::new(from_surface, copy.src_offset, from_first, size)?.rows();
        write(Region::new(to_surface, copy.dst_offset, to_first, size)?, rows, sink);
    }
    Ok(())
}

/// Copies an area of each slice to every sample of a surface that is as large and has the same format.
pub(crate) fn replicate(from: Surface, to: Surface, area: vk::Rect2D) -> impl Iterator<Item = Transfer> {
    let [x, y] =
        [(area.offset.x, from.width), (area.offset.y, from.height)].map(|(at, size)| (at.max(0) as u32).min(size));
    let size = [
        area.extent.width.min(from.width - x),
        area.extent.height.min(from.height - y),
        1,
    ];
    (0..from.depth).map(move |slice| {
        let [from, to] = [from, to].map(|surface| Region {
            surface,
            origin: [x, y, slice],
            size,
        });
        let from = Strided {
            slice_pitch: 0,
            ..from.rows()
        };
        let shape = to.shape();
        Transfer(Step::Copy {
            from,
            to: to.rows(),
            shape,
        })
    })
}

fn write(region: Region, from: Strided, sink: Sink) {
    let to = region.rows();
    let shape = region.shape();
    sink(Transfer(Step::Copy { from, to, shape }));
    if region.surface.format.vk == vk::Format::X8_D24_UNORM_PACK32 {
        sink(Transfer(Step::TrimDepth { to, shape }));
    }
}
