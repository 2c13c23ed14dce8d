//! Copies whose regions are read from memory when they execute. Their addresses are the application's word, like
//! those that a shader follows.

use std::sync::Arc;

use ash::vk;

use super::{Direction, MemoryRegion, Transfer, copy_memory_and_image};
use crate::buffer::BufferRange;
use crate::command::{CommandBuffer, Cost};
use crate::image::Image;
use crate::{Error, Result};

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

impl RegionList {
    /// Records a command that calls `copy` with each region.
    fn record<R: Copy>(
        self,
        commands: &mut CommandBuffer,
        copy: impl Fn(R, super::Sink) -> Result<()> + Send + Sync + 'static,
    ) {
        let Self { range, stride, count } = self;
        let Some(last) = count.checked_sub(1) else { return };
        if stride.saturating_mul(last.into()).saturating_add(size_of::<R>() as u64) > range.size {
            let reason = format!("{count} copy regions, {stride} bytes apart, do not fit in {} bytes", range.size);
            return commands.fail(Error::invalid(reason));
        }
        commands.record(Cost::UNKNOWN, move |device| {
            let mut transfers = Vec::new();
            for index in 0..u64::from(count) {
                // SAFETY: the region is within the range, which the application keeps alive, and is plain numbers.
                let region = unsafe { ((range.address + index * stride) as *const R).read_unaligned() };
                copy(region, &mut |transfer| transfers.push(transfer))?;
            }
            // SAFETY: Vulkan has the application name only live memory.
            transfers.iter().try_for_each(|transfer| unsafe { transfer.execute(device) })
        });
    }

    /// Records copies between addresses.
    pub fn record_copies(self, commands: &mut CommandBuffer) {
        self.record(commands, |region: vk::CopyMemoryIndirectCommandNV, sink| {
            let [from, to] =
                [region.src_address, region.dst_address].map(|address| BufferRange { address, size: region.size });
            sink(Transfer::copy(from, to));
            Ok(())
        });
    }

    /// Records copies from addresses to an image.
    pub fn record_uploads(self, commands: &mut CommandBuffer, image: Arc<Image>) {
        self.record(commands, move |region: vk::CopyMemoryToImageIndirectCommandNV, sink| {
            let (subresource, mut offset, mut extent) =
                (region.image_subresource, region.image_offset, region.image_extent);
            // This command names the slices of a 3D image as layers.
            if image.info().is_3d() && subresource.layer_count != vk::REMAINING_ARRAY_LAYERS {
                (offset.z, extent.depth) = (subresource.base_array_layer as i32, subresource.layer_count);
            }
            let region = MemoryRegion {
                memory: BufferRange { address: region.src_address, size: isize::MAX as u64 },
                row_length: region.buffer_row_length,
                image_height: region.buffer_image_height,
                subresource,
                offset,
                extent,
            };
            copy_memory_and_image(&image, &region, Direction::ToImage, sink)
        });
    }
}
