//! Copies whose regions are read from memory when they execute. Their addresses are the application's word, like
//! those that a shader follows.

use std::sync::Arc;

use ash::vk;

use super::{Direction, MemoryRegion, Sink, Transfer, copy_memory_and_image};
use crate::buffer::BufferRange;
use crate::image::Image;
use crate::sanitizer::{Effect, Sanitizer, Use};
use crate::{Engine, Error, Result};

/// Where the regions of an indirect copy are.
#[derive(Clone, Copy)]
pub struct RegionList {
    /// The memory that holds them.
    pub range: BufferRange,
    /// Bytes from one to the next.
    pub stride: u64,
    /// How many there are.
    pub count: u32,
}

/// A copy whose regions are in memory.
pub struct IndirectCopy {
    regions: RegionList,
    /// Where the regions go. Without an image, they go to addresses.
    image: Option<Arc<Image>>,
}

impl IndirectCopy {
    /// Fails if the regions do not fit in their memory.
    pub fn new(regions: RegionList, image: Option<Arc<Image>>) -> Result<Self> {
        let RegionList { range, stride, count } = regions;
        let size = match image {
            Some(_) => size_of::<vk::CopyMemoryToImageIndirectCommandNV>(),
            None => size_of::<vk::CopyMemoryIndirectCommandNV>(),
        };
        if let Some(last) = count.checked_sub(1)
            && stride.saturating_mul(last.into()).saturating_add(size as u64) > range.size
        {
            let reason = format!(
                "{count} copy regions, {stride} bytes apart, do not fit in {} bytes",
                range.size
            );
            return Err(Error::invalid(reason));
        }
        Ok(Self { regions, image })
    }

    /// Reads all regions, and then copies them.
    ///
    /// # Safety
    /// The memory of the regions must be alive, and so must all that they name.
    pub(crate) unsafe fn execute(&self, engine: &Engine) -> Result<()> {
        let RegionList { range, stride, count } = self.regions;
        let mut checks = engine.sanitizer().map(Sanitizer::command_checks);
        if let Some(checks) = checks.as_mut().filter(|_| count > 0) {
            checks.buffer(
                Use::new("an indirect copy reads its regions from"),
                Effect::Reads,
                range,
            );
        }
        let mut transfers = Vec::new();
        for index in 0..u64::from(count) {
            let region = range.range(index * stride, vk::WHOLE_SIZE).pointer();
            let sink = &mut |transfer| transfers.push(transfer);
            // SAFETY: `new` found the region within the range, which is alive, and a region is plain numbers.
            unsafe {
                match &self.image {
                    Some(image) => upload(image, std::ptr::read_unaligned(region.cast()), sink)?,
                    None => sink(copy(std::ptr::read_unaligned(region.cast()))),
                }
            }
        }
        if let Some(checks) = &mut checks {
            transfers.retain(|transfer| transfer.check(checks));
        }
        // SAFETY: the caller's promise.
        transfers
            .iter()
            .try_for_each(|transfer| unsafe { transfer.execute(engine) })
    }
}

fn copy(region: vk::CopyMemoryIndirectCommandNV) -> Transfer {
    let [from, to] = [region.src_address, region.dst_address].map(|address| BufferRange {
        address,
        size: region.size,
    });
    Transfer::copy(from, to)
}

fn upload(image: &Image, region: vk::CopyMemoryToImageIndirectCommandNV, sink: Sink) -> Result<()> {
    let subresource = region.image_subresource;
    let mut offset = region.image_offset;
    let mut extent = region.image_extent;
    // This command names the slices of a 3D image as layers.
    if image.info().is_3d() && subresource.layer_count != vk::REMAINING_ARRAY_LAYERS {
        (offset.z, extent.depth) = (subresource.base_array_layer as i32, subresource.layer_count);
    }
    let region = MemoryRegion {
        memory: BufferRange {
            address: region.src_address,
            size: isize::MAX as u64,
        },
        row_length: region.buffer_row_length,
        image_height: region.buffer_image_height,
        subresource,
        offset,
        extent,
    };
    copy_memory_and_image(image, &region, Direction::ToImage, sink)
}
