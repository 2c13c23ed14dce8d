//! A worker's cache of decoded blocks.
//!
//! An entry is tagged with the bytes and the format of its block, and every use compares the tag with the image. So
//! nothing is ever invalidated, and no entry can be stale. A block's address only chooses its one slot.
//!
//! There is a table for each size of decoded block, allocated on first use. The system backs only the pages that are
//! touched.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytemuck::Zeroable;

use super::host::{MAX_DECODED_BYTES, decode_block};
use crate::format::Format;

/// The bytes of texels in one table: a million RGBA8 texels.
const TABLE_BYTES: u32 = 4 << 20;
/// The smallest entry, which is also the alignment of all: a line of the processor's cache.
const SMALLEST_ENTRY: u32 = 64;
const TABLES: usize = (MAX_DECODED_BYTES.next_power_of_two() / SMALLEST_ENTRY as usize).ilog2() as usize + 1;
/// The most texels in one [`Request`].
pub(super) const REQUEST_TEXELS: usize = 64;

/// Which table holds a format's blocks, and how it is divided.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub table: usize,
    pub entry_bytes: u32,
    /// A power of two.
    pub slots: u32,
}

impl Geometry {
    pub fn of(format: &'static Format) -> Geometry {
        let [width, height] = format.block;
        let entry_bytes = (width * height * format.decoded().bytes)
            .next_power_of_two()
            .max(SMALLEST_ENTRY);
        let table = (entry_bytes / SMALLEST_ENTRY).ilog2() as usize;
        Geometry {
            table,
            entry_bytes,
            slots: TABLE_BYTES / entry_bytes,
        }
    }
}

/// What an entry was decoded from.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Zeroable)]
pub(super) struct Tag {
    /// The second half is zero for a block of 8 bytes.
    pub block: [u64; 2],
    /// The format's id, which is 0 only in an empty slot.
    pub format: u64,
}

/// Generated code reads the two addresses, which are 0 until the table is allocated.
#[repr(C)]
#[derive(Default)]
pub(super) struct Table {
    pub tags_address: u64,
    pub entries_address: u64,
    tags: Vec<Tag>,
    /// The entries, with room to align them before, and for reading the last texel in whole words after.
    memory: Vec<u8>,
    first_entry: usize,
}

impl Table {
    fn allocate(geometry: Geometry) -> Option<Table> {
        let tags = bytemuck::try_zeroed_vec::<Tag>(geometry.slots as usize).ok()?;
        let memory = bytemuck::try_zeroed_vec::<u8>((TABLE_BYTES + 2 * SMALLEST_ENTRY) as usize).ok()?;
        let start = memory.as_ptr() as u64;
        let entries_address = start.next_multiple_of(SMALLEST_ENTRY.into());
        let first_entry = (entries_address - start) as usize;
        Some(Table {
            tags_address: tags.as_ptr() as u64,
            entries_address,
            tags,
            memory,
            first_entry,
        })
    }
}

/// The texels that generated code wants, one to a column.
#[repr(C, align(64))]
#[derive(Zeroable)]
pub(super) struct Request {
    /// The low and the high word of the block's offset in its image.
    pub block_offsets: [[u32; REQUEST_TEXELS]; 2],
    pub slots: [u32; REQUEST_TEXELS],
    /// The texel's offset in its decoded block.
    pub texel_offsets: [u32; REQUEST_TEXELS],
    /// The answer: the two words that start at the decoded texel.
    pub words: [[u32; REQUEST_TEXELS]; 2],
}

/// The decoded blocks of one worker. Generated code reads and writes the fields; see [`super::lookup`].
#[repr(C)]
pub struct BlockCache {
    pub(super) request: Request,
    pub(super) tables: [Table; TABLES],
    pub(super) serve: unsafe extern "C" fn(&mut BlockCache, u64, u64, usize),
}

impl Default for BlockCache {
    fn default() -> BlockCache {
        BlockCache {
            request: Request::zeroed(),
            tables: Default::default(),
            serve,
        }
    }
}

impl BlockCache {
    /// Answers the first `count` columns of the request. Each texel is taken before the next block is decoded, so
    /// blocks may share a slot.
    ///
    /// # Safety
    /// A block of `format` must be readable at `base` plus each of their offsets.
    unsafe fn answer(&mut self, format: &'static Format, base: u64, count: usize) {
        let geometry = Geometry::of(format);
        let request = &mut self.request;
        let table = &mut self.tables[geometry.table];
        if table.tags.is_empty() {
            *table = Table::allocate(geometry).unwrap_or_default();
        }
        // Without memory for the table, all blocks share one entry on the stack.
        let mut spare;
        let (tags, entries): (&mut [Tag], &mut [u8]) = if table.tags.is_empty() {
            spare = ([Tag::zeroed()], [0; MAX_DECODED_BYTES]);
            (&mut spare.0, &mut spare.1)
        } else {
            (&mut table.tags, &mut table.memory[table.first_entry..])
        };
        for column in 0..count {
            let offset =
                u64::from(request.block_offsets[0][column]) | u64::from(request.block_offsets[1][column]) << 32;
            // SAFETY: the caller's promise.
            let block = unsafe { read_block(format, base.wrapping_add(offset)) };
            let tag = Tag {
                block,
                format: format.id.into(),
            };
            let slot = request.slots[column] as usize & (tags.len() - 1);
            let entry = &mut entries[slot * geometry.entry_bytes as usize..];
            if tags[slot] != tag {
                decode_block(format, bytemuck::cast(block), entry);
                tags[slot] = tag;
            }
            let (words, _) = entry[request.texel_offsets[column] as usize..].as_chunks();
            request.words[0][column] = u32::from_le_bytes(words[0]);
            request.words[1][column] = u32::from_le_bytes(words[1]);
        }
    }
}

/// # Safety
/// A block of `format` must be readable at `address`.
unsafe fn read_block(format: &Format, address: u64) -> [u64; 2] {
    // SAFETY: the caller's promise, and a block has 8 or 16 bytes.
    unsafe {
        match format.bytes {
            8 => [(address as *const u64).read_unaligned(), 0],
            _ => (address as *const [u64; 2]).read_unaligned(),
        }
    }
}

/// What generated code calls when a block is missing.
///
/// # Safety
/// As for [`BlockCache::answer`].
unsafe extern "C" fn serve(cache: &mut BlockCache, format: u64, base: u64, count: usize) {
    let Some(format) = Format::from_id(format as u8) else {
        return;
    };
    // SAFETY: the caller's promise.
    if catch_unwind(AssertUnwindSafe(|| unsafe { cache.answer(format, base, count) })).is_err() {
        log::error!("internal error while decoding a block of {}", format.name);
    }
}
