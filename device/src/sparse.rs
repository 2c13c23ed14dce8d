//! Sparse binding. A batch is checked when it is submitted, and takes effect when its queue reaches it.

use std::ops::Range;

use ash::vk;
use pipeline::sparse::BLOCK_SIZE;

use crate::buffer::Buffer;
use crate::command::Cost;
use crate::image::{Bindable, Image};
use crate::memory::{Backing, Memory, check_blocks};
use crate::{Call, Engine, Error, Result};

/// What one call to the system costs.
const MAPPING_COST: Cost = Cost(100_000);
/// What one block adds to that.
const BLOCK_COST: Cost = Cost(1000);

/// The memory that a bind names, and the offset in it. `None` unbinds.
pub type Source<'a> = Option<(&'a Memory, u64)>;

/// New memory, or none, for whole blocks of a resource.
struct Bind {
    resource: Bindable,
    offsets: Range<u64>,
    backing: Option<Backing>,
}

impl Bind {
    fn cost(&self) -> Cost {
        let of_blocks = BLOCK_COST * ((self.offsets.end - self.offsets.start) / BLOCK_SIZE);
        match self.resource {
            Bindable::Range(_) => of_blocks + MAPPING_COST,
            Bindable::Table(_) => of_blocks,
        }
    }

    fn execute(&self) -> Result<()> {
        match &self.resource {
            Bindable::Range(range) => range.bind(self.offsets.clone(), self.backing.as_ref())?,
            Bindable::Table(blocks) => blocks.bind(self.offsets.clone(), self.backing.as_ref()),
        }
        Ok(())
    }
}

/// The binds of one batch.
pub struct Binds<'a> {
    engine: &'a Engine,
    list: Vec<Bind>,
}

fn not_sparse(what: &str) -> Error {
    Error::invalid(format!("vkQueueBindSparse names {what} that is not sparse"))
}

impl<'a> Binds<'a> {
    /// None yet.
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            list: Vec::new(),
        }
    }

    /// Adds a range of a buffer.
    ///
    /// # Safety
    /// As for [`Memory::aliasable_blocks`].
    pub unsafe fn buffer(&mut self, buffer: &Buffer, bind: &vk::SparseMemoryBind, source: Source) -> Result<()> {
        let range = buffer.sparse_range().ok_or_else(|| not_sparse("a buffer"))?;
        // SAFETY: the caller's promise.
        unsafe { self.add(&Bindable::Range(range.clone()), range.size(), bind, source) }
    }

    /// Adds a range of an image's bytes, such as a mip tail.
    ///
    /// # Safety
    /// As for [`Memory::aliasable_blocks`].
    pub unsafe fn opaque(&mut self, image: &Image, bind: &vk::SparseMemoryBind, source: Source) -> Result<()> {
        let resource = image.bindable().ok_or_else(|| not_sparse("an image"))?;
        // SAFETY: the caller's promise.
        unsafe { self.add(resource, image.memory_size(vk::ImageAspectFlags::NONE), bind, source) }
    }

    /// Adds a box of an image's texels.
    pub fn region(&mut self, image: &Image, region: &vk::SparseImageMemoryBind, source: Source) -> Result<()> {
        let resource = image.bindable().ok_or_else(|| not_sparse("an image"))?;
        let rows = image.offsets_of(region)?;
        let size = rows.iter().map(|row| row.end - row.start).sum();
        let backing = source.map(|(memory, offset)| memory.blocks(offset, size)).transpose()?;
        let mut taken = 0;
        for offsets in rows {
            let backing = backing.as_ref().map(|backing| backing.skip(taken));
            taken += offsets.end - offsets.start;
            self.push(resource, offsets, backing);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Memory::aliasable_blocks`].
    unsafe fn add(
        &mut self,
        resource: &Bindable,
        limit: u64,
        bind: &vk::SparseMemoryBind,
        source: Source,
    ) -> Result<()> {
        // The last block of an image may be named in part.
        let size = bind.size.checked_next_multiple_of(BLOCK_SIZE).unwrap_or(bind.size);
        check_blocks("a resource", bind.resource_offset, size, limit)?;
        let backing = |(memory, offset): (&Memory, u64)| match resource {
            // SAFETY: the caller's promise.
            Bindable::Range(_) => unsafe { memory.aliasable_blocks(offset, size, || self.engine.pause()) },
            Bindable::Table(_) => memory.blocks(offset, size),
        };
        if let Some((registry, (memory, offset))) = self.engine.registry().zip(source) {
            // The sanitizer does not follow what is written to a sparse resource.
            registry.expose(memory, offset, size);
        }
        let offsets = bind.resource_offset..bind.resource_offset + size;
        let backing = source.map(backing).transpose()?;
        self.push(resource, offsets, backing);
        Ok(())
    }

    fn push(&mut self, resource: &Bindable, offsets: Range<u64>, backing: Option<Backing>) {
        self.list.push(Bind {
            resource: resource.clone(),
            offsets,
            backing,
        });
    }

    /// The work that makes the binds take effect, in order, and what it costs.
    pub fn into_call(self) -> (Cost, Call) {
        let list = self.list;
        let cost = list.iter().fold(Cost::default(), |sum, bind| sum + bind.cost());
        (cost, Box::new(move |_| list.iter().try_for_each(Bind::execute)))
    }
}
