//! Generates reads of texels through a [`BlockCache`].
//!
//! The code first compares each distinct block with the tag of its slot. If all match, it gathers the texels from the
//! entries. If any does not, it has the host answer for all of them, since decoding one block may evict another.

use std::mem::offset_of;

use reactor::{Address, Bool, Int, Long, Var, call, do_while, if_cold, if_then, lanes};

use super::cache::{BlockCache, Geometry, REQUEST_TEXELS, Request, Table, Tag};
use crate::format::memory::load_padded_texel;
use crate::format::{Format, Words};

/// 2³² divided by the golden ratio. Its multiples are spread evenly.
const SPREAD: u32 = 0x9e37_79b1;

/// A texel for each lane.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The low and the high word of the offset of its block.
    pub block_offset: [Int; 2],
    /// Its number in the block, by rows.
    pub texel: Int,
}

/// The blocks of an image, seen through a cache.
pub struct Lookup {
    pub format: &'static Format,
    /// The uniform address that the offsets of blocks count from.
    pub base: Long,
    /// The uniform address of the [`BlockCache`].
    pub cache: Long,
}

impl Lookup {
    /// The words of the decoded texels. The blocks of all lanes must be readable.
    pub fn read(&self, wanted: &[Wanted]) -> Vec<Words> {
        wanted
            .chunks(REQUEST_TEXELS / lanes())
            .flat_map(|wanted| self.request(wanted))
            .collect()
    }

    /// Reads as many texels as one [`Request`] holds.
    fn request(&self, wanted: &[Wanted]) -> Vec<Words> {
        let geometry = Geometry::of(self.format);
        let decoded = self.format.decoded();
        let table = self
            .cache
            .at(offset_of!(BlockCache, tables) + geometry.table * size_of::<Table>());
        let slots: Vec<Int> = wanted.iter().map(|wanted| self.slot(wanted, geometry)).collect();
        for (index, wanted) in wanted.iter().enumerate() {
            self.columns(offset_of!(Request, slots), index)
                .store_for_lanes(slots[index]);
            self.columns(block_offsets(0), index)
                .store_for_lanes(wanted.block_offset[0]);
        }
        let is_large = wanted
            .iter()
            .any(|wanted| wanted.block_offset[1].as_constant() != Some(0));
        let store_high_words = || self.store_columns(block_offsets(1), wanted, |wanted| wanted.block_offset[1]);
        if is_large {
            store_high_words();
        }

        let texels: Vec<Vec<Var<Int>>> = wanted
            .iter()
            .map(|_| (0..decoded.words()).map(|_| Var::varying(Int::from(0))).collect())
            .collect();
        let tags: Long = table.at(offset_of!(Table, tags_address)).load();
        let missing = Var::uniform(Bool::from(true));
        if_then(tags.ne(0), || {
            missing.set(self.any_differs(tags, distinct_columns(wanted), is_large))
        });
        if_then(!missing.get(), || {
            let entries: Long = table.at(offset_of!(Table, entries_address)).load();
            for (index, wanted) in wanted.iter().enumerate() {
                let offset = slots[index] * geometry.entry_bytes + wanted.texel * decoded.bytes;
                let words = load_padded_texel(entries.at(offset), decoded.bytes);
                texels[index]
                    .iter()
                    .zip(words)
                    .for_each(|(variable, word)| variable.set(word));
            }
        });
        if_cold(missing.get(), || {
            store_high_words();
            self.store_columns(offset_of!(Request, texel_offsets), wanted, |wanted| {
                wanted.texel * decoded.bytes
            });
            let serve: Long = self.cache.at(offset_of!(BlockCache, serve)).load();
            let format = u64::from(self.format.id);
            let count = (wanted.len() * lanes()) as u64;
            call(serve, &[self.cache, format.into(), self.base, count.into()]);
            for (index, variables) in texels.iter().enumerate() {
                for (word, variable) in variables.iter().enumerate() {
                    let row = offset_of!(Request, words) + word * ROW_BYTES;
                    variable.set(self.columns(row, index).consecutive().load::<Int>());
                }
            }
        });
        texels
            .iter()
            .map(|variables| variables.iter().map(|variable| variable.get()).collect())
            .collect()
    }

    /// Neighbours in memory get neighbouring slots. Each stretch of memory that would fill the table starts at a slot
    /// of its own, or else images with the same alignment would evict each other's blocks at every sample.
    fn slot(&self, wanted: &Wanted, geometry: Geometry) -> Int {
        let slot_bits = geometry.slots.ilog2();
        let number = (self.base.low() + wanted.block_offset[0]) >> self.format.bytes.ilog2();
        let start = ((number >> slot_bits) * SPREAD) >> (32 - slot_bits);
        (number + start) & (geometry.slots - 1)
    }

    /// Whether the block of any of these columns, of which there is at least one, is not the one in its slot.
    fn any_differs(&self, tags: Long, columns: Long, is_large: bool) -> Bool {
        let remaining = Var::uniform(columns);
        let differences = Var::uniform(Long::from(0));
        do_while(|| {
            let columns = remaining.get();
            let column = columns.trailing_zeros().low();
            let field = |row: usize| self.columns(row, 0).at(column * 4).load::<Int>();
            let high_word = if is_large {
                field(block_offsets(1))
            } else {
                Int::from(0)
            };
            let low_word = field(block_offsets(0));
            let block = if is_large {
                (self.base + Long::join(low_word, high_word)).at(0)
            } else {
                self.base.at(low_word)
            };
            let tag = tags.at(field(offset_of!(Request, slots)) * size_of::<Tag>() as u32);

            let mut difference = tag.at(offset_of!(Tag, format)).load::<Long>() ^ u64::from(self.format.id);
            for half in (0..self.format.bytes as usize).step_by(8) {
                difference |= tag.at(offset_of!(Tag, block) + half).load::<Long>() ^ block.at(half).load::<Long>();
            }
            differences.update(|differences| differences | difference);
            remaining.set(columns & (columns - 1));
            remaining.get().ne(0)
        });
        differences.get().ne(0)
    }

    /// In the row at an offset in the request, the columns of the lanes of one [`Wanted`].
    fn columns(&self, row: usize, index: usize) -> Address {
        self.cache
            .at(offset_of!(BlockCache, request) + row + index * lanes() * 4)
    }

    fn store_columns(&self, row: usize, wanted: &[Wanted], value: impl Fn(&Wanted) -> Int) {
        for (index, wanted) in wanted.iter().enumerate() {
            self.columns(row, index).store_for_lanes(value(wanted));
        }
    }
}

const ROW_BYTES: usize = REQUEST_TEXELS * 4;

fn block_offsets(word: usize) -> usize {
    offset_of!(Request, block_offsets) + word * ROW_BYTES
}

/// A bit for each column, clear if an earlier column is known to have the same block. The corners of a footprint, and
/// the footprints of a quad, mostly share their blocks, so those are what is compared.
fn distinct_columns(wanted: &[Wanted]) -> Long {
    let differ = |a: [Int; 2], b: [Int; 2]| a[0].ne(b[0]) | a[1].ne(b[1]);
    let mut columns = Long::from(0);
    for (index, own) in wanted.iter().map(|wanted| wanted.block_offset).enumerate() {
        let mut distinct = Bool::from(true);
        for earlier in &wanted[..index] {
            distinct &= differ(own, earlier.block_offset);
        }
        for sources in [[0, 0, 2, 2], [0, 1, 0, 1]] {
            let has_no_neighbour = Bool::from_fn(|lane| sources[lane % 4] == lane % 4);
            distinct &= has_no_neighbour | differ(own, own.map(|word| word.shuffle_quads(sources)));
        }
        columns |= distinct.to_mask() << (index * lanes()) as u32;
    }
    columns
}
