//! Attachments that are only partly resident. A tile reaches them through a copy of its part.

use pipeline::raster::tile::TILE;

use super::memory::Region;
use crate::image::Surface;
use crate::render::attachments::Rect;
use crate::transfer::{Direction, as_surface};

/// Lets `access` read a region of a surface with a block table, or write all of it. It is given a surface without one,
/// and a region at the same place in the first tile.
pub fn through_copy(surface: &Surface, region: Region, direction: Direction, access: impl FnOnce(&Surface, Region)) {
    if region.rect.is_empty() {
        return;
    }
    let [columns, rows] = [0, 1].map(|axis| region.rect.range(axis));
    let size = [columns.len() as u32, rows.len() as u32];
    let corner = [columns.start % TILE, rows.start % TILE];
    let rect = Rect {
        min: corner.map(u32::cast_signed),
        end: [0, 1].map(|axis| (corner[axis] + size[axis]).cast_signed()),
    };
    let access = |copy: Surface| {
        // The copy starts at the region's corner, and nothing before that is touched.
        let before = copy.block_address(corner[0], corner[1], 0) - copy.address;
        let address = copy.address - before;
        access(&Surface { address, ..copy }, Region { rect, layer: 0 });
    };
    // SAFETY: the surface belongs to a pass in progress, and a region lies within its surface.
    unsafe {
        as_surface(
            surface,
            [columns.start, rows.start, region.layer],
            size,
            direction,
            access,
        )
    };
}
