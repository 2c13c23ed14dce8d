//! The memory of sparse images.
//!
//! One that must be fully resident is laid out like any other, in a [`SparseRange`]. One that may be partly resident
//! needs nothing of the system: each access goes through its [`BlockTable`].

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use pipeline::sparse::{BLOCK_SIZE, BlockTable, ROW_PITCH, SAMPLE_PITCH};
use rustc_hash::FxHashMap;

use super::{Image, Surface};
use crate::buffer::MAX_SIZE;
use crate::memory::{Backing, SparseRange};
use crate::{Error, Result};

/// What the memory of a sparse resource is bound to.
#[derive(Clone, Debug)]
pub(crate) enum Bindable {
    Range(Arc<SparseRange>),
    Table(Arc<Blocks>),
}

/// A block table, and the memory that it leads to.
pub(crate) struct Blocks {
    table: BlockTable,
    /// Lanes that are off read any texel, so the addresses in the table must outlast their memory.
    held: Mutex<FxHashMap<u32, Backing>>,
}

impl std::fmt::Debug for Blocks {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Blocks({} bound)", self.held.lock().len())
    }
}

impl Blocks {
    /// Gives whole blocks memory, or takes it away.
    pub fn bind(&self, offsets: Range<u64>, backing: Option<&Backing>) {
        let mut held = self.held.lock();
        for offset in offsets.clone().step_by(BLOCK_SIZE as usize) {
            let block = (offset / BLOCK_SIZE) as u32;
            let backing = backing.map(|backing| backing.skip(offset - offsets.start));
            self.table.set(block, backing.as_ref().map_or(0, Backing::address));
            match backing {
                Some(backing) => held.insert(block, backing),
                None => held.remove(&block),
            };
        }
    }

    /// A level at its made-up addresses, given its size and format.
    pub(super) fn surface(&self, plane: usize, level: u32, like: Surface) -> Surface {
        Surface {
            address: BlockTable::level_address(plane, level),
            block_table: &raw const self.table as u64,
            row_pitch: ROW_PITCH,
            sample_pitch: SAMPLE_PITCH,
            slice_pitch: SAMPLE_PITCH * u64::from(like.samples),
            ..like
        }
    }
}

impl Image {
    /// Gives a sparse image its addresses, which have no memory yet. Any other is left as it is.
    pub fn reserve_addresses(&mut self) -> Result<()> {
        if !self.info.is_sparse() {
            return Ok(());
        }
        let size = self.memory_size(vk::ImageAspectFlags::NONE);
        let refuse = |reason: String| Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, reason);
        if size > MAX_SIZE {
            return Err(refuse(format!(
                "a sparse image of {size} bytes exceeds the limit of {MAX_SIZE}"
            )));
        }
        if self.block_planes.is_empty() {
            let range = SparseRange::new(size, None)?;
            self.bind(vk::ImageAspectFlags::NONE, range.address());
            self.sparse = Some(Bindable::Range(Arc::new(range)));
            return Ok(());
        }
        let planes = (self.block_planes.iter()).map(|plane| (plane.texel_bytes, &plane.levels[..]));
        let table = BlockTable::new(planes, (size / BLOCK_SIZE) as usize)
            .ok_or_else(|| refuse(format!("no room for the block table of a sparse image of {size} bytes")))?;
        let held = Mutex::default();
        self.sparse = Some(Bindable::Table(Arc::new(Blocks { table, held })));
        Ok(())
    }

    /// How each aspect is bound, if the image may be partly resident.
    pub fn sparse_requirements(&self) -> impl Iterator<Item = vk::SparseImageMemoryRequirements> {
        self.block_planes.iter().map(|plane| plane.requirements)
    }

    /// What its memory is bound to, if it is sparse.
    pub(crate) fn bindable(&self) -> Option<&Bindable> {
        self.sparse.as_ref()
    }

    /// The offsets that the blocks of a region have in an opaque binding, in the order in which they take memory.
    pub(crate) fn offsets_of(&self, region: &vk::SparseImageMemoryBind) -> Result<Vec<Range<u64>>> {
        let plane = self
            .block_planes
            .get(self.format().plane_index(region.subresource.aspect_mask));
        let plane = plane.ok_or_else(|| Error::invalid("only an image with sparse residency is bound by regions"))?;
        let offsets = |blocks: Range<u32>| u64::from(blocks.start) * BLOCK_SIZE..u64::from(blocks.end) * BLOCK_SIZE;
        Ok(plane.rows_of(&self.info, region)?.into_iter().map(offsets).collect())
    }
}
