//! One worker's share of a binned scene: the memory of its vertices and primitives, and its list for each tile.

use ash::vk;
use pipeline::raster::tile::TILE;
use pipeline::raster::{Edge, Primitive, Shape};
use system::memory::Pages;

use super::attachments::Grid;
use crate::{Error, Result};

/// Address space only. It is within the reach of the 32-bit offsets from a primitive to its vertices.
const ARENA: usize = 512 << 20;
/// The size of an arena in a process whose address space is limited.
const SMALL_ARENA: usize = 64 << 20;
/// Tiles read an arena in no order, so beyond this much, huge pages are worth the memory that they waste.
const SMALL_SCENE: usize = 256 << 10;
/// Routines write whole vectors, and so up to this much past what they were asked for.
const OVERRUN: usize = 64 << 10;

/// Memory for vertices and primitives, which stay where they are until the tiles have run.
pub struct Arena {
    memory: Pages,
    size: usize,
    used: usize,
}

impl Arena {
    pub fn new() -> Result<Self> {
        let size = if system::limits::address_space_left().is_some() { SMALL_ARENA } else { ARENA };
        let refuse =
            |error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format!("no memory for binning: {error}"));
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

    /// `bytes` bytes, aligned to a cache line. Until the next call, [`OVERRUN`] more may be overwritten.
    pub fn allocate(&mut self, bytes: usize) -> Result<*mut u8> {
        let start = self.used;
        if start + bytes + OVERRUN > self.size {
            let reason = format!("one input primitive grows to more than {} MiB of geometry", self.size >> 20);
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
}

/// A bin for each tile.
#[derive(Default)]
pub struct Bins {
    grid: Grid,
    bins: Vec<Bin>,
    touched: Vec<u32>,
    bytes: usize,
}

impl Bins {
    pub fn reset(&mut self, grid: Grid) {
        for index in self.touched.drain(..) {
            let bin = &mut self.bins[index as usize];
            bin.primitives.clear();
            bin.runs.clear();
        }
        self.bins.resize_with(self.bins.len().max(grid.len()), Bin::default);
        (self.grid, self.bytes) = (grid, 0);
    }

    /// About how much memory the entries take.
    pub fn used(&self) -> usize {
        self.bytes
    }

    pub fn is_empty(&self, tile: usize) -> bool {
        self.bins[tile].runs.is_empty()
    }

    /// The labels of a tile, each with its primitives.
    pub fn runs(&self, tile: usize) -> impl Iterator<Item = (Label, &[u64])> {
        let Bin { primitives, runs } = &self.bins[tile];
        let ends = runs.iter().skip(1).map(|run| run.1 as usize).chain([primitives.len()]);
        runs.iter().zip(ends).map(|(&(label, start), end)| (label, &primitives[start as usize..end]))
    }

    /// The primitives of a tile, after making `label` its last.
    #[inline]
    pub fn open(&mut self, tile: [u32; 2], label: Label) -> &mut Vec<u64> {
        let index = self.grid.index(tile);
        let bin = &mut self.bins[index];
        if bin.runs.last().is_none_or(|last| last.0 != label) {
            if bin.runs.is_empty() {
                self.touched.push(index as u32);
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
        let (min, max) =
            (primitive.min.map(|pixel| u32::from(pixel) / TILE), primitive.max.map(|pixel| u32::from(pixel) / TILE));
        if min == max {
            self.open(min, label).push(std::ptr::from_ref(primitive) as u64);
        } else {
            self.insert_large(primitive, shape, label, [min, max]);
        }
    }

    fn insert_large(&mut self, primitive: &Primitive, shape: Shape, label: Label, [min, max]: [[u32; 2]; 2]) {
        let edges = primitive.all_edges(shape);
        let size = i64::from(TILE) * 16;
        for y in min[1]..=max[1] {
            for x in min[0]..=max[0] {
                // The corner of the tile that is furthest inside the edge.
                let best = |step: i32, tile: u32| {
                    i64::from(step) * (i64::from(tile) * size + i64::from(step > 0) * (size - 1))
                };
                if edges.iter().all(|&Edge { a, b, c }| best(a, x) + best(b, y) + c >= 0) {
                    self.open([x, y], label).push(std::ptr::from_ref(primitive) as u64);
                }
            }
        }
    }
}
