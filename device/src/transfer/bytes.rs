//! Moving and filling boxes of bytes, in parallel when they are large.

use std::ops::Range;

use super::sparse::for_each_piece;
use crate::Engine;

/// The bytes in one job: enough to hide the cost of claiming it. A multiple of every texel size.
pub(super) const JOB_BYTES: u64 = 384 << 10;

/// A pattern is repeated to this length and then copied, which lets the CPU write whole cache lines without reading
/// them. A multiple of every texel size.
const PATTERN_BYTES: usize = 6 << 10;

/// Where the rows of a box are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Strided {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    /// See [`crate::image::Surface::block_table`].
    pub block_table: u64,
}

impl Strided {
    pub fn line(address: u64) -> Self {
        Self {
            address,
            row_pitch: 0,
            slice_pitch: 0,
            block_table: 0,
        }
    }

    /// The address of a row.
    pub fn row(&self, slice: u64, row: u64) -> u64 {
        self.address + slice * self.slice_pitch + row * self.row_pitch
    }

    /// The addresses from the first byte of a box to its last.
    pub fn memory(&self, shape: Shape) -> Range<u64> {
        let last_slice = shape.slices.saturating_sub(1) * self.slice_pitch;
        let last_row = shape.rows.saturating_sub(1) * self.row_pitch;
        self.address..(self.address + last_slice + last_row).saturating_add(shape.row_bytes)
    }
}

/// The size of a box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub row_bytes: u64,
    pub rows: u64,
    pub slices: u64,
}

impl Shape {
    pub fn line(bytes: u64) -> Self {
        Self {
            row_bytes: bytes,
            rows: 1,
            slices: 1,
        }
    }

    pub fn size(&self) -> u64 {
        self.row_bytes * self.rows * self.slices
    }
}

/// Calls `run` with the start of each run of bytes in each of the boxes, and its length. The last box is the one
/// that is written. Runs within one image start on whole texels.
///
/// # Safety
/// The block tables of the boxes must be alive.
unsafe fn for_each_run<const N: usize>(
    engine: &Engine,
    boxes: [Strided; N],
    shape: Shape,
    run: impl Fn([*mut u8; N], usize) + Sync,
) {
    if shape.size() == 0 {
        return;
    }
    let Shape {
        mut row_bytes,
        mut rows,
        mut slices,
    } = shape;
    if boxes.iter().all(|place| place.row_pitch == row_bytes) {
        (row_bytes, rows) = (row_bytes * rows, 1);
    }
    if rows == 1 && boxes.iter().all(|place| place.slice_pitch == row_bytes) {
        (row_bytes, slices) = (row_bytes * slices, 1);
    }
    // A job is either a piece of one long row or several short rows.
    let pieces = row_bytes.div_ceil(JOB_BYTES);
    let rows_per_job = (JOB_BYTES / row_bytes).max(1);
    let all_rows = rows * slices;
    let holes = Some(&**engine.holes()).filter(|holes| holes.is_sparse(boxes[N - 1].address));
    let is_sparse = holes.is_some() || boxes.iter().any(|place| place.block_table != 0);
    engine
        .pool
        .for_each((all_rows.div_ceil(rows_per_job) * pieces) as usize, |_, job| {
            let first = job as u64 / pieces * rows_per_job;
            let start = job as u64 % pieces * JOB_BYTES;
            let mut slice = first / rows;
            let mut row = first % rows;
            for _ in 0..rows_per_job.min(all_rows - first) {
                let places = boxes.map(|place| (place.row(slice, row) + start, place.block_table));
                let length = JOB_BYTES.min(row_bytes - start);
                if is_sparse {
                    // SAFETY: the caller's promise.
                    unsafe { for_each_piece(holes, places, length, &run) };
                } else {
                    run(places.map(|(address, _)| address as *mut u8), length as usize);
                }
                (slice, row) = if row + 1 == rows {
                    (slice + 1, 0)
                } else {
                    (slice, row + 1)
                };
            }
        });
}

/// # Safety
/// Both boxes must be in live memory.
pub(super) unsafe fn copy(engine: &Engine, from: Strided, to: Strided, shape: Shape) {
    // SAFETY: the caller's promise. Overlap, which Vulkan forbids, only gives unspecified bytes.
    unsafe {
        for_each_run(engine, [from, to], shape, |[from, to], length| {
            to.copy_from(from, length)
        })
    };
}

/// # Safety
/// The box must be in live memory.
pub(super) unsafe fn fill(engine: &Engine, to: Strided, shape: Shape, texel: &[u8]) {
    if texel.iter().all(|&byte| byte == texel[0]) {
        // SAFETY: the caller's promise.
        return unsafe { for_each_run(engine, [to], shape, |[to], length| to.write_bytes(texel[0], length)) };
    }
    let pattern = texel.repeat((shape.size() as usize).min(PATTERN_BYTES).div_ceil(texel.len()));
    let fill = |[to]: [*mut u8; 1], length: usize| {
        for start in (0..length).step_by(pattern.len()) {
            // SAFETY: the caller's promise; the count keeps within both the run and the pattern.
            unsafe {
                to.add(start)
                    .copy_from_nonoverlapping(pattern.as_ptr(), pattern.len().min(length - start))
            };
        }
    };
    // SAFETY: the caller's promise.
    unsafe { for_each_run(engine, [to], shape, fill) };
}

/// # Safety
/// The box must be in live memory, and consist of aligned words.
pub(super) unsafe fn trim_depth(engine: &Engine, to: Strided, shape: Shape) {
    let trim = |[to]: [*mut u8; 1], length: usize| {
        // SAFETY: the caller's promise; runs do not overlap.
        let words = unsafe { std::slice::from_raw_parts_mut(to.cast::<u32>(), length / 4) };
        words.iter_mut().for_each(|word| *word &= 0x00FF_FFFF);
    };
    // SAFETY: the caller's promise.
    unsafe { for_each_run(engine, [to], shape, trim) };
}
