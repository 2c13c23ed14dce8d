//! The memory through which a display server reads frames.

use std::fs::File;

use ash::vk;
use memmap2::MmapMut;
use system::shared::SharedMemory;

/// A file in memory that holds one packed frame, and its mapping.
pub fn shared_pixels(extent: vk::Extent2D) -> std::io::Result<(File, MmapMut)> {
    let size = u64::from(extent.width) * u64::from(extent.height) * 4;
    let file = File::from(SharedMemory::new("swiftlet-frame", size)?.export()?);
    // SAFETY: only the display server gets the file, and it only reads.
    let mapping = unsafe { MmapMut::map_mut(&file) }?;
    Ok((file, mapping))
}
