//! Lists the blocks of a tile that primitives may touch, and among them those that an edge or the box may cross.
//!
//! The sizes of primitives are hard to predict. So entries are written several at a time, and only counted exactly.

use std::mem::offset_of;

use reactor::{Address, Int, Long, Var, do_while, if_else, lanes, shuffle2_quads, stack_slot};

use super::spans::Spans;
use super::{MOST_BLOCKS, ScanJob, ScanKey};
use crate::raster::tile::TILE;
use crate::raster::{PixelBlock, Primitive};
use crate::routine::field;

/// The blocks in a row of a tile.
pub(super) const ROW: u32 = TILE / 4;
/// The most columns of a small box.
const NARROW: u32 = 4;
/// The most blocks of a small box, which are all taken.
const SMALL_BOX: u32 = 12;
/// The blocks of a row that are written at a time.
pub(super) const STRIDE: u32 = 8;
pub(super) const BLOCK_SIZE: u32 = size_of::<PixelBlock>() as u32;

/// The part of a primitive's bounding box that lies in the band of the tile.
pub(super) struct Part {
    pub primitive: Address,
    /// The first pixel of the tile.
    pub tile: [Int; 2],
    /// The part's first and last pixel, from there.
    pub first: [Int; 2],
    pub last: [Int; 2],
}

impl Part {
    fn new(job: Long, primitive: Address) -> Self {
        let tile = [0, 2].map(|half| field!(job, ScanJob, origin).at(half).load_bytes(2));
        let in_tile = |offset: usize, axis: usize| primitive.at(offset + axis * 2).load_bytes(2) - tile[axis];
        let [top, bottom] = [0, 2].map(|half| field!(job, ScanJob, rows).at(half).load_bytes(2) - tile[1]);
        let least = [Int::from(0), top];
        let most = [Int::from(TILE - 1), bottom];
        Self {
            primitive,
            tile,
            first: [0, 1].map(|axis| in_tile(offset_of!(Primitive, min), axis).max_s(least[axis])),
            last: [0, 1].map(|axis| in_tile(offset_of!(Primitive, max), axis).min_s(most[axis])),
        }
    }

    /// The first pixel of the first block, from that of the tile.
    pub fn corner(&self) -> [Int; 2] {
        self.first.map(|pixel| pixel & !3)
    }

    /// The columns and the rows of blocks.
    pub fn size(&self) -> [Int; 2] {
        [0, 1].map(|axis| ((self.last[axis] - self.corner()[axis]) >> 2) + 1)
    }

    /// The word of the first block at [`PixelBlock::OFFSET`].
    pub fn place(&self) -> Int {
        let [x, y] = self.corner();
        x * (PixelBlock::RIGHT / 4) + y * (PixelBlock::DOWN / 4)
    }
}

/// The two lists that are being written. Their lengths are in bytes.
pub(super) struct Candidates {
    job: Long,
    pub blocks: Long,
    pub block_bytes: Var<Int>,
    /// The byte offset, in 16 bits, of each block that may be only partly covered.
    pub partial: Long,
    pub partial_bytes: Var<Int>,
}

impl Candidates {
    pub fn new(job: Long) -> Self {
        Self {
            job,
            blocks: field!(job, ScanJob, blocks).load(),
            block_bytes: Var::uniform(0.into()),
            partial: stack_slot(MOST_BLOCKS * 2 + lanes().max(8) * 4),
            partial_bytes: Var::uniform(0.into()),
        }
    }

    /// Adds the blocks of the primitive that an entry of the job's list names.
    pub fn add(&self, key: &ScanKey, entry: Address) {
        let part = Part::new(self.job, entry.load::<Long>().at(0).invariant());
        let [columns, rows] = part.size();
        let is_small = columns.le_u(NARROW) & (columns * rows).le_u(SMALL_BOX);
        let address = shuffle2_quads(entry.load::<Int>(), entry.at(4).load::<Int>(), [0, 5, 2, 3]);
        if_else(
            is_small,
            || self.add_box(&part, address),
            || self.add_spans(key, &part, address),
        );
    }

    /// Pads the list of partly covered blocks with copies of its last entry.
    pub fn pad(&self) {
        let end = self.partial.at(self.partial_bytes.get());
        let last = end.at(-2).load_bytes(2);
        end.consecutive().store(last * 0x0001_0001);
    }

    fn add_box(&self, part: &Part, address: Int) {
        let [columns, rows] = part.size();
        let start = self.block_bytes.get();
        let row_bytes = columns * BLOCK_SIZE;
        let end = start + row_bytes * rows;
        let blocks = Var::varying(in_row(address, part.place()));
        let next = Var::uniform(start);
        // Most small primitives have one or two rows.
        do_while(|| {
            for _ in 0..2 {
                self.write(next.get(), blocks.get(), NARROW);
                blocks.update(|blocks| moved(blocks, PixelBlock::DOWN));
                next.update(|next| next + row_bytes);
            }
            next.get().lt_u(end)
        });
        self.mark_partial(start, columns * rows * 2);
        self.block_bytes.set(end);
    }

    /// Adds in each row only the blocks between the edges.
    fn add_spans(&self, key: &ScanKey, part: &Part, address: Int) {
        Spans::find(key, part).for_each(|span| {
            let start = self.block_bytes.get();
            let end = start + span.bytes;
            let blocks = Var::varying(in_row(address, span.place));
            let next = Var::uniform(start);
            do_while(|| {
                self.write(next.get(), blocks.get(), STRIDE);
                blocks.update(|blocks| moved(blocks, STRIDE * PixelBlock::RIGHT));
                next.update(|next| next + STRIDE * BLOCK_SIZE);
                next.get().lt_u(end)
            });
            self.mark_partial(start, span.left_marks);
            self.mark_partial(start + span.right_start, span.right_marks);
            self.block_bytes.set(end);
        });
    }

    /// Writes `count` neighbouring blocks at a byte offset, given a vector of the first ones.
    fn write(&self, offset: Int, blocks: Int, count: u32) {
        for column in (0..count).step_by(lanes() / 4) {
            let to = self.blocks.at(offset).at(column * BLOCK_SIZE);
            to.consecutive().store(moved(blocks, column * PixelBlock::RIGHT));
        }
    }

    /// Marks up to a row of blocks, from a byte offset on, which takes `bytes` of the list of marks.
    fn mark_partial(&self, offset: Int, bytes: Int) {
        let to = self.partial.at(self.partial_bytes.get());
        for first in (0..ROW as usize).step_by(2 * lanes()) {
            let block_offset = |block: usize| (first + block) as i32 * BLOCK_SIZE as i32;
            let pairs = Int::from_fn(|lane| block_offset(2 * lane) | block_offset(2 * lane + 1) << 16);
            to.at(first * 2).consecutive().store(pairs + offset * 0x0001_0001);
        }
        self.partial_bytes.update(|length| length + bytes);
    }
}

/// The lane of a quad that holds the word of a block at [`PixelBlock::OFFSET`].
const PLACE: usize = PixelBlock::OFFSET / 4;

/// A block with all its pixels in each quad, from `place` on to the right. Each quad of `address` starts with the
/// primitive's.
fn in_row(address: Int, place: Int) -> Int {
    let steps = Int::from_fn(|lane| match lane % 4 {
        PLACE => (lane / 4) as i32 * PixelBlock::RIGHT as i32,
        word if word == PixelBlock::PIXELS / 4 => 0xffff,
        _ => 0,
    });
    let only = |words: &[usize]| Int::from_fn(|lane| -i32::from(words.contains(&(lane % 4))));
    ((address & only(&[0, 1])) + steps) + (place & only(&[PLACE]))
}

/// The block in each quad, moved by a sum of [`PixelBlock::RIGHT`] and [`PixelBlock::DOWN`].
fn moved(blocks: Int, step: u32) -> Int {
    blocks + Int::from_fn(|lane| if lane % 4 == PLACE { step as i32 } else { 0 })
}
