//! Moving bytes to and from sparse resources. What has no memory reads as zero, and is not written.

use pipeline::sparse::{BlockTable, Holes, Segment};

use super::Direction;
use super::bytes::{Shape, Strided};
use super::region::Region;
use crate::image::Surface;
use crate::memory::SLACK;

static ZEROS: [u8; 4096] = [0; _];

/// Calls `run` for each piece of a run of bytes that lies together in all its places, of which the last is written.
/// A place is an address, and that of its block table or 0.
///
/// # Safety
/// The block tables must be alive.
pub(super) unsafe fn for_each_piece<const N: usize>(
    holes: Option<&Holes>,
    places: [(u64, u64); N],
    length: u64,
    run: impl Fn([*mut u8; N], usize),
) {
    let mut done = 0;
    while done < length {
        let segments = places.map(|(address, table)| {
            let address = address + done;
            // SAFETY: the caller's promise.
            match (unsafe { (table as *const BlockTable).as_ref() }, holes) {
                (Some(table), _) => table.segment(address),
                (None, Some(holes)) => holes.segment(address),
                (None, None) => Segment {
                    memory: Some(address),
                    size: length,
                },
            }
        });
        let mut size = segments
            .iter()
            .fold(length - done, |size, segment| size.min(segment.size));
        if segments[N - 1].memory.is_some() {
            if segments.iter().any(|segment| segment.memory.is_none()) {
                size = size.min(ZEROS.len() as u64);
            }
            let pointer = |segment: Segment| segment.memory.unwrap_or(ZEROS.as_ptr() as u64) as *mut u8;
            run(segments.map(pointer), size as usize);
        }
        done += size;
    }
}

/// Copies a box on this thread.
///
/// # Safety
/// Both boxes must be alive.
unsafe fn copy_box(from: Strided, to: Strided, shape: Shape) {
    for slice in 0..shape.slices {
        for row in 0..shape.rows {
            let places = [from, to].map(|place| (place.row(slice, row), place.block_table));
            // SAFETY: the caller's promise.
            unsafe {
                for_each_piece(None, places, shape.row_bytes, |[from, to], size| {
                    to.copy_from(from, size)
                })
            };
        }
    }
}

/// Lets `access` read a box of an image, or write all of it, as rows in ordinary memory. If the image has a block
/// table, those are a copy.
///
/// # Safety
/// The image must be alive.
pub(super) unsafe fn as_rows(place: Strided, shape: Shape, direction: Direction, access: impl FnOnce(Strided)) {
    if place.block_table == 0 {
        return access(place);
    }
    let mut bytes = vec![0u8; (shape.size() + SLACK) as usize];
    let rows = Strided {
        row_pitch: shape.row_bytes,
        slice_pitch: shape.row_bytes * shape.rows,
        ..Strided::line(bytes.as_mut_ptr() as u64)
    };
    if direction == Direction::ToMemory {
        // SAFETY: the caller's promise, and the copy has room for the box.
        unsafe { copy_box(place, rows, shape) };
    }
    access(rows);
    if direction == Direction::ToImage {
        // SAFETY: as above.
        unsafe { copy_box(rows, place, shape) };
    }
}

/// Lets `access` read a rectangle of one slice, or write all its samples, as a surface in ordinary memory.
///
/// # Safety
/// The image must be alive, and the rectangle within its surface.
pub(crate) unsafe fn as_surface(
    surface: &Surface,
    origin: [u32; 3],
    [width, height]: [u32; 2],
    direction: Direction,
    access: impl FnOnce(Surface),
) {
    let region = Region {
        surface: *surface,
        origin,
        size: [width, height, 1],
    };
    let access = |rows: Strided| {
        access(Surface {
            address: rows.address,
            block_table: 0,
            width,
            height,
            depth: 1,
            row_pitch: rows.row_pitch as u32,
            sample_pitch: rows.slice_pitch,
            slice_pitch: rows.slice_pitch * u64::from(surface.samples),
            ..*surface
        });
    };
    // SAFETY: the caller's promise.
    unsafe { as_rows(region.rows(), region.shape(), direction, access) };
}
