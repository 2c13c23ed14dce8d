//! One worker's share of a binned scene: the memory of its vertices and primitives, and its list for each tile.

use ash::vk;
use pipeline::raster::tile::TILE;
use pipeline::raster::{Edge, Primitive, Shape};
use system::memory::Pages;

use crate::render::attachments::{Grid, Rect};
use crate::render::load::CHUNK_BYTES;
use crate::{Error, Result};

/// Address space only. It is within the reach of the 32-bit offsets from a primitive to its vertices.
const ARENA: usize = 512 << 20;
/// The size of an arena in a process whose address space is limited.
const SMALL_ARENA: usize = 64 << 20;
/// Tiles read an arena in no order, so beyond this much, huge pages are worth the memory that they waste.
const SMALL_SCENE: usize = 256 << 10;
/// Routines write whole vectors, and so up to this much past what they were asked for.
const OVERRUN: usize = 64 << 10;
/// The bytes that empty bins may keep for later scenes, which may fill other ones.
const SPARE_BIN_MEMORY: usize = 16 << 20;

/// Memory for vertices and primitives, which stay where they are until the tiles have run.
pub struct Arena {
    memory: Pages,
    size: usize,
    used: usize,
}

impl Arena {
    pub fn new() -> Result<Self> {
        let size = if system::limits::address_space_left().is_some() {
            SMALL_ARENA
        } else {
            ARENA
        };
        let refuse = |error| {
            Error::new(
                vk::Result::ERROR_OUT_OF_HOST_MEMORY,
                format!("no memory for binning: {error}"),
            )
        };
        let memory = Pages::new(size).map_err(refuse)?;
        memory.prefer_huge_pages(SMALL_SCENE..size);
        Ok(Self { memory, size, used: 0 })
    }

    pub fn reset(&mut self) {
        self.used = 0;
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Where the next allocation starts.
    pub fn end(&self) -> *mut u8 {
        self.memory.address().wrapping_add(self.used)
    }

    /// Takes back whole cache lines from the end of the last allocation.
    pub fn give_back(&mut self, bytes: usize) {
        self.used -= bytes;
    }

    /// Keeps only the first `kept` of the `bytes` of the last allocation.
    pub fn shrink(&mut self, bytes: usize, kept: usize) {
        self.give_back(bytes.next_multiple_of(64) - kept.next_multiple_of(64));
    }

    /// `bytes` bytes, aligned to a cache line. Until the next call, [`OVERRUN`] more may be overwritten.
    pub fn allocate(&mut self, bytes: usize) -> Result<*mut u8> {
        let start = self.used;
        if start + bytes + OVERRUN > self.size {
            let reason = format!(
                "one input primitive grows to more than {} MiB of geometry",
                self.size >> 20
            );
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, reason));
        }
        self.used += bytes.next_multiple_of(64);
        Ok(self.memory.address().wrapping_add(start))
    }
}

/// What the entries of a bin are part of. Tiles replay them in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub layer: u32,
    pub chunk: u32,
    pub item: u32,
}

#[derive(Default)]
struct Bin {
    /// The addresses of primitives.
    primitives: Vec<u64>,
    /// Each label, with its first primitive.
    runs: Vec<(Label, u32)>,
    /// The bytes that both lists had allocated when they were last emptied.
    spare: usize,
}

/// The first and the last tile of a rectangle.
type Tiles = [[u32; 2]; 2];

/// An entry that is in no bin, so that every tile must check whether it is meant.
struct Unsorted {
    label: Label,
    /// The address of a primitive; `None` for a clear.
    primitive: Option<u64>,
    tiles: Tiles,
    edges: [Edge; 4],
}

impl Unsorted {
    fn touches(&self, tile: [u32; 2]) -> bool {
        let [first, last] = self.tiles;
        (0..2).all(|axis| (first[axis]..=last[axis]).contains(&tile[axis])) && may_cover(&self.edges, tile)
    }
}

/// Whether some of a tile lies inside each of the edges.
#[inline]
fn may_cover(edges: &[Edge; 4], [x, y]: [u32; 2]) -> bool {
    let size = i64::from(TILE) * 16;
    // The corner of the tile that is furthest inside the edge.
    let best = |step: i32, tile: u32| i64::from(step) * (i64::from(tile) * size + i64::from(step > 0) * (size - 1));
    edges.iter().all(|&Edge { a, b, c }| best(a, x) + best(b, y) + c >= 0)
}

/// The pixels that the primitive at an address may cover.
///
/// # Safety
/// The address must come from a bin whose front has not been reset.
pub unsafe fn bounds(primitive: u64) -> Rect {
    // SAFETY: the caller's promise.
    let primitive = unsafe { &*(primitive as *const Primitive) };
    Rect {
        min: primitive.min.map(i32::from),
        end: primitive.max.map(|last| i32::from(last) + 1),
    }
}

/// A bit for each tile of a grid.
#[derive(Default)]
pub struct TileSet(Vec<u64>);

impl TileSet {
    #[inline]
    pub fn contains(&self, tile: usize) -> bool {
        self.0.get(tile / 64).is_some_and(|word| word >> (tile % 64) & 1 != 0)
    }
}

/// A bin for each tile.
///
/// A primitive may touch any number of tiles, which nobody knows when chunks are cut. So once a chunk has put
/// [`CHUNK_BYTES`] into bins, its other primitives stay *unsorted*, with one entry each.
#[derive(Default)]
pub struct Bins {
    grid: Grid,
    bins: Vec<Bin>,
    touched: Vec<u32>,
    /// The tiles that may have entries. Other workers ask this, which takes far fewer cache lines than the bins.
    occupied: TileSet,
    unsorted: Vec<Unsorted>,
    bytes: usize,
    /// The value of `bytes` from which entries stay unsorted.
    limit: usize,
    /// Of all bins.
    spare: usize,
}

impl Bins {
    pub fn reset(&mut self, grid: Grid) {
        for index in self.touched.drain(..) {
            let bin = &mut self.bins[index as usize];
            bin.primitives.clear();
            bin.runs.clear();
            let spare = bin.primitives.capacity() * size_of::<u64>() + bin.runs.capacity() * size_of::<(Label, u32)>();
            self.spare += spare - std::mem::replace(&mut bin.spare, spare);
        }
        if self.spare > SPARE_BIN_MEMORY {
            self.bins.clear();
            self.spare = 0;
        }
        self.bins.resize_with(self.bins.len().max(grid.len()), Bin::default);
        self.occupied.0.clear();
        self.occupied.0.resize(grid.len().div_ceil(64), 0);
        self.unsorted.clear();
        (self.grid, self.bytes) = (grid, 0);
    }

    /// Gives the entries that follow the allowance of a chunk.
    pub fn start_chunk(&mut self) {
        self.limit = self.bytes + CHUNK_BYTES as usize;
    }

    /// About how much memory the entries take.
    pub fn used(&self) -> usize {
        self.bytes
    }

    /// Whether a tile is sure to have no entry.
    #[inline]
    pub fn is_empty(&self, tile: usize) -> bool {
        !self.occupied.contains(tile)
    }

    /// The tiles that may have entries in any of these.
    pub fn occupied_in_any<'a>(all: impl Iterator<Item = &'a Self>) -> TileSet {
        let mut union = Vec::new();
        for Self { occupied, .. } in all {
            union.resize(occupied.0.len(), 0);
            union.iter_mut().zip(&occupied.0).for_each(|(all, word)| *all |= word);
        }
        TileSet(union)
    }

    /// The labels of a tile, each with its primitives. Runs with the same label come in the order to replay them in.
    pub fn runs(&self, tile: usize) -> impl Iterator<Item = (Label, &[u64])> {
        let Bin { primitives, runs, .. } = &self.bins[tile];
        let ends = runs.iter().skip(1).map(|run| run.1 as usize).chain([primitives.len()]);
        let sorted = runs
            .iter()
            .zip(ends)
            .map(|(&(label, start), end)| (label, &primitives[start as usize..end]));
        let place = self.grid.rect(tile).min.map(|pixel| pixel as u32 / TILE);
        let unsorted = self.unsorted.iter().filter(move |entry| entry.touches(place));
        sorted.chain(unsorted.map(|entry| (entry.label, entry.primitive.as_slice())))
    }

    /// The primitives of a tile, after making `label` its last.
    #[inline]
    fn open(&mut self, tile: [u32; 2], label: Label) -> &mut Vec<u64> {
        let index = self.grid.index(tile);
        let bin = &mut self.bins[index];
        if bin.runs.last().is_none_or(|last| last.0 != label) {
            if bin.runs.is_empty() {
                self.touched.push(index as u32);
                self.occupied.0[index / 64] |= 1 << (index % 64);
            }
            bin.runs.push((label, bin.primitives.len() as u32));
            self.bytes += size_of::<(Label, u32)>();
        }
        self.bytes += size_of::<u64>();
        &mut bin.primitives
    }

    /// Adds a primitive, which stays where it is, to the tiles that it may cover.
    #[inline]
    pub fn insert(&mut self, primitive: &Primitive, shape: Shape, label: Label) {
        let tiles = [primitive.min, primitive.max].map(|pixel| pixel.map(|axis| u32::from(axis) / TILE));
        if tiles[0] == tiles[1] && self.bytes < self.limit {
            self.open(tiles[0], label).push(std::ptr::from_ref(primitive) as u64);
        } else {
            self.insert_large(primitive, shape, label, tiles);
        }
    }

    /// Not inlined, which keeps [`Bins::insert`] short.
    #[inline(never)]
    fn insert_large(&mut self, primitive: &Primitive, shape: Shape, label: Label, tiles: Tiles) {
        let address = std::ptr::from_ref(primitive) as u64;
        self.sort(Unsorted {
            label,
            primitive: Some(address),
            tiles,
            edges: primitive.all_edges(shape),
        });
    }

    /// Adds a label without primitives to a rectangle of tiles.
    pub fn insert_label(&mut self, tiles: Tiles, label: Label) {
        self.sort(Unsorted {
            label,
            primitive: None,
            tiles,
            edges: Default::default(),
        });
    }

    /// Puts an entry into its bins, if the chunk has room left.
    #[inline]
    fn sort(&mut self, entry: Unsorted) {
        if self.bytes >= self.limit {
            if self.unsorted.is_empty() {
                self.occupied.0.fill(u64::MAX);
            }
            self.bytes += size_of::<Unsorted>();
            return self.unsorted.push(entry);
        }
        let [first, last] = entry.tiles;
        for y in first[1]..=last[1] {
            for x in first[0]..=last[0] {
                if may_cover(&entry.edges, [x, y]) {
                    let primitives = self.open([x, y], entry.label);
                    if let Some(address) = entry.primitive {
                        primitives.push(address);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_that_fills_every_tile_many_times_keeps_its_allowance_and_its_entries() {
        let (mut bins, grid) = (
            Bins::default(),
            Grid::new(Rect {
                min: [0; 2],
                end: [4096; 2],
            }),
        );
        bins.reset(grid);
        bins.start_chunk();
        let label = |layer| Label {
            layer,
            ..Label::default()
        };
        (0..1000).for_each(|layer| bins.insert_label([[1, 0], [63, 63]], label(layer)));
        assert!(bins.used() < CHUNK_BYTES as usize * 11 / 10);
        assert!(bins.runs(grid.index([63, 1])).map(|run| run.0).eq((0..1000).map(label)));
        assert_eq!(bins.runs(grid.index([0, 1])).count(), 0);
    }
}
